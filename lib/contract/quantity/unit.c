/* Reading a unit's text: see unit.h. */
#include "contract/quantity/unit.h"

#include <ctype.h>
#include <string.h>

#include "core/error.h"

enum {
    LONGEST_WORD = 24,
    SMALL = 1, /* the prefixes that a base takes */
    LARGE = 2,
    LOWER_LARGE = 4, /* "gflops" */
};

static const struct prefix {
    const char *names;
    unsigned kind;
    int tens, binary;
} prefixes[] = {
    {"p pico", SMALL, -12, 0},
    {"n nano", SMALL, -9, 0},
    {"u \xc2\xb5 \xce\xbc \xb5 micro", SMALL, -6, 0},
    {"m milli", SMALL, -3, 0},
    {"k K kilo thousand", LARGE, 3, 0},
    {"M mega million", LARGE, 6, 0},
    {"G giga billion", LARGE, 9, 0},
    {"T tera trillion", LARGE, 12, 0},
    {"P peta", LARGE, 15, 0},
    {"KI Ki ki kibi", LARGE, 0, 1},
    {"MI Mi mebi", LARGE, 0, 2},
    {"GI Gi gibi", LARGE, 0, 3},
    {"TI Ti tebi", LARGE, 0, 4},
    {"Pi pebi", LARGE, 0, 5},
    {"m", LOWER_LARGE, 6, 0},
    {"g", LOWER_LARGE, 9, 0},
    {"t", LOWER_LARGE, 12, 0},
    {"mi", LOWER_LARGE, 0, 2},
    {"gi", LOWER_LARGE, 0, 3},
    {"ti", LOWER_LARGE, 0, 4},
};

/* Symbols match to the letter. Words match in any case, and with an "s" after them. */
static const struct base {
    const char *symbols, *words;
    enum sb_dimension dimension;
    double size;
    unsigned prefixes;
    bool per_second;
} bases[] = {
    {"s", "sec second", SB_DIMENSION_TIME, 1, SMALL, false},
    {"", "min minute", SB_DIMENSION_TIME, 60, 0, false},
    {"h", "hr hour", SB_DIMENSION_TIME, 3600, 0, false},
    {"d", "day", SB_DIMENSION_TIME, 86400, 0, false},
    {"B", "byte", SB_DIMENSION_DATA, 8, LARGE | LOWER_LARGE, false},
    {"b", "bit", SB_DIMENSION_DATA, 1, LARGE | LOWER_LARGE, false},
    {"Bps", "", SB_DIMENSION_DATA, 8, LARGE | LOWER_LARGE, true},
    {"bps", "", SB_DIMENSION_DATA, 1, LARGE | LOWER_LARGE, true},
    {"J", "joule", SB_DIMENSION_ENERGY, 1, SMALL | LARGE, false},
    {"Wh", "", SB_DIMENSION_ENERGY, 3600, SMALL | LARGE, false},
    {"W", "watt", SB_DIMENSION_POWER, 1, SMALL | LARGE, false},
    {"", "hz iops flops fps qps rps tps pps ips lups ups teps", SB_DIMENSION_COUNT, 1,
     LARGE | LOWER_LARGE, true},
    {"",
     "op operation it iter iteration req request flop elem element item tok token sample msg "
     "message event row key task txn transaction packet pkt pixel pix px cell cycle tick "
     "instruction insn hash hashe frame image img query querie call line record alloc lup update "
     "point node edge step thread get count error",
     SB_DIMENSION_COUNT, 1, LARGE | LOWER_LARGE, false},
    {"H T", "", SB_DIMENSION_COUNT, 1, LARGE, false},
    {"1 # %", "", SB_DIMENSION_COUNT, 1, 0, false},
};

static struct sb_span in_lower_case(struct sb_span word, char room[LONGEST_WORD])
{
    for (size_t i = 0; i < word.length; i++)
        room[i] = (char)tolower((unsigned char)word.text[i]);
    return (struct sb_span){room, word.length};
}

static bool is_word_of(struct sb_span word, const struct base *base)
{
    char room[LONGEST_WORD];
    struct sb_span lower = in_lower_case(word, room);
    return sb_span_is_one_of(lower, base->words) ||
           (word.length > 2 && room[word.length - 1] == 's' &&
            sb_span_is_one_of((struct sb_span){room, word.length - 1}, base->words));
}

static const struct prefix *find_prefix(struct sb_span name, unsigned kinds)
{
    char room[LONGEST_WORD];
    if (name.length > LONGEST_WORD)
        return NULL;
    name = name.length > 2 ? in_lower_case(name, room) : name;
    for (size_t i = 0; i < SB_COUNT(prefixes); i++)
        if ((prefixes[i].kind & kinds) && sb_span_is_one_of(name, prefixes[i].names))
            return &prefixes[i];
    return NULL;
}

bool sb_unit_is_scale(struct sb_span word)
{
    /* Each row may have a word to try, and most end as no scale does. */
    return word.length && strchr("kKMGTPidn", sb_span_end(word)[-1]) && find_prefix(word, LARGE);
}

bool sb_unit_is_plural(struct sb_span word)
{
    for (size_t i = 0; i < word.length; i++)
        if (!islower((unsigned char)word.text[i]))
            return false;
    return word.length > 3 && word.text[word.length - 1] == 's' &&
           !strchr("siu", word.text[word.length - 2]);
}

/* With the shortest prefix that leaves a known base, so that "min" is no thousandth of "in". */
static const struct base *read_word(struct sb_span word, struct sb_unit_part *part)
{
    for (size_t cut = 0; cut < word.length && word.length <= LONGEST_WORD; cut++) {
        struct sb_span name = {word.text, cut}, noun = sb_span_from(word, cut);
        if (cut && !find_prefix(name, SMALL | LARGE | LOWER_LARGE))
            continue;
        for (const struct base *base = bases; base < bases + SB_COUNT(bases); base++) {
            const struct prefix *prefix = cut ? find_prefix(name, base->prefixes) : NULL;
            bool is_symbol = sb_span_is_one_of(noun, base->symbols);
            if ((cut && !prefix) || (!is_symbol && !is_word_of(noun, base)))
                continue;
            part->tens += prefix ? prefix->tens : 0;
            part->binary += prefix ? prefix->binary : 0;
            part->noun = noun;
            part->is_loose |= cut && !is_symbol && base->size == 8;
            part->is_ambiguous =
                cut && sb_span_is_one_of(noun, "b") && islower((unsigned char)*name.text);
            return base;
        }
    }
    return NULL;
}

static struct sb_span take_word(struct sb_span *text)
{
    static const char gaps[] = " \t()[],_";
    while (text->length && memchr(gaps, *text->text, sizeof gaps - 1))
        *text = sb_span_from(*text, 1);
    struct sb_span word = {text->text, text->length && *text->text == '/'};
    while (word.length < text->length && *word.text != '/' && word.text[word.length] != '/' &&
           !memchr(gaps, word.text[word.length], sizeof gaps - 1))
        word.length++;
    *text = sb_span_from(*text, word.length);
    return word;
}

/* Of several words, as in "M output tokens" or "ms (p99)", the first that is known decides. */
static void add_word(struct sb_unit *unit, struct sb_unit_part *part, struct sb_span word)
{
    const struct prefix *scale = find_prefix(word, LARGE);
    if (part->is_known && part->dimension)
        return;
    if (scale) {
        part->tens += scale->tens;
        part->binary += scale->binary;
        part->is_loose = true;
        part->is_known = !part->dimension;
        return;
    }
    part->word = part->noun = word;
    const struct base *base = read_word(word, part);
    part->is_known = base != NULL;
    part->dimension = base ? base->dimension : SB_DIMENSION_COUNT;
    part->base = base ? base->size : 1;
    if (base && base->per_second && part == &unit->top)
        unit->bottom = (struct sb_unit_part){SB_DIMENSION_TIME, 1, .is_known = true};
}

struct sb_unit sb_unit_read(struct sb_span text)
{
    struct sb_unit unit = {text, .top.base = 1, .bottom.base = 1};
    bool is_below = false, follows_slash = false;
    for (struct sb_span word; (word = take_word(&text)).length;) {
        bool is_slash = sb_span_is_one_of(word, "/ per");
        struct sb_unit_part part = {.base = 1};
        if (follows_slash)
            add_word(&unit, &part, word);
        else if (!is_slash && !is_below)
            add_word(&unit, &unit.top, word);
        /* In "tokens/GPU/s" and "GB/s/link", time decides. */
        if (part.dimension == SB_DIMENSION_TIME || (part.dimension && !unit.bottom.dimension))
            unit.bottom = part;
        follows_slash = is_slash;
        is_below |= is_slash;
    }
    return unit;
}

bool sb_unit_counts(const struct sb_unit *unit)
{
    const struct sb_unit_part *top = &unit->top;
    bool is_thing = top->is_known ? !sb_span_is_one_of(top->noun, "%")
                                  : !top->word.length || sb_unit_is_plural(top->word);
    return is_thing && !top->tens && !top->binary && !sb_unit_is_rate(unit) &&
           (!sb_unit_is_physical(unit) || top->dimension == SB_DIMENSION_DATA);
}
