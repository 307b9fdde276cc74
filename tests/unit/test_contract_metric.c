#include "tests/support/judging.h"

#define METRIC(keys) "`metrics`: [{`name`: `m`, `unit`: `s`, `better`: `lower`, " keys "}]"
#define ONLY(keys) "{" METRIC(keys) "}"
#define WITH(artifact, keys) "{`artifacts`: [{`path`: `stdout`, " artifact "}], " METRIC(keys) "}"
#define PATTERN(pattern) ONLY("`pattern`: `" pattern "`")
#define RATE PATTERN("rate:[[:space:]]*([-+0-9.eE]+)")
#define NULLABLE "`columns`: {`v`: {`type`: `number`, `nullable`: true}}"
#define BROKEN "stdout: metric 'm': "
#define PART(taken, line)                                                                          \
    BROKEN "line 1: the pattern takes '" taken "' out of a longer number in '" line "'; make the " \
           "group match all of it"

static const struct sb_test_verdict verdicts[] = {
    /* Columns and coordinates. */
    {ONLY("`column`: `v`"), "v\n9\n1\n2\n", "m[]=2"},
    {ONLY("`column`: `v`"), "v\n9\n1\n2\n3\n", "m[]=2.5"},
    {ONLY("`column`: `v`"), "v\n1.7e308\n1.7e308\n", "m[]=1.7e+308"},
    {ONLY("`column`: `v`, `by`: [`z`, `a`]"), "a,z,v\n2,x,1\n1,x,5\n2,x,3\n",
     "m[a=2;z=x]=2\nm[a=1;z=x]=5"},
    {ONLY("`column`: `v`, `by`: [`k=`]"), "k=,v\n`5%;a=b\n\xc2\x85\xc3\xa9`,1\n,2\n",
     "m[k%3D=5%25%3Ba%3Db%0A%C2%85\xc3\xa9]=1\nm[k%3D=]=2"},
    {ONLY("`column`: `v`, `by`: [`k`]"), "k,v\n\xeb,1\n",
     BROKEN
     "line 2: 'k' is '\\xEB', which has a NUL or is not UTF-8; write the file as UTF-8 text"},
    {ONLY("`column`: `v`"), "v\n", BROKEN "not found: no row has a value in 'v'"},
    {ONLY("`column`: `v`"), "v\n1\ninf\n", BROKEN "line 3: 'v' is 'inf', not a finite number"},
    {ONLY("`column`: `v`"), "v\n1\n2,5\n",
     BROKEN "line 3 has 2 cells, but the header has 1; write numbers with a decimal point, and "
            "quote text that has a comma"},

    /* N/A is never zero, and meets no threshold. */
    {ONLY("`column`: `v`"), "v\n4\nN/A\n", BROKEN "line 3: 'v' is 'N/A', not a finite number"},
    {WITH(NULLABLE, "`column`: `v`"), "v\n4\nN/A\nN/A\n", "m[]=4"},
    {WITH(NULLABLE, "`column`: `v`"), "v\nN/A\n", BROKEN "not found: no row has a value in 'v'"},
    {WITH(NULLABLE, "`column`: `v`, `max`: 5"), "v\n4\nN/A\n",
     BROKEN "line 3: 'v' is 'N/A', not a finite number, so it cannot be held to the threshold"},

    /* A threshold is on every value, not on the median. */
    {ONLY("`column`: `v`, `by`: [`k`], `min`: 5"), "k,v\na,9\na,1\na,5\n",
     "threshold " BROKEN "line 3: 'v' is 1, below the minimum of 5 s, at k=a\nm[k=a]=5"},
    {"{" METRIC("`column`: `v`, `min`: 2, `max`: 9") ", `thresholds`: {`m`: {`min`: 0, `max`: 4}}}",
     "v\n1\n4\n5\n",
     "threshold " BROKEN "line 2: 'v' is 1, below the minimum of 2 s\n"
     "threshold " BROKEN "line 4: 'v' is 5, above the maximum of 4 s\nm[]=4"},

    /* A metric reads a file as its artifact does, unless it says otherwise. */
    {WITH("`columns`: {}, `delimiter`: `;`, `skip_lines`: 1, `where`: {`k`: `a`}", "`column`: `v`"),
     "title\nk;v\na;1\nb;9\n", "m[]=1"},
    {WITH("`columns`: {}, `where`: {`k`: `a`}", "`column`: `v`, `where`: {}"), "k,v\na,1\nb,9\n",
     "m[]=5"},
    {WITH("`columns`: {}, `where`: {`k`: `a`}}, {`path`: `stdout`, `columns`: {}", "`column`: `v`"),
     "k,v\na,1\nb,9\n", "m[]=5"},
    {WITH("`records`: `/r`, `where`: {`type`: `run`}", "`column`: `t`, `by`: [`/p/n`]"),
     "{`r`: [{`type`: `mean`, `t`: 9}, {`p`: {`n`: 8}, `type`: `run`, `t`: 1}]}", "m[/p/n=8]=1"},
    {WITH("`fields`: {}, `skip_lines`: 1", "`pointer`: `/v`"), "warning\n{`v`: 3}", "m[]=3"},
    {WITH("`columns`: {}", "`column`: `v`"), "",
     "stdout: the file is empty; it needs a header and rows"},

    /* JSON. */
    {ONLY("`pointer`: `/jobs/0/iops`"), "{`jobs`: [{`iops`: 12.5}]}", "m[]=12.5"},
    {ONLY("`pointer`: `/v`"), "{`v`: null}", BROKEN "field '/v' is null, not a finite number"},
    {ONLY("`pointer`: `/v`"), "{`v`: 1} x",
     BROKEN "line 1, column 10: expected no trailing text after the JSON document, found 'x'"},
    {ONLY("`records`: `/r`, `column`: `t`, `by`: [`n`]"),
     "{`r`: [{`n`: `b`, `t`: 2}, {`t`: 1, `n`: `a`}]}", "m[n=b]=2\nm[n=a]=1"},
    {ONLY("`records`: `/r`, `column`: `t`, `by`: [`n`]"), "{`r`: [{`n`: `b`, `t`: 2}, {`t`: 1}]}",
     BROKEN "line 1, record /r/1: 'n' is missing"},

    /* Patterns. */
    {RATE, "start\r50%\r    rate:  12.5\r\nrate: 1e1\nrate:15", "m[]=12.5"},
    {RATE, "nothing\n", BROKEN "not found: no line matches 'rate:[[:space:]]*([-+0-9.eE]+)'"},
    {PATTERN("rate: (.*)"), "rate: 1\nrate: nan\n",
     BROKEN "line 2: the value is 'nan', not a finite number"},
    {PATTERN("^([0-9]+)$"),
     "\xef\xbb\xbf"
     "7\r\nx8\n",
     "m[]=7"},
    {ONLY("`pattern`: `^((a|b)+) [(]([0-9]+)\\\\) (([0-9]+)(\\\\.[0-9]+)?)`, `by`: [`z`, `n`]"),
     "ab (1) 2.5\nab (2) 3\n", "m[n=1;z=ab]=2.5\nm[n=2;z=ab]=3"},
    {PATTERN("p99 ([0-9]+)"), "p50 1\np99 2\np95 7\n", "m[]=2"},
    {PATTERN("none|rate ([0-9]+)"), "none\n",
     BROKEN "line 1: the value is empty, not a finite number"},
    {ONLY("`pattern`: `([0-9]+)`, `skip_lines`: 1"), "1\n2\n", "m[]=2"},
    {RATE, "rate: 12,5\n", PART("12", "rate: 12,5")},
    {PATTERN("([0-9.]+) ms"), "took 12,5 ms\n", PART("5", "took 12,5 ms")},
    {PATTERN("([0-9.]+) ms"), "took -5 ms\n", PART("5", "took -5 ms")},
    {PATTERN("([0-9.]+) ms"), "took 1e-5 ms\n", PART("5", "took 1e-5 ms")},
    {PATTERN("t=([0-9.]+)"), "t=2e-9\n", PART("2", "t=2e-9")},
    {PATTERN("t=([0-9]+)"), "t=2.9\n", PART("2", "t=2.9")},
    {PATTERN(".*([0-9]+) ms"), "125 ms\n", PART("5", "125 ms")},
    {PATTERN("margin:[^0-9]*([0-9.]+)"), "margin: -5.5\n", PART("5.5", "margin: -5.5")},
    {PATTERN("t[a-z -/]*([0-9]+)"), "t -5\n", PART("5", "t -5")},
    {PATTERN("t. .*([0-9]+) ms"), "t. 12.5 ms\n", PART("5", "t. 12.5 ms")},
    {PATTERN("r ([0-9.]+).*B/s,"), "r 12,5 MB/s,\n", PART("12", "r 12,5 MB/s,")},
    {PATTERN("r ([0-9.]+).*total"), "r 1.5e-09 total\n", PART("1.5", "r 1.5e-09 total")},
    {PATTERN("r.*[^0-9.]([0-9.]+) s"), "r 1,234.5 s\n", "m[]=1234.5"},
    {RATE, "rate: 1'234.5\n", "m[]=1234.5"},
    {RATE, "rate: 0x1f\n", PART("0", "rate: 0x1f")},
    {RATE, "rate: 1920x1080\n", "m[]=1920"},
    {PATTERN("^[^,]*[,;] *([0-9]+) *[,;].*"), "1,2,3\n", "m[]=2"},
    {PATTERN("^([0-9]+),"), "12,5\n", "m[]=12"},
    {PATTERN("([0-9]+) ms"), "run-5 ms, then\ntime....5 ms\n", "m[]=0.005"},
    {PATTERN("t=([0-9]+)"), "t=5, u=6\nt=5.\nt=5each\n", "m[]=5"},
};

START_TEST(gives_the_verdict)
{
    sb_test_check_verdict(&verdicts[_i]);
}
END_TEST

START_TEST(a_pattern_sees_past_any_bytes)
{
    static const char log[] = "\xeb\0\x1b[0m rate: 1\n\0\0\n\xeb rate: 3\0\n";
    sb_test_write_bytes("stdout.log", log, sizeof log - 1);
    ck_assert_str_eq(sb_test_judge(RATE), "m[]=2");
    ck_assert_str_eq(sb_test_judge(PATTERN("[r]ate: ([0-9]+)")), "m[]=2");
}
END_TEST

START_TEST(many_thresholds_do_not_hide_a_broken_contract)
{
    sb_test_write("stdout.log", "v\n0\n0\n0\n0\n0\n0\n0\n0\n0\n0\n0\n0\nnan\n");
    const char *judgement = sb_test_judge(ONLY("`column`: `v`, `min`: 1"));
    ck_assert(sb_string_starts_with(judgement, BROKEN "line 14: 'v' is 'nan'"));
    assert_contains(judgement, "\nthreshold " BROKEN "and 2 more");
    ck_assert_ptr_null(strstr(judgement, "m[]"));
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, gives_the_verdict, 0, SB_COUNT(verdicts));
    tcase_add_test(tests, a_pattern_sees_past_any_bytes);
    tcase_add_test(tests, many_thresholds_do_not_hide_a_broken_contract);
}
