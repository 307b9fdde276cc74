/* simbench bench: runs one built-in workload in this process. */
#include <string.h>
#include <unistd.h>

#include "base/signals.h"
#include "bench/series.h"
#include "cmd/hang_guard.h"
#include "cmd/reference.h"
#include "core/topology.h"
#include "workloads/list.h"

struct options {
    const char *csv;
    bool list, json;
};

static const struct sb_key output_keys[] = {
    {"csv", SB_KEY_TEXT, offsetof(struct options, csv),
     .help = "Also write the rows, with every column, to this file; - prints them in place of the "
             "table.",
     .value_name = "FILE"},
    {0},
};

static const struct sb_key list_keys[] = {
    {"list", SB_KEY_FLAG, offsetof(struct options, list), .help = "Name the workloads."},
    {"json", SB_KEY_FLAG, offsetof(struct options, json),
     .help = "With --list, print their parameters and columns as JSON."},
    {0},
};

static void print_workloads(const char *indent)
{
    size_t width = 0;
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        if (strlen((*workload)->name) > width)
            width = strlen((*workload)->name);
    for (const struct sb_workload *const *workload = sb_workloads; *workload; workload++)
        printf("%s%-*s  %s\n", indent, (int)width, (*workload)->name, (*workload)->summary);
}

static int run_without_workload(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse(&sb_bench_command, argc, argv, &options, &arguments, arena, &status)) {
        if (status == SB_EXIT_OK) {
            puts("\nWorkloads:");
            print_workloads("  ");
        }
        return status;
    }
    if (!options.list || options.csv || arguments.operands.count) {
        sb_error_set(&error, SB_ERROR_INPUT,
                     "write 'bench WORKLOAD [OPTION]...', or 'bench --list [--json]' to see them");
        return sb_command_fail(&error);
    }
    if (options.json)
        sb_command_print_json(sb_workloads_list());
    else
        print_workloads("");
    return SB_EXIT_OK;
}

/* Before the run, so that no measurement is lost to a mistyped path. */
static bool open_csv(const char *path, struct sb_output *csv, struct sb_error *error)
{
    if (!sb_output_check_path(path, error))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "--csv: '%s' is not a plain file; - names standard output", path);
    return sb_output_open(csv, path, error);
}

/* Where the rows go. */
struct destination {
    const struct sb_column *columns;
    const char *path;
    struct sb_output file; /* appears when it is committed */
    FILE *stream;          /* standard output, or that file while a time series grows in it */
    bool has_header;
};

/* The first row of a time series puts the file in place, and each is flushed. */
static bool write_row(struct destination *csv, const cJSON *row, struct sb_error *error)
{
    if (!csv->stream && !sb_output_commit(&csv->file, SB_BUFFERED, error))
        return false;
    if (!csv->stream && !(csv->stream = fopen(csv->path, "ae")))
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot open '%s'", csv->path);
    if (!csv->has_header)
        sb_row_write_csv(csv->columns, NULL, csv->stream);
    csv->has_header = true;
    sb_row_write_csv(csv->columns, row, csv->stream);
    return (fflush(csv->stream) == 0 && !ferror(csv->stream)) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write a row to '%s'", csv->path);
}

static bool put_row(void *context, const cJSON *row, struct sb_error *error)
{
    struct destination *csv = context;
    sb_hang_guard_pause();
    bool ok = !csv->path || write_row(csv, row, error);
    sb_hang_guard_feed();
    return ok;
}

static void say(void *context, const char *line)
{
    (void)context;
    sb_hang_guard_pause();
    fprintf(stderr, "%s\n", line);
    sb_hang_guard_feed();
}

static bool uses_sink(const struct sb_workload *workload)
{
    return workload->series || workload->streams;
}

static bool run_guarded(const struct sb_workload *workload, const void *params,
                        struct sb_results *results, struct sb_error *error)
{
    if (!sb_workload_check_backend(workload, params, error))
        return false;
    if (uses_sink(workload))
        sb_signals_catch();
    if (workload->series && !sb_hang_guard_start(sb_series_quiet_limit_s(params), error))
        return false;
    bool ran = workload->run(params, results, error);
    sb_hang_guard_pause();
    return ran;
}

static bool finish_csv(struct destination *csv, const struct sb_workload *workload,
                       const struct sb_results *results, struct sb_error *error)
{
    if (uses_sink(workload))
        return !csv->stream || csv->stream == stdout || fclose(csv->stream) == 0 ||
               SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", csv->path);
    if (!results->rows || !csv->path)
        return true;
    sb_results_write_csv(results, csv->stream ? csv->stream : csv->file.stream);
    return csv->stream || sb_output_commit(&csv->file, SB_BUFFERED, error);
}

static int measure(const struct sb_workload *workload, const void *params, const char *csv_path)
{
    struct destination csv = {workload->columns, .path = csv_path};
    struct sb_results results = {.columns = workload->columns, .sink = {&csv, put_row, say}};
    struct sb_error error, csv_error;
    if (csv_path && strcmp(csv_path, "-") == 0)
        csv.stream = stdout;
    else if (csv_path && !open_csv(csv_path, &csv.file, &error))
        return sb_command_fail(&error);

    bool ran = run_guarded(workload, params, &results, &error);
    if (results.rows && csv.stream != stdout)
        (workload->show ? workload->show : sb_results_write_table)(&results, stdout);
    bool saved = finish_csv(&csv, workload, &results, &csv_error);
    fflush(stdout);
    int stop = sb_signals_stop_request(), status = stop ? SB_EXIT_SIGNAL + stop : SB_EXIT_OK;
    if (!ran)
        status = sb_command_fail(&error);
    if (!saved)
        status = sb_command_fail(&csv_error);
    /* Last, so that a device which is unsupported cannot hide one that gave a wrong answer. */
    if (results.failed)
        status = sb_command_fail(&results.failure);
    sb_output_release(&csv.file);
    if (results.abandoned)
        _exit(status);
    sb_results_release(&results);
    sb_hang_guard_feed(); /* CUDA's exit handlers are still to come */
    return status;
}

struct sb_command sb_bench_topic(const struct sb_workload *workload, struct sb_arena *arena)
{
    return (struct sb_command){
        .name = sb_arena_printf(arena, "bench %s", workload->name),
        .summary = workload->summary,
        .details = sb_arena_printf(arena, "%s.", workload->summary),
        .example = workload->example,
        .options = {workload->params, output_keys},
    };
}

static const char *text_of(const struct sb_key *key, const void *params)
{
    return *(const char *const *)((const char *)params + key->offset);
}

static bool check_apart(const char *written, const char *other, struct sb_arena *arena,
                        struct sb_error *error)
{
    return !written || !other || !sb_output_replaces(written, other, arena) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "to write '%s' would replace '%s'; give each file a name of its own",
                   sb_excerpt(written).text, sb_excerpt(other).text);
}

/* Neither the rows nor the workload's artifact may replace another file of the run. */
static bool check_files(const struct sb_workload *workload, const void *params, const char *csv,
                        struct sb_arena *arena, struct sb_error *error)
{
    const struct sb_key *artifact =
        workload->artifact_param ? sb_keys_find(workload->params, workload->artifact_param) : NULL;
    if (csv && strcmp(csv, "-") == 0)
        csv = NULL;
    for (const struct sb_key *key = workload->params; key->name; key++) {
        const char *path = key->check == sb_key_check_path ? text_of(key, params) : NULL;
        if (!check_apart(csv, path, arena, error) ||
            (artifact &&
             !check_apart(text_of(artifact, params), key == artifact ? csv : path, arena, error)))
            return false;
    }
    return true;
}

static int run_workload(const struct sb_workload *workload, int argc, char **argv,
                        struct sb_arena *arena)
{
    struct options options = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    void *params = sb_arena_alloc(arena, 1, workload->params_size);
    const struct sb_option_group groups[] = {{workload->params, params}, {output_keys, &options}};
    bool ok = sb_options_parse(groups, SB_COUNT(groups), argc, argv, &arguments, arena, &error);
    if (ok && arguments.help) {
        struct sb_command topic = sb_bench_topic(workload, arena);
        sb_command_print_help(&topic);
        return SB_EXIT_OK;
    }
    if (ok && arguments.operands.count)
        ok = SB_FAIL(&error, SB_ERROR_INPUT, "unexpected argument '%s'",
                     sb_excerpt(arguments.operands.items[0]).text);
    if (ok && sb_workload_check(workload, params, &error) &&
        check_files(workload, params, options.csv, arena, &error))
        return measure(workload, params, options.csv);
    int status = sb_command_fail(&error);
    fprintf(stderr, "See 'simbench bench %s --help'.\n", workload->name);
    return status;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    if (argc < 2 || argv[1][0] == '-')
        return run_without_workload(argc, argv, arena);
    struct sb_error error;
    sb_topology_bar_plugins();
    const struct sb_workload *workload = sb_workload_find(argv[1], &error);
    return workload ? run_workload(workload, argc - 1, argv + 1, arena) : sb_command_fail(&error);
}

const struct sb_command sb_bench_command = {
    .name = "bench",
    .operands = "[WORKLOAD [--PARAM VALUE]...]",
    .summary = "Run one built-in workload",
    .details = "Runs a built-in workload in this process and prints a table. It exits with 1 if a "
               "result is wrong, and with 77 if this host cannot run the workload as asked. "
               "'simbench bench WORKLOAD --help' explains the parameters.",
    .example = "simbench bench --list\n"
               "simbench bench stream --kernel triad --csv triad.csv\n"
               "simbench bench latency --device cuda\n"
               "simbench bench burn --duration 1h --csv burn.csv",
    .options = {list_keys, output_keys},
    .run = run,
};
