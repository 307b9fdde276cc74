#include "workloads/graph/attention.h"

#include "kernels/cuda/launch.cuh"
#include "runtime/simrt.cuh"

namespace
{

constexpr unsigned THREADS = 256, WARPS = THREADS / SB_WARP;
constexpr unsigned FOURS = SB_HEAD_SIZE / 4; /* in a line */
constexpr unsigned OWN_HEADS = SB_HEADS / WARPS;
constexpr unsigned IN_FLIGHT = 8;

static_assert(FOURS == SB_WARP && SB_PAGE_TOKENS == SB_HEAD_SIZE, "a warp takes a line at once");

/* Every view here has lines of the same length. */
template <typename Item> __device__ Item *items_of(const simrt_tensor &tensor)
{
    __builtin_assume(__isGlobal(tensor.data));
    return static_cast<Item *>(tensor.data);
}

__device__ float4 blend(float4 sums, float kept, float4 terms, float weight)
{
    return {sums.x * kept + terms.x * weight, sums.y * kept + terms.y * weight,
            sums.z * kept + terms.z * weight, sums.w * kept + terms.w * weight};
}

__device__ float4 *staged()
{
    __shared__ float4 lines[SB_HEADS * FOURS];
    return lines;
}

/* A thread has one token and half of the heads. */
__device__ bool scores(const simrt_tensor *tensors, unsigned)
{
    constexpr unsigned HEADS = SB_HEADS * SB_PAGE_TOKENS / THREADS;
    const unsigned token = threadIdx.x % SB_PAGE_TOKENS,
                   first = threadIdx.x / SB_PAGE_TOKENS * HEADS;
    float4 *queries = staged();
    for (unsigned i = threadIdx.x; i < SB_HEADS * FOURS; i += THREADS)
        queries[i] = items_of<float4>(tensors[0])[i];
    const float scale = *items_of<float>(tensors[2]);
    __syncthreads();
    if (token >= tensors[1].shape[0])
        return true;
    const float4 *key = items_of<float4>(tensors[1]) + token * FOURS;
    float sums[HEADS] = {};
#pragma unroll 1
    for (unsigned start = 0; start < FOURS; start += IN_FLIGHT) {
        float4 parts[IN_FLIGHT];
#pragma unroll
        for (unsigned i = 0; i < IN_FLIGHT; i++)
            parts[i] = key[start + i];
#pragma unroll
        for (unsigned i = 0; i < IN_FLIGHT; i++) {
#pragma unroll
            for (unsigned head = 0; head < HEADS; head++) {
                const float4 query = queries[(first + head) * FOURS + start + i];
                sums[head] = fmaf(query.x, parts[i].x, fmaf(query.y, parts[i].y, sums[head]));
                sums[head] = fmaf(query.z, parts[i].z, fmaf(query.w, parts[i].w, sums[head]));
            }
        }
    }
#pragma unroll
    for (unsigned head = 0; head < HEADS; head++)
        items_of<float>(tensors[3])[(first + head) * SB_PAGE_TOKENS + token] = scale * sums[head];
    return true;
}

/* From here on, a warp has OWN_HEADS heads. */
__device__ unsigned own_head(unsigned index)
{
    return threadIdx.x / SB_WARP * OWN_HEADS + index;
}

__device__ unsigned own_four(unsigned index)
{
    return own_head(index) * FOURS + threadIdx.x % SB_WARP;
}

__device__ bool softmax(const simrt_tensor *tensors, unsigned)
{
    constexpr unsigned OWN = SB_PAGE_TOKENS / SB_WARP;
    const unsigned lane = threadIdx.x % SB_WARP, tokens = tensors[0].shape[1];
#pragma unroll
    for (unsigned index = 0; index < OWN_HEADS; index++) {
        float *line = items_of<float>(tensors[0]) + own_head(index) * SB_PAGE_TOKENS + lane;
        float own[OWN], peak = -INFINITY, mass = 0;
#pragma unroll
        for (unsigned i = 0; i < OWN; i++) {
            own[i] = lane + i * SB_WARP < tokens ? line[i * SB_WARP] : -INFINITY;
            peak = fmaxf(peak, own[i]);
        }
        for (unsigned distance = SB_WARP / 2; distance; distance /= 2)
            peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, distance));
#pragma unroll
        for (unsigned i = 0; i < OWN; i++)
            if (lane + i * SB_WARP < tokens)
                mass += line[i * SB_WARP] = expf(own[i] - peak);
        mass = sb_warp_sum(mass);
        if (lane == 0)
            items_of<sb_softmax>(tensors[1])[own_head(index)] = {peak, mass};
    }
    return true;
}

/* A thread has one element of the values and half of the heads. */
__device__ bool values(const simrt_tensor *tensors, unsigned)
{
    constexpr unsigned HEADS = SB_HEADS * SB_HEAD_SIZE / THREADS, STEP = 4 * IN_FLIGHT;
    const unsigned place = threadIdx.x % SB_HEAD_SIZE, first = threadIdx.x / SB_HEAD_SIZE * HEADS;
    const unsigned tokens = tensors[1].shape[0];
    float4 *weights = staged();
#pragma unroll
    for (unsigned i = threadIdx.x; i < SB_HEADS * SB_PAGE_TOKENS; i += THREADS)
        reinterpret_cast<float *>(weights)[i] =
            i % SB_PAGE_TOKENS < tokens ? items_of<float>(tensors[0])[i] : 0;
    __syncthreads();
    const float *value = items_of<float>(tensors[1]) + place;
    float sums[HEADS] = {};
#pragma unroll 1
    for (unsigned start = 0; start < tokens; start += STEP) {
        float terms[STEP];
#pragma unroll
        for (unsigned i = 0; i < STEP; i++)
            terms[i] = start + i < tokens ? value[(start + i) * SB_HEAD_SIZE] : 0;
#pragma unroll
        for (unsigned i = 0; i < STEP; i += 4) {
#pragma unroll
            for (unsigned head = 0; head < HEADS; head++) {
                const float4 weight = weights[(first + head) * FOURS + (start + i) / 4];
                sums[head] = fmaf(weight.x, terms[i], fmaf(weight.y, terms[i + 1], sums[head]));
                sums[head] = fmaf(weight.z, terms[i + 2], fmaf(weight.w, terms[i + 3], sums[head]));
            }
        }
    }
#pragma unroll
    for (unsigned head = 0; head < HEADS; head++)
        items_of<float>(tensors[2])[(first + head) * SB_HEAD_SIZE + place] = sums[head];
    return true;
}

template <bool BEGINS> __device__ bool update(const simrt_tensor *tensors, unsigned)
{
    sb_softmax pages[OWN_HEADS], wholes[OWN_HEADS];
    float4 terms[OWN_HEADS], sums[OWN_HEADS];
#pragma unroll
    for (unsigned i = 0; i < OWN_HEADS; i++) {
        pages[i] = items_of<sb_softmax>(tensors[0])[own_head(i)];
        terms[i] = items_of<float4>(tensors[1])[own_four(i)];
        wholes[i] =
            BEGINS ? sb_softmax{-INFINITY, 0} : items_of<sb_softmax>(tensors[2])[own_head(i)];
        sums[i] = BEGINS ? float4{} : items_of<float4>(tensors[3])[own_four(i)];
    }
    __syncwarp();
#pragma unroll
    for (unsigned i = 0; i < OWN_HEADS; i++) {
        const float peak = fmaxf(wholes[i].peak, pages[i].peak);
        const float kept = expf(wholes[i].peak - peak), weight = expf(pages[i].peak - peak);
        items_of<float4>(tensors[3])[own_four(i)] = blend(sums[i], kept, terms[i], weight);
        if (threadIdx.x % SB_WARP == 0)
            items_of<sb_softmax>(tensors[2])[own_head(i)] = {peak, wholes[i].mass * kept +
                                                                       pages[i].mass * weight};
    }
    return true;
}

__device__ bool finish(const simrt_tensor *tensors, unsigned)
{
    for (unsigned i = 0; i < OWN_HEADS; i++)
        items_of<float4>(tensors[2])[own_four(i)] =
            blend({}, 0, items_of<float4>(tensors[1])[own_four(i)],
                  1 / items_of<sb_softmax>(tensors[0])[own_head(i)].mass);
    return true;
}

} // namespace

int sb_cuda_attention_kernels(const void *plan, void *stream)
{
    return simrt::schedule<THREADS, 4, scores, softmax, values, update<true>, update<false>,
                           finish>(plan, stream);
}
