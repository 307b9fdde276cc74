#include "soak/monitor.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/clock.h"
#include "host/memory.h"
#include "soak/launchers.h"
#include "soak/stacks.h"

#define STACKS_WITHIN_S 20.0
#define STACKS_BEFORE_END_S 5.0 /* or a tenth of the duration, if that is less */
#define ENDING_S 3.0            /* the same; in which a job may kill its own workers */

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

/* The command's own environment gets a tag, and that of the traffic does not. */
static void tag_command(struct sb_monitor *monitor, struct sb_process *process)
{
    struct sb_strings env = {0};
    for (size_t i = 0; i < process->env.count; i++)
        sb_strings_add(&env, process->env.items[i], &monitor->arena);
    sb_strings_add(&env, monitor->sampler.job.tag, &monitor->arena);
    process->env = env;
}

bool sb_monitor_start(struct sb_monitor *monitor, const struct sb_soak_options *options,
                      const char *folder, struct sb_process *process, struct sb_error *error)
{
    *monitor = (struct sb_monitor){.options = options, .folder = folder, .watchdog = {options}};
    struct sb_arena *arena = &monitor->arena;
    struct sb_sampler *sampler = &monitor->sampler;
    struct sb_process plain = *process;
    *sampler = (struct sb_sampler){
        .options = options,
        .job = {.supervisor = getpid(),
                .tag = sb_arena_printf(arena, SB_SOAK_TAG "=%d-%.6f", getpid(), sb_clock_now_s())},
        .states = {[SB_PROBE_GPUS] = &monitor->gpus,
                   [SB_PROBE_HEAPS] = &monitor->heaps,
                   [SB_PROBE_FILES] = &monitor->files},
    };
    limit_process(options, process);
    tag_command(monitor, process);
    if (sb_soak_is_attached(options))
        sb_attachment_await(&sampler->job.target, options, process, arena);
    if (options->summary) {
        monitor->summary = sb_path_join(process->cwd, options->summary, arena);
        stat(monitor->summary, &monitor->summary_before);
    }
    /* The folder is ARCHIVE/PLATFORM/cases/CASE. */
    const char *archive = folder;
    for (int i = 0; i < 3; i++)
        archive = sb_path_parent(archive, arena);
    return sb_gpu_watch_start(&monitor->gpus, &process->env, error) &&
           sb_heaps_start(&monitor->heaps, options, process, error) &&
           sb_job_files_start(&monitor->files, options, process, archive, error) &&
           sb_sampler_start(sampler, sb_path_join(folder, SB_SAMPLES_FILE, arena), error) &&
           sb_tracing_start(&monitor->tracing, sampler, process, error) &&
           sb_traffic_start(&monitor->traffic, sampler, &plain,
                            sb_path_join(folder, SB_TRAFFIC_FILE, arena), error) &&
           sb_progress_count_start(&monitor->progress, options, process->cwd, archive, arena,
                                   error);
}

static double elapsed_s(const struct sb_monitor *monitor)
{
    return sb_clock_now_s() - monitor->sampler.desk->started_s;
}

void sb_monitor_on_birth(const struct sb_monitor *monitor)
{
    sb_sampler_announce(&monitor->sampler);
}

static void publish_progress(struct sb_monitor *monitor)
{
    struct sb_sampler_desk *desk = monitor->sampler.desk;
    if (sb_soak_names_progress(monitor->options) && monitor->progress.amount != desk->progress)
        sb_watchdog_note_progress(&monitor->watchdog, elapsed_s(monitor));
    desk->progress = monitor->progress.amount;
}

void sb_monitor_on_output(struct sb_monitor *monitor, enum sb_stream stream, const char *bytes,
                          size_t length)
{
    struct sb_sampler_desk *desk = monitor->sampler.desk;
    desk->output_bytes = desk->output_bytes + (double)length;
    sb_progress_count_output(&monitor->progress, stream, bytes, length);
    publish_progress(monitor);
    if (!sb_soak_names_progress(monitor->options))
        sb_watchdog_note_progress(&monitor->watchdog, elapsed_s(monitor));
}

/* What runs already has no output that we see, so there being busy counts in its place. */
static void look_for_progress(struct sb_monitor *monitor)
{
    const struct sb_sampler_desk *desk = monitor->sampler.desk;
    struct sb_watchdog *watchdog = &monitor->watchdog;
    double sign_s = fmax(desk->served_s, sb_soak_is_attached(monitor->options) ? desk->busy_s : 0);
    sb_progress_count_look(&monitor->progress,
                           sb_watchdog_is_overdue(watchdog, elapsed_s(monitor)));
    publish_progress(monitor);
    if (sb_traffic_is_ready(&monitor->traffic))
        sb_watchdog_note_progress(watchdog, monitor->traffic.desk->ready_s);
    if (sign_s > 0 && !sb_soak_names_progress(monitor->options))
        sb_watchdog_note_progress(watchdog, sign_s);
}

static void save_stacks(struct sb_monitor *monitor, double most_s)
{
    struct sb_soak_job job = sb_sampler_job(&monitor->sampler);
    monitor->has_stacks = true;
    sb_stacks_save(&job, sb_path_join(monitor->folder, SB_STACKS_FILE, &monitor->arena), most_s,
                   &monitor->trouble);
}

/* A command that has ended, or was told to, owes no more progress. */
bool sb_monitor_on_tick(struct sb_monitor *monitor)
{
    const struct sb_soak_options *options = monitor->options;
    const struct sb_sampler_desk *desk = monitor->sampler.desk;
    struct sb_watchdog *watchdog = &monitor->watchdog;
    if (watchdog->verdict != SB_WATCHDOG_ALIVE || !sb_sampler_is_active(&monitor->sampler))
        return watchdog->verdict == SB_WATCHDOG_ALIVE;
    sb_heaps_on_tick(&monitor->heaps);
    look_for_progress(monitor);
    sb_watchdog_check(watchdog, elapsed_s(monitor));
    if (!watchdog->verdict && !(options->stall_timeout_s > 0) && desk->is_stalled)
        watchdog->verdict = SB_WATCHDOG_STALLED;
    double end_s = sb_soak_longest_s(options), left_s = end_s - elapsed_s(monitor);
    if (watchdog->verdict != SB_WATCHDOG_ALIVE) {
        monitor->gave_up_s = elapsed_s(monitor);
        save_stacks(monitor, STACKS_WITHIN_S);
    } else if (!monitor->has_stacks && desk->is_suspect && !isinf(options->stall_timeout_s) &&
               end_s > 0 && left_s < fmin(STACKS_BEFORE_END_S, end_s / 10)) {
        save_stacks(monitor, left_s);
    }
    return watchdog->verdict == SB_WATCHDOG_ALIVE;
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
    double end_s = fmin(result->duration_s, watchdog->verdict ? monitor->gave_up_s : INFINITY);
    end_s = result->stop_signal_sent ? monitor->options->duration_s : end_s;
    sb_json_add_bool(observed, "has_stacks", monitor->has_stacks);
    sb_sampler_finish(&monitor->sampler, end_s - fmin(ENDING_S, end_s / 10), observed);
    sb_heaps_finish(&monitor->heaps, observed);
    sb_job_files_finish(&monitor->files, observed);
    /* The clean-up after a lost keeper spares no child of ours. */
    sb_gpu_watch_finish(&monitor->gpus, result->end == SB_PROCESS_LOST, observed);
    sb_tracing_finish(&monitor->tracing, end_s - fmin(ENDING_S, end_s / 10), observed);
    if (*monitor->trouble.message)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "%s", monitor->trouble.message);
    return sb_traffic_finish(&monitor->traffic, observed, error) &&
           sb_sampler_check(&monitor->sampler, error) && fetch_summary(monitor, observed, error);
}

void sb_monitor_release(struct sb_monitor *monitor)
{
    sb_progress_count_release(&monitor->progress);
    sb_traffic_release(&monitor->traffic);
    sb_tracing_release(&monitor->tracing);
    sb_sampler_release(&monitor->sampler);
    sb_job_files_release(&monitor->files);
    sb_heaps_release(&monitor->heaps);
    sb_gpu_watch_release(&monitor->gpus);
    sb_arena_release(&monitor->arena);
    *monitor = (struct sb_monitor){0};
}
