/* The device that a workload runs on: the --device parameter, and an open engine with what the
 * host knows about it. */
#ifndef SB_WORKLOADS_DEVICE_H
#define SB_WORKLOADS_DEVICE_H

#include "base/units.h"
#include "kernels/common.h"
#include "workloads/results.h"
#include "workloads/throttle.h"

struct sb_device_choice {
    enum simrt_backend backend;
    unsigned ordinal;
    bool all;
};

/* Whether the text is cpu, cuda, cuda:N or cuda:all. */
bool sb_device_check(const char *text, struct sb_error *error);

/* The same, or auto. */
bool sb_device_check_or_auto(const char *text, struct sb_error *error);

/* Of a text that passed. Until sb_devices_find settles it, auto is the CPU with `all`. */
struct sb_device_choice sb_device_choose(const char *text);

/* "cpu" or "cuda:N". */
struct sb_formatted sb_device_label(const struct sb_device_choice *choice);

struct sb_device {
    struct sb_device_choice choice;
    unsigned count;         /* of the devices that this run visits */
    size_t reserved_cpus;   /* as the runtime takes it; may be set before opening */
    size_t staging_threads; /* likewise */
    const char *name;
    double ceiling_gb_per_s; /* of its memory, or NaN */
    bool is_ceiling_derived;
    struct simrt_engine *engine;
    const struct simrt_engine_info *info;
    struct simrt_buffer tallies;
    struct simrt_error fault; /* for calls into the runtime: see sb_device_fail */
    struct sb_throttle throttle;
    struct sb_arena arena;
    bool abandoned; /* its work may never end, so nothing of it can be released */
};

/* Opens the one that `choice` names, in a struct that is otherwise zero. `threads` is as the
 * runtime's `workers`, and a GPU ignores it. Release it even if this fails. */
bool sb_device_open(struct sb_device *device, size_t threads, struct sb_error *error);
void sb_device_release(struct sb_device *device);

/* The devices that `text` names: `count` ordinals from the first's on. For auto they are all GPUs,
 * or the CPU if the host has none. `root` is "" for this host: see core/cgroup.h. */
bool sb_devices_find(const char *text, const char *root, struct sb_device_choice *first,
                     unsigned *count, struct sb_error *error);

typedef bool sb_device_visitor(struct sb_device *device, const void *params,
                               struct sb_results *results, struct sb_error *error);

/* Opens each device that `text` names in turn, until a visit fails. */
bool sb_devices_visit(const char *text, size_t threads, sb_device_visitor *visit,
                      const void *params, struct sb_results *results, struct sb_error *error);

/* Turns `fault` into the error, and is false. */
bool sb_device_fail(const struct sb_device *device, struct sb_error *error);

bool sb_device_run(struct sb_device *device, const struct simrt_task *task, struct sb_error *error);

/* Runs a task on each at once, and waits for both. Only `last` may be a GPU. */
bool sb_devices_run_together(struct sb_device *first, const struct simrt_task *first_task,
                             struct sb_device *last, const struct simrt_task *last_task,
                             struct sb_error *error);

/* Whether the host can back that much of its own memory, or of the device's. Linux grants more than
 * it has, and kills the process when the pages are written. */
bool sb_host_check_room(double bytes, struct sb_error *error);
bool sb_device_check_room(const struct sb_device *device, double bytes, struct sb_error *error);

/* What serves the device's passes over some arrays. */
enum sb_source {
    SB_SOURCE_MEMORY,
    SB_SOURCE_MIXED,
    SB_SOURCE_CACHE,
    SB_SOURCE_UNKNOWN,
};

extern const char *const sb_source_names[];

/* Of so many arrays of that size. */
enum sb_source sb_device_source(const struct sb_device *device, uint64_t bytes, int arrays);

/* A size of array at which the device's rate is that of its memory. */
uint64_t sb_device_memory_array_bytes(const struct sb_device *device);

bool sb_device_clear_tallies(struct sb_device *device, struct sb_error *error);
bool sb_device_total_tallies(struct sb_device *device, struct sb_tally *total,
                             struct sb_error *error);

/* Fills in `ceiling_percent`, and SB_CEILING_BASIS_COLUMN with it. */
void sb_device_add_share(const struct sb_device *device, double percent, cJSON *row);

/* Fill in SB_DEVICE_COLUMNS of a new row, or of the given one, and return it. */
cJSON *sb_device_describe(const struct sb_device *device, cJSON *row);
cJSON *sb_device_add_row(const struct sb_device *device, struct sb_results *results);

/* clang-format off */
#define SB_DEVICE_KEY(params_type)                                                                 \
    {"device", SB_KEY_TEXT, offsetof(params_type, device), .neutral = true,                        \
     .help = "Where to run: cpu, cuda (the first GPU), cuda:N by CUDA's ordinal, or cuda:all for " \
             "each GPU in turn.",                                                                  \
     .value_name = "DEVICE", .fallback = "cpu", .check = sb_device_check}

#define SB_DEVICE_COLUMNS                                                                          \
    {"device", SB_COLUMN_TEXT, .help = "cpu, or cuda:N.", .heading = "device"},                    \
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
