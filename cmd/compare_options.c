#include "cmd/compare_options.h"

#include <string.h>

#define AT(field) .offset = offsetof(struct sb_comparison_options, field)

const struct sb_key sb_compare_options[] = {
    {"threshold", SB_KEY_NUMBER, AT(threshold_percent), .value_name = "PERCENT", .fallback = "2",
     .max = 1e6, .help = "The change that matters, for a metric without a `tolerance`."},
    {"cases", SB_KEY_TEXT, AT(cases[0]), .value_name = "OLD NEW",
     .help =
         "Judge case NEW against case OLD, and no others. One archive may hold both. With a * in "
         "each, as in 'old-*' 'new-*', cases are paired by what it matches."},
    {"platforms", SB_KEY_TEXT, AT(platforms[0]), .value_name = "A B",
     .help = "Pair these two platforms, and no others. One archive may hold both."},
    {"across_hardware", SB_KEY_FLAG, AT(across_hardware),
     .help = "Show the ratio of an incomparable row, still with no verdict."},
    {"allow_missing", SB_KEY_TEXTS, AT(allow_missing), .value_name = "GLOB",
     .help = "Do not fail for missing rows of this case, or of this PLATFORM/CASE/METRIC."},
    {"allow_unjudged", SB_KEY_FLAG, AT(allow_unjudged),
     .help = "Do not fail for rows that are incomparable or have too few repetitions."},
    {"require_settled", SB_KEY_FLAG, AT(require_settled),
     .help = "Fail for every inconclusive row."},
    {0},
};

static const char *take_second(const char *option, int *argc, char **argv)
{
    size_t length = strlen(option);
    for (int i = 1; i < *argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcspn(argv[i], "=") != length || strncmp(argv[i], option, length) != 0)
            continue;
        int at = argv[i][length] ? i + 1 : i + 2;
        if (at >= *argc || *argv[at] == '-')
            return NULL;
        const char *second = argv[at];
        for (--*argc; at <= *argc; at++)
            argv[at] = argv[at + 1];
        return second;
    }
    return NULL;
}

void sb_compare_options_take_pairs(struct sb_comparison_options *options, int *argc, char **argv)
{
    options->cases[1] = take_second("--cases", argc, argv);
    options->platforms[1] = take_second("--platforms", argc, argv);
}

static bool differ(const char *const names[2])
{
    return names[0] && strcmp(names[0], names[1]) != 0;
}

static int count_stars(const char *name)
{
    int count = 0;
    for (; name && *name; name++)
        count += *name == '*';
    return count;
}

bool sb_compare_options_check(const struct sb_comparison_options *options, bool has_baseline,
                              struct sb_error *error)
{
    if (options->cases[0] && !options->cases[1])
        return SB_FAIL(error, SB_ERROR_INPUT, "--cases takes two names: OLD NEW");
    if (count_stars(options->cases[0]) > 1 ||
        count_stars(options->cases[0]) != count_stars(options->cases[1]))
        return SB_FAIL(error, SB_ERROR_INPUT, "--cases takes one * in each name, or in neither");
    if (options->platforms[0] && !options->platforms[1])
        return SB_FAIL(error, SB_ERROR_INPUT, "--platforms takes two names: one in A, one in B");
    if (!has_baseline && !differ(options->cases) && !differ(options->platforms))
        return SB_FAIL(
            error, SB_ERROR_INPUT,
            "a comparison needs two archives, or two different names after --cases or --platforms");
    return true;
}

enum format {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_JSON
};
static const char *const format_names[] = {"text", "markdown", "json", NULL};

#undef AT
#define AT(field) .offset = offsetof(struct sb_comparison_output, field)

const struct sb_key sb_compare_output_options[] = {
    {"format", SB_KEY_CHOICE, AT(format), .choices = format_names, .fallback = "text",
     .help = "What to print; markdown suits a pull request."},
    {"json", SB_KEY_FLAG, AT(json), .help = "Print one JSON document."},
    {"all", SB_KEY_FLAG, AT(all), .help = "Show every row and change, however many there are."},
    {0},
};

bool sb_compare_output_check(const struct sb_comparison_output *output,
                             const struct sb_arguments *arguments, struct sb_error *error)
{
    return !output->json || output->format == FORMAT_JSON ||
           !sb_strings_contain(&arguments->given, "format") ||
           SB_FAIL(error, SB_ERROR_INPUT, "--json and --format %s exclude each other",
                   format_names[output->format]);
}

void sb_compare_print(const struct sb_comparison *comparison,
                      const struct sb_comparison_output *output)
{
    if (output->json || output->format == FORMAT_JSON) {
        sb_command_print_json(sb_comparison_describe(comparison));
        /* Whoever reads the log of a script should learn of these too. */
        for (size_t i = 0; i < comparison->warnings.count; i++)
            fprintf(stderr, "simbench: warning: %s\n", comparison->warnings.items[i]);
    } else if (output->format == FORMAT_MARKDOWN) {
        sb_comparison_write_markdown(comparison, output->all, stdout);
    } else {
        sb_comparison_write_text(comparison, output->all, stdout);
    }
}
