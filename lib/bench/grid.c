#include "bench/grid.h"

#include <string.h>

/* The rows of one grid. */
struct span {
    const cJSON *first, *end;
};

static bool holds(const cJSON *row, const char *column, const char *text)
{
    return strcmp(sb_json_get_text(row, column), text) == 0;
}

static bool agree(const cJSON *a, const cJSON *b, const char *column)
{
    return holds(a, column, sb_json_get_text(b, column));
}

static struct sb_strings list_values(struct span span, const char *column, struct sb_arena *arena)
{
    struct sb_strings values = {0};
    for (const cJSON *row = span.first; row != span.end; row = row->next)
        if (!sb_strings_contain(&values, sb_json_get_text(row, column)))
            sb_strings_add(&values, sb_json_get_text(row, column), arena);
    return values;
}

static void add_cell(struct sb_table *table, const struct sb_grid *grid, struct span span,
                     const char *policy, const char *binding)
{
    const struct sb_grid_mark *worst = NULL;
    bool differ = false, failed = false;
    for (const cJSON *row = span.first; row != span.end; row = row->next) {
        if (!holds(row, "policy", policy) || !holds(row, "binding", binding))
            continue;
        const struct sb_grid_mark *mark = grid->marks;
        while (mark[1].value && !holds(row, grid->value_column, mark->value))
            mark++;
        differ |= worst && mark != worst;
        failed |= holds(row, "check", "failed");
        if (!worst || mark > worst)
            worst = mark;
    }
    if (worst)
        sb_table_add(table, failed ? SB_STYLE_BAD : worst->style, "%s%s%s", worst->text,
                     differ ? "*" : "", failed ? "!" : "");
    else
        sb_table_add(table, SB_STYLE_PLAIN, " ");
}

static void write_span(const struct sb_grid *grid, struct span span, FILE *stream)
{
    struct sb_table table = {0};
    struct sb_strings bindings = list_values(span, "binding", &table.arena);
    struct sb_strings policies = list_values(span, "policy", &table.arena);
    table.columns = 1 + bindings.count;
    sb_table_add(&table, SB_STYLE_PLAIN, "%s, %s", sb_json_get_text(span.first, "device"),
                 sb_json_get_text(span.first, grid->title_column));
    for (size_t i = 0; i < bindings.count; i++)
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", bindings.items[i]);
    for (size_t line = 0; line < policies.count; line++) {
        sb_table_add(&table, SB_STYLE_PLAIN, "%s", policies.items[line]);
        for (size_t i = 0; i < bindings.count; i++)
            add_cell(&table, grid, span, policies.items[line], bindings.items[i]);
    }
    fputc('\n', stream);
    sb_table_print(&table, stream);
    sb_table_release(&table);
}

void sb_grid_write(const struct sb_grid *grid, const struct sb_results *results, FILE *stream)
{
    sb_results_write_devices(results, stream);
    for (struct span span = {sb_json_first(results->rows), NULL}; span.first;
         span.first = span.end) {
        span.end = span.first->next;
        while (span.end && agree(span.first, span.end, "device") &&
               agree(span.first, span.end, grid->title_column))
            span.end = span.end->next;
        write_span(grid, span, stream);
    }
}
