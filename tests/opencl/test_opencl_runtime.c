/* The runtime's conformance suite on OpenCL's first device. */
#include "runtime/opencl/opencl.h"

static int hold_queue(const void *arguments, void *queue);

#define BACKEND SIMRT_OPENCL
#define GATE_LAUNCHER hold_queue
#include "tests/support/runtime_engines.h"
#include "tests/support/runtime_pending.h"
#include "tests/support/runtime_routes.h"

struct holder {
    const void *state;
    cl_event event;
};

static void *release_when_open(void *argument)
{
    struct holder *holder = argument;
    wait_at_gate(holder->state, 0, 1);
    simrt_cl.SetUserEventStatus(holder->event, CL_COMPLETE);
    simrt_cl.ReleaseEvent(holder->event);
    free(holder);
    return NULL;
}

static int hold_queue(const void *arguments, void *queue)
{
    pthread_t thread;
    struct holder *holder = malloc(sizeof *holder);
    *holder = (struct holder){arguments,
                              simrt_cl.CreateUserEvent(simrt_cl_device_of(queue)->context, NULL)};
    cl_int code = simrt_cl.EnqueueBarrierWithWaitList(queue, 1, &holder->event, NULL);
    ck_assert(pthread_create(&thread, NULL, release_when_open, holder) == 0 &&
              pthread_detach(thread) == 0);
    return code;
}

START_TEST(what_opencl_lacks_is_refused)
{
    struct simrt_engine *engine = open_engine(0);
    struct simrt_ticket ticket;
    struct simrt_buffer buffer;
    struct simrt_shared shared;
    assert_refused(simrt_event_export(engine, &ticket, &error), SIMRT_UNSUPPORTED,
                   "between processes");
    assert_refused(simrt_buffer_export(&buffer, engine, 1, &ticket, &error), SIMRT_UNSUPPORTED,
                   "between processes");
    assert_refused(simrt_buffer_wrap(&buffer, engine, &ticket, 1, &error), SIMRT_UNSUPPORTED,
                   "cannot wrap");
    assert_refused(simrt_flow_open(engine, &(struct simrt_flow_options){0}, &error),
                   SIMRT_UNSUPPORTED, "task graphs");
    assert_refused(simrt_shared_allocate(&shared, engine, SIMRT_MANAGED, 1, &error),
                   SIMRT_UNSUPPORTED, "CUDA's");
    assert_refused(simrt_shared_allocate(&shared, engine, SIMRT_REGISTERED, 1, &error),
                   SIMRT_UNSUPPORTED, "register");
    simrt_engine_close(engine);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_engine_tests(tests);
    register_pending_tests(tests);
    register_route_tests(tests);
    tcase_add_test(tests, what_opencl_lacks_is_refused);
}
