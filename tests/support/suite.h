/* The frame of a test program: define sb_test_register, and add each START_TEST to the case.
 * Every test runs in a process of its own, inside a new, empty folder. */
#ifndef SB_TESTS_SUITE_H
#define SB_TESTS_SUITE_H

#include <check.h>
#include <stdint.h>
#include <string.h>

void sb_test_register(TCase *tests);

/* The folder that holds the running test program. */
const char *sb_test_program_folder(void);

/* Writes a file, and the folders above it, relative to the test's folder. */
void sb_test_write(const char *path, const char *text);
void sb_test_write_bytes(const char *path, const void *bytes, size_t length);

/* The next value of a seeded generator, for property tests. */
uint64_t sb_test_random(uint64_t *state);

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" lacks \"%s\"", text, part)

/* For a name in the WRAPPED of mk/test.mk. */
#define WRAP(Result, name, ...)                                                                    \
    Result __real_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__)

#endif
