/* Runs of a plan on the CPU, by work stealing.
 *
 * Each worker has a queue of the strands that it has made ready. A strand's word of the state
 * counts those that have arrived for it, links it into a queue once all have, and is zero again
 * when it runs. So a run leaves the state as it found it, also one that skips its kernels after a
 * fault. */
#include <stdlib.h>

#include "core/clock.h"
#include "runtime/cpu/cpu.h"
#include "runtime/cpu/stealing.h"
#include "runtime/graph/ring.h"

#define SLEEP_S 50e-6

#define NONE UINT32_MAX

struct queue {
    _Alignas(SIMRT_APART_BYTES) atomic_bool locked;
    _Atomic uint32_t head; /* changed under the lock, as is the tail */
    uint32_t tail;
    _Atomic uint64_t pulse;
};

struct simrt_cpu_scheduler {
    void *allocation;
    _Alignas(SIMRT_APART_BYTES) _Atomic uint32_t next_root;
    _Alignas(SIMRT_APART_BYTES) _Atomic uint32_t finished;
    atomic_size_t departed;
    struct queue queues[];
};

/* One worker's part in a run. */
struct shift {
    const struct simrt_launch *launch;
    struct simrt_cpu_scheduler *scheduler;
    struct queue *own;
    _Atomic uint32_t *words;
    uint32_t finished; /* that it has not yet told of */
};

struct simrt_cpu_scheduler *simrt_cpu_scheduler_open(size_t workers, struct simrt_error *error)
{
    char *memory = simrt_allocate(SIMRT_APART_BYTES + sizeof(struct simrt_cpu_scheduler) +
                                      workers * sizeof(struct queue),
                                  "a scheduler", error);
    if (!memory)
        return NULL;
    struct simrt_cpu_scheduler *scheduler =
        (void *)(memory + -(uintptr_t)memory % SIMRT_APART_BYTES);
    scheduler->allocation = memory;
    for (size_t i = 0; i < workers; i++)
        scheduler->queues[i].head = NONE;
    return scheduler;
}

void simrt_cpu_scheduler_close(struct simrt_cpu_scheduler *scheduler)
{
    if (scheduler)
        free(scheduler->allocation);
}

static uint32_t peek(_Atomic uint32_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static void poke(_Atomic uint32_t *word, uint32_t value)
{
    atomic_store_explicit(word, value, memory_order_relaxed);
}

/* Appends the list from `first` to `last`, which may be NONE, and takes the oldest, or NONE. */
static uint32_t trade(struct queue *queue, _Atomic uint32_t *words, uint32_t first, uint32_t last)
{
    if (first == last && peek(&queue->head) == NONE)
        return first;
    simrt_lock(&queue->locked);
    uint32_t oldest = peek(&queue->head);
    if (first != NONE) {
        if (oldest == NONE)
            oldest = first;
        else
            poke(&words[queue->tail], first);
        queue->tail = last;
    }
    if (oldest != NONE)
        poke(&queue->head, oldest == queue->tail ? NONE : peek(&words[oldest]));
    simrt_unlock(&queue->locked);
    return oldest;
}

static void run_tasks(const struct shift *shift, const struct simrt_strand *strand)
{
    const struct simrt_launch *launch = shift->launch;
    const uint64_t *word = launch->plan.records + strand[0].first_word;
    const uint64_t *end = launch->plan.records + strand[1].first_word;
    struct simrt_error unused;
    while (word < end && !simrt_engine_fault(launch->engine, &unused)) {
        const struct simrt_record record = *(const struct simrt_record *)word;
        if (record.kernel != SIMRT_NO_KERNEL)
            simrt_cpu_run_task(
                launch->engine, launch->kernels.cpu, record.kernel,
                (const struct simrt_tensor *)(word + 1), record.count,
                launch->plan.first_task + record.task,
                record.task < launch->plan.span_count ? &launch->plan.spans[record.task] : NULL,
                (size_t)(shift->own - shift->scheduler->queues));
        word += 1 + record.count * SIMRT_TENSOR_WORDS;
        atomic_store_explicit(&shift->own->pulse,
                              atomic_load_explicit(&shift->own->pulse, memory_order_relaxed) + 1,
                              memory_order_relaxed);
    }
}

/* The last to arrive needs no locked instruction if it sees that all others have. */
static bool arrives_last(_Atomic uint32_t *word, uint32_t waits)
{
    return atomic_load_explicit(word, memory_order_acquire) == waits - 1 ||
           atomic_fetch_add_explicit(word, 1, memory_order_acq_rel) == waits - 1;
}

/* Runs it, and then whatever its own queue holds. */
static void work_from(struct shift *shift, uint32_t number)
{
    const struct simrt_plan *plan = &shift->launch->plan;
    while (number != NONE) {
        const struct simrt_strand *strand = &plan->strands[number];
        uint32_t first = NONE, last = NONE;
        poke(&shift->words[number], 0);
        run_tasks(shift, strand);
        for (uint32_t i = strand[0].first_link; i < strand[1].first_link; i++) {
            uint32_t next = plan->links[i];
            if (!arrives_last(&shift->words[next], plan->strands[next].waits))
                continue;
            if (first == NONE)
                first = next;
            else
                poke(&shift->words[last], next);
            last = next;
        }
        shift->finished++;
        number = trade(shift->own, shift->words, first, last);
    }
}

static uint32_t take_root(const struct shift *shift)
{
    uint32_t count = shift->launch->plan.root_count;
    _Atomic uint32_t *next = &shift->scheduler->next_root;
    uint32_t root = peek(next) < count ? atomic_fetch_add(next, 1) : count;
    return root < count ? root : NONE;
}

static uint32_t steal(const struct shift *shift, size_t worker, size_t workers)
{
    uint32_t loot = NONE;
    for (size_t i = 1; i < workers && loot == NONE; i++)
        loot = trade(&shift->scheduler->queues[(worker + i) % workers], shift->words, NONE, NONE);
    return loot;
}

/* Yielding lets a submitting thread have this core. */
static void pause_for(const struct shift *shift, double seconds, double idle_since_s)
{
    double start_s = sb_clock_now_s();
    if (start_s - idle_since_s > SIMRT_SLEEP_AFTER_S)
        sb_clock_sleep(SLEEP_S);
    while (peek(&shift->scheduler->finished) < shift->launch->plan.strand_count &&
           sb_clock_now_s() - start_s < seconds)
        sched_yield();
}

static void steal_until_done(struct shift *shift, size_t worker, size_t workers)
{
    struct simrt_cpu_scheduler *scheduler = shift->scheduler;
    double pause_s = SIMRT_LEAST_PAUSE_S, idle_since_s = sb_clock_now_s();
    for (;;) {
        if (shift->finished)
            scheduler->finished += shift->finished;
        shift->finished = 0;
        if (scheduler->finished == shift->launch->plan.strand_count)
            return;
        uint32_t loot = steal(shift, worker, workers);
        if (loot == NONE) {
            pause_s = simrt_pause_after_search(pause_s);
            pause_for(shift, pause_s, idle_since_s);
            continue;
        }
        double start_s = sb_clock_now_s();
        work_from(shift, loot);
        idle_since_s = sb_clock_now_s();
        pause_s = simrt_pause_after_loot(pause_s, idle_since_s - start_s, shift->finished);
        if (pause_s == SIMRT_LEAST_PAUSE_S)
            continue;
        scheduler->finished += shift->finished;
        shift->finished = 0;
        pause_for(shift, pause_s, idle_since_s);
    }
}

static void serve(const void *arguments, size_t worker, size_t workers)
{
    const struct simrt_launch *launch = arguments;
    struct simrt_cpu_scheduler *scheduler = simrt_cpu_state_of(launch->engine)->scheduler;
    struct shift shift = {launch, scheduler, &scheduler->queues[worker],
                          (_Atomic uint32_t *)launch->plan.state + SIMRT_STATE_STRANDS, 0};
    for (uint32_t root; (root = take_root(&shift)) != NONE;)
        work_from(&shift, root);
    steal_until_done(&shift, worker, workers);
    if (++scheduler->departed < workers)
        return;
    scheduler->next_root = 0;
    scheduler->finished = 0;
    scheduler->departed = 0;
}

static bool run(struct simrt_launch *launch, void *const *foreign, struct simrt_error *error)
{
    struct simrt_engine *engine = launch->engine;
    if (foreign)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "a CPU engine cannot use a CUDA stream");
    /* The record cannot fail once the stream has taken a step. */
    return simrt_cpu_stream_run(&engine->stream, simrt_cpu_state_of(engine)->workers,
                                &(struct simrt_task){.cpu = serve, .arguments = launch}, error) &&
           simrt_cpu_streams.record(&engine->stream, launch->done, error);
}

static uint64_t pulse(const struct simrt_engine *engine)
{
    uint64_t total = simrt_cpu_pool_pulse(engine);
    for (size_t i = 0; i < engine->info.workers; i++)
        total += simrt_cpu_state_of(engine)->scheduler->queues[i].pulse;
    return total;
}

const struct simrt_graph_operations simrt_cpu_graphs = {
    .run = run, .pulse = pulse, .rings = &simrt_cpu_rings};
