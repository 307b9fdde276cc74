#include "contract/rows.h"

#include <inttypes.h>

void sb_rows_add_place(const struct sb_rows *rows, struct sb_text *text)
{
    bool is_listed = rows->source->layout.records && rows->index != SB_NO_INDEX;
    sb_text_printf(text, "line %" PRIu64, rows->line);
    if (is_listed || rows->path.length)
        sb_text_printf(text, ", record %s",
                       sb_excerpt_bytes(sb_text_string(&rows->path), rows->path.length).text);
    if (is_listed)
        sb_text_printf(text, "/%" PRIu64, rows->index);
}

void sb_rows_report_malformed(struct sb_rows *rows, const char *format, ...)
{
    struct sb_text *text = sb_findings_begin(rows->faults);
    rows->has_malformed = true;
    if (!text)
        return;
    sb_rows_add_place(rows, text);
    sb_text_puts(text, ": ");
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(text, format, arguments);
    va_end(arguments);
    sb_findings_end(rows->faults);
}

struct sb_text *sb_rows_begin_finding(const struct sb_rows *rows, size_t slot,
                                      struct sb_findings *findings)
{
    const struct sb_slot *named = &rows->source->slots[slot];
    struct sb_text *text = sb_findings_begin(findings);
    if (!text)
        return NULL;
    bool is_field = named->reach == SB_REACH_DOCUMENT;
    if (!is_field)
        sb_rows_add_place(rows, text);
    if (!*named->name && rows->source->layout.text)
        sb_text_puts(text, ": the value ");
    else
        sb_text_printf(text, "%s '%s' ", is_field ? "field" : ":", sb_excerpt(named->name).text);
    return text;
}

bool sb_rows_check_plain(const struct sb_rows *rows, size_t slot, struct sb_findings *findings)
{
    if (sb_value_is_plain(&rows->values[slot]))
        return true;
    struct sb_text *text = sb_rows_begin_finding(rows, slot, findings);
    if (text) {
        sb_value_explain_not_plain(&rows->values[slot], text);
        sb_findings_end(findings);
    }
    return false;
}

bool sb_rows_match(const struct sb_rows *rows, const struct sb_filter *filter,
                   struct sb_findings *findings)
{
    for (size_t i = 0; i < filter->count; i++) {
        const struct sb_condition *condition = &filter->conditions[i];
        struct sb_value *value = &rows->values[condition->slot];
        struct sb_value empty = {SB_VALUE_STRING, .text = ""};
        bool is_listed = sb_value_set_has(&condition->values, value->kind ? value : &empty);
        if (is_listed != condition->excludes)
            continue;
        if (!is_listed && value->kind != SB_VALUE_ABSENT)
            sb_rows_check_plain(rows, condition->slot, findings);
        return false;
    }
    return true;
}
