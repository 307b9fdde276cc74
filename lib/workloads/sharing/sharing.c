#include "workloads/sharing/sharing.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/cpu/access.h"

#define POLICY_NAME(constant, name, instruction) name,

const char *const sb_binding_names[] = {
    "pageable",   "thp",        "hugetlb",  "pinned",       "write_combined",
    "registered", "managed",    "device",   "usm_host",     "usm_shared",
    "usm_device", "svm_coarse", "svm_fine", "host_pointer", "nv_host",
    "all",        NULL};
const char *const sb_policy_names[] = {"plain",
                                       "non_temporal",
                                       "flushed",
                                       SB_GPU_LOADS(POLICY_NAME) SB_GPU_STORES(POLICY_NAME) "load",
                                       "load.volatile",
                                       "load.relaxed",
                                       "load.acquire",
                                       "store",
                                       "store.volatile",
                                       "store.relaxed",
                                       "store.release",
                                       "all",
                                       NULL};
const char *const sb_support_names[] = {"supported", "unsupported", "inconclusive", NULL};

bool sb_binding_is_chosen(const struct sb_backend *backend, int choice, enum simrt_binding binding)
{
    return choice == SB_ALL_BINDINGS ? backend->bindings >> binding & 1 : choice == (int)binding;
}

size_t sb_promise_bindings(struct sb_promise *promise, int choice)
{
    size_t count = 0;
    for (enum simrt_binding binding = 0; binding < SIMRT_ALL_BINDINGS; binding++) {
        if (!sb_binding_is_chosen(sb_device_backend(promise->device), choice, binding))
            continue;
        sb_promise_text(promise, "binding", sb_binding_names[binding]);
        count++;
    }
    return count;
}

bool sb_check_shared_size(const char *name, uint64_t bytes, struct sb_error *error)
{
    return bytes % SB_SHARED_GRAIN_BYTES == 0 ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' must be a multiple of 4 KiB, got %" PRIu64, name,
                   bytes);
}

bool sb_sweep_check(const struct sb_sweep *sweep, struct sb_error *error)
{
    return sb_check_size_order(sweep->min_bytes, sweep->max_bytes, error) &&
           sb_check_shared_size("min_size", sweep->min_bytes, error);
}

size_t sb_sweep_promise(const struct sb_sweep *sweep, struct sb_promise *promise)
{
    size_t count = 0;
    for (uint64_t bytes = sweep->min_bytes; bytes <= sweep->max_bytes; bytes *= SB_SIZE_STEP) {
        sb_promise_integer(promise, "size_bytes", bytes);
        count++;
    }
    return count;
}

bool sb_sides_run(struct sb_device *device, size_t threads, sb_sides_work *work, const void *params,
                  struct sb_results *results, struct sb_error *error)
{
    struct sb_sides sides = {
        .owner = device,
        .gpu = sb_device_is_gpu(device) ? device : NULL,
        .params = params,
        .results = results,
    };
    simrt_engine_rest(device->engine);
    bool ok = sb_device_open(&sides.cpu, threads, error) && work(&sides, error);
    sb_device_release(&sides.cpu);
    return ok;
}

struct request {
    size_t threads;
    sb_sides_work *work;
    const void *params;
};

static bool run_on_device(struct sb_device *device, const void *context, struct sb_results *results,
                          struct sb_error *error)
{
    const struct request *request = context;
    return sb_sides_run(device, request->threads, request->work, request->params, results, error);
}

bool sb_sides_run_each(const char *text, size_t threads, sb_sides_work *work, const void *params,
                       struct sb_results *results, struct sb_error *error)
{
    const struct request request = {threads, work, params};
    return sb_devices_run_each(text, 1, run_on_device, &request, results, error) &&
           sb_check_any_measured(results, error);
}

bool sb_check_any_measured(const struct sb_results *results, struct sb_error *error)
{
    SB_JSON_EACH (row, results->rows)
        if (sb_json_get(row, "check"))
            return true;
    return SB_FAIL(error, SB_ERROR_UNSUPPORTED, SB_NOT_APPLICABLE "nothing could be measured: %s",
                   sb_json_get_text(sb_json_first(results->rows), "reason"));
}

bool sb_sides_each_binding(struct sb_sides *sides, int choice,
                           bool (*run)(struct sb_sides *sides, enum simrt_binding binding,
                                       struct sb_error *error),
                           struct sb_error *error)
{
    for (enum simrt_binding binding = 0; binding < SIMRT_ALL_BINDINGS; binding++)
        if (sb_binding_is_chosen(sides->owner->backend, choice, binding) &&
            !run(sides, binding, error))
            return false;
    return true;
}

static bool is_of_device(enum simrt_binding binding)
{
    return binding == SIMRT_DEVICE || binding == SIMRT_USM_DEVICE;
}

uint64_t sb_sides_most_bytes(const struct sb_sides *sides, enum simrt_binding binding)
{
    if (binding != SIMRT_MANAGED && binding != SIMRT_USM_SHARED)
        return UINT64_MAX;
    return sides->max_managed_bytes                           ? sides->max_managed_bytes
           : sides->gpu && sides->gpu->info->uses_host_memory ? UINT64_MAX
                                                              : SB_MAX_MANAGED_BYTES;
}

uint64_t sb_sides_memory_bytes(const struct sb_sides *sides, enum simrt_binding binding)
{
    const struct sb_device *user = is_of_device(binding) && sides->gpu ? sides->gpu : &sides->cpu;
    uint64_t grains = (sb_device_memory_array_bytes(user) - 1) / SB_SHARED_GRAIN_BYTES + 1;
    return grains * SB_SHARED_GRAIN_BYTES;
}

/* Each page lands on the NUMA node of the worker that will use it. */
static bool spread_pages(struct sb_sides *sides, const struct simrt_shared *shared)
{
    struct simrt_error *fault = &sides->owner->fault;
    const struct sb_access_job job = {SB_PLAIN, sb_host_address(shared, fault),
                                      .count = shared->bytes / sizeof(uint64_t)};
    const struct simrt_task task = {.cpu = sb_cpu_access_write, .arguments = &job};
    bool ok = simrt_engine_run(sides->cpu.engine, &task, fault);
    simrt_engine_rest(sides->cpu.engine);
    return ok;
}

/* However small it is, it takes a whole huge page, which has 512 MiB where pages have 64 KiB. */
static bool check_room_for_pages(const struct simrt_shared *shared, struct sb_error *error)
{
    return shared->binding != SIMRT_THP || sb_host_check_room((double)shared->paged_bytes, error);
}

static bool obtain(struct sb_sides *sides, enum simrt_binding binding, uint64_t bytes, bool spreads,
                   struct simrt_shared *shared, struct sb_error *error)
{
    struct sb_device *owner = sides->owner;
    if (!simrt_shared_allocate(shared, owner->engine, binding, bytes, &owner->fault))
        return sb_device_fail(owner, error);
    if (check_room_for_pages(shared, error) && (((!spreads || spread_pages(sides, shared)) &&
                                                 simrt_shared_confirm(shared, &owner->fault)) ||
                                                sb_device_fail(owner, error)))
        return true;
    simrt_shared_release(shared);
    return false;
}

bool sb_sides_allocate(struct sb_sides *sides, enum simrt_binding binding, uint64_t bytes,
                       struct simrt_shared *shared, struct sb_error *error)
{
    *shared = (struct simrt_shared){0};
    /* The runtime would serve it with one of the back end's own. */
    if (binding == SIMRT_PINNED &&
        !sb_binding_is_chosen(sides->owner->backend, SB_ALL_BINDINGS, binding))
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "this back end has no binding of that name");
    if (sides->gpu && bytes > sb_sides_most_bytes(sides, binding))
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "simbench takes at most %s of managed memory; 'max_managed' sets that",
                       sb_format_size(sb_sides_most_bytes(sides, binding)).text);
    /* HugeTLB has a pool of its own, and only a trial shows safely whether a cgroup limits it. */
    const struct sb_device *home = is_of_device(binding) ? sides->owner : &sides->cpu;
    if (binding == SIMRT_HUGETLB ? !obtain(sides, binding, bytes, false, shared, error)
                                 : !sb_device_check_room(home, (double)bytes, error))
        return false;
    simrt_shared_release(shared);
    return obtain(sides, binding, bytes, binding < SIMRT_PINNED, shared, error);
}

bool sb_sides_allocate_flags(struct sb_sides *sides, uint64_t bytes, struct simrt_shared *shared,
                             struct sb_error *error)
{
    return obtain(sides, sides->gpu ? SIMRT_PINNED : SIMRT_PAGEABLE, bytes, !sides->gpu, shared,
                  error);
}

bool sb_sides_reach(struct sb_sides *sides, const struct simrt_shared *shared,
                    enum sb_policy policy, struct sb_device **device, uint64_t **words,
                    struct sb_error *error)
{
    bool on_cpu = sb_policy_is_cpu(policy);
    const char *lack = on_cpu ? sb_cpu_policy_lack(policy) : NULL;
    if (lack)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "%s", lack);
    *device = on_cpu ? &sides->cpu : sides->owner;
    const struct simrt_engine_info *info = (*device)->info;
    if (sb_policy_needs_atomics(policy) && !info->has_system_atomics)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "this device's atomics do not reach the host");
    if (!on_cpu && shared->binding == SIMRT_PINNED && info->pinned_is_for_copies)
        return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                       "this device's kernels cannot use the host's memory while the host does");
    *words = simrt_shared_address(shared, info->backend, &(*device)->fault);
    return (*words && simrt_shared_hand_over(shared, info->backend, &(*device)->fault)) ||
           sb_device_fail(*device, error);
}

cJSON *sb_sides_add_row(const struct sb_sides *sides, enum simrt_binding binding)
{
    cJSON *row = sb_device_add_row(sides->owner, sides->results);
    sb_json_add_string(row, "binding", sb_binding_names[binding]);
    return row;
}

bool sb_row_is_of_gpu_memory(const cJSON *row)
{
    for (enum simrt_binding binding = 0; binding < SIMRT_PINNED; binding++)
        if (strcmp(sb_json_get_text(row, "binding"), sb_binding_names[binding]) == 0)
            return false;
    return true;
}

void sb_row_set_supported(cJSON *row)
{
    sb_json_add_string(row, "status", "supported");
}

void sb_row_set_inconclusive(cJSON *row, const char *reason)
{
    sb_json_add_string(row, "status", "inconclusive");
    sb_json_add_string(row, "reason", reason);
}

bool sb_row_excuse(cJSON *row, const struct sb_error *error)
{
    if (error->kind != SB_ERROR_UNSUPPORTED)
        return false;
    sb_json_add_string(row, "status", "unsupported");
    sb_json_add_string(row, "reason", error->message);
    return true;
}

static void write_reason(const struct sb_results *results, const char *column, const char *reason,
                         FILE *stream)
{
    struct sb_arena arena = {0};
    struct sb_strings values = {0};
    struct sb_text list = {0};
    SB_JSON_EACH (row, results->rows) {
        const char *value = sb_json_get_text(row, column);
        if (strcmp(sb_json_get_text(row, "reason"), reason) == 0 &&
            !sb_strings_contain(&values, value))
            sb_strings_add(&values, value, &arena);
    }
    sb_text_add_list(&list, &values);
    fprintf(stream, "%s: %s\n", sb_text_finish(&list, &arena), reason);
    sb_arena_release(&arena);
}

static void write_reasons(const struct sb_results *results, const char *column, FILE *stream)
{
    struct sb_arena arena = {0};
    struct sb_strings written = {0};
    SB_JSON_EACH (row, results->rows) {
        const char *reason = sb_json_get_string(row, "reason");
        if (!reason || sb_strings_contain(&written, reason))
            continue;
        if (!written.count)
            fputc('\n', stream);
        sb_strings_add(&written, reason, &arena);
        write_reason(results, column, reason, stream);
    }
    sb_arena_release(&arena);
}

void sb_sharing_write_reasons(const struct sb_results *results, FILE *stream)
{
    write_reasons(results, "binding", stream);
}

void sb_sharing_show(const struct sb_results *results, FILE *stream)
{
    sb_show_supported(results, "binding", stream);
}

void sb_show_supported(const struct sb_results *results, const char *column, FILE *stream)
{
    struct sb_results supported = {.columns = results->columns, .rows = sb_json_array()};
    SB_JSON_EACH (row, results->rows)
        if (strcmp(sb_json_get_text(row, "status"), "supported") == 0)
            sb_json_add(supported.rows, NULL, sb_json_copy(row));
    if (sb_json_first(supported.rows))
        sb_results_write_table(&supported, stream);
    sb_results_release(&supported);
    write_reasons(results, column, stream);
}
