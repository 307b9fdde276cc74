/* What the tests of task graphs are made of. Each task that goes to a flow is also done at once, by
 * plain calls, on a mirror of its memory. */
#ifndef SB_TESTS_GRAPH_RIG_H
#define SB_TESTS_GRAPH_RIG_H

#include "tests/support/graph_kernels.h"
#include "tests/support/runtime_rig.h"

static inline bool mix_task(const struct simrt_tensor *tensors, unsigned count)
{
    uint64_t sum = mix_read(tensors, count, 0, 1);
    for (unsigned view = 1; view < count; view++)
        mix_write(tensors, view, sum, 0, 1);
    return true;
}

static inline bool check_task(const struct simrt_tensor *tensors, unsigned count)
{
    return count == 2 && !*(const char *)tensors[1].data;
}

static inline bool await_task(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    wait_at_gate(recipe_of(tensors)->gate, 0, 1);
    return !recipe_of(tensors)->gate->timed_out;
}

static inline bool open_task(const struct simrt_tensor *tensors, unsigned count)
{
    (void)count;
    __atomic_store_n(&recipe_of(tensors)->gate->open, 1, __ATOMIC_RELEASE);
    return true;
}

/* A test program that has a GPU's kernels defines this first. */
#ifndef GPU_KERNELS
#define GPU_KERNELS NULL
#endif

static inline struct simrt_flow *try_flow(struct simrt_engine *engine,
                                          struct simrt_flow_options options)
{
    static simrt_kernel *const kernels[] = {mix_task,  check_task, await_task,
                                            open_task, mix_task,   check_task};
    options.kernels =
        (struct simrt_kernels){options.calls ? KERNELS_WITH_CALLS : KERNELS, kernels, GPU_KERNELS};
    return simrt_flow_open(engine, &options, &error);
}

#define WHOLE ((struct simrt_flow_options){.mode = SIMRT_WHOLE})
#define STREAMING ((struct simrt_flow_options){.mode = SIMRT_STREAMING})

struct rig {
    struct simrt_engine *engine;
    struct simrt_buffer buffer;
    unsigned char mirror[BYTES];
    struct simrt_flow *flow;
    unsigned call_eighths; /* of the random tasks, for a flow that has calls */
    struct gate gate;      /* only if a test makes one */
};

static inline void refill(struct rig *rig, uint64_t seed)
{
    fill(rig->mirror, BYTES, seed);
    assert_done(try_fill(&rig->buffer, seed));
}

static inline void reopen(struct rig *rig, struct simrt_flow_options options)
{
    simrt_flow_close(rig->flow);
    assert_done(rig->flow = try_flow(rig->engine, options));
}

/* On the CPU, with a worker on each core. */
static inline struct rig *open_rig(struct simrt_flow_options options)
{
    struct rig *rig = calloc(1, sizeof *rig);
    assert_done(rig->engine =
                    simrt_engine_open(&(struct simrt_engine_options){.backend = BACKEND}, &error));
    rig->buffer = make_buffer(rig->engine, 1);
    fill(rig->mirror, BYTES, 1);
    reopen(rig, options);
    return rig;
}

static inline void close_rig(struct rig *rig)
{
    simrt_flow_close(rig->flow);
    simrt_buffer_release(&rig->buffer);
    if (rig->gate.state)
        release_gate(&rig->gate);
    simrt_engine_close(rig->engine);
    free(rig);
}

static inline struct simrt_view
bytes_at(enum simrt_access access, const struct simrt_buffer *buffer, size_t offset, size_t bytes)
{
    return (struct simrt_view){
        access, 1, buffer, .element_bytes = 1, .offset = offset, .shape = {bytes}, .strides = {1}};
}

static inline size_t below(uint64_t *seed, size_t limit)
{
    return sb_test_random(seed) % limit;
}

/* Within `room` bytes, and with no element twice. Half of all are drawn from a few, so that some
 * are the same, and others nearly. */
static inline struct simrt_view draw_view(uint64_t *seed, const struct simrt_buffer *buffer,
                                          size_t room)
{
    static const size_t sizes[] = {1, 2, 3, 4, 8};
    uint64_t few = below(seed, 24), *own = below(seed, 2) ? seed : &few;
    for (;;) {
        struct simrt_view view = {1 + (unsigned)below(seed, 3),
                                  (unsigned)below(own, SIMRT_MAX_RANK + 1), buffer,
                                  .element_bytes = sizes[below(own, 5)]};
        size_t span = 1, turn = below(own, SIMRT_MAX_RANK);
        for (unsigned i = 0; i < view.rank; i++) {
            size_t dimension = (i + turn) % view.rank;
            view.shape[dimension] = 1 + below(own, 5);
            view.strides[dimension] = span + (below(own, 2) ? below(own, 2 * span + 3) : 0);
            span += (view.shape[dimension] - 1) * view.strides[dimension];
        }
        if (span > room / view.element_bytes)
            continue;
        view.offset = below(own, room / view.element_bytes - span + 1);
        return view;
    }
}

static inline struct simrt_tensor tensor_of(const struct simrt_view *view, const void *base)
{
    struct simrt_tensor tensor = {
        (char *)base + view->offset * view->element_bytes, {1, 1, 1, 1}, {0}};
    for (unsigned i = 0; i < view->rank; i++) {
        tensor.shape[i] = (uint32_t)view->shape[i];
        tensor.strides[i] = (uint32_t)view->strides[i];
    }
    return tensor;
}

/* `mirrors` has the memory of each view, or is NULL to leave that alone. So is the flow. */
static inline bool try_task(struct simrt_flow *flow, unsigned kernel, struct recipe recipe,
                            const struct simrt_view *views, void *const *mirrors, unsigned count)
{
    struct simrt_view all[SIMRT_MAX_VIEWS] = {
        {SIMRT_IN, .host = &recipe, .element_bytes = sizeof recipe}};
    struct simrt_tensor tensors[SIMRT_MAX_VIEWS] = {tensor_of(all, &recipe)};
    for (unsigned i = 0; i < count; i++) {
        all[i + 1] = views[i];
        recipe.access[i + 1] = (uint8_t)views[i].access;
        recipe.element_bytes[i + 1] = (uint8_t)views[i].element_bytes;
        if (mirrors)
            tensors[i + 1] = tensor_of(&views[i], mirrors[i]);
    }
    if (flow && !simrt_flow_submit(flow, kernel, all, count + 1, &error))
        return false;
    return !mirrors || mix_task(tensors, count + 1);
}

/* With one view of the rig's buffer. */
static inline bool try_mix(struct rig *rig, struct simrt_view view)
{
    return try_task(rig->flow, MIX, (struct recipe){.salt = view.offset}, &view,
                    (void *[]){rig->mirror}, 1);
}

static inline bool try_bytes(struct rig *rig, enum simrt_access access, size_t offset, size_t bytes)
{
    return try_mix(rig, bytes_at(access, &rig->buffer, offset, bytes));
}

/* A task of another kernel, which has that one byte. */
static inline bool try_kernel(struct rig *rig, unsigned kernel, enum simrt_access access,
                              size_t offset)
{
    const struct simrt_view view = bytes_at(access, &rig->buffer, offset, 1);
    const struct recipe recipe = {.gate = (struct sb_gate *)rig->gate.task.arguments};
    return try_task(rig->flow, kernel, recipe, &view, NULL, 1);
}

static inline void set_byte(struct rig *rig, size_t offset, unsigned char value)
{
    rig->mirror[offset] = value;
    assert_done(simrt_buffer_upload(&rig->buffer, offset, &value, 1, &error));
}

static inline void assert_mirrored(const struct rig *rig)
{
    static unsigned char found[BYTES];
    assert_done(simrt_buffer_download(&rig->buffer, 0, found, BYTES, &error));
    size_t same = 0;
    while (same < BYTES && found[same] == rig->mirror[same])
        same++;
    ck_assert_msg(same == BYTES, "byte %zu differs from the serial result", same);
}

static inline struct simrt_graph *capture(struct rig *rig)
{
    struct simrt_graph *graph = simrt_graph_capture(&rig->flow, &error);
    assert_done(graph && !rig->flow);
    return graph;
}

static inline void release_graph(struct simrt_graph *graph)
{
    assert_done(simrt_graph_release(&graph, &error) && !graph);
}

#endif
