#include "contract/text/surroundings.h"

#include <ctype.h>

#include "contract/quantity/numeral.h"

enum {
    LONGEST_DURATION = 32,
    LONGEST_NUMBER = 40,
    LONGEST_UNIT = 40,
    LONGEST_LABEL_REACH = 160,
};

/* The byte at that distance from `at`, or NUL outside the line. */
static char byte_at(struct sb_span line, const char *at, long distance)
{
    long offset = at - line.text + distance;
    return (char)(offset >= 0 && (size_t)offset < line.length ? line.text[offset] : '\0');
}

static inline bool is_in(char byte, const char *set)
{
    while (*set && *set != byte)
        set++;
    return *set;
}

static bool is_numeric(char byte)
{
    return (unsigned)(byte - '0') <= 9;
}

static bool number_goes_on(struct sb_span line, const char *end, const char *meant)
{
    char next = byte_at(line, end, 0), after = byte_at(line, end, 1);
    if (!is_in(next, ".,'eEx") || is_in(next, meant))
        return is_numeric(next);
    if (next == 'x')
        return end[-1] == '0' && !is_numeric(byte_at(line, end, -2)) &&
               isxdigit((unsigned char)after);
    return is_numeric(byte_at(line, end, 1 + (is_in(next, "eE") && is_in(after, "+-"))));
}

static bool number_began_earlier(struct sb_span line, const char *start, const char *meant)
{
    char before = byte_at(line, start, -1), earlier = byte_at(line, start, -2);
    if (is_numeric(before))
        return is_numeric(*start) || *start == '.';
    if (!is_in(before, ".,'eE+-") || is_in(before, meant))
        return false;
    if (is_in(before, "-.") && !isalnum((unsigned char)earlier))
        return !is_in(earlier, "-."); /* but not a row of dots or dashes */
    if (is_in(before, ".,'"))
        return is_numeric(earlier);
    long letter = is_in(before, "+-") ? -2 : -1;
    return is_in(byte_at(line, start, letter), "eE") &&
           is_numeric(byte_at(line, start, letter - 1));
}

static struct sb_span rest_of(const struct sb_surroundings *around, const char *at)
{
    return sb_span_between(at, sb_span_end(around->room));
}

static const char *reach_back(const struct sb_surroundings *around, size_t most)
{
    const char *start = around->value.text;
    return (size_t)(start - around->room.text) > most ? start - most : around->room.text;
}

/* Whether an earlier part, such as "1:" or "1 min ", may end in front of the value. */
static bool may_follow_part(struct sb_span line, const char *start)
{
    long at = byte_at(line, start, -1) == ' ' ? -2 : -1;
    at -= at == -2 && byte_at(line, start, at) == ',';
    if (!is_in(byte_at(line, start, at), at == -1 ? ":dhmn" : "dhmnsrey"))
        return false;
    at -= byte_at(line, start, at) == ':';
    while (at > -12 && islower((unsigned char)byte_at(line, start, at)))
        at--;
    return is_numeric(byte_at(line, start, at - (byte_at(line, start, at) == ' ')));
}

static bool widen_to_duration(struct sb_surroundings *around)
{
    const char *start = around->value.text, *end = sb_span_end(around->value);
    char next = byte_at(around->line, end, byte_at(around->line, end, 0) == ' ');
    bool is_later_part = may_follow_part(around->line, start);
    if (!is_later_part &&
        (!(is_in(next, ":-dhms") || is_numeric(next)) || memchr(start, '.', around->value.length)))
        return false;
    for (const char *at = is_later_part ? reach_back(around, LONGEST_DURATION) : start; at <= start;
         at++) {
        char before = byte_at(around->line, at, -1);
        if (!is_numeric(byte_at(around->line, at, 0)) || isalnum((unsigned char)before) ||
            before == '.')
            continue;
        struct sb_numeral duration = sb_duration_read(rest_of(around, at));
        if (duration.form && at + duration.length >= end) {
            around->value = (struct sb_span){at, duration.length};
            return true;
        }
    }
    return false;
}

static bool has_mark_at(const struct sb_surroundings *around, const char *at)
{
    return sb_numeral_mark_length(rest_of(around, at), around->thousands);
}

/* Where the run of digits and separators that holds the value starts. */
static const char *start_of_number(const struct sb_surroundings *around)
{
    const char *start = around->value.text, *limit = reach_back(around, LONGEST_NUMBER);
    for (size_t back = 1; back <= 3 && start - limit >= (long)back; back++) {
        const char *at = start - back;
        bool is_mark = sb_numeral_mark_length(rest_of(around, at), around->thousands) == back &&
                       is_numeric(byte_at(around->room, at, -1));
        if (start == around->value.text && is_in(*at, around->named_before))
            break;
        if (is_mark || (back == 1 && is_numeric(*at))) {
            start = at;
            back = 0;
        }
    }
    return start;
}

/* "100,200,300" is three cells if it is the whole line, or if another comma adjoins it. */
static bool widen_to_groups(struct sb_surroundings *around)
{
    const char *start = start_of_number(around), *end = sb_span_end(around->value);
    if (start == around->value.text && !has_mark_at(around, end))
        return false;
    struct sb_numeral numeral = sb_numeral_read(rest_of(around, start), around->thousands);
    struct sb_span whole = {start, numeral.length};
    char before = byte_at(around->line, start, -1),
         next = byte_at(around->line, start, (long)whole.length);
    bool ends_item = next == ',' && byte_at(around->line, start, (long)whole.length + 1) == ' ';
    bool is_list = memchr(whole.text, ',', whole.length) &&
                   (before == ',' || (next == ',' && !ends_item) || (!before && !next));
    if (!(numeral.form || numeral.is_ambiguous) || sb_span_end(whole) < end ||
        isalpha((unsigned char)before) ||
        (!around->thousands && (!numeral.is_grouped || is_list)) ||
        (sb_span_end(whole) > end && is_in(*end, around->named_after) && !ends_item))
        return false;
    around->value = whole;
    return true;
}

static bool is_edge(char byte)
{
    return !byte || byte == ' ' || byte == '=';
}

bool sb_surroundings_widen(struct sb_surroundings *around)
{
    struct sb_span *value = &around->value, line = around->line;
    if (!value->length)
        return true;
    bool is_alone = is_edge(byte_at(line, value->text, -1)) &&
                    is_edge(byte_at(line, sb_span_end(*value), 0)) && !around->thousands;
    if (is_alone && is_numeric(sb_span_end(*value)[-1]) &&
        !sb_unit_is_time(around->converter->wanted))
        return true;
    if (value->length > 1 && is_in(sb_span_end(*value)[-1], ",;") &&
        is_edge(byte_at(line, sb_span_end(*value), 0)))
        value->length--;
    if (sb_unit_is_time(around->converter->wanted) && widen_to_duration(around))
        return true;
    if (is_alone)
        return true;
    bool ends_in_digit = is_numeric(sb_span_end(*value)[-1]);
    if (ends_in_digit)
        widen_to_groups(around);
    size_t minus = strlen(SB_TYPOGRAPHIC_MINUS);
    if ((size_t)(value->text - around->room.text) >= minus &&
        sb_span_starts_with(rest_of(around, value->text - minus), SB_TYPOGRAPHIC_MINUS))
        *value = (struct sb_span){value->text - minus, value->length + minus};
    return !(ends_in_digit && number_goes_on(line, sb_span_end(*value), around->named_after)) &&
           !number_began_earlier(line, value->text, around->named_before);
}

static bool take_word(struct sb_span *text)
{
    size_t length = text->length;
    for (size_t step = 1; step && text->length && length - text->length < LONGEST_UNIT;) {
        char byte = *text->text;
        step = isalpha((unsigned char)byte) || is_in(byte, "/%\xb5") ? 1
               : sb_span_starts_with(*text, "\xc2\xb5") || sb_span_starts_with(*text, "\xce\xbc")
                   ? 2
                   : 0;
        *text = sb_span_from(*text, step);
    }
    return text->length < length;
}

/* "ms", "M ops/s" or "requests per second", but not the start of "s3" or "bytes_read". */
static struct sb_span take_unit(struct sb_span *text)
{
    const char *start = text->text;
    take_word(text);
    struct sb_span rest = *text;
    if (sb_span_take(&rest, " ") && sb_unit_is_scale(sb_span_between(start, text->text)) &&
        take_word(&rest))
        *text = rest;
    rest = *text;
    if (text->text > start && (sb_span_take(&rest, " per ") || sb_span_take(&rest, " / ")) &&
        take_word(&rest))
        *text = rest;
    char next = byte_at(*text, text->text, 0);
    bool is_name = is_numeric(next) || next == '_' ||
                   (is_in(next, "-.") && isalpha((unsigned char)byte_at(*text, text->text, 1)));
    return sb_span_between(start, is_name ? start : text->text);
}

/* In "1.2 ± 0.1 ms" and "0.4/0.6/0.9 ms", one unit serves all the numbers. */
static void skip_companions(struct sb_span *text)
{
    for (size_t count = 0; count < 8; count++) {
        struct sb_span rest = *text;
        if (!sb_span_take(&rest, "/")) {
            sb_span_take_blanks(&rest);
            if (!sb_span_take(&rest, "\xc2\xb1") && !sb_span_take(&rest, "+-") &&
                !sb_span_take(&rest, "+/-"))
                return;
            sb_span_take_blanks(&rest);
        }
        size_t length = sb_numeral_read(rest, NULL).length;
        if (!length)
            return;
        *text = sb_span_from(rest, length);
    }
}

/* As "min" and "bytes" are in "avg 2.0 min 1.2 bytes=30": the name of the number after it. */
static bool is_label(struct sb_span word, struct sb_span rest, bool converts)
{
    bool assigns = sb_span_take(&rest, "=") || sb_span_take(&rest, ":");
    if (!assigns && converts && !sb_span_is_one_of(word, "min m h d k K M G T P"))
        return false;
    if (assigns && rest.text[-1] == '=')
        return true;
    size_t length = sb_span_take_blanks(&rest) || assigns ? sb_numeral_read(rest, NULL).length : 0;
    if (!length)
        return assigns && !converts;
    rest = sb_span_from(rest, length);
    sb_span_take_blanks(&rest);
    struct sb_unit next = sb_unit_read(take_unit(&rest));
    return assigns || sb_span_is_one_of(word, "min") || !sb_unit_is_physical(&next);
}

static struct sb_span unit_after(const struct sb_surroundings *around)
{
    struct sb_span rest = rest_of(around, sb_span_end(around->value)), none = {"", 0};
    skip_companions(&rest);
    size_t blanks = sb_span_take_blanks(&rest);
    bool is_bracketed = sb_span_take(&rest, "[") || sb_span_take(&rest, "(");
    if (is_bracketed)
        sb_span_take(&rest, "#");
    struct sb_span word = rest.length ? take_unit(&rest) : none;
    if (!word.length || (is_bracketed && !is_in(byte_at(rest, rest.text, 0), "])")))
        return none;
    const struct sb_conversion *conversion = sb_converter_get(around->converter, word);
    bool is_unit =
        conversion->is_unit || (!conversion->is_possible && blanks <= 1 && !is_bracketed &&
                                (sb_unit_is_plural(word) || (!blanks && word.length <= 2)));
    return is_unit && !(blanks && is_label(word, rest, conversion->is_possible)) ? word : none;
}

/* The unit in the last brackets of a text, if they end a label. "(min)" is more likely a minimum.
 */
static struct sb_span unit_of_label(struct sb_span before, struct sb_converter *converter)
{
    const char *close = sb_span_end(before);
    while (close > before.text && close[-1] != ')' && close[-1] != ']')
        close--;
    const char *open = close > before.text ? memrchr(before.text, close[-1] == ')' ? '(' : '[',
                                                     (size_t)(close - before.text))
                                           : NULL;
    struct sb_span after = sb_span_trim(sb_span_between(close, sb_span_end(before)));
    if (!open || (after.length && !is_in(*after.text, ":=")))
        return (struct sb_span){"", 0};
    struct sb_span rest = sb_span_trim(sb_span_between(open + 1, close - 1)), word = rest;
    take_word(&rest);
    word.length -= rest.length;
    bool is_unit = word.length && (!rest.length || *rest.text == ',') &&
                   !sb_span_starts_with(word, "min/") &&
                   !sb_span_is_one_of(word, "min Min m h d") && !sb_unit_is_scale(word) &&
                   sb_converter_get(converter, word)->is_possible;
    return is_unit ? word : (struct sb_span){"", 0};
}

void sb_unit_memory_see(struct sb_unit_memory *memory, struct sb_span line,
                        struct sb_converter *converter)
{
    if (!*memory->block_unit && (line.length < 2 || sb_span_end(line)[-1] != ':'))
        return;
    struct sb_span text = sb_span_trim(line);
    size_t indent = (size_t)(text.text - line.text);
    if (indent <= memory->block_indent)
        *memory->block_unit = '\0';
    if (text.length < 2 || sb_span_end(text)[-1] != ':' || !is_in(sb_span_end(text)[-2], ")]") ||
        !sb_unit_is_physical(converter->wanted))
        return;
    struct sb_span unit = unit_of_label(text, converter);
    unit.length = unit.length < sizeof memory->block_unit ? unit.length : 0;
    memcpy(memory->block_unit, unit.text, unit.length);
    memory->block_unit[unit.length] = '\0';
    memory->block_indent = indent;
}

/* Most rows of a file go on in the same way after their value. */
static struct sb_span recall_unit_after(const struct sb_surroundings *around)
{
    struct sb_unit_memory *memory = around->memory;
    struct sb_span rest = rest_of(around, sb_span_end(around->value));
    if (rest.length > sizeof memory->rest)
        return unit_after(around);
    if (rest.length != memory->length || memcmp(rest.text, memory->rest, rest.length) != 0) {
        struct sb_span unit = unit_after(around);
        memcpy(memory->rest, rest.text, memory->length = rest.length);
        memory->unit_start = unit.length ? (size_t)(unit.text - rest.text) : 0;
        memory->unit_length = unit.length;
    }
    return (struct sb_span){rest.text + memory->unit_start, memory->unit_length};
}

struct sb_span sb_surroundings_unit(const struct sb_surroundings *around)
{
    struct sb_span value = around->value, suffix = {sb_span_end(value), 0};
    while (suffix.length < value.length && !is_numeric(suffix.text[-1]))
        suffix = (struct sb_span){suffix.text - 1, suffix.length + 1};
    if (!value.length || (value.length > 3 && memchr(value.text, ':', value.length)) ||
        (suffix.length && !sb_unit_is_scale(sb_span_trim(suffix))))
        return (struct sb_span){"", 0};
    struct sb_span unit = recall_unit_after(around);
    if (sb_span_is_one_of(unit, "min") && memmem(around->line.text, around->line.length, "max", 3))
        unit.length = 0;
    if (unit.length || !sb_unit_is_physical(around->converter->wanted))
        return unit;
    unit = unit_of_label(sb_span_between(reach_back(around, LONGEST_LABEL_REACH), value.text),
                         around->converter);
    return unit.length ? unit : sb_span_of(around->memory->block_unit);
}
