#include "campaign/steps.h"

#include <unistd.h>

#include "archive/case_files.h"
#include "base/signals.h"
#include "campaign/joint.h"
#include "campaign/server_step.h"
#include "campaign/step_run.h"
#include "campaign/workspace.h"

static void warn_of(struct sb_step_run *step)
{
    struct sb_case_run *run = step->run;
    sb_case_run_warn(run, sb_masks_hide_values(&run->masks, step->reason, &run->arena));
    cJSON_Delete(step->end);
}

/* Does nothing once a step has failed. */
static bool take_step(struct sb_case_run *run, enum sb_step which, struct sb_error *error)
{
    struct sb_step_run step = {.run = run, .step = which, .is_in_try = true};
    if (run->status == SB_RECORDED && !sb_step_run(&step, error))
        return false;
    if (step.end)
        sb_step_fail_case(&step);
    return true;
}

static bool is_among(const struct sb_dictionary *cases, const struct sb_case_run *run)
{
    const char *id = run->shown.entry->variant->id;
    return sb_dictionary_find(cases, id, strlen(id)) != SB_NOT_FOUND;
}

static bool is_set_up(const struct sb_case_run *run)
{
    return is_among(&run->executor->set_up, run) && sb_workspace_is_shared_and_open(&run->real);
}

static bool set_up(struct sb_case_run *run, struct sb_error *error)
{
    const char *removed;
    if (!sb_steps_abandon(run, error) || !sb_workspace_open(&run->real, error) ||
        !sb_server_step_keep_port(&run->real, error) || !take_step(run, SB_STEP_SETUP, error))
        return false;
    if (run->status != SB_RECORDED)
        return true;
    if (!sb_workspace_remove_results(&run->real, run->described, &removed, error))
        return false;
    if (removed)
        sb_case_run_warn(run, sb_arena_printf(&run->arena,
                                              "setup left '%s', which was removed: each run has to "
                                              "write the files of its contract itself",
                                              sb_excerpt(removed).text));
    sb_dictionary_number(&run->executor->set_up, run->shown.entry->variant->id);
    return sb_workspace_keep(&run->real, error);
}

static bool make_ready(struct sb_case_run *run, struct sb_error *error)
{
    const char *removed;
    if (run->status == SB_RECORDED &&
        !(sb_workspace_remove_results(&run->real, run->described, &removed, error) &&
          take_step(run, SB_STEP_BEFORE_EACH, error) && sb_server_step_start(run, error)))
        return false;
    sb_joint_await_servers(run);
    return true;
}

/* What a run that failed has written stays, for whoever looks for the cause. */
static bool warm_up(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_variant *variant = run->shown.entry->variant;
    struct sb_strings externals = sb_workspace_missing_externals(run->described, &run->arena);
    bool ok = true;
    for (int64_t i = 0; ok && run->status == SB_RECORDED && i < variant->definition->warmup; i++) {
        ok = make_ready(run, error) && take_step(run, SB_STEP_WARMUP, error) &&
             sb_case_server_stop(&run->server, &run->server_end, error);
        if (ok)
            sb_server_step_judge(run);
        ok = ok &&
             (run->status != SB_RECORDED || sb_workspace_discard(&run->real, &externals, error));
    }
    if (ok && run->status == SB_RECORDED)
        sb_dictionary_number(&run->executor->warmed_up, variant->id);
    return ok;
}

bool sb_steps_prepare(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_case *definition = run->shown.entry->variant->definition;
    bool needs_setup = sb_case_shares_folders(definition) && !is_set_up(run);
    bool is_cold = run->real.steps[SB_STEP_WARMUP].count &&
                   (needs_setup || !is_among(&run->executor->warmed_up, run));
    bool ok = (!needs_setup || set_up(run, error)) && (!is_cold || warm_up(run, error)) &&
              make_ready(run, error);
    const char *lost = ok ? sb_workspace_find_lost(&run->real, &run->arena) : NULL;
    if (lost)
        sb_case_run_warn(
            run,
            sb_arena_printf(&run->arena,
                            "an earlier run removed '%s', which setup left; make it in before_each "
                            "if each run needs it",
                            sb_excerpt(sb_masks_hide_values(&run->masks, lost, &run->arena)).text));
    for (int i = 0; ok && i < SB_STEP_TEARDOWN; i++)
        ok = !run->step_logs[i].path || sb_log_finish(&run->step_logs[i], error);
    return ok;
}

/* The teardown could remove an external artifact, so the other files were listed before it. */
static bool keep_teardown_files(struct sb_case_run *run, struct sb_error *error)
{
    struct sb_log *log = &run->step_logs[SB_STEP_TEARDOWN];
    if (!log->path)
        return true;
    cJSON *files = sb_json_array();
    sb_json_set(run->outcome, "files", files);
    struct sb_tidying tidying = {
        .masks = &run->masks, .removed = cJSON_GetObjectItemCaseSensitive(run->outcome, "removed")};
    const char *own = sb_path_join(run->folder, sb_step_names[SB_STEP_TEARDOWN], &run->arena);
    bool ok = sb_log_finish(log, error) && sb_file_sync(log->path, error) &&
              sb_workspace_collect_teardown(&run->real, own, error) &&
              sb_case_files_collect(own, NULL, &tidying, error);
    rmdir(own); /* if it wrote nothing */
    return ok && sb_case_files_list(run->folder, files, error);
}

bool sb_steps_finish(struct sb_case_run *run, struct sb_error *error)
{
    struct sb_step_run step = {.run = run, .step = SB_STEP_TEARDOWN, .is_in_try = true};
    sb_server_step_judge(run);
    if (run->shown.entry->repetition < sb_case_run_repetitions(run) && is_set_up(run) &&
        !sb_signals_stop_request())
        return true;
    if (!sb_step_run(&step, error))
        return false;
    if (step.end && run->status == SB_RECORDED && !sb_signals_stop_request())
        sb_step_fail_case(&step);
    else if (step.end)
        warn_of(&step);
    return keep_teardown_files(run, error) && sb_workspace_close(&run->real, error);
}

bool sb_steps_abandon(struct sb_case_run *run, struct sb_error *error)
{
    struct sb_step_run step = {.run = run, .step = SB_STEP_TEARDOWN};
    if (!sb_workspace_is_shared_and_open(&run->real))
        return true;
    if (!sb_step_run(&step, error))
        return false;
    if (step.end)
        warn_of(&step);
    return sb_workspace_close(&run->real, error);
}
