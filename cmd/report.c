#include <string.h>

#include "cmd/compare_options.h"
#include "cmd/open_options.h"
#include "report/formats.h"
#include "report/html/html.h"

enum format {
    TEXT,
    HTML,
    MARKDOWN,
    JUNIT,
    PROMETHEUS,
    HOSTS,
    JSON,
};
static const char *const format_names[] = {"text",       "html",  "markdown", "junit",
                                           "prometheus", "hosts", "json",     NULL};

struct options {
    int format;
    const char *output, *baseline;
    bool fail_on_outlier;
    struct sb_open_settings open;
    struct sb_report_options report;
    struct sb_comparison_options comparison;
};

#define AT(field) .offset = offsetof(struct options, field)

static const struct sb_key report_options[] = {
    {.name = "format",
     .type = SB_KEY_CHOICE,
     AT(format),
     .choices = format_names,
     .fallback = "text",
     .help = "What to write. hosts is a line for each host that did not pass: its name, a tab, and "
             "why."},
    {.name = "output",
     .type = SB_KEY_TEXT,
     AT(output),
     .value_name = "FILE",
     .check = sb_output_check_path,
     .help = "Write to this file, whole or not at all, in place of standard output."},
    {.name = "baseline",
     .type = SB_KEY_TEXT,
     AT(baseline),
     .value_name = "ARCHIVE",
     .check = sb_key_check_path,
     .help = "Also judge the newest archive against this one, as compare does."},
    {.name = "fail_on_outlier",
     .type = SB_KEY_FLAG,
     AT(fail_on_outlier),
     .help = "Exit with 1 if a figure is an outlier or below its floor, or if the verdict is no "
             "pass for another reason."},
    {0},
};

/* The archives on the command line. The evidence points into what was opened. */
struct sources {
    struct sb_opened *opened;
    struct sb_evidence *evidence;
    size_t count;
};

static bool open_sources(struct sources *sources, const struct sb_strings *names,
                         const struct options *options, struct sb_arena *arena,
                         struct sb_error *error)
{
    sources->opened = sb_arena_alloc(arena, names->count, sizeof *sources->opened);
    sources->evidence = sb_arena_alloc(arena, names->count, sizeof *sources->evidence);
    sources->count = names->count;
    for (size_t i = 0; i < names->count; i++)
        if (!sb_output_spares(options->output, names->items[i], arena, error) ||
            !sb_open_evidence(&sources->opened[i], &sources->evidence[i], names->items[i],
                              &options->open, error))
            return false;
    return true;
}

static void release_sources(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        sb_evidence_release(&sources->evidence[i]);
        sb_opened_release(&sources->opened[i]);
    }
}

static bool write_format(const struct sb_report *report, enum format format, FILE *stream,
                         struct sb_error *error)
{
    static void (*const writers[])(const struct sb_report *, FILE *) = {
        [TEXT] = sb_report_write_text,   [MARKDOWN] = sb_report_write_markdown,
        [JUNIT] = sb_report_write_junit, [PROMETHEUS] = sb_report_write_prometheus,
        [HOSTS] = sb_report_write_hosts, [JSON] = sb_report_write_json,
    };
    if (format == HTML)
        return sb_html_write(report, stream, error);
    writers[format](report, stream);
    return true;
}

static bool write_report(const struct sb_report *report, const struct options *options,
                         struct sb_error *error)
{
    struct sb_output output;
    if (!options->output)
        return write_format(report, (enum format)options->format, stdout, error);
    bool ok = sb_output_open(&output, options->output, error) &&
              write_format(report, (enum format)options->format, output.stream, error) &&
              sb_output_commit(&output, SB_BUFFERED, error);
    sb_output_release(&output);
    return ok;
}

/* An option of compare's asks for a comparison. */
static bool compares(const struct options *options, const struct sb_arguments *arguments)
{
    for (const struct sb_key *key = sb_compare_options; key->name; key++)
        if (sb_strings_contain(&arguments->given, key->name))
            return true;
    return options->baseline != NULL;
}

static bool build(struct sb_report *report, struct sources *sources, const struct options *options,
                  struct sb_arguments *arguments, struct sb_arena *arena, struct sb_error *error)
{
    size_t count = arguments->operands.count;
    bool comparing = compares(options, arguments);
    if (!count)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "report needs an ARCHIVE; see 'simbench report --help'");
    if (comparing && !sb_compare_options_check(&options->comparison, options->baseline, error))
        return SB_FAIL_WITHIN(error, "%s", options->baseline ? "report" : "without --baseline");
    if (options->baseline)
        sb_strings_add(&arguments->operands, options->baseline, arena);
    if (!open_sources(sources, &arguments->operands, options, arena, error))
        return false;
    sb_evidence_describe_params(sources->evidence, count);
    sb_report_build(report, sources->evidence, count, &options->report);
    return !comparing ||
           sb_report_compare(report, options->baseline ? &sources->evidence[count] : NULL,
                             &options->comparison, error);
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {.open = SB_OPEN_SETTINGS};
    struct sb_arguments arguments;
    struct sb_error error;
    struct sources sources = {0};
    struct sb_report report = {0};
    int status;
    sb_compare_options_take_pairs(&options.comparison, &argc, argv);
    if (!sb_command_parse_each(
            &sb_report_command, argc, argv,
            (void *[]){&options, &options.report, &options.comparison, &options.open}, &arguments,
            arena, &status))
        return status;
    if (options.output && strcmp(options.output, "-") == 0)
        options.output = NULL;
    if (!build(&report, &sources, &options, &arguments, arena, &error) ||
        !sb_signals_may_go_on(&error) || !write_report(&report, &options, &error)) {
        status = sb_command_fail_or_stop(&error);
    } else if (options.fail_on_outlier && report.verdict > SB_REPORT_UNDECIDED) {
        fprintf(stderr, "simbench: %s\n", report.headline);
        status = SB_EXIT_VERDICT;
    } else {
        status = SB_EXIT_OK;
    }
    sb_report_release(&report);
    release_sources(&sources);
    return status;
}

const struct sb_command sb_report_command = {
    .name = "report",
    .operands = "ARCHIVE...",
    .summary = "Show archives' verdict, failures, outliers and figures",
    .details =
        "Verifies each archive, which is a folder or the URL of a published one, and refuses "
        "one that is altered or unfinished. Each figure is set beside those of other hosts "
        "and GPUs of its model, and beside the floor of a known GPU. Without "
        "--fail-on-outlier it exits with 0 once the report is written, whatever that says.",
    .example = "simbench report simbench-results/nightly\n"
               "simbench report --format html --output fleet.html simbench-results/*\n"
               "simbench report --format hosts simbench-results/acceptance\n"
               "simbench report --latest --fail-on-outlier results/first results/repaired",
    .options = {report_options, sb_report_keys, sb_compare_options, sb_open_options},
    .run = run,
};
