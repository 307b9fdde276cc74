#include "manifest/source.h"

#include <string.h>

#include "base/embedded.h"

enum {
    MAX_FILES = 1000,
};

struct document {
    int64_t schema_version;
    const cJSON *include, *catalog, *platforms;
};

#define AT(field) .offset = offsetof(struct document, field)
const struct sb_key sb_manifest_keys[] = {
    {.name = "schema_version",
     .type = SB_KEY_INTEGER,
     AT(schema_version),
     .required = true,
     .help = "The version of the format, 1."},
    {.name = "include",
     .type = SB_KEY_ARRAY,
     AT(include),
     .help = "Files, from this one's folder, whose catalogs are added; or builtin."},
    {.name = "catalog", .type = SB_KEY_OBJECT, AT(catalog), .help = "Cases by id."},
    {.name = "platforms", .type = SB_KEY_OBJECT, AT(platforms), .help = "Platforms by name."},
    {0},
};

struct seen_file {
    dev_t device;
    ino_t inode;
    bool open; /* it is including others now */
};

struct reader {
    struct sb_manifest *manifest;
    struct seen_file *files;
    size_t file_count;
    bool has_builtin;
    bool incomplete;
};

static void include(struct reader *reader, const cJSON *item, const char *from);

static bool has_known_version(const cJSON *root, struct sb_faults *faults)
{
    const cJSON *version = sb_json_get(root, "schema_version");
    if (!sb_json_is_number(version) || version->valuedouble == SB_MANIFEST_VERSION)
        return true;
    sb_faults_add(faults, version, "unknown schema version %s; this simbench reads version %d",
                  sb_excerpt(version->valuestring).text, SB_MANIFEST_VERSION);
    return false;
}

static const cJSON *read_text(struct reader *reader, const char *name, const char *text,
                              size_t length, bool builtin)
{
    struct sb_manifest *manifest = reader->manifest;
    const cJSON *root = sb_faults_parse(&manifest->faults, name, text, length);
    if (!root || !has_known_version(root, &manifest->faults)) {
        reader->incomplete = true;
        return NULL;
    }
    struct document document = {0};
    sb_keys_read(sb_manifest_keys, root, &document, &manifest->arena, &manifest->faults);
    sb_catalog_add(&manifest->catalog, document.catalog, builtin, &manifest->arena);
    SB_JSON_EACH (item, document.include)
        include(reader, item, name);
    return root;
}

static const cJSON *read_embedded(struct reader *reader, const char *path, const char *name)
{
    const struct sb_embedded_file *file = sb_embedded_find(path);
    if (file)
        return read_text(reader, name, file->text, file->length, true);
    sb_faults_add(&reader->manifest->faults, NULL, "this build lacks %s", path);
    reader->incomplete = true;
    return NULL;
}

/* Whether the file is still to be read: one that two others include is read once. */
static bool admit(struct reader *reader, const char *path, bool included, struct sb_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_INPUT, "cannot read '%s'", path);
    if (included && !S_ISREG(status.st_mode))
        return SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not a regular file", path);
    for (size_t i = 0; i < reader->file_count; i++) {
        const struct seen_file *file = &reader->files[i];
        if (file->device == status.st_dev && file->inode == status.st_ino)
            return file->open &&
                   SB_FAIL(error, SB_ERROR_INPUT,
                           "the includes form a cycle through '%s'; remove one", path);
    }
    if (reader->file_count == MAX_FILES)
        return SB_FAIL(error, SB_ERROR_INPUT, "more files than the limit of %d", MAX_FILES);
    *SB_ARENA_PUSH(&reader->manifest->arena, reader->files, reader->file_count) =
        (struct seen_file){status.st_dev, status.st_ino, true};
    return true;
}

/* `item` is the include that names it, or NULL. */
static const cJSON *read_file(struct reader *reader, const char *path, const cJSON *item)
{
    struct sb_error error = {0};
    struct sb_text text = {0};
    const cJSON *root = NULL;
    size_t index = reader->file_count;
    if (admit(reader, path, item, &error)) {
        if (sb_file_read(path, SB_MANIFEST_MAX_BYTES, &text, &error))
            root = read_text(reader, path, sb_text_string(&text), text.length, false);
        reader->files[index].open = false;
    }
    if (error.kind != SB_ERROR_NONE) {
        sb_faults_add(&reader->manifest->faults, item, "%s", error.message);
        reader->incomplete = true;
    }
    sb_text_release(&text);
    return root;
}

static void include(struct reader *reader, const cJSON *item, const char *from)
{
    struct sb_arena *arena = &reader->manifest->arena;
    if (!cJSON_IsString(item)) {
        sb_faults_add(&reader->manifest->faults, item,
                      "must be a file's path or \"builtin\", got %s", sb_json_type_name(item));
    } else if (strcmp(item->valuestring, "builtin") != 0) {
        read_file(reader, sb_path_join(sb_path_parent(from, arena), item->valuestring, arena),
                  item);
    } else if (!reader->has_builtin) {
        reader->has_builtin = true;
        read_embedded(reader, "manifests/builtin.json", "builtin");
    }
}

bool sb_manifest_read_sources(struct sb_manifest *manifest, const char *path,
                              const struct sb_text *text)
{
    struct reader reader = {.manifest = manifest};
    manifest->name = sb_arena_strdup(&manifest->arena, path ? path : "the built-in manifest");
    manifest->root = text   ? read_text(&reader, manifest->name, text->data, text->length, false)
                     : path ? read_file(&reader, path, NULL)
                            : read_embedded(&reader, "manifests/default.json", manifest->name);
    sb_catalog_close(&manifest->catalog, &manifest->faults);
    return !reader.incomplete;
}
