#include "compare/ab/checkout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "host/sysfs.h"

#define GIT(...) ((const char *const[]){"git", __VA_ARGS__, NULL})
#define GITLINK_MODE "160000"

enum {
    /* An untracked file may be left from another build, so make must find it older than any source.
     */
    UNTRACKED_AGE_S = 10 * 365 * 86400,
};

struct git {
    struct sb_text said[2]; /* by the latest call */
    struct sb_arena *arena;
    struct sb_error *error;
};

static bool keep_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                        struct sb_error *error)
{
    (void)error;
    sb_text_add(&((struct git *)context)->said[stream], bytes, length);
    return true;
}

/* `setting` is NAME=VALUE, or NULL. */
static bool call(struct git *git, const char *cwd, const char *setting, const char *const *argv)
{
    const char *env[] = {"GIT_OPTIONAL_LOCKS=0", setting, NULL};
    struct sb_process process = {.argv = argv,
                                 .env = {env, setting ? 2 : 1},
                                 .cwd = cwd,
                                 .timeout_s = INFINITY,
                                 .on_output = keep_output,
                                 .context = git};
    struct sb_process_result result;
    struct sb_text *errors = &git->said[SB_STDERR];
    sb_text_truncate(&git->said[SB_STDOUT], 0);
    sb_text_truncate(errors, 0);
    if (!sb_process_run(&process, &result, git->error))
        return false;
    if (result.end == SB_PROCESS_EXITED && result.code == 0)
        return true;
    if (!errors->length)
        sb_process_describe(&process, &result, errors);
    return SB_FAIL(git->error, SB_ERROR_INPUT, "git: %s",
                   sb_excerpt_bytes(errors->data, strcspn(errors->data, "\n")).text);
}

/* What it prints, without the last line feed, or NULL. */
static const char *ask(struct git *git, const char *cwd, const char *const *argv)
{
    const struct sb_text *said = &git->said[SB_STDOUT];
    return call(git, cwd, NULL, argv)
               ? sb_arena_copy(git->arena, sb_text_string(said), said->length - (said->length > 0))
               : NULL;
}

static bool ask_for_list(struct git *git, const char *cwd, const char *const *argv,
                         struct sb_strings *list)
{
    const struct sb_text *said = &git->said[SB_STDOUT];
    bool ok = call(git, cwd, NULL, argv);
    for (size_t at = 0; ok && at < said->length; at += strlen(said->data + at) + 1)
        sb_strings_add(list, sb_arena_strdup(git->arena, said->data + at), git->arena);
    return ok;
}

static const char *find_commit(struct git *git, const char *name)
{
    const char *commit = *name == '-' ? NULL
                                      : ask(git, NULL,
                                            GIT("rev-parse", "--verify", "--quiet",
                                                sb_arena_printf(git->arena, "%s^{commit}", name)));
    if (!commit && git->error->kind != SB_ERROR_SYSTEM)
        sb_error_set(git->error, SB_ERROR_INPUT,
                     "'%s' is no commit here; a shallow clone may have to fetch it first",
                     sb_excerpt(name).text);
    return commit;
}

/* A repository without files that borrows the objects of `from`, so that a build can ask git. */
static bool clone_empty(struct git *git, const char *from, const char *to, const char *commit)
{
    const char *objects = ask(git, from, GIT("rev-parse", "--git-path", "objects"));
    if (!objects ||
        !call(git, NULL, NULL, GIT("clone", "-q", "--shared", "--no-checkout", from, to)))
        return false;
    /* git shares nothing with a shallow repository by itself. */
    objects = sb_path_join(from, objects, git->arena);
    return sb_file_write(sb_path_join(to, ".git/objects/info/alternates", git->arena), objects,
                         strlen(objects), SB_BUFFERED, git->error) &&
           call(git, to, NULL, GIT("update-ref", "--no-deref", "HEAD", commit));
}

static bool is_repository(struct git *git, const char *folder)
{
    return sb_path_exists(sb_path_join(folder, ".git", git->arena));
}

/* The repository of a submodule that once lay at that path, or NULL. */
static const char *find_moved(struct git *git, const char *from, const char *path)
{
    const char *kept =
        ask(git, from, GIT("rev-parse", "--git-path", sb_path_join("modules", path, git->arena)));
    kept = kept ? sb_path_join(from, kept, git->arena) : NULL;
    return kept && sb_path_exists(sb_path_join(kept, "HEAD", git->arena)) ? kept : NULL;
}

/* The user's repository writes the files, since it has the filters and can fetch what it lacks. */
static bool check_out(struct git *git, const char *from, const char *to, const char *commit)
{
    struct sb_arena *arena = git->arena;
    struct sb_strings entries = {0};
    bool ok = clone_empty(git, from, to, commit) &&
              call(git, from, sb_arena_printf(arena, "GIT_INDEX_FILE=%s/.git/index", to),
                   GIT("--work-tree", to, "-c", "core.sparseCheckout=false", "-c",
                       "core.splitIndex=false", "-c", "core.fsmonitor=false", "read-tree", "-u",
                       "--reset", "--no-recurse-submodules", commit)) &&
              ask_for_list(git, from, GIT("ls-tree", "-r", "-d", "-z", commit), &entries);
    for (size_t i = 0; ok && i < entries.count; i++) {
        const char *entry = entries.items[i], *path = strchr(entry, '\t');
        const char *module = path ? sb_path_join(from, path + 1, arena) : NULL;
        if (!module || !sb_string_starts_with(entry, GITLINK_MODE))
            continue;
        if (!is_repository(git, module) && !(module = find_moved(git, from, path + 1)))
            continue;
        const char *name = entry + strlen(GITLINK_MODE " commit ");
        ok = check_out(git, module, sb_path_join(to, path + 1, arena),
                       sb_arena_copy(arena, name, (size_t)(path - name)));
    }
    return ok;
}

static bool copy_file(const char *from, const char *to, const struct stat *status, time_t age_s)
{
    char target[PATH_MAX] = "";
    if (S_ISLNK(status->st_mode))
        return readlink(from, target, sizeof target - 1) > 0 && symlink(target, to) == 0;
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int copy =
        source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_CLOEXEC, status->st_mode & ACCESSPERMS);
    ssize_t sent = -1;
    while (copy >= 0 && (sent = sendfile(copy, source, NULL, INT_MAX)) > 0)
        continue;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, status->st_mtim};
    times[1].tv_sec -= age_s;
    bool ok = sent == 0 && futimens(copy, times) == 0;
    int cause = errno;
    close(source);
    close(copy);
    errno = cause;
    return ok;
}

/* A build that was configured in the user's tree has its paths, and would go on there. */
static struct sb_strings find_builds(const struct sb_strings *paths, struct sb_arena *arena)
{
    static const char *const signs[] = {"CMakeCache.txt", "build.ninja", "config.status"};
    struct sb_strings folders = {0};
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i], *name = strrchr(path, '/');
        name = name ? name + 1 : path;
        for (size_t j = 0; j < SB_COUNT(signs); j++)
            if (strcmp(name, signs[j]) == 0)
                sb_strings_add(&folders, sb_arena_copy(arena, path, (size_t)(name - path)), arena);
    }
    return folders;
}

static bool lies_in(const char *path, const struct sb_strings *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        if (sb_string_starts_with(path, folders->items[i]))
            return true;
    return false;
}

static bool copy_tree(struct git *git, const char *from, const char *to);

static bool copy_listed(struct git *git, const char *from, const char *to, bool tracked)
{
    const char *which = tracked ? "--cached" : "--others";
    struct sb_strings paths = {0};
    bool ok = ask_for_list(git, from, GIT("ls-files", "-z", which, "--exclude-standard"), &paths);
    struct sb_strings builds = tracked ? (struct sb_strings){0} : find_builds(&paths, git->arena);
    for (size_t i = 0; ok && i < paths.count; i++) {
        const char *source = sb_path_join(from, paths.items[i], git->arena);
        const char *copy = sb_path_join(to, paths.items[i], git->arena);
        struct stat status;
        if (lies_in(paths.items[i], &builds) || lstat(source, &status) != 0 || sb_path_exists(copy))
            continue;
        ok = sb_folder_create(sb_path_parent(copy, git->arena), git->error);
        if (ok && S_ISDIR(status.st_mode) && is_repository(git, source))
            ok = copy_tree(git, source, copy);
        else if (ok && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
            ok = copy_file(source, copy, &status, tracked ? 0 : UNTRACKED_AGE_S) ||
                 SB_FAIL_ERRNO(git->error, SB_ERROR_SYSTEM, "cannot copy '%s'", source);
    }
    return ok;
}

/* A repository that has no commit yet is only its files. */
static bool copy_tree(struct git *git, const char *from, const char *to)
{
    const char *head = ask(git, from, GIT("rev-parse", "--verify", "--quiet", "HEAD"));
    return (!head ||
            (clone_empty(git, from, to, head) && call(git, to, NULL, GIT("read-tree", "HEAD")))) &&
           copy_listed(git, from, to, true) && copy_listed(git, from, to, false);
}

/* The second is left NULL for the working tree. */
static bool find_versions(struct git *git, const char *range, const char *commits[2],
                          struct sb_checkout sides[2])
{
    const char *dots = strstr(range, "..");
    bool from_base = dots && dots[2] == '.';
    const char *names[] = {dots ? sb_arena_copy(git->arena, range, (size_t)(dots - range)) : range,
                           dots ? dots + 2 + from_base : NULL};
    for (size_t i = 0; i < 2 && names[i]; i++)
        if (!(commits[i] = find_commit(git, names[i] = *names[i] || !dots ? names[i] : "HEAD")))
            return false;
    if (from_base && !(commits[0] = ask(git, NULL, GIT("merge-base", commits[0], commits[1]))))
        return false;
    for (size_t i = 0; i < 2; i++)
        sides[i].version = !commits[i] ? "the working tree"
                           : sb_string_starts_with(commits[i], names[i]) || (from_base && !i)
                               ? sb_arena_printf(git->arena, "%.12s", commits[i])
                               : sb_arena_printf(git->arena, "%s (%.12s)", names[i], commits[i]);
    return true;
}

static bool make_folder(struct sb_checkouts *checkouts, struct sb_error *error)
{
    const char *parent = getenv("TMPDIR");
    char *name = sb_path_absolute(
        sb_path_join(parent && *parent ? parent : "/tmp", "simbench-ab-XXXXXX", &checkouts->arena),
        &checkouts->arena, error);
    return name && ((checkouts->folder = mkdtemp(name)) ||
                    SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot create '%s'", name));
}

static bool make(struct sb_checkouts *checkouts, struct git *git, const char *range)
{
    struct sb_arena *arena = git->arena;
    const char *commits[2] = {0}, *prefix;
    struct sb_strings variables = {0};
    if (!(checkouts->top = ask(git, NULL, GIT("rev-parse", "--show-toplevel"))) ||
        !(prefix = ask(git, NULL, GIT("rev-parse", "--show-prefix"))) ||
        !find_versions(git, range, commits, checkouts->sides) ||
        !call(git, NULL, NULL, GIT("rev-parse", "--local-env-vars")))
        return false;
    /* Inside a hook, these would lead git and the builds back to the user's repository. */
    variables = sb_sysfs_split(sb_text_string(&git->said[SB_STDOUT]), "\n", arena);
    for (size_t i = 0; i < variables.count; i++)
        if (!sb_string_starts_with(variables.items[i], "GIT_CONFIG"))
            unsetenv(variables.items[i]);
    bool ok = make_folder(checkouts, git->error);
    for (size_t i = 0; ok && i < 2; i++) {
        struct sb_checkout *side = &checkouts->sides[i];
        side->root = sb_arena_printf(arena, "%s/%s/%s", checkouts->folder, i ? "new" : "old",
                                     strrchr(checkouts->top, '/') + 1);
        side->cwd = sb_path_join(side->root, prefix, arena);
        ok = (commits[i] ? check_out(git, checkouts->top, side->root, commits[i])
                         : copy_tree(git, checkouts->top, side->root)) &&
             sb_folder_create(side->cwd, git->error);
    }
    return ok;
}

bool sb_checkouts_make(struct sb_checkouts *checkouts, const char *range, struct sb_error *error)
{
    struct git git = {.arena = &checkouts->arena, .error = error};
    *checkouts = (struct sb_checkouts){0};
    error->kind = SB_ERROR_NONE;
    bool ok = make(checkouts, &git, range);
    sb_text_release(&git.said[SB_STDOUT]);
    sb_text_release(&git.said[SB_STDERR]);
    return ok;
}

bool sb_git_is_bisecting(void)
{
    struct sb_arena arena = {0};
    struct git git = {.arena = &arena, .error = &(struct sb_error){0}};
    const char *path = ask(&git, NULL, GIT("rev-parse", "--git-path", "BISECT_START"));
    bool is_bisecting = path && sb_path_exists(path);
    sb_text_release(&git.said[SB_STDOUT]);
    sb_text_release(&git.said[SB_STDERR]);
    sb_arena_release(&arena);
    return is_bisecting;
}

static bool show_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                        struct sb_error *error)
{
    (void)context, (void)stream, (void)error;
    sb_file_write_all(STDERR_FILENO, bytes, length);
    return true;
}

bool sb_checkout_build(const struct sb_checkout *checkout, const struct sb_strings *command,
                       struct sb_error *error)
{
    struct sb_text text = {0};
    sb_text_printf(&text, "PWD=%s", checkout->cwd);
    /* A build's daemon is ended with it, since it would disturb the runs. */
    struct sb_process process = {.argv = command->items,
                                 .env = {(const char *[]){text.data, NULL}, 1},
                                 .cwd = checkout->cwd,
                                 .timeout_s = INFINITY,
                                 .on_output = show_output};
    struct sb_process_result result;
    bool ok = sb_process_run(&process, &result, error);
    if (ok && (result.end != SB_PROCESS_EXITED || result.code != 0)) {
        sb_text_truncate(&text, 0);
        sb_process_describe(&process, &result, &text);
        ok = SB_FAIL(error, SB_ERROR_EVIDENCE, "the build of %s %s", checkout->version, text.data);
    }
    sb_text_release(&text);
    return ok;
}

void sb_checkouts_release(struct sb_checkouts *checkouts)
{
    if (checkouts->folder)
        sb_folder_remove(checkouts->folder, &(struct sb_error){0});
    sb_arena_release(&checkouts->arena);
    *checkouts = (struct sb_checkouts){0};
}
