/* Any bytes through the JSON scanner, the reading of CSV and text, and that of numbers and units.
 * tests/unit/test_contract_fuzz.c feeds it seeded changes to samples, and tools/fuzz_contracts.c
 * those of libFuzzer. */
#ifndef SB_TESTS_MUTATED_INPUT_H
#define SB_TESTS_MUTATED_INPUT_H

#include <stddef.h>

/* Each is sound under the contract of its index. Ends with NULL. */
extern const char *const sb_test_samples[];

/* Judges the bytes as stdout.log in the current folder, by the contract that `choice` picks.
 * Returns what is wrong with the judgement itself, or NULL. `figures` gets their number, if all is
 * well. */
const char *sb_test_judge_bytes(size_t choice, const char *bytes, size_t length, size_t *figures);

#endif
