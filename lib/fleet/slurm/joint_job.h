/* One Slurm job for all hosts of a platform, where they run cases jointly. Each would otherwise
 * hold its node while the others queue. salloc keeps the job until its input ends. No step waits.
 */
#ifndef SB_FLEET_SLURM_JOINT_JOB_H
#define SB_FLEET_SLURM_JOINT_JOB_H

#include "archive/archive.h"
#include "campaign/observer.h"
#include "fleet/slurm/queue.h"

/* Zero is empty. */
struct sb_joint_jobs {
    struct sb_joint_job *items;
    size_t count;
    const struct sb_archive *archive;
    const struct sb_observer *observer;
    struct sb_arena arena;
};

/* The command that gets the job for the platform whose hosts start at `first`, as far as it is
 * known beforehand. It is empty if that has none. */
struct sb_strings sb_joint_job_plan(const struct sb_plan *plan, const struct sb_slice *first,
                                    const char *tag, struct sb_arena *arena);

void sb_joint_jobs_init(struct sb_joint_jobs *jobs, struct sb_slurm_cluster *cluster,
                        const struct sb_plan *work);

/* Before a host's sb_slurm_prepare, which follows SB_SLURM_SUBMIT. The first call asks for the job.
 */
struct sb_slurm_advice sb_joint_jobs_admit(struct sb_joint_jobs *jobs,
                                           struct sb_slurm_ticket *ticket, double now_s);

/* Once for each host, when it is over. The last of a platform ends its job. */
void sb_joint_jobs_dismiss(struct sb_joint_jobs *jobs, const struct sb_host *host);

/* Returns whether any salloc is running. */
bool sb_joint_jobs_step(struct sb_joint_jobs *jobs, double now_s);

void sb_joint_jobs_release(struct sb_joint_jobs *jobs);

#endif
