#include "workloads/network/collective_group.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"

#define SLACK_S 2.0      /* for a host's answer, on top of the timeout */
#define LAST_LOOK_S 0.01 /* for one that should be there by now */
#define DOUBT_S 0.3      /* many heartbeats */
#define DYING_S 5.0      /* how long a process may take to be seen dead */

enum {
    MOST_RANKS = 1 << 20, /* which leaves 16 levels: see kernels/collective.h */
};

static void lose(struct sb_collective_group *group, uint32_t index, const struct sb_error *cause)
{
    struct sb_collective_host *host = &group->roster.hosts[index];
    host->is_lost = true;
    for (uint32_t i = 0; i < host->ranks; i++) {
        struct sb_rank_report *report = &group->roster.reports[host->first_rank + i];
        report->trouble = SB_RANK_LOST;
        snprintf(report->text, sizeof report->text, "its host is gone: %.400s", cause->message);
    }
}

static struct sb_collective_step step_for(const struct sb_collective_group *group, uint32_t index)
{
    struct sb_collective_step step = group->step;
    step.first_rank = group->roster.hosts[index].first_rank;
    step.host_ranks = group->roster.hosts[index].ranks;
    return step;
}

static double time_left_s(double deadline_s)
{
    return fmax(deadline_s - sb_clock_now_s(), LAST_LOOK_S);
}

/* A report that does not arrive whole leaves the previous one, which says where the rank is. */
static bool receive_reports(struct sb_collective_group *group, uint32_t index, double deadline_s,
                            struct sb_error *error)
{
    const struct sb_collective_host *host = &group->roster.hosts[index];
    for (uint32_t i = 0; i < host->ranks; i++) {
        struct sb_rank_report report;
        if (!sb_meeting_receive(&group->meeting, index, &report, sizeof report,
                                time_left_s(deadline_s), error))
            return false;
        if ((unsigned)report.trouble >= SB_RANK_TROUBLES)
            return SB_FAIL(error, SB_ERROR_SYSTEM, "it sent something other than a report");
        report.text[sizeof report.text - 1] = '\0';
        group->roster.reports[host->first_rank + i] = report;
    }
    return true;
}

/* Renews every report. */
static bool ask_all(struct sb_collective_group *group, struct sb_error *error)
{
    const struct sb_rank_roster *roster = &group->roster;
    double deadline_s = sb_clock_now_s() + group->timeout_s + SLACK_S;
    struct sb_collective_step step;
    struct sb_error cause;
    for (uint32_t i = 1; i < roster->host_count; i++) {
        step = step_for(group, i);
        if (!sb_meeting_send(&group->meeting, i, &step, sizeof step, time_left_s(deadline_s),
                             &cause))
            lose(group, i, &cause);
    }
    step = step_for(group, 0);
    bool ok = sb_host_ranks_advance(&group->own, &step, roster->reports, error);
    for (uint32_t i = 1; i < roster->host_count; i++)
        if (!roster->hosts[i].is_lost && !receive_reports(group, i, deadline_s, &cause))
            lose(group, i, &cause);
    return ok;
}

struct progress {
    uint64_t marks;
    uint32_t done;
    double longest_silence_s;
};

static struct progress sum_up(const struct sb_rank_roster *roster)
{
    struct progress progress = {0};
    for (uint32_t i = 0; i < roster->ranks; i++) {
        progress.marks += roster->reports[i].marks;
        progress.done += roster->reports[i].phase == SB_RANK_DONE;
        progress.longest_silence_s = fmax(progress.longest_silence_s, roster->reports[i].silent_s);
    }
    return progress;
}

/* Others may fail for a rank's death well before that is seen. So a failure is believed only once
 * every rank has shown life since, or has had its time to die. */
static bool judge_failure(struct sb_collective_group *group, struct sb_error *error)
{
    double deadline_s = sb_clock_now_s() + DYING_S;
    do {
        sb_clock_sleep(DOUBT_S);
        if (!ask_all(group, error))
            return false;
    } while (sb_rank_roster_worst(&group->roster) < SB_RANK_DEAD && sb_clock_now_s() < deadline_s &&
             sum_up(&group->roster).longest_silence_s >= DOUBT_S);
    sb_rank_roster_mark_silent(&group->roster, DYING_S);
    return sb_rank_roster_judge(&group->roster, error);
}

static bool judge_stall(struct sb_collective_group *group, struct sb_error *error)
{
    sb_rank_roster_mark_unfinished(&group->roster);
    sb_rank_roster_mark_silent(&group->roster, group->timeout_s / 2);
    return sb_rank_roster_judge(&group->roster, error) ||
           SB_FAIL_WITHIN(error, "no progress for %s", sb_format_duration(group->timeout_s).text);
}

bool sb_collective_lead(struct sb_collective_group *group, enum sb_collective_action action,
                        struct sb_error *error)
{
    uint64_t marks = 0;
    double moved_s = sb_clock_now_s();
    group->step.action = action;
    group->step.number++;
    while (ask_all(group, error)) {
        struct progress progress = sum_up(&group->roster);
        enum sb_rank_trouble worst = sb_rank_roster_worst(&group->roster);
        /* Before they join, no rank waits for another, so each gets to tell its own trouble. */
        if (worst > SB_RANK_WRONG && worst < SB_RANK_DEAD && action >= SB_JOIN_RANKS)
            return judge_failure(group, error);
        if (worst >= SB_RANK_DEAD || progress.done == group->roster.ranks)
            return sb_rank_roster_judge(&group->roster, error);
        if (progress.marks != marks)
            moved_s = sb_clock_now_s();
        else if (sb_clock_now_s() - moved_s > group->timeout_s)
            return judge_stall(group, error);
        marks = progress.marks;
    }
    return false;
}

static void list_hosts(struct sb_collective_group *group)
{
    struct sb_rank_roster *roster = &group->roster;
    const struct sb_strings *names = &group->meeting.hosts;
    char *own_name = sb_arena_alloc(&group->arena, HOST_NAME_MAX + 1, 1);
    gethostname(own_name, HOST_NAME_MAX);
    roster->backend = sb_device_choose(group->own.device).backend;
    roster->ranks = roster->host_count = names->count ? (uint32_t)names->count : 1;
    roster->hosts = sb_arena_alloc(&group->arena, roster->host_count, sizeof *roster->hosts);
    roster->reports = sb_arena_alloc(&group->arena, roster->ranks, sizeof *roster->reports);
    for (uint32_t i = 0; i < roster->host_count; i++)
        roster->hosts[i] = (struct sb_collective_host){
            .name = names->count ? names->items[i] : own_name, .first_rank = i, .ranks = 1};
}

static bool number_ranks(struct sb_collective_group *group, struct sb_error *error)
{
    struct sb_rank_roster *roster = &group->roster;
    uint32_t total = 0;
    for (uint32_t i = 0; i < roster->host_count; i++) {
        struct sb_collective_host *host = &roster->hosts[i];
        uint64_t ranks = (uint64_t)roster->reports[i].gpus * group->step.ranks_per_gpu;
        if (ranks > SB_MOST_HOST_RANKS || total + ranks > MOST_RANKS)
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "%s would have %" PRIu64 " ranks; a host may have %d, and a group %d",
                           host->name, ranks, SB_MOST_HOST_RANKS, MOST_RANKS);
        host->first_rank = total;
        total += host->ranks = (uint32_t)ranks;
    }
    group->step.ranks = roster->ranks = total;
    roster->reports = sb_arena_alloc(&group->arena, total, sizeof *roster->reports);
    roster->is_numbered = true;
    return true;
}

bool sb_collective_gather(struct sb_collective_group *group, uint32_t ranks_per_gpu,
                          struct sb_error *error)
{
    list_hosts(group);
    group->step.format = SB_COLLECTIVE_FORMAT;
    group->step.hosts = group->roster.host_count;
    group->step.ranks_per_gpu = ranks_per_gpu;
    return sb_meeting_open(&group->meeting, group->timeout_s, error) &&
           sb_collective_lead(group, SB_COUNT_GPUS, error) && number_ranks(group, error);
}

static bool is_step(const struct sb_collective_step *step)
{
    return step->format == SB_COLLECTIVE_FORMAT && (unsigned)step->action <= SB_END_RUN &&
           (unsigned)step->operation < SB_COLLECTIVES && step->ranks_per_gpu &&
           step->host_ranks <= SB_MOST_HOST_RANKS;
}

bool sb_collective_follow(struct sb_collective_group *group, struct sb_error *error)
{
    struct sb_meeting *meeting = &group->meeting;
    struct sb_rank_report *reports =
        sb_arena_alloc(&group->arena, SB_MOST_HOST_RANKS, sizeof *reports);
    struct sb_collective_step step;
    struct sb_error own;
    /* The first host may spend a whole timeout on another one. */
    double patience_s = 2 * (group->timeout_s + SLACK_S);
    if (!sb_meeting_open(meeting, group->timeout_s, error))
        return false;
    while (sb_meeting_receive(meeting, 0, &step, sizeof step, patience_s, error)) {
        if (!is_step(&step))
            return SB_FAIL(error, SB_ERROR_SYSTEM, "%s runs another version of simbench",
                           meeting->hosts.items[0]);
        if (step.action == SB_END_RUN) {
            if (!sb_meeting_receive(meeting, 0, &own, sizeof own, patience_s, error))
                break;
            return !own.kind ||
                   SB_FAIL(error, own.kind, "%.*s", (int)sizeof own.message - 1, own.message);
        }
        if (!sb_host_ranks_advance(&group->own, &step, reports, error))
            return false;
        if (!sb_meeting_send(meeting, 0, reports, step.host_ranks * sizeof *reports, patience_s,
                             error))
            break;
    }
    return SB_FAIL_WITHIN(error, "the group's first host is gone");
}

void sb_collective_release(struct sb_collective_group *group)
{
    double deadline_s = sb_clock_now_s() + SLACK_S;
    struct sb_error ignored; /* a host that misses this fails by itself */
    group->step.action = SB_END_RUN;
    for (uint32_t i = 1; i < group->roster.host_count; i++) {
        const struct sb_collective_host *host = &group->roster.hosts[i];
        if (!host->is_lost && group->meeting.sockets[i] >= 0 &&
            sb_meeting_send(&group->meeting, i, &group->step, sizeof group->step,
                            time_left_s(deadline_s), &ignored))
            sb_meeting_send(&group->meeting, i, &host->trouble, sizeof host->trouble,
                            time_left_s(deadline_s), &ignored);
    }
    sb_host_ranks_release(&group->own);
    sb_meeting_release(&group->meeting);
    sb_arena_release(&group->arena);
}
