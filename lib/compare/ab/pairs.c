#include "compare/ab/pairs.h"

#include <math.h>

#include "base/signals.h"
#include "compare/estimate.h"

/* Once the exit status is known, the other rows get this much more to settle too. */
#define LINGER 1.5
#define LINGER_UNTIL_S 3.0

enum {
    FEWEST_TO_PASS = 20, /* so that a command which is slow now and then shows it */
    LOOK_EVERY = 20,     /* after that part of the pairs so far */
};

void sb_pairs_start(struct sb_pairs *pairs)
{
    pairs->started_s = sb_clock_now_s();
    pairs->deadline_s = pairs->started_s + pairs->settings->max_time_s;
    pairs->next_look = 2;
    pairs->ratio = NAN;
}

bool sb_pairs_fit(double deadline_s, double since_s, size_t done)
{
    double now_s = sb_clock_now_s();
    return now_s + (done ? (now_s - since_s) / (double)done : 0) < deadline_s;
}

struct standing {
    size_t rows, worse, open, may_be_worse;
};

/* Of the figures that both sides have and that decide, as `compare` would judge them. */
static struct standing survey(struct sb_pairs *pairs, size_t family)
{
    struct standing standing = {0};
    struct sb_dictionary numbers = {0};
    const struct sb_case_evidence *a = pairs->sides, *b = pairs->sides + 1;
    for (size_t i = 0; i < b->figure_count; i++)
        sb_figure_number(&numbers, b->figures[i].metric, b->figures[i].coordinate);
    for (size_t i = 0; i < a->figure_count; i++) {
        const struct sb_figure *figure = &a->figures[i];
        size_t number = sb_figure_number(&numbers, figure->metric, figure->coordinate);
        if (number >= b->figure_count)
            continue;
        struct sb_pairing pairing = {
            {a, b}, {figure, &b->figures[number]}, SB_DESIGN_SEQUENCE, SB_LOOK_QUICK};
        if (sb_pairing_only_explains(&pairing))
            continue;
        struct sb_ratio result = sb_pairing_estimate(
            &pairing, sb_pairing_threshold(&pairing, pairs->settings->threshold_percent), family);
        bool is_open = result.shift <= SB_SHIFT_UNCLEAR;
        pairs->ratio = standing.rows++ ? pairs->ratio : result.ratio;
        standing.worse += result.shift == (figure->higher_is_better ? SB_SHIFT_DOWN : SB_SHIFT_UP);
        standing.open += is_open;
        standing.may_be_worse += is_open && !result.is_no_worse;
    }
    sb_dictionary_release(&numbers);
    return standing;
}

static bool is_settled(struct sb_pairs *pairs)
{
    for (size_t side = 0; side < 2; side++)
        sb_figures_find_medians(pairs->sides[side].figures, pairs->sides[side].figure_count);
    struct standing standing = survey(pairs, pairs->family);
    if (standing.rows != pairs->family)
        standing = survey(pairs, pairs->family = standing.rows);
    size_t doubts = pairs->settings->require_settled ? standing.open : standing.may_be_worse;
    if (pairs->count < (standing.worse ? SB_FEWEST_PAIRS : FEWEST_TO_PASS) ||
        (!standing.worse && doubts))
        return false;
    pairs->answered_at = pairs->answered_at ? pairs->answered_at : pairs->count;
    return !standing.open || ((double)pairs->count >= LINGER * (double)pairs->answered_at &&
                              pairs->elapsed_s >= LINGER_UNTIL_S);
}

size_t sb_pairs_wanted(struct sb_pairs *pairs)
{
    size_t count = pairs->count;
    pairs->elapsed_s = sb_clock_now_s() - pairs->started_s;
    if (count >= pairs->next_look) {
        pairs->next_look = count + 2 + count / LOOK_EVERY / 2 * 2;
        pairs->end = is_settled(pairs) ? SB_AB_SETTLED : pairs->end;
    }
    if (!pairs->end && sb_signals_stop_request())
        pairs->end = SB_AB_INTERRUPTED;
    if (!pairs->end && count == SB_MAX_REPETITIONS)
        pairs->end = SB_AB_OUT_OF_PAIRS;
    size_t until = pairs->next_look < SB_MAX_REPETITIONS ? pairs->next_look : SB_MAX_REPETITIONS;
    return pairs->end                              ? 0
           : until - count < SB_MOST_PAIRS_AT_ONCE ? until - count
                                                   : SB_MOST_PAIRS_AT_ONCE;
}

void sb_pairs_show(struct sb_pairs *pairs)
{
    pairs->elapsed_s = sb_clock_now_s() - pairs->started_s;
    pairs->settings->on_progress(pairs->settings->context, pairs->count, pairs->elapsed_s,
                                 pairs->ratio);
}

void sb_pairs_release(struct sb_pairs *pairs)
{
    for (size_t side = 0; side < 2; side++)
        sb_dictionary_release(&pairs->numbers[side]);
    sb_arena_release(&pairs->arena);
}
