#include "workloads/network/collective_host.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/clock.h"
#include "device/choice.h"

#define MOMENT_S 0.1
#define EXIT_PATIENCE_S 10.0 /* for all together; a driver is slow to free a large buffer */
#define SEATS_BYTES (SB_MOST_HOST_RANKS * sizeof(struct sb_rank_seat))

static bool start_rank(struct sb_host_ranks *ranks, struct sb_error *error)
{
    if (!ranks->seats && !(ranks->seats = sb_companion_share(SEATS_BYTES, error)))
        return false;
    struct sb_rank_seat *seat = &ranks->seats[ranks->count];
    seat->device = ranks->device;
    seat->index = ranks->count;
    seat->log = getenv("NCCL_DEBUG") ? dup(STDERR_FILENO) : -1;
    seat->beat_s = sb_clock_now_s();
    fflush(NULL); /* or the rank would write again what is buffered */
    bool started = sb_companion_start(&ranks->processes[ranks->count], "simbench-rank",
                                      sb_rank_serve, seat, error);
    if (seat->log >= 0)
        close(seat->log);
    ranks->count += started;
    return started;
}

static bool hand_out(struct sb_host_ranks *ranks, const struct sb_collective_step *step,
                     struct sb_error *error)
{
    while (ranks->count < step->host_ranks)
        if (!start_rank(ranks, error))
            return false;
    ranks->step_number = step->number;
    for (uint32_t i = 0; i < ranks->count; i++) {
        ranks->seats[i].step = *step;
        ranks->seats[i].phase = SB_RANK_ALONE;
        sb_channel_nudge(ranks->processes[i].channel);
    }
    return true;
}

static void wait_a_moment(const struct sb_host_ranks *ranks)
{
    double deadline_s = sb_clock_now_s() + MOMENT_S;
    for (uint32_t i = 0; i < ranks->count; i++) {
        while (ranks->seats[i].phase != SB_RANK_DONE) {
            double left_s = deadline_s - sb_clock_now_s();
            if (left_s <= 0)
                return;
            if (sb_channel_wait(ranks->processes[i].channel, left_s) == SB_CHANNEL_CLOSED)
                sb_clock_sleep(left_s);
        }
    }
}

static void note_death(pid_t pid, struct sb_rank_report *report)
{
    siginfo_t ending = {0};
    if (waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 || !ending.si_pid)
        return;
    report->trouble = SB_RANK_DEAD;
    if (ending.si_code == CLD_EXITED)
        snprintf(report->text, sizeof report->text, "its process exited with status %d",
                 ending.si_status);
    else
        snprintf(report->text, sizeof report->text, "its process died of signal %d (%s)",
                 ending.si_status, strsignal(ending.si_status));
}

static struct sb_rank_report look_at(const struct sb_rank_seat *seat)
{
    enum sb_rank_phase phase = seat->phase;
    struct sb_rank_report report = {0};
    if (seat->has_broken)
        report = seat->broken;
    else if (phase == SB_RANK_DONE)
        report = seat->done;
    report.phase = phase;
    report.marks = seat->marks;
    report.calls = seat->calls;
    report.silent_s = sb_clock_now_s() - seat->beat_s;
    report.ordinal =
        sb_device_choose(seat->device).ordinal + seat->index / seat->step.ranks_per_gpu;
    return report;
}

bool sb_host_ranks_advance(struct sb_host_ranks *ranks, const struct sb_collective_step *step,
                           struct sb_rank_report *reports, struct sb_error *error)
{
    if (step->number != ranks->step_number && !hand_out(ranks, step, error))
        return false;
    wait_a_moment(ranks);
    for (uint32_t i = 0; i < ranks->count; i++) {
        reports[i] = look_at(&ranks->seats[i]);
        note_death(ranks->processes[i].pid, &reports[i]);
    }
    return true;
}

void sb_host_ranks_release(struct sb_host_ranks *ranks)
{
    double deadline_s = sb_clock_now_s() + EXIT_PATIENCE_S;
    for (uint32_t i = 0; i < ranks->count; i++)
        kill(ranks->processes[i].pid, SIGKILL);
    for (; ranks->count; ranks->count--)
        sb_companion_finish(&ranks->processes[ranks->count - 1], deadline_s - sb_clock_now_s());
    if (ranks->seats)
        munmap(ranks->seats, SEATS_BYTES);
    ranks->seats = NULL;
}
