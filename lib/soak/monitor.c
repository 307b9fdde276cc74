#include "soak/monitor.h"

#include <math.h>
#include <sys/resource.h>

#include "core/clock.h"
#include "host/memory.h"

enum {
    MAX_SUMMARY_BYTES = 256 << 20,
};

static void limit_process(const struct sb_soak_options *options, struct sb_process *process)
{
    if (options->max_duration_s > 0)
        process->timeout_s = fmin(process->timeout_s, options->max_duration_s);
    if (options->duration_s > 0) {
        process->stop_signal = sb_soak_stop_signal(options);
        process->stop_after_s = options->duration_s;
        process->timeout_s =
            fmin(process->timeout_s, options->duration_s + options->stop_timeout_s);
    }
}

bool sb_monitor_start(struct sb_monitor *monitor, const struct sb_soak_options *options,
                      const char *folder, struct sb_process *process, struct sb_error *error)
{
    *monitor = (struct sb_monitor){.options = options, .folder = folder};
    struct sb_arena *arena = &monitor->arena;
    limit_process(options, process);
    if (options->summary) {
        monitor->summary = sb_path_join(process->cwd, options->summary, arena);
        stat(monitor->summary, &monitor->summary_before);
    }
    void *const states[SB_PROBE_COUNT] = {[SB_PROBE_GPUS] = &monitor->gpus,
                                          [SB_PROBE_HEAPS] = &monitor->heaps,
                                          [SB_PROBE_FILES] = &monitor->files};
    /* The folder is ARCHIVE/PLATFORM/cases/CASE. */
    const char *archive = folder;
    for (int i = 0; i < 3; i++)
        archive = sb_path_parent(archive, arena);
    if (!sb_gpu_watch_start(&monitor->gpus, &process->env, error) ||
        !sb_heaps_start(&monitor->heaps, options, process, error) ||
        !sb_job_files_start(&monitor->files, options, process, archive, error) ||
        !sb_sampler_start(&monitor->sampler, sb_path_join(folder, SB_SAMPLES_FILE, arena), options,
                          states, error))
        return false;
    sb_watchdog_init(&monitor->watchdog, options,
                     options->progress ? sb_path_join(process->cwd, options->progress, arena)
                                       : NULL,
                     monitor->sampler.file);
    return true;
}

static double elapsed_s(const struct sb_monitor *monitor)
{
    return sb_clock_now_s() - monitor->sampler.desk->started_s;
}

void sb_monitor_on_birth(const struct sb_monitor *monitor)
{
    sb_sampler_announce(&monitor->sampler);
}

void sb_monitor_on_output(struct sb_monitor *monitor)
{
    sb_watchdog_note_progress(&monitor->watchdog, elapsed_s(monitor));
}

/* A command that has ended, or was told to, owes no more progress. */
bool sb_monitor_on_tick(struct sb_monitor *monitor)
{
    return !sb_sampler_is_active(&monitor->sampler) ||
           sb_watchdog_check(&monitor->watchdog, elapsed_s(monitor));
}

struct sb_sample sb_monitor_latest(const struct sb_monitor *monitor)
{
    struct sb_sample sample;
    for (int i = 0; i < SB_SOAK_COLUMN_COUNT; i++)
        sample.values[i] = monitor->sampler.desk->latest[i];
    return sample;
}

static double own_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (double)limit.rlim_cur
               : NAN;
}

static void add_limits(cJSON *observed)
{
    cJSON *limits = sb_json_add_object(observed, "limits");
    sb_json_add_number(limits, sb_soak_columns[SB_SOAK_MEMORY_BYTES].name,
                       sb_host_memory_read("").limit_bytes);
    sb_json_add_number(limits, sb_soak_columns[SB_SOAK_FDS].name, own_limit(RLIMIT_NOFILE));
    sb_json_add_number(limits, sb_soak_columns[SB_SOAK_THREADS].name, own_limit(RLIMIT_NPROC));
    sb_json_add_number(limits, sb_soak_columns[SB_SOAK_PROCESSES].name, own_limit(RLIMIT_NPROC));
}

/* Says in `why` what keeps it from counting. A file from an earlier run is no evidence. */
static bool read_summary(const struct sb_monitor *monitor, struct sb_text *text,
                         struct sb_error *why)
{
    const struct stat *before = &monitor->summary_before;
    struct stat now;
    if (stat(monitor->summary, &now) != 0)
        return SB_FAIL_ERRNO(why, SB_ERROR_EVIDENCE, "cannot read '%s'", monitor->summary);
    if (!S_ISREG(now.st_mode))
        return SB_FAIL(why, SB_ERROR_EVIDENCE, "'%s' is not a regular file", monitor->summary);
    if (now.st_ino == before->st_ino && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == before->st_mtim.tv_nsec)
        return SB_FAIL(why, SB_ERROR_EVIDENCE,
                       "'%s' is from before the soak: the command did not write it",
                       monitor->summary);
    return sb_file_read(monitor->summary, MAX_SUMMARY_BYTES, text, why);
}

static bool fetch_summary(struct sb_monitor *monitor, cJSON *observed, struct sb_error *error)
{
    struct sb_text text = {0};
    struct sb_error why;
    bool found = monitor->summary && read_summary(monitor, &text, &why), ok = true;
    sb_json_add_string(observed, "summary_fault", found || !monitor->summary ? NULL : why.message);
    if (found) {
        const char *work = sb_path_join(monitor->folder, "work", &monitor->arena);
        const char *copy =
            sb_path_join(work, sb_soak_summary_name(monitor->summary), &monitor->arena);
        ok = sb_folder_create(work, error) &&
             sb_file_write(copy, sb_text_string(&text), text.length, SB_BUFFERED, error);
    }
    sb_text_release(&text);
    return ok;
}

bool sb_monitor_finish(struct sb_monitor *monitor, const struct sb_process_result *result,
                       cJSON *observed, struct sb_error *error)
{
    static const char *const gave_up[] = {
        [SB_WATCHDOG_NEVER_STARTED] = "startup_timeout", [SB_WATCHDOG_STALLED] = "stall"};
    const struct sb_watchdog *watchdog = &monitor->watchdog;
    sb_json_add_number(observed, "stop_signal",
                       result->stop_signal_sent ? (double)sb_soak_stop_signal(monitor->options)
                                                : NAN);
    sb_json_add_string(observed, "gave_up", gave_up[watchdog->verdict]);
    sb_json_add_number(observed, "longest_pause_s", round(watchdog->longest_pause_s * 10) / 10);
    add_limits(observed);
    sb_json_add_array(observed, "warnings");
    sb_sampler_finish(&monitor->sampler, observed);
    sb_heaps_finish(&monitor->heaps, observed);
    sb_job_files_finish(&monitor->files, observed);
    /* The clean-up after a lost keeper spares no child of ours. */
    sb_gpu_watch_finish(&monitor->gpus, result->end == SB_PROCESS_LOST, observed);
    return sb_sampler_check(&monitor->sampler, error) && fetch_summary(monitor, observed, error);
}

void sb_monitor_release(struct sb_monitor *monitor)
{
    sb_sampler_release(&monitor->sampler);
    sb_job_files_release(&monitor->files);
    sb_heaps_release(&monitor->heaps);
    sb_gpu_watch_release(&monitor->gpus);
    sb_arena_release(&monitor->arena);
    *monitor = (struct sb_monitor){0};
}
