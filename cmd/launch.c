#include "cmd/launch.h"

#include "archive/ab_notes.h"
#include "archive/signature.h"
#include "base/signals.h"
#include "campaign/resume.h"
#include "campaign/supply.h"
#include "cmd/progress.h"
#include "cmd/show_plan.h"
#include "cmd/summary.h"
#include "fleet/barriers.h"
#include "fleet/fleet.h"

static void show_only(const struct sb_plan *plan, const char *archive)
{
    if (plan->case_count)
        sb_show_plan(plan, archive);
    else
        sb_show_plan_hosts(plan);
    fflush(stdout);
    fputs("Nothing was run: add --execute.\n", stderr);
}

static int conclude(struct sb_archive *archive, const struct sb_tally *tally,
                    const struct sb_campaign_options *options, enum sb_display display)
{
    struct sb_error error;
    if ((options->sign && !sb_archive_sign(archive, &options->key, &error)) ||
        !sb_summary_print(archive, tally, display, &error))
        return sb_command_fail(&error);
    if (tally->status == SB_CAMPAIGN_INTERRUPTED && sb_signals_stop_request())
        return SB_EXIT_SIGNAL + sb_signals_stop_request();
    return tally->status == SB_CAMPAIGN_PASSED ? SB_EXIT_OK : SB_EXIT_VERDICT;
}

/* A host that a resume finds at work may have given up its groups while it was alone. */
static bool lost_only_groups(const struct sb_tally *tally)
{
    return tally->counts[SB_FAIL_GROUP] && !tally->failed_transports && !tally->failed_preflights &&
           !tally->counts[SB_FAIL_TRANSPORT] && !tally->counts[SB_FAIL_PREFLIGHT] &&
           !sb_signals_stop_request();
}

/* If `goes_on` is not NULL, it may set that in place of concluding. */
static int carry_out(struct sb_archive *archive, const struct sb_plan *work,
                     const struct sb_campaign_options *options, enum sb_display display,
                     bool *goes_on)
{
    struct sb_progress progress;
    struct sb_tally tally;
    struct sb_error error;
    size_t total = archive->plan.case_count;
    struct sb_observer observer =
        sb_progress_start(&progress, display, total - work->case_count, total);
    bool ok = sb_fleet_run(archive, work, (size_t)options->jobs, &observer, &tally, &error);
    sb_progress_clear(&progress);
    if (progress.has_skipped)
        fputs("\nsimbench: some output was only logged, since its reader did not keep up\n",
              stderr);
    if (ok && goes_on && lost_only_groups(&tally)) {
        fputs("simbench: all hosts are back, so the groups that they gave up run again\n", stderr);
        *goes_on = true;
        return SB_EXIT_VERDICT;
    }
    if (ok)
        return conclude(archive, &tally, options, display);
    int status = sb_command_fail(&error);
    struct sb_text path = {0};
    sb_text_add_shell_word(&path, archive->path);
    fprintf(stderr, "The finished cases are kept. To go on: simbench run --resume %s --execute\n",
            path.data);
    sb_text_release(&path);
    return status;
}

static bool supply(struct sb_manifest *manifest, const struct sb_plan *plan, struct sb_error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < plan->slice_count; i++)
        ok = sb_supply_slice(&manifest->secrets, &plan->slices[i], true, error);
    return ok;
}

static int create(struct sb_archive *archive, const struct sb_campaign_options *options,
                  struct sb_manifest *manifest, struct sb_arena *arena)
{
    struct sb_plan plan;
    struct sb_error error;
    struct sb_campaign_options narrowed = *options;
    int status = sb_command_make_plan(&narrowed, manifest, &plan, arena);
    if (status == SB_EXIT_OK && options->execute) {
        sb_signals_catch();
        sb_secrets_take_from_environment(&manifest->secrets);
        if (!sb_barriers_check_jobs(&plan, (size_t)options->jobs, &error) ||
            !supply(manifest, &plan, &error) ||
            !sb_archive_create(archive, options->output, manifest, &narrowed.request, &error))
            status = sb_command_fail(&error);
    } else if (status == SB_EXIT_OK) {
        const char *future = sb_command_future_archive(options, arena, &error);
        if (future)
            show_only(&plan, future);
        else
            status = sb_command_fail(&error);
    }
    sb_plan_release(&plan);
    return status;
}

/* The cases come from the archive's own snapshot, exactly as they would for a resume. */
int sb_launch_create(struct sb_archive *archive, const struct sb_campaign_options *options,
                     struct sb_manifest *manifest, struct sb_arena *arena)
{
    struct sb_error error;
    *archive = (struct sb_archive){0};
    int status = create(archive, options, manifest, arena);
    /* A large one need not be in memory twice. */
    if (!manifest->secrets.count)
        sb_manifest_release(manifest);
    bool starts = status == SB_EXIT_OK && options->execute;
    bool loaded = starts && sb_archive_load(archive, &error);
    sb_secrets_take_from(&archive->manifest.secrets, &manifest->secrets);
    sb_manifest_release(manifest);
    if (!starts)
        return status;
    sb_secrets_take_from_environment(&archive->manifest.secrets);
    loaded = loaded && supply(&archive->manifest, &archive->plan, &error);
    error.kind = SB_ERROR_SYSTEM;
    return loaded ? SB_EXIT_OK : sb_command_fail(&error);
}

static int launch(const struct sb_campaign_options *options, struct sb_manifest *manifest,
                  enum sb_display display, struct sb_arena *arena)
{
    struct sb_archive archive;
    int status = sb_launch_create(&archive, options, manifest, arena);
    if (status == SB_EXIT_OK && options->execute)
        status = carry_out(&archive, &archive.plan, options, display, NULL);
    sb_archive_release(&archive);
    return status;
}

int sb_launch_new(const struct sb_campaign_options *options, struct sb_arena *arena)
{
    struct sb_manifest manifest;
    sb_manifest_load(&manifest, options->manifest);
    return launch(options, &manifest, SB_DISPLAY_CAMPAIGN, arena);
}

int sb_launch_soak(const struct sb_campaign_options *options, struct sb_manifest *manifest,
                   struct sb_arena *arena)
{
    return launch(options, manifest, SB_DISPLAY_SOAK, arena);
}

static int go_on(struct sb_archive *archive, const struct sb_resumption *resumption,
                 const struct sb_campaign_options *options, bool *goes_on)
{
    bool execute = options->execute;
    struct sb_error error;
    if (resumption->complete) {
        fputs("Nothing is left to run.\n", stderr);
        return execute ? conclude(archive, &resumption->tally, options, SB_DISPLAY_CAMPAIGN)
                       : SB_EXIT_OK;
    }
    if (!execute) {
        show_only(&resumption->work, archive->path);
        return SB_EXIT_OK;
    }
    /* Until here a signal just ends the process, which leaves the archive as it was. */
    if (!sb_barriers_check_jobs(&resumption->work, (size_t)options->jobs, &error) ||
        !sb_resume_check(archive, resumption, options->manifest, &error))
        return sb_command_fail(&error);
    if (!options->sign && sb_archive_is_signed(archive))
        fputs("simbench: the archive loses its signature; --sign gives it a new one\n", stderr);
    sb_signals_catch();
    return sb_resume_begin(archive, resumption, &error)
               ? carry_out(archive, &resumption->work, options, SB_DISPLAY_CAMPAIGN, goes_on)
               : sb_command_fail(&error);
}

static bool check_not_ab(struct sb_archive *archive, struct sb_error *error)
{
    cJSON *campaign =
        sb_document_parse(sb_path_join(archive->path, SB_CAMPAIGN_FILE, &archive->arena), error);
    bool is_ab = sb_ab_notes_read(campaign, &archive->arena);
    cJSON_Delete(campaign);
    return !is_ab || SB_FAIL(error, SB_ERROR_INPUT,
                             "the runs of 'simbench ab' must follow one another; start it again");
}

static int resume(const struct sb_campaign_options *options, bool *goes_on)
{
    struct sb_archive archive;
    struct sb_resumption resumption = {0};
    struct sb_error error;
    bool ok = sb_archive_locate(&archive, options->resume, &error) &&
              check_not_ab(&archive, &error) &&
              (!options->execute || sb_archive_lock(&archive, &error)) &&
              sb_resume_inspect(&archive, &resumption, &error);
    int status = ok ? go_on(&archive, &resumption, options, goes_on) : sb_command_fail(&error);
    sb_resumption_release(&resumption);
    sb_archive_release(&archive);
    return status;
}

int sb_launch_resume(const struct sb_campaign_options *options)
{
    bool goes_on = false;
    int status = resume(options, &goes_on);
    return goes_on ? resume(options, NULL) : status;
}
