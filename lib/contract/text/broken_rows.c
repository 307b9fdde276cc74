#include "contract/text/broken_rows.h"

#include <ctype.h>

enum {
    LONGEST_LINE = 512,
    MOST_STRAY_WORDS = 2, /* of a log line, that the pattern may have taken for the row's */
    MOST_PASSED_BYTES = 1 << 20,
};

void sb_broken_rows_pass(struct sb_broken_rows *broken, struct sb_span line)
{
    if (!sb_span_trim(line).length)
        return;
    if (broken->passed.length > MOST_PASSED_BYTES)
        broken->passed.length = 0;
    broken->last_start = broken->passed.length;
    sb_dictionary_add_part(&broken->passed, line.text,
                           line.length < LONGEST_LINE ? line.length : LONGEST_LINE);
    broken->passed.data[broken->passed.length - 1] = '\n';
}

bool sb_broken_rows_may_end(const struct sb_broken_rows *broken, struct sb_span line)
{
    const char *word = broken->row->pattern->word;
    size_t at = 0;
    if (!line.length || line.length > LONGEST_LINE ||
        (!broken->passed.length && !broken->head.length))
        return false;
    while (at < line.length && (isdigit((unsigned char)line.text[at]) || line.text[at] == '.'))
        at++;
    size_t row_words = broken->finder->row_words;
    if (at == line.length || isblank((unsigned char)line.text[at]) ||
        (word && sb_span_starts_with(line, word)))
        return sb_span_has_digit(line) && (!row_words || sb_count_words(line) < row_words);
    /* A full buffer cuts a row anywhere, also within a word. */
    const char *gap = memchr(line.text, ' ', line.length);
    struct sb_span rest = sb_span_trim(sb_span_between(gap ? gap : line.text, sb_span_end(line)));
    return gap && rest.length && isdigit((unsigned char)*rest.text) &&
           isdigit((unsigned char)sb_span_end(rest)[-1]) && sb_count_words(line) < row_words;
}

/* Whether they make a row that starts in the head and has its value in the tail. */
static bool join(struct sb_broken_rows *broken, struct sb_span head, const char *gap,
                 struct sb_span tail)
{
    struct sb_text *joined = &broken->joined;
    joined->length = 0;
    sb_text_add(joined, head.text, head.length);
    sb_text_puts(joined, gap);
    sb_text_add(joined, tail.text, tail.length);
    if (!sb_regex_find(broken->finder->loose, (struct sb_span){joined->data, joined->length}, 0))
        return false;
    const char *seam = joined->data + head.length;
    struct sb_span value = sb_bound_group(broken->row, broken->finder->loose, broken->value_slot);
    return sb_span_trim(sb_regex_group(broken->finder->loose, 0)).text < seam && value.text &&
           sb_span_end(value) > seam;
}

bool sb_broken_rows_join_name(struct sb_broken_rows *broken, struct sb_span line)
{
    if (!broken->passed.length)
        return false;
    struct sb_span before = {broken->passed.data + broken->last_start,
                             broken->passed.length - broken->last_start - 1};
    size_t indent = (size_t)(sb_span_trim(before).text - before.text);
    before.length = indent + sb_span_trim(before).length;
    if (!join(broken, before, " ", line) ||
        sb_regex_group(broken->finder->loose, 0).text > broken->joined.data + indent)
        return false;
    const char *seam = broken->joined.data + before.length;
    for (size_t i = 0; i < broken->row->count; i++) {
        struct sb_span name = sb_regex_group(broken->finder->loose, broken->row->bindings[i].group);
        name = sb_span_trim(name);
        if (name.length && sb_span_end(name) <= seam && sb_span_end(name) + 1 >= seam)
            return true;
    }
    return false;
}

/* The head is the line that got furthest into the pattern. Where the pattern has no word, any
 * prose would do for one, so it needs a number. */
static void find_head(struct sb_broken_rows *broken)
{
    for (struct sb_span rest = {broken->passed.data, broken->passed.length}; rest.length;) {
        struct sb_span line = sb_span_between(rest.text, memchr(rest.text, '\n', rest.length));
        rest = sb_span_from(rest, line.length + 1);
        size_t progress = sb_regex_progress(&broken->finder->strict, line, &line.length);
        if (progress < broken->head_progress || !sb_span_trim(line).length ||
            !(broken->row->pattern->word || sb_span_has_digit(line)))
            continue;
        broken->head_progress = progress;
        broken->head.length = 0;
        sb_text_add(&broken->head, line.text, line.length);
    }
    broken->passed.length = 0;
}

bool sb_broken_rows_is_cut(struct sb_broken_rows *broken, struct sb_span line)
{
    if (!broken->finder->row_words)
        return false;
    find_head(broken);
    struct sb_span head = {broken->head.data, broken->head.length};
    size_t row_words = broken->finder->row_words;
    for (size_t dropped = 0; dropped <= MOST_STRAY_WORDS && sb_span_trim(head).length; dropped++) {
        size_t words =
            join(broken, head, "", line)
                ? sb_count_words((struct sb_span){broken->joined.data, broken->joined.length})
                : 0;
        if (words == row_words ||
            (words > row_words && !dropped && !broken->row->pattern->has_wildcard_run)) {
            broken->head.length = head.length;
            return true;
        }
        head.length = (size_t)(sb_span_end(sb_span_trim(head)) - head.text);
        while (head.length && !isblank((unsigned char)head.text[head.length - 1]))
            head.length--;
        if (!broken->row->pattern->word && !sb_span_has_digit(head))
            break;
    }
    return false;
}

void sb_broken_rows_release(struct sb_broken_rows *broken)
{
    sb_text_release(&broken->passed);
    sb_text_release(&broken->head);
    sb_text_release(&broken->joined);
}
