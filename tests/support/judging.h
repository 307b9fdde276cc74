/* For the tests of contracts and their readers. A definition is JSON with ` in place of each double
 * quote. */
#ifndef SB_TESTS_JUDGING_H
#define SB_TESTS_JUDGING_H

#include "contract/contract.h"
#include "tests/support/suite.h"

#define SB_TEST_PICK(state, array) (array)[sb_test_random(state) % SB_COUNT(array)]

/* A stream over bytes that must outlive it. */
FILE *sb_test_stream(const char *bytes, size_t length);

/* Writes a file with " in place of each `. */
void sb_test_write_quoted(const char *path, const char *text);

/* Each result is a text of lines, valid until the next call. */

/* The faults of a definition, or "". */
const char *sb_test_contract_faults(const char *definition);

/* The judgement of a sound definition: "ARTIFACT: MESSAGE" for each violation, with "threshold " or
 * "run-time " in front where that is so, and then "METRIC[COORDINATE]=VALUE" for each measurement.
 * It asserts that each message is one printable line. */
const char *sb_test_judge_evidence(const char *definition, const struct sb_scene *scene);

/* The same at run time, on the test's folder. */
const char *sb_test_judge(const char *definition);

/* A row of a table of tests: `content` is written as stdout.log, and `expected` is the whole
 * judgement without its last line break. */
struct sb_test_verdict {
    const char *definition, *content, *expected;
};
void sb_test_check_verdict(const struct sb_test_verdict *verdict);

#endif
