#include "fleet/bootstrap.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embedded.h"
#include "fleet/job.h"
#include "fleet/wire.h"

/* As in a bundle: these belong to the host's loader. */
static bool stays_behind(const char *name)
{
    static const char *const starts[] = {"libc.so.",  "libm.so.", "libdl.so.", "libpthread.so.",
                                         "librt.so.", "ld-linux", "libnss_"};
    for (size_t i = 0; i < SB_COUNT(starts); i++)
        if (sb_string_starts_with(name, starts[i]))
            return true;
    return false;
}

static bool add_file(struct sb_own_program *program, const char *name, const char *path,
                     struct sb_error *error)
{
    struct stat status;
    struct sb_own_program_file *file =
        SB_ARENA_PUSH(&program->arena, program->files, program->count);
    file->name = name;
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s' to deploy it", path);
    file->size = status.st_size;
    return true;
}

struct listing {
    struct sb_own_program *program;
    struct sb_error *error;
};

static int add_library(struct dl_phdr_info *library, size_t size, void *context)
{
    const struct listing *listing = context;
    const char *slash = strrchr(library->dlpi_name, '/');
    (void)size;
    if (!slash || stays_behind(slash + 1))
        return 0;
    return !add_file(listing->program, sb_arena_printf(&listing->program->arena, "lib%s", slash),
                     library->dlpi_name, listing->error);
}

bool sb_own_program_open(struct sb_own_program *program, struct sb_error *error)
{
    *program = (struct sb_own_program){0};
    return add_file(program, "simbench", "/proc/self/exe", error) &&
           dl_iterate_phdr(add_library, &(struct listing){program, error}) == 0;
}

void sb_own_program_release(struct sb_own_program *program)
{
    for (size_t i = 0; i < program->count; i++)
        if (program->files[i].fd >= 0)
            close(program->files[i].fd);
    sb_arena_release(&program->arena);
    *program = (struct sb_own_program){0};
}

/* The script starts in the home folder. */
static const char *from_home(const char *path, struct sb_arena *arena)
{
    return *path == '~' && (!path[1] || path[1] == '/') ? sb_arena_printf(arena, ".%s", path + 1)
                                                        : path;
}

const char *sb_bootstrap_folder(const struct sb_platform *platform, const char *tag,
                                struct sb_arena *arena)
{
    const char *root = platform->remote_work_root;
    return sb_arena_printf(arena, "%s%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/", tag);
}

/* `trap` lets the agent report a signal from Slurm. `rmdir` spares a folder with results. */
static const char opening[] =
    "trap : HUP INT TERM\n"
    "say() { printf '\\n" SB_WIRE_MARK " %s %s %s\\n%s\\n' \"$1\" \"$2\" \"${#3}\" \"$3\"; }\n"
    "fail() { echo \"$1\" >&2; rm -rf \"$dir/.new\"; [ -e \"$dir/campaign.json\" ] ||\n"
    "    rm -rf \"$dir/.program\"; rmdir \"$dir\" 2>/dev/null; exit 1; }\n"
    "say shell 0 \"${SLURM_JOB_ID-}.${SLURM_STEP_ID-}\"\n"
    "cd 2>/dev/null\n"
    "case $dir in /*) ;; *) dir=$PWD/$dir ;; esac\n"
    "mkdir -p \"${dir%/*}/\" && { [ -e \"$dir\" ] || mkdir -m 700 \"$dir\"; } ||\n"
    "    { echo \"set 'remote_work_root' to a folder that you may write\" >&2; exit 1; }\n"
    "[ -O \"$dir\" ] && [ ! -h \"$dir\" ] || { echo \"$dir is not your own\" >&2; exit 1; }\n"
    "fetch() { say want \"$1\" ''; head -c \"$2\" >\"$dir/.new/$3\" &&\n"
    "    [ \"$(wc -c <\"$dir/.new/$3\")\" -eq \"$2\" ] || fail 'the program did not arrive'; }\n";

static void add_deployment(const struct sb_own_program *program, struct sb_text *script)
{
    sb_text_puts(script, "program=$dir/.program/simbench\n"
                         "if [ ! -e \"$program\" ]; then\n"
                         "mkdir -p \"$dir/.new/lib\" || fail 'the program has no room'\n");
    for (size_t i = 0; i < program->count; i++) {
        sb_text_printf(script, "fetch %zu %jd ", i, (intmax_t)program->files[i].size);
        sb_text_add_shell_word(script, program->files[i].name);
        sb_text_puts(script, "\n");
    }
    sb_text_puts(script, "chmod 700 \"$dir/.new/simbench\" && mv \"$dir/.new\" \"$dir/.program\"\n"
                         "fi\n");
}

void sb_bootstrap_add_script(const struct sb_platform *platform, const char *folder,
                             const struct sb_own_program *program, struct sb_text *script)
{
    struct sb_arena arena = {0};
    /* Braces make the shell read all of it before it runs any. */
    sb_text_puts(script, "{\ndir=");
    sb_text_add_shell_word(script, from_home(folder, &arena));
    sb_text_puts(script, " program=");
    sb_text_add_shell_word(script, from_home(platform->simbench, &arena));
    sb_text_printf(script, "\n%s", opening);
    if (platform->deploy)
        add_deployment(program, script);
    sb_text_printf(script,
                   "version=$(\"$program\" --version </dev/null) || fail \"%s\"\n"
                   "say hello 0 \"$version\"\n"
                   "\"$program\" agent \"$dir\"\n"
                   "[ $? -eq %d ] || exit 1\n"
                   "rm -rf \"$dir\"\n"
                   "exit 0\n"
                   "}\n",
                   platform->deploy
                       ? "the deployed program needs the same architecture, a glibc as "
                         "new, and a remote_work_root that is not mounted noexec"
                       : "set 'simbench' to the program's path there, or 'deploy'",
                   SB_AGENT_EXIT_REMOVE);
    sb_arena_release(&arena);
}

/* A build from a release's tar file knows no commit, and then the version has to do. */
bool sb_bootstrap_check_version(const char *said, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *ours = sb_arena_printf(&arena, "simbench %s", sb_version);
    const char *rest = sb_string_starts_with(said, ours) ? said + strlen(ours) : "?";
    sb_arena_release(&arena);
    return !*rest || (*rest == ' ' && (!*sb_commit || strcmp(rest + 1, sb_commit) == 0)) ||
           SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                   "the host has the version '%s', but this is simbench %s%s%s; install the same "
                   "there, or set 'deploy'",
                   sb_excerpt(said).text, sb_version, *sb_commit ? " " : "", sb_commit);
}
