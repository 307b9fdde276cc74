#include "kernels/dispatch.h"

static bool fold_task(const struct simrt_tensor *tensors, unsigned count)
{
    uint64_t *own = tensors[0].data;
    *own = sb_fold(*own, *(uint64_t *)tensors[1].data, *(uint64_t *)tensors[count - 1].data);
    return true;
}

simrt_kernel *const sb_cpu_dispatch_kernels[1] = {fold_task};
