/* The baseline for `burn`: cuBLAS in a loop, on normal random numbers, with nothing checked. It
 * multiplies 8192 x 8192 matrices in bf16 on the first GPU, and prints each second's TFLOP/s.
 *
 *   nvcc -O2 -arch=native -o bare-cublas tools/bare_cublas.cu -lcublas
 *   ./bare-cublas SECONDS */
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include "../kernels/common.h"

constexpr int ORDER = 8192, BATCH = 32;
constexpr size_t COUNT = size_t{ORDER} * ORDER;

static void require(int status, const char *action)
{
    if (status == 0)
        return;
    fprintf(stderr, "bare-cublas: cannot %s: status %d\n", action, status);
    exit(1);
}

/* By the Box-Muller transform. */
static __global__ void fill_normal(__nv_bfloat16 *values)
{
    size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    uint64_t bits = sb_random_at(1, index);
    float radius = ((bits >> 40) + 1) * 0x1p-24F, angle = (bits & 0xffffff) * 0x1p-23F;
    values[index] = sqrtf(-2 * logf(radius)) * cospif(angle);
}

static void multiply_batch(cublasHandle_t handle, __nv_bfloat16 *matrices)
{
    const float one = 1, zero = 0;
    for (int i = 0; i < BATCH; i++)
        require(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, ORDER, ORDER, ORDER, &one, matrices,
                             CUDA_R_16BF, ORDER, matrices + COUNT, CUDA_R_16BF, ORDER, &zero,
                             matrices + 2 * COUNT, CUDA_R_16BF, ORDER, CUBLAS_COMPUTE_32F,
                             CUBLAS_GEMM_DEFAULT),
                "multiply");
    require(cudaDeviceSynchronize(), "finish a product");
}

int main(int argc, char **argv)
{
    int seconds = argc == 2 ? atoi(argv[1]) : 0;
    if (seconds < 1) {
        fputs("Usage: bare-cublas SECONDS\n", stderr);
        return 2;
    }
    __nv_bfloat16 *matrices;
    cublasHandle_t handle;
    require(cudaMalloc(&matrices, 3 * COUNT * sizeof *matrices), "allocate the matrices");
    fill_normal<<<2 * COUNT / 256, 256>>>(matrices);
    require(cudaGetLastError(), "fill the matrices");
    require(cublasCreate(&handle), "start cuBLAS");
    multiply_batch(handle, matrices);
    for (int second = 0; second < seconds; second++) {
        auto start = std::chrono::steady_clock::now();
        double products = 0, elapsed_s = 0;
        for (; elapsed_s < 1; products += BATCH) {
            multiply_batch(handle, matrices);
            elapsed_s =
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        }
        printf("%.1f TFLOP/s\n", products * 2 * ORDER * COUNT / elapsed_s * 1e-12);
    }
    return 0;
}
