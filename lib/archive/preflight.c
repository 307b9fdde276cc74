#include "archive/preflight.h"

#include "base/rules.h"
#include "host/inventory.h"

bool sb_preflight_passes(const struct sb_archive *archive, const struct sb_host *host,
                         const cJSON *inventory, struct sb_text *reason)
{
    struct sb_expectation expected = host->platform->expected;
    expected.commit = archive->request.expected_commit;
    expected.clean = archive->request.require_clean;
    return sb_expectation_is_met(&expected, inventory, reason);
}

bool sb_preflight_judge(const struct sb_archive *archive, const struct sb_host *host,
                        cJSON *inventory)
{
    struct sb_text reason = {0};
    bool passed = sb_preflight_passes(archive, host, inventory, &reason);
    cJSON *verdict = sb_json_add_object(inventory, "preflight");
    sb_json_add_integer(verdict, "rules", SB_RULES);
    sb_json_add_bool(verdict, "passed", passed);
    sb_json_add_string(verdict, "reason", reason.data);
    sb_text_release(&reason);
    return passed;
}

/* A verdict of other rules stands. */
static bool has_passed(const struct sb_archive *archive, const struct sb_host *host,
                       struct sb_preflight *preflight)
{
    const cJSON *verdict = sb_json_get(preflight->inventory, "preflight");
    if (!verdict || sb_rules_of(verdict) == SB_RULES)
        return sb_preflight_passes(archive, host, preflight->inventory, &preflight->reason);
    sb_text_puts(&preflight->reason, sb_json_get_text(verdict, "reason"));
    return sb_json_get_bool(verdict, "passed");
}

static const char *setback_path(const struct sb_archive *archive, const struct sb_host *host,
                                struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s/%s/transport.json", archive->path, host->name);
}

bool sb_preflight_set_setback(const struct sb_archive *archive, const struct sb_host *host,
                              enum sb_status setback, const char *reason, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *path = setback_path(archive, host, &arena);
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_ARCHIVE_VERSION);
    sb_json_add_string(root, "status", sb_statuses[setback].name);
    sb_json_add_string(root, "reason", reason);
    bool ok = setback == SB_RECORDED ? sb_folder_remove(path, error)
                                     : sb_folder_create(sb_path_parent(path, &arena), error) &&
                                           sb_json_write_file(path, root, SB_DURABLE, error);
    cJSON_Delete(root);
    sb_arena_release(&arena);
    return ok;
}

static bool read_setback(const char *path, struct sb_preflight *preflight, struct sb_error *error)
{
    enum sb_status *setback = &preflight->setback;
    if (!sb_path_exists(path))
        return true;
    cJSON *root = sb_document_read(path, SB_ARCHIVE_VERSION, error);
    bool ok = root && ((sb_status_parse(sb_json_get_string(root, "status"), setback) &&
                        (*setback == SB_FAIL_TRANSPORT || *setback == SB_FAIL_PREFLIGHT)) ||
                       SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' has no known status", path));
    sb_text_puts(&preflight->setback_reason, sb_json_get_text(root, "reason"));
    cJSON_Delete(root);
    return ok;
}

bool sb_preflight_read(struct sb_preflight *preflight, const struct sb_archive *archive,
                       const struct sb_host *host, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *path =
        sb_path_join(sb_inventory_folder(archive->path, host, &arena), SB_INVENTORY_FILE, &arena);
    bool reached = sb_path_exists(path);
    *preflight = (struct sb_preflight){
        .inventory = reached ? sb_document_read(path, SB_INVENTORY_VERSION, error) : NULL};
    if (archive->request.is_imported)
        preflight->state = SB_PREFLIGHT_PASSED;
    else if (preflight->inventory)
        preflight->state =
            has_passed(archive, host, preflight) ? SB_PREFLIGHT_PASSED : SB_PREFLIGHT_FAILED;
    bool ok = (!reached || preflight->inventory) &&
              read_setback(setback_path(archive, host, &arena), preflight, error);
    sb_arena_release(&arena);
    return ok;
}

void sb_preflight_release(struct sb_preflight *preflight)
{
    cJSON_Delete(preflight->inventory);
    sb_text_release(&preflight->reason);
    sb_text_release(&preflight->setback_reason);
    *preflight = (struct sb_preflight){0};
}
