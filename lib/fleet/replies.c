#include "fleet/replies.h"

#include <math.h>

#include "core/clock.h"
#include "fleet/claim.h"
#include "fleet/route.h"

void sb_reply_send(struct sb_connection *connection, enum sb_frame_kind kind)
{
    sb_wire_add(sb_link_outbox(&connection->link), kind, 0, "", 0);
}

static bool out_of_turn(struct sb_error *error)
{
    return SB_FAIL(error, SB_ERROR_EVIDENCE, "the host sent a message out of turn");
}

static void expect_next(struct sb_connection *connection)
{
    const struct sb_entry *entry = sb_collector_next(&connection->collector);
    connection->due_s = connection->fleet->now_s +
                        sb_connection_platform(connection)->host_timeout_s +
                        (entry && !connection->stopping ? sb_route_case_limit_s(entry) : 0);
    connection->credit_s = 0;
    connection->since_s = sb_clock_now_s();
    connection->is_waiting = false;
}

/* It is sent at once, since hosts start by it. */
void sb_reply_at_barrier(struct sb_connection *connection, const struct sb_rendezvous *answer,
                         bool waits)
{
    struct sb_text text = {0};
    if (connection->stopping)
        return;
    if (connection->is_waiting && !waits)
        expect_next(connection);
    connection->is_waiting = waits;
    connection->due_s = waits ? INFINITY : connection->due_s;
    if (connection->phase != SB_CONNECTION_WORKING)
        return;
    sb_rendezvous_write(answer, &text);
    sb_wire_add(sb_link_outbox(&connection->link), SB_FRAME_MEET, 0, text.data, text.length);
    sb_link_flush(&connection->link);
    sb_text_release(&text);
}

static bool send_program_file(struct sb_connection *connection, uint64_t index,
                              struct sb_error *error)
{
    const struct sb_own_program *program = &connection->fleet->program;
    return (sb_connection_platform(connection)->deploy && index == connection->files_sent++ &&
            index < program->count &&
            sb_link_send_file(&connection->link, program->files[index].fd,
                              program->files[index].size)) ||
           out_of_turn(error);
}

static bool send_job(struct sb_connection *connection, const char *version, struct sb_error *error)
{
    const struct sb_fleet *fleet = connection->fleet;
    struct sb_link *link = &connection->link;
    struct sb_text job = {0};
    bool outlives_us = sb_connection_transport(connection)->outlives_link;
    if (!sb_bootstrap_check_version(version, error) ||
        (outlives_us && !sb_claim_set(fleet->executor.archive, connection->collector.work->host,
                                      connection->folder, error)))
        return false;
    enum sb_job_aim aim = connection->stopping     ? SB_JOB_STOP
                          : connection->has_worker ? SB_JOB_COLLECT
                                                   : SB_JOB_RUN;
    sb_wire_add_header(sb_link_outbox(link), SB_FRAME_SNAPSHOT, 0, (size_t)fleet->snapshot_size);
    if (!(sb_link_send_file(link, fleet->snapshot, fleet->snapshot_size) || out_of_turn(error)) ||
        !sb_collector_write_job(&connection->collector, aim, &job, error))
        return false;
    sb_text_puts(sb_link_outbox(link), "\n");
    sb_wire_add(sb_link_outbox(link), SB_FRAME_JOB, 0, job.data, job.length);
    sb_text_release(&job);
    /* A host that has an inventory takes another, to see whether it has changed. */
    if (!connection->may_be_working && !connection->stopping) {
        expect_next(connection);
        connection->due_s += sb_route_inventory_limit_s(sb_connection_platform(connection));
    }
    connection->may_be_working = connection->leaves_scratch = true;
    connection->left_working = false;
    sb_text_truncate(&link->error_tail, 0); /* a banner must not pass for a later failure's cause */
    connection->phase = SB_CONNECTION_WORKING;
    return true;
}

static void note_worker(struct sb_connection *connection)
{
    connection->has_worker = true;
    connection->calls = 0;
    connection->lost_s = NAN;
}

static bool take_part(struct sb_connection *connection, const struct sb_frame *frame,
                      struct sb_error *error)
{
    const struct sb_entry *entry = sb_collector_next(&connection->collector);
    if (!sb_collector_take(&connection->collector, frame, error)) {
        error->kind = SB_ERROR_EVIDENCE;
        return false;
    }
    if (frame->kind == SB_FRAME_CLOSE) {
        note_worker(connection);
        expect_next(connection);
        sb_reply_send(connection, SB_FRAME_KEPT);
        if (entry)
            sb_barriers_note_record(&connection->fleet->barriers, entry);
    }
    return true;
}

/* After a break, what the case in flight left on the host may be the only sign of the cause. */
static bool take_leave(struct sb_connection *connection, const struct sb_frame *frame,
                       struct sb_error *error)
{
    bool complete = sb_collector_is_complete(&connection->collector);
    bool orderly = frame->number == SB_ENDING_ORDERLY, refused = frame->number == SB_ENDING_REFUSED;
    connection->may_be_working = false;
    connection->has_vanished = frame->number == SB_ENDING_SILENT;
    connection->phase = SB_CONNECTION_LEAVING;
    connection->phase_ends_s =
        connection->fleet->now_s + sb_connection_platform(connection)->host_timeout_s;
    connection->leaves_scratch = !complete && !orderly && !refused;
    if (!connection->leaves_scratch)
        sb_reply_send(connection, SB_FRAME_REMOVE);
    sb_link_hang_up(&connection->link);
    return complete || (orderly && connection->stopping && !connection->collector.cut_short) ||
           SB_FAIL(error, refused ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM, "%.1000s",
                   frame->bytes);
}

static bool answer_agent(struct sb_connection *connection, const struct sb_frame *frame,
                         struct sb_error *error)
{
    switch (frame->kind) {
    case SB_FRAME_ALIVE:
        if (frame->number)
            note_worker(connection);
        return true;
    case SB_FRAME_OPEN:
    case SB_FRAME_FOLDER:
    case SB_FRAME_FILE:
    case SB_FRAME_DATA:
    case SB_FRAME_CLOSE:
        return take_part(connection, frame, error);
    case SB_FRAME_MEET:
        note_worker(connection);
        sb_barriers_take_post(&connection->fleet->barriers, connection, frame->bytes);
        return true;
    case SB_FRAME_DONE:
        return take_leave(connection, frame, error);
    default:
        return out_of_turn(error);
    }
}

bool sb_reply_to_frame(struct sb_connection *connection, const struct sb_frame *frame,
                       struct sb_error *error)
{
    if (connection->phase != SB_CONNECTION_CALLING && frame->kind == SB_FRAME_SHELL)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "more than one shell answers; slurm_options must not ask for several tasks");
    if (connection->phase == SB_CONNECTION_WORKING)
        return answer_agent(connection, frame, error);
    if (connection->phase == SB_CONNECTION_CALLING && frame->kind == SB_FRAME_SHELL) {
        sb_slurm_id_from_node(&connection->slurm_id, frame->bytes);
        connection->phase = SB_CONNECTION_GREETING;
        connection->phase_ends_s =
            connection->fleet->now_s + sb_connection_platform(connection)->host_timeout_s;
        return true;
    }
    if (connection->phase == SB_CONNECTION_GREETING && frame->kind == SB_FRAME_WANT)
        return send_program_file(connection, frame->number, error);
    if (connection->phase == SB_CONNECTION_GREETING && frame->kind == SB_FRAME_HELLO)
        return send_job(connection, frame->bytes, error);
    return out_of_turn(error);
}
