#include <inttypes.h>
#include <unistd.h>

#include "contract/judge.h"

enum {
    STAT_BLOCK_BYTES = 512,
    INLINE_BYTES = 4096, /* a file system may keep this much without counting a block */
};

void sb_artifact_judge_init(struct sb_artifact_judge *judge, const struct sb_artifact *artifact,
                            struct sb_judgement *judgement)
{
    const struct sb_location *location = &artifact->location;
    *judge = (struct sb_artifact_judge){
        .artifact = artifact,
        .findings = {judgement, location->name,
                     .run_time_only = location->origin == SB_ORIGIN_EXTERNAL,
                     .hint = artifact->hint},
        .holes = {judgement, location->name, .run_time_only = true},
    };
}

/* Each test misses some: not every file system reports holes, and blocks may lie past the end. */
static bool has_holes(int fd, const struct stat *status)
{
    off_t hole = lseek(fd, 0, SEEK_HOLE);
    return (hole >= 0 && hole < status->st_size) ||
           status->st_blocks * STAT_BLOCK_BYTES + INLINE_BYTES < status->st_size;
}

void sb_artifact_judge_file(struct sb_artifact_judge *judge, int fd, bool at_run_time)
{
    const struct sb_artifact *artifact = judge->artifact;
    struct stat status;
    if (fstat(fd, &status) != 0) {
        sb_findings_add(&judge->findings, "the file's size cannot be read");
        return;
    }
    if ((uint64_t)status.st_size < artifact->min_bytes)
        sb_findings_add(&judge->findings, "the file has %jd bytes, but 'min_bytes' is %" PRIu64,
                        (intmax_t)status.st_size, artifact->min_bytes);
    if (at_run_time && !artifact->may_be_sparse && has_holes(fd, &status))
        sb_findings_add(&judge->holes, "the file is sparse, so reading it would not reach the "
                                       "device; write data to every block");
}

static void report_breach(struct sb_artifact_judge *judge, const struct sb_rule *rule,
                          const struct sb_rows *rows, enum sb_breach breach)
{
    struct sb_text *text = sb_rows_begin_finding(rows, rule->slot, &judge->findings);
    if (!text)
        return;
    sb_rule_explain(rule, &rows->values[rule->slot], breach, text);
    sb_findings_end(&judge->findings);
}

static inline bool check_value(struct sb_artifact_judge *judge, const struct sb_rule *rule,
                               const struct sb_rows *rows)
{
    enum sb_breach breach = sb_rule_check(rule, &rows->values[rule->slot]);
    if (breach)
        report_breach(judge, rule, rows, breach);
    return !breach;
}

/* 1 and 1.0 are the same number, and all unavailable values are alike. No text starts with a tag,
 * since no UTF-8 has such bytes. */
static void add_to_key(struct sb_text *key, const struct sb_rule *rule, struct sb_value *value)
{
    bool numeric = sb_rule_is_numeric(rule) || value->kind == SB_VALUE_NUMBER;
    if (rule->nullable && sb_value_is_unavailable(value, sb_rule_is_numeric(rule))) {
        sb_dictionary_add_part(key, "\xfd", 1);
    } else if (numeric && sb_value_is_number(value)) {
        bool has_rest = value->number.rest != 0;
        unsigned char tagged[1 + sizeof value->number] = {has_rest ? 0xff : 0xfe};
        memcpy(tagged + 1, &value->number, sizeof value->number);
        sb_dictionary_add_part(key, tagged, has_rest ? sizeof tagged : 1 + sizeof(double));
    } else {
        sb_dictionary_add_part(key, value->text, value->length);
    }
}

/* A record of a single list is known by its index, and any other row by its line. */
static bool has_index(const struct sb_rows *rows)
{
    const char *records = rows->source->layout.records;
    return records && rows->index != SB_NO_INDEX && !strchr(records, '*');
}

static void report_repeat(struct sb_artifact_judge *judge, const struct sb_rows *rows,
                          uint64_t earlier)
{
    const struct sb_artifact *artifact = judge->artifact;
    struct sb_text *text = sb_findings_begin(&judge->findings);
    if (!text)
        return;
    sb_rows_add_place(rows, text);
    for (size_t i = 0; i < artifact->unique_count; i++) {
        const struct sb_rule *rule = &artifact->columns[artifact->unique[i]];
        const struct sb_value *value = &rows->values[rule->slot];
        sb_text_printf(text, "%s %s=%s", i ? "," : ":", sb_excerpt(rule->name).text,
                       sb_excerpt_bytes(value->text, value->length).text);
    }
    sb_text_printf(text, " is a duplicate of %s %" PRIu64 ", but must be unique",
                   has_index(rows) ? "record" : "line", earlier);
    sb_findings_end(&judge->findings);
}

/* Before the rules are checked, so that they hide the wait for a large table. */
static void take_key(struct sb_artifact_judge *judge, const struct sb_rows *rows)
{
    const struct sb_artifact *artifact = judge->artifact;
    judge->key.length = 0;
    for (size_t i = 0; i < artifact->unique_count; i++) {
        const struct sb_rule *rule = &artifact->columns[artifact->unique[i]];
        add_to_key(&judge->key, rule, &rows->values[rule->slot]);
    }
    sb_dictionary_prefetch(&judge->repeats.seen, judge->key.data, judge->key.length);
}

static void check_unique(struct sb_artifact_judge *judge, const struct sb_rows *rows)
{
    uint64_t earlier =
        sb_repeats_note(&judge->repeats, &judge->key, has_index(rows) ? rows->index : rows->line);
    if (earlier != SB_NO_INDEX)
        report_repeat(judge, rows, earlier);
}

void sb_artifact_judge_row(struct sb_artifact_judge *judge, const struct sb_rows *rows)
{
    const struct sb_artifact *artifact = judge->artifact;
    if (!artifact->has_rows || !sb_rows_match(rows, &artifact->filter, &judge->findings))
        return;
    judge->row_count++;
    if (artifact->unique_count)
        take_key(judge, rows);
    bool sound = true;
    for (size_t i = 0; i < artifact->column_count; i++)
        sound &= check_value(judge, &artifact->columns[i], rows);
    if (sound && artifact->unique_count)
        check_unique(judge, rows);
}

static void check_field(struct sb_artifact_judge *judge, const struct sb_rule *rule,
                        const struct sb_rows *rows)
{
    struct sb_value *value = &rows->values[rule->slot], *other = &rows->values[rule->equals_slot];
    if (!check_value(judge, rule, rows) || !rule->equals || sb_value_equals(value, other))
        return;
    struct sb_text *text = sb_rows_begin_finding(rows, rule->slot, &judge->findings);
    if (!text)
        return;
    sb_value_describe(value, text);
    sb_text_printf(text, ", but must equal '%s', which ", sb_excerpt(rule->equals).text);
    sb_value_describe(other, text);
    sb_findings_end(&judge->findings);
}

void sb_artifact_judge_end(struct sb_artifact_judge *judge, const struct sb_rows *rows)
{
    for (size_t i = 0; i < judge->artifact->field_count; i++)
        check_field(judge, &judge->artifact->fields[i], rows);
    if (judge->artifact->has_rows)
        sb_row_count_check(&judge->artifact->rows, judge->row_count, judge->artifact->filter.count,
                           &judge->findings);
    sb_repeats_release(&judge->repeats);
}

void sb_artifact_judge_deliver(struct sb_artifact_judge *judge)
{
    sb_findings_deliver(&judge->findings);
    sb_findings_deliver(&judge->holes);
    sb_repeats_release(&judge->repeats);
    sb_text_release(&judge->key);
}
