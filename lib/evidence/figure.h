/* A figure, and how its values are gathered from records. */
#ifndef SB_EVIDENCE_FIGURE_H
#define SB_EVIDENCE_FIGURE_H

#include "base/measure.h"
#include "contract/dictionary.h"
#include "evidence/facts.h"

/* One metric at one coordinate, from each repetition that has it. Each run of `ab` counts as one.
 */
struct sb_figure {
    const char *metric, *coordinate, *unit;
    bool higher_is_better;
    double *values; /* finite, and at least one */
    int64_t *repetitions;
    size_t count;
    double median;
    double step; /* of its last printed digit: 0 for an exact count, NaN if not recorded */
    const struct sb_measure_info *measure; /* NULL unless simbench itself took it */
    /* Of the wall time of `ab`, or NULL: the same without the waits for a CPU, from the runs in
     * which one thread did the work, so that they were caused by others. */
    struct sb_figure *unhindered;
    const char *device; /* the coordinate of that name, or NULL */
    /* What a built-in workload's rows say of that device; NULL where they do not. */
    const char *device_name;
    const struct sb_machine_gpu *gpu;
};

#define SB_UNHINDERED_KEY "unhindered_time" /* among a record's `runs` */

/* One that has no value yet. */
struct sb_figure sb_figure_of_measure(enum sb_measure measure);

void sb_figure_add_value(struct sb_figure *figure, double value, int64_t repetition,
                         struct sb_arena *arena);

/* Gives a wall time its `unhindered`, unless it has it, and returns that. */
struct sb_figure *sb_figure_unhindered(struct sb_figure *figure, struct sb_arena *arena);

/* The number of that metric and coordinate in `numbers`, to which it is added if it is new. */
size_t sb_figure_number(struct sb_dictionary *numbers, const char *metric, const char *coordinate);

/* Adds a record's measurements to the figures of its case, which `numbers` has in their order. */
void sb_figures_add_record(struct sb_figure **figures, size_t *count, struct sb_dictionary *numbers,
                           const cJSON *record, int64_t repetition, struct sb_arena *arena);

void sb_figures_find_medians(struct sb_figure *figures, size_t count);

/* The decoded value of `key` in a coordinate, or NULL. */
const char *sb_coordinate_get(const char *coordinate, const char *key, struct sb_arena *arena);

/* The coordinate without that key. */
const char *sb_coordinate_without(const char *coordinate, const char *key, struct sb_arena *arena);

#endif
