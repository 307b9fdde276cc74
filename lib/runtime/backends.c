#include "runtime/backends.h"

#include <assert.h>

static struct {
    const struct simrt_operations *operations;
    const char *lack; /* why there may be none */
} backends[SIMRT_MOST_BACKENDS] = {
    [SIMRT_CPU] = {&simrt_cpu_operations, NULL},
    [SIMRT_CUDA] = {SIMRT_IF_CUDA(&simrt_cuda_operations),
                    "this build has no CUDA code: build again with nvcc on PATH"},
    [SIMRT_OPENCL] = {&simrt_opencl_operations, NULL},
};

static bool is_known(unsigned backend)
{
    return backend < SIMRT_MOST_BACKENDS &&
           (backends[backend].operations || backends[backend].lack);
}

enum simrt_backend simrt_backend_add(const struct simrt_operations *operations)
{
    unsigned backend = 0;
    while (is_known(backend))
        backend++;
    assert(backend < SIMRT_MOST_BACKENDS);
    backends[backend].operations = operations;
    return (enum simrt_backend)backend;
}

const struct simrt_operations *simrt_backend_find(enum simrt_backend backend,
                                                  struct simrt_error *error)
{
    if (!is_known(backend)) {
        simrt_error_set(error, SIMRT_INVALID, "unknown back end %d", (int)backend);
        return NULL;
    }
    if (!backends[backend].operations)
        simrt_error_set(error, SIMRT_UNSUPPORTED, "%s", backends[backend].lack);
    return backends[backend].operations;
}

bool simrt_device_count(enum simrt_backend backend, unsigned *count, struct simrt_error *error)
{
    const struct simrt_operations *operations = simrt_backend_find(backend, error);
    return operations && operations->count(count, error);
}
