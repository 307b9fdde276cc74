#include "campaign/campaign.h"

#include <string.h>

#include "archive/case_files.h"
#include "base/signals.h"
#include "campaign/executor.h"
#include "campaign/launcher.h"
#include "host/inventory.h"

/* The platform's probes as they are to be run. Their secrets join `masks`. */
static cJSON *reveal_probes(const struct sb_archive *archive, const struct sb_host *host,
                            struct sb_masks *masks, struct sb_arena *arena)
{
    const struct sb_secrets *secrets = &archive->manifest.secrets;
    cJSON *probes = sb_json_object();
    SB_JSON_EACH (probe, host->platform->probes) {
        cJSON *command = sb_json_add_array(probes, probe->string);
        SB_JSON_EACH (word, probe)
            sb_json_add_string(command, NULL, sb_secrets_reveal(secrets, word->valuestring, arena));
    }
    for (size_t i = 0; i < secrets->count; i++) {
        const char *value = secrets->items[i].value;
        if (value && secrets->items[i].owner == host->platform->probes)
            sb_masks_add(masks, (struct sb_span){value, strlen(value)});
    }
    return probes;
}

/* A host does not fail preflight for what simbench had trouble reading. */
static bool keep_inventory(const struct sb_archive *archive, const struct sb_host *host,
                           cJSON *inventory, const struct sb_masks *masks, unsigned mark,
                           struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *folder = sb_inventory_folder(archive->path, host, &arena);
    struct sb_tidying tidying = {.masks = masks, .removed = sb_json_array()};
    sb_masks_hide_in_json(masks, cJSON_GetObjectItemCaseSensitive(inventory, "probes"));
    bool ok = (sb_preflight_judge(archive, host, inventory) || sb_trouble_check(mark, error)) &&
              sb_case_files_collect(folder, NULL, &tidying, error) &&
              sb_json_write_file(sb_path_join(folder, SB_INVENTORY_FILE, &arena), inventory,
                                 SB_DURABLE, error);
    cJSON_Delete(tidying.removed);
    sb_arena_release(&arena);
    return ok;
}

/* inventory.json comes last, so an inventory that has it is whole. */
static bool take_inventory(const struct sb_archive *archive, const struct sb_host *host,
                           struct sb_arena *arena, struct sb_error *error)
{
    const char *folder = sb_inventory_folder(archive->path, host, arena);
    const char *raw = sb_path_join(folder, "raw", arena);
    if (sb_path_exists(sb_path_join(folder, SB_INVENTORY_FILE, arena)))
        return true;
    if (!sb_folder_remove(folder, error) || !sb_folder_create(raw, error))
        return false;
    unsigned mark = sb_trouble_mark();
    struct sb_masks masks = {.more = &archive->manifest.secrets.masks};
    cJSON *probes = reveal_probes(archive, host, &masks, arena);
    const struct sb_platform *platform = host->platform;
    struct sb_resolved around = {0};
    if (platform->env || platform->launcher)
        sb_host_reveal(host,
                       &(struct sb_places){platform->repo_root, platform->build_root, raw, raw,
                                           sb_own_program(), .port = 0},
                       &archive->manifest.secrets, &around, arena, NULL);
    sb_resolved_add_masks(&around, &masks);
    cJSON *inventory = sb_inventory_capture(
        &(struct sb_inventory_request){host->platform->repo_root, archive->path, probes, raw,
                                       sb_platform_opencl_vendor(platform), around.launcher,
                                       around.env},
        error);
    if (inventory)
        sb_launcher_try(archive, host, inventory);
    /* Probes that were stopped would pass for broken tools. */
    bool ok = sb_signals_stop_request() ||
              (inventory && keep_inventory(archive, host, inventory, &masks, mark, error));
    if (!sb_path_exists(sb_path_join(folder, SB_INVENTORY_FILE, arena)))
        ok = sb_folder_remove(folder, ok ? error : &(struct sb_error){0}) && ok;
    cJSON_Delete(inventory);
    cJSON_Delete(probes);
    sb_masks_release(&masks);
    return ok;
}

bool sb_campaign_open_host(const struct sb_archive *archive, const struct sb_slice *slice,
                           struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *folder = sb_path_join(archive->path, slice->host->name, &arena);
    bool ok =
        sb_folder_create(slice->count ? sb_path_join(folder, "cases", &arena) : folder, error) &&
        (sb_signals_stop_request() || take_inventory(archive, slice->host, &arena, error)) &&
        sb_file_sync(folder, error) && sb_file_sync(archive->path, error);
    sb_arena_release(&arena);
    return ok;
}

static bool find_unmet(struct sb_executor *executor, const struct sb_slice *slice,
                       struct sb_error *error)
{
    cJSON *earlier = sb_unmet_earlier(executor->archive, slice->host, error);
    bool ok = earlier;
    sb_unmet_add_earlier(&executor->unmet, slice->unmet);
    sb_unmet_add_earlier(&executor->unmet, earlier);
    cJSON_Delete(earlier);
    return ok;
}

bool sb_campaign_run_slice(const struct sb_archive *archive, const struct sb_slice *slice,
                           const struct sb_observer *observer, struct sb_error *error)
{
    struct sb_preflight preflight = {0};
    struct sb_executor executor = {
        .archive = archive, .preflight = &preflight, .observer = observer};
    bool ok = sb_campaign_open_host(archive, slice, error) &&
              sb_preflight_read(&preflight, archive, slice->host, error) &&
              find_unmet(&executor, slice, error);
    if (ok && preflight.inventory)
        observer->on_host(observer->context, slice->host, &preflight);
    for (size_t i = 0; ok && i < slice->count; i++) {
        enum sb_status status;
        observer->on_start(observer->context, &slice->entries[i]);
        ok = sb_executor_run(&executor, &slice->entries[i], &status, error);
        if (ok)
            observer->on_end(observer->context, &slice->entries[i], status);
    }
    for (size_t i = 0; i < slice->count; i++)
        if (sb_case_shares_folders(slice->entries[i].variant->definition))
            ok = sb_executor_tidy(&executor, &slice->entries[i],
                                  ok ? error : &(struct sb_error){0}) &&
                 ok;
    sb_preflight_release(&preflight);
    sb_executor_release(&executor);
    return ok && sb_flight_remove(archive, slice->host, error) &&
           (!executor.unflushed || sb_folder_sync_all(archive->path, error));
}
