#include "contract/matcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_LINE_BYTES = 256,
    MAX_SHAPES = 8192,
    MAX_SHAPE_BYTES = 1 << 20,
};

/* glibc's regexec says "no match" also when it has run out of memory. */
static int search(const regex_t *regex, const char *line, size_t count, regmatch_t *found,
                  int flags)
{
    errno = 0;
    int result = regexec(regex, line, count, found, flags);
    if (errno == ENOMEM)
        sb_trouble_note("cannot match a pattern");
    return result;
}

/* regexec starts again at each byte, which is quadratic on a long line that does not match. With
 * ".*" in front it goes through once. */
static bool matches_anywhere(struct sb_matcher *matcher, bool *matches, struct sb_error *error)
{
    if (!matcher->has_anchored) {
        struct sb_text text = {0};
        sb_text_printf(&text, "^(.|[^.])*(%s)", matcher->pattern->text); /* '.' stops at NUL */
        matcher->has_anchored = sb_regex_compile(&matcher->anchored, text.data, REG_NOSUB, error);
        sb_text_release(&text);
        if (!matcher->has_anchored)
            return false;
    }
    regmatch_t range = {0, (regoff_t)matcher->shape.length};
    *matches = search(&matcher->anchored, matcher->shape.data, 0, &range, REG_STARTEND) == 0;
    return true;
}

/* On a line that does match, ([0-9.]+) would still be tried from each dot of a long row. Moves
 * `start` up to just before the match, trying only the first of such a row. */
static bool skip_to_match(struct sb_matcher *matcher, regoff_t *start, struct sb_error *error)
{
    const struct sb_pattern *pattern = matcher->pattern;
    if (!matcher->has_finder) {
        struct sb_text text = {0};
        sb_text_printf(&text, "(^|%s)%s", pattern->before_match, pattern->text);
        matcher->has_finder = sb_regex_compile(&matcher->finder, text.data, 0, error);
        sb_text_release(&text);
        if (!matcher->has_finder)
            return false;
    }
    regmatch_t range = {0, (regoff_t)matcher->shape.length};
    if (search(&matcher->finder, matcher->shape.data, 1, &range, REG_STARTEND) == 0)
        *start = range.rm_so;
    return true;
}

/* Fills `answer` for the line in `shape`; its first offset is negative if there is no match. */
static bool ask_regexec(struct sb_matcher *matcher, regmatch_t *answer, struct sb_error *error)
{
    const struct sb_pattern *pattern = matcher->pattern;
    const struct sb_text *line = &matcher->shape;
    regmatch_t found[SB_PATTERN_MAX_GROUPS + 1] = {{0, (regoff_t)line->length}};
    bool may_match = true;
    answer[0].rm_so = -1;
    if (line->length > SHORT_LINE_BYTES && !matches_anywhere(matcher, &may_match, error))
        return false;
    if (may_match && line->length > SB_MATCHER_MAX_LINE_BYTES)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the line matches, but is longer than the limit of 64 KiB for a pattern");
    if (may_match && line->length > SHORT_LINE_BYTES && pattern->before_match &&
        !skip_to_match(matcher, &found[0].rm_so, error))
        return false;
    if (!may_match ||
        search(&pattern->regex, line->data, pattern->regex.re_nsub + 1, found, REG_STARTEND) != 0)
        return true;
    answer[0] = found[0];
    for (size_t i = 0; i < pattern->group_count; i++)
        answer[i + 1] = found[pattern->groups[i]];
    return true;
}

static void take_shape(struct sb_matcher *matcher, struct sb_span line)
{
    matcher->shape.length = 0;
    sb_text_add(&matcher->shape, line.text, line.length);
    char *shape = matcher->shape.data;
    for (size_t i = 0; i < line.length; i++)
        shape[i] = matcher->stand_ins[(unsigned char)shape[i]];
}

static void prepare(struct sb_matcher *matcher, size_t width)
{
    char common = 0;
    matcher->answers = sb_memory_resize(NULL, MAX_SHAPES * width, sizeof *matcher->answers);
    for (size_t byte = 0; byte < sizeof matcher->stand_ins; byte++)
        matcher->stand_ins[byte] = (char)byte;
    for (unsigned digit = 0; digit < 10; digit++) {
        if (matcher->pattern->distinct_digits & 1U << digit)
            continue;
        if (!common)
            common = (char)('0' + digit);
        matcher->stand_ins['0' + digit] = common;
    }
}

/* The answer for the line's shape, remembered or new; NULL on failure. */
static const regmatch_t *answer_for(struct sb_matcher *matcher, struct sb_span line,
                                    struct sb_error *error)
{
    size_t width = matcher->pattern->group_count + 1;
    if (!matcher->answers)
        prepare(matcher, width);
    take_shape(matcher, line);
    size_t number = sb_dictionary_find(&matcher->shapes, matcher->shape.data, line.length);
    if (number != SB_NOT_FOUND)
        return &matcher->answers[number * width];
    if (matcher->shapes.count == MAX_SHAPES || matcher->shape_bytes > MAX_SHAPE_BYTES) {
        sb_dictionary_release(&matcher->shapes);
        matcher->shape_bytes = 0;
    }
    regmatch_t *answer = &matcher->answers[matcher->shapes.count * width];
    if (!ask_regexec(matcher, answer, error))
        return NULL;
    if (line.length <= SB_MATCHER_MAX_LINE_BYTES) {
        sb_dictionary_add(&matcher->shapes, matcher->shape.data, line.length);
        matcher->shape_bytes += line.length;
    }
    return answer;
}

bool sb_matcher_try(struct sb_matcher *matcher, struct sb_span line, struct sb_error *error)
{
    const struct sb_pattern *pattern = matcher->pattern;
    matcher->matched = false;
    const char *start = memmem(line.text, line.length, pattern->prefix, strlen(pattern->prefix));
    if (!start)
        return true;
    regoff_t skipped = (regoff_t)(start - line.text);
    line = (struct sb_span){start, line.length - (size_t)skipped};
    if (!memmem(line.text, line.length, pattern->required, strlen(pattern->required)))
        return true;
    const regmatch_t *answer = answer_for(matcher, line, error);
    matcher->matched = answer && answer->rm_so >= 0;
    for (size_t i = 0; matcher->matched && i <= pattern->group_count; i++)
        matcher->match[i] = answer[i].rm_so < 0 ? (regmatch_t){0, 0}
                                                : (regmatch_t){answer[i].rm_so + skipped,
                                                               answer[i].rm_eo + skipped};
    return answer != NULL;
}

void sb_matcher_release(struct sb_matcher *matcher)
{
    if (matcher->has_anchored)
        regfree(&matcher->anchored);
    if (matcher->has_finder)
        regfree(&matcher->finder);
    sb_dictionary_release(&matcher->shapes);
    sb_text_release(&matcher->shape);
    free(matcher->answers);
    *matcher = (struct sb_matcher){0};
}
