/* What Slurm says about its nodes, limits and reservations, and about our jobs. One child process
 * asks for all hosts, so that the load on slurmctld does not grow with their number. No step waits.
 * What Slurm does not tell has no row. */
#ifndef SB_FLEET_SLURM_STATUS_H
#define SB_FLEET_SLURM_STATUS_H

#include "base/link.h"

enum sb_slurm_row_kind {
    SB_SLURM_NODE,        /* by node */
    SB_SLURM_RESERVATION, /* by node */
    SB_SLURM_QUEUED,      /* by job */
    SB_SLURM_ALLOCATION,  /* by job, a row for each of its nodes */
    SB_SLURM_PARTITION_LIMIT,
    SB_SLURM_QOS_LIMIT,
    SB_SLURM_ACCOUNT_LIMIT,
};

/* Times of day are in seconds since 1970. A limit may be infinite. */
struct sb_slurm_row {
    enum sb_slurm_row_kind kind;
    const char *key;
    union {
        struct {
            const char *state, *gres, *reason;
        } node;
        struct {
            const char *name;
            double start_s, end_s;
        } reservation;
        struct {
            const char *partitions, *qos, *reservation, *reason;
            double limit_s;
        } queued;
        struct {
            const char *node, *gres;
            double end_s;
        } allocation;
        double limit_s;
    };
};

struct sb_slurm_rows {
    struct sb_slurm_row *items;
    size_t count;
};

/* Zero is empty. Times are the caller's. */
struct sb_slurm_status {
    struct sb_strings allocations; /* the jobs to ask about */
    bool wants_accounting;         /* its limits, for which slurmdbd is asked */

    unsigned answers; /* so far */
    double taken_s;   /* when the last was asked for */
    struct sb_slurm_rows rows;
    struct sb_arena arena;

    bool is_wanted;
    double wanted_s, started_s;
    struct sb_link link;
    struct sb_text output;
};

/* Whether the rows are from that time or later. If not, such rows will come. */
bool sb_slurm_status_is_from(struct sb_slurm_status *status, double time_s);

void sb_slurm_status_step(struct sb_slurm_status *status, double now_s);

/* Replaces the rows with those of the child's output. */
void sb_slurm_status_read(struct sb_slurm_status *status, const char *output);

/* A NULL key finds all of the kind. They last until the next step. */
struct sb_slurm_rows sb_slurm_status_find(const struct sb_slurm_status *status,
                                          enum sb_slurm_row_kind kind, const char *key);

void sb_slurm_status_release(struct sb_slurm_status *status);

#endif
