/* Gets one host through Slurm's queue: what to ask for, and whether waiting can help. */
#ifndef SB_FLEET_SLURM_QUEUE_H
#define SB_FLEET_SLURM_QUEUE_H

#include "fleet/slurm/srun.h"
#include "fleet/slurm/status.h"
#include "manifest/plan.h"

/* What all hosts share. Zero is empty. */
struct sb_slurm_cluster {
    struct sb_slurm_status status;
    struct sb_slurm_platform *platforms;
    size_t platform_count;
    struct sb_arena arena;
};

void sb_slurm_cluster_init(struct sb_slurm_cluster *cluster, const struct sb_plan *work);
void sb_slurm_cluster_release(struct sb_slurm_cluster *cluster);

/* One host's place in the queue. */
struct sb_slurm_ticket {
    struct sb_slurm_cluster *cluster;
    struct sb_slurm_platform *shared; /* with the other hosts of its platform */
    const struct sb_host *host;
    struct sb_slurm_request request;
    double status_from_s; /* the next status to look at */
    const char *noted;    /* Slurm's last reason for waiting */
    /* Set once Slurm has refused the time that we chose, so that less may get through. */
    const struct sb_slurm_time_refusal *too_long;
    const char *partitions; /* of that job, if known */
    struct sb_arena *arena;
};

struct sb_slurm_advice {
    enum {
        SB_SLURM_WAIT,
        SB_SLURM_SUBMIT,
        SB_SLURM_GIVE_UP,
    } what;
    const char *text; /* why to give up; else NULL, or news for the user */
};

void sb_slurm_ticket_init(struct sb_slurm_ticket *ticket, struct sb_slurm_cluster *cluster,
                          const struct sb_slice *work, double now_s, struct sb_arena *arena);

/* Before each srun. Completes the request. */
struct sb_slurm_advice sb_slurm_prepare(struct sb_slurm_ticket *ticket);

/* While the job, submitted at `called_s`, is queued. */
struct sb_slurm_advice sb_slurm_watch(struct sb_slurm_ticket *ticket, const struct sb_slurm_id *id,
                                      const char *errors, double called_s, double now_s);

/* Why only an administrator can give that node a job again, or NULL. */
const char *sb_slurm_find_closure(const struct sb_slurm_ticket *ticket, const char *node);

/* Makes the host a step of simbench's own job for its platform, which runs by that time. */
void sb_slurm_use_job(struct sb_slurm_ticket *ticket, const char *job, double since_s);

/* After srun has ended without a node, with what it wrote to stderr. */
void sb_slurm_hear_refusal(struct sb_slurm_ticket *ticket, const char *errors, double now_s);

#endif
