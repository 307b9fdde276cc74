/* With two pretend GPUs: what the runtime refuses between back ends and devices, and the plans of
 * task graphs that it lays out and uploads. */
#include "runtime/simrt.h"
#include "tests/support/suite.h"

#define BACKEND pretend
#define GPU_KERNELS never_launched
#define GPU_MIX_CALL mix_call

static int never_launched(const void *plan, void *stream)
{
    ck_abort_msg("the pretend GPU launched %p on %p", plan, stream);
    return 1;
}

static simrt_call mix_call;

#include "tests/support/pretend_gpu.h"

#include "tests/support/graph_calls.h"
#include "tests/support/runtime_routes.h"

static bool mix_call(const struct simrt_tensor *tensors, unsigned count, void *stream)
{
    (void)stream;
    for (const struct range *range = ranges; range < ranges + RANGES; range++)
        if (range->start <= (uintptr_t)tensors[0].data && (uintptr_t)tensors[0].data < range->end)
            ck_abort_msg("a call got a host view in the GPU's memory");
    return mix_task(tensors, count);
}

/* Each of 100 chains is a task, a call and a task. */
START_TEST(independent_tasks_share_the_stages)
{
    struct rig *rig = open_rig(with_calls(WHOLE));
    for (size_t task = 0; task < 300; task++)
        assert_done(try_mix_by(rig, task % 3 == 1 ? MIX_CALL : MIX, task / 3, 1));
    assert_done(simrt_flow_wait(rig->flow, &error));
    ck_assert_uint_eq(plans_run, 2);
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_buffer_of_another_device_is_refused)
{
    struct rig *rig = open_rig(WHOLE);
    const struct simrt_engine_options others[] = {{SIMRT_CPU, .workers = 1},
                                                  {pretend, .device = 1}};
    for (size_t i = 0; i < 2; i++) {
        struct simrt_engine *engine = simrt_engine_open(&others[i], &error);
        assert_done(engine);
        struct simrt_buffer buffer = make_buffer(engine, 1);
        assert_refused(try_mix(rig, bytes_at(SIMRT_IN, &buffer, 0, 1)), SIMRT_UNSUPPORTED,
                       "another device");
        simrt_buffer_release(&buffer);
        simrt_engine_close(engine);
    }
    close_rig(rig);
}
END_TEST

START_TEST(a_back_end_that_is_unknown_or_not_built_is_refused)
{
    assert_refused(simrt_backend_find(pretend + 1, &error), SIMRT_INVALID, "unknown back end");
    if (!SIMRT_IF_CUDA(1))
        assert_refused(simrt_backend_find(SIMRT_CUDA, &error), SIMRT_UNSUPPORTED, "no CUDA code");
}
END_TEST

void sb_test_register(TCase *tests)
{
    add_pretend_gpu();
    tcase_add_test(tests, a_back_end_that_is_unknown_or_not_built_is_refused);
    gpus = 2;
    register_route_tests(tests);
    register_random_graph_tests(tests);
    register_call_tests(tests);
    tcase_add_test(tests, independent_tasks_share_the_stages);
    tcase_add_test(tests, a_buffer_of_another_device_is_refused);
}
