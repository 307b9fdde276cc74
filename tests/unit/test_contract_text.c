/* Patterns on a program's output: no row is lost, merged or made up. */
#include "tests/support/judging.h"

#define METRIC(keys) "`metrics`: [{`name`: `m`, `unit`: `ms`, `better`: `lower`, " keys "}]"
#define ONLY(keys) "{" METRIC(keys) "}"
#define PATTERN(pattern) ONLY("`pattern`: `" pattern "`")
#define NAMED(pattern) ONLY("`pattern`: `" pattern "`, `by`: [`n`]")
#define LINES(keys) "{`artifacts`: [{`path`: `stdout`, " keys "}]}"
#define TOOK PATTERN("took ([0-9.]+) ms")
#define TIMED NAMED("^([^ ]+) +time: +([^ ]+)")
#define TABLE NAMED("^ *([0-9]+) +float +[0-9.]+ +([^ ]+)")
#define BROKEN "stdout: metric 'm': "
#define CUT(line, tail, head)                                                                      \
    BROKEN "line " line ": '" tail "' is the rest of the row '" head "', which other output has "  \
           "cut in two; send that output elsewhere; if it is no row, set `exact`: true"

static const struct sb_test_verdict verdicts[] = {
    /* Groups. */
    {PATTERN("^(?<value>[^,]+),(?<unit>[^,]*),(?<event>\\\\w+)"), "2,s,a\n3,,b\n",
     "m[event=a]=2000\nm[event=b]=3"},
    {PATTERN("(?:(?<gpu>\\\\d+): )?t=(\\\\d+)"), "t=1\n0: t=2\n", "m[]=1\nm[gpu=0]=2"},
    {NAMED("(\\\\w+) (x|y) (?<value>\\\\d+)"), "a x 1\n", "m[n=a]=1"},
    {PATTERN("a=(?<value>\\\\d+)|(?<value>\\\\d+)=b"), "a=1\n3=b\n", "m[]=2"},
    {PATTERN("t=([0-9]+) ?[\xc2\xb5u]s"), "t=5 \xc2\xb5s \xeb\n", "m[]=0.005"},
    {ONLY("`pattern`: `t=(\\\\d+)`, `headings`: [`^# (?<set>\\\\w+) in (?<unit>\\\\w+)`]"),
     "# a in s\nt=1\n# b in ms\nt=2\n", "m[set=a]=1000\nm[set=b]=2"},
    {ONLY("`pattern`: `(?<k>\\\\w)=(\\\\d+)`, `where`: {`k`: `b`}"), "a=1 b=2\n", "m[]=2"},

    /* Several matches on a line. */
    {PATTERN("t=([0-9]+)"), "t=1 t=2 t=9\n", "m[]=2"},
    {ONLY("`pattern`: `t=([0-9]+)`, `by`: {`gpu`: `#`}"), "t=1 t=2\n", "m[gpu=0]=1\nm[gpu=1]=2"},
    {PATTERN("\\\\(([0-9]+) ms\\\\)"), "1 (5 ms) 2 (1.5 s) 3 (9 ms)\n", "m[]=9"},
    {PATTERN("([0-9.]+)"), "1 2 9\n", "m[]=2"},
    {PATTERN("(.*)"), "4\n", "m[]=4"},
    {PATTERN("([0-9.]+)"), "12.5 (3 runs)\n",
     BROKEN "line 1: '12.5 (3 runs)' matches more than once; add the words next to the figure, or "
            "set `exact`: true to take them all"},
    {PATTERN("loss: ([0-9.]+)"), "loss: 0.5 - val_loss: 0.9\n", "m[]=0.5"},

    /* A row that is printed in another way than the pattern foresees. */
    {TOOK, "took 1 ms\ntook 1,200.5 ms\ntook 2 s\n", "m[]=1200.5"},
    {TOOK, "took 1 ms\ntook 1m30s\ntook 1e9 ms\n", "m[]=90000"},
    {TOOK, "took 1 ms\ntook nan ms\n", BROKEN "line 2: the value is 'nan', not a finite number"},
    {TOOK, "took 1 ms\ntook N/A ms\n",
     BROKEN "line 2: the value is 'N/A', not a finite number; `optional`: true would leave such "
            "rows out"},
    {ONLY("`pattern`: `took ([0-9.]+) ms`, `optional`: true"), "took 1 ms\ntook N/A ms\n", "m[]=1"},
    {TOOK, "took 1 ms\ntook 5 MB\ntook 5 steps\ntook a while\n", "m[]=1"},
    {ONLY("`pattern`: `took ([0-9.]+) ms`, `exact`: true"), "took 1 ms\ntook 2 s\n", "m[]=1"},
    {TABLE, "1 float 5 7\n2 float 2.0e+06 8\n", "m[n=1]=7\nm[n=2]=8"},
    {NAMED("^([0-9]+) KB ([0-9]+) KB"), "4 MB 1 KB\n",
     BROKEN "not found: no line matches '^([0-9]+) KB ([0-9]+) KB'"},
    {PATTERN("([0-9.]+) ms"), "step 1: 2 s\nstep 2: 4 ms of 9 s\ntotal: 9 s\n", "m[]=1002"},
    {PATTERN("([0-9.]+) ms"), "a 1 ms\nb 2 s\nc 3 ms\n",
     BROKEN "line 2: 'b 2 s' looks like a row in another unit than the pattern spells; write "
            "(?<unit>\\S+) for the unit; if it is no row, set `exact`: true"},
    {TOOK, "took 5 ms\nwarm-up took 3 s\n", "m[]=5"},
    {TOOK, "a took 5 ms\nb took 3 s\nc d took 9 ms\n", "m[]=9"},
    {TOOK,
     "took 1 ms\ntook  3 ms\ntook 2 Sec\ntook 2 s/step\ntook 2\xc2\xa0"
     "days\n",
     "m[]=2000"},
    {TOOK, "took 1 ms\ntook >900 ms\n", BROKEN "line 2: the value is '>900', not a finite number"},
    {TOOK, "took 1 ms\ntook NaN\n", BROKEN "line 2: the value is 'NaN', not a finite number"},
    {PATTERN("lat: ([0-9.]+)"), "lat: 950.0\nlat:1950.0\n", "m[]=1450"},
    {PATTERN("real\\t0m([0-9.]+)s"), "real\t0m59s\nreal\t1m3s\n", "m[]=61000"},
    {PATTERN("([0-9]+\\\\.[0-9]+)"), "run 3: 12.5\nstarting run 4\n", "m[]=12.5"},

    /* A row on two lines. */
    {TIMED, "a  time: 1\nlong\n   time: 2\n", "m[n=a]=1\nm[n=long]=2"},
    {TIMED, "long\n\ntime: 2\n", "m[n=long]=2"},
    {NAMED("^(.*) time: (.*)"), "a b time: 1\nc d\n   time: 2\n", "m[n=a b]=1\nm[n=c d]=2"},
    {TABLE, "1 float 5 7\n2 floatnode:1 INFO x\nINFO y\n  6 8\n", CUT("4", "6 8", "2 float")},
    {TABLE, "2 float 6node:1 INFO x\n 8\n1 float 5 7\n", CUT("2", "8", "2 float 6")},
    {NAMED("^(Bench\\\\S+)\\\\s+\\\\d+\\\\s+(\\\\S+) ms"),
     "BenchA 9 1 ms\nBenchB \thello\n  9 2 ms\n", CUT("3", "9 2 ms", "BenchB")},
    {NAMED("^(Bench\\\\S+)\\\\s+\\\\d+\\\\s+(\\\\S+) ms"),
     "BenchA 9 1 ms\nBenchB \t2024/01/01 hello\n  9 2 ms\n", CUT("3", "9 2 ms", "BenchB")},
    {TABLE, "1 float 5 7\n2 flnode:1 INFO x\noat 6 8\n", CUT("3", "oat 6 8", "2 fl")},
    {TABLE, "# size type\n1 float 5 7\n2 double 6 8\n 3 rows\n", "m[n=1]=7"},
    {NAMED("^epoch ([0-9]+).* loss ([0-9.]+)"),
     "epoch 1 loss 5\nepoch 2 starts\n  batch 7 loss 1\nepoch 2 loss 4\n", "m[n=1]=5\nm[n=2]=4"},
    {NAMED("^(\\\\S+) +([0-9.]+)$"), "a 1\nhello big world\n42\n", "m[n=a]=1"},

    /* One name for two benchmarks. */
    {TIMED, "pkg: x\na time: 1\nb time: 2\npkg: y\na time: 3\n",
     "m[n=a;section=x]=1\nm[n=b]=2\nm[n=a;section=y]=3"},
    {TIMED, "== suite x ==\na time: 1\n== suite y ==\na time: 3\n",
     "m[n=a;section=x;title=suite x]=1\nm[n=a;section=y;title=suite y]=3"},
    {TIMED, "[x]\na time: 1\nDevice 1: H\na time: 3\n",
     "m[n=a;title=x]=1\nm[n=a;title=Device 1]=3"},
    {TIMED, "=== run 1 ===\na time: 1\n=== run 2 ===\na time: 3\n", "m[n=a]=2"},
    {TIMED, "run: 1\npkg: x\na time: 1\nRunning again\npkg: x\na time: 3\n", "m[n=a]=2"},
    {ONLY("`pattern`: `(\\\\w+)=(\\\\d+)`, `by`: [`n`], `tell_apart`: []"),
     "pkg: x\na=1\npkg: y\na=3\n", "m[n=a]=2"},
    {ONLY("`pattern`: `(?<n>\\\\w+)=(\\\\d+)`, `unique`: [`n`]"), "a=1\nb=1\na=3\n",
     BROKEN "line 3: n=a is a duplicate of line 1, but must be unique"},
    {ONLY("`pattern`: `t=(\\\\d+)`, `rows`: 3"), "t=1 t=2\n",
     BROKEN "found 2 rows, but 'rows' asks for 3"},

    /* As a terminal shows it. */
    {PATTERN("rate:[^0-9]*([0-9.]+)"), "rate: \x1b[1;32m250\x1b[0m\n", "m[]=250"},
    {PATTERN("^rate: (.*)$"), "\x1b]0;title\a\x1b(B\x1b[mrate: \x1b]8;;x\x1b\\7\x1b[K\r\r\n",
     "m[]=7"},
    {PATTERN("t=([0-9]+)"), "t=1\rt=2\rt=9\n", "m[]=9"},
    {ONLY("`pattern`: `t=(.*)`, `min`: 5"), "t=?\rt=1\rt=9\n",
     "threshold " BROKEN "line 2: the value is 1, below the minimum of 5 ms\nm[]=9"},
    {PATTERN("t=([0-9]+)"), "t=1\rt=2\rt=9\r", "m[]=2"},
    {PATTERN("t=([0-9]+)"), "t=1\r\x1b[Kdone\nt=2\b\b\bt=9\n", "m[]=9"},
    {PATTERN("(?<n>.)=([0-9]+)"), "a=1\nb=1\n\x1b[2A\x1b[2Ka=5\n\x1b[1B", "m[n=a]=5\nm[n=b]=1"},
    {PATTERN("t=([0-9]+)"), "\x1b]broken\nt=9\n", "m[]=9"},
    {ONLY("`pointer`: `/t`, `skip_until`: `^[{]`"),
     "\x1b[33mwarning\x1b[0m\n\x1b[1m{`t`: \x1b[0;39m5}", "m[]=5"},
    {ONLY("`column`: `t`"), "\x1b[1mt\x1b[0m\n\x1b[32m5\x1b[0m\n", "m[]=5"},

    /* Lines that must, or must never, appear. */
    {LINES("`lines`: {`must`: [`is VALID`], `never`: [`FAULTY`]}"), "unit 0: OK\nrun is VALID\n",
     ""},
    {LINES("`lines`: {`must`: [`is VALID`], `never`: [`FAULTY`]}"),
     "unit 1: \x1b[31mFAULTY\x1b[0m\rall done\nrun is INVALID\n",
     "stdout: line 1 is 'unit 1: FAULTY', but 'never' forbids 'FAULTY'\n"
     "stdout: no line matches 'is VALID', which 'must' asks for"},
    {LINES("`lines`: {`never`: [`E`]}, `hint`: `try again`"), "E\n",
     "stdout: line 1 is 'E'; try again"},
    {LINES("`lines`: {`never`: [`E`]}, `skip_until`: `^start`"), "E\nstart\n", ""},
    {LINES("`lines`: {`never`: [`E`]}, `skip_until`: `^start`"), "fine\n",
     "stdout: no line matches 'skip_until', which is '^start'"},
    {"{`artifacts`: [{`path`: `stdout`, `format`: `text`, `skip_until`: `^go`}], " METRIC(
         "`pattern`: `t=(.*)`") "}",
     "t=1\ngo\nt=5\n", "m[]=5"},

    /* Entries for each form of the output. */
    {"{`metrics`: [{`name`: `m`, `unit`: `s`, `better`: `lower`, `when`: `^[{]`, `pointer`: `/t`},"
     " {`name`: `m`, `unit`: `s`, `better`: `lower`, `unless`: `^[{]`, `pattern`: `t=(.*)`}],"
     " `thresholds`: {`m`: {`max`: 1}}}",
     "t=2\n", "threshold " BROKEN "line 1: the value is 2, above the maximum of 1 s\nm[]=2"},
    {ONLY("`pattern`: `t=(.*)`, `optional`: true"), "",
     "stdout: none of the metrics found a figure"},
    {"{`metrics`: [{`name`: `m`, `unit`: `s`, `better`: `lower`, `pattern`: `t=(.*)`}, {`name`: "
     "`o`,"
     " `unit`: `s`, `better`: `lower`, `pattern`: `o=(.*)`, `optional`: true, `max`: 1}]}",
     "t=2\n", "stdout: metric 'o' has a threshold, but found no figure\nm[]=2"},
};

START_TEST(gives_the_verdict)
{
    sb_test_check_verdict(&verdicts[_i]);
}
END_TEST

/* Each would take hours. */
static const struct {
    const char *definition, *piece;
    int pieces, lines;
} blowups[] = {
    {PATTERN("^(?:a+)+b(\\\\d)"), "a", 60, 1},
    {PATTERN("(?:a|aa)+(?:a*)*b(\\\\d)"), "a", 18, 100000},
    {PATTERN(".*a.*a.*a.*b(\\\\d)"), "a ", 200, 20000},
    {PATTERN("(?:x|\\\\w+) b(\\\\d)"), "a", 4000000, 1},
    {LINES("`lines`: {`never`: [`^(a|a)*b[0-9]`]}"), "a", 60, 1},
    {ONLY("`pointer`: `/t`, `skip_until`: `^(a|a)*b[0-9]`"), "a", 60, 1},
};

START_TEST(a_pattern_that_blows_up_is_refused)
{
    struct sb_text log = {0};
    for (int line = 0; line < blowups[_i].lines; line++) {
        for (int i = 0; i < blowups[_i].pieces; i++)
            sb_text_puts(&log, blowups[_i].piece);
        sb_text_puts(&log, "- b\n");
    }
    sb_test_write("stdout.log", log.data);
    assert_contains(sb_test_judge(blowups[_i].definition), "needs more steps than the limit");
    sb_text_release(&log);
}
END_TEST

START_TEST(a_long_line_is_passed_once)
{
    struct sb_text log = {0};
    sb_text_printf(&log, "7 ms\n ms%01000000d x\n", 0);
    for (int i = 0; i < 100000; i++)
        sb_text_puts(&log, "..........");
    sb_text_puts(&log, " 9 ms\n");
    sb_test_write("stdout.log", log.data);
    ck_assert_str_eq(sb_test_judge(PATTERN("([0-9.]+) ms")), "m[]=8");
    ck_assert_str_eq(sb_test_judge(PATTERN("(\\\\S+) ms")), "m[]=8");
    sb_text_release(&log);
}
END_TEST

/* However the rows are coloured, ended, redrawn or mixed with a log, each is read once. */
START_TEST(decoration_changes_no_figure)
{
    static const char *const colours[] = {"", "", "\x1b[1m", "\x1b[38;5;12m", "\x1b[0m"};
    static const char *const before[] = {"", "", "a time: 999\r", "50%\r\x1b[K", "INFO up\n", "\n"};
    static const char *const endings[] = {"\n", "\r\n", "\x1b[K\n"};
    uint64_t state = 18;
    for (int round = 0; round < 20; round++) {
        struct sb_text log = {0}, expected = {0};
        for (int row = 0; row < 200 * round + 1; row++) {
            int value = (int)(sb_test_random(&state) % 100000);
            sb_text_printf(&log, "%s%sb%d%s", SB_TEST_PICK(&state, before),
                           SB_TEST_PICK(&state, colours), row, value % 7 ? "" : "\n");
            sb_text_printf(&log, "  time: %s%d%s", SB_TEST_PICK(&state, colours), value,
                           SB_TEST_PICK(&state, endings));
            sb_text_printf(&expected, "%sm[n=b%d]=%d", row ? "\n" : "", row, value);
        }
        sb_test_write("stdout.log", log.data);
        ck_assert(strcmp(sb_test_judge(TIMED), expected.data) == 0);
        sb_text_release(&log);
        sb_text_release(&expected);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, gives_the_verdict, 0, SB_COUNT(verdicts));
    tcase_add_loop_test(tests, a_pattern_that_blows_up_is_refused, 0, SB_COUNT(blowups));
    tcase_add_test(tests, a_long_line_is_passed_once);
    tcase_add_test(tests, decoration_changes_no_figure);
}
