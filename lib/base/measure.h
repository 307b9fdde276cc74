/* The figures that simbench itself can take of any command: a case's `measure`. */
#ifndef SB_BASE_MEASURE_H
#define SB_BASE_MEASURE_H

#include "base/json.h"

enum sb_measure {
    SB_WALL_TIME,
    SB_CPU_TIME,
    SB_MAX_RSS,
    SB_INSTRUCTIONS, /* this and the rest need the host's counters */
    SB_CYCLES,
    SB_ENERGY,
    SB_MEASURE_COUNT,
};

/* Sets have one bit for each. */
#define SB_MEASURE_BIT(measure) (1U << (measure))

/* For each, lower is better. */
struct sb_measure_info {
    const char *name, *unit;
    double step;       /* the least by which two readings can differ */
    const char *key;   /* of a counter, in a record's `resources` */
    const char *needs; /* what a host must allow for that */
};
extern const struct sb_measure_info sb_measures[SB_MEASURE_COUNT];

/* SB_MEASURE_COUNT for any other name. */
enum sb_measure sb_measure_find(const char *name);

/* A `check` for a key. */
bool sb_measure_check_name(const char *name, struct sb_error *error);

/* The set that `measure` names in a case or its record. */
unsigned sb_measures_wanted(const cJSON *definition);

/* What a record says of its command, or of the median among its `runs`; NaN where it says nothing.
 */
void sb_measures_read(const cJSON *record, double values[SB_MEASURE_COUNT]);

#endif
