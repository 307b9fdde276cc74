#include "compare/changes.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"

#define FALSE_ALARMS 0.05 /* the bound on the chance of any, if nothing changed */
#define SUSPECT_CHANCE 0.01
#define FEW_RUNS 20
#define LEAST_NOISE 1e-6        /* as a share, so that equal values do not divide by zero */
#define NOISE_OF_THRESHOLD 0.05 /* nor is detail sought far below the threshold */
#define REPAIR_ERRORS 3.0       /* standard errors within which a level is back where it was */

/* The search is in logarithms, or where a value is not above zero in shares of the largest. */
struct series {
    const struct sb_run_value *values;
    double scale; /* 0 for logarithms */
    double worse; /* the sign of a change for the worse */
    struct sb_moves fit;
};

static double to_search(const struct series *series, double value)
{
    return series->scale > 0 ? value / series->scale : log(value);
}

/* A level of zeroes must be zero again, whatever the sums lost. */
static double from_search(const struct series *series, double level)
{
    return series->scale > 0 ? round(level * 1e12) / 1e12 * series->scale : exp(level);
}

/* The stricter side's threshold decides, as in a comparison. */
static bool matters(const struct series *series, struct sb_move move, double before, double after)
{
    const struct sb_run_value *a = &series->values[move.first - 1], *b = &series->values[move.last];
    before = from_search(series, before);
    after = from_search(series, after);
    double difference = fabs(after - before);
    return difference > fmin(a->threshold, b->threshold) * fabs(before) &&
           difference > 1.001 * fmax(a->printed_step, b->printed_step) &&
           difference >= a->least_difference && fmax(before, after) > fmax(a->floor, b->floor);
}

static bool move_matters(const struct series *series, size_t index)
{
    const struct sb_plateau *levels = series->fit.levels;
    return matters(series, series->fit.moves[index], levels[index].value, levels[index + 1].value);
}

/* Whether each level from `next` on is worse than `before`. */
static bool stays_worse(const struct series *series, struct sb_move move, struct sb_plateau before,
                        size_t next)
{
    for (size_t i = next; i <= series->fit.move_count; i++) {
        struct sb_plateau level = series->fit.levels[i];
        double noise = i == next ? 0 : REPAIR_ERRORS * hypot(before.error, level.error);
        if (series->worse * (level.value - before.value) <= noise ||
            !matters(series, move, before.value, level.value))
            return false;
    }
    return true;
}

static struct sb_change describe(const struct series *series, struct sb_move move, double before,
                                 double after)
{
    return (struct sb_change){move, from_search(series, before), from_search(series, after),
                              .is_worse = series->worse * (after - before) > 0};
}

/* Moves in a row that are each too small count as one creep. */
static void add_moves(struct sb_run_series *runs, const struct series *series,
                      struct sb_arena *arena)
{
    const struct sb_moves *fit = &series->fit;
    for (size_t i = 0, next; i < fit->move_count; i = next) {
        next = i + 1;
        while (next < fit->move_count && !move_matters(series, i) && !move_matters(series, next))
            next++;
        struct sb_move move = {fit->moves[i].first, fit->moves[next - 1].last};
        double before = fit->levels[i].value, after = fit->levels[next].value;
        if (!matters(series, move, before, after))
            continue;
        struct sb_change *change = SB_ARENA_PUSH(arena, runs->changes, runs->change_count);
        *change = describe(series, move, before, after);
        change->is_confirmed = true;
        change->stands = stays_worse(series, move, fit->levels[i], next);
    }
}

static double least_noise(const struct series *series, size_t count, double typical)
{
    double threshold = INFINITY, step = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const struct sb_run_value *each = &series->values[i];
        threshold = fmin(threshold, each->threshold);
        step = fmin(step, each->printed_step / (series->scale > 0 ? series->scale : each->value));
    }
    return fmax(fmax(fmin(threshold, 0.02) * NOISE_OF_THRESHOLD * typical, LEAST_NOISE),
                step / sqrt(12));
}

/* Returns the chance that noise alone made its confirmed changes, or 1 without any. */
static double search(struct sb_run_series *runs, struct sb_caution caution, struct sb_arena *arena)
{
    const struct sb_run_value *values = runs->values;
    size_t count = runs->count;
    struct sb_arena scratch = {0};
    struct series series = {.values = values, .worse = runs->higher_is_better ? -1 : 1};
    double *searched = sb_arena_alloc(&scratch, count, sizeof *searched), largest = 0;
    bool is_positive = true;
    for (size_t i = 0; i < count; i++) {
        is_positive &= values[i].value > 0;
        searched[i] = fabs(values[i].value);
        largest = fmax(largest, searched[i]);
    }
    series.scale = is_positive ? 0 : largest > 0 ? largest : 1;
    double typical = is_positive ? 1 : sb_stats_select_median(searched, count) / series.scale;
    for (size_t i = 0; i < count; i++)
        searched[i] = to_search(&series, values[i].value);
    series.fit =
        sb_moves_find(searched, count, least_noise(&series, count, typical), caution, &scratch);
    add_moves(runs, &series, arena);
    double chance = runs->change_count ? series.fit.chance : 1;

    struct sb_move end = {count - 1, count - 1};
    double level = series.fit.levels[series.fit.move_count].value, last = searched[count - 1];
    if (fabs(last - level) > series.fit.usual_reach && matters(&series, end, level, last))
        *SB_ARENA_PUSH(arena, runs->changes, runs->change_count) =
            describe(&series, end, level, last);
    runs->least_step = is_positive ? expm1(series.fit.least_step)
                                   : series.fit.least_step / (typical > 0 ? typical : 1);
    sb_arena_release(&scratch);
    return chance;
}

/* The step-up rule of Benjamini and Hochberg: the more series changed, the less each must prove. */
static double allowed_chance(const double *chances, size_t count, size_t family,
                             struct sb_arena *scratch)
{
    double *sorted = sb_arena_alloc(scratch, count, sizeof *sorted);
    sb_stats_median(memcpy(sorted, chances, count * sizeof *sorted), count); /* to sort them */
    size_t rank = family;
    while (rank > 1 && sorted[rank - 1] > FALSE_ALARMS * (double)rank / (double)family)
        rank--;
    return FALSE_ALARMS * (double)rank / (double)family;
}

/* A regression that would count alone, but not among so many, is shown while runs are few. */
static void add_suspect(struct sb_run_series *runs, const struct sb_run_series *alone,
                        struct sb_arena *arena)
{
    for (size_t i = 0; i < alone->change_count; i++) {
        struct sb_change change = alone->changes[i];
        if (!change.stands)
            continue;
        change.stands = change.is_confirmed = false;
        runs->change_count = 0; /* it explains an odd last value too */
        *SB_ARENA_PUSH(arena, runs->changes, runs->change_count) = change;
        return;
    }
}

void sb_changes_find(struct sb_run_series *all, size_t count, struct sb_arena *arena)
{
    struct sb_arena scratch = {0};
    struct sb_run_series *alone = sb_arena_alloc(&scratch, count, sizeof *alone);
    double *chances = sb_arena_alloc(&scratch, count, sizeof *chances);
    size_t family = 0;
    for (size_t i = 0; i < count; i++) {
        bool has_enough = all[i].count >= SB_MOVES_FEWEST_VALUES;
        all[i].least_step = NAN;
        alone[i] = all[i];
        family += has_enough;
        chances[i] =
            has_enough ? search(&alone[i], (struct sb_caution){FALSE_ALARMS, 1}, &scratch) : 1;
    }
    double allowed = family ? allowed_chance(chances, count, family, &scratch) : 0;
    for (size_t i = 0; i < count; i++) {
        if (all[i].count >= SB_MOVES_FEWEST_VALUES)
            search(&all[i], (struct sb_caution){allowed, family}, arena);
        if (chances[i] > allowed && chances[i] <= SUSPECT_CHANCE && all[i].count <= FEW_RUNS)
            add_suspect(&all[i], &alone[i], arena);
    }
    sb_arena_release(&scratch);
}
