#include "soak/tracing/tracing.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/embedded.h"
#include "core/clock.h"
#include "soak/heaps/gaps.h"
#include "soak/probes/proc_files.h"
#include "soak/tracing/symbols.h"

#define INJECTED "lib/soak/tracing/injected/"
#define FIRST_LOOK_S 0.25
#define LONGEST_PAUSE_S 30.0
#define LOADING_S 0.1
#define FINISH_TIMEOUT_S 5.0
#define LEAST_SHARE 0.02

enum {
    MOST_LOOKED_UP = 128,
    MOST_SHOWN = 5,
};

/* Where a library can be loaded from, by any user if possible, and be named in LD_PRELOAD. */
static bool make_folder(struct sb_tracing *tracing, struct sb_error *error)
{
    const char *const places[] = {"/tmp", "/var/tmp", "/dev/shm", getenv("TMPDIR")};
    for (size_t i = 0; i < SB_COUNT(places) && !tracing->root; i++) {
        struct statvfs mount;
        if (places[i] && *places[i] == '/' && !strpbrk(places[i], " :\"\\") &&
            statvfs(places[i], &mount) == 0 && !(mount.f_flag & ST_NOEXEC))
            tracing->root =
                mkdtemp(sb_path_join(places[i], "simbench-trace-XXXXXX", &tracing->arena));
    }
    if (!tracing->root)
        return SB_FAIL(error, SB_ERROR_SYSTEM,
                       "tracing allocations needs a temporary folder that allows programs: "
                       "set TMPDIR to one");
    tracing->folder = mkdtemp(sb_path_join(tracing->root, "XXXXXX", &tracing->arena));
    return (tracing->folder && chmod(tracing->folder, 01733) == 0 &&
            chmod(tracing->root, 0711) == 0) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot make a folder in '%s'", tracing->root);
}

static bool write_files(struct sb_tracing *tracing, struct sb_error *error)
{
    for (const struct sb_embedded_file *file = sb_embedded_files; file->path; file++) {
        if (!sb_string_starts_with(file->path, INJECTED))
            continue;
        const char *path = sb_path_join(tracing->folder, basename(file->path), &tracing->arena);
        if (!sb_file_write(path, file->text, file->length, SB_BUFFERED, error))
            return false;
        if (chmod(path, 0644) != 0)
            return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot share '%s'", path);
    }
    return true;
}

/* Puts `ours` before whatever the command would have had in that variable. */
static void prepend(struct sb_strings *env, const char *name, const char *ours,
                    const char *separator, struct sb_arena *arena)
{
    const char *theirs = sb_settings_get(env, name);
    theirs = theirs ? theirs : sb_strings_contain(env, name) ? NULL : getenv(name);
    sb_strings_add(env,
                   sb_arena_printf(arena, "%s=%s%s%s", name, ours, theirs ? separator : "",
                                   theirs ? theirs : ""),
                   arena);
}

static void add_environment(struct sb_tracing *tracing, struct sb_process *process)
{
    struct sb_arena *arena = &tracing->arena;
    struct sb_strings env = {0};
    for (size_t i = 0; i < process->env.count; i++)
        sb_strings_add(&env, process->env.items[i], arena);
    prepend(&env, "LD_PRELOAD", sb_path_join(tracing->folder, "preload.so", arena), ":", arena);
    prepend(&env, "NODE_OPTIONS", sb_arena_printf(arena, "--require %s/node.cjs", tracing->folder),
            " ", arena);
    /* AddressSanitizer would refuse to run behind another library. */
    prepend(&env, "ASAN_OPTIONS", "verify_asan_link_order=0", ":", arena);
    process->env = env;
}

static void note_library(const struct sb_proc_mapping *mapping, void *context)
{
    *(bool *)context |= fnmatch("*/simbench-trace-*/preload.so", mapping->name, 0) == 0;
}

static bool lacks_library(const struct sb_census *census, const struct sb_tree_member *member)
{
    bool has_it = false;
    return sb_proc_each_mapping(census, member, note_library, &has_it) > 0 && !has_it;
}

static void note_untraced(const struct sb_tracing *tracing, struct sb_census *census)
{
    sb_census_update(census, &(struct sb_sample){0});
    for (size_t i = 0; i < census->tree.count && !tracing->gaps->of->count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        if (member->is_fork || !lacks_library(census, member))
            continue;
        sb_clock_sleep(LOADING_S);
        if (lacks_library(census, member))
            sb_heap_gaps_move(tracing->gaps, &(struct sb_heap_gap *){NULL},
                              "what allocates the memory",
                              "it is linked statically, as most Go programs are, or was started "
                              "without LD_PRELOAD",
                              member->name);
    }
}

/* A job may start processes without end. */
static void remove_brief_logs(const struct sb_tracing *tracing, double elapsed_s)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    sb_folder_list(tracing->folder, &names, &arena, &(struct sb_error){0});
    for (size_t i = 0; i < names.count; i++) {
        pid_t pid;
        double born_s;
        if (sb_log_name_read(names.items[i], &pid, &born_s) &&
            sb_clock_now_s() - born_s < SB_LEAST_LIFE_SHARE * elapsed_s && kill(pid, 0) != 0 &&
            errno == ESRCH)
            unlink(sb_path_join(tracing->folder, names.items[i], &arena));
    }
    sb_arena_release(&arena);
}

static void watch(void *context, int channel)
{
    const struct sb_tracing *tracing = context;
    struct sb_census census = {0};
    double elapsed_s = 0;
    while (sb_channel_wait(channel, fmin(FIRST_LOOK_S + elapsed_s / 4, LONGEST_PAUSE_S)) !=
           SB_CHANNEL_CLOSED) {
        struct sb_soak_job job = sb_sampler_job(tracing->sampler);
        if (!job.keeper || (!census.proc && !sb_census_open(&census, &job)))
            continue;
        elapsed_s = sb_clock_now_s() - tracing->sampler->desk->started_s;
        note_untraced(tracing, &census);
        remove_brief_logs(tracing, elapsed_s);
    }
    sb_census_release(&census);
}

bool sb_tracing_start(struct sb_tracing *tracing, const struct sb_sampler *sampler,
                      struct sb_process *process, struct sb_error *error)
{
    *tracing = (struct sb_tracing){.sampler = sampler};
    if (!sampler->options->trace_allocations)
        return true;
    if (!make_folder(tracing, error) || !write_files(tracing, error) ||
        !(tracing->gaps = sb_companion_share(sizeof *tracing->gaps, error)))
        return false;
    add_environment(tracing, process);
    return sb_companion_start(&tracing->watch, "sb-tracing", watch, tracing, error);
}

static int compare_sites(const void *left, const void *right)
{
    const struct sb_site *a = left, *b = right;
    return (a->growth_per_s < b->growth_per_s) - (a->growth_per_s > b->growth_per_s);
}

/* Up to the first line of source, or to the end if there is none. */
static bool is_same_site(const struct sb_site *a, const struct sb_site *b)
{
    for (size_t i = 0; i < a->stack.count && i < b->stack.count; i++) {
        if (strcmp(a->stack.items[i], b->stack.items[i]) != 0)
            return false;
        if (sb_frame_has_line(a->stack.items[i]))
            return true;
    }
    return a->stack.count == b->stack.count;
}

/* The bytes of a Node.js buffer come from malloc, where no JavaScript frame can be read. They are
 * taken to belong to the JavaScript site of that process that grows most. */
static bool holds_buffers_of(const struct sb_site *script, const struct sb_site *site)
{
    return script->pid == site->pid && script->stack.count && site->stack.count &&
           sb_frame_has_line(script->stack.items[0]) &&
           strstr(site->stack.items[0], "NodeArrayBufferAllocator");
}

/* A line that has many callers is one site, with the stack and the process in which it grows most.
 */
static void rank_sites(struct sb_sites *sites, cJSON *warnings, struct sb_arena *arena)
{
    qsort(sites->of, sites->count, sizeof *sites->of, compare_sites);
    sites->count = sites->count < MOST_LOOKED_UP ? sites->count : MOST_LOOKED_UP;
    if (!sb_sites_name(sites->of, sites->count, arena))
        sb_json_add_string(warnings, NULL,
                           "some frames have no names, since addr2line (from binutils) did not "
                           "run");
    for (struct sb_site *site = sites->of; site < sites->of + sites->count; site++) {
        struct sb_site *first = sites->of;
        while (first < sites->of + sites->count && !holds_buffers_of(first, site))
            first++;
        if (first == sites->of + sites->count)
            for (first = sites->of; !is_same_site(first, site);)
                first++;
        if (first != site) {
            first->growth_per_s += site->growth_per_s;
            site->growth_per_s = 0;
        }
    }
    qsort(sites->of, sites->count, sizeof *sites->of, compare_sites);
}

void sb_tracing_finish(struct sb_tracing *tracing, double end_s, cJSON *observed)
{
    if (!tracing->folder)
        return;
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(observed, "warnings");
    cJSON *list = sb_json_add_array(observed, "allocation_sites");
    struct sb_sites sites = {0};
    double start_s = tracing->sampler->desk->started_s, total = 0;
    sb_companion_finish(&tracing->watch, FINISH_TIMEOUT_S);
    sb_heap_gaps_warn(tracing->gaps, warnings);
    sb_logs_read(tracing->folder, start_s, start_s + end_s, &sites, &tracing->arena);
    for (size_t i = 0; i < sites.warnings.count && i < SB_HEAP_MOST_GAPS; i++)
        sb_json_add_string(warnings, NULL, sites.warnings.items[i]);
    for (size_t i = 0; i < sites.count; i++)
        total += sites.of[i].growth_per_s;
    if (sites.count)
        rank_sites(&sites, warnings, &tracing->arena);
    for (size_t i = 0; i < sites.count && i < MOST_SHOWN; i++) {
        const struct sb_site *site = &sites.of[i];
        if (site->growth_per_s < LEAST_SHARE * total)
            break;
        cJSON *entry = sb_json_add_object(list, NULL);
        sb_json_add_integer(entry, "pid", site->pid);
        sb_json_add_string(entry, "command", site->command);
        sb_json_add_number(entry, "share", round(100 * site->growth_per_s / total) / 100);
        sb_json_add_number(entry, "bytes_per_hour", round(3600 * site->growth_per_s));
        sb_json_add_strings(entry, "stack", &site->stack);
    }
}

void sb_tracing_release(struct sb_tracing *tracing)
{
    sb_companion_finish(&tracing->watch, FINISH_TIMEOUT_S);
    if (tracing->root)
        sb_folder_remove(tracing->root, &(struct sb_error){0});
    if (tracing->gaps)
        munmap(tracing->gaps, sizeof *tracing->gaps);
    sb_arena_release(&tracing->arena);
    *tracing = (struct sb_tracing){0};
}
