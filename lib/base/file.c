#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/units.h"
#include "core/clock.h"

bool sb_file_read(const char *path, size_t limit_bytes, struct sb_text *text,
                  struct sb_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot read '%s'", path);
    char chunk[16384];
    size_t total = 0;
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0 &&
           (total += (size_t)got) <= limit_bytes)
        sb_text_add(text, chunk, (size_t)got);
    if (got < 0)
        sb_error_set_errno(error, SB_ERROR_INPUT, "cannot read '%s'", path);
    else if (got > 0)
        sb_error_set(error, SB_ERROR_INPUT, "'%s' is larger than the limit of %s a file", path,
                     sb_format_size(limit_bytes).text);
    close(fd);
    return got == 0;
}

bool sb_file_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (wrote < 0)
            return false;
        done += (size_t)wrote;
    }
    return true;
}

static void interrupt(int number)
{
    (void)number;
}

/* O_NONBLOCK would change the descriptor for all who share it, so a timer breaks into the write. */
bool sb_file_write_within(int fd, const void *bytes, size_t length, double timeout_s)
{
    const struct timeval often = {.tv_usec = 100000};
    struct sigaction action = {.sa_handler = interrupt}, before;
    double deadline_s = sb_clock_now_s() + timeout_s;
    size_t done = 0;
    int cause = 0;
    sigaction(SIGALRM, &action, &before);
    setitimer(ITIMER_REAL, &(struct itimerval){often, often}, NULL);
    while (done < length && !cause) {
        ssize_t wrote = write(fd, (const char *)bytes + done, length - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN)
            sb_clock_sleep(0.01);
        else if (errno != EINTR)
            cause = errno;
        if (!cause && done < length && sb_clock_now_s() > deadline_s)
            cause = ETIMEDOUT;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaction(SIGALRM, &before, NULL);
    errno = cause;
    return !cause;
}

bool sb_file_sync(const char *path, struct sb_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* EINVAL: some network file systems have nothing to flush for a folder. */
    bool ok = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot flush '%s' to the disk", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool sb_folder_sync_all(const char *folder, struct sb_error *error)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && syncfs(fd) == 0) ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot flush '%s' to the disk", folder);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool flush_entry(const struct sb_folder_entry *entry, void *context, struct sb_error *error)
{
    size_t *count = context;
    return (S_ISREG(entry->status->st_mode) && !entry->status->st_size) ||
           ++*count > SB_MOST_SINGLE_FLUSHES || sb_file_sync(entry->path, error);
}

bool sb_folder_flush(const char *folder, struct sb_error *error)
{
    size_t count = 0;
    return sb_folder_walk(folder, flush_entry, &count, error) &&
           (count > SB_MOST_SINGLE_FLUSHES ? sb_folder_sync_all : sb_file_sync)(folder, error);
}

bool sb_output_check_path(const char *path, struct sb_error *error)
{
    struct stat status;
    return (*path && (lstat(path, &status) != 0 || S_ISREG(status.st_mode))) ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not a plain file", path);
}

/* Without links, and with a slash at the end. The last part need not exist. */
static const char *locate(const char *path, struct sb_arena *arena)
{
    char real[PATH_MAX];
    if (realpath(path, real))
        return sb_arena_printf(arena, "%s/", real);
    if (realpath(sb_path_parent(path, arena), real))
        return sb_arena_printf(arena, "%s/%s/", real, basename(path));
    return sb_arena_printf(arena, "%s/", path);
}

bool sb_output_replaces(const char *written, const char *other, struct sb_arena *arena)
{
    const char *place = locate(other, arena);
    return strcmp(locate(written, arena), place) == 0 ||
           strcmp(locate(sb_arena_printf(arena, "%s.tmp", written), arena), place) == 0;
}

bool sb_output_spares(const char *written, const char *input, struct sb_arena *arena,
                      struct sb_error *error)
{
    return !written || !input ||
           (!sb_output_replaces(written, input, arena) &&
            !sb_string_starts_with(locate(written, arena), locate(input, arena))) ||
           SB_FAIL(error, SB_ERROR_INPUT, "to write '%s' would damage the input '%s'", written,
                   input);
}

bool sb_output_open(struct sb_output *output, const char *path, struct sb_error *error)
{
    *output = (struct sb_output){0};
    sb_text_puts(&output->path, path);
    sb_text_printf(&output->temporary, "%s.tmp", path);
    /* Whatever is already there may be a link or a FIFO, so it is replaced and never opened. */
    output->stream = fopen(output->temporary.data, "wxe");
    if (!output->stream && errno == EEXIST && unlink(output->temporary.data) == 0)
        output->stream = fopen(output->temporary.data, "wxe");
    if (output->stream)
        return true;
    sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot write '%s'", path);
    sb_text_release(&output->temporary);
    sb_output_release(output);
    return false;
}

static bool close_stream(FILE *stream, enum sb_durability durability)
{
    bool ok = fflush(stream) == 0 && !ferror(stream) &&
              (durability == SB_BUFFERED || fsync(fileno(stream)) == 0);
    int cause = errno;
    if (fclose(stream) != 0)
        return false;
    errno = cause;
    return ok;
}

bool sb_output_commit(struct sb_output *output, enum sb_durability durability,
                      struct sb_error *error)
{
    bool closed = close_stream(output->stream, durability);
    output->stream = NULL;
    if (!closed || rename(output->temporary.data, output->path.data) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", output->path.data);
    sb_text_release(&output->temporary);

    struct sb_arena arena = {0};
    bool ok =
        durability == SB_BUFFERED || sb_file_sync(sb_path_parent(output->path.data, &arena), error);
    sb_arena_release(&arena);
    return ok;
}

void sb_output_release(struct sb_output *output)
{
    if (output->stream)
        fclose(output->stream);
    output->stream = NULL;
    if (output->temporary.data)
        unlink(output->temporary.data);
    sb_text_release(&output->temporary);
    sb_text_release(&output->path);
}

bool sb_file_write(const char *path, const void *bytes, size_t length,
                   enum sb_durability durability, struct sb_error *error)
{
    struct sb_output output;
    if (!sb_output_open(&output, path, error))
        return false;
    if (length)
        fwrite(bytes, 1, length, output.stream);
    bool ok = sb_output_commit(&output, durability, error);
    sb_output_release(&output);
    return ok;
}

static bool make_one_folder(const char *path)
{
    struct stat status;
    return mkdir(path, 0777) == 0 ||
           (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

bool sb_folder_create(const char *path, struct sb_error *error)
{
    if (make_one_folder(path))
        return true;
    if (errno == ENOENT && *path) {
        struct sb_text partial = {0};
        bool ok = true;
        for (const char *slash = path; ok && (slash = strchr(slash + 1, '/')) != NULL;) {
            sb_text_add(&partial, path + partial.length, (size_t)(slash - path) - partial.length);
            ok = make_one_folder(partial.data);
        }
        ok = ok && make_one_folder(path);
        int cause = errno;
        sb_text_release(&partial);
        if (ok)
            return true;
        errno = cause;
    }
    return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create the folder '%s'", path);
}

/* Takes over `fd`. */
static bool list_names(int fd, struct sb_strings *names, struct sb_arena *arena)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        int cause = errno;
        if (fd >= 0)
            close(fd);
        errno = cause;
        return false;
    }
    for (struct dirent *entry; errno = 0, (entry = readdir(folder)) != NULL;)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            sb_strings_add(names, sb_arena_strdup(arena, entry->d_name), arena);
    int cause = errno;
    closedir(folder);
    errno = cause;
    return cause == 0;
}

struct dirent *sb_folder_next(DIR *folder)
{
    errno = 0;
    struct dirent *entry = readdir(folder);
    if (!entry)
        sb_trouble_note("cannot list a folder");
    return entry;
}

bool sb_folder_list(const char *path, struct sb_strings *names, struct sb_arena *arena,
                    struct sb_error *error)
{
    return list_names(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), names, arena) ||
           errno == ENOENT || SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot list '%s'", path);
}

bool sb_path_move(const char *from, const char *to, struct sb_error *error)
{
    return sb_folder_remove(to, error) &&
           (rename(from, to) == 0 ||
            SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot move '%s' to '%s'", from, to));
}

/* Works through descriptors, so that a tree deeper than PATH_MAX goes too. */
static bool remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT ||
        unlinkat(parent, name, AT_REMOVEDIR) == 0)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return false;
    fchmodat(parent, name, S_IRWXU, 0); /* package caches leave read-only folders */
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    bool ok = list_names(fcntl(fd, F_DUPFD_CLOEXEC, 0), &names, &arena);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = remove_at(fd, names.items[i]);
    int cause = errno;
    sb_arena_release(&arena);
    close(fd);
    errno = cause;
    return ok && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool sb_folder_remove(const char *path, struct sb_error *error)
{
    return remove_at(AT_FDCWD, path) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot remove '%s'", path);
}

struct walk {
    struct sb_text path;
    size_t root_length;
    sb_folder_visitor *visit;
    void *context;
};

static bool walk_folder(struct walk *walk, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    size_t length = walk->path.length;
    int fd = open(walk->path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool removed_by_visitor = fd < 0 && errno == ENOENT && length > walk->root_length;
    bool ok = removed_by_visitor || list_names(fd, &names, &arena) ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot list '%s'", walk->path.data);
    sb_strings_sort(&names);
    for (size_t i = 0; ok && i < names.count; i++) {
        struct stat status;
        sb_text_truncate(&walk->path, length);
        sb_text_printf(&walk->path, "/%s", names.items[i]);
        const char *path = walk->path.data;
        struct sb_folder_entry entry = {path, path + walk->root_length + 1, &status};
        ok =
            (lstat(path, &status) == 0 ||
             SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot examine '%s'", sb_excerpt(path).text)) &&
            walk->visit(&entry, walk->context, error) &&
            (!S_ISDIR(status.st_mode) || walk_folder(walk, error));
    }
    sb_arena_release(&arena);
    return ok;
}

bool sb_folder_walk(const char *root, sb_folder_visitor *visit, void *context,
                    struct sb_error *error)
{
    struct walk walk = {.root_length = strlen(root), .visit = visit, .context = context};
    sb_text_puts(&walk.path, root);
    bool ok = walk_folder(&walk, error);
    sb_text_release(&walk.path);
    return ok;
}

static void add_path_parts(struct sb_text *joined, const char *path)
{
    if (*path == '/')
        sb_text_puts(joined, "/");
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 0 || (length == 1 && *path == '.'))
            continue;
        if (joined->length && joined->data[joined->length - 1] != '/')
            sb_text_puts(joined, "/");
        sb_text_add(joined, path, length);
    }
}

bool sb_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || sb_errno_is_trouble(errno);
}

char *sb_path_join(const char *base, const char *path, struct sb_arena *arena)
{
    struct sb_text joined = {0};
    if (*path != '/')
        add_path_parts(&joined, base);
    add_path_parts(&joined, path);
    if (!joined.length)
        sb_text_puts(&joined, ".");
    return sb_text_finish(&joined, arena);
}

char *sb_path_parent(const char *path, struct sb_arena *arena)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return sb_arena_strdup(arena, ".");
    return sb_arena_copy(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

char *sb_path_absolute(const char *path, struct sb_arena *arena, struct sb_error *error)
{
    char current[PATH_MAX] = "/";
    if (*path != '/' && !getcwd(current, sizeof current)) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot find the current folder");
        return NULL;
    }
    return sb_path_join(current, path, arena);
}
