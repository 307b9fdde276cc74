#include "cmd/compare_options.h"
#include "cmd/open_archive.h"

enum format {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_JSON
};
static const char *const format_names[] = {"text", "markdown", "json", NULL};

struct options {
    struct sb_comparison_options comparison;
    int format;
    bool json, all;
    struct sb_open_settings open;
};

#define AT(field) .offset = offsetof(struct options, field)

static const struct sb_key output_options[] = {
    {"format", SB_KEY_CHOICE, AT(format), .choices = format_names, .fallback = "text",
     .help = "What to print; markdown suits a pull request."},
    {"json", SB_KEY_FLAG, AT(json), .help = "Print one JSON document."},
    {"all", SB_KEY_FLAG, AT(all), .help = "Show every row and change, however many there are."},
    {0},
};

static bool check_usage(const struct options *options, const struct sb_arguments *arguments,
                        struct sb_error *error)
{
    size_t archives = arguments->operands.count;
    if (options->json && options->format != FORMAT_JSON &&
        sb_strings_contain(&arguments->given, "format"))
        return SB_FAIL(error, SB_ERROR_INPUT, "--json and --format %s exclude each other",
                       format_names[options->format]);
    if (archives < 1 || archives > 2)
        return SB_FAIL(
            error, SB_ERROR_INPUT,
            "compare takes two archives, or one with --cases; see 'simbench compare --help'");
    return sb_compare_options_check(&options->comparison, archives == 2, error);
}

static void print(const struct sb_comparison *comparison, const struct options *options)
{
    if (options->json || options->format == FORMAT_JSON) {
        sb_command_print_json(sb_comparison_describe(comparison));
        /* Whoever reads the log of a script should learn of these too. */
        for (size_t i = 0; i < comparison->warnings.count; i++)
            fprintf(stderr, "simbench: warning: %s\n", comparison->warnings.items[i]);
    } else if (options->format == FORMAT_MARKDOWN) {
        sb_comparison_write_markdown(comparison, options->all, stdout);
    } else {
        sb_comparison_write_text(comparison, options->all, stdout);
    }
}

static int compare(const struct sb_strings *names, const struct options *options)
{
    struct sb_opened opened[2] = {0};
    struct sb_evidence evidence[2] = {0};
    struct sb_comparison comparison = {0};
    struct sb_error error;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = sb_open_evidence(&opened[i], &evidence[i], names->items[i], &options->open, &error);
    ok = ok &&
         sb_comparison_make(&comparison, &evidence[0], &evidence[names->count - 1],
                            &options->comparison, &error) &&
         sb_command_may_go_on(&error);
    if (ok)
        print(&comparison, options);
    int status = !ok                 ? sb_command_fail_or_stop(&error)
                 : comparison.passed ? SB_EXIT_OK
                                     : SB_EXIT_VERDICT;
    sb_comparison_release(&comparison);
    for (size_t i = 0; i < SB_COUNT(opened); i++) {
        sb_evidence_release(&evidence[i]);
        sb_opened_release(&opened[i]);
    }
    return status;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options options = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    sb_compare_options_take_pairs(&options.comparison, &argc, argv);
    if (!sb_command_parse_each(&sb_compare_command, argc, argv,
                               (void *[]){&options.comparison, &options, &options.open}, &arguments,
                               arena, &status))
        return status;
    if (!check_usage(&options, &arguments, &error))
        return sb_command_fail(&error);
    return compare(&arguments.operands, &options);
}

const struct sb_command sb_compare_command = {
    .name = "compare",
    .operands = "ARCHIVE [ARCHIVE]",
    .summary = "Judge an archive against a baseline, or one case against another",
    .details =
        "Verifies the baseline A and then B, each a folder or a URL, and gives every figure's "
        "ratio of B to A with its 95% interval and a verdict. A repetition is the unit of "
        "evidence, so run with --repetitions 10 or so. It exits with 1 if a row is regressed, "
        "missing, incomparable or has too few repetitions, or if nothing was compared. A shared "
        "host drifts between campaigns: there, run both versions as two cases of one campaign, "
        "and give --cases.",
    .example = "simbench compare simbench-results/before simbench-results/after\n"
               "simbench compare simbench-results/pr --cases old new --format markdown",
    .options = {sb_compare_options, output_options, sb_open_options},
    .run = run,
};
