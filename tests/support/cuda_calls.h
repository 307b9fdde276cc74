/* What a caller of the runtime does with CUDA by itself. Handles are pointers, and 0 is success. */
#ifndef SB_TESTS_CUDA_CALLS_H
#define SB_TESTS_CUDA_CALLS_H

#include "tests/support/suite.h"

enum {
    CAPTURE_MODE_GLOBAL = 0,
    CUDA_ERROR_MEMORY_ALLOCATION = 2,
};

int cudaStreamCreate(void **stream);
int cudaStreamDestroy(void *stream);
int cudaStreamSynchronize(void *stream);
int cudaStreamBeginCapture(void *stream, int mode);
int cudaStreamEndCapture(void *stream, void **graph);
int cudaGraphInstantiateWithFlags(void **instance, void *graph, unsigned long long flags);
int cudaGraphLaunch(void *instance, void *stream);
int cudaGraphDestroy(void *graph);
int cudaGraphExecDestroy(void *instance);
int cudaMalloc(void **memory, size_t bytes);
int cudaMemsetAsync(void *memory, int value, size_t bytes, void *stream);

static inline void *make_stream(void)
{
    void *stream = NULL;
    ck_assert_int_eq(cudaStreamCreate(&stream), 0);
    return stream;
}

#endif
