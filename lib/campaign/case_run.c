#include "campaign/case_run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "archive/case_files.h"
#include "archive/record.h"
#include "archive/verdict.h"
#include "base/signals.h"
#include "campaign/case_health.h"
#include "campaign/group_environment.h"
#include "campaign/joint.h"
#include "campaign/server_step.h"
#include "campaign/steps.h"
#include "campaign/strays.h"
#include "campaign/workspace.h"

#define GPU_IDLE_WAIT_S 10.0
#define OWN_SIGNAL_WAIT_S 2.0

static const char *const stream_names[] = {"stdout", "stderr"};

void sb_case_run_warn(struct sb_case_run *run, const char *text)
{
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(run->outcome, "warnings");
    sb_json_add_string(warnings ? warnings : sb_json_add_array(run->outcome, "warnings"), NULL,
                       text);
}

/* The case runs either way: whoever reads its figures is told that it had company. */
static void wait_for_gpus(struct sb_case_run *run)
{
    struct sb_text busy = {0};
    if (!sb_gpus_wait_idle(&run->real.env, GPU_IDLE_WAIT_S, &busy))
        sb_case_run_warn(run, sb_text_string(&busy));
    sb_text_release(&busy);
}

/* No bytes end the stream. */
static bool pass_on(struct sb_case_run *run, enum sb_stream stream, const char *bytes,
                    size_t length, struct sb_error *error)
{
    const struct sb_observer *observer = run->executor->observer;
    struct sb_text shown = {0};
    sb_mask_filter_feed(&run->filters[stream], bytes, length, &shown);
    if (shown.length)
        observer->on_output(observer->context, stream, shown.data, shown.length);
    bool ok = sb_log_write(&run->logs[stream], sb_text_string(&shown), shown.length, error);
    sb_text_release(&shown);
    return ok;
}

static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct sb_case_run *run = context;
    bool ok = pass_on(run, stream, bytes, length, error);
    /* Afterwards, since showing may have kept the command waiting. */
    if (run->real.soak)
        sb_monitor_on_output(&run->monitor, stream, bytes, length);
    return ok;
}

static bool on_wake(void *context, double *wait_s, struct sb_error *error)
{
    struct sb_case_run *run = context;
    sb_joint_note_start(run);
    return sb_room_watch(&run->room, wait_s, error) &&
           (!run->real.soak || sb_sampler_check(&run->monitor.sampler, error));
}

static bool on_tick(void *context)
{
    struct sb_case_run *run = context;
    const struct sb_observer *observer = run->executor->observer;
    if (!run->real.soak) {
        sb_case_gauges_follow(&run->gauges);
        observer->on_tick(observer->context, NULL);
        return !sb_case_server_has_failed(&run->server) && sb_joint_goes_on(run);
    }
    /* First, since showing may block while output waits unread. */
    bool is_alive = sb_monitor_on_tick(&run->monitor);
    struct sb_sample latest = sb_monitor_latest(&run->monitor);
    observer->on_tick(observer->context, &latest);
    return is_alive && !sb_case_server_has_failed(&run->server) && sb_joint_goes_on(run);
}

static void on_birth(void *context)
{
    const struct sb_case_run *run = context;
    sb_strays_wear(run->tag);
    if (run->real.soak)
        sb_monitor_on_birth(&run->monitor);
}

/* The host has outlived the command. If no record follows, simbench did not. */
static void on_death(void *context)
{
    sb_flight_end(&((struct sb_case_run *)context)->executor->flight, SB_CAUSE_KILLED, NULL);
}

/* After a rebuild, our path names another program than the one that the archive credits. */
static const char *program_for(const struct sb_resolved *resolved, const char *path)
{
    static const char self[] = "/proc/self/exe";
    struct stat ours, named;
    if (strcmp(path, resolved->places.simbench) != 0 || stat(self, &ours) != 0)
        return NULL;
    bool same =
        stat(path, &named) == 0 && named.st_dev == ours.st_dev && named.st_ino == ours.st_ino;
    return same ? NULL : self;
}

struct sb_process sb_case_run_process(struct sb_case_run *run, const struct sb_strings *words)
{
    const struct sb_resolved *resolved = &run->real;
    struct sb_process process = {
        .argv = words->items,
        .program = program_for(resolved, words->items[0]),
        .cwd = resolved->cwd,
        .timeout_s = resolved->timeout_s,
        .exit_grace_s = resolved->exit_grace_s,
    };
    if (resolved->launcher.count) {
        struct sb_strings all = sb_strings_join(&resolved->launcher, words->items, &run->arena);
        if (process.program)
            all.items[resolved->launcher.count] =
                sb_arena_printf(&run->arena, "/proc/%d/exe", (int)getpid());
        process.argv = all.items;
        process.launcher_words = resolved->launcher.count;
        process.program = NULL;
    }
    sb_strings_add(&process.env, sb_arena_printf(&run->arena, "PWD=%s", resolved->cwd),
                   &run->arena);
    sb_group_environment_add(resolved, run->joint.answer.key, &process.env, &run->arena);
    for (size_t i = 0; i < resolved->env.count; i++)
        sb_strings_add(&process.env, resolved->env.items[i], &run->arena);
    return process;
}

static struct sb_process describe_process(struct sb_case_run *run)
{
    struct sb_process process = sb_case_run_process(run, &run->real.command);
    process.on_output = on_output;
    process.on_tick = on_tick;
    process.on_wake = on_wake;
    process.on_birth = on_birth;
    process.on_death = on_death;
    process.context = run;
    return process;
}

static bool open_folders(struct sb_case_run *run, struct sb_error *error)
{
    bool ok = sb_workspace_open(&run->real, error);
    for (int i = SB_STDOUT; ok && i <= SB_STDERR; i++)
        ok = sb_log_open(&run->logs[i],
                         sb_arena_printf(&run->arena, "%s/%s.log", run->folder, stream_names[i]),
                         error);
    return ok;
}

static bool close_logs(struct sb_case_run *run, struct sb_error *error)
{
    cJSON *logs = sb_json_add_object(run->outcome, "logs");
    bool ok = true;
    for (int i = SB_STDOUT; ok && i <= SB_STDERR; i++) {
        ok = sb_log_finish(&run->logs[i], error);
        cJSON *log = sb_json_add_object(logs, stream_names[i]);
        sb_json_add_integer(log, "bytes", (int64_t)run->logs[i].bytes);
        sb_json_add_integer(log, "cut_bytes", (int64_t)run->logs[i].cut_bytes);
    }
    return ok;
}

static bool close_folders(struct sb_case_run *run, struct sb_error *error)
{
    /* The command may have removed its own folder, or made it read-only. */
    struct stat status;
    bool ok = sb_folder_create(run->folder, error);
    if (lstat(run->folder, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(run->folder, (status.st_mode & ALLPERMS) | S_IRWXU);
    ok = ok && (!run->logs[SB_STDOUT].path || close_logs(run, error)) &&
         sb_workspace_collect(&run->real, run->described, run->folder, error);
    cJSON *files = sb_json_add_array(run->outcome, "files");
    struct sb_tidying tidying = {.masks = &run->masks,
                                 .removed = sb_json_add_array(run->outcome, "removed")};
    ok = ok && sb_case_files_collect(run->folder, files, &tidying, error);
    run->hidden = tidying.hidden + run->filters[SB_STDOUT].count + run->filters[SB_STDERR].count;
    return ok;
}

static bool measure(struct sb_case_run *run, const struct sb_process *process,
                    struct sb_process_result *result, struct sb_error *error)
{
    sb_case_gauges_start(&run->gauges, sb_measures_wanted(run->described));
    bool ok = sb_process_run(process, result, error);
    sb_case_gauges_stop(&run->gauges, ok ? result : NULL);
    return ok;
}

static bool supervise(struct sb_case_run *run, struct sb_process *process,
                      struct sb_process_result *result, struct sb_error *error)
{
    struct sb_monitor *monitor = &run->monitor;
    if (!run->real.soak)
        return measure(run, process, result, error);
    bool ok =
        sb_monitor_start(monitor, &run->real.soak_options, run->folder, process, error) &&
        sb_process_run(process, result, error) &&
        sb_monitor_finish(monitor, result, sb_json_add_object(run->outcome, "monitor"), error);
    sb_monitor_release(monitor);
    cJSON *observed = cJSON_GetObjectItemCaseSensitive(run->outcome, "monitor");
    const char *const texts[] = {"summary_fault", "holders", "allocation_sites",
                                 "warnings",      "deaths",  "traffic"};
    for (size_t i = 0; i < SB_COUNT(texts); i++)
        sb_masks_hide_in_json(&run->masks, cJSON_GetObjectItemCaseSensitive(observed, texts[i]));
    return ok;
}

/* A shutdown or a batch system signals every process, so the command may end of it first, even with
 * status 0 and the figures of half a run. Slurm sends SIGCONT ahead of that. */
static bool was_stopped(const struct sb_process_result *result, bool continued)
{
    bool terminated =
        result->end == SB_PROCESS_SIGNALLED && result->code == SIGTERM && !result->stop_signal_sent;
    double deadline_s = sb_clock_now_s() + (continued || terminated ? OWN_SIGNAL_WAIT_S : 0);
    while (!sb_signals_stop_request() && sb_clock_now_s() < deadline_s)
        sb_clock_sleep(0.02);
    return sb_signals_stop_request();
}

bool sb_case_run_notice_stop(struct sb_case_run *run, struct sb_process_result *result,
                             bool continued)
{
    cJSON *try = cJSON_GetObjectItemCaseSensitive(run->outcome, "try");
    if (result->end == SB_PROCESS_TIMED_OUT || !was_stopped(result, continued))
        return false;
    result->end = SB_PROCESS_STOPPED;
    sb_cause_set(try,
                 sb_signals_stop_request() == SIGTERM ? SB_CAUSE_TERMINATED : SB_CAUSE_STOPPED);
    sb_json_add_string(try, "ended_at", sb_clock_timestamp().text);
    return true;
}

/* A command may have filled a small disk and made room again, all between two looks. */
bool sb_case_run_check_room(struct sb_case_run *run, const struct sb_log *logs,
                            struct sb_error *error)
{
    if (!sb_room_check(&run->room, error))
        return false;
    errno = ENOSPC;
    return !run->room.was_tight ||
           !(sb_log_ends_with(&logs[SB_STDERR], strerror(ENOSPC)) ||
             sb_log_ends_with(&logs[SB_STDOUT], strerror(ENOSPC))) ||
           sb_room_fail(&run->room, error);
}

int64_t sb_case_run_repetitions(const struct sb_case_run *run)
{
    int64_t selected = run->executor->archive->request.selection.repetitions;
    return selected ? selected : run->shown.entry->variant->definition->repetitions;
}

static void record_programs(struct sb_case_run *run, const struct sb_program_uses *programs)
{
    const char *changed = sb_programs_record(programs, &run->executor->programs, run->outcome);
    if (changed && run->shown.entry->repetition > 1)
        sb_case_run_warn(run, sb_arena_printf(&run->arena,
                                              "the program '%s' has changed during the campaign",
                                              sb_excerpt(changed).text));
}

static void record_end(struct sb_case_run *run, struct sb_process_result *result, bool continued)
{
    sb_json_add_string(run->outcome, "finished_at", sb_clock_timestamp().text);
    if (!sb_case_run_notice_stop(run, result, continued) && continued)
        sb_case_run_warn(
            run, "simbench was suspended meanwhile, which holds up a command that prints much");
    sb_verdict_add_process(run->outcome, result);
    run->status = sb_verdict_of_process(run->described, run->outcome);
    struct sb_strings warnings = {0};
    if (!run->real.soak && run->status == SB_RECORDED)
        sb_case_gauges_write(&run->gauges, run->outcome, &warnings, &run->arena);
    for (size_t i = 0; i < warnings.count; i++)
        sb_case_run_warn(run, warnings.items[i]);
}

static bool end_without_command(struct sb_case_run *run, struct sb_error *error)
{
    return sb_case_server_stop(&run->server, &run->server_end, error) && close_folders(run, error);
}

static bool stand_by(struct sb_case_run *run, struct sb_error *error)
{
    sb_json_add_string(run->outcome, "started_at", sb_clock_timestamp().text);
    sb_joint_stand_by(run);
    sb_json_add_string(run->outcome, "finished_at", sb_clock_timestamp().text);
    return end_without_command(run, error);
}

static bool run_command(struct sb_case_run *run, struct sb_error *error)
{
    struct sb_process process = describe_process(run);
    struct sb_process_result result;
    struct sb_program_uses programs = {0};
    if (sb_case_run_repetitions(run) > 1 && !program_for(&run->real, run->real.command.items[0]))
        programs = sb_programs_find(run->executor->archive, &run->shown, &run->real, &run->arena);
    sb_joint_await_start(run);
    if (run->status != SB_RECORDED)
        return end_without_command(run, error);
    sb_json_add_string(run->outcome, "started_at", sb_clock_timestamp().text);
    int continuations = sb_signals_continuations();
    if (!open_folders(run, error) || !supervise(run, &process, &result, error) ||
        !sb_case_server_stop(&run->server, &run->server_end, error) ||
        !pass_on(run, SB_STDOUT, NULL, 0, error) || !pass_on(run, SB_STDERR, NULL, 0, error) ||
        !sb_case_run_check_room(run, run->logs, error))
        return false;
    record_end(run, &result, sb_signals_continuations() != continuations);
    record_programs(run, &programs);
    return close_folders(run, error) && sb_case_run_judge(run, &process, &result, error);
}

bool sb_case_run_execute(struct sb_case_run *run, struct sb_error *error)
{
    struct sb_executor *executor = run->executor;
    run->tag = sb_strays_tag(executor->archive, run->folder);
    run->room =
        (struct sb_room){.folder = sb_path_parent(run->folder, &run->arena),
                         .spare = sb_path_join(run->folder, SB_RECORD_FILE ".tmp", &run->arena)};
    if (run->real.uses_gpu)
        wait_for_gpus(run);
    if (!sb_flight_begin(&executor->flight, executor->archive, run->shown.entry, run->outcome,
                         error) ||
        !sb_steps_prepare(run, error) ||
        !(run->status != SB_RECORDED ? end_without_command
          : run->real.command.count  ? run_command
                                     : stand_by)(run, error))
        return false;
    if (run->joint.is_on)
        sb_server_step_judge(run);
    sb_joint_end(run);
    sb_case_health_end(run);
    /* The scratch folder goes last, since an external artifact may lie there. */
    return sb_steps_finish(run, error);
}
