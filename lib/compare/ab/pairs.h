/* The pairs of runs of one `ab`: their figures so far, and when to stop. */
#ifndef SB_COMPARE_AB_PAIRS_H
#define SB_COMPARE_AB_PAIRS_H

#include "archive/ab_notes.h"
#include "compare/ab/ab.h"
#include "compare/ab/order.h"
#include "evidence/evidence.h"

enum {
    SB_MOST_PAIRS_AT_ONCE = 64,
};

/* Set `settings`, leave the rest zero. */
struct sb_pairs {
    const struct sb_ab_settings *settings;
    size_t count;
    struct sb_case_evidence sides[2]; /* only their figures */
    struct sb_dictionary numbers[2];  /* of those */
    enum sb_ab_end end;
    double started_s, deadline_s, elapsed_s;

    size_t next_look, answered_at, family;
    double ratio;
    struct sb_arena arena;
};

/* Starts the clock. */
void sb_pairs_start(struct sb_pairs *pairs);

/* Whether one more fits, if `done` pairs took this long since `since_s`. The first need only start
 * in time. */
bool sb_pairs_fit(double deadline_s, double since_s, size_t done);

/* Looks at the figures, and returns how many more pairs to run before the next call. With 0 it sets
 * `end`. */
size_t sb_pairs_wanted(struct sb_pairs *pairs);

/* Notes the time, and tells the settings' `on_progress`. */
void sb_pairs_show(struct sb_pairs *pairs);

void sb_pairs_release(struct sb_pairs *pairs);

/* The two ways to run them. Timing leaves one record for each side, with all of its runs. */
bool sb_pairs_time(struct sb_pairs *pairs, const struct sb_archive *archive,
                   struct sb_error *error);

/* For a reader, each run is a repetition with its own record, and `count` is at least 1. */
bool sb_pairs_record(struct sb_pairs *pairs, const struct sb_archive *archive,
                     struct sb_error *error);

#endif
