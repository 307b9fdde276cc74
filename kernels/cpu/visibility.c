#include "kernels/visibility.h"

#include <sched.h>

#include "core/clock.h"
#include "kernels/cpu/access.h"

#define LANE static

enum {
    POLLS_BEFORE_YIELDING = 1 << 14,
};

static uint64_t now_ns(void)
{
    return (uint64_t)(sb_clock_now_s() * 1e9);
}

static bool has_passed(uint64_t time_ns)
{
    return now_ns() >= time_ns;
}

/* It spins first, since another program on this core would evict the old data. It yields then,
 * since the other side may be waiting for this very CPU. */
static bool are_raised(const struct sb_visibility_job *job, uint32_t value)
{
    unsigned raised = 0;
    if (job->tells_time)
        __atomic_store_n(&job->own->clock_ns, now_ns(), __ATOMIC_RELAXED);
    for (unsigned poll = 0; poll < POLLS_BEFORE_YIELDING; poll++) {
        raised += __atomic_load_n(&job->others[raised].flag, __ATOMIC_ACQUIRE) >= value;
        if (raised == job->other_count)
            return true;
    }
    sched_yield();
    return false;
}

static void raise_flag(const struct sb_visibility_job *job, uint32_t value)
{
    if (job->fenced)
        sb_cpu_fence();
    __atomic_store_n(&job->own->flag, value, __ATOMIC_RELEASE);
}

static bool words_match(const struct sb_visibility_job *job, uint64_t key)
{
    return sb_cpu_words_match(job->policy, job->words, (struct sb_share){0, job->count}, key);
}

static void write_words(const struct sb_visibility_job *job, uint64_t key)
{
    sb_cpu_words_write(job->policy, job->words, (struct sb_share){0, job->count}, key);
}

#include "kernels/visibility_rounds.h"

void sb_cpu_visibility(const void *job, size_t worker, size_t workers)
{
    const struct sb_visibility_job *own = job;
    (void)worker;
    (void)workers;
    run_lane(own, own->own);
}
