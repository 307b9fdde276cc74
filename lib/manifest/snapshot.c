/* The manifest as an archive keeps it: see manifest.h. */
#include <string.h>

#include "manifest/host_source.h"
#include "manifest/manifest.h"

static bool add_platform(cJSON *platforms, const struct sb_platform *platform,
                         struct sb_error *error)
{
    if (!sb_utf8_is_valid(platform->repo_root, strlen(platform->repo_root)))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "the path '%s' is not UTF-8, so an archive cannot record it; rename the "
                       "folder, or set 'repo_root'",
                       platform->repo_root);
    cJSON *copy = sb_json_add_object(platforms, platform->name);
    sb_json_add_string(copy, "repo_root", platform->repo_root);
    SB_JSON_EACH (member, platform->node)
        if (strcmp(member->string, "repo_root") != 0)
            sb_json_add(copy, member->string,
                        member == platform->hosts ? sb_host_source_describe(platform)
                                                  : sb_json_copy(member));
    return true;
}

static cJSON *build(const struct sb_manifest *manifest, struct sb_error *error)
{
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_MANIFEST_VERSION);
    SB_JSON_EACH (member, manifest->root)
        if (sb_key_is_annotation(member->string))
            sb_json_add(root, member->string, sb_json_copy(member));

    cJSON *catalog = sb_json_add_object(root, "catalog");
    for (size_t i = 0; i < manifest->catalog.count; i++) {
        const cJSON *entry = manifest->catalog.entries[i].node;
        sb_json_add(catalog, entry->string, sb_json_copy(entry));
    }
    cJSON *platforms = sb_json_add_object(root, "platforms");
    for (size_t i = 0; i < manifest->hosts.count; i++) {
        const struct sb_platform *platform = manifest->hosts.items[i].platform;
        if ((i == 0 || platform != manifest->hosts.items[i - 1].platform) &&
            !add_platform(platforms, platform, error)) {
            cJSON_Delete(root);
            return NULL;
        }
    }
    sb_secrets_describe(&manifest->secrets, root);
    return root;
}

bool sb_manifest_snapshot(const struct sb_manifest *manifest, struct sb_text *text,
                          struct sb_error *error)
{
    cJSON *root = build(manifest, error);
    if (!root)
        return false;
    sb_json_print(root, text);
    if (text->length > SB_MANIFEST_MAX_BYTES) {
        sb_text_truncate(text, 0);
        sb_json_print_compact(root, text);
    }
    cJSON_Delete(root);
    return text->length <= SB_MANIFEST_MAX_BYTES ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "%s and its includes are together larger than the limit of 16 MiB for the "
                   "archive's snapshot; include less",
                   manifest->name);
}
