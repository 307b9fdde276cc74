#include "archive/record.h"

#include <errno.h>

#include "base/rules.h"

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

bool sb_record_read(struct sb_record *record, const struct sb_archive *archive,
                    const struct sb_entry *entry, struct sb_error *error)
{
    *record = (struct sb_record){0};
    record->folder = sb_case_folder(archive->path, entry, &record->arena);
    const char *path = sb_path_join(record->folder, SB_RECORD_FILE, &record->arena);
    record->root = sb_document_read(path, SB_ARCHIVE_VERSION, error);
    if (!record->root)
        return false;
    record->reason = sb_json_get_text(record->root, "reason");
    return sb_status_parse(sb_json_get_string(record->root, "status"), &record->status) ||
           SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' has no known status", path);
}

void sb_record_release(struct sb_record *record)
{
    cJSON_Delete(record->root);
    sb_arena_release(&record->arena);
    *record = (struct sb_record){0};
}

struct sb_places sb_record_places(const struct sb_record *record)
{
    const cJSON *places = sb_json_get(record->root, "placeholders");
    return (struct sb_places){sb_json_get_text(places, "repo"), sb_json_get_text(places, "build"),
                              sb_json_get_text(places, "work"), sb_json_get_text(places, "scratch"),
                              sb_json_get_text(places, "simbench")};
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
