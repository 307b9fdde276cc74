/* Capture and replay. */
#ifndef SB_TESTS_GRAPH_REPLAYS_H
#define SB_TESTS_GRAPH_REPLAYS_H

#include "tests/support/graph_rig.h"

/* Through a temporary, with values from the host. Without a flow it only moves the mirror. */
static inline void play_short(struct rig *rig, const struct simrt_buffer *other, uint64_t seed)
{
    unsigned char values[300], between[64], others[BYTES];
    struct simrt_buffer temporary = {0};
    assert_done(!rig->flow ||
                simrt_temporary_allocate(&temporary, rig->flow, sizeof between, &error));
    struct simrt_view first[] = {bytes_at(SIMRT_IN, NULL, 0, sizeof values),
                                 bytes_at(SIMRT_IN, other, 0, 99),
                                 bytes_at(SIMRT_OUT, &temporary, 0, sizeof between)};
    const struct simrt_view second[] = {bytes_at(SIMRT_IN, &temporary, 0, sizeof between),
                                        bytes_at(SIMRT_IN_OUT, &rig->buffer, 0, 999)};
    first[0].host = fill(values, sizeof values, seed);
    assert_done(try_task(rig->flow, MIX, (struct recipe){0}, first,
                         (void *[]){values, fill(others, BYTES, 1), between}, 3));
    fill(values, sizeof values, seed + 1);
    assert_done(
        try_task(rig->flow, MIX, (struct recipe){0}, second, (void *[]){between, rig->mirror}, 2));
}

START_TEST(a_capture_computes_nothing_and_keeps_what_it_needs)
{
    struct rig *rig = open_rig(WHOLE);
    struct simrt_buffer other = make_buffer(rig->engine, 1);
    play_short(rig, &other, 7);
    struct simrt_graph *graph = capture(rig);
    ck_assert(buffer_holds(&rig->buffer, 1));
    /* A new buffer would get the old one's address, if that were free. */
    simrt_buffer_release(&other);
    other = make_buffer(rig->engine, 2);
    assert_done(simrt_graph_replay(graph, &error) && simrt_graph_wait(graph, &error));
    assert_mirrored(rig);
    release_graph(graph);
    simrt_buffer_release(&other);
    close_rig(rig);
}
END_TEST

/* The gate holds the engine until all of them have been given to it. */
START_TEST(replays_need_no_host_work_between_them)
{
    struct rig *rig = open_rig(WHOLE);
    struct simrt_buffer other = make_buffer(rig->engine, 1);
    rig->gate = make_gate(rig->engine);
    play_short(rig, &other, 7);
    struct simrt_graph *graph = capture(rig);
    assert_done(simrt_graph_replay(graph, &error));
    hold(&rig->gate);
    for (int i = 0; i < 20; i++) {
        assert_done(simrt_graph_replay(graph, &error));
        play_short(rig, &other, 7);
    }
    lift(&rig->gate);
    assert_mirrored(rig);
    release_graph(graph);
    simrt_buffer_release(&other);
    close_rig(rig);
}
END_TEST

START_TEST(what_cannot_be_replayed_is_refused_without_effect)
{
    struct rig *rig = open_rig(STREAMING);
    assert_refused(simrt_graph_capture(&rig->flow, &error), SIMRT_INVALID, "SIMRT_WHOLE");
    reopen(rig, WHOLE);
    unsigned char value[8];
    struct simrt_view views[] = {bytes_at(SIMRT_OUT, &rig->buffer, 0, 9),
                                 bytes_at(SIMRT_OUT, NULL, 0, 8)};
    views[1].host = fill(value, sizeof value, 5);
    assert_refused(try_task(rig->flow, MIX, (struct recipe){0}, views, NULL, 2), SIMRT_UNSUPPORTED,
                   "view 2: a write to host memory");
    ck_assert_uint_eq(simrt_flow_count(rig->flow).tasks, 0);
    struct simrt_graph *empty = capture(rig);
    assert_done(simrt_graph_replay(empty, &error));
    assert_mirrored(rig);
    ck_assert(holds(value, sizeof value, 5));
    release_graph(empty);
    close_rig(rig);
}
END_TEST

START_TEST(a_cancelled_or_failed_capture_leaves_the_engine_usable)
{
    struct rig *rig = open_rig(WHOLE);
    rig->gate = make_gate(rig->engine);
    assert_done(try_bytes(rig, SIMRT_IN_OUT, 0, 99));
    reopen(rig, WHOLE);
    refill(rig, 1);
    assert_done(try_bytes(rig, SIMRT_IN_OUT, 200, 99) &&
                simrt_engine_start(rig->engine, &rig->gate.task, &error));
    assert_refused(simrt_graph_capture(&rig->flow, &error), SIMRT_BUSY, "in use");
    lift(&rig->gate);
    assert_done(simrt_engine_wait(rig->engine, &error));
    struct simrt_graph *graph = capture(rig);
    assert_done(simrt_graph_replay(graph, &error));
    assert_mirrored(rig);
    release_graph(graph);
    close_rig(rig);
}
END_TEST

START_TEST(a_release_that_fails_can_be_tried_again)
{
    struct rig *rig = open_rig((struct simrt_flow_options){SIMRT_WHOLE, .stall_timeout_s = 0.05});
    rig->gate = make_gate(rig->engine);
    assert_done(try_kernel(rig, AWAIT, SIMRT_IN_OUT, 0) && try_bytes(rig, SIMRT_IN_OUT, 0, 99));
    struct simrt_graph *graph = capture(rig);
    assert_done(simrt_graph_replay(graph, &error));
    assert_refused(simrt_graph_wait(graph, &error), SIMRT_TIMEOUT, "longer stall_timeout_s");
    assert_refused(simrt_graph_release(&graph, &error), SIMRT_TIMEOUT, "stalled");
    lift(&rig->gate);
    assert_mirrored(rig);
    release_graph(graph);
    close_rig(rig);
}
END_TEST

START_TEST(a_later_healthy_replay_does_not_erase_a_fault)
{
    static const char cause[] = "task 1 failed in kernel 1";
    struct rig *rig = open_rig(WHOLE);
    rig->gate = make_gate(rig->engine);
    set_byte(rig, 0, 0);
    set_byte(rig, 1, 0);
    assert_done(try_bytes(rig, SIMRT_OUT, 10, 9) && try_kernel(rig, CHECK, SIMRT_IN, 0));
    struct simrt_graph *graph = capture(rig);
    struct simrt_copy mend = {rig->buffer.data, (char *)rig->buffer.data + 1, 1};
    const struct simrt_task mending = simrt_copy_task(&mend);
    assert_done(simrt_graph_replay(graph, &error));
    set_byte(rig, 0, 1);
    hold(&rig->gate);
    assert_done(simrt_graph_replay(graph, &error) &&
                simrt_engine_enqueue(rig->engine, &mending, &error) &&
                simrt_graph_replay(graph, &error));
    lift(&rig->gate);
    assert_refused(simrt_engine_wait(rig->engine, &error), SIMRT_FAULT, cause);
    assert_refused(simrt_graph_wait(graph, &error), SIMRT_FAULT, cause);
    assert_refused(simrt_graph_replay(graph, &error), SIMRT_FAULT, cause);
    assert_refused(!simrt_engine_acknowledge(rig->engine, &error), SIMRT_FAULT, cause);
    refill(rig, 2);
    set_byte(rig, 0, 0);
    assert_done(try_bytes(rig, SIMRT_OUT, 10, 9) && simrt_graph_replay(graph, &error) &&
                simrt_graph_wait(graph, &error));
    assert_mirrored(rig);
    release_graph(graph);
    close_rig(rig);
}
END_TEST

/* The second time, the fault is acknowledged first. */
START_TEST(a_failed_replay_fails_events_and_consumers_after_its_engine_is_gone)
{
    static const char cause[] = "task 0 failed in kernel 1";
    struct rig *rig = open_rig(WHOLE);
    struct simrt_engine *consumer = open_engine(0);
    struct simrt_transfer transfer = {make_buffer(consumer, 2), .bytes = BYTES};
    struct simrt_event *event = simrt_event_create(rig->engine, false, &error);
    struct simrt_pending pending;
    rig->gate = make_gate(rig->engine);
    set_byte(rig, 0, 0);
    assert_done(event && try_kernel(rig, CHECK, SIMRT_IN_OUT, 0));
    struct simrt_graph *graph = capture(rig);
    /* CUDA could not load the scheduler while the gate is held. */
    assert_done(simrt_graph_replay(graph, &error));
    set_byte(rig, 0, 1);
    hold(&rig->gate);
    assert_done(simrt_graph_replay(graph, &error) && simrt_event_record(event, &error));
    struct simrt_publication *publication = simrt_publish(&rig->buffer, &error);
    assert_done(publication);
    lift(&rig->gate);
    release_graph(graph);
    if (_i) {
        struct simrt_event *later = NULL;
        assert_refused(!simrt_engine_acknowledge(rig->engine, &error), SIMRT_FAULT, cause);
        assert_done((later = simrt_event_create(rig->engine, false, &error)) &&
                    simrt_event_record(later, &error) && simrt_event_wait(later, INFINITY, &error));
        simrt_event_release(later);
    }
    close_rig(rig);

    assert_refused(simrt_event_wait(event, PATIENCE_S, &error), SIMRT_FAULT, cause);
    assert_done(simrt_consume_begin(&pending, &publication, &transfer, &error));
    assert_refused(simrt_pending_wait(&pending, PATIENCE_S, &transfer, &error), SIMRT_FAULT, cause);
    simrt_event_release(event);
    simrt_engine_close(consumer);
}
END_TEST

static void register_replay_tests(TCase *tests)
{
    tcase_add_test(tests, a_capture_computes_nothing_and_keeps_what_it_needs);
    tcase_add_test(tests, replays_need_no_host_work_between_them);
    tcase_add_test(tests, what_cannot_be_replayed_is_refused_without_effect);
    tcase_add_test(tests, a_cancelled_or_failed_capture_leaves_the_engine_usable);
    tcase_add_test(tests, a_release_that_fails_can_be_tried_again);
    tcase_add_test(tests, a_later_healthy_replay_does_not_erase_a_fault);
    tcase_add_loop_test(tests, a_failed_replay_fails_events_and_consumers_after_its_engine_is_gone,
                        0, 2);
}

#endif
