/* The parts of `storage`: the order of reads, the file's contents, the ring, and the contract. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/support/bench.h"
#include "workloads/storage/sidecar.h"
#include "workloads/storage/trial.h"

enum {
    PAGE = SB_STORAGE_PAGE_BYTES,
    MOST_BLOCKS = 300,
    FILE_BYTES = 5 << 20, /* more than two uploads */
};

static struct sb_error error;

START_TEST(no_block_comes_twice_in_a_lap)
{
    uint64_t state = (uint64_t)_i + 1, offsets[MOST_BLOCKS];
    for (uint64_t blocks = 1; blocks <= MOST_BLOCKS; blocks++) {
        struct sb_storage_order order = {blocks * PAGE, .seed = sb_test_random(&state)};
        bool seen[MOST_BLOCKS] = {0}, right = true;
        for (uint64_t left = blocks; left;) {
            size_t count = 1 + sb_test_random(&state) % left;
            sb_storage_order_next(&order, PAGE, _i, offsets, count);
            for (size_t i = 0; i < count; i++, left--) {
                uint64_t block = offsets[i] / PAGE;
                right &= offsets[i] % PAGE == 0 && block < blocks && !seen[block % blocks] &&
                         (_i || block == blocks - left);
                seen[block % blocks] = true;
            }
        }
        sb_storage_order_next(&order, PAGE, _i, offsets, 1);
        ck_assert(right && order.position_bytes == PAGE && offsets[0] < blocks * PAGE);
    }
}
END_TEST

START_TEST(random_reads_spread_evenly_over_a_huge_file)
{
    uint64_t offsets[4000], file_bytes = (uint64_t)3 << 48;
    size_t quarters[4] = {0};
    sb_storage_order_next(&(struct sb_storage_order){file_bytes, .seed = 1}, PAGE, true, offsets,
                          SB_COUNT(offsets));
    for (size_t i = 0; i < SB_COUNT(offsets); i++)
        quarters[offsets[i] / (file_bytes / 4)]++;
    for (size_t i = 0; i < SB_COUNT(quarters); i++)
        ck_assert(quarters[i] > 850 && quarters[i] < 1150);
}
END_TEST

START_TEST(any_wrong_bit_is_found_and_placed)
{
    static uint64_t words[PAGE / 4];
    const struct sb_storage_wishes wishes = {.size_bytes = (uint64_t)1 << 40, .seed = 7};
    uint64_t offset = (uint64_t)_i << 32;
    unsigned char *bytes = (unsigned char *)words;
    sb_storage_fill(&wishes, offset, words, sizeof words);
    ck_assert(sb_storage_compare(&wishes, offset, words, sizeof words, &error));
    ck_assert(!sb_storage_compare(&wishes, offset + ((uint64_t)1 << 35), words, PAGE, &error));
    size_t placed = 0;
    for (size_t i = 0; i < sizeof words; i++) {
        char place[64];
        snprintf(place, sizeof place, "byte %ju of", (uintmax_t)(offset + i));
        bytes[i] ^= (unsigned char)(1U << i % 8);
        placed += !sb_storage_compare(&wishes, offset, words, sizeof words, &error) &&
                  strstr(error.message, place);
        bytes[i] ^= (unsigned char)(1U << i % 8);
    }
    ck_assert_uint_eq(placed, sizeof words);
}
END_TEST

/* Loads through host memory into the CPU's buffer, as it would into a GPU's. */
static void load_staged(struct sb_storage_ring *ring, const struct simrt_buffer *target,
                        char *relay)
{
    static uint64_t memory[FILE_BYTES / sizeof(uint64_t)], offsets[FILE_BYTES / PAGE];
    const struct sb_storage_wishes wishes = {.size_bytes = FILE_BYTES};
    double seconds = 0;
    sb_storage_fill(&wishes, 0, memory, FILE_BYTES);
    sb_test_write_bytes("file", memory, FILE_BYTES);
    memset(memory, 0, FILE_BYTES);
    sb_storage_order_next(&(struct sb_storage_order){FILE_BYTES, .seed = 1}, PAGE, true, offsets,
                          SB_COUNT(offsets));
    const struct sb_storage_load load = {open("file", O_RDONLY),
                                         offsets,
                                         SB_COUNT(offsets),
                                         PAGE,
                                         relay ? 1 : 32,
                                         (char *)memory,
                                         target,
                                         relay};
    ck_assert_msg(sb_storage_ring_load(ring, &load, &seconds, &error), "%s", error.message);
    for (size_t i = 0; i < load.count; i++)
        ck_assert(
            sb_storage_compare(&wishes, offsets[i], (char *)target->data + i * PAGE, PAGE, &error));

    ck_assert_int_eq(truncate("file", FILE_BYTES - 100), 0);
    ck_assert(!sb_storage_ring_load(ring, &load, &seconds, &error));
    ck_assert_int_eq(error.kind, SB_ERROR_EVIDENCE);
    ck_assert_str_eq(error.message, "the file ends before byte 5242780");

    close(load.fd);
    ck_assert(!sb_storage_ring_load(ring, &load, &seconds, &error));
    ck_assert_int_eq(error.kind, SB_ERROR_SYSTEM);
}

START_TEST(a_load_reaches_the_target_whole_or_says_why_not)
{
    struct sb_device device = {.choice = {SIMRT_CPU}};
    struct simrt_buffer target = {0};
    ck_assert(sb_device_open(&device, 1, &error));
    ck_assert(simrt_buffer_allocate(&target, device.engine, FILE_BYTES, &device.fault));
    struct sb_storage_ring *ring = sb_storage_ring_open(&error);
    if (ring)
        load_staged(ring, &target, _i ? (char[2 * PAGE]){0} : NULL);
    else
        ck_assert(error.kind == SB_ERROR_UNSUPPORTED && strstr(error.message, "io_uring"));
    sb_storage_ring_close(ring);
    simrt_buffer_release(&target);
    sb_device_release(&device);
}
END_TEST

START_TEST(a_staged_row_is_checked_in_the_devices_memory)
{
    const struct sb_storage_wishes wishes = {"file", .size_bytes = FILE_BYTES};
    struct sb_device device = {.choice = {SIMRT_CPU}};
    struct sb_storage_file file;
    struct sb_storage_outcome outcome;
    ck_assert(sb_device_open(&device, 1, &error));
    struct sb_storage_ring *ring = sb_storage_ring_open(&error);
    struct sb_storage_trial trial = {&device, &file, ring,
                                     .sampling = &(struct sb_sampling){.max_time_s = 0.001}};
    if (sb_storage_file_locate(&file, &wishes, &error) && ring &&
        sb_storage_file_prepare(&file, PAGE, &error)) {
        const struct sb_storage_shape shape = {64 << 10, .random = true, .depth = 16};
        ck_assert(sb_storage_trial_open(&trial, true, &error));
        ck_assert(sb_storage_trial_measure(&trial, &shape, &outcome, &error));
        ck_assert_msg(outcome.timing.passed, "%s", outcome.timing.failure.message);
        ck_assert(sb_storage_compare(&wishes, trial.offsets[0], trial.target.data, PAGE, &error));
    } else {
        ck_assert_int_eq(error.kind, SB_ERROR_UNSUPPORTED);
    }
    sb_storage_ring_close(ring);
    sb_storage_trial_release(&trial);
    sb_storage_file_release(&file);
    sb_device_release(&device);
}
END_TEST

static const struct {
    bool require_nvme;
    enum sb_drive_kind kind;
    uint64_t size_bytes;
    const char *cause;
} sidecars[] = {
    {true, SB_DRIVE_NVME, 1 << 30, NULL},
    {true, SB_DRIVE_VIRTUAL, 1 << 30, "/device/kind"},
    {false, SB_DRIVE_NVME, 1 << 30, "/result_scope"},
    {true, SB_DRIVE_NVME, 1 << 29, "/file/size_bytes"},
    {true, SB_DRIVE_NVME, 0, "storage.json"},
};

START_TEST(the_contract_holds_the_sidecar_to_what_was_asked)
{
    struct bench bench;
    const struct sb_storage_wishes wishes = {"file", sidecars[_i].size_bytes,
                                             .require_nvme = sidecars[_i].require_nvme};
    const struct sb_storage_file file = {
        &wishes, .mount = {"/", "ext4", .drive = {.kind = sidecars[_i].kind}}, .probe_bytes = PAGE};
    bench_prepare(&bench, "storage path=file require_nvme=true");
    ck_assert(sb_folder_create("work", &error));
    ck_assert(!wishes.size_bytes || sb_storage_sidecar_write("work/storage.json", &file, &error));
    struct sb_judgement judgement = bench_judge(&bench, &bench.results);
    const char *about_sidecar = NULL;
    for (size_t i = 0; i < judgement.violation_count; i++)
        if (strcmp(judgement.violations[i].artifact, "storage.json") == 0)
            about_sidecar = judgement.violations[i].message;
    ck_assert_int_eq(about_sidecar != NULL, sidecars[_i].cause != NULL);
    if (about_sidecar && wishes.size_bytes)
        assert_contains(about_sidecar, sidecars[_i].cause);
    sb_judgement_release(&judgement);
    bench_release(&bench);
}
END_TEST

START_TEST(the_contract_asks_for_each_of_48_coordinates)
{
    struct bench bench;
    bench_prepare(&bench, "storage path=/absent/file sidecar=/case/work/where.json");
    cJSON *description = sb_workload_describe(bench.workload, bench.params);
    const cJSON *rows = sb_json_first(sb_json_get(description, "artifacts"));
    int combinations = 1;
    SB_JSON_EACH (name, sb_json_get(rows, "unique"))
        combinations *= cJSON_GetArraySize(
            sb_json_get(sb_json_get(sb_json_get(rows, "columns"), name->valuestring), "allowed"));
    ck_assert_int_eq(combinations, 48);
    ck_assert_double_eq(sb_json_get_number(rows, "rows"), 48);
    ck_assert_str_eq(sb_json_get_text(rows->next, "path"), "where.json");
    cJSON_Delete(description);
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, no_block_comes_twice_in_a_lap, 0, 2);
    tcase_add_test(tests, random_reads_spread_evenly_over_a_huge_file);
    tcase_add_loop_test(tests, any_wrong_bit_is_found_and_placed, 0, 2);
    tcase_add_loop_test(tests, a_load_reaches_the_target_whole_or_says_why_not, 0, 2);
    tcase_add_test(tests, a_staged_row_is_checked_in_the_devices_memory);
    tcase_add_test(tests, the_contract_asks_for_each_of_48_coordinates);
    tcase_add_loop_test(tests, the_contract_holds_the_sidecar_to_what_was_asked, 0,
                        SB_COUNT(sidecars));
}
