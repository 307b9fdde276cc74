/* What campaign.json says, under `ab`, of an archive that `simbench ab` wrote. */
#ifndef SB_ARCHIVE_AB_NOTES_H
#define SB_ARCHIVE_AB_NOTES_H

#include "base/json.h"

/* The ids of its two cases. */
extern const char *const sb_ab_cases[2];

enum sb_ab_end {
    SB_AB_UNFINISHED, /* it is still going, or a command failed */
    SB_AB_SETTLED,
    SB_AB_OUT_OF_TIME,
    SB_AB_OUT_OF_PAIRS,
    SB_AB_INTERRUPTED,
};

struct sb_ab_notes {
    const char *labels[2]; /* of the sides, for people: their commands, or versions */
    int64_t seed;
    const char *order; /* a letter for each pair: A or B, whichever ran first */
    double elapsed_s;
    enum sb_ab_end end;
};

/* The caller deletes it. */
cJSON *sb_ab_notes_write(const struct sb_ab_notes *notes);

/* NULL for any other archive. It points into `campaign`. */
const struct sb_ab_notes *sb_ab_notes_read(const cJSON *campaign, struct sb_arena *arena);

#endif
