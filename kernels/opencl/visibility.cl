/* One group is the only lane, since OpenCL does not promise that two groups run at once. It has no
 * clock either, so it reads the one that the CPU's lane keeps. */
#include "kernels/opencl/policy.cl"

#include "kernels/visibility.h"

#define LANE static

/* So a kernel ends even if that clock stands still, or never reaches it. A look takes a GPU a
 * microsecond or more, and a CPU far less. */
#define MOST_LOOKS_IN_ONE_INSTANT (1UL << (SB_IS_CPU ? 27 : 21))

struct group {
    struct sb_visibility_job job;
    volatile __local int *vote;
    ulong seen_ns, looks;
};

static bool is_true_for_any(const struct sb_visibility_job *job, bool own)
{
    volatile __local int *vote = ((const struct group *)job)->vote;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *vote = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own)
        atomic_or(vote, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *vote;
}

#if SB_SYSTEM_ATOMICS
#define LOAD_CLOCK SB_CL_LOAD_RELAXED

static uint load_flag(__global uint *flag, bool acquires)
{
    __global atomic_uint *atomic = (__global atomic_uint *)flag;
    return acquires ? atomic_load_explicit(atomic, memory_order_acquire, SCOPE)
                    : atomic_load_explicit(atomic, memory_order_relaxed, SCOPE);
}

static void store_flag(__global uint *flag, uint value, bool releases)
{
    if (releases)
        atomic_store_explicit((__global atomic_uint *)flag, value, memory_order_release, SCOPE);
    else
        atomic_store_explicit((__global atomic_uint *)flag, value, memory_order_relaxed, SCOPE);
}

#define order_stores() atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, SCOPE)
#else
/* No policy orders here, and nothing promises that a flag arrives. */
#define LOAD_CLOCK SB_CL_LOAD_VOLATILE
#define load_flag(flag, acquires) (*(volatile __global uint *)(flag))
#define store_flag(flag, value, releases) (*(volatile __global uint *)(flag) = (value))
#define order_stores()
#endif

static ulong read_clock(const struct sb_visibility_job *job)
{
    return get_local_id(0) ? 0 : load_word(LOAD_CLOCK, &job->others->clock_ns);
}

static bool is_later(const struct sb_visibility_job *job, ulong time_ns)
{
    struct group *group = (struct group *)job;
    ulong now_ns = read_clock(job);
    group->looks = now_ns == group->seen_ns ? group->looks + 1 : 0;
    group->seen_ns = now_ns;
    return is_true_for_any(job, get_local_id(0) == 0 && (now_ns >= time_ns ||
                                                         group->looks > MOST_LOOKS_IN_ONE_INSTANT ||
                                                         load_flag(&job->others->end, false)));
}

#define now_ns() read_clock(job)
#define has_passed(time_ns) is_later(job, time_ns)

/* An acquire may empty a cache, so no other policy may have one. */
static bool orders(const struct sb_visibility_job *job)
{
    return job->policy == SB_CL_LOAD_ACQUIRE || job->policy == SB_CL_STORE_RELEASE;
}

LANE bool are_raised(const struct sb_visibility_job *job, uint value)
{
    bool looks = orders(job) || get_local_id(0) == 0;
    return !is_true_for_any(job, looks && load_flag(&job->others->flag, orders(job)) < value);
}

LANE void raise_flag(const struct sb_visibility_job *job, uint value)
{
    if (orders(job))
        order_stores();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        store_flag(&job->own->flag, value, orders(job));
}

LANE bool words_match(const struct sb_visibility_job *job, ulong key)
{
    ulong wrong = 0;
    FOR_EACH (i, job->count)
        wrong |= load_word(job->policy, job->words + i) ^ sb_access_word(key, i);
    return !is_true_for_any(job, wrong != 0);
}

LANE void write_words(const struct sb_visibility_job *job, ulong key)
{
    FOR_EACH (i, job->count)
        store_word(job->policy, job->words + i, sb_access_word(key, i));
}

#include "kernels/visibility_rounds.h"

__kernel void take_part(__global ulong *words, __global struct sb_visibility_lane *lanes, ulong own,
                        ulong others, ulong policy, ulong count, ulong seed, ulong rounds,
                        ulong budget_ns, ulong patience_ns)
{
    __local int vote;
    struct group group = {.job = {.writes = sb_policy_stores((enum sb_policy)policy),
                                  .policy = (enum sb_policy)policy,
                                  .words = words,
                                  .count = count,
                                  .seed = seed,
                                  .rounds = (uint)rounds,
                                  .budget_ns = budget_ns,
                                  .patience_ns = patience_ns,
                                  .own = lanes + own,
                                  .others = lanes + others},
                          .vote = &vote};
    run_lane(&group.job, get_local_id(0) == 0 ? lanes + own : 0);
}
