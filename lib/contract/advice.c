#include "contract/advice.h"

#include <inttypes.h>
#include <string.h>

enum {
    SEARCHED_LINES = 1000,
    SEARCHED_LINE_BYTES = 64 * 1024,
    TRIED_ROWS = 20,
};

/* Whether a line would do as the header. A rough split is enough to choose what to try. */
static bool names_every_column(const struct sb_source *source, struct sb_span line, char delimiter)
{
    size_t wanted = 0, found = 0;
    for (size_t i = 0; i < source->slot_count; i++)
        wanted += !source->slots[i].optional;
    for (const char *at = line.text, *end = at + line.length, *stop; at < end; at = stop + 1) {
        stop = memchr(at, delimiter, (size_t)(end - at));
        stop = stop ? stop : end;
        struct sb_span cell = sb_span_trim((struct sb_span){at, (size_t)(stop - at)});
        if (cell.length >= 2 && *cell.text == '"')
            cell = (struct sb_span){cell.text + 1, cell.length - 2};
        size_t slot = sb_source_find_column(source, cell);
        found += slot != SB_NOT_FOUND && !source->slots[slot].optional;
    }
    return wanted && found == wanted;
}

/* Not "[warning]" or "[12:00:01]". */
static bool starts_document(struct sb_span line)
{
    if (!line.length || (*line.text != '{' && *line.text != '['))
        return false;
    line = sb_span_trim((struct sb_span){line.text + 1, line.length - 1});
    return !line.length || (*line.text && strchr("\"{[]}", *line.text));
}

static void add_keys(const struct sb_layout *layout, int64_t skip_lines, char delimiter,
                     struct sb_text *mend)
{
    if (skip_lines >= 0)
        sb_text_printf(mend, "set \"skip_lines\": %" PRId64, skip_lines);
    if (delimiter != *layout->delimiter)
        sb_text_printf(mend, "%s \"delimiter\": \"%s\"", skip_lines >= 0 ? " and" : "set",
                       delimiter == '\t' ? "\\t" : (char[]){delimiter, '\0'});
}

/* As under the header of a table in Markdown. */
static bool is_rule(const struct sb_csv_reader *csv)
{
    for (size_t i = 0; i < csv->cell_count; i++)
        if (strspn(csv->cells[i].text, "-:=") != csv->cells[i].length)
            return false;
    return true;
}

/* Whether the first rows are then as wide as the header. */
static bool reads_as_csv(FILE *stream, uint64_t skipped, char delimiter)
{
    struct sb_csv_reader csv;
    struct sb_error unused;
    rewind(stream);
    sb_csv_reader_init(&csv, stream, delimiter);
    bool ok = sb_line_skip(&csv.lines, skipped, &unused) && sb_csv_read(&csv, &unused);
    for (size_t i = 0; ok && csv.cell_count && i < TRIED_ROWS; i++)
        ok = sb_csv_check_width(&csv, &unused) && !is_rule(&csv) && sb_csv_read(&csv, &unused);
    sb_csv_reader_release(&csv);
    return ok;
}

/* Looks for the `skip_lines` and `delimiter` with which the header would have been found. */
static void find_mend(const struct sb_rows *rows, uint64_t header_line, struct sb_text *mend)
{
    const struct sb_layout *layout = &rows->source->layout;
    const char delimiters[] = {*layout->delimiter, ',', ';', '\t', '|', ' '};
    struct sb_line_reader lines = {.stream = rows->stream};
    struct sb_error unused;
    char delimiter = 0;
    bool is_json = false;
    rewind(rows->stream);
    while (!delimiter && lines.number < header_line + SEARCHED_LINES &&
           sb_line_read(&lines, &unused) && lines.line.text) {
        is_json |= lines.number == header_line && starts_document(lines.line);
        for (size_t i = 0;
             !delimiter && lines.line.length <= SEARCHED_LINE_BYTES && i < sizeof delimiters; i++)
            if (names_every_column(rows->source, lines.line, delimiters[i]))
                delimiter = delimiters[i];
    }
    if (is_json)
        sb_text_puts(mend, "the file is JSON, so set \"records\" to the pointer of its list, or "
                           "\"records\": \"\" if it is a list or has an object on each line");
    else if (delimiter && (delimiter == *layout->delimiter ||
                           reads_as_csv(rows->stream, lines.number - 1, delimiter)))
        add_keys(layout, lines.number == header_line ? -1 : (int64_t)lines.number - 1, delimiter,
                 mend);
    else if (delimiter)
        sb_text_puts(mend, "no delimiter splits its rows as it splits the header, so read the "
                           "file with a 'pattern'");
    sb_line_reader_release(&lines);
}

/* For a header in which no other way of reading finds the column. */
static void guess_mend(const struct sb_csv_reader *csv, const char *column, struct sb_text *mend)
{
    struct sb_arena arena = {0};
    struct sb_strings headings = {0};
    struct sb_number number;
    bool has_number = false;
    for (size_t i = 0; i < csv->cell_count; i++) {
        sb_strings_add(&headings, csv->cells[i].text, &arena);
        has_number |= sb_number_parse(csv->cells[i].text, csv->cells[i].length, &number) != 0;
    }
    sb_text_add_hint(mend, column, &headings);
    sb_arena_release(&arena);
    struct sb_span line = csv->lines.line;
    bool is_text = !line.text || (!memchr(line.text, '\0', line.length) &&
                                  sb_utf8_is_valid(line.text, line.length));
    if (is_text && !has_number && sb_string_starts_with(mend->data, "did you mean"))
        return;
    sb_text_truncate(mend, 0);
    sb_text_puts(mend, !is_text ? "it is UTF-16 or another encoding, so save the file as UTF-8"
                       : has_number
                           ? "the file seems to have no header, so read it with a 'pattern'"
                           : "no line has them all, so correct the names");
}

void sb_advise_on_header(const struct sb_rows *rows, const struct sb_csv_reader *csv,
                         const struct sb_strings *missing, struct sb_error *error)
{
    struct sb_text header = {0}, names = {0}, mend = {0};
    for (size_t i = 0; i < csv->cell_count; i++) {
        sb_text_add(&header, rows->source->layout.delimiter, i > 0);
        sb_text_add(&header, csv->cells[i].text, csv->cells[i].length);
    }
    sb_text_add_list(&names, missing);
    find_mend(rows, csv->line, &mend);
    if (!mend.length)
        guess_mend(csv, missing->items[0], &mend);
    sb_error_set(error, SB_ERROR_EVIDENCE,
                 "line %" PRIu64 ": the header '%s' lacks the column%s %s; %s", csv->line,
                 sb_excerpt_bytes(header.data, header.length).text, missing->count > 1 ? "s" : "",
                 sb_excerpt(names.data).text, mend.data);
    sb_text_release(&header);
    sb_text_release(&names);
    sb_text_release(&mend);
}

void sb_advise_on_broken_header(const struct sb_rows *rows, const struct sb_csv_reader *csv,
                                struct sb_error *error)
{
    struct sb_span line = csv->lines.line;
    struct sb_text mend = {0};
    struct sb_excerpt shown =
        sb_excerpt_bytes(line.text, csv->lines.number == csv->line ? line.length : 0);
    find_mend(rows, csv->line, &mend);
    if (mend.length && *shown.text)
        sb_error_set(error, SB_ERROR_EVIDENCE,
                     "line %" PRIu64 ": the header '%s' is not CSV as it stands; %s", csv->line,
                     shown.text, mend.data);
    else if (mend.length)
        sb_error_set(error, SB_ERROR_EVIDENCE, "line %" PRIu64 " starts no header; %s", csv->line,
                     mend.data);
    sb_text_release(&mend);
}

void sb_advise_on_json(const struct sb_rows *rows, const struct sb_json_token *token,
                       uint64_t skipped, struct sb_error *error)
{
    struct sb_line_reader lines = {.stream = rows->stream};
    struct sb_error unused;
    struct sb_excerpt first = {""};
    uint64_t first_number = 0;
    bool found = false;
    rewind(lines.stream);
    sb_line_skip(&lines, skipped, &unused);
    while (!found && lines.number < skipped + SEARCHED_LINES && sb_line_read(&lines, &unused) &&
           lines.line.text) {
        found = starts_document(lines.line);
        if (!first_number && sb_span_trim(lines.line).length) {
            first = sb_excerpt_bytes(lines.line.text, lines.line.length);
            first_number = lines.number;
        }
    }
    bool is_second = !rows->source->has_field_rules && strstr(error->message, "found '{") &&
                     strstr(error->message, "trailing text");
    if (found && lines.number > first_number && token->line == first_number)
        sb_error_set(error, SB_ERROR_EVIDENCE,
                     "line %" PRIu64 ": '%s' comes before the JSON ('skip_until' passes over any "
                     "number of lines); set \"skip_lines\": %" PRIu64,
                     first_number, first.text, lines.number - 1);
    else if (is_second)
        sb_error_set(error, SB_ERROR_EVIDENCE,
                     "line %" PRIu64 " starts a second JSON document; set \"format\": "
                     "\"json-lines\" to read them all",
                     token->line);
    else
        sb_error_prefix(error, "line %" PRIu64 ", column %" PRIu64, token->line, token->column);
    sb_line_reader_release(&lines);
}
