/* Numbers as they are printed, and their units. */
#include <math.h>

#include "base/units.h"
#include "contract/quantity/quantity.h"
#include "tests/support/judging.h"

#define METRIC(unit, keys)                                                                         \
    "{`metrics`: [{`name`: `m`, `unit`: `" unit "`, `better`: `lower`, " keys "}]}"
#define WHOLE(unit) METRIC(unit, "`pattern`: `^v (.*)`")
#define DIGITS(unit) METRIC(unit, "`pattern`: `v ([0-9.]+)`")
#define RECORD(unit, column) METRIC(unit, "`records`: ``, `column`: `" column "`")
#define BROKEN "stdout: metric 'm': "
#define FOREIGN(found, unit)                                                                       \
    "is in '" found "', which cannot be converted to the metric's unit '" unit "'"
#define BESIDE(found, unit)                                                                        \
    BROKEN "line 1: the value " FOREIGN(                                                           \
        found, unit) "; correct 'unit', or if that word is no unit, add an "                       \
                     "empty (?<unit>) to the pattern"
#define PLAINLY "; write it plainly, with a decimal point, or "
#define NO_NUMBER(text) BROKEN "line 1: the value is '" text "', not a finite number"

/* Each holds whether the group takes all of the text, or only its first digits. */
static const struct {
    const char *text, *unit;
    double value;
} figures[] = {
    {"1.9013 ms", "us", 1901.3},
    {"950.37 \xc2\xb5s", "ms", 0.95037},
    {"950\xce\xbcs", "s", 950e-6},
    {"7\xc2\xa0msec", "seconds", 0.007},
    {"8012.4 ns/op", "s", 8.0124e-6},
    {"3 ms", "ns a task", 3e6},
    {"1.5 min", "s", 90},
    {"2m", "s", 120},
    {"2 h", "min", 120},
    {"12 MS", "s", 0.012},
    {"2 GIB", "MiB", 2048},
    {"1m2.5s", "s", 62.5},
    {"1h 2m 3s", "s", 3723},
    {"2 minutes, 3 seconds", "ms", 123000},
    {"1s500ms", "s", 1.5},
    {"2 s 500 ms", "s", 2.5},
    {"1 minute and 5 seconds", "s", 65},
    {"01:02 h", "s", 3720},
    {"01:02 min", "s", 62},
    {"950 MB / s", "GB/s", 0.95},
    {"1:02.50", "s", 62.5},
    {"1:02:03", "s", 3723},
    {"2-03:00:00", "h", 51},
    {"3277k", "1/s", 3277000},
    {"3277k", "IOPS", 3277000},
    {"3277k", "kIOPS", 3277},
    {"1.5 M ops/s", "1/s", 1.5e6},
    {"2 million requests", "requests", 2e6},
    {"120 req/min", "requests/sec", 2},
    {"120 requests per minute", "1/s", 2},
    {"2 Mcells/s", "cells/s", 2e6},
    {"2 GLUP/s", "MLUP/s", 2000},
    {"2 Messages/s", "1/s", 2},
    {"1.2 Tflop/s", "GFLOPS", 1200},
    {"3 GHz", "MHz", 3000},
    {"2 s/it", "it/s", 0.5},
    {"500 ms/op", "ops/s", 2},
    {"1.5 GiB", "MiB", 1536},
    {"1 MiB/s", "MB/s", 1.048576},
    {"512 kB", "B", 512000},
    {"1.5G", "MiB", 1536},
    {"2 MBytes", "KiB", 2048},
    {"9.4 Gbits/sec", "MB/s", 1175},
    {"8 Mb/s", "MB/s", 1},
    {"100Mbps", "Gbit/s", 0.1},
    {"12 mb", "MB", 12},
    {"250 mW", "W", 0.25},
    {"85%", "%", 85},
    {"2.5x", "x", 2.5},
    {"27,455.60", "ns", 27455.6},
    {"1,234,567 B", "kB", 1234.567},
    {"12,34,567", "1", 1234567},
    {"1.234,5", "1", 1234.5},
    {"1'234.5", "1", 1234.5},
    {"1_000", "1", 1000},
    {"1\xe2\x80\xaf"
     "234",
     "1", 1234},
    {"\xe2\x88\x92"
     "5.5 ms",
     "us", -5500},
};

START_TEST(reads_the_figure_whole)
{
    static const char *const patterns[] = {"^v (.*)", "^v ([0-9.]+)", "^v (\\\\S+)"};
    struct sb_text text = {0}, expected = {0};
    sb_text_printf(&text, "v %s\n", figures[_i].text);
    sb_test_write("stdout.log", text.data);
    sb_text_printf(&expected, "m[]=%s", sb_format_number(figures[_i].value).text);
    for (size_t i = 0; i < SB_COUNT(patterns); i++) {
        sb_text_truncate(&text, 0);
        sb_text_printf(&text, METRIC("%s", "`pattern`: `%s`"), figures[_i].unit, patterns[i]);
        const char *found = sb_test_judge(text.data);
        ck_assert_msg(strcmp(found, expected.data) == 0, "'%s' by '%s' in %s: %s", figures[_i].text,
                      patterns[i], figures[_i].unit, found);
    }
    sb_text_release(&text);
    sb_text_release(&expected);
}
END_TEST

static const struct sb_test_verdict verdicts[] = {
    /* What cannot be converted, or read in only one way, fails. */
    {DIGITS("s"), "v 5 MB/s\n", BESIDE("MB/s", "s")},
    {DIGITS("MB"), "v 5 MB/s\n", BESIDE("MB/s", "MB")},
    {DIGITS("1"), "v 5 ms\n", BESIDE("ms", "1")},
    {DIGITS("ns"), "v 5 cycles\n", BESIDE("cycles", "ns")},
    {DIGITS("s"), "v 5 fortnights\n", BESIDE("fortnights", "s")},
    {DIGITS("s"), "v 5q\n", BESIDE("q", "s")},
    {DIGITS("1"), "v 5m\n", BESIDE("m", "1")},
    {DIGITS("MB/s"), "v 5 kb/s\n", BESIDE("kb/s", "MB/s")},
    {DIGITS("J"), "v 5 W\n", BESIDE("W", "J")},
    {DIGITS("Mwidgets/s"), "v 5G\n", BESIDE("G", "Mwidgets/s")},
    {METRIC("1", "`pattern`: `v ([0-9.]+)(?<unit>)`"), "v 5 ms\n", "m[]=5"},
    {METRIC("score", "`pattern`: `v ([0-9.]+) MB/s`"), "v 5 MB/s\nv 1 GB/s\n", "m[]=502.5"},
    {WHOLE("s"), "v 5 MB\n", BROKEN "line 1: the value " FOREIGN("MB", "s")},
    {WHOLE("1/s"), "v 12abc\n", NO_NUMBER("12abc")},
    {WHOLE("1"), "v 12:30\n", NO_NUMBER("12:30")},
    {WHOLE("s"), "v 1:75\n", NO_NUMBER("1:75")},
    {WHOLE("s"), "v 1e308 h\n", NO_NUMBER("1e308 h")},
    {WHOLE("1"), "v 1,23,4\n", NO_NUMBER("1,23,4")},
    {DIGITS("1"), "v 1,234\n",
     NO_NUMBER("1,234") PLAINLY "if that separates thousands, set `thousands`: `,`"},
    {WHOLE("1"), "v 12,5\n",
     NO_NUMBER("12,5") PLAINLY "if its comma is a decimal one, set `thousands`: `.`"},
    {WHOLE("1"), "v 1 234\n",
     NO_NUMBER("1 234") PLAINLY "if that separates thousands, set `thousands`: ` `"},
    {METRIC("1", "`pattern`: `v ([0-9]+)`, `thousands`: `,`"), "v 1,234\n", "m[]=1234"},
    {METRIC("1", "`pattern`: `v ([0-9]+)`, `thousands`: ` `"), "v 1 234\n", "m[]=1234"},
    {METRIC("1", "`pattern`: `v (.*)`, `thousands`: `.`"), "v 1.234\nv 12,5\nv 0\n", "m[]=12.5"},
    {"{`artifacts`: [{`path`: `stdout`, `thousands`: `,`, `columns`: {`v`: {`type`: `integer`}}}],"
     " `metrics`: [{`name`: `m`, `unit`: `1`, `better`: `lower`, `column`: `v`}]}",
     "v\n`1,234`\n", "m[]=1234"},

    /* A word that is no unit changes nothing. */
    {DIGITS("s"), "v 5 total\nv 5 PASS\nv 5user\nv 5 s3-bucket\nv 5 (7 runs)\n", "m[]=5"},
    {DIGITS("ms"), "v 2.0 min 1.2 max 3\nv 2 bytes=4096\nv 2 ops 300\nv 2 errors: 0\n", "m[]=2"},
    {DIGITS("GFLOP/s"), "v 5 threads\nv 5 k 10\n", "m[]=5"},
    {METRIC("KiB", "`pattern`: `^(?<value>[0-9]+) (?<dir>.*)`"), "12 docs\n", "m[dir=docs]=12"},
    {METRIC("s", "`pattern`: `^([0-9]+):([0-9.]+)`, `by`: [`n`]"), "8:12.5\n", "m[n=8]=12.5"},
    {METRIC("1", "`pattern`: `^x,([0-9]+),`"), "x,100,200,300\n", "m[]=100"},

    /* The unit may stand apart, and the group may take a later part of the number. */
    {DIGITS("s"), "v 12 \xc2\xb1 0.3 ms\nv 12/13/14 ms\nv 12 [ms] (mean)\n", "m[]=0.012"},
    {METRIC("us", "`pattern`: `lat \\\\(usec\\\\):.* avg=([0-9.]+),`"),
     "lat (msec): min=1, avg=1.5, x\n", "m[]=1500"},
    {METRIC("s", "`pattern`: `([0-9.]+)s$`"), "real\t1m2.5s\n", "m[]=62.5"},
    {METRIC("s", "`pattern`: `:([0-9.]+)elapsed`"), "0.1user 1:02.50elapsed\n", "m[]=62.5"},
    {METRIC("1/s", "`pattern`: `IOPS=([0-9.]+),`"), "IOPS=1,234,567, BW=4\n", "m[]=1234567"},
    {METRIC("s", "`pattern`: `(?<unit>\\\\w+): (?<value>.*)`"), "ms: 5\nus: 5000\n", "m[]=0.005"},

    {METRIC("ms", "`pattern`: `: ([0-9.]+)`"),
     "t (min/avg/max): 5/6/7\nt (min): 5\nt: 5 min, 9 max\n", "m[]=5"},
    {METRIC("s", "`pattern`: `: ([0-9.]+)`"), "lat (ms,95%): 12.5\n", "m[]=0.0125"},
    {METRIC("MB/s", "`pattern`: `Transfer/sec: +([0-9.]+)MB`"), "Transfer/sec:  1.20GB\n",
     "m[]=1200"},
    {METRIC("us", "`pattern`: `(?<p>\\\\w+)=\\\\[ *([0-9]+)`"),
     "  clat percentiles (msec):\n   | p99=[  12]\n  other:\n   | p50=[3]\n",
     "m[p=p99]=12000\nm[p=p50]=3"},

    /* Cells, strings, and the fields beside them. */
    {METRIC("ms", "`column`: `t`"), "t\n1.5 s\n1500\n0:01.5\n", "m[]=1500"},
    {METRIC("ms", "`column`: `t`"), "t,Unit\n1.5,s\n", "m[]=1500"},
    {METRIC("ms", "`column`: `t`, `unit_column`: `u`"), "t,u\n1.5k,us\n", "m[]=1.5"},
    {METRIC("ms", "`column`: `t`, `from_unit`: `s`"), "t\n1.5\n1500 ms\n", "m[]=1500"},
    {METRIC("ms", "`pointer`: `/a/t`"), "{`a`: {`t`: `1.5 s`}}", "m[]=1500"},
    {METRIC("ms", "`pointer`: `/a/value`"), "{`a`: {`unit`: `s`, `value`: 2}}", "m[]=2000"},
    {METRIC("ms", "`pointer`: `/a/t`, `unit_column`: `u`"), "{`a`: {`t`: 2, `u`: `s`}}",
     "m[]=2000"},
    {RECORD("us", "real_time"), "{`real_time`: 1.9, `time_unit`: `ms`}", "m[]=1900"},
    {RECORD("us", "mean"), "{`mean`: 1.9, `time_unit`: `ms`}", "m[]=1900"},
    {RECORD("us", "/p/score"), "{`p`: {`score`: 2, `scoreUnit`: `ms/op`}}", "m[]=2000"},
    {RECORD("us", "latency"), "{`latency`: 5, `timeUnit`: `ms`}", "m[]=5000"},
    {RECORD("s", "setup_time"), "{`real_time`: 1, `time_unit`: `ns`, `setup_time`: 0.25}",
     "m[]=0.25"},
    {RECORD("s", "p99_ms"), "{`p99_ms`: 5}", "m[]=0.005"},
    {METRIC("GiB", "`column`: `memory.used [MiB]`"), "memory.used [MiB]\n1024\n2048 MiB\n",
     "m[]=1.5"},
    {METRIC("us", "`column`: `Metric Value`"), "Metric Unit,Metric Value\nmsecond,5\n", "m[]=5000"},
    {METRIC("us", "`records`: `/r`, `column`: `t`"), "{`time_unit`: `ms`, `r`: [{`t`: 5}]}",
     "m[]=5000"},
    {METRIC("us", "`records`: `/r`, `column`: `t`"), "{`r`: [{`t`: 5}], `unit`: `ms`}",
     BROKEN "the document's '/unit' is 'ms'; if that is the unit of its records, set "
            "`unit_column`: `$/unit`, and else ``"},
    {METRIC("us", "`records`: `/r`, `column`: `t`, `unit_column`: `$/unit`"),
     "{`r`: [{`t`: 5}], `unit`: `ms`}", "m[]=5000"},
    {RECORD("1", "iterations"), "{`iterations`: 9, `t`: 1, `time_unit`: `ms`, `unit`: `ms`}",
     "m[]=9"},
    {RECORD("us", "p99_us"), "{`p99_us`: 9, `time_unit`: `ms`, `unit`: `ms`}", "m[]=9"},
    {RECORD("s", "time"), "{`time`: 9, `rate`: 5, `unit`: `MB/s`}", "m[]=9"},
    {RECORD("s", "time"), "{`time`: 9, `unit`: `parser`}", "m[]=9"},
    {RECORD("s", "time"), "{`time`: 9, `unit`: `MB/s`}",
     BROKEN
     "line 1: 'time' " FOREIGN("MB/s", "s") "; if 'unit' is not its unit, set `unit_column`: ``"},
    {METRIC("s", "`records`: ``, `column`: `time`, `unit_column`: ``"),
     "{`time`: 9, `unit`: `MB/s`}", "m[]=9"},
    {METRIC("s", "`records`: ``, `column`: `t`, `unit_column`: `u`"),
     "{`t`: 9, `u`: `s`}\n{`t`: 9}", BROKEN "line 2: 'u' is missing"},

    /* A threshold is in the metric's unit. */
    {METRIC("us", "`pattern`: `v (.*)`, `max`: 1100"), "v 1.1 ms\nv 1.2 ms\n",
     "threshold " BROKEN "line 2: the value is 1200, above the maximum of 1100 us\nm[]=1150"},

    /* Ways to say that there is no value. */
    {"{`artifacts`: [{`path`: `stdout`, `columns`: {`v`: {`type`: `number`, `nullable`: true}}}],"
     " `metrics`: [{`name`: `m`, `unit`: `1`, `better`: `lower`, `column`: `v`}]}",
     "v\nn/a\nNA\n[N/A]\n#N/A\n-\nnull\nNone\n<not supported>\n[Not Supported]\n4\n", "m[]=4"},
    {"{`artifacts`: [{`path`: `stdout`, `columns`: {`v`: {`allowed`: [`ok`], `nullable`: true}}}]}",
     "v\nn/a\nnone\n", "stdout: line 3: 'v' is 'none', not one of: ok"},
};

START_TEST(gives_the_verdict)
{
    sb_test_check_verdict(&verdicts[_i]);
}
END_TEST

static double convert(double value, const char *from, const char *to)
{
    struct sb_unit wanted = sb_unit_read(sb_span_of(to)), found = sb_unit_read(sb_span_of(from));
    struct sb_conversion conversion = sb_unit_convert(&found, &wanted);
    struct sb_formatted text = sb_format_number(value);
    struct sb_quantity quantity = sb_quantity_read(sb_span_of(text.text), NULL, &wanted);
    if (!conversion.is_possible)
        return NAN;
    sb_quantity_convert(&quantity, &conversion, false);
    return quantity.numeral.number.nearest;
}

START_TEST(units_convert_by_their_sizes_and_only_within_their_kind)
{
    static const struct {
        const char *name;
        int kind;
        double size;
    } units[] = {
        {"ps", 0, 1e-12},
        {"ns", 0, 1e-9},
        {"usec", 0, 1e-6},
        {"milliseconds", 0, 1e-3},
        {"s", 0, 1},
        {"min", 0, 60},
        {"hours", 0, 3600},
        {"bit", 1, 1},
        {"B", 1, 8},
        {"kB", 1, 8e3},
        {"KiB", 1, 8192},
        {"Gb", 1, 1e9},
        {"TiB", 1, 0x1p43},
        {"B/s", 2, 8},
        {"MB/sec", 2, 8e6},
        {"Gbps", 2, 1e9},
        {"GiB/s", 2, 0x1p33},
        {"MB/ms", 2, 8e9},
        {"GB/min", 2, 8e9 / 60},
        {"1/s", 3, 1},
        {"kHz", 3, 1e3},
        {"Mops/s", 3, 1e6},
        {"ops/us", 3, 1e6},
        {"GFLOPS", 3, 1e9},
        {"req/min", 3, 1.0 / 60},
    };
    uint64_t state = 16;
    for (int round = 0; round < 5000; round++) {
        size_t a = sb_test_random(&state) % SB_COUNT(units);
        size_t b = sb_test_random(&state) % SB_COUNT(units);
        double value = (double)(1 + sb_test_random(&state) % 1000000) / 1000;
        double found = convert(value, units[a].name, units[b].name);
        double expected = value * units[a].size / units[b].size;
        ck_assert_msg(units[a].kind == units[b].kind ? fabs(found / expected - 1) < 1e-14
                                                     : isnan(found),
                      "%g %s is %g %s", value, units[a].name, found, units[b].name);
    }
}
END_TEST

START_TEST(separators_change_no_number)
{
    static const char *const marks[] = {",", ".", "'", "_", " ", "\xc2\xa0"};
    uint64_t state = 17;
    for (int round = 0; round < 5000; round++) {
        const char *mark = SB_TEST_PICK(&state, marks);
        struct sb_text text = {0};
        uint64_t whole = 1 + sb_test_random(&state) % 999, cents = sb_test_random(&state) % 100;
        sb_text_printf(&text, "%d", (int)whole);
        for (uint64_t groups = 1 + sb_test_random(&state) % 3; groups--;) {
            uint64_t group = sb_test_random(&state) % 1000;
            sb_text_printf(&text, "%s%03d", mark, (int)group);
            whole = 1000 * whole + group;
        }
        sb_text_printf(&text, "%s%02d", *mark == '.' ? "," : ".", (int)cents);
        struct sb_numeral numeral =
            sb_numeral_read(sb_span_of(text.data), *mark == ' ' || round % 2 ? mark : NULL);
        ck_assert_msg(numeral.form && numeral.length == text.length && numeral.last_place == -2 &&
                          numeral.number.nearest == (double)(100 * whole + cents) / 100,
                      "%s", text.data);
        sb_text_release(&text);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, reads_the_figure_whole, 0, SB_COUNT(figures));
    tcase_add_loop_test(tests, gives_the_verdict, 0, SB_COUNT(verdicts));
    tcase_add_test(tests, units_convert_by_their_sizes_and_only_within_their_kind);
    tcase_add_test(tests, separators_change_no_number);
}
