#include "compare/ab/ab.h"

#include <math.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/units.h"
#include "cmd/compare_options.h"
#include "cmd/launch.h"
#include "cmd/open_options.h"
#include "compare/ab/own_files.h"
#include "compare/ab/words.h"

#define LOGGED_PROGRESS_S 10.0

enum {
    /* What `git bisect run` needs to be told, since it takes any other failure for a bad commit. */
    BISECT_SKIP = 125,
    BISECT_ABORT = 128,
};

struct options {
    struct sb_ab_settings ab;
    bool shell;
    const char *git;
    struct sb_strings build;
    struct sb_campaign_options campaign;
    struct sb_comparison_options comparison;
    struct sb_comparison_output output;
};

#define AT(field) .offset = offsetof(struct options, field)

static const struct sb_key ab_options[] = {
    {"shell", SB_KEY_FLAG, AT(shell),
     .help = "Run the commands in a shell, for pipes and variables."},
    {"warmup", SB_KEY_INTEGER, AT(ab.warmup), .fallback = "1", .max = SB_MAX_REPETITIONS,
     .help = "Runs of each command that are not measured."},
    {"before_each", SB_KEY_COMMAND, AT(ab.before_each),
     .help = "A shell command to run before each run, outside its time."},
    {"max_time", SB_KEY_DURATION, AT(ab.max_time_s), .fallback = "1m", .min = 0.001, .max = 0x1p63,
     .help = "Stop by then, even if the answer is not settled. No one run may take longer."},
    {"reader", SB_KEY_TEXT, AT(ab.reader), .value_name = "NAME", .check = sb_reader_check_name,
     .help = "Judge the figures that the commands print, in place of their time and memory."},
    {"git", SB_KEY_TEXT, AT(git), .value_name = "OLD[..NEW]",
     .help = "Run one command in checkouts of two versions. NEW is by default the working tree."},
    {"build", SB_KEY_COMMAND, AT(build),
     .help = "With --git: a shell command that builds each checkout."},
    {"seed", SB_KEY_INTEGER, AT(ab.seed), .max = INT32_MAX,
     .help = "Gives the order of the runs: by default a new one each time."},
    {0},
};

static bool check_usage(struct options *options, const struct sb_arguments *arguments,
                        struct sb_arena *arena, struct sb_error *error)
{
    if (options->git && arguments->operands.count != 1)
        return SB_FAIL(error, SB_ERROR_INPUT, "ab --git takes one command, in quotes");
    if (!options->git && arguments->operands.count != 2)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "ab takes two commands, each in quotes; see 'simbench ab --help'");
    if (!options->git && options->build.count)
        return SB_FAIL(error, SB_ERROR_INPUT, "--build needs --git");
    if (options->comparison.cases[0] || options->comparison.platforms[0])
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "ab compares its two commands; leave out --cases and --platforms");
    const char *run_id = options->campaign.request.run_id;
    if (run_id && sb_path_exists(sb_path_join(options->campaign.output, run_id, arena)))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the archive '%s' already exists; choose another --run-id, or none", run_id);
    return sb_compare_output_check(&options->output, arguments, error);
}

static bool read_commands(struct options *options, const struct sb_strings *lines,
                          struct sb_arena *arena, struct sb_error *error)
{
    bool has_pipes = strchr(lines->items[0], '|') || strchr(lines->items[lines->count - 1], '|');
    for (size_t i = 0; i < 2; i++) {
        struct sb_ab_side *side = &options->ab.sides[i];
        const char *line = lines->items[options->git ? 0 : i];
        if (options->shell && line[strspn(line, " \t\r\n")])
            sb_words_for_shell(line, has_pipes, &side->command, arena);
        if (!side->command.count && !sb_words_split(line, &side->command, arena, error))
            return SB_FAIL_WITHIN(error, "the command '%s'", sb_excerpt(line).text);
        side->cwd = ".";
        const char *program = side->command.items[0];
        if (!options->git && !options->ab.before_each.count &&
            !sb_program_find(program, NULL, NULL, arena))
            return SB_FAIL(error, SB_ERROR_INPUT, "there is no program '%s' to run%s",
                           sb_excerpt(program).text,
                           strpbrk(program, "=$~*") || !strcmp(program, "cd")
                               ? "; without --shell, no shell reads the command"
                               : "");
    }
    return true;
}

static bool prepare_versions(struct sb_checkouts *checkouts, struct options *options,
                             struct sb_error *error)
{
    sb_signals_catch();
    if (!sb_checkouts_make(checkouts, options->git, error) ||
        !sb_checkouts_check_command(checkouts, &options->build, error))
        return SB_FAIL_WITHIN(error, "--git");
    for (size_t i = 0; i < 2; i++) {
        const struct sb_checkout *checkout = &checkouts->sides[i];
        options->ab.sides[i].cwd = checkout->cwd;
        options->ab.sides[i].version = checkout->version;
        if (!options->build.count)
            continue;
        fprintf(stderr, "Building %s\n", sb_excerpt(checkout->version).text);
        if (!sb_checkout_build(checkout, &options->build, error))
            return false;
    }
    return sb_checkouts_check_command(checkouts, &options->ab.sides[0].command, error);
}

struct progress {
    bool is_live, is_shown;
    double next_s;
};

/* A terminal has one line that changes, and a log gets one now and then. */
static void show_progress(void *context, size_t pairs, double elapsed_s, double ratio)
{
    struct progress *progress = context;
    char so_far[48] = "";
    if (elapsed_s < progress->next_s)
        return;
    progress->next_s = elapsed_s + (progress->is_live ? 0.1 : LOGGED_PROGRESS_S);
    progress->is_shown = progress->is_live;
    if (isfinite(ratio))
        snprintf(so_far, sizeof so_far, ", B/A about %.3f so far", ratio);
    fprintf(stderr, "%s%.0f s: %zu pairs of runs%s%s", progress->is_live ? "\r" : "", elapsed_s,
            pairs, so_far, progress->is_live ? "\033[K" : "\n");
}

/* Returns whether a command failed, or none ran. */
static bool tell_failures(const struct sb_host_evidence *host)
{
    bool has_failed = false;
    for (size_t i = 0; i < host->case_count; i++)
        has_failed |= sb_statuses[host->cases[i].worst->status].class == SB_CLASS_FAILED;
    for (size_t i = 0; i < host->case_count; i++) {
        const struct sb_repetition *worst = host->cases[i].worst;
        if (has_failed ? sb_statuses[worst->status].class != SB_CLASS_FAILED
                       : host->cases[i].figure_count > 0)
            continue;
        struct sb_text reason = {0};
        sb_text_add_printable(&reason, worst->reason, strlen(worst->reason));
        bool is_slow = worst->status == SB_FAIL_TIMEOUT ||
                       (worst->status == SB_NOT_RUN && !sb_signals_stop_request());
        fprintf(stderr, "simbench: %s %s: %s%s\n",
                strcmp(host->cases[i].id, *sb_ab_cases) ? "B" : "A",
                has_failed ? "failed" : "was not measured", sb_text_string(&reason),
                is_slow ? "; raise --max-time" : "");
        sb_text_release(&reason);
        if (!has_failed)
            return true;
    }
    return has_failed;
}

/* A bisection must not take a commit for good, or for bad, that was not shown to be. On a busy host
 * it is enough for good that CPU time is settled, and that nothing looks worse. */
static bool leaves_commit_open(const struct sb_comparison *comparison)
{
    bool is_open = !comparison->passed, has_settled = false;
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct sb_comparison_row *row = &comparison->rows[i];
        double worse = row->higher_is_better ? 1 - row->estimate.ratio : row->estimate.ratio - 1;
        bool is_settled = row->verdict != SB_COMPARISON_INCONCLUSIVE || row->estimate.is_no_worse;
        if (row->only_explains || !row->a)
            continue;
        if (row->verdict == SB_COMPARISON_REGRESSED)
            return false;
        is_open |= !is_settled && 100 * worse > row->threshold_percent;
        has_settled |= is_settled && row->a->measure != &sb_measures[SB_MAX_RSS];
    }
    return is_open || !has_settled;
}

static int conclude(const struct sb_archive *archive, const struct sb_tally *tally,
                    struct options *options, bool is_bisecting)
{
    struct sb_evidence evidence;
    struct sb_comparison comparison = {0};
    struct sb_error error;
    int status;
    memcpy((void *)options->comparison.cases, (const void *)sb_ab_cases, sizeof sb_ab_cases);
    if (sb_evidence_read(&evidence, archive->path, archive, tally, &error) &&
        sb_comparison_make(&comparison, &evidence, &evidence, &options->comparison, &error)) {
        bool has_failed = tell_failures(evidence.hosts);
        if (has_failed)
            fprintf(stderr, "Archive: %s\n", sb_excerpt(archive->path).text);
        if (!has_failed || options->output.json || options->output.format)
            sb_compare_print(&comparison, &options->output);
        status = sb_signals_stop_request() ? SB_EXIT_SIGNAL + sb_signals_stop_request()
                 : is_bisecting && (has_failed || leaves_commit_open(&comparison)) ? BISECT_SKIP
                 : comparison.passed && !has_failed                                ? SB_EXIT_OK
                                                    : SB_EXIT_VERDICT;
    } else {
        status = sb_command_fail(&error);
    }
    sb_comparison_release(&comparison);
    sb_evidence_release(&evidence);
    return status;
}

static int measure(struct options *options, bool is_bisecting, struct sb_arena *arena)
{
    struct progress progress = {.is_live = isatty(STDERR_FILENO)};
    struct sb_ab_settings settings = options->ab;
    struct sb_manifest manifest;
    struct sb_archive archive;
    struct sb_tally tally;
    struct sb_error error;
    settings.threshold_percent = options->comparison.threshold_percent;
    settings.require_settled = options->comparison.require_settled;
    settings.on_progress = show_progress;
    settings.context = &progress;
    progress.next_s = progress.is_live ? 0 : 1;
    sb_ab_manifest(&manifest, &settings);
    int status = sb_launch_create(&archive, &options->campaign, &manifest, arena);
    if (status == SB_EXIT_OK) {
        fprintf(stderr, "Running A and B in turns, for at most %s.\n",
                sb_format_duration(settings.max_time_s).text);
        bool ok = sb_ab_run(&archive, &settings, &tally, &error);
        fputs(progress.is_shown ? "\r\033[K" : "", stderr);
        status = ok ? conclude(&archive, &tally, options, is_bisecting) : sb_command_fail(&error);
    }
    sb_archive_release(&archive);
    return status;
}

static int parse_and_measure(int argc, char **argv, bool is_bisecting, struct sb_arena *arena)
{
    struct options options = {.ab.seed = (int64_t)fmod(sb_clock_unix_s() * 1e6, INT32_MAX),
                              .campaign = {.request.selection.profile = "smoke", .execute = true}};
    struct sb_checkouts checkouts = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(
            &sb_ab_command, argc, argv,
            (void *[]){&options, &options.campaign, &options.comparison, &options.output},
            &arguments, arena, &status))
        return status;
    if (check_usage(&options, &arguments, arena, &error) &&
        read_commands(&options, &arguments.operands, arena, &error) &&
        (!options.git || prepare_versions(&checkouts, &options, &error)))
        status = measure(&options, is_bisecting, arena);
    else if ((status = sb_command_fail_or_stop(&error)) == SB_EXIT_VERDICT && is_bisecting)
        status = BISECT_SKIP;
    sb_checkouts_release(&checkouts);
    return status;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    bool is_bisecting = false;
    for (int i = 1; i < argc && !is_bisecting; i++)
        is_bisecting = sb_string_starts_with(argv[i], "--git") && sb_git_is_bisecting();
    int status = parse_and_measure(argc, argv, is_bisecting, arena);
    return is_bisecting && (status == SB_EXIT_USAGE || status == SB_EXIT_SYSTEM) ? BISECT_ABORT
                                                                                 : status;
}

const struct sb_command sb_ab_command = {
    .name = "ab",
    .operands = "COMMAND-A [COMMAND-B]",
    .summary = "Tell whether one command, or version, is slower than another",
    .details =
        "Runs the two commands in turns until it is settled whether B differs from A in time "
        "or memory, and leaves an archive. Give each in quotes. It exits with 1 if B is "
        "worse, or if a command fails. During git bisect, a version that cannot be built or "
        "judged gives 125, and any other error 128.",
    .example = "simbench ab 'gzip -c -6 data' 'gzip -c -7 data'\n"
               "simbench ab --git main --build make './bench --quick'\n"
               "simbench ab --git v1.0..v1.1 --reader go-test 'go test -bench .'",
    .options = {ab_options, sb_archive_options, sb_compare_options, sb_compare_output_options},
    .run = run,
};
