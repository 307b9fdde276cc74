#include "manifest/expand.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "contract/contract.h"
#include "manifest/names.h"
#include "manifest/needs.h"
#include "manifest/resolve.h"

enum {
    FAULTY_COMBINATIONS_SHOWN = 5,
};

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Generated manifests repeat one contract thousands of times, and reading one compiles patterns. */
static void check_contract(struct sb_expansion *expansion, const struct sb_resolved *resolved)
{
    const struct sb_case *definition = resolved->entry->variant->definition;
    const cJSON *parts[] = {resolved->params,        resolved->artifacts,
                            resolved->metrics,       definition->thresholds,
                            definition->reader_node, sb_json_get(definition->node, "measure")};
    struct sb_text text = {0};
    sb_text_puts(&text, definition->workload ? definition->workload->name : "-");
    for (size_t i = 0; i < SB_COUNT(parts); i++) {
        sb_text_puts(&text, "\n");
        if (parts[i])
            sb_json_print_compact(parts[i], &text);
    }
    if (!tfind(text.data, &expansion->sound_contracts, compare_texts)) {
        cJSON *described = sb_resolved_describe(resolved);
        struct sb_contract *contract = sb_contract_read(described, expansion->faults);
        if (contract)
            tsearch(sb_arena_strdup(expansion->arena, text.data), &expansion->sound_contracts,
                    compare_texts);
        sb_contract_free(contract);
        cJSON_Delete(described);
    }
    sb_text_release(&text);
}

static struct sb_places any_places(const struct sb_platform *platform)
{
    return (struct sb_places){platform->repo_root, platform->build_root, "/{work}",
                              "/{scratch}",        "simbench",           .port = 0};
}

static void check_variant(struct sb_expansion *expansion, const struct sb_variant *variant,
                          const struct sb_host *host)
{
    const struct sb_case *definition = variant->definition;
    struct sb_places places = any_places(host->platform);
    struct sb_entry entry = {host, variant, 1, .repetition = 1};
    struct sb_arena arena = {0};
    struct sb_resolved resolved;
    sb_entry_reveal(&entry, &places, expansion->secrets, &resolved, &arena, expansion->faults);

    /* Combinations differ only in their paths, which resolving has checked. */
    bool has_contract = definition->artifacts || definition->metrics || definition->thresholds ||
                        definition->measure.count;
    if (has_contract && variant->combination == 0 &&
        (resolved.workload_params || !definition->workload))
        check_contract(expansion, &resolved);
    sb_arena_release(&arena);
}

/* NULL after a fault. */
static const char *expand_id(const struct sb_case *definition, size_t combination,
                             struct sb_arena *arena, struct sb_faults *faults)
{
    struct sb_scope scope = {.arena = arena, .faults = faults};
    struct sb_error error;
    size_t before = faults->count;
    if (!definition->id) {
        sb_faults_add(faults, definition->node, "the key 'id' is missing");
        return NULL;
    }
    sb_matrix_bind(&definition->matrix, combination, &scope);
    const char *id = sb_scope_expand(&scope, definition->id);
    if (faults->count == before && !sb_name_check(id, &error))
        sb_faults_add(faults, definition->id, "%s", error.message);
    for (size_t i = 0; i < scope.count && cJSON_IsString(definition->id); i++)
        if (!scope.used[i])
            sb_faults_add(faults, definition->id,
                          "the id must hold '{%s}', so that the cases of the matrix differ",
                          scope.names[i]);
    return faults->count == before ? id : NULL;
}

static bool fits_limit(struct sb_expansion *expansion, const struct sb_case *definition,
                       size_t host_count)
{
    bool fitted = expansion->case_count <= SB_MAX_CASES;
    expansion->case_count += definition->matrix.combinations *
                             fmax((double)definition->repetitions, 1) * (double)host_count *
                             (double)sb_case_most_rounds(definition, host_count);
    if (fitted && expansion->case_count > SB_MAX_CASES)
        sb_faults_add(expansion->faults, definition->node,
                      "this makes %.15g resolved cases, more than the limit of 100,000; shrink "
                      "'matrix', 'repetitions'%s or 'hosts', or split the manifest",
                      expansion->case_count, definition->group_node ? ", 'rounds'" : "");
    return expansion->case_count <= SB_MAX_CASES;
}

static void add_rounds(struct sb_platform *platform, struct sb_variant variant, size_t host_count,
                       struct sb_arena *arena)
{
    const struct sb_case *definition = variant.definition;
    bool is_split_once = definition->group.rounds == 1 || !definition->group.size;
    for (size_t round = 1, count = sb_case_most_rounds(definition, host_count); round <= count;
         round++) {
        variant.round = definition->group_node ? round : 0;
        if (round > 1 || !is_split_once)
            variant.id = sb_arena_printf(arena, "%s.round-%zu", variant.case_id, round);
        *SB_ARENA_PUSH(arena, platform->variants, platform->variant_count) = variant;
    }
}

static void add_variants(struct sb_expansion *expansion, struct sb_platform *platform,
                         const struct sb_case *definition, const struct sb_host *host,
                         size_t host_count)
{
    struct sb_faults *faults = expansion->faults;
    size_t count = (size_t)definition->matrix.combinations, faulty = 0;
    for (size_t i = 0; i < count && faulty < FAULTY_COMBINATIONS_SHOWN; i++) {
        size_t before = faults->count;
        const char *id = expand_id(definition, i, expansion->arena, faults);
        struct sb_variant variant = {
            .definition = definition, .combination = i, .id = id ? id : "case", .case_id = id};
        if (!expansion->is_stored)
            check_variant(expansion, &variant, host);
        if (id)
            add_rounds(platform, variant, host_count, expansion->arena);
        faulty += faults->count != before;
    }
}

static int compare_variants(const void *left, const void *right)
{
    const struct sb_variant *a = left, *b = right;
    int order = strcmp(a->id, b->id);
    return order ? order : a->definition->id->valueint - b->definition->id->valueint;
}

static void check_unique(const struct sb_platform *platform, struct sb_faults *faults)
{
    size_t count = platform->variant_count;
    if (count < 2)
        return;
    struct sb_variant *sorted = sb_memory_resize(NULL, count, sizeof *sorted);
    memcpy(sorted, platform->variants, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_variants);
    for (size_t i = 1; i < count && !sb_faults_are_full(faults); i++) {
        if (strcmp(sorted[i - 1].id, sorted[i].id) != 0)
            continue;
        struct sb_text other = {0};
        if (sorted[i - 1].definition == sorted[i].definition)
            sb_text_puts(&other, "two combinations of its matrix");
        else
            sb_faults_add_place(faults, sorted[i - 1].definition->id, &other);
        sb_faults_add(faults, sorted[i].definition->id,
                      "duplicate case id '%s' (see %s); ids must be unique on a platform",
                      sorted[i].id, sb_text_string(&other));
        sb_text_release(&other);
        while (i + 1 < count && strcmp(sorted[i].id, sorted[i + 1].id) == 0)
            i++;
    }
    free(sorted);
}

void sb_expand_platform(struct sb_expansion *expansion, struct sb_platform *platform,
                        const struct sb_host *first, size_t host_count)
{
    struct sb_arena *arena = expansion->arena;
    struct sb_faults *faults = expansion->faults;
    struct sb_places places = any_places(platform);
    if (!expansion->is_stored)
        sb_host_reveal(first, &places, expansion->secrets, &(struct sb_resolved){0}, arena, faults);
    size_t before = faults->count;
    SB_JSON_EACH (item, platform->cases) {
        if (sb_faults_are_full(faults) || expansion->case_count > SB_MAX_CASES)
            break;
        const cJSON *node =
            sb_catalog_apply(expansion->catalog, item, expansion->is_stored, arena, faults);
        struct sb_case *definition = sb_arena_alloc(arena, 1, sizeof *definition);
        if (node && sb_case_read(definition, node, arena, faults) &&
            (expansion->is_stored || sb_case_check_built_ins(definition, faults)) &&
            fits_limit(expansion, definition, host_count))
            add_variants(expansion, platform, definition, first, host_count);
    }
    check_unique(platform, faults);
    /* A case with a fault may be missing among the variants. */
    if (faults->count == before && expansion->case_count <= SB_MAX_CASES)
        sb_needs_link(platform, arena, faults);
}

static void check_entry(struct sb_expansion *expansion, const struct sb_catalog_entry *entry,
                        bool whole)
{
    static const struct sb_platform platform = {
        .backend = SB_PLATFORM_CUDA, .repo_root = "/{repo}", .build_root = "/{build}"};
    static const struct sb_host host = {.name = "platform", .platform = &platform};
    const cJSON *node = entry->node, *id = sb_json_get(node, "id");
    struct sb_arena arena = {0};
    struct sb_faults *faults = expansion->faults;
    struct sb_case definition = {0};
    struct sb_error error;
    if (id)
        sb_faults_add(faults, id, "a catalog entry's id is its key; leave this out");
    if (!strchr(node->string, '{') && !sb_name_check(node->string, &error))
        sb_faults_add(faults, node, "%s", error.message);
    if (!whole)
        sb_keys_read(sb_case_keys, node, &definition, &arena, faults);
    else if (sb_case_read(&definition, node, &arena, faults) &&
             sb_case_check_built_ins(&definition, faults))
        check_variant(expansion, &(struct sb_variant){.definition = &definition, .id = "case"},
                      &host);
    sb_arena_release(&arena);
}

void sb_expand_check_catalog(struct sb_expansion *expansion)
{
    const struct sb_catalog *catalog = expansion->catalog;
    /* Past the limit, it is not known which entries the remaining cases use. */
    bool uses_known = expansion->case_count <= SB_MAX_CASES;
    for (size_t i = 0; i < catalog->count && !sb_faults_are_full(expansion->faults); i++)
        check_entry(expansion, &catalog->entries[i], uses_known && !catalog->entries[i].used);
}

static void leave_in_arena(void *text)
{
    (void)text;
}

void sb_expansion_release(struct sb_expansion *expansion)
{
    tdestroy(expansion->sound_contracts, leave_in_arena);
    expansion->sound_contracts = NULL;
}
