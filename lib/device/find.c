#include "device/find.h"

#include <stdlib.h>

#include "device/device.h"
#include "device/nvml/visible.h"
#include "host/pci.h"

bool sb_devices_check_none_is_sick(enum simrt_backend backend, bool works, struct sb_error *error)
{
    struct sb_gpus gpus;
    struct sb_error cause;
    const char *devices = getenv("CUDA_VISIBLE_DEVICES");
    if (!(sb_backend_of(backend)->capabilities & SB_HAS_NVML) ||
        (devices && !sb_gpus_count_named(devices)))
        return true;
    if (!sb_gpus_open(&gpus, &cause))
        return works || cause.kind == SB_ERROR_UNSUPPORTED ||
               SB_FAIL(error, SB_ERROR_SYSTEM, "the GPU driver is faulty: %s", cause.message);
    size_t index = 0;
    while (index < gpus.count &&
           !(gpus.items[index].lost && sb_gpus_may_name(&gpus, devices, index)))
        index++;
    bool ok = index == gpus.count ||
              SB_FAIL(error, SB_ERROR_SYSTEM,
                      "GPU %zu of NVML's %zu does not answer; to measure only the others, name "
                      "them by UUID in CUDA_VISIBLE_DEVICES",
                      index, gpus.count);
    sb_gpus_release(&gpus);
    return ok;
}

/* Even one that no driver has taken. */
static bool has_gpu(const char *root)
{
    struct sb_arena arena = {0};
    bool found = sb_pci_gpus(root, &arena).count;
    sb_arena_release(&arena);
    struct sb_gpus gpus;
    found |= sb_gpus_open(&gpus, &(struct sb_error){0}) && gpus.count;
    sb_gpus_release(&gpus);
    return found;
}

bool sb_devices_find(const char *text, const char *root, struct sb_device_choice *first,
                     unsigned *count, struct sb_error *error)
{
    *first = sb_device_choose(text);
    *count = 1;
    if (first->backend == SIMRT_CPU && !first->all)
        return true;
    struct sb_device gpus = {0};
    bool automatic = first->backend == SIMRT_CPU, masked = getenv("CUDA_VISIBLE_DEVICES");
    enum simrt_backend backend = automatic ? SIMRT_CUDA : first->backend;
    bool works = simrt_device_count(backend, &gpus.count, &gpus.fault);
    if ((!works || first->all || first->ordinal >= gpus.count) &&
        !sb_devices_check_none_is_sick(backend, works, error))
        return false;
    if (works) {
        first->backend = backend;
        *count = first->all ? gpus.count : 1;
        return true;
    }
    if (!automatic || gpus.fault.status != SIMRT_UNSUPPORTED)
        return sb_device_fail(&gpus, error);
    bool is_meant = masked || !sb_backend_of(backend)->kernels;
    return !has_gpu(root) ||
           SB_FAIL(error, is_meant ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM,
                   "this host has an NVIDIA GPU that cannot be used: %s; for the CPU, name the "
                   "device cpu",
                   gpus.fault.message);
}
