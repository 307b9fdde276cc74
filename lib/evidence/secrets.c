/* Keeps the secrets that earlier builds stored out of what is shown: see evidence.h. */
#include "evidence/evidence.h"

bool sb_evidence_record(struct sb_record *record, const struct sb_archive *archive,
                        const struct sb_entry *entry, struct sb_error *error)
{
    static const char *const shown[] = {"reason", "command",  "env",          "cwd",
                                        "params", "warnings", "result_scope", "soak"};
    if (!sb_record_read(record, archive, entry, error))
        return false;
    struct sb_masks masks = sb_archive_masks(archive, entry);
    for (size_t i = 0; i < SB_COUNT(shown); i++)
        sb_masks_hide_in_json(&masks, cJSON_GetObjectItemCaseSensitive(record->root, shown[i]));
    /* Only by value: a coordinate such as token=first must not merge with token=last. */
    SB_JSON_EACH (measurement, sb_json_get(record->root, "measurements")) {
        cJSON *coordinate = cJSON_GetObjectItemCaseSensitive(measurement, "coordinate");
        if (cJSON_IsString(coordinate) && sb_masks_have_values(&masks))
            sb_json_replace_text(
                coordinate, sb_masks_hide_values(&masks, coordinate->valuestring, &record->arena));
    }
    record->reason = sb_json_get_text(record->root, "reason");
    sb_masks_release(&masks);
    return true;
}
