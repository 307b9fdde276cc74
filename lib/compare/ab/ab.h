/* Runs two commands in turns until it is settled whether one is slower, and seals the archive. */
#ifndef SB_COMPARE_AB_AB_H
#define SB_COMPARE_AB_AB_H

#include "archive/tally.h"

struct sb_ab_settings {
    int64_t warmup, seed;
    struct sb_strings before_each;
    double max_time_s;
    const char *reader; /* or NULL, to time the commands */
    double threshold_percent;
    bool require_settled;
    struct sb_ab_side {
        struct sb_strings command;
        const char *cwd;
        const char *version; /* for people, or NULL */
    } sides[2];
    /* A few times a second. `ratio` is B over A of the first figure so far, or NaN. */
    void (*on_progress)(void *context, size_t pairs, double elapsed_s, double ratio);
    void *context;
};

/* Release it either way. */
bool sb_ab_manifest(struct sb_manifest *manifest, const struct sb_ab_settings *settings);

/* Fills and seals an archive that was created from that manifest, and loaded. A command that fails
 * is a status in it, and a stop signal (base/signals.h) ends the pairs early. */
bool sb_ab_run(struct sb_archive *archive, const struct sb_ab_settings *settings,
               struct sb_tally *tally, struct sb_error *error);

#endif
