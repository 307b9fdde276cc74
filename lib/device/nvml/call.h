/* Calls into NVML by name. For gpu.c and gpu_readings.c, which are all that simbench asks of it. */
#ifndef SB_DEVICE_NVML_CALL_H
#define SB_DEVICE_NVML_CALL_H

#include <dlfcn.h>
#include <math.h>

#include "device/nvml/gpu.h"
#include "device/nvml/nvml.h"

struct sb_nvml {
    void *library;
    bool initialised;
    struct sb_nvml_event_set *events;
};

/* ISO C has no cast from what dlsym returns to a function; POSIX requires that it works. */
#define LOOK_UP(nvml, type, symbol) (__extension__(type *) dlsym((nvml)->library, symbol))

/* The status of a call by its name in device/nvml/nvml.h, or of one of several that have the same
 * type. */
#define CALL_AS(nvml, type, symbol, ...)                                                           \
    (LOOK_UP(nvml, type, symbol) ? LOOK_UP(nvml, type, symbol)(__VA_ARGS__)                        \
                                 : SB_NVML_FUNCTION_NOT_FOUND)
#define CALL(nvml, function, ...) CALL_AS(nvml, __typeof__(function), #function, __VA_ARGS__)

/* Whether such a call on a GPU gave an answer. */
#define ASK_AS(gpu, type, symbol, ...)                                                             \
    ((gpu) && (gpu)->handle &&                                                                     \
     CALL_AS((gpu)->nvml, type, symbol, (gpu)->handle, __VA_ARGS__) == SB_NVML_SUCCESS)
#define ASK(gpu, function, ...) ASK_AS(gpu, __typeof__(function), #function, __VA_ARGS__)

static inline double widen(unsigned long long value)
{
    return value == SB_NVML_NOT_AVAILABLE ? NAN : (double)value;
}

#endif
