/* Takes one host's results into the archive, in the plan's order. Nothing enters it before it has
 * passed the audit that `verify` would make. */
#ifndef SB_FLEET_COLLECTOR_H
#define SB_FLEET_COLLECTOR_H

#include "campaign/executor.h"
#include "fleet/job.h"
#include "fleet/result_transfer.h"

/* In the archive's root; no platform can have this name. */
#define SB_INCOMING_FOLDER ".incoming"

/* Set `executor`, with its archive and observer, and `work`, and leave the rest zero. */
struct sb_collector {
    struct sb_executor *executor;
    const struct sb_slice *work;
    size_t taken; /* of its cases */
    bool has_inventory;
    /* One that was taken, and interrupted though no stop was asked for; or NULL. */
    const struct sb_entry *cut_short;
    struct sb_result_transfer transfer;
};

/* The case that is due, or NULL for the inventory or for nothing. */
const struct sb_entry *sb_collector_next(const struct sb_collector *collector);
bool sb_collector_is_complete(const struct sb_collector *collector);

/* Adds the job that asks for what is missing. */
bool sb_collector_write_job(struct sb_collector *collector, enum sb_job_aim aim,
                            struct sb_text *job, struct sb_error *error);

/* Takes a frame of a transfer. When one that closes it succeeds, the transfer is in the archive. */
bool sb_collector_take(struct sb_collector *collector, const struct sb_frame *frame,
                       struct sb_error *error);

/* For a local platform, which has written the next transfer straight to the archive. */
bool sb_collector_notice(struct sb_collector *collector, uint64_t ordinal, struct sb_error *error);

/* Records what is missing with that status: NOT_RUN, FAIL_PREFLIGHT or FAIL_TRANSPORT. If the
 * host `has_vanished` at work, the case that was due keeps that as its try. */
bool sb_collector_settle(struct sb_collector *collector, enum sb_status status, const char *reason,
                         bool has_vanished, struct sb_error *error);

#endif
