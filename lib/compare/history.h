/* Each figure over a series of archives, and where it changed. docs/history.md gives the rules.
 *
 * Add the archives in any order, and then judge. Nothing here points into an archive, so each may
 * be closed once it is added. Texts come from users. */
#ifndef SB_COMPARE_HISTORY_H
#define SB_COMPARE_HISTORY_H

#include "compare/changes.h"
#include "compare/comparison_terms.h"

#define SB_HISTORY_THRESHOLD_PERCENT 2

struct sb_history_run {
    const char *name, *id; /* the path or URL, and the run id */
    const char *started_at, *finished_at;
    enum sb_campaign_status status;
    bool is_imported;
    size_t given;  /* how many archives were added before it, copies included */
    size_t number; /* once judged: its place in time, from 0 */
};

/* What the figures of one case have in common in one run. */
struct sb_history_case {
    const struct sb_history_run *run;
    const char *commit; /* of the checkout; "" if unknown */
    bool clean;
    struct sb_repetition typical; /* only the medians of its times and of the host's state */
};

/* Whatever must be alike for `compare` to judge two values of a figure. */
struct sb_history_terms {
    struct sb_history_setting {
        struct sb_machine machine;
        struct sb_case_terms terms;
        /* Kept for the next figure: the last case set beside it, and whether that was alike. */
        const struct sb_history_case *checked;
        bool is_alike;
    } * setting;
    struct sb_figure figure; /* without values */
};

struct sb_history_point {
    const struct sb_history_case *of;
    size_t terms;               /* the index in its figure's */
    struct sb_run_value judged; /* its value is the median */
    const double *values;
    const int64_t *repetitions;
    size_t count;
};

struct sb_history_figure {
    const char *platform, *case_id, *metric, *coordinate;
    struct sb_history_terms *terms; /* values are only set beside those of the same terms */
    size_t terms_count;
    struct sb_history_point *points; /* at least one; once judged, oldest first */
    size_t point_count;
    /* Once judged: under its newest terms, as struct sb_changes has it. */
    double least_step;
};

struct sb_history_change {
    const struct sb_history_figure *figure;
    struct sb_change found;
    /* The last on the old level, the first off it, and the first on the new one. */
    const struct sb_history_point *before, *first, *last;
    double ratio;      /* after over before; NaN unless they have the same sign */
    bool follows_host; /* it is not confirmed, since the host's own change could explain it */
};

/* The first run under other terms, given once for all figures of a platform that it concerns. */
struct sb_history_break {
    const char *platform, *what;
    const struct sb_history_case *before, *first;
    size_t figure_count;
    /* The one that got worse by most from the run before, or NULL, and by what factor. */
    const struct sb_history_figure *worst;
    double jump;
};

enum sb_history_verdict {
    SB_HISTORY_PASSED,
    SB_HISTORY_REGRESSED,
    SB_HISTORY_UNDECIDED, /* no figure has enough runs */
};

/* Set `threshold_percent`, and leave the rest zero. */
struct sb_history {
    double threshold_percent;
    struct sb_history_run **runs; /* once judged, oldest first */
    size_t run_count, copy_count;
    struct sb_strings unfinished; /* the names of archives that were left out for that */
    struct sb_history_figure *figures;
    size_t figure_count;

    /* The rest is set by sb_history_judge. */
    struct sb_history_change *changes; /* those that stand first, the unconfirmed last; by time */
    size_t change_count;
    struct sb_history_break *breaks;
    size_t break_count;
    size_t judged_count; /* the figures that have enough runs under some terms */
    enum sb_history_verdict verdict;

    struct sb_dictionary run_numbers, figure_numbers;
    struct sb_arena *kept; /* of the inputs that brought new terms */
    size_t kept_count;
    struct sb_arena arena;
};

/* An archive on its way in. Any thread may read one, while another adds. */
struct sb_history_input {
    const struct sb_evidence *evidence;
    struct sb_history_setting **settings; /* by host and case */
    struct sb_arena arena;
};

/* Release its arena either way, after any sb_history_add. */
bool sb_history_input_read(struct sb_history_input *input, const struct sb_evidence *evidence,
                           struct sb_error *error);

/* A copy of an archive that is there already is only counted. */
void sb_history_add(struct sb_history *history, struct sb_history_input *input);

/* Adds what keeps `compare` from judging the two, as "what: before -> after". */
void sb_history_terms_compare(const struct sb_history_terms *a, const struct sb_history_terms *b,
                              struct sb_text *bar);

/* Once, after the last archive. */
void sb_history_judge(struct sb_history *history);

/* The part of that which doubts some of one figure's changes under one set of terms, oldest first.
 */
void sb_history_allow_for_drift(struct sb_history_change *changes, size_t count);

void sb_history_release(struct sb_history *history);

/* How many of the newest runs lack the figure. */
size_t sb_history_runs_missed(const struct sb_history *history,
                              const struct sb_history_figure *figure);

/* Adds one sentence: "Failed: 1 of 14 figures stands worse than before." No text of a user's. */
void sb_history_add_summary(const struct sb_history *history, struct sb_text *text);

/* "regressed", "repaired", "improved", "host" or "unconfirmed". */
const char *sb_history_change_state(const struct sb_history_change *change);

/* "+12.5%", or without a ratio "0 to 3". */
struct sb_excerpt sb_history_change_size(const struct sb_history_change *change);

void sb_history_write_text(const struct sb_history *history, bool all, FILE *stream);
void sb_history_write_markdown(const struct sb_history *history, bool all, FILE *stream);
void sb_history_write_csv(const struct sb_history *history, FILE *stream);

/* As results-schema/history.schema.json has it. The caller deletes it. */
cJSON *sb_history_describe(const struct sb_history *history);

#endif
