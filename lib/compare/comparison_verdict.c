#include "compare/comparison_verdict.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/drift.h"

/* Few repetitions that lie wholly apart give no useful interval, so this share of their change
 * stands for its near end. */
#define ROUGH_SHARE 0.75
enum {
    FEW = 5,
};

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
        *result = sb_pairing_estimate(&match->pairing, row->threshold_percent, comparison->family);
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

static bool is_worse(const struct sb_comparison_row *row)
{
    return (row->estimate.ratio > 1) != row->higher_is_better;
}

/* A change stands only if it is still one without all that the host could have done, and the same
 * figure only unless B had a faster host. Returns whether it fell, and then adds why. */
static bool allow_for_drift(const struct sb_comparison *comparison, const struct sb_match *match,
                            struct sb_comparison_row *row, struct sb_text *reason)
{
    struct sb_ratio *result = &row->estimate;
    const char *const *platforms = comparison->options.platforms;
    bool is_change = result->shift == SB_SHIFT_UP || result->shift == SB_SHIFT_DOWN;
    if (match->pairing.design != SB_DESIGN_APART || *match->bar || !row->a || !row->b ||
        !(is_change || result->is_gross || result->shift == SB_SHIFT_NONE))
        return false;
    const struct sb_case_evidence *a = match->pairing.cases[0], *b = match->pairing.cases[1];
    struct sb_drift_side sides[] = {{a->trials, a->trial_count, row->a},
                                    {b->trials, b->trial_count, row->b}};
    struct sb_drift drift =
        sb_drift_between(sides, !platforms[0] || !strcmp(platforms[0], platforms[1]));
    double threshold = log1p(row->threshold_percent / 100), sign = row->higher_is_better ? -1 : 1;
    double near = result->ratio > 1 ? result->corrected_low : result->corrected_high;
    bool is_rough = result->is_gross || (result->basis == SB_BASIS_APART && row->b->count < FEW);
    double change = is_rough ? ROUGH_SHARE * fabs(log(result->ratio)) : fabs(log(near));
    double explained = is_worse(row) ? drift.slower : drift.faster;
    bool is_same = result->shift == SB_SHIFT_NONE;
    if (is_same ? !(sign * log(result->ratio) + drift.least_faster > threshold)
                : !(explained > 0 && change - explained <= threshold))
        return false;
    sb_drift_describe(&drift, !is_same && is_worse(row), reason);
    sb_text_puts(reason, is_same ? ", which could hide a change" : ", which could explain this");
    sb_text_puts(reason, "; 'simbench ab' can tell");
    result->shift = SB_SHIFT_UNCLEAR;
    result->is_gross = false;
    result->basis = SB_BASIS_ALL;
    return true;
}

static void add_sequence_doubt(const struct sb_comparison_row *row, struct sb_text *text)
{
    const struct sb_ratio *result = &row->estimate;
    if (result->shift == SB_SHIFT_TOO_FEW)
        sb_text_puts(text, "too few runs; raise --max-time");
    else if (result->basis == SB_BASIS_SOME_RUNS)
        sb_text_puts(text, "B stalled more often than A, but that may be chance");
    else if (result->is_no_worse)
        sb_text_puts(text, "no worse, and perhaps better");
    else
        sb_text_printf(text, "too noisy to tell a change of %g%%", row->threshold_percent);
}

static void add_doubt(const struct sb_comparison *comparison, const struct sb_comparison_row *row,
                      struct sb_text *text)
{
    size_t family = comparison->family;
    const struct sb_ratio *result = &row->estimate;
    double threshold = row->threshold_percent / 100;
    if (result->rounded) {
        sb_text_printf(text,
                       "figures in steps of %g may differ by rounding alone; print more digits",
                       result->step);
        return;
    }
    if (comparison->ab && !(result->step > threshold * fabs(result->centre_a))) {
        add_sequence_doubt(row, text);
        return;
    }
    if (result->shift == SB_SHIFT_TOO_FEW)
        sb_text_printf(text, "%stoo few repetitions (%zu and %zu)",
                       result->is_gross ? "far apart, but " : "", row->a->count, row->b->count);
    else if (result->centre_a > 0 && (result->low > 1 + threshold || result->high < 1 - threshold))
        sb_text_printf(text, "looks %s, but that may be chance among %zu row%s",
                       is_worse(row) ? "worse" : "better", family, family == 1 ? "" : "s");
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

static const char *const basis_notes[] = {
    [SB_BASIS_ALL] = "",
    [SB_BASIS_LATER] = "judged without the first repetition, which stands out",
    [SB_BASIS_TRIMMED] = "judged without the highest and lowest repetitions, which stand out",
    [SB_BASIS_APART] = "noisy, but each repetition of B is beyond the threshold from each of A",
    [SB_BASIS_SOME_RUNS] = "B's usual run is not, but some of its runs are far worse",
};

static const char *floor_note(const struct sb_pairing *pairing)
{
    static const char *const notes[2][2] = {{"", "B used at most that; less cannot be seen"},
                                            {"A used at most that; less cannot be seen",
                                             "both used at most that; less cannot be seen"}};
    return notes[sb_pairing_is_at_floor(pairing, 0)][sb_pairing_is_at_floor(pairing, 1)];
}

static bool is_excused_as_small(const struct sb_comparison *comparison,
                                const struct sb_match *match, const struct sb_comparison_row *row)
{
    double reach = fmax(row->estimate.high - 1, 1 - row->estimate.low);
    return row->a->measure && 100 * reach > comparison->options.threshold_percent &&
           !*floor_note(&match->pairing);
}

static bool fails(const struct sb_comparison_options *options, const struct sb_match *match,
                  const struct sb_comparison_row *row)
{
    bool is_open = row->verdict == SB_COMPARISON_INCONCLUSIVE;
    bool unjudged = *match->bar || (is_open && row->estimate.shift == SB_SHIFT_TOO_FEW);
    return !row->only_explains &&
           (row->verdict == SB_COMPARISON_REGRESSED || (is_open && options->require_settled) ||
            (*match->loss && !may_be_missing(row, &options->allow_missing)) ||
            (unjudged && !options->allow_unjudged));
}

static void judge(struct sb_comparison *comparison, const struct sb_match *match,
                  struct sb_comparison_row *row)
{
    struct sb_text reason = {0};
    *row = match->row;
    estimate(comparison, match, row);
    bool has_drifted = allow_for_drift(comparison, match, row, &reason);
    if (row->estimate.is_gross && is_worse(row))
        row->estimate.shift = SB_SHIFT_TOO_FEW;
    row->verdict = verdict_of(match, row->estimate.shift);
    row->fails = fails(&comparison->options, match, row);
    comparison->drifted += has_drifted;

    if (row->verdict == SB_COMPARISON_INCONCLUSIVE && row->a && row->b && !has_drifted)
        add_doubt(comparison, row, &reason);
    else if (row->verdict == SB_COMPARISON_SAME && row->estimate.is_exact &&
             fabs(row->estimate.centre_a) * row->threshold_percent < 100)
        sb_text_puts(&reason, "taken for an exact count, since it never varies");
    else if (row->verdict == SB_COMPARISON_SAME && is_excused_as_small(comparison, match, row))
        sb_text_printf(&reason, "of so little, a change under %g%% does not count",
                       row->threshold_percent);
    else if (!*match->bar)
        sb_text_puts(&reason, basis_notes[row->estimate.basis]);
    const char *parts[] = {
        match->loss, match->bar, match->remark, floor_note(&match->pairing),
        row->estimate.is_unhindered ? "without the time that other programs had its CPU" : ""};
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

static bool is_repeated(const struct sb_match *match)
{
    return match->row.a && match->row.b && match->row.a->count > 1 && match->row.b->count > 1;
}

void sb_comparison_judge(struct sb_comparison *comparison, const struct sb_match *matches,
                         size_t count)
{
    for (const struct sb_match *match = matches; count && match < matches + count; match++) {
        comparison->matched += match->row.a && match->row.b;
        comparison->family += is_repeated(match) && !*match->bar && !match->row.only_explains;
    }
    struct sb_arena scratch = {0};
    struct sb_comparison_row *rows = sb_arena_alloc(&scratch, count, sizeof *rows);
    const void **order = sb_arena_alloc(&scratch, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        judge(comparison, &matches[i], &rows[i]);
        comparison->counts[rows[i].verdict]++;
        comparison->failing += rows[i].fails;
        comparison->undecided += rows[i].verdict == SB_COMPARISON_INCONCLUSIVE && !rows[i].fails &&
                                 !rows[i].only_explains && !rows[i].estimate.is_no_worse;
        order[i] = &rows[i];
    }
    qsort((void *)order, count, sizeof *order, worst_first);
    comparison->rows = sb_arena_alloc(&comparison->arena, count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        comparison->rows[i] = *(const struct sb_comparison_row *)order[i];
    comparison->row_count = count;
    comparison->passed = comparison->matched && !comparison->failing &&
                         !(comparison->ab && comparison->ab->end == SB_AB_UNFINISHED);
    sb_arena_release(&scratch);
}
