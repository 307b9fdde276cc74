#include "workloads/pipeline/rows.h"

#include <math.h>

#include "bench/harness.h"
#include "kernels/pipeline.h"

#define WHOLE "all"

static const char *const phase_names[] = {"infer", "simulate", "learn", "check", WHOLE, NULL};

/* Those of a series come before those of a probe. */
const struct sb_column sb_pipeline_columns[] = {
    SB_DEVICE_COLUMNS,
    {"phase", SB_COLUMN_TEXT, .help = "What a probe timed, or " WHOLE " without one.",
     .heading = "phase", .allowed = phase_names, .coordinate = true},
    {"envs", SB_COLUMN_INTEGER, .help = "Environments in a batch.", .heading = "envs"},
    {"elapsed_s", SB_COLUMN_NUMBER,
     .help = "When the row ended. A probe has no column from here to blocked.", .heading = "s"},
    {"span_s", SB_COLUMN_NUMBER, .help = "How long it lasted."},
    {"steps", SB_COLUMN_INTEGER, .help = "Steps of one environment that were checked in it."},
    {"steps_per_s", SB_COLUMN_NUMBER, .help = "Their rate.", .heading = "steps/s",
     .metric = "throughput", .unit = "steps/s", .better = "higher"},
    {"published", SB_COLUMN_INTEGER, .help = "Batches that have entered the ingress so far.",
     .heading = "published"},
    {"released", SB_COLUMN_INTEGER, .help = "Those that were checked, and have left it.",
     .heading = "released"},
    {"high_water", SB_COLUMN_INTEGER, .help = "The most that it has held.",
     .heading = "high water"},
    {"blocked", SB_COLUMN_INTEGER, .help = "Batches that have had to wait because it was full.",
     .heading = "blocked"},
    {"time_us", SB_COLUMN_NUMBER,
     .help = "A phase's median time for one batch. Only a probe has the columns from here to "
             "samples.",
     .heading = "us", .metric = "time", .unit = "us", .better = "lower"},
    SB_SPREAD_COLUMNS("time_us"),
    {"samples", SB_COLUMN_INTEGER, .help = "How many were taken.", .heading = "samples"},
    {"result_scope", SB_COLUMN_TEXT, .help = "end_to_end, or phase for a probe."},
    SB_CHECK_COLUMN,
    {0},
};

const char *sb_pipeline_scope(const struct sb_pipeline_params *params)
{
    return params->probe ? "phase" : "end_to_end";
}

uint64_t sb_pipeline_steps(const struct sb_pipeline_params *params, uint64_t batches)
{
    return batches * (uint64_t)params->envs * SB_PIPELINE_STEPS;
}

void sb_pipeline_describe(const struct sb_seat *seat, cJSON *row)
{
    const struct sb_device device = {.choice = {seat->info.backend, seat->info.device},
                                     .name = *seat->info.name ? seat->info.name : NULL,
                                     .info = &seat->info};
    sb_device_describe(&device, row);
}

static cJSON *start_row(const struct sb_board *board, int phase, cJSON *row)
{
    sb_pipeline_describe(&board->seats[SB_COLLECTOR], row);
    sb_json_add_string(row, "phase", phase_names[phase]);
    sb_json_add_integer(row, "envs", board->params.envs);
    sb_json_add_string(row, "result_scope", sb_pipeline_scope(&board->params));
    return row;
}

/* From where `rows` stands, which it moves on. */
static void add_span(struct sb_pipeline_rows *rows, double elapsed_s, bool passed, cJSON *row)
{
    const struct sb_flow *flow = &rows->board->flow;
    uint64_t released = flow->done[SB_STAGE_LEARN];
    uint64_t steps = sb_pipeline_steps(&rows->board->params, released - rows->released);
    sb_json_add_number(row, "elapsed_s", ceil(elapsed_s * 1e6) / 1e6);
    sb_json_add_figure(row, "span_s", elapsed_s - rows->elapsed_s);
    sb_json_add_integer(row, "steps", (int64_t)steps);
    if (passed)
        sb_json_add_figure(row, "steps_per_s", (double)steps / (elapsed_s - rows->elapsed_s));
    sb_json_add_integer(row, "published", (int64_t)flow->issued[SB_STAGE_SIMULATE]);
    sb_json_add_integer(row, "released", (int64_t)released);
    sb_json_add_integer(row, "high_water", (int64_t)flow->high_water);
    sb_json_add_integer(row, "blocked", (int64_t)flow->blocked);
    rows->elapsed_s = elapsed_s;
    rows->released = released;
}

static bool put_row(const struct sb_pipeline_rows *rows, const cJSON *row, struct sb_error *error)
{
    return rows->results->sink.put_row(rows->results->sink.context, row, error);
}

/* A row that would pass waits for a batch, so that it has a rate. */
static bool put_span(struct sb_pipeline_rows *rows, double elapsed_s, bool passed,
                     struct sb_error *error)
{
    if (passed && rows->board->flow.done[SB_STAGE_LEARN] == rows->released)
        return true;
    cJSON *row = start_row(rows->board, SB_PHASES, sb_json_object());
    add_span(rows, elapsed_s, passed, row);
    sb_json_add_string(row, "check", sb_check_names[!passed]);
    bool ok = put_row(rows, row, error);
    cJSON_Delete(row);
    return ok;
}

/* The drain gets no row of its own, in which batches that were simulated earlier would count. */
bool sb_pipeline_rows_poll(struct sb_pipeline_rows *rows, double elapsed_s, struct sb_error *error)
{
    const struct sb_pipeline_params *params = &rows->board->params;
    return params->probe || rows->board->stopping ||
           elapsed_s < rows->elapsed_s + params->interval_s ||
           elapsed_s > params->duration_s - params->interval_s / 2 ||
           put_span(rows, elapsed_s, true, error);
}

static void set_check(struct sb_results *results, const struct sb_pipeline_ending *ending,
                      cJSON *row)
{
    if (ending->shutdown > SB_SHUTDOWN_FAILED_CHECK)
        sb_json_add_string(row, "check", "unfinished");
    else
        sb_results_set_check(results, row, sb_ending_is_clean(ending) ? NULL : &ending->error);
}

static cJSON *add_phase(const struct sb_pipeline_rows *rows, int phase,
                        const struct sb_pipeline_ending *ending)
{
    cJSON *row = start_row(rows->board, phase, sb_results_add_row(rows->results));
    if (phase < SB_PHASES && sb_ending_is_clean(ending)) {
        const struct sb_samples *samples = &rows->board->phase_s[phase];
        struct sb_timing timing = {.pass_s = sb_samples_summarize(samples)};
        sb_harness_report_time(&timing, 1e6, row, "time_us");
        sb_json_add_integer(row, "samples", (int64_t)samples->count);
    }
    set_check(rows->results, ending, row);
    return row;
}

bool sb_pipeline_rows_finish(struct sb_pipeline_rows *rows, const struct sb_pipeline_ending *ending,
                             struct sb_error *error)
{
    bool passed = sb_ending_is_clean(ending), ok = true;
    bool has_verdict = ending->shutdown <= SB_SHUTDOWN_FAILED_CHECK;
    if (rows->board->params.probe) {
        /* The check cannot tell which phase went wrong. */
        if (!passed) {
            const cJSON *row = add_phase(rows, SB_PHASES, ending);
            return !has_verdict || put_row(rows, row, error);
        }
        for (int phase = 0; ok && phase < SB_PHASES; phase++)
            ok = put_row(rows, add_phase(rows, phase, ending), error);
        return ok;
    }
    struct sb_pipeline_rows whole = {.board = rows->board};
    add_span(&whole, ending->elapsed_s, passed, add_phase(rows, SB_PHASES, ending));
    return !has_verdict || put_span(rows, ending->elapsed_s, passed, error);
}

void sb_pipeline_rows_promise(const struct sb_pipeline_params *params, struct sb_promise *promise)
{
    for (int phase = 0; phase <= SB_PHASES; phase++)
        if ((phase < SB_PHASES) == params->probe)
            sb_promise_text(promise, "phase", phase_names[phase]);
    sb_promise_integer(promise, "envs", (uint64_t)params->envs);
    promise->result_scope = sb_pipeline_scope(params);
    promise->is_series = !params->probe;
    promise->rows_per_device = params->probe ? SB_PHASES : 1;
    if (params->probe) {
        sb_promise_absent(promise, sb_pipeline_columns, "elapsed_s", "blocked");
        promise->timing_boundary = "one phase of one batch while all else rests: a kernel on the "
                                   "device's clock, and the check on the host's";
    } else {
        sb_promise_absent(promise, sb_pipeline_columns, "time_us", "samples");
        sb_promise_range(promise, "high_water", 1, (uint64_t)params->ingress);
        promise->timing_boundary = "the host's clock over a whole row, in which a step counts once "
                                   "the learner has checked it";
    }
}
