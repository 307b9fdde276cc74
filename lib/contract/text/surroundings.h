/* What stands around a pattern's value in its line: the rest of its number, and its unit. */
#ifndef SB_CONTRACT_TEXT_SURROUNDINGS_H
#define SB_CONTRACT_TEXT_SURROUNDINGS_H

#include "contract/quantity/unit.h"

/* Zero is empty. */
struct sb_unit_memory {
    char rest[32];
    size_t length, unit_start, unit_length;
    /* Of a line such as "clat percentiles (msec):", for those below it that are indented more. */
    char block_unit[16];
    size_t block_indent;
};

/* Each line must pass here. */
void sb_unit_memory_see(struct sb_unit_memory *memory, struct sb_span line,
                        struct sb_converter *converter);

struct sb_surroundings {
    struct sb_span line;
    struct sb_span room;  /* the part of the line around the value that no other group has */
    struct sb_span value; /* within it */
    /* What the pattern spells out on each side. A comma that it names there separates two values;
     * one that a wildcard passes over may be part of the number. */
    const char *named_before, *named_after;
    const char *thousands;
    struct sb_converter *converter;
    struct sb_unit_memory *memory;
};

/* Widens the value to all of a duration, or of a number with separators. Returns false if it is a
 * part of a number in any other way: 12 or 5 out of 12,5, or 3 out of -3 or 3e-9. */
bool sb_surroundings_widen(struct sb_surroundings *around);

/* The unit after the value, or in a label such as "lat (usec):" before or above it; else empty. A
 * word that may be no unit counts only if it is known for one, or is the plural of something. */
struct sb_span sb_surroundings_unit(const struct sb_surroundings *around);

#endif
