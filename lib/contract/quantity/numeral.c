#include "contract/quantity/numeral.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum {
    MOST_GROUPS = 12,
    MOST_BYTES = 96,
    MOST_WHOLE_DIGITS = 9, /* of a part of a duration */
};

/* After the first four: a typographic apostrophe, and three spaces at which no line breaks. */
static const char *const marks[] = {
    ".", ",", "'", "_", "\xe2\x80\x99", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89",
};

/* Runs of digits, and the mark in front of each but the first. */
struct groups {
    struct sb_span digits[MOST_GROUPS];
    const char *marks[MOST_GROUPS];
    size_t count;
};

static struct sb_span take_digits(struct sb_span *text)
{
    struct sb_span digits = {text->text, 0};
    while (digits.length < text->length && isdigit((unsigned char)text->text[digits.length]))
        digits.length++;
    *text = sb_span_from(*text, digits.length);
    return digits;
}

static size_t count_digits(struct sb_span text)
{
    return take_digits(&text).length;
}

static const char *find_mark(struct sb_span text, const char *thousands)
{
    if (thousands && *thousands == ' ' && sb_span_starts_with(text, " "))
        return count_digits(sb_span_from(text, 1)) == 3 ? " " : NULL;
    for (size_t i = 0; text.length > 1 && i < SB_COUNT(marks); i++)
        if (*text.text == *marks[i] && sb_span_starts_with(text, marks[i]) &&
            count_digits(sb_span_from(text, strlen(marks[i]))))
            return marks[i];
    return NULL;
}

size_t sb_numeral_mark_length(struct sb_span text, const char *thousands)
{
    const char *mark = find_mark(text, thousands);
    return mark ? strlen(mark) : 0;
}

bool sb_thousands_check(const char *thousands, struct sb_error *error)
{
    for (size_t i = 0; i < SB_COUNT(marks); i++)
        if (strcmp(thousands, marks[i]) == 0)
            return true;
    return strcmp(thousands, " ") == 0 ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "must be a comma, a point, an apostrophe, an underscore or a space; got '%s'",
                   sb_excerpt(thousands).text);
}

static bool ends_in_fraction(const struct groups *groups, const char *thousands)
{
    const char *last = groups->marks[groups->count - 1];
    if (!last || (*last != '.' && *last != ','))
        return false;
    if (thousands && *thousands == *last)
        return false;
    if (groups->count > 2)
        return groups->marks[1] != last;
    return thousands && *thousands != ',' ? true : *last == '.';
}

/* Whether the first `count` runs are thousands. India's pairs, as in 12,34,567, count too. */
static bool are_thousands(const struct groups *groups, size_t count, const char *thousands)
{
    struct sb_span first = groups->digits[0];
    const char *mark = groups->marks[1];
    size_t width = count > 2 && *mark == ',' && groups->digits[1].length == 2 ? 2 : 3;
    bool ok = first.length && first.length <= width && *first.text != '0' &&
              (!thousands || *thousands == *mark || (*mark != '.' && *mark != ','));
    for (size_t i = 1; i < count; i++)
        ok &= groups->marks[i] == mark && groups->digits[i].length == (i + 1 < count ? width : 3);
    return ok;
}

static struct sb_span take_exponent(struct sb_span *text)
{
    struct sb_span exponent = {text->text, 0};
    if (text->length < 2 || (*text->text != 'e' && *text->text != 'E'))
        return exponent;
    size_t start = text->text[1] == '-' || text->text[1] == '+' ? 2 : 1;
    size_t digits = count_digits(sb_span_from(*text, start));
    exponent.length = digits ? start + digits : 0;
    *text = sb_span_from(*text, exponent.length);
    return exponent;
}

static size_t append(char *plain, size_t length, struct sb_span part)
{
    for (size_t i = 0; i < part.length; i++)
        plain[length + i] = part.text[i];
    return length + part.length;
}

struct sb_numeral sb_numeral_read(struct sb_span text, const char *thousands)
{
    struct sb_span rest = text;
    bool is_negative = sb_span_take(&rest, "-") || sb_span_take(&rest, SB_TYPOGRAPHIC_MINUS) ||
                       sb_span_take(&rest, "\xe2\x80\x93");
    if (!is_negative)
        sb_span_take(&rest, "+");
    struct groups groups = {.digits[0] = take_digits(&rest), .count = 1};
    for (const char *mark; groups.count < MOST_GROUPS && (mark = find_mark(rest, thousands));) {
        sb_span_take(&rest, mark);
        groups.marks[groups.count] = mark;
        groups.digits[groups.count++] = take_digits(&rest);
    }
    if (groups.count == 1 && !groups.digits[0].length)
        return (struct sb_numeral){0};
    struct sb_span exponent = take_exponent(&rest);
    size_t whole = groups.count - ends_in_fraction(&groups, thousands);
    struct sb_numeral numeral = {.length = text.length - rest.length, .is_grouped = whole > 1};
    if (numeral.length >= MOST_BYTES || (whole > 1 && !are_thousands(&groups, whole, thousands)))
        return numeral;
    numeral.is_ambiguous = !thousands && groups.count == 2 && *groups.marks[1] == ',';
    if (numeral.is_ambiguous)
        return numeral;

    char plain[MOST_BYTES] = "-";
    size_t length = is_negative;
    for (size_t i = 0; i < groups.count; i++) {
        if (i == whole)
            plain[length++] = '.';
        length = append(plain, length, groups.digits[i]);
    }
    length = append(plain, length, exponent);
    numeral.form = sb_number_read(plain, length, &numeral.number, &numeral.last_place);
    return numeral;
}

/* A part of a duration, which has no form if the text starts with none. */
static struct sb_numeral take_part(struct sb_span *text)
{
    struct sb_numeral part = {0};
    const char *start = text->text;
    size_t whole = take_digits(text).length;
    if (sb_span_starts_with(*text, ".") && count_digits(sb_span_from(*text, 1))) {
        sb_span_take(text, ".");
        take_digits(text);
    }
    part.length = (size_t)(text->text - start);
    if (whole && whole <= MOST_WHOLE_DIGITS)
        part.form = sb_number_read(start, part.length, &part.number, &part.last_place);
    return part;
}

static struct sb_numeral total(double seconds, int last_place, size_t length)
{
    return (struct sb_numeral){SB_NUMBER_REAL, {sb_number_shift(seconds, last_place, 0), 0},
                               last_place,     length,
                               false,          false};
}

static const struct step {
    const char *names;
    double seconds, limit; /* a part that follows a larger one is below the limit */
} steps[] = {
    {"d day days", 86400, 0},
    {"h hr hrs hour hours", 3600, 24},
    {"m min mins minute minutes", 60, 60},
    {"s sec secs second seconds", 1, 60},
    {"ms", 1e-3, 1000},
};

static const struct step *take_step(struct sb_span *text)
{
    sb_span_take(text, " ");
    struct sb_span word = {text->text, 0};
    while (word.length < text->length && isalpha((unsigned char)text->text[word.length]))
        word.length++;
    *text = sb_span_from(*text, word.length);
    for (size_t i = 0; i < SB_COUNT(steps); i++)
        if (sb_span_is_one_of(word, steps[i].names))
            return &steps[i];
    return NULL;
}

static struct sb_numeral read_clock(struct sb_span text)
{
    struct sb_span rest = text;
    struct sb_numeral part = take_part(&rest);
    double days = 0;
    if (part.form == SB_NUMBER_INTEGER && sb_span_take(&rest, "-")) {
        days = part.number.nearest;
        part = take_part(&rest);
    }
    double seconds = part.number.nearest;
    size_t colons = 0;
    for (; part.form == SB_NUMBER_INTEGER && sb_span_starts_with(rest, ":") &&
           count_digits(sb_span_from(rest, 1));
         colons++) {
        sb_span_take(&rest, ":");
        bool has_two_digits = count_digits(rest) == 2;
        part = take_part(&rest);
        if (!has_two_digits || part.number.nearest >= 60)
            return (struct sb_numeral){0};
        seconds = 60 * seconds + part.number.nearest;
    }
    if (colons != 2 && (colons != 1 || days > 0))
        return (struct sb_numeral){0};
    struct sb_span after = rest;
    const struct step *step = take_step(&after);
    if (step && step->seconds >= 60)
        rest = after;
    if (step && colons == 1 && step->seconds == 3600)
        seconds *= 60;
    return total(86400 * days + seconds, part.last_place, text.length - rest.length);
}

static struct sb_numeral read_parts(struct sb_span text)
{
    struct sb_numeral duration = {0};
    struct sb_span rest = text;
    double seconds = 0;
    for (const struct step *last = NULL, *step;; last = step) {
        struct sb_numeral part = take_part(&rest);
        step = part.form ? take_step(&rest) : NULL;
        if (!step || (last && (step <= last || part.number.nearest > step->limit)))
            return duration;
        seconds += part.number.nearest * step->seconds;
        if (last)
            duration = total(seconds, part.last_place + (step->seconds < 1 ? -3 : 0),
                             text.length - rest.length);
        if (part.form != SB_NUMBER_INTEGER)
            return duration;
        sb_span_take(&rest, ",");
        sb_span_take(&rest, " and");
        sb_span_take(&rest, " ");
    }
}

struct sb_numeral sb_duration_read(struct sb_span text)
{
    struct sb_numeral clock = read_clock(text);
    return clock.form ? clock : read_parts(text);
}
