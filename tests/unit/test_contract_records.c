/* Rows in nested lists and in JSON Lines. */
#include "tests/support/judging.h"

#define JSON(keys) "{`artifacts`: [{`path`: `stdout`, " keys "}]}"
#define METRIC(keys) "`metrics`: [{`name`: `m`, `unit`: `1`, `better`: `lower`, " keys "}]"
#define ONLY(keys) "{" METRIC(keys) "}"
#define STATUS JSON("`records`: `/c/*/t/*/r`, `columns`: {`s`: {`allowed`: [`Pass`]}}")
#define BROKEN "stdout: metric 'm': "

static const struct sb_test_verdict verdicts[] = {
    /* Every element. */
    {STATUS, "{`c`: [{`t`: []}, {`t`: {`x`: {`r`: [{`s`: `Pass`}]}}}]}", ""},
    {STATUS,
     "{`c`: [{`t`: [{`r`: [{`s`: `Pass`}]}]}, {`t`: [{`r`: [{`s`: `Pass`}, {`s`: `Skip`}]}]}]}",
     "stdout: line 1, record /c/1/t/0/r/1: 's' is the string 'Skip', not one of: Pass"},
    {STATUS, "{`c`: [{`t`: [{`r`: [{`s`: `Pass`}]}, {`error`: 1}]}]}",
     "stdout: line 1, record /c/0/t/1: 's' is missing"},
    {STATUS, "{`c`: []}", "stdout: found 0 rows, but 'rows' asks for at least 1"},
    {STATUS, "{`d`: []}",
     "stdout: 'records' is '/c/*/t/*/r', but the document has no key 'c'; did you mean 'd'?"},
    {ONLY("`records`: `/r/*`, `column`: `v`, `by`: {`k`: `$/r/*`}"),
     "{`r`: {`a`: {`v`: 1}, `b`: {`v`: 2}}}", "m[k=a]=1\nm[k=b]=2"},
    {ONLY("`records`: `/t/*/m/*/*`, `column`: `.`, `optional`: true,"
          " `by`: {`n`: `$/t/*/n`, `i`: `$/t/*/m/*`, `j`: `$/t/*/m/*/*`, `h`: `$/host`}"),
     "{`t`: [{`m`: [[`N/A`, `3`], [`4`, null]], `n`: `a`}, {`n`: `b`}, {`n`: `c`, `m`: [[5]]}], "
     "`host`: 7}",
     "m[h=7;i=0;j=1;n=a]=3\nm[h=7;i=1;j=0;n=a]=4\nm[h=7;i=0;j=0;n=c]=5"},
    {ONLY("`records`: `/t/*/r`, `column`: `v`, `by`: [`$/t/*/n`]"),
     "{`t`: [{`n`: `a`, `r`: [{`v`: 1}]}, {`r`: [{`v`: 2}]}]}",
     BROKEN "line 1, record /t/1/r/0: '$/t/*/n' is missing"},

    /* JSON Lines. */
    {ONLY("`records`: ``, `column`: `v`, `by`: [`k`]"), "{`k`: 1, `v`: 2}\r\n\n{`k`: 3, `v`: 4}",
     "m[k=1]=2\nm[k=3]=4"},
    {ONLY("`format`: `json-lines`, `pointer`: `/a/v`"), "{`a`: {`v`: 2}}\n{`a`: {`v`: 4}}\n",
     "m[]=3"},
    {ONLY("`format`: `json-lines`, `records`: `/r`, `column`: `v`"), "{`r`: [{`v`: 2}]}\n{}\n",
     BROKEN "line 2: 'v' is missing; `optional`: true would leave such rows out"},
    {JSON("`format`: `json-lines`, `rows`: 2"),
     "{}\n{`v`: ", "stdout: line 2, column 7: expected a JSON value, but the file ends"},
    {"{`artifacts`: [{`path`: `stdout`, `format`: `json-lines`, `rows`: 2}], " METRIC(
         "`column`: `v`") "}",
     "{`v`: 1}\n{`v`: 2}\n", "m[]=1.5"},
    {ONLY("`pointer`: `/v`"), "{`v`: 1}\n{`v`: 2}\n",
     BROKEN "line 2 starts a second JSON document; set `format`: `json-lines` to read them all"},
    {JSON("`format`: `json`"), "{]",
     "stdout: line 1, column 2: expected a key in double quotes, found ']'"},
    {ONLY("`column`: `v`"), "{`v`: 1}\n",
     BROKEN
     "line 1: the header '{`v`: 1}' is not CSV as it stands; the file is JSON, so set `records` to "
     "the pointer of its list, or `records`: `` if it is a list or has an object on each line"},

    /* What nothing reads does no harm. */
    {ONLY("`pointer`: `/v`"),
     "{`a`: [NaN, -Infinity, inf, `\\u0000`, `\\ud800`, `\xeb\x01`], `\\u0000`: 1, `v`: 2}",
     "m[]=2"},
    {ONLY("`pointer`: `/v`"), "{`v`: NaN}", BROKEN "field '/v' is NaN, not a finite number"},
    {ONLY("`records`: ``, `column`: `v`, `by`: [`k`]"), "{`k`: `a\\u0000`, `v`: 1}",
     BROKEN
     "line 1: 'k' is a\\u0000, which has a NUL or is not UTF-8; write the file as UTF-8 text"},

    /* Counters that only some records have. */
    {ONLY("`records`: ``, `column`: `v`, `optional`: true"), "[{}, {`v`: 2}, {`v`: null}]",
     "m[]=2"},
    {"{`artifacts`: [{`path`: `stdout`, `records`: ``, `columns`: {`v`: {`type`: `number`, "
     "`optional`: "
     "true}}}], " METRIC("`column`: `v`") "}",
     "[{}, {`v`: 2}]", "m[]=2"},
    {ONLY("`records`: ``, `column`: `v`"), "[{`v`: 2}, {}]",
     BROKEN "line 1, record /1: 'v' is missing; `optional`: true would leave such rows out"},
    {ONLY("`records`: ``, `column`: `v`, `except`: {`k`: `mean`}"),
     "[{`v`: 2}, {`v`: 9, `k`: `mean`}]", "m[]=2"},

    /* One name for two benchmarks. */
    {ONLY("`records`: ``, `column`: `v`, `by`: [`name`]"),
     "[{`name`: `a`, `params`: {`n`: 1}, `v`: 1}, {`name`: `a`, `params`: {`n`: 2}, `v`: 3},"
     " {`name`: `b`, `params`: {`n`: 2}, `v`: 5}]",
     "m[n=1;name=a]=1\nm[n=2;name=a]=3\nm[name=b]=5"},
    {ONLY("`column`: `v`, `by`: [`name`]"), "name,package,v\na,x,1\na,y,3\na,y,5\n",
     "m[name=a;package=x]=1\nm[name=a;package=y]=4"},
    {ONLY("`records`: `/t/*/r`, `column`: `v`, `by`: [`gpu`]"),
     "{`t`: [{`name`: `a`, `r`: [{`gpu`: 0, `v`: 1}]}, {`name`: `b`, `r`: [{`gpu`: 0, `v`: 9}]}]}",
     "m[$/t/*/name=a;gpu=0]=1\nm[$/t/*/name=b;gpu=0]=9"},
    {ONLY("`column`: `v`, `by`: [`size`]"), "size,file,v\n8,x,1\n8,y,3\n", "m[size=8]=2"},
    {ONLY("`records`: ``, `column`: `v`, `by`: {`n`: [`long`, `short`]}"),
     "[{`short`: `a`, `v`: 1}, {`short`: `a`, `long`: `b`, `v`: 2}]", "m[n=a]=1\nm[n=b]=2"},
};

START_TEST(gives_the_verdict)
{
    sb_test_check_verdict(&verdicts[_i]);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, gives_the_verdict, 0, SB_COUNT(verdicts));
}
