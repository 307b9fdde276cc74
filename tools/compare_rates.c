/* Measures how often `compare` raises a false alarm, and how often it catches a slowdown of 5%, on
 * synthetic noise. It prints the two tables of docs/compare-method.md, and takes a few minutes.
 *
 *   make && cc -O2 -Ilib -I. tools/compare_rates.c build/libsimbench.a -lm -o rates
 *   ./rates [COMPARISONS]
 *
 * Each cell rests on that many, 10,000 by default; false alarms among 200 rows on a fifth of them.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "tests/support/noise.h"

static const size_t families[] = {1, 5, 20, 200};

static const struct line {
    const char *name;
    struct scene scene;
    double slowdown;
} alarms[] =
    {
        {"1% noise", {SHAPE_NORMAL, 0.01, 0, 10, 10, false, 0.02}, 1},
        {"10% noise", {SHAPE_NORMAL, 0.1, 0, 10, 10, false, 0.02}, 1},
        {"10% noise, 3 repetitions", {SHAPE_NORMAL, 0.1, 0, 3, 3, false, 0.02}, 1},
        {"10% noise, 3 repetitions against 30", {SHAPE_NORMAL, 0.1, 0, 3, 30, false, 0.02}, 1},
        {"10% noise, heavy tails", {SHAPE_HEAVY, 0.1, 0, 10, 10, false, 0.02}, 1},
        {"1% noise and stalls", {SHAPE_STALLS, 0.01, 0, 10, 10, false, 0.02}, 1},
        {"A timer that reads 0.01 or 0.02, 5 repetitions",
         {SHAPE_TICKS, 0.01, 0, 5, 5, false, 0.02},
         1},
        {"`--threshold 0`", {SHAPE_NORMAL, 0.01, 0, 10, 10, false, 0}, 1},
        {"`--cases`, 10% noise", {SHAPE_NORMAL, 0.1, 0, 10, 10, true, 0.02}, 1},
        {"`--cases`, 10% noise, 20% drift", {SHAPE_NORMAL, 0.1, 0.2, 10, 10, true, 0.02}, 1},
        {"`--cases --threshold 0`", {SHAPE_NORMAL, 0.01, 0, 10, 10, true, 0}, 1},
},
  catches[] = {
      {"A time 5% longer", {SHAPE_NORMAL, 0.01, 0, 10, 10, false, 0.02}, 1.05},
      {"The rate of that, 4.8% lower", {SHAPE_NORMAL, 0.01, 0, 10, 10, false, 0.02}, 1 / 1.05},
      {"5 repetitions", {SHAPE_NORMAL, 0.01, 0, 5, 5, false, 0.02}, 1.05},
      {"Heavy tails", {SHAPE_HEAVY, 0.01, 0, 10, 10, false, 0.02}, 1.05},
      {"Stalls", {SHAPE_STALLS, 0.01, 0, 10, 10, false, 0.02}, 1.05},
      {"`--cases`", {SHAPE_NORMAL, 0.01, 0, 10, 10, true, 0.02}, 1.05},
      {"`--cases`, 2% drift", {SHAPE_NORMAL, 0.01, 0.02, 10, 10, true, 0.02}, 1.05},
      {"`--cases`, 10% drift", {SHAPE_NORMAL, 0.01, 0.1, 10, 10, true, 0.02}, 1.05},
};

static void print_table(const char *title, const struct line *lines, size_t count, int trials)
{
    unsigned short state[3] = {1, 2, 3};
    printf("| %s | 1 row | 5 | 20 | 200 |\n|---|--:|--:|--:|--:|\n", title);
    for (const struct line *line = lines; line < lines + count; line++) {
        printf("| %s |", line->name);
        for (size_t i = 0; i < SB_COUNT(families); i++) {
            size_t rows = families[i];
            double rate =
                line->slowdown == 1
                    ? alarm_rate(&line->scene, rows, rows > 20 ? (trials + 4) / 5 : trials, state)
                    : catch_rate(&line->scene, rows, line->slowdown, trials, state);
            printf(" %.1f%% |", 100 * rate);
        }
        putchar('\n');
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    char *rest = NULL;
    long trials = argc > 1 ? strtol(argv[1], &rest, 10) : 10000;
    if (trials < 1 || trials > INT_MAX / 2 || (rest && *rest)) {
        fputs("usage: rates [COMPARISONS]\n", stderr);
        return 2;
    }
    print_table("Identical runs", alarms, SB_COUNT(alarms), (int)trials);
    print_table("Slowdown under 1% noise", catches, SB_COUNT(catches), (int)trials);
    return 0;
}
