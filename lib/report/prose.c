/* A report as lines: its sections on a terminal and as Markdown, and the list of hosts. */
#include <string.h>

#include "base/markdown.h"
#include "base/table.h"
#include "report/formats.h"
#include "report/nodes.h"
#include "report/overview.h"
#include "report/sections.h"

enum {
    MARKDOWN_BYTES = 60000, /* GitHub takes comments of up to 65,536 characters */
    MARKDOWN_ROWS = 100,
    MARKDOWN_CELL_BYTES = 400,
    REASONS_TO_DRAIN = 3,
};

static void print_line(const char *line, FILE *stream)
{
    struct sb_text text = {0};
    sb_text_add_line(&text, line, strlen(line));
    fprintf(stream, "%s\n", sb_text_string(&text));
    sb_text_release(&text);
}

/* Without the last columns, while they are empty. */
static size_t used_columns(const struct sb_section *section)
{
    size_t used = 0;
    for (size_t i = 0; i < section->cells.count; i++)
        if (*section->cells.items[i] && i % section->columns >= used)
            used = i % section->columns + 1;
    return used;
}

static void print_section(const struct sb_section *section, FILE *stream)
{
    struct sb_table table = {.columns = used_columns(section)};
    for (size_t i = 0; i < section->columns + section->cells.count; i++) {
        const char *heading = section->headings[i % section->columns];
        bool figures = *heading == '>';
        if (i % section->columns < table.columns)
            sb_table_add(&table, figures ? SB_STYLE_RIGHT : SB_STYLE_PLAIN, "%s",
                         i < section->columns ? heading + figures
                                              : section->cells.items[i - section->columns]);
    }
    fputc('\n', stream);
    print_line(section->title, stream);
    sb_table_print(&table, stream);
    sb_table_release(&table);
}

static const char *tell(const struct sb_overview_line *line, struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s %s: %s", line->hosts, sb_node_verdict_names[line->verdict],
                           line->reason);
}

void sb_report_write_hosts(const struct sb_report *report, FILE *stream)
{
    for (size_t i = 0; i < report->unpassed_count; i++) {
        const struct sb_node *node = &report->nodes[i];
        struct sb_arena arena = {0};
        struct sb_text line = {0};
        const char *reason = sb_node_explain(node, REASONS_TO_DRAIN, &arena);
        sb_text_add_line(&line, node->name, strlen(node->name));
        sb_text_printf(&line, "\t%s: ", sb_node_verdict_names[node->verdict]);
        sb_text_add_printable(&line, reason, strlen(reason));
        fprintf(stream, "%s\n", line.data);
        sb_text_release(&line);
        sb_arena_release(&arena);
    }
}

void sb_report_write_text(const struct sb_report *report, FILE *stream)
{
    struct sb_arena arena = {0};
    struct sb_overview overview = sb_report_overview(report, &arena);
    struct sb_sections sections = sb_report_sections(report, overview.is_grouped, &arena);
    print_line(report->headline, stream);
    if (overview.summary)
        print_line(overview.summary, stream);
    for (size_t i = 0; i < overview.line_count; i++)
        print_line(sb_arena_printf(&arena, "- %s", tell(&overview.lines[i], &arena)), stream);
    for (size_t i = 0; i < report->caveats.count; i++)
        print_line(report->caveats.items[i], stream);
    for (size_t i = 0; i < sections.count; i++)
        print_section(&sections.items[i], stream);
    sb_arena_release(&arena);
}

static void add_line(struct sb_text *text, const char *start, const char *line)
{
    sb_text_puts(text, start);
    sb_markdown_add(text, line);
    sb_text_puts(text, "\n");
}

static const char *shorten(const char *text, struct sb_arena *arena)
{
    int length = MARKDOWN_CELL_BYTES;
    if (strlen(text) <= MARKDOWN_CELL_BYTES)
        return text;
    while (length > MARKDOWN_CELL_BYTES - 3 && (text[length] & 0xc0) == 0x80)
        length--;
    return sb_arena_printf(arena, "%.*s...", length, text);
}

static void add_section(struct sb_text *text, struct sb_section *section, size_t until,
                        struct sb_arena *arena)
{
    size_t columns = used_columns(section), rows = section->cells.count / section->columns, row = 0;
    add_line(text, "\n### ", shorten(section->title, arena));
    sb_text_puts(text, "\n");
    sb_markdown_add_header(text, section->headings, columns);
    for (; row < rows && row < MARKDOWN_ROWS && text->length < until; row++) {
        const char **cells = section->cells.items + row * section->columns;
        for (size_t i = 0; i < columns; i++)
            cells[i] = shorten(cells[i], arena);
        size_t before = text->length;
        sb_markdown_add_row(text, cells, columns);
        if (text->length > MARKDOWN_BYTES) {
            sb_text_truncate(text, before);
            break;
        }
    }
    if (row < rows)
        sb_text_printf(text, "\nAnd %zu more, which `--format text` lists.\n", rows - row);
}

/* The table of hosts may be cut, so all of their names stand here, as ranges if they must. */
static void add_overview(struct sb_text *text, const struct sb_report *report,
                         const struct sb_overview *overview, struct sb_arena *arena)
{
    struct sb_strings names = {0};
    struct sb_text list = {0};
    add_line(text, "\n", overview->summary);
    for (size_t i = 0; i < overview->line_count; i++)
        add_line(text, i ? "- " : "\n- ", shorten(tell(&overview->lines[i], arena), arena));
    for (size_t i = 0; overview->is_grouped && i < report->unpassed_count; i++) {
        sb_strings_add(&names, report->nodes[i].name, arena);
        sb_text_printf(&list, "%s%s", i ? ", " : "", report->nodes[i].name);
    }
    if (list.length > MARKDOWN_BYTES / 4) {
        sb_text_truncate(&list, 0);
        sb_text_add_host_ranges(&list, &names);
    }
    if (list.length)
        add_line(text, "\nAll of them: ", list.data);
    if (report->caveats.count)
        sb_text_puts(text, "\nNotes:\n");
    sb_text_release(&list);
}

void sb_report_write_markdown(const struct sb_report *report, FILE *stream)
{
    struct sb_arena arena = {0};
    struct sb_text text = {0};
    struct sb_overview overview = sb_report_overview(report, &arena);
    struct sb_sections sections = sb_report_sections(report, overview.is_grouped, &arena);
    add_line(&text, "## ", report->headline);
    if (overview.summary)
        add_overview(&text, report, &overview, &arena);
    for (size_t i = 0; i < report->caveats.count; i++)
        add_line(&text, i ? "- " : "\n- ", report->caveats.items[i]);
    size_t shown = 0;
    /* Each may take half of the room that is left. */
    for (; shown < sections.count && text.length < MARKDOWN_BYTES - 4 * MARKDOWN_CELL_BYTES;
         shown++)
        add_section(&text, &sections.items[shown], (text.length + MARKDOWN_BYTES) / 2, &arena);
    if (shown < sections.count)
        sb_text_printf(&text, "\n`--format text` has %zu more tables.\n", sections.count - shown);
    fputs(text.data, stream);
    sb_text_release(&text);
    sb_arena_release(&arena);
}
