/* A kernel that really faults. It has a program of its own, so that the others can be clean under
 * compute-sanitizer. */
#define BACKEND SIMRT_CUDA
#include "tests/support/runtime_rig.h"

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

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_fault_of_the_device_reaches_the_next_wait_and_stays);
}
