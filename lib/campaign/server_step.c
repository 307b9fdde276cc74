#include "campaign/server_step.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "archive/verdict.h"
#include "base/exit_status.h"
#include "base/signals.h"
#include "base/units.h"
#include "campaign/step_run.h"
#include "campaign/workspace.h"
#include "core/clock.h"
#include "host/ports.h"
#include "host/sysfs.h"

#define PORT_FILE ".simbench-port"
#define LOG_FILE "server.log"
#define SHORTEST_LOOK_S 0.01 /* between two looks at a server that is starting */
#define LONGEST_LOOK_S 0.5
#define TCP_AFTER_UDP_S 2.0 /* a server of both may open UDP first */
#define EARLY_TRY_S 1.0     /* for `ready` before the server, where it may wait for good */

bool sb_server_step_choose_port(const struct sb_resolved *shown, unsigned *port,
                                struct sb_error *error)
{
    *port = 0;
    if (!shown->steps[SB_STEP_SERVER].count && !shown->hostfile)
        return true;
    struct sb_arena arena = {0};
    const char *kept = sb_sysfs_read(&arena, "%s/" PORT_FILE, shown->places.scratch);
    *port = kept ? (unsigned)strtoul(kept, NULL, 10) : 0;
    sb_arena_release(&arena);
    return *port || sb_port_find_free(port, error);
}

bool sb_server_step_keep_port(const struct sb_resolved *real, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *text = sb_arena_printf(&arena, "%u\n", real->places.port);
    bool ok =
        !real->places.port || sb_file_write(sb_path_join(real->places.scratch, PORT_FILE, &arena),
                                            text, strlen(text), SB_BUFFERED, error);
    sb_arena_release(&arena);
    return ok;
}

static const char *describe(struct sb_case_run *run, struct sb_process_result result)
{
    struct sb_process shown = run->server.process;
    struct sb_text text = {0};
    bool is_daemon = result.leftovers && result.end == SB_PROCESS_EXITED && !result.code;
    shown.argv = run->shown.steps[SB_STEP_SERVER].items;
    shown.cwd = run->shown.cwd;
    result.leftovers = 0;
    sb_process_describe(&shown, &result, &text);
    if (is_daemon)
        sb_text_puts(&text, " and left processes running; keep it in the foreground");
    return sb_text_finish(&text, &run->arena);
}

static const char *tell(struct sb_case_run *run, const char *what)
{
    struct sb_excerpt last = sb_log_last_line(&run->server_end.tail);
    return sb_arena_printf(&run->arena, "the server %s%s%s", what,
                           *last.text ? "; " LOG_FILE " ends with: " : "", last.text);
}

/* Gives the status of a case that has none yet. Otherwise it is the likely cause, and comes first.
 */
static void blame(struct sb_case_run *run, const struct sb_process_result *result, bool was_ready,
                  const char *what)
{
    struct sb_step_run step = {.run = run, .reason = tell(run, what)};
    if (run->status != SB_RECORDED) {
        const char *own = sb_text_finish(&run->reason, &run->arena);
        sb_text_printf(&run->reason, "%s; then the run failed: %s", step.reason, own);
        return;
    }
    step.end = sb_json_object();
    sb_json_add_string(step.end, "step", sb_step_names[SB_STEP_SERVER]);
    sb_json_add_bool(step.end, "never_ready", !was_ready);
    sb_verdict_add_process(step.end, result);
    step.status = sb_verdict_of_process(NULL, step.end);
    sb_step_fail_case(&step);
}

/* What it writes as it ends may be the case's result. Many servers, such as iperf3, answer SIGTERM
 * with an exit status of their own. */
static void judge_ending(struct sb_case_run *run, struct sb_process_result result)
{
    int status = result.ending.exit_status;
    if (result.ending.needed_kill) {
        result.end = SB_PROCESS_TIMED_OUT;
        blame(
            run, &result, true,
            sb_arena_printf(&run->arena,
                            "had not ended %s after SIGTERM; raise 'exit_grace' if it needs longer",
                            sb_format_duration(run->real.exit_grace_s).text));
        return;
    }
    bool has_crashed = result.ending.signal && result.ending.signal != SIGTERM;
    result.end = has_crashed ? SB_PROCESS_SIGNALLED : SB_PROCESS_EXITED;
    result.code = has_crashed ? result.ending.signal : status;
    if (has_crashed || (status > 1 && status != SB_EXIT_SIGNAL + SIGTERM))
        blame(run, &result, true,
              sb_arena_printf(&run->arena, "%s as it was stopped", describe(run, result)));
}

void sb_server_step_judge(struct sb_case_run *run)
{
    const struct sb_process_result result = run->server_end.result;
    if (!run->is_server_unjudged || run->status == SB_INTERRUPTED)
        return;
    run->is_server_unjudged = false;
    if (result.end != SB_PROCESS_CANCELLED) {
        /* One that takes a single client ends by itself. */
        if (!sb_process_succeeded(&result) || run->status == SB_FAIL_COMMAND)
            blame(run, &result, true, describe(run, result));
    } else if (run->status == SB_RECORDED) {
        judge_ending(run, result);
    }
}

static bool try_ready(struct sb_step_run *ready, double timeout_s, struct sb_error *error)
{
    cJSON_Delete(ready->end);
    *ready =
        (struct sb_step_run){ready->run, SB_STEP_READY, .is_in_try = true, .timeout_s = timeout_s};
    return sb_step_run(ready, error);
}

static bool could_not_start(const struct sb_step_run *ready)
{
    return strcmp(sb_json_get_text(sb_json_get(ready->end, "process"), "end"), "not_started") == 0;
}

/* Ends when the server is ready or gone, at a stop signal, or at the case's time limit. */
static bool await(struct sb_case_run *run, bool *is_ready, struct sb_step_run *ready,
                  struct sb_error *error)
{
    const struct sb_observer *observer = run->executor->observer;
    unsigned port = run->real.ready_port;
    for (double started_s = sb_clock_now_s(), no_udp_s = started_s;;) {
        if (port && !sb_port_serves_udp(port))
            no_udp_s = sb_clock_now_s();
        bool is_open =
            !port || sb_port_serves_tcp(port) || sb_clock_now_s() - no_udp_s > TCP_AFTER_UDP_S;
        if (is_open && !try_ready(ready, 0, error))
            return false;
        bool has_ended = sb_case_server_has_ended(&run->server);
        double waited_s = sb_clock_now_s() - started_s;
        *is_ready = is_open && !ready->end && !has_ended;
        if (*is_ready || has_ended || could_not_start(ready) || sb_signals_stop_request() ||
            waited_s >= run->real.timeout_s)
            return true;
        observer->on_tick(observer->context, NULL);
        sb_clock_sleep(fmin(SHORTEST_LOOK_S + waited_s / 10, LONGEST_LOOK_S));
    }
}

static void blame_unready(struct sb_case_run *run, const struct sb_step_run *ready)
{
    struct sb_process_result result = run->server_end.result;
    const char *lack = ready->end ? ready->reason
                                  : sb_arena_printf(&run->arena, "nothing serves port %u",
                                                    run->real.ready_port),
               *what;
    if (ready->status == SB_INTERRUPTED)
        result.end = SB_PROCESS_STOPPED;
    else
        sb_case_run_notice_stop(run, &result, false);
    if (result.end != SB_PROCESS_CANCELLED) {
        bool has_ended = result.end <= SB_PROCESS_SIGNALLED && !result.leftovers;
        what = sb_arena_printf(&run->arena, "%s%s", describe(run, result),
                               has_ended ? " before it was ready" : "");
    } else if (could_not_start(ready)) {
        what = sb_arena_printf(&run->arena, "could not be awaited: %s", lack);
    } else {
        result.end = SB_PROCESS_TIMED_OUT;
        what = sb_arena_printf(&run->arena, "was not ready within the timeout of %s: %s",
                               sb_format_duration(run->real.timeout_s).text, lack);
    }
    blame(run, &result, false, what);
}

/* Fails the case if what shows the server ready is so before it has started. */
static bool check_alone(struct sb_case_run *run, struct sb_step_run *ready, struct sb_error *error)
{
    unsigned port = run->real.ready_port;
    if (!port && !run->real.steps[SB_STEP_READY].count)
        return true;
    if (!port && !try_ready(ready, EARLY_TRY_S, error))
        return false;
    if (port ? sb_port_serves_tcp(port) || sb_port_serves_udp(port) : !ready->end)
        blame(run, &(struct sb_process_result){SB_PROCESS_NOT_STARTED, .code = EADDRINUSE}, false,
              port ? sb_arena_printf(&run->arena,
                                     "was not started: another program serves port %u, and would "
                                     "be measured in its place",
                                     port)
                   : "was not started: its 'ready' command succeeds without it, so another program "
                     "may be answering");
    return true;
}

bool sb_server_step_start(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_strings *words = &run->real.steps[SB_STEP_SERVER];
    struct sb_step_run ready = {.run = run};
    bool is_ready = false;
    if (run->status != SB_RECORDED || !words->count)
        return true;
    run->server_end = (struct sb_case_server_end){0};
    run->server = (struct sb_case_server){sb_case_run_process(run, words), &run->masks,
                                          sb_path_join(run->folder, LOG_FILE, &run->arena),
                                          run->tag, .flight = &run->executor->flight};
    bool ok = sb_workspace_open(&run->real, error) && check_alone(run, &ready, error);
    if (ok && ready.status == SB_INTERRUPTED) {
        blame_unready(run, &ready);
    } else if (ok && run->status == SB_RECORDED) {
        ok = sb_case_server_start(&run->server, error) && await(run, &is_ready, &ready, error) &&
             (is_ready || sb_case_server_stop(&run->server, &run->server_end, error));
        if (ok && !is_ready)
            blame_unready(run, &ready);
    }
    run->is_server_unjudged = is_ready;
    cJSON_Delete(ready.end);
    return ok;
}
