/* A host's part of a campaign, as the controller sends it. The host keeps it in a scratch folder
 * that is an archive of its own, never sealed, so that the executor and its journal work as they do
 * here.
 */
#ifndef SB_FLEET_JOB_H
#define SB_FLEET_JOB_H

#include "archive/archive.h"

/* The agent's exit status that tells its shell to remove the scratch folder. */
enum {
    SB_AGENT_EXIT_REMOVE = 99,
};

enum sb_job_aim {
    SB_JOB_RUN,     /* start a worker, unless one is running */
    SB_JOB_COLLECT, /* start nothing: after a crash of the host, a second try would hide it */
    SB_JOB_STOP,    /* the same, and stop the worker */
};

/* `left` is what the controller still lacks of the host's cases. `inventory` is the one that the
 * host must still match, or NULL if it is to send one, and `programs` is from sb_programs_earlier.
 * The text holds the host's secrets, so it is never stored. */
void sb_job_write(const struct sb_archive *archive, const struct sb_slice *left,
                  const cJSON *inventory, const cJSON *programs, enum sb_job_aim aim,
                  struct sb_text *text);

/* Zero is empty. */
struct sb_job {
    struct sb_archive archive; /* the scratch folder; loaded, but not locked */
    struct sb_slice left;
    const cJSON *inventory, *programs;
    enum sb_job_aim aim;
    cJSON *root;
};

/* On the host: makes `folder` an archive, unless it is one, and loads it. Release the job either
 * way.
 */
bool sb_job_open(struct sb_job *job, const char *folder, const struct sb_text *snapshot,
                 const char *text, struct sb_error *error);
void sb_job_release(struct sb_job *job);

#endif
