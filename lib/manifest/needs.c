#include "manifest/needs.h"

#include "contract/dictionary.h"

enum {
    MOST_UNKNOWN = 5, /* each hint looks at every id */
};

struct linking {
    struct sb_platform *platform;
    struct sb_arena *arena, scratch;
    struct sb_faults *faults;
    struct sb_dictionary numbers;
    struct sb_strings ids;
    size_t *firsts;     /* for each id, its first variant */
    size_t *dependents; /* of each variant, that are not yet in order */
    size_t unknown;
};

static const cJSON *needs_of(const struct sb_variant *variant)
{
    return sb_json_get(variant->definition->node, "needs");
}

static void report_unknown(struct linking *linking, const cJSON *node, const char *id)
{
    struct sb_text hint = {0};
    sb_text_add_hint(&hint, id, &linking->ids);
    sb_faults_add(linking->faults, node, "the platform '%s' has no case '%s'; %s",
                  linking->platform->name, sb_excerpt(id).text, hint.data);
    sb_text_release(&hint);
}

/* Each round of that case. */
static void add_need(struct linking *linking, struct sb_variant *variant, size_t number)
{
    struct sb_platform *platform = linking->platform;
    do {
        *SB_ARENA_PUSH(linking->arena, variant->needs, variant->need_count) = number;
        linking->dependents[number]++;
        platform->variants[number].is_needed = true;
    } while (++number < platform->variant_count && platform->variants[number].round > 1);
}

static void link_variant(struct linking *linking, struct sb_variant *variant)
{
    struct sb_scope scope = {.arena = &linking->scratch, .faults = linking->faults};
    sb_matrix_bind(&variant->definition->matrix, variant->combination, &scope);
    SB_JSON_EACH (node, needs_of(variant)) {
        size_t before = linking->faults->count;
        const char *id = sb_scope_expand(&scope, node);
        size_t number = sb_dictionary_find(&linking->numbers, id, strlen(id));
        if (number != SB_NOT_FOUND) {
            add_need(linking, variant, linking->firsts[number]);
            continue;
        }
        if (linking->faults->count == before)
            report_unknown(linking, node, id);
        if (++linking->unknown == MOST_UNKNOWN)
            return;
    }
}

/* Each variant that is still out of order has a dependent that is too, so following those leads
 * into a cycle. */
static void report_cycle(struct linking *linking)
{
    const struct sb_variant *variants = linking->platform->variants;
    size_t count = linking->platform->variant_count, at = 0;
    size_t *dependent = sb_arena_alloc(&linking->scratch, count, sizeof *dependent);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; linking->dependents[i] && j < variants[i].need_count; j++)
            dependent[variants[i].needs[j]] = i;
        at = linking->dependents[i] ? i : at;
    }
    for (size_t i = 0; i < count; i++)
        at = dependent[at];
    struct sb_strings ids = {0};
    struct sb_text list = {0};
    for (size_t i = at; !ids.count || i != at; i = dependent[i])
        sb_strings_add(&ids, variants[i].id, &linking->scratch);
    sb_text_add_list(&list, &ids);
    sb_faults_add(linking->faults, needs_of(&variants[at]), "%s: %s",
                  ids.count > 1 ? "these cases need each other in a cycle, so none can run first"
                                : "a case cannot need itself",
                  list.data);
    sb_text_release(&list);
}

static void put_in_order(struct linking *linking)
{
    struct sb_platform *platform = linking->platform;
    size_t *order = sb_arena_alloc(linking->arena, platform->variant_count, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < platform->variant_count; i++)
        if (!linking->dependents[i])
            order[count++] = i;
    for (size_t i = 0; i < count; i++) {
        const struct sb_variant *variant = &platform->variants[order[i]];
        for (size_t j = 0; j < variant->need_count; j++)
            if (!--linking->dependents[variant->needs[j]])
                order[count++] = variant->needs[j];
    }
    if (count < platform->variant_count)
        report_cycle(linking);
    platform->dependents_first = order;
}

void sb_needs_link(struct sb_platform *platform, struct sb_arena *arena, struct sb_faults *faults)
{
    struct linking linking = {.platform = platform, .arena = arena, .faults = faults};
    size_t count = platform->variant_count;
    bool has_needs = false;
    for (size_t i = 0; i < count; i++)
        has_needs |= platform->variants[i].definition->needs.count > 0;
    if (!has_needs)
        return;
    linking.numbers.arena = &linking.scratch;
    linking.dependents = sb_arena_alloc(&linking.scratch, count, sizeof *linking.dependents);
    linking.firsts = sb_arena_alloc(&linking.scratch, count, sizeof *linking.firsts);
    for (size_t i = 0; i < count; i++) {
        if (platform->variants[i].round > 1)
            continue;
        linking.firsts[sb_dictionary_number(&linking.numbers, platform->variants[i].case_id)] = i;
        sb_strings_add(&linking.ids, platform->variants[i].case_id, &linking.scratch);
    }
    for (size_t i = 0; i < count && linking.unknown < MOST_UNKNOWN; i++)
        link_variant(&linking, &platform->variants[i]);
    put_in_order(&linking);
    sb_arena_release(&linking.scratch);
}

void sb_needs_raise(const struct sb_platform *platform, size_t *stages)
{
    for (size_t i = 0; platform->dependents_first && i < platform->variant_count; i++) {
        size_t number = platform->dependents_first[i];
        const struct sb_variant *variant = &platform->variants[number];
        if (!stages[number] || variant->definition->state != SB_STATE_READY)
            continue;
        for (size_t j = 0; j < variant->need_count; j++)
            if (stages[variant->needs[j]] <= stages[number])
                stages[variant->needs[j]] = stages[number] + 1;
    }
}
