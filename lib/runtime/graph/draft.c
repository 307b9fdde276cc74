#include "runtime/graph/draft.h"

#include <stdlib.h>
#include <string.h>

static bool reserve(struct simrt_draft *draft, const struct simrt_submission *task,
                    struct simrt_error *error)
{
    size_t copy_bytes = 0;
    for (size_t i = 0; i < task->count; i++)
        if (task->views[i].host)
            copy_bytes += simrt_use_bytes(&task->uses[i]) + SIMRT_COPY_ALIGNMENT;
    return SIMRT_RESERVE(draft->nodes, 1, error) &&
           SIMRT_RESERVE(draft->edges, draft->inference.found.count + 1, error) &&
           SIMRT_RESERVE(draft->words, SIMRT_MAX_RECORD_WORDS, error) &&
           SIMRT_RESERVE(draft->copies, copy_bytes, error) &&
           SIMRT_RESERVE(draft->kept, task->count, error);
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

static void commit(struct simrt_draft *draft, struct simrt_submission *task)
{
    struct simrt_inference *inference = &draft->inference;
    const size_t first_edge = draft->edges.count;
    for (size_t i = 0; i < inference->found.count; i++)
        SIMRT_PUSH(draft->edges) = draft->barrier + inference->found.items[i] - 1;
    draft->dependencies += inference->found.count;
    if (draft->barrier && !inference->found.count)
        SIMRT_PUSH(draft->edges) = draft->barrier - 1;
    struct simrt_record *record = add_node(draft, first_edge, task->kernel, task->count);
    draft->nodes.items[draft->nodes.count - 1].priority = task->options.priority;
    draft->has_priorities |= task->options.priority != 0;
    for (size_t i = 0; i < task->count; i++) {
        const struct simrt_use *use = &task->uses[i];
        uintptr_t data = use->footprint.first;
        if (task->views[i].host) {
            data = task->copy_offsets[i] = copy_values(draft, use);
            record->copies |= (uint8_t)(1U << i);
        } else {
            simrt_kept_buffers_add(&draft->kept, task->views[i].buffer->owners);
        }
        simrt_use_write_tensor(use, data, (uint64_t *)record + 1 + i * SIMRT_TENSOR_WORDS);
    }
    simrt_inference_add(inference, task);
    draft->tasks++;
}

bool simrt_draft_add(struct simrt_draft *draft, struct simrt_submission *task,
                     size_t most_dependencies, struct simrt_error *error)
{
    if (!simrt_inference_search(&draft->inference, task, error) || !reserve(draft, task, error))
        return false;
    if (draft->dependencies + draft->inference.found.count > most_dependencies) {
        error->status = SIMRT_FULL;
        return false;
    }
    commit(draft, task);
    return true;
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
    simrt_inference_clear(&draft->inference);
    return true;
}

void simrt_records_locate_copies(uint64_t *records, size_t words, const char *copies)
{
    for (uint64_t *word = records; word < records + words;) {
        const struct simrt_record record = *(struct simrt_record *)word++;
        for (unsigned i = 0; i < record.count; i++, word += SIMRT_TENSOR_WORDS)
            if (record.copies >> i & 1)
                *word += (uintptr_t)copies;
    }
}

void simrt_draft_clear(struct simrt_draft *draft)
{
    simrt_kept_buffers_clear(&draft->kept);
    simrt_inference_clear(&draft->inference);
    draft->nodes.count = draft->edges.count = draft->words.count = draft->copies.count = 0;
    draft->tasks = draft->dependencies = draft->barrier = 0;
    draft->has_priorities = false;
}

void simrt_draft_release(struct simrt_draft *draft)
{
    simrt_kept_buffers_clear(&draft->kept);
    simrt_inference_release(&draft->inference);
    free(draft->nodes.items);
    free(draft->edges.items);
    free(draft->words.items);
    free(draft->copies.items);
    free(draft->kept.items);
}
