/* When a time series works, rests and ends a row. Times are seconds since its start, which all its
 * devices share, so their load rises and falls together. */
#ifndef SB_BENCH_PACE_H
#define SB_BENCH_PACE_H

#include <stddef.h>

struct sb_pace {
    double duration_s, row_s;
    double period_s, work_s; /* it works for the first part of each period */
    double worked_until_s;   /* set by sb_pace_note_work, as is the next */
    double debt_s;           /* rest that is owed, because work cannot stop at any moment */
};

/* `load_percent` and `pulse_s` are 0 where they are not given. Rows last about `interval_s`, and
 * whole periods, unless each of `kinds` would then not get one. */
struct sb_pace sb_pace_plan(double duration_s, double interval_s, size_t kinds, double load_percent,
                            double pulse_s);

/* When a row that starts now is to end. */
double sb_pace_row_end_s(const struct sb_pace *pace, double now_s);

/* For how long it may work from now; or, negated, for how long it must rest. */
double sb_pace_allowance_s(const struct sb_pace *pace, double now_s);

void sb_pace_note_work(struct sb_pace *pace, double start_s, double end_s);

#endif
