/* Evidence B judged against a baseline A, figure by figure. docs/compare.md gives the rules. */
#ifndef SB_COMPARE_COMPARISON_H
#define SB_COMPARE_COMPARISON_H

#include "archive/ab_notes.h"
#include "compare/ratio.h"
#include "evidence/evidence.h"

/* Worst first. */
enum sb_comparison_verdict {
    SB_COMPARISON_REGRESSED,
    SB_COMPARISON_MISSING,
    SB_COMPARISON_INCOMPARABLE,
    SB_COMPARISON_INCONCLUSIVE,
    SB_COMPARISON_IMPROVED,
    SB_COMPARISON_SAME,
    SB_COMPARISON_VERDICT_COUNT,
};
extern const char *const sb_comparison_verdict_names[SB_COMPARISON_VERDICT_COUNT];

struct sb_comparison_options {
    double threshold_percent;
    /* A name in A and its partner in B, to compare only those; NULL pairs all equal names. Both
     * names of cases may hold one `*`. */
    const char *platforms[2], *cases[2];
    struct sb_strings allow_missing; /* globs */
    bool allow_unjudged, across_hardware, require_settled;
};

struct sb_comparison_row {
    const char *platform, *case_id; /* as B names them */
    const char *baseline_platform, *baseline_case_id;
    const char *metric, *coordinate, *unit; /* "" for a case without figures */
    bool higher_is_better;
    const struct sb_figure *a, *b; /* each repetition's value; either may be NULL */
    double threshold_percent;
    /* Both centres, the ratio and its intervals; NaN where there is none. */
    struct sb_ratio estimate;
    enum sb_comparison_verdict verdict;
    const char *reason; /* "" for none */
    bool fails;         /* it fails the comparison, under these options */
    bool only_explains; /* its verdict decides nothing */
};

/* A difference between the two sides, given once for all hosts that have it. */
struct sb_comparison_change {
    const char *what, *before, *after;
    const char *case_id;  /* NULL unless it is a case's */
    const char *platform; /* the first that has it; NULL if it is the campaign's */
    size_t platform_count;
};

/* Zero is empty. It points into the evidence and the options' strings. Texts come from users. */
struct sb_comparison {
    const struct sb_evidence *a, *b;
    struct sb_comparison_options options;
    struct sb_comparison_row
        *rows; /* those that fail first, then by verdict, then the worst ratio */
    size_t row_count;
    size_t counts[SB_COMPARISON_VERDICT_COUNT];
    size_t family;  /* the rows that the intervals are corrected for */
    size_t matched; /* the rows with a figure on both sides */
    size_t failing;
    size_t undecided;             /* inconclusive rows that count, but do not fail */
    size_t drifted;               /* rows that are inconclusive because the host changed */
    bool passed;                  /* no row fails, and one at least is matched */
    const struct sb_ab_notes *ab; /* NULL unless A and B are the two sides of one `ab` */
    struct sb_comparison_change *changes;
    size_t change_count;
    struct sb_strings warnings; /* sentences, to show beside the verdict */
    struct sb_arena arena;
};

/* `a` and `b` are the same for two cases or platforms of one campaign. A name in the options that
 * the evidence lacks is an SB_ERROR_INPUT. Release the comparison either way. */
bool sb_comparison_make(struct sb_comparison *comparison, const struct sb_evidence *a,
                        const struct sb_evidence *b, const struct sb_comparison_options *options,
                        struct sb_error *error);
void sb_comparison_release(struct sb_comparison *comparison);

/* Whether it passed, but leaves a regression open. */
bool sb_comparison_is_undecided(const struct sb_comparison *comparison);

/* Adds one sentence: "Failed: 2 regressed, 14 same." It holds no text of a user's. */
void sb_comparison_add_summary(const struct sb_comparison *comparison, struct sb_text *text);

/* For people, each shows the first rows of a long comparison unless `all` is set. */
void sb_comparison_write_text(const struct sb_comparison *comparison, bool all, FILE *stream);
void sb_comparison_write_markdown(const struct sb_comparison *comparison, bool all, FILE *stream);

/* As results-schema/compare.schema.json has it. The caller deletes it. */
cJSON *sb_comparison_describe(const struct sb_comparison *comparison);

#endif
