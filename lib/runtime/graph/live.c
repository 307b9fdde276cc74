#include "runtime/graph/live.h"

#include <sched.h>

#include "core/clock.h"
#include "runtime/futex.h"
#include "runtime/graph/flow.h"

/* A full window is waited for in larger steps than one task, but no longer than this. */
#define REFILL_WAIT_S 1e-3
#define AWAKE_S 100e-6 /* about what falling asleep and waking take */

enum {
    FIRST_WORD = 2, /* 0 ends a list */
    HEAD_WORDS = sizeof(struct simrt_ring_task) / sizeof(uint64_t),
    COPY_WORDS = (1 << 20) / sizeof(uint64_t),
    MOST_WORDS = INT32_MAX,
    TASKS_BETWEEN_LOOKS = 64,
    REFILL_SHARE = 8,
    /* The workers' caches still hold the ring's lines from the last lap. */
    FETCHED_AHEAD_WORDS = 128,
    LINE_WORDS = 8,
};

static const struct simrt_ring_operations *operations_of(const struct simrt_flow *flow)
{
    return flow->engine->operations->graphs->rings;
}

bool simrt_live_open(struct simrt_flow *flow, struct simrt_error *error)
{
    static const char what[] = "a flow's window";
    struct simrt_live *live = &flow->live;
    const size_t window = flow->options.task_window;
    char *memory = simrt_allocate(SIMRT_APART_BYTES + sizeof *live->ring, what, error);
    if (!memory)
        return false;
    struct simrt_ring *ring = live->ring =
        (void *)(memory + -(uintptr_t)memory % SIMRT_APART_BYTES);
    size_t slots = 1;
    while (slots < window)
        slots *= 2;
    *ring = (struct simrt_ring){flow->engine, flow->options.kernels.cpu, .mask = slots - 1,
                                .users = 1, .allocation = memory};
    ring->spans = simrt_trace_spans(flow->trace, 0, &ring->span_count);
    live->ring_words =
        window * (HEAD_WORDS + SIMRT_MAX_RECORD_WORDS) + flow->options.dep_pool + COPY_WORDS;
    live->ring_words = live->ring_words < MOST_WORDS ? live->ring_words : MOST_WORDS;
    return (ring->words = simrt_allocate(
                (live->ring_words + FETCHED_AHEAD_WORDS) * sizeof *ring->words, what, error)) &&
           (ring->places = simrt_allocate(slots * sizeof *ring->places, what, error)) &&
           (ring->states = simrt_allocate(slots * sizeof *ring->states, what, error)) &&
           (live->edges = simrt_allocate(slots * sizeof *live->edges, what, error));
}

static bool is_done(const struct simrt_live *live, simrt_task_id id)
{
    return id < live->oldest || live->ring->states[id & live->ring->mask] == simrt_ring_end_of(id);
}

static void let_buffers_go(struct simrt_live *live, simrt_task_id submitted)
{
    if (live->oldest < live->kept_until)
        return;
    const simrt_kept_buffers newer = live->kept[0];
    simrt_kept_buffers_clear(&live->kept[1]);
    live->kept[0] = live->kept[1];
    live->kept[1] = newer;
    live->kept_until = submitted;
    if (live->oldest == submitted)
        simrt_kept_buffers_clear(&live->kept[1]);
}

static void pass_done_tasks(struct simrt_flow *flow)
{
    struct simrt_live *live = &flow->live;
    for (; live->oldest < flow->totals.tasks && is_done(live, live->oldest); live->oldest++)
        live->edge_count -= live->edges[live->oldest & live->ring->mask];
}

void simrt_live_retire(struct simrt_flow *flow)
{
    struct simrt_live *live = &flow->live;
    pass_done_tasks(flow);
    let_buffers_go(live, flow->totals.tasks);
    if (live->oldest > live->inference.first)
        live->inference.horizon = (uint32_t)(live->oldest - live->inference.first);
}

bool simrt_live_send(struct simrt_flow *flow, struct simrt_error *error)
{
    struct simrt_ring *ring = flow->live.ring;
    if (!simrt_flow_check(flow, error))
        return false;
    return ring->is_attached || ring->handed_over == flow->totals.tasks ||
           (simrt_enter(flow->engine, error) &&
            simrt_leave(flow->engine, operations_of(flow)->attach(ring, error)));
}

/* Returns whether the task has ended by then. */
static bool sleep_on(struct simrt_flow *flow, simrt_task_id id, double timeout_s)
{
    struct simrt_live *live = &flow->live;
    struct simrt_ring *ring = live->ring;
    if (is_done(live, id))
        return true;
    live->until_look = 0;
    operations_of(flow)->step_aside(ring, false);
    for (double end_s = sb_clock_now_s() + AWAKE_S; !is_done(live, id) && sb_clock_now_s() < end_s;)
        sched_yield();
    ring->awaited = id + 1;
    for (double end_s = sb_clock_now_s() + timeout_s;;) {
        uint32_t seen = ring->bell;
        double left_s = end_s - sb_clock_now_s();
        if (is_done(live, id) || left_s <= 0)
            return is_done(live, id);
        simrt_bell_wait(&ring->bell, seen, left_s);
    }
}

static bool await(struct simrt_flow *flow, simrt_task_id id, struct simrt_error *error)
{
    const struct simrt_graph_operations *graphs = flow->engine->operations->graphs;
    if (is_done(&flow->live, id))
        return true;
    for (uint64_t pulse = graphs->pulse(flow->engine);
         !sleep_on(flow, id, flow->options.stall_timeout_s);)
        if (!simrt_check_pulse(flow->engine, &pulse, flow->options.stall_timeout_s, error))
            return false;
    return true;
}

/* The last first, since that is likely to end last. */
bool simrt_live_wait(struct simrt_flow *flow, simrt_task_id first, simrt_task_id end,
                     struct simrt_error *error)
{
    struct simrt_live *live = &flow->live;
    simrt_live_retire(flow);
    bool ok = live->ring->handed_over >= end || simrt_live_send(flow, error);
    for (simrt_task_id id = end; ok && id > first && id > live->oldest; id--)
        ok = await(flow, id - 1, error);
    simrt_live_retire(flow);
    return simrt_flow_check(flow, error) && ok;
}

bool simrt_live_wait_before(struct simrt_flow *flow, const struct simrt_submission *task,
                            struct simrt_error *error)
{
    struct simrt_inference *inference = &flow->live.inference;
    bool ok = simrt_inference_search(inference, task, error);
    for (size_t i = 0; ok && i < inference->found.count; i++) {
        simrt_task_id id = inference->first + inference->found.items[i] - 1;
        ok = is_done(&flow->live, id) || simrt_live_wait(flow, id, id + 1, error);
    }
    return ok && simrt_flow_check(flow, error);
}

static size_t count_copy_words(const struct simrt_submission *task)
{
    size_t words = 0;
    for (size_t i = 0; i < task->count; i++)
        if (task->views[i].host)
            words += simrt_round_up(simrt_use_bytes(&task->uses[i]), SIMRT_COPY_ALIGNMENT) /
                     sizeof(uint64_t);
    return words;
}

/* Of the tasks that the search has found, those that may not be done. */
static size_t count_edges(const struct simrt_live *live)
{
    size_t count = 0;
    for (size_t i = 0; i < live->inference.found.count; i++)
        count += live->inference.first + live->inference.found.items[i] > live->oldest;
    return count;
}

/* Moves `next_word` to where so many are free, if anywhere. An empty ring starts again at its
 * front, which is in the cache. */
static bool find_room(struct simrt_flow *flow, size_t words, size_t edges)
{
    struct simrt_live *live = &flow->live;
    const size_t tasks = flow->totals.tasks - live->oldest;
    if (!tasks) {
        live->next_word = FIRST_WORD;
        return true;
    }
    if (tasks >= flow->options.task_window || live->edge_count + edges > flow->options.dep_pool)
        return false;
    const size_t taken = live->ring->places[live->oldest & live->ring->mask];
    if (live->next_word > taken && live->next_word + words > live->ring_words)
        live->next_word = FIRST_WORD;
    return live->next_word > taken || live->next_word + words < taken;
}

static bool wait_for_room(struct simrt_flow *flow, struct simrt_error *error)
{
    struct simrt_live *live = &flow->live;
    const simrt_task_id oldest = live->oldest;
    simrt_live_retire(flow);
    if (live->oldest > oldest)
        return true;
    if (!simrt_live_send(flow, error))
        return false;
    sleep_on(flow, oldest + (flow->totals.tasks - oldest) / REFILL_SHARE, REFILL_WAIT_S);
    return simrt_live_wait(flow, oldest, oldest + 1, error);
}

static void write_task(struct simrt_flow *flow, struct simrt_submission *task, size_t edges,
                       size_t copy_word)
{
    struct simrt_live *live = &flow->live;
    struct simrt_ring *ring = live->ring;
    const struct simrt_inference *inference = &live->inference;
    const simrt_task_id id = flow->totals.tasks;
    const uint32_t place = (uint32_t)live->next_word;
    struct simrt_ring_task *own = (struct simrt_ring_task *)(ring->words + place);
    *own = (struct simrt_ring_task){ring,
                                    NULL,
                                    NULL,
                                    id,
                                    (uint32_t)edges,
                                    task->options.priority,
                                    task->kernel,
                                    (uint32_t)task->count};
    size_t offset = (place + copy_word) * sizeof(uint64_t);
    for (size_t i = 0; i < task->count; i++) {
        const struct simrt_use *use = &task->uses[i];
        char *data = use->data;
        if (task->views[i].host) {
            data = memcpy((char *)ring->words + offset, data, simrt_use_bytes(use));
            task->copy_offsets[i] = offset;
            offset += simrt_round_up(simrt_use_bytes(use), SIMRT_COPY_ALIGNMENT);
        } else {
            simrt_kept_buffers_add(&live->kept[0], task->views[i].buffer->owners);
        }
        simrt_use_write_tensor(use, (uintptr_t)data, simrt_ring_tensors(own) + i);
    }
    struct simrt_ring_edge *edge = simrt_ring_edges(own);
    for (size_t i = 0; i < inference->found.count; i++) {
        simrt_task_id earlier = inference->first + inference->found.items[i] - 1;
        if (earlier >= live->oldest)
            *edge++ = (struct simrt_ring_edge){(uint32_t)(id - earlier), place};
    }
    ring->places[id & ring->mask] = place;
    live->edges[id & ring->mask] = (uint32_t)edges;
    live->edge_count += edges;
}

/* What is too dear for each task. */
static bool look_around(struct simrt_flow *flow, struct simrt_error *error)
{
    struct simrt_live *live = &flow->live;
    simrt_live_retire(flow);
    simrt_inference_prune(&live->inference);
    operations_of(flow)->step_aside(live->ring, true);
    live->until_look = TASKS_BETWEEN_LOOKS;
    live->left_behind = simrt_buffers_left_behind;
    return simrt_flow_check(flow, error);
}

static bool add_barrier(struct simrt_flow *flow, struct simrt_error *error)
{
    if (!simrt_live_wait(flow, 0, flow->totals.tasks, error))
        return false;
    simrt_inference_clear(&flow->live.inference);
    flow->totals.barriers++;
    return true;
}

/* Whether the task that was searched for would set a high-water mark, if no other has ended. */
static bool may_peak(const struct simrt_flow *flow)
{
    const struct simrt_live *live = &flow->live;
    return flow->totals.tasks - live->oldest >= flow->peaks.task_window ||
           live->edge_count + live->inference.found.count > flow->peaks.dep_pool;
}

bool simrt_live_add(struct simrt_flow *flow, struct simrt_submission *task,
                    struct simrt_error *error)
{
    struct simrt_live *live = &flow->live;
    struct simrt_ring *ring = live->ring;
    const bool looks = !live->until_look || live->left_behind != simrt_buffers_left_behind;
    if ((looks && !look_around(flow, error)) ||
        (simrt_inference_is_tangled(&live->inference) && !add_barrier(flow, error)) ||
        !simrt_inference_search(&live->inference, task, error) ||
        !SIMRT_RESERVE(live->kept[0], task->count, error))
        return false;
    live->until_look -= live->until_look > 0;
    if (may_peak(flow))
        pass_done_tasks(flow);
    const size_t copy_words = count_copy_words(task);
    size_t edges, copy_word;
    for (;;) {
        edges = count_edges(live);
        copy_word = simrt_round_up(HEAD_WORDS + task->count * SIMRT_TENSOR_WORDS + edges, 2);
        if (find_room(flow, copy_word + copy_words, edges))
            break;
        if (!wait_for_room(flow, error) || !SIMRT_RESERVE(live->kept[0], task->count, error))
            return false;
    }
    for (size_t word = 0; word < copy_word; word += LINE_WORDS)
        simrt_fetch_to_write(ring->words + live->next_word + FETCHED_AHEAD_WORDS + word);
    write_task(flow, task, edges, copy_word);
    live->next_word += copy_word + copy_words;
    simrt_inference_add(&live->inference, task);
    flow->totals.dependencies += live->inference.found.count;
    if (task->options.priority && !ring->has_priorities)
        ring->has_priorities = true;
    atomic_store_explicit(&ring->submitted, ++flow->totals.tasks, memory_order_release);
    simrt_flow_note_peaks(flow, flow->totals.tasks - live->oldest, live->edge_count);
    /* An engine that is in use gets the task from a later call. */
    if (atomic_load_explicit(&ring->is_attached, memory_order_relaxed))
        operations_of(flow)->announce(ring);
    else
        simrt_live_send(flow, &(struct simrt_error){0});
    return true;
}

void simrt_live_close(struct simrt_flow *flow)
{
    struct simrt_live *live = &flow->live;
    if (!live->ring)
        return;
    operations_of(flow)->detach(live->ring);
    for (simrt_task_id id = live->ring->handed_over; id > live->oldest; id--)
        while (!sleep_on(flow, id - 1, flow->options.stall_timeout_s))
            continue;
    for (size_t i = 0; i < 2; i++) {
        simrt_kept_buffers_clear(&live->kept[i]);
        free(live->kept[i].items);
    }
    simrt_inference_release(&live->inference);
    /* A shift may keep the ring, but reads no more of its tasks. */
    free(live->ring->words);
    free(live->ring->places);
    free((void *)live->ring->states);
    simrt_ring_release(live->ring);
    free(live->edges);
}
