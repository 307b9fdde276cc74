#include "cmd/compare_options.h"
#include "cmd/open_options.h"

struct options {
    struct sb_comparison_options comparison;
    struct sb_comparison_output output;
    struct sb_open_settings open;
};

/* An archive of `ab` needs no --cases. */
static bool choose_cases(struct sb_comparison_options *options, struct sb_evidence *evidence,
                         size_t archives, struct sb_error *error)
{
    if (archives == 1 && !options->cases[0] &&
        sb_ab_notes_read(evidence->archive->campaign, &evidence->arena))
        memcpy((void *)options->cases, (const void *)sb_ab_cases, sizeof sb_ab_cases);
    return sb_compare_options_check(options, archives == 2, error);
}

static bool check_usage(const struct options *options, const struct sb_arguments *arguments,
                        struct sb_error *error)
{
    size_t archives = arguments->operands.count;
    if (archives < 1 || archives > 2)
        return SB_FAIL(
            error, SB_ERROR_INPUT,
            "compare takes two archives, or one with --cases; see 'simbench compare --help'");
    return sb_compare_output_check(&options->output, arguments, error) &&
           sb_compare_options_check(&options->comparison, true, error);
}

static int compare(const struct sb_strings *names, struct options *options)
{
    struct sb_opened opened[2] = {0};
    struct sb_evidence evidence[2] = {0};
    struct sb_comparison comparison = {0};
    struct sb_error error;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = sb_open_evidence(&opened[i], &evidence[i], names->items[i], &options->open, &error);
    ok = ok && choose_cases(&options->comparison, evidence, names->count, &error) &&
         sb_comparison_make(&comparison, &evidence[0], &evidence[names->count - 1],
                            &options->comparison, &error) &&
         sb_signals_may_go_on(&error);
    if (ok)
        sb_compare_print(&comparison, &options->output);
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
    struct options options = {.open = SB_OPEN_SETTINGS};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    sb_compare_options_take_pairs(&options.comparison, &argc, argv);
    if (!sb_command_parse_each(&sb_compare_command, argc, argv,
                               (void *[]){&options.comparison, &options.output, &options.open},
                               &arguments, arena, &status))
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
        "missing, incomparable or has too few repetitions, or if nothing was compared. A change "
        "that the host's own could explain is inconclusive; 'simbench ab' rules that out.",
    .example = "simbench compare simbench-results/before simbench-results/after\n"
               "simbench compare simbench-results/pr --cases old new --format markdown",
    .options = {sb_compare_options, sb_compare_output_options, sb_open_options},
    .run = run,
};
