/* Which of NVML's GPUs a CUDA program would see, worked out without starting CUDA. */
#ifndef SB_DEVICE_NVML_VISIBLE_H
#define SB_DEVICE_NVML_VISIBLE_H

#include "device/nvml/gpu.h"

/* Takes the values of CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, NULL if unset, and returns how
 * many GPUs are seen. `visible` gets an answer for each of `gpus`. It is SB_UNKNOWN where an
 * ordinal could mean several: CUDA puts the fastest model first, and only it knows which that is.
 */
size_t sb_gpus_visible(const struct sb_gpus *gpus, const char *devices, const char *order,
                       enum sb_answer *visible);

/* How many GPUs that value of CUDA_VISIBLE_DEVICES asks for, which may be more than there are. */
size_t sb_gpus_count_named(const char *devices);

/* Whether it could be meant to name the GPU at that place in NVML's list, which does not answer.
 * CUDA leaves such a one out, and gives its ordinal to the next. */
bool sb_gpus_may_name(const struct sb_gpus *gpus, const char *devices, size_t index);

#endif
