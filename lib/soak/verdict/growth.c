#include "soak/verdict/growth.h"

#include <math.h>

#include "base/stats.h"
#include "soak/verdict/stairs.h"

/* Places in the run after its warm-up, from 0 to 1. */
#define TAIL 0.75
#define LAST_STEP 0.85 /* a later one is not followed by enough to call it the only one */
#define TEARDOWN 0.9
#define HELD_SHARE 0.02 /* of the samples: a height that is held for fewer is a spike */
#define LONGEST_GAP 0.15
/* Growth is claimed only at twice the margin, which wandering seldom reaches. */
#define SURE_MARGINS 2.0
#define BEAT_CHANGES 1.25
/* A curve is settling if its tail is flatter than this share of its slope. */
#define SETTLING_SHARE 0.6
/* A slope within the allowance is bounded if its upper bound is within this many. */
#define TOLERANCE 3.0
/* Growth under the rules' `slight` must be this many times its margin. */
#define SLIGHT_MARGINS 8.0

enum {
    STRETCH_COUNT = 2,
    LEAST_HELD = 3,
};

/* The first may hold one step up. The second is for a longer warm-up, and may not. */
static const double stretch_starts[STRETCH_COUNT] = {0.25, 0.5};

struct run {
    double start_s, span_s;
    double allowed, allowed_in_tail;
    double slight_per_s;
    double usual_change; /* from one sample to the next */
    bool ends_high;      /* above all that it held from half way to the last step */
    bool has_risen;      /* it ends above all that it held early on */
};

struct stretch {
    double from_s;
    bool has_paused;
    struct sb_levels levels[SB_VIEW_COUNT];
    struct sb_trend trends[SB_VIEW_COUNT]; /* apart from the steps that are forgiven */
};

static double time_at(const struct run *run, double place)
{
    return run->start_s + place * run->span_s;
}

static struct sb_trend fit_apart_from(const struct run *run, struct sb_levels levels,
                                      double last_rise, double first_fall)
{
    if (levels.at_s[levels.rise.to] > time_at(run, last_rise))
        levels.rise = (struct sb_level_step){0};
    if (levels.at_s[levels.fall.to] < time_at(run, first_fall))
        levels.fall = (struct sb_level_step){0};
    return sb_trend_fit(&levels, time_at(run, TAIL));
}

static bool examine(const struct sb_trace *trace, const struct run *run, size_t index,
                    struct stretch *stretch)
{
    stretch->from_s = time_at(run, stretch_starts[index]);
    size_t first = sb_trace_find(trace, stretch->from_s);
    if (trace->count - first < SB_LEVELS_MIN)
        return false;
    stretch->has_paused = sb_levels_have_paused(trace->points + first, trace->count - first);
    for (enum sb_view view = 0; view < SB_VIEW_COUNT; view++) {
        sb_levels_find(trace->points + first, trace->count - first, view, &stretch->levels[view]);
        stretch->trends[view] =
            fit_apart_from(run, stretch->levels[view], index ? 0 : LAST_STEP, 0);
    }
    return true;
}

static bool is_flat_in_tail(const struct sb_trend *trend, const struct run *run)
{
    return trend->tail.high <= run->allowed_in_tail && trend->tail.low <= run->allowed;
}

static bool is_flat(const struct sb_trend *trend, const struct run *run)
{
    return trend->whole.high <= run->allowed && is_flat_in_tail(trend, run);
}

static bool is_settling(const struct sb_trend *trend, const struct stretch *stretch)
{
    return trend->whole.estimate > 0 &&
           (stretch->has_paused || trend->tail.estimate + trend->tail.noise_margin <
                                       SETTLING_SHARE * trend->whole.estimate);
}

static bool is_quickening(const struct stretch *stretch)
{
    const struct sb_trend *trend = &stretch->trends[SB_VIEW_MIDDLE];
    return trend->tail.estimate > trend->whole.estimate;
}

/* A sawtooth that is sampled nearly in step drifts by as much as it rises from sample to sample. */
static bool is_climbing(const struct sb_trend *trend, const struct stretch *stretch,
                        const struct run *run)
{
    const struct sb_slope *slope = &trend->whole;
    return slope->low > run->allowed &&
           slope->estimate * (time_at(run, 1) - stretch->from_s) >
               BEAT_CHANGES * run->usual_change &&
           slope->estimate > (slope->estimate < run->slight_per_s ? SLIGHT_MARGINS : SURE_MARGINS) *
                                 (slope->estimate - slope->low) &&
           !is_settling(trend, stretch);
}

static void report(const struct stretch *stretch, const struct sb_trend *trend,
                   enum sb_growth_finding finding, struct sb_growth *growth)
{
    growth->finding = finding;
    growth->from_s = stretch->from_s;
    growth->slope = trend->whole;
    growth->tail = trend->tail;
}

/* One view must be flat, and none may be rising. */
static bool find_bounded(const struct stretch *stretch, const struct run *run,
                         struct sb_growth *growth)
{
    for (enum sb_view view = 0; view < SB_VIEW_COUNT; view++)
        if (stretch->trends[view].whole.low > run->allowed)
            return false;
    for (enum sb_view view = 0; view < SB_VIEW_CEILING; view++) {
        if (is_flat(&stretch->trends[view], run)) {
            report(stretch, &stretch->trends[view], SB_GROWTH_BOUNDED, growth);
            return true;
        }
    }
    return false;
}

/* A fall counts against growth, since it may be a long sawtooth; unless the command is ending. */
static bool find_growing(const struct stretch *stretch, const struct run *run,
                         struct sb_growth *growth)
{
    for (enum sb_view view = 0; view < SB_VIEW_CEILING; view++) {
        for (int last_rise = 1; last_rise >= 0; last_rise--) {
            struct sb_trend trend = fit_apart_from(run, stretch->levels[view], last_rise, TEARDOWN);
            if (is_climbing(&trend, stretch, run)) {
                report(stretch, &trend, SB_GROWTH_GROWING, growth);
                return true;
            }
        }
    }
    return false;
}

/* Few steps give a wide interval, however even they are. */
static bool find_stairs(const struct sb_trace *trace, const struct stretch *stretch,
                        const struct run *run, struct sb_growth *growth)
{
    struct sb_slope slope = sb_stairs_find(trace, run->start_s, run->span_s);
    if (!(slope.low > run->allowed && slope.estimate > run->slight_per_s) || stretch->has_paused)
        return false;
    report(stretch, &(struct sb_trend){slope, stretch->trends[SB_VIEW_MIDDLE].tail},
           SB_GROWTH_GROWING, growth);
    return true;
}

static double least_between(const struct sb_trace *trace, const struct run *run, double from,
                            double to)
{
    size_t first = sb_trace_find(trace, time_at(run, from));
    return sb_trace_least(trace, first, sb_trace_find(trace, time_at(run, to)) - first);
}

static bool is_level_in_tail(const struct sb_trend *trend, const struct run *run)
{
    return trend->tail.low <= run->allowed && trend->tail.estimate <= run->allowed_in_tail;
}

/* What wanders is bounded if its slope is allowed, and well under any leak that matters. A slight
 * step is forgiven in either stretch. */
static bool find_level(const struct stretch *stretch, const struct run *run,
                       struct sb_growth *growth)
{
    struct sb_trend trends[SB_VIEW_COUNT];
    for (enum sb_view view = 0; view < SB_VIEW_COUNT; view++) {
        const struct sb_levels *levels = &stretch->levels[view];
        bool is_slight =
            levels->values[levels->count - 1] - levels->values[0] < run->slight_per_s * run->span_s;
        trends[view] =
            is_slight ? fit_apart_from(run, *levels, LAST_STEP, 0) : stretch->trends[view];
        if (trends[view].whole.low > run->allowed)
            return false;
    }
    for (enum sb_view view = 0; view < SB_VIEW_CEILING; view++) {
        const struct sb_trend *trend = &trends[view];
        if (trend->whole.estimate <= run->allowed &&
            trend->whole.high <= TOLERANCE * run->allowed && is_level_in_tail(trend, run)) {
            report(stretch, trend, SB_GROWTH_BOUNDED, growth);
            return true;
        }
    }
    return false;
}

/* A leak raises the floor. So what ends as low as it was early on has none, unless it is surely
 * rising again, or would at its last rate pass its old peak within another run. */
static bool find_return(const struct sb_trace *trace, const struct stretch *stretch,
                        const struct run *run, struct sb_growth *growth)
{
    size_t tail = sb_trace_find(trace, time_at(run, TAIL));
    double early = least_between(trace, run, stretch_starts[0], stretch_starts[1]);
    double room = sb_trace_greatest(trace, sb_trace_find(trace, stretch->from_s), tail) -
                  sb_trace_greatest(trace, tail, trace->count);
    bool returns = room >= 0 && least_between(trace, run, TAIL, TEARDOWN) <= early &&
                   least_between(trace, run, TEARDOWN, 1) <= early;
    for (enum sb_view view = 0; view < SB_VIEW_CEILING; view++) {
        const struct sb_slope *slope = &stretch->trends[view].tail;
        returns = returns && slope->low <= run->allowed &&
                  slope->estimate <= fmax(run->allowed_in_tail, room / run->span_s);
    }
    if (returns)
        report(stretch, &stretch->trends[SB_VIEW_FLOOR], SB_GROWTH_RETURNS, growth);
    return returns;
}

/* If the slope goes on shrinking as it did from the stretch to its tail, a run needs to be twice as
 * long as it takes to fall to the allowance. */
static double time_to_settle_s(const struct sb_trend *trend, const struct run *run)
{
    double ratio = fmax(trend->tail.estimate, 0) / trend->whole.estimate;
    double settled = (1 + TAIL) / 2, slope = trend->tail.estimate;
    for (int step = 0; step < 18 && slope > run->allowed / (4 * settled); step++) {
        slope *= ratio;
        settled += (TAIL - stretch_starts[0]) / 2;
    }
    return (2 * settled - 1) * run->span_s;
}

static void explain(const struct stretch *stretch, const struct run *run, struct sb_growth *growth)
{
    const struct sb_trend *floor = &stretch->trends[SB_VIEW_FLOOR];
    const struct sb_trend *middle = &stretch->trends[SB_VIEW_MIDDLE];
    const struct sb_trend *trend =
        middle->whole.high - middle->whole.low < floor->whole.high - floor->whole.low ? middle
                                                                                      : floor;
    bool above = trend->whole.estimate > run->allowed;
    enum sb_growth_finding finding =
        !run->ends_high && (is_flat(floor, run) || is_flat(middle, run)) ? SB_GROWTH_RISING_PEAKS
        : above && run->has_risen && is_settling(trend, stretch)         ? SB_GROWTH_SETTLING
        : run->ends_high                                                 ? SB_GROWTH_LATE_RISE
                                                                         : SB_GROWTH_WANDERING;
    report(stretch, trend, finding, growth);
    growth->more_s = finding == SB_GROWTH_SETTLING    ? time_to_settle_s(trend, run)
                     : finding == SB_GROWTH_WANDERING ? 3 * run->span_s
                                                      : run->span_s;
}

static void set_allowance(const struct sb_trace *trace, const struct sb_growth_rules *rules,
                          const struct stretch *stretch, struct run *run)
{
    struct sb_levels middle = stretch->levels[SB_VIEW_MIDDLE];
    double amount = fmax(SB_GROWTH_ALLOWED_SHARE * sb_stats_median(middle.values, middle.count),
                         rules->least_allowance);
    bool is_given = !isnan(rules->allowed_per_s);
    run->allowed =
        is_given ? rules->allowed_per_s : amount / (trace->last_s - trace->points[0].at_s);
    run->slight_per_s = is_given ? 0 : rules->slight / (trace->last_s - trace->points[0].at_s);
    run->allowed_in_tail = is_given ? run->allowed : run->allowed / (1 - TAIL);
}

/* How far the run ends above any height that it held for as long between two places. */
static double end_above(const struct sb_trace *trace, const struct run *run, double from, double to)
{
    size_t judged = trace->count - sb_trace_find(trace, run->start_s);
    size_t length = (size_t)fmax(HELD_SHARE * (double)judged, LEAST_HELD),
           last = trace->count - length;
    size_t first = sb_trace_find(trace, time_at(run, from)),
           end = sb_trace_find(trace, time_at(run, to));
    double held = sb_trace_least(trace, first < last ? first : last, length);
    for (size_t i = first; i < end && i < last; i++)
        held = fmax(held, sb_trace_least(trace, i, length));
    return sb_trace_least(trace, last, length) - held;
}

static bool ends_above(const struct sb_trace *trace, const struct run *run, double from, double to)
{
    return end_above(trace, run, from, to) > run->allowed * run->span_s;
}

/* A leak may start late. The flank of a long sawtooth mostly wins back what a fall gave up. */
static bool climbs_anew(const struct sb_trace *trace, const struct stretch stretches[STRETCH_COUNT],
                        const struct run *run)
{
    double rise =
        stretches[1].trends[SB_VIEW_MIDDLE].whole.estimate * (trace->last_s - stretches[1].from_s);
    return is_quickening(&stretches[0]) && ends_above(trace, run, 0, TAIL) &&
           end_above(trace, run, stretch_starts[0], stretch_starts[1]) > rise / 2;
}

static bool has_gap(const struct sb_trace *trace, const struct run *run, double end_s)
{
    double before_s = time_at(run, stretch_starts[0]), longest_s = end_s - trace->last_s;
    for (size_t i = sb_trace_find(trace, before_s); i < trace->count; i++) {
        longest_s = fmax(longest_s, trace->points[i].at_s - before_s);
        before_s = trace->points[i].at_s;
    }
    return longest_s > LONGEST_GAP * run->span_s;
}

static void judge(const struct sb_trace *trace, const struct sb_growth_rules *rules,
                  struct run *run, struct sb_growth *growth)
{
    struct stretch stretches[STRETCH_COUNT];
    size_t count = 0;
    while (count < STRETCH_COUNT && examine(trace, run, count, &stretches[count]))
        count++;
    growth->finding = SB_GROWTH_GAP;
    growth->more_s = run->span_s;
    if (!count)
        return;
    set_allowance(trace, rules, &stretches[0], run);
    growth->allowed = run->allowed;
    growth->allowed_in_tail = run->allowed_in_tail;
    run->usual_change = sb_trace_usual_change(trace, sb_trace_find(trace, stretches[0].from_s));
    run->ends_high = ends_above(trace, run, stretch_starts[1], LAST_STEP);
    run->has_risen = ends_above(trace, run, 0, stretch_starts[0]);
    bool whole = !has_gap(trace, run, rules->end_s), decided = false;
    for (size_t i = 0; whole && !run->ends_high && !decided && i < count; i++)
        decided = find_bounded(&stretches[i], run, growth);
    decided = decided || find_growing(&stretches[0], run, growth);
    decided = decided || (count > 1 && climbs_anew(trace, stretches, run) &&
                          find_growing(&stretches[1], run, growth));
    decided = decided || find_stairs(trace, &stretches[0], run, growth);
    /* A rate that the user gave is held to the letter. */
    bool may_wander = whole && !run->ends_high && isnan(rules->allowed_per_s);
    for (size_t i = 0; may_wander && !decided && i < count; i++)
        decided = find_level(&stretches[i], run, growth);
    decided = decided || (may_wander && find_return(trace, &stretches[0], run, growth));
    if (decided)
        growth->more_s = NAN;
    else if (whole)
        explain(&stretches[0], run, growth);
}

static struct sb_growth judge_trace(const struct sb_trace *trace,
                                    const struct sb_growth_rules *rules)
{
    const struct sb_slope unknown = {NAN, NAN, NAN, NAN};
    size_t first = sb_trace_find(trace, rules->warmup_s);
    struct sb_growth growth = {
        .finding = SB_GROWTH_TOO_FEW,
        .sample_count = first < trace->count ? trace->sample_count - (first << trace->merges) : 0,
        .from_s = NAN,
        .slope = unknown,
        .tail = unknown,
        .allowed = rules->allowed_per_s,
        .allowed_in_tail = rules->allowed_per_s,
        .more_s = NAN,
    };
    struct run run = {.start_s = growth.sample_count ? trace->points[first].at_s : 0};
    run.span_s = trace->last_s - run.start_s;
    if (trace->count - first >= SB_GROWTH_MIN_SAMPLES && run.span_s > 0) {
        judge(trace, rules, &run, &growth);
    } else if (trace->sample_count) {
        double every_s = rules->end_s / (double)trace->sample_count;
        growth.more_s = fmax(rules->warmup_s - rules->end_s, 0) +
                        every_s * fmax(SB_GROWTH_MIN_SAMPLES + 1 - (double)growth.sample_count, 1);
    }
    return growth;
}

/* A command that frees its memory on the way out may be sampled several times meanwhile. */
struct sb_growth sb_growth_judge(const struct sb_trace *trace, const struct sb_growth_rules *rules)
{
    struct sb_growth growth = judge_trace(trace, rules);
    struct sb_trace before = *trace;
    before.count = (size_t)(TEARDOWN * (double)trace->count);
    if ((growth.finding <= SB_GROWTH_GAP && growth.finding != SB_GROWTH_RETURNS) ||
        !(trace->last < trace->points[before.count].low / 2))
        return growth;
    before.last_s = trace->points[before.count - 1].at_s;
    before.sample_count = before.count << trace->merges;
    struct sb_growth without = judge_trace(&before, rules);
    return without.finding == SB_GROWTH_GROWING ? without : growth;
}

void sb_growth_doubt(struct sb_growth *growth, enum sb_growth_finding finding, double end_s)
{
    growth->finding = finding;
    growth->more_s = finding == SB_GROWTH_FOREIGN ? NAN : 3 * end_s;
}
