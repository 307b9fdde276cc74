#include "fleet/job.h"

#include <string.h>

#include "campaign/supply.h"

void sb_job_write(const struct sb_archive *archive, const struct sb_slice *left,
                  const cJSON *inventory, const cJSON *programs, enum sb_job_aim aim,
                  struct sb_text *text)
{
    cJSON *root = sb_json_object();
    sb_json_add(root, "campaign", sb_json_copy(archive->campaign));
    sb_json_add_string(root, "host", left->host->name);
    sb_json_add_integer(root, "aim", aim);
    cJSON *ordinals = sb_json_add_array(root, "ordinals");
    for (size_t i = 0; i < left->count; i++)
        sb_json_add_integer(ordinals, NULL, (int64_t)left->entries[i].ordinal);
    if (inventory)
        sb_json_add(root, "inventory", sb_json_copy(inventory));
    sb_json_add(root, "programs", sb_json_copy(programs));
    sb_json_add(root, "unmet", sb_json_copy(left->unmet));
    sb_json_add_number(root, "time_s", sb_clock_unix_s());
    sb_supply_add_to_job(&archive->manifest.secrets, left, root);
    sb_json_print_compact(root, text);
    cJSON_Delete(root);
}

/* A running worker holds its lock on the snapshot, so that is never replaced. */
static bool install(struct sb_job *job, const char *folder, const struct sb_text *snapshot,
                    struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *campaign = sb_path_join(folder, SB_CAMPAIGN_FILE, &arena);
    bool ok = sb_path_exists(campaign) ||
              (sb_file_write(sb_path_join(folder, SB_SNAPSHOT_FILE, &arena), snapshot->data,
                             snapshot->length, SB_DURABLE, error) &&
               sb_json_write_file(campaign, sb_json_get(job->root, "campaign"), SB_DURABLE, error));
    sb_arena_release(&arena);
    return ok;
}

static bool select_cases(struct sb_job *job, const struct sb_slice *slice, struct sb_error *error)
{
    struct sb_slice *left = &job->left;
    left->host = slice->host;
    left->unmet = sb_json_get(job->root, "unmet");
    SB_JSON_EACH (ordinal, sb_json_get(job->root, "ordinals")) {
        if (!(ordinal->valuedouble >= 1 && ordinal->valuedouble <= (double)slice->count))
            return SB_FAIL(error, SB_ERROR_INPUT, "the job names a case that its plan lacks");
        *SB_ARENA_PUSH(&job->archive.arena, left->entries, left->count) =
            slice->entries[(size_t)ordinal->valuedouble - 1];
    }
    return true;
}

bool sb_job_open(struct sb_job *job, const char *folder, const struct sb_text *snapshot,
                 const char *text, struct sb_error *error)
{
    *job = (struct sb_job){.root = sb_json_parse("the job", text, strlen(text), error)};
    if (!job->root)
        return false;
    double aim = sb_json_get_number(job->root, "aim");
    if (!(aim >= SB_JOB_RUN && aim <= SB_JOB_STOP) || !sb_json_get(job->root, "campaign"))
        return SB_FAIL(error, SB_ERROR_INPUT, "the job is not one that `simbench run` sends");
    job->aim = (enum sb_job_aim)aim;
    job->inventory = sb_json_get(job->root, "inventory");
    if (!install(job, folder, snapshot, error) ||
        !sb_archive_locate(&job->archive, folder, error) || !sb_archive_load(&job->archive, error))
        return false;
    job->programs = sb_json_get(job->root, "programs");
    /* The folder's own copy is from the first connection. */
    sb_archive_set(&job->archive, "resumed_at",
                   sb_json_copy(sb_json_get(sb_json_get(job->root, "campaign"), "resumed_at")));
    job->archive.controller_epoch_s = sb_json_get_number(job->root, "time_s") - sb_clock_now_s();
    sb_supply_take_from_job(&job->archive.manifest.secrets, job->root);
    const struct sb_plan *plan = &job->archive.plan;
    for (size_t i = 0; i < plan->slice_count; i++)
        if (strcmp(plan->slices[i].host->name, sb_json_get_text(job->root, "host")) == 0)
            return select_cases(job, &plan->slices[i], error);
    return SB_FAIL(error, SB_ERROR_INPUT, "the job names a host that its plan lacks");
}

void sb_job_release(struct sb_job *job)
{
    sb_archive_release(&job->archive);
    cJSON_Delete(job->root);
    *job = (struct sb_job){0};
}
