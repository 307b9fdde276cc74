/* One 16-byte access with each of the GPU's policies. */
#ifndef SB_KERNELS_CUDA_POLICY_CUH
#define SB_KERNELS_CUDA_POLICY_CUH

#include "kernels/access.h"

/* Where the policy is a constant, only its instruction remains. */
static __forceinline__ __device__ ulonglong2 sb_load_pair(sb_policy policy, const uint64_t *words,
                                                          size_t pair)
{
    ulonglong2 value = {};
#define SB_LOAD(constant, name, instruction)                                                       \
    if (policy == constant)                                                                        \
        asm volatile(instruction ".v2.u64 {%0, %1}, [%2];"                                         \
                     : "=l"(value.x), "=l"(value.y)                                                \
                     : "l"(__cvta_generic_to_global(words + 2 * pair))                             \
                     : "memory");
    SB_GPU_LOADS(SB_LOAD)
#undef SB_LOAD
    return value;
}

/* Stores what the key says. */
static __forceinline__ __device__ void sb_store_pair(sb_policy policy, uint64_t *words, size_t pair,
                                                     uint64_t key)
{
#define SB_STORE(constant, name, instruction)                                                      \
    if (policy == constant)                                                                        \
        asm volatile(instruction ".v2.u64 [%0], {%1, %2};"                                         \
                     :                                                                             \
                     : "l"(__cvta_generic_to_global(words + 2 * pair)),                            \
                       "l"(sb_access_word(key, 2 * pair)), "l"(sb_access_word(key, 2 * pair + 1))  \
                     : "memory");
    SB_GPU_STORES(SB_STORE)
#undef SB_STORE
}

/* The bits in which a loaded pair is not what the key says. */
static __forceinline__ __device__ uint64_t sb_wrong_bits(ulonglong2 value, size_t pair,
                                                         uint64_t key)
{
    return (value.x ^ sb_access_word(key, 2 * pair)) |
           (value.y ^ sb_access_word(key, 2 * pair + 1));
}

#endif
