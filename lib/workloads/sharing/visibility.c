/* The `visibility` workload: whether a write reaches a reader that is already running. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/grid.h"
#include "core/clock.h"
#include "kernels/cpu/access.h"
#include "workloads/sharing/sharing.h"
#include "workloads/sharing/visibility_cell.h"

#define PATIENCE_S 10.0
/* Managed pages that both sides fault on may be held back for a long time. That must not fail a
 * workload, and a cell that is bound to pass costs nothing by a longer budget. */
#define GUARANTEED_GPU_BUDGET_S 2.0

enum {
    LANE_BYTES = 16 << 10, /* well within a multiprocessor's L1 */
    MAX_TIMEOUTS = 3,
};

static const char *const expectation_names[] = {"pass", "fail", "any", NULL};
static const char *const classification_names[] = {
    "PASS_IMMEDIATE", "PASS_CONVERGED", "FAIL_STABLE", "INCONCLUSIVE", "SKIP", NULL};

struct params {
    const char *device;
    int binding;
    struct sb_sweep sweep;
    int64_t seeds, rounds;
    double budget_s;
};

/* One device's run. */
struct visibility {
    struct sb_sides *sides;
    const struct params *params;
    struct sb_device second; /* the reader from CPU to CPU */
    struct simrt_shared lanes, data, copy;
    unsigned timeouts; /* in this direction */
    bool is_built;
};

struct party {
    struct sb_device *device;
    struct sb_visibility_job job;
};

static const char *policy_name(enum sb_policy policy)
{
    return policy == SB_CONTROL ? "control" : sb_policy_names[policy];
}

static enum sb_direction count_directions(const struct params *params)
{
    return sb_count_directions(sb_device_backend(params->device));
}

static bool check_params(const void *values, struct sb_error *error)
{
    return sb_sweep_check(&((const struct params *)values)->sweep, error);
}

static void forbid(cJSON *rules, const char *const *classifications)
{
    cJSON *list = sb_json_add_array(sb_json_add_object(rules, "classification"), "invalid");
    for (; *classifications; classifications++)
        sb_json_add_string(list, NULL, *classifications);
}

/* An archive is judged by what the readers saw, and not only by the rows' own checks. */
static void add_artifacts(const void *params, cJSON *artifacts)
{
    const char *const passes[] = {"PASS_IMMEDIATE", "PASS_CONVERGED", NULL};
    (void)params;
    forbid(sb_promise_where(artifacts, "expected", (const char *[]){"pass", NULL}),
           (const char *[]){"FAIL_STABLE", NULL});
    forbid(sb_promise_where(artifacts, "policy", (const char *[]){"control", NULL}), passes);
    sb_promise_some(artifacts, "classification", passes);
    cJSON *rules = sb_promise_where(artifacts, "classification",
                                    (const char *[]){"INCONCLUSIVE", "SKIP", NULL});
    sb_json_add_string(sb_json_add_object(rules, "reason"), "type", "string");
    rules = sb_promise_where(artifacts, "classification", (const char *[]){"PASS_CONVERGED", NULL});
    sb_json_add_string(sb_json_add_object(rules, "converged_us"), "type", "number");
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    size_t cells = 0;
    for (enum sb_direction direction = 0; direction < count_directions(params); direction++)
        sb_promise_text(promise, "direction", sb_direction_names[direction]);
    for (enum sb_policy policy = 0; policy <= SB_CONTROL; policy++) {
        size_t before = cells;
        for (enum sb_direction direction = 0; direction < count_directions(params); direction++)
            cells += sb_direction_has(sb_device_backend(params->device), direction, policy);
        if (cells > before)
            sb_promise_text(promise, "policy", policy_name(policy));
    }
    sb_promise_range(promise, "seed", 1, (uint64_t)params->seeds);
    sb_promise_nullable(promise, "check");
    promise->add_artifacts = add_artifacts;
    promise->device = params->device;
    promise->rows_per_device = cells * (size_t)params->seeds *
                               sb_promise_bindings(promise, params->binding) *
                               sb_sweep_promise(&params->sweep, promise);
    promise->direction = "from a running writer to a running reader";
    promise->result_scope = "phase";
    promise->timing_boundary = "on the reader's clock, from the writer's flag to a right read";
}

static double budget_of(const struct params *params, const struct sb_visibility_cell *cell)
{
    bool is_long = cell->direction != SB_CPU_TO_CPU && sb_visibility_expect(cell) == SB_EXPECT_PASS;
    return is_long ? fmax(params->budget_s, GUARANTEED_GPU_BUDGET_S) : params->budget_s;
}

static bool has_clock(const struct sb_device *device)
{
    return device->backend->capabilities & SB_HAS_CLOCK;
}

/* A block for each multiprocessor at most, so that all of them run at once. Only one if it must be
 * told the time. */
static unsigned count_lanes(const struct sb_device *device, uint64_t bytes)
{
    double most = !has_clock(device) ? 1 : fmin(device->info->multiprocessors, SB_MAX_LANES);
    return (unsigned)fmax(1, fmin(most, ceil((double)bytes / LANE_BYTES)));
}

/* Sets all but `other_count`. */
static bool cast(struct visibility *run, const struct sb_visibility_cell *cell, bool writes,
                 struct party *party, struct sb_error *error)
{
    double budget_s = budget_of(run->params, cell);
    struct sb_visibility_job *job = &party->job;
    *job = (struct sb_visibility_job){
        .writes = writes,
        .policy = sb_visibility_policy(run->sides->owner->backend, cell, writes),
        .tells_time = !has_clock(run->sides->owner),
        .count = cell->bytes / sizeof(uint64_t),
        .seed = cell->seed,
        .rounds = (uint32_t)run->params->rounds,
        .budget_ns = (uint64_t)(budget_s * 1e9),
        .patience_ns = (uint64_t)((budget_s + PATIENCE_S) * 1e9),
    };
    job->fenced = job->policy != cell->policy;
    bool reads_copy = (cell->policy == SB_CONTROL) != (getenv(SB_CORRUPT_VARIABLE) != NULL);
    uint64_t *memory = NULL;
    if (!sb_sides_reach(run->sides, !writes && reads_copy ? &run->copy : &run->data, job->policy,
                        &party->device, &job->words, error) ||
        !sb_sides_reach(run->sides, &run->lanes, job->policy, &party->device, &memory, error))
        return false;
    if (!writes && cell->direction == SB_CPU_TO_CPU)
        party->device = &run->second;
    struct sb_visibility_lanes *lanes = (struct sb_visibility_lanes *)memory;
    job->own = writes ? lanes->writers : lanes->readers;
    job->others = writes ? lanes->readers : lanes->writers;
    job->own_count = count_lanes(party->device, cell->bytes);
    return true;
}

static void *on_host(const struct simrt_shared *shared)
{
    return sb_host_address(shared, &(struct simrt_error){0});
}

/* A device gets the data for the whole cell, and the CPU uses it all the same. */
static bool set_stage(const struct visibility *run, const struct sb_visibility_cell *cell,
                      struct sb_error *error)
{
    struct sb_device *owner = run->sides->owner;
    const struct simrt_shared *both[] = {&run->copy, &run->data};
    const struct sb_share all = {0, cell->bytes / sizeof(uint64_t)};
    for (size_t i = 0; i < SB_COUNT(both); i++) {
        if (!sb_hand_to_host(both[i], &owner->fault))
            return sb_device_fail(owner, error);
        sb_cpu_words_write(SB_PLAIN, on_host(both[i]), all, sb_visibility_key(cell->seed, 0));
        if (cell->direction != SB_CPU_TO_CPU &&
            !simrt_shared_hand_over(both[i], owner->info->backend, &owner->fault))
            return sb_device_fail(owner, error);
    }
    struct sb_visibility_lanes *lanes = memset(on_host(&run->lanes), 0, run->lanes.bytes);
    lanes->writers->clock_ns = lanes->readers->clock_ns = (uint64_t)(sb_clock_now_s() * 1e9);
    sb_cpu_fence();
    return true;
}

/* A kernel that is built at its first launch could outlast the CPU's patience. Without rounds, a
 * reader ends at once. */
static bool build_kernel(struct visibility *run, const struct party *party, struct sb_error *error)
{
    if (run->is_built || has_clock(party->device))
        return true;
    struct sb_visibility_job idle = party->job;
    idle.policy = party->device->backend->ordinary.load;
    idle.rounds = 0;
    idle.words = NULL;
    return (run->is_built =
                sb_device_run_kernel(party->device, SB_KERNEL_VISIBILITY, &idle, error));
}

/* Fails with an SB_ERROR_UNSUPPORTED if the host lacks the cell. */
static bool cast_both(struct visibility *run, const struct sb_visibility_cell *cell,
                      struct party *writer, struct party *reader, struct sb_error *error)
{
    if (!cast(run, cell, true, writer, error) || !cast(run, cell, false, reader, error))
        return false;
    writer->job.other_count = reader->job.own_count;
    reader->job.other_count = writer->job.own_count;
    const struct simrt_engine_info *info = run->sides->owner->info;
    bool is_barred = cell->binding == SIMRT_MANAGED
                         ? !info->shares_managed
                         : cell->binding == SIMRT_USM_SHARED && !info->uses_host_memory &&
                               !(info->live_bindings >> SIMRT_USM_SHARED & 1);
    return !is_barred || cell->direction == SB_CPU_TO_CPU ||
           SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                   "the CPU may not touch %s memory while this GPU runs a kernel",
                   sb_binding_names[cell->binding]);
}

static bool is_crowded(const struct visibility *run, const struct sb_visibility_cell *cell)
{
    if (cell->direction == SB_CPU_TO_CPU || cell->is_gpu_a_cpu)
        return run->second.info->cores < 2;
    struct sb_arena arena = {0};
    struct sb_gpu_process *processes = NULL;
    size_t count = 0;
    sb_gpu_processes(run->sides->gpu->throttle.gpu, &processes, &count, &arena);
    sb_arena_release(&arena);
    return count > 1;
}

/* Any failure ends the run: after a kernel that cannot start, the CPU has waited in vain. */
static bool play(struct visibility *run, const struct sb_visibility_cell *cell,
                 const struct party *writer, const struct party *reader,
                 struct sb_visibility_outcome *outcome, struct sb_error *error)
{
    if (run->timeouts >= MAX_TIMEOUTS) {
        *outcome = sb_visibility_forgo(cell);
        return true;
    }
    bool crowded = is_crowded(run, cell);
    const struct party *first = cell->direction == SB_GPU_TO_CPU ? reader : writer;
    const struct party *last = first == reader ? writer : reader;
    if (!build_kernel(run, last, error) || !set_stage(run, cell, error))
        return false;
    const struct simrt_task tasks[] = {
        sb_device_task(first->device, SB_KERNEL_VISIBILITY, &first->job),
        sb_device_task(last->device, SB_KERNEL_VISIBILITY, &last->job),
    };
    if (!sb_devices_run_together(first->device, &tasks[0], last->device, &tasks[1], error))
        return false;
    *outcome = sb_visibility_judge(cell, on_host(&run->lanes), writer->job.own_count,
                                   reader->job.own_count, crowded || is_crowded(run, cell));
    run->timeouts += outcome->timed_out;
    return true;
}

static void add_row(const struct visibility *run, const struct sb_visibility_cell *cell,
                    const struct sb_visibility_outcome *outcome)
{
    cJSON *row = sb_sides_add_row(run->sides, cell->binding);
    sb_json_add_string(row, "direction", sb_direction_names[cell->direction]);
    sb_json_add_string(row, "policy", policy_name(cell->policy));
    sb_json_add_integer(row, "size_bytes", (int64_t)cell->bytes);
    sb_json_add_integer(row, "seed", (int64_t)cell->seed);
    sb_json_add_string(row, "classification", classification_names[outcome->classification]);
    sb_json_add_string(row, "reason", outcome->reason);
    if (outcome->classification == SB_PASS_CONVERGED)
        sb_json_add_figure(row, "converged_us", fmax(1, (double)outcome->converged_ns) / 1e3);
    sb_json_add_integer(row, "rounds_passed", outcome->rounds);
    sb_json_add_figure(row, "budget_us", budget_of(run->params, cell) * 1e6);
    sb_json_add_string(row, "expected", expectation_names[sb_visibility_expect(cell)]);
    struct sb_error failure;
    if (outcome->failed)
        sb_error_set(&failure, SB_ERROR_EVIDENCE, "%s", outcome->reason);
    if (outcome->checked)
        sb_results_set_check(run->sides->results, row, outcome->failed ? &failure : NULL);
}

/* Each policy and seed, on one pair of buffers. */
static bool run_cells(struct visibility *run, struct sb_visibility_cell cell,
                      struct sb_error *error)
{
    bool ready = sb_sides_allocate(run->sides, cell.binding, cell.bytes, &run->data, error) &&
                 sb_sides_allocate(run->sides, cell.binding, cell.bytes, &run->copy, error);
    bool ok = true;
    for (cell.policy = 0; cell.policy <= SB_CONTROL; cell.policy++) {
        if (!sb_direction_has(run->sides->owner->backend, cell.direction, cell.policy))
            continue;
        for (cell.seed = 1; ok && cell.seed <= (uint64_t)run->params->seeds; cell.seed++) {
            struct sb_visibility_outcome outcome = {SB_SKIP, .reason = error->message};
            struct party writer, reader;
            ok = ready && cast_both(run, &cell, &writer, &reader, error)
                     ? play(run, &cell, &writer, &reader, &outcome, error)
                     : error->kind == SB_ERROR_UNSUPPORTED;
            if (ok)
                add_row(run, &cell, &outcome);
        }
    }
    simrt_shared_release(&run->data);
    simrt_shared_release(&run->copy);
    return ok;
}

/* The flags lie in pinned memory. */
static bool is_live(const struct sb_device *gpu, enum simrt_binding binding)
{
    unsigned both = 1U << binding | 1U << SIMRT_PINNED;
    return gpu->backend->capabilities & SB_SHARES_ALL_LIVE ||
           (gpu->info->live_bindings & both) == both;
}

static bool run_direction(struct visibility *run, enum sb_direction direction,
                          struct sb_error *error)
{
    const struct params *params = run->params;
    const struct sb_device *owner = run->sides->owner;
    struct sb_visibility_cell cell = {.direction = direction,
                                      .is_gpu_a_cpu = owner->info->is_cpu,
                                      .lacks_atomics = sb_lacks_safest_policies(owner)};
    run->timeouts = 0;
    for (; cell.binding < SIMRT_ALL_BINDINGS; cell.binding++) {
        if (!sb_binding_is_chosen(owner->backend, params->binding, cell.binding))
            continue;
        cell.is_unpromised = direction != SB_CPU_TO_CPU && !is_live(owner, cell.binding);
        for (cell.bytes = params->sweep.min_bytes; cell.bytes <= params->sweep.max_bytes;
             cell.bytes *= SB_SIZE_STEP)
            if (!run_cells(run, cell, error))
                return false;
    }
    return true;
}

static bool run_on_sides(struct sb_sides *sides, struct sb_error *error)
{
    struct visibility run = {sides, sides->params,
                             .second.reserved_cpus = sides->cpu.info->cores > 1};
    bool ok = sb_device_open(&run.second, 1, error) &&
              sb_sides_allocate_flags(sides, sizeof(struct sb_visibility_lanes), &run.lanes, error);
    for (enum sb_direction direction = 0; ok && direction < count_directions(run.params);
         direction++)
        ok = run_direction(&run, direction, error);
    simrt_shared_release(&run.lanes);
    sb_device_release(&run.second);
    return ok;
}

static bool check_any_passed(const struct params *params, const struct sb_results *results,
                             struct sb_error *error)
{
    /* A stale control alone says nothing about the host, nor do two threads about a GPU. */
    bool needs_gpu = sb_choice_needs_gpu(sb_device_backend(params->device), params->binding);
    const char *reason = NULL, *skipped = NULL;
    SB_JSON_EACH (row, results->rows) {
        const char *classification = sb_json_get_text(row, "classification");
        if (needs_gpu &&
            strcmp(sb_json_get_text(row, "direction"), sb_direction_names[SB_CPU_TO_CPU]) == 0)
            continue;
        if (results->failed || sb_string_starts_with(classification, "PASS"))
            return true;
        if (!reason && strcmp(classification, "INCONCLUSIVE") == 0)
            reason = sb_json_get_text(row, "reason");
        if (!skipped && strcmp(classification, "SKIP") == 0 && sb_row_is_of_gpu_memory(row))
            skipped = sb_json_get_text(row, "reason");
    }
    return SB_FAIL(error, SB_ERROR_UNSUPPORTED, SB_NOT_APPLICABLE "no cell%s passed: %s",
                   needs_gpu ? " with the GPU" : "",
                   reason                 ? reason
                   : needs_gpu && skipped ? skipped
                                          : "all that ran were stale");
}

static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct params *params = values;
    return sb_sides_run_each(params->device, 1, run_on_sides, params, results, error) &&
           check_any_passed(params, results, error);
}

bool sb_visibility_run_on_device(struct sb_device *device, const void *params,
                                 struct sb_results *results, struct sb_error *error)
{
    return sb_sides_run(device, 1, run_on_sides, params, results, error) &&
           sb_check_any_measured(results, error) && check_any_passed(params, results, error);
}

static void show(const struct sb_results *results, FILE *stream)
{
    static const struct sb_grid_mark marks[] = {
        {"PASS_IMMEDIATE", "pass", SB_STYLE_GOOD},
        {"PASS_CONVERGED", "late", SB_STYLE_GOOD},
        {"SKIP", "-", SB_STYLE_PLAIN},
        {"INCONCLUSIVE", "?", SB_STYLE_WARNING},
        {"FAIL_STABLE", "stale", SB_STYLE_WARNING},
        {0},
    };
    sb_grid_write(&(struct sb_grid){"direction", "classification", marks}, results, stream);
    fputs("\npass: PASS_IMMEDIATE  late: PASS_CONVERGED  stale: FAIL_STABLE  ?: INCONCLUSIVE  "
          "-: SKIP\n*: the worst of sizes or seeds that differ  !: a failed check  "
          "The control must be stale.\n",
          stream);
    sb_sharing_write_reasons(results, stream);
}

static const struct sb_key keys[] = {
    SB_DEVICE_KEY(struct params),
    SB_BINDING_KEY(struct params),
    SB_SWEEP_KEYS(struct params, "1MiB", SB_MAX_MANAGED_BYTES),
    {"seeds", SB_KEY_INTEGER, offsetof(struct params, seeds),
     .help = "Run each cell with the seeds from 1 to this.", .fallback = "3", .min = 1, .max = 100},
    {"rounds", SB_KEY_INTEGER, offsetof(struct params, rounds), .help = "Writes in each cell.",
     .fallback = "20", .min = 1, .max = 1e6},
    {"budget", SB_KEY_DURATION, offsetof(struct params, budget_s),
     .help = "How long a reader retries before it calls the data stale.", .fallback = "50ms",
     .min = 0.001, .max = 10},
    {0},
};

static const struct sb_column columns[] = {
    SB_DEVICE_COLUMNS,
    {"direction", SB_COLUMN_TEXT, .help = "From the writer to the reader.", .coordinate = true,
     .allowed = sb_direction_names},
    SB_BINDING_COLUMN,
    {"policy", SB_COLUMN_TEXT, .help = "How the side that has it accessed the data, or control.",
     .coordinate = true},
    {"size_bytes", SB_COLUMN_SIZE, .help = "The size of the data.", .coordinate = true},
    {"seed", SB_COLUMN_INTEGER, .help = "It selected the data.", .coordinate = true},
    {"classification", SB_COLUMN_TEXT, .help = "What the reader saw.",
     .allowed = classification_names},
    {"reason", SB_COLUMN_TEXT, .help = "For SKIP, INCONCLUSIVE and a failed check.",
     .nullable = true},
    {"converged_us", SB_COLUMN_NUMBER,
     .help = "For PASS_CONVERGED: the longest time from the writer's flag to the end of a right "
             "read.",
     .nullable = true},
    {"rounds_passed", SB_COLUMN_INTEGER, .help = "A cell ends at its first stale round."},
    {"budget_us", SB_COLUMN_NUMBER, .help = "How long the reader was allowed to retry."},
    {"expected", SB_COLUMN_TEXT,
     .help = "pass where the memory model guarantees it, fail for the control, or any.",
     .allowed = expectation_names},
    {"check", SB_COLUMN_TEXT, .help = "Whether that came true; empty where nothing was decided.",
     .allowed = sb_check_names, .nullable = true},
    {0},
};

const struct sb_workload sb_visibility_workload = {
    .name = "visibility",
    .summary = "Whether a write reaches a running reader, for each binding and policy",
    .example = "simbench bench visibility\n"
               "simbench bench visibility --device cuda --binding pinned --csv visibility.csv",
    .traits = 1U << SB_TRAIT_VISIBILITY_GRID,
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .show = show,
};
