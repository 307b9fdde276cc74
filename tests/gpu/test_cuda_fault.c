/* Kernels that really fault. They have a program of their own, so that the others can be clean
 * under compute-sanitizer. */
#define BACKEND SIMRT_CUDA
#define GPU_KERNELS graph_test_kernels
#include "tests/support/cuda_calls.h"
#include "tests/support/graph_rig.h"

START_TEST(a_fault_of_the_device_reaches_the_next_wait_and_stays)
{
    static const char cause[] = "cudaErrorIllegalAddress";
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_transfer transfer = make_transfer(engine, 1, 2), before = transfer;
    struct simrt_task wild = gate.task;
    struct simrt_pending pending;
    wild.arguments = NULL;
    hold(&gate);
    assert_done(simrt_engine_enqueue(engine, &wild, &error) &&
                simrt_upload_begin(&pending, &transfer, &error));
    lift(&gate);

    assert_refused(simrt_pending_wait(&pending, PATIENCE_S, &transfer, &error), SIMRT_FAULT, cause);
    assert_refused(simrt_engine_run(engine, &gate.task, &error), SIMRT_FAULT, cause);
    assert_refused(!simrt_engine_fault(engine, &error), SIMRT_FAULT, cause);
    assert_refused(!simrt_engine_acknowledge(engine, &error), SIMRT_FAULT, cause);
    /* The device was not reset, so nothing proves the copy done. */
    assert_refused(simrt_engine_wait(engine, &error), SIMRT_FAULT, cause);
    assert_census(engine, 0, 0, 1);
    simrt_shared_release(&gate.memory);
    simrt_engine_close(engine);
    ck_assert(is_empty(&transfer) && holds(before.host.host, BYTES, 1));
}
END_TEST

START_TEST(a_failed_task_fails_the_callers_stream_if_it_traps)
{
    struct rig *rig = open_rig(WHOLE);
    void *stream = make_stream();
    set_byte(rig, 0, 0);
    assert_done(try_kernel(rig, CHECK, SIMRT_IN, 0));
    struct simrt_graph *graph = capture(rig);
    assert_done(simrt_graph_replay_on(graph, stream, true, &error));
    ck_assert_int_eq(cudaStreamSynchronize(stream), 0);
    set_byte(rig, 0, 1);
    assert_done(simrt_graph_replay_on(graph, stream, true, &error));
    ck_assert_int_ne(cudaStreamSynchronize(stream), 0);
    assert_refused(simrt_graph_wait(graph, &error), SIMRT_FAULT, "task 0 failed in kernel 1");
    assert_refused(simrt_graph_release(&graph, &error), SIMRT_FAULT, "finish");
    close_rig(rig);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_failed_task_fails_the_callers_stream_if_it_traps);
    tcase_add_test(tests, a_fault_of_the_device_reaches_the_next_wait_and_stays);
}
