#include "soak/files/files.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/companion.h"
#include "base/file.h"
#include "core/clock.h"
#include "soak/files/family.h"
#include "soak/files/size.h"

#define LONGEST_WINDOW_S 5.0
#define INTERVALS_A_WINDOW 10

enum {
    MOST_WORDS = 256, /* that are read of a command line or an environment */
};

struct sb_files_gaps {
    _Atomic bool is_unwatched, has_lost_events;
};

static const char *const usual_roots[] = {"/tmp", "/dev/shm", "/var/tmp"};

/* Without links, as /proc shows paths. Its last name need not exist. */
static const char *resolve(const char *cwd, const char *path, struct sb_arena *arena)
{
    char real[PATH_MAX];
    path = sb_path_join(cwd, path, arena);
    if (realpath(path, real))
        return sb_arena_strdup(arena, real);
    return strchr(path, '/') && realpath(sb_path_parent(path, arena), real)
               ? sb_path_join(real, strrchr(path, '/') + 1, arena)
               : path;
}

/* A word of a command line may be a path, or end in one after "=". */
static void note_word(struct sb_job_files *files, const char *view, const char *cwd,
                      const char *word)
{
    struct sb_arena arena = {0};
    const char *path = *word != '/' && strchr(word, '=') ? strchr(word, '=') + 1 : word;
    if (!sb_string_starts_with(word, "TMPDIR=") && strlen(path) < PATH_MAX)
        sb_ledger_note_output(&files->ledger, *view
                                                  ? sb_arena_printf(&arena, "%s%s", view,
                                                                    sb_path_join(cwd, path, &arena))
                                                  : resolve(cwd, path, &arena));
    sb_arena_release(&arena);
}

bool sb_job_files_start(struct sb_job_files *files, const struct sb_soak_options *options,
                        const struct sb_process *process, const char *archive,
                        struct sb_error *error)
{
    struct sb_ledger *ledger = &files->ledger;
    struct sb_arena *arena = &files->arena;
    *files = (struct sb_job_files){
        .ledger.window_s = fmin(INTERVALS_A_WINDOW * options->interval_s, LONGEST_WINDOW_S),
        .ledger.is_in_doubt = true,
        .segments.started_unix_s = sb_clock_unix_s(),
        .gaps = sb_companion_share(sizeof *files->gaps, error)};
    const char *cwd = sb_path_absolute(process->cwd ? process->cwd : ".", arena, error);
    if (!files->gaps || !cwd || !(archive = sb_path_absolute(archive, arena, error)))
        return false;
    files->archive = resolve(cwd, archive, arena);

    const char *own_root = sb_settings_get(&process->env, "TMPDIR");
    own_root = own_root ? own_root : getenv("TMPDIR");
    for (size_t i = 0; i < SB_COUNT(usual_roots); i++)
        sb_temp_places_add_root(&ledger->places, "", usual_roots[i]);
    if (own_root && *own_root)
        sb_temp_places_add_root(&ledger->places, "", sb_path_join(cwd, own_root, arena));

    const char *const outputs[] = {cwd, archive, options->progress, options->summary};
    for (size_t i = 0; i < SB_COUNT(outputs); i++)
        if (outputs[i])
            sb_ledger_note_output(ledger, resolve(cwd, outputs[i], arena));
    for (size_t i = 0; process->argv && process->argv[i]; i++)
        note_word(files, "", cwd, process->argv[i]);
    for (size_t i = 0; i < options->watch.count; i++) {
        sb_strings_add(&files->watched, sb_path_join(cwd, options->watch.items[i], arena), arena);
        sb_ledger_note_output(ledger, resolve(cwd, options->watch.items[i], arena));
    }

    files->gaps->is_unwatched = !sb_folder_events_open(&ledger->events, &ledger->places.roots);
    for (size_t i = 0; i < ledger->places.roots.count; i++)
        sb_ledger_watch_root(ledger, ledger->places.roots.items[i]);
    if (ledger->events.names_pids)
        sb_lineage_open(&files->lineage);
    return true;
}

void sb_job_files_finish(struct sb_job_files *files, cJSON *observed)
{
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(observed, "warnings");
    if (files->gaps->is_unwatched)
        sb_json_add_string(warnings, NULL,
                           "neither fanotify nor inotify could watch a temporary folder, so only "
                           "files that the job was seen to have open are counted there");
    if (files->gaps->has_lost_events)
        sb_json_add_string(warnings, NULL,
                           "temporary files came and went too fast to follow them all, so "
                           "shm_bytes and temp_bytes may be too low");
}

void sb_job_files_release(struct sb_job_files *files)
{
    if (files->gaps)
        munmap(files->gaps, sizeof *files->gaps);
    sb_lineage_release(&files->lineage);
    sb_ledger_release(&files->ledger);
    sb_arena_release(&files->arena);
    *files = (struct sb_job_files){0};
}

/* One process of the tree, as it is being read. */
struct holding {
    struct sb_job_files *files;
    const struct sb_census *census;
    const struct sb_tree_member *member;
    const char *view; /* to put in front of the paths that it shows */
};

static ino_t mount_namespace(const struct holding *holding)
{
    struct stat status;
    return fstatat(dirfd(holding->census->proc),
                   sb_proc_place_of(holding->census, holding->member, "ns/mnt").path, &status, 0)
               ? 0
               : status.st_ino;
}

static bool add_root(struct sb_job_files *files, const char *view, const char *folder)
{
    const char *root = sb_temp_places_add_root(&files->ledger.places, view, folder);
    if (root && !sb_ledger_watch_root(&files->ledger, root))
        files->gaps->is_unwatched = true;
    return root;
}

/* The first process that sees other folders under the usual names gives the view. */
static void seek_view(const struct holding *holding)
{
    struct sb_job_files *files = holding->files;
    char view[sizeof files->view];
    snprintf(view, sizeof view, "/proc/%d/root", holding->member->pid);
    for (size_t i = 0; i < SB_COUNT(usual_roots); i++) {
        if (add_root(files, view, usual_roots[i])) {
            memcpy(files->view, view, sizeof view);
            files->view_namespace = mount_namespace(holding);
        }
    }
}

/* A process that was running before, or that a script has started, has places of its own. */
static void learn_places(const struct holding *holding)
{
    char cwd[PATH_MAX] = "", *word = NULL;
    size_t size = 0;
    if (readlinkat(dirfd(holding->census->proc),
                   sb_proc_place_of(holding->census, holding->member, "cwd").path, cwd,
                   sizeof cwd - 1) <= 0)
        return;
    FILE *file = sb_proc_open_file(holding->census, holding->member, "environ");
    for (int i = 0; file && i < MOST_WORDS && getdelim(&word, &size, '\0', file) > 0; i++)
        if (sb_string_starts_with(word, "TMPDIR=/"))
            add_root(holding->files, holding->view, word + strlen("TMPDIR="));
    if (file)
        fclose(file);
    note_word(holding->files, holding->view, cwd, ".");
    file = sb_proc_open_file(holding->census, holding->member, "cmdline");
    for (int i = 0; file && i < MOST_WORDS && getdelim(&word, &size, '\0', file) > 0; i++)
        note_word(holding->files, holding->view, cwd, word);
    if (file)
        fclose(file);
    free(word);
}

/* As the ledger knows it. False if it does not count there. */
static bool temporary_path(const struct holding *holding, const char *target, char path[PATH_MAX])
{
    return *target == '/' && !sb_target_is_deleted(target) &&
           snprintf(path, PATH_MAX, "%s%s", holding->view, target) < PATH_MAX &&
           sb_temp_places_find(&holding->files->ledger.places, path).column;
}

static void note_descriptor(const struct sb_proc_descriptor *descriptor, void *context)
{
    const struct holding *holding = context;
    char path[PATH_MAX];
    struct stat link;
    sb_segments_note_descriptor(&holding->files->segments, holding->member->pid, descriptor);
    if (temporary_path(holding, descriptor->target, path) &&
        fstatat(descriptor->folder, descriptor->number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
        link.st_mode & S_IWUSR)
        sb_ledger_note_use(&holding->files->ledger, path, holding->member->pid, 0);
}

static void note_mapping(const struct sb_proc_mapping *mapping, void *context)
{
    const struct holding *holding = context;
    char path[PATH_MAX];
    sb_segments_note_mapping(&holding->files->segments, holding->census, holding->member, mapping);
    if (mapping->access[1] == 'w' && mapping->access[3] == 's' &&
        temporary_path(holding, mapping->name, path))
        sb_ledger_note_use(&holding->files->ledger, path, holding->member->pid,
                           sb_mapping_reserved_bytes(mapping));
}

/* Returns whether every living process could be read. */
static bool read_tree(struct sb_job_files *files, const struct sb_census *census)
{
    bool is_whole = true, learns = !(files->reading_count & (files->reading_count + 1));
    files->reading_count++;
    for (size_t i = 0; i < census->tree.count; i++) {
        struct holding holding = {files, census, &census->tree.members[i], ""};
        if (sb_proc_holds_nothing(holding.member))
            continue;
        /* What a passing command such as `cp` names is no output. */
        bool lasts = learns && files->reading_count > 1 &&
                     sb_lookout_knows(&files->lookout, holding.member->pid);
        if (lasts && !*files->view)
            seek_view(&holding);
        if (*files->view && mount_namespace(&holding) == files->view_namespace)
            holding.view = files->view;
        if (lasts)
            learn_places(&holding);
        double count = sb_proc_each_descriptor(census, holding.member, note_descriptor, &holding) +
                       sb_proc_each_mapping(census, holding.member, note_mapping, &holding);
        is_whole = is_whole && (!isnan(count) || sb_proc_is_gone(census, holding.member));
    }
    return is_whole;
}

static enum sb_size_step add_watched(const char *path, const struct stat *status, void *context)
{
    struct sb_soak_reading *reading = context;
    const struct sb_job_files *files = reading->state;
    if (strcmp(path, files->archive) == 0)
        return SB_SIZE_SKIP;
    double bytes = sb_size_of_file(status);
    reading->sample->values[SB_SOAK_WATCHED_BYTES] += bytes;
    sb_holders_add(reading->holders, SB_SOAK_WATCHED_BYTES, 0, sb_file_family_of_path(path).text,
                   bytes);
    return SB_SIZE_ENTER;
}

static void read_watched(struct sb_soak_reading *reading)
{
    const struct sb_job_files *files = reading->state;
    reading->sample->values[SB_SOAK_WATCHED_BYTES] = files->watched.count ? 0 : NAN;
    for (size_t i = 0; i < files->watched.count; i++) {
        char real[PATH_MAX];
        if (realpath(files->watched.items[i], real))
            sb_size_walk(real, add_watched, reading);
        else
            sb_trouble_note("cannot read a watched folder");
    }
}

static void read_files(struct sb_soak_reading *reading)
{
    struct sb_job_files *files = reading->state;
    struct sb_ledger *ledger = &files->ledger;
    const struct sb_census *census = reading->census;
    double *cells = reading->sample->values;
    read_watched(reading);
    if (!files->lookout.ledger && !sb_lookout_start(&files->lookout, ledger, &files->lineage,
                                                    census, reading->options->interval_s))
        return;
    double waited_cpu_s;
    bool has_all_events = sb_lookout_pause(&files->lookout, &waited_cpu_s);
    reading->others_cpu_s = -waited_cpu_s; /* the thread has a share of its own */
    cells[SB_SOAK_SHM_BYTES] = cells[SB_SOAK_TEMP_BYTES] = cells[SB_SOAK_DELETED_BYTES] =
        cells[SB_SOAK_UNCLAIMED_BYTES] = read_tree(files, census) ? 0 : NAN;
    sb_ledger_measure(ledger);
    sb_job_means_update(&ledger->means, census);
    if (has_all_events)
        ledger->means_before = ledger->means;
    sb_ledger_tally(ledger, reading);
    sb_segments_tally(&files->segments, reading, &ledger->means);
    files->gaps->has_lost_events = ledger->events.has_lost_some;
    sb_lookout_resume(&files->lookout, census);
}

const struct sb_soak_probe sb_files_probe = {read_files, NULL};
