#include "campaign/resume.h"

#include "archive/audit.h"
#include "archive/seal.h"
#include "archive/verify.h"
#include "base/embedded.h"
#include "campaign/flight.h"
#include "campaign/launcher.h"
#include "campaign/programs.h"
#include "campaign/retire.h"
#include "campaign/supply.h"
#include "host/inventory.h"

static bool is_local(const struct sb_slice *slice)
{
    return sb_platform_is_local(slice->host->platform);
}

static bool load_sealed(struct sb_archive *archive, struct sb_tally *tally, struct sb_error *error)
{
    struct sb_verification verification;
    bool ok = sb_archive_verify(archive, &verification, error) &&
              (verification.integrity == SB_INTEGRITY_VERIFIED ||
               SB_FAIL(error, SB_ERROR_EVIDENCE, "%s", verification.problems.messages.items[0]));
    *tally = verification.tally;
    sb_verification_release(&verification);
    return ok;
}

static bool is_finished(const struct sb_archive *archive, const struct sb_entry *entry,
                        const struct sb_preflight *preflight, bool audited, bool *finished,
                        struct sb_error *error)
{
    *finished = false;
    if (!sb_record_exists(archive, entry))
        return true;
    struct sb_record record;
    bool ok = sb_record_read(&record, archive, entry, error);
    *finished = ok && !sb_statuses[record.status].resumed;
    /* Another build may have planned in another order, and its archive is only to be shown. */
    if (*finished && !audited && sb_request_is_from_this_build(archive->campaign))
        ok = sb_audit_case(archive, entry, &record, preflight, NULL, error);
    sb_record_release(&record);
    return ok;
}

static bool subtract_journal(const struct sb_archive *archive, const struct sb_slice *slice,
                             bool audited, struct sb_plan *work, struct sb_error *error)
{
    struct sb_slice left = {.host = slice->host};
    struct sb_preflight preflight;
    bool ok = sb_preflight_read(&preflight, archive, slice->host, error), finished;
    for (size_t i = 0; ok && i < slice->count; i++) {
        ok = is_finished(archive, &slice->entries[i], &preflight, audited, &finished, error);
        if (!finished)
            *SB_ARENA_PUSH(&work->arena, left.entries, left.count) = slice->entries[i];
    }
    if (left.count || preflight.state != SB_PREFLIGHT_PASSED || preflight.setback != SB_RECORDED)
        *SB_ARENA_PUSH(&work->arena, work->slices, work->slice_count) = left;
    work->case_count += left.count;
    sb_preflight_release(&preflight);
    return ok;
}

bool sb_resume_inspect(struct sb_archive *archive, struct sb_resumption *resumption,
                       struct sb_error *error)
{
    *resumption = (struct sb_resumption){0};
    bool sealed = sb_archive_is_sealed(archive);
    bool ok =
        sealed ? load_sealed(archive, &resumption->tally, error) : sb_archive_load(archive, error);
    if (ok && !sealed && archive->request.is_imported)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "an import cannot be resumed; import the files again");
    for (size_t i = 0; ok && i < archive->plan.slice_count; i++)
        ok = subtract_journal(archive, &archive->plan.slices[i], sealed, &resumption->work, error);
    resumption->complete = sealed && !resumption->work.slice_count;
    if (!ok && error->kind == SB_ERROR_EVIDENCE)
        sb_error_prefix(error, "cannot resume an altered archive");
    return ok;
}

/* Those that any of the host's selected cases requires, finished or not. */
static struct sb_strings required_modules(const struct sb_archive *archive,
                                          const struct sb_host *host, struct sb_arena *arena)
{
    struct sb_strings modules = {0};
    SB_PLAN_EACH (entry, &archive->plan) {
        if (entry->host != host)
            break;
        if (!sb_json_get(entry->variant->definition->requirements, "loaded_modules"))
            continue;
        struct sb_places places = sb_case_places(archive->path, entry, arena);
        struct sb_resolved resolved;
        sb_entry_resolve(entry, &places, &resolved, arena, NULL);
        for (size_t i = 0; i < resolved.requirements.loaded_modules.count; i++)
            sb_strings_add(&modules, resolved.requirements.loaded_modules.items[i], arena);
    }
    sb_strings_sort_unique(&modules);
    return modules;
}

static bool check_unchanged(const struct sb_archive *archive, const struct sb_host *host,
                            const cJSON *before, struct sb_error *error)
{
    struct sb_inventory_request request = {.repo_root = host->platform->repo_root,
                                           .own_output = archive->path,
                                           .opencl_vendor =
                                               sb_platform_opencl_vendor(host->platform)};
    struct sb_arena arena = {0};
    struct sb_text reason = {0};
    struct sb_strings modules = required_modules(archive, host, &arena);
    unsigned mark = sb_trouble_mark();
    cJSON *now = sb_inventory_capture(&request, error);
    bool ok = now;
    if (ok)
        sb_launcher_try(archive, host, now);
    if (ok && !sb_inventory_matches(before, now, &modules, &reason))
        ok = SB_FAIL(
            error, SB_ERROR_INPUT,
            "cannot resume: platform '%s' has changed: %s; put that back, or start a new run",
            host->name, sb_text_string(&reason));
    else if (ok && !sb_preflight_passes(archive, host, now, &reason))
        ok = SB_FAIL(error, SB_ERROR_INPUT, "cannot resume: platform '%s' now fails preflight: %s",
                     host->name, sb_text_string(&reason));
    if (!ok)
        sb_trouble_check(mark, error);
    cJSON_Delete(now);
    sb_text_release(&reason);
    sb_arena_release(&arena);
    return ok;
}

/* A host that failed preflight has measured nothing, and has to change in order to pass. */
static bool check_host(const struct sb_archive *archive, const struct sb_slice *left,
                       struct sb_error *error)
{
    struct sb_preflight preflight;
    cJSON *programs = NULL;
    bool ok = sb_preflight_read(&preflight, archive, left->host, error) &&
              (preflight.state != SB_PREFLIGHT_PASSED ||
               check_unchanged(archive, left->host, preflight.inventory, error)) &&
              (programs = sb_programs_earlier(archive, left, error)) != NULL &&
              sb_programs_check(archive, left, programs, error);
    cJSON_Delete(programs);
    sb_preflight_release(&preflight);
    return ok;
}

static bool check_build(const struct sb_archive *archive, struct sb_error *error)
{
    const cJSON *program = sb_json_get(archive->campaign, "simbench");
    const char *version = sb_json_get_string(program, "version");
    return sb_request_is_from_this_build(archive->campaign) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "cannot resume: the simbench version has changed from %s %s to %s %s; use that "
                   "build, or start a new run",
                   version ? version : "?", sb_json_get_text(program, "commit"), sb_version,
                   sb_commit);
}

/* A manifest that has since gone or broken gives nothing, unless the user has named it. */
static bool take_secrets(struct sb_archive *archive, const char *named, struct sb_error *error)
{
    struct sb_secrets *secrets = &archive->manifest.secrets;
    const char *path = named ? named : sb_json_get_string(archive->campaign, "manifest");
    struct sb_manifest original = {0};
    unsigned mark = sb_trouble_mark();
    bool ok = !secrets->count || !path || sb_manifest_load(&original, path) || !named ||
              sb_faults_check(&original.faults, error);
    sb_secrets_take_from(secrets, &original.secrets);
    sb_secrets_take_from_environment(secrets);
    sb_manifest_release(&original);
    return sb_trouble_check(mark, error) && ok;
}

static bool supply(struct sb_archive *archive, const struct sb_slice *slice, struct sb_error *error)
{
    struct sb_preflight preflight;
    bool ok = sb_preflight_read(&preflight, archive, slice->host, error) &&
              (sb_supply_slice(&archive->manifest.secrets, slice,
                               preflight.state != SB_PREFLIGHT_PASSED, error) ||
               SB_FAIL_WITHIN(error, "cannot resume"));
    sb_preflight_release(&preflight);
    return ok;
}

bool sb_resume_check(struct sb_archive *archive, const struct sb_resumption *resumption,
                     const char *manifest, struct sb_error *error)
{
    const struct sb_plan *work = &resumption->work;
    bool ok = !work->slice_count ||
              (check_build(archive, error) && take_secrets(archive, manifest, error));
    for (size_t i = 0; ok && i < work->slice_count; i++)
        ok = supply(archive, &work->slices[i], error) &&
             (!is_local(&work->slices[i]) || check_host(archive, &work->slices[i], error));
    return ok;
}

bool sb_resume_check_slice(const struct sb_archive *archive, const struct sb_slice *left,
                           const cJSON *programs, struct sb_error *error)
{
    return !left->count ||
           (check_host(archive, left, error) && sb_programs_check(archive, left, programs, error));
}

static bool forget_failed_preflight(struct sb_archive *archive, const struct sb_host *host,
                                    struct sb_error *error)
{
    struct sb_preflight preflight;
    const char *folder = sb_inventory_folder(archive->path, host, &archive->arena);
    bool ok = sb_preflight_read(&preflight, archive, host, error) &&
              (preflight.state != SB_PREFLIGHT_FAILED ||
               sb_folder_remove(sb_path_join(folder, SB_INVENTORY_FILE, &archive->arena), error));
    sb_preflight_release(&preflight);
    return ok;
}

bool sb_resume_begin(struct sb_archive *archive, const struct sb_resumption *resumption,
                     struct sb_error *error)
{
    const struct sb_plan *work = &resumption->work;
    bool was_sealed = sb_archive_is_sealed(archive);
    /* If it was not, what the case in flight left may be what has filled the disk. */
    bool ok = !was_sealed || sb_archive_unseal(archive, error);
    for (size_t i = 0; ok && i < work->slice_count; i++)
        ok = sb_retire_slice(archive, &work->slices[i], is_local(&work->slices[i]), error);
    for (size_t i = 0; ok && i < archive->plan.slice_count; i++)
        ok = sb_flight_remove(archive, archive->plan.slices[i].host, error);
    ok = ok && (was_sealed || sb_archive_unseal(archive, error));
    for (size_t i = 0; ok && i < work->slice_count; i++)
        ok = forget_failed_preflight(archive, work->slices[i].host, error) &&
             sb_preflight_set_setback(archive, work->slices[i].host, SB_RECORDED, NULL, error);
    return ok;
}

bool sb_resume_slice(struct sb_archive *archive, const struct sb_slice *wanted,
                     const cJSON *inventory, struct sb_slice *left, struct sb_error *error)
{
    struct sb_arena *arena = &archive->arena;
    struct sb_preflight preflight = {0};
    const char *folder = sb_inventory_folder(archive->path, wanted->host, arena);
    bool ok = inventory ? sb_folder_create(folder, error) &&
                              sb_json_write_file(sb_path_join(folder, SB_INVENTORY_FILE, arena),
                                                 inventory, SB_DURABLE, error)
                        : forget_failed_preflight(archive, wanted->host, error);
    ok = ok && sb_preflight_read(&preflight, archive, wanted->host, error);
    unsigned mark = sb_trouble_mark();
    *left = (struct sb_slice){.host = wanted->host, .unmet = wanted->unmet};
    for (size_t i = 0; ok && i < wanted->count; i++) {
        const struct sb_entry *entry = &wanted->entries[i];
        bool finished;
        if (is_finished(archive, entry, &preflight, false, &finished, error) && finished)
            continue;
        *SB_ARENA_PUSH(arena, left->entries, left->count) = *entry;
    }
    sb_preflight_release(&preflight);
    return ok && sb_trouble_check(mark, error) && sb_retire_slice(archive, left, true, error);
}

void sb_resumption_release(struct sb_resumption *resumption)
{
    sb_plan_release(&resumption->work);
}
