/* What `policy` makes of made-up rows of `visibility` and `access`. */
#include "tests/support/suite.h"
#include "workloads/sharing/policy_choice.h"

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

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_pair_that_never_ran_is_named_only_if_both_sides_are_guaranteed);
    tcase_add_test(tests, the_cpu_may_write_with_one_policy_and_read_with_another);
    tcase_add_test(tests,
                   without_atomics_the_cpus_policies_go_with_volatile_and_nothing_is_guaranteed);
    tcase_add_test(tests, a_binding_that_is_left_out_says_why);
}
