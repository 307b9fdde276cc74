#include "manifest/case.h"

#include <string.h>

#include "base/measure.h"
#include "host/expect.h"

const char *const sb_case_state_names[] = {"ready", "unsupported", "external_setup", NULL};
const char *const sb_step_names[SB_STEP_COUNT] = {"setup", "before_each", "server",
                                                  "ready", "warmup",      "teardown"};
static const char *const health_scope_names[] = {"auto", "gpus", "host", "none", NULL};

#define AT(field) .offset = offsetof(struct sb_case, field)
const struct sb_key sb_case_keys[] = {
    {.name = "id",
     .type = SB_KEY_ANY,
     AT(id),
     .value_name = "NAME",
     .help = "Unique on its platform once the matrix's placeholders are filled in."},
    {.name = "suite",
     .type = SB_KEY_TEXT,
     AT(suite),
     .value_name = "NAME",
     .fallback = "correctness",
     .help = "The group that --suite selects."},
    {.name = "profiles",
     .type = SB_KEY_TEXTS,
     AT(profiles),
     .help = "The profiles that select it: by default every one, or only soak for the soak suite."},
    {.name = "required",
     .type = SB_KEY_FLAG,
     AT(required),
     .help = "Makes a skip of this case fail the campaign."},
    {.name = "state",
     .type = SB_KEY_CHOICE,
     AT(state),
     .choices = sb_case_state_names,
     .fallback = "ready",
     .help = "Only a ready case runs; the others are recorded as skips."},
    {.name = "reason", .type = SB_KEY_TEXT, AT(reason), .help = "Why the case is not ready."},
    {.name = "command",
     .type = SB_KEY_ARRAY,
     AT(command),
     .help = "The program and its arguments. No shell is involved."},
    {.name = "workload",
     .type = SB_KEY_TEXT,
     AT(workload_name),
     .value_name = "NAME",
     .help = "A built-in workload in place of a command. It brings its own contract."},
    {.name = "params", .type = SB_KEY_OBJECT, AT(params), .help = "The workload's parameters."},
    {.name = "matrix",
     .type = SB_KEY_OBJECT,
     AT(matrix_node),
     .help = "Lists of values by placeholder; each combination is a case."},
    {.name = "repetitions",
     .type = SB_KEY_INTEGER,
     AT(repetitions),
     .fallback = "1",
     .min = 1,
     .max = SB_MAX_REPETITIONS,
     .help = "How often it runs, each time as a new process."},
    {.name = "warmup",
     .type = SB_KEY_INTEGER,
     AT(warmup),
     .max = SB_MAX_REPETITIONS,
     .help = "How often it runs unmeasured before its first repetition."},
    {.name = "setup",
     .type = SB_KEY_COMMAND,
     AT(setup),
     .help = "Runs once, before the first run. What it leaves in {work} and {scratch} is there "
             "for every run, and is not archived."},
    {.name = "before_each",
     .type = SB_KEY_COMMAND,
     AT(before_each),
     .help = "Runs unmeasured before each run, warm-up runs too."},
    {.name = "server",
     .type = SB_KEY_OBJECT,
     AT(server_node),
     .help = "Started and awaited before each run, and stopped after it. With a group, it runs on "
             "each host but the first."},
    {.name = "together",
     .type = SB_KEY_FLAG,
     AT(together),
     .help = "Starts it on all hosts of the platform at one moment."},
    {.name = "group",
     .type = SB_KEY_OBJECT,
     AT(group_node),
     .help = "Splits the platform's hosts into groups. The first host of each runs the command."},
    {.name = "teardown",
     .type = SB_KEY_COMMAND,
     AT(teardown),
     .help = "Runs once, after the last repetition, also after a failure or Ctrl-C."},
    {.name = "timeout",
     .type = SB_KEY_DURATION,
     AT(timeout_s),
     .min = 0.001,
     .max = 0x1p63,
     .help = "Its time limit: by default 10 minutes, or its stated duration and a margin."},
    {.name = "cwd",
     .type = SB_KEY_ANY,
     AT(cwd),
     .value_name = "PATH",
     .help = "Where it starts: by default {work}. A relative path starts at {repo}."},
    {.name = "exit_grace",
     .type = SB_KEY_DURATION,
     AT(exit_grace_s),
     .fallback = "5s",
     .help = "How long children may outlive the command."},
    {.name = "env",
     .type = SB_KEY_OBJECT,
     AT(env),
     .help = "Added to the inherited environment, after LC_ALL=C."},
    {.name = "pass_env",
     .type = SB_KEY_TEXTS,
     AT(pass_env),
     .check = sb_check_variable_name,
     .help = "Variables to take from the controller's environment, on remote hosts too. Their "
             "values are never stored."},
    {.name = "requires",
     .type = SB_KEY_OBJECT,
     AT(requirements),
     .help = "What the host must have, or the case is skipped."},
    {.name = "needs",
     .type = SB_KEY_TEXTS,
     AT(needs),
     .help = "Ids of cases that must be recorded first, or this one is skipped. Selecting it "
             "selects them too."},
    {.name = "check_health",
     .type = SB_KEY_CHOICE,
     AT(health),
     .choices = health_scope_names,
     .fallback = "auto",
     .help = "What must be healthy before, during and after it: the GPUs that it can see, or the "
             "whole host. auto is gpus for a case that may use one, and else none."},
    {.name = "reader",
     .type = SB_KEY_ANY,
     AT(reader_node),
     .value_name = "NAME",
     .help = "A built-in contract for a common tool's output: its name, or an object."},
    {.name = "artifacts",
     .type = SB_KEY_ARRAY,
     AT(artifacts),
     .help = "The files that it must leave, and their contracts."},
    {.name = "metrics",
     .type = SB_KEY_ARRAY,
     AT(metrics),
     .help = "The figures to take from them."},
    {.name = "measure",
     .type = SB_KEY_TEXTS,
     AT(measure),
     .check = sb_measure_check_name,
     .help = "Figures that simbench takes itself: wall_time, cpu_time, max_rss, instructions, "
             "cycles, energy. A command without any figure is compared by the first three, unless "
             "this is []."},
    {.name = "thresholds",
     .type = SB_KEY_OBJECT,
     AT(thresholds),
     .help = "A min or max by metric, also for a workload's metrics."},
    {.name = "soak", .type = SB_KEY_OBJECT, AT(soak), .help = "The settings of the soak monitor."},
    {.name = "performance_metadata",
     .type = SB_KEY_OBJECT,
     AT(performance_metadata),
     .help = "What was timed. A ready command of the performance suite needs all of it."},
    {.name = "result_scope",
     .type = SB_KEY_TEXT,
     AT(result_scope),
     .help = "Free text for the archive."},
    {.name = "paper_claim",
     .type = SB_KEY_TEXT,
     AT(paper_claim),
     .help = "Free text for the archive."},
    {0},
};
#undef AT

#define AT(field) .offset = offsetof(struct sb_requirements, field)
const struct sb_key sb_requirement_keys[] = {
    {.name = "programs",
     .type = SB_KEY_TEXTS,
     AT(programs),
     .help = "Programs on the case's PATH."},
    {.name = "files",
     .type = SB_KEY_TEXTS,
     AT(files),
     .help = "Paths that exist. A relative one starts at the case's own cwd, or else at {repo}."},
    {.name = "loaded_modules", .type = SB_KEY_TEXTS, AT(loaded_modules), .help = "Kernel modules."},
    {.name = "cpu_flags",
     .type = SB_KEY_TEXTS,
     AT(cpu_flags),
     .help = "Features as /proc/cpuinfo names them."},
    {.name = "gpus",
     .type = SB_KEY_INTEGER,
     AT(gpus),
     .max = 4096,
     .help = "The least number of NVIDIA GPUs that the case can see."},
    {.name = "min_memory",
     .type = SB_KEY_SIZE,
     AT(min_memory_bytes),
     .help = "The least memory, within the cgroup's limit."},
    {0},
};
#undef AT

/* Only checked, so all rows store into one string. */
const struct sb_key sb_metadata_keys[] = {
    {.name = "direction", .type = SB_KEY_TEXT, .help = "Where the data moves from and to."},
    {.name = "result_scope",
     .type = SB_KEY_TEXT,
     .help = "What the figure covers, such as kernel, transfer, phase or end_to_end."},
    {.name = "timing_boundary", .type = SB_KEY_TEXT, .help = "Where the clock starts and stops."},
    {.name = "units", .type = SB_KEY_TEXT, .help = "The units of the figures."},
    {.name = "classification_source", .type = SB_KEY_TEXT, .help = "How the above is known."},
    {0},
};

static bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\r\n")];
}

/* The member, or else the case itself, as the place of a fault. */
static const cJSON *place_of(const struct sb_case *definition, const char *key)
{
    const cJSON *member = sb_json_get(definition->node, key);
    return member ? member : definition->node;
}

static void check_what_runs(const struct sb_case *definition, struct sb_faults *faults)
{
    const cJSON *node = definition->node;
    bool has_command = sb_json_first(definition->command),
         has_workload = sb_json_get(node, "workload");
    bool mistyped = sb_json_get(node, "command") && !definition->command;
    if (definition->reader_node && has_workload)
        sb_faults_add(faults, definition->reader_node, "a 'workload' brings its own contract");
    if (definition->measure.count && definition->soak)
        sb_faults_add(faults, place_of(definition, "measure"),
                      "a soak samples its command by itself; leave 'measure' out");
    if (definition->warmup && definition->soak)
        sb_faults_add(faults, place_of(definition, "warmup"),
                      "a soak is one long run; put 'warmup' inside 'soak' to leave its start "
                      "unjudged");
    if (definition->params && !has_workload)
        sb_faults_add(faults, definition->params, "'params' needs a 'workload'");
    if (definition->state != SB_STATE_READY) {
        const char *state = sb_case_state_names[definition->state];
        if (is_blank(definition->reason))
            sb_faults_add(faults, place_of(definition, "reason"),
                          "a case in the state '%s' needs a 'reason'", state);
        if (has_command)
            sb_faults_add(faults, definition->command,
                          "a case in the state '%s' never runs; write \"command\": []", state);
    } else if (has_command && has_workload) {
        sb_faults_add(faults, definition->command, "give a 'command' or a 'workload', not both");
    } else if (sb_json_get(definition->soak, "pid") || sb_json_get(definition->soak, "cgroup")) {
        if (has_command || has_workload)
            sb_faults_add(faults, definition->soak,
                          "'pid' and 'cgroup' take the place of a 'command' or 'workload'");
    } else if (!has_command && !has_workload && !mistyped) {
        sb_faults_add(faults, place_of(definition, "command"),
                      "a ready case needs a 'command' that is not empty, or a 'workload'");
    }
}

static void check_performance(const struct sb_case *definition, struct sb_arena *arena,
                              struct sb_faults *faults)
{
    const char *unused;
    sb_keys_read(sb_metadata_keys, definition->performance_metadata, (void *)&unused, arena,
                 faults);
    if (strcmp(definition->suite, "performance") != 0 || definition->state != SB_STATE_READY ||
        !sb_json_first(definition->command))
        return;
    struct sb_text missing = {0};
    for (const struct sb_key *key = sb_metadata_keys; key->name; key++) {
        if (is_blank(sb_json_get_string(definition->performance_metadata, key->name))) {
            sb_text_separate(&missing, ", ");
            sb_text_puts(&missing, key->name);
        }
    }
    if (missing.length)
        sb_faults_add(faults, place_of(definition, "performance_metadata"),
                      "a command of the performance suite needs 'performance_metadata' with: %s",
                      missing.data);
    sb_text_release(&missing);
    if (!sb_json_first(definition->artifacts) && !sb_json_first(definition->metrics) &&
        !definition->reader_node && !definition->measure.count)
        sb_faults_add(faults, definition->node,
                      "a command of the performance suite needs at least one of 'artifacts' or "
                      "'metrics', or a 'reader' or 'measure', or it could pass without measuring");
}

static void read_groups(struct sb_case *definition, struct sb_arena *arena,
                        struct sb_faults *faults)
{
    const cJSON *profiles = sb_json_get(definition->node, "profiles");
    if (is_blank(definition->suite))
        sb_faults_add(faults, place_of(definition, "suite"), "a suite needs a name");
    if (cJSON_IsArray(profiles) && !profiles->child)
        sb_faults_add(faults, profiles, "name at least one profile, or leave the key out");
    if (!profiles && strcmp(definition->suite, "soak") == 0)
        sb_strings_add(&definition->profiles, "soak", arena);
    definition->in_every_profile =
        !definition->profiles.count || sb_strings_contain(&definition->profiles, "all");
}

bool sb_case_read(struct sb_case *definition, const cJSON *node, struct sb_arena *arena,
                  struct sb_faults *faults)
{
    struct sb_error error;
    *definition = (struct sb_case){.node = node};
    sb_keys_read(sb_case_keys, node, definition, arena, faults);
    if (!cJSON_IsObject(node))
        return false;
    definition->reader = sb_reader_choose(definition->reader_node, arena, faults);
    definition->server = sb_server_keys_read(definition->server_node, arena, faults);
    read_groups(definition, arena, faults);
    check_what_runs(definition, faults);
    check_performance(definition, arena, faults);
    if (definition->workload_name)
        definition->workload = sb_workload_find(definition->workload_name, &error);
    sb_group_keys_read(definition, arena, faults);
    return sb_matrix_read(&definition->matrix, definition->matrix_node, arena, faults) &&
           (definition->matrix_node || !sb_json_get(node, "matrix"));
}

bool sb_case_check_built_ins(const struct sb_case *definition, struct sb_faults *faults)
{
    struct sb_error error;
    if (definition->reader.name && !sb_reader_check_name(definition->reader.name, &error)) {
        sb_faults_add(faults, definition->reader_node, "%s", error.message);
        return false;
    }
    if (!definition->workload_name || sb_workload_find(definition->workload_name, &error))
        return true;
    sb_faults_add(faults, place_of(definition, "workload"), "%s", error.message);
    return false;
}

bool sb_check_variable_name(const char *name, struct sb_error *error)
{
    return (*name && !strpbrk(name, "= *")) ||
           SB_FAIL(error, SB_ERROR_INPUT, "must be the name of one variable, without a value");
}

bool sb_case_shares_folders(const struct sb_case *definition)
{
    return definition->setup.count || definition->teardown.count;
}

bool sb_case_is_in_profile(const struct sb_case *definition, const char *profile)
{
    return definition->in_every_profile || strcmp(profile, "all") == 0 ||
           sb_strings_contain(&definition->profiles, profile);
}
