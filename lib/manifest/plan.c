#include "manifest/plan.h"

#include <stdlib.h>
#include <string.h>

#include "manifest/needs.h"
#include "manifest/rounds.h"
#include "manifest/select.h"

/* The highest stage first, and within one the manifest's order. */
static int compare_turns(const void *left, const void *right)
{
    const struct sb_turn *a = left, *b = right;
    if (a->stage != b->stage)
        return a->stage > b->stage ? -1 : 1;
    return (a->variant > b->variant) - (a->variant < b->variant);
}

/* The selected cases and those that they need. Sets `count`. */
static struct sb_turn *list_turns(const struct sb_platform *platform,
                                  const struct sb_selection *selection, size_t *count,
                                  struct sb_arena *arena)
{
    struct sb_turn *turns = sb_arena_alloc(arena, platform->variant_count, sizeof *turns);
    size_t *stages = sb_arena_alloc(arena, platform->variant_count, sizeof *stages);
    for (size_t i = 0; i < platform->variant_count && !selection->hosts_only; i++)
        stages[i] = sb_selection_has_variant(selection, &platform->variants[i]);
    sb_needs_raise(platform, stages);
    *count = 0;
    for (size_t i = 0; i < platform->variant_count; i++) {
        const struct sb_variant *variant = &platform->variants[i];
        int64_t repetitions =
            selection->repetitions ? selection->repetitions : variant->definition->repetitions;
        if (stages[i])
            turns[(*count)++] = (struct sb_turn){
                .variant = variant, .repetitions = repetitions, .stage = stages[i]};
    }
    if (platform->dependents_first)
        qsort(turns, *count, sizeof *turns, compare_turns);
    return turns;
}

/* The cases of a stage take turns, and have all ended before the next stage starts. Those that no
 * other needs share the last, so that any two of them can be compared. */
static void schedule(struct sb_slice *slice, struct sb_turn *turns, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && turns[end].stage == turns[first].stage)
            end++;
        sb_rounds_schedule(slice, turns + first, end - first);
    }
}

/* The order that all hosts of the platform keep, so that none waits for another in a circle. */
static bool list_entries(struct sb_slice *order, const struct sb_platform *platform,
                         const struct sb_selection *selection, size_t room, struct sb_arena *arena)
{
    size_t count, total = 0;
    struct sb_turn *turns = list_turns(platform, selection, &count, arena);
    for (size_t i = 0; i < count; i++)
        total += (size_t)turns[i].repetitions;
    if (total > room)
        return false;
    order->entries = sb_arena_alloc(arena, total, sizeof *order->entries);
    schedule(order, turns, count);
    return true;
}

static void add_slice(struct sb_plan *plan, const struct sb_slice *order,
                      const struct sb_roster *roster, size_t seat)
{
    struct sb_slice *slice = SB_ARENA_PUSH(&plan->arena, plan->slices, plan->slice_count);
    slice->host = roster->hosts[seat];
    slice->entries = sb_arena_alloc(&plan->arena, order->count, sizeof *slice->entries);
    for (size_t i = 0; i < order->count; i++) {
        const struct sb_entry *model = &order->entries[i];
        struct sb_entry entry = {
            slice->host, model->variant, slice->count + 1, model->repetition, roster, seat, i};
        if (sb_entry_takes_part(&entry))
            slice->entries[slice->count++] = entry;
    }
    plan->case_count += slice->count;
}

static int by_host(const void *a, const void *b)
{
    const struct sb_slice *left = a, *right = b;
    return (left->host > right->host) - (left->host < right->host);
}

static bool add_platform(struct sb_plan *plan, const struct sb_roster *roster,
                         const struct sb_selection *selection, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_slice order = {0};
    bool fits = list_entries(&order, roster->hosts[0]->platform, selection,
                             (SB_MAX_CASES - plan->case_count) / roster->count, &arena);
    for (size_t i = 0; fits && (order.count || selection->hosts_only) && i < roster->count; i++)
        add_slice(plan, &order, roster, i);
    sb_arena_release(&arena);
    return fits || SB_FAIL(error, SB_ERROR_INPUT,
                           "--repetitions makes more resolved cases than the limit of 100,000");
}

/* Hosts that the selection names come first, in its order. */
static int by_seat(const void *a, const void *b, void *named)
{
    const struct sb_host *left = *(const struct sb_host *const *)a;
    const struct sb_host *right = *(const struct sb_host *const *)b;
    size_t left_place = sb_dictionary_find(named, left->name, strlen(left->name));
    size_t right_place = sb_dictionary_find(named, right->name, strlen(right->name));
    return left_place == right_place ? (left > right) - (left < right)
                                     : (left_place > right_place) - (left_place < right_place);
}

bool sb_plan_build(struct sb_plan *plan, const struct sb_manifest *manifest,
                   const struct sb_selection *selection, struct sb_error *error)
{
    *plan = (struct sb_plan){0};
    const struct sb_host *host = manifest->hosts.items;
    bool ok = sb_selection_check(selection, manifest, error);
    struct sb_dictionary named = {.arena = &plan->arena};
    for (size_t i = 0; i < selection->platforms.count; i++)
        sb_dictionary_number(&named, selection->platforms.items[i]);
    for (size_t left = manifest->hosts.count; ok && left;) {
        const struct sb_platform *platform = host->platform;
        struct sb_roster *roster = sb_arena_alloc(&plan->arena, 1, sizeof *roster);
        for (; left && host->platform == platform; host++, left--)
            if (sb_selection_has_host(selection, host)) {
                roster->hosts = sb_arena_grow(&plan->arena, (void *)roster->hosts, roster->count,
                                              sizeof(void *));
                roster->hosts[roster->count++] = host;
            }
        if (!roster->count)
            continue;
        qsort_r((void *)roster->hosts, roster->count, sizeof(void *), by_seat, &named);
        ok = add_platform(plan, roster, selection, error);
    }
    if (plan->slice_count)
        qsort(plan->slices, plan->slice_count, sizeof *plan->slices, by_host);
    return ok;
}

const struct sb_entry *sb_slice_first_joint(const struct sb_slice *slice)
{
    for (size_t i = 0; i < slice->count; i++)
        if (sb_entry_is_joint(&slice->entries[i]))
            return &slice->entries[i];
    return NULL;
}

const struct sb_slice *sb_plan_slice_of(const struct sb_plan *plan, const struct sb_host *host)
{
    const struct sb_slice *slice = plan->slices;
    while (slice->host != host)
        slice++;
    return slice;
}

void sb_plan_release(struct sb_plan *plan)
{
    sb_arena_release(&plan->arena);
    *plan = (struct sb_plan){0};
}
