#include "runtime/graph/draft.h"

#include <stdlib.h>
#include <string.h>

enum {
    FREE_WORK = 1 << 20,
    WORK_FOR_A_TASK = 512,
    MOST_LIST_ITEMS = 1 << 30,
    RECENT_KEPT = 16,
};

/* Of the node that comes next. `task` counts from 1. */
static bool depend(struct simrt_draft *draft, uint32_t task, struct simrt_error *error)
{
    struct simrt_node *node = &draft->nodes.items[task - 1];
    if (node->mark == draft->nodes.count + 1)
        return true;
    if (!SIMRT_RESERVE(draft->edges, 1, error))
        return false;
    node->mark = (uint32_t)draft->nodes.count + 1;
    SIMRT_PUSH(draft->edges) = task - 1;
    return true;
}

/* On the region's uses after task `since`. Its readers already wait for its writer. */
static bool depend_on(struct simrt_draft *draft, const struct simrt_region *region, bool writes,
                      uint32_t since, struct simrt_error *error)
{
    if (!writes || !region->readers)
        return region->writer <= since || depend(draft, region->writer, error);
    for (uint32_t next = region->readers; next; draft->regions.work++) {
        struct simrt_list_item reader = simrt_list_at(&draft->regions, next);
        if (reader.value <= since)
            break;
        if (!depend(draft, reader.value, error))
            return false;
        next = reader.next;
    }
    return true;
}

/* The region's own writer already waits for all that its neighbours saw before it. */
static bool collect(struct simrt_draft *draft, uint32_t number, bool writes,
                    struct simrt_error *error)
{
    struct simrt_regions *regions = &draft->regions;
    const struct simrt_region *region = simrt_region_at(regions, number);
    if (!depend_on(draft, region, writes, 0, error))
        return false;
    for (uint32_t next = region->neighbours; next; regions->work++) {
        struct simrt_list_item item = simrt_list_at(regions, next);
        if (!depend_on(draft, simrt_region_at(regions, item.value), writes, region->writer, error))
            return false;
        next = item.next;
    }
    return true;
}

/* Adds the task's edges, and makes room for the rest of it. */
static bool prepare(struct simrt_draft *draft, const struct simrt_submission *task,
                    uint32_t *numbers, struct simrt_error *error)
{
    size_t copy_bytes = 0;
    for (size_t i = 0; i < task->count; i++) {
        if (task->views[i].host)
            copy_bytes += simrt_use_bytes(&task->uses[i]) + SIMRT_COPY_ALIGNMENT;
        else if (!(numbers[i] =
                       simrt_regions_find(&draft->regions, &task->uses[i].footprint, error)) ||
                 !collect(draft, numbers[i], task->views[i].access != SIMRT_IN, error))
            return false;
    }
    return SIMRT_RESERVE(draft->nodes, 1, error) && SIMRT_RESERVE(draft->edges, 1, error) &&
           SIMRT_RESERVE(draft->words, SIMRT_MAX_RECORD_WORDS, error) &&
           SIMRT_RESERVE(draft->copies, copy_bytes, error) &&
           SIMRT_RESERVE(draft->kept, task->count, error) &&
           SIMRT_RESERVE(draft->regions.lists, task->count, error);
}

/* Holding one twice does no harm. */
static void hold(simrt_kept_buffers *kept, struct simrt_owners *owners)
{
    for (size_t back = 1; back <= kept->count && back <= RECENT_KEPT; back++)
        if (kept->items[kept->count - back] == owners)
            return;
    simrt_owners_add(owners);
    SIMRT_PUSH(*kept) = owners;
}

/* Returns its offset. */
static size_t copy_values(struct simrt_draft *draft, const struct simrt_use *use)
{
    size_t padding = -draft->copies.count % SIMRT_COPY_ALIGNMENT;
    size_t offset = draft->copies.count + padding;
    memcpy(draft->copies.items + offset, use->data, simrt_use_bytes(use));
    draft->copies.count = offset + simrt_use_bytes(use);
    return offset;
}

static void note_use(struct simrt_draft *draft, const struct simrt_view *view, uint32_t number)
{
    struct simrt_region *region = simrt_region_at(&draft->regions, number);
    if (view->buffer->owners)
        hold(&draft->kept, view->buffer->owners);
    if (view->access == SIMRT_IN) {
        simrt_list_add(&draft->regions, &region->readers, (uint32_t)draft->nodes.count);
    } else {
        region->writer = (uint32_t)draft->nodes.count;
        region->readers = 0;
    }
}

/* Of the edges from `first_edge` on. Its record is to be filled in. */
static struct simrt_record *add_node(struct simrt_draft *draft, size_t first_edge, unsigned kernel,
                                     size_t count)
{
    for (size_t i = first_edge; i < draft->edges.count; i++)
        draft->nodes.items[draft->edges.items[i]].successors++;
    SIMRT_PUSH(draft->nodes) =
        (struct simrt_node){(uint32_t)draft->words.count, (uint32_t)first_edge, 0, 0};
    struct simrt_record *record = (struct simrt_record *)&draft->words.items[draft->words.count];
    *record = (struct simrt_record){(uint32_t)draft->tasks, (uint16_t)kernel, (uint8_t)count, 0};
    draft->words.count += 1 + count * SIMRT_TENSOR_WORDS;
    return record;
}

static void commit(struct simrt_draft *draft, struct simrt_submission *task,
                   const uint32_t *numbers, size_t first_edge)
{
    draft->dependencies += draft->edges.count - first_edge;
    if (draft->barrier && draft->edges.count == first_edge)
        SIMRT_PUSH(draft->edges) = draft->barrier - 1;
    struct simrt_record *record = add_node(draft, first_edge, task->kernel, task->count);
    for (size_t i = 0; i < task->count; i++) {
        const struct simrt_use *use = &task->uses[i];
        uint64_t *words = (uint64_t *)record + 1 + i * SIMRT_TENSOR_WORDS;
        if (task->views[i].host) {
            words[0] = task->copy_offsets[i] = copy_values(draft, use);
            record->copies |= (uint8_t)(1U << i);
        } else {
            words[0] = use->footprint.first;
            note_use(draft, &task->views[i], numbers[i]);
        }
        memcpy((char *)words + offsetof(struct simrt_tensor, shape), use->lattice.shape,
               sizeof use->lattice.shape);
        memcpy((char *)words + offsetof(struct simrt_tensor, strides), use->lattice.strides,
               sizeof use->lattice.strides);
    }
    draft->tasks++;
}

bool simrt_draft_add(struct simrt_draft *draft, struct simrt_submission *task,
                     size_t most_dependencies, struct simrt_error *error)
{
    uint32_t numbers[SIMRT_MAX_VIEWS] = {0};
    size_t first_edge = draft->edges.count;
    if (prepare(draft, task, numbers, error)) {
        if (draft->dependencies + draft->edges.count - first_edge <= most_dependencies) {
            commit(draft, task, numbers, first_edge);
            return true;
        }
        error->status = SIMRT_FULL;
    }
    while (draft->edges.count > first_edge)
        draft->nodes.items[draft->edges.items[--draft->edges.count]].mark = 0;
    return false;
}

bool simrt_draft_is_tangled(const struct simrt_draft *draft)
{
    return draft->nodes.count > draft->barrier &&
           (draft->regions.work >
                FREE_WORK + WORK_FOR_A_TASK * (draft->nodes.count - draft->barrier) ||
            draft->regions.lists.count > MOST_LIST_ITEMS);
}

bool simrt_draft_add_barrier(struct simrt_draft *draft, struct simrt_error *error)
{
    if (!SIMRT_RESERVE(draft->edges, draft->nodes.count - draft->barrier, error) ||
        !SIMRT_RESERVE(draft->nodes, 1, error) || !SIMRT_RESERVE(draft->words, 1, error))
        return false;
    size_t first_edge = draft->edges.count;
    for (uint32_t i = draft->barrier; i < draft->nodes.count; i++)
        if (!draft->nodes.items[i].successors)
            SIMRT_PUSH(draft->edges) = i;
    add_node(draft, first_edge, SIMRT_NO_KERNEL, 0);
    draft->barrier = (uint32_t)draft->nodes.count;
    simrt_regions_clear(&draft->regions);
    return true;
}

void simrt_kept_buffers_clear(simrt_kept_buffers *kept)
{
    while (kept->count)
        simrt_owners_remove(kept->items[--kept->count]);
}

void simrt_draft_clear(struct simrt_draft *draft)
{
    simrt_kept_buffers_clear(&draft->kept);
    simrt_regions_clear(&draft->regions);
    draft->nodes.count = draft->edges.count = draft->words.count = draft->copies.count = 0;
    draft->tasks = draft->dependencies = draft->barrier = 0;
}

void simrt_draft_release(struct simrt_draft *draft)
{
    simrt_kept_buffers_clear(&draft->kept);
    simrt_regions_release(&draft->regions);
    free(draft->nodes.items);
    free(draft->edges.items);
    free(draft->words.items);
    free(draft->copies.items);
    free(draft->kept.items);
}
