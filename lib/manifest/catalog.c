#include "manifest/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "manifest/alias.h"
#include "manifest/case.h"

void sb_catalog_add(struct sb_catalog *catalog, const cJSON *object, bool builtin,
                    struct sb_arena *arena)
{
    SB_JSON_EACH (node, object)
        *SB_ARENA_PUSH(arena, catalog->entries, catalog->count) =
            (struct sb_catalog_entry){.node = node, .builtin = builtin};
}

static int compare_entries(const void *left, const void *right)
{
    const struct sb_catalog_entry *a = left, *b = right;
    int order = strcmp(a->node->string, b->node->string);
    return order                      ? order
           : a->builtin != b->builtin ? a->builtin - b->builtin
                                      : a->node->valueint - b->node->valueint;
}

void sb_catalog_close(struct sb_catalog *catalog, struct sb_faults *faults)
{
    if (!catalog->count)
        return;
    qsort(catalog->entries, catalog->count, sizeof *catalog->entries, compare_entries);
    size_t kept = 1;
    for (size_t i = 1; i < catalog->count; i++) {
        const struct sb_catalog_entry *entry = &catalog->entries[i];
        const cJSON *previous = catalog->entries[kept - 1].node;
        if (strcmp(entry->node->string, previous->string) != 0) {
            catalog->entries[kept++] = *entry;
        } else if (!entry->builtin && !sb_faults_are_full(faults)) {
            struct sb_text place = {0};
            sb_faults_add_place(faults, previous, &place);
            sb_faults_add(faults, entry->node, "duplicate catalog id, also at %s; rename one",
                          sb_text_string(&place));
            sb_text_release(&place);
        }
    }
    catalog->count = kept;
}

static int compare_id(const void *id, const void *entry)
{
    return strcmp(id, ((const struct sb_catalog_entry *)entry)->node->string);
}

static void report_unknown(const struct sb_catalog *catalog, const cJSON *id,
                           struct sb_faults *faults)
{
    struct sb_arena arena = {0};
    struct sb_strings known = {0};
    struct sb_text hint = {0};
    for (size_t i = 0; i < catalog->count && !sb_faults_are_full(faults); i++)
        sb_strings_add(&known, catalog->entries[i].node->string, &arena);
    sb_text_add_hint(&hint, id->valuestring, &known);
    sb_faults_add(faults, id, "the catalog has no case '%s'; %s", sb_excerpt(id->valuestring).text,
                  known.count ? hint.data : "it is empty: add one, or \"include\": [\"builtin\"]");
    sb_text_release(&hint);
    sb_arena_release(&arena);
}

static const cJSON *find(struct sb_catalog *catalog, const cJSON *id, struct sb_faults *faults)
{
    if (!cJSON_IsString(id)) {
        sb_faults_add(faults, id, "must be a catalog id, got %s", sb_json_type_name(id));
        return NULL;
    }
    struct sb_catalog_entry *entry =
        !catalog->count
            ? NULL
            : bsearch(id->valuestring, catalog->entries, catalog->count, sizeof *entry, compare_id);
    if (!entry) {
        report_unknown(catalog, id, faults);
        return NULL;
    }
    entry->used = true;
    return cJSON_IsObject(entry->node) ? entry->node : NULL; /* the catalog's check reports it */
}

static void append_as(cJSON *parent, const char *key, const cJSON *value, struct sb_arena *arena)
{
    sb_alias_append(parent, value, arena)->string = (char *)key;
}

/* What a `use` lays over its catalog entry, with `params` and `env` already merged. */
static cJSON *changes_of(const cJSON *item, const cJSON *base, struct sb_arena *arena)
{
    cJSON *changes = sb_alias_empty(item, arena);
    SB_JSON_EACH (member, cJSON_IsObject(item) ? item : NULL) {
        const char *key = member->string;
        if (cJSON_IsObject(member) && (strcmp(key, "params") == 0 || strcmp(key, "env") == 0)) {
            const cJSON *inherited = sb_json_get(base, key);
            sb_alias_append(
                changes,
                sb_alias_overlay(cJSON_IsObject(inherited) ? inherited : NULL, member, arena),
                arena);
        } else if (strcmp(key, "use") != 0) {
            sb_alias_append(changes, member, arena);
        }
    }
    changes->type = cJSON_Object;
    changes->valuestring = NULL;

    const char *state = sb_json_get_string(item, "state");
    if (state && strcmp(state, "ready") != 0 && !sb_json_get(item, "command"))
        append_as(changes, "command", &(cJSON){.type = cJSON_NULL}, arena);
    return changes;
}

/* A null is gone from the merged case, so a misspelt one would remove nothing, unnoticed. */
static void check_removals(const struct sb_key *keys, const cJSON *changes, const cJSON *base,
                           struct sb_faults *faults)
{
    SB_JSON_EACH (member, cJSON_IsObject(changes) ? changes : NULL)
        if (cJSON_IsNull(member) && !sb_keys_find(keys, member->string) &&
            !sb_key_is_annotation(member->string) && !sb_json_get(base, member->string))
            sb_keys_report_unknown(keys, member, faults);
}

const cJSON *sb_catalog_apply(struct sb_catalog *catalog, const cJSON *item, bool is_stored,
                              struct sb_arena *arena, struct sb_faults *faults)
{
    if (!cJSON_IsString(item) && !cJSON_IsObject(item)) {
        sb_faults_add(faults, item, "must be a catalog id or a case, got %s",
                      sb_json_type_name(item));
        return NULL;
    }
    const cJSON *use = cJSON_IsString(item) ? item : sb_json_get(item, "use");
    const cJSON *base = use ? find(catalog, use, faults) : NULL;
    if (!base)
        return use ? NULL : item;
    cJSON *merged = sb_alias_overlay(base, changes_of(item, base, arena), arena);
    const char *name = sb_json_get_string(merged, "workload");
    const struct sb_workload *workload =
        name ? sb_workload_find(name, &(struct sb_error){0}) : NULL;
    check_removals(sb_case_keys, item, base, faults);
    if (workload && !is_stored)
        check_removals(workload->params, sb_json_get(item, "params"), sb_json_get(base, "params"),
                       faults);
    if (!sb_json_get(merged, "id"))
        append_as(merged, "id", use, arena);
    /* Where nothing is changed, what is missing is missing from the catalog's entry. */
    if (use == item)
        merged->valueint = base->valueint;
    return merged;
}
