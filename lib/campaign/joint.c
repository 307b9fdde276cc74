#include "campaign/joint.h"

#include <math.h>
#include <string.h>

#include "base/signals.h"
#include "base/units.h"
#include "campaign/ranks.h"
#include "core/clock.h"

#define LOOK_S 0.2
#define LAST_CALL_S 2.0 /* this host may only have been too busy to ask */
#define GREATEST_SPREAD_S 0.1
#define SPREAD_WAIT_S 10.0 /* for the news of it, after the command */

static bool is_in_group(const struct sb_case_run *run)
{
    return run->joint.is_on && run->shown.group.count > 1;
}

static bool starts_together(const struct sb_case_run *run)
{
    return run->joint.is_on && run->shown.entry->variant->definition->together;
}

static void post(struct sb_case_run *run, enum sb_joint_stage stage)
{
    const struct sb_observer *observer = run->executor->observer;
    run->joint.post.stage = stage;
    observer->post(observer->context, &run->joint.post);
}

/* Returns whether waiting still makes sense. */
static bool listen_once(struct sb_case_run *run, double wait_s)
{
    const struct sb_observer *observer = run->executor->observer;
    return observer->listen(observer->context, wait_s, &run->joint.answer) &&
           !sb_signals_stop_request();
}

void sb_joint_settle(struct sb_case_run *run, enum sb_status status, const char *culprit,
                     const char *reason)
{
    cJSON *try = cJSON_GetObjectItemCaseSensitive(run->outcome, "try");
    cJSON *settled = sb_json_set(run->outcome, "settled_by", sb_json_object());
    sb_json_add_string(settled, "host", culprit && *culprit ? culprit : NULL);
    sb_json_add_string(settled, "status", sb_statuses[status].name);
    cJSON_DeleteItemFromObjectCaseSensitive(run->outcome, "measurements");
    if (try && status == SB_FAIL_GROUP)
        sb_cause_set(try, SB_CAUSE_PARTNER_LOST);
    run->status = status;
    sb_text_truncate(&run->reason, 0);
    sb_text_puts(&run->reason, reason);
}

static void take_answer(struct sb_case_run *run)
{
    const struct sb_rendezvous *answer = &run->joint.answer;
    sb_joint_settle(run, answer->status, answer->culprit, answer->reason);
}

/* After a stop signal, or if the controller is gone. */
static void give_up(struct sb_case_run *run)
{
    if (!sb_signals_stop_request()) {
        sb_joint_settle(run, SB_FAIL_GROUP, NULL,
                        "the controller was out of reach, and with it the other hosts");
    } else if (sb_json_get(run->outcome, "try")) {
        sb_case_run_notice_stop(run, &(struct sb_process_result){0}, false);
        sb_joint_settle(run, SB_INTERRUPTED, NULL,
                        "the campaign was stopped while this host waited for the others; run "
                        "--resume runs it again");
    } else {
        run->status = SB_NOT_RUN;
        sb_executor_explain_stop(&run->reason);
    }
}

/* A partner's failure ends any wait but that for its proof of life. */
static bool is_called_off(const struct sb_joint *joint)
{
    return *joint->answer.reason &&
           (joint->post.stage < SB_JOINT_ENDED || joint->answer.status == SB_FAIL_GROUP);
}

/* Returns whether all have got there. */
static bool meet(struct sb_case_run *run, enum sb_joint_stage stage)
{
    post(run, stage);
    while (run->joint.answer.stage < stage) {
        if (is_called_off(&run->joint)) {
            take_answer(run);
            return false;
        }
        if (!listen_once(run, LOOK_S)) {
            give_up(run);
            return false;
        }
    }
    return true;
}

bool sb_joint_gather(struct sb_case_run *run, unsigned *port)
{
    struct sb_joint *joint = &run->joint;
    *joint = (struct sb_joint){sb_entry_is_joint(run->shown.entry),
                               .post = {run->shown.entry->ordinal, .port = *port}};
    if (!joint->is_on)
        return true;
    if (!meet(run, SB_JOINT_GATHERED))
        return joint->is_on = false;
    memcpy(joint->post.key, joint->answer.key, sizeof joint->post.key);
    *port = is_in_group(run) ? joint->answer.port : *port;
    return true;
}

void sb_joint_await_servers(struct sb_case_run *run)
{
    if (is_in_group(run) && run->status == SB_RECORDED && run->joint.post.stage < SB_JOINT_SERVING)
        meet(run, SB_JOINT_SERVING);
}

void sb_joint_await_start(struct sb_case_run *run)
{
    if (starts_together(run) && meet(run, SB_JOINT_READY))
        run->joint.told_s = sb_clock_now_s();
}

void sb_joint_note_start(struct sb_case_run *run)
{
    if (run->joint.post.stage != SB_JOINT_READY)
        return;
    run->joint.post.seconds = sb_clock_now_s() - run->joint.told_s;
    post(run, SB_JOINT_STARTED);
}

bool sb_joint_goes_on(struct sb_case_run *run)
{
    struct sb_joint *joint = &run->joint;
    if (!joint->is_on)
        return true;
    if (!listen_once(run, 0) && is_in_group(run) && !joint->is_cut_off &&
        !sb_signals_stop_request())
        joint->is_cut_off = !listen_once(run, LAST_CALL_S);
    joint->was_cut_short |= joint->is_cut_off || *joint->answer.reason;
    return !joint->was_cut_short;
}

void sb_joint_stand_by(struct sb_case_run *run)
{
    const struct sb_rendezvous *answer = &run->joint.answer;
    post(run, SB_JOINT_STARTED);
    while (!answer->first_has_ended && !*answer->reason && run->status == SB_RECORDED &&
           !sb_case_server_has_failed(&run->server))
        if (!listen_once(run, LOOK_S))
            give_up(run);
}

static void record_spread(struct sb_case_run *run)
{
    const struct sb_rendezvous *answer = &run->joint.answer;
    const struct sb_entry *entry = run->shown.entry;
    for (double end_s = sb_clock_now_s() + SPREAD_WAIT_S; !answer->starters;)
        if (sb_clock_now_s() > end_s || !listen_once(run, LOOK_S)) {
            sb_case_run_warn(run, "it is not known how far apart the hosts started");
            return;
        }
    cJSON *start = sb_json_add_object(run->outcome, "start");
    sb_json_add_integer(start, "hosts", (int64_t)answer->starters);
    sb_json_add_number(start, "spread_s", round(answer->seconds * 1e4) / 1e4);
    if (answer->seconds > GREATEST_SPREAD_S)
        sb_case_run_warn(run, sb_arena_printf(&run->arena, "the hosts started up to %s apart",
                                              sb_format_duration(answer->seconds).text));
    if (!entry->variant->round && answer->starters < entry->roster->count)
        sb_case_run_warn(run,
                         sb_arena_printf(&run->arena, "only %zu of the %zu hosts ran it together",
                                         answer->starters, entry->roster->count));
}

static void compare_outcomes(struct sb_case_run *run)
{
    struct sb_joint *joint = &run->joint;
    if (joint->is_cut_off) {
        give_up(run);
        return;
    }
    bool has_failed = !sb_statuses[run->status].has_metrics && !joint->was_cut_short &&
                      !sb_json_get(run->outcome, "settled_by");
    if (has_failed)
        sb_rendezvous_set_reason(
            &joint->post,
            sb_arena_printf(
                &run->arena, "%s: %s", sb_statuses[run->status].name,
                sb_masks_hide_values(&run->masks, sb_text_string(&run->reason), &run->arena)));
    if (!meet(run, SB_JOINT_ENDED) || !*joint->answer.reason || joint->answer.status == SB_RECORDED)
        return;
    if (!has_failed)
        take_answer(run);
    else if (sb_statuses[run->status].class != SB_CLASS_SKIPPED)
        sb_text_printf(&run->reason, ". Also: %s", joint->answer.reason);
}

void sb_joint_end(struct sb_case_run *run)
{
    if (run->joint.told_s > 0 && !sb_signals_stop_request())
        record_spread(run);
    if (!is_in_group(run))
        return;
    if (!sb_statuses[run->status].resumed)
        compare_outcomes(run);
    if (run->status != SB_RECORDED)
        sb_ranks_end(run->joint.post.key);
    /* Another host may still be at that, so the teardown must not get the mark. */
    *run->joint.answer.key = '\0';
}

void sb_joint_await_record(struct sb_case_run *run)
{
    struct sb_joint *joint = &run->joint;
    bool has_passed = run->shown.group.rank && run->status == SB_RECORDED;
    bool is_let_down =
        run->status == SB_SKIP_PRECONDITION && sb_json_get(run->outcome, "settled_by");
    if (!is_in_group(run) || !(has_passed || is_let_down))
        return;
    if (is_let_down)
        memcpy(joint->post.culprit, joint->answer.culprit, sizeof joint->post.culprit);
    meet(run, SB_JOINT_KEPT);
}
