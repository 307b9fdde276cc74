/* Properties of manifests and plans, over seeded random manifests. */
#include "manifest/plan.h"

#include <stdlib.h>

#include "tests/support/suite.h"

enum {
    MOST_CASES = 6,
    MOST_VALUES = 3,
    MOST_REPETITIONS = 5,
    MOST_TURNS = 40,
};

struct shape {
    size_t cases;
    size_t values[MOST_CASES];
    int64_t repetitions[MOST_CASES];
};

static struct sb_manifest manifest;
static struct sb_plan plan;
static struct sb_error error;

/* Case I gives the variants cI-0, cI-1 and so on. Odd ones come from an included catalog. */
static struct shape write_manifest(uint64_t *seed)
{
    struct shape shape = {.cases = 1 + sb_test_random(seed) % MOST_CASES};
    struct sb_text text = {0};
    sb_test_write("lab/parts/base.json",
                  "{\"schema_version\": 1, \"catalog\": {\"base\": {"
                  "\"command\": [\"{repo}/x\"], \"env\": {\"A\": \"{case}\"}}}}");
    sb_text_puts(&text, "{\"schema_version\": 1, \"include\": [\"parts/base.json\"],\n"
                        "\"platforms\": {\"p\": {\"cases\": [\n");
    for (size_t i = 0; i < shape.cases; i++) {
        shape.values[i] = 1 + sb_test_random(seed) % MOST_VALUES;
        shape.repetitions[i] = 1 + (int64_t)(sb_test_random(seed) % MOST_REPETITIONS);
        sb_text_printf(
            &text,
            "%s{\"id\": \"c%zu-{v}\", %s, \"repetitions\": %d, \"matrix\": {\"v\": [%.*s]}}\n",
            i ? "," : "", i, i % 2 ? "\"use\": \"base\"" : "\"command\": [\"y\", \"{v}\"]",
            (int)shape.repetitions[i], (int)(2 * shape.values[i] - 1), "0,1,2");
    }
    sb_text_puts(&text, "]}}}");
    sb_test_write("lab/m.json", text.data);
    sb_text_release(&text);
    return shape;
}

static void load(const char *path, int64_t repetitions)
{
    sb_plan_release(&plan);
    sb_manifest_release(&manifest);
    ck_assert_msg(sb_manifest_load(&manifest, path), "%s", manifest.faults.messages.items[0]);
    struct sb_selection selection = {.profile = "smoke", .repetitions = repetitions};
    ck_assert_msg(sb_plan_build(&plan, &manifest, &selection, &error), "%s", error.message);
}

static void assert_follows(const struct sb_entry *before, const struct sb_entry *entry)
{
    ck_assert_uint_eq(entry->ordinal, before->ordinal + 1);
    if (entry->repetition != before->repetition)
        ck_assert_int_eq(entry->repetition, before->repetition + 1);
    else if (entry->repetition == 1)
        ck_assert_str_gt(entry->variant->id, before->variant->id);
}

START_TEST(each_repetition_runs_once_in_rounds)
{
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        struct shape shape = write_manifest(&seed);
        int64_t forced = round % 4 ? 0 : 3, seen[MOST_CASES][MOST_VALUES] = {{0}};
        load("lab/m.json", forced);
        ck_assert_uint_eq(plan.slices[0].entries[0].ordinal, 1);
        SB_PLAN_EACH (entry, &plan) {
            const char *id = entry->variant->id;
            ck_assert_int_eq(entry->repetition, ++seen[id[1] - '0'][id[3] - '0']);
            if (entry->ordinal > 1)
                assert_follows(entry - 1, entry);
        }
        for (size_t i = 0; i < shape.cases; i++)
            for (size_t value = 0; value < shape.values[i]; value++)
                ck_assert_int_eq(seen[i][value], forced ? forced : shape.repetitions[i]);
    }
}
END_TEST

/* Case I is named I, and needs those whose bits are set in needs[I]. */
static void load_numbered(size_t count, const uint64_t *needs, struct sb_selection selection)
{
    struct sb_text text = {0};
    sb_text_puts(&text, "{\"schema_version\": 1, \"platforms\": {\"p\": {\"cases\": [");
    for (size_t i = 0; i < count; i++) {
        const char *comma = "";
        sb_text_printf(&text, "%s{\"id\": \"%zu\", \"command\": [\"x\"], \"needs\": [",
                       i ? "," : "", i);
        for (size_t j = 0; j < count; j++) {
            if (needs[i] >> j & 1) {
                sb_text_printf(&text, "%s\"%zu\"", comma, j);
                comma = ",";
            }
        }
        sb_text_puts(&text, "]}");
    }
    sb_text_puts(&text, "]}}}");
    sb_plan_release(&plan);
    sb_manifest_release(&manifest);
    ck_assert(sb_manifest_load_text(&manifest, "m.json", &text));
    selection.profile = "smoke";
    ck_assert(sb_plan_build(&plan, &manifest, &selection, &error));
    sb_text_release(&text);
}

static size_t number_of(const struct sb_entry *entry)
{
    return (size_t)(entry->variant - entry->host->platform->variants);
}

static void assert_fair(int64_t count, int64_t rounds)
{
    int64_t follows[MOST_TURNS][MOST_TURNS] = {{0}}, lateness[MOST_TURNS] = {0}, most = 0;
    load_numbered((size_t)count, (uint64_t[MOST_TURNS]){0},
                  (struct sb_selection){.repetitions = rounds});
    SB_PLAN_EACH (entry, &plan) {
        lateness[number_of(entry)] += 2 * (((int64_t)entry->ordinal - 1) % count) + 1 - count;
        int64_t met = entry->ordinal > 1 ? ++follows[number_of(entry - 1)][number_of(entry)] : 0;
        most = met > most ? met : most;
    }
    /* Without the search, chance decides. */
    ck_assert_int_le(most, rounds / (count - 1) + (count > 32 ? 5 : 2));
    for (int64_t i = 0; i < count; i++) {
        ck_assert(count == 2 || !follows[i][i]);
        ck_assert_int_le(llabs(lateness[i]), 4 * count); /* two rounds, over all of them */
    }
}

START_TEST(no_case_is_favoured_by_its_place_or_by_the_one_before_it)
{
    uint64_t seed = 5;
    for (int64_t count = 2; count <= MOST_TURNS; count++)
        assert_fair(count, 2 + (int64_t)(sb_test_random(&seed) % 40));
    load_numbered(2, (uint64_t[2]){0}, (struct sb_selection){.repetitions = 4});
    SB_PLAN_EACH (entry, &plan)
        ck_assert_int_eq(*entry->variant->id, "01100110"[entry->ordinal - 1]);
}
END_TEST

START_TEST(what_a_case_needs_is_selected_and_has_ended_before_it_starts)
{
    enum {
        COUNT = 10,
        REPETITIONS = 3
    };
    uint64_t seed = 6;
    for (int round = 0; round < 200; round++) {
        uint64_t needs[COUNT], earlier = 0, wanted = 0, ended = 0;
        size_t start = sb_test_random(&seed) % COUNT;
        for (size_t i = 0; i < COUNT; i++) {
            size_t number = (start + 3 * i) % COUNT;
            uint64_t half = sb_test_random(&seed);
            needs[number] = earlier & half & sb_test_random(&seed);
            earlier |= UINT64_C(1) << number;
        }
        const char *glob = round % 2 ? "[0-1]" : "*";
        wanted = round % 2 ? 3 : earlier;
        for (size_t i = 0; i < (size_t)COUNT * COUNT; i++)
            wanted |= wanted >> i % COUNT & 1 ? needs[i % COUNT] : 0;
        load_numbered(COUNT, needs,
                      (struct sb_selection){.case_globs = {&glob, 1}, .repetitions = REPETITIONS});
        SB_PLAN_EACH (entry, &plan) {
            ck_assert_uint_eq(needs[number_of(entry)] & ~ended, 0);
            ended |= (uint64_t)(entry->repetition == REPETITIONS) << number_of(entry);
        }
        ck_assert_uint_eq(ended, wanted);
    }
}
END_TEST

static cJSON *describe_plan(void)
{
    cJSON *cases = sb_json_array();
    SB_PLAN_EACH (entry, &plan) {
        const struct sb_platform *platform = entry->host->platform;
        struct sb_places places = {
            platform->repo_root, platform->build_root, "/w", "/s", "sb", .port = 0};
        struct sb_resolved resolved;
        sb_entry_resolve(entry, &places, &resolved, &plan.arena, NULL);
        sb_json_add(cases, NULL, sb_resolved_describe(&resolved));
    }
    return cases;
}

START_TEST(a_snapshot_in_another_folder_gives_the_same_cases)
{
    uint64_t seed = 4;
    for (int round = 0; round < 50; round++) {
        struct sb_text snapshot = {0};
        write_manifest(&seed);
        load("lab/m.json", 0);
        cJSON *before = describe_plan();
        ck_assert(sb_manifest_snapshot(&manifest, &snapshot, &error));
        sb_test_write("elsewhere/snapshot.json", snapshot.data);
        load("elsewhere/snapshot.json", 0);
        cJSON *after = describe_plan();
        ck_assert(before->child && sb_json_equal(before, after));
        cJSON_Delete(before);
        cJSON_Delete(after);
        sb_text_release(&snapshot);
    }
}
END_TEST

static const char every_key[] =
    "{\"schema_version\":1,\"include\":[\"builtin\"],\"catalog\":{\"a\":{\"suite\":\"performance\","
    "\"command\":[\"x\",\"{work}\"],\"env\":{\"K\":\"v\"},\"cwd\":\"d\",\"timeout\":\"1h\","
    "\"setup\":\"s\",\"teardown\":[\"t\"],\"needs\":[\"w1\"],"
    "\"profiles\":[\"smoke\"],\"required\":true,\"exit_grace\":1,\"soak\":{\"duration\":5},"
    "\"requires\":{\"files\":[\"f\"],\"gpus\":1},\"thresholds\":{\"m\":{\"min\":1}},"
    "\"performance_metadata\":{\"direction\":\"a\",\"result_scope\":\"b\",\"units\":\"c\","
    "\"timing_boundary\":\"d\",\"classification_source\":\"e\"},"
    "\"artifacts\":[{\"path\":\"{work}/r\",\"columns\":{\"c\":{\"type\":\"number\"}}}],"
    "\"metrics\":[{\"name\":\"m\",\"unit\":\"s\",\"better\":\"lower\",\"artifact\":\"r\","
    "\"column\":\"c\"}]}},\"platforms\":{\"p\":{\"transport\":\"ssh\",\"hosts\":[\"n[1-2]\"],"
    "\"backend\":\"cuda\",\"repo_root\":\"r\",\"probes\":{\"q\":[\"z\"]},"
    "\"expected_hardware\":{\"gpu_count\":1},\"cases\":[\"a\",{\"use\":\"a\",\"id\":\"b\","
    "\"env\":{\"K\":null},\"state\":\"unsupported\",\"reason\":\"r\"},{\"id\":\"w{t}\","
    "\"workload\":\"stream\",\"matrix\":{\"t\":[1,2]},\"repetitions\":2,"
    "\"params\":{\"threads\":\"{t}\"},\"thresholds\":{\"bandwidth\":{\"min\":1}}}]}}}";

/* Puts `value` in place of the node that is number `*left` in document order. */
static void replace_node(cJSON *parent, int *left, const cJSON *value)
{
    for (cJSON *node = parent->child; node && *left >= 0; node = node->next) {
        if ((*left)-- > 0) {
            replace_node(node, left, value);
            continue;
        }
        cJSON *copy = sb_json_copy(value);
        copy->string = node->string ? strdup(node->string) : NULL;
        cJSON_ReplaceItemViaPointer(parent, node, copy);
        return;
    }
}

static bool loads_or_names_a_place(const cJSON *document)
{
    ck_assert(sb_json_write_file("m.json", document, SB_BUFFERED, &error));
    sb_plan_release(&plan);
    sb_manifest_release(&manifest);
    if (sb_manifest_load(&manifest, "m.json")) {
        if (sb_plan_build(&plan, &manifest, &(struct sb_selection){.profile = "all"}, &error))
            cJSON_Delete(describe_plan());
        return true;
    }
    for (size_t i = 0; i < manifest.faults.messages.count; i++) {
        const char *message = manifest.faults.messages.items[i];
        ck_assert_msg(sb_string_starts_with(message, "m.json:"), "no place in: %s", message);
    }
    return false;
}

START_TEST(any_value_in_any_place_loads_or_is_a_fault_with_a_place)
{
    const char *text = "[null,true,0,-1,1e999,\"\",\"{x}\",[],[[]],[1],{},{\"k\":{}}]";
    cJSON *values = sb_json_parse("values", text, strlen(text), &error);
    cJSON *original = sb_json_parse("original", every_key, strlen(every_key), &error);
    int refused = 0;
    ck_assert(values && loads_or_names_a_place(original));
    for (int index = 0, left = -1; left < 0; index++) {
        SB_JSON_EACH (value, values) {
            cJSON *changed = sb_json_copy(original);
            left = index;
            replace_node(changed, &left, value);
            refused += !loads_or_names_a_place(changed);
            cJSON_Delete(changed);
        }
    }
    ck_assert_int_gt(refused, 500);
    cJSON_Delete(values);
    cJSON_Delete(original);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, each_repetition_runs_once_in_rounds);
    tcase_add_test(tests, no_case_is_favoured_by_its_place_or_by_the_one_before_it);
    tcase_add_test(tests, what_a_case_needs_is_selected_and_has_ended_before_it_starts);
    tcase_add_test(tests, a_snapshot_in_another_folder_gives_the_same_cases);
    tcase_add_test(tests, any_value_in_any_place_loads_or_is_a_fault_with_a_place);
}
