#include "base/stats.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double sb_stats_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    /* Halving first cannot overflow. */
    return count % 2 ? values[count / 2] : values[count / 2 - 1] / 2 + values[count / 2] / 2;
}

/* Hoare's selection, with pivots from a fixed sequence that no real series follows. */
double sb_stats_select_median(double *values, size_t count)
{
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, middle = (ptrdiff_t)count / 2;
    for (uint64_t state = 1; low < high;) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        double pivot = values[low + (ptrdiff_t)((state >> 16) % (uint64_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (pivot < values[right])
                right--;
            if (left > right)
                break;
            double moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
    double below = values[0];
    for (ptrdiff_t i = 1; i < middle; i++)
        below = values[i] > below ? values[i] : below;
    return count % 2 ? values[middle] : below / 2 + values[middle] / 2;
}

/* The number of values below the true median is binomial(count, 1/2). This is the largest k for
 * which fewer than k of them lie there with a probability of at most 2.5%. */
static size_t interval_rank(size_t count)
{
    double log_term = -(double)count * M_LN2;
    double tail = exp(log_term);
    size_t rank = 0;
    while (tail <= 0.025) {
        log_term += log((double)(count - rank) / (double)(rank + 1));
        tail += exp(log_term);
        rank++;
    }
    return rank;
}

struct sb_summary sb_stats_summarize(double *values, size_t count)
{
    double median = sb_stats_median(values, count);
    size_t rank = interval_rank(count);
    return (struct sb_summary){
        .median = median,
        .min = values[0],
        .max = values[count - 1],
        .low = rank ? values[rank - 1] : NAN,
        .high = rank ? values[count - rank] : NAN,
    };
}
