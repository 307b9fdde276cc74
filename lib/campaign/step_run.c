#include "campaign/step_run.h"

#include "archive/verdict.h"
#include "base/signals.h"
#include "base/units.h"
#include "campaign/joint.h"
#include "campaign/strays.h"
#include "campaign/workspace.h"
#include "core/clock.h"

/* How long a teardown may go on after a stop signal. Slurm kills a cancelled job after 30 s. */
#define STOPPING_TEARDOWN_S 10.0

/* No bytes end the stream. */
static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct sb_step_run *step = context;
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
    struct sb_step_run *step = context;
    return !step->is_in_try || sb_room_watch(&step->run->room, wait_s, error);
}

static bool on_tick(void *context)
{
    struct sb_step_run *step = context;
    const struct sb_observer *observer = step->run->executor->observer;
    if (step->is_in_try)
        observer->on_tick(observer->context, NULL);
    if (step->step != SB_STEP_TEARDOWN || !sb_signals_stop_request())
        return !sb_case_server_has_failed(&step->run->server) &&
               (step->step == SB_STEP_TEARDOWN || sb_joint_goes_on(step->run));
    if (step->deadline_s == 0)
        step->deadline_s = sb_clock_now_s() + STOPPING_TEARDOWN_S;
    return sb_clock_now_s() < step->deadline_s;
}

static void on_birth(void *context)
{
    sb_strays_wear(((const struct sb_step_run *)context)->run->tag);
}

static void on_death(void *context)
{
    const struct sb_step_run *step = context;
    if (step->is_in_try)
        sb_flight_end(&step->run->executor->flight, SB_CAUSE_KILLED, NULL);
}

static const char *explain(const struct sb_step_run *step, struct sb_process process,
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

static bool open_log(const struct sb_step_run *step, struct sb_error *error)
{
    struct sb_case_run *run = step->run;
    struct sb_log *log = &run->step_logs[step->step];
    const char *name = sb_step_names[step->step];
    return !step->is_in_try || log->path ||
           sb_log_open(log, sb_arena_printf(&run->arena, "%s/%s.log", run->folder, name), error);
}

bool sb_step_run(struct sb_step_run *step, struct sb_error *error)
{
    struct sb_case_run *run = step->run;
    struct sb_process_result result;
    if (!run->real.steps[step->step].count)
        return true;
    struct sb_process process = sb_case_run_process(run, &run->real.steps[step->step]);
    process.timeout_s = step->timeout_s > 0 ? step->timeout_s : process.timeout_s;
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

void sb_step_fail_case(struct sb_step_run *step)
{
    struct sb_case_run *run = step->run;
    run->status = step->status;
    sb_text_puts(&run->reason, step->reason);
    sb_json_add(run->outcome, "failed_step", step->end);
    cJSON_DeleteItemFromObjectCaseSensitive(run->outcome, "measurements");
}
