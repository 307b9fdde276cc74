#include "contract/text/row_finder.h"

#include <ctype.h>

enum {
    SURVEYED_LINES = 2000, /* after the first row */
};

void sb_row_finder_init(struct sb_row_finder *finder, const struct sb_pattern *pattern,
                        bool is_exact)
{
    *finder = (struct sb_row_finder){pattern, .strict = {pattern->text, pattern->careful},
                                     .loosened = {pattern->loose, pattern->careful_loose}};
    finder->loose = pattern->loose && !is_exact ? &finder->loosened : &finder->strict;
}

size_t sb_count_words(struct sb_span line)
{
    size_t count = 0;
    bool was_blank = true;
    for (size_t i = 0; i < line.length; i++) {
        bool is_blank = (unsigned char)line.text[i] <= ' ';
        count += was_blank & !is_blank;
        was_blank = is_blank;
    }
    return count;
}

static struct sb_span text_before(const struct sb_regex *regex)
{
    return sb_span_between(regex->subject, sb_regex_group(regex, 0).text);
}

/* A hash of the first letters before the match, and of how many words there are. */
static uint64_t label_of(const struct sb_regex *regex)
{
    struct sb_span before = text_before(regex);
    uint64_t hash = 1 + sb_count_words(before);
    while (before.length && !isalpha((unsigned char)*before.text))
        before = sb_span_from(before, 1);
    for (; before.length && isalpha((unsigned char)*before.text); before = sb_span_from(before, 1))
        hash = hash * 131 + (unsigned char)*before.text;
    return hash;
}

bool sb_row_finder_survey(struct sb_row_finder *finder, struct sb_line_reader *lines,
                          struct sb_error *error)
{
    bool ok = true;
    for (size_t seen = 0; ok && lines->line.text && seen < SURVEYED_LINES && !finder->labels_vary;
         seen += finder->label != 0) {
        if (sb_regex_find(&finder->strict, lines->line, 0)) {
            finder->row_words = finder->label ? finder->row_words : sb_count_words(lines->line);
            finder->label = finder->label ? finder->label : label_of(&finder->strict);
            finder->labels_vary = label_of(&finder->strict) != finder->label;
        }
        ok = sb_regex_check_cost(&finder->strict, lines->number, error) &&
             sb_line_read(lines, error);
    }
    return ok;
}

/* `([0-9.]+) ms` may have been meant to leave out "total: 5 s", and `took (.*) ms` "warm-up took
 * 3 s". So a line in another unit must start as the rows do. */
static bool trusts_loose_match(struct sb_row_finder *finder, struct sb_span line, size_t from)
{
    const struct sb_pattern *pattern = finder->pattern;
    if ((pattern->word || pattern->unit) && sb_regex_mark(finder->loose) == SB_MARK_NUMBER)
        return true;
    if (from)
        return pattern->word || pattern->has_punctuation;
    if (!finder->label)
        return pattern->word || pattern->unit || finder->strict.is_anchored;
    if (label_of(finder->loose) == finder->label || (pattern->word && finder->labels_vary))
        return true;
    finder->is_in_doubt = pattern->unit && (pattern->word || finder->labels_vary) &&
                          sb_count_words(line) == finder->row_words;
    return false;
}

/* The loose pattern is slow where it starts with a number. It can find nothing to trust before a
 * plain match that has the usual label and the line's first mention of the unit. */
static bool finds_plain_row(struct sb_row_finder *finder, struct sb_span line)
{
    const struct sb_pattern *pattern = finder->pattern;
    if (pattern->word || !pattern->unit || finder->loose->is_anchored ||
        !sb_regex_find(&finder->strict, line, 0))
        return false;
    struct sb_span before = text_before(&finder->strict);
    if (memchr(before.text, *pattern->unit, before.length) &&
        memmem(before.text, before.length, pattern->unit, strlen(pattern->unit)))
        return false;
    bool is_usual = finder->labels_vary || before.length == finder->usual_offset ||
                    label_of(&finder->strict) == finder->label;
    finder->usual_offset = is_usual ? before.length : finder->usual_offset;
    return is_usual;
}

static struct sb_regex *find(struct sb_row_finder *finder, struct sb_span line, size_t from)
{
    struct sb_regex *strict = &finder->strict, *loose = finder->loose;
    if (!from && loose != strict && finds_plain_row(finder, line))
        return strict;
    if (!sb_regex_find(loose, line, from))
        return NULL;
    if (loose == strict || !sb_regex_mark(loose))
        return loose;
    bool matches = sb_regex_find(strict, line, from);
    if (matches && sb_regex_group(strict, 0).text < sb_span_end(sb_regex_group(loose, 0)))
        return strict;
    return trusts_loose_match(finder, line, from) ? loose : matches ? strict : NULL;
}

/* After "loss: 0.5", the end of "val_loss: 0.9" is no second match. */
static bool starts_within_word(const struct sb_regex *regex)
{
    const char *start = sb_regex_group(regex, 0).text;
    return start > regex->subject && isalpha((unsigned char)*start) &&
           (isalnum((unsigned char)start[-1]) || start[-1] == '_');
}

struct sb_regex *sb_row_finder_next(struct sb_row_finder *finder, struct sb_span line, size_t from)
{
    finder->is_in_doubt = false;
    struct sb_regex *regex = find(finder, line, from);
    while (from && regex && sb_regex_group(regex, 0).text > line.text + from &&
           starts_within_word(regex))
        regex = find(finder, line, (size_t)(sb_span_end(sb_regex_group(regex, 0)) - line.text));
    finder->is_in_doubt &= !regex;
    return regex;
}

void sb_row_finder_release(struct sb_row_finder *finder)
{
    sb_regex_release(&finder->strict);
    sb_regex_release(&finder->loosened);
}
