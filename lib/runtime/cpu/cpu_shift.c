/* A worker's part in a shift: see pool.h.
 *
 * A worker that has nothing to do links the rings' new tasks, or steals. One that ends a task goes
 * on with the first that this has made ready, whose inputs are in its cache, and queues the rest.
 */
#include "runtime/cpu/pool.h"
#include "runtime/cpu/stealing.h"
#include "runtime/futex.h"

/* A submitter announces a task without a fence, so a worker that is just falling asleep may miss
 * it. That one looks again soon. */
#define FIRST_SLEEP_S 200e-6
#define SLEEP_S 0.1
#define NAP_S 250e-6 /* in place of a pause, which would take half of the submitter's core */

enum {
    MOST_LINKED = 256, /* at a time, so that the first can start */
    FETCHED_AHEAD = 8,
    FETCHED_BYTES = 192,
    LINE_BYTES = 64,
};

typedef struct simrt_ring_task task;

struct list {
    task *first, *last;
};

struct hand {
    struct simrt_shift *shift;
    struct simrt_cpu_pool *pool;
    struct simrt_lane *own;
    size_t worker, workers;
    bool has_backlog; /* it has left tasks to be linked */
};

static void append(struct list *list, task *item)
{
    item->next = NULL;
    *(list->first ? &list->last->next : &list->first) = item;
    list->last = item;
}

static void push(struct hand *hand, struct list list)
{
    struct simrt_lane *lane = hand->own;
    simrt_lock(&lane->lock);
    if (atomic_load_explicit(&lane->head, memory_order_relaxed))
        lane->tail->next = list.first;
    else
        atomic_store_explicit(&lane->head, list.first, memory_order_relaxed);
    lane->tail = list.last;
    simrt_unlock(&lane->lock);
    simrt_pool_call(hand->pool);
}

static task *pop(struct simrt_lane *lane)
{
    if (!atomic_load_explicit(&lane->head, memory_order_relaxed))
        return NULL;
    simrt_lock(&lane->lock);
    task *oldest = atomic_load_explicit(&lane->head, memory_order_relaxed);
    if (oldest)
        atomic_store_explicit(&lane->head, oldest->next, memory_order_relaxed);
    simrt_unlock(&lane->lock);
    return oldest;
}

static task *steal(const struct hand *hand)
{
    task *loot = NULL;
    for (size_t i = 1; i < hand->workers && !loot; i++)
        loot = pop(&hand->pool->lanes[(hand->worker + i) % hand->workers]);
    return loot;
}

/* Of two heaps. `next` and `child` are a task's two branches. */
static task *merge(task *one, task *other)
{
    task *root = NULL, **place = &root;
    while (one && other) {
        bool is_ahead = one->priority != other->priority ? one->priority > other->priority
                                                         : one->id < other->id;
        task *top = *place = is_ahead ? one : other;
        other = is_ahead ? other : one;
        one = top->next;
        top->next = top->child;
        place = &top->child;
    }
    *place = one ? one : other;
    return root;
}

static void push_ranked(struct simrt_cpu_pool *pool, task *item)
{
    item->next = item->child = NULL;
    simrt_lock(&pool->heap_lock);
    pool->heap = merge(pool->heap, item);
    simrt_unlock(&pool->heap_lock);
    simrt_pool_call(pool);
}

static task *pop_ranked(struct simrt_cpu_pool *pool, int least_priority)
{
    if (!atomic_load_explicit(&pool->heap, memory_order_relaxed))
        return NULL;
    simrt_lock(&pool->heap_lock);
    task *top = pool->heap;
    top = top && top->priority >= least_priority ? top : NULL;
    if (top)
        pool->heap = merge(top->next, top->child);
    simrt_unlock(&pool->heap_lock);
    return top;
}

static void make_ready(struct hand *hand, task *item, struct list *ready)
{
    if (item->priority)
        push_ranked(hand->pool, item);
    else
        append(ready, item);
}

/* The last to arrive needs no locked instruction if it sees that all others have. */
static bool arrives_last(task *item, uint32_t count)
{
    return atomic_load_explicit(&item->waits, memory_order_acquire) == count ||
           atomic_fetch_sub_explicit(&item->waits, count, memory_order_acq_rel) == count;
}

/* Returns whether it is ready. Otherwise another worker may run it as soon as its last edge is in a
 * list. */
static bool link_task(struct simrt_ring *ring, task *item)
{
    const simrt_task_id id = item->id;
    const uint32_t count = atomic_load_explicit(&item->waits, memory_order_relaxed);
    struct simrt_ring_edge *edge = simrt_ring_edges(item), *end = edge + count;
    uint32_t met = 0;
    atomic_store_explicit(&ring->states[id & ring->mask], 0, memory_order_relaxed);
    for (; edge != end; edge++) {
        const simrt_task_id earlier = id - edge->link;
        _Atomic uint32_t *state = &ring->states[earlier & ring->mask];
        uint32_t seen = atomic_load_explicit(state, memory_order_acquire);
        do
            edge->link = seen;
        while (seen != simrt_ring_end_of(earlier) &&
               !atomic_compare_exchange_weak(state, &seen,
                                             (uint32_t)((uint64_t *)edge - ring->words)));
        met += seen == simrt_ring_end_of(earlier);
    }
    return met == count || (met && arrives_last(item, met));
}

static uint64_t end_of_part(const struct simrt_shift *shift, size_t part)
{
    uint64_t submitted = shift->parts[part].ring->submitted, end = shift->parts[part].end;
    return submitted < end ? submitted : end;
}

static bool has_unlinked(const struct simrt_shift *shift)
{
    for (size_t i = 0; i < shift->part_count; i++)
        if (shift->parts[i].ring->linked < end_of_part(shift, i))
            return true;
    return false;
}

/* The lines of a small task, from the submitter's cache. */
static void fetch(const struct simrt_ring *ring, simrt_task_id id)
{
    const char *start = (const char *)(ring->words + ring->places[id & ring->mask]);
    for (size_t offset = 0; offset < FETCHED_BYTES; offset += LINE_BYTES)
        simrt_fetch_to_write(start + offset);
}

static void link_new(struct hand *hand, struct list *ready)
{
    const struct simrt_shift *shift = hand->shift;
    hand->has_backlog = false;
    if (!has_unlinked(shift))
        return;
    simrt_lock(&hand->pool->link_lock);
    for (size_t i = 0; i < shift->part_count; i++) {
        struct simrt_ring *ring = shift->parts[i].ring;
        const uint64_t first = ring->linked, all = end_of_part(shift, i);
        const uint64_t end = all - first > MOST_LINKED ? first + MOST_LINKED : all;
        hand->has_backlog |= end < all;
        hand->pool->linked += end - first;
        for (uint64_t id = first; id < end; id++) {
            task *item = (task *)(ring->words + ring->places[id & ring->mask]);
            if (id + FETCHED_AHEAD < all)
                fetch(ring, id + FETCHED_AHEAD);
            if (link_task(ring, item))
                make_ready(hand, item, ready);
        }
        ring->linked = end;
    }
    simrt_unlock(&hand->pool->link_lock);
}

/* Its memory may be the submitter's again as soon as its state says so. Its list of edges is newest
 * first. */
static struct list run(struct hand *hand, task *item)
{
    struct simrt_ring *ring = item->ring;
    const simrt_task_id id = item->id;
    struct simrt_error unused;
    if (!simrt_engine_fault(ring->engine, &unused))
        simrt_cpu_run_task(ring->engine, ring->kernels, item->kernel, simrt_ring_tensors(item),
                           item->count, id, id < ring->span_count ? &ring->spans[id] : NULL,
                           hand->worker);
    uint32_t word = atomic_exchange(&ring->states[id & ring->mask], simrt_ring_end_of(id));
    if (ring->awaited == id + 1)
        simrt_bell_ring(&ring->bell);
    struct list ready = {0};
    while (word) {
        const struct simrt_ring_edge edge = *(const struct simrt_ring_edge *)(ring->words + word);
        task *later = (task *)(ring->words + edge.task);
        word = edge.link;
        if (!arrives_last(later, 1))
            continue;
        if (later->priority) {
            push_ranked(hand->pool, later);
            continue;
        }
        later->next = ready.first;
        ready = (struct list){later, ready.first ? ready.last : later};
    }
    atomic_store_explicit(&hand->own->ended,
                          atomic_load_explicit(&hand->own->ended, memory_order_relaxed) + 1,
                          memory_order_release);
    return ready;
}

static bool has_priorities(const struct simrt_shift *shift)
{
    for (size_t i = 0; i < shift->part_count; i++)
        if (atomic_load_explicit(&shift->parts[i].ring->has_priorities, memory_order_relaxed))
            return true;
    return false;
}

/* Queues those that it does not take. With priorities, any new task may be the one to take. */
static task *choose(struct hand *hand, struct list ready)
{
    task *chosen = NULL;
    if (has_priorities(hand->shift)) {
        do
            link_new(hand, &ready);
        while (hand->has_backlog);
        chosen = pop_ranked(hand->pool, 1);
    }
    if (!chosen && ready.first) {
        chosen = ready.first;
        ready.first = chosen->next;
    }
    if (ready.first)
        push(hand, ready);
    return chosen ? chosen : pop(hand->own);
}

static task *find(struct hand *hand)
{
    struct list ready = {0};
    task *found;
    do {
        link_new(hand, &ready);
    } while (!ready.first && hand->has_backlog && !hand->pool->heap);
    return (found = choose(hand, ready)) || (found = steal(hand)) ? found
                                                                  : pop_ranked(hand->pool, INT_MIN);
}

static bool is_over(const struct hand *hand)
{
    return hand->shift->is_sealed && !has_unlinked(hand->shift) &&
           simrt_cpu_pool_pulse(hand->shift->engine) == hand->pool->linked;
}

static bool has_news(const struct hand *hand)
{
    bool found = hand->pool->heap || has_unlinked(hand->shift) || is_over(hand);
    for (size_t i = 0; i < hand->workers && !found; i++)
        found = hand->pool->lanes[i].head;
    return found;
}

static void sleep_until_called(const struct hand *hand)
{
    struct simrt_cpu_pool *pool = hand->pool;
    const uint32_t seen = pool->bell;
    pool->is_ringing = false;
    pool->sleepers++;
    for (bool is_first = true; pool->bell == seen && !has_news(hand); is_first = false)
        simrt_bell_wait(&pool->bell, seen, is_first ? FIRST_SLEEP_S : SLEEP_S);
    pool->sleepers--;
    pool->is_ringing = false;
}

/* Ends early if the bell is no longer `seen`. */
static void pause_for(const struct hand *hand, double seconds, uint32_t seen)
{
    struct simrt_cpu_pool *pool = hand->pool;
    if (pool->submitter_cpu == sched_getcpu()) {
        simrt_bell_wait(&pool->bell, seen, NAP_S);
        return;
    }
    for (double end_s = sb_clock_now_s() + seconds; pool->bell == seen && sb_clock_now_s() < end_s;)
        sched_yield();
}

static void leave(struct hand *hand)
{
    struct simrt_shift *shift = hand->shift;
    if (hand->workers > 1)
        simrt_bell_ring(&hand->pool->bell);
    if (++shift->departed < hand->workers)
        return;
    for (size_t i = 0; i < shift->part_count; i++)
        simrt_ring_release(shift->parts[i].ring);
    free(shift);
}

void simrt_shift_serve(const void *shift, size_t worker, size_t workers)
{
    struct hand hand = {(struct simrt_shift *)shift, .worker = worker, .workers = workers};
    hand.pool = simrt_cpu_state_of(hand.shift->engine)->pool;
    hand.own = &hand.pool->lanes[worker];
    double pause_s = SIMRT_LEAST_PAUSE_S, idle_since_s = sb_clock_now_s();
    for (;;) {
        const uint32_t seen = hand.pool->bell;
        task *item = find(&hand);
        double start_s = sb_clock_now_s();
        if (item) {
            size_t count = 0;
            for (; item; count++)
                item = choose(&hand, run(&hand, item));
            idle_since_s = sb_clock_now_s();
            pause_s = simrt_pause_after_loot(pause_s, idle_since_s - start_s, count);
            if (pause_s == SIMRT_LEAST_PAUSE_S || hand.has_backlog || hand.pool->heap)
                continue;
        } else {
            pause_s = simrt_pause_after_search(pause_s);
        }
        if (is_over(&hand))
            break;
        if (start_s - idle_since_s > SIMRT_SLEEP_AFTER_S) {
            sleep_until_called(&hand);
            idle_since_s = sb_clock_now_s();
            pause_s = SIMRT_LEAST_PAUSE_S;
        } else {
            pause_for(&hand, pause_s, seen);
        }
    }
    leave(&hand);
}
