#include "device/backend.h"

#include <string.h>

#include "runtime/backends.h"

static struct sb_backend backends[SIMRT_MOST_BACKENDS] = {
    [SIMRT_CPU] = {"cpu", "the CPU",
                   .device_clock = "from the first thread's start to the last thread's end",
                   .kernels = &sb_cpu_kernels},
    [SIMRT_CUDA] = {"cuda", "CUDA", .is_gpu = true, .capabilities = SB_HAS_NVML | SB_HAS_CUBLAS,
                    .device_clock = "CUDA events around kernels that were enqueued beforehand",
                    .kernels = SIMRT_IF_CUDA(&sb_cuda_kernels)},
};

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
