/* Which CPUs the engines of one process take, on a made-up host. test_library.py has processes. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/device.h"
#include "tests/support/suite.h"

static struct simrt_engine *open_on(unsigned expected, struct simrt_engine_options options)
{
    struct simrt_error error;
    unsigned taken = 0;
    setenv("HWLOC_SYNTHETIC", "core:4 pu:2", 1);
    struct simrt_engine *engine = simrt_engine_open(&options, &error);
    ck_assert_msg(engine, "%s", error.message);
    const struct simrt_engine_info *info = simrt_engine_describe(engine);
    for (size_t i = 0; i < info->workers; i++)
        taken += 1U << info->cpus[i];
    ck_assert_uint_eq(taken, expected);
    return engine;
}

/* The mask has two bits for each core. */
#define OPEN_ON(mask, ...) open_on(mask, (struct simrt_engine_options){__VA_ARGS__})

static void close_all(struct simrt_engine *const *engines)
{
    while (*engines)
        simrt_engine_close(*engines++);
}

START_TEST(engines_take_free_cores_then_free_threads_and_give_them_back)
{
    struct simrt_engine *first = OPEN_ON(0x05, .workers = 2), *second = OPEN_ON(0x10, .workers = 1);
    struct simrt_engine *third = OPEN_ON(0x6a, 0);
    simrt_engine_close(first);
    close_all((struct simrt_engine *[]){second, third, OPEN_ON(0x85, .workers = 3), NULL});
}
END_TEST

START_TEST(on_a_full_host_the_least_used_cpus_go_first)
{
    struct simrt_engine *all = OPEN_ON(0xff, .workers = 8), *first = OPEN_ON(0x01, .workers = 1);
    struct simrt_engine *again = OPEN_ON(0xff, .workers = 8), *second = OPEN_ON(0x04, .workers = 1);
    simrt_engine_close(all);
    close_all((struct simrt_engine *[]){first, again, second, OPEN_ON(0x10, .workers = 1), NULL});
}
END_TEST

START_TEST(reserved_cpus_stay_free_and_fixed_ones_count_as_used)
{
    struct simrt_engine *first = OPEN_ON(0x50, .reserved_cpus = 2);
    struct simrt_engine *second = OPEN_ON(0x0a, .reserved_cpus = 2);
    struct simrt_engine *fixed =
        OPEN_ON(0x14, .workers = 2, .reserved_cpus = 1, .fixed_cpus = true);
    close_all((struct simrt_engine *[]){first, second, fixed, OPEN_ON(0x21, .workers = 2), NULL});
}
END_TEST

/* As when another process had the first CPU while the pair was opened. */
START_TEST(the_reserved_cpus_are_those_that_the_first_engine_got)
{
    struct simrt_engine *other = OPEN_ON(0x01, .workers = 1), *first = OPEN_ON(0x04, .workers = 1);
    simrt_engine_close(other);
    close_all((struct simrt_engine *[]){first, OPEN_ON(0x51, .reserved_cpus = 1),
                                        OPEN_ON(0xfb, .workers = 7, .reserved_cpus = 1), NULL});
}
END_TEST

START_TEST(a_forked_child_does_not_keep_the_cpus_of_a_closed_engine)
{
    struct simrt_engine *engine = OPEN_ON(0x01, .workers = 1);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(close(ends[1]) || read(ends[0], &(char){0}, 1));
    simrt_engine_close(engine);
    simrt_engine_close(OPEN_ON(0x01, .workers = 1));
    close(ends[1]);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
}
END_TEST

START_TEST(a_workloads_cpus_do_not_depend_on_other_engines)
{
    struct simrt_engine *other = OPEN_ON(0x05, .workers = 2);
    for (unsigned reserved = 0; reserved < 2; reserved++) {
        struct sb_device device = {.reserved_cpus = reserved};
        ck_assert(sb_device_open(&device, 1, &(struct sb_error){0}));
        ck_assert_uint_eq(device.info->cpus[0], reserved ? 2 : 0);
        sb_device_release(&device);
    }
    simrt_engine_close(other);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, engines_take_free_cores_then_free_threads_and_give_them_back);
    tcase_add_test(tests, on_a_full_host_the_least_used_cpus_go_first);
    tcase_add_test(tests, reserved_cpus_stay_free_and_fixed_ones_count_as_used);
    tcase_add_test(tests, the_reserved_cpus_are_those_that_the_first_engine_got);
    tcase_add_test(tests, a_forked_child_does_not_keep_the_cpus_of_a_closed_engine);
    tcase_add_test(tests, a_workloads_cpus_do_not_depend_on_other_engines);
}
