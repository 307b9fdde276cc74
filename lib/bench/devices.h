/* A workload's devices: its key for them, a turn on each, and their columns in its rows. */
#ifndef SB_BENCH_DEVICES_H
#define SB_BENCH_DEVICES_H

#include "bench/results.h"
#include "device/device.h"

typedef bool sb_device_work(struct sb_device *device, const void *params,
                            struct sb_results *results, struct sb_error *error);

/* Opens each device that `text` names in turn, until the work fails. The error then starts with
 * that device. */
bool sb_devices_run_each(const char *text, size_t threads, sb_device_work *work, const void *params,
                         struct sb_results *results, struct sb_error *error);

/* Fills in `ceiling_percent`, and SB_CEILING_BASIS_COLUMN with it. */
void sb_device_add_share(const struct sb_device *device, double percent, cJSON *row);

/* Fill in SB_DEVICE_COLUMNS of a new row, or of the given one, and return it. */
cJSON *sb_device_describe(const struct sb_device *device, cJSON *row);
cJSON *sb_device_add_row(const struct sb_device *device, struct sb_results *results);

/* clang-format off */
#define SB_DEVICE_KEY(params_type)                                                                 \
    {"device", SB_KEY_TEXT, offsetof(params_type, device), .neutral = true,                        \
     .help = "Where to run: cpu, cuda (the first GPU), cuda:N by CUDA's ordinal, or cuda:all for " \
             "each GPU in turn; or the same with opencl.",                                                                \
     .value_name = "DEVICE", .fallback = "cpu", .check = sb_device_check}

#define SB_DEVICE_COLUMNS                                                                          \
    {"device", SB_COLUMN_TEXT, .help = "cpu, cuda:N or opencl:N.", .heading = "device"},                    \
    {"device_name", SB_COLUMN_TEXT, .help = "The model.", .nullable = true},                       \
    {"device_uuid", SB_COLUMN_TEXT, .help = "The GPU's UUID, which joins it to the inventory.",    \
     .nullable = true}

#define SB_CEILING_BASIS_COLUMN                                                                    \
    {"ceiling_basis", SB_COLUMN_TEXT,                                                              \
     .help = "derived if the ceiling comes from the clock and bus width that the card reports.",   \
     .heading = "peak is", .nullable = true}

#define SB_SOURCE_COLUMN                                                                           \
    {"source", SB_COLUMN_TEXT,                                                                     \
     .help = "memory if an array is 4 times the last-level caches; cache if all fit in them.",     \
     .heading = "source", .allowed = sb_source_names}
/* clang-format on */

#endif
