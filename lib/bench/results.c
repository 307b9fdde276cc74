#include "bench/results.h"

#include <stdlib.h>
#include <string.h>

#include "base/csv_write.h"
#include "base/table.h"
#include "base/units.h"

cJSON *sb_results_add_row(struct sb_results *results)
{
    if (!results->rows)
        results->rows = sb_json_array();
    return sb_json_add_object(results->rows, NULL);
}

static const char *cell_text(const cJSON *row, const struct sb_column *column)
{
    return sb_json_scalar_text(sb_json_get(row, column->name));
}

void sb_results_set_check(struct sb_results *results, cJSON *row, const struct sb_error *failure)
{
    sb_json_add_string(row, "check", failure ? "failed" : "passed");
    if (!failure || results->failed++)
        return;
    struct sb_text place = {0};
    sb_text_puts(&place, sb_json_get_string(row, "device"));
    for (const struct sb_column *column = results->columns; column->name; column++)
        if (column->coordinate)
            sb_text_printf(&place, ", %s %s", column->name, cell_text(row, column));
    results->failure = *failure;
    sb_error_prefix(&results->failure, "%s: the check failed", place.data);
    sb_text_release(&place);
}

void sb_row_write_csv(const struct sb_column *columns, const cJSON *row, FILE *stream)
{
    struct sb_csv_writer writer = {.stream = stream};
    /* No number is negative, so none is taken for a formula. */
    for (const struct sb_column *column = columns; column->name; column++)
        sb_csv_put_text(&writer, row ? cell_text(row, column) : column->name);
    sb_csv_end_row(&writer);
}

void sb_results_write_csv(const struct sb_results *results, FILE *stream)
{
    sb_row_write_csv(results->columns, NULL, stream);
    SB_JSON_EACH (row, results->rows)
        sb_row_write_csv(results->columns, row, stream);
}

static bool is_shown(const struct sb_results *results, const struct sb_column *column)
{
    SB_JSON_EACH (row, results->rows)
        if (column->heading && cell_text(row, column))
            return true;
    return false;
}

static void add_cell(struct sb_table *table, const cJSON *row, const struct sb_column *column)
{
    const char *text = cell_text(row, column);
    double value = sb_json_get_number(row, column->name);
    enum sb_style style = column->type == SB_COLUMN_TEXT ? SB_STYLE_PLAIN : SB_STYLE_RIGHT;
    if (!text)
        sb_table_add(table, style, "-");
    else if (column->type == SB_COLUMN_NUMBER)
        sb_table_add(table, style, "%s", sb_format_figure(value).text);
    else if (column->type == SB_COLUMN_SIZE)
        sb_table_add(table, style, "%s", sb_format_size((uint64_t)value).text);
    else if (strcmp(column->name, "check") == 0)
        sb_table_add(table, strcmp(text, "passed") == 0 ? SB_STYLE_GOOD : SB_STYLE_BAD, "%s", text);
    else
        sb_table_add(table, style, "%s", text);
}

void sb_results_write_devices(const struct sb_results *results, FILE *stream)
{
    const char *previous = "";
    SB_JSON_EACH (row, results->rows) {
        const char *device = sb_json_get_string(row, "device");
        const char *name = sb_json_get_string(row, "device_name");
        if (name && strcmp(device, previous) != 0)
            fprintf(stream, "%s: %s\n", device, sb_excerpt(name).text);
        previous = device;
    }
}

void sb_results_write_table(const struct sb_results *results, FILE *stream)
{
    struct sb_table table = {0};
    struct sb_column *shown = NULL;
    for (const struct sb_column *column = results->columns; column->name; column++) {
        if (!is_shown(results, column))
            continue;
        *SB_ARENA_PUSH(&table.arena, shown, table.columns) = *column;
        sb_table_add(&table, column->type == SB_COLUMN_TEXT ? SB_STYLE_PLAIN : SB_STYLE_RIGHT, "%s",
                     column->heading);
    }
    SB_JSON_EACH (row, results->rows)
        for (size_t i = 0; shown && i < table.columns; i++)
            add_cell(&table, row, &shown[i]);
    sb_results_write_devices(results, stream);
    sb_table_print(&table, stream);
    sb_table_release(&table);
}

void sb_results_release(struct sb_results *results)
{
    cJSON_Delete(results->rows);
    *results = (struct sb_results){0};
}
