#include "archive/case_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "archive/attempts.h"
#include "archive/record.h"
#include "base/sha256.h"
#include "secret/scrub.h"
#include "soak/verdict/judge.h"

enum {
    /* Leaves room below PATH_MAX for wherever the archive is moved. */
    LONGEST_PATH = 2048,
};

struct listing {
    const char *folder;
    cJSON *files;
    struct sb_tidying *tidying;
    bool has_attempts;
    struct sb_strings unflushed;
    struct sb_arena arena;
};

static bool is_earlier(const struct listing *listing, const struct sb_folder_entry *entry)
{
    return listing->has_attempts && sb_string_starts_with(entry->relative, SB_ATTEMPTS_FOLDER "/");
}

static bool list_entry(const struct sb_folder_entry *entry, void *context, struct sb_error *error)
{
    struct listing *listing = context;
    struct sb_sha256 digest;
    if (!listing->files || S_ISDIR(entry->status->st_mode) || is_earlier(listing, entry) ||
        strcmp(entry->relative, SB_RECORD_FILE) == 0)
        return true;
    if (!S_ISREG(entry->status->st_mode))
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' is not a regular file", entry->path);
    if (!sb_sha256_file(entry->path, &digest, error))
        return false;
    cJSON *file = sb_json_add_object(listing->files, NULL);
    sb_json_add_string(file, "path", entry->relative);
    sb_json_add_integer(file, "bytes", entry->status->st_size);
    sb_json_add_string(file, "sha256", digest.hex);
    return true;
}

bool sb_case_files_list(const char *folder, cJSON *files, struct sb_error *error)
{
    struct listing listing = {.files = files, .has_attempts = sb_attempts_count(folder)};
    return sb_folder_walk(folder, list_entry, &listing, error);
}

bool sb_case_files_add(const char *folder, const char *name, const cJSON *document, cJSON *files,
                       struct sb_error *error)
{
    struct listing listing = {.files = files};
    struct stat status;
    struct sb_folder_entry entry = {sb_path_join(folder, name, &listing.arena), name, &status};
    bool ok = sb_json_write_file(entry.path, document, SB_DURABLE, error) &&
              (lstat(entry.path, &status) == 0 ||
               SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", entry.path)) &&
              list_entry(&entry, &listing, error);
    /* Those that sort after it move behind it: Debian's cJSON cannot insert into a list. */
    cJSON *added = ok ? files->child->prev : files->child;
    for (cJSON *file = files->child, *next; file != added; file = next) {
        next = file->next;
        if (strcmp(sb_json_get_text(file, "path"), name) > 0)
            cJSON_AddItemToArray(files, cJSON_DetachItemViaPointer(files, file));
    }
    sb_arena_release(&listing.arena);
    return ok;
}

static const char *why_unfit(const struct listing *listing, const struct sb_folder_entry *entry)
{
    mode_t mode = entry->status->st_mode;
    if (S_ISLNK(mode))
        return "a symbolic link";
    if (!S_ISREG(mode) && !S_ISDIR(mode))
        return "a special file";
    const char *own[] = {SB_RECORD_FILE, SB_SOAK_FILE, SB_SOAK_FILE ".tmp"};
    if (listing->files &&
        sb_strings_contain(&(struct sb_strings){own, SB_COUNT(own)}, entry->relative))
        return "a name that the journal needs";
    return strlen(entry->relative) > LONGEST_PATH ? "a path longer than 2048 bytes" : NULL;
}

/* Through another name, a later case or anyone else could change the archived file. */
static bool make_private(const struct sb_folder_entry *entry, struct sb_error *error)
{
    int shared = open(entry->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    int own = shared < 0 || unlink(entry->path) != 0
                  ? -1
                  : open(entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         (entry->status->st_mode & ACCESSPERMS) | S_IRUSR);
    ssize_t sent = own < 0 ? -1 : 1;
    for (size_t left = (size_t)entry->status->st_size; sent > 0 && left; left -= (size_t)sent)
        sent = sendfile(own, shared, NULL, left);
    bool ok = sent > 0 ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot copy the hard link '%s'", entry->path);
    if (shared >= 0)
        close(shared);
    if (own >= 0)
        close(own);
    return ok;
}

static void flush_later(struct listing *listing, const char *path)
{
    struct sb_strings *unflushed = &listing->unflushed;
    if (unflushed->count <= SB_MOST_SINGLE_FLUSHES && !sb_strings_contain(unflushed, path))
        sb_strings_add(unflushed, sb_arena_strdup(&listing->arena, path), &listing->arena);
}

/* What simbench itself wrote beside `work` has none. */
static bool scrub(struct listing *listing, const struct sb_folder_entry *entry, struct stat *status,
                  struct sb_error *error)
{
    const char *own[] = {"stdout.log", "stderr.log", SB_SAMPLES_FILE, SB_RECORD_FILE, SB_SOAK_FILE};
    struct sb_tidying *tidying = listing->tidying;
    struct sb_text spare = {0};
    size_t before = tidying->hidden;
    sb_text_printf(&spare, "%s/" SB_RECORD_FILE ".tmp", listing->folder);
    bool ok = !S_ISREG(status->st_mode) || !status->st_size ||
              sb_strings_contain(&(struct sb_strings){own, SB_COUNT(own)}, entry->relative) ||
              sb_file_scrub(entry->path, tidying->masks, spare.data, &tidying->hidden, error);
    sb_text_release(&spare);
    return ok && (tidying->hidden == before || lstat(entry->path, status) == 0 ||
                  SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", entry->path));
}

static bool collect_entry(const struct sb_folder_entry *entry, void *context,
                          struct sb_error *error)
{
    struct listing *listing = context;
    if (is_earlier(listing, entry))
        return true;
    const char *unfit = why_unfit(listing, entry);
    if (strchr(entry->relative, '/') && listing->unflushed.count <= SB_MOST_SINGLE_FLUSHES)
        flush_later(listing, sb_path_parent(entry->path, &listing->arena));
    if (unfit) {
        cJSON *removal = sb_json_add_object(listing->tidying->removed, NULL);
        sb_json_add_string(removal, "path", entry->relative);
        sb_json_add_string(removal, "why", unfit);
        return sb_folder_remove(entry->path, error);
    }
    mode_t mode = entry->status->st_mode, needed = S_ISDIR(mode) ? S_IRWXU : S_IRUSR;
    if ((mode & needed) != needed)
        chmod(entry->path, (mode & ACCESSPERMS) | needed); /* if this fails, reading says so */
    if (S_ISREG(mode) && entry->status->st_nlink > 1 && !make_private(entry, error))
        return false;
    if (S_ISREG(mode) && entry->status->st_size)
        flush_later(listing, entry->path);
    struct stat status = *entry->status;
    return scrub(listing, entry, &status, error) &&
           list_entry(&(struct sb_folder_entry){entry->path, entry->relative, &status}, context,
                      error);
}

bool sb_case_files_collect(const char *folder, cJSON *files, struct sb_tidying *tidying,
                           struct sb_error *error)
{
    struct listing listing = {folder, files, tidying, .has_attempts = sb_attempts_count(folder)};
    /* A secret is taken out through a file of that name. */
    bool ok =
        sb_folder_remove(sb_path_join(folder, SB_RECORD_FILE ".tmp", &listing.arena), error) &&
        sb_folder_walk(folder, collect_entry, &listing, error);
    if (listing.unflushed.count > SB_MOST_SINGLE_FLUSHES)
        ok = ok && sb_folder_sync_all(folder, error);
    else
        for (size_t i = 0; ok && i < listing.unflushed.count; i++)
            ok = sb_file_sync(listing.unflushed.items[i], error);
    sb_arena_release(&listing.arena);
    return ok;
}
