#include "device/backend.h"

#include <string.h>

#include "runtime/backends.h"

/* The bits from `first` to `last`. */
#define RANGE(first, last) ((2U << (last)) - (1U << (first)))
#define HOSTS_POLICIES RANGE(SB_PLAIN, SB_FLUSHED)
#define ALL_WORKLOADS (SB_MULTIPLIES | SB_RUNS_GRAPHS | SB_JOINS_PROCESSES)

static struct sb_backend backends[SIMRT_MOST_BACKENDS] = {
    [SIMRT_CPU] = {"cpu", "the CPU", .capabilities = SB_HAS_CLOCK | ALL_WORKLOADS,
                   .bindings = RANGE(SIMRT_PAGEABLE, SIMRT_DEVICE), .policies = HOSTS_POLICIES,
                   .ordinary = {SB_PLAIN, SB_PLAIN}, .safest = {SB_PLAIN, SB_PLAIN},
                   .device_clock = "from the first thread's start to the last thread's end",
                   .kernels = &sb_cpu_kernels},
    [SIMRT_CUDA] = {"cuda", "CUDA", .is_gpu = true,
                    .capabilities = SB_HAS_NVML | SB_HAS_CUBLAS | SB_HAS_NCCL | SB_HAS_CLOCK |
                                    SB_REGISTERS_PAGES | SB_TAKES_EVERY_SHAPE | SB_SHARES_ALL_LIVE |
                                    ALL_WORKLOADS,
                    .bindings = RANGE(SIMRT_PAGEABLE, SIMRT_DEVICE),
                    .policies = HOSTS_POLICIES | RANGE(SB_LD_CA, SB_ST_RELEASE_SYS),
                    .ordinary = {SB_LD_CG, SB_ST_WB},
                    .safest = {SB_LD_ACQUIRE_SYS, SB_ST_RELEASE_SYS},
                    .device_clock = "CUDA events around kernels that were enqueued beforehand",
                    .kernels = SIMRT_IF_CUDA(&sb_cuda_kernels)},
    [SIMRT_OPENCL] = {"opencl", "OpenCL", .is_gpu = true,
                      .bindings = RANGE(SIMRT_PAGEABLE, SIMRT_HUGETLB) |
                                  RANGE(SIMRT_USM_HOST, SIMRT_NV_HOST),
                      .policies = HOSTS_POLICIES | RANGE(SB_CL_LOAD, SB_CL_STORE_RELEASE),
                      .ordinary = {SB_CL_LOAD, SB_CL_STORE},
                      .safest = {SB_CL_LOAD_ACQUIRE, SB_CL_STORE_RELEASE},
                      .device_clock = "OpenCL events around kernels that were enqueued beforehand",
                      .kernels = &sb_opencl_kernels},
};

bool sb_backend_has_policy(const struct sb_backend *backend, enum sb_policy policy)
{
    return backend->policies >> policy & 1;
}

const char *sb_backend_lack(const struct sb_backend *backend, unsigned needs)
{
    unsigned lacked = needs & ~backend->capabilities;
    return lacked & SB_MULTIPLIES        ? "a library that multiplies matrices"
           : lacked & SB_RUNS_GRAPHS     ? "a scheduler of task graphs"
           : lacked & SB_JOINS_PROCESSES ? "memory that two processes share"
           : lacked & SB_HAS_NCCL        ? "a library of collective operations"
                                         : NULL;
}

const struct sb_backend *sb_backend_of(enum simrt_backend number)
{
    return &backends[number];
}

bool sb_backend_find(const char *name, size_t length, enum simrt_backend *number)
{
    for (*number = 0; (unsigned)*number < SIMRT_MOST_BACKENDS && backends[*number].name; ++*number)
        if (strlen(backends[*number].name) == length &&
            memcmp(backends[*number].name, name, length) == 0)
            return true;
    return false;
}

void sb_backend_add(enum simrt_backend number, const struct sb_backend *backend)
{
    backends[number] = *backend;
}

struct simrt_task sb_backend_task(enum simrt_backend number, enum sb_kernel kernel, const void *job)
{
    struct simrt_task task = backends[number].kernels->tasks[kernel];
    task.arguments = job;
    return task;
}
