/* Flows: what runs when, their limits, and their faults. */
#ifndef SB_TESTS_GRAPH_FLOWS_H
#define SB_TESTS_GRAPH_FLOWS_H

#include "tests/support/graph_rig.h"

static inline bool opens_by_itself(const struct gate *gate)
{
    wait_at_gate(gate->state, 0, 1);
    return !gate->state->timed_out;
}

START_TEST(only_a_streaming_flow_runs_tasks_before_its_wait)
{
    struct rig *rig = open_rig(WHOLE);
    rig->gate = make_gate(rig->engine);
    assert_done(try_kernel(rig, OPEN, SIMRT_OUT, 0) && simrt_engine_wait(rig->engine, &error));
    ck_assert(!rig->gate.state->open);
    reopen(rig, STREAMING);
    assert_done(simrt_engine_wait(rig->engine, &error));
    ck_assert(!rig->gate.state->open);
    assert_done(try_kernel(rig, OPEN, SIMRT_OUT, 0));
    ck_assert(opens_by_itself(&rig->gate));
    close_rig(rig);
}
END_TEST

/* The first of the two can end only if another worker takes the second. */
START_TEST(independent_tasks_run_at_once)
{
    struct rig *rig = open_rig(WHOLE);
    rig->gate = make_gate(rig->engine);
    if (simrt_engine_describe(rig->engine)->workers == 1)
        lift(&rig->gate);
    assert_done(try_bytes(rig, SIMRT_OUT, 0, 2) && try_kernel(rig, AWAIT, SIMRT_IN_OUT, 0) &&
                try_kernel(rig, OPEN, SIMRT_IN_OUT, 1) && simrt_flow_wait(rig->flow, &error));
    ck_assert_uint_eq(simrt_flow_count(rig->flow).dependencies, 2);
    close_rig(rig);
}
END_TEST

START_TEST(a_full_graph_names_the_size_to_raise_and_stays_whole)
{
    struct rig *rig =
        open_rig((struct simrt_flow_options){SIMRT_WHOLE, .task_window = 4, .dep_pool = 2});
    for (size_t i = 0; i < 3; i++)
        assert_done(try_bytes(rig, SIMRT_OUT, i, 1));
    assert_refused(try_bytes(rig, SIMRT_IN_OUT, 0, 3), SIMRT_FULL, "raise dep_pool");
    assert_done(try_bytes(rig, SIMRT_IN_OUT, 0, 2));
    assert_refused(try_bytes(rig, SIMRT_OUT, 9, 1), SIMRT_FULL, "raise task_window");
    struct simrt_flow_totals totals = simrt_flow_count(rig->flow);
    ck_assert(totals.tasks == 4 && totals.dependencies == 2);
    assert_done(simrt_flow_wait(rig->flow, &error) && try_bytes(rig, SIMRT_IN_OUT, 0, 3) &&
                simrt_flow_wait(rig->flow, &error));
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_heap_is_reclaimed_by_scope_and_never_deadlocks)
{
    struct rig *rig = open_rig((struct simrt_flow_options){(unsigned)_i, .heap_bytes = 1024});
    struct simrt_buffer outer, inner, other;
    assert_refused(simrt_scope_end(rig->flow, &error), SIMRT_INVALID, "no scope");
    assert_done(simrt_temporary_allocate(&outer, rig->flow, 200, &error));
    for (int lap = 0; lap < 5; lap++) {
        assert_done(simrt_scope_begin(rig->flow, &error) &&
                    simrt_temporary_allocate(&inner, rig->flow, 768, &error));
        ck_assert_ptr_eq(inner.data, (char *)outer.data + 256);
        assert_refused(simrt_temporary_allocate(&other, rig->flow, 1, &error), SIMRT_FULL,
                       "would deadlock: end a scope, or raise heap_bytes");
        assert_done(simrt_scope_end(rig->flow, &error));
    }
    assert_done(simrt_scope_begin(rig->flow, &error));
    assert_refused(try_mix(rig, bytes_at(SIMRT_OUT, &inner, 0, 1)), SIMRT_INVALID, "scope");
    assert_refused(simrt_publish(&outer, &error), SIMRT_INVALID, "temporary");
    for (int depth = 1; depth < SIMRT_MAX_SCOPES; depth++)
        assert_done(simrt_scope_begin(rig->flow, &error));
    assert_refused(simrt_scope_begin(rig->flow, &error), SIMRT_INVALID, "64 deep");

    struct simrt_flow *first = rig->flow;
    assert_done(rig->flow = try_flow(rig->engine, WHOLE));
    assert_refused(try_mix(rig, bytes_at(SIMRT_OUT, &outer, 0, 1)), SIMRT_INVALID,
                   "another flow's");
    simrt_buffer_release(&outer);
    simrt_flow_close(first);
    close_rig(rig);
}
END_TEST

/* Once the gate holds the first task, a window of 8 takes no more than 7 others. */
START_TEST(a_full_window_waits_and_a_stall_ends_the_wait_but_not_the_flow)
{
    struct rig *rig = open_rig(
        (struct simrt_flow_options){SIMRT_STREAMING, .task_window = 8, .stall_timeout_s = 0.05});
    rig->gate = make_gate(rig->engine);
    for (int batch = 0; batch < 4; batch++) {
        while (!try_bytes(rig, SIMRT_IN_OUT, 0, 9) || !simrt_flow_wait(rig->flow, &error))
            ck_assert_int_eq(error.status, SIMRT_TIMEOUT);
    }
    hold(&rig->gate);
    size_t taken = 0;
    while (taken <= 8 && try_bytes(rig, SIMRT_IN_OUT, taken, 9))
        taken++;
    ck_assert(taken >= 4 && taken <= 8 && error.status == SIMRT_TIMEOUT);
    assert_refused(simrt_flow_wait(rig->flow, &error), SIMRT_TIMEOUT, "longer stall_timeout_s");
    lift(&rig->gate);
    assert_done(simrt_engine_wait(rig->engine, &error));
    while (!simrt_flow_wait(rig->flow, &error))
        ck_assert_int_eq(error.status, SIMRT_TIMEOUT);
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_failed_task_is_named_and_nothing_behind_it_runs)
{
    static const char cause[] = "task 21 failed in kernel 1";
    struct rig *rig =
        open_rig((struct simrt_flow_options){(unsigned)_i, .task_window = _i ? 99 : 8});
    set_byte(rig, 0, 1);
    for (size_t i = 0; i < 21; i++)
        assert_done(try_bytes(rig, SIMRT_IN_OUT, 1, 9));
    assert_done(simrt_flow_wait(rig->flow, &error) && try_kernel(rig, CHECK, SIMRT_IN_OUT, 0));
    const struct simrt_view all = bytes_at(SIMRT_OUT, &rig->buffer, 0, 9);
    for (size_t i = 0; i < 20; i++)
        if (!try_task(rig->flow, MIX, (struct recipe){0}, &all, NULL, 1))
            assert_contains(error.message, cause);
    assert_refused(simrt_flow_wait(rig->flow, &error), SIMRT_FAULT, cause);
    assert_refused(try_flow(rig->engine, WHOLE), SIMRT_FAULT, cause);
    assert_refused(!simrt_engine_acknowledge(rig->engine, &error), SIMRT_FAULT, cause);
    assert_refused(simrt_flow_wait(rig->flow, &error), SIMRT_FAULT, "earlier fault");
    assert_mirrored(rig);
    reopen(rig, STREAMING);
    assert_done(try_bytes(rig, SIMRT_IN_OUT, 0, 9) && simrt_flow_wait(rig->flow, &error));
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_streaming_task_may_write_to_the_host)
{
    struct rig *rig = open_rig(STREAMING);
    unsigned char value[40], expected[40];
    fill(value, sizeof value, 5);
    fill(expected, sizeof expected, 5);
    struct simrt_view views[] = {bytes_at(SIMRT_IN, &rig->buffer, 0, 9),
                                 bytes_at(SIMRT_IN_OUT, NULL, 3, 30)};
    views[1].host = value;
    assert_done(
        try_bytes(rig, SIMRT_OUT, 0, 9) &&
        try_task(rig->flow, MIX, (struct recipe){0}, views, (void *[]){rig->mirror, expected}, 2));
    views[0] = views[1];
    views[0].access = SIMRT_IN;
    assert_refused(try_task(rig->flow, MIX, (struct recipe){0}, views, NULL, 2), SIMRT_INVALID,
                   "may meet no other");
    ck_assert(memcmp(value, expected, sizeof value) == 0 && !holds(value, sizeof value, 5));
    close_rig(rig);
}
END_TEST

START_TEST(a_flow_does_not_enter_an_engine_that_is_in_use)
{
    struct rig *rig = open_rig(STREAMING);
    rig->gate = make_gate(rig->engine);
    assert_done(simrt_engine_start(rig->engine, &rig->gate.task, &error) &&
                try_bytes(rig, SIMRT_IN_OUT, 0, 9));
    assert_refused(simrt_flow_wait(rig->flow, &error), SIMRT_BUSY, "in use");
    const struct simrt_view report = {SIMRT_OUT, .host = &(char){0}, .element_bytes = 1};
    assert_refused(try_task(rig->flow, MIX, (struct recipe){0}, &report, NULL, 1), SIMRT_BUSY,
                   "in use");
    lift(&rig->gate);
    assert_done(simrt_engine_wait(rig->engine, &error) && simrt_flow_wait(rig->flow, &error));
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

static void register_flow_tests(TCase *tests)
{
    tcase_add_test(tests, only_a_streaming_flow_runs_tasks_before_its_wait);
    tcase_add_test(tests, independent_tasks_run_at_once);
    tcase_add_test(tests, a_full_graph_names_the_size_to_raise_and_stays_whole);
    tcase_add_loop_test(tests, a_heap_is_reclaimed_by_scope_and_never_deadlocks, 0, 2);
    tcase_add_test(tests, a_full_window_waits_and_a_stall_ends_the_wait_but_not_the_flow);
    tcase_add_loop_test(tests, a_failed_task_is_named_and_nothing_behind_it_runs, 0, 2);
    tcase_add_test(tests, a_streaming_task_may_write_to_the_host);
    tcase_add_test(tests, a_flow_does_not_enter_an_engine_that_is_in_use);
}

#endif
