#include "campaign/import.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "archive/case_files.h"
#include "archive/record.h"
#include "archive/seal.h"
#include "archive/verdict.h"

bool sb_import_manifest(struct sb_manifest *manifest, const char *reader, size_t file_count)
{
    struct sb_text text = {0};
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_MANIFEST_VERSION);
    cJSON *platform = sb_json_add_object(sb_json_add_object(root, "platforms"), "imported");
    sb_json_add_string(platform, "repo_root", "/");
    cJSON *definition = sb_json_add_object(sb_json_add_array(platform, "cases"), NULL);
    sb_json_add_string(definition, "id", reader);
    sb_json_add_string(definition, "reader", reader);
    sb_json_add_integer(definition, "repetitions", (int64_t)file_count);
    sb_json_add_string(definition, "state", sb_case_state_names[SB_STATE_EXTERNAL_SETUP]);
    sb_json_add_string(definition, "reason", "its results were imported from files");
    sb_json_print(root, &text);
    cJSON_Delete(root);
    bool ok = sb_manifest_load_text(manifest, "the command line", &text);
    sb_text_release(&text);
    return ok;
}

bool sb_import_check_files(const struct sb_strings *files, struct sb_error *error)
{
    if (!files->count || files->count > SB_MAX_REPETITIONS)
        return SB_FAIL(error, SB_ERROR_INPUT, "name from 1 to %d files", SB_MAX_REPETITIONS);
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        if (stat(files->items[i], &status) != 0 || access(files->items[i], R_OK) != 0)
            return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot read '%s'",
                                 sb_excerpt(files->items[i]).text);
        if (S_ISDIR(status.st_mode))
            return SB_FAIL(error, SB_ERROR_INPUT, "'%s' is a folder; name the files in it",
                           sb_excerpt(files->items[i]).text);
    }
    return true;
}

/* As a command's output is logged: without its secrets. */
static bool copy_file(const char *from, const char *to, const struct sb_masks *masks,
                      struct sb_error *error)
{
    struct sb_mask_filter filter = {.masks = masks};
    struct sb_text masked = {0};
    char chunk[1 << 16];
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = target >= 0;
    for (ssize_t length = 1; ok && length; masked.length = 0) {
        ok = (length = read(source, chunk, sizeof chunk)) >= 0;
        if (ok)
            sb_mask_filter_feed(&filter, chunk, (size_t)length, &masked);
        ok = ok && sb_file_write_all(target, masked.data, masked.length);
    }
    ok = (ok && fsync(target) == 0) ||
         SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot copy '%s'", sb_excerpt(from).text);
    if (source >= 0)
        close(source);
    if (target >= 0)
        close(target);
    sb_mask_filter_release(&filter);
    sb_text_release(&masked);
    return ok;
}

static bool import_file(const struct sb_archive *archive, const struct sb_entry *entry,
                        const char *path, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_masks masks = sb_archive_masks(archive, entry);
    struct sb_places places = sb_case_places(archive->path, entry, &arena);
    struct sb_resolved resolved;
    struct sb_text reason = {0};
    const char *folder = sb_case_folder(archive->path, entry, &arena);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    unsigned mark = sb_trouble_mark();
    sb_entry_resolve(entry, &places, &resolved, &arena, NULL);
    cJSON *described = sb_resolved_describe(&resolved), *outcome = sb_json_object();
    sb_json_add_string(outcome, "imported", name);
    bool ok = sb_folder_create(folder, error) &&
              copy_file(path, sb_path_join(folder, "stdout.log", &arena), &masks, error) &&
              sb_file_write(sb_path_join(folder, "stderr.log", &arena), "", 0, SB_DURABLE, error) &&
              sb_case_files_list(folder, sb_json_add_array(outcome, "files"), error);
    if (ok)
        sb_verdict_judge(described, outcome, folder, true, outcome);
    enum sb_status status = sb_verdict_explain(sb_json_get(outcome, "violations"), name, &reason);
    ok = ok && sb_trouble_check(mark, error) &&
         sb_record_write(folder, described, status, reason.data, outcome, SB_DURABLE, error);
    cJSON_Delete(described);
    cJSON_Delete(outcome);
    sb_text_release(&reason);
    sb_masks_release(&masks);
    sb_arena_release(&arena);
    return ok;
}

bool sb_import_run(struct sb_archive *archive, const struct sb_strings *files,
                   struct sb_tally *tally, struct sb_error *error)
{
    bool ok = true;
    SB_PLAN_EACH (entry, &archive->plan)
        ok = ok && import_file(archive, entry, files->items[entry->repetition - 1], error);
    if (ok && sb_folder_sync_all(archive->path, error) && sb_archive_seal(archive, tally, error))
        return true;
    sb_folder_remove(archive->path, &(struct sb_error){0});
    error->kind = SB_ERROR_SYSTEM;
    return false;
}
