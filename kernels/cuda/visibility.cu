#include "kernels/visibility.h"

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/policy.cuh"

#define LANE static __forceinline__ __device__

LANE uint64_t now_ns()
{
    return sb_now_ns();
}

LANE bool has_passed(uint64_t time_ns)
{
    return __syncthreads_or(threadIdx.x == 0 && now_ns() >= time_ns);
}

/* The other side is a CPU thread, and so one lane. An acquire or a fence empties this
 * multiprocessor's L1, so no other policy may have one. */
LANE bool are_raised(const sb_visibility_job *job, uint32_t value)
{
    size_t address = __cvta_generic_to_global(&job->others->flag);
    uint32_t flag = 0;
    if (threadIdx.x == 0 && (job->policy == SB_LD_ACQUIRE_SYS || job->policy == SB_ST_RELEASE_SYS))
        asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(flag) : "l"(address) : "memory");
    else if (threadIdx.x == 0)
        asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(flag) : "l"(address) : "memory");
    return __syncthreads_or(flag >= value);
}

LANE void raise_flag(const sb_visibility_job *job, uint32_t value)
{
    size_t address = __cvta_generic_to_global(&job->own[blockIdx.x].flag);
    __syncthreads();
    if (threadIdx.x == 0 && (job->policy == SB_LD_ACQUIRE_SYS || job->policy == SB_ST_RELEASE_SYS))
        asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
    else if (threadIdx.x == 0)
        asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

LANE bool words_match(const sb_visibility_job *job, uint64_t key)
{
    uint64_t wrong = 0;
#pragma unroll 1
    for (size_t pair = sb_first_index(); pair < job->count / 2; pair += sb_index_stride())
        wrong |= sb_wrong_bits(sb_load_pair(job->policy, job->words, pair), pair, key);
    return !__syncthreads_or(wrong != 0);
}

LANE void write_words(const sb_visibility_job *job, uint64_t key)
{
#pragma unroll 1
    for (size_t pair = sb_first_index(); pair < job->count / 2; pair += sb_index_stride())
        sb_store_pair(job->policy, job->words, pair, key);
}

#include "kernels/visibility_rounds.h"

template <sb_policy POLICY>
static __global__ void __launch_bounds__(SB_TILE_THREADS) take_part(sb_visibility_job job)
{
    job.policy = POLICY;
    job.writes = sb_policy_stores(POLICY);
    run_lane(&job, threadIdx.x == 0 ? &job.own[blockIdx.x] : nullptr);
}

int sb_cuda_visibility(const void *job, void *stream)
{
    const sb_visibility_job &own = *static_cast<const sb_visibility_job *>(job);
    void (*kernel)(sb_visibility_job) = nullptr;
#define CHOOSE(constant, name, instruction)                                                        \
    if (own.policy == constant)                                                                    \
        kernel = take_part<constant>;
    SB_GPU_LOADS(CHOOSE)
    SB_GPU_STORES(CHOOSE)
    if (!kernel || own.writes != sb_policy_stores(own.policy) || own.other_count != 1)
        return cudaErrorInvalidValue;
    kernel<<<own.own_count, SB_TILE_THREADS, 0, static_cast<cudaStream_t>(stream)>>>(own);
    return cudaGetLastError();
}
