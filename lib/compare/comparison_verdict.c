#include "compare/comparison_verdict.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const sb_comparison_verdict_names[SB_COMPARISON_VERDICT_COUNT] = {
    "regressed", "missing", "incomparable", "inconclusive", "improved", "same"};

static struct sb_values values_of(const struct sb_figure *figure)
{
    return (struct sb_values){figure->values, figure->count};
}

static void estimate(const struct sb_comparison *comparison, const struct sb_match *match,
                     struct sb_comparison_row *row)
{
    const struct sb_figure *a = row->a, *b = row->b;
    struct sb_ratio *result = &row->estimate;
    if (a && b)
        *result = sb_ratio_judge(&(struct sb_ratio_question){
            .a = values_of(a),
            .b = values_of(b),
            .printed_steps = {a->step, b->step},
            .in_pairs = match->interleaved && a->count == b->count &&
                        !memcmp(a->repetitions, b->repetitions, a->count * sizeof *a->repetitions),
            .threshold = row->threshold_percent / 100,
            .family = comparison->family ? comparison->family : 1});
    else
        *result = (struct sb_ratio){.shift = SB_SHIFT_TOO_FEW,
                                    .centre_a = a ? sb_values_centre(values_of(a)) : NAN,
                                    .centre_b = b ? sb_values_centre(values_of(b)) : NAN};
    if (a && b && !*match->bar)
        return;
    result->corrected_low = result->corrected_high = NAN;
    result->needed = 0;
    if (!a || !b || match->no_ratio || !comparison->options.across_hardware)
        result->ratio = result->low = result->high = NAN;
}

static void add_doubt(const struct sb_comparison_row *row, size_t family, struct sb_text *text)
{
    const struct sb_ratio *result = &row->estimate;
    double threshold = row->threshold_percent / 100;
    if (result->rounded) {
        sb_text_printf(text,
                       "figures in steps of %g may differ by rounding alone; print more digits",
                       result->step);
        return;
    }
    if (result->shift == SB_SHIFT_TOO_FEW)
        sb_text_printf(text, "too few repetitions (%zu and %zu)", row->a->count, row->b->count);
    else if (result->centre_a > 0 && (result->low > 1 + threshold || result->high < 1 - threshold))
        sb_text_printf(text, "looks %s, but that may be chance among %zu row%s",
                       (result->ratio > 1) == row->higher_is_better ? "better" : "worse", family,
                       family == 1 ? "" : "s");
    else if (result->step > threshold * fabs(result->centre_a))
        sb_text_printf(text, "figures in steps of %g are too coarse for %g%%", result->step,
                       row->threshold_percent);
    else
        sb_text_printf(text, "the interval spans the threshold of %g%%", row->threshold_percent);
    if (result->step > threshold * fabs(result->centre_a) && result->ratio == 1)
        return; /* more of the same reading would tell nothing */
    if (result->needed)
        sb_text_printf(text, "; about %zu repetitions would do%s", result->needed,
                       row->a->count < 2 || row->b->count < 2 ? " at 1% noise" : "");
    else
        sb_text_printf(text, "; not even %d repetitions would do", SB_RATIO_MOST_NEEDED);
}

static bool may_be_missing(const struct sb_comparison_row *row, const struct sb_strings *globs)
{
    struct sb_text path = {0};
    bool allowed = false;
    sb_text_printf(&path, "%s/%s/%s/%s", row->platform, row->case_id, row->metric, row->coordinate);
    for (size_t i = 0; i < globs->count && !allowed; i++)
        allowed = fnmatch(globs->items[i], strchr(globs->items[i], '/') ? path.data : row->case_id,
                          FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    sb_text_release(&path);
    return allowed;
}

/* What is left of a case that failed can still show a regression, but it can earn nothing better.
 */
static enum sb_comparison_verdict verdict_of(const struct sb_match *match, enum sb_shift shift)
{
    if (!*match->bar && shift == (match->row.higher_is_better ? SB_SHIFT_DOWN : SB_SHIFT_UP))
        return SB_COMPARISON_REGRESSED;
    if (*match->loss)
        return SB_COMPARISON_MISSING;
    if (*match->bar)
        return SB_COMPARISON_INCOMPARABLE;
    if (shift == SB_SHIFT_UP || shift == SB_SHIFT_DOWN)
        return SB_COMPARISON_IMPROVED;
    return shift == SB_SHIFT_NONE ? SB_COMPARISON_SAME : SB_COMPARISON_INCONCLUSIVE;
}

static void judge(struct sb_comparison *comparison, const struct sb_match *match,
                  struct sb_comparison_row *row)
{
    const struct sb_comparison_options *options = &comparison->options;
    *row = match->row;
    estimate(comparison, match, row);
    row->verdict = verdict_of(match, row->estimate.shift);
    bool unjudged = *match->bar || (row->verdict == SB_COMPARISON_INCONCLUSIVE &&
                                    row->estimate.shift == SB_SHIFT_TOO_FEW);
    row->fails = row->verdict == SB_COMPARISON_REGRESSED ||
                 (*match->loss && !may_be_missing(row, &options->allow_missing)) ||
                 (unjudged && !options->allow_unjudged);

    struct sb_text reason = {0};
    if (row->verdict == SB_COMPARISON_INCONCLUSIVE && row->a && row->b)
        add_doubt(row, comparison->family, &reason);
    if (row->verdict == SB_COMPARISON_SAME && row->estimate.low == row->estimate.high &&
        fabs(row->estimate.centre_a) * row->threshold_percent < 100)
        sb_text_puts(&reason, "taken for an exact count, since it never varies");
    if (row->estimate.apart && !*match->bar)
        sb_text_puts(&reason,
                     "noisy, but each repetition of B is beyond the threshold from each of A");
    const char *parts[] = {match->loss, match->bar, match->remark};
    for (size_t i = 0; i < SB_COUNT(parts); i++) {
        if (!*parts[i])
            continue;
        sb_text_separate(&reason, "; ");
        sb_text_puts(&reason, parts[i]);
    }
    row->reason = sb_text_finish(&reason, &comparison->arena);
}

/* How much worse B is, for sorting. The greatest improvement comes first among its kind. */
static double weight(const struct sb_comparison_row *row)
{
    const struct sb_ratio *result = &row->estimate;
    double rise = (result->centre_b - result->centre_a) /
                  fmin(fabs(result->centre_a), fabs(result->centre_b));
    if (isnan(rise) || row->verdict == SB_COMPARISON_MISSING ||
        row->verdict == SB_COMPARISON_INCOMPARABLE)
        return 0;
    return row->higher_is_better != (row->verdict == SB_COMPARISON_IMPROVED) ? -rise : rise;
}

static int worst_first(const void *left, const void *right)
{
    const struct sb_comparison_row *a = *(const struct sb_comparison_row *const *)left,
                                   *b = *(const struct sb_comparison_row *const *)right;
    if (a->fails != b->fails)
        return a->fails ? -1 : 1;
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict ? -1 : 1;
    if (weight(a) != weight(b))
        return weight(a) > weight(b) ? -1 : 1;
    return (a > b) - (a < b);
}

void sb_comparison_judge(struct sb_comparison *comparison, const struct sb_match *matches,
                         size_t count)
{
    for (const struct sb_match *match = matches; count && match < matches + count; match++) {
        const struct sb_figure *a = match->row.a, *b = match->row.b;
        comparison->matched += a && b;
        comparison->family += a && b && a->count > 1 && b->count > 1 && !*match->bar;
    }
    struct sb_arena scratch = {0};
    struct sb_comparison_row *rows = sb_arena_alloc(&scratch, count, sizeof *rows);
    const void **order = sb_arena_alloc(&scratch, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        judge(comparison, &matches[i], &rows[i]);
        comparison->counts[rows[i].verdict]++;
        comparison->failing += rows[i].fails;
        order[i] = &rows[i];
    }
    qsort((void *)order, count, sizeof *order, worst_first);
    comparison->rows = sb_arena_alloc(&comparison->arena, count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        comparison->rows[i] = *(const struct sb_comparison_row *)order[i];
    comparison->row_count = count;
    comparison->passed = comparison->matched && !comparison->failing;
    sb_arena_release(&scratch);
}
