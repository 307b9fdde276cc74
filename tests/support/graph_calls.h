/* Tasks of a GPU that are calls. A test program first defines GPU_MIX_CALL, which does MIX. */
#ifndef SB_TESTS_GRAPH_CALLS_H
#define SB_TESTS_GRAPH_CALLS_H

#include "tests/support/graph_handles.h"
#include "tests/support/graph_random.h"

static bool fail_call(const struct simrt_tensor *tensors, unsigned count, void *stream)
{
    (void)tensors;
    (void)count;
    (void)stream;
    return false;
}

static simrt_call *const calls[KERNELS_WITH_CALLS] = {
    [MIX_CALL] = GPU_MIX_CALL, [FAILING_CALL] = fail_call};

static inline struct simrt_flow_options with_calls(struct simrt_flow_options options)
{
    options.calls = calls;
    return options;
}

static inline bool try_mix_by(struct rig *rig, unsigned kernel, size_t offset, size_t bytes)
{
    const struct simrt_view view = bytes_at(SIMRT_IN_OUT, &rig->buffer, offset, bytes);
    return try_task(rig->flow, kernel, (struct recipe){.salt = offset}, &view,
                    (void *[]){rig->mirror}, 1);
}

START_TEST(a_random_graph_with_calls_gives_the_serial_result)
{
    struct rig *rig = open_rig(with_calls(random_options[_i]));
    for (rig->call_eighths = 0; rig->call_eighths <= 8; rig->call_eighths++) {
        play_random(rig, 2000 + 100 * (uint64_t)_i + rig->call_eighths);
        assert_done(simrt_flow_wait(rig->flow, &error));
        assert_mirrored(rig);
    }
    close_rig(rig);
}
END_TEST

/* With 0 eighths, the graph has no task at all. */
START_TEST(each_replay_makes_the_calls_again)
{
    struct rig *rig = open_rig(WHOLE);
    for (unsigned eighths = 0; eighths <= 8; eighths += 2) {
        reopen(rig, with_calls(random_options[6]));
        rig->call_eighths = eighths;
        if (eighths)
            play_random(rig, eighths);
        struct simrt_graph *graph = capture(rig);
        refill(rig, eighths);
        for (int i = 0; i < 3; i++) {
            assert_done(simrt_graph_replay(graph, &error));
            if (eighths)
                play_random(rig, eighths);
        }
        assert_mirrored(rig);
        release_graph(graph);
    }
    close_rig(rig);
}
END_TEST

/* The most stages that a batch can have. In the whole graph, the views also tangle. */
START_TEST(a_chain_may_turn_to_a_call_at_each_step)
{
    struct rig *rig = open_rig(with_calls((struct simrt_flow_options){.mode = (unsigned)_i}));
    for (size_t task = 0; task < 5000; task++)
        assert_done(
            try_mix_by(rig, task % 2 ? MIX : MIX_CALL, _i ? task % 2000 : 0, _i ? 2000 : 1));
    ck_assert(_i == SIMRT_STREAMING || simrt_flow_count(rig->flow).barriers > 0);
    assert_done(simrt_flow_wait(rig->flow, &error));
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_failed_call_is_named_and_nothing_behind_it_runs)
{
    static const char cause[] = "task 2 failed in kernel 5";
    struct rig *rig = open_rig(with_calls((struct simrt_flow_options){.mode = (unsigned)_i}));
    const struct simrt_view all = bytes_at(SIMRT_OUT, &rig->buffer, 0, 9);
    assert_done(try_mix_by(rig, MIX_CALL, 0, 9) && try_mix_by(rig, MIX, 0, 9) &&
                try_kernel(rig, FAILING_CALL, SIMRT_IN_OUT, 0));
    for (unsigned i = 0; i < 4; i++)
        if (!try_task(rig->flow, i % 2 ? MIX : MIX_CALL, (struct recipe){0}, &all, NULL, 1))
            assert_contains(error.message, cause);
    for (int i = 0; i < 2; i++)
        assert_refused(simrt_flow_wait(rig->flow, &error), SIMRT_FAULT, cause);
    assert_refused(!simrt_engine_acknowledge(rig->engine, &error), SIMRT_FAULT, cause);
    assert_refused(simrt_flow_wait(rig->flow, &error), SIMRT_FAULT, "earlier fault");
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(calls_come_last_and_write_no_host_memory)
{
    static simrt_call *const early[KERNELS_WITH_CALLS] = {[1] = fail_call, [5] = fail_call};
    struct rig *rig = open_rig(with_calls(STREAMING));
    char value = 0;
    assert_refused(try_flow(rig->engine, (struct simrt_flow_options){.calls = early}),
                   SIMRT_INVALID, "kernel 1 is a call and kernel 4 is none");
    assert_refused(
        simrt_flow_submit(rig->flow, MIX_CALL,
                          &(struct simrt_view){SIMRT_OUT, .host = &value, .element_bytes = 1}, 1,
                          &error),
        SIMRT_UNSUPPORTED, "cannot write to host memory");
    close_rig(rig);
}
END_TEST

START_TEST(a_flow_of_calls_alone_needs_no_scheduler)
{
    const struct simrt_flow_options options = {(unsigned)_i, .kernels = {.count = 1},
                                               .calls = calls + MIX_CALL};
    struct rig *rig = open_rig(WHOLE);
    simrt_flow_close(rig->flow);
    assert_done(rig->flow = simrt_flow_open(rig->engine, &options, &error));
    play_random(rig, 7);
    assert_done(simrt_flow_wait(rig->flow, &error));
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_timeline_has_a_row_for_the_calls)
{
    struct rig *rig =
        open_rig(with_calls((struct simrt_flow_options){SIMRT_WHOLE, .trace_path = "trace.json"}));
    assert_done(try_mix_by(rig, MIX, 0, 999) && try_mix_by(rig, MIX_CALL, 0, 60000) &&
                simrt_flow_wait(rig->flow, &error));
    close_rig(rig);
    cJSON *root = sb_json_read_file("trace.json", 1 << 20, &(struct sb_error){0});
    const cJSON *events = sb_json_get(root, "traceEvents");
    const cJSON *task = find_slice(events, "task", 1, 0), *call = find_slice(events, "task", 1, 1);
    ck_assert(task && call && sb_json_get_number(call, "dur") > 0);
    ck_assert(sb_json_get_number(call, "ts") >= sb_json_get_number(task, "ts"));
    const char *row = "";
    SB_JSON_EACH (event, events)
        if (strcmp(sb_json_get_text(event, "name"), "thread_name") == 0 &&
            sb_json_get_number(event, "tid") == sb_json_get_number(call, "tid"))
            row = sb_json_get_text(sb_json_get(event, "args"), "name");
    ck_assert_str_eq(row, "calls");
    cJSON_Delete(root);
}
END_TEST

static void register_call_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_random_graph_with_calls_gives_the_serial_result, 0,
                        sizeof random_options / sizeof *random_options);
    tcase_add_test(tests, each_replay_makes_the_calls_again);
    tcase_add_loop_test(tests, a_chain_may_turn_to_a_call_at_each_step, 0, 2);
    tcase_add_loop_test(tests, a_failed_call_is_named_and_nothing_behind_it_runs, 0, 2);
    tcase_add_test(tests, calls_come_last_and_write_no_host_memory);
    tcase_add_loop_test(tests, a_flow_of_calls_alone_needs_no_scheduler, 0, 2);
    tcase_add_test(tests, a_timeline_has_a_row_for_the_calls);
}

#endif
