/* The host's half of the workloads on a pretend GPU, whose kernels are in this file. */
#define DEVICE "pretend"
#include "kernels/transfer.h"
#include "kernels/visibility.h"
#include "tests/support/fake_nvml.h"
#include "tests/support/pretend_gpu.h"
#include "tests/support/sharing_conformance.h"
#include "tests/support/transfer_conformance.h"
#include "workloads/burn/cublas.h"

static int run_access(const struct sb_access_job *job, bool writes)
{
    struct sb_access_job plain = *job;
    ck_assert(!sb_policy_is_cpu(job->policy) && sb_policy_stores(job->policy) == writes);
    find_range(job->words, job->count * sizeof *job->words);
    if (!writes)
        find_range(job->tallies, SB_GPU_TALLIES * sizeof *job->tallies);
    plain.policy = SB_PLAIN;
    (writes ? sb_cpu_access_write : sb_cpu_access_read)(&plain, 0, 1);
    return 0;
}

static int launch_access_read(const void *job, void *stream)
{
    (void)stream;
    return run_access(job, false);
}

static int launch_access_write(const void *job, void *stream)
{
    (void)stream;
    return run_access(job, true);
}

static bool lacks_code; /* for this GPU's architecture */

static int launch_visibility(const void *job, void *stream)
{
    struct sb_visibility_job plain = *(const struct sb_visibility_job *)job;
    (void)stream;
    ck_assert(!sb_policy_is_cpu(plain.policy) && sb_policy_stores(plain.policy) == plain.writes);
    find_range(plain.words, plain.count * sizeof *plain.words);
    find_range(plain.own, sizeof *plain.own);
    find_range(plain.others, sizeof *plain.others);
    plain.policy = SB_PLAIN;
    /* Even so it takes part, to spare the test the other side's patience. */
    sb_cpu_visibility(&plain, 0, 1);
    return lacks_code;
}

static ptrdiff_t copy_excess_bytes, back_excess_bytes; /* how wrong the copy kernel is */
static uint64_t churn_excess_rounds;

static int launch_copy_kernel(const void *job, void *stream)
{
    const struct sb_copy_job *own = job;
    (void)stream;
    ck_assert(own->blocks && own->bytes % SB_COPY_GRAIN_BYTES == 0);
    find_range(own->source, own->bytes);
    find_range(own->target, own->bytes);
    memcpy(own->target, own->source, own->bytes + (size_t)copy_excess_bytes);
    if (own->back_target) {
        find_range(own->back_source, own->bytes);
        find_range(own->back_target, own->bytes);
        memcpy(own->back_target, own->back_source, own->bytes + (size_t)back_excess_bytes);
    }
    return lacks_code;
}

static int launch_churn(const void *job, void *stream)
{
    struct sb_churn_job own = *(const struct sb_churn_job *)job;
    (void)stream;
    find_range(own.words, own.count * sizeof *own.words);
    own.rounds += churn_excess_rounds;
    sb_cpu_churn(&own, 0, 1);
    return 0;
}

static const struct sb_kernel_table kernels = {
    .tasks =
        {
            [SB_KERNEL_ACCESS_READ] = {.cuda = launch_access_read},
            [SB_KERNEL_ACCESS_WRITE] = {.cuda = launch_access_write},
            [SB_KERNEL_VISIBILITY] = {.cuda = launch_visibility},
            [SB_KERNEL_COPY] = {.cuda = launch_copy_kernel},
            [SB_KERNEL_CHURN] = {.cuda = launch_churn},
        },
};

static const char *const lacked[] = {"stream size=1MiB", "dispatch method=replay tasks=256"};

START_TEST(a_workload_whose_kernels_a_back_end_lacks_is_unsupported)
{
    struct bench bench;
    bench_run(&bench, DEVICE, lacked[_i]);
    ck_assert(!bench.ran);
    ck_assert_int_eq(bench.error.kind, SB_ERROR_UNSUPPORTED);
    assert_contains(bench.error.message, "no code for this back end");
    bench_release(&bench);
}
END_TEST

START_TEST(cublas_is_not_given_the_stream_of_another_back_end)
{
    struct sb_error refusal;
    ck_assert(!sb_cublas_open(&(struct sb_device){.choice = {pretend}}, &refusal));
    assert_contains(refusal.message, "it needs cuBLAS, which the pretence cannot use");
}
END_TEST

START_TEST(visibility_does_not_pass_on_the_cpu_alone_where_no_kernel_runs)
{
    struct bench bench;
    lacks_code = true;
    bench_prepare(&bench, VISIBILITY " binding=pinned device=pretend");
    ck_assert(!bench.workload->run(bench.params, &bench.results, &bench.error));
    ck_assert_int_eq(bench.error.kind, SB_ERROR_UNSUPPORTED);
    assert_contains(bench.error.message, "no kernel image");
    bench_release(&bench);
}
END_TEST

START_TEST(visibility_of_a_named_binding_needs_a_cell_with_the_gpu)
{
    struct bench bench;
    shares_managed = false;
    bench_prepare(&bench, VISIBILITY " binding=managed device=pretend");
    ck_assert(!bench.workload->run(bench.params, &bench.results, &bench.error));
    ck_assert_int_eq(bench.error.kind, SB_ERROR_UNSUPPORTED);
    assert_contains(bench.error.message, "no cell with the GPU passed: the CPU may not touch");
    bench_release(&bench);
}
END_TEST

START_TEST(policy_names_the_device_once_where_a_part_fails)
{
    struct bench bench;
    lacks_code = true;
    bench_run(&bench, DEVICE, POLICY);
    ck_assert(!bench.ran);
    ck_assert_str_eq(bench.error.message, "pretend:0: no kernel image");
    bench_release(&bench);
}
END_TEST

START_TEST(each_gpu_copies_with_the_next_or_the_named_one)
{
    struct bench bench;
    gpus = 3;
    bench_prepare(&bench, _i ? TRANSFER
                              " device=pretend:all method=kernel max_size=16 peer=pretend:1"
                             : TRANSFER " device=pretend:all method=kernel max_size=16");
    bench.ran = bench.workload->run(bench.params, &bench.results, &bench.error);
    bench_assert_recorded(&bench, _i ? 15 : 18);
    SB_JSON_EACH (row, bench.results.rows) {
        const char *next = holds(row, "device", "pretend:0")   ? "pretend:1"
                           : holds(row, "device", "pretend:1") ? "pretend:2"
                                                               : "pretend:0";
        if (!strstr(sb_json_get_text(row, "route"), "peer"))
            ck_assert(holds(row, "peer", ""));
        else if (_i && holds(row, "device", "pretend:1"))
            ck_assert(holds(row, "reason", "the peer is the device itself"));
        else
            ck_assert(holds(row, "peer", _i ? "pretend:1" : next));
    }
    bench_release(&bench);
}
END_TEST

START_TEST(a_peer_that_is_absent_or_has_no_link_leaves_rows_with_the_reason)
{
    struct bench bench;
    gpus = 1 + (unsigned)_i;
    lacks_link = true;
    run_line(&bench, TRANSFER " method=copy_engine max_size=16");
    bench_assert_recorded(&bench, 4);
    ck_assert_uint_eq(
        count_rows(&bench, "reason",
                   _i ? "no direct link" : "it needs two GPUs, and the pretence sees one"),
        3);
    bench_release(&bench);
}
END_TEST

/* The host of run_line has one node, number 0. */
START_TEST(a_row_says_whether_its_pages_lie_on_the_gpus_node)
{
    struct bench bench;
    numa_node = _i - 1;
    run_line(&bench, TRANSFER " route=host_both_ways max_size=16");
    bench_assert_recorded(&bench, 2);
    const char *const verdicts[] = {"unknown", "local", "remote"};
    ck_assert_uint_eq(count_rows(&bench, "numa", verdicts[_i]), 2);
    ck_assert_double_eq(sb_json_get_number(bench.results.rows->child, "host_node"), 0);
    bench_release(&bench);
}
END_TEST

/* NVML names an H100, but the back end's name for the GPU is in no file. */
START_TEST(a_share_of_a_derived_ceiling_is_marked_and_a_slice_has_none)
{
    static const unsigned char uuid[16] = {0,    0,    0xab, 0xcd, 0,    0,    0x11, 0x11,
                                           0x22, 0x22, 0x33, 0x33, 0x44, 0x44, 0x55, 0x55};
    struct sb_device device = {.choice = {pretend}};
    cJSON *row = sb_json_object();
    memcpy(gpu_uuid, uuid, sizeof uuid);
    sb_test_fake_nvml("1");
    setenv("FAKE_NVML_MIG", _i ? "0" : "", 1);
    ck_assert(sb_device_open(&device, 0, &(struct sb_error){0}));
    sb_device_add_share(&device, 100 * 3000 / device.ceiling_gb_per_s, row);
    ck_assert_str_eq(sb_json_get_text(row, "ceiling_basis"), _i ? "" : "derived");
    ck_assert(_i ? isnan(device.ceiling_gb_per_s) : device.ceiling_gb_per_s == 3352.3);
    cJSON_Delete(row);
    sb_device_release(&device);
}
END_TEST

START_TEST(a_kernel_that_is_slightly_wrong_fails_its_rows_and_no_others)
{
    const char *const causes[] = {"the copy: at offset 48", "the copy: past the end",
                                  "the arithmetic: at offset 0"};
    struct bench bench;
    copy_excess_bytes = _i == 0 ? -16 : _i == 1 ? 16 : 0;
    churn_excess_rounds = _i == 2;
    run_line(&bench, TRANSFER " route=device_to_host min_size=64 max_size=64");
    ck_assert_uint_eq(count_rows(&bench, "check", "passed"), 5);
    assert_contains(bench.results.failure.message, causes[_i]);
    bench_release(&bench);
}
END_TEST

/* Each direction alone is right, so only the check of the joint passes can find it. */
START_TEST(a_kernel_that_goes_both_ways_is_checked_in_both)
{
    struct bench bench;
    back_excess_bytes = _i ? -16 : 0;
    run_line(&bench, TRANSFER " route=host_both_ways method=kernel min_size=64 max_size=64");
    if (_i) {
        assert_contains(bench.results.failure.message, "the copy: at offset 48");
    } else {
        bench_assert_recorded(&bench, 1);
        ck_assert_double_eq(sb_json_get_number(bench.results.rows->child, "overlap_percent"), 100);
    }
    bench_release(&bench);
}
END_TEST

START_TEST(a_launch_that_fails_ends_the_run_and_names_its_row)
{
    struct bench bench;
    lacks_code = true;
    bench_run(&bench, DEVICE, "transfer route=host_both_ways min_overlap=0 max_size=16");
    ck_assert(!bench.ran && cJSON_GetArraySize(bench.results.rows) == 1);
    assert_contains(bench.error.message, "host_both_ways by kernel, 16 B: no kernel image");
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    add_pretend_gpu();
    struct sb_backend backend = *sb_backend_of(SIMRT_CUDA);
    backend.name = DEVICE;
    backend.title = "the pretence";
    backend.capabilities &= ~(unsigned)SB_HAS_CUBLAS;
    backend.kernels = &kernels;
    sb_backend_add(pretend, &backend);
    tcase_add_loop_test(tests, a_workload_whose_kernels_a_back_end_lacks_is_unsupported, 0,
                        SB_COUNT(lacked));
    tcase_add_test(tests, cublas_is_not_given_the_stream_of_another_back_end);
    register_transfer(tests);
    tcase_add_loop_test(tests, each_gpu_copies_with_the_next_or_the_named_one, 0, 2);
    tcase_add_loop_test(tests, a_peer_that_is_absent_or_has_no_link_leaves_rows_with_the_reason, 0,
                        2);
    tcase_add_loop_test(tests, a_row_says_whether_its_pages_lie_on_the_gpus_node, 0, 3);
    tcase_add_loop_test(tests, a_kernel_that_is_slightly_wrong_fails_its_rows_and_no_others, 0, 3);
    tcase_add_loop_test(tests, a_kernel_that_goes_both_ways_is_checked_in_both, 0, 2);
    tcase_add_test(tests, a_launch_that_fails_ends_the_run_and_names_its_row);
    tcase_add_loop_test(tests, a_share_of_a_derived_ceiling_is_marked_and_a_slice_has_none, 0, 2);
    register_sharing(tests);
    tcase_add_test(tests, visibility_does_not_pass_on_the_cpu_alone_where_no_kernel_runs);
    tcase_add_test(tests, visibility_of_a_named_binding_needs_a_cell_with_the_gpu);
    tcase_add_test(tests, policy_names_the_device_once_where_a_part_fails);
}
