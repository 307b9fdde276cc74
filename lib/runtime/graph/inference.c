#include "runtime/graph/inference.h"

#include <stdlib.h>

enum {
    FREE_WORK = 1 << 20,
    WORK_FOR_A_TASK = 512,
    MOST_LIST_ITEMS = 1 << 30,
    LEAST_PRUNED = 1 << 16,
    TANGLED_NEIGHBOURS = 32,
    KEPT_SHARE = 16,
};

static inline bool depend(struct simrt_inference *inference, uint32_t task,
                          struct simrt_error *error)
{
    uint32_t *mark = &inference->marks.items[task - 1];
    if (*mark == inference->search)
        return true;
    if (!SIMRT_RESERVE(inference->found, 1, error))
        return false;
    *mark = inference->search;
    SIMRT_PUSH(inference->found) = task;
    return true;
}

/* On the region's uses after task `since`. Its readers already wait for its writer. */
static inline bool depend_on(struct simrt_inference *inference, const struct simrt_region *region,
                             bool writes, uint32_t since, struct simrt_error *error)
{
    if (!writes || !region->readers)
        return region->writer <= since || depend(inference, region->writer, error);
    for (uint32_t next = region->readers; next; inference->regions.work++) {
        struct simrt_list_item reader = simrt_list_at(&inference->regions, next);
        if (reader.value <= since)
            break;
        if (!depend(inference, reader.value, error))
            return false;
        next = reader.next;
    }
    return true;
}

/* The region's own writer already waits for all that its neighbours saw before it. */
static bool collect(struct simrt_inference *inference, uint32_t number, bool writes,
                    struct simrt_error *error)
{
    struct simrt_regions *regions = &inference->regions;
    const struct simrt_region *region = simrt_region_at(regions, number);
    uint32_t since = region->writer > inference->horizon ? region->writer : inference->horizon;
    if (!depend_on(inference, region, writes, inference->horizon, error))
        return false;
    for (uint32_t next = region->neighbours; next; regions->work++) {
        struct simrt_list_item item = simrt_list_at(regions, next);
        if (!depend_on(inference, simrt_region_at(regions, item.value), writes, since, error))
            return false;
        next = item.next;
    }
    return true;
}

static void clear_marks(struct simrt_inference *inference)
{
    for (size_t i = 0; i < inference->marks.count; i++)
        inference->marks.items[i] = 0;
    inference->search = 0;
}

bool simrt_inference_search(struct simrt_inference *inference, const struct simrt_submission *task,
                            struct simrt_error *error)
{
    if (inference->search == UINT32_MAX)
        clear_marks(inference);
    inference->search++;
    inference->found.count = 0;
    for (size_t i = 0; i < task->count; i++)
        if (!task->views[i].host &&
            !((inference->numbers[i] =
                   simrt_regions_find(&inference->regions, &task->uses[i].footprint, error)) &&
              collect(inference, inference->numbers[i], task->views[i].access != SIMRT_IN, error)))
            return false;
    for (size_t i = 0; i < task->options.after_count; i++) {
        simrt_task_id id = task->options.after[i];
        if (id >= inference->first + inference->horizon &&
            !depend(inference, (uint32_t)(id - inference->first + 1), error))
            return false;
    }
    return SIMRT_RESERVE(inference->marks, 1, error) &&
           SIMRT_RESERVE(inference->regions.lists, task->count, error);
}

void simrt_inference_add(struct simrt_inference *inference, const struct simrt_submission *task)
{
    SIMRT_PUSH(inference->marks) = 0;
    const uint32_t own = (uint32_t)inference->marks.count;
    for (size_t i = 0; i < task->count; i++) {
        if (task->views[i].host)
            continue;
        struct simrt_region *region = simrt_region_at(&inference->regions, inference->numbers[i]);
        if (task->views[i].access == SIMRT_IN) {
            simrt_list_add(&inference->regions, &region->readers, own);
        } else {
            region->writer = own;
            region->readers = 0;
        }
    }
}

bool simrt_inference_is_tangled(const struct simrt_inference *inference)
{
    size_t tasks = inference->marks.count - inference->tasks_before;
    return inference->marks.count &&
           (inference->regions.work > FREE_WORK + WORK_FOR_A_TASK * tasks ||
            inference->regions.lists.count > MOST_LIST_ITEMS);
}

void simrt_inference_clear(struct simrt_inference *inference)
{
    simrt_regions_clear(&inference->regions);
    inference->first += inference->marks.count;
    inference->marks.count = inference->tasks_before = inference->size_before = 0;
    inference->horizon = 0;
}

/* Into `spare`, with its readers in the same order, unless all of its uses are done. */
static bool carry_over(struct simrt_inference *inference, const struct simrt_region *region,
                       struct simrt_error *error)
{
    struct simrt_regions *spare = &inference->spare;
    const uint32_t horizon = inference->horizon;
    inference->found.count = 0;
    for (uint32_t next = region->readers; next;) {
        struct simrt_list_item reader = simrt_list_at(&inference->regions, next);
        if (reader.value <= horizon)
            break;
        if (!SIMRT_RESERVE(inference->found, 1, error))
            return false;
        SIMRT_PUSH(inference->found) = reader.value - horizon;
        next = reader.next;
    }
    if (region->writer <= horizon && !inference->found.count)
        return true;
    const struct simrt_footprint footprint = simrt_region_footprint(&inference->regions, region);
    uint32_t number = simrt_regions_find(spare, &footprint, error);
    if (!number || !SIMRT_RESERVE(spare->lists, inference->found.count, error))
        return false;
    struct simrt_region *copy = simrt_region_at(spare, number);
    copy->writer = region->writer > horizon ? region->writer - horizon : 0;
    while (inference->found.count)
        simrt_list_add(spare, &copy->readers, inference->found.items[--inference->found.count]);
    return true;
}

static size_t size_of(const struct simrt_inference *inference)
{
    return inference->regions.all.count + inference->regions.lists.count + inference->marks.count;
}

static bool has_neighbours(const struct simrt_regions *regions, const struct simrt_region *region,
                           size_t least)
{
    uint32_t next = region->neighbours;
    for (; next && least > 1; least--)
        next = simrt_list_at(regions, next).next;
    return next;
}

/* Keeps what is past the horizon; with `untangles`, only of regions that meet few others. Without
 * the memory for that, it forgets nothing. */
static bool forget(struct simrt_inference *inference, bool untangles)
{
    const size_t most_work = FREE_WORK + WORK_FOR_A_TASK * inference->marks.count / KEPT_SHARE;
    struct simrt_error unused;
    bool ok = true;
    for (size_t i = 0; ok && i < inference->regions.all.count; i++) {
        const struct simrt_region *region = &inference->regions.all.items[i];
        if (!untangles || (inference->spare.work <= most_work &&
                           !has_neighbours(&inference->regions, region, TANGLED_NEIGHBOURS)))
            ok = carry_over(inference, region, &unused);
    }
    if (ok) {
        const struct simrt_regions kept = inference->spare;
        inference->spare = inference->regions;
        inference->regions = kept;
        inference->regions.work = 0;
        inference->first += inference->horizon;
        inference->tasks_before = inference->marks.count -= inference->horizon;
        inference->horizon = 0;
    }
    simrt_regions_clear(&inference->spare);
    return ok;
}

void simrt_inference_prune(struct simrt_inference *inference)
{
    if (size_of(inference) < 2 * inference->size_before + LEAST_PRUNED)
        return;
    if (inference->horizon)
        forget(inference, false);
    inference->size_before = size_of(inference);
}

bool simrt_inference_untangle(struct simrt_inference *inference)
{
    if (!forget(inference, true))
        return false;
    /* So it does not go over what it has kept again and again. */
    inference->tasks_before -= inference->tasks_before / KEPT_SHARE;
    return true;
}

void simrt_inference_release(struct simrt_inference *inference)
{
    simrt_regions_release(&inference->regions);
    simrt_regions_release(&inference->spare);
    free(inference->marks.items);
    free(inference->found.items);
}
