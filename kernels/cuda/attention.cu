#include "kernels/attention.h"

#include "kernels/cuda/launch.cuh"
#include "runtime/simrt.cuh"

namespace
{

constexpr unsigned THREADS = 256, WARPS = THREADS / SB_WARP;
constexpr unsigned FOURS = SB_HEAD_SIZE / 4; /* in a line */
constexpr unsigned OWN_HEADS = SB_HEADS / WARPS;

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

/* In both products, a thread has four sums for each head, and shares them with seven other lanes
 * of its warp, STRIDE apart. Each step halves what a lane keeps, so it ends with two heads' whole
 * sums in front: those from twice its place among the eight. */
template <unsigned STRIDE, unsigned HALF = SB_HEADS / 2>
__device__ __forceinline__ void add_across(float (&sums)[SB_HEADS][4])
{
    const bool upper = threadIdx.x & HALF / 2 * STRIDE;
#pragma unroll
    for (unsigned i = 0; i < HALF * 4; i++) {
        const float low = sums[i / 4][i % 4], high = sums[HALF + i / 4][i % 4];
        sums[i / 4][i % 4] =
            (upper ? high : low) + __shfl_xor_sync(~0U, upper ? low : high, HALF / 2 * STRIDE);
    }
    if constexpr (HALF > 2)
        add_across<STRIDE, HALF / 2>(sums);
}

/* `stage` fills the shared lines, `load` gives a thread's part of the page for a step, and `add`
 * takes in one head's products. Two steps are in flight; more would not fit in the registers. */
template <typename Stage, typename Load, typename Add>
__device__ __forceinline__ void multiply(float (&sums)[SB_HEADS][4], unsigned place, Stage stage,
                                         Load load, Add add)
{
    float4 parts[2][4];
#pragma unroll
    for (unsigned i = 0; i < 8; i++)
        parts[i / 4][i % 4] = load(i / 4, i % 4);
    stage(staged());
    __syncthreads();
#pragma unroll
    for (unsigned step = 0; step < 4; step++) {
#pragma unroll
        for (unsigned head = 0; head < SB_HEADS; head++)
            add(sums[head], staged()[head * FOURS + step * 8 + place], parts[step % 2]);
#pragma unroll
        for (unsigned i = 0; i < 4 && step < 2; i++)
            parts[step][i] = load(step + 2, i);
    }
}

/* Eight neighbouring lanes have four tokens, and read whole cache lines of their keys. */
__device__ bool scores(const simrt_tensor *tensors, unsigned)
{
    const unsigned first = threadIdx.x / 8 * 4, place = threadIdx.x % 8,
                   tokens = tensors[1].shape[0];
    const float4 *keys = items_of<float4>(tensors[1]) + first * FOURS + place;
    auto stage = [&](float4 *queries) {
#pragma unroll
        for (unsigned i = 0; i < SB_HEADS * FOURS; i += THREADS)
            queries[i + threadIdx.x] = items_of<float4>(tensors[0])[i + threadIdx.x];
    };
    auto load = [&](unsigned step, unsigned i) {
        return first + i < tokens ? __ldcs(keys + i * FOURS + step * 8) : float4{};
    };
    auto add = [](float *own, float4 query, const float4 *key) {
#pragma unroll
        for (unsigned i = 0; i < 4; i++) {
            own[i] = fmaf(query.x, key[i].x, fmaf(query.y, key[i].y, own[i]));
            own[i] = fmaf(query.z, key[i].z, fmaf(query.w, key[i].w, own[i]));
        }
    };
    float sums[SB_HEADS][4] = {};
    const float scale = *items_of<float>(tensors[2]);
    multiply(sums, place, stage, load, add);
    add_across<1>(sums);
#pragma unroll
    for (unsigned i = 0; i < 8; i++)
        if (first + i % 4 < tokens)
            items_of<float>(tensors[3])[(2 * place + i / 4) * SB_PAGE_TOKENS + first + i % 4] =
                scale * sums[i / 4][i % 4];
    return true;
}

/* A warp has 16 elements of each value, and eight of its lanes share the tokens of four. */
__device__ bool values(const simrt_tensor *tensors, unsigned)
{
    const unsigned four = threadIdx.x / SB_WARP * 4 + threadIdx.x % 4, place = threadIdx.x / 4 % 8;
    const unsigned tokens = tensors[1].shape[0];
    const float4 *page = items_of<float4>(tensors[1]) + place * 4 * FOURS + four;
    auto stage = [&](float4 *weights) {
#pragma unroll
        for (unsigned i = 0; i < SB_HEADS * SB_PAGE_TOKENS; i += THREADS)
            reinterpret_cast<float *>(weights)[i + threadIdx.x] =
                threadIdx.x % SB_PAGE_TOKENS < tokens ? items_of<float>(tensors[0])[i + threadIdx.x]
                                                      : 0;
    };
    auto load = [&](unsigned step, unsigned i) {
        return step * 32 + place * 4 + i < tokens ? __ldcs(page + (step * 32 + i) * FOURS)
                                                  : float4{};
    };
    auto add = [](float *own, float4 weights, const float4 *value) {
        const float factors[] = {weights.x, weights.y, weights.z, weights.w};
#pragma unroll
        for (unsigned i = 0; i < 4; i++) {
            own[0] += factors[i] * value[i].x;
            own[1] += factors[i] * value[i].y;
            own[2] += factors[i] * value[i].z;
            own[3] += factors[i] * value[i].w;
        }
    };
    float sums[SB_HEADS][4] = {};
    multiply(sums, place, stage, load, add);
    add_across<4>(sums);
#pragma unroll
    for (unsigned i = 0; i < 2; i++)
        items_of<float4>(tensors[2])[(2 * place + i) * FOURS + four] = {sums[i][0], sums[i][1],
                                                                        sums[i][2], sums[i][3]};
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
    return simrt::schedule<THREADS, 2, scores, softmax, values, update<true>, update<false>,
                           finish>(plan, stream);
}
