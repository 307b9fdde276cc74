/* Starts the lanes of a time series, and watches them until they have ended. */
#include "bench/series.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/signals.h"
#include "bench/lane.h"
#include "bench/series_log.h"
#include "core/clock.h"
#include "device/find.h"

#define POLL_PERIOD_S 0.1
#define PROGRESS_PERIOD_S 3.0
#define STOP_PATIENCE_S 20.0

/* A lane, as the reporting thread sees it. */
struct member {
    struct sb_driver driver;
    struct sb_series_log log;
    pthread_t thread;
    bool running, ready, stuck, faulty;
    uint64_t beats, told_beats; /* at the last poll, and at the last line of progress */
    double silent_s;
};

struct run {
    struct sb_series_shared shared;
    const struct sb_series_params *params;
    struct member *members;
    size_t count;
    double polled_s, told_s;
    struct sb_error error; /* the gravest so far, unless its kind is SB_ERROR_NONE */
    bool sink_is_broken;
    struct sb_arena arena; /* holds all this, since a stuck lane may yet wake and use it */
};

/* Or a kind's only row might fall in a rest, and pass with next to no work. */
static bool check_pulse(const struct sb_series *series, const struct sb_series_params *params,
                        unsigned kinds, struct sb_error *error)
{
    double least_s = params->pulse_s * __builtin_popcount(kinds);
    return params->duration_s >= least_s * (1 - 1e-9) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'duration' must be %g s or more, so that each %s gets a whole pulse", least_s,
                   series->kind_column);
}

bool sb_series_check(const struct sb_series *series, const void *params, struct sb_error *error)
{
    const struct sb_series_params *own = params;
    struct sb_device_choice device = sb_device_choose(own->device);
    struct sb_injection injection;
    unsigned kinds = 0;
    bool names_gpu = sb_device_names_gpu(own->device);
    bool on_cpu = !names_gpu && !device.all, is_auto = !names_gpu && device.all;
    if (own->threads && !on_cpu)
        return SB_FAIL(error, SB_ERROR_INPUT, "'threads' applies only to the device cpu");
    if (!sb_injection_parse(own->inject, series->places, &injection, error))
        return SB_FAIL_WITHIN(error, "'inject'");
    if (series->choose_kinds(params, !on_cpu, &kinds, error))
        return is_auto || check_pulse(series, own, kinds, error);
    error->kind = SB_ERROR_INPUT;
    return false;
}

void sb_series_promise(const struct sb_series *series, const void *params,
                       struct sb_promise *promise)
{
    const struct sb_series_params *own = params;
    bool names_gpu = sb_device_names_gpu(own->device);
    struct sb_error unused;
    unsigned allowed = 0, certain = 0;
    series->choose_kinds(params, names_gpu || sb_device_choose(own->device).all, &allowed, &unused);
    if (!series->choose_kinds(params, names_gpu, &certain, &unused))
        certain = allowed;
    for (int kind = 0; series->kinds[kind]; kind++)
        if (allowed >> kind & 1)
            sb_promise_text(promise, series->kind_column, series->kinds[kind]);
    promise->device = own->device;
    promise->rows_per_device = (size_t)__builtin_popcount(certain);
    promise->is_series = true;
    promise->duration_s = own->duration_s;
    promise->result_scope = sb_scope_names[SIMRT_CLOCK_HOST];
    promise->timing_boundary = "the host's clock over a whole row, with its checks and rests";
}

/* Twice, since slow polls stretch the time in which a lane is found to hang. */
double sb_series_quiet_limit_s(const struct sb_series_params *params)
{
    return 2 * params->hang_timeout_s + PROGRESS_PERIOD_S;
}

/* A device that is unsupported must not hide one that is broken. */
static void note_error(struct run *run, const struct sb_error *error)
{
    if (run->error.kind == SB_ERROR_NONE || run->error.kind == SB_ERROR_UNSUPPORTED)
        run->error = *error;
}

static void stop_all(struct run *run)
{
    pthread_mutex_lock(&run->shared.mutex);
    run->shared.stopping = true;
    pthread_cond_broadcast(&run->shared.changed);
    pthread_mutex_unlock(&run->shared.mutex);
}

/* Unless all could be set up, none starts. One that has started is never skipped as unsupported. */
static bool fail_member(struct run *run, struct member *member, struct sb_error *error)
{
    if (run->count > 1)
        sb_series_log_say(&member->log, "stopped: %s", error->message);
    sb_error_prefix(error, "%s", sb_device_label(&member->driver.lane.device.choice).text);
    if (run->shared.start_s > 0 && error->kind == SB_ERROR_UNSUPPORTED)
        error->kind = SB_ERROR_SYSTEM;
    note_error(run, error);
    member->faulty = true;
    if (run->shared.start_s == 0)
        stop_all(run);
    return false;
}

static bool start_member(struct run *run, struct member *member)
{
    struct sb_lane *lane = &member->driver.lane;
    struct sb_error error;
    if (!sb_device_open(&lane->device, (size_t)run->params->threads, &error))
        return fail_member(run, member, &error);
    sb_gauges_open(&member->log.gauges, &lane->device.throttle);
    sb_series_log_say(&member->log, "setting up");
    int cause = pthread_create(&member->thread, NULL, sb_lane_drive, &member->driver);
    member->running = cause == 0;
    if (member->running)
        return true;
    sb_error_set(&error, SB_ERROR_SYSTEM, "cannot start a thread: %s", strerror(cause));
    return fail_member(run, member, &error);
}

static void report_span(struct run *run, struct member *member, const struct sb_news *news)
{
    struct sb_error error;
    const struct sb_error *failure = news->span.complete ? NULL : &news->error;
    double now_s = sb_clock_now_s();
    sb_gauges_poll(&member->log.gauges, now_s);
    if (!sb_series_log_add(&member->log, &news->span, failure, &error) && !run->sink_is_broken) {
        run->sink_is_broken = true;
        note_error(run, &error);
        stop_all(run);
    }
    if (failure && run->count > 1)
        sb_series_log_say(&member->log, "stopped: the check failed: %s", failure->message);
    sb_gauges_start_row(&member->log.gauges, now_s);
}

static void read_news(struct run *run, struct member *member)
{
    pthread_mutex_lock(&run->shared.mutex);
    struct sb_news news = member->driver.news;
    member->driver.news.has_span = false;
    if (news.has_span)
        pthread_cond_broadcast(&run->shared.changed);
    pthread_mutex_unlock(&run->shared.mutex);

    member->ready = news.ready;
    if (news.has_span)
        report_span(run, member, &news);
    if (!news.ended)
        return;
    pthread_join(member->thread, NULL);
    member->running = false;
    if (news.error.kind != SB_ERROR_NONE && !news.has_span)
        fail_member(run, member, &news.error);
}

/* Silence is counted in polls, so that Ctrl-Z is not taken for a hang. */
static void poll_member(struct run *run, struct member *member, double now_s)
{
    uint64_t beats = member->driver.lane.beats;
    bool is_waiting = member->ready && run->shared.start_s == 0;
    member->silent_s = beats != member->beats || is_waiting ? 0 : member->silent_s + POLL_PERIOD_S;
    member->beats = beats;
    if (run->shared.start_s > 0)
        sb_gauges_poll(&member->log.gauges, now_s);
    if (member->silent_s <
        fmin(run->params->hang_timeout_s, run->shared.stopping ? STOP_PATIENCE_S : INFINITY))
        return;
    struct sb_error error;
    sb_error_set(&error, SB_ERROR_SYSTEM, "it has finished no work for %s",
                 sb_format_duration(round(member->silent_s)).text);
    pthread_detach(member->thread);
    member->running = false;
    member->stuck = true;
    fail_member(run, member, &error);
}

/* A lane that hangs gets no line, so that whoever watches the output sees the stall. */
static void tell_progress(const struct run *run, struct member *member, double now_s)
{
    if (member->beats == member->told_beats)
        return;
    member->told_beats = member->beats;
    if (run->shared.start_s > 0)
        sb_series_log_progress(&member->log, now_s - run->shared.start_s);
    else
        sb_series_log_say(&member->log, "setting up");
}

static void start_if_ready(struct run *run)
{
    for (size_t i = 0; i < run->count; i++)
        if (!run->members[i].ready || run->shared.start_s > 0)
            return;
    for (size_t i = 0; i < run->count; i++)
        sb_gauges_start_row(&run->members[i].log.gauges, sb_clock_now_s());
    pthread_mutex_lock(&run->shared.mutex);
    run->shared.start_s = sb_clock_now_s();
    pthread_cond_broadcast(&run->shared.changed);
    pthread_mutex_unlock(&run->shared.mutex);
}

/* Until there is news or a poll is due. False if no lane is left. */
static bool wait_for_news(struct run *run)
{
    double due_s = run->polled_s + POLL_PERIOD_S, whole_s = floor(due_s);
    struct timespec due = {(time_t)whole_s, (long)((due_s - whole_s) * 1e9)};
    bool any_runs = false, has_news = false;
    pthread_mutex_lock(&run->shared.mutex);
    for (const struct member *member = run->members; member < run->members + run->count; member++) {
        const struct sb_news *news = &member->driver.news;
        any_runs |= member->running;
        has_news |=
            member->running && (news->has_span || news->ended || news->ready != member->ready);
    }
    if (any_runs && !has_news)
        pthread_cond_timedwait(&run->shared.changed, &run->shared.mutex, &due);
    pthread_mutex_unlock(&run->shared.mutex);
    return any_runs;
}

static void watch(struct run *run)
{
    run->polled_s = run->told_s = sb_clock_now_s();
    while (wait_for_news(run)) {
        double now_s = sb_clock_now_s();
        bool polls = now_s >= run->polled_s + POLL_PERIOD_S;
        bool tells = now_s >= run->told_s + PROGRESS_PERIOD_S;
        if (sb_signals_stop_request())
            stop_all(run);
        for (struct member *member = run->members; member < run->members + run->count; member++) {
            if (member->running)
                read_news(run, member);
            if (member->running && polls)
                poll_member(run, member, now_s);
            if (member->running && tells)
                tell_progress(run, member, now_s);
        }
        start_if_ready(run);
        run->polled_s = polls ? now_s : run->polled_s;
        run->told_s = tells ? now_s : run->told_s;
    }
}

static struct run *create_run(const struct sb_series *series, const void *params, unsigned kinds,
                              size_t count)
{
    struct sb_arena arena = {0};
    struct run *run = sb_arena_alloc(&arena, 1, sizeof *run);
    const struct sb_series_params *own = run->params = params;
    run->arena = arena;
    run->members = sb_arena_alloc(&run->arena, count, sizeof *run->members);
    run->count = count;
    run->shared.series = series;
    run->shared.kinds = kinds;
    run->shared.pace =
        sb_pace_plan(own->duration_s, own->interval_s, (size_t)__builtin_popcount(kinds),
                     own->load_percent, own->pulse_s);
    pthread_mutex_init(&run->shared.mutex, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&run->shared.changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    for (size_t i = 0; i < count; i++) {
        struct sb_lane *lane = &run->members[i].driver.lane;
        run->members[i].driver.shared = &run->shared;
        lane->params = params;
        lane->state = sb_arena_alloc(&run->arena, 1, series->state_bytes);
        lane->stopping = &run->shared.stopping;
    }
    return run;
}

/* Freeing a GPU's memory may wait for the others, so one stuck lane leaves everything as it is. */
static void close_run(struct run *run, struct sb_results *results)
{
    unsigned due = run->shared.start_s > 0 ? run->shared.kinds : 0;
    results->columns = run->shared.series->summary_columns;
    for (size_t i = 0; i < run->count; i++) {
        unsigned lacked = run->members[i].driver.lane.lacked_kinds;
        sb_series_log_close(&run->members[i].log, due & ~lacked, run->members[i].faulty);
        results->abandoned |= run->members[i].stuck;
    }
    if (results->abandoned)
        return;
    for (size_t i = 0; i < run->count; i++) {
        run->shared.series->close(&run->members[i].driver.lane);
        sb_device_release(&run->members[i].driver.lane.device);
    }
    pthread_cond_destroy(&run->shared.changed);
    pthread_mutex_destroy(&run->shared.mutex);
    struct sb_arena arena = run->arena;
    sb_arena_release(&arena);
}

bool sb_series_run_on(const struct sb_series *series, const void *params,
                      const struct sb_device_choice *devices, size_t count,
                      struct sb_results *results, struct sb_error *error)
{
    const struct sb_series_params *own = params;
    struct sb_injection injection;
    unsigned kinds = 0;
    if (!series->choose_kinds(params, sb_backend_of(devices[0].backend)->is_gpu, &kinds, error))
        return SB_FAIL(error, error->kind, SB_NOT_APPLICABLE "%s", sb_excerpt(error->message).text);
    if (!check_pulse(series, own, kinds, error) ||
        !sb_injection_parse(own->inject, series->places, &injection, error))
        return false;
    struct run *run = create_run(series, params, kinds, count);
    run->members[count - 1].driver.lane.injection = injection;
    for (size_t i = 0; i < count; i++) {
        struct member *member = &run->members[i];
        member->driver.lane.device.choice = devices[i];
        member->log = (struct sb_series_log){series, &member->driver.lane, .results = results};
    }
    for (size_t i = 0; i < count && !sb_signals_stop_request(); i++)
        if (!start_member(run, &run->members[i]))
            break;
    watch(run);
    *error = run->error;
    close_run(run, results);
    return error->kind == SB_ERROR_NONE;
}

bool sb_series_run(const struct sb_series *series, const void *params, struct sb_results *results,
                   struct sb_error *error)
{
    const struct sb_series_params *own = params;
    struct sb_device_choice first;
    unsigned count = 0;
    if (!sb_devices_find(own->device, "", &first, &count, error))
        return false;
    struct sb_arena arena = {0};
    struct sb_device_choice *devices = sb_arena_alloc(&arena, count, sizeof *devices);
    for (unsigned i = 0; i < count; i++)
        devices[i] = (struct sb_device_choice){first.backend, .ordinal = first.ordinal + i};
    bool ok = sb_series_run_on(series, params, devices, count, results, error);
    sb_arena_release(&arena);
    return ok;
}
