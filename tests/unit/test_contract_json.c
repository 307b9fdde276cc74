#include "tests/support/judging.h"

#define JSON(keys) "{`artifacts`: [{`path`: `stdout`, " keys "}]}"
#define X(rule) JSON("`fields`: {`/x`: {" rule "}}")
#define NUMBER X("`type`: `number`")
#define RECORDS(keys) JSON("`records`: `/r`, `columns`: {`t`: {`type`: `number`, `min`: 1}}" keys)
#define FIELD "stdout: field '/x' "
#define BEFORE " comes before the JSON ('skip_until' passes over any number of lines); "
#define BENCHMARKS                                                                                 \
    JSON("`records`: `/benchmarks`, `where`: {`run_type`: `iteration`}, `columns`: {"              \
         "`real_time`: {`type`: `number`, `min`: 1e-9}, `error_occurred`: {`absent`: true}}")

static const struct sb_test_verdict verdicts[] = {
    /* Types. */
    {NUMBER, "\xef\xbb\xbf{`x`: -1.5e3}\r\n", ""},
    {NUMBER, "{`x`: 1e999}", FIELD "is 1e999, not a finite number"},
    {NUMBER, "{`x`: `12`}",
     FIELD "is the string '12', not a finite number; write it without quotes"},
    {NUMBER, "{`x`: true}", FIELD "is true, not a finite number"},
    {NUMBER, "{`x`: [1]}", FIELD "is a list, not a single value; name one of its members"},
    {NUMBER, "{`x`: null}", FIELD "is null, but needs a value; `nullable`: true would admit it"},
    {X("`invalid`: [0]"), "{`x`: null}",
     FIELD "is null, but needs a value; `nullable`: true would admit it"},
    {X("`type`: `number`, `nullable`: true"), "{`x`: null}", ""},
    {X("`type`: `number`, `nullable`: true"), "{`x`: `N/A`}", ""},
    {X("`nullable`: true"), "{}",
     FIELD "is missing: the document has no key 'x'; expected one of: (none)"},
    {X(""), "{`x`: 5}", FIELD "is 5, not a string; if that is right, set `type`: `number`"},
    {X("`type`: `boolean`"), "{`x`: false}", ""},
    {X("`type`: `boolean`"), "{`x`: `true`}",
     FIELD "is the string 'true', not a boolean; if that is right, set `type`: `string`"},
    {X("`type`: `integer`, `max`: 9007199254740992"), "{`x`: 9007199254740993}",
     FIELD "is 9007199254740993, above the maximum of 9007199254740992"},

    /* An allowed value has its kind; an invalid one voids the evidence however it is written. */
    {X("`allowed`: [true]"), "{`x`: true}", ""},
    {X("`allowed`: [true]"), "{`x`: false}", FIELD "is false, not one of: true"},
    {X("`allowed`: [true]"), "{`x`: `true`}", FIELD "is the string 'true', not one of: true"},
    {X("`allowed`: [0]"), "{`x`: `0`}", FIELD "is the string '0', not one of: 0"},
    {X("`allowed`: [`\xc3\xa9`]"), "{`\\u0078`: `\\u00e9`}", ""},
    {X("`invalid`: [0]"), "{`x`: `0`}",
     FIELD "is the string '0', which the contract lists as invalid"},
    {X("`invalid`: [`Unknown`]"), "{`x`: `UNKNOWN `}",
     FIELD "is the string 'UNKNOWN ', which the contract lists as invalid"},
    {X("`absent`: true"), "{`y`: {`x`: 1}}", ""},
    {X("`absent`: true"), "{`x`: null}", FIELD "is null, but must be absent"},

    {X("`equals`: `/y/0`"), "{`y`: [1e2], `x`: 100}", ""},
    {X("`equals`: `/y`"), "{`x`: 9007199254740993, `y`: 9007199254740992}",
     FIELD "is 9007199254740993, but must equal '/y', which is 9007199254740992"},
    {X("`equals`: `/y`"), "{`x`: 100000000000000000001, `y`: 100000000000000000002}",
     FIELD "is 100000000000000000001, but must equal '/y', which is 100000000000000000002"},
    {X("`equals`: `/y`"), "{`x`: 1, `y`: `1`}",
     FIELD "is 1, but must equal '/y', which is the string '1'"},
    {X("`equals`: `/y`"), "{`x`: {}, `y`: {}}",
     FIELD "is an object, not a single value; name one of its members"},
    {X("`equals`: `/yy`"), "{`x`: 1, `yz`: 1}",
     FIELD "is 1, but must equal '/yy', which is missing: the document has no key 'yy'; did you "
           "mean 'yz'?"},

    /* Pointers. */
    {JSON("`fields`: {`/a~1b/~0/10/`: {`allowed`: [7]}}"),
     "{`a/b`: {`~`: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {``: 7}]}}", ""},
    {JSON("`fields`: {``: {`allowed`: [7]}}"), "7", ""},
    {JSON("`fields`: {`/iops`: {}}"), "{`IOPS`: `1`}",
     "stdout: field '/iops' is missing: the document has no key 'iops'; did you mean 'IOPS'?"},
    {JSON("`fields`: {`/jobs/1/x`: {}}"), "{`jobs`: [{`x`: `a`}]}",
     "stdout: field '/jobs/1/x' is missing: '/jobs' is a list of 1, numbered from 0"},
    {JSON("`fields`: {`/a/b`: {}}"), "{`a`: 1}",
     "stdout: field '/a/b' is missing: '/a' is neither an object nor a list"},

    /* The whole document must be JSON, and a key that is read must have one value. */
    {NUMBER, "", "stdout: line 1, column 1: expected a JSON value, but the file ends"},
    {NUMBER, "{`x`: 1,\n `y`: [",
     "stdout: line 2, column 8: expected a JSON value, but the file ends"},
    {NUMBER, "{`x`: NaN}", FIELD "is NaN, not a finite number"},
    {NUMBER, "{`x`: 1}\n{`x`: 2}",
     "stdout: line 2, column 1: expected no trailing text after the JSON document, found "
     "'{`x`: 2}'"},
    {NUMBER, "{`x`: 1,\n `x`: 1}", "stdout: line 2, column 2: duplicate key 'x'; write it once"},
    {JSON("`fields`: {`/a/b`: {}}"), "{`a`: {`b`: `x`}, `a`: {}}",
     "stdout: line 1, column 19: duplicate key 'a'; write it once"},
    {RECORDS(""), "{`r`: [{`t`: 1}, {`t`: 0, `t`: 1}]}",
     "stdout: line 1, column 27: duplicate key 't'; write it once"},
    {NUMBER, "{`x`: 1, `y`: 1, `y`: 2}", ""},
    {NUMBER, "\xff\xfe{",
     "stdout: line 1, column 1: the file is UTF-16 or binary; save it as UTF-8 text"},

    /* Warnings in front of it. */
    {NUMBER, "fio: queue depth capped\nnote: twice\n{\n`x`: 1}",
     "stdout: line 1: 'fio: queue depth capped'" BEFORE "set `skip_lines`: 2"},
    {NUMBER, "\n2024-01-01 slow\n[warn] hot\n{`x`: 1}",
     "stdout: line 2: '2024-01-01 slow'" BEFORE "set `skip_lines`: 3"},
    {JSON("`fields`: {`/x`: {`type`: `number`}}, `skip_lines`: 2"), "a\r\n\xeb\n{`x`: 1}", ""},
    {JSON("`fields`: {}, `skip_lines`: 1"), "a\n{\n`x` 1}",
     "stdout: line 3, column 5: expected ':' after the key, found '1}'"},

    /* Records. */
    {BENCHMARKS,
     "{`benchmarks`: [{`run_type`: `iteration`, `real_time`: 5},"
     " {`run_type`: `aggregate`, `real_time`: 0}, {`real_time`: 0}]}",
     ""},
    {BENCHMARKS,
     "{`benchmarks`: [{`run_type`: `iteration`, `real_time`: 5},\n"
     " {`error_occurred`: true, `real_time`: 0, `run_type`: `iteration`}]}",
     "stdout: line 2, record /benchmarks/1: 'real_time' is 0, below the minimum of 1e-9\n"
     "stdout: line 2, record /benchmarks/1: 'error_occurred' is true, but must be absent"},
    {RECORDS(""), "{`r`: [{`T`: 1}, {`t`: 1}, {`u`: {`t`: 1}}]}",
     "stdout: line 1, record /r/0: 't' is missing: the record has no key 't'; did you mean 'T'?\n"
     "stdout: line 1, record /r/2: 't' is missing"},
    {RECORDS(", `where`: {`n`: 4}, `rows`: 2"),
     "{`r`: [{`n`: `4`, `t`: 1}, {`n`: 4.0, `t`: 1}, {`n`: 5}]}", ""},
    {RECORDS(""), "{`r`: []}", "stdout: found 0 rows, but 'rows' asks for at least 1"},
    {RECORDS(", `rows`: 0"), "{`rr`: []}",
     "stdout: 'records' is '/r', but the document has no key 'r'; did you mean 'rr'?"},
    {RECORDS(""), "{`r`: {`t`: 1}}",
     "stdout: 'records' is '/r', which is not a list; point it at a list of objects, or add /* for "
     "each member of an object"},
    {RECORDS(""), "{`r`: [{`t`: 1}, [1]]}",
     "stdout: line 1, record /r/1: not an object; 'records' needs a list of objects"},
    {RECORDS(", `unique`: [`t`]"), "{`r`: [{`t`: 2}, {`t`: 1}, {`t`: 1.0}]}",
     "stdout: line 1, record /r/2: t=1.0 is a duplicate of record 1, but must be unique"},
    {RECORDS(", `fields`: {`/r/1/t`: {`allowed`: [3]}, `/ok`: {`allowed`: [true]}}"),
     "{`r`: [{`t`: 1}, {`t`: 2}, {`t`: 3}], `ok`: true}",
     "stdout: field '/r/1/t' is 2, not one of: 3"},
    {JSON("`records`: ``, `rows`: 1, `columns`: {`/read/iops`: {`allowed`: [1]}, `a/b`: {}}"),
     "[{`read`: {`iops`: 1}, `a/b`: `x`}]", ""},
};

START_TEST(gives_the_verdict)
{
    sb_test_check_verdict(&verdicts[_i]);
}
END_TEST

START_TEST(reads_two_lists_of_one_file)
{
    sb_test_write_quoted("work/r.json", "{`a`: [{`t`: 1}], `b`: [{`t`: 2}, {`t`: 3}]}");
    ck_assert_str_eq(sb_test_judge("{`artifacts`: [{`path`: `r.json`, `fields`: {}},"
                                   " {`path`: `r.json`, `records`: `/a`, `rows`: 1},"
                                   " {`path`: `./r.json`, `records`: `/b`, `rows`: 1}]}"),
                     "./r.json: found 2 rows, but 'rows' asks for 1");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, gives_the_verdict, 0, SB_COUNT(verdicts));
    tcase_add_test(tests, reads_two_lists_of_one_file);
}
