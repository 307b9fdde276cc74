#include "compare/estimate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_IDLE_CPU_S 0.002
#define MOST_RUNS 0.9
#define HINDERED 1.05

/* The little CPU time of a command that mostly waits matters only beside its wall time. */
static double idle_cpu_s(const struct sb_case_evidence *result, double cpu_s, double share)
{
    size_t count;
    const struct sb_figure *figures = sb_case_compared_figures(result, &count);
    double wall_s = NAN;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < figures[i].count && figures[i].measure == &sb_measures[SB_WALL_TIME];
             j++)
            wall_s = fmin(wall_s, figures[i].values[j]);
    return wall_s > 5 * cpu_s ? fmin(share * wall_s, MOST_IDLE_CPU_S) : 0;
}

bool sb_pairing_is_at_floor(const struct sb_pairing *pairing, size_t side)
{
    const struct sb_figure *figure = pairing->figures[side];
    return figure && figure->measure == &sb_measures[SB_MAX_RSS] &&
           figure->median <= pairing->cases[side]->rss_floor_bytes;
}

static double least_amount(const struct sb_pairing *pairing, double share)
{
    const struct sb_figure *a = pairing->figures[0], *b = pairing->figures[1];
    double time_s = pairing->design == SB_DESIGN_APART ? SB_LEAST_APART_S : 0;
    if (a->measure == &sb_measures[SB_WALL_TIME])
        return time_s;
    if (a->measure == &sb_measures[SB_CPU_TIME])
        return fmax(time_s, idle_cpu_s(pairing->cases[0], a->median, share));
    if (a->measure != &sb_measures[SB_MAX_RSS])
        return 0;
    size_t larger = b->median > a->median;
    return sb_pairing_is_at_floor(pairing, larger)
               ? pairing->figures[larger]->median
               : fmax(sb_least_rss_bytes(pairing->cases[0]), sb_least_rss_bytes(pairing->cases[1]));
}

double sb_least_rss_bytes(const struct sb_case_evidence *result)
{
    const double least_pages = 256, usual_page_bytes = 4096;
    double page_bytes =
        result->host ? result->host->machine.page_bytes : (double)sysconf(_SC_PAGESIZE);
    return least_pages * fmax(page_bytes, usual_page_bytes);
}

double sb_pairing_threshold(const struct sb_pairing *pairing, double percent)
{
    double amount = least_amount(pairing, percent / 100), base = pairing->figures[0]->median;
    return amount > 0 && base > 0 ? fmax(percent, round(1000 * amount / base) / 10) : percent;
}

bool sb_pairing_only_explains(const struct sb_pairing *pairing)
{
    const struct sb_figure *figure =
        pairing->figures[0] ? pairing->figures[0] : pairing->figures[1];
    return pairing->design == SB_DESIGN_SEQUENCE && figure && figure->measure &&
           figure->measure >= &sb_measures[SB_INSTRUCTIONS];
}

/* Leaves in the question the pairs that have the figure on both sides. Free the result. */
static double *keep_whole_pairs(struct sb_ratio_question *question, const struct sb_figure *a,
                                const struct sb_figure *b)
{
    double *values = sb_memory_resize(NULL, 2 * a->count, sizeof *values);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a->count; i++) {
        while (j < b->count && b->repetitions[j] < a->repetitions[i])
            j++;
        if (j == b->count || b->repetitions[j] != a->repetitions[i])
            continue;
        values[count] = a->values[i];
        values[a->count + count++] = b->values[j];
    }
    question->a = (struct sb_values){values, count};
    question->b = (struct sb_values){values + a->count, count};
    question->in_pairs = true;
    return values;
}

/* Whether others kept the commands waiting, and it is known for how long in most runs. */
static bool were_hindered(const struct sb_pairing *pairing)
{
    double stretch = 1;
    for (size_t side = 0; side < 2; side++) {
        const struct sb_figure *all = pairing->figures[side], *own = all->unhindered;
        if (!own || (double)own->count < MOST_RUNS * (double)all->count)
            return false;
        stretch *= sb_values_centre((struct sb_values){all->values, all->count}) /
                   sb_values_centre((struct sb_values){own->values, own->count});
    }
    return sqrt(stretch) > HINDERED;
}

struct sb_ratio sb_pairing_estimate(const struct sb_pairing *pairing, double threshold_percent,
                                    size_t family)
{
    const struct sb_figure *a = pairing->figures[0], *b = pairing->figures[1];
    struct sb_ratio_question question = {
        .a = {a->values, a->count},
        .b = {b->values, b->count},
        .printed_steps = {a->step, b->step},
        .in_pairs = pairing->design == SB_DESIGN_INTERLEAVED && a->count == b->count &&
                    !memcmp(a->repetitions, b->repetitions, a->count * sizeof *a->repetitions),
        .threshold = threshold_percent / 100,
        .family = family ? family : 1};
    if (pairing->design != SB_DESIGN_SEQUENCE)
        return sb_ratio_judge(&question);
    bool is_unhindered = were_hindered(pairing);
    double *values = keep_whole_pairs(&question, is_unhindered ? a->unhindered : a,
                                      is_unhindered ? b->unhindered : b);
    struct sb_ratio result = question.a.count
                                 ? sb_sequence_judge(&question, a->higher_is_better, pairing->look)
                                 : sb_ratio_unknown();
    result.is_unhindered = is_unhindered;
    free(values);
    return result;
}
