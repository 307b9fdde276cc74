/* Makes each allocation and each enqueue of the runtime fail in turn. The failure must reach the
 * caller, leak nothing, and leave the engines fit for the same work.
 *
 * The test program wraps its back end's allocators (see mk/test.mk): each asks `strikes`, and
 * passes what it gets to `track`. */
#ifndef SB_TESTS_RUNTIME_INJECTION_H
#define SB_TESTS_RUNTIME_INJECTION_H

#include <stdatomic.h>

#include "runtime/backend.h"
#include "tests/support/graph_rig.h"
#include "tests/support/runtime_partner.h"

enum {
    MOST_LIVE = 256,
};

/* The call that takes it to zero fails. Below that, none does. */
static atomic_long countdown;
static _Atomic(const void *) live[MOST_LIVE];
static atomic_long other_live; /* what has no address of its own, in any unit */

static bool strikes(void)
{
    return atomic_fetch_sub(&countdown, 1) == 1;
}

static bool replace_live(const void *from, const void *to)
{
    for (size_t i = 0; i < MOST_LIVE; i++) {
        const void *expected = from;
        if (atomic_compare_exchange_strong(&live[i], &expected, to))
            return true;
    }
    return false;
}

static void *track(void *resource)
{
    if (resource && !replace_live(NULL, resource))
        other_live++;
    return resource;
}

static void untrack(const void *resource)
{
    replace_live(resource, NULL);
}

static long count_live(void)
{
    long count = other_live;
    for (size_t i = 0; i < MOST_LIVE; i++)
        count += live[i] != NULL;
    return count;
}

WRAP(void, free, void *memory)
{
    untrack(memory);
    __real_free(memory);
}

/* The back end's own table, behind one whose every way to add work asks `strikes`. */
static const struct simrt_operations *real;

static bool passes(struct simrt_error *cause)
{
    return !strikes() || SIMRT_FAIL(cause, SIMRT_FAULT, "an injected fault");
}

#define FAILING(name, operation, Owner, Work)                                                      \
    static bool name(Owner owner, Work work, struct simrt_error *cause)                            \
    {                                                                                              \
        return passes(cause) && real->operation(owner, work, cause);                               \
    }

FAILING(add_copy, streams->copy, const struct simrt_stream *, const struct simrt_copy *)
FAILING(add_record, streams->record, const struct simrt_stream *, const struct simrt_event *)
FAILING(add_await, streams->await, const struct simrt_stream *, const struct simrt_event *)
FAILING(enqueue_task, enqueue, struct simrt_engine *, const struct simrt_task *)
FAILING(start_task, start, struct simrt_engine *, const struct simrt_task *)
FAILING(copy_now, copy, struct simrt_engine *, const struct simrt_copy *)

FAILING(run_plan, graphs->run, struct simrt_launch *, void *const *)

/* The device's clock adds its steps past the table, so a back end's wrappers may ask for this. */
static bool is_timing;

static bool time_on_device(struct simrt_engine *engine, const struct simrt_task *task,
                           size_t repeats, double *seconds, struct simrt_error *cause)
{
    is_timing = true;
    bool ok = passes(cause) && real->time(engine, task, repeats, seconds, cause);
    is_timing = false;
    return ok;
}

static struct simrt_engine *try_failing_engine(void)
{
    static struct simrt_graph_operations graphs;
    static struct simrt_stream_operations streams;
    static struct simrt_operations operations;
    struct simrt_engine *engine = try_engine((struct simrt_engine_options){.staging_threads = 2});
    if (engine && !real) {
        real = engine->operations;
        streams = (struct simrt_stream_operations){
            real->streams->open, real->streams->close, add_copy, add_record,
            add_await,           real->streams->finish};
        graphs = *real->graphs;
        graphs.run = run_plan;
        operations = *real;
        operations.graphs = &graphs;
        operations.streams = &streams;
        operations.enqueue = enqueue_task;
        operations.start = start_task;
        operations.time = time_on_device;
        operations.copy = copy_now;
    }
    if (engine)
        engine->operations = &operations;
    return engine;
}

/* Each of these uses one part of the runtime, and releases what is left with it at the end. */

static bool try_to_open(struct simrt_engine *first, struct simrt_engine *second)
{
    (void)first;
    (void)second;
    struct simrt_engine *engine = try_failing_engine();
    simrt_engine_close(engine);
    return engine != NULL;
}

static bool try_to_see(const struct simrt_buffer *buffer, uint64_t seed)
{
    static unsigned char found[BYTES];
    bool ok = simrt_buffer_download(buffer, 0, found, BYTES, &error);
    ck_assert(!ok || holds(found, BYTES, seed));
    return ok;
}

static bool try_tasks_and_events(struct simrt_engine *first, struct simrt_engine *second)
{
    struct simrt_buffer a = {0}, b = {0}, c = {0};
    struct simrt_event *event = simrt_event_create(first, true, &error);
    bool ok =
        event && try_buffer(&a, first, 1) && try_buffer(&b, first, 2) && try_buffer(&c, second, 3);
    struct simrt_copy there = {b.data, a.data, BYTES}, further = {c.data, b.data, BYTES};
    struct simrt_task produce = simrt_copy_task(&there), consume = simrt_copy_task(&further);
    double seconds = 0;
    ok = ok && simrt_engine_enqueue(first, &produce, &error) && simrt_event_record(event, &error) &&
         simrt_engine_await(second, event, &error) && simrt_engine_run(second, &consume, &error) &&
         try_to_see(&c, 1) &&
         simrt_engine_time(first, &produce, 2, SIMRT_CLOCK_HOST, &seconds, &error) &&
         simrt_engine_time(first, &produce, 2, SIMRT_CLOCK_DEVICE, &seconds, &error) &&
         simrt_buffer_copy(&a, 0, &c, 0, BYTES, &error);
    ck_assert(simrt_engine_wait(first, &(struct simrt_error){0}));
    simrt_event_release(event);
    simrt_buffer_release(&a);
    simrt_buffer_release(&b);
    simrt_buffer_release(&c);
    return ok;
}

/* `before` is the transfer as it was given. */
static bool try_to_finish(bool begun, struct simrt_pending *pending,
                          struct simrt_transfer *transfer, const struct simrt_transfer *before)
{
    bool done = begun && simrt_pending_wait(pending, INFINITY, transfer, &error);
    ck_assert(begun && !done ? is_empty(transfer) : is_same(transfer, before));
    assert_census(before->buffer.engine, 0, 0, begun && !done);
    return done;
}

static bool try_pending_copies(struct simrt_engine *first, struct simrt_engine *second)
{
    struct simrt_transfer transfer;
    struct simrt_pending pending;
    (void)second;
    bool ok = try_transfer(&transfer, first, 1, 2);
    const struct simrt_transfer before = transfer;
    ok = ok &&
         try_to_finish(simrt_upload_begin(&pending, &transfer, &error), &pending, &transfer,
                       &before) &&
         fill(host_of(&transfer), BYTES, 3) &&
         try_to_finish(simrt_download_begin(&pending, &transfer, &error), &pending, &transfer,
                       &before);
    ck_assert(!ok || holds(host_of(&transfer), BYTES, 1));
    simrt_transfer_release(&transfer);
    return ok;
}

static bool try_a_publication(struct simrt_engine *first, struct simrt_engine *second)
{
    struct simrt_buffer value = {0};
    struct simrt_transfer transfer = {.bytes = BYTES};
    struct simrt_pending pending;
    bool made = try_buffer(&value, first, 1) && try_buffer(&transfer.buffer, second, 2);
    const struct simrt_transfer before = transfer;
    struct simrt_publication *publication = made ? simrt_publish(&value, &error) : NULL;
    bool ok = publication &&
              try_to_finish(simrt_consume_begin(&pending, &publication, &transfer, &error),
                            &pending, &transfer, &before) &&
              try_to_see(&transfer.buffer, 1);
    simrt_publication_release(publication);
    simrt_buffer_release(&value);
    simrt_transfer_release(&transfer);
    return ok;
}

static bool try_staging(struct simrt_engine *first, struct simrt_engine *second)
{
    static unsigned char memory[5 << 17];
    struct simrt_buffer buffer;
    (void)second;
    bool ok = simrt_buffer_allocate(&buffer, first, sizeof memory, &error) &&
              simrt_buffer_upload_staged(&buffer, 0, fill(memory, sizeof memory, 1), sizeof memory,
                                         &error) &&
              simrt_buffer_download_staged(&buffer, 0, fill(memory, sizeof memory, 2),
                                           sizeof memory, &error);
    ck_assert(!ok || holds(memory, sizeof memory, 1));
    simrt_buffer_release(&buffer);
    return ok;
}

static bool try_exports(struct simrt_engine *first, struct simrt_engine *second)
{
    struct simrt_buffer buffer = {0};
    struct simrt_ticket ticket;
    struct simrt_event *event = simrt_event_export(second, &ticket, &error);
    bool ok = event && simrt_buffer_export(&buffer, first, BYTES, &ticket, &error);
    simrt_event_release(event);
    simrt_buffer_release(&buffer);
    return ok;
}

/* Of another process, for `try_imports`. */
static struct tickets lent;

static void lend_until_hangup(int channel)
{
    struct simrt_engine *engine = open_engine(0);
    struct simrt_buffer buffer;
    struct simrt_event *event = simrt_event_export(engine, &lent.event, &error);
    assert_done(event && simrt_buffer_export(&buffer, engine, BYTES, &lent.buffer, &error) &&
                try_fill(&buffer, 1) && simrt_event_record(event, &error));
    ck_assert(write(channel, &lent, sizeof lent) == (ssize_t)sizeof lent &&
              read(channel, &(char){0}, 1) == 0);
    simrt_event_release(event);
    simrt_buffer_release(&buffer);
    simrt_engine_close(engine);
}

static bool try_imports(struct simrt_engine *first, struct simrt_engine *second)
{
    struct simrt_buffer buffer = {0};
    struct simrt_event *event = simrt_event_import(second, &lent.event, &error);
    bool ok = event && simrt_buffer_import(&buffer, first, &lent.buffer, &error) &&
              simrt_engine_await(first, event, &error) && try_to_see(&buffer, 1);
    ck_assert(simrt_engine_wait(first, &(struct simrt_error){0}));
    simrt_event_release(event);
    simrt_buffer_release(&buffer);
    return ok;
}

/* One that this host lacks counts as done, so a failure that passes for that is caught. */
static bool try_binding(const struct simrt_buffer *source, enum simrt_binding binding)
{
    struct simrt_shared shared;
    if (!simrt_shared_allocate(&shared, source->engine, binding, BYTES, &error)) {
        ck_assert(!shared.host && !shared.device && !shared.engine);
        return error.status == SIMRT_UNSUPPORTED;
    }
    bool ok = !shared.host || simrt_buffer_download(source, 0, shared.host, BYTES, &error);
    ck_assert(!ok || !shared.host || holds(shared.host, BYTES, 1));
    simrt_shared_release(&shared);
    return ok;
}

/* Not HugeTLB, whose failure to allocate means that the host lacks it. */
static bool try_bindings(struct simrt_engine *first, struct simrt_engine *second)
{
    struct simrt_buffer source;
    (void)second;
    bool ok = try_buffer(&source, first, 1);
    for (enum simrt_binding binding = 0; ok && binding < SIMRT_BINDINGS; binding++)
        ok = binding == SIMRT_HUGETLB || try_binding(&source, binding);
    simrt_buffer_release(&source);
    return ok;
}

static void assert_mirrored_unharmed(const struct rig *rig)
{
    long left = atomic_exchange(&countdown, 0);
    assert_mirrored(rig);
    countdown = left;
}

/* A call that fails is made once more, which must then succeed. */
#define TWICE(call) ((call) || (*struck = error, (call)))

/* Enough views for each array to grow. Then the result must be that of the tasks, each done once.
 */
static bool try_tasks_twice(struct rig *rig, struct simrt_error *struck)
{
    struct simrt_buffer temporary;
    struct simrt_graph *graph = NULL;
    bool ok = TWICE(rig->flow = try_flow(
                        rig->engine, (struct simrt_flow_options){SIMRT_WHOLE, .heap_bytes = 1})) &&
              TWICE(simrt_temporary_allocate(&temporary, rig->flow, 1, &error));
    for (size_t i = 0; ok && i < 140; i++)
        ok = TWICE(try_bytes(rig, i % 3 ? SIMRT_IN : SIMRT_IN_OUT, i, 4)) &&
             (i != 3 || TWICE(simrt_flow_wait(rig->flow, &error)));
    ok = ok && TWICE(graph = simrt_graph_capture(&rig->flow, &error)) &&
         TWICE(simrt_graph_replay(graph, &error));
    return simrt_graph_release(&graph, &error) && ok;
}

static bool try_a_graph(struct simrt_engine *first, struct simrt_engine *second)
{
    static struct rig rig;
    struct simrt_error struck = {SIMRT_OK, ""};
    (void)second;
    rig = (struct rig){.engine = first};
    fill(rig.mirror, BYTES, 1);
    bool made = try_buffer(&rig.buffer, first, 1);
    if (made) {
        assert_done(try_tasks_twice(&rig, &struck));
        assert_mirrored_unharmed(&rig);
        error = struck;
    }
    simrt_buffer_release(&rig.buffer);
    return made && struck.status == SIMRT_OK;
}

/* A batch that was sent unasked and failed is sent again, so a failure may have no consequence. */
static bool try_streaming(struct simrt_engine *first, struct simrt_engine *second)
{
    static struct rig rig;
    (void)second;
    rig = (struct rig){.engine = first};
    fill(rig.mirror, BYTES, 1);
    bool ok = try_buffer(&rig.buffer, first, 1) &&
              (rig.flow = try_flow(first, (struct simrt_flow_options){.task_window = 8}));
    for (size_t i = 0; ok && i < 9; i++)
        ok = try_bytes(&rig, SIMRT_IN_OUT, i, 4);
    ok = ok && simrt_flow_wait(rig.flow, &error);
    if (ok)
        assert_mirrored_unharmed(&rig);
    simrt_flow_close(rig.flow);
    simrt_buffer_release(&rig.buffer);
    return ok;
}

typedef bool use_of_engines(struct simrt_engine *first, struct simrt_engine *second);

static use_of_engines *const uses[] = {
    try_to_open, try_tasks_and_events, try_pending_copies, try_a_publication, try_staging,
    try_exports, try_bindings,         try_a_graph,        try_streaming,
};

/* False if the use makes fewer calls than that. */
static bool survives_failure_of_call(use_of_engines *use, long call)
{
    long live_before = count_live();
    struct simrt_engine *engines[] = {try_failing_engine(), try_failing_engine()};
    assert_done(engines[0] && engines[1]);
    error = (struct simrt_error){SIMRT_OK, ""};
    countdown = call;
    bool ok = use(engines[0], engines[1]);
    bool struck = atomic_exchange(&countdown, 0) <= 0;
    ck_assert_msg(ok != struck || (ok && use == try_streaming), "call %ld: struck %d, and \"%s\"",
                  call, struck, error.message);
    ck_assert_msg(ok || ((error.status == SIMRT_NO_MEMORY || error.status == SIMRT_FAULT) &&
                         error.message[0]),
                  "call %ld: status %d, \"%s\"", call, error.status, error.message);

    for (size_t i = 0; i < 2; i++)
        simrt_engine_acknowledge(engines[i], &error);
    for (size_t i = 0; i < 2; i++)
        assert_done(simrt_engine_wait(engines[i], &error));
    assert_done(use(engines[0], engines[1]));
    ck_assert_int_gt(count_live(), live_before);
    simrt_engine_close(engines[0]);
    simrt_engine_close(engines[1]);
    ck_assert_msg(count_live() == live_before, "call %ld leaks %ld", call,
                  count_live() - live_before);
    return struck;
}

static void fail_each_call_of(use_of_engines *use)
{
    long call = 1;
    while (survives_failure_of_call(use, call))
        call++;
    ck_assert_int_gt(call, 3);
}

START_TEST(each_allocation_and_enqueue_may_fail)
{
    fail_each_call_of(uses[_i]);
}
END_TEST

START_TEST(each_step_of_an_import_may_fail)
{
    struct partner exporter = start_partner(lend_until_hangup);
    if (read(exporter.channel, &lent, sizeof lent) != (ssize_t)sizeof lent)
        exit(EXIT_FAILURE); /* and Check shows the exporter's message */
    fail_each_call_of(try_imports);
    ck_assert(partner_ends_well(exporter));
}
END_TEST

START_TEST(closing_an_engine_releases_what_its_copies_own)
{
    long live_before = count_live();
    struct simrt_engine *engine = open_engine(0);
    struct simrt_pending pendings[3];
    for (size_t i = 0; i < 3; i++) {
        struct simrt_transfer transfer = make_transfer(engine, 1, 2);
        struct simrt_buffer value = make_buffer(engine, 3);
        struct simrt_publication *publication = simrt_publish(&value, &error);
        assert_done(publication &&
                    simrt_consume_begin(&pendings[i], &publication, &transfer, &error));
    }
    simrt_pending_drop(&pendings[0]);
    simrt_engine_raise(engine, "a cause");
    assert_refused(simrt_pending_wait(&pendings[1], 0, &(struct simrt_transfer){0}, &error),
                   SIMRT_FAULT, "a cause");
    assert_census(engine, 1, 1, 1);
    simrt_engine_close(engine);
    ck_assert_int_eq(count_live(), live_before);
}
END_TEST

static void register_injection_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_allocation_and_enqueue_may_fail, 0, sizeof uses / sizeof *uses);
    tcase_add_test(tests, each_step_of_an_import_may_fail);
    tcase_add_test(tests, closing_an_engine_releases_what_its_copies_own);
}

#endif
