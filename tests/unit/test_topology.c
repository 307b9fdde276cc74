#include <math.h>
#include <sched.h>
#include <stdlib.h>

#include "core/topology.h"
#include "tests/support/suite.h"

#define MIB (1ULL << 20)

/* 2 nodes of 4 L3 caches of 2 cores of 2 threads. */
#define EIGHT_L3                                                                                   \
    "pack:2 numa:1 l3:4(size=33554432) l2:2(size=1048576) l1d:1(size=32768) core:1 pu:2"

static struct sb_topology load(const char *synthetic)
{
    struct sb_topology topology;
    struct sb_error error;
    if (synthetic)
        setenv("HWLOC_SYNTHETIC", synthetic, 1);
    ck_assert_msg(sb_topology_load(&topology, &error), "%s", error.message);
    return topology;
}

static cpu_set_t affinity(void)
{
    cpu_set_t set;
    ck_assert_int_eq(sched_getaffinity(0, sizeof set, &set), 0);
    return set;
}

START_TEST(eight_last_level_caches_are_summed)
{
    struct sb_topology topology = load(EIGHT_L3);
    uint64_t bytes;
    ck_assert(sb_topology_last_level_bytes(&topology, topology.cpus, topology.cpu_count, &bytes));
    ck_assert_uint_eq(bytes, 8ULL * 32 * MIB);
    ck_assert(sb_topology_last_level_bytes(&topology, (unsigned[]){0, 4, 3, 0}, 4, &bytes));
    ck_assert_uint_eq(bytes, 2ULL * 32 * MIB);
    ck_assert(!sb_topology_last_level_bytes(&topology, (unsigned[]){0, 99}, 2, &bytes));

    struct sb_cache caches[SB_CACHE_LEVELS];
    ck_assert_uint_eq(sb_topology_caches(&topology, 31, caches), 3);
    ck_assert(caches[0].level == 1 && caches[0].bytes == 32768 && caches[0].line_bytes == 64);
    ck_assert(caches[2].level == 3 && caches[2].bytes == 32ULL * MIB);
    sb_topology_release(&topology);
}
END_TEST

START_TEST(threads_spread_over_nodes_then_caches_then_siblings)
{
    static const unsigned first[] = {0, 16, 4, 20, 8, 24, 12, 28, 2, 18, 6, 22, 10, 26, 14, 30};
    struct sb_topology topology = load(EIGHT_L3);
    ck_assert_uint_eq(topology.cpu_count, 32);
    ck_assert_uint_eq(topology.core_count, 16);
    for (size_t i = 0; i < SB_COUNT(first); i++) {
        ck_assert_uint_eq(topology.cpus[i], first[i]);
        ck_assert_uint_eq(topology.cpus[16 + i], first[i] + 1);
    }
    sb_topology_release(&topology);
}
END_TEST

START_TEST(unknown_caches_are_not_of_size_zero)
{
    struct sb_topology topology = load("pu:3");
    struct sb_cache caches[SB_CACHE_LEVELS];
    uint64_t bytes;
    ck_assert_uint_eq(topology.core_count, 3);
    ck_assert_uint_eq(sb_topology_caches(&topology, 0, caches), 0);
    ck_assert(!sb_topology_last_level_bytes(&topology, topology.cpus, 3, &bytes));
    sb_topology_release(&topology);
}
END_TEST

START_TEST(the_quota_bounds_the_threads)
{
    static const struct {
        double quota;
        size_t threads;
    } rows[] = {{INFINITY, 16}, {NAN, 16}, {100, 16}, {3, 3}, {2.9, 2}, {0.1, 1}};
    for (size_t i = 0; i < SB_COUNT(rows); i++) {
        struct sb_topology topology = {.core_count = 16, .cpu_quota = rows[i].quota};
        ck_assert_uint_eq(sb_topology_default_threads(&topology), rows[i].threads);
    }
}
END_TEST

START_TEST(pinning_and_unpinning_change_the_mask)
{
    struct sb_topology topology = load(NULL);
    struct sb_error error;
    cpu_set_t before = affinity();
    ck_assert_int_eq((int)topology.cpu_count, CPU_COUNT(&before));
    for (size_t i = 0; i < topology.cpu_count; i++) {
        ck_assert(sb_topology_pin(&topology, topology.cpus[i], &error));
        cpu_set_t pinned = affinity();
        ck_assert(CPU_COUNT(&pinned) == 1 && CPU_ISSET(topology.cpus[i], &pinned));
    }
    ck_assert(sb_topology_unpin(&topology, &error));
    cpu_set_t after = affinity();
    ck_assert(CPU_EQUAL(&before, &after));
    sb_topology_release(&topology);
}
END_TEST

/* What `taskset -c` does. */
START_TEST(the_affinity_mask_is_obeyed)
{
    struct sb_topology whole = load(NULL);
    struct sb_error error;
    unsigned last = whole.cpus[whole.cpu_count - 1];
    ck_assert(sb_topology_pin(&whole, last, &error));

    struct sb_topology narrow = load(NULL);
    ck_assert_uint_eq(narrow.cpu_count, 1);
    ck_assert_uint_eq(narrow.cpus[0], last);
    ck_assert_uint_eq(sb_topology_default_threads(&narrow), 1);
    ck_assert(!sb_topology_pin(&narrow, last ? 0 : 1, &error));
    assert_contains(error.message, "is not one that this process may use");
    cpu_set_t after = affinity();
    ck_assert_int_eq(CPU_COUNT(&after), 1);
    sb_topology_release(&narrow);
    sb_topology_release(&whole);
}
END_TEST

START_TEST(barring_plugins_leaves_the_environment_as_it_was)
{
    unsetenv("HWLOC_PLUGINS_PATH");
    sb_topology_bar_plugins();
    struct sb_topology topology = load(NULL);
    ck_assert_ptr_null(getenv("HWLOC_PLUGINS_PATH"));
    sb_topology_release(&topology);
    sb_topology_release(&topology);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, eight_last_level_caches_are_summed);
    tcase_add_test(tests, threads_spread_over_nodes_then_caches_then_siblings);
    tcase_add_test(tests, unknown_caches_are_not_of_size_zero);
    tcase_add_test(tests, the_quota_bounds_the_threads);
    tcase_add_test(tests, pinning_and_unpinning_change_the_mask);
    tcase_add_test(tests, the_affinity_mask_is_obeyed);
    tcase_add_test(tests, barring_plugins_leaves_the_environment_as_it_was);
}
