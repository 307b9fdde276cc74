/* CPUs with several kinds of core, which hwloc is told of in a file. */
#include <hwloc.h>
#include <stdio.h>

#include "bench/shares.h"
#include "core/clock.h"
#include "core/topology.h"
#include "host/sections.h"
#include "tests/support/bench.h"

enum {
    CORES = 8,
};

START_TEST(shares_follow_each_kinds_median_speed)
{
    static const unsigned kinds[] = {0, 0, 0, 1, 1};
    double bounds[] = {0, 0.2, 0.4, 0.6, 0.8, 1};
    sb_shares_adjust(bounds, (double[]){1, 50, 1, 2, 2}, kinds, 5);
    for (size_t i = 0; i < 5; i++)
        ck_assert_double_eq_tol(bounds[i + 1] - bounds[i], kinds[i] ? 0.125 : 0.25, 1e-12);
    sb_shares_adjust(bounds, (double[]){3, 3, 3, 3, 3}, kinds, 5);
    ck_assert_double_eq_tol(bounds[3], 0.75, 1e-12);
    sb_shares_adjust(bounds, (double[]){1, 1, 1, 1e9, 1e9}, kinds, 5);
    ck_assert_double_eq_tol(bounds[5] - bounds[4], bounds[1] / 16, 1e-12);
}
END_TEST

START_TEST(unequal_shares_tile_any_count)
{
    uint64_t state = 1;
    for (int round = 0; round < 300; round++) {
        size_t workers = 1 + sb_test_random(&state) % CORES, end = 0;
        size_t count = sb_test_random(&state) >> (16 + sb_test_random(&state) % 48);
        double bounds[CORES + 1] = {0}, pass_s[CORES];
        unsigned kinds[CORES];
        for (size_t i = 0; i < workers; i++) {
            bounds[i + 1] = (double)(i + 1) / (double)workers;
            pass_s[i] = (double)(1 + sb_test_random(&state) % 100);
            kinds[i] = (unsigned)(sb_test_random(&state) % 3);
        }
        sb_shares_adjust(bounds, pass_s, kinds, workers);
        for (size_t i = 0; i < workers; i++) {
            struct sb_share share =
                sb_shares_get(&(struct sb_shares){.count = count, 32, bounds}, i, workers);
            ck_assert(share.begin == end && share.begin % 32 == 0 && share.end >= end);
            end = share.end;
        }
        ck_assert_uint_eq(end, count);
    }
}
END_TEST

#if HWLOC_API_VERSION >= 0x00020400
/* Each has two last-level caches of four cores. */
static const struct machine {
    unsigned capacities[CORES], mhz[CORES];
    const char *types, *order, *kinds;
} machines[] = {
    /* A GB10, whose slow cores come first. */
    {{718, 718, 997, 997, 731, 731, 1017, 1024}, {0}, NULL, "26370415", "00001111"},
    /* Intel's P, E and low-power E cores. */
    {{1024, 1024, 1024, 1024, 1024, 1024, 1024, 1024},
     {4800, 4600, 4300, 4300, 4300, 4300, 2500, 2500},
     "PPEEEEEE",
     "01243567",
     "00111122"},
    /* Zen 5 and Zen 5c. */
    {{0}, {5100, 5100, 5100, 5100, 3300, 3300, 3300, 3300}, NULL, "01234567", "00001111"},
    /* The cores of a Grace are alike, and so are those of a Threadripper. */
    {{1007, 1024, 1010, 1015, 1007, 1020, 1007, 1024}, {0}, NULL, "04152637", "00000000"},
    {{0}, {5352, 6482, 5517, 6321, 5677, 6161, 5837, 6001}, NULL, "04152637", "00000000"},
};

static void become(const struct machine *machine)
{
    hwloc_topology_t hwloc;
    ck_assert(!hwloc_topology_init(&hwloc) &&
              !hwloc_topology_set_synthetic(hwloc, "l3:2(size=8388608) core:4 pu:1") &&
              !hwloc_topology_load(hwloc));
    for (unsigned i = 0; i < CORES; i++) {
        char names[][16] = {"LinuxCapacity", "FrequencyMaxMHz", "CoreType"}, values[3][16];
        snprintf(values[0], sizeof *values, "%u", machine->capacities[i]);
        snprintf(values[1], sizeof *values, "%u", machine->mhz[i]);
        snprintf(values[2], sizeof *values, "Intel%s",
                 machine->types && machine->types[i] == 'E' ? "Atom" : "Core");
        struct hwloc_info_s infos[] = {
            {names[0], values[0]}, {names[1], values[1]}, {names[2], values[2]}};
        ck_assert(!hwloc_cpukinds_register(hwloc, hwloc_get_pu_obj_by_os_index(hwloc, i)->cpuset,
                                           -1, machine->types ? 3 : 2, infos, 0));
    }
    ck_assert(!hwloc_topology_export_xml(hwloc, "machine.xml", 0));
    hwloc_topology_destroy(hwloc);
    setenv("HWLOC_XMLFILE", "machine.xml", 1);
    setenv("HWLOC_THISSYSTEM", "0", 1);
}

START_TEST(fast_cores_come_first_and_like_ones_keep_their_order)
{
    struct sb_topology topology;
    char order[CORES + 1] = "", kinds[CORES + 1] = "";
    become(&machines[_i]);
    ck_assert(sb_topology_load(&topology, &(struct sb_error){0}) && topology.cpu_count == CORES);
    for (size_t i = 0; i < CORES; i++) {
        order[i] = (char)('0' + topology.cpus[i]);
        kinds[i] = (char)('0' + topology.kinds[i]);
    }
    ck_assert_str_eq(order, machines[_i].order);
    ck_assert_str_eq(kinds, machines[_i].kinds);
    sb_topology_release(&topology);
}
END_TEST

START_TEST(the_inventory_lists_each_kind)
{
    struct sb_text text = {0};
    become(&machines[0]);
    cJSON *section = sb_section_topology();
    sb_json_print_compact(sb_json_get(section, "core_kinds"), &text);
    assert_contains(text.data, "[\"2-3,6-7\",\"0-1,4-5\"]");
    sb_text_release(&text);
    cJSON_Delete(section);
}
END_TEST

/* Under a cgroup's quota, a host may have too few. */
static bool has_cpus_for(size_t threads)
{
    struct sb_topology topology;
    ck_assert(sb_topology_load(&topology, &(struct sb_error){0}));
    bool enough = sb_topology_default_threads(&topology) >= threads;
    sb_topology_release(&topology);
    return enough;
}

static size_t items_run[CORES];

/* It takes processor time by the item, and eight times as much on a slow core. */
static void spin(const void *kinds, size_t worker, struct sb_share share)
{
    double item_s = ((const unsigned *)kinds)[worker] ? 8e-7 : 1e-7;
    double end_s = sb_clock_thread_s() + item_s * (double)(share.end - share.begin);
    while (sb_clock_thread_s() < end_s)
        continue;
    items_run[worker] = share.end - share.begin;
}

START_TEST(a_slow_core_gets_a_smaller_share_and_like_ones_are_left_alone)
{
    struct sb_device device = {.choice = {SIMRT_CPU}};
    struct sb_error error;
    struct simrt_task pass = {0};
    become(&machines[_i]);
    ck_assert(sb_device_open(&device, 0, &error));
    size_t last = device.info->workers - 1;
    struct sb_shares shares = {spin, device.info->kinds, 40000, .grain = 10000};
    ck_assert(sb_shares_balance(&device, shares, &pass, &error) && !pass.cpu && !items_run[0]);
    shares.grain = 1;
    ck_assert(sb_shares_balance(&device, shares, &pass, &error));
    if (machines[_i].kinds[last] == '0')
        ck_assert(!pass.cpu && !items_run[0]);
    else
        ck_assert(sb_device_run(&device, &pass, &error) && items_run[0] > 2 * items_run[last]);
    sb_device_release(&device);
}
END_TEST

START_TEST(rows_with_unequal_shares_pass_their_checks)
{
    struct bench bench;
    become(&machines[1]);
    bench_run(&bench, "cpu",
              _i ? "access binding=pageable policy=plain size=1MiB threads=3"
                 : "stream kernel=triad size=100008 threads=3 access=sequential stores=cached");
    if (has_cpus_for(3))
        bench_assert_recorded(&bench, _i ? 2 : 1);
    else
        assert_contains(bench.error.message, "quota");
    bench_release(&bench);
}
END_TEST
#endif

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, shares_follow_each_kinds_median_speed);
    tcase_add_test(tests, unequal_shares_tile_any_count);
#if HWLOC_API_VERSION >= 0x00020400
    tcase_add_loop_test(tests, fast_cores_come_first_and_like_ones_keep_their_order, 0,
                        SB_COUNT(machines));
    tcase_add_test(tests, the_inventory_lists_each_kind);
    tcase_add_loop_test(tests, a_slow_core_gets_a_smaller_share_and_like_ones_are_left_alone, 2, 4);
    tcase_add_loop_test(tests, rows_with_unequal_shares_pass_their_checks, 0, 2);
#endif
}
