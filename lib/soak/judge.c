#include "soak/judge.h"

#include <math.h>
#include <string.h>

#include "base/rules.h"
#include "soak/resource.h"

static const struct {
    const char *classification;
    bool fails; /* or else leaves the soak inconclusive */
} causes[SB_SOAK_CAUSE_COUNT] = {
    [SB_SOAK_INTERRUPTED] = {"interrupted", false},
    [SB_SOAK_DEVICE_FAULT] = {"device_fault", true},
    [SB_SOAK_STARTUP_TIMEOUT] = {"startup_timeout", true},
    [SB_SOAK_STALL] = {"stall", true},
    [SB_SOAK_OVERRAN] = {"overran", true},
    [SB_SOAK_COMMAND_FAILED] = {"command_failed", true},
    [SB_SOAK_RESIDUAL_PROCESSES] = {"residual_processes", true},
    [SB_SOAK_TOO_SHORT] = {"too_short", true},
    [SB_SOAK_SUMMARY_CONTRACT] = {"summary_contract", true},
    [SB_SOAK_RESOURCE_GROWTH] = {"resource_growth", true},
    [SB_SOAK_TOO_FEW_SAMPLES] = {"too_short", false},
    [SB_SOAK_UNSETTLED] = {"unsettled", false},
};

struct judging {
    struct sb_soak_trial *trial;
    const struct sb_soak_samples *samples;
    cJSON *resources, *warnings;
    double more_s;
    struct sb_arena arena;
};

void sb_soak_charge(struct sb_soak_trial *trial, enum sb_soak_cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sb_text_separate(&trial->reasons[cause], ". ");
    sb_text_vprintf(&trial->reasons[cause], format, arguments);
    va_end(arguments);
}

static void warn(const struct judging *judging, const char *text)
{
    sb_json_add_string(judging->warnings, NULL, text);
}

/* Such a soak has a better reason than its length. */
static bool was_cut_off(const struct sb_soak_trial *trial)
{
    for (enum sb_soak_cause cause = 0; cause < SB_SOAK_RESIDUAL_PROCESSES; cause++)
        if (trial->reasons[cause].length && cause != SB_SOAK_DEVICE_FAULT)
            return true;
    return false;
}

static void warn_of_idle_allowance(struct judging *judging, enum sb_soak_column resource)
{
    const struct sb_soak_options *options = judging->trial->options;
    SB_SOAK_EACH_COLUMN (other)
        if (sb_soak_principal(other) == resource &&
            isnan(sb_soak_allowed_per_hour(options, resource)) &&
            !isnan(sb_soak_allowed_per_hour(options, other)))
            warn(judging,
                 sb_arena_printf(&judging->arena,
                                 "the allowance for %s had no effect, since %s was judged",
                                 sb_soak_columns[other].name, sb_soak_columns[resource].name));
}

static void warn_of_unseen_hangs(const struct judging *judging)
{
    const struct sb_soak_options *options = judging->trial->options;
    if (!(options->stall_timeout_s > 0))
        warn(judging, "no stall timeout was set, so a hang could have gone unnoticed");
    else if (options->duration_s > 0 &&
             fmax(options->stall_timeout_s, options->startup_timeout_s) >= options->duration_s)
        warn(judging, "the stall or startup timeout is not shorter than the duration, so a hang "
                      "could have gone unnoticed");
}

static void judge_resource(struct judging *judging, enum sb_soak_column resource)
{
    struct sb_soak_trial *trial = judging->trial;
    const char *name = sb_soak_columns[resource].name;
    if (!judging->samples->has_column[resource])
        return;
    if (isinf(sb_soak_allowed_per_hour(trial->options, resource))) {
        warn(judging,
             sb_arena_printf(&judging->arena, "%s was not judged: any growth is allowed", name));
        return;
    }
    warn_of_idle_allowance(judging, resource);
    cJSON *entry = sb_json_add_object(judging->resources, name);
    struct sb_growth growth = sb_soak_judge_resource(trial, judging->samples, resource, entry);
    if (growth.finding == SB_GROWTH_GROWING && trial->observed) {
        const cJSON *holders = sb_json_get(sb_json_get(trial->observed, "holders"), name);
        sb_json_add(entry, "culprits", holders ? sb_json_copy(holders) : sb_json_array());
    }
    enum sb_soak_cause cause = growth.finding == SB_GROWTH_GROWING   ? SB_SOAK_RESOURCE_GROWTH
                               : growth.finding == SB_GROWTH_TOO_FEW ? SB_SOAK_TOO_FEW_SAMPLES
                                                                     : SB_SOAK_UNSETTLED;
    judging->more_s = fmax(judging->more_s, growth.more_s);
    /* Samples are too few for every resource at once, and it is enough to say so of one. */
    if (growth.finding != SB_GROWTH_BOUNDED &&
        !(cause == SB_SOAK_TOO_FEW_SAMPLES && (trial->reasons[cause].length || was_cut_off(trial))))
        sb_soak_charge(trial, cause, "%s", sb_json_get_text(entry, "reason"));
}

static void judge_memory(struct judging *judging)
{
    const struct sb_soak_samples *samples = judging->samples;
    bool has_own = samples->has_column[SB_SOAK_MEMORY_BYTES];
    bool only_resident = !has_own || (!samples->traces[SB_SOAK_MEMORY_BYTES].count &&
                                      samples->traces[SB_SOAK_RSS_BYTES].count);
    if (only_resident && has_own)
        warn(judging, "memory_bytes could not be sampled, so rss_bytes was judged");
    judge_resource(judging, only_resident ? SB_SOAK_RSS_BYTES : SB_SOAK_MEMORY_BYTES);
}

/* A command that opens no GPU has no GPU memory to judge. */
static void judge_gpu_memory(struct judging *judging)
{
    const struct sb_soak_samples *samples = judging->samples;
    const struct sb_trace *traces = samples->traces;
    /* Where nothing shows whether it has one open, the memory in use there may be its own. */
    bool may_use_gpu = traces[SB_SOAK_FDS_GPU].count ? traces[SB_SOAK_FDS_GPU].peak > 0
                                                     : traces[SB_SOAK_GPU_DEVICE_BYTES].count &&
                                                           !traces[SB_SOAK_GPU_BYTES].count;
    bool is_all_there_is = true;
    SB_SOAK_EACH_COLUMN (other)
        is_all_there_is &= !samples->has_column[other] || !sb_soak_is_resource(other) ||
                           sb_soak_principal(other) == SB_SOAK_GPU_BYTES;
    bool has_own = traces[SB_SOAK_GPU_BYTES].peak > 0;
    if (!has_own && !may_use_gpu && !is_all_there_is)
        return;
    bool only_whole = !has_own && (traces[SB_SOAK_GPU_DEVICE_BYTES].count ||
                                   !samples->has_column[SB_SOAK_GPU_BYTES]);
    if (only_whole && samples->has_column[SB_SOAK_GPU_DEVICE_BYTES])
        warn(judging, "the GPU memory of the command's processes is not known, as in many "
                      "containers, so that of the whole GPUs was judged");
    judge_resource(judging, only_whole ? SB_SOAK_GPU_DEVICE_BYTES : SB_SOAK_GPU_BYTES);
}

static void judge_resources(struct judging *judging)
{
    const struct sb_soak_samples *samples = judging->samples;
    judge_memory(judging);
    judge_gpu_memory(judging);
    SB_SOAK_EACH_COLUMN (resource) {
        enum sb_soak_use use = sb_soak_columns[resource].use;
        bool is_all_there_is = !judging->trial->observed && !judging->resources->child;
        if (resource != SB_SOAK_MEMORY_BYTES && resource != SB_SOAK_GPU_BYTES &&
            (use == SB_SOAK_JUDGED || (use == SB_SOAK_JUDGED_IF_HELD &&
                                       (samples->traces[resource].peak > 0 || is_all_there_is))))
            judge_resource(judging, resource);
    }
}

static void judge_gpu_health(const struct judging *judging)
{
    struct sb_soak_trial *trial = judging->trial;
    const struct sb_trace *traces = judging->samples->traces;
    SB_JSON_EACH (fault, sb_json_get(trial->observed, "gpu_faults"))
        sb_soak_charge(trial, SB_SOAK_DEVICE_FAULT, "%s",
                       cJSON_IsString(fault) ? fault->valuestring : "a GPU failed");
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
    struct judging judging = {trial, samples, sb_json_object(), sb_json_array(), NAN, {0}};
    SB_JSON_EACH (warning, sb_json_get(trial->observed, "warnings"))
        sb_json_add(judging.warnings, NULL, sb_json_copy(warning));
    if (trial->observed)
        warn_of_unseen_hangs(&judging);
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
    sb_arena_release(&judging.arena);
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
