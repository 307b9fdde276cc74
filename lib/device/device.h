/* An open device: an engine of the runtime, with its kernels and what the host knows about it. */
#ifndef SB_DEVICE_DEVICE_H
#define SB_DEVICE_DEVICE_H

#include "device/choice.h"
#include "device/throttle.h"
#include "host/platform.h"
#include "kernels/common.h"

/* In an SB_ERROR_UNSUPPORTED, says that the device works and only lacks what was asked for. Any
 * other such error leaves a GPU that is there untested. */
#define SB_NOT_APPLICABLE "not applicable: "

struct sb_device {
    struct sb_device_choice choice;
    const struct sb_backend *backend; /* once it is open */
    unsigned count;                   /* of the devices that this run visits */
    size_t reserved_cpus;             /* as the runtime takes it; may be set before opening */
    size_t staging_threads;           /* likewise */
    struct sb_device_identity identity;
    const char *name, *platform;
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

bool sb_device_is_gpu(const struct sb_device *device);

/* An engine refuses the task, or the flow, of kernels that its back end lacks. */
struct simrt_task sb_device_task(const struct sb_device *device, enum sb_kernel kernel,
                                 const void *job);
struct simrt_kernels sb_device_graph_kernels(const struct sb_device *device,
                                             enum sb_graph_kernels graph);

/* Where the host's CPUs find it. NULL, and SIMRT_UNSUPPORTED, if they cannot. */
void *sb_host_address(const struct simrt_shared *shared, struct simrt_error *fault);
bool sb_hand_to_host(const struct simrt_shared *shared, struct simrt_error *fault);

/* Turns `fault` into the error, and is false. */
bool sb_device_fail(const struct sb_device *device, struct sb_error *error);

bool sb_device_run(struct sb_device *device, const struct simrt_task *task, struct sb_error *error);
bool sb_device_run_kernel(struct sb_device *device, enum sb_kernel kernel, const void *job,
                          struct sb_error *error);

/* Runs a task on each at once, and waits for both. Only `last` may be a GPU. */
bool sb_devices_run_together(struct sb_device *first, const struct simrt_task *first_task,
                             struct sb_device *last, const struct simrt_task *last_task,
                             struct sb_error *error);

/* Whether the host can back that much of its own memory, or of the device's. Linux grants more than
 * it has, and kills the process when the pages are written. */
bool sb_host_check_room(double bytes, struct sb_error *error);
bool sb_device_check_room(const struct sb_device *device, double bytes, struct sb_error *error);

/* What serves the device's passes over some arrays. */
enum sb_memory_source {
    SB_SOURCE_MEMORY,
    SB_SOURCE_MIXED,
    SB_SOURCE_CACHE,
    SB_SOURCE_UNKNOWN,
};

extern const char *const sb_source_names[];

/* Of so many arrays of that size. */
enum sb_memory_source sb_device_source(const struct sb_device *device, uint64_t bytes, int arrays);

/* A size of array at which the device's rate is that of its memory. */
uint64_t sb_device_memory_array_bytes(const struct sb_device *device);

bool sb_device_clear_tallies(struct sb_device *device, struct sb_error *error);
bool sb_device_total_tallies(struct sb_device *device, struct sb_kernel_tally *total,
                             struct sb_error *error);

#endif
