/* A contract as it is held after reading.
 *
 * Artifacts and metrics that read one file in the same way share a source, so that the file is
 * parsed once for all of them. Each asks its source for slots, and gets their values row by row. */
#ifndef SB_CONTRACT_MODEL_H
#define SB_CONTRACT_MODEL_H

#include "contract/contract.h"
#include "contract/quantity/unit.h"
#include "contract/row_rules.h"
#include "contract/rule.h"
#include "contract/text/pattern.h"

enum {
    SB_CONTRACT_MAX_ENTRIES = 1000, /* artifacts, and metrics */
};

enum sb_origin {
    SB_ORIGIN_STDOUT, /* these two index `log_cut` */
    SB_ORIGIN_STDERR,
    SB_ORIGIN_WORK,
    SB_ORIGIN_EXTERNAL,
};

struct sb_location {
    enum sb_origin origin;
    const char *name; /* as the contract spells it */
    const char *path; /* without "." parts or repeated slashes */
};

enum sb_format {
    SB_FORMAT_NONE, /* the file has no rows or fields */
    SB_FORMAT_CSV,
    SB_FORMAT_JSON,
    SB_FORMAT_TEXT,
};

/* The key `format`. */
enum sb_stated_format {
    SB_STATED_CSV,
    SB_STATED_JSON,
    SB_STATED_JSON_LINES,
    SB_STATED_TEXT,
    SB_STATED_NONE,
};
extern const char *const sb_stated_formats[];

/* A pattern, and the slot that each of its groups fills. Groups of one name share theirs. */
struct sb_bound_pattern {
    struct sb_pattern *pattern;
    struct sb_binding {
        uint32_t group;
        size_t slot;
        bool is_named;
    } * bindings;
    size_t count;
    bool is_guess; /* a heading that the contract does not name */
};

/* What a match gives the slot. The text is NULL if none of its groups took part. */
static inline struct sb_span sb_bound_group(const struct sb_bound_pattern *bound,
                                            const struct sb_regex *regex, size_t slot)
{
    struct sb_span found = {0};
    for (size_t i = 0; i < bound->count && !found.text; i++)
        if (bound->bindings[i].slot == slot)
            found = sb_regex_group(regex, bound->bindings[i].group);
    return found;
}

struct sb_text_layout {
    struct sb_bound_pattern row, *headings;
    size_t heading_count;
    size_t value_slot, unit_slot;
    size_t ordinal_slot; /* for which of its line's matches a row is; or SB_NOT_FOUND */
    const struct sb_unit *unit;
    bool is_exact, looks_for_unit;
    bool continues; /* though it is anchored, with \G */
};

struct sb_layout {
    enum sb_format format;
    const char *delimiter; /* for CSV: one byte */
    int64_t skip_lines;
    const char *skip_until, *thousands; /* or NULL */
    const char *records;                /* for JSON: the pointer to the rows, or NULL */
    bool is_lines;                      /* the file may hold several JSON documents */
    struct sb_text_layout *text;
};

enum sb_reach {
    SB_REACH_ROW,
    SB_REACH_DOCUMENT, /* a field */
    SB_REACH_OUTSIDE,  /* a column that lies on the way to the records: "$/..." */
};

struct sb_slot {
    const char *name; /* a column, a key of each record, a pointer, or a group's name */
    enum sb_reach reach;
    bool optional;      /* a CSV header may lack it */
    bool is_guess;      /* the contract does not name it */
    bool takes_members; /* its pointer ends in a star */
};

struct sb_source {
    struct sb_location location;
    struct sb_layout layout;
    struct sb_slot *slots;
    size_t slot_count;
    struct sb_dictionary columns; /* from sb_column_key; the numbers are those of the slots */
    bool has_field_rules;
    struct sb_source *next;
};

/* `where` and `except`: a row is kept if it meets every condition. */
struct sb_filter {
    struct sb_condition {
        size_t slot;
        struct sb_value_set values;
        bool excludes;
    } * conditions;
    size_t count;
};

/* `when` and `unless`; each may be NULL. */
struct sb_line_condition {
    const char *when, *unless;
};

struct sb_artifact {
    struct sb_location location;
    struct sb_layout layout;
    enum sb_stated_format stated_format;
    struct sb_source *source;
    struct sb_line_condition gate;
    const char *hint;
    uint64_t min_bytes;
    bool may_be_sparse;
    struct sb_strings must, never;

    struct sb_rule *fields;
    size_t field_count;

    bool has_rows;
    const cJSON *where, *except;
    struct sb_filter filter;
    struct sb_rule *columns;
    size_t column_count;
    struct sb_dictionary column_keys; /* the numbers are those of `columns` */
    struct sb_row_count rows;
    size_t *unique; /* indexes of `columns` */
    size_t unique_count;
};

static inline bool sb_artifact_has_lines(const struct sb_artifact *artifact)
{
    return artifact->must.count || artifact->never.count;
}

/* When a column is taken to hold the unit of a metric's value. */
enum sb_unit_claim {
    SB_UNIT_SURE,
    SB_UNIT_IF_IT_FITS,
    SB_UNIT_IF_IT_FITS_OR_PHYSICAL, /* or the metric is a time, a size or the like */
    SB_UNIT_IF_ALONE,               /* or if it fits: the row has no other number to describe */
};

struct sb_contract_axis {
    const char *name;
    size_t *slots; /* the first that a row has counts */
    size_t slot_count;
    bool may_lack, is_unique;
    bool tells_apart; /* it is shown only where rows would else have the same coordinate */
};

struct sb_metric {
    const char *name, *unit, *better;
    const char *artifact;
    struct sb_source *source;
    struct sb_line_condition gate;
    struct sb_filter filter;
    size_t slot;
    bool nullable; /* its column's rule admits values that are unavailable */
    bool is_optional;
    struct sb_bounds bounds;
    struct sb_row_count rows;

    struct sb_unit measure; /* `unit`, as read */
    bool counts;            /* a whole number of it is exact */
    struct sb_span from_unit;
    struct sb_unit_source {
        size_t slot;
        enum sb_unit_claim claim;
    } * unit_sources; /* the first that applies counts */
    size_t unit_source_count;
    bool has_unit_column;
    size_t
        rival_slot; /* where a row has this, its `time_unit` is not the metric's; or SB_NOT_FOUND */

    struct sb_contract_axis *axes;
    size_t axis_count;
    bool has_unique;
};

struct sb_contract {
    struct sb_artifact *artifacts;
    size_t artifact_count;
    struct sb_metric *metrics;
    size_t metric_count;
    bool repeats_names; /* some metric has several entries */
    unsigned measures;  /* the set that `measure` names */
    struct sb_bounds measure_bounds[SB_MEASURE_COUNT];
    struct sb_source *sources;
    struct sb_arena arena;
};

/* source.c: what artifacts and metrics have in common. */

/* Either may be NULL. */
static inline bool sb_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

struct sb_location sb_location_of(const char *name, bool external, struct sb_arena *arena);
bool sb_location_equal(const struct sb_location *a, const struct sb_location *b);

/* Finds or adds the source that reads the file so. */
struct sb_source *sb_source_for(struct sb_contract *contract, const struct sb_location *location,
                                const struct sb_layout *layout);

/* Replaces `key` by what identifies a column: CSV ignores letter case, and in a record "a" is the
 * same as "/a". */
void sb_column_key(enum sb_format format, struct sb_span name, struct sb_text *key);

/* Each finds or adds a slot. A bad name is a fault at `node`. */
size_t sb_source_column(struct sb_source *source, const char *name, bool optional,
                        const cJSON *node, struct sb_faults *faults);
size_t sb_source_field(struct sb_source *source, const char *pointer, const cJSON *node,
                       struct sb_faults *faults);

size_t sb_source_guess(struct sb_source *source, const char *name, bool is_field);

/* The slot of a CSV file's heading, or SB_NOT_FOUND. */
size_t sb_source_find_column(const struct sb_source *source, struct sb_span heading);

void sb_filter_read(struct sb_filter *filter, const cJSON *where, const cJSON *except,
                    struct sb_source *source, struct sb_faults *faults);

bool sb_label_check(const char *text, struct sb_error *error);

bool sb_delimiter_check(const char *delimiter, struct sb_error *error);

/* Reports each of `keys`, which ends with NULL, that the object has, as "'KEY' WHY". */
void sb_refuse_keys(const cJSON *object, const char *const *keys, const char *why,
                    struct sb_faults *faults);

/* read_artifact.c and read_metric.c: each fills a zeroed entry. Artifacts are read first. */

void sb_artifact_read(struct sb_contract *contract, struct sb_artifact *artifact, const cJSON *node,
                      struct sb_faults *faults);
void sb_metric_read(struct sb_contract *contract, struct sb_metric *metric, const cJSON *node,
                    struct sb_faults *faults);

/* The parts of a metric, in read_axes.c, read_pattern.c and read_neighbours.c. It has its source.
 */

struct sb_contract_axis *sb_metric_add_axis(struct sb_metric *metric, const char *name, size_t slot,
                                            bool tells_apart);
void sb_metric_read_axes(struct sb_metric *metric, const cJSON *columns, bool tells_apart,
                         struct sb_faults *faults);
void sb_metric_read_unique(struct sb_metric *metric, const cJSON *unique, struct sb_faults *faults);
void sb_metric_read_pattern(struct sb_metric *metric, const char *pattern,
                            const struct sb_strings *headings, const cJSON *node,
                            struct sb_faults *faults);
void sb_metric_guess_units(struct sb_metric *metric);
void sb_metric_guess_scopes(struct sb_metric *metric);

static inline void sb_metric_add_unit_source(struct sb_metric *metric, size_t slot,
                                             enum sb_unit_claim claim)
{
    *SB_ARENA_PUSH(metric->source->columns.arena, metric->unit_sources, metric->unit_source_count) =
        (struct sb_unit_source){slot, claim};
}

/* The rule of a column, or NULL. */
const struct sb_rule *sb_artifact_column(const struct sb_artifact *artifact, const char *name);

#endif
