#include "kernels/bgemm.h"

#include "runtime/simrt.cuh"

namespace
{

constexpr unsigned TILE = SB_BGEMM_GPU_TILE, THREADS = 256;
constexpr unsigned SLICE = 8;        /* of the depth, in shared memory at a time */
constexpr unsigned PITCH = TILE + 4; /* so that the two halves of a slice have other banks */
constexpr unsigned HALF = TILE / 2;

using slice = float[SLICE][PITCH];

__device__ float *line_of(const simrt_tensor &tensor, unsigned line)
{
    float *start = static_cast<float *>(tensor.data) + size_t{line} * tensor.strides[0];
    __builtin_assume(__isGlobal(start));
    return start;
}

__device__ float4 &four_at(float *address)
{
    return *reinterpret_cast<float4 *>(address);
}

__device__ void spread(slice &target, float4 terms)
{
    const unsigned line = threadIdx.x / 2, depth = threadIdx.x % 2 * 4;
    target[depth][line] = terms.x;
    target[depth + 1][line] = terms.y;
    target[depth + 2][line] = terms.z;
    target[depth + 3][line] = terms.w;
}

/* A thread has two groups of four rows by two of four columns, half a tile apart. */
__device__ void add_slice(float (&sums)[8][8], slice &a, slice &b, unsigned row, unsigned column)
{
#pragma unroll
    for (unsigned depth = 0; depth < SLICE; depth++) {
        alignas(16) float rows[8], columns[8];
        four_at(rows) = four_at(&a[depth][row]);
        four_at(rows + 4) = four_at(&a[depth][row + HALF]);
        four_at(columns) = four_at(&b[depth][column]);
        four_at(columns + 4) = four_at(&b[depth][column + HALF]);
#pragma unroll
        for (unsigned j = 0; j < 8; j++)
#pragma unroll
            for (unsigned i = 0; i < 8; i++)
                sums[j][i] += rows[i] * columns[j];
    }
}

__device__ bool multiply(const simrt_tensor *tensors, unsigned)
{
    __shared__ __align__(16) slice a[2], b[2];
    /* A warp covers 8 groups of rows by 4 of columns. */
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const unsigned row = (warp % 2 * 8 + lane % 8) * 4, column = (warp / 2 * 4 + lane / 8) * 4;
    float *next_a = line_of(tensors[0], threadIdx.x / 2) + threadIdx.x % 2 * 4;
    float *next_b = line_of(tensors[1], threadIdx.x / 2) + threadIdx.x % 2 * 4;
    alignas(16) float sums[8][8] = {};
    float4 terms_a = four_at(next_a), terms_b = four_at(next_b);
#pragma unroll 2
    for (unsigned step = 0; step < SB_BGEMM_DEPTH / SLICE; step++) {
        spread(a[step % 2], terms_a);
        spread(b[step % 2], terms_b);
        __syncthreads();
        if (step + 1 < SB_BGEMM_DEPTH / SLICE) {
            terms_a = four_at(next_a += SLICE);
            terms_b = four_at(next_b += SLICE);
        }
        add_slice(sums, a[step % 2], b[step % 2], row, column);
    }
#pragma unroll
    for (unsigned j = 0; j < 8; j++) {
        float *target = line_of(tensors[2], column + j % 4 + j / 4 * HALF) + row;
        four_at(target) = four_at(sums[j]);
        four_at(target + HALF) = four_at(sums[j] + 4);
    }
    return true;
}

template <bool ADDS> __device__ bool deliver(const simrt_tensor *tensors, unsigned)
{
    constexpr unsigned STEP = THREADS / 32, IN_FLIGHT = 8;
    const unsigned row = threadIdx.x % 32 * 4;
    for (unsigned first = threadIdx.x / 32; first < TILE; first += IN_FLIGHT * STEP) {
        float4 terms[IN_FLIGHT], sums[IN_FLIGHT] = {};
#pragma unroll
        for (unsigned i = 0; i < IN_FLIGHT; i++) {
            terms[i] = four_at(line_of(tensors[0], first + i * STEP) + row);
            if (ADDS)
                sums[i] = four_at(line_of(tensors[1], first + i * STEP) + row);
        }
#pragma unroll
        for (unsigned i = 0; i < IN_FLIGHT; i++)
            four_at(line_of(tensors[1], first + i * STEP) +
                    row) = {sums[i].x + terms[i].x, sums[i].y + terms[i].y, sums[i].z + terms[i].z,
                            sums[i].w + terms[i].w};
    }
    return true;
}

} // namespace

int sb_cuda_bgemm_kernels(const void *plan, void *stream)
{
    return simrt::schedule<THREADS, 2, multiply, deliver<false>, deliver<true>>(plan, stream);
}
