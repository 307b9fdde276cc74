#include "campaign/unmet.h"

#include "archive/record.h"

/* After any other unfinished case, the host runs no more until a resume has run that again. */
static bool is_miss(enum sb_status status)
{
    return status == SB_FAIL_GROUP || (status != SB_RECORDED && !sb_statuses[status].resumed);
}

static bool add(struct sb_unmet *unmet, const char *id, enum sb_status status)
{
    size_t count = unmet->ids.count;
    if (!is_miss(status) || sb_dictionary_number(&unmet->ids, id) < count)
        return false;
    *SB_ARENA_PUSH(&unmet->arena, unmet->statuses, count) = status;
    return true;
}

cJSON *sb_unmet_earlier(const struct sb_archive *archive, const struct sb_host *host,
                        struct sb_error *error)
{
    const struct sb_slice *whole = sb_plan_slice_of(&archive->plan, host);
    struct sb_unmet seen = {0};
    cJSON *earlier = sb_json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < whole->count; i++) {
        const struct sb_entry *entry = &whole->entries[i];
        struct sb_record record;
        if (!entry->variant->is_needed || !sb_record_exists(archive, entry))
            continue;
        ok = sb_record_read(&record, archive, entry, error);
        if (ok && add(&seen, entry->variant->id, record.status))
            sb_json_add_string(earlier, entry->variant->id, sb_statuses[record.status].name);
        sb_record_release(&record);
    }
    sb_unmet_release(&seen);
    if (!ok)
        cJSON_Delete(earlier);
    return ok ? earlier : NULL;
}

void sb_unmet_add_earlier(struct sb_unmet *unmet, const cJSON *earlier)
{
    enum sb_status status;
    SB_JSON_EACH (member, cJSON_IsObject(earlier) ? earlier : NULL)
        if (sb_status_parse(cJSON_GetStringValue(member), &status))
            add(unmet, member->string, status);
}

void sb_unmet_add(struct sb_unmet *unmet, const struct sb_entry *entry, enum sb_status status)
{
    if (entry->variant->is_needed)
        add(unmet, entry->variant->id, status);
}

enum sb_status sb_unmet_holds_back(const struct sb_unmet *unmet, const struct sb_entry *entry,
                                   struct sb_text *reason)
{
    for (size_t i = 0; i < entry->variant->need_count; i++) {
        const char *id = entry->host->platform->variants[entry->variant->needs[i]].id;
        size_t number = sb_dictionary_find(&unmet->ids, id, strlen(id));
        if (number == SB_NOT_FOUND)
            continue;
        sb_text_printf(reason, "it needs the case '%s', which ended as %s", id,
                       sb_statuses[unmet->statuses[number]].name);
        return unmet->statuses[number] == SB_FAIL_GROUP ? SB_FAIL_GROUP : SB_SKIP_PRECONDITION;
    }
    return SB_RECORDED;
}

void sb_unmet_release(struct sb_unmet *unmet)
{
    sb_dictionary_release(&unmet->ids);
    sb_arena_release(&unmet->arena);
    *unmet = (struct sb_unmet){0};
}
