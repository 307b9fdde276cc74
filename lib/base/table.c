#include "base/table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A longer cell pushes on the rest of its own row, and pads no other. */
enum {
    WIDEST_COLUMN = 120,
};

struct sb_table_cell {
    const char *text;
    int width;
    enum sb_style style;
};

void sb_table_add(struct sb_table *table, enum sb_style style, const char *format, ...)
{
    struct sb_table_cell *cell = SB_ARENA_PUSH(&table->arena, table->cells, table->cell_count);
    va_list arguments;
    va_start(arguments, format);
    cell->text = sb_printable_vprintf(&table->arena, format, arguments);
    va_end(arguments);
    cell->style = style;
    for (const char *at = cell->text; *at; at++)
        cell->width += (*at & 0xc0) != 0x80;
}

static bool wants_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static void print_row(const struct sb_table *table, size_t first, const int *widths, bool colour,
                      FILE *stream)
{
    static const char *const codes[] = {
        [SB_STYLE_GOOD] = "32", [SB_STYLE_WARNING] = "33", [SB_STYLE_BAD] = "31"};
    int gap = 0; /* held back, so that no line ends in spaces */
    for (size_t i = 0; i < table->columns && first + i < table->cell_count; i++) {
        const struct sb_table_cell *cell = &table->cells[first + i];
        int padding = widths[i] > cell->width ? widths[i] - cell->width : 0;
        const char *code = first == 0 ? "1" : codes[cell->style];
        gap += cell->style == SB_STYLE_RIGHT ? padding : 0;
        if (cell->width) {
            if (colour && code)
                fprintf(stream, "%*s\033[%sm%s\033[0m", gap, "", code, cell->text);
            else
                fprintf(stream, "%*s%s", gap, "", cell->text);
            gap = 0;
        }
        gap += 2 + (cell->style == SB_STYLE_RIGHT ? 0 : padding);
    }
    fputc('\n', stream);
}

void sb_table_print(const struct sb_table *table, FILE *stream)
{
    struct sb_arena arena = {0};
    int *widths = sb_arena_alloc(&arena, table->columns, sizeof *widths);
    for (size_t i = 0; i < table->cell_count; i++)
        if (table->cells[i].width > widths[i % table->columns] &&
            table->cells[i].width <= WIDEST_COLUMN)
            widths[i % table->columns] = table->cells[i].width;
    bool colour = wants_colour(stream);
    for (size_t first = 0; first < table->cell_count; first += table->columns)
        print_row(table, first, widths, colour, stream);
    sb_arena_release(&arena);
}

void sb_table_release(struct sb_table *table)
{
    sb_arena_release(&table->arena);
    *table = (struct sb_table){0};
}
