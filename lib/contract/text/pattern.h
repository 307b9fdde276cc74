/* A pattern's groups, and what its text tells about the lines that it is meant for. */
#ifndef SB_CONTRACT_TEXT_PATTERN_H
#define SB_CONTRACT_TEXT_PATTERN_H

#include "base/text.h"
#include "contract/text/regex.h"

/* What a match of the loose pattern needed. */
enum {
    SB_MARK_NUMBER = 'N',
    SB_MARK_UNIT = 'U',
};

/* A literal character, a class, an assertion or a parenthesis, with its repeat. */
struct sb_pattern_item {
    struct sb_span text;
    uint32_t group; /* the outermost capturing group that it belongs to, or 0 */
    uint32_t opens; /* the number of the group, if it is the parenthesis that opens one */
    size_t depth;   /* in groups of any kind; their parentheses are outside */
};

struct sb_pattern {
    const char *text;
    /* The named groups, and the others that lie in no group, in the order of their numbers. */
    struct sb_pattern_group {
        const char *name; /* or NULL */
        uint32_t number;
    } * groups;
    size_t group_count;
    struct sb_pattern_item *items; /* none if its syntax is too unusual to follow */
    size_t item_count;

    /* The rest is from sb_pattern_study. */
    /* It matches what `text` does. With a mark, it also matches where a number or unit is printed
     * in another way than `text` foresees. NULL if there is no such way. */
    const char *loose;
    const char *careful, *careful_loose; /* see struct sb_regex */
    const char *word;                    /* the first that it spells out, but for units; or NULL */
    struct sb_span whole_unit;           /* `unit`, with any slash and what follows it */
    const char *unit;                    /* the word that it spells after the value, or NULL */
    bool has_punctuation, has_wildcard_run;
    /* What it spells out on each side of the value, up to the nearest wildcard. */
    const char *named_before, *named_after;
};

/* The pattern lives in the arena, and points to `text`. */
struct sb_pattern *sb_pattern_read(const char *text, struct sb_arena *arena,
                                   struct sb_error *error);

void sb_pattern_study(struct sb_pattern *pattern, uint32_t value_group, struct sb_arena *arena);

#endif
