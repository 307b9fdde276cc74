#include "tests/support/judging.h"

#define ARTIFACT(keys) "{`artifacts`: [{`path`: `a`, " keys "}]}"
#define PATH(path) "{`artifacts`: [{`path`: `" path "`}]}"
#define COLUMN(rule) ARTIFACT("`columns`: {`x`: {" rule "}}")
#define FIELD(rule) ARTIFACT("`fields`: {`/x`: {" rule "}}")
#define ENTRY(keys) "{`name`: `rate`, `unit`: `s`, `better`: `lower`, " keys "}"
#define METRIC(keys) "{`metrics`: [" ENTRY(keys) "]}"
#define PATTERN(pattern) METRIC("`pattern`: `" pattern "`")
#define BOTH(artifact, keys)                                                                       \
    "{`artifacts`: [{`path`: `a`, " artifact "}], `metrics`: [" ENTRY("`artifact`: `a`, " keys) "]}"
#define THRESHOLDS(members)                                                                        \
    "{`metrics`: [" ENTRY("`column`: `v`, `max`: 9") "], `thresholds`: " members "}"

/* Each definition has exactly one fault. */
static const struct {
    const char *definition, *fault;
} mistakes[] = {
    {"{`artifacts`: {}}", "case.json:1:2: artifacts: must be a list, got an object"},
    {"{`artifacts`: [`a`]}", "artifacts[0]: must be an object"},
    {"{`artifacts`: [{}]}", "the key 'path' is missing"},
    {ARTIFACT("`colums`: {}"), "did you mean 'columns'?"},
    {PATH("/data/rows.csv"), "artifacts[0].path: the path is absolute"},
    {PATH("../stdout.log"), "must stay inside {work}"},
    {PATH("a/../../b"), "must stay inside {work}"},
    {PATH(""), "must name a file"},
    {PATH("a/"), "must name a file"},
    {PATH("a/."), "must name a file"},
    {"{`artifacts`: [{`path`: `stdout`, `external`: true}]}", "stdout is always archived"},
    {ARTIFACT("`columns`: {}, `fields`: {}"), "for rows in JSON add 'records'"},
    {ARTIFACT("`rows`: 3"), "'rows' needs rows"},
    {ARTIFACT("`fields`: {}, `where`: {}"), "'where' needs rows"},
    {ARTIFACT("`skip_lines`: 1"), "without them the file is not read"},
    {ARTIFACT("`records`: ``, `delimiter`: `;`"), "is only for CSV"},
    {ARTIFACT("`columns`: {}, `delimiter`: `tab`"), "must be one ASCII character"},
    {ARTIFACT("`columns`: {}, `skip_lines`: -1"), "must be at least 0"},
    {ARTIFACT("`columns`: {}, `rows`: -1"), "must be at least 0"},
    {ARTIFACT("`columns`: {}, `rows`: `3`"), "must be a count"},
    {ARTIFACT("`columns`: {}, `rows`: {`min`: 3, `max`: 2}"), "'min' is above 'max'"},
    {ARTIFACT("`columns`: {}, `rows`: {`max`: 0}"), "write \"rows\": 0"},
    {ARTIFACT("`columns`: {`size`: {}}, `unique`: [`sise`]"),
     "unique[0]: 'sise' is not in 'columns'; did you mean 'size'?"},
    {ARTIFACT("`columns`: {`x`: {}}, `unique`: []"), "the list is empty"},
    {ARTIFACT("`columns`: {`x`: {`absent`: true}}, `unique`: [`x`]"), "an absent column"},
    {ARTIFACT("`columns`: {`x`: {}, `X`: {}}"), "a second rule for the column 'x'"},
    {ARTIFACT("`records`: ``, `columns`: {`x`: {}, `/x`: {}}"),
     "a second rule for the column '/x'"},
    {ARTIFACT("`columns`: {}, `where`: {`k`: []}"), "no row can match"},
    {ARTIFACT("`columns`: {}, `where`: {`k`: {}}"), "must be a string, a number"},
    {ARTIFACT("`records`: `benchmarks`"), "did you mean '/benchmarks'?"},
    {ARTIFACT("`fields`: {`$.jobs[0].error`: {}}"), "did you mean '/jobs/0/error'?"},
    {ARTIFACT("`fields`: {`/a~b`: {}}"), "write a key's '~' as ~0"},
    {ARTIFACT("`records`: ``, `columns`: {`/a~`: {}}"), "write a key's '~' as ~0"},

    {COLUMN("`type`: `intger`"), "did you mean 'integer'?"},
    {COLUMN("`min`: 1"), "columns.x.min: 'min' needs \"type\""},
    {COLUMN("`type`: `number`, `min`: 2, `max`: 1"), "'min' (2) is above 'max' (1)"},
    {COLUMN("`type`: `integer`, `min`: 9007199254740993, `max`: 9007199254740992"), "is above"},
    {COLUMN("`type`: `integer`, `min`: 0.1, `max`: 0.9"), "no integer lies between"},
    {COLUMN("`type`: `number`, `max`: 1e999"), "is not a finite number"},
    {COLUMN("`type`: `boolean`"), "CSV has no booleans"},
    {COLUMN("`allowed`: []"), "no value can pass"},
    {COLUMN("`allowed`: [[1]]"), "must be a string, a number"},
    {COLUMN("`type`: `integer`, `allowed`: [1, `two`]"),
     "allowed[1]: this allowed value can never"},
    {COLUMN("`allowed`: [`a`], `invalid`: [`a`]"), "lists as invalid"},
    {COLUMN("`absent`: true, `nullable`: true"), "an absent value cannot meet 'nullable'"},
    {COLUMN("`equals`: `/y`"), "only for 'fields'"},
    {FIELD("`equals`: `/x`"), "always equals itself"},
    {FIELD("`type`: `integer`, `allowed`: [`0`]"), "can never pass"},

    {"{`metrics`: [{`name`: `m`, `unit`: `s`, `column`: `v`}]}", "the key 'better' is missing"},
    {"{`metrics`: [{`name`: ``, `unit`: `s`, `better`: `lower`, `column`: `v`}]}", "not empty"},
    {"{`metrics`: [" ENTRY("`column`: `a`") ", " ENTRY("`column`: `b`") "]}",
     "metrics[1].name: the case already has a metric 'rate'"},
    {METRIC("`min`: 1"), "needs exactly one of"},
    {METRIC("`column`: `v`, `pointer`: `/v`"), "needs exactly one of"},
    {METRIC("`column`: `v`, `min`: 2, `max`: 1"), "is above"},
    {METRIC("`column`: `v`, `tolerance`: -1"), "must be at least 0"},
    {METRIC("`column`: `v`, `artifact`: `../x`"), "must stay inside {work}"},
    {METRIC("`column`: `v`, `by`: [`k`, `k`]"), "'k' is listed twice"},
    {METRIC("`column`: `v`, `by`: [`V`]"), "cannot be in 'by' too"},
    {METRIC("`pointer`: `/v`, `by`: [`k`]"), "a 'pointer' gives one value"},
    {METRIC("`pointer`: `/v`, `records`: `/r`"), "only for a metric with a 'column'"},
    {BOTH("`fields`: {}", "`column`: `v`"), "the artifact makes this file JSON"},
    {BOTH("`columns`: {}", "`pointer`: `/v`"), "the artifact makes this file CSV"},
    {BOTH("`columns`: {`v`: {`absent`: true}}", "`column`: `v`"), "admits no number"},
    {BOTH("`records`: `/a`}, {`path`: `a`, `records`: `/b`", "`column`: `v`"),
     "choose one with 'records'"},
    {BOTH("`external`: true", "`column`: `v`"), "cannot come from an external file"},

    {PATTERN("[0-9]+"), "has 0 outermost groups in parentheses, but needs 1"},
    {PATTERN("(a|b) ([0-9]+)"), "has 2 outermost groups in parentheses, but needs 1"},
    {METRIC("`pattern`: `((a) ([0-9]+))`, `by`: [`k`]"), "has 1 outermost group"},
    {PATTERN("[(]\\\\(x\\\\)"), "has 0 outermost groups"},
    {PATTERN("([0-9]+"), "not a regular expression: missing closing parenthesis, at character 7"},
    {PATTERN("([0-9]+) ["), "not a regular expression"},
    {PATTERN("([0-9]+))"), "unmatched closing parenthesis"},
    {PATTERN("(?<name>.*)"), "has 0 outermost groups"},
    {METRIC("`pattern`: `(.)`, `headings`: [`x`]"), "has no named group"},
    {METRIC("`pattern`: `(.)`, `unique`: [`k`]"), "'k' is neither in 'by' nor"},
    {METRIC("`pattern`: `(.)`, `where`: {`k`: 1}"), "and none is 'k'"},
    {METRIC("`pattern`: `(.)`, `format`: `csv`"), "its 'format' does not go with"},
    {METRIC("`pattern`: `(.)`, `unit_column`: `u`"), "give that a group"},
    {METRIC("`pattern`: `(.)`, `thousands`: `x`"), "must be a comma"},
    {METRIC("`column`: `v`, `from_unit`: `W`"), "cannot be converted"},
    {METRIC("`records`: `/a/*/b`, `column`: `$/c/*/v`"), "must be as in 'records'"},
    {ARTIFACT("`lines`: {}"), "it can never fail"},
    {ARTIFACT("`lines`: {`must`: [`(`]}"), "not a regular expression"},
    {ARTIFACT("`format`: `text`, `fields`: {}"), "does not go with this 'format'"},
    {PATTERN("a\\n([0-9]+)"), "one line at a time"},
    {PATTERN("((a{999}){999}){999}"), "too large"},

    {THRESHOLDS("[]"), "thresholds: must be an object"},
    {THRESHOLDS("{`rat`: {`min`: 1}}"), "the case has no metric 'rat'; did you mean 'rate'?"},
    {"{`thresholds`: {`rate`: {`min`: 1}}}", "the case has no metric 'rate'"},
    {THRESHOLDS("{`rate`: {}}"), "it can never fail"},
    {THRESHOLDS("{`rate`: 5}"), "must be an object"},
    {THRESHOLDS("{`rate`: {`mn`: 1}}"), "did you mean 'min'?"},
    {THRESHOLDS("{`rate`: {`min`: 10}}"), "thresholds.rate: 'min' (10) is above 'max' (9)"},
};

START_TEST(reports_the_mistake_once)
{
    const char *faults = sb_test_contract_faults(mistakes[_i].definition);
    assert_contains(faults, mistakes[_i].fault);
    ck_assert_msg(!strchr(faults, '\n'), "%s", faults);
}
END_TEST

static const char *const sound[] = {
    "{`id`: `no contract`}",
    PATH("out/{case}..v2/rows.csv"),
    "{`artifacts`: [{`path`: `{build}/../data.bin`, `external`: true, `min_bytes`: `1MiB`}]}",
    ARTIFACT("`x-note`: 1, `rows`: {`description`: `d`}, `columns`: {`description`: {},"
             " `x`: {`absent`: true, `description`: `d`}}"),
    THRESHOLDS("{`rate`: {`min`: 9, `x-source`: `data sheet`}}"),
    PATTERN("[])(]\\\\s*[[:space:](]{1,3}([0-9]+(\\\\.[0-9]+)?)"),
};

START_TEST(accepts_a_sound_definition)
{
    ck_assert_str_eq(sb_test_contract_faults(sound[_i]), "");
}
END_TEST

START_TEST(reports_every_fault)
{
    const char *faults = sb_test_contract_faults(
        "{`artifacts`: [{`path`: `/a`, `columns`: {`x`: {`min`: 1}}}],\n"
        " `metrics`: [" ENTRY("`pattern`: `x`") "],\n `thresholds`: {`other`: {`min`: 1}}}");
    assert_contains(faults, "case.json:1:17: artifacts[0].path: ");
    assert_contains(faults, "artifacts[0].columns.x.min: ");
    assert_contains(faults, "metrics[0].pattern: ");
    assert_contains(faults, "case.json:3:17: thresholds.other: ");
}
END_TEST

START_TEST(refuses_more_artifacts_than_the_limit)
{
    struct sb_text definition = {0};
    sb_text_puts(&definition, "{`artifacts`: [");
    for (int i = 0; i < 1000; i++)
        sb_text_printf(&definition, "%s{`path`: `%d`}", i ? "," : "", i);
    sb_text_puts(&definition, "]}");
    ck_assert_str_eq(sb_test_contract_faults(definition.data), "");
    sb_text_truncate(&definition, definition.length - 2);
    sb_text_puts(&definition, ", {`path`: `a`}]}");
    assert_contains(sb_test_contract_faults(definition.data), "than the limit of 1000");
    sb_text_release(&definition);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, reports_the_mistake_once, 0, SB_COUNT(mistakes));
    tcase_add_loop_test(tests, accepts_a_sound_definition, 0, SB_COUNT(sound));
    tcase_add_test(tests, reports_every_fault);
    tcase_add_test(tests, refuses_more_artifacts_than_the_limit);
}
