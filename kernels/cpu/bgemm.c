#include <string.h>

#include "kernels/bgemm.h"
#include "kernels/cpu/gemm.h"

_Static_assert(SB_BGEMM_DEPTH * sizeof(float) == SB_CPU_GEMM_DEPTH_BYTES, "a tile is one product");

static float *line_of(const struct simrt_tensor *tensor, size_t line)
{
    return (float *)tensor->data + line * tensor->strides[0];
}

/* Side by side, the lines do not compete for the same sets of the cache. */
static void pack(float *packed, size_t bytes, const struct simrt_tensor *tensor)
{
    size_t line_bytes = tensor->shape[1] * sizeof(float), used = tensor->shape[0] * line_bytes;
    for (size_t line = 0; line < tensor->shape[0]; line++)
        memcpy((char *)packed + line * line_bytes, line_of(tensor, line), line_bytes);
    memset((char *)packed + used, 0, bytes - used);
}

/* The product is a whole tile, even where B's has fewer columns. */
static bool multiply(const struct simrt_tensor *tensors, unsigned count)
{
    _Alignas(64) float a[SB_BGEMM_DEPTH * SB_CPU_GEMM_ROWS],
        b[SB_CPU_GEMM_COLUMNS * SB_BGEMM_DEPTH];
    (void)count;
    pack(a, sizeof a, &tensors[0]);
    pack(b, sizeof b, &tensors[1]);
    sb_gemm_isa_best()->fp32(a, b, tensors[2].data);
    return true;
}

static bool store(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    for (size_t column = 0; column < tensors[1].shape[0]; column++)
        memcpy(line_of(&tensors[1], column), line_of(&tensors[0], column),
               SB_CPU_GEMM_ROWS * sizeof(float));
    return true;
}

static void add_column(float *restrict sums, const float *restrict terms)
{
    for (size_t row = 0; row < SB_CPU_GEMM_ROWS; row++)
        sums[row] += terms[row];
}

static bool accumulate(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    for (size_t column = 0; column < tensors[1].shape[0]; column++)
        add_column(line_of(&tensors[1], column), line_of(&tensors[0], column));
    return true;
}

simrt_kernel *const sb_cpu_bgemm_kernels[] = {multiply, store, accumulate};
