#include <inttypes.h>
#include <string.h>

#include "contract/advice.h"
#include "contract/lines.h"
#include "contract/rows.h"

/* Finds the cell of each slot. */
static bool read_header(struct sb_rows *rows, struct sb_csv_reader *csv, size_t *cells,
                        struct sb_error *error)
{
    const struct sb_source *source = rows->source;
    if (!sb_lines_seek_start(rows->stream, &source->layout, &csv->lines.number, error))
        return false;
    if (!sb_csv_read(csv, error) ||
        !(csv->cell_count ||
          SB_FAIL(error, SB_ERROR_EVIDENCE, "the file is empty%s; it needs a header and rows",
                  source->layout.skip_lines ? " after 'skip_lines'" : ""))) {
        sb_advise_on_broken_header(rows, csv, error);
        return false;
    }
    for (size_t slot = 0; slot < source->slot_count; slot++)
        cells[slot] = SB_NOT_FOUND;
    for (size_t i = 0; i < csv->cell_count; i++) {
        size_t slot = sb_source_find_column(source, csv->cells[i]);
        if (slot != SB_NOT_FOUND && cells[slot] != SB_NOT_FOUND && !source->slots[slot].is_guess)
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "line %" PRIu64 ": the header has the column '%s' twice, as cells %zu "
                           "and %zu; rename one of them",
                           csv->line, sb_excerpt(source->slots[slot].name).text, cells[slot] + 1,
                           i + 1);
        if (slot != SB_NOT_FOUND)
            cells[slot] = i;
    }
    struct sb_strings missing = {0};
    for (size_t slot = 0; slot < source->slot_count; slot++)
        if (cells[slot] == SB_NOT_FOUND && !source->slots[slot].optional)
            sb_strings_add(&missing, source->slots[slot].name, &rows->arena);
    if (missing.count)
        sb_advise_on_header(rows, csv, &missing, error);
    return !missing.count;
}

static struct sb_span *copy_row(const struct sb_csv_reader *csv, struct sb_arena *arena)
{
    struct sb_span *copy = sb_arena_alloc(arena, csv->cell_count, sizeof *copy);
    for (size_t i = 0; i < csv->cell_count; i++)
        copy[i] = (struct sb_span){sb_arena_copy(arena, csv->cells[i].text, csv->cells[i].length),
                                   csv->cells[i].length};
    return copy;
}

/* A tool that appends to its file may write the header again, which must not count as a row. */
static bool check_row(const struct sb_csv_reader *csv, const struct sb_span *header,
                      struct sb_error *error)
{
    if (!sb_csv_check_width(csv, error))
        return false;
    for (size_t i = 0; i < csv->cell_count; i++)
        if (csv->cells[i].length != header[i].length ||
            memcmp(csv->cells[i].text, header[i].text, header[i].length) != 0)
            return true;
    return SB_FAIL(error, SB_ERROR_EVIDENCE,
                   "line %" PRIu64 " repeats the header; write the header once", csv->line);
}

/* The slots that the header has, and the cell of each. */
struct columns {
    struct column {
        size_t slot, cell;
    } * items;
    size_t count;
    bool has_guess;
};

static struct columns list_columns(struct sb_rows *rows, const size_t *cells)
{
    struct columns columns = {0};
    for (size_t slot = 0; slot < rows->source->slot_count; slot++) {
        rows->values[slot].numbers_beside = &rows->number_count;
        if (cells[slot] == SB_NOT_FOUND)
            continue;
        *SB_ARENA_PUSH(&rows->arena, columns.items, columns.count) =
            (struct column){slot, cells[slot]};
        columns.has_guess |= rows->source->slots[slot].is_guess;
    }
    return columns;
}

static void take_row(struct sb_rows *rows, const struct sb_csv_reader *csv,
                     const struct columns *columns)
{
    struct sb_number unused;
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        struct sb_span cell = sb_span_trim(csv->cells[column->cell]);
        sb_value_init(&rows->values[column->slot], SB_VALUE_CELL, cell.text, cell.length);
    }
    rows->number_count = 0;
    for (size_t i = 0; columns->has_guess && rows->number_count < 2 && i < csv->cell_count; i++)
        rows->number_count +=
            sb_number_parse(csv->cells[i].text, csv->cells[i].length, &unused) != 0;
    rows->line = csv->line;
    rows->take_row(rows);
}

bool sb_rows_read_csv(struct sb_rows *rows, struct sb_error *error)
{
    size_t *cells = sb_arena_alloc(&rows->arena, rows->source->slot_count, sizeof *cells);
    struct sb_csv_reader csv;
    sb_csv_reader_init(&csv, rows->stream, *rows->source->layout.delimiter);
    bool ok = read_header(rows, &csv, cells, error);
    const struct sb_span *header = ok ? copy_row(&csv, &rows->arena) : NULL;
    struct columns columns = ok ? list_columns(rows, cells) : (struct columns){0};
    while (ok && (ok = sb_csv_read(&csv, error)) && csv.cell_count) {
        if (check_row(&csv, header, error)) {
            take_row(rows, &csv, &columns);
        } else {
            sb_findings_add(rows->faults, "%s", error->message);
            rows->has_malformed = true;
        }
    }
    sb_csv_reader_release(&csv);
    return ok;
}
