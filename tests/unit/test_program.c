/* How a workload that is a task graph is checked, and how it ends when a kernel hangs. */
#define BACKEND SIMRT_CPU
#include "tests/support/graph_rig.h"
#include "workloads/graph/program.h"

/* Two copies: from byte 0 to 1, and from there to 2. */
struct relay {
    struct sb_program program;
    struct simrt_buffer bytes;
    bool backwards;
};

static struct sb_gate hindrance = {.open = 1};

static bool copy_byte(const struct simrt_tensor *tensors, unsigned count)
{
    wait_at_gate(&hindrance, 0, 1);
    *(char *)tensors[1].data = *(char *)tensors[0].data;
    return count == 2;
}

static bool submit(void *context, struct simrt_flow *flow, struct simrt_error *fault)
{
    const struct relay *relay = context;
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++) {
        size_t from = relay->backwards ? 1 - i : i;
        const struct simrt_view views[] = {bytes_at(SIMRT_IN, &relay->bytes, from, 1),
                                           bytes_at(SIMRT_OUT, &relay->bytes, from + 1, 1)};
        ok = simrt_flow_submit(flow, 0, views, 2, fault);
    }
    return ok;
}

static char *bytes_of(void *context)
{
    return ((struct relay *)context)->bytes.data;
}

static bool reset(void *context, struct sb_error *failure)
{
    (void)failure;
    bytes_of(context)[0] = 7;
    bytes_of(context)[2] = 0;
    return true;
}

static bool vary(void *context, struct sb_error *failure)
{
    (void)failure;
    bytes_of(context)[0] = 9;
    return true;
}

static bool verify(void *context, uint64_t passes, struct sb_error *failure)
{
    return (passes && bytes_of(context)[2] == 7) || SB_FAIL(failure, SB_ERROR_EVIDENCE, "wrong");
}

static const struct sb_graph_params params = {.stall_timeout_s = 0.05,
                                              .sampling = {.max_time_s = 1e-3}};

static bool measure(struct relay *relay, struct sb_device *device,
                    const struct sb_graph_params *own, int method, struct sb_error *failure)
{
    static simrt_kernel *const kernels[] = {copy_byte};
    relay->program = (struct sb_program){
        device,           own,         {1, kernels, NULL}, .submit = submit, .reset = reset,
        .verify = verify, .vary = vary};
    ck_assert(sb_device_open(device, 1, failure));
    relay->bytes = make_buffer(device->engine, 1);
    return sb_program_measure(&relay->program, (enum sb_graph_method)method, failure);
}

/* Backwards, it is right in every pass but the first on new inputs. */
START_TEST(a_task_that_runs_too_early_fails_its_row)
{
    struct sb_device device = {0};
    struct sb_graph_params patient = params;
    struct relay relay = {.backwards = _i % 2};
    struct sb_error failure;
    patient.stall_timeout_s = PATIENCE_S;
    ck_assert_msg(measure(&relay, &device, &patient, _i / 2, &failure), "%s", failure.message);
    ck_assert(relay.program.timing.passed == !relay.backwards && !device.abandoned);
    simrt_buffer_release(&relay.bytes);
    sb_device_release(&device);
}
END_TEST

START_TEST(a_kernel_that_hangs_ends_the_run_with_the_option_to_raise)
{
    struct sb_device device = {0};
    struct relay relay = {0};
    struct sb_error failure;
    hindrance.open = 0;
    ck_assert(!measure(&relay, &device, &params, _i, &failure) && device.abandoned);
    assert_contains(failure.message, "longer stall_timeout_s");
    sb_device_release(&device);

    __atomic_store_n(&hindrance.open, 1, __ATOMIC_RELEASE);
    assert_done(simrt_engine_wait(device.engine, &error));
    ck_assert_msg(!hindrance.timed_out, "a call waited for the kernel");
    simrt_flow_close(relay.program.flow);
    release_graph(relay.program.graph);
    simrt_buffer_release(&relay.bytes);
    device.abandoned = false;
    sb_device_release(&device);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, a_task_that_runs_too_early_fails_its_row, 0, 2 * SB_GRAPH_METHODS);
    tcase_add_loop_test(tests, a_kernel_that_hangs_ends_the_run_with_the_option_to_raise, 0,
                        SB_GRAPH_METHODS);
}
