/* `pipeline` on a real GPU. */
#define DEVICE "cuda"
#include "tests/support/pipeline_conformance.h"

/* The second is more than one pass of the grid, and no multiple of a warp. */
START_TEST(large_batches_pass)
{
    prepare_pipeline(_i ? "duration=1ms envs=600001 ingress=2" : "duration=1s");
    run_pipeline("normal", "");
    assert_pipeline_recorded(1);
    ck_assert_ptr_nonnull(sb_json_get_string(capture_last_row(&capture), "device_uuid"));
    capture_release(&capture, &bench);
}
END_TEST

/* With work in flight, so that the other's stream is left waiting. */
START_TEST(a_death_or_a_stall_under_load_ends_both)
{
    assert_blow_is_blamed(_i % 2, _i / 2 ? SIGSTOP : SIGKILL,
                          "duration=1h interval=100ms hang_timeout=3s");
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_pipeline_conformance(tests);
    tcase_add_loop_test(tests, large_batches_pass, 0, 2);
    tcase_add_loop_test(tests, a_death_or_a_stall_under_load_ends_both, 0, 4);
}
