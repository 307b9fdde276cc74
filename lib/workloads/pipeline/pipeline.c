/* The `pipeline` workload: a collector and a learner, as two processes around a toy simulation. */
#include <sys/mman.h>

#include "base/companion.h"
#include "bench/harness.h"
#include "kernels/pipeline.h"
#include "workloads/pipeline/rows.h"
#include "workloads/pipeline/summary.h"

enum {
    CPU_ENVS = 1 << 10,
    /* A batch should outlast the switch from one process to the other. */
    GPU_ENVS = 1 << 19,
    DURATION_S = 60,
    PROBE_DURATION_S = 2,
};

static bool is_on_cpu(const struct sb_pipeline_params *params)
{
    return !sb_device_names_gpu(params->device);
}

/* Fills in the defaults that depend on other parameters. */
static struct sb_pipeline_params settle(const void *values)
{
    struct sb_pipeline_params params = *(const struct sb_pipeline_params *)values;
    if (!params.envs)
        params.envs = is_on_cpu(&params) ? CPU_ENVS : GPU_ENVS;
    if (!params.threads)
        params.threads = is_on_cpu(&params);
    if (params.duration_s == 0)
        params.duration_s = params.probe ? PROBE_DURATION_S : DURATION_S;
    return params;
}

static bool check_device(const char *text, struct sb_error *error)
{
    return (sb_device_check(text, error) && !sb_device_choose(text).all) ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not one device: write cpu, cuda or cuda:N",
                   sb_excerpt(text).text);
}

static bool check_params(const void *values, struct sb_error *error)
{
    const struct sb_pipeline_params *params = values;
    return !params->threads || is_on_cpu(params) ||
           SB_FAIL(error, SB_ERROR_INPUT, "'threads' applies only to the device cpu");
}

static void promise_summary(const void *values, cJSON *artifacts)
{
    const struct sb_pipeline_params params = settle(values);
    sb_pipeline_summary_promise(&params, artifacts);
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct sb_pipeline_params params = settle(values);
    promise->device = params.device;
    promise->duration_s = params.duration_s;
    promise->direction = "between two processes, within the device's memory";
    promise->add_artifacts = promise_summary;
    sb_pipeline_rows_promise(&params, promise);
}

static bool save_summary(struct sb_output *output, const struct sb_board *board,
                         const struct sb_pipeline_ending *ending, struct sb_error *error)
{
    struct sb_text text = {0};
    cJSON *root = sb_pipeline_summary(board, ending);
    sb_json_print(root, &text);
    fputs(text.data, output->stream);
    sb_text_release(&text);
    cJSON_Delete(root);
    return sb_output_commit(output, SB_BUFFERED, error);
}

/* A failed check is in the results, and no error. */
static bool run_on(struct sb_board *board, struct sb_output *summary, struct sb_results *results,
                   struct sb_error *error)
{
    const struct sb_pipeline_params *params = &board->params;
    struct sb_pipeline_ending ending;
    board->flow.requested = board->flow.ring = (uint64_t)params->ring;
    board->flow.ingress = (uint64_t)params->ingress;
    board->flow.lockstep = params->probe;
    sb_pipeline_supervise(board, results, &ending);
    bool saved =
        ending.error.kind == SB_ERROR_UNSUPPORTED || save_summary(summary, board, &ending, error);
    if (ending.shutdown <= SB_SHUTDOWN_FAILED_CHECK)
        return saved;
    *error = ending.error;
    return false;
}

/* The summary is opened first, so that no run is lost to a mistyped path. */
static bool run(const void *values, struct sb_results *results, struct sb_error *error)
{
    const struct sb_pipeline_params params = settle(values);
    struct sb_output summary;
    if (!sb_output_check_path(params.summary, error) ||
        !sb_output_open(&summary, params.summary, error))
        return SB_FAIL_WITHIN(error, "'summary'");
    struct sb_board *board = sb_companion_share(sizeof *board, error);
    bool ok = board != NULL;
    if (ok) {
        board->params = params;
        ok = run_on(board, &summary, results, error);
        munmap(board, sizeof *board);
    }
    sb_output_release(&summary);
    return ok;
}

#define AT(field) offsetof(struct sb_pipeline_params, field)

static const struct sb_key keys[] = {
    {"device", SB_KEY_TEXT, AT(device), .neutral = true,
     .help = "Where both processes work: cpu, cuda (the first GPU) or cuda:N.",
     .value_name = "DEVICE", .fallback = "cpu", .check = check_device},
    {"duration", SB_KEY_DURATION, AT(duration_s), .neutral = true,
     .help = "How long to collect, between setting up and draining. Without it 1m, or 2s for a "
             "probe.",
     .min = 0.001, .max = 0x1p63},
    {"probe", SB_KEY_FLAG, AT(probe),
     .help = "Run one phase at a time and time each, with no figure for the throughput."},
    {"envs", SB_KEY_INTEGER, AT(envs),
     .help = "Environments in a batch, which takes 512 bytes for each. Without it 1024, or 524288 "
             "on a GPU.",
     .min = 1, .max = 1 << 24},
    {"ring", SB_KEY_INTEGER, AT(ring),
     .help = "Slots of the inference ring, each with its own group of environments.",
     .fallback = "4", .min = 1, .max = SB_FLOW_MAX_SLOTS},
    {"ingress", SB_KEY_INTEGER, AT(ingress), .help = "Batches that the replay ingress can hold.",
     .fallback = "8", .min = 1, .max = SB_FLOW_MAX_SLOTS},
    {"epochs", SB_KEY_INTEGER, AT(epochs),
     .help = "How often the learner reads each batch; enough of them fill the ingress.",
     .fallback = "4", .min = 1, .max = SB_PIPELINE_MAX_EPOCHS},
    {"threads", SB_KEY_INTEGER, AT(threads),
     .help = "For the device cpu: the cores that each process works on. Without it, 1.", .min = 1,
     .max = 65536},
    {"interval", SB_KEY_DURATION, AT(interval_s), .neutral = true,
     .help = "About how long a row lasts.", .fallback = "2s", .min = 0.001, .max = 3600},
    {"hang_timeout", SB_KEY_DURATION, AT(hang_timeout_s), .neutral = true,
     .help = "Give up on a process that has work and finishes none for this long; while setting "
             "up, after 1m at the soonest.",
     .fallback = "2m", .min = 1, .max = 0x1p63},
    {"summary", SB_KEY_TEXT, AT(summary),
     .help = "The JSON file that tells of the queues, the processes and the shutdown.",
     .value_name = "FILE", .fallback = "pipeline-summary.json", .check = sb_key_check_path},
    SB_SEED_KEY(struct sb_pipeline_params),
    {0},
};

const struct sb_workload sb_pipeline_workload = {
    .name = "pipeline",
    .needs = SB_JOINS_PROCESSES,
    .summary = "A collector and a learner process that share queues: the reference soak",
    .example = "simbench bench pipeline --duration 10m --csv pipeline.csv\n"
               "simbench bench pipeline --device cuda --probe\n"
               "simbench soak --duration 1h --stall-timeout 1m -- simbench bench pipeline "
               "--duration 2h",
    .params = keys,
    .params_size = sizeof(struct sb_pipeline_params),
    .columns = sb_pipeline_columns,
    .check = check_params,
    .promise = state_promise,
    .run = run,
    .streams = true,
    .artifact_param = "summary",
};
