/* What is particular to Slurm. Inside an allocation, a host's work is a step and not a job. */
#ifndef SB_FLEET_SLURM_H
#define SB_FLEET_SLURM_H

#include "manifest/platform.h"

/* Whether the options pick another cluster, whose job ids mean other jobs here. */
bool sb_slurm_is_elsewhere(const struct sb_platform *platform);

/* Adds srun and its options. */
void sb_slurm_add_srun(struct sb_strings *words, const struct sb_host *host, const char *tag,
                       double worst_case_s, struct sb_arena *arena);

/* JOB, or inside an allocation JOB.STEP; "" while it is not known. */
struct sb_slurm_id {
    char text[32];
    bool is_step;
};

struct sb_slurm_id sb_slurm_id_unknown(const struct sb_platform *platform);

/* From what srun wrote to stderr, and from the JOB.STEP that the node gives. */
void sb_slurm_id_from_srun(struct sb_slurm_id *id, const char *errors);
void sb_slurm_id_from_node(struct sb_slurm_id *id, const char *job_and_step);

/* Whether those words of srun and of the command below say that the node itself failed. */
bool sb_slurm_blames_node(const char *words);

/* A command that prints the job's state and Slurm's reason for it, cancels it, and waits a while
 * for it to go. */
struct sb_strings sb_slurm_farewell(const struct sb_slurm_id *id, const char *tag,
                                    struct sb_arena *arena);

#endif
