/* The product's inner loops, for each instruction set. */
#include "kernels/cpu/gemm.h"

#include "kernels/cpu/isa.h"

enum {
    TILE_COLUMNS = 6,
};

#define UNROLLED _Pragma("GCC unroll 8")

/* A tile of HEIGHT vectors by TILE_COLUMNS stays in registers. That is enough independent sums to
 * fill the FMA units. Subtracting a vector of zeroes spreads a number over the lanes at no cost. */
/* NOLINTBEGIN(bugprone-macro-parentheses): some arguments are types */
#define DEFINE_PRODUCT(name, TARGET, real, VECTOR_BYTES, HEIGHT, FMA)                              \
    static TARGET void name(const void *a, const void *b, void *result)                            \
    {                                                                                              \
        typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));                 \
        const size_t depth = SB_CPU_GEMM_DEPTH_BYTES / sizeof(real);                               \
        const size_t height = SB_CPU_GEMM_ROWS * sizeof(real) / VECTOR_BYTES;                      \
        for (size_t top = 0; top < height; top += HEIGHT) {                                        \
            for (size_t left = 0; left < SB_CPU_GEMM_COLUMNS; left += TILE_COLUMNS) {              \
                vector sums[TILE_COLUMNS][HEIGHT] = {0};                                           \
                for (size_t term = 0; term < depth; term++) {                                      \
                    const vector *column = (const vector *)a + term * height + top;                \
                    UNROLLED for (size_t j = 0; j < TILE_COLUMNS; j++)                             \
                    {                                                                              \
                        vector factor =                                                            \
                            ((const real *)b)[(left + j) * depth + term] - (vector){0};            \
                        UNROLLED for (size_t i = 0; i < HEIGHT; i++) sums[j][i] =                  \
                            FMA(column[i], factor, sums[j][i]);                                    \
                    }                                                                              \
                }                                                                                  \
                UNROLLED for (size_t j = 0; j < TILE_COLUMNS; j++)                                 \
                    UNROLLED for (size_t i = 0; i < HEIGHT; i++)(                                  \
                        (vector *)result)[(left + j) * height + top + i] = sums[j][i];             \
            }                                                                                      \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#if defined(__x86_64__)
DEFINE_PRODUCT(avx512_fp32, __attribute__((target("avx512f"))), float, 64, 4, _mm512_fmadd_ps)
DEFINE_PRODUCT(avx512_fp64, __attribute__((target("avx512f"))), double, 64, 4, _mm512_fmadd_pd)
DEFINE_PRODUCT(avx2_fp32, __attribute__((target("avx2,fma"))), float, 32, 2, _mm256_fmadd_ps)
DEFINE_PRODUCT(avx2_fp64, __attribute__((target("avx2,fma"))), double, 32, 2, _mm256_fmadd_pd)
#elif defined(__aarch64__)
#define NEON_FMA_FP32(x, y, sum) vfmaq_f32(sum, x, y)
#define NEON_FMA_FP64(x, y, sum) vfmaq_f64(sum, x, y)
DEFINE_PRODUCT(neon_fp32, , float, 16, 4, NEON_FMA_FP32)
DEFINE_PRODUCT(neon_fp64, , double, 16, 4, NEON_FMA_FP64)
#endif

#define MULTIPLY_ADD(x, y, sum) ((x) * (y) + (sum))
DEFINE_PRODUCT(portable_fp32, , float, 16, 2, MULTIPLY_ADD)
DEFINE_PRODUCT(portable_fp64, , double, 16, 2, MULTIPLY_ADD)

const struct sb_gemm_isa sb_gemm_isas[] = {
#if defined(__x86_64__)
    {"avx512", sb_isa_has_avx512, avx512_fp32, avx512_fp64},
    {"avx2", sb_isa_has_avx2_fma, avx2_fp32, avx2_fp64},
#elif defined(__aarch64__)
    {"neon", sb_isa_always, neon_fp32, neon_fp64},
#endif
    {"portable", sb_isa_always, portable_fp32, portable_fp64},
    {0},
};

const struct sb_gemm_isa *sb_gemm_isa_best(void)
{
    const struct sb_gemm_isa *isa = sb_gemm_isas;
    while (!isa->is_usable())
        isa++;
    return isa;
}
