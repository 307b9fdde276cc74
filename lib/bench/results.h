/* The rows that a workload gives. A row is a JSON object whose keys are the names of columns; a
 * cell that is missing or null is empty. */
#ifndef SB_BENCH_RESULTS_H
#define SB_BENCH_RESULTS_H

#include "bench/workload.h"

/* Where a time series goes as it is made. Both are called on the thread that runs the workload. */
struct sb_sink {
    void *context;
    bool (*put_row)(void *context, const cJSON *row, struct sb_error *error);
    void (*say)(void *context, const char *line); /* progress and warnings */
};

/* Set `columns`, and for a time series `sink`; leave the rest zero. A time series keeps only a
 * summary in `rows`, and points `columns` to the summary's. */
struct sb_results {
    const struct sb_column *columns;
    cJSON *rows;             /* NULL until there is one */
    size_t failed;           /* how many failed their check */
    struct sb_error failure; /* of the first of those */
    struct sb_sink sink;
    bool abandoned; /* a thread or a device is stuck, so exit handlers may hang */
};

cJSON *sb_results_add_row(struct sb_results *results);

/* Sets the row's `check`, after its coordinates. `failure` is NULL if it passed. */
void sb_results_set_check(struct sb_results *results, cJSON *row, const struct sb_error *failure);

/* The header for a NULL row. Write errors show when the stream is flushed. */
void sb_row_write_csv(const struct sb_column *columns, const cJSON *row, FILE *stream);
void sb_results_write_csv(const struct sb_results *results, FILE *stream);

/* A line with the name of each device. */
void sb_results_write_devices(const struct sb_results *results, FILE *stream);

/* For people: the devices, then the columns that have a heading and any value. */
void sb_results_write_table(const struct sb_results *results, FILE *stream);

void sb_results_release(struct sb_results *results);

#endif
