#include "soak/verdict/judge.h"

#include <math.h>
#include <string.h>

#include "base/rules.h"
#include "soak/verdict/assessment.h"
#include "soak/verdict/resource.h"
#include "soak/verdict/work.h"

static const struct {
    const char *classification;
    bool fails; /* or else leaves the soak inconclusive */
} causes[SB_SOAK_CAUSE_COUNT] = {
    [SB_SOAK_INTERRUPTED] = {"interrupted", false},
    [SB_SOAK_DEVICE_FAULT] = {"device_fault", true},
    [SB_SOAK_GPU_PROGRAM_FAULT] = {"gpu_program_fault", true},
    [SB_SOAK_STARTUP_TIMEOUT] = {"startup_timeout", true},
    [SB_SOAK_STALL] = {"stall", true},
    [SB_SOAK_OVERRAN] = {"overran", true},
    [SB_SOAK_COMMAND_FAILED] = {"command_failed", true},
    [SB_SOAK_RESIDUAL_PROCESSES] = {"residual_processes", true},
    [SB_SOAK_TOO_SHORT] = {"too_short", true},
    [SB_SOAK_SUMMARY_CONTRACT] = {"summary_contract", true},
    [SB_SOAK_RESOURCE_GROWTH] = {"resource_growth", true},
    [SB_SOAK_OUT_OF_MEMORY] = {"out_of_memory", true},
    [SB_SOAK_CHILD_KILLED] = {"child_killed", true},
    [SB_SOAK_OVER_LIMIT] = {"over_limit", true},
    [SB_SOAK_SLOWDOWN] = {"slowdown", true},
    [SB_SOAK_TRAFFIC_FAILED] = {"command_failed", true},
    [SB_SOAK_UNOBSERVED] = {"unobserved", false},
    [SB_SOAK_IDLE] = {"idle", false},
    [SB_SOAK_MAYBE_STALLED] = {"stall", false},
    [SB_SOAK_TOO_FEW_SAMPLES] = {"too_short", false},
    [SB_SOAK_UNSETTLED] = {"unsettled", false},
};

struct judging {
    struct sb_soak_trial *trial;
    const struct sb_soak_samples *samples;
    cJSON *resources, *warnings;
    double more_s;
};

void sb_soak_charge(struct sb_soak_trial *trial, enum sb_soak_cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sb_text_separate(&trial->reasons[cause], ". ");
    sb_text_vprintf(&trial->reasons[cause], format, arguments);
    va_end(arguments);
}

/* Such a soak has a better reason than its length. */
static bool was_cut_off(const struct sb_soak_trial *trial)
{
    for (enum sb_soak_cause cause = 0; cause <= SB_SOAK_COMMAND_FAILED; cause++)
        if (trial->reasons[cause].length && cause != SB_SOAK_DEVICE_FAULT &&
            cause != SB_SOAK_GPU_PROGRAM_FAULT)
            return true;
    return false;
}

static void judge_resource(struct judging *judging, enum sb_soak_column resource,
                           const struct sb_growth *growth)
{
    struct sb_soak_trial *trial = judging->trial;
    cJSON *entry = sb_json_add_object(judging->resources, sb_soak_columns[resource].name);
    sb_soak_describe_resource(trial, judging->samples, resource, growth, entry);
    enum sb_soak_cause cause = growth->finding == SB_GROWTH_GROWING   ? SB_SOAK_RESOURCE_GROWTH
                               : growth->finding == SB_GROWTH_TOO_FEW ? SB_SOAK_TOO_FEW_SAMPLES
                                                                      : SB_SOAK_UNSETTLED;
    if (resource == SB_SOAK_GPU_BYTES && !growth->sample_count && trial->observed &&
        judging->samples->row_count >= SB_GROWTH_MIN_SAMPLES) {
        sb_soak_charge(
            trial, SB_SOAK_UNOBSERVED,
            "the job has a GPU open, but NVML does not show its memory here, so a leak "
            "there would go unseen; to judge the rest alone, give --allow gpu_bytes=any");
        return;
    }
    judging->more_s = fmax(judging->more_s, growth->more_s);
    /* Samples are too few for every resource at once, and it is enough to say so of one. */
    if (!sb_growth_is_bounded(growth->finding) &&
        !(cause == SB_SOAK_TOO_FEW_SAMPLES && (trial->reasons[cause].length || was_cut_off(trial))))
        sb_soak_charge(trial, cause, "%s", sb_json_get_text(entry, "reason"));
}

/* A stand-in has its principal's ceiling only where that was not sampled. */
static void judge_limit(const struct judging *judging, enum sb_soak_column resource)
{
    const struct sb_soak_options *options = judging->trial->options;
    const struct sb_trace *traces = judging->samples->traces, *trace = &traces[resource];
    enum sb_soak_column principal = sb_soak_principal(resource);
    double limit = sb_soak_limit(options, resource);
    if (!(trace->count && trace->peak > limit) ||
        (principal != resource && traces[principal].count &&
         limit == sb_soak_limit(options, principal)))
        return;
    size_t first = 0;
    while (trace->points[first].high <= limit)
        first++;
    sb_soak_charge(judging->trial, SB_SOAK_OVER_LIMIT,
                   "%s went over its limit of %s after %s, and reached %s",
                   sb_soak_columns[resource].name, sb_soak_format(resource, limit).text,
                   sb_format_duration(trace->points[first].at_s).text,
                   sb_soak_format(resource, trace->peak).text);
}

static void judge_resources(struct judging *judging)
{
    struct sb_assessment assessment;
    sb_soak_assess(judging->trial, judging->samples, &assessment, judging->warnings);
    SB_SOAK_EACH_COLUMN (resource) {
        if (assessment.is_judged[resource])
            judge_resource(judging, resource, &assessment.growths[resource]);
        if (sb_soak_is_resource(resource))
            judge_limit(judging, resource);
    }
}

static void judge_gpu_health(const struct judging *judging)
{
    struct sb_soak_trial *trial = judging->trial;
    const struct sb_trace *traces = judging->samples->traces;
    SB_JSON_EACH (fault, sb_json_get(trial->observed, "gpu_faults"))
        sb_soak_charge(trial, SB_SOAK_DEVICE_FAULT, "%s",
                       cJSON_IsString(fault) ? fault->valuestring : "a GPU failed");
    SB_JSON_EACH (fault, sb_json_get(trial->observed, "gpu_program_faults"))
        sb_soak_charge(trial, SB_SOAK_GPU_PROGRAM_FAULT, "%s",
                       cJSON_IsString(fault) ? fault->valuestring : "a kernel failed");
    if (!trial->reasons[SB_SOAK_DEVICE_FAULT].length &&
        (traces[SB_SOAK_GPU_FAULTS].peak > 0 || traces[SB_SOAK_GPU_ECC_UNCORRECTED].peak > 0))
        sb_soak_charge(trial, SB_SOAK_DEVICE_FAULT, "the samples show a GPU fault");
}

static void judge_length(const struct judging *judging)
{
    struct sb_soak_trial *trial = judging->trial;
    const struct sb_soak_options *options = trial->options;
    double least_s = options->min_duration_s > 0 ? options->min_duration_s : options->duration_s;
    if (trial->duration_s < least_s && !was_cut_off(trial) &&
        !(sb_json_get_number(trial->observed, "stop_signal") > 0))
        sb_soak_charge(trial, SB_SOAK_TOO_SHORT, "it ended after %s, short of the %s required",
                       sb_format_duration(trial->duration_s).text,
                       sb_format_duration(least_s).text);
}

static void add_conclusion(cJSON *root, const struct sb_soak_trial *trial)
{
    cJSON *findings = sb_json_array();
    bool failed = false;
    for (enum sb_soak_cause cause = 0; cause < SB_SOAK_CAUSE_COUNT; cause++) {
        if (!trial->reasons[cause].length)
            continue;
        cJSON *finding = sb_json_add_object(findings, NULL);
        sb_json_add_string(finding, "classification", causes[cause].classification);
        sb_json_add_string(finding, "reason", trial->reasons[cause].data);
        failed = failed || causes[cause].fails;
    }
    sb_json_add_string(root, "status",
                       failed            ? "failed"
                       : findings->child ? "inconclusive"
                                         : "passed");
    sb_json_add_string(root, "classification",
                       sb_json_get_string(findings->child, "classification"));
    sb_json_add_string(root, "reason", sb_json_get_string(findings->child, "reason"));
    sb_json_add(root, "findings", findings);
}

cJSON *sb_soak_judge(struct sb_soak_trial *trial, const struct sb_soak_samples *samples)
{
    struct judging judging = {trial, samples, sb_json_object(), sb_json_array(), NAN};
    SB_JSON_EACH (warning, sb_json_get(trial->observed, "warnings"))
        sb_json_add(judging.warnings, NULL, sb_json_copy(warning));
    if (trial->observed)
        sb_soak_judge_work(trial, samples, judging.warnings);
    SB_JSON_EACH (fault, sb_json_get(trial->observed, "sampler_faults"))
        sb_soak_charge(trial, SB_SOAK_UNSETTLED, "%s",
                       cJSON_IsString(fault) ? fault->valuestring : "the sampler failed");
    judge_gpu_health(&judging);
    judge_length(&judging);
    judge_resources(&judging);

    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_SOAK_VERSION);
    sb_json_add_integer(root, "rules", SB_RULES);
    add_conclusion(root, trial);
    sb_json_add_number(root, "duration_s", trial->duration_s);
    sb_json_add_integer(root, "samples", (int64_t)samples->row_count);
    sb_json_add_number(root, "run_longer_s", judging.more_s);
    sb_json_add(root, "resources", judging.resources);
    sb_json_add(root, "warnings", judging.warnings);
    for (enum sb_soak_cause cause = 0; cause < SB_SOAK_CAUSE_COUNT; cause++)
        sb_text_release(&trial->reasons[cause]);
    return root;
}

bool sb_soak_has_passed(const cJSON *verdict)
{
    return strcmp(sb_json_get_text(verdict, "status"), "passed") == 0;
}

static bool is_wording(const cJSON *node)
{
    return node->string &&
           (strcmp(node->string, "reason") == 0 || strcmp(node->string, "warnings") == 0);
}

bool sb_soak_verdicts_agree(const cJSON *a, const cJSON *b)
{
    if (!a->child || !b->child)
        return sb_json_equal(a, b);
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
        if (strcmp(a->string ? a->string : "", b->string ? b->string : "") != 0 ||
            !(is_wording(a) || sb_soak_verdicts_agree(a, b)))
            return false;
    return !a && !b;
}
