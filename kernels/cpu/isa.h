/* Whether this CPU has what the kernels that multiply and add are built for. */
#ifndef SB_KERNELS_CPU_ISA_H
#define SB_KERNELS_CPU_ISA_H

#include <stdbool.h>

#if defined(__x86_64__)
#include <immintrin.h>

static inline bool sb_isa_has_avx512(void)
{
    return __builtin_cpu_supports("avx512f");
}

static inline bool sb_isa_has_avx2_fma(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

static inline bool sb_isa_always(void)
{
    return true;
}

#endif
