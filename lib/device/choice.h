/* The --device parameter. Nothing here looks at the host. */
#ifndef SB_DEVICE_CHOICE_H
#define SB_DEVICE_CHOICE_H

#include "base/units.h"
#include "device/backend.h"

/* Zero is the CPU. */
struct sb_device_choice {
    enum simrt_backend backend;
    unsigned ordinal;
    bool all;
};

/* Whether the text is cpu, or a GPU back end's NAME, NAME:N or NAME:all. */
bool sb_device_check(const char *text, struct sb_error *error);

/* The same, or auto. */
bool sb_device_check_or_auto(const char *text, struct sb_error *error);

/* Of a text that passed. Until sb_devices_find settles it, auto is the CPU with `all`. */
struct sb_device_choice sb_device_choose(const char *text);

/* Such as "cpu" or "cuda:0". */
struct sb_formatted sb_device_label(const struct sb_device_choice *choice);

/* Of a text that passed, with auto as the CPU. */
const struct sb_backend *sb_device_backend(const char *text);
bool sb_device_names_gpu(const char *text);

#endif
