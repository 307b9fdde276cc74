/* One side of the pairs that simbench times, and its one record with all of its runs. */
#ifndef SB_COMPARE_AB_TIMED_RECORD_H
#define SB_COMPARE_AB_TIMED_RECORD_H

#include "compare/ab/runner.h"

/* Zero is empty. */
struct sb_timed_side {
    size_t number;
    struct sb_resolved shown, real; /* without and with its secrets */
    struct sb_masks masks;
    const char *folder;
    cJSON *described, *outcome;
    struct sb_process_result total; /* of all its runs */
};

void sb_timed_side_start(struct sb_timed_side *side, const struct sb_archive *archive,
                         size_t number, struct sb_pairs *pairs);

/* Adds its run of the latest pair to the figures of `pairs`. */
void sb_timed_side_add(struct sb_timed_side *side, const struct sb_run *run,
                       struct sb_pairs *pairs);

/* Once the runner has ended. */
bool sb_timed_side_write(struct sb_timed_side *side, struct sb_pairs *pairs,
                         const struct sb_runner *runner, double probe_s, struct sb_error *error);

void sb_timed_side_release(struct sb_timed_side *side);

#endif
