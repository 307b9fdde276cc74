/* Counts a job's progress: the changes of its progress path, or the counter that its progress
 * pattern finds, or without either the lines of the kind that it prints most. */
#ifndef SB_SOAK_PROGRESS_H
#define SB_SOAK_PROGRESS_H

#include <stdint.h>
#include <sys/stat.h>

#include "base/process.h"
#include "contract/text/regex.h"
#include "soak/options.h"

enum {
    SB_PROGRESS_KINDS = 32,
    SB_PROGRESS_RECENT = 64,
};

/* What lies at a path. */
struct sb_extent {
    uint64_t bytes, entries;
    uint64_t stamps; /* a sum of inodes and modification times */
};

/* Zero is stopped. */
struct sb_progress_count {
    /* So far. It starts again when the path is first rewritten, or another kind of line takes the
     * lead. */
    double amount;

    const char *path;
    struct stat archive; /* may lie under the path, and grow whatever the command does */
    struct sb_extent extent;
    bool is_rewritten; /* it has changed without growing */
    double changed_s, looked_s, look_at_s;

    struct sb_regex pattern; /* without a text if there is none */
    uint32_t group;
    double recent[SB_PROGRESS_RECENT], lowest; /* of its values, the latest first */
    size_t recent_count;

    struct sb_line_kind {
        uint64_t words; /* a hash */
        double count;
        double done;            /* by the last, if they are progress bars */
    } kinds[SB_PROGRESS_KINDS]; /* the leader first */

    struct sb_partial_line {
        char text[1024];
        size_t length;
        bool in_escape;
    } lines[2];
};

/* A `check` for the key. */
bool sb_progress_check_pattern(const char *text, struct sb_error *error);

/* Call before the command starts. */
bool sb_progress_count_start(struct sb_progress_count *count, const struct sb_soak_options *options,
                             const char *cwd, const char *archive, struct sb_arena *arena,
                             struct sb_error *error);

void sb_progress_count_output(struct sb_progress_count *count, enum sb_stream stream,
                              const char *bytes, size_t length);

/* Looks at the path, if that is urgent or has not been done lately. */
void sb_progress_count_look(struct sb_progress_count *count, bool is_urgent);

void sb_progress_count_release(struct sb_progress_count *count);

#endif
