#include <math.h>

#include "base/embedded.h"
#include "host/platform.h"
#include "host/sysfs.h"
#include "tests/support/suite.h"

#define NANO(module, suffix) "nvidia,p3768-0000+" module suffix " nvidia," module " nvidia,tegra234"

static const struct device {
    const char *platform;
    double gb_per_s;
    const char *gpu, *board;
    int intel_model;
    const char *cpu;
} devices[] = {
    {"H100_SXM", 3352.3, .gpu = "NVIDIA H100 80GB HBM3"},
    {"H100_PCIE", 2039, .gpu = "NVIDIA H100 PCIe"},
    {"H100_NVL", 3939, .gpu = "NVIDIA H100 NVL"},
    {"H100", NAN, .gpu = "NVIDIA H100 80GB HBM3 MIG 1g.10gb"},
    {"H100", NAN, .gpu = "NVIDIA H100"},
    {"H200_SXM", 4814.3, .gpu = "NVIDIA H200"},
    {"H200_NVL", 4814.3, .gpu = "NVIDIA H200 NVL"},
    {"H200", NAN, .gpu = "NVIDIA H200 MIG 1g.18gb"},
    {"A100_SXM_40GB", 1555, .gpu = "A100-SXM4-40GB"},
    {"A100_PCIE_40GB", 1555, .gpu = "NVIDIA A100-PCIE-40GB"},
    {"A100_SXM_80GB", 2039, .gpu = "NVIDIA A100-SXM4-80GB"},
    {"A100_PCIE_80GB", 1935, .gpu = "NVIDIA A100 80GB PCIe"},
    {"A100", NAN, .gpu = "NVIDIA A100-SXM4-40GB MIG 3g.20gb"},
    {"UNKNOWN", NAN, .gpu = "NVIDIA GH200 480GB"},
    {"UNKNOWN", NAN, .gpu = "NVIDIA H20"},
    {"UNKNOWN", NAN, .gpu = "NVIDIA RTX A1000"},
    {"UNKNOWN", NAN, .gpu = ""},
    {"DGX_SPARK", 273, .gpu = "NVIDIA GB10"},
    {"DGX_SPARK", 273, .board = "NVIDIA_DGX_Spark"},
    {"JETSON_AGX_ORIN", 204.8, .gpu = "Orin", .board = NANO("p3701-0005", "")},
    {"JETSON_ORIN_NX", 102.4, .gpu = "Orin (nvgpu)", .board = NANO("p3767-0000", "-super")},
    {"JETSON_ORIN_NANO_8GB", 68.3, .board = NANO("p3767-0005", "")},
    {"JETSON_ORIN_NANO_8GB_SUPER", 102.4, .board = NANO("p3767-0005", "-super")},
    {"JETSON_ORIN_NANO_4GB", 34.1, .board = NANO("p3767-0004", "")},
    {"JETSON_ORIN_NANO_4GB_SUPER", 51.2, .board = NANO("p3767-0004", "-super")},
    {"JETSON_ORIN_EMULATED", NAN, .board = NANO("p3701-0000", "-as-p3767-0004")},
    {"JETSON_ORIN", NAN, .gpu = "Orin", .board = "nvidia,tegra234"},
    /* A card in a known host gets none of the host's figures. */
    {"UNKNOWN", NAN, .gpu = "NVIDIA RTX A6000", .board = NANO("p3701-0005", "")},
    {"UNKNOWN", NAN, .gpu = "NVIDIA GeForce RTX 4090", .intel_model = 189},
    {"INTEL_RAPTOR_LAKE_DDR5_5600", 89.6, .intel_model = 183,
     .cpu = "13th Gen Intel(R) Core(TM) i9-13900K"},
    {"INTEL_RAPTOR_LAKE_DDR5_4800", 76.8, .intel_model = 191, .cpu = "Intel(R) Core(TM) i5-14400F"},
    {"INTEL_RAPTOR_LAKE_MOBILE", 102.4, .intel_model = 186,
     .cpu = "13th Gen Intel(R) Core(TM) i7-1360P"},
    {"INTEL_RAPTOR_LAKE", NAN, .intel_model = 183, .cpu = "Intel(R) Xeon(R) E E-2488"},
    {"INTEL_METEOR_LAKE_H_U", 119.5, .intel_model = 170, .cpu = "Intel(R) Core(TM) Ultra 7 155H"},
    {"INTEL_METEOR_LAKE", NAN, .intel_model = 170, .cpu = "Intel(R) Core(TM) Ultra 7 164U"},
    {"INTEL_ARROW_LAKE_S_HX", 102.4, .intel_model = 198, .cpu = "Intel(R) Core(TM) Ultra 9 285K"},
    {"INTEL_ARROW_LAKE_H_U", 134.4, .intel_model = 197, .cpu = "Intel(R) Core(TM) Ultra 9 285H"},
    {"INTEL_ARROW_LAKE", NAN, .intel_model = 198, .cpu = "Intel(R) Core(TM) Ultra 7 270K Plus"},
    {"INTEL_LUNAR_LAKE", 136.5, .intel_model = 189, .cpu = "Intel(R) Core(TM) Ultra 7 258V"},
    {"UNKNOWN", NAN, .intel_model = 143, .cpu = "Intel(R) Xeon(R) Platinum 8480C"},
    {"UNKNOWN", NAN, .gpu = NULL},
    /* Claimed by two families. */
    {"UNKNOWN", NAN, .board = "NVIDIA_DGX_Spark", .intel_model = 189},
};

START_TEST(a_device_gets_its_own_ceiling_or_none)
{
    const struct device *device = &devices[_i];
    struct sb_arena arena = {0};
    cJSON *platform = sb_platform_detect(&(struct sb_device_identity){
        .gpu_name = device->gpu,
        .cpu_vendor = "GenuineIntel",
        .cpu_family = 6,
        .cpu_model = device->intel_model,
        .cpu_name = device->cpu,
        .board = sb_sysfs_split(device->board, " ", &arena),
    });
    double ceiling = sb_platform_ceiling(platform, "memory_gb_per_s");
    ck_assert_str_eq(sb_platform_name(platform), device->platform);
    ck_assert_msg(isnan(device->gb_per_s) ? isnan(ceiling) : ceiling == device->gb_per_s,
                  "%s has %g", device->platform, ceiling);
    cJSON_Delete(platform);
    sb_arena_release(&arena);
}
END_TEST

/* So a new file cannot land without an example, nor one that does not parse. */
START_TEST(every_variant_has_a_row_above)
{
    size_t variants = 0;
    for (const struct sb_embedded_file *file = sb_embedded_files; file->path; file++) {
        if (!sb_string_starts_with(file->path, "platforms/"))
            continue;
        struct sb_error error;
        cJSON *family = sb_json_parse(file->path, file->text, file->length, &error);
        ck_assert_msg(family, "%s", error.message);
        SB_JSON_EACH (variant, sb_json_get(family, "variants")) {
            size_t i = 0;
            const char *name = sb_platform_name(variant);
            while (i < SB_COUNT(devices) && strcmp(devices[i].platform, name) != 0)
                i++;
            ck_assert_msg(i < SB_COUNT(devices), "no test has a device for %s", name);
            variants++;
        }
        cJSON_Delete(family);
    }
    ck_assert_uint_gt(variants, 0);
}
END_TEST

START_TEST(another_vendor_with_the_same_numbers_is_unknown)
{
    ck_assert_ptr_null(sb_platform_detect(&(struct sb_device_identity){
        .cpu_vendor = "CentaurHauls", .cpu_family = 6, .cpu_model = 189}));
}
END_TEST

/* What real cards report, and the rate that their makers state. */
static const struct card {
    const char *name;
    struct sb_gpu_memory memory;
    double stated_gb_per_s;
    bool is_derived;
} cards[] = {
    {"NVIDIA A800-SXM4-80GB", {80e9, 5120, 1593}, 2039, true},   /* HBM2e, as an A100's */
    {"NVIDIA GH200 120GB", {96e9, 6144, 2619}, 4000, true},      /* HBM3 */
    {"NVIDIA B200", {180e9, 7680, 3996}, 7700, true},            /* HBM3e */
    {"NVIDIA L40S", {48e9, 384, 9001}, 864, true},               /* GDDR6 */
    {"NVIDIA GeForce RTX 4090", {24e9, 384, 10501}, 1008, true}, /* GDDR6X */
    {"NVIDIA GeForce RTX 5090", {32e9, 512, 14001}, 1792, true}, /* GDDR7 */
    {"NVIDIA H100 of a later kind", {80e9, 5120, 2619}, 3350, true},
    /* A file comes first. This clock is the pins' whole rate, and would give twice as much. */
    {"NVIDIA GB10", {128e9, 256, 8533}, 273, false},
    {"NVIDIA H200", {141e9, 6144, 3201}, 4800, false},
    {"NVIDIA B200 MIG 1g.23gb", {180e9, 7680, 3996}, NAN, false},
    {"NVIDIA H200 MIG 1g.18gb", {141e9, 6016, 3201}, NAN, false},
    {"A GPU on the host's memory", {NAN, 256, 8533}, NAN, false},
    {"NVIDIA L40S", {48e9, 0, 9001}, NAN, false},
    {"NVIDIA L40S", {48e9, 384, NAN}, NAN, false},
};

START_TEST(a_whole_card_that_no_file_lists_gets_a_derived_ceiling_and_no_floor)
{
    const struct card *card = &cards[_i];
    cJSON *platform =
        sb_platform_detect(&(struct sb_device_identity){card->name, .gpu_memory = card->memory});
    cJSON *floors = sb_platform_floors(card->name);
    double ceiling = sb_platform_ceiling(platform, "memory_gb_per_s");
    if (isnan(card->stated_gb_per_s))
        ck_assert_double_nan(ceiling);
    else
        ck_assert_double_eq_tol(ceiling / card->stated_gb_per_s, 1, 0.006);
    ck_assert_int_eq(sb_platform_is_derived(platform, "memory_gb_per_s"), card->is_derived);
    ck_assert(!card->is_derived || !sb_json_first(sb_json_get(floors, "floors")));
    cJSON_Delete(platform);
    cJSON_Delete(floors);
}
END_TEST

START_TEST(the_identity_comes_from_proc_and_sys)
{
    static const char compatible[] = "nvidia,p3701-0000\0nvidia,tegra234";
    struct sb_arena arena = {0};
    struct sb_device_identity identity = sb_host_identity(".", &arena);
    ck_assert(!identity.cpu_vendor && !identity.cpu_model && !identity.board.count);

    sb_test_write("proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\n"
                                  "model name\t: Some CPU \nmodel\t\t: 183\n\nmodel\t\t: 1\n");
    sb_test_write_bytes("sys/firmware/devicetree/base/compatible", compatible, sizeof compatible);
    sb_test_write("sys/class/dmi/id/product_name", "Some Box\n");
    identity = sb_host_identity(".", &arena);
    ck_assert_str_eq(identity.cpu_vendor, "GenuineIntel");
    ck_assert_str_eq(identity.cpu_name, "Some CPU");
    ck_assert(identity.cpu_family == 6 && identity.cpu_model == 183);
    ck_assert_uint_eq(identity.board.count, 3);
    ck_assert_str_eq(identity.board.items[1], "nvidia,tegra234");
    ck_assert_str_eq(identity.board.items[2], "Some Box");
    sb_arena_release(&arena);
}
END_TEST

/* Drivers give several of these GPUs one name. */
START_TEST(an_intel_gpu_is_known_by_its_pci_id)
{
    static const char *const names[][2] = {
        {"8086:64a0", "INTEL_LUNAR_LAKE"}, {"8086:7d55", "INTEL_METEOR_LAKE"},
        {"8086:7d51", "INTEL_ARROW_LAKE"}, {"8086:a7ad", "INTEL_RAPTOR_LAKE"},
        {"8086:e20b", "UNKNOWN"},          {"", "UNKNOWN"}};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        cJSON *platform = sb_platform_detect(
            &(struct sb_device_identity){"Intel(R) Arc(TM) Graphics", .gpu_pci_id = names[i][0]});
        ck_assert_str_eq(sb_platform_name(platform), names[i][1]);
        cJSON_Delete(platform);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, an_intel_gpu_is_known_by_its_pci_id);
    tcase_add_loop_test(tests, a_device_gets_its_own_ceiling_or_none, 0, SB_COUNT(devices));
    tcase_add_test(tests, every_variant_has_a_row_above);
    tcase_add_test(tests, another_vendor_with_the_same_numbers_is_unknown);
    tcase_add_loop_test(tests, a_whole_card_that_no_file_lists_gets_a_derived_ceiling_and_no_floor,
                        0, SB_COUNT(cards));
    tcase_add_test(tests, the_identity_comes_from_proc_and_sys);
}
