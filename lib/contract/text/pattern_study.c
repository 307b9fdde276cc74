/* What a pattern is meant for: see pattern.h.
 *
 * Whoever writes `took ([0-9.]+) ms` has seen neither "1,204.5 ms" nor "1.2 s" nor "nan ms", and
 * would want none of them passed over. So each number and unit of the pattern gets an alternative,
 * behind its own text, for the other ways to print it. */
#include <ctype.h>

#include "contract/quantity/unit.h"
#include "contract/text/pattern.h"

/* They are written for both of the modes in regex.h, but only in ASCII, which would change it. */
#define MINUS "[-+]|\\x{e2}\\x{88}\\x{92}"
#define MINUS_UTF "[-+\\x{2212}]"
#define SPACES "|\\x{c2}\\x{a0}|\\x{e2}\\x{80}[\\x{af}\\x{89}\\x{99}]"
#define SPACES_UTF "|[\\x{a0}\\x{202f}\\x{2009}\\x{2019}]"
#define MICRO "\\x{c2}\\x{b5}|\\x{ce}\\x{bc}|\\x{b5}"
#define MICRO_UTF "[\\x{b5}\\x{3bc}]"
#define SCALE "(?:[kKMGT]i?(?![a-zA-Z]))?"
#define GROUPED "(?<![\\d.,]|^)\\d{1,3}(?:,\\d\\d\\d)++"

struct study {
    struct sb_pattern *pattern;
    const struct sb_pattern_item *items;
    size_t count;
    size_t open, close; /* the value's parentheses */
    bool is_utf;
    enum sb_dimension dimension; /* of the unit that it spells for the value */
    struct sb_text loose;
    const char *copied; /* the pattern's text up to here is in `loose` */
};

static bool is_class(struct sb_span item)
{
    return *item.text == '[' && item.text[1] != '^';
}

static bool holds(struct sb_span item, const char *part)
{
    return memmem(item.text, item.length, part, strlen(part)) != NULL;
}

static bool is_repeated(struct sb_span item)
{
    return item.length > 1 && strchr("+*", item.text[item.length - 1]) &&
           (item.length > 2 || *item.text != '\\');
}

static bool is_blank(struct sb_span item)
{
    return *item.text == ' ' || *item.text == '\t' || sb_span_starts_with(item, "\\s") ||
           sb_span_starts_with(item, "\\h") || sb_span_starts_with(item, "\\t") ||
           sb_span_starts_with(item, "[ ") || sb_span_starts_with(item, "[[:space:]]") ||
           sb_span_starts_with(item, "[[:blank:]]");
}

static bool is_letter(struct sb_span item)
{
    return item.length == 1 ? isalpha((unsigned char)*item.text)
                            : item.length == 2 && (unsigned char)*item.text >= 0xc2;
}

/* It takes any digit, and nothing that is no part of a number. */
static bool takes_digits(struct sb_span item)
{
    bool has_digits = false;
    if (!is_class(item) && !sb_span_starts_with(item, "\\d"))
        return false;
    while (item.length) {
        if (sb_span_take(&item, "0-9") || sb_span_take(&item, "\\d") ||
            sb_span_take(&item, "[:digit:]"))
            has_digits = true;
        else if (strchr("[]\\.,eE+-*?", *item.text))
            item = sb_span_from(item, 1);
        else
            return false;
    }
    return has_digits;
}

static bool is_any_number(const struct study *study)
{
    bool has_digits = false;
    for (size_t i = study->open + 1; i < study->close; i++) {
        struct sb_span item = study->items[i].text;
        if (takes_digits(item))
            has_digits |= is_repeated(item);
        else if (strspn(item.text, "[]()\\.,eE+-*?:|") < item.length)
            return false;
    }
    return has_digits;
}

/* The literal word that starts at an item, if any. `end` gets the item after it. */
static struct sb_span word_at(const struct study *study, size_t start, size_t *end)
{
    for (*end = start; *end < study->count && is_letter(study->items[*end].text);)
        ++*end;
    return *end == start ? (struct sb_span){"", 0}
                         : sb_span_between(study->items[start].text.text,
                                           sb_span_end(study->items[*end - 1].text));
}

static size_t skip_blanks(const struct study *study, size_t at)
{
    while (at < study->count && is_blank(study->items[at].text))
        at++;
    return at;
}

static bool is_item(const struct study *study, size_t at, const char *texts)
{
    return at < study->count && sb_span_is_one_of(study->items[at].text, texts);
}

/* The unit that the pattern spells from this item on. It has no dimension if there is none. */
static struct sb_unit_part unit_at(const struct study *study, size_t start, size_t *end)
{
    struct sb_span word = word_at(study, start, end);
    struct sb_unit unit = sb_unit_read(word);
    bool is_rate = is_item(study, *end, "/ \\/") && is_item(study, *end + 1, "s");
    bool is_unit = unit.top.is_known && !unit.bottom.dimension &&
                   !sb_span_is_one_of(word, "min h d b") && (sb_unit_is_physical(&unit) || is_rate);
    return is_unit && !study->items[start].depth ? unit.top : (struct sb_unit_part){0};
}

/* Copies the items from `start` to before `end` as the first alternative of a new group. */
static struct sb_text *begin_alternative(struct study *study, size_t start, size_t end)
{
    const char *from = study->items[start].text.text, *to = sb_span_end(study->items[end - 1].text);
    sb_text_add(&study->loose, study->copied, (size_t)(from - study->copied));
    sb_text_printf(&study->loose, "(?:%.*s|", (int)(to - from), from);
    study->copied = to;
    return &study->loose;
}

static void loosen_number(struct study *study, size_t start, size_t end, bool is_whole)
{
    struct sb_text *text = begin_alternative(study, start, end);
    const struct sb_pattern *pattern = study->pattern;
    if (is_whole)
        sb_text_puts(text, "(?:" GROUPED "|(?<![\\d.])\\d++[kKMGT]i?(?![a-zA-Z]))");
    else
        sb_text_printf(
            text,
            "(?<![\\w.])(?:(?<!-)(?:%s|[<>~]))?(?:\\.?\\d(?:[\\d.]|[eE][-+]?\\d|"
            "(?:['_%s]%s|[dhm] ?)\\d%s)*+" SCALE
            "|(?i:nan|inf(?:inity)?|n/?a|null|none)\\b|<not [a-z]+>)",
            study->is_utf ? MINUS_UTF : MINUS,
            strchr(pattern->named_before, ',') ? ""
            : pattern->word                    ? ",:"
                                               : ",",
            study->is_utf ? SPACES_UTF : SPACES,
            pattern->word && pattern->unit && start == study->open + 1 ? "| \\d{3}(?!\\d)" : "");
    sb_text_printf(text, "(*:%c))", SB_MARK_NUMBER);
}

/* `start` is the first of the blanks in front of it. Returns the item after what it replaced. */
static size_t loosen_unit(struct study *study, size_t start, size_t end, struct sb_unit_part unit)
{
    bool flips = unit.dimension == SB_DIMENSION_COUNT &&
                 !is_letter(end + 2 < study->count ? study->items[end + 2].text : sb_span_of(" "));
    end += flips ? 2 : 0;
    const char *from = study->items[start].text.text;
    /* Fewer digits of the number before it are not worth a try. */
    sb_text_printf(&study->loose, "%.*s(?!\\d)", (int)(from - study->copied), study->copied);
    study->copied = from;
    struct sb_text *text = begin_alternative(study, start, end);
    int length = (int)unit.noun.length;
    /* What is no number may lack its unit. */
    if (start == study->close + 1 && is_any_number(study))
        sb_text_printf(text, "(?<=[aAnNfFle>])(*:%c)|", SB_MARK_NUMBER);
    sb_text_printf(text, "(?<=[\\d(])(?: %s)*(?:", study->is_utf ? SPACES_UTF : SPACES);
    if (unit.dimension == SB_DIMENSION_TIME)
        sb_text_printf(text,
                       "(?:[pnum]|%s|nano|micro|milli)?(?:s|[sS]ec(?:ond)?s?)|m|h|"
                       "(?i:min(?:ute)?|hour|day)s?",
                       study->is_utf ? MICRO_UTF : MICRO);
    else if (unit.dimension == SB_DIMENSION_DATA)
        sb_text_puts(text, "(?:[kKMGTP]i?)?(?:[bB]ytes?|bits?|B|b)");
    else if (flips)
        sb_text_printf(text, "[kKMGT]?%.*s/s|s/%.*s", length, unit.noun.text, length,
                       unit.noun.text);
    else
        sb_text_printf(text, "[mkKMGT]?%.*s", length, unit.noun.text);
    sb_text_printf(text, ")(?![a-zA-Z0-9%s])(*:%c))",
                   is_item(study, end, "/ \\/") || unit.dimension == SB_DIMENSION_TIME ? "" : "/",
                   SB_MARK_UNIT);
    return end;
}

/* A unit beside a coordinate, as in "(\d+) KiB", tells rows apart, so it stays as it is. */
static bool may_hold_unit(const struct study *study, size_t at)
{
    const struct sb_pattern_item *before = at ? &study->items[at - 1] : NULL;
    return before &&
           (at - 1 == study->close ||
            (!before->group && (is_repeated(before->text) || is_item(study, at - 1, "\\(")) &&
             !is_blank(before->text)));
}

/* A number that is aligned on the right has more or fewer blanks in front of it. */
static void loosen_blanks(struct study *study, size_t start)
{
    const struct sb_pattern_item *before = &study->items[start - 1];
    bool may_touch = !before->group && is_item(study, start - 1, ": = \\| \\( \\[");
    sb_text_printf(begin_alternative(study, start, study->open), "[ \\t]%c+(*:%c))",
                   may_touch ? '*' : '+', SB_MARK_NUMBER);
}

static bool pads_value(const struct study *study, size_t at)
{
    struct sb_span item = study->items[at].text;
    return at && at < study->open && skip_blanks(study, at) == study->open &&
           study->pattern->word && !study->items[at].depth && !is_repeated(item) &&
           is_any_number(study);
}

static void loosen(struct study *study)
{
    for (size_t i = 0, end; i < study->count; i++) {
        struct sb_span item = study->items[i].text;
        struct sb_unit_part unit = {0};
        if (may_hold_unit(study, i) && skip_blanks(study, i) < study->count)
            unit = unit_at(study, skip_blanks(study, i), &end);
        if (unit.dimension && unit.dimension == study->dimension) {
            i = loosen_unit(study, i, end, unit) - 1;
        } else if (pads_value(study, i)) {
            loosen_blanks(study, i);
            i = study->open - 1;
        } else if (i + 2 == study->open && is_item(study, i, "0") && is_item(study, i + 1, "m")) {
            /* A shell's "0m1.5s" */
            sb_text_printf(begin_alternative(study, i, study->open), "\\d+m(*:%c))",
                           SB_MARK_NUMBER);
            i++;
        } else if (i == study->open) {
            if (is_any_number(study))
                loosen_number(study, i + 1, study->close, false);
            i = study->close;
        } else if (takes_digits(item) && item.text[item.length - 1] == '+') {
            loosen_number(study, i, i + 1, !holds(item, "."));
        }
    }
}

/* The value's unit follows it, or else stands in a label such as "lat (usec):". */
static void note_words(struct study *study, struct sb_arena *arena)
{
    struct sb_pattern *pattern = study->pattern;
    size_t after = skip_blanks(study, study->close + 1), end;
    for (size_t i = 0; i < study->count; i = end + (end == i)) {
        struct sb_span item = study->items[i].text, word = word_at(study, i, &end);
        struct sb_unit_part unit = word.length ? unit_at(study, i, &end) : (struct sb_unit_part){0};
        if (unit.dimension && (i == after || (i && i < after && is_item(study, i - 1, "\\("))))
            study->dimension = unit.dimension;
        if (i == after && word.length) {
            size_t last = end;
            struct sb_span below = is_item(study, end, "/") ? word_at(study, end + 1, &last) : word;
            pattern->unit = sb_arena_copy(arena, word.text, word.length);
            pattern->whole_unit =
                sb_span_between(word.text, sb_span_end(below.length ? below : word));
        }
        bool is_label =
            word.length && end < study->count &&
            (is_item(study, end, "= :") || isdigit((unsigned char)*study->items[end].text.text));
        if ((word.length > 1 || is_label) && !pattern->word && i != after && !unit.dimension &&
            !is_item(study, i - 1, "/ \\/"))
            pattern->word = sb_arena_copy(arena, word.text, word.length);
        char literal = item.text[item.length == 2 && *item.text == '\\'];
        pattern->has_punctuation |= !study->items[i].group && item.length <= 2 &&
                                    strchr(*item.text == '\\' ? "()[]|" : ":=,;", literal);
        pattern->has_wildcard_run |=
            sb_span_starts_with(item, ".*") || sb_span_starts_with(item, ".+");
    }
}

static const char *named_beside(const struct study *study, size_t at, bool forwards,
                                struct sb_arena *arena)
{
    struct sb_text named = {0};
    for (; at < study->count && !study->items[at].group; at = forwards ? at + 1 : at - 1) {
        struct sb_span item = study->items[at].text;
        if (*item.text == '.' || sb_span_starts_with(item, "[^") ||
            (*item.text == '\\' && strchr("SwWD", item.text[1])))
            break;
        size_t length = is_class(item)       ? item.length - is_repeated(item)
                        : *item.text == '\\' ? 2
                                             : 1;
        for (size_t i = 0; i < length; i++) /* a range names no minus sign */
            if (item.text[i] != '-' || i < 2 || item.text[i + 1] == ']')
                sb_text_add(&named, item.text + i, 1);
    }
    return sb_text_finish(&named, arena);
}

/* If it starts with a repeated class, no leftmost match starts within a run of that class. Saying
 * so keeps a long run from being tried at each of its bytes. */
static const char *with_care(const struct study *study, const char *text, struct sb_arena *arena)
{
    size_t at = 0;
    while (at < study->count && study->items[at].opens)
        at++;
    bool is_plain = at < study->count && !strchr(study->pattern->text, '|');
    for (size_t i = 0; i < study->count; i++)
        is_plain &= !isdigit((unsigned char)study->items[i].text.text[1]) ||
                    *study->items[i].text.text != '\\';
    if (!text || !is_plain)
        return NULL;
    struct sb_span first = study->items[at].text;
    return is_repeated(first) && strchr("[\\", *first.text) &&
                   !strchr("+*?}", first.text[first.length - 2])
               ? sb_arena_printf(arena, "(?:\\G|(?<!%.*s))%s", (int)first.length - 1, first.text,
                                 text)
               : NULL;
}

void sb_pattern_study(struct sb_pattern *pattern, uint32_t value_group, struct sb_arena *arena)
{
    struct study study = {pattern, pattern->items, pattern->item_count,
                          .is_utf = sb_regex_is_utf(pattern->text), .copied = pattern->text};
    struct sb_error unused;
    while (study.open < study.count && study.items[study.open].opens != value_group)
        study.open++;
    pattern->named_before = pattern->named_after = "";
    if (study.open == study.count)
        return;
    for (study.close = study.open + 1;
         study.items[study.close].depth > study.items[study.open].depth;)
        study.close++;
    pattern->named_before = named_beside(&study, study.open - 1, false, arena);
    pattern->named_after = named_beside(&study, study.close + 1, true, arena);
    note_words(&study, arena);
    loosen(&study);
    if (study.loose.length) {
        sb_text_puts(&study.loose, study.copied);
        const char *loose = sb_text_finish(&study.loose, arena);
        pattern->loose = sb_regex_check(loose, &unused) ? loose : NULL;
    }
    pattern->careful = with_care(&study, pattern->text, arena);
    pattern->careful_loose = with_care(&study, pattern->loose, arena);
}
