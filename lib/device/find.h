/* Which devices this host has for a --device parameter. */
#ifndef SB_DEVICE_FIND_H
#define SB_DEVICE_FIND_H

#include "device/choice.h"

/* The devices that `text` names: `count` ordinals from the first's on. For auto they are all GPUs,
 * or the CPU if the host has none. `root` is "" for this host: see core/cgroup.h. */
bool sb_devices_find(const char *text, const char *root, struct sb_device_choice *first,
                     unsigned *count, struct sb_error *error);

/* A back end leaves a sick GPU out, as if the host had none or one fewer. This fails if NVML knows
 * of one. `works` says whether the back end found any. */
bool sb_devices_check_none_is_sick(enum simrt_backend backend, bool works, struct sb_error *error);

#endif
