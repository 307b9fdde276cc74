/* The controller's dealings with one host, from the first call to its last record. No step waits.
 *
 * Times here are the fleet's, which leave out what the controller spent blocked or suspended. */
#ifndef SB_FLEET_VISIT_H
#define SB_FLEET_VISIT_H

#include "base/link.h"
#include "fleet/bootstrap.h"
#include "fleet/intake.h"
#include "fleet/slurm_queue.h"

/* What all visits share. */
struct sb_fleet {
    struct sb_executor executor;
    struct sb_program program; /* if a host needs it */
    struct sb_slurm_cluster cluster;
    int snapshot;
    off_t snapshot_size;
    double now_s;
    size_t calls_left; /* that may start now */
    bool is_crowded;   /* an sshd has turned one away */
    size_t transfers;  /* that share the controller's link */
};

enum sb_visit_phase {
    SB_VISIT_PAUSED,   /* until the next call */
    SB_VISIT_CALLING,  /* until the host's shell answers */
    SB_VISIT_GREETING, /* until its simbench does */
    SB_VISIT_WORKING,
    SB_VISIT_LEAVING,  /* until ssh or srun has ended by itself */
    SB_VISIT_FAREWELL, /* until Slurm has said why, and the job is gone */
    SB_VISIT_ENDING,   /* until ssh or srun has obeyed SIGTERM */
    SB_VISIT_OVER,
};

struct sb_visit {
    struct sb_fleet *fleet;
    struct sb_intake intake;
    enum sb_visit_phase phase;
    struct sb_link link, farewell;
    struct sb_wire_reader reader;
    const char *tag, *folder;
    struct sb_slurm_id slurm_id;
    struct sb_slurm_ticket ticket;

    bool may_be_working; /* a job was sent, and its end not yet reported */
    bool left_working;   /* by an earlier run, and not yet reached by this one */
    bool has_worker;     /* the host has said so */
    bool has_vanished;   /* or its worker has, without a word */
    bool leaves_scratch; /* the host was not told to remove its folder */
    bool was_withdrawn;  /* from Slurm's queue by us, which is all that srun then tells of */
    bool stopping;
    unsigned calls; /* since the host last got on */
    size_t files_sent;
    double called_s, heard_s, lost_s;
    double phase_ends_s; /* of a pause, a call or a parting */
    double due_s;        /* the next parcel */
    double credit_s;     /* beyond either, for the bytes that have been moved */
    double since_s;      /* by the real clock, for the display */

    enum sb_status failure; /* or RECORDED */
    struct sb_text reason;
    struct sb_arena arena;
};

static inline const struct sb_platform *sb_visit_platform(const struct sb_visit *visit)
{
    return visit->intake.work->host->platform;
}

void sb_visit_init(struct sb_visit *visit, struct sb_fleet *fleet, const struct sb_slice *work);

/* Does what can be done now. An error is the controller's own trouble, never the host's. */
bool sb_visit_step(struct sb_visit *visit, struct sb_error *error);

/* Makes the next step record all cases as failed. Only before the first one. */
void sb_visit_forbid(struct sb_visit *visit, const char *reason);

/* Whether the program or a parcel is on its way. */
bool sb_visit_is_transferring(const struct sb_visit *visit);

/* Whether the host may be running cases that nobody follows. */
bool sb_visit_was_abandoned(const struct sb_visit *visit);

struct sb_activity sb_visit_activity(const struct sb_visit *visit);

void sb_visit_release(struct sb_visit *visit);

#endif
