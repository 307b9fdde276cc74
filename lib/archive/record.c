#include "archive/record.h"

#include <errno.h>

#include "base/rules.h"

enum {
    /* A figure weighs 1, and takes about 1 KiB. */
    RECORD_WEIGHT = 30,
    MOST_KEPT_WEIGHT = 20000,
};

bool sb_record_exists(const struct sb_archive *archive, const struct sb_entry *entry)
{
    struct sb_arena arena = {0};
    struct stat status;
    const char *folder = sb_case_folder(archive->path, entry, &arena);
    bool exists = lstat(sb_path_join(folder, SB_RECORD_FILE, &arena), &status) == 0
                      ? status.st_size > 0
                      : sb_errno_is_trouble(errno);
    sb_arena_release(&arena);
    return exists;
}

static void recall(struct sb_record *record, const struct sb_kept_records *kept)
{
    size_t number = sb_dictionary_find(&kept->folders, record->folder, strlen(record->folder));
    record->is_kept = number != SB_NOT_FOUND;
    record->root = record->is_kept ? kept->roots[number] : NULL;
}

static void keep(struct sb_record *record, struct sb_kept_records *kept)
{
    size_t count = kept->folders.count;
    kept->weight +=
        RECORD_WEIGHT + (size_t)cJSON_GetArraySize(sb_json_get(record->root, "measurements"));
    record->is_kept = kept->weight <= MOST_KEPT_WEIGHT;
    if (!record->is_kept)
        return;
    kept->roots = sb_arena_grow(&kept->arena, (void *)kept->roots, count, sizeof(cJSON *));
    kept->roots[sb_dictionary_number(&kept->folders, record->folder)] = record->root;
}

bool sb_record_read(struct sb_record *record, const struct sb_archive *archive,
                    const struct sb_entry *entry, struct sb_error *error)
{
    *record = (struct sb_record){0};
    record->folder = sb_case_folder(archive->path, entry, &record->arena);
    const char *path = sb_path_join(record->folder, SB_RECORD_FILE, &record->arena);
    if (archive->kept)
        recall(record, archive->kept);
    if (!record->root && !(record->root = sb_document_read(path, SB_ARCHIVE_VERSION, error)))
        return false;
    if (archive->kept && !record->is_kept)
        keep(record, archive->kept);
    record->reason = sb_json_get_text(record->root, "reason");
    return sb_status_parse(sb_json_get_string(record->root, "status"), &record->status) ||
           SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' has no known status", path);
}

void sb_record_release(struct sb_record *record)
{
    if (!record->is_kept)
        cJSON_Delete(record->root);
    sb_arena_release(&record->arena);
    *record = (struct sb_record){0};
}

struct sb_places sb_record_places(const struct sb_record *record)
{
    const cJSON *places = sb_json_get(record->root, "placeholders");
    return (struct sb_places){
        sb_json_get_text(places, "repo"),     sb_json_get_text(places, "build"),
        sb_json_get_text(places, "work"),     sb_json_get_text(places, "scratch"),
        sb_json_get_text(places, "simbench"), .port = 0};
}

bool sb_record_write(const char *folder, const cJSON *described, enum sb_status status,
                     const char *reason, cJSON *outcome, enum sb_durability durability,
                     struct sb_error *error)
{
    struct sb_arena arena = {0};
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_ARCHIVE_VERSION);
    sb_json_add_integer(root, "rules", SB_RULES);
    sb_json_add_string(root, "status", sb_statuses[status].name);
    sb_json_add_string(root, "reason", reason);
    SB_JSON_EACH (member, described)
        sb_json_add(root, member->string, sb_json_copy(member));
    while (outcome->child)
        cJSON_AddItemToArray(root, cJSON_DetachItemViaPointer(outcome, outcome->child));
    bool ok =
        sb_json_write_file(sb_path_join(folder, SB_RECORD_FILE, &arena), root, durability, error);
    cJSON_Delete(root);
    sb_arena_release(&arena);
    return ok;
}
