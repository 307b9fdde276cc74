#include "bench/lane.h"

#include <inttypes.h>
#include <math.h>

#include "core/clock.h"

/* Long enough that the gap between steps is nothing, and short enough to stop at once. */
#define STEP_S 0.05

bool sb_lane_beat(struct sb_lane *lane)
{
    lane->beats++;
    return !*lane->stopping;
}

bool sb_tally_check_count(const struct sb_kernel_tally *total, uint64_t words,
                          struct sb_error *error)
{
    return total->compared == words ||
           SB_FAIL(error, SB_ERROR_EVIDENCE, "%" PRIu64 " words were compared in place of %" PRIu64,
                   total->compared, words);
}

bool sb_lane_fail(struct sb_lane *lane, const struct sb_damage *damage, struct sb_error *error)
{
    int digits = 2 * (int)damage->word_bytes;
    lane->span.damage = *damage;
    return SB_FAIL(error, SB_ERROR_EVIDENCE,
                   "%s at offset %" PRIu64 ": expected 0x%0*" PRIx64 ", actual 0x%0*" PRIx64,
                   damage->place, damage->mismatch.offset_bytes, digits, damage->mismatch.expected,
                   digits, damage->mismatch.actual);
}

static bool wait_for_start(struct sb_driver *driver)
{
    struct sb_series_shared *shared = driver->shared;
    pthread_mutex_lock(&shared->mutex);
    driver->news.ready = true;
    pthread_cond_broadcast(&shared->changed);
    while (shared->start_s == 0 && !shared->stopping)
        pthread_cond_wait(&shared->changed, &shared->mutex);
    pthread_mutex_unlock(&shared->mutex);
    return !shared->stopping;
}

/* Hands over the span if there is one, and with `end` says that nothing follows. */
static void post(struct sb_driver *driver, const struct sb_series_row *span,
                 const struct sb_error *end)
{
    struct sb_series_shared *shared = driver->shared;
    pthread_mutex_lock(&shared->mutex);
    while (driver->news.has_span)
        pthread_cond_wait(&shared->changed, &shared->mutex);
    driver->news.has_span = span != NULL;
    if (span)
        driver->news.span = *span;
    driver->news.ended = end != NULL;
    if (end)
        driver->news.error = *end;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->mutex);
}

/* Leaves the span incomplete if the run is to stop. */
static bool run_span(struct sb_driver *driver, struct sb_pace *pace, struct sb_error *error)
{
    struct sb_lane *lane = &driver->lane;
    struct sb_series_row *span = &lane->span;
    double origin_s = driver->shared->start_s, end_s = sb_pace_row_end_s(pace, span->start_s);
    bool ok = true;
    while (ok && !span->complete && sb_lane_beat(lane)) {
        double now_s = sb_clock_now_s() - origin_s, allowance_s = sb_pace_allowance_s(pace, now_s);
        double budget_s = fmin(fmin(STEP_S, fabs(allowance_s)), fmax(0, end_s - now_s));
        if (allowance_s <= 0 && now_s < end_s) {
            simrt_engine_rest(lane->device.engine);
            sb_clock_sleep(budget_s);
            continue;
        }
        ok = driver->shared->series->step(lane, budget_s, now_s >= end_s, error);
        span->steps++;
        span->end_s = sb_clock_now_s() - origin_s;
        span->busy_s += span->end_s - now_s;
        sb_pace_note_work(pace, now_s, span->end_s);
    }
    return ok;
}

static int next_kind(unsigned kinds, int kind)
{
    do
        kind = (kind + 1) % SB_MAX_KINDS;
    while (!(kinds >> kind & 1));
    return kind;
}

static bool run_spans(struct sb_driver *driver, struct sb_error *error)
{
    const struct sb_series_shared *shared = driver->shared;
    struct sb_lane *lane = &driver->lane;
    struct sb_series_row *span = &lane->span;
    struct sb_pace pace = shared->pace;
    unsigned kinds = shared->kinds & ~lane->lacked_kinds;
    *span = (struct sb_series_row){.kind = -1};
    while (span->end_s < pace.duration_s ||
           span->number < (uint64_t)__builtin_popcount(shared->kinds)) {
        *span = (struct sb_series_row){span->number + 1, next_kind(kinds, span->kind),
                                       .start_s = span->end_s};
        if (!run_span(driver, &pace, error))
            return false;
        if (!span->complete)
            return true;
        post(driver, span, NULL);
    }
    return !lane->injection.pending ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "nothing was injected: the run had %" PRIu64 " rows, not %" PRIu64, span->number,
                   lane->injection.row);
}

void *sb_lane_drive(void *driver)
{
    struct sb_driver *own = driver;
    struct sb_lane *lane = &own->lane;
    struct sb_error error;
    bool ok = own->shared->series->open(lane, own->shared->kinds, &error);
    if (ok)
        ok = !wait_for_start(own) || run_spans(own, &error);
    else if (error.kind == SB_ERROR_EVIDENCE)
        wait_for_start(own); /* so that the others start, and this one gets its row */
    if (ok)
        error = (struct sb_error){SB_ERROR_NONE, ""};
    lane->span.complete = false;
    simrt_engine_rest(lane->device.engine);
    post(own, error.kind == SB_ERROR_EVIDENCE ? &lane->span : NULL, &error);
    return NULL;
}
