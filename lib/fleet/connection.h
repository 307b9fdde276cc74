/* The controller's dealings with one host, from the first call to its last record. No step waits.
 *
 * Times here are the fleet's, which leave out what the controller spent blocked or suspended. */
#ifndef SB_FLEET_CONNECTION_H
#define SB_FLEET_CONNECTION_H

#include "base/link.h"
#include "fleet/barriers.h"
#include "fleet/bootstrap.h"
#include "fleet/collector.h"
#include "fleet/slurm/joint_job.h"

/* What all connections share. */
struct sb_fleet {
    struct sb_executor executor;
    struct sb_own_program program; /* if a host needs it */
    struct sb_slurm_cluster cluster;
    struct sb_joint_jobs jobs;
    struct sb_barriers barriers;
    int snapshot;
    off_t snapshot_size;
    double now_s;
    size_t calls_left; /* that may start now */
    bool is_crowded;   /* an sshd has turned one away */
    size_t transfers;  /* that share the controller's link */
};

enum sb_connection_phase {
    SB_CONNECTION_PAUSED,   /* until the next call */
    SB_CONNECTION_CALLING,  /* until the host's shell answers */
    SB_CONNECTION_GREETING, /* until its simbench does */
    SB_CONNECTION_WORKING,
    SB_CONNECTION_LEAVING,  /* until ssh or srun has ended by itself */
    SB_CONNECTION_FAREWELL, /* until Slurm has said why, and the job is gone */
    SB_CONNECTION_ENDING,   /* until ssh or srun has obeyed SIGTERM */
    SB_CONNECTION_OVER,
};

struct sb_connection {
    struct sb_fleet *fleet;
    struct sb_collector collector;
    enum sb_connection_phase phase;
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
    bool is_waiting;     /* for other hosts */
    bool stopping;
    unsigned calls; /* since the host last got on */
    size_t files_sent;
    double called_s, heard_s, lost_s;
    double phase_ends_s; /* of a pause, a call or a parting */
    double due_s;        /* the next transfer */
    double credit_s;     /* beyond either, for the bytes that have been moved */
    double since_s;      /* by the real clock, for the display */

    enum sb_status failure; /* or RECORDED */
    struct sb_text reason;
    struct sb_arena arena;
};

static inline const struct sb_platform *
sb_connection_platform(const struct sb_connection *connection)
{
    return connection->collector.work->host->platform;
}

static inline const struct sb_transport *
sb_connection_transport(const struct sb_connection *connection)
{
    return sb_platform_transport(sb_connection_platform(connection));
}

void sb_connection_init(struct sb_connection *connection, struct sb_fleet *fleet,
                        const struct sb_slice *work);

/* Does what can be done now. An error is the controller's own trouble, never the host's. */
bool sb_connection_step(struct sb_connection *connection, struct sb_error *error);

/* Makes the next step record all cases as failed. Only before the first one. */
void sb_connection_forbid(struct sb_connection *connection, const char *reason);

/* Whether the program or a transfer is on its way. */
bool sb_connection_is_transferring(const struct sb_connection *connection);

/* Whether the host may be running cases that nobody follows. */
bool sb_connection_was_abandoned(const struct sb_connection *connection);

struct sb_activity sb_connection_activity(const struct sb_connection *connection);

void sb_connection_release(struct sb_connection *connection);

#endif
