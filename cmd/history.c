#include "cmd/open_history.h"

enum format {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_JSON,
    FORMAT_CSV,
};
static const char *const format_names[] = {"text", "markdown", "json", "csv", NULL};

struct options {
    int format;
    double threshold_percent;
    bool all;
    struct sb_open_settings open;
};

#define AT(field) .offset = offsetof(struct options, field)

static const struct sb_key history_options[] = {
    {"format", SB_KEY_CHOICE, AT(format), .choices = format_names, .fallback = "text",
     .help = "What to print; csv is a table of every value."},
    {"threshold", SB_KEY_NUMBER, AT(threshold_percent), .value_name = "PERCENT", .fallback = "2",
     .max = 1e6, .help = "The change that matters, for a metric without a `tolerance`."},
    {"all", SB_KEY_FLAG, AT(all), .help = "Show every change and note, however many there are."},
    {0},
};

static void print(const struct sb_history *history, const struct options *options)
{
    if (options->format == FORMAT_TEXT) {
        sb_history_write_text(history, options->all, stdout);
    } else if (options->format == FORMAT_MARKDOWN) {
        sb_history_write_markdown(history, options->all, stdout);
    } else if (options->format == FORMAT_JSON) {
        sb_command_print_json(sb_history_describe(history));
    } else {
        struct sb_text summary = {0};
        sb_history_write_csv(history, stdout);
        sb_history_add_summary(history, &summary);
        if (history->verdict != SB_HISTORY_PASSED) /* the table does not explain the exit status */
            fprintf(stderr, "simbench: %s\n", summary.data);
        sb_text_release(&summary);
    }
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {.open = SB_OPEN_SETTINGS};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(&sb_history_command, argc, argv, (void *[]){&options, &options.open},
                               &arguments, arena, &status))
        return status;
    options.open.keeps_records = true;
    struct sb_history history = {.threshold_percent = options.threshold_percent};
    bool ok = arguments.operands.count
                  ? sb_open_history(&history, &arguments.operands, &options.open, &error)
                  : SB_FAIL(&error, SB_ERROR_INPUT,
                            "history needs an ARCHIVE of each run; see 'simbench history --help'");
    if (ok) {
        sb_history_judge(&history);
        print(&history, &options);
    }
    status = !ok                                    ? sb_command_fail_or_stop(&error)
             : history.verdict == SB_HISTORY_PASSED ? SB_EXIT_OK
                                                    : SB_EXIT_VERDICT;
    sb_history_release(&history);
    return status;
}

const struct sb_command sb_history_command = {
    .name = "history",
    .operands = "ARCHIVE...",
    .summary = "Find steps and slow creep over a series of archives",
    .details =
        "Verifies each archive, which is a folder or a URL, and follows every figure through "
        "them in the order in which they ran. It names the run and the commits at which each "
        "change began. One bad run is no change, and neither is other hardware. It exits with 1 "
        "if a figure now stands worse than before, or if no figure has 4 comparable runs.",
    .example = "simbench history simbench-results/night-*\n"
               "simbench history --format csv simbench-results/night-* > nights.csv",
    .options = {history_options, sb_open_options},
    .run = run,
};
