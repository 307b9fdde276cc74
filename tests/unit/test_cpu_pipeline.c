/* `pipeline` on the CPU, and the contract that holds its files. */
#define DEVICE "cpu"
#include "tests/support/pipeline_conformance.h"

/* The object, a member of it, and a value that it may not have. */
static const char *const damage[][3] = {
    {NULL, "shutdown", "\"signal\""},
    {NULL, "schema_version", "2"},
    {NULL, "steps", "0"},
    {NULL, "result_scope", "\"phase\""},
    {NULL, "processes", "{}"},
    {"ingress", "released", "1"},
    {"ingress", "published", "1"},
    {"ingress", "depth", "1"},
    {"ingress", "dropped", "1"},
    {"ingress", "high_water", "9"},
    {"inference", "answered", "1"},
    {"inference", "depth", "1"},
};

static void assert_rejected(const char *cause)
{
    struct bench series = bench;
    series.results = capture.series;
    bench_assert_rejected(&series, cause);
}

START_TEST(the_contract_rejects_a_summary_that_is_not_drained_and_clean)
{
    struct sb_error error;
    prepare_pipeline("duration=1ms envs=1");
    run_pipeline("normal", "");
    cJSON *sound = sb_json_read_file(SUMMARY, 1 << 20, &error);
    for (size_t i = 0; i < SB_COUNT(damage); i++) {
        cJSON *root = sb_json_copy(sound);
        cJSON *parent = damage[i][0] ? cJSON_GetObjectItemCaseSensitive(root, damage[i][0]) : root;
        cJSON_DeleteItemFromObjectCaseSensitive(parent, damage[i][1]);
        sb_json_add(parent, damage[i][1],
                    sb_json_parse("", damage[i][2], strlen(damage[i][2]), &error));
        ck_assert(sb_json_write_file(SUMMARY, root, SB_BUFFERED, &error));
        assert_rejected(damage[i][1]);
        cJSON_Delete(root);
    }
    cJSON_Delete(sound);
    capture_release(&capture, &bench);
}
END_TEST

START_TEST(the_contract_rejects_a_probe_with_a_rate)
{
    prepare_pipeline("duration=1ms envs=1 probe=true");
    run_pipeline("normal", "");
    sb_json_add_integer(capture.series.rows->child, "steps_per_s", 1);
    assert_rejected("steps_per_s");
    capture_release(&capture, &bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_pipeline_conformance(tests);
    tcase_add_test(tests, the_contract_rejects_a_summary_that_is_not_drained_and_clean);
    tcase_add_test(tests, the_contract_rejects_a_probe_with_a_rate);
}
