/* What a job holds outside its own pages: shared memory, deleted files, and the files that it
 * leaves in /dev/shm, in temporary folders and in the watched ones. The parts are in files/. */
#ifndef SB_SOAK_FILES_FILES_H
#define SB_SOAK_FILES_FILES_H

#include "base/json.h"
#include "base/process.h"
#include "soak/files/lookout.h"
#include "soak/files/segments.h"

/* Zero is stopped. It is the state of sb_files_probe, which works on a copy in the sampler. */
struct sb_job_files {
    struct sb_ledger ledger;
    struct sb_lineage lineage;
    struct sb_lookout lookout;
    struct sb_segments segments;
    struct sb_strings watched;
    const char *archive;
    unsigned reading_count;
    /* The way into one other mount namespace that the tree uses, or empty. */
    char view[32];
    ino_t view_namespace;
    struct sb_files_gaps *gaps; /* shared with the sampler */
    struct sb_arena arena;
};

/* Call before the sampler and the command start. `archive` is the folder of simbench's own files,
 * which never count. */
bool sb_job_files_start(struct sb_job_files *files, const struct sb_soak_options *options,
                        const struct sb_process *process, const char *archive,
                        struct sb_error *error);

/* Adds what could not be seen to the `warnings` of `observed`. */
void sb_job_files_finish(struct sb_job_files *files, cJSON *observed);

void sb_job_files_release(struct sb_job_files *files);

#endif
