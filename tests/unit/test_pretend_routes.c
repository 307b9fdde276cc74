/* With two pretend GPUs: what the runtime refuses between back ends and devices, and the plans of
 * task graphs that it lays out and uploads. */
#include "runtime/simrt.h"
#include "tests/support/suite.h"

#ifdef SB_HAVE_CUDA
#define BACKEND SIMRT_CUDA
#define GPU_KERNELS never_launched

static int never_launched(const void *plan, void *stream)
{
    ck_abort_msg("the pretend GPU launched %p on %p", plan, stream);
    return 1;
}

#include "tests/support/pretend_gpu.h"

#include "tests/support/graph_random.h"
#include "tests/support/runtime_routes.h"

START_TEST(a_buffer_of_another_device_is_refused)
{
    struct rig *rig = open_rig(WHOLE);
    const struct simrt_engine_options others[] = {{SIMRT_CPU, .workers = 1},
                                                  {SIMRT_CUDA, .device = 1}};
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

void sb_test_register(TCase *tests)
{
    gpus = 2;
    register_route_tests(tests);
    register_random_graph_tests(tests);
    tcase_add_test(tests, a_buffer_of_another_device_is_refused);
}
#else
START_TEST(a_build_without_cuda_counts_no_gpu)
{
    struct simrt_error fault;
    unsigned count;
    ck_assert(!simrt_device_count(SIMRT_CUDA, &count, &fault));
    ck_assert_int_eq(fault.status, SIMRT_UNSUPPORTED);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_build_without_cuda_counts_no_gpu);
}
#endif
