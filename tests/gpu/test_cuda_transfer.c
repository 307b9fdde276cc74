/* The `transfer` workload with a real GPU. Each test starts CUDA anew. */
#define DEVICE "cuda"
#include "tests/support/transfer_conformance.h"
#include "workloads/transfer/course.h"

/* The workload takes only the fastest grid. These sizes end in each of the kernel's two loops.
 * The second round goes both ways. */
START_TEST(the_copy_kernel_is_right_on_any_grid)
{
    const size_t tile = (size_t)SB_COPY_BLOCK_THREADS * SB_COPY_GRAIN_BYTES;
    const size_t sizes[] = {16, 12 * tile - 16, 12 * tile, 36 * tile + 16, 4000 * tile + 48};
    const unsigned grids[] = {1, 3, 132, 4001};
    struct sb_transfer_engines engines = {
        .own = {{.choice = {SIMRT_CUDA}}, {.choice = {SIMRT_CUDA}}}};
    struct sb_error error;
    ck_assert_msg(sb_device_open(engines.own, 0, &error) &&
                      sb_device_open(engines.own + 1, 0, &error),
                  "%s", error.message);
    for (size_t i = 0; i < SB_COUNT(sizes) * SB_COUNT(grids); i++) {
        struct sb_transfer_setup setup;
        struct sb_leg *legs = setup.legs;
        enum sb_transfer_route one_way = i % 2 ? SB_HOST_TO_DEVICE : SB_DEVICE_TO_HOST;
        const struct sb_course course = {_i ? SB_HOST_BOTH_WAYS : one_way, SB_BY_KERNEL};
        bool ok =
            sb_transfer_setup_open(&setup, &engines, course, sizes[i % SB_COUNT(sizes)], i, &error);
        if (_i)
            sb_transfer_setup_join(&setup);
        legs->kernel.blocks = grids[i / SB_COUNT(sizes)];
        for (size_t leg = 0; leg < setup.leg_count; leg++)
            ok = ok && sb_end_poison(&legs[leg].target, legs[leg].words, &error);
        ok = ok && sb_device_run(legs->device, &legs->task, &error);
        for (size_t leg = 0; leg < setup.leg_count; leg++)
            ok = ok && sb_end_check(&legs[leg].target, legs[leg].words, &error);
        ck_assert_msg(ok, "%s", error.message);
        sb_transfer_setup_release(&setup);
    }
    sb_device_release(engines.own);
    sb_device_release(engines.own + 1);
}
END_TEST

START_TEST(the_hosts_clock_needs_no_asynchronous_launch)
{
    struct bench bench;
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    run_line(&bench, TRANSFER " route=host_to_device max_size=16 clock=host");
    bench_assert_recorded(&bench, 6);
    bench_release(&bench);
}
END_TEST

START_TEST(a_size_past_32_bits_is_exact)
{
    struct bench bench;
    run_line(&bench, TRANSFER " route=device_to_host method=kernel min_size=4294967312"
                              " max_size=4294967312");
    bench_assert_recorded(&bench, 1);
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_transfer(tests);
    tcase_add_loop_test(tests, the_copy_kernel_is_right_on_any_grid, 0, 2);
    tcase_add_test(tests, the_hosts_clock_needs_no_asynchronous_launch);
    tcase_add_test(tests, a_size_past_32_bits_is_exact);
}
