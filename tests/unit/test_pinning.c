#include "compare/ab/pinning.h"
#include "tests/support/suite.h"

static bool is_pinned_after(struct sb_pinning *pinning, double cpu_s, double first_s,
                            uint64_t preemptions)
{
    sb_pinning_note_run(pinning,
                        &(struct sb_process_result){
                            .duration_s = 1,
                            .user_s = cpu_s,
                            .delays = {.first_ran_s = first_s, .preemptions = preemptions}});
    sb_pinning_end_pair(pinning);
    return pinning->pairs_left;
}

START_TEST(only_serial_commands_are_pinned)
{
    struct sb_pinning pinning = {0};
    cpu_set_t before, now;
    ck_assert_int_eq(sched_getaffinity(0, sizeof before, &before), 0);
    ck_assert(!is_pinned_after(&pinning, 0.98, 0, 500)); /* it may be parallel on a busy host */
    ck_assert(!is_pinned_after(&pinning, 0.4, 0, 0));
    ck_assert(is_pinned_after(&pinning, 0.98, 0, 3));
    ck_assert(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_COUNT(&now) == 1);
    ck_assert(is_pinned_after(&pinning, 0.3, 0.3, 500));
    ck_assert(!is_pinned_after(&pinning, 0.5, 0.1, 0));
    ck_assert(!is_pinned_after(&pinning, 1.9, 1, 0));
    ck_assert(!is_pinned_after(&pinning, 1, 1, 0)); /* once parallel, always free */
    ck_assert(sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &before));
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, only_serial_commands_are_pinned);
}
