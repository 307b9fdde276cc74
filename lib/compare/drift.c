#include "compare/drift.h"

#include <math.h>

#include "contract/quantity/unit.h"

/* When the probe slows, real programs slow by a half to twice as much. */
#define MOST_PER_PROBE 2.0
#define LEAST_PER_PROBE 0.5
/* Sharing a CPU costs the wait, and a little more for the caches. */
#define PER_WAIT 1.0
#define CACHES_PER_WAIT 0.1
#define LONE_PROBE_ERROR 0.05 /* where one trial gives no spread */
/* A process that used less CPU time than this did little but start, and timed nothing. */
#define START_S 0.005
/* In one that used less than this, whatever it timed felt the same host as the process did. */
#define MOMENT_S 0.05

struct spread {
    double count, mean, squares;
};

static void add(struct spread *spread, double value)
{
    if (!isfinite(value))
        return;
    double distance = value - spread->mean;
    spread->mean += distance / ++spread->count;
    spread->squares += distance * (value - spread->mean);
}

static double variance(const struct spread *spread)
{
    return spread->squares / (spread->count - 1);
}

/* Logarithms, over a case's measured trials; `running` is the share of its time on a CPU. */
struct side {
    struct spread probe, waiting, running, wall, cpu, figure;
};

/* The most CPUs that the command kept busy in any trial. */
static double width_of(const struct sb_drift_side given[2])
{
    double width = 1;
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < given[side].trial_count; i++)
            width = fmax(width, given[side].trials[i].cpu_s / given[side].trials[i].duration_s);
    return width;
}

static struct side read_side(const struct sb_drift_side *given, double width)
{
    const struct sb_figure *figure = given->figure;
    struct side side = {0};
    for (size_t i = 0; i < given->trial_count; i++) {
        const struct sb_repetition *trial = &given->trials[i];
        const struct sb_host_state *state = &trial->host_state;
        if (!sb_statuses[trial->status].has_metrics || isnan(state->probe_s))
            continue;
        double wait_s =
            fmax(state->cpu_wait_s, 0) + fmax(state->steal_s, 0) + fmax(state->disk_wait_s, 0);
        /* Waits are estimates, and no idle host would have done the work for nothing. */
        double free_s = fmax(trial->duration_s - wait_s, trial->cpu_s / width);
        add(&side.probe, log(state->probe_s));
        add(&side.waiting, log(trial->duration_s / free_s));
        add(&side.running, fmin(trial->cpu_s / free_s, 1));
        add(&side.wall, log(trial->duration_s));
        add(&side.cpu, log(trial->cpu_s));
    }
    for (size_t i = 0; i < figure->count; i++)
        add(&side.figure, log(figure->values[i]));
    return side;
}

/* Sizes and counts of things to avoid do not. A score may, and so may a count of work done. */
static bool may_follow_speed(const struct sb_figure *figure)
{
    struct sb_unit unit = sb_unit_read((struct sb_span){figure->unit, strlen(figure->unit)});
    if (figure->device_name && figure->device && strcmp(figure->device, "cpu") != 0)
        return false;
    if (sb_unit_is_rate(&unit) || strcasestr(figure->unit, "cycle") ||
        strcasestr(figure->unit, "tick") || !*figure->unit)
        return true;
    return sb_unit_is_physical(&unit) ? unit.top.dimension != SB_DIMENSION_DATA
                                      : figure->higher_is_better;
}

static bool is_exact(const struct side *side, const struct sb_figure *figure)
{
    return figure->count > 2 && side->figure.squares == 0 &&
           !(figure->step > 0.02 * fabs(figure->median));
}

/* Whether a short process's time wandered on each side, and the figure that it printed did not. */
static bool ignores(const struct side sides[2], const struct spread *a, const struct spread *b)
{
    double cpu_s = exp(fmax(sides[0].cpu.mean, sides[1].cpu.mean));
    return cpu_s < START_S || (cpu_s < MOMENT_S && 4 * variance(&sides[0].figure) < variance(a) &&
                               4 * variance(&sides[1].figure) < variance(b));
}

/* Adds a cause that moves the figure by between `least` and `most` times its own change. */
static double add_cause(struct sb_drift *drift, const struct spread *a, const struct spread *b,
                        double least, double most)
{
    double change = b->mean - a->mean;
    double error = sqrt(variance(a) / a->count + variance(b) / b->count);
    error = isnan(error) ? LONE_PROBE_ERROR : error;
    drift->slower += most * fmax(change + error, 0);
    drift->faster += most * fmax(error - change, 0);
    drift->least_faster -=
        (change + 3 * error < 0 ? least * (change + 3 * error) : 0) + most * fmax(change, 0);
    return most > 0 ? change : 0;
}

struct sb_drift sb_drift_between(const struct sb_drift_side given[2], bool same_host)
{
    const struct sb_figure *figures[] = {given[0].figure, given[1].figure};
    struct sb_drift drift = {0};
    if (!may_follow_speed(figures[0]))
        return drift;
    double width = width_of(given);
    const struct side sides[] = {read_side(given, width), read_side(given + 1, width)};
    const struct side *a = sides, *b = sides + 1;
    if (!a->probe.count || !b->probe.count || (is_exact(a, figures[0]) && is_exact(b, figures[1])))
        return drift;
    const struct sb_measure_info *measure = figures[0]->measure;
    bool is_wall = measure == &sb_measures[SB_WALL_TIME];
    bool is_cpu = measure == &sb_measures[SB_CPU_TIME] || measure == &sb_measures[SB_CYCLES];
    double running = fmax(a->running.mean, b->running.mean);
    /* A figure of the program's own may time just the part of it that computes. */
    double share = is_cpu ? 1 : is_wall ? running : fmin(4 * running, 1);
    if (same_host && (measure || !ignores(sides, &a->cpu, &b->cpu)))
        drift.probe = add_cause(&drift, &a->probe, &b->probe,
                                (is_cpu ? 1 : running) * LEAST_PER_PROBE, share * MOST_PER_PROBE);
    if (measure || !ignores(sides, &a->wall, &b->wall))
        drift.waiting = add_cause(&drift, &a->waiting, &b->waiting, is_wall ? PER_WAIT : 0,
                                  CACHES_PER_WAIT + (is_cpu ? 0 : PER_WAIT));
    drift.least_faster = fmax(drift.least_faster, 0);
    return drift;
}

void sb_drift_describe(const struct sb_drift *drift, bool slower, struct sb_text *text)
{
    double sign = slower ? 1 : -1;
    double probe = 100 * expm1(sign * drift->probe), waiting = 100 * expm1(sign * drift->waiting);
    const char *side = slower ? "B" : "A";
    if (fmax(probe, waiting) < 1)
        sb_text_puts(text, "the host's speed was unsteady");
    else if (probe > waiting)
        sb_text_printf(text, "the host ran %.0f%% slower for %s", probe, side);
    else
        sb_text_printf(text, "other work on the host held %s up by %.0f%%", side, waiting);
}
