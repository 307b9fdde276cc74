#include "tests/support/judging.h"

#define CSV(keys) "{`artifacts`: [{`path`: `stdout`, " keys "}]}"
#define X(rule) CSV("`columns`: {`x`: {" rule "}}")
#define NUMBER X("`type`: `number`")
#define INTEGER X("`type`: `integer`")
#define AB(keys) CSV("`columns`: {`a`: {`type`: `number`}, `b`: {}}" keys)
#define ON_LINE_2 "stdout: line 2: 'x' "
#define NEEDS_VALUE ", but needs a value; `nullable`: true would admit it"
#define NOT_INTEGER                                                                                \
    ", not an integer in plain digits that fits in 64 bits; if that is right, set `type`: "        \
    "`number`"
#define USE_POINT                                                                                  \
    ", not a finite number; write it plainly, with a decimal point, or if its comma is a decimal " \
    "one, set `thousands`: `.`"

static const struct sb_test_verdict verdicts[] = {
    /* A number is finite and fills its cell. */
    {NUMBER, "x\n1\n-2.5\n+.5\n5.\n1e-9\n1E+300\n", ""},
    {NUMBER, "x\nnan\n", ON_LINE_2 "is 'nan', not a finite number"},
    {NUMBER, "x\n-inf\n", ON_LINE_2 "is '-inf', not a finite number"},
    {NUMBER, "x\n1e999\n", ON_LINE_2 "is '1e999', not a finite number"},
    {NUMBER, "x\n12abc\n", ON_LINE_2 "is '12abc', not a finite number"},
    {NUMBER, "x\n0x10\n", ON_LINE_2 "is '0x10', not a finite number"},
    {NUMBER, "x\n`12,5`\n", ON_LINE_2 "is '12,5'" USE_POINT},
    {NUMBER, "x\n`1,234.5`\n", ""},
    {INTEGER, "x\n1.5\n", ON_LINE_2 "is '1.5'" NOT_INTEGER},
    {INTEGER, "x\n18446744073709551615\n-9223372036854775808\n", ""},
    {INTEGER, "x\n18446744073709551616\n", ON_LINE_2 "is '18446744073709551616'" NOT_INTEGER},

    /* Unavailable is never zero. */
    {X("`type`: `number`, `max`: 1"), "x\nN/A\n", ON_LINE_2 "is 'N/A'" NEEDS_VALUE},
    {NUMBER, "x,y\n,1\n", ON_LINE_2 "is empty" NEEDS_VALUE},
    {NUMBER, "x\n``\n", ON_LINE_2 "is empty" NEEDS_VALUE},
    {X("`type`: `number`, `min`: 1, `nullable`: true"), "x,y\nN/A,1\n,1\n1,1\n", ""},
    {X("`type`: `number`, `nullable`: true"), "x\nnan\n",
     ON_LINE_2 "is 'nan', not a finite number"},
    {X(""), "x,y\n,1\nN/A,1\n", ON_LINE_2 "is empty" NEEDS_VALUE},
    {X("`allowed`: [``, `a`]"), "x,y\n,1\n", ""},
    {X("`nullable`: true, `invalid`: [`N/A`]"), "x\nN/A\n",
     ON_LINE_2 "is 'N/A', which the contract lists as invalid"},

    /* Bounds are inclusive, and exact past 2^53. */
    {X("`type`: `number`, `min`: 0.1, `max`: 0.3"), "x\n0.1\n3e-1\n", ""},
    {X("`type`: `number`, `min`: 0.1, `max`: 0.3"), "x\n0.09\n0.31\n",
     ON_LINE_2 "is 0.09, below the minimum of 0.1\n"
               "stdout: line 3: 'x' is 0.31, above the maximum of 0.3"},
    {X("`type`: `integer`, `max`: 9007199254740992"), "x\n9007199254740993\n9007199254740992\n",
     ON_LINE_2 "is 9007199254740993, above the maximum of 9007199254740992"},
    {X("`type`: `integer`, `min`: -9007199254740992"), "x\n-9007199254740993\n",
     ON_LINE_2 "is -9007199254740993, below the minimum of -9007199254740992"},
    {X("`allowed`: [9007199254740993]"), "x\n9007199254740992\n9007199254740993\n",
     ON_LINE_2 "is '9007199254740992', not one of: 9007199254740993"},
    {CSV("`columns`: {`x`: {`type`: `integer`}}, `unique`: [`x`]"),
     "x\n9007199254740992\n9007199254740993\n", ""},

    /* Lists of values. */
    {X("`allowed`: [`cached`, `bypass`]"), "x\nCached\nbypass\n",
     ON_LINE_2 "is 'Cached', not one of: cached, bypass"},
    {X("`allowed`: [1, true]"), "x\n1.0\nTRUE\nTrue\n", ""},
    {X("`invalid`: [`unknown`]"), "x\n` unknown `\nknown\n",
     ON_LINE_2 "is 'unknown', which the contract lists as invalid"},
    {X("`type`: `number`, `invalid`: [`0`]"), "x\n-0.0\n",
     ON_LINE_2 "is '-0.0', which the contract lists as invalid"},
    {X("`absent`: true"), "y\n1\n", ""},
    {X("`absent`: true"), "x,y\nboom,1\n,1\n", ON_LINE_2 "is 'boom', but must be absent"},

    /* Rows. */
    {NUMBER, "", "stdout: the file is empty; it needs a header and rows"},
    {NUMBER, "x\n\n", "stdout: found 0 rows, but 'rows' asks for at least 1"},
    {AB(", `rows`: 2"), "a,b\n1,x\n", "stdout: found 1 row, but 'rows' asks for 2"},
    {AB(", `rows`: {`max`: 2}"), "a,b\n1,x\n2,x\n3,x\n",
     "stdout: found 3 rows, but 'rows' asks for at most 2"},
    {AB(", `rows`: {`max`: 1}"), "a,b\n", "stdout: found 0 rows, but 'rows' asks for 1"},
    {AB(", `rows`: 0"), "a,b\n", ""},
    {CSV("`columns`: {}, `rows`: 1"), "p,q\n1,2\n", ""},
    {AB(""), "a,b\n1,`x\ny`\n\n2\n1,5,x\n",
     "stdout: line 5 has 1 cell, but the header has 2\n"
     "stdout: line 6 has 3 cells, but the header has 2; write numbers with a decimal point, and "
     "quote text that has a comma"},
    {AB(""), "a,b\n1,x\n2,`cut",
     "stdout: line 3: a quote opens and the file ends before it closes"},
    {CSV("`columns`: {`b`: {}}, `rows`: 2"), "a,b\n1,x\na,b\n",
     "stdout: line 3 repeats the header; write the header once"},
    {AB(", `unique`: [`a`, `b`]"), "a,b\n1,x\n1,y\n2,x\n1.0,x\n",
     "stdout: line 5: a=1.0, b=x is a duplicate of line 2, but must be unique"},
    {CSV("`columns`: {`a`: {}, `b`: {}}, `unique`: [`a`, `b`]"), "a,b\nx,yz\nxy,z\n1,z\n01,z\n",
     ""},
    {AB(""), "a,b\n1,x\n,,\n",
     "stdout: line 3 has 3 cells, but the header has 2; write numbers with a decimal point, and "
     "quote text that has a comma"},
    {AB(", `where`: {`k`: [`p`, 4]}, `rows`: 2"), "a,b,k\n1,x,p\nnan,,q\n1,x,4.0\n", ""},
    {AB(", `where`: {`k`: `z`}"), "a,b,k\n1,x,p\n",
     "stdout: found 0 rows matching 'where', but 'rows' asks for at least 1"},

    /* A header that does not match is shown, with its mend. */
    {AB(""), "a;b\n1;x\n",
     "stdout: line 1: the header 'a;b' lacks the columns a, b; set `delimiter`: `;`"},
    {AB(""), "`a`\t`b`\n1\tx\n",
     "stdout: line 1: the header '`a`\\x09`b`' is not CSV as it stands; set `delimiter`: `\\t`"},
    {AB(""), "Run 7\n\na,b\n1,x\n",
     "stdout: line 1: the header 'Run 7' lacks the columns a, b; set `skip_lines`: 2"},
    {AB(""), "sep=;\na;b\n1;x\n",
     "stdout: line 1: the header 'sep=;' lacks the columns a, b; set `skip_lines`: 1 and "
     "`delimiter`: `;`"},
    {AB(", `skip_lines`: 1"), "a,b\n1,x\n",
     "stdout: line 2: the header '1,x' lacks the columns a, b; set `skip_lines`: 0"},
    {AB(", `skip_lines`: 2, `delimiter`: `;`"), "a 5` disk\n\na;b\n1;x,y\n", ""},
    {CSV("`columns`: {`gb_s`: {}}"), "size,gbs\n1,2\n",
     "stdout: line 1: the header 'size,gbs' lacks the column gb_s; did you mean 'gbs'?"},
    {AB(", `where`: {`kernel`: 1}"), "a,b\n1,x\n",
     "stdout: line 1: the header 'a,b' lacks the column kernel; no line has them all, so correct "
     "the names"},
    {AB(""), "a    b\n1.5  x\n10.5 y\n",
     "stdout: line 1: the header 'a    b' lacks the columns a, b; no delimiter splits its rows as "
     "it splits the header, so read the file with a 'pattern'"},
    {AB(""), "1,x\n2,y\n",
     "stdout: line 1: the header '1,x' lacks the columns a, b; the file seems to have no header, "
     "so read it with a 'pattern'"},
    {AB(", `skip_until`: `^a,`"), "one\ntwo, three\na,b\n1,x\n", ""},
    {NUMBER, "x,y,X\n1,2,3\n",
     "stdout: line 1: the header has the column 'x' twice, as cells 1 and 3; rename one of them"},
    {NUMBER, "x,y,y,\n1,nan,\xeb,\n", ""},

    /* Encodings. */
    {X("`invalid`: [`d\xc3\xa9j\xc3\xa0`]"), "x\nd\xe9j\xe0\n",
     ON_LINE_2 "is 'd\\xE9j\\xE0', which has a NUL or is not UTF-8; write the file as UTF-8 text"},
    {NUMBER, "x\n\x7f!1\n", ON_LINE_2 "is '\\x7F!1', not a finite number"},
    {NUMBER, "\xff\xfex", "stdout: the file is UTF-16; save it as UTF-8"},
};

START_TEST(gives_the_verdict)
{
    sb_test_check_verdict(&verdicts[_i]);
}
END_TEST

static const char *const savings[] = {
    "size,gb_s\n1,2.5\n2,4\n",
    "\xef\xbb\xbfsize,gb_s\n1,2.5\n2,4\n",
    "\xef\xbb\xbf`size`,`gb_s`\r\n`1`,`2.5`\r\n`2`,`4`",
    "size,gb_s\r1,2.5\r2,4\r",
    " Size , GB_S \n 1 ,\t2.5\n` 2` , 4 \n",
    "\n\nsize,gb_s\n\n1,2.5\n  \n,\n2,4\n,\n\n",
    "gb_s,note,size\n2.5,`a, ``b``\nc`,1\n4,,2",
};

START_TEST(reads_a_file_as_people_save_it)
{
    sb_test_write_quoted("work/rows.csv", savings[_i]);
    ck_assert_str_eq(
        sb_test_judge("{`artifacts`: [{`path`: `rows.csv`, `rows`: 2, `unique`: [`size`],"
                      "  `columns`: {`size`: {`type`: `integer`}, `gb_s`: {`type`: `number`}}}],"
                      " `metrics`: [{`name`: `m`, `unit`: `GB/s`, `better`: `higher`,"
                      "  `artifact`: `rows.csv`, `column`: `gb_s`, `by`: [`size`]}]}"),
        "m[size=1]=2.5\nm[size=2]=4");
}
END_TEST

START_TEST(a_nul_does_not_end_a_cell)
{
    static const char cut[] = "x\n12\0"
                              "abc\n",
                      utf16[] = "x\0,\0y\0\n\0";
    sb_test_write_bytes("stdout.log", cut, sizeof cut - 1);
    assert_contains(sb_test_judge(NUMBER), "line 2: 'x' is '12\\x00abc', which has a NUL");
    assert_contains(sb_test_judge(X("`allowed`: [`12`]")), "is '12\\x00abc', which has a NUL");
    sb_test_write_bytes("stdout.log", utf16, sizeof utf16 - 1);
    assert_contains(sb_test_judge(NUMBER), "UTF-16");
}
END_TEST

START_TEST(counts_the_violations_that_it_does_not_word)
{
    struct sb_text file = {0};
    sb_text_puts(&file, "x\n");
    for (int i = 0; i < 1000; i++)
        sb_text_puts(&file, "nan\n");
    sb_test_write("stdout.log", file.data);
    sb_text_release(&file);
    assert_contains(sb_test_judge(NUMBER),
                    "line 11: 'x' is 'nan', not a finite number\nstdout: and 990 more");
}
END_TEST

START_TEST(finds_the_one_duplicate_among_many)
{
    struct sb_text file = {0};
    sb_text_puts(&file, "a,b\n");
    for (int i = 0; i < 50000; i++)
        sb_text_printf(&file, "%d,k%d\n", i % 250, i / 250);
    sb_text_puts(&file, "7,k100\n");
    sb_test_write("stdout.log", file.data);
    sb_text_release(&file);
    ck_assert_str_eq(sb_test_judge(AB(", `unique`: [`b`, `a`]")),
                     "stdout: line 50002: b=k100, a=7 is a duplicate of line 25009, but must be "
                     "unique");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, gives_the_verdict, 0, SB_COUNT(verdicts));
    tcase_add_loop_test(tests, reads_a_file_as_people_save_it, 0, SB_COUNT(savings));
    tcase_add_test(tests, a_nul_does_not_end_a_cell);
    tcase_add_test(tests, counts_the_violations_that_it_does_not_word);
    tcase_add_test(tests, finds_the_one_duplicate_among_many);
}
