#include "cmd/launch.h"
#include "manifest/soak_command.h"
#include "soak/attachment.h"
#include "soak/verdict/judge.h"

struct request {
    struct sb_soak_options soak; /* first, where sb_soak_keys stores */
    const char *contract, *analyze;
};

static const struct sb_key own_options[] = {
    {.name = "contract",
     .type = SB_KEY_TEXT,
     .offset = offsetof(struct request, contract),
     .value_name = "FILE",
     .check = sb_key_check_path,
     .help = "What the summary must hold: an artifact as in a manifest, which needs no path."},
    {.name = "analyze",
     .type = SB_KEY_TEXT,
     .offset = offsetof(struct request, analyze),
     .value_name = "FILE",
     .check = sb_key_check_path,
     .help = "Run nothing: judge these samples, and print the verdict as JSON."},
    {0},
};

static bool check_analysis(const struct sb_arguments *arguments, struct sb_arena *arena,
                           struct sb_error *error)
{
    const char *names[] = {"analyze", "warmup", "min_duration", "allow", "limit"};
    const struct sb_strings usable = {names, SB_COUNT(names)};
    if (arguments->operands.count)
        return SB_FAIL(error, SB_ERROR_INPUT, "--analyze takes one file and no command, got '%s'",
                       sb_excerpt(arguments->operands.items[0]).text);
    for (size_t i = 0; i < arguments->given.count; i++) {
        if (sb_strings_contain(&usable, arguments->given.items[i]))
            continue;
        struct sb_text name = {0};
        sb_key_add_option_name(&(struct sb_key){.name = arguments->given.items[i]}, &name);
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "--analyze goes with --warmup, --min-duration, --allow and --limit; leave "
                       "out %s",
                       sb_text_finish(&name, arena));
    }
    return true;
}

static bool check_attachment(const struct request *request, const struct sb_arguments *arguments,
                             struct sb_arena *arena, struct sb_error *error)
{
    struct sb_attachment target;
    if (arguments->operands.count)
        return SB_FAIL(error, SB_ERROR_INPUT, "--%s takes the place of a command, got '%s'",
                       request->soak.pid ? "pid" : "cgroup",
                       sb_excerpt(arguments->operands.items[0]).text);
    return sb_attachment_find(&target, &request->soak, arena, error);
}

static bool check_request(const struct request *request, const struct sb_arguments *arguments,
                          struct sb_arena *arena, struct sb_error *error)
{
    if (!sb_soak_options_check(&request->soak, error))
        return false;
    if (request->analyze)
        return check_analysis(arguments, arena, error);
    if (sb_soak_is_attached(&request->soak) && !check_attachment(request, arguments, arena, error))
        return false;
    if (!arguments->operands.count && !sb_soak_is_attached(&request->soak))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "name a command after --, what runs already with --pid or --cgroup, or "
                       "samples with --analyze FILE");
    return !request->soak.summary == !request->contract ||
           SB_FAIL(error, SB_ERROR_INPUT, "--summary and --contract need each other");
}

static int analyze(const struct request *request)
{
    struct sb_soak_samples samples;
    struct sb_error error;
    int status;
    if (sb_soak_samples_read(&samples, request->analyze, &error) &&
        (sb_soak_samples_check_units(&samples, &error) ||
         SB_FAIL_WITHIN(&error, "%s", request->analyze))) {
        struct sb_soak_trial trial = {.options = &request->soak, .duration_s = samples.last_s};
        cJSON *verdict = sb_soak_judge(&trial, &samples);
        status = sb_soak_has_passed(verdict) ? SB_EXIT_OK : SB_EXIT_VERDICT;
        sb_command_print_json(verdict);
    } else {
        status = sb_command_fail(&error);
    }
    sb_soak_samples_release(&samples);
    return status;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_campaign_options campaign = {.execute = true, .request.selection.profile = "soak"};
    struct request request = {0};
    void *const values[] = {&request, &request, &campaign};
    struct sb_arguments arguments;
    struct sb_manifest manifest;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(&sb_soak_command, argc, argv, values, &arguments, arena, &status))
        return status;
    if (!check_request(&request, &arguments, arena, &error))
        return sb_command_fail(&error);
    if (request.analyze)
        return analyze(&request);
    sb_soak_manifest_load(&manifest, &(struct sb_soak_command){&arguments.operands, &request.soak,
                                                               &arguments.given, request.contract});
    return sb_launch_soak(&campaign, &manifest, arena);
}

const struct sb_command sb_soak_command = {
    .name = "soak",
    .operands = "-- COMMAND...",
    .summary = "Watch a command for leaks, hangs and GPU faults",
    .details = "Runs the command in this folder, shows its output, samples its whole process tree "
               "and its GPUs, and seals an archive. It exits with 0 only if the command ended "
               "cleanly, was seen to work until the end, left nothing behind, and every resource "
               "was shown to be bounded.",
    .example = "simbench soak --progress-pattern 'step (\\d+)' -- python3 train.py\n"
               "simbench soak --duration 1h --traffic 'wrk http://localhost:8080/' -- ./server\n"
               "simbench soak --duration 1h --pid 4242\n"
               "simbench soak --analyze samples.csv --warmup 10m",
    .options = {sb_soak_keys, own_options, sb_archive_options},
    .run = run,
};
