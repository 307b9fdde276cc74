/* Reads samples.csv, or a file like it, in bounded memory. */
#ifndef SB_SOAK_VERDICT_SAMPLES_H
#define SB_SOAK_VERDICT_SAMPLES_H

#include "soak/verdict/rhythm.h"
#include "soak/verdict/trace.h"

/* Zero is empty. Only the columns that a verdict draws on are kept. */
struct sb_soak_samples {
    bool has_column[SB_SOAK_COLUMN_COUNT];
    struct sb_trace traces[SB_SOAK_COLUMN_COUNT];
    struct sb_rhythm rhythm;
    uint64_t row_count;
    double first_s, last_s;
};

/* A fault in the file is an SB_ERROR_INPUT that names the line. Release the samples either way. */
bool sb_soak_samples_read(struct sb_soak_samples *samples, const char *path,
                          struct sb_error *error);

/* For samples that another program wrote: fails if memory seems to be in a larger unit. */
bool sb_soak_samples_check_units(const struct sb_soak_samples *samples, struct sb_error *error);

void sb_soak_samples_release(struct sb_soak_samples *samples);

#endif
