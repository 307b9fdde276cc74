/* The policies: the ways to load and store shared memory. And kernels that read or write a buffer
 * with one of them. */
#ifndef SB_KERNELS_ACCESS_H
#define SB_KERNELS_ACCESS_H

#include "kernels/common.h"

/* CUDA's: a constant, a name, and the PTX instruction. */
#define SB_GPU_LOADS(X)                                                                            \
    X(SB_LD_CA, "ld.ca", "ld.global.ca")                                                           \
    X(SB_LD_CG, "ld.cg", "ld.global.cg")                                                           \
    X(SB_LD_CS, "ld.cs", "ld.global.cs")                                                           \
    X(SB_LD_LU, "ld.lu", "ld.global.lu")                                                           \
    X(SB_LD_CV, "ld.cv", "ld.global.cv")                                                           \
    X(SB_LD_NC, "ld.nc", "ld.global.nc")                                                           \
    X(SB_LD_VOLATILE, "ld.volatile", "ld.volatile.global")                                         \
    X(SB_LD_RELAXED_SYS, "ld.relaxed.sys", "ld.relaxed.sys.global")                                \
    X(SB_LD_ACQUIRE_SYS, "ld.acquire.sys", "ld.acquire.sys.global")

#define SB_GPU_STORES(X)                                                                           \
    X(SB_ST_WB, "st.wb", "st.global.wb")                                                           \
    X(SB_ST_CG, "st.cg", "st.global.cg")                                                           \
    X(SB_ST_CS, "st.cs", "st.global.cs")                                                           \
    X(SB_ST_WT, "st.wt", "st.global.wt")                                                           \
    X(SB_ST_VOLATILE, "st.volatile", "st.volatile.global")                                         \
    X(SB_ST_RELAXED_SYS, "st.relaxed.sys", "st.relaxed.sys.global")                                \
    X(SB_ST_RELEASE_SYS, "st.release.sys", "st.release.sys.global")

#define SB_POLICY_CONSTANT(constant, name, instruction) constant,

enum sb_policy {
    /* The CPU's, each for loads and for stores. */
    SB_PLAIN,
    SB_NON_TEMPORAL,
    SB_FLUSHED, /* a line is flushed from every cache before its load, or after its store */
    SB_GPU_LOADS(SB_POLICY_CONSTANT)
    SB_GPU_STORES(SB_POLICY_CONSTANT)
        /* OpenCL's. The last two of each four are atomics with the scope of all devices. */
        SB_CL_LOAD,
    SB_CL_LOAD_VOLATILE,
    SB_CL_LOAD_RELAXED,
    SB_CL_LOAD_ACQUIRE,
    SB_CL_STORE,
    SB_CL_STORE_VOLATILE,
    SB_CL_STORE_RELAXED,
    SB_CL_STORE_RELEASE,
    SB_POLICIES,
};

SB_ANYWHERE bool sb_policy_is_cpu(enum sb_policy policy)
{
    return policy <= SB_FLUSHED;
}

SB_ANYWHERE bool sb_policy_loads(enum sb_policy policy)
{
    return policy < SB_ST_WB || (policy >= SB_CL_LOAD && policy < SB_CL_STORE);
}

SB_ANYWHERE bool sb_policy_stores(enum sb_policy policy)
{
    return sb_policy_is_cpu(policy) || !sb_policy_loads(policy);
}

SB_ANYWHERE bool sb_policy_needs_atomics(enum sb_policy policy)
{
    return policy == SB_CL_LOAD_RELAXED || policy == SB_CL_LOAD_ACQUIRE ||
           policy >= SB_CL_STORE_RELAXED;
}

enum {
    SB_ACCESS_GRAIN_WORDS = 512, /* buffers and shares hold whole grains */
};

/* Word number `index` of the data that `key` selects. No two words are alike, and the next is one
 * addition away, so data is made and checked at the speed of memory. */
SB_ANYWHERE uint64_t sb_access_word(uint64_t key, uint64_t index)
{
    return key + index * 0x9e3779b97f4a7c15U;
}

/* The arguments of every entry point. */
struct sb_access_job {
    enum sb_policy policy;
    SB_GLOBAL uint64_t *words; /* aligned to 256 bytes */
    size_t count;
    uint64_t key;
    SB_GLOBAL struct sb_kernel_tally *tallies;
};

/* `read` counts the words in the tallies' `compared`, and raises `mismatched` if any is wrong. */
void sb_cpu_access_read(const void *job, size_t worker, size_t workers);
void sb_cpu_access_write(const void *job, size_t worker, size_t workers);

SB_C_LINKAGE int sb_cuda_access_read(const void *job, void *stream);
SB_C_LINKAGE int sb_cuda_access_write(const void *job, void *stream);

#endif
