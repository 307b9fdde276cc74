/* What `policy` makes of made-up rows of `visibility` and `access`. */
#include "base/embedded.h"
#include "tests/support/suite.h"
#include "workloads/sharing/policy_choice.h"
#include "workloads/sharing/sharing.h"

static cJSON *cells, *rates;
static struct sb_text left_out;

static cJSON *add_cell(const char *policy, const char *classification, const char *expected)
{
    cJSON *row = sb_json_add_object(cells, NULL);
    sb_json_add_string(row, "direction", "cpu_to_gpu");
    sb_json_add_string(row, "binding", "usm_host");
    sb_json_add_string(row, "policy", policy);
    sb_json_add_string(row, "classification", classification);
    sb_json_add_string(row, "expected", expected);
    return row;
}

static cJSON *add_rate(const char *operation, const char *policy)
{
    cJSON *row = sb_json_add_object(rates, NULL);
    sb_json_add_string(row, "binding", "usm_host");
    sb_json_add_string(row, "operation", operation);
    sb_json_add_string(row, "policy", policy);
    return row;
}

static void add_policy(const char *operation, const char *policy, const char *expected,
                       double gb_per_s)
{
    add_cell(policy, "PASS_IMMEDIATE", expected);
    sb_json_add_number(add_rate(operation, policy), "gb_per_s", gb_per_s);
}

static void begin(void)
{
    cells = sb_json_array();
    rates = sb_json_array();
    sb_json_add_string(add_cell("control", "FAIL_STABLE", "fail"), "check", "passed");
}

static struct sb_policy_choice choose(bool lacks_atomics, bool needs_guarantee)
{
    const struct sb_policy_findings found = {sb_backend_of(SIMRT_OPENCL), true, lacks_atomics,
                                             cells, rates};
    sb_text_truncate(&left_out, 0);
    return sb_policy_choose(&found, SB_CPU_TO_GPU, needs_guarantee, &left_out);
}

START_TEST(a_pair_that_never_ran_is_named_only_if_both_sides_are_guaranteed)
{
    begin();
    add_policy("cpu_write", "plain", "pass", 10);
    add_policy("cpu_write", "non_temporal", "pass", 40);
    add_policy("gpu_read", "load.acquire", "pass", 1);
    add_policy("gpu_read", "load.relaxed", "pass", 10);
    struct sb_policy_choice safe = choose(false, true), fast = choose(false, false);
    ck_assert(safe.binding == SIMRT_USM_HOST && safe.write == SB_NON_TEMPORAL &&
              safe.read == SB_CL_LOAD_ACQUIRE);
    ck_assert(fast.write == SB_PLAIN && fast.read == SB_CL_LOAD_RELAXED);
    ck_assert_double_eq_tol(fast.gb_per_s, 5, 1e-9);
    ck_assert(!strstr(left_out.data, "usm_host"));
}
END_TEST

START_TEST(the_cpu_may_write_with_one_policy_and_read_with_another)
{
    begin();
    add_policy("cpu_write", "plain", "pass", 10);
    add_policy("cpu_write", "non_temporal", "pass", 40);
    add_policy("cpu_read", "plain", "pass", 40);
    add_policy("cpu_read", "non_temporal", "pass", 20);
    for (cJSON *row = cells->child; row; row = row->next)
        sb_json_replace_text(cJSON_GetObjectItem(row, "direction"), "cpu_to_cpu");
    const struct sb_policy_findings found = {sb_backend_of(SIMRT_OPENCL), .cells = cells,
                                             .rates = rates};
    struct sb_policy_choice best = sb_policy_choose(&found, SB_CPU_TO_CPU, true, &left_out);
    ck_assert(best.write == SB_NON_TEMPORAL && best.read == SB_PLAIN);
}
END_TEST

START_TEST(without_atomics_the_cpus_policies_go_with_volatile_and_nothing_is_guaranteed)
{
    begin();
    add_policy("cpu_write", "plain", "pass", 10);
    add_policy("cpu_write", "non_temporal", "pass", 40);
    add_policy("gpu_read", "load.volatile", "any", 10);
    struct sb_policy_choice best = choose(true, false);
    ck_assert(best.write == SB_NON_TEMPORAL && best.read == SB_CL_LOAD_VOLATILE);
    ck_assert_double_eq(choose(true, true).gb_per_s, 0);
    assert_contains(left_out.data, "usm_host: the memory model does not promise what was seen");
}
END_TEST

START_TEST(a_binding_that_is_left_out_says_why)
{
    begin();
    cJSON *cell = add_cell("plain", "PASS_IMMEDIATE", "pass");
    sb_json_add_string(add_rate("cpu_write", "plain"), "reason", "no room");
    ck_assert_double_eq(choose(false, false).gb_per_s, 0);
    assert_contains(left_out.data, "usm_host: no room | usm_shared: ");
    assert_contains(left_out.data, "svm_coarse: its mapping");
    sb_json_replace_text(cJSON_GetObjectItem(cell, "classification"), "FAIL_STABLE");
    choose(false, false);
    assert_contains(left_out.data, "usm_host: its reader saw stale data");
    sb_json_add_string(cell, "reason", "no flag came");
    choose(false, false);
    assert_contains(left_out.data, "usm_host: no flag came");
}
END_TEST

static double try_default(const char *binding, const char *write, const char *read)
{
    const struct sb_policy_findings found = {sb_backend_of(SIMRT_OPENCL), true, false, cells,
                                             rates};
    cJSON *stated = sb_json_object();
    sb_json_add_string(stated, "binding", binding);
    sb_json_add_string(stated, "write_policy", write);
    sb_json_add_string(stated, "read_policy", read);
    double gb_per_s = sb_policy_try_default(&found, SB_CPU_TO_GPU, stated);
    cJSON_Delete(stated);
    return gb_per_s;
}

START_TEST(a_default_has_its_own_rate_and_only_if_it_is_guaranteed_here)
{
    begin();
    add_policy("cpu_write", "plain", "pass", 10);
    add_policy("cpu_write", "non_temporal", "pass", 40);
    add_policy("gpu_read", "load.acquire", "pass", 10);
    add_policy("gpu_read", "load.volatile", "any", 10);
    ck_assert_double_eq_tol(try_default("usm_host", "plain", "load.acquire"), 5, 1e-9);
    ck_assert_double_eq_tol(try_default("usm_host", "non_temporal", "load.acquire"), 8, 1e-9);
    ck_assert_double_eq(try_default("usm_host", "plain", "load.volatile"), 0);
    ck_assert_double_eq(try_default("usm_shared", "plain", "load.acquire"), 0);
    add_cell("non_temporal", "FAIL_STABLE", "pass");
    ck_assert_double_eq(try_default("usm_host", "non_temporal", "load.acquire"), 0);
}
END_TEST

START_TEST(a_default_is_for_its_own_card_back_end_and_direction_alone)
{
    static const char *const others[] = {"NVIDIA H100 PCIe", "NVIDIA H100 80GB HBM3 MIG 1g.10gb",
                                         "NVIDIA X1"};
    const struct sb_backend *cuda = sb_backend_of(SIMRT_CUDA);
    cJSON *platform =
        sb_platform_policies(&(struct sb_device_identity){.gpu_name = "NVIDIA H100 80GB HBM3"});
    const cJSON *policies = sb_json_get(platform, "policies");
    ck_assert_str_eq(
        sb_json_get_text(sb_policy_default(policies, cuda, SB_GPU_TO_CPU), "write_policy"),
        "st.release.sys");
    ck_assert(!sb_policy_default(policies, cuda, SB_CPU_TO_CPU) &&
              !sb_policy_default(policies, sb_backend_of(SIMRT_OPENCL), SB_GPU_TO_CPU));
    cJSON_Delete(platform);
    for (size_t i = 0; i < SB_COUNT(others); i++) {
        platform = sb_platform_policies(&(struct sb_device_identity){.gpu_name = others[i]});
        ck_assert(!sb_policy_default(sb_json_get(platform, "policies"), cuda, SB_GPU_TO_CPU));
        cJSON_Delete(platform);
    }
}
END_TEST

static unsigned place_of(const char *const *names, const cJSON *stated, const char *key)
{
    unsigned place = 0;
    while (names[place] && strcmp(names[place], sb_json_get_text(stated, key)) != 0)
        place++;
    ck_assert_msg(names[place], "there is no %s %s", key, sb_json_get_text(stated, key));
    return place;
}

static void assert_guaranteed(const cJSON *stated)
{
    const char *name = sb_json_get_text(stated, "backend");
    enum simrt_backend number = SIMRT_CPU;
    ck_assert(sb_backend_find(name, strlen(name), &number));
    const struct sb_backend *backend = sb_backend_of(number);
    struct sb_visibility_cell cell = {place_of(sb_direction_names, stated, "direction"),
                                      .binding = place_of(sb_binding_names, stated, "binding")};
    ck_assert(sb_binding_is_chosen(backend, SB_ALL_BINDINGS, cell.binding));
    for (int writes = 0; writes < 2; writes++) {
        cell.policy = place_of(sb_policy_names, stated, writes ? "write_policy" : "read_policy");
        ck_assert(sb_direction_has(backend, cell.direction, cell.policy) &&
                  sb_visibility_policy(backend, &cell, writes) == cell.policy &&
                  sb_policy_is_ordered(cell.policy) &&
                  sb_visibility_expect(&cell) == SB_EXPECT_PASS);
    }
}

START_TEST(every_default_is_one_that_the_memory_model_guarantees)
{
    size_t count = 0;
    for (const struct sb_embedded_file *file = sb_embedded_files; file->path; file++) {
        if (!sb_string_starts_with(file->path, "platforms/"))
            continue;
        cJSON *family = sb_json_parse(file->path, file->text, file->length, &(struct sb_error){0});
        SB_JSON_EACH (variant, sb_json_get(family, "variants")) {
            SB_JSON_EACH (stated, sb_json_get(variant, "policies")) {
                assert_guaranteed(stated);
                count++;
            }
        }
        cJSON_Delete(family);
    }
    ck_assert_uint_gt(count, 0);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_default_has_its_own_rate_and_only_if_it_is_guaranteed_here);
    tcase_add_test(tests, a_default_is_for_its_own_card_back_end_and_direction_alone);
    tcase_add_test(tests, every_default_is_one_that_the_memory_model_guarantees);
    tcase_add_test(tests, a_pair_that_never_ran_is_named_only_if_both_sides_are_guaranteed);
    tcase_add_test(tests, the_cpu_may_write_with_one_policy_and_read_with_another);
    tcase_add_test(tests,
                   without_atomics_the_cpus_policies_go_with_volatile_and_nothing_is_guaranteed);
    tcase_add_test(tests, a_binding_that_is_left_out_says_why);
}
