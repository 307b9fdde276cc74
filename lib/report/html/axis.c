#include "report/html/axis.h"

#include <math.h>

#include "base/units.h"

/* An axis spans at least this share of its values, so that noise looks flat. */
#define LEAST_SPAN 0.04
#define LOG_MARGIN 0.04
#define LEAST_MAGNITUDE 1e-290
#define FARTHEST_PERCENT 1e4

enum {
    MOST_STEPS = 5, /* as many labels as fit on a phone */
};

void sb_axis_include(struct sb_axis *axis, double value)
{
    if (!isfinite(value))
        return;
    axis->least = axis->has_values ? fmin(axis->least, value) : value;
    axis->greatest = axis->has_values ? fmax(axis->greatest, value) : value;
    axis->has_values = true;
}

static void add_tick(struct sb_axis *axis, double value, const char *label, struct sb_arena *arena)
{
    double place = sb_axis_place(axis, value);
    if (isfinite(value) && place > -0.01 && place < 100.01)
        *SB_ARENA_PUSH(arena, axis->ticks, axis->tick_count) =
            (struct sb_tick){value, sb_arena_strdup(arena, label)};
}

/* Sets the scale that keeps the labels short, and returns its name. */
static const char *choose_unit(struct sb_axis *axis, double magnitude, struct sb_arena *arena)
{
    static const char *const sizes[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    static const struct sb_tick times[] = {{1, "s"}, {60, "min"}, {3600, "h"}, {86400, "days"}};
    const char *unit = axis->unit ? axis->unit : "";
    axis->scale = 1;
    for (size_t i = 0; axis->kind == SB_AXIS_BYTES && i < SB_COUNT(sizes); i++) {
        if (i && magnitude < 2048 * axis->scale)
            break;
        axis->scale = ldexp(1, 10 * (int)i);
        unit = sizes[i];
    }
    for (size_t i = 0; axis->kind == SB_AXIS_SECONDS && i < SB_COUNT(times); i++) {
        if (i && magnitude < 3 * times[i].value)
            break;
        axis->scale = times[i].value;
        unit = times[i].label;
    }
    magnitude /= axis->scale;
    if (magnitude >= 0.01 && magnitude < 1e5)
        return unit;
    double exponent = 3 * floor(log10(magnitude) / 3);
    axis->scale *= pow(10, exponent);
    return sb_arena_printf(arena, "%s%s×1e%.0f", unit, *unit ? ", " : "", exponent);
}

static double round_step(double least)
{
    double decade = pow(10, floor(log10(least))), ratio = least / decade;
    return decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static const char *fit_linear(struct sb_axis *axis, struct sb_arena *arena)
{
    if (axis->from_zero)
        sb_axis_include(axis, 0);
    if (fmax(-axis->least, axis->greatest) < LEAST_MAGNITUDE)
        sb_axis_include(axis, 1);
    double magnitude = fmax(-axis->least, axis->greatest);
    const char *unit = choose_unit(axis, magnitude, arena);
    double start = axis->least / axis->scale, end = axis->greatest / axis->scale;
    double lacking = fmax(LEAST_SPAN * (magnitude / axis->scale) - (end - start), 0);
    start -= lacking / 2;
    end += lacking / 2;
    double step = round_step((end - start) / MOST_STEPS);
    if (axis->kind == SB_AXIS_WHOLE && axis->scale == 1)
        step = fmax(step, 1);
    double first = floor(start / step), steps = ceil(end / step) - first;
    axis->start = first * step;
    axis->end = axis->kind == SB_AXIS_SECONDS ? end : (first + steps) * step;
    int decimals = (int)fmax(ceil(-log10(step) - 1e-9), 0);
    for (int i = 0; i <= (int)steps; i++) {
        double at = (first + i) * step + 0.0;
        add_tick(axis, at * axis->scale, sb_arena_printf(arena, "%.*f", decimals, at), arena);
    }
    return unit;
}

static void add_binary_ticks(struct sb_axis *axis, struct sb_arena *arena)
{
    static const int steps[] = {1, 2, 4, 5, 10, 20};
    const int *step = steps;
    while ((axis->end - axis->start) / *step > MOST_STEPS && step[0] != 20)
        step++;
    for (int exponent = 0; exponent < 63; exponent += *step) {
        double value = ldexp(1, exponent);
        add_tick(axis, value,
                 axis->kind == SB_AXIS_BYTES ? sb_format_size((uint64_t)value).text
                                             : sb_format_figure(value).text,
                 arena);
    }
}

static void add_decimal_ticks(struct sb_axis *axis, struct sb_arena *arena)
{
    double decades = (axis->end - axis->start) * log10(2);
    const char *digits = decades < 2.5 ? "125" : decades < 4 ? "13" : "1";
    int step = (int)ceil(decades / MOST_STEPS);
    for (int exponent = -330 / step * step; exponent < 309; exponent += step) {
        for (const char *digit = digits; *digit; digit++) {
            double value = (*digit - '0') * pow(10, exponent);
            if (log2(value) >= axis->start && log2(value) <= axis->end)
                add_tick(axis, value,
                         exponent < -3 || exponent > 4
                             ? sb_arena_printf(arena, "%ce%d", *digit, exponent)
                             : sb_format_figure(value).text,
                         arena);
        }
    }
}

static const char *fit_logarithmic(struct sb_axis *axis, struct sb_arena *arena)
{
    double start = log2(axis->least), end = log2(axis->greatest);
    bool is_binary = start >= 0 && end < 63 &&
                     (axis->kind == SB_AXIS_BYTES || (start == floor(start) && end == floor(end)));
    const char *unit = axis->kind != SB_AXIS_BYTES ? axis->unit : is_binary ? NULL : "bytes";
    axis->start = start - LOG_MARGIN * (end - start);
    axis->end = end + LOG_MARGIN * (end - start);
    (is_binary ? add_binary_ticks : add_decimal_ticks)(axis, arena);
    return unit && *unit ? sb_arena_printf(arena, "%s, log scale", unit) : "log scale";
}

void sb_axis_fit(struct sb_axis *axis, struct sb_arena *arena)
{
    if (!axis->has_values)
        sb_axis_include(axis, 0);
    axis->logarithmic = axis->log_from_ratio > 0 && axis->least >= LEAST_MAGNITUDE &&
                        axis->greatest / axis->log_from_ratio >= axis->least;
    const char *unit = (axis->logarithmic ? fit_logarithmic : fit_linear)(axis, arena);
    axis->title = *unit ? sb_arena_printf(arena, "%s (%s)", axis->name, unit) : axis->name;
}

double sb_axis_place(const struct sb_axis *axis, double value)
{
    double at = axis->logarithmic ? log2(value) : value / axis->scale;
    double percent = 100 * (at - axis->start) / (axis->end - axis->start);
    return fmin(fmax(percent, -FARTHEST_PERCENT), FARTHEST_PERCENT);
}
