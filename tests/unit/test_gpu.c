#include <math.h>

#include "device/nvml/visible.h"
#include "tests/support/fake_nvml.h"

static struct sb_gpus open_fake(const char *count)
{
    struct sb_gpus gpus;
    struct sb_error error;
    sb_test_fake_nvml(count);
    ck_assert_msg(sb_gpus_open(&gpus, &error), "%s", error.message);
    return gpus;
}

START_TEST(each_reading_asks_for_its_own_field)
{
    static const double expected[SB_GPU_READING_COUNT] = {
        80 * 0x1p30, 0x1p29, 5120, 345, 1980, 1755, 2617, 2619, 2618, 71.5, 650,
        700,         40,     3,    0,   4,    5,    8,    16,   0,    18};
    sb_test_write("generation", "4");
    sb_test_write("width", "8");
    setenv("FAKE_NVML_STORY", ".", 1);
    setenv("FAKE_NVML_NVLINKS", "18", 1);
    struct sb_gpus gpus = open_fake("1");
    for (enum sb_gpu_reading i = 0; i <= SB_GPU_LAST_IN_INVENTORY; i++)
        ck_assert_msg(sb_gpu_read(gpus.items, i) == expected[i], "%s", sb_gpu_reading_name(i));
    ck_assert_str_eq(gpus.driver_version, "580.65.06");
    ck_assert_str_eq(gpus.cuda_version, "12.8");
    ck_assert(gpus.items->mig == SB_NO && gpus.items->ecc == SB_YES);
    sb_gpus_release(&gpus);
}
END_TEST

START_TEST(a_reversed_list_is_joined_by_uuid)
{
    unsigned char uuid[16] = {0,    0,    0xab, 0xcd, 0,    0,    0x11, 0x11,
                              0x22, 0x22, 0x33, 0x33, 0x44, 0x44, 0x55, 0x55};
    setenv("FAKE_NVML_REVERSE", "1", 1);
    struct sb_gpus gpus = open_fake("4");
    ck_assert_str_eq(gpus.items[0].uuid, FAKE_UUID(3));
    for (uuid[0] = 0; uuid[0] < 4; uuid[0]++)
        ck_assert_double_eq(sb_gpu_read(sb_gpus_find_bytes(&gpus, uuid), SB_GPU_TEMPERATURE_C),
                            40 + uuid[0]);
    ck_assert_ptr_null(sb_gpus_find_bytes(&gpus, uuid));
    sb_gpus_release(&gpus);
}
END_TEST

START_TEST(a_mig_slice_gives_its_card)
{
    setenv("FAKE_NVML_MIG", "1", 1);
    struct sb_gpus gpus = open_fake("2");
    ck_assert_ptr_eq(sb_gpus_find(&gpus, FAKE_SLICE_UUID(1)), &gpus.items[1]);
    ck_assert_ptr_eq(sb_gpus_find(&gpus, "GPU-0100abcd-ffff-1111-2222-333344445555"),
                     &gpus.items[1]);
    ck_assert_ptr_null(sb_gpus_find(&gpus, FAKE_SLICE_UUID(0)));
    sb_gpus_release(&gpus);
}
END_TEST

static void assert_nothing_is_known(const struct sb_gpu *gpu)
{
    struct sb_arena arena = {0};
    struct sb_gpu_process *processes;
    size_t count;
    uint64_t reasons;
    for (enum sb_gpu_reading i = 0; i < SB_GPU_READING_COUNT; i++)
        ck_assert_msg(isnan(sb_gpu_read(gpu, i)), "reading %d", i);
    ck_assert(!sb_gpu_throttle(gpu, &reasons));
    ck_assert(!sb_gpu_processes(gpu, &processes, &count, &arena));
    sb_arena_release(&arena);
}

START_TEST(not_available_is_never_zero)
{
    setenv("FAKE_NVML_UNSUPPORTED", "readings", 1);
    setenv("FAKE_NVML_LOST", "1", 1);
    struct sb_gpus gpus = open_fake("2");
    ck_assert(gpus.items->mig == SB_UNKNOWN && gpus.items->persistence == SB_UNKNOWN);
    assert_nothing_is_known(&gpus.items[0]);
    unsetenv("FAKE_NVML_UNSUPPORTED");
    assert_nothing_is_known(&gpus.items[1]);
    assert_nothing_is_known(NULL);
    ck_assert_ptr_null(sb_gpus_find(&gpus, ""));

    setenv("FAKE_NVML_ZEROES", "1", 1);
    for (enum sb_gpu_reading i = 0; i <= SB_GPU_LAST_IN_INVENTORY; i++) {
        bool counts_events =
            i == SB_GPU_ECC_CORRECTED || i == SB_GPU_ECC_UNCORRECTED || i == SB_GPU_PCIE_REPLAYS;
        ck_assert_msg(!isnan(sb_gpu_read(gpus.items, i)) == counts_events, "%s",
                      sb_gpu_reading_name(i));
    }
    sb_gpus_release(&gpus);
}
END_TEST

START_TEST(a_missing_symbol_costs_only_its_field)
{
    setenv("FAKE_NVML_MISSING",
           "nvmlDeviceGetName,nvmlDeviceGetPowerUsage,nvmlSystemGetDriverVersion,nvmlShutdown", 1);
    struct sb_gpus gpus = open_fake("1");
    ck_assert_str_eq(gpus.items->name, "");
    ck_assert_str_eq(gpus.driver_version, "");
    ck_assert_double_nan(sb_gpu_read(gpus.items, SB_GPU_POWER_W));
    ck_assert_double_eq(sb_gpu_read(gpus.items, SB_GPU_POWER_LIMIT_W), 650);
    sb_gpus_release(&gpus);
}
END_TEST

START_TEST(an_absent_nvml_differs_from_a_broken_one)
{
    static const struct {
        const char *variable, *value, *message;
        enum sb_error_kind kind;
    } rows[] = {
        {"SIMBENCH_NVML", "./none.so", "NVML is not installed", SB_ERROR_UNSUPPORTED},
        {"FAKE_NVML_INIT", "9", "driver is not loaded", SB_ERROR_UNSUPPORTED},
        {"FAKE_NVML_INIT", "18", "version mismatch", SB_ERROR_SYSTEM},
        {"FAKE_NVML_MISSING", "nvmlInit_v2", "cannot start", SB_ERROR_SYSTEM},
        {"FAKE_NVML_MISSING", "nvmlDeviceGetCount_v2", "cannot count", SB_ERROR_SYSTEM},
    };
    struct sb_gpus gpus;
    struct sb_error error;
    sb_test_fake_nvml("1");
    setenv(rows[_i].variable, rows[_i].value, 1);
    ck_assert(!sb_gpus_open(&gpus, &error));
    ck_assert_int_eq(error.kind, rows[_i].kind);
    assert_contains(error.message, rows[_i].message);
    ck_assert_ptr_null(sb_gpus_find(&gpus, FAKE_SLICE_UUID(0)));
    sb_gpus_release(&gpus);
}
END_TEST

START_TEST(idleness_is_not_throttling)
{
    struct sb_gpus gpus = open_fake("1");
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    uint64_t reasons;
    setenv("FAKE_NVML_THROTTLE", "0x3", 1);
    ck_assert(sb_gpu_throttle(gpus.items, &reasons) && reasons == 0);
    setenv("FAKE_NVML_THROTTLE", "0x1045", 1);
    setenv("FAKE_NVML_MISSING", "nvmlDeviceGetCurrentClocksEventReasons", 1);
    ck_assert(sb_gpu_throttle(gpus.items, &reasons));
    sb_gpu_throttle_names(reasons, &names, &arena);
    ck_assert_uint_eq(names.count, 3);
    ck_assert_str_eq(names.items[0], "sw_power_cap");
    ck_assert_str_eq(names.items[1], "hw_thermal");
    ck_assert_str_eq(names.items[2], "other_0x1000");
    sb_arena_release(&arena);
    sb_gpus_release(&gpus);
}
END_TEST

START_TEST(a_long_list_of_processes_is_whole)
{
    struct sb_gpus gpus = open_fake("2");
    struct sb_arena arena = {0};
    struct sb_gpu_process *list;
    size_t count;
    setenv("FAKE_NVML_BUSY", "1", 1);
    setenv("FAKE_NVML_PROCESSES", "100", 1);
    ck_assert(sb_gpu_processes(&gpus.items[0], &list, &count, &arena) && count == 0);
    ck_assert(sb_gpu_processes(&gpus.items[1], &list, &count, &arena) && count == 100);
    ck_assert(list[99].pid == 4341 && list[99].memory_bytes == 0x1p20);

    setenv("FAKE_NVML_MISSING", "nvmlDeviceGetComputeRunningProcesses_v2", 1);
    setenv("FAKE_NVML_UNSUPPORTED", "nvmlDeviceGetMemoryInfo", 1);
    ck_assert(sb_gpu_processes(&gpus.items[1], &list, &count, &arena) && count == 100);
    ck_assert_double_nan(list[0].memory_bytes);
    sb_arena_release(&arena);
    sb_gpus_release(&gpus);
}
END_TEST

static const struct {
    const char *names, *lost, *devices, *order;
    size_t count;
    const char *visible; /* y, n or ? for each GPU, by PCI address */
} visibility[] = {
    {"A", "", NULL, NULL, 3, "yyy"},
    {"A", "", "", NULL, 0, "nnn"},
    {"A", "", "-1", NULL, 0, "nnn"},
    {"A", "", "0", NULL, 1, "ynn"},
    {"A", "", "2, 1", NULL, 2, "nyy"},
    {"A", "", "0,1,1", NULL, 0, "nnn"},
    {"A", "", "0,3,1", NULL, 1, "ynn"},
    {"A", "", "4294967296", NULL, 0, "nnn"},
    {"A", "", FAKE_UUID(2) ",GPU-0000", NULL, 2, "yny"},
    {"A", "", "GPU-0", NULL, 0, "nnn"},
    {"A", "", FAKE_SLICE_UUID(1), NULL, 1, "nyn"},
    {"A", "0", NULL, NULL, 2, "nyy"},
    {"A", "0", "0", NULL, 1, "nyn"},
    {"A", "0", "2", NULL, 0, "nnn"},
    {"A,B", "", "0", NULL, 1, "???"},
    {"A,B", "", "0", "PCI_BUS_ID", 1, "ynn"},
    {"A,B", "", "2,1,0", NULL, 3, "yyy"},
    {"A,B", "", FAKE_UUID(1), NULL, 1, "nyn"},
};

START_TEST(cuda_visible_devices_is_read_as_cuda_reads_it)
{
    setenv("FAKE_NVML_REVERSE", "1", 1);
    setenv("FAKE_NVML_MIG", "1", 1);
    setenv("FAKE_NVML_NAMES", visibility[_i].names, 1);
    setenv("FAKE_NVML_LOST", visibility[_i].lost, 1);
    struct sb_gpus gpus = open_fake("3");
    enum sb_answer visible[3];
    ck_assert_uint_eq(sb_gpus_visible(&gpus, visibility[_i].devices, visibility[_i].order, visible),
                      visibility[_i].count);
    static const char letters[] = {[SB_UNKNOWN] = '?', [SB_NO] = 'n', [SB_YES] = 'y'};
    char found[] = {letters[visible[2]], letters[visible[1]], letters[visible[0]], '\0'};
    ck_assert_str_eq(found, visibility[_i].visible);
    sb_gpus_release(&gpus);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, each_reading_asks_for_its_own_field);
    tcase_add_test(tests, a_reversed_list_is_joined_by_uuid);
    tcase_add_test(tests, a_mig_slice_gives_its_card);
    tcase_add_test(tests, not_available_is_never_zero);
    tcase_add_test(tests, a_missing_symbol_costs_only_its_field);
    tcase_add_loop_test(tests, an_absent_nvml_differs_from_a_broken_one, 0, 5);
    tcase_add_test(tests, idleness_is_not_throttling);
    tcase_add_test(tests, a_long_list_of_processes_is_whole);
    tcase_add_loop_test(tests, cuda_visible_devices_is_read_as_cuda_reads_it, 0,
                        SB_COUNT(visibility));
}
