/* The scheduler of libsimrt's task graphs on a GPU. It is compiled together with your kernels, so a
 * task costs neither a launch nor an indirect call. In your .cu file:
 *
 *     __device__ bool scale(const simrt_tensor *tensors, unsigned count) { ... }
 *     __device__ bool add(const simrt_tensor *tensors, unsigned count) { ... }
 *
 *     extern "C" int my_kernels(const void *plan, void *stream)
 *     {
 *         return simrt::schedule<256, 2, scale, add>(plan, stream);
 *     }
 *
 * That function is the `cuda` of a struct simrt_kernels. All threads of one block call a kernel,
 * which may use __shared__ and __syncthreads, but not blockIdx. False from any of them is a fault.
 * Do not read what another task wrote through __ldg or a __restrict__ pointer: to CUDA, all tasks
 * are one kernel. */
#ifndef SIMRT_CUH
#define SIMRT_CUH

#include <cuda_runtime.h>

#include "simrt_plan.h"

namespace simrt
{

using device_kernel = bool (*)(const simrt_tensor *tensors, unsigned count);

namespace detail
{

constexpr unsigned CHUNK_WORDS = 256; /* of a strand's records, fetched at once */
constexpr unsigned EAGER_POLLS = 32, PATIENT_POLLS = 64, PAUSE_NS = 100;
constexpr long long PULSE_CYCLES = 1 << 22;
/* Blocks beyond those with work claim the next strands, and have them fetched when they are due. */
constexpr unsigned LOOKAHEAD = 3;

inline __device__ uint64_t now_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

inline __device__ uint32_t peek(const uint32_t *word)
{
    uint32_t value;
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}

/* This empties the multiprocessor's L1, also for the blocks beside it. */
inline __device__ uint32_t acquire(const uint32_t *word)
{
    uint32_t value;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}

inline __device__ void release(uint32_t *word)
{
    asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(word) : "memory");
}

inline __device__ volatile simrt_signals *signals_of(const simrt_plan &plan)
{
    return plan.signals;
}

inline __device__ void beat(const simrt_plan &plan)
{
    uint64_t time_ns = now_ns();
    atomicExch(&plan.state[SIMRT_STATE_PULSE], static_cast<uint32_t>(time_ns >> 10));
    signals_of(plan)->pulse = time_ns;
}

/* Ends the run: no strand is claimed any more, and those that wait give up. */
inline __device__ void halt(const simrt_plan &plan, simrt_record record, uint64_t kind)
{
    if (atomicExch(&plan.state[SIMRT_STATE_HALT], 1))
        return;
    atomicMax(&plan.state[SIMRT_STATE_TICKET], plan.strand_count);
    if (!signals_of(plan)->alarm)
        signals_of(plan)->alarm = kind | uint64_t{record.kernel} << SIMRT_ALARM_KERNEL_SHIFT |
                                  (plan.first_task + record.task) << SIMRT_ALARM_TASK_SHIFT;
    __threadfence_system();
    if (plan.traps)
        __trap();
}

inline __device__ simrt_record record_at(const uint64_t *word)
{
    return *reinterpret_cast<const simrt_record *>(word);
}

/* For as long as any task ends. `waiter` is the record that an alarm names. */
inline __device__ bool await(const simrt_plan &plan, const uint32_t *flag, const uint64_t *waiter)
{
    for (unsigned i = 0; i < EAGER_POLLS; i++)
        if (acquire(flag))
            return true;
    uint32_t pulse = 0;
    for (uint64_t since_ns = now_ns(); !peek(&plan.state[SIMRT_STATE_HALT]);) {
        bool is_last = now_ns() - since_ns > plan.stall_ns;
        for (unsigned i = 0; i < PATIENT_POLLS; i++) {
            if (peek(flag))
                return acquire(flag);
            __nanosleep(PAUSE_NS);
        }
        uint32_t latest = peek(&plan.state[SIMRT_STATE_PULSE]);
        if (latest != pulse)
            since_ns = now_ns();
        else if (is_last)
            halt(plan, record_at(waiter), SIMRT_ALARM_STALL);
        pulse = latest;
    }
    return false;
}

template <unsigned THREADS>
__device__ void fetch(uint64_t *chunk, const uint64_t *words, uint32_t count)
{
#pragma unroll
    for (unsigned first = 0; first < CHUNK_WORDS; first += THREADS)
        if (first + threadIdx.x < min(count, CHUNK_WORDS))
            chunk[first + threadIdx.x] = words[first + threadIdx.x];
}

template <device_kernel... KERNELS>
__device__ __forceinline__ bool call(simrt_record record, const simrt_tensor *tensors)
{
    unsigned place = 0;
    bool ok = true;
    ((record.kernel == place++ && (ok = KERNELS(tensors, record.count), true)) || ...);
    return ok;
}

/* Blocks claim strands by ticket, in order. So whatever a block waits for has been claimed by one
 * that is running, however few of them fit on the GPU. */
template <bool TIMES, unsigned THREADS, unsigned BLOCKS, device_kernel... KERNELS>
__global__ void __launch_bounds__(THREADS, BLOCKS) scheduler(const simrt_plan plan)
{
    __shared__ uint64_t chunk[CHUNK_WORDS];
    __shared__ uint32_t claimed;
    uint32_t *const flags = plan.state + SIMRT_STATE_STRANDS;
    if (plan.heeds_alarm && __syncthreads_or(threadIdx.x == 0 && signals_of(plan)->alarm))
        return;
    for (long long beaten = clock64();;) {
        if (threadIdx.x == 0)
            claimed = atomicAdd(&plan.state[SIMRT_STATE_TICKET], 1);
        __syncthreads();
        const uint32_t number = claimed;
        if (number >= plan.strand_count)
            return;
        const simrt_strand strand = plan.strands[number];
        const uint64_t *words = plan.records + strand.first_word;
        uint32_t left = plan.strands[number + 1].first_word - strand.first_word;
        fetch<THREADS>(chunk, words, left);

        bool ok = true;
        for (uint32_t i = threadIdx.x; ok && i < strand.waits; i += THREADS)
            ok = await(plan, flags + plan.links[strand.first_link + i], words);
        if (!__syncthreads_and(ok))
            return;

        for (uint32_t at = 0; at < left;) {
            if (at + SIMRT_MAX_RECORD_WORDS > CHUNK_WORDS && left > CHUNK_WORDS) {
                words += at;
                left -= at;
                at = 0;
                fetch<THREADS>(chunk, words, left);
                __syncthreads();
            }
            const simrt_record record = record_at(chunk + at);
            const bool is_timed = TIMES && threadIdx.x == 0 && record.kernel != SIMRT_NO_KERNEL &&
                                  record.task < plan.span_count;
            const uint64_t start_ns = is_timed ? now_ns() : 0;
            ok = call<KERNELS...>(record, reinterpret_cast<const simrt_tensor *>(chunk + at + 1));
            if (!__syncthreads_and(ok)) {
                if (threadIdx.x == 0)
                    halt(plan, record, SIMRT_ALARM_FAILURE);
                return;
            }
            if (is_timed)
                plan.spans[record.task] = simrt_span{start_ns, now_ns(), blockIdx.x};
            at += 1 + record.count * SIMRT_TENSOR_WORDS;
            if (threadIdx.x != 0)
                continue;
            if (at == left)
                release(flags + number);
            if (clock64() - beaten > PULSE_CYCLES ||
                (at == left && number + 1 == plan.strand_count)) {
                beaten = clock64();
                beat(plan);
            }
        }
    }
}

} // namespace detail

/* With THREADS in a block, and up to BLOCKS of them on each multiprocessor. Returns a cudaError_t.
 */
template <unsigned THREADS, unsigned BLOCKS, device_kernel... KERNELS>
int schedule(const void *plan, void *stream)
{
    const simrt_plan &own = *static_cast<const simrt_plan *>(plan);
    if (own.kernel_count != sizeof...(KERNELS))
        return cudaErrorInvalidDeviceFunction;
    unsigned blocks =
        min(min(own.strand_count, own.width * detail::LOOKAHEAD), own.multiprocessors * BLOCKS);
    auto *const kernel = own.span_count ? detail::scheduler<true, THREADS, BLOCKS, KERNELS...>
                                        : detail::scheduler<false, THREADS, BLOCKS, KERNELS...>;
    kernel<<<max(blocks, 1U), THREADS, 0, static_cast<cudaStream_t>(stream)>>>(own);
    return cudaGetLastError();
}

} // namespace simrt

#endif
