#include "campaign/executor.h"

#include "archive/case_files.h"
#include "archive/record.h"
#include "base/signals.h"
#include "campaign/case_health.h"
#include "campaign/joint.h"
#include "campaign/launcher.h"
#include "campaign/server_step.h"
#include "campaign/steps.h"
#include "campaign/workspace.h"

static bool is_declared_skip(struct sb_case_run *run)
{
    const struct sb_resolved *resolved = &run->shown;
    if (resolved->state == SB_STATE_READY)
        return false;
    run->status =
        resolved->state == SB_STATE_UNSUPPORTED ? SB_SKIP_UNSUPPORTED : SB_SKIP_EXTERNAL_SETUP;
    sb_text_puts(&run->reason, resolved->reason);
    return true;
}

void sb_executor_explain_stop(struct sb_text *reason)
{
    sb_text_printf(reason, "the campaign was stopped by signal %d; run --resume finishes it",
                   sb_signals_stop_request());
}

static bool meets_requirements(struct sb_case_run *run)
{
    const struct sb_resolved *real = &run->real;
    struct sb_requirements of_host = real->requirements;
    bool is_provided =
        !real->launcher.count || sb_launcher_provides(run->executor->archive, real, &run->reason);
    if (real->launcher.count)
        of_host.programs = of_host.files = (struct sb_strings){0};
    return sb_requirements_are_met(&of_host, real->cwd, &real->env, &run->reason) && is_provided;
}

/* Gives the status and the reason if the case is not to start. */
static bool is_held_back(struct sb_case_run *run)
{
    const struct sb_resolved *resolved = &run->real;
    const struct sb_preflight *preflight = run->executor->preflight;
    struct sb_text *reason = &run->reason;
    if (is_declared_skip(run))
        return true;
    if (preflight->state == SB_PREFLIGHT_FAILED) {
        run->status = SB_FAIL_PREFLIGHT;
        sb_text_puts(reason, sb_text_string(&preflight->reason));
    } else {
        if (!sb_signals_stop_request())
            run->status = sb_unmet_holds_back(&run->executor->unmet, resolved->entry, reason);
        if (run->status == SB_FAIL_GROUP)
            sb_joint_settle(run, run->status, NULL, sb_text_finish(reason, &run->arena));
        if (run->status == SB_RECORDED && !sb_signals_stop_request() && !meets_requirements(run))
            run->status = SB_SKIP_PRECONDITION;
        /* Asked again, because a test that the signal cut short says nothing about the host. */
        if (sb_signals_stop_request()) {
            run->status = SB_NOT_RUN;
            sb_text_truncate(reason, 0);
            sb_executor_explain_stop(reason);
        }
    }
    return run->status != SB_RECORDED;
}

/* The case's words get the group's port in place of this host's. */
static bool gather(struct sb_case_run *run)
{
    struct sb_places places = run->real.places;
    bool starts = sb_joint_gather(run, &places.port);
    if (places.port != run->real.places.port)
        sb_entry_reveal(run->shown.entry, &places, &run->executor->archive->manifest.secrets,
                        &run->real, &run->arena, NULL);
    return starts;
}

static bool journal(struct sb_case_run *run, struct sb_error *error)
{
    bool durable = sb_json_get(run->outcome, "try") || !sb_statuses[run->status].resumed;
    const char *reason =
        run->reason.data ? sb_masks_hide_values(&run->masks, run->reason.data, &run->arena) : NULL;
    run->executor->unflushed |= !durable;
    return sb_record_write(run->folder, run->described, run->status, reason, run->outcome,
                           durable ? SB_DURABLE : SB_BUFFERED, error) &&
           (!durable || sb_file_sync(sb_path_parent(run->folder, &run->arena), error));
}

/* Fails only if it runs here. Release it either way. */
static bool begin(struct sb_case_run *run, struct sb_executor *executor,
                  const struct sb_entry *entry, bool runs_here, struct sb_error *error)
{
    const struct sb_archive *archive = executor->archive;
    *run = (struct sb_case_run){.executor = executor,
                                .masks = sb_archive_masks(archive, entry),
                                .outcome = sb_json_object()};
    struct sb_places places = sb_case_places(archive->path, entry, &run->arena);
    if (runs_here)
        places.simbench = sb_own_program();
    run->folder = sb_case_folder(archive->path, entry, &run->arena);
    run->filters[SB_STDOUT].masks = run->filters[SB_STDERR].masks = &run->masks;
    sb_entry_resolve(entry, &places, &run->shown, &run->arena, NULL);
    bool ok = !runs_here || sb_server_step_choose_port(&run->shown, &places.port, error);
    sb_entry_reveal(entry, &places, &archive->manifest.secrets, &run->real, &run->arena, NULL);
    run->described = sb_resolved_describe(&run->shown);
    return ok;
}

static void release(struct sb_case_run *run)
{
    for (int i = SB_STDOUT; i <= SB_STDERR; i++) {
        sb_log_release(&run->logs[i]);
        sb_mask_filter_release(&run->filters[i]);
    }
    for (int i = 0; i < SB_STEP_COUNT; i++)
        sb_log_release(&run->step_logs[i]);
    sb_health_release(&run->health);
    sb_masks_release(&run->masks);
    sb_text_release(&run->reason);
    cJSON_Delete(run->described);
    cJSON_Delete(run->outcome);
    sb_arena_release(&run->arena);
}

/* The controller has checked this; a host must not count on it. */
static bool check_secrets(const struct sb_case_run *run, struct sb_error *error)
{
    for (size_t i = 0; i < run->real.revealed_count; i++)
        if (!run->real.revealed[i].value)
            return SB_FAIL(error, SB_ERROR_INPUT, "the secret in %s is not known here",
                           sb_excerpt(run->real.revealed[i].secret->place).text);
    return true;
}

static void give_up(struct sb_case_run *run, struct sb_error *error)
{
    const struct sb_entry *entry = run->shown.entry;
    sb_case_server_stop(&run->server, &run->server_end, &(struct sb_error){0});
    sb_error_set(error, error->kind, "%s",
                 sb_masks_hide_values(&run->masks, error->message, &run->arena));
    if (sb_json_get_number(run->executor->flight.note, "ordinal") == (double)entry->ordinal)
        sb_flight_end(&run->executor->flight, SB_CAUSE_FAULT, error->message);
    if (sb_case_shares_folders(entry->variant->definition))
        sb_workspace_collect(&run->real, run->described, run->folder, &(struct sb_error){0});
    else
        sb_workspace_close(&run->real, &(struct sb_error){0});
    sb_error_prefix(error, "%s/%s has no verdict", entry->host->name, entry->variant->id);
}

bool sb_executor_run(struct sb_executor *executor, const struct sb_entry *entry,
                     enum sb_status *status, struct sb_error *error)
{
    struct sb_case_run run;
    unsigned mark = sb_trouble_mark();
    bool ok = begin(&run, executor, entry, true, error) && sb_folder_create(run.folder, error);
    bool starts = ok && !is_held_back(&run) && gather(&run);
    /* What was found in spite of trouble is there; what was not found may be too. */
    mark = starts ? sb_trouble_mark() : mark;
    ok = ok && sb_case_health_begin(&run, &starts, error) &&
         (starts ? check_secrets(&run, error) && sb_case_run_execute(&run, error)
                 : sb_steps_abandon(&run, error)) &&
         sb_trouble_check(mark, error);
    if (ok)
        sb_joint_await_record(&run);
    ok = ok && journal(&run, error);
    if (!ok)
        give_up(&run, error);
    sb_unmet_add(&executor->unmet, entry, run.status);
    *status = run.status;
    release(&run);
    return ok;
}

bool sb_executor_forgo(struct sb_executor *executor, const struct sb_entry *entry,
                       enum sb_status *status, const char *reason, const cJSON *try,
                       struct sb_error *error)
{
    struct sb_case_run run;
    begin(&run, executor, entry, false, error);
    if (!is_declared_skip(&run)) {
        run.status = *status;
        sb_text_puts(&run.reason, reason);
    }
    bool has_try = try && run.status == *status;
    if (has_try)
        sb_json_add(run.outcome, "try", sb_json_copy(try));
    bool ok = sb_folder_create(run.folder, error) &&
              (!has_try ||
               sb_case_files_list(run.folder, sb_json_add_array(run.outcome, "files"), error)) &&
              journal(&run, error);
    *status = run.status;
    release(&run);
    return ok;
}

bool sb_executor_tidy(struct sb_executor *executor, const struct sb_entry *entry,
                      struct sb_error *error)
{
    const struct sb_observer *observer = executor->observer;
    struct sb_case_run run;
    bool ok = begin(&run, executor, entry, true, error) && sb_steps_abandon(&run, error);
    SB_JSON_EACH (warning, sb_json_get(run.outcome, "warnings"))
        observer->on_note(
            observer->context, entry->host,
            sb_arena_printf(&run.arena, "%s: %s", entry->variant->id, warning->valuestring));
    release(&run);
    return ok;
}

void sb_executor_release(struct sb_executor *executor)
{
    sb_unmet_release(&executor->unmet);
    sb_dictionary_release(&executor->set_up);
    sb_dictionary_release(&executor->warmed_up);
    sb_flight_release(&executor->flight);
    sb_program_cache_release(&executor->programs);
}
