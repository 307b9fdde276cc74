#include <unistd.h>

#include "tests/support/judging.h"

#define FILE_AT(path, keys) "{`artifacts`: [{`path`: `" path "`" keys "}]}"
#define MISSING ": the file is missing; the command must write it in {work}, as a regular file"

static const struct sb_scene afterwards = {.case_folder = "."};

START_TEST(a_file_must_exist)
{
    ck_assert_str_eq(sb_test_judge(FILE_AT("rows.csv", "")), "rows.csv" MISSING);
    sb_test_write("work/out/Rows.csv", "");
    ck_assert_str_eq(sb_test_judge(FILE_AT("rows.csv", "")), "rows.csv" MISSING);
    ck_assert_str_eq(sb_test_judge(FILE_AT("out/rows.csv", "")),
                     "out/rows.csv: the file is missing; did you mean 'Rows.csv'?");
    ck_assert_str_eq(sb_test_judge(FILE_AT("./out//Rows.csv", "")), "");
}
END_TEST

/* An archive may come back without its empty folders, and must then be judged the same. */
START_TEST(an_empty_folder_is_like_none)
{
    sb_test_write("work/file", "");
    ck_assert_str_eq(sb_test_judge(FILE_AT("fil/a", "")), "fil/a" MISSING);
    ck_assert_int_eq(mkdir("work/fil", 0777), 0);
    ck_assert_str_eq(sb_test_judge(FILE_AT("fil/a", "")), "fil/a" MISSING);
}
END_TEST

START_TEST(reads_through_no_link_or_special_file)
{
    sb_test_write("work/real/a", "x\n1\n");
    ck_assert(symlink("real/a", "work/link") == 0 && symlink("real", "work/folder") == 0 &&
              mkfifo("work/pipe", 0666) == 0);
    assert_contains(sb_test_judge(FILE_AT("link", "")), "is a link, which is never followed");
    assert_contains(sb_test_judge(FILE_AT("folder/a", "")), "a part of the path is a link");
    assert_contains(sb_test_judge(FILE_AT("pipe", ", `columns`: {}")), "is a special file");
    assert_contains(sb_test_judge(FILE_AT("real", "")), "is a folder");
    ck_assert_str_eq(sb_test_judge(FILE_AT("real/a", "")), "");
    ck_assert(rename("work", "elsewhere") == 0 && symlink("elsewhere", "work") == 0);
    assert_contains(sb_test_judge(FILE_AT("real/a", "")), "a part of the path is a link");
}
END_TEST

START_TEST(tells_the_streams_from_files_of_their_names)
{
    sb_test_write("stdout.log", "1");
    sb_test_write("stderr.log", "22");
    sb_test_write("work/stdout", "333");
    assert_contains(sb_test_judge(FILE_AT("stdout", ", `min_bytes`: 3")), "has 1 bytes");
    ck_assert_str_eq(sb_test_judge(FILE_AT("stderr", ", `min_bytes`: 3")),
                     "stderr: the file has 2 bytes, but 'min_bytes' is 3");
    ck_assert_str_eq(sb_test_judge(FILE_AT("./stdout", ", `min_bytes`: 3")), "");
}
END_TEST

START_TEST(a_contract_on_a_cut_log_fails)
{
    static const char metric[] = "{`metrics`: [{`name`: `m`, `unit`: `s`, `better`: `lower`,"
                                 " `artifact`: `stderr`, `pattern`: `([0-9]+)`}]}";
    sb_test_write("stdout.log", "1\n");
    sb_test_write("stderr.log", "2\n");
    struct sb_scene scene = {.case_folder = ".", .log_cut = {true, false}};
    assert_contains(sb_test_judge_evidence(FILE_AT("stdout", ""), &scene), "the log was cut");
    ck_assert_str_eq(sb_test_judge_evidence(metric, &scene), "m[]=2");
    scene = (struct sb_scene){.case_folder = ".", .log_cut = {false, true}};
    ck_assert_str_eq(sb_test_judge_evidence(FILE_AT("stdout", ""), &scene), "");
    assert_contains(sb_test_judge_evidence(metric, &scene), "metric 'm': the log was cut");
}
END_TEST

START_TEST(an_external_file_is_judged_at_run_time_only)
{
    static const char relative[] = FILE_AT("../link", ", `external`: true, `columns`: {}");
    sb_test_write("work/keep", "");
    ck_assert_str_eq(sb_test_judge(relative), "run-time ../link: the file is missing");
    ck_assert_str_eq(sb_test_judge_evidence(relative, &afterwards), "");
    sb_test_write("data", "x\n");
    ck_assert_int_eq(symlink("data", "link"), 0);
    assert_contains(sb_test_judge(relative), "run-time ../link: found 0 rows");

    struct sb_arena arena = {0};
    struct sb_error error;
    const char *absolute =
        sb_arena_printf(&arena, FILE_AT("%s", ", `external`: true, `min_bytes`: `1KiB`"),
                        sb_path_absolute("data", &arena, &error));
    assert_contains(sb_test_judge(absolute),
                    "/data: the file has 2 bytes, but 'min_bytes' is 1024");
    sb_arena_release(&arena);
}
END_TEST

START_TEST(holes_are_judged_at_run_time_only)
{
    static const char dense[] = FILE_AT("data", ", `sparse`: false, `min_bytes`: `64KiB`");
    uint64_t state = 1, block[8192];
    for (size_t i = 0; i < SB_COUNT(block); i++)
        block[i] = sb_test_random(&state);
    sb_test_write_bytes("work/data", block, sizeof block);
    ck_assert_str_eq(sb_test_judge(dense), "");
    ck_assert_int_eq(truncate("work/data", 8 << 20), 0);
    assert_contains(sb_test_judge(dense), "run-time data: the file is sparse");
    ck_assert_str_eq(sb_test_judge_evidence(dense, &afterwards), "");
    ck_assert_str_eq(sb_test_judge(FILE_AT("data", "")), "");
}
END_TEST

START_TEST(the_order_is_the_contracts)
{
    sb_test_write("case/work/a", "x,y\n1,2\n");
    sb_test_write("case/work/b", "x\n3\n");
    ck_assert_str_eq(
        sb_test_judge_evidence(
            "{`artifacts`: [{`path`: `a`, `columns`: {}, `rows`: 2}, {`path`: `c/d`},"
            "               {`path`: `a`, `columns`: {}, `rows`: 3}], `metrics`: ["
            " {`name`: `p`, `unit`: ``, `better`: `lower`, `artifact`: `a`, `column`: `y`},"
            " {`name`: `q`, `unit`: ``, `better`: `lower`, `artifact`: `b`, `column`: `x`},"
            " {`name`: `r`, `unit`: ``, `better`: `lower`, `artifact`: `a`, `column`: `x`}]}",
            &(struct sb_scene){.case_folder = "case"}),
        "a: found 1 row, but 'rows' asks for 2\nc/d" MISSING "\n"
        "a: found 1 row, but 'rows' asks for 3\np[]=2\nq[]=3\nr[]=1");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_file_must_exist);
    tcase_add_test(tests, an_empty_folder_is_like_none);
    tcase_add_test(tests, reads_through_no_link_or_special_file);
    tcase_add_test(tests, tells_the_streams_from_files_of_their_names);
    tcase_add_test(tests, a_contract_on_a_cut_log_fails);
    tcase_add_test(tests, an_external_file_is_judged_at_run_time_only);
    tcase_add_test(tests, holes_are_judged_at_run_time_only);
    tcase_add_test(tests, the_order_is_the_contracts);
}
