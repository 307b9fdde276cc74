#include "campaign/campaign.h"

#include "base/signals.h"
#include "campaign/executor.h"
#include "host/inventory.h"

/* inventory.json comes last, so an inventory that has it is whole. */
static bool take_inventory(const struct sb_archive *archive, const struct sb_host *host,
                           struct sb_arena *arena, struct sb_error *error)
{
    const char *folder = sb_inventory_folder(archive->path, host, arena);
    const char *path = sb_path_join(folder, SB_INVENTORY_FILE, arena);
    struct sb_inventory_request request = {.repo_root = host->platform->repo_root,
                                           .own_output = archive->path,
                                           .probes = host->platform->probes,
                                           .raw_folder = sb_path_join(folder, "raw", arena)};
    if (sb_path_exists(path))
        return true;
    if (!sb_folder_remove(folder, error) || !sb_folder_create(request.raw_folder, error))
        return false;
    cJSON *inventory = sb_inventory_capture(&request, error);
    bool ok = inventory;
    /* Probes that were stopped would pass for broken tools. */
    if (ok && sb_signals_stop_request())
        ok = sb_folder_remove(folder, error);
    else if (ok)
        ok = sb_folder_flush(folder, error) &&
             sb_json_write_file(path, inventory, SB_DURABLE, error);
    cJSON_Delete(inventory);
    return ok;
}

static bool open_host(const struct sb_archive *archive, const struct sb_slice *slice,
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

bool sb_campaign_run_slice(const struct sb_archive *archive, const struct sb_slice *slice,
                           const struct sb_observer *observer, struct sb_error *error)
{
    struct sb_preflight preflight = {0};
    struct sb_executor executor = {
        .archive = archive, .preflight = &preflight, .observer = observer};
    bool ok = open_host(archive, slice, error) &&
              sb_preflight_read(&preflight, archive, slice->host, error);
    if (ok && preflight.inventory)
        observer->on_host(observer->context, slice->host, &preflight);
    for (size_t i = 0; ok && i < slice->count; i++) {
        enum sb_status status;
        observer->on_start(observer->context, &slice->entries[i]);
        ok = sb_executor_run(&executor, &slice->entries[i], &status, error);
        if (ok)
            observer->on_end(observer->context, &slice->entries[i], status);
    }
    sb_preflight_release(&preflight);
    return ok && (!executor.unflushed || sb_folder_sync_all(archive->path, error));
}
