/* One access with each of OpenCL's policies. Where the policy is a constant, only that remains. */
#include "kernels/opencl/prelude.cl"

#include "kernels/access.h"

#define SCOPE memory_scope_all_svm_devices

static ulong load_word(enum sb_policy policy, __global ulong *word)
{
#if SB_SYSTEM_ATOMICS
    if (policy == SB_CL_LOAD_RELAXED)
        return atomic_load_explicit((__global atomic_ulong *)word, memory_order_relaxed, SCOPE);
    if (policy == SB_CL_LOAD_ACQUIRE)
        return atomic_load_explicit((__global atomic_ulong *)word, memory_order_acquire, SCOPE);
#endif
    return policy == SB_CL_LOAD_VOLATILE ? *(volatile __global ulong *)word : *word;
}

static void store_word(enum sb_policy policy, __global ulong *word, ulong value)
{
    if (policy == SB_CL_STORE)
        *word = value;
    else if (policy == SB_CL_STORE_VOLATILE)
        *(volatile __global ulong *)word = value;
#if SB_SYSTEM_ATOMICS
    else if (policy == SB_CL_STORE_RELAXED)
        atomic_store_explicit((__global atomic_ulong *)word, value, memory_order_relaxed, SCOPE);
    else
        atomic_store_explicit((__global atomic_ulong *)word, value, memory_order_release, SCOPE);
#endif
}
