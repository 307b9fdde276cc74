#include "fleet/fleet.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/seal.h"
#include "base/signals.h"
#include "campaign/campaign.h"
#include "core/clock.h"
#include "fleet/claim.h"
#include "fleet/connection.h"
#include "fleet/turns.h"

#define TICK_S 0.2
#define LONGEST_ROUND_S 1.0 /* what is beyond it was our own doing, and counts against no host */
/* How long an unanswered call holds back others: briefly, as its host may be dead, until an sshd
 * shows that it is only slow. */
#define FRESH_CALL_S 1.0
#define CROWDED_CALL_S 20.0

enum {
    /* An sshd, or a bastion, starts to refuse calls at ten that have not yet logged in. */
    MOST_FRESH_CALLS = 8,
    EXIT_WAIT_MS = 10,
    TICKS_PER_SWEEP = 5,   /* hosts without news are looked at only for their deadlines */
    OTHER_DESCRIPTORS = 2, /* a file that is arriving, or Slurm's farewell */
};

struct seat {
    struct sb_connection connection;
    size_t host;
};

struct round {
    struct sb_fleet fleet;
    const struct sb_plan *work;
    struct sb_turns turns;
    size_t jobs, seated, admitted;
    struct seat **seats;
    struct pollfd *events;
    struct sb_activity *activities;
    struct sb_arena arena;
};

static void seat_hosts(struct round *round)
{
    size_t host;
    const struct sb_host *busy_with;
    while (round->seated < round->jobs && sb_turns_take(&round->turns, &host, &busy_with)) {
        struct seat *seat = round->seats[round->seated++] = sb_memory_resize(NULL, 1, sizeof *seat);
        seat->host = host;
        sb_connection_init(&seat->connection, &round->fleet, &round->work->slices[host]);
        sb_barriers_admit(&round->fleet.barriers, &seat->connection);
        round->admitted++;
        if (busy_with)
            sb_connection_forbid(
                &seat->connection,
                sb_arena_printf(&seat->connection.arena,
                                "the platform '%s' may still be at work on this host",
                                busy_with->name));
    }
}

static void unseat(struct seat *seat)
{
    sb_connection_release(&seat->connection);
    free(seat);
}

/* Nothing will wake us for such a connection, and it cannot wait for the next tick. */
static bool is_unwatched(const struct sb_connection *connection)
{
    return !connection->link.channel && (connection->phase != SB_CONNECTION_PAUSED ||
                                         (connection->fleet->calls_left &&
                                          connection->fleet->now_s >= connection->phase_ends_s));
}

static void wait_for_news(struct round *round)
{
    int timeout_ms = round->fleet.cluster.status.link.pid ? EXIT_WAIT_MS : (int)(TICK_S * 1000);
    size_t fresh_calls = 0;
    double fresh_s = round->fleet.is_crowded ? CROWDED_CALL_S : FRESH_CALL_S;
    round->fleet.transfers = 0;
    for (size_t i = 0; i < round->seated; i++) {
        const struct sb_connection *connection = &round->seats[i]->connection;
        sb_link_events(&connection->link, &round->events[i * SB_LINK_EVENTS]);
        fresh_calls += connection->phase == SB_CONNECTION_CALLING &&
                       round->fleet.now_s - connection->called_s < fresh_s;
        round->fleet.transfers += sb_connection_is_transferring(connection);
        timeout_ms = is_unwatched(connection) ? EXIT_WAIT_MS : timeout_ms;
    }
    round->fleet.calls_left = fresh_calls < MOST_FRESH_CALLS ? MOST_FRESH_CALLS - fresh_calls : 0;
    poll(round->events, round->seated * SB_LINK_EVENTS, timeout_ms);
}

static bool step_connections(struct round *round, bool all, struct sb_error *error)
{
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; i < round->seated; i++) {
        struct seat *seat = round->seats[i];
        struct sb_connection *connection = &seat->connection;
        const struct pollfd *events = &round->events[i * SB_LINK_EVENTS];
        if (ok && (all || events[0].revents || events[1].revents || is_unwatched(connection)))
            ok = sb_connection_step(connection, error);
        if (connection->phase != SB_CONNECTION_OVER) {
            round->seats[kept++] = seat;
            continue;
        }
        sb_turns_finish(&round->turns, seat->host,
                        sb_connection_was_abandoned(connection) ? connection->collector.work->host
                                                                : NULL);
        sb_barriers_dismiss(&round->fleet.barriers, connection);
        sb_joint_jobs_dismiss(&round->fleet.jobs, connection->collector.work->host);
        unseat(seat);
    }
    round->seated = kept;
    return ok;
}

/* As when two platforms on the same machines each hold some of them. */
static void end_deadlock(struct round *round)
{
    bool all_wait = round->admitted < round->work->slice_count;
    for (size_t i = 0; all_wait && i < round->seated; i++)
        all_wait = round->seats[i]->connection.is_waiting &&
                   round->seats[i]->connection.phase == SB_CONNECTION_WORKING;
    for (size_t i = 0; all_wait && i < round->seated; i++)
        sb_barriers_call_off(&round->fleet.barriers, &round->seats[i]->connection);
}

static void show_board(const struct round *round)
{
    const struct sb_observer *observer = round->fleet.executor.observer;
    for (size_t i = 0; i < round->seated; i++)
        round->activities[i] = sb_connection_activity(&round->seats[i]->connection);
    observer->on_board(observer->context, round->activities, round->seated);
}

static bool serve(struct round *round, struct sb_error *error)
{
    double before_s = sb_clock_now_s(), ticked_s = before_s;
    size_t tick_count = 0;
    for (seat_hosts(round);
         sb_joint_jobs_step(&round->fleet.jobs, round->fleet.now_s) || round->seated;
         seat_hosts(round)) {
        end_deadlock(round);
        wait_for_news(round);
        double now_s = sb_clock_now_s();
        bool ticks = now_s - ticked_s >= TICK_S;
        round->fleet.now_s += fmin(now_s - before_s, LONGEST_ROUND_S);
        before_s = now_s;
        sb_slurm_status_step(&round->fleet.cluster.status, round->fleet.now_s);
        bool sweeps = ticks && (++tick_count % TICKS_PER_SWEEP == 0 || sb_signals_stop_request());
        if (!step_connections(round, sweeps, error))
            return false;
        if (ticks) {
            ticked_s = now_s;
            show_board(round);
        }
    }
    return true;
}

static bool open_files(struct sb_fleet *fleet, const struct sb_plan *work, struct sb_arena *arena,
                       struct sb_error *error)
{
    struct stat status;
    const char *path = sb_path_join(fleet->executor.archive->path, SB_SNAPSHOT_FILE, arena);
    fleet->snapshot = open(path, O_RDONLY | O_CLOEXEC);
    if (fleet->snapshot < 0 || fstat(fleet->snapshot, &status) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", path);
    fleet->snapshot_size = status.st_size;
    for (size_t i = 0; i < work->slice_count; i++)
        if (work->slices[i].host->platform->deploy)
            return sb_own_program_open(&fleet->program, error);
    return true;
}

static size_t limit_jobs(const struct sb_plan *work, size_t jobs,
                         const struct sb_observer *observer, struct sb_arena *arena)
{
    size_t capacity = sb_link_capacity(OTHER_DESCRIPTORS);
    jobs = jobs && jobs < work->slice_count ? jobs : work->slice_count;
    if (jobs <= capacity)
        return jobs;
    observer->on_note(observer->context, NULL,
                      sb_arena_printf(arena,
                                      "the hard limit on open files (ulimit -Hn) lets only %zu "
                                      "hosts run at a time",
                                      capacity));
    return capacity;
}

static bool run_side_by_side(const struct sb_archive *archive, const struct sb_plan *work,
                             size_t jobs, const struct sb_observer *observer,
                             struct sb_error *error)
{
    struct round round = {.fleet.executor = {.archive = archive, .observer = observer},
                          .fleet.jobs = {.archive = archive, .observer = observer},
                          .work = work};
    struct sb_arena *arena = &round.arena;
    round.jobs = limit_jobs(work, jobs, observer, arena);
    round.seats = sb_arena_alloc(arena, round.jobs, sizeof(struct seat *));
    round.events = sb_arena_alloc(arena, round.jobs * SB_LINK_EVENTS, sizeof *round.events);
    round.activities = sb_arena_alloc(arena, round.jobs, sizeof *round.activities);
    bool *at_work = sb_arena_alloc(arena, work->slice_count, sizeof *at_work);
    for (size_t i = 0; i < work->slice_count; i++)
        at_work[i] = sb_claim_exists(archive, work->slices[i].host);
    sb_turns_init(&round.turns, work, at_work);
    sb_barriers_init(&round.fleet.barriers, archive, work);
    sb_slurm_cluster_init(&round.fleet.cluster, work);
    sb_joint_jobs_init(&round.fleet.jobs, &round.fleet.cluster, work);
    bool ok = open_files(&round.fleet, work, arena, error) && serve(&round, error) &&
              (!round.fleet.executor.unflushed || sb_folder_sync_all(archive->path, error));
    while (round.seated)
        unseat(round.seats[--round.seated]);
    if (round.fleet.snapshot > 0)
        close(round.fleet.snapshot);
    sb_own_program_release(&round.fleet.program);
    sb_joint_jobs_release(&round.fleet.jobs);
    sb_slurm_cluster_release(&round.fleet.cluster);
    sb_barriers_release(&round.fleet.barriers);
    sb_turns_release(&round.turns);
    sb_arena_release(arena);
    return ok;
}

bool sb_fleet_run(struct sb_archive *archive, const struct sb_plan *work, size_t jobs,
                  const struct sb_observer *observer, struct sb_tally *tally,
                  struct sb_error *error)
{
    bool all_local = true, ok = true;
    for (size_t i = 0; i < work->slice_count; i++)
        all_local &= sb_platform_is_local(work->slices[i].host->platform);
    for (size_t i = 0; all_local && ok && i < work->slice_count; i++)
        ok = sb_campaign_run_slice(archive, &work->slices[i], observer, error);
    if (ok && (all_local || run_side_by_side(archive, work, jobs, observer, error)) &&
        sb_folder_remove(sb_path_join(archive->path, SB_INCOMING_FOLDER, &archive->arena), error) &&
        sb_archive_seal(archive, tally, error))
        return true;
    error->kind = SB_ERROR_SYSTEM;
    return false;
}
