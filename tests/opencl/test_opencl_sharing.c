/* Shared memory and copies on OpenCL's first device, also as if it were a plainer one. */
#define DEVICE "opencl"
#include "runtime/opencl/opencl.h"
#include "tests/support/sharing_conformance.h"
#include "tests/support/transfer_conformance.h"

static __typeof__(clGetDeviceInfo) *real_info;

/* Only coarse SVM, no vendor's host memory, and no atomics that reach the host. */
static cl_int tell_less(cl_device_id device, cl_device_info name, size_t bytes, void *value,
                        size_t *length)
{
    const cl_device_info atomic_capabilities = 0x1063;
    cl_int code = real_info(device, name, bytes, value, length);
    static const char *const hidden[] = {"cl_intel_unified", "cl_nv_create_buffer"};
    for (size_t i = 0; name == CL_DEVICE_EXTENSIONS && value && i < SB_COUNT(hidden); i++) {
        char *extension = strstr(value, hidden[i]);
        if (extension)
            *extension = 'x';
    }
    if (name == CL_DEVICE_SVM_CAPABILITIES)
        *(cl_ulong *)value = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return name == atomic_capabilities ? CL_INVALID_VALUE : code;
}

static void make_plain(void)
{
    ck_assert(simrt_cl_load(&(struct simrt_error){0}));
    real_info = simrt_cl.GetDeviceInfo;
    simrt_cl.GetDeviceInfo = tell_less;
}

START_TEST(a_plainer_device_keeps_what_it_lacks_in_sight)
{
    struct bench bench;
    make_plain();
    run_line(&bench, PROBE);
    bench_assert_recorded(&bench, 0);
    SB_JSON_EACH (row, bench.results.rows) {
        const char *policy = sb_json_get_text(row, "policy");
        bool of_device =
            sb_string_starts_with(policy, "load") || sb_string_starts_with(policy, "store");
        bool is_atomic = strstr(policy, ".rel") || strstr(policy, ".acq");
        bool has_binding =
            holds(row, "binding", "svm_coarse") || holds(row, "binding", "host_pointer");
        if (of_device)
            ck_assert_msg(holds(row, "check", "passed") == (has_binding && !is_atomic), "%s of %s",
                          policy, sb_json_get_text(row, "binding"));
    }
    bench_release(&bench);
}
END_TEST

START_TEST(a_plainer_device_copies_without_a_kernel)
{
    struct bench bench;
    make_plain();
    run_line(&bench, TRANSFER " route=host_to_device min_size=4KiB max_size=4KiB");
    bench_assert_recorded(&bench, count_rows(&bench, "status", "supported"));
    SB_JSON_EACH (row, bench.results.rows)
        ck_assert(holds(row, "check", "passed") != holds(row, "method", "kernel"));
    bench_release(&bench);
}
END_TEST

START_TEST(the_cpus_cells_earn_no_pass_for_a_device_that_ran_none)
{
    struct bench bench;
    make_plain();
    bench_prepare(&bench, VISIBILITY " device=" DEVICE);
    ck_assert(!bench.workload->run(bench.params, &bench.results, &bench.error));
    ck_assert_int_eq(bench.error.kind, SB_ERROR_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(bench.error.message, "no cell with the GPU passed"));
    bench_release(&bench);
}
END_TEST

START_TEST(a_running_kernel_sees_writes_and_its_control_does_not)
{
    struct bench bench;
    run_line(&bench, VISIBILITY);
    size_t passes = 0;
    SB_JSON_EACH (row, bench.results.rows) {
        if (holds(row, "classification", "SKIP") ||
            !(holds(row, "binding", "svm_fine") || holds(row, "binding", "nv_host")))
            continue;
        bool is_immediate = holds(row, "classification", "PASS_IMMEDIATE");
        if (holds(row, "policy", "control"))
            ck_assert(holds(row, "classification", "FAIL_STABLE"));
        if (holds(row, "policy", "load.acquire") || holds(row, "policy", "store.release"))
            ck_assert(is_immediate);
        passes += is_immediate && holds(row, "direction", "cpu_to_gpu");
    }
    ck_assert_uint_gt(passes, 0);
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_sharing(tests);
    register_transfer(tests);
    tcase_add_test(tests, a_running_kernel_sees_writes_and_its_control_does_not);
    tcase_add_test(tests, a_plainer_device_keeps_what_it_lacks_in_sight);
    tcase_add_test(tests, a_plainer_device_copies_without_a_kernel);
    tcase_add_test(tests, the_cpus_cells_earn_no_pass_for_a_device_that_ran_none);
}
