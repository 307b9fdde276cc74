/* From one unit to another: see unit.h. */
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "contract/quantity/unit.h"
#include "core/error.h"

static bool spelt_alike(struct sb_span a, struct sb_span b)
{
    return a.length == b.length && (!a.length || strncasecmp(a.text, b.text, a.length) == 0);
}

static struct sb_span singular(struct sb_span noun)
{
    noun.length -= noun.length > 2 && noun.text[noun.length - 1] == 's';
    return noun;
}

/* The power of ten that the word's first letter would be as a prefix, or 0. */
static int initial_tens(const struct sb_unit_part *part)
{
    static const char letters[] = "mkKMGT";
    static const int tens[] = {-3, 3, 3, 6, 9, 12};
    const char *letter = part->is_known || part->word.length < 2
                             ? NULL
                             : memchr(letters, *part->word.text, SB_COUNT(tens));
    return letter ? tens[letter - letters] : 0;
}

static void take_initial(struct sb_unit_part *part)
{
    part->tens += initial_tens(part);
    part->noun = sb_span_from(part->word, 1);
    part->is_known = true;
}

/* Only the other side can show that "Mcell" has a prefix and "Message" has none. */
static void find_prefixes(struct sb_unit_part *a, struct sb_unit_part *b)
{
    bool of_a = initial_tens(a), of_b = initial_tens(b);
    struct sb_span rest_a = sb_span_from(a->noun, of_a), rest_b = sb_span_from(b->noun, of_b);
    if (spelt_alike(singular(a->noun), singular(b->noun)) && initial_tens(a) == initial_tens(b)) {
        a->is_known = b->is_known = true;
    } else if (of_a && spelt_alike(rest_a, b->noun)) {
        take_initial(a);
        b->is_known = true;
    } else if (of_b && spelt_alike(a->noun, rest_b)) {
        take_initial(b);
        a->is_known = true;
    } else if (of_a && of_b && spelt_alike(rest_a, rest_b)) {
        take_initial(a);
        take_initial(b);
    }
}

/* An unknown word may hide a scale, as "GF" and "1e6" do. It passes for the other side's own. */
static bool settle_scale(struct sb_unit_part *unknown, const struct sb_unit_part *other)
{
    bool may_hide = initial_tens(unknown) > 0 || (!unknown->is_known && unknown->word.length &&
                                                  isdigit((unsigned char)*unknown->word.text));
    if (!may_hide || (!other->tens && !other->binary))
        return true;
    if (initial_tens(unknown) != other->tens || !other->word.length)
        return false;
    take_initial(unknown);
    return true;
}

/* What a scale alone, such as "k", leaves unsaid is as the metric has it. */
static void complete(struct sb_unit *found, const struct sb_unit *wanted)
{
    struct sb_unit_part *top = &found->top;
    if (sb_unit_is_time(wanted) && sb_span_is_one_of(top->word, "m"))
        *top = (struct sb_unit_part){SB_DIMENSION_TIME, 60, .is_known = true};
    else if (sb_unit_is_time(wanted) && sb_span_is_one_of(top->word, "S MS US NS"))
        *top =
            (struct sb_unit_part){SB_DIMENSION_TIME, 1, .is_known = true,
                                  .tens = -3 * (int)strcspn("SMUN", (char[]){*top->word.text, 0})};
    bool is_bare = !top->dimension && (top->is_known || wanted->top.dimension != SB_DIMENSION_TIME);
    if (!found->bottom.dimension && (is_bare || top->dimension == SB_DIMENSION_COUNT))
        found->bottom = wanted->bottom;
    if (!top->dimension) {
        top->dimension = is_bare ? wanted->top.dimension : SB_DIMENSION_COUNT;
        top->base = is_bare ? wanted->top.base : 1;
        top->tens += is_bare && sb_unit_is_time(wanted) ? wanted->top.tens : 0;
    }
    if (top->dimension == SB_DIMENSION_DATA && top->is_loose && wanted->top.binary) {
        top->binary += top->tens / 3;
        top->tens = 0;
    }
}

static void multiply(struct sb_conversion *conversion, const struct sb_unit_part *part, int power)
{
    double *side = power > 0 ? &conversion->times : &conversion->over;
    *side *= ldexp(part->base, 10 * part->binary);
    conversion->tens += power * part->tens;
}

/* "ns/op" is "ns", and a count that the metric calls "requests" may be those of a second. */
static bool bottoms_agree(const struct sb_unit *found, const struct sb_unit *wanted)
{
    enum sb_dimension a = found->bottom.dimension, b = wanted->bottom.dimension;
    if (a == b || (a <= SB_DIMENSION_COUNT && b <= SB_DIMENSION_COUNT))
        return true;
    return !b && !sb_unit_is_physical(wanted) && sb_unit_is_rate(found) &&
           found->bottom.base == 1 && !found->bottom.tens;
}

struct sb_conversion sb_unit_convert(const struct sb_unit *found_as_read,
                                     const struct sb_unit *wanted_as_read)
{
    struct sb_unit found = *found_as_read, wanted = *wanted_as_read;
    struct sb_conversion conversion = {.is_possible = true, .is_unit = true, .times = 1, .over = 1};
    bool is_vague = !found.top.is_known || found.top.is_ambiguous || wanted.top.is_ambiguous ||
                    !wanted.top.is_known;
    if (spelt_alike(found.text, wanted.text) &&
        ((is_vague && initial_tens(&found.top) == initial_tens(&wanted.top)) ||
         found.top.is_ambiguous || wanted.top.is_ambiguous ||
         memcmp(found.text.text, wanted.text.text, found.text.length) == 0))
        return conversion;
    wanted.top.dimension = wanted.top.dimension ? wanted.top.dimension : SB_DIMENSION_COUNT;
    bool is_plain = !found.bottom.dimension && !found.top.tens && !found.top.binary;
    complete(&found, &wanted);
    if (found.top.dimension == SB_DIMENSION_COUNT && wanted.top.dimension == SB_DIMENSION_COUNT) {
        if (is_plain && sb_span_is_one_of(found.top.word, "m u n")) /* million, or milli? */
            return (struct sb_conversion){0};
        find_prefixes(&found.top, &wanted.top);
        /* A word such as "threads" after a figure in GFLOP/s does not undo the G. */
        if (is_plain && !spelt_alike(singular(found.top.noun), singular(wanted.top.noun))) {
            conversion.is_unit = found.top.is_known;
            return conversion;
        }
        conversion.is_possible =
            settle_scale(&found.top, &wanted.top) && settle_scale(&wanted.top, &found.top);
    }
    conversion.is_unit = found.top.is_known || sb_unit_is_rate(found_as_read) || found.top.tens;
    conversion.inverts = found.top.dimension != wanted.top.dimension &&
                         found.top.dimension == wanted.bottom.dimension &&
                         found_as_read->bottom.dimension == wanted.top.dimension;
    conversion.is_possible &= conversion.inverts || (found.top.dimension == wanted.top.dimension &&
                                                     bottoms_agree(&found, &wanted));
    if (found.top.is_ambiguous || wanted.top.is_ambiguous)
        conversion.is_possible &= found.top.base == wanted.top.base;
    multiply(&conversion, &found.top, conversion.inverts ? -1 : 1);
    multiply(&conversion, &found.bottom, conversion.inverts ? 1 : -1);
    multiply(&conversion, &wanted.top, -1);
    multiply(&conversion, &wanted.bottom, 1);
    return conversion;
}

const struct sb_conversion *sb_converter_get(struct sb_converter *converter, struct sb_span found)
{
    size_t hash = found.length + 3 * (size_t)(unsigned char)*found.text;
    struct sb_remembered_conversion *entry =
        &converter->remembered[hash % SB_COUNT(converter->remembered)];
    if (entry->length != found.length || memcmp(entry->text, found.text, found.length) != 0) {
        struct sb_unit unit = sb_unit_read(found);
        entry->conversion = sb_unit_convert(&unit, converter->wanted);
        entry->length = found.length <= sizeof entry->text ? (unsigned char)found.length : 0;
        memcpy(entry->text, found.text, entry->length);
    }
    return &entry->conversion;
}
