/* Reads `slurm_options` as srun's getopt does: -N2, -N 2, -vN2, --nodes 2, --nodes=2, --nodel=a. */
#ifndef SB_MANIFEST_SRUN_OPTIONS_H
#define SB_MANIFEST_SRUN_OPTIONS_H

#include "manifest/platform.h"

/* What an option is about, as far as simbench cares. */
enum sb_srun_topic {
    SB_SRUN_OTHER,
    SB_SRUN_CHDIR,
    SB_SRUN_CLUSTERS,
    SB_SRUN_CPUS_PER_TASK,
    SB_SRUN_EXCLUSIVE,
    SB_SRUN_GPUS, /* of each node or socket */
    SB_SRUN_GPUS_OF_JOB,
    SB_SRUN_GPUS_PER_TASK,
    SB_SRUN_GRES,
    SB_SRUN_JOB_ID,
    SB_SRUN_JOB_NAME,
    SB_SRUN_NODE_LIST,
    SB_SRUN_NODES,
    SB_SRUN_OVERSUBSCRIBE,
    SB_SRUN_PARTITION,
    SB_SRUN_QUIET,
    SB_SRUN_REFUSED,
    SB_SRUN_STEP_ONLY, /* which salloc does not know */
    SB_SRUN_TASKS,
    SB_SRUN_TIME,
    SB_SRUN_TIME_MIN,
    SB_SRUN_TRES_PER_TASK,
};

struct sb_srun_option {
    enum sb_srun_topic topic;
    const char *words[2]; /* as srun is to get it; the second may be NULL */
    const char *value;    /* "" if it has none */
    const char *why;      /* what speaks against it, where it conflicts */
};

struct sb_srun_options {
    struct sb_srun_option *items;
    size_t count;
};

struct sb_srun_options sb_srun_options_read(const struct sb_strings *words, struct sb_arena *arena);

/* The value of the last option on that topic, which is the one that counts; NULL if there is none.
 */
const char *sb_srun_options_get(const struct sb_srun_options *options, enum sb_srun_topic topic);

/* Whether they ask for a number of GPUs, or for none. */
bool sb_srun_options_choose_gpus(const struct sb_srun_options *options);

/* Adds a fault for each setting that cannot go with one task on one node for each host. */
void sb_srun_options_check(const struct sb_platform *platform, struct sb_faults *faults);

#endif
