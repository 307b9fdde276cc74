/* Runs a time series inside the test's process, and keeps what it gives. */
#ifndef SB_TESTS_SERIES_BENCH_H
#define SB_TESTS_SERIES_BENCH_H

#include "bench/series.h"
#include "tests/support/bench.h"

struct capture {
    struct sb_results series; /* every row; the bench's own results are the summary */
    struct sb_text said;
};

static inline bool capture_row(void *context, const cJSON *row, struct sb_error *error)
{
    struct capture *capture = context;
    (void)error;
    if (!capture->series.rows)
        capture->series.rows = sb_json_array();
    sb_json_add(capture->series.rows, NULL, sb_json_copy(row));
    return true;
}

static inline void capture_line(void *context, const char *line)
{
    sb_text_printf(&((struct capture *)context)->said, "%s\n", line);
}

/* After bench_prepare. */
static inline void capture_attach(struct capture *capture, struct bench *bench)
{
    *capture = (struct capture){.series.columns = bench->workload->columns};
    bench->results.sink = (struct sb_sink){capture, capture_row, capture_line};
}

static inline const cJSON *capture_last_row(const struct capture *capture)
{
    ck_assert_ptr_nonnull(capture->series.rows);
    return cJSON_GetArrayItem(capture->series.rows, cJSON_GetArraySize(capture->series.rows) - 1);
}

static inline void capture_release(struct capture *capture, struct bench *bench)
{
    sb_results_release(&capture->series);
    sb_text_release(&capture->said);
    bench_release(bench);
}

#endif
