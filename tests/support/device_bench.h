/* Runs a workload on DEVICE, which a test program defines as --device takes it. */
#ifndef SB_TESTS_DEVICE_BENCH_H
#define SB_TESTS_DEVICE_BENCH_H

#include "tests/support/bench.h"

#define ON_GPU (strcmp(DEVICE, "cpu") != 0)

static inline void run_line(struct bench *bench, const char *line)
{
    char whole[256];
    snprintf(whole, sizeof whole, "%s device=%s", line, DEVICE);
    setenv("HWLOC_SYNTHETIC", "core:2 pu:1", 1);
    bench_prepare(bench, whole);
    bench->ran = bench->workload->run(bench->params, &bench->results, &bench->error);
    ck_assert_msg(bench->ran, "%s", bench->error.message);
}

static inline bool holds(const cJSON *row, const char *column, const char *text)
{
    return strcmp(sb_json_get_text(row, column), text) == 0;
}

static inline size_t count_rows(const struct bench *bench, const char *column, const char *text)
{
    size_t count = 0;
    SB_JSON_EACH (row, bench->results.rows)
        count += holds(row, column, text);
    return count;
}

#endif
