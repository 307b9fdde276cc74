/* What the workloads on shared memory have in common: the names of bindings and policies, the two
 * sides that share, and rows that stay in the output though the host cannot serve them.
 *
 * Below, an SB_ERROR_UNSUPPORTED is meant to become the reason of such a row. */
#ifndef SB_WORKLOADS_SHARING_SHARING_H
#define SB_WORKLOADS_SHARING_SHARING_H

#include "bench/harness.h"
#include "kernels/access.h"

#define SB_MAX_SHARED_BYTES 0x1p50

enum {
    SB_ALL_BINDINGS = SIMRT_ALL_BINDINGS,
    SB_SHARED_GRAIN_BYTES = SB_ACCESS_GRAIN_WORDS * sizeof(uint64_t),
    /* Where pages migrate, more could make the driver evict the memory of other programs. */
    SB_MAX_MANAGED_BYTES = 4 << 20,
    SB_SIZE_STEP = 16, /* from one size of a sweep to the next */
};

/* By enum simrt_binding and enum sb_policy. Each has "all" next, and then NULL. */
extern const char *const sb_binding_names[], *const sb_policy_names[];

extern const char *const sb_support_names[];

/* The back end's own, or the one that --binding names. */
bool sb_binding_is_chosen(const struct sb_backend *backend, int choice, enum simrt_binding binding);

/* Whether a run on that back end says nothing unless its GPU takes part. Only the CPU reaches
 * ordinary pages on most hosts, so one who names them asks for no more. */
static inline bool sb_choice_needs_gpu(const struct sb_backend *backend, int choice)
{
    return backend->is_gpu && choice >= SIMRT_PINNED;
}

/* Whether its back end's safest policies need atomics that it lacks. */
static inline bool sb_lacks_safest_policies(const struct sb_device *device)
{
    return sb_policy_needs_atomics(device->backend->safest.load) &&
           !device->info->has_system_atomics;
}

/* Promises the column `binding`, and returns how many are chosen. Set the promise's device first.
 */
size_t sb_promise_bindings(struct sb_promise *promise, int choice);

/* Checks the parameter `name`, a size in whole grains. */
bool sb_check_shared_size(const char *name, uint64_t bytes, struct sb_error *error);

struct sb_sweep {
    uint64_t min_bytes, max_bytes;
};

bool sb_sweep_check(const struct sb_sweep *sweep, struct sb_error *error);

/* Promises the column `size_bytes`, and returns how many sizes there are. */
size_t sb_sweep_promise(const struct sb_sweep *sweep, struct sb_promise *promise);

struct sb_sides {
    struct sb_device *owner; /* the one that --device names; it allocates, and the rows name it */
    struct sb_device *gpu;   /* the same, or NULL if that is the CPU */
    struct sb_device cpu;
    uint64_t max_managed_bytes; /* the parameter, or 0 */
    const void *params;
    struct sb_results *results;
};

/* An SB_ERROR_UNSUPPORTED if no row has been checked. */
bool sb_check_any_measured(const struct sb_results *results, struct sb_error *error);

typedef bool sb_sides_work(struct sb_sides *sides, struct sb_error *error);

/* Runs the work on an open device, with a CPU engine of `threads` beside it. */
bool sb_sides_run(struct sb_device *device, size_t threads, sb_sides_work *work, const void *params,
                  struct sb_results *results, struct sb_error *error);

/* The same for each device that `text` names. It ends with sb_check_any_measured. */
bool sb_sides_run_each(const char *text, size_t threads, sb_sides_work *work, const void *params,
                       struct sb_results *results, struct sb_error *error);

/* All of those two workloads, on the open device that their parameters name. */
sb_device_work sb_access_run_on_device, sb_visibility_run_on_device;

/* Runs each chosen binding, until one fails. */
bool sb_sides_each_binding(struct sb_sides *sides, int choice,
                           bool (*run)(struct sb_sides *sides, enum simrt_binding binding,
                                       struct sb_error *error),
                           struct sb_error *error);

/* The most that is taken of that binding. */
uint64_t sb_sides_most_bytes(const struct sb_sides *sides, enum simrt_binding binding);

/* A size at which memory of that binding, and no cache, serves its users. */
uint64_t sb_sides_memory_bytes(const struct sb_sides *sides, enum simrt_binding binding);

/* Allocates whole grains. The CPU's workers first touch their own shares of pages that are not
 * locked, and huge pages are confirmed. */
bool sb_sides_allocate(struct sb_sides *sides, enum simrt_binding binding, uint64_t bytes,
                       struct simrt_shared *shared, struct sb_error *error);

/* The memory that is best for flags between the sides, whatever its binding is called. */
bool sb_sides_allocate_flags(struct sb_sides *sides, uint64_t bytes, struct simrt_shared *shared,
                             struct sb_error *error);

/* The device that has the policy, and its address of the memory, which is handed over to it. */
bool sb_sides_reach(struct sb_sides *sides, const struct simrt_shared *shared,
                    enum sb_policy policy, struct sb_device **device, uint64_t **words,
                    struct sb_error *error);

/* With SB_DEVICE_COLUMNS and SB_BINDING_COLUMN filled. */
cJSON *sb_sides_add_row(const struct sb_sides *sides, enum simrt_binding binding);

/* Whether its binding is other than ordinary pages. The first such row has the binding that a GPU
 * is likeliest to have, so its reason says most. */
bool sb_row_is_of_gpu_memory(const cJSON *row);

/* Each fills SB_SUPPORT_COLUMNS; the last only for an SB_ERROR_UNSUPPORTED, and says if it did. */
void sb_row_set_supported(cJSON *row);
void sb_row_set_inconclusive(cJSON *row, const char *reason);
bool sb_row_excuse(cJSON *row, const struct sb_error *error);

/* Each reason once, with the bindings that it applies to. */
void sb_sharing_write_reasons(const struct sb_results *results, FILE *stream);

/* A table of the supported rows, and those reasons for the rest; or with another column's values.
 */
void sb_sharing_show(const struct sb_results *results, FILE *stream);
void sb_show_supported(const struct sb_results *results, const char *column, FILE *stream);

/* clang-format off */
#define SB_BINDING_KEY(params_type)                                                                \
    {"binding", SB_KEY_CHOICE, offsetof(params_type, binding), .help = "How to get the memory.",   \
     .fallback = "all", .choices = sb_binding_names}

#define SB_MAX_MANAGED_KEY(params_type)                                                            \
    {"max_managed", SB_KEY_SIZE, offsetof(params_type, max_managed_bytes),                         \
     .help = "The most to take of managed or usm_shared memory. Without it, 4 MiB where its "      \
             "pages migrate, and no limit on a GPU that uses the host's memory.",                  \
     .min = SB_SHARED_GRAIN_BYTES, .max = SB_MAX_SHARED_BYTES}

#define SB_SWEEP_KEYS(params_type, default_max, limit)                                             \
    {"min_size", SB_KEY_SIZE, offsetof(params_type, sweep.min_bytes),                              \
     .help = "The first size, a multiple of 4 KiB. Each next one is 16 times as large.",           \
     .fallback = "4KiB", .min = SB_SHARED_GRAIN_BYTES, .max = (limit)},                            \
    {"max_size", SB_KEY_SIZE, offsetof(params_type, sweep.max_bytes),                              \
     .help = "No size is larger.", .fallback = (default_max), .min = SB_SHARED_GRAIN_BYTES,        \
     .max = (limit)}

#define SB_BINDING_COLUMN                                                                          \
    {"binding", SB_COLUMN_TEXT, .help = "How the memory was got.", .heading = "binding",           \
     .coordinate = true}

#define SB_SUPPORT_COLUMNS                                                                         \
    {"status", SB_COLUMN_TEXT, .help = "Only a supported row has the columns after the next.",     \
     .allowed = sb_support_names},                                                                 \
    {"reason", SB_COLUMN_TEXT, .help = "Why a row is not supported.", .nullable = true}
/* clang-format on */

#endif
