#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/suite.h"

static struct sb_arena arena;
static struct sb_error error;

static const char *contents(const char *path)
{
    struct sb_text text = {0};
    ck_assert_msg(sb_file_read(path, SIZE_MAX, &text, &error), "%s", error.message);
    return sb_text_finish(&text, &arena);
}

/* Notes each name, stops at "stop", and removes "gone". */
static bool note_entry(const struct sb_folder_entry *entry, void *names, struct sb_error *failure)
{
    sb_text_separate(names, " ");
    sb_text_puts(names, entry->relative);
    if (S_ISLNK(entry->status->st_mode))
        sb_text_puts(names, "@");
    if (strcmp(entry->relative, "stop") == 0)
        return SB_FAIL(failure, SB_ERROR_EVIDENCE, "stopped at %s", entry->path);
    return strcmp(entry->relative, "gone") != 0 || sb_folder_remove(entry->path, failure);
}

static const char *listing(const char *root, bool expected)
{
    struct sb_text names = {0};
    ck_assert(sb_folder_walk(root, note_entry, &names, &error) == expected);
    return sb_text_finish(&names, &arena);
}

START_TEST(reading_stops_at_the_limit)
{
    struct sb_text text = {0};
    sb_test_write("f", sb_arena_printf(&arena, "%40960s", "end"));
    ck_assert(sb_file_read("f", 40960, &text, &error));
    ck_assert_str_eq(text.data + 40957, "end");
    ck_assert(!sb_file_read("f", 40959, &text, &error));
    ck_assert(!sb_file_read("/dev/zero", 1024, &text, &error));
    assert_contains(error.message, "'/dev/zero' is larger than the limit of 1 KiB");
    sb_text_release(&text);
}
END_TEST

START_TEST(reading_trusts_no_stated_size_and_names_what_it_cannot_read)
{
    struct sb_text text = {0};
    assert_contains(contents("/proc/self/status"), "Pid:");
    ck_assert(!sb_file_read("missing", 10, &text, &error));
    ck_assert_str_eq(error.message, "cannot read 'missing': No such file or directory");
    ck_assert(!sb_file_read(".", 10, &text, &error));
    ck_assert_str_eq(error.message, "cannot read '.': Is a directory");
    ck_assert_int_eq(error.kind, SB_ERROR_INPUT);
}
END_TEST

START_TEST(an_output_appears_only_when_committed)
{
    struct sb_output output = {0};
    sb_output_release(&output);
    sb_test_write("f", "old");
    for (int commit = 0; commit < 2; commit++) {
        ck_assert(sb_output_open(&output, "f", &error));
        fputs("new", output.stream);
        fflush(output.stream);
        ck_assert_str_eq(contents("f"), "old");
        ck_assert(!commit || sb_output_commit(&output, SB_DURABLE, &error));
        sb_output_release(&output);
        ck_assert_str_eq(listing(".", true), "f");
    }
    ck_assert_str_eq(contents("f"), "new");
    ck_assert(!sb_file_write("missing/f", "", 0, SB_DURABLE, &error));
    assert_contains(error.message, "'missing/f': No such file");
}
END_TEST

/* A short write fails only when the stream is flushed, a long one at once. */
START_TEST(a_failed_write_keeps_the_old_file)
{
    size_t length = _i ? 100000 : 200;
    struct rlimit before;
    sb_test_write("f", "old");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    bool ok = sb_file_write("f", sb_arena_alloc(&arena, length, 1), length, SB_BUFFERED, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert(!ok && error.kind == SB_ERROR_SYSTEM);
    ck_assert_str_eq(error.message, "cannot write 'f': File too large");
    ck_assert_str_eq(contents("f"), "old");
    ck_assert_str_eq(listing(".", true), "f");
}
END_TEST

START_TEST(an_output_does_not_write_through_a_link_at_its_temporary_name)
{
    sb_test_write("precious", "kept");
    ck_assert(symlink("precious", "f.tmp") == 0);
    ck_assert(sb_file_write("f", "new", 3, SB_BUFFERED, &error));
    ck_assert_str_eq(contents("precious"), "kept");
    ck_assert_str_eq(listing(".", true), "f precious");
}
END_TEST

START_TEST(raw_writes_and_flushes_report_failure)
{
    int full = open("/dev/full", O_WRONLY);
    ck_assert(!sb_file_write_all(full, "x", 1) && errno == ENOSPC);
    close(full);
    ck_assert(sb_file_sync(".", &error));
    ck_assert(!sb_file_sync("missing", &error));
    assert_contains(error.message, "'missing'");
}
END_TEST

START_TEST(folders_are_made_with_their_parents)
{
    ck_assert(sb_folder_create("a//b/c/", &error) && sb_folder_create("a/b", &error));
    ck_assert_str_eq(listing(".", true), "a a/b a/b/c");
    sb_test_write("f", "");
    ck_assert(!sb_folder_create("f", &error) && !sb_folder_create("", &error));
    ck_assert(!sb_folder_create("f/g/h", &error));
    ck_assert_str_eq(error.message, "cannot create the folder 'f/g/h': Not a directory");
    const char *overlong = sb_arena_printf(&arena, "new/%0300d", 0);
    ck_assert(!sb_folder_create(overlong, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "File name too long"));
}
END_TEST

START_TEST(removal_follows_no_link)
{
    sb_test_write("kept/f", "");
    sb_test_write("tree/locked/f", "");
    ck_assert(symlink("../kept", "tree/link") == 0 && symlink("kept", "link") == 0);
    ck_assert(mkfifo("tree/fifo", 0600) == 0 && chmod("tree/locked", 0) == 0);
    ck_assert(sb_folder_remove("tree", &error) && sb_folder_remove("link", &error));
    ck_assert(sb_folder_remove("missing", &error));
    ck_assert_str_eq(listing(".", true), "kept kept/f");
}
END_TEST

START_TEST(removal_goes_deeper_than_a_path_can_name)
{
    const char *name = sb_arena_printf(&arena, "%0200d", 0);
    int top = open(".", O_RDONLY);
    for (int i = 0; i < 30; i++)
        ck_assert(mkdir(name, 0700) == 0 && chdir(name) == 0);
    ck_assert(fchdir(top) == 0 && sb_folder_remove(name, &error));
    ck_assert_str_eq(listing(".", true), "");
}
END_TEST

START_TEST(a_walk_is_ordered_and_follows_no_link)
{
    sb_test_write("r/b", "");
    sb_test_write("r/a/z", "");
    sb_test_write("r/B", "");
    sb_test_write("r/gone/inside", "");
    ck_assert(symlink("a", "r/link") == 0);
    ck_assert_str_eq(listing("r", true), "B a a/z b gone link@");

    sb_test_write("r/stop/inside", "");
    sb_test_write("r/z", "");
    ck_assert_str_eq(listing("r", false), "B a a/z b link@ stop");
    ck_assert_str_eq(error.message, "stopped at r/stop");
    ck_assert_str_eq(listing("missing", false), "");
}
END_TEST

START_TEST(paths_join_and_split)
{
    ck_assert_str_eq(sb_path_join("/a/", "./b//c/", &arena), "/a/b/c");
    ck_assert_str_eq(sb_path_join("a", "/b", &arena), "/b");
    ck_assert_str_eq(sb_path_join("/", ".", &arena), "/");
    ck_assert_str_eq(sb_path_join(".", "", &arena), ".");
    /* `a` may be a link, so `a/..` is not `.`. */
    ck_assert_str_eq(sb_path_join("a", "../.b", &arena), "a/../.b");
    ck_assert_str_eq(sb_path_parent("a", &arena), ".");
    ck_assert_str_eq(sb_path_parent("/a", &arena), "/");
    ck_assert_str_eq(sb_path_parent("a/b/c", &arena), "a/b");
    ck_assert(chdir("/dev") == 0);
    ck_assert_str_eq(sb_path_absolute("./x", &arena, &error), "/dev/x");
}
END_TEST

START_TEST(a_removed_current_folder_is_an_error)
{
    ck_assert(mkdir("d", 0700) == 0 && chdir("d") == 0 && rmdir("../d") == 0);
    ck_assert_ptr_null(sb_path_absolute("x", &arena, &error));
    ck_assert_str_eq(sb_path_absolute("/x", &arena, &error), "/x");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, reading_stops_at_the_limit);
    tcase_add_test(tests, reading_trusts_no_stated_size_and_names_what_it_cannot_read);
    tcase_add_test(tests, an_output_appears_only_when_committed);
    tcase_add_loop_test(tests, a_failed_write_keeps_the_old_file, 0, 2);
    tcase_add_test(tests, an_output_does_not_write_through_a_link_at_its_temporary_name);
    tcase_add_test(tests, raw_writes_and_flushes_report_failure);
    tcase_add_test(tests, folders_are_made_with_their_parents);
    tcase_add_test(tests, removal_follows_no_link);
    tcase_add_test(tests, removal_goes_deeper_than_a_path_can_name);
    tcase_add_test(tests, a_walk_is_ordered_and_follows_no_link);
    tcase_add_test(tests, paths_join_and_split);
    tcase_add_test(tests, a_removed_current_folder_is_an_error);
}
