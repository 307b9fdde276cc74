#include "contract/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* regcomp writes repeats out, and needs memory for the square of the result. */
    MAX_EXPANDED_LENGTH = 2000,
    ALL_DIGITS = (1 << 10) - 1,
};

/* What a walk over the pattern's text learns. */
struct survey {
    struct sb_pattern *pattern;
    size_t depth, all_groups;
    size_t lengths[SB_PATTERN_MAX_GROUPS + 1]; /* of each open group, with repeats written out */
    size_t last_length;                        /* of what a repeat would apply to */
    struct sb_text run, longest_run;           /* of literal text outside all groups */
    char class_in_brackets; /* the d of [\d.], which would take a backslash, a d or a dot */
    bool has_alternatives, past_prefix;
    struct sb_text prefix; /* the first run, if nothing comes before it */
    struct sb_text before_match;
    bool has_choices; /* an alternative at any depth, or a repeated group */
    struct sb_text named, named_before, named_after;
    bool follows_group; /* with no wildcard since */
};

/* Outside the groups: a byte that the pattern names, or NULL for a wildcard. */
static void note_named(struct survey *survey, const char *byte)
{
    if (survey->depth)
        return;
    if (!byte) {
        sb_text_truncate(&survey->named, 0);
        survey->follows_group = false;
        return;
    }
    sb_text_add(&survey->named, byte, 1);
    if (survey->follows_group)
        sb_text_add(&survey->named_after, byte, 1);
}

/* `last` is the closing bracket. */
static void note_set(struct survey *survey, const char *open, const char *last)
{
    const char *text = survey->pattern->text;
    bool negated = open[1] == '^';
    const char *members = open + 1 + negated;
    for (const char *at = members; at < last; at++)
        if (*at != '-' || at == members || at + 1 == last) /* a range names no minus sign */
            note_named(survey, negated ? NULL : at);
    if (open == text + strspn(text, "(") && (last[1] == '+' || last[1] == '*') && *members != '^')
        sb_text_printf(&survey->before_match, "[%s%.*s]", negated ? "" : "^", (int)(last - members),
                       members);
}

static void end_run(struct survey *survey)
{
    if (!survey->past_prefix)
        sb_text_puts(&survey->prefix, sb_text_string(&survey->run));
    survey->past_prefix = true;
    if (survey->run.length > survey->longest_run.length) {
        sb_text_truncate(&survey->longest_run, 0);
        sb_text_puts(&survey->longest_run, survey->run.data);
    }
    sb_text_truncate(&survey->run, 0);
}

/* Something that matches one byte at most: `literal`, unless that is NULL. */
static void add_atom(struct survey *survey, const char *literal)
{
    survey->lengths[survey->depth] += survey->last_length = 1;
    if (literal && *literal >= '0' && *literal <= '9')
        survey->pattern->distinct_digits |= 1U << (*literal - '0');
    if (literal && !survey->depth)
        sb_text_add(&survey->run, literal, 1);
    else
        end_run(survey);
}

/* These two return the last character of what starts at `at`. */
static const char *survey_brackets(struct survey *survey, const char *at)
{
    const char *open = at;
    at += 1 + (at[1] == '^');
    for (const char *first = at; *at && (*at != ']' || at == first); at++) {
        const char *close = *at == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;
        if (*at == '[' && (at[1] == '.' || at[1] == '=') && at[2]) {
            close = strstr(at + 3, at[1] == '.' ? ".]" : "=]");
            survey->pattern->distinct_digits = ALL_DIGITS;
        }
        if (*at == '\\' && at[1] && strchr("dsw", at[1]) && at[-1] != '\\')
            survey->class_in_brackets = at[1];
        if (close)
            at = close + 1;
        else if (sb_string_starts_with(at, "0-9") && (at[-1] != '-' || at - 1 == first))
            at += 2;
        else if (isdigit((unsigned char)*at))
            survey->pattern->distinct_digits = ALL_DIGITS;
    }
    if (*at)
        note_set(survey, open, at);
    add_atom(survey, NULL);
    return *at ? at : at - 1;
}

static const char *survey_repeat(struct survey *survey, const char *at)
{
    size_t times = *at == '+' ? 2 : 1;
    survey->has_choices |= at > survey->pattern->text && at[-1] == ')';
    if (*at == '{') {
        const char *close = at + 1 + strspn(at + 1, "0123456789,");
        for (; at < close; at++) {
            size_t count = *at == '{' || *at == ',' ? strtoul(at + 1, NULL, 10) : 0;
            if (count >= times)
                times = count < MAX_EXPANDED_LENGTH ? count + 1 : MAX_EXPANDED_LENGTH + 1;
        }
        at -= *at != '}';
    }
    if (survey->run.length)
        sb_text_truncate(&survey->run, survey->run.length - 1);
    end_run(survey);
    survey->lengths[survey->depth] += survey->last_length * (times - 1) + 1;
    survey->last_length *= times;
    return at;
}

static bool refuse_escape(char letter, struct sb_error *error)
{
    return SB_FAIL(error, SB_ERROR_INPUT,
                   "a POSIX extended expression has no '\\%c'; write [0-9] for a digit and "
                   "[[:space:]] for white space",
                   letter);
}

static bool survey_escape(struct survey *survey, const char *escaped, struct sb_error *error)
{
    if (isalnum((unsigned char)*escaped) && !strchr("sSwWbB", *escaped))
        return refuse_escape(*escaped, error);
    /* To glibc, these are classes and anchors. */
    add_atom(survey, strchr("sSwWbB<>`'", *escaped) ? NULL : escaped);
    note_named(survey, strchr("SwW", *escaped) ? NULL : escaped);
    return true;
}

static bool survey_parenthesis(struct survey *survey, char parenthesis, struct sb_error *error)
{
    end_run(survey);
    if (parenthesis == ')') {
        if (!survey->depth)
            return SB_FAIL(error, SB_ERROR_INPUT, "a ')' closes no group; write \\) to match one");
        survey->last_length = survey->lengths[survey->depth--] + 1;
        survey->lengths[survey->depth] += survey->last_length;
        survey->follows_group = !survey->depth;
        return true;
    }
    if (++survey->all_groups > SB_PATTERN_MAX_GROUPS)
        return SB_FAIL(error, SB_ERROR_INPUT, "the pattern has more groups than the limit of %d",
                       SB_PATTERN_MAX_GROUPS);
    if (!survey->depth) {
        survey->pattern->groups[survey->pattern->group_count++] = survey->all_groups;
        sb_text_truncate(&survey->named_before, 0);
        sb_text_puts(&survey->named_before, sb_text_string(&survey->named));
        sb_text_truncate(&survey->named_after, 0);
        note_named(survey, NULL);
    }
    survey->lengths[++survey->depth] = 0;
    return true;
}

/* Bad syntax is left for regcomp to report. */
static bool survey_pattern(struct survey *survey, struct sb_error *error)
{
    for (const char *at = survey->pattern->text; *at; at++) {
        if (*at == '\n' || *at == '\r')
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "the pattern is tried on one line at a time, so it cannot match a "
                           "line break");
        if (*at == '(' || *at == ')') {
            if (!survey_parenthesis(survey, *at, error))
                return false;
        } else if (*at == '\\' && at[1]) {
            if (!survey_escape(survey, ++at, error))
                return false;
        } else if (*at == '[') {
            at = survey_brackets(survey, at);
        } else if (strchr("*+?{", *at)) {
            at = survey_repeat(survey, at);
            if (at[1] && strchr("*+?{", at[1]))
                return SB_FAIL(error, SB_ERROR_INPUT,
                               "a POSIX extended expression has no lazy or doubled repeat such as "
                               "'*?'; exclude what must not match, as in [^0-9]*");
        } else {
            survey->has_alternatives |= *at == '|' && !survey->depth;
            survey->has_choices |= *at == '|';
            add_atom(survey, strchr(".^$|", *at) ? NULL : at);
            note_named(survey, *at == '.' ? NULL : at);
        }
        if (survey->lengths[survey->depth] > MAX_EXPANDED_LENGTH)
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "with its repeats written out, the pattern is longer than the limit of "
                           "%d characters",
                           MAX_EXPANDED_LENGTH);
    }
    end_run(survey);
    return !survey->class_in_brackets || refuse_escape(survey->class_in_brackets, error);
}

bool sb_regex_compile(regex_t *regex, const char *text, int flags, struct sb_error *error)
{
    char reason[128];
    int code = regcomp(regex, text, REG_EXTENDED | flags);
    if (code == 0)
        return true;
    errno = ENOMEM;
    if (code == REG_ESPACE)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot compile a pattern");
    regerror(code, regex, reason, sizeof reason);
    return SB_FAIL(error, SB_ERROR_INPUT, "not a POSIX extended expression: %s", reason);
}

struct sb_pattern *sb_pattern_compile(const char *text, struct sb_arena *arena,
                                      struct sb_error *error)
{
    struct sb_pattern *pattern = sb_arena_alloc(arena, 1, sizeof *pattern);
    struct survey survey = {.pattern = pattern};
    pattern->text = text;
    bool ok = survey_pattern(&survey, error) && sb_regex_compile(&pattern->regex, text, 0, error);
    if (survey.has_alternatives) {
        sb_text_truncate(&survey.longest_run, 0);
        sb_text_truncate(&survey.prefix, 0);
    }
    pattern->prefix = sb_text_finish(&survey.prefix, arena);
    pattern->required = sb_text_finish(&survey.longest_run, arena);
    pattern->named_before = sb_text_finish(&survey.named_before, arena);
    pattern->named_after = sb_text_finish(&survey.named_after, arena);
    if (survey.before_match.length && !survey.has_choices)
        pattern->before_match = sb_text_finish(&survey.before_match, arena);
    sb_text_release(&survey.before_match);
    sb_text_release(&survey.named);
    sb_text_release(&survey.run);
    return ok ? pattern : NULL;
}

void sb_pattern_release(struct sb_pattern *pattern)
{
    regfree(&pattern->regex);
}
