/* What the tests of the runtime are made of. A test program defines BACKEND first. */
#ifndef SB_TESTS_RUNTIME_RIG_H
#define SB_TESTS_RUNTIME_RIG_H

#include <math.h>
#include <stdlib.h>

#include "core/clock.h"
#include "runtime/backends.h"
#include "runtime/cuda/gate.h"
#include "runtime/simrt.h"
#include "tests/support/suite.h"

/* No test waits for this, unless it fails. */
#define PATIENCE_S 30

enum {
    BYTES = 70001,
};

static struct simrt_error error;

#define assert_done(call) ck_assert_msg(call, "%s", error.message)

#define assert_refused(call, expected, part)                                                       \
    do {                                                                                           \
        error = (struct simrt_error){SIMRT_OK, ""};                                                \
        ck_assert_msg(!(call), "%s was not refused", #call);                                       \
        ck_assert_msg(error.status == (expected) && strstr(error.message, part),                   \
                      "status %d, \"%s\"", error.status, error.message);                           \
    } while (0)

static inline struct simrt_engine *try_engine(struct simrt_engine_options options)
{
    options.backend = BACKEND;
    options.workers = options.backend == SIMRT_CPU;
    return simrt_engine_open(&options, &error);
}

static inline struct simrt_engine *open_engine(size_t pending_slots)
{
    struct simrt_engine *engine =
        try_engine((struct simrt_engine_options){.pending_slots = pending_slots});
    assert_done(engine);
    return engine;
}

static inline void assert_census(const struct simrt_engine *engine, size_t held, size_t dropped,
                                 size_t retained)
{
    struct simrt_census census = simrt_engine_census(engine);
    ck_assert_msg(census.held == held && census.dropped == dropped && census.retained == retained,
                  "%zu held, %zu dropped, %zu retained", census.held, census.dropped,
                  census.retained);
}

/* Contents are known by their seed. */

static inline unsigned char *fill(void *memory, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes; i += sizeof seed) {
        uint64_t word = sb_test_random(&seed);
        memcpy((char *)memory + i, &word, bytes - i < sizeof word ? bytes - i : sizeof word);
    }
    return memory;
}

static inline bool holds(const void *memory, size_t bytes, uint64_t seed)
{
    unsigned char *expected = fill(malloc(bytes + 1), bytes, seed);
    bool same = memcmp(memory, expected, bytes) == 0;
    free(expected);
    return same;
}

static inline bool buffer_holds(const struct simrt_buffer *buffer, uint64_t seed)
{
    static unsigned char found[BYTES];
    assert_done(simrt_buffer_download(buffer, 0, found, BYTES, &error));
    return holds(found, BYTES, seed);
}

static inline bool try_fill(const struct simrt_buffer *buffer, uint64_t seed)
{
    static unsigned char contents[BYTES];
    return simrt_buffer_upload(buffer, 0, fill(contents, BYTES, seed), BYTES, &error);
}

static inline bool try_buffer(struct simrt_buffer *buffer, struct simrt_engine *engine,
                              uint64_t seed)
{
    return simrt_buffer_allocate(buffer, engine, BYTES, &error) && try_fill(buffer, seed);
}

static inline struct simrt_buffer make_buffer(struct simrt_engine *engine, uint64_t seed)
{
    struct simrt_buffer buffer;
    assert_done(try_buffer(&buffer, engine, seed));
    return buffer;
}

static inline void *host_of(const struct simrt_transfer *transfer)
{
    return simrt_shared_address(&transfer->host, SIMRT_CPU, &error);
}

static inline bool try_transfer(struct simrt_transfer *transfer, struct simrt_engine *engine,
                                uint64_t host_seed, uint64_t device_seed)
{
    enum simrt_binding binding = simrt_engine_describe(engine)->pending_binding;
    *transfer = (struct simrt_transfer){.bytes = BYTES};
    return try_buffer(&transfer->buffer, engine, device_seed) &&
           simrt_shared_allocate(&transfer->host, engine, binding, BYTES, &error) &&
           fill(host_of(transfer), BYTES, host_seed);
}

static inline struct simrt_transfer make_transfer(struct simrt_engine *engine, uint64_t host_seed,
                                                  uint64_t device_seed)
{
    struct simrt_transfer transfer;
    assert_done(try_transfer(&transfer, engine, host_seed, device_seed));
    return transfer;
}

static inline bool is_same(const struct simrt_transfer *a, const struct simrt_transfer *b)
{
    return a->buffer.data == b->buffer.data && a->buffer.bytes == b->buffer.bytes &&
           a->buffer.engine == b->buffer.engine && a->host.host == b->host.host &&
           a->host.engine == b->host.engine && a->bytes == b->bytes && a->offset == b->offset &&
           a->host_offset == b->host_offset;
}

static inline bool is_empty(const struct simrt_transfer *transfer)
{
    return is_same(transfer, &(struct simrt_transfer){0}) && !transfer->published.data;
}

/* A task that holds its engine until the test lifts it. So "at once" and "not yet" are tested
 * without a clock: a call that blocks runs into the gate's time limit. Release nothing meanwhile,
 * since CUDA would wait for the whole device. */
struct gate {
    struct simrt_engine *engine;
    struct simrt_shared memory;
    struct sb_gate *state;
    struct simrt_task task;
};

static inline void wait_at_gate(const void *arguments, size_t worker, size_t workers)
{
    struct sb_gate *state = (struct sb_gate *)arguments;
    (void)worker;
    (void)workers;
    double end_s = sb_clock_now_s() + PATIENCE_S;
    while (!__atomic_load_n(&state->open, __ATOMIC_ACQUIRE) && sb_clock_now_s() < end_s)
        sb_clock_sleep(1e-4);
    if (!__atomic_load_n(&state->open, __ATOMIC_ACQUIRE))
        __atomic_store_n(&state->timed_out, 1, __ATOMIC_RELAXED);
}

#ifndef GATE_LAUNCHER
#define GATE_LAUNCHER SIMRT_IF_CUDA(launch_gate)
#endif

#ifdef SB_HAVE_CUDA
static inline int launch_gate(const void *arguments, void *stream)
{
    return sb_cuda_gate((struct sb_gate *)arguments, PATIENCE_S * UINT64_C(1000000000), stream);
}
#endif

/* It runs the gate and a copy once, because CUDA may not load a kernel while another one runs. */
static inline struct gate make_gate(struct simrt_engine *engine)
{
    struct gate gate = {.engine = engine};
    assert_done(simrt_shared_allocate(&gate.memory, engine,
                                      simrt_engine_describe(engine)->pending_binding,
                                      sizeof *gate.state, &error));
    gate.state = simrt_shared_address(&gate.memory, SIMRT_CPU, &error);
    gate.task = (struct simrt_task){wait_at_gate, GATE_LAUNCHER,
                                    simrt_shared_address(&gate.memory, BACKEND, &error)};
    *gate.state = (struct sb_gate){.open = 1};
    struct simrt_buffer a = make_buffer(engine, 0), b = make_buffer(engine, 0);
    assert_done(simrt_engine_run(engine, &gate.task, &error) &&
                simrt_buffer_copy(&a, 0, &b, 0, BYTES, &error));
    simrt_buffer_release(&a);
    simrt_buffer_release(&b);
    gate.state->open = 0;
    return gate;
}

static inline void hold(const struct gate *gate)
{
    assert_done(simrt_engine_enqueue(gate->engine, &gate->task, &error));
}

static inline void lift(const struct gate *gate)
{
    __atomic_store_n(&gate->state->open, 1, __ATOMIC_RELEASE);
}

static inline void release_gate(struct gate *gate)
{
    ck_assert_msg(!gate->state->timed_out, "a call blocked until the gate gave up");
    simrt_shared_release(&gate->memory);
}

/* With its engine. */
static inline void close_gate(struct gate *gate)
{
    assert_done(simrt_engine_wait(gate->engine, &error));
    release_gate(gate);
    simrt_engine_close(gate->engine);
}

#endif
