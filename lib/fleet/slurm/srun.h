/* What is particular to Slurm. Inside an allocation, a host's work is a step and not a job. */
#ifndef SB_FLEET_SLURM_SRUN_H
#define SB_FLEET_SLURM_SRUN_H

#include "fleet/slurm/gres.h"
#include "manifest/srun_options.h"

/* Whether the options pick another cluster, whose job ids mean other jobs here. */
bool sb_slurm_is_elsewhere(const struct sb_platform *platform);

/* The job whose steps the platform's hosts are, or NULL if each is a job. */
const char *sb_slurm_allocation(const struct sb_platform *platform, struct sb_arena *arena);

/* Whether we run in a step of that job, which may hold all that other steps would wait for. */
bool sb_slurm_overlaps(const struct sb_platform *platform, struct sb_arena *arena);

/* The variables to take from the environment of Slurm's commands. Ends with NULL, or is NULL. */
const char *const *sb_slurm_environment(struct sb_arena *arena);

/* What to ask for, where `slurm_options` do not. */
struct sb_slurm_request {
    double time_s; /* whole minutes */
    struct sb_slurm_devices devices;
    const char *job; /* simbench's own for several hosts, of which this is to be a step; or NULL */
};

/* Adds srun and its options. */
void sb_slurm_add_srun(struct sb_strings *words, const struct sb_host *host, const char *tag,
                       const struct sb_slurm_request *request, struct sb_arena *arena);

/* Adds salloc and its options, for those nodes of that host's platform. The request is for each. */
void sb_slurm_add_salloc(struct sb_strings *words, const struct sb_host *first,
                         const struct sb_strings *nodes, const char *tag,
                         const struct sb_slurm_request *request, struct sb_arena *arena);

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

/* The words that run a script with $1. */
struct sb_strings sb_slurm_shell_command(const char *script, const char *argument,
                                         struct sb_arena *arena);

/* A command that prints the job's state and Slurm's reason for it, cancels it, and waits a while
 * for it to go. */
struct sb_strings sb_slurm_farewell(const struct sb_slurm_id *id, const char *tag,
                                    struct sb_arena *arena);

#endif
