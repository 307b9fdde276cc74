#include "manifest/manifest.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "manifest/expand.h"
#include "manifest/source.h"
#include "manifest/srun_options.h"

static const char *find_folder(struct sb_manifest *manifest, const char *path)
{
    char real[PATH_MAX];
    struct sb_error error;
    if (realpath(path ? sb_path_parent(path, &manifest->arena) : ".", real))
        return sb_arena_strdup(&manifest->arena, real);
    sb_error_set_errno(&error, SB_ERROR_INPUT, "cannot find the folder of %s", manifest->name);
    sb_faults_add(&manifest->faults, NULL, "%s", error.message);
    return NULL;
}

static int compare_hosts(const void *left, const void *right)
{
    const struct sb_host *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->platform->node->valueint - b->platform->node->valueint;
}

static void check_host_names(struct sb_manifest *manifest)
{
    size_t count = manifest->hosts.count;
    if (count < 2)
        return;
    struct sb_host *sorted = sb_memory_resize(NULL, count, sizeof *sorted);
    memcpy(sorted, manifest->hosts.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_hosts);
    for (size_t i = 1; i < count; i++) {
        const struct sb_platform *platform = sorted[i].platform;
        /* Two keys of one name are already reported as that. */
        bool from_hosts = platform->addresses.count || sorted[i - 1].platform->addresses.count;
        if (from_hosts && strcmp(sorted[i - 1].name, sorted[i].name) == 0)
            sb_faults_add(&manifest->faults, platform->node,
                          "duplicate platform '%s' once 'hosts' is expanded", sorted[i].name);
    }
    free(sorted);
}

static void read_platforms(struct sb_manifest *manifest, const char *folder, bool is_stored)
{
    struct sb_expansion expansion = {.catalog = &manifest->catalog,
                                     .secrets = &manifest->secrets,
                                     .arena = &manifest->arena,
                                     .faults = &manifest->faults,
                                     .is_stored = is_stored};
    struct sb_hosts *hosts = &manifest->hosts;
    const cJSON *platforms = sb_json_get(manifest->root, "platforms");
    SB_JSON_EACH (node, cJSON_IsObject(platforms) ? platforms : NULL) {
        if (sb_faults_are_full(&manifest->faults))
            break;
        struct sb_platform *platform = sb_arena_alloc(&manifest->arena, 1, sizeof *platform);
        size_t first = hosts->count;
        sb_platform_read(platform, node, folder, is_stored, hosts, &manifest->arena,
                         &manifest->faults);
        if (!is_stored && sb_platform_transport(platform)->is_queued)
            sb_srun_options_check(platform, &manifest->faults);
        sb_expand_platform(&expansion, platform, &hosts->items[first], hosts->count - first);
    }
    check_host_names(manifest);
    if (!is_stored)
        sb_expand_check_catalog(&expansion);
    manifest->case_count = manifest->faults.count ? 0 : (size_t)expansion.case_count;
    sb_expansion_release(&expansion);
}

/* A message may quote the user's text, which is raw after a syntax error. */
static void hide_in_faults(struct sb_manifest *manifest)
{
    struct sb_faults *faults = &manifest->faults;
    for (size_t i = 0; i < faults->messages.count; i++) {
        const char *message = faults->messages.items[i];
        int own = (int)strcspn(message, "'");
        faults->messages.items[i] =
            sb_arena_printf(&faults->arena, "%.*s%s", own, message,
                            sb_masks_hide(&manifest->secrets.masks, message + own, &faults->arena));
    }
}

static bool load(struct sb_manifest *manifest, const char *name, const struct sb_text *text,
                 bool is_stored)
{
    unsigned mark = sb_trouble_mark();
    *manifest = (struct sb_manifest){0};
    const char *folder = sb_manifest_read_sources(manifest, name, text)
                             ? find_folder(manifest, text ? NULL : name)
                             : NULL;
    if (folder && name && !text)
        manifest->path = sb_path_join(folder, basename(name), &manifest->arena);
    if (folder) {
        sb_manifest_hide_secrets(manifest);
        read_platforms(manifest, folder, is_stored);
    }
    hide_in_faults(manifest);
    manifest->had_trouble = sb_trouble_mark() != mark;
    return !manifest->faults.count;
}

bool sb_manifest_load(struct sb_manifest *manifest, const char *path)
{
    return load(manifest, path, NULL, false);
}

bool sb_manifest_load_stored(struct sb_manifest *manifest, const char *path)
{
    return load(manifest, path, NULL, true);
}

bool sb_manifest_load_text(struct sb_manifest *manifest, const char *name,
                           const struct sb_text *text)
{
    return load(manifest, name, text, false);
}

void sb_manifest_release(struct sb_manifest *manifest)
{
    sb_secrets_release(&manifest->secrets);
    sb_faults_release(&manifest->faults);
    sb_arena_release(&manifest->arena);
    *manifest = (struct sb_manifest){0};
}
