#include "campaign/steps.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "archive/case_files.h"
#include "archive/verdict.h"
#include "base/signals.h"
#include "base/units.h"
#include "campaign/strays.h"
#include "campaign/workspace.h"
#include "core/clock.h"
#include "host/ports.h"

/* How long a teardown may go on after a stop signal. Slurm kills a cancelled job after 30 s. */
#define STOPPING_TEARDOWN_S 10.0
#define SHORTEST_LOOK_S 0.01 /* between two looks at a server that is starting */
#define LONGEST_LOOK_S 0.5

/* One run of a step. */
struct step_run {
    struct sb_case_run *run;
    enum sb_step step;
    bool is_in_try; /* else it has no log, and no note in flight */
    struct sb_mask_filter filters[2];
    struct sb_log tails[2];
    double deadline_s; /* once there is a stop signal */

    enum sb_status status;
    cJSON *end; /* as `failed_step` has it */
    const char *reason;
};

/* No bytes end the stream. */
static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct step_run *step = context;
    struct sb_text shown = {0};
    sb_mask_filter_feed(&step->filters[stream], bytes, length, &shown);
    const char *text = sb_text_string(&shown);
    bool ok = sb_log_write(&step->tails[stream], text, shown.length, error) &&
              sb_log_write(&step->run->step_logs[step->step], text, shown.length, error);
    sb_text_release(&shown);
    return ok;
}

static bool on_wake(void *context, double *wait_s, struct sb_error *error)
{
    struct step_run *step = context;
    return !step->is_in_try || sb_room_watch(&step->run->room, wait_s, error);
}

static bool on_tick(void *context)
{
    struct step_run *step = context;
    const struct sb_observer *observer = step->run->executor->observer;
    if (step->is_in_try)
        observer->on_tick(observer->context, NULL);
    if (step->step != SB_STEP_TEARDOWN || !sb_signals_stop_request())
        return !sb_case_server_has_failed(&step->run->server);
    if (step->deadline_s == 0)
        step->deadline_s = sb_clock_now_s() + STOPPING_TEARDOWN_S;
    return sb_clock_now_s() < step->deadline_s;
}

static void on_birth(void *context)
{
    sb_strays_wear(((const struct step_run *)context)->run->tag);
}

static void on_death(void *context)
{
    const struct step_run *step = context;
    if (step->is_in_try)
        sb_flight_end(&step->run->executor->flight, SB_CAUSE_KILLED, NULL);
}

static const char *explain(const struct step_run *step, struct sb_process process,
                           const struct sb_process_result *result)
{
    struct sb_case_run *run = step->run;
    struct sb_text reason = {0};
    process.argv = run->shown.steps[step->step].items;
    process.cwd = run->shown.cwd;
    sb_text_printf(&reason, "%s ",
                   step->step == SB_STEP_WARMUP ? "a warmup run" : sb_step_names[step->step]);
    if (result->end == SB_PROCESS_CANCELLED && step->step == SB_STEP_TEARDOWN)
        sb_text_printf(&reason, "was ended %s after the stop signal",
                       sb_format_duration(STOPPING_TEARDOWN_S).text);
    else
        sb_case_run_explain(step->status, &process, result, &step->tails[SB_STDERR], &reason);
    return sb_text_finish(&reason, &run->arena);
}

static bool open_log(const struct step_run *step, struct sb_error *error)
{
    struct sb_case_run *run = step->run;
    struct sb_log *log = &run->step_logs[step->step];
    const char *name = sb_step_names[step->step];
    return !step->is_in_try || log->path ||
           sb_log_open(log, sb_arena_printf(&run->arena, "%s/%s.log", run->folder, name), error);
}

/* Gives the step's status, and unless that is RECORDED, its reason and its end. */
static bool run_step(struct step_run *step, struct sb_error *error)
{
    struct sb_case_run *run = step->run;
    struct sb_process_result result;
    if (!run->real.steps[step->step].count)
        return true;
    struct sb_process process = sb_case_run_process(run, &run->real.steps[step->step]);
    process.outlasts_stop = step->step == SB_STEP_TEARDOWN;
    process.on_output = on_output;
    process.on_tick = on_tick;
    process.on_wake = on_wake;
    process.on_birth = on_birth;
    process.on_death = on_death;
    process.context = step;
    step->filters[SB_STDOUT].masks = step->filters[SB_STDERR].masks = &run->masks;
    int continuations = sb_signals_continuations();
    bool ok = open_log(step, error) && sb_workspace_open(&run->real, error) &&
              sb_process_run(&process, &result, error) &&
              on_output(step, SB_STDOUT, NULL, 0, error) &&
              on_output(step, SB_STDERR, NULL, 0, error) &&
              (!step->is_in_try || sb_case_run_check_room(run, step->tails, error));
    for (int i = SB_STDOUT; i <= SB_STDERR; i++)
        sb_mask_filter_release(&step->filters[i]);
    if (!ok)
        return false;
    if (step->is_in_try)
        sb_flight_continue(&run->executor->flight);
    if (!process.outlasts_stop)
        sb_case_run_notice_stop(run, &result, sb_signals_continuations() != continuations);
    cJSON *end = sb_json_object();
    sb_json_add_string(end, "step", sb_step_names[step->step]);
    sb_verdict_add_process(end, &result);
    step->status = sb_verdict_of_process(step->step == SB_STEP_WARMUP ? run->described : NULL, end);
    /* That the host does not suit a workload is for its real run to say. */
    if (step->status == SB_RECORDED || step->status == SB_SKIP_PRECONDITION) {
        step->status = SB_RECORDED;
        cJSON_Delete(end);
    } else {
        step->end = end;
        step->reason = explain(step, process, &result);
    }
    return true;
}

static void fail_by(struct step_run *step)
{
    struct sb_case_run *run = step->run;
    run->status = step->status;
    sb_text_puts(&run->reason, step->reason);
    sb_json_add(run->outcome, "failed_step", step->end);
    cJSON_DeleteItemFromObjectCaseSensitive(run->outcome, "measurements");
}

static void warn_of(struct step_run *step)
{
    struct sb_case_run *run = step->run;
    sb_case_run_warn(run, sb_masks_hide_values(&run->masks, step->reason, &run->arena));
    cJSON_Delete(step->end);
}

/* Does nothing once a step has failed. */
static bool take_step(struct sb_case_run *run, enum sb_step which, struct sb_error *error)
{
    struct step_run step = {.run = run, .step = which, .is_in_try = true};
    if (run->status == SB_RECORDED && !run_step(&step, error))
        return false;
    if (step.end)
        fail_by(&step);
    return true;
}

/* Gives the status of a case that has none yet, and otherwise adds to its reason. */
static void blame_server(struct sb_case_run *run, bool was_ready, const char *detail)
{
    const struct sb_case_server_end *end = &run->server_end;
    struct sb_process shown = run->server.process;
    struct sb_text reason = {0};
    struct sb_excerpt last = sb_log_last_line(&end->tail);
    shown.argv = run->shown.steps[SB_STEP_SERVER].items;
    shown.cwd = run->shown.cwd;
    struct sb_process_result result = end->result;
    result.leftovers = 0;
    sb_text_puts(&reason, "the server ");
    if (detail)
        sb_text_puts(&reason, detail);
    else
        sb_process_describe(&shown, &result, &reason);
    if (end->result.leftovers && result.end == SB_PROCESS_EXITED && !result.code)
        sb_text_puts(&reason, " and left processes running; keep it in the foreground");
    else if (!detail && !was_ready && result.end <= SB_PROCESS_SIGNALLED)
        sb_text_puts(&reason, " before it was ready");
    if (*last.text)
        sb_text_printf(&reason, "; its output ends with: %s", last.text);
    struct step_run step = {.run = run, .reason = sb_text_finish(&reason, &run->arena)};
    if (run->status != SB_RECORDED) {
        sb_text_printf(&run->reason, "; %s", step.reason);
        return;
    }
    step.end = sb_json_object();
    sb_json_add_string(step.end, "step", sb_step_names[SB_STEP_SERVER]);
    sb_json_add_bool(step.end, "never_ready", !was_ready);
    sb_verdict_add_process(step.end, &end->result);
    step.status = sb_verdict_of_process(NULL, step.end);
    fail_by(&step);
}

/* After a run. A server may end by itself, as one does that takes a single client. */
static void judge_server(struct sb_case_run *run)
{
    const struct sb_process_result *result = &run->server_end.result;
    if (result->end != SB_PROCESS_CANCELLED && !sb_process_succeeded(result) &&
        run->status != SB_INTERRUPTED)
        blame_server(run, true, NULL);
    run->server_end.result = (struct sb_process_result){0};
}

/* Ends when the server is ready or gone, at a stop signal, or at the case's time limit. `ready` is
 * the last try of that step. */
static bool await_server(struct sb_case_run *run, bool *is_ready, struct step_run *ready,
                         struct sb_error *error)
{
    const struct sb_observer *observer = run->executor->observer;
    unsigned port = run->real.ready_port;
    for (double started_s = sb_clock_now_s();;) {
        if (!port || sb_port_is_served(port)) {
            cJSON_Delete(ready->end);
            *ready = (struct step_run){.run = run, .step = SB_STEP_READY, .is_in_try = true};
            if (!run_step(ready, error))
                return false;
            *is_ready = !ready->end;
        }
        double waited_s = sb_clock_now_s() - started_s;
        if (*is_ready || sb_case_server_has_ended(&run->server) || sb_signals_stop_request() ||
            waited_s >= run->real.timeout_s)
            return true;
        observer->on_tick(observer->context, NULL);
        sb_clock_sleep(fmin(SHORTEST_LOOK_S + waited_s / 10, LONGEST_LOOK_S));
    }
}

/* Does nothing once a step has failed. */
static bool start_server(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_strings *words = &run->real.steps[SB_STEP_SERVER];
    struct sb_process_result *result = &run->server_end.result;
    struct step_run ready = {0};
    unsigned port = run->real.ready_port;
    bool is_ready = false;
    if (run->status != SB_RECORDED || !words->count)
        return true;
    run->server = (struct sb_case_server){sb_case_run_process(run, words), &run->masks,
                                          sb_path_join(run->folder, "server.log", &run->arena),
                                          run->tag, .flight = &run->executor->flight};
    if (port && sb_port_is_served(port)) {
        run->server_end =
            (struct sb_case_server_end){.result = {SB_PROCESS_NOT_STARTED, .code = EADDRINUSE}};
        blame_server(run, false,
                     sb_arena_printf(&run->arena,
                                     "was not started: another program serves port %u, and would "
                                     "be measured in its place",
                                     port));
        *result = (struct sb_process_result){0};
        return true;
    }
    bool ok = sb_workspace_open(&run->real, error) && sb_case_server_start(&run->server, error) &&
              await_server(run, &is_ready, &ready, error) &&
              (is_ready || sb_case_server_stop(&run->server, &run->server_end, error));
    if (ok && !is_ready) {
        if (ready.status == SB_INTERRUPTED)
            result->end = SB_PROCESS_STOPPED;
        else
            sb_case_run_notice_stop(run, result, false);
        bool is_late = result->end == SB_PROCESS_CANCELLED;
        const char *lack =
            ready.end ? ready.reason : sb_arena_printf(&run->arena, "nothing serves port %u", port);
        result->end = is_late ? SB_PROCESS_TIMED_OUT : result->end;
        blame_server(run, false,
                     is_late ? sb_arena_printf(&run->arena,
                                               "was not ready within the timeout of %s: %s",
                                               sb_format_duration(run->real.timeout_s).text, lack)
                             : NULL);
        *result = (struct sb_process_result){0};
    }
    cJSON_Delete(ready.end);
    return ok;
}

static bool is_among(const struct sb_dictionary *cases, const struct sb_case_run *run)
{
    const char *id = run->shown.entry->variant->id;
    return sb_dictionary_find(cases, id, strlen(id)) != SB_NOT_FOUND;
}

static bool is_set_up(const struct sb_case_run *run)
{
    return is_among(&run->executor->set_up, run) && sb_workspace_is_shared_and_open(&run->real);
}

static bool set_up(struct sb_case_run *run, struct sb_error *error)
{
    const char *removed;
    if (!sb_steps_abandon(run, error) || !sb_workspace_open(&run->real, error) ||
        !take_step(run, SB_STEP_SETUP, error))
        return false;
    if (run->status != SB_RECORDED)
        return true;
    if (!sb_workspace_remove_results(&run->real, run->described, &removed, error))
        return false;
    if (removed)
        sb_case_run_warn(run, sb_arena_printf(&run->arena,
                                              "setup left '%s', which was removed: each run has to "
                                              "write the files of its contract itself",
                                              sb_excerpt(removed).text));
    sb_dictionary_number(&run->executor->set_up, run->shown.entry->variant->id);
    return sb_workspace_keep(&run->real, error);
}

static bool make_ready(struct sb_case_run *run, struct sb_error *error)
{
    const char *removed;
    return run->status != SB_RECORDED ||
           (sb_workspace_remove_results(&run->real, run->described, &removed, error) &&
            take_step(run, SB_STEP_BEFORE_EACH, error) && start_server(run, error));
}

/* What a run that failed has written stays, for whoever looks for the cause. */
static bool warm_up(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_variant *variant = run->shown.entry->variant;
    struct sb_strings externals = sb_workspace_missing_externals(run->described, &run->arena);
    bool ok = true;
    for (int64_t i = 0; ok && run->status == SB_RECORDED && i < variant->definition->warmup; i++) {
        ok = make_ready(run, error) && take_step(run, SB_STEP_WARMUP, error) &&
             sb_case_server_stop(&run->server, &run->server_end, error);
        if (ok)
            judge_server(run);
        ok = ok &&
             (run->status != SB_RECORDED || sb_workspace_discard(&run->real, &externals, error));
    }
    if (ok && run->status == SB_RECORDED)
        sb_dictionary_number(&run->executor->warmed_up, variant->id);
    return ok;
}

bool sb_steps_prepare(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_case *definition = run->shown.entry->variant->definition;
    bool needs_setup = sb_case_shares_folders(definition) && !is_set_up(run);
    bool is_cold = definition->warmup && (needs_setup || !is_among(&run->executor->warmed_up, run));
    bool ok = (!needs_setup || set_up(run, error)) && (!is_cold || warm_up(run, error)) &&
              make_ready(run, error);
    const char *lost = ok ? sb_workspace_find_lost(&run->real, &run->arena) : NULL;
    if (lost)
        sb_case_run_warn(
            run,
            sb_arena_printf(&run->arena,
                            "an earlier run removed '%s', which setup left; make it in before_each "
                            "if each run needs it",
                            sb_excerpt(sb_masks_hide_values(&run->masks, lost, &run->arena)).text));
    for (int i = 0; ok && i < SB_STEP_TEARDOWN; i++)
        ok = !run->step_logs[i].path || sb_log_finish(&run->step_logs[i], error);
    return ok;
}

/* The teardown could remove an external artifact, so the other files were listed before it. */
static bool keep_teardown_files(struct sb_case_run *run, struct sb_error *error)
{
    struct sb_log *log = &run->step_logs[SB_STEP_TEARDOWN];
    if (!log->path)
        return true;
    cJSON *files = sb_json_array();
    sb_json_set(run->outcome, "files", files);
    struct sb_tidying tidying = {
        .masks = &run->masks, .removed = cJSON_GetObjectItemCaseSensitive(run->outcome, "removed")};
    const char *own = sb_path_join(run->folder, sb_step_names[SB_STEP_TEARDOWN], &run->arena);
    bool ok = sb_log_finish(log, error) && sb_file_sync(log->path, error) &&
              sb_workspace_collect_teardown(&run->real, own, error) &&
              sb_case_files_collect(own, NULL, &tidying, error);
    rmdir(own); /* if it wrote nothing */
    return ok && sb_case_files_list(run->folder, files, error);
}

bool sb_steps_finish(struct sb_case_run *run, struct sb_error *error)
{
    struct step_run step = {.run = run, .step = SB_STEP_TEARDOWN, .is_in_try = true};
    judge_server(run);
    if (run->shown.entry->repetition < sb_case_run_repetitions(run) && is_set_up(run) &&
        !sb_signals_stop_request())
        return true;
    if (!run_step(&step, error))
        return false;
    if (step.end && run->status == SB_RECORDED && !sb_signals_stop_request())
        fail_by(&step);
    else if (step.end)
        warn_of(&step);
    return keep_teardown_files(run, error) && sb_workspace_close(&run->real, error);
}

bool sb_steps_abandon(struct sb_case_run *run, struct sb_error *error)
{
    struct step_run step = {.run = run, .step = SB_STEP_TEARDOWN};
    if (!sb_workspace_is_shared_and_open(&run->real))
        return true;
    if (!run_step(&step, error))
        return false;
    if (step.end)
        warn_of(&step);
    return sb_workspace_close(&run->real, error);
}
