#include <math.h>

#include "soak/verdict/rhythm.h"
#include "soak/verdict/slowdown.h"
#include "tests/support/suite.h"

enum {
    RUN_S = 1200,
};

/* What a job does each second, from the end of the phase before until `until_s`. */
struct phase {
    double until_s;
    double cpu, line_every_s, clients, wakeups;
};

#define TRAINS 1, 2, 0, 50
#define STARTS 1, 1, 0, 50
#define SERVES 0.004, 0, 3, 30
#define TIMERS 0.002, 0, 0, 10
#define SLEEPS 0, 0, 0, 0
#define SPINS 1, 0, 0, 0

static const struct {
    const char *name;
    bool listens;
    struct phase phases[5];
    enum sb_work work;
} jobs[] = {
    {"trains", false, {{RUN_S, TRAINS}}, SB_WORK_GOES_ON},
    {"computes in silence", false, {{3, STARTS}, {RUN_S, SPINS}}, SB_WORK_GOES_ON},
    {"logs as it starts", false, {{30, STARTS}, {RUN_S, SPINS}}, SB_WORK_GOES_ON},
    {"does little", false, {{20, 1, 0, 0, 9}, {RUN_S, TIMERS}}, SB_WORK_GOES_ON},
    {"loads, and then does little",
     false,
     {{400, SPINS}, {RUN_S, 0.001, 2, 0, 1}},
     SB_WORK_GOES_ON},
    {"prints seldom", false, {{RUN_S, 0, 200, 0, 0}}, SB_WORK_GOES_ON},
    {"pauses briefly at the end", false, {{RUN_S - 60, TRAINS}, {RUN_S, SLEEPS}}, SB_WORK_GOES_ON},
    {"has paused so before",
     false,
     {{300, TRAINS}, {500, SLEEPS}, {950, TRAINS}, {RUN_S, SLEEPS}},
     SB_WORK_GOES_ON},
    {"hovers around busy",
     false,
     {{600, 0.013, 0, 0, 9}, {RUN_S, 0.008, 0, 0, 9}},
     SB_WORK_GOES_ON},
    {"serves", true, {{10, STARTS}, {RUN_S, SERVES}}, SB_WORK_GOES_ON},
    {"serves after long logs", true, {{200, STARTS}, {RUN_S, SERVES}}, SB_WORK_GOES_ON},
    {"loads in steps, and serves", true, {{300, TRAINS}, {RUN_S, SERVES}}, SB_WORK_GOES_ON},
    {"trains and listens", true, {{RUN_S, TRAINS}}, SB_WORK_GOES_ON},

    {"hangs", false, {{600, TRAINS}, {RUN_S, SLEEPS}}, SB_WORK_STALLED},
    {"listens, and hangs", true, {{600, TRAINS}, {RUN_S, TIMERS}}, SB_WORK_STALLED},
    {"hangs early", false, {{90, TRAINS}, {RUN_S, TIMERS}}, SB_WORK_STALLED},
    {"hangs late", false, {{1000, TRAINS}, {RUN_S, TIMERS}}, SB_WORK_STALLED},
    {"hangs after a slow start",
     false,
     {{9, STARTS}, {150, SPINS}, {600, TRAINS}, {RUN_S, SLEEPS}},
     SB_WORK_STALLED},
    {"hangs in silence, and polls", false, {{600, SPINS}, {RUN_S, TIMERS}}, SB_WORK_STALLED},
    {"did little, and hangs", false, {{600, TIMERS}, {RUN_S, SLEEPS}}, SB_WORK_STALLED},
    {"stops serving", true, {{600, SERVES}, {RUN_S, TIMERS}}, SB_WORK_STALLED},

    {"hangs and spins", false, {{600, TRAINS}, {RUN_S, SPINS}}, SB_WORK_IN_DOUBT},
    {"hangs and logs", false, {{600, TRAINS}, {RUN_S, 0.001, 5, 0, 1}}, SB_WORK_IN_DOUBT},
    {"hangs, and warns once",
     false,
     {{400, TRAINS}, {1150, SLEEPS}, {1155, 0, 2, 0, 0}, {RUN_S, SLEEPS}},
     SB_WORK_IN_DOUBT},
    {"hangs, and answers heartbeats",
     true,
     {{600, 1, 2, 1, 50}, {RUN_S, SERVES}},
     SB_WORK_IN_DOUBT},
    {"stops serving, and spins", true, {{600, SERVES}, {RUN_S, SPINS}}, SB_WORK_IN_DOUBT},

    {"sleeps", false, {{2, STARTS}, {RUN_S, SLEEPS}}, SB_WORK_IDLE},
    {"gets no load", true, {{100, STARTS}, {RUN_S, TIMERS}}, SB_WORK_IDLE},
    {"starts slowly, and gets no load", true, {{400, STARTS}, {RUN_S, TIMERS}}, SB_WORK_IDLE},
    {"gets one request",
     true,
     {{800, TIMERS}, {800.3, 0.002, 0, 1, 10}, {RUN_S, TIMERS}},
     SB_WORK_IDLE},
    {"gets no load, and logs", true, {{RUN_S, 0.015, 10, 0, 99}}, SB_WORK_IDLE},
};

static double uniform(uint64_t *seed)
{
    return (double)(sb_test_random(seed) >> 11) * 0x1p-53;
}

START_TEST(each_job_gets_its_finding_however_it_is_sampled)
{
    for (uint64_t trial = 1, seed = 1; trial <= 20; trial++) {
        const struct phase *phase = jobs[_i].phases;
        struct sb_rhythm rhythm = {0};
        double cpu_s = 0, lines = 0, steps = 0, wakeups = 0, at_s = 0;
        while (at_s < RUN_S) {
            double step_s = (trial % 2 ? 1 : 0.2) * (0.86 + 0.28 * uniform(&seed));
            struct sb_sample sample = sb_sample_empty();
            phase += at_s >= phase->until_s;
            lines += phase->line_every_s > 0 ? step_s / phase->line_every_s : 0;
            /* The lines of starting up come each second, and are all different. */
            steps += phase->line_every_s > 1 ? step_s / phase->line_every_s : 0;
            sample.values[SB_SOAK_ELAPSED_S] = at_s += step_s;
            sample.values[SB_SOAK_CPU_S] = cpu_s += phase->cpu * step_s * (0.5 + uniform(&seed));
            sample.values[SB_SOAK_OUTPUT_BYTES] = floor(lines + 0.3);
            sample.values[SB_SOAK_PROGRESS] = floor(steps);
            sample.values[SB_SOAK_WAKEUPS] = floor(wakeups += phase->wakeups * step_s);
            if (uniform(&seed) < 0.5) {
                sample.values[SB_SOAK_TCP_LISTENERS] = jobs[_i].listens;
                sample.values[SB_SOAK_CLIENTS] = phase->clients;
            }
            sb_rhythm_add(&rhythm, &sample);
        }
        enum sb_work work = sb_rhythm_judge(&rhythm, &(struct sb_soak_options){0},
                                            sb_rhythm_final_silence_s(&rhythm))
                                .work;
        ck_assert_msg(work == jobs[_i].work, "one that %s gave %d", jobs[_i].name, work);
    }
}
END_TEST

START_TEST(clients_that_are_seldom_looked_for_still_have_a_rhythm)
{
    struct sb_rhythm rhythm = {0};
    for (int at_s = 1; at_s <= RUN_S; at_s++) {
        struct sb_sample sample = sb_sample_empty();
        sample.values[SB_SOAK_ELAPSED_S] = at_s;
        sample.values[SB_SOAK_TCP_LISTENERS] = 1;
        if (at_s % (_i < 2 ? 300 : 150) == 0 || (_i >= 2 && at_s == 1))
            sample.values[SB_SOAK_CLIENTS] = _i % 2 && at_s == RUN_S ? 0 : _i < 2 ? 20000 : 1;
        sb_rhythm_add(&rhythm, &sample);
    }
    ck_assert_int_eq(sb_rhythm_judge(&rhythm, &(struct sb_soak_options){0}, 120).work,
                     _i % 2 ? SB_WORK_STALLED : SB_WORK_GOES_ON);
}
END_TEST

static const struct {
    double steps, cpu, run_s;
    bool is_ended;
} waits[] = {{1, 1, 7200, false}, {30, 1, 900, false}, {30, 1, 2000, true}, {30, 0, 200, true}};

START_TEST(a_job_that_computes_is_given_time_for_its_next_step)
{
    const struct sb_soak_options options = {.progress = "checkpoints"};
    struct sb_rhythm rhythm = {0};
    for (int at_s = 1; at_s <= waits[_i].run_s; at_s++) {
        struct sb_sample sample = sb_sample_empty();
        sample.values[SB_SOAK_ELAPSED_S] = at_s;
        sample.values[SB_SOAK_CPU_S] = waits[_i].cpu * at_s;
        sample.values[SB_SOAK_PROGRESS] = fmin(at_s, waits[_i].steps);
        sb_rhythm_add(&rhythm, &sample);
    }
    ck_assert_int_eq(
        sb_rhythm_judge(&rhythm, &options, sb_rhythm_patience_s(&rhythm, &options)).work,
        waits[_i].is_ended ? SB_WORK_STALLED : SB_WORK_GOES_ON);
}
END_TEST

/* Each gives steps a second, at `x` of the way through the run. */
#define PACE(name, expression)                                                                     \
    static double name(double x __attribute__((unused)))                                           \
    {                                                                                              \
        return expression;                                                                         \
    }
PACE(steady, 5)
PACE(seldom, 0.02)
PACE(fast_start, x < 0.08 ? 50 : 5)
PACE(quickens, x < 0.5 ? 3 : 5)
PACE(dips, x > 0.4 && x < 0.7 ? 1 : 5)
PACE(has_phases, fmod(x, 0.5) < 0.3 ? 5 : 2)
PACE(evaluates, fmod(x, 0.13) < 0.1 ? 5 : 0)
PACE(stops, x < 0.7 ? 5 : 0)
PACE(halves, x < 0.5 ? 5 : 2.5)
PACE(halves_early, x < 0.25 ? 5 : 2.5)
PACE(halves_late, x < 0.78 ? 5 : 2.5)
PACE(loses_a_third, x < 0.6 ? 6 : 4)
PACE(decays, 5 / (1 + 2 * x))

static const struct {
    double (*pace)(double x);
    bool slows;
} paces[] = {{steady, false}, {seldom, false},      {fast_start, false}, {quickens, false},
             {dips, false},   {has_phases, false},  {evaluates, false},  {stops, false},
             {halves, true},  {halves_early, true}, {halves_late, true}, {loses_a_third, true},
             {decays, true}};

START_TEST(only_a_lasting_fall_is_a_slowdown)
{
    for (uint64_t trial = 0, seed = 5; trial < 50; trial++) {
        struct sb_trace trace = {0};
        struct sb_slowdown slowdown;
        double steps = 0;
        for (int at_s = 1; at_s <= RUN_S; at_s++) {
            steps += paces[_i].pace((double)at_s / RUN_S) * (0.5 + uniform(&seed));
            sb_trace_add(&trace, at_s, floor(steps));
        }
        ck_assert_int_eq(sb_slowdown_find(&trace, 0, &slowdown), paces[_i].slows);
        sb_trace_release(&trace);
    }
}
END_TEST

START_TEST(random_arrivals_seldom_pass_for_a_slowdown)
{
    int alarms = 0;
    for (uint64_t trial = 0, seed = 9; trial < 400; trial++) {
        struct sb_trace trace = {0};
        double events = 0;
        for (int at_s = 1; at_s <= RUN_S; at_s++)
            sb_trace_add(&trace, at_s, events += uniform(&seed) < 0.02 * (double)(1 + trial % 10));
        alarms += sb_slowdown_find(&trace, 0, &(struct sb_slowdown){0});
        sb_trace_release(&trace);
    }
    ck_assert_int_le(alarms, 3);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, each_job_gets_its_finding_however_it_is_sampled, 0, SB_COUNT(jobs));
    tcase_add_loop_test(tests, a_job_that_computes_is_given_time_for_its_next_step, 0,
                        SB_COUNT(waits));
    tcase_add_loop_test(tests, clients_that_are_seldom_looked_for_still_have_a_rhythm, 0, 4);
    tcase_add_loop_test(tests, only_a_lasting_fall_is_a_slowdown, 0, SB_COUNT(paces));
    tcase_add_test(tests, random_arrivals_seldom_pass_for_a_slowdown);
}
