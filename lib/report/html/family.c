#include "report/html/family.h"

#include <string.h>

enum {
    MOST_KEYS = 8,
    MOST_PARTS = 8,
};

static const char *widen_coordinate(const struct sb_peer_group *group, struct sb_arena *arena)
{
    const struct sb_case_evidence *result = group->peers->result;
    const struct sb_matrix *matrix = &result->definition->matrix;
    const cJSON *named = sb_case_device(result->definition);
    const char *device =
        sb_arena_printf(arena, "%s %s", cJSON_IsString(named) ? named->valuestring : "",
                        sb_json_get_text(result->definition->env, "CUDA_VISIBLE_DEVICES"));
    bool devices_are_peers = strcmp(group->case_id, result->id) != 0;
    struct sb_text text = {0};
    sb_text_puts(&text, group->coordinate);
    for (size_t i = 0; i < matrix->axis_count; i++) {
        const char *key = matrix->axes[i].node->string;
        const char *value = sb_json_scalar_text(
            sb_matrix_value(matrix, result->trials->entry->variant->combination, i));
        if (devices_are_peers && strstr(device, sb_arena_printf(arena, "{%s}", key)))
            continue;
        sb_text_separate(&text, ";");
        sb_text_printf(&text, "%s%s=%s",
                       sb_coordinate_get(group->coordinate, key, arena) ? "case's " : "", key,
                       value ? value : "");
    }
    return sb_text_finish(&text, arena);
}

size_t sb_member_anomalies(const struct sb_member *member)
{
    return member->group->outlier_count + member->group->below_floor_count;
}

struct sb_bins sb_families_find(struct sb_page *page, bool only_judged)
{
    struct sb_arena *arena = &page->arena;
    struct sb_bins families = {.keys.arena = arena}, places = {.keys.arena = arena};
    for (size_t i = 0; i < page->report->group_count; i++) {
        const struct sb_peer_group *group = &page->report->groups[i];
        if (only_judged && !group->judged)
            continue;
        struct sb_member *member = sb_arena_alloc(arena, 1, sizeof *member);
        *member = (struct sb_member){group, widen_coordinate(group, arena), ""};
        const struct sb_case *definition = group->peers->result->definition;
        struct sb_text key = {0};
        sb_text_printf(&key, "%s\n%s\n%s\n%s\n", group->model, definition->id->valuestring,
                       group->metric, group->unit);
        if (definition->params)
            sb_json_print_compact(definition->params, &key);
        /* Whatever else keeps two groups at one place apart also gives them separate charts. */
        size_t turn = sb_bins_add(&places, member, "%s\n%s", key.data, member->coordinate)->count;
        sb_bins_add(&families, member, "%s\n%zu", key.data, turn)->rank +=
            sb_member_anomalies(member);
        sb_text_release(&key);
    }
    return families;
}

size_t sb_family_choose(struct sb_page *page, const struct sb_bin *family,
                        const struct sb_member **chosen, size_t most)
{
    struct sb_bins members = {.keys.arena = &page->arena};
    for (size_t i = 0; i < family->count; i++) {
        bool is_spread_out = i * most % family->count < most;
        sb_bins_add(&members, family->items[i], "%zu", i)->rank =
            2 * sb_member_anomalies(family->items[i]) + is_spread_out;
    }
    size_t count = sb_bins_choose(&members, most);
    for (size_t i = 0; i < count; i++)
        chosen[i] = members.bins[i].items[0];
    return count;
}

struct sb_strings sb_family_keys(struct sb_page *page, const struct sb_bin *family)
{
    struct sb_strings keys = {0};
    for (const char *at = ((const struct sb_member *)family->items[0])->coordinate;
         *at && keys.count < MOST_KEYS; at += strcspn(at, ";"), at += *at == ';')
        sb_strings_add(&keys, sb_arena_copy(&page->arena, at, strcspn(at, "=;")), &page->arena);
    return keys;
}

static struct sb_bins split_by(struct sb_page *page, const struct sb_bin *family, const char *key)
{
    struct sb_arena *arena = &page->arena;
    struct sb_bins parts = {.keys.arena = arena};
    for (size_t i = 0; i < family->count && parts.count <= MOST_PARTS; i++) {
        const struct sb_member *whole = family->items[i];
        const char *value = sb_coordinate_get(whole->coordinate, key, arena);
        struct sb_member *member = sb_arena_alloc(arena, 1, sizeof *member);
        *member = (struct sb_member){
            whole->group, sb_coordinate_without(whole->coordinate, key, arena),
            sb_page_join(page, whole->facet,
                         sb_arena_printf(arena, "%s %s", key, value ? value : "none"))};
        sb_bins_add(&parts, member, "%s", member->facet)->rank += sb_member_anomalies(member);
    }
    return parts;
}

struct sb_bins sb_family_split(struct sb_page *page, const struct sb_bin *family,
                               const char *spared)
{
    struct sb_strings keys = sb_family_keys(page, family);
    struct sb_bins best = {0};
    for (size_t i = 0; i < keys.count; i++) {
        if (spared && strcmp(keys.items[i], spared) == 0)
            continue;
        struct sb_bins parts = split_by(page, family, keys.items[i]);
        if (parts.count > 1 && parts.count <= MOST_PARTS &&
            (!best.count || parts.count < best.count))
            best = parts;
    }
    return best;
}

void sb_family_figure_begin(struct sb_page *page, const struct sb_bin *family, bool wide)
{
    const struct sb_peer_group *group = ((const struct sb_member *)family->items[0])->group;
    for (size_t i = 1; i < family->count; i++) {
        const struct sb_peer_group *other = ((const struct sb_member *)family->items[i])->group;
        group = other->peer_count > group->peer_count ? other : group;
    }
    const char *where = group->peer_count == 1 ? group->peers->label
                                               : sb_page_count(page, group->peer_count,
                                                               group->judged ? "peer" : "run");
    const char *subject =
        sb_page_subject(page, group->peers->result->definition->id->valuestring, group->metric);
    sb_page_figure_begin(
        page, sb_page_join(page, subject, ((const struct sb_member *)family->items[0])->facet),
        sb_page_join(page, group->model, where), wide);
    sb_page_unpassed(page, group->peers->result->definition);
}
