#include "campaign/case_health.h"

#include <string.h>

#include "archive/verdict.h"
#include "device/device.h"
#include "health/findings.h"
#include "manifest/srun_options.h"

/* Without persistence mode, NVML takes seconds for each GPU to start. */
#define PATIENCE_S 60.0
#define PATIENCE_AFTER_HANG_S 5.0

static const cJSON *inventory_gpus(const struct sb_case_run *run)
{
    return sb_json_get(run->executor->preflight->inventory, "gpus");
}

/* Any command of a CUDA platform may use a GPU. A short one may be repeated thousands of times, and
 * a fault stays, so its first and last repetition will do. */
static bool may_use_gpu(const struct sb_case_run *run)
{
    const struct sb_entry *entry = run->real.entry;
    return entry->host->platform->backend == SB_PLATFORM_CUDA &&
           !entry->variant->definition->workload_name &&
           sb_json_get_number(inventory_gpus(run), "count") != 0 &&
           (entry->repetition == 1 || entry->repetition == sb_case_run_repetitions(run));
}

/* In the whole profile, so that a case which is run again alone is checked as it was before. */
static bool has_host_check(const struct sb_case_run *run)
{
    const struct sb_platform *platform = run->real.entry->host->platform;
    const char *profile = run->executor->archive->request.selection.profile;
    for (size_t i = 0; i < platform->variant_count; i++) {
        const struct sb_case *definition = platform->variants[i].definition;
        if (definition->health == SB_SCOPE_HOST && sb_case_is_in_profile(definition, profile))
            return true;
    }
    return false;
}

/* A platform that checks its whole host does so under each load too, when faults show. */
static enum sb_health_scope scope_of(const struct sb_case_run *run)
{
    const struct sb_case *definition = run->real.entry->variant->definition;
    struct sb_executor *executor = run->executor;
    if (definition->health != SB_SCOPE_AUTO)
        return (enum sb_health_scope)definition->health;
    if (executor->checks_host == SB_UNKNOWN)
        executor->checks_host = has_host_check(run) ? SB_YES : SB_NO;
    bool uses_gpu = run->real.uses_gpu || may_use_gpu(run);
    if (executor->checks_host == SB_YES && (uses_gpu || definition->workload))
        return SB_SCOPE_HOST;
    return uses_gpu ? SB_SCOPE_GPUS : SB_SCOPE_NONE;
}

/* A case that sets the variable itself has chosen its GPUs. */
static bool inherits_gpus(const struct sb_case_run *run)
{
    bool is_gpu_job =
        run->real.uses_gpu || run->real.entry->host->platform->backend == SB_PLATFORM_CUDA;
    return is_gpu_job && !sb_settings_get(&run->real.env, "CUDA_VISIBLE_DEVICES");
}

/* Its job has asked for all GPUs, but an allocation around it may hold fewer. */
static bool asks_slurm_for_all_gpus(struct sb_case_run *run)
{
    const struct sb_host *host = run->real.entry->host;
    if (!sb_platform_transport(host->platform)->is_queued || !host->address ||
        host->platform->backend != SB_PLATFORM_CUDA)
        return false;
    struct sb_srun_options options =
        sb_srun_options_read(&host->platform->slurm_options, &run->arena);
    return !sb_srun_options_choose_gpus(&options);
}

static bool check(struct sb_case_run *run, struct sb_error *error)
{
    bool has_hung = run->executor->driver_has_hung ||
                    strcmp(sb_json_get_text(inventory_gpus(run), "status"), "timeout") == 0;
    bool is_of_host = scope_of(run) == SB_SCOPE_HOST;
    struct sb_health_request request = {.root = "",
                                        .is_of_host = is_of_host,
                                        .env = &run->real.env,
                                        .inherits_gpus = inherits_gpus(run),
                                        .wants_all_gpus =
                                            is_of_host || asks_slurm_for_all_gpus(run),
                                        .expected = &run->real.entry->host->platform->expected,
                                        .timeout_s = has_hung ? PATIENCE_AFTER_HANG_S : PATIENCE_S};
    return sb_health_check(&run->health, &request, error);
}

static void add_warnings(struct sb_case_run *run, const cJSON *health)
{
    SB_JSON_EACH (finding, sb_json_get(health, "checks")) {
        struct sb_text text = {0};
        if (!sb_health_is(finding, SB_HEALTH_WARN))
            continue;
        sb_health_add_finding(finding, &text);
        sb_case_run_warn(run, sb_text_finish(&text, &run->arena));
    }
}

/* The hardware's fault comes first, since it may be why the command failed. */
static void add_reason(struct sb_case_run *run, const cJSON *health)
{
    struct sb_text reason = {0};
    if (!sb_health_add_findings(health, SB_HEALTH_FAIL, &reason))
        return;
    if (run->reason.length)
        sb_text_printf(&reason, ". Also: %s", run->reason.data);
    sb_text_release(&run->reason);
    run->reason = reason;
}

static void conclude(struct sb_case_run *run)
{
    bool is_of_host = run->health.request.is_of_host;
    bool lists_all = run->real.entry->variant->definition->health == SB_SCOPE_HOST;
    run->executor->driver_has_hung |= run->health.survey.is_silent;
    if (run->status != SB_INTERRUPTED && (is_of_host || run->health.part_count > 1 ||
                                          sb_health_count(&run->health, SB_HEALTH_FAIL))) {
        const cJSON *health = sb_json_add(
            run->outcome, "health",
            sb_health_describe(&run->health, lists_all ? SB_HEALTH_UNKNOWN : SB_HEALTH_WARN));
        run->status = sb_verdict_of_health(run->outcome, run->status);
        add_reason(run, health);
        add_warnings(run, health);
    }
    sb_health_release(&run->health);
}

static void mark_untested(struct sb_case_run *run)
{
    sb_json_add_bool(run->outcome, "untested", true);
    run->status = SB_FAIL_UNTESTED;
}

bool sb_case_health_begin(struct sb_case_run *run, bool *starts, struct sb_error *error)
{
    const struct sb_survey *survey = &run->health.survey;
    bool lacks_gpus = run->status == SB_SKIP_PRECONDITION && run->real.requirements.gpus > 0;
    if (!(*starts || lacks_gpus) || scope_of(run) == SB_SCOPE_NONE)
        return true;
    if (!check(run, error))
        return false;
    if (*starts && !(survey->is_silent && sb_health_count(&run->health, SB_HEALTH_FAIL))) {
        sb_health_follow(&run->health);
        return true;
    }
    *starts = false;
    run->status = SB_SKIP_PRECONDITION;
    if (survey->board->state == SB_SURVEY_NO_NVML && sb_health_has_gpu(&run->health))
        mark_untested(run);
    conclude(run);
    return true;
}

/* A platform that names another back end than NVIDIA's has said that its device is there. */
bool sb_case_health_note_untested(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_workload *workload = run->real.entry->variant->definition->workload;
    const struct sb_backend *backend = sb_workload_backend(workload, run->real.workload_params);
    bool needs_gpu = backend->capabilities & SB_HAS_NVML;
    if (strstr(sb_log_last_line(&run->logs[SB_STDERR]).text, SB_NOT_APPLICABLE))
        return true;
    if (needs_gpu && !run->health.survey.board && !check(run, error))
        return false;
    if (needs_gpu ? sb_health_has_gpu(&run->health) : backend->is_gpu || workload->looks_for_faults)
        mark_untested(run);
    return true;
}

void sb_case_health_end(struct sb_case_run *run)
{
    if (run->health.followed_since_s == 0)
        return;
    sb_health_check_again(&run->health);
    conclude(run);
}
