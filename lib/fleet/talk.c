#include "fleet/talk.h"

#include <math.h>

#include "core/clock.h"
#include "fleet/claim.h"
#include "fleet/route.h"

void sb_talk_say(struct sb_visit *visit, enum sb_frame_kind kind)
{
    sb_wire_add(sb_link_outbox(&visit->link), kind, 0, "", 0);
}

static bool out_of_turn(struct sb_error *error)
{
    return SB_FAIL(error, SB_ERROR_EVIDENCE, "the host sent a message out of turn");
}

static void expect_next(struct sb_visit *visit)
{
    const struct sb_entry *entry = sb_intake_next(&visit->intake);
    visit->due_s = visit->fleet->now_s + sb_visit_platform(visit)->host_timeout_s +
                   (entry && !visit->stopping ? sb_route_case_limit_s(entry) : 0);
    visit->credit_s = 0;
    visit->since_s = sb_clock_now_s();
}

static bool send_program_file(struct sb_visit *visit, uint64_t index, struct sb_error *error)
{
    const struct sb_program *program = &visit->fleet->program;
    return (sb_visit_platform(visit)->deploy && index == visit->files_sent++ &&
            index < program->count &&
            sb_link_send_file(&visit->link, program->files[index].fd,
                              program->files[index].size)) ||
           out_of_turn(error);
}

static bool send_job(struct sb_visit *visit, const char *version, struct sb_error *error)
{
    const struct sb_fleet *fleet = visit->fleet;
    struct sb_link *link = &visit->link;
    struct sb_text job = {0};
    bool outlives_us = sb_visit_platform(visit)->transport == SB_TRANSPORT_SSH;
    if (!sb_bootstrap_check_version(version, error) ||
        (outlives_us &&
         !sb_claim_set(fleet->executor.archive, visit->intake.work->host, visit->folder, error)))
        return false;
    enum sb_job_aim aim = visit->stopping     ? SB_JOB_STOP
                          : visit->has_worker ? SB_JOB_COLLECT
                                              : SB_JOB_RUN;
    sb_wire_add_header(sb_link_outbox(link), SB_FRAME_SNAPSHOT, 0, (size_t)fleet->snapshot_size);
    if (!(sb_link_send_file(link, fleet->snapshot, fleet->snapshot_size) || out_of_turn(error)) ||
        !sb_intake_write_job(&visit->intake, aim, &job, error))
        return false;
    sb_text_puts(sb_link_outbox(link), "\n");
    sb_wire_add(sb_link_outbox(link), SB_FRAME_JOB, 0, job.data, job.length);
    sb_text_release(&job);
    /* A host that has an inventory takes another, to see whether it has changed. */
    if (!visit->may_be_working && !visit->stopping) {
        expect_next(visit);
        visit->due_s += sb_route_inventory_limit_s(sb_visit_platform(visit));
    }
    visit->may_be_working = visit->leaves_scratch = true;
    visit->left_working = false;
    sb_text_truncate(&link->error_tail, 0); /* a banner must not pass for a later failure's cause */
    visit->phase = SB_VISIT_WORKING;
    return true;
}

static void note_worker(struct sb_visit *visit)
{
    visit->has_worker = true;
    visit->calls = 0;
    visit->lost_s = NAN;
}

static bool take_part(struct sb_visit *visit, const struct sb_frame *frame, struct sb_error *error)
{
    if (!sb_intake_take(&visit->intake, frame, error)) {
        error->kind = SB_ERROR_EVIDENCE;
        return false;
    }
    if (frame->kind == SB_FRAME_CLOSE) {
        note_worker(visit);
        expect_next(visit);
        sb_talk_say(visit, SB_FRAME_KEPT);
    }
    return true;
}

/* After a break, what the case in flight left on the host may be the only sign of the cause. */
static bool take_leave(struct sb_visit *visit, const struct sb_frame *frame, struct sb_error *error)
{
    bool complete = sb_intake_is_complete(&visit->intake);
    bool orderly = frame->number == SB_ENDING_ORDERLY, refused = frame->number == SB_ENDING_REFUSED;
    visit->may_be_working = false;
    visit->has_vanished = frame->number == SB_ENDING_SILENT;
    visit->phase = SB_VISIT_LEAVING;
    visit->phase_ends_s = visit->fleet->now_s + sb_visit_platform(visit)->host_timeout_s;
    visit->leaves_scratch = !complete && !orderly && !refused;
    if (!visit->leaves_scratch)
        sb_talk_say(visit, SB_FRAME_REMOVE);
    sb_link_hang_up(&visit->link);
    return complete || (orderly && visit->stopping && !visit->intake.cut_short) ||
           SB_FAIL(error, refused ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM, "%.1000s",
                   frame->bytes);
}

static bool answer_agent(struct sb_visit *visit, const struct sb_frame *frame,
                         struct sb_error *error)
{
    switch (frame->kind) {
    case SB_FRAME_ALIVE:
        if (frame->number)
            note_worker(visit);
        return true;
    case SB_FRAME_OPEN:
    case SB_FRAME_FOLDER:
    case SB_FRAME_FILE:
    case SB_FRAME_DATA:
    case SB_FRAME_CLOSE:
        return take_part(visit, frame, error);
    case SB_FRAME_DONE:
        return take_leave(visit, frame, error);
    default:
        return out_of_turn(error);
    }
}

bool sb_talk_answer(struct sb_visit *visit, const struct sb_frame *frame, struct sb_error *error)
{
    if (visit->phase != SB_VISIT_CALLING && frame->kind == SB_FRAME_SHELL)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "more than one shell answers; slurm_options must not ask for several tasks");
    if (visit->phase == SB_VISIT_WORKING)
        return answer_agent(visit, frame, error);
    if (visit->phase == SB_VISIT_CALLING && frame->kind == SB_FRAME_SHELL) {
        sb_slurm_id_from_node(&visit->slurm_id, frame->bytes);
        visit->phase = SB_VISIT_GREETING;
        visit->phase_ends_s = visit->fleet->now_s + sb_visit_platform(visit)->host_timeout_s;
        return true;
    }
    if (visit->phase == SB_VISIT_GREETING && frame->kind == SB_FRAME_WANT)
        return send_program_file(visit, frame->number, error);
    if (visit->phase == SB_VISIT_GREETING && frame->kind == SB_FRAME_HELLO)
        return send_job(visit, frame->bytes, error);
    return out_of_turn(error);
}
