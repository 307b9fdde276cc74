/* Units as tools print them, and how a figure in one becomes a figure in a metric's own. */
#ifndef SB_CONTRACT_QUANTITY_UNIT_H
#define SB_CONTRACT_QUANTITY_UNIT_H

#include "base/span.h"

enum sb_dimension {
    SB_DIMENSION_NONE, /* no word, or only a scale such as "k" */
    SB_DIMENSION_COUNT,
    SB_DIMENSION_TIME,
    SB_DIMENSION_DATA,
    SB_DIMENSION_ENERGY,
    SB_DIMENSION_POWER,
};

/* One side of the slash. Its size is base * 1024^binary * 10^tens seconds, bits or things. */
struct sb_unit_part {
    enum sb_dimension dimension;
    double base;
    int binary, tens;
    struct sb_span word, noun; /* the noun is the word without its prefix */
    bool is_known;
    bool is_loose;     /* "1.5G" or "MBytes": tools mean 1000 or 1024, as the metric's unit does */
    bool is_ambiguous; /* "mb": bits or bytes */
};

/* It points into its text. */
struct sb_unit {
    struct sb_span text;
    struct sb_unit_part top, bottom;
};

/* Any text is a unit. A word that is not known counts things. */
struct sb_unit sb_unit_read(struct sb_span text);

/* Whether it measures time, data, energy or power, or a rate of one of these. */
static inline bool sb_unit_is_physical(const struct sb_unit *unit)
{
    return unit->top.dimension > SB_DIMENSION_COUNT;
}

static inline bool sb_unit_is_rate(const struct sb_unit *unit)
{
    return unit->bottom.dimension == SB_DIMENSION_TIME;
}

static inline bool sb_unit_is_time(const struct sb_unit *unit)
{
    return unit->top.dimension == SB_DIMENSION_TIME;
}

/* Whether a whole number in this unit is exact, as a count of errors or bytes is. */
bool sb_unit_counts(const struct sb_unit *unit);

/* Whether the word is a scale and nothing else: "k", "Mi", "million". */
bool sb_unit_is_scale(struct sb_span word);

/* Whether it looks like the name of several things: "parsecs", but not "pass". */
bool sb_unit_is_plural(struct sb_span word);

struct sb_conversion {
    bool is_possible;
    bool is_unit; /* the text is known for a unit, and is no mere word */
    bool inverts; /* as from seconds an item to items a second; it comes first */
    int tens;
    double times, over;
};

static inline bool sb_conversion_is_none(const struct sb_conversion *conversion)
{
    return !conversion->tens && conversion->times == conversion->over && !conversion->inverts;
}

struct sb_conversion sb_unit_convert(const struct sb_unit *found, const struct sb_unit *wanted);

/* The same, remembering the few units that a file has. Set `wanted`, leave the rest zero. */
struct sb_converter {
    const struct sb_unit *wanted;
    struct sb_remembered_conversion {
        char text[23];
        unsigned char length;
        struct sb_conversion conversion;
    } remembered[16];
};

/* The text is not empty. The result is valid until the next call. */
const struct sb_conversion *sb_converter_get(struct sb_converter *converter, struct sb_span found);

#endif
