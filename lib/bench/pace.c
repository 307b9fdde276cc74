#include "bench/pace.h"

#include <math.h>

#define LOAD_PERIOD_S 0.1
#define PULSE_LOAD_PERCENT 50

struct sb_pace sb_pace_plan(double duration_s, double interval_s, size_t kinds, double load_percent,
                            double pulse_s)
{
    double period_s = pulse_s > 0 ? pulse_s : LOAD_PERIOD_S;
    double percent = load_percent > 0 ? load_percent : pulse_s > 0 ? PULSE_LOAD_PERCENT : 100;
    double turn_s = duration_s / (double)kinds;
    if (percent < 100)
        interval_s =
            period_s * fmax(1, fmin(round(interval_s / period_s), floor(turn_s / period_s)));
    return (struct sb_pace){.duration_s = duration_s,
                            .row_s = fmin(interval_s, turn_s),
                            .period_s = period_s,
                            .work_s = period_s * (percent / 100)};
}

/* Rows end on a grid, so they do not drift, and none is left less than half its length. */
double sb_pace_row_end_s(const struct sb_pace *pace, double now_s)
{
    double end_s = (round(now_s / pace->row_s) + 1) * pace->row_s;
    return end_s + pace->row_s / 2 < pace->duration_s ? end_s : pace->duration_s;
}

/* The time for work from the start until then. */
static double scheduled_s(const struct sb_pace *pace, double time_s)
{
    double periods = floor(time_s / pace->period_s);
    return periods * pace->work_s + fmin(time_s - periods * pace->period_s, pace->work_s);
}

/* Resting when it might have worked pays the debt, but earns no credit. */
static double debt_at_s(const struct sb_pace *pace, double now_s)
{
    return fmax(0,
                pace->debt_s - scheduled_s(pace, now_s) + scheduled_s(pace, pace->worked_until_s));
}

double sb_pace_allowance_s(const struct sb_pace *pace, double now_s)
{
    if (pace->work_s >= pace->period_s)
        return INFINITY;
    double phase_s = fmod(now_s, pace->period_s);
    double left_s = pace->work_s - phase_s - debt_at_s(pace, now_s);
    return left_s > 0 ? left_s : phase_s - pace->period_s;
}

void sb_pace_note_work(struct sb_pace *pace, double start_s, double end_s)
{
    double allowed_s = scheduled_s(pace, end_s) - scheduled_s(pace, start_s);
    pace->debt_s = debt_at_s(pace, start_s) + (end_s - start_s) - allowed_s;
    pace->worked_until_s = end_s;
}
