#include "contract/lines.h"

#include <inttypes.h>

/* Reads on from the line at hand to one that matches, or to the end. */
static bool read_until(struct sb_line_reader *lines, const char *pattern, struct sb_error *error)
{
    struct sb_regex regex = {.text = pattern};
    bool ok = true;
    while (ok && lines->line.text && !sb_regex_find(&regex, lines->line, 0))
        ok = sb_regex_check_cost(&regex, lines->number, error) && sb_line_read(lines, error);
    sb_regex_release(&regex);
    return ok;
}

bool sb_lines_start(struct sb_line_reader *lines, FILE *stream, const struct sb_layout *layout,
                    struct sb_error *error)
{
    *lines = (struct sb_line_reader){.stream = stream};
    rewind(stream);
    if (!sb_line_skip(lines, (uint64_t)layout->skip_lines, error) || !sb_line_read(lines, error))
        return false;
    return !layout->skip_until ||
           (read_until(lines, layout->skip_until, error) &&
            (lines->line.text ||
             SB_FAIL(error, SB_ERROR_EVIDENCE, "no line matches 'skip_until', which is '%s'",
                     sb_excerpt(layout->skip_until).text)));
}

bool sb_lines_seek_start(FILE *stream, const struct sb_layout *layout, uint64_t *skipped,
                         struct sb_error *error)
{
    struct sb_line_reader lines = {.stream = stream};
    rewind(stream);
    /* One line of JSON may be longer than a line can be, so none is read without need. */
    bool ok = layout->skip_until ? sb_lines_start(&lines, stream, layout, error)
                                 : sb_line_skip(&lines, (uint64_t)layout->skip_lines, error);
    uint64_t back = layout->skip_until ? lines.line.length + lines.ending_bytes : 0;
    *skipped = lines.number - (layout->skip_until != NULL);
    ok = ok && (fseeko(stream, (off_t)(lines.offset - back), SEEK_SET) == 0 ||
                SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read on"));
    sb_line_reader_release(&lines);
    return ok;
}

bool sb_lines_find(FILE *stream, const char *pattern, bool *is_found, struct sb_error *error)
{
    struct sb_line_reader lines;
    bool ok = sb_lines_start(&lines, stream, &(struct sb_layout){0}, error) &&
              read_until(&lines, pattern, error);
    *is_found = ok && lines.line.text;
    sb_line_reader_release(&lines);
    return ok;
}

struct demand {
    struct sb_regex regex;
    bool is_never, is_met;
};

static bool judge_line(struct demand *demand, const struct sb_line_reader *lines,
                       struct sb_findings *findings, struct sb_error *error)
{
    if (demand->is_met || !sb_regex_find(&demand->regex, lines->line, 0))
        return sb_regex_check_cost(&demand->regex, lines->number, error);
    struct sb_span line = sb_span_trim(lines->line);
    demand->is_met = !demand->is_never;
    struct sb_text *text = demand->is_never ? sb_findings_begin(findings) : NULL;
    if (!text)
        return true;
    sb_text_printf(text, "line %" PRIu64 " is '%s'", lines->number,
                   sb_excerpt_bytes(line.text, line.length).text);
    if (!findings->hint)
        sb_text_printf(text, ", but 'never' forbids '%s'", sb_excerpt(demand->regex.text).text);
    sb_findings_end(findings);
    return true;
}

void sb_lines_judge(const struct sb_artifact *artifact, FILE *stream, struct sb_findings *findings)
{
    struct sb_arena arena = {0};
    struct sb_line_reader lines;
    struct sb_error error;
    size_t musts = artifact->must.count, count = musts + artifact->never.count;
    struct demand *demands = sb_arena_alloc(&arena, count, sizeof *demands);
    for (size_t i = 0; i < count; i++)
        demands[i] = (struct demand){
            {.text = i < musts ? artifact->must.items[i] : artifact->never.items[i - musts]},
            .is_never = i >= musts};
    bool ok = sb_lines_start(&lines, stream, &artifact->layout, &error);
    while (ok && lines.line.text) {
        for (size_t i = 0; ok && i < count; i++)
            ok = judge_line(&demands[i], &lines, findings, &error);
        ok = ok && sb_line_read(&lines, &error);
    }
    if (!ok)
        sb_findings_add(findings, "%s", error.message);
    for (size_t i = 0; i < count; i++) {
        if (ok && i < musts && !demands[i].is_met)
            sb_findings_add(findings, "no line matches '%s', which 'must' asks for",
                            sb_excerpt(demands[i].regex.text).text);
        sb_regex_release(&demands[i].regex);
    }
    sb_line_reader_release(&lines);
    sb_arena_release(&arena);
}
