#include <fcntl.h>
#include <unistd.h>

#include "base/link.h"
#include "tests/support/suite.h"

static const struct {
    const char *path;
    off_t size;
    const char *trouble;
} files[] = {
    {"f", 5, ""},
    {"f", 0, ""},
    {"f", 6, "cannot read a file that a host is to get: it has become shorter"},
    {".", 5, "cannot read a file that a host is to get: Is a directory"},
};

START_TEST(a_file_that_cannot_be_sent_whole_is_trouble)
{
    struct sb_link link = {0};
    struct sb_error error = {0};
    struct sb_link_child child = {.argv = (const char *[]){"cat", NULL}};
    sb_test_write("f", "whole");
    int file = open(files[_i].path, O_RDONLY | O_CLOEXEC);
    ck_assert(sb_link_start(&link, &child, &error));
    ck_assert(sb_link_send_file(&link, file, files[_i].size));
    unsigned mark = sb_trouble_mark();
    sb_link_flush(&link);
    ck_assert_int_eq(sb_trouble_check(mark, &error), !*files[_i].trouble);
    ck_assert_str_eq(error.message, files[_i].trouble);
    sb_link_release(&link);
    close(file);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_that_cannot_be_sent_whole_is_trouble, 0, SB_COUNT(files));
}
