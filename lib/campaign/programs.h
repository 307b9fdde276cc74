/* Which programs a repetition ran, so that no median is of two builds. They are the files that its
 * command, its launcher, its steps before it or their shell scripts name, and that are executable
 * or taken for a script. */
#ifndef SB_CAMPAIGN_PROGRAMS_H
#define SB_CAMPAIGN_PROGRAMS_H

#include "archive/archive.h"
#include "base/sha256.h"
#include "contract/dictionary.h"

struct sb_program_use {
    const char *word;
    const char *path; /* NULL if the word names no program */
    struct stat status;
    struct sb_sha256 digest; /* once it is hashed */
};

struct sb_program_uses {
    struct sb_program_use *items;
    size_t count;
};

/* The files that were hashed, by path. Zero is empty. */
struct sb_program_cache {
    struct sb_dictionary paths;
    struct sb_program_use *items;
    struct sb_arena arena;
};

/* Before the case runs. `shown` has the words, and `real` the folder and the PATH. */
struct sb_program_uses sb_programs_find(const struct sb_archive *archive,
                                        const struct sb_resolved *shown,
                                        const struct sb_resolved *real, struct sb_arena *arena);

/* After it: adds `programs` to its outcome, without those that the case itself wrote. Returns the
 * word of one that has changed since the cache last saw it, or NULL. */
const char *sb_programs_record(const struct sb_program_uses *uses, struct sb_program_cache *cache,
                               cJSON *outcome);
void sb_program_cache_release(struct sb_program_cache *cache);

/* What the archive's finished repetitions of the cases in `left` ran, or NULL after an error. The
 * caller deletes it. */
cJSON *sb_programs_earlier(const struct sb_archive *archive, const struct sb_slice *left,
                           struct sb_error *error);

/* Refuses with an SB_ERROR_INPUT if a case in `left` would now run another file on this host. */
bool sb_programs_check(const struct sb_archive *archive, const struct sb_slice *left,
                       const cJSON *earlier, struct sb_error *error);

#endif
