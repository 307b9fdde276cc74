#include "workloads/storage/sidecar.h"

#include <string.h>
#include <unistd.h>

#include "bench/promise.h"

enum {
    SCHEMA_VERSION = 1,
    LIMIT_BYTES = 1 << 20,
};

const char *sb_storage_scope(const struct sb_storage_wishes *wishes)
{
    return wishes->require_nvme ? "nvme_transfer" : "transfer";
}

static bool is_sidecar(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    cJSON *root = sb_json_read_file(path, LIMIT_BYTES, &(struct sb_error){0});
    bool is_own = strcmp(sb_json_get_text(root, "workload"), "storage") == 0 &&
                  sb_json_get(root, "mount") && sb_json_get(root, "direct_io_probe_bytes");
    cJSON_Delete(root);
    return is_own;
}

bool sb_storage_sidecar_check(const char *path, struct sb_error *error)
{
    struct sb_arena arena = {0};
    bool writable = access(sb_path_parent(path, &arena), W_OK) == 0 ||
                    SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot write the sidecar '%s'",
                                  sb_excerpt(path).text);
    sb_arena_release(&arena);
    if (!writable)
        return false;
    return !sb_path_exists(path) || is_sidecar(path) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' exists and is not an earlier sidecar; give 'sidecar' another name",
                   sb_excerpt(path).text);
}

static void add_mount(cJSON *root, const struct sb_mount *mount)
{
    cJSON *node = sb_json_add_object(root, "mount");
    sb_json_add_string(node, "point", mount->point);
    sb_json_add_string(node, "source", mount->source);
    sb_json_add_string(node, "options", mount->options);
    node = sb_json_add_object(root, "file_system");
    sb_json_add_string(node, "type", mount->file_system);
    sb_json_add_string(node, "options", mount->file_system_options);

    const struct sb_drive *drive = &mount->drive;
    node = sb_json_add_object(root, "device");
    sb_json_add_string(node, "kind", sb_drive_kind_names[drive->kind]);
    sb_json_add_string(node, "name", drive->name);
    sb_json_add_string(node, "disk", drive->disk);
    sb_json_add_string(node, "model", drive->model);
    sb_json_add_strings(node, "members", &drive->members);
    sb_json_add_string(node, "scheduler", drive->scheduler);
    sb_json_add_number(node, "logical_block_bytes", drive->logical_block_bytes);
    sb_json_add_number(node, "read_ahead_bytes", drive->read_ahead_bytes);
    sb_json_add_bool(node, "counted", drive->counters != NULL);
}

bool sb_storage_sidecar_write(const char *path, const struct sb_storage_file *file,
                              struct sb_error *error)
{
    const struct sb_storage_wishes *wishes = file->wishes;
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SCHEMA_VERSION);
    sb_json_add_string(root, "workload", "storage");
    sb_json_add_string(root, "result_scope", sb_storage_scope(wishes));
    sb_json_add_integer(root, "direct_io_probe_bytes", (int64_t)file->probe_bytes);
    cJSON *node = sb_json_add_object(root, "file");
    sb_json_add_string(node, "path", wishes->path);
    sb_json_add_integer(node, "size_bytes", (int64_t)wishes->size_bytes);
    sb_json_add_integer(node, "seed", wishes->seed);
    sb_json_add_bool(node, "reused", file->reused);
    add_mount(root, &file->mount);
    bool ok =
        sb_storage_sidecar_check(path, error) && sb_json_write_file(path, root, SB_BUFFERED, error);
    cJSON_Delete(root);
    return ok;
}

/* Returns the list of the field's allowed values. */
static cJSON *restrict_field(cJSON *fields, const char *pointer, const char *type)
{
    cJSON *rule = sb_json_add_object(fields, pointer);
    sb_json_add_string(rule, "type", type);
    return sb_json_add_array(rule, "allowed");
}

void sb_storage_sidecar_promise(const char *path, const struct sb_storage_wishes *wishes,
                                cJSON *artifacts)
{
    cJSON *fields = sb_promise_sidecar(artifacts, path);
    sb_json_add_integer(restrict_field(fields, "/schema_version", "integer"), NULL, SCHEMA_VERSION);
    sb_json_add_string(restrict_field(fields, "/result_scope", "string"), NULL,
                       sb_storage_scope(wishes));
    cJSON *sizes = restrict_field(fields, "/direct_io_probe_bytes", "integer");
    for (int bytes = SB_STORAGE_LEAST_PROBE_BYTES; bytes <= SB_STORAGE_MOST_PROBE_BYTES; bytes *= 2)
        sb_json_add_integer(sizes, NULL, bytes);
    sb_json_add_integer(restrict_field(fields, "/file/size_bytes", "integer"), NULL,
                        (int64_t)wishes->size_bytes);
    sb_json_add_string(sb_json_add_object(fields, "/mount/point"), "type", "string");
    sb_json_add_string(sb_json_add_object(fields, "/file_system/type"), "type", "string");
    cJSON *kinds = restrict_field(fields, "/device/kind", "string");
    int last = wishes->require_nvme ? SB_DRIVE_NVME : SB_DRIVE_HIDDEN;
    for (int kind = SB_DRIVE_NVME; kind <= last; kind++)
        sb_json_add_string(kinds, NULL, sb_drive_kind_names[kind]);
}
