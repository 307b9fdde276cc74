/* The `policy` workload: which binding and policy to use for each direction. It runs `visibility`
 * and `access`, and joins their rows. */
#include <string.h>

#include "workloads/sharing/policy_choice.h"
#include "workloads/sharing/sharing.h"

extern const struct sb_workload sb_access_workload, sb_visibility_workload;

static const char *const basis_names[] = {"guaranteed", "observed", NULL};

enum {
    GUARANTEED,
    BASES = 2,
};

struct params {
    const char *device;
    uint64_t size_bytes;
    int64_t rounds;
    double max_time_s;
};

/* What the two workloads found on one device. */
struct findings {
    struct sb_results cells, rates;
};

static bool check_params(const void *values, struct sb_error *error)
{
    const struct params *params = values;
    return sb_check_shared_size("size", params->size_bytes, error);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = params->device;
    promise->rows_per_device =
        BASES * (size_t)sb_count_directions(sb_device_backend(params->device));
    promise->may_skip = true;
    promise->direction = "from a writer to a reader, through memory that both use";
    promise->result_scope = "kernel";
    promise->timing_boundary = "one pass of writes and one of reads, each timed as by access";
}

/* `settings` holds pairs of a key and its value, and ends with a NULL key. */
static bool run_part(struct sb_device *device, const struct sb_workload *workload,
                     sb_device_work *work, const char *const (*settings)[2],
                     struct sb_results *results, struct sb_error *error)
{
    struct sb_arena *arena = &device->arena;
    void *params = sb_arena_alloc(arena, 1, workload->params_size);
    sb_keys_set_defaults(workload->params, params, arena);
    for (; (*settings)[0]; settings++)
        if (!sb_key_set(sb_keys_find(workload->params, (*settings)[0]), (*settings)[1], params,
                        arena, error))
            return false;
    results->columns = workload->columns;
    return work(device, params, results, error);
}

static bool measure(struct sb_device *device, const struct params *params, struct findings *found,
                    struct sb_error *error)
{
    struct sb_arena *arena = &device->arena;
    const char *label = sb_arena_strdup(arena, sb_device_label(&device->choice).text);
    const char *size = sb_arena_printf(arena, "%llu", (unsigned long long)params->size_bytes);
    const char *const cells[][2] = {
        {"device", label},
        {"rounds", sb_arena_printf(arena, "%lld", (long long)params->rounds)},
        {"max_size", params->size_bytes < 1 << 20 ? size : "1MiB"},
        {"seeds", "1"},
        {NULL, NULL}};
    const char *const rates[][2] = {{"device", label},
                                    {"size", size},
                                    {"max_time", sb_arena_printf(arena, "%f", params->max_time_s)},
                                    {NULL, NULL}};
    return run_part(device, &sb_visibility_workload, sb_visibility_run_on_device, cells,
                    &found->cells, error) &&
           (found->cells.failed || run_part(device, &sb_access_workload, sb_access_run_on_device,
                                            rates, &found->rates, error));
}

/* It stands beside the choice, and never in its place. */
static void add_default(struct sb_device *device, const struct sb_policy_findings *found,
                        enum sb_direction direction, cJSON *row)
{
    cJSON *platform = sb_platform_policies(&device->identity);
    const cJSON *stated =
        sb_policy_default(sb_json_get(platform, "policies"), device->backend, direction);
    if (stated) {
        double gb_per_s = sb_policy_try_default(found, direction, stated);
        sb_json_add_string(row, "default",
                           sb_arena_printf(&device->arena, "%s, written with %s and read with %s",
                                           sb_json_get_text(stated, "binding"),
                                           sb_json_get_text(stated, "write_policy"),
                                           sb_json_get_text(stated, "read_policy")));
        sb_json_add_string(row, "default_source", sb_json_get_text(stated, "source"));
        if (gb_per_s > 0)
            sb_json_add_figure(row, "default_gb_per_s", gb_per_s);
    }
    cJSON_Delete(platform);
}

static void add_row(struct sb_device *device, const struct findings *found,
                    enum sb_direction direction, int basis, struct sb_results *results)
{
    const struct sb_results *wrong = found->cells.failed ? &found->cells : &found->rates;
    const struct sb_policy_findings rows = {device->backend, device->info->uses_host_memory,
                                            sb_lacks_safest_policies(device), found->cells.rows,
                                            found->rates.rows};
    struct sb_text left_out = {0};
    struct sb_error lack;
    cJSON *row = sb_device_add_row(device, results);
    sb_json_add_string(row, "direction", sb_direction_names[direction]);
    sb_json_add_string(row, "basis", basis_names[basis]);
    if (wrong->failed) {
        sb_row_set_supported(row);
        sb_results_set_check(results, row, &wrong->failure);
        return;
    }
    const struct sb_policy_choice best =
        sb_policy_choose(&rows, direction, basis == GUARANTEED, &left_out);
    sb_json_add_string(row, "left_out", left_out.data);
    sb_text_release(&left_out);
    if (basis == GUARANTEED)
        add_default(device, &rows, direction, row);
    if (best.gb_per_s == 0) {
        sb_error_set(&lack, SB_ERROR_UNSUPPORTED,
                     "no binding and policy was both %s to be correct and measured",
                     basis_names[basis]);
        sb_row_excuse(row, &lack);
        return;
    }
    sb_row_set_supported(row);
    sb_json_add_string(row, "binding", sb_binding_names[best.binding]);
    sb_json_add_string(row, "write_policy", sb_policy_names[best.write]);
    sb_json_add_string(row, "read_policy", sb_policy_names[best.read]);
    sb_json_add_figure(row, "write_gb_per_s", best.write_gb_per_s);
    sb_json_add_figure(row, "read_gb_per_s", best.read_gb_per_s);
    sb_json_add_figure(row, "gb_per_s", best.gb_per_s);
    sb_results_set_check(results, row, NULL);
}

static bool run_on_device(struct sb_device *device, const void *params, struct sb_results *results,
                          struct sb_error *error)
{
    struct findings found = {0};
    bool ok = measure(device, params, &found, error);
    for (enum sb_direction direction = 0; ok && direction < sb_count_directions(device->backend);
         direction++)
        for (int basis = 0; basis < BASES; basis++)
            add_row(device, &found, direction, basis, results);
    sb_results_release(&found.cells);
    sb_results_release(&found.rates);
    return ok;
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_devices_run_each(params->device, 1, run_on_device, params, results, error) &&
           sb_check_any_measured(results, error);
}

static void show_default(const cJSON *row, FILE *stream)
{
    double gb_per_s = sb_json_get_number(row, "default_gb_per_s");
    if (!sb_json_get_string(row, "default"))
        return;
    fprintf(stream, "\nThe platform's default for %s on %s is %s.\n  %s\n",
            sb_json_get_text(row, "direction"), sb_json_get_text(row, "device"),
            sb_json_get_text(row, "default"), sb_json_get_text(row, "default_source"));
    if (gb_per_s > 0)
        fprintf(stream, "  It was correct here, at %.4g GB/s.\n", gb_per_s);
    else
        fputs("  This run does not confirm it.\n", stream);
}

static void show_left_out(const cJSON *row, FILE *stream)
{
    const char *rest = sb_json_get_string(row, "left_out");
    if (!rest)
        return;
    fprintf(stream, "\nLeft out of %s on %s:\n", sb_json_get_text(row, "direction"),
            sb_json_get_text(row, "device"));
    for (const char *end; (end = strstr(rest, SB_LEFT_OUT_SEPARATOR)) != NULL;
         rest = end + strlen(SB_LEFT_OUT_SEPARATOR))
        fprintf(stream, "  %.*s\n", (int)(end - rest), rest);
    fprintf(stream, "  %s\n", rest);
}

static void show(const struct sb_results *results, FILE *stream)
{
    sb_show_supported(results, "direction", stream);
    SB_JSON_EACH (row, results->rows) {
        if (strcmp(sb_json_get_text(row, "basis"), basis_names[GUARANTEED]) == 0)
            show_default(row, stream);
        else
            show_left_out(row, stream);
    }
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    {"size", SB_KEY_SIZE, offsetof(struct params, size_bytes),
     .help =
         "The size of the buffer whose rates count, a multiple of 4 KiB. Give that of your data.",
     .fallback = "256MiB", .min = SB_SHARED_GRAIN_BYTES, .max = SB_MAX_SHARED_BYTES},
    {"rounds", SB_KEY_INTEGER, offsetof(struct params, rounds), .neutral = true,
     .help = "Writes that a reader must see, at each size.", .fallback = "20", .min = 1,
     .max = 1e6},
    {"max_time", SB_KEY_DURATION, offsetof(struct params, max_time_s), .neutral = true,
     .help = "Stop sampling each rate after this long, once it has six samples.",
     .fallback = "200ms", .min = 0.001, .max = 60},
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"direction", SB_COLUMN_TEXT, .help = "From the writer to the reader.", .heading = "direction",
     .coordinate = true, .allowed = sb_direction_names},
    {"basis", SB_COLUMN_TEXT,
     .help = "guaranteed if the memory model also promises what was seen; observed if it need not.",
     .heading = "basis", .coordinate = true, .allowed = basis_names},
    {"left_out", SB_COLUMN_TEXT, .help = "Each binding that had no part in the choice, and why.",
     .nullable = true},
    {"default", SB_COLUMN_TEXT, .help = "What the platform's file states, in a guaranteed row.",
     .nullable = true},
    {"default_source", SB_COLUMN_TEXT, .help = "The file's evidence for it.", .nullable = true},
    {"default_gb_per_s", SB_COLUMN_NUMBER,
     .help = "Its rate of writing and then reading, if this run confirms that it is correct.",
     .nullable = true},
    SB_SUPPORT_COLUMNS,
    {"binding", SB_COLUMN_TEXT, .help = "How to get the memory.", .heading = "binding"},
    {"write_policy", SB_COLUMN_TEXT, .help = "How to store.", .heading = "write with"},
    {"read_policy", SB_COLUMN_TEXT, .help = "How to load.", .heading = "read with"},
    {"write_gb_per_s", SB_COLUMN_NUMBER, .help = "The writer's median rate.",
     .heading = "write GB/s"},
    {"read_gb_per_s", SB_COLUMN_NUMBER, .help = "The reader's.", .heading = "read GB/s"},
    {"gb_per_s", SB_COLUMN_NUMBER, .help = "The rate of writing the buffer and then reading it.",
     .heading = "both", .metric = "bandwidth", .unit = "GB/s", .better = "higher"},
    SB_CHECK_COLUMN,
    {0},
};

const struct sb_workload sb_policy_workload = {
    .name = "policy",
    .summary = "The fastest binding and policy that is correct, for each direction",
    .example = "simbench bench policy\n"
               "simbench bench policy --device opencl --size 16MiB",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .show = show,
};
