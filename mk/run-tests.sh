#!/bin/sh
# Usage: run-tests [TEST_PROGRAM...]
# Runs each test program, even after one has failed. In a bundle, the default is all that it holds.
[ $# -gt 0 ] || set -- "$(dirname "$0")"/tests/*/test_*

failed=
for program; do
    "$program" || failed="$failed ${program##*/}"
done
[ -z "$failed" ] || echo "Of $# test programs, these failed:$failed" >&2
[ -z "$failed" ]
