/* Whole comparisons of synthetic figures, judged as `compare` judges its rows. A unit test holds
 * the rates with it, and tools/compare_rates.c measures them. */
#ifndef SB_TESTS_NOISE_H
#define SB_TESTS_NOISE_H

#include <math.h>
#include <stdlib.h>

#include "compare/ratio.h"

enum {
    MOST_REPETITIONS = 30,
};

enum shape {
    SHAPE_NORMAL,
    SHAPE_HEAVY,  /* Student's t with 3 degrees of freedom, scaled to the same deviation */
    SHAPE_STALLS, /* normal, and one repetition in 20 takes a fifth longer */
    SHAPE_TICKS,  /* normal, on a timer whose tick is 0.01 and a figure of 1.5 ticks */
};

struct scene {
    enum shape shape;
    double noise, drift; /* deviations: of each value, and of what a pair has in common */
    size_t count_a, count_b;
    bool in_pairs;
    double threshold;
};

static inline double draw_normal(unsigned short state[3])
{
    double radius = sqrt(-2 * log(1 - erand48(state)));
    return radius * cos(2 * M_PI * erand48(state));
}

static inline double draw_time(const struct scene *scene, double mean, unsigned short state[3])
{
    double deviate = draw_normal(state), squares = 0;
    for (int i = 0; i < 3 && scene->shape == SHAPE_HEAVY; i++)
        squares += pow(draw_normal(state), 2);
    double time = mean * exp(scene->noise * (squares > 0 ? deviate / sqrt(squares) : deviate));
    if (scene->shape == SHAPE_STALLS && erand48(state) < 0.05)
        time *= 1.2;
    return scene->shape == SHAPE_TICKS ? round(1.5 * time) / 100 : time;
}

/* One row among `family`, whose time in B is `slowdown` times that in A. */
static inline struct sb_ratio draw_row(const struct scene *scene, size_t family, double slowdown,
                                       unsigned short state[3])
{
    double a[MOST_REPETITIONS], b[MOST_REPETITIONS];
    for (size_t i = 0; i < scene->count_a || i < scene->count_b; i++) {
        double level = scene->drift > 0 ? exp(scene->drift * draw_normal(state)) : 1;
        a[i] = draw_time(scene, level, state);
        b[i] = draw_time(scene, level * slowdown, state);
    }
    return sb_ratio_judge(&(struct sb_ratio_question){{a, scene->count_a},
                                                      {b, scene->count_b},
                                                      scene->in_pairs,
                                                      scene->threshold,
                                                      .family = family});
}

/* The share of comparisons of identical runs in which any row is called better or worse. */
static inline double alarm_rate(const struct scene *scene, size_t family, int trials,
                                unsigned short state[3])
{
    int alarms = 0;
    for (int trial = 0; trial < trials; trial++) {
        bool alarm = false;
        for (size_t i = 0; i < family && !alarm; i++) {
            enum sb_shift shift = draw_row(scene, family, 1, state).shift;
            alarm = shift == SB_SHIFT_UP || shift == SB_SHIFT_DOWN;
        }
        alarms += alarm;
    }
    return (double)alarms / trials;
}

/* The share in which one changed row is called so. The other rows matter only by their number. */
static inline double catch_rate(const struct scene *scene, size_t family, double slowdown,
                                int trials, unsigned short state[3])
{
    int caught = 0;
    for (int trial = 0; trial < trials; trial++)
        caught += draw_row(scene, family, slowdown, state).shift ==
                  (slowdown > 1 ? SB_SHIFT_UP : SB_SHIFT_DOWN);
    return (double)caught / trials;
}

#endif
