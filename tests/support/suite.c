#include "tests/support/suite.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "core/topology.h"

enum {
    /* Only against hangs. Beside busy programs, a test that hands its workers many small tasks
     * takes twenty times as long as alone. CK_TIMEOUT_MULTIPLIER scales it. */
    TIMEOUT_S = 600,
};

static char program[PATH_MAX];
static const char *program_folder;
static char root[] = "/tmp/simbench-test-XXXXXX";

const char *sb_test_program_folder(void)
{
    return program_folder;
}

void sb_test_write_bytes(const char *path, const void *bytes, size_t length)
{
    struct sb_arena arena = {0};
    struct sb_error error;
    bool written = sb_folder_create(sb_path_parent(path, &arena), &error) &&
                   sb_file_write(path, bytes, length, SB_BUFFERED, &error);
    sb_arena_release(&arena);
    ck_assert_msg(written, "%s", error.message);
}

void sb_test_write(const char *path, const char *text)
{
    sb_test_write_bytes(path, text, strlen(text));
}

/* SplitMix64. */
uint64_t sb_test_random(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15U;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static void enter_new_folder(void)
{
    char folder[sizeof root + 8];
    snprintf(folder, sizeof folder, "%s/XXXXXX", root);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

int main(int argc, char **argv)
{
    if (argc < 1 || !realpath(argv[0], program) || !mkdtemp(root)) {
        perror("cannot set up the tests");
        return EXIT_FAILURE;
    }
    program_folder = dirname(program);
    sb_topology_bar_plugins();

    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_S);
    tcase_add_checked_fixture(tests, enter_new_folder, NULL);
    sb_test_register(tests);
    Suite *suite = suite_create(basename(argv[0]));
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);

    struct sb_error error;
    return sb_folder_remove(root, &error) && passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
