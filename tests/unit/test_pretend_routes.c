/* What the runtime refuses between back ends and devices, with two pretend GPUs. */
#include "runtime/simrt.h"
#include "tests/support/suite.h"

#ifdef SB_HAVE_CUDA
#define BACKEND SIMRT_CUDA
#include "tests/support/pretend_gpu.h"
#include "tests/support/runtime_routes.h"

void sb_test_register(TCase *tests)
{
    gpus = 2;
    register_route_tests(tests);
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
