#include "bench/harness.h"

#include <math.h>
#include <stdlib.h>

#include "bench/samples.h"
#include "core/clock.h"

/* Shares of --max-time. CPU workers drift apart within a pass, and a longer sample evens it out. */
#define CHOOSING_SHARE 0.5
#define WARM_UP_SHARE 0.1
#define LEAST_SAMPLING_SHARE 0.25
#define CPU_SAMPLE_SHARE 0.04

/* Events resolve about half a microsecond. */
#define LEAST_SAMPLE_S 1e-3
#define POLL_PERIOD_S 0.05
#define CHECK_PERIOD_S 5.0
#define DISTURBED_RATIO 1.5 /* the most that one timing counts against a variant */

enum stop {
    STOP_PRECISION,
    STOP_MAX_TIME,
    STOP_DURATION,
    STOP_FAILED_CHECK,
    STOP_NOT_YET,
};

const char *const sb_clock_names[] = {"device", "host", NULL};
const char *const sb_scope_names[] = {"kernel", "end_to_end", NULL}; /* by clock */
const char *const sb_stop_names[] = {"precision", "max_time", "duration", "failed_check", NULL};
const char *const sb_throttled_names[] = {"no", "yes", "unknown", NULL};
const char *const sb_check_names[] = {"passed", "failed", NULL};

/* Times a pass in batches that are long enough for the clock. */
struct timer {
    struct sb_device *device;
    const struct sb_sampling *sampling;
    const struct sb_trial *trial;
    size_t repeats;  /* passes in one batch */
    uint64_t passes; /* run so far */
    double pass_s;   /* in the latest batch */
};

struct run {
    struct timer timer;
    double start_s, polled_s;
    size_t judged_count; /* of the samples, when their precision was last judged */
    struct sb_samples samples;
};

static bool time_batch(struct timer *timer, struct sb_error *error)
{
    const struct sb_trial *trial = timer->trial;
    double seconds = 0;
    if (trial->time) {
        if (!trial->time(trial->context, timer->repeats, &seconds, error))
            return false;
    } else if (!simrt_engine_time(timer->device->engine, &trial->pass, timer->repeats,
                                  (enum simrt_clock)timer->sampling->clock, &seconds,
                                  &timer->device->fault)) {
        return sb_device_fail(timer->device, error);
    }
    timer->passes += timer->repeats;
    timer->pass_s = seconds / (double)timer->repeats;
    return true;
}

/* A GPU loads a kernel at its first launch and may then wait for the stream, which timing holds. */
static bool load_kernel(struct timer *timer, struct sb_error *error)
{
    if (!sb_device_is_gpu(timer->device) || timer->trial->time)
        return true;
    timer->passes++;
    return sb_device_run(timer->device, &timer->trial->pass, error);
}

/* Lengthens the batch to about `batch_s`; by steps, since a very short pass may read as zero. */
static bool calibrate(struct timer *timer, double batch_s, struct sb_error *error)
{
    size_t limit = timer->device->info->max_repeats;
    if (timer->trial->max_batch && timer->trial->max_batch < limit)
        limit = timer->trial->max_batch;
    for (size_t before = 0; timer->repeats > 2 * before;) {
        if (!time_batch(timer, error))
            return false;
        before = timer->repeats;
        double most = fmin((double)before * 16, (double)limit);
        timer->repeats = (size_t)fmax((double)before, fmin(most, ceil(batch_s / timer->pass_s)));
    }
    return true;
}

/* A round's times count relative to its fastest, which cancels a host whose speed drifts. */
static void add_round(double *lags, const double *round_s, size_t count, size_t *fastest)
{
    double least_s = INFINITY;
    for (size_t i = 0; i < count; i++)
        least_s = fmin(least_s, round_s[i]);
    for (size_t i = 0; i < count; i++)
        lags[i] += fmin(round_s[i] / least_s, DISTURBED_RATIO);
    for (size_t i = 0; i < count; i++)
        if (lags[i] < lags[*fastest])
            *fastest = i;
}

bool sb_harness_choose(struct sb_device *device, const struct sb_sampling *sampling,
                       const struct simrt_task *variants, size_t count, size_t *fastest,
                       struct sb_error *error)
{
    struct sb_trial variant = {0};
    struct timer timer = {device, sampling, &variant, .repeats = 1};
    double lags[SB_MAX_VARIANTS] = {0}, round_s[SB_MAX_VARIANTS];
    double start_s = sb_clock_now_s();
    *fastest = 0;
    for (size_t round = 0; count > 1; round++) {
        /* One timing is easily disturbed, so a second round may overrun the share. */
        double allowed_s = sampling->max_time_s * (round == 1 ? 1 : CHOOSING_SHARE);
        if (round > 0 && sb_clock_now_s() - start_s >= allowed_s)
            break;
        for (size_t turn = 0; turn < count; turn++) {
            size_t i = (round + turn) % count;
            variant.pass = variants[i];
            if ((round == 0 && !load_kernel(&timer, error)) ||
                !calibrate(&timer, LEAST_SAMPLE_S, error))
                return false;
            round_s[i] = timer.pass_s;
        }
        add_round(lags, round_s, count, fastest);
    }
    return true;
}

static bool warm_up(struct run *run, struct sb_error *error)
{
    struct timer *timer = &run->timer;
    double max_time_s = timer->sampling->max_time_s;
    bool on_cpu = !sb_device_is_gpu(timer->device);
    if (!load_kernel(timer, error))
        return false;
    double end_s = sb_clock_now_s() + max_time_s * WARM_UP_SHARE;
    do {
        if (!calibrate(timer, fmax(LEAST_SAMPLE_S, on_cpu ? max_time_s * CPU_SAMPLE_SHARE : 0),
                       error))
            return false;
    } while (sb_clock_now_s() < end_s || timer->passes < timer->trial->warm_up_passes);
    return true;
}

static enum stop reason_to_stop(struct run *run, double now_s)
{
    const struct sb_sampling *sampling = run->timer.sampling;
    double elapsed_s = now_s - run->start_s;
    size_t count = run->samples.count;
    if (count < SB_SAMPLES_FOR_INTERVAL)
        return STOP_NOT_YET;
    if (sampling->duration_s > 0)
        return elapsed_s >= sampling->duration_s ? STOP_DURATION : STOP_NOT_YET;
    /* Judging sorts the samples, and each look is one more chance to stop on a lucky streak. */
    if (elapsed_s >= sampling->max_time_s * LEAST_SAMPLING_SHARE &&
        (count > run->judged_count + run->judged_count / 4 || count < run->judged_count)) {
        run->judged_count = count;
        if (sb_samples_are_precise(&run->samples, sampling->precision_percent))
            return STOP_PRECISION;
    }
    return elapsed_s >= sampling->max_time_s ? STOP_MAX_TIME : STOP_NOT_YET;
}

static bool corrupt_if_asked(const struct sb_trial *trial, struct sb_error *error)
{
    return !getenv(SB_CORRUPT_VARIABLE) || trial->corrupt(trial->context, error);
}

/* Samples from one reset to one check. A long run has many, since each pass overwrites the last. */
static bool run_round(struct run *run, enum stop *stop, struct sb_error *error)
{
    const struct sb_trial *trial = run->timer.trial;
    if (trial->reset) {
        if (!trial->reset(trial->context, error))
            return false;
        run->timer.passes = 0;
    }
    if (!corrupt_if_asked(trial, error))
        return false;
    double now_s = sb_clock_now_s(), end_s = now_s + CHECK_PERIOD_S;
    if (run->samples.count == 0)
        run->start_s = now_s;
    while (*stop == STOP_NOT_YET && now_s < end_s) {
        if (!time_batch(&run->timer, error))
            return false;
        double pass_s = run->timer.pass_s;
        if (!(pass_s > 0 && pass_s < INFINITY))
            return SB_FAIL(error, SB_ERROR_SYSTEM, "the clock gave %g s for a pass", pass_s);
        sb_samples_add(&run->samples, pass_s);
        now_s = sb_clock_now_s();
        if (now_s >= run->polled_s + POLL_PERIOD_S) {
            sb_throttle_poll(&run->timer.device->throttle);
            run->polled_s = now_s;
        }
        *stop = reason_to_stop(run, now_s);
    }
    return corrupt_if_asked(trial, error) &&
           trial->verify(trial->context, run->timer.passes, error);
}

bool sb_harness_measure(struct sb_device *device, const struct sb_sampling *sampling,
                        const struct sb_trial *trial, struct sb_timing *timing,
                        struct sb_error *error)
{
    struct run run = {.timer = {device, sampling, trial, .repeats = 1}};
    enum stop stop = STOP_NOT_YET;
    *timing = (struct sb_timing){.sampling = sampling, .pass_s = {NAN, NAN, NAN, NAN, NAN}};
    if (!warm_up(&run, error))
        return false;
    sb_throttle_start(&device->throttle);
    while (stop == STOP_NOT_YET) {
        if (run_round(&run, &stop, error))
            continue;
        if (error->kind != SB_ERROR_EVIDENCE)
            return false;
        timing->failure = *error;
        stop = STOP_FAILED_CHECK;
    }
    timing->passed = stop != STOP_FAILED_CHECK;
    timing->samples = run.samples.count;
    timing->stop = sb_stop_names[stop];
    if (timing->passed)
        timing->pass_s = sb_samples_summarize(&run.samples);
    return true;
}

void sb_harness_report(const struct sb_device *device, const struct sb_timing *timing,
                       struct sb_results *results, cJSON *row)
{
    sb_json_add_integer(row, "samples", (int64_t)timing->samples);
    sb_json_add_string(row, "stop", timing->stop);
    sb_json_add_string(row, "result_scope",
                       timing->scope ? timing->scope : sb_scope_names[timing->sampling->clock]);
    sb_throttle_report(&device->throttle, row);
    sb_results_set_check(results, row, timing->passed ? NULL : &timing->failure);
}

static void add_figures(cJSON *row, const char *column, struct sb_summary figures)
{
    const char *const suffixes[] = {"", "_low", "_high", "_min", "_max"};
    const double values[] = {figures.median, figures.low, figures.high, figures.min, figures.max};
    for (size_t i = 0; i < SB_COUNT(values); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s", column, suffixes[i]);
        sb_json_add_figure(row, name, values[i]);
    }
}

void sb_harness_report_rate(const struct sb_timing *timing, double work, cJSON *row,
                            const char *column)
{
    const struct sb_summary *time = &timing->pass_s;
    add_figures(row, column,
                (struct sb_summary){.median = work / time->median,
                                    .low = work / time->high,
                                    .high = work / time->low,
                                    .min = work / time->max,
                                    .max = work / time->min});
}

void sb_harness_report_time(const struct sb_timing *timing, double scale, cJSON *row,
                            const char *column)
{
    const struct sb_summary *time = &timing->pass_s;
    add_figures(row, column,
                (struct sb_summary){.median = time->median * scale,
                                    .low = time->low * scale,
                                    .high = time->high * scale,
                                    .min = time->min * scale,
                                    .max = time->max * scale});
}

void sb_harness_promise(const struct sb_sampling *sampling, struct sb_promise *promise)
{
    promise->duration_s = sampling->duration_s;
    promise->result_scope = sb_scope_names[sampling->clock];
    if (sampling->clock == SIMRT_CLOCK_HOST)
        promise->timing_boundary = "the host's clock, from each launch to the end of its wait";
    else
        promise->timing_boundary = sb_device_backend(promise->device)->device_clock;
}
