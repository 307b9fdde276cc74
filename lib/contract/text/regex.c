/* PCRE2's match limit holds for one starting point, and does not count a scan along the line. So it
 * serves only for short lines. A long line, one that passes the limit, and a sample of the rest go
 * to a second copy of the pattern, which reports each step. Steps are paid from a credit that the
 * text earns. No clock is read, so `verify` comes to the same verdict. */
#include "contract/text/regex.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    SHORT_LINE_BYTES = 512,
    FAST_MATCH_LIMIT = 1000,
    SAMPLED_ONE_IN = 251,
    STEP_COST = 12,          /* a byte that is passed over costs 1, about a nanosecond */
    MOST_CREDIT = 150000000, /* and LONG_LINE_CREDIT for each byte of the line at hand */
    LONG_LINE_CREDIT = 40,
    CREDIT_PER_BYTE = 1000,
    MOST_STACK_BYTES = 64 << 20,
};

static void *allocate(size_t bytes, void *unused)
{
    (void)unused;
    return sb_memory_resize(NULL, bytes, 1);
}

static void release(void *memory, void *unused)
{
    (void)unused;
    free(memory);
}

bool sb_regex_is_utf(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return *text;
}

pcre2_code *sb_regex_compile(const char *text, uint32_t options, struct sb_error *error)
{
    if (strpbrk(text, "\r\n")) {
        sb_error_set(error, SB_ERROR_INPUT,
                     "the pattern is tried on one line at a time, so it cannot match a line break");
        return NULL;
    }
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_compile_context *context = pcre2_compile_context_create(memory);
    PCRE2_UCHAR reason[128];
    PCRE2_SIZE offset;
    int cause;
    options |= PCRE2_DUPNAMES | (sb_regex_is_utf(text) ? PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : 0);
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &cause, &offset, context);
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
    if (!code && pcre2_get_error_message(cause, reason, sizeof reason))
        sb_error_set(error, SB_ERROR_INPUT, "not a regular expression: %s, at character %zu",
                     (const char *)reason, offset);
    return code;
}

bool sb_regex_check(const char *text, struct sb_error *error)
{
    pcre2_code *code = sb_regex_compile(text, PCRE2_AUTO_CALLOUT, error);
    pcre2_code_free(code);
    return code != NULL;
}

static int count_step(pcre2_callout_block *step, void *context)
{
    struct sb_regex *regex = context;
    int64_t distance = (int64_t)step->current_position - (int64_t)regex->position;
    regex->position = step->current_position;
    regex->credit -= regex->weight * (STEP_COST + llabs(distance));
    if (step->pattern_position > regex->furthest_item) {
        regex->furthest_item = step->pattern_position;
        regex->furthest_position = step->current_position;
    }
    return regex->credit < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static void prepare(struct sb_regex *regex)
{
    struct sb_error unused;
    uint32_t options = 0;
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    regex->fast = sb_regex_compile(regex->text, 0, &unused);
    regex->has_jit = pcre2_jit_compile(regex->fast, PCRE2_JIT_COMPLETE) == 0;
    pcre2_pattern_info(regex->fast, PCRE2_INFO_ALLOPTIONS, &options);
    regex->is_anchored = options & PCRE2_ANCHORED;
    regex->data = pcre2_match_data_create_from_pattern(regex->fast, memory);
    regex->offsets = pcre2_get_ovector_pointer(regex->data);
    regex->fast_context = pcre2_match_context_create(memory);
    regex->counted_context = pcre2_match_context_create(memory);
    pcre2_general_context_free(memory);
    pcre2_set_match_limit(regex->fast_context, FAST_MATCH_LIMIT);
    regex->credit = MOST_CREDIT;
}

static void prepare_counted(struct sb_regex *regex)
{
    struct sb_error unused;
    if (regex->careful_text)
        regex->counted = sb_regex_compile(regex->careful_text, PCRE2_AUTO_CALLOUT, &unused);
    if (!regex->counted)
        regex->counted = sb_regex_compile(regex->text, PCRE2_AUTO_CALLOUT, &unused);
    pcre2_jit_compile(regex->counted, PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_SOFT);
    regex->stack = pcre2_jit_stack_create(1 << 15, MOST_STACK_BYTES, NULL);
    pcre2_jit_stack_assign(regex->counted_context, NULL, regex->stack);
    pcre2_set_match_limit(regex->counted_context, UINT32_MAX);
    pcre2_set_heap_limit(regex->counted_context, MOST_STACK_BYTES / 1024);
    pcre2_set_callout(regex->counted_context, count_step, regex);
}

static bool find_counted(struct sb_regex *regex, struct sb_span line, size_t from, uint32_t options,
                         int64_t weight)
{
    if (!regex->counted)
        prepare_counted(regex);
    int64_t most = MOST_CREDIT + LONG_LINE_CREDIT * (int64_t)line.length;
    regex->credit = regex->credit < most ? regex->credit : most;
    regex->weight = weight;
    regex->position = from;
    int result = pcre2_match(regex->counted, (PCRE2_SPTR)line.text, line.length, from, options,
                             regex->data, regex->counted_context);
    regex->is_too_costly =
        result < 0 && result != PCRE2_ERROR_NOMATCH && result != PCRE2_ERROR_PARTIAL;
    return result >= 0;
}

bool sb_regex_find(struct sb_regex *regex, struct sb_span line, size_t from)
{
    if (!regex->fast)
        prepare(regex);
    if (regex->is_too_costly)
        return false;
    uint32_t options = from ? PCRE2_NOTEMPTY : 0;
    regex->subject = line.text;
    regex->credit += from ? 0 : CREDIT_PER_BYTE * (int64_t)(line.length + 1);
    if (line.length > SHORT_LINE_BYTES)
        return find_counted(regex, line, from, options, 1);
    if (++regex->searches % SAMPLED_ONE_IN == 0)
        return find_counted(regex, line, from, options, SAMPLED_ONE_IN);
    int result = (regex->has_jit ? pcre2_jit_match
                                 : pcre2_match)(regex->fast, (PCRE2_SPTR)line.text, line.length,
                                                from, options, regex->data, regex->fast_context);
    return result >= 0 ||
           (result != PCRE2_ERROR_NOMATCH && find_counted(regex, line, from, options, 1));
}

char sb_regex_mark(const struct sb_regex *regex)
{
    PCRE2_SPTR mark = pcre2_get_mark(regex->data);
    return (char)(mark ? *mark : 0);
}

/* A partial match keeps PCRE2 from ruling the line out before it has taken a step. */
size_t sb_regex_progress(struct sb_regex *regex, struct sb_span line, size_t *length)
{
    if (!regex->fast)
        prepare(regex);
    regex->furthest_item = regex->furthest_position = 0;
    regex->credit += CREDIT_PER_BYTE * (int64_t)(line.length + 1);
    if (!regex->is_too_costly)
        find_counted(regex, line, 0, PCRE2_PARTIAL_SOFT, 1);
    *length = regex->furthest_position;
    return regex->furthest_item;
}

bool sb_regex_check_cost(const struct sb_regex *regex, uint64_t line, struct sb_error *error)
{
    return !regex->is_too_costly ||
           SB_FAIL(error, SB_ERROR_EVIDENCE,
                   "line %" PRIu64 ": the pattern needs more steps than the limit; start it with "
                   "^ or a word, and let no two repeats take the same text, as (a+)+ and .*.* do",
                   line);
}

void sb_regex_release(struct sb_regex *regex)
{
    pcre2_code_free(regex->fast);
    pcre2_code_free(regex->counted);
    pcre2_match_data_free(regex->data);
    pcre2_match_context_free(regex->fast_context);
    pcre2_match_context_free(regex->counted_context);
    pcre2_jit_stack_free(regex->stack);
    *regex = (struct sb_regex){0};
}
