/* The graph of `dispatch`: layers of tasks, each of which folds two cells of the layer before into
 * a cell of its own. The first `width` cells are the inputs, and task t has cell width + t.
 *
 * A cell carries its value from pass to pass, so a task that ran too early in any pass leaves a
 * wrong result. This header compiles as C and as CUDA C++. */
#ifndef SB_KERNELS_DISPATCH_H
#define SB_KERNELS_DISPATCH_H

#include "kernels/common.h"
#include "runtime/simrt.h"

struct sb_layers {
    uint64_t *cells;
    size_t width, tasks;
    void *instance; /* of its CUDA graph */
};

/* A task's first input is the cell of its own number. In a chain, so is this one. */
SB_ANYWHERE size_t sb_second_input(size_t width, size_t task)
{
    return (task + 1) % width ? task + 1 : task + 1 - width;
}

SB_ANYWHERE uint64_t sb_fold(uint64_t own, uint64_t first, uint64_t second)
{
    uint64_t sum = own + first + 2 * second;
    return (sum ^ sum >> 29) * 0x9e3779b97f4a7c15U + 1;
}

extern simrt_kernel *const sb_cpu_dispatch_kernels[1];
SB_C_LINKAGE int sb_cuda_dispatch_kernels(const void *plan, void *stream);

/* The baselines. Each takes a struct sb_layers, of which the second sets `instance`. */
SB_C_LINKAGE int sb_cuda_layers_launch(const void *layers, void *stream);
SB_C_LINKAGE int sb_cuda_layers_instantiate(const void *layers, void *stream);
SB_C_LINKAGE int sb_cuda_layers_replay(const void *layers, void *stream);
SB_C_LINKAGE int sb_cuda_layers_destroy(const void *layers, void *stream);

#endif
