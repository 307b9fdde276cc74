/* The process that starts and times the commands of `ab`, under one keeper for all of them. It does
 * nothing else and stays small, since a command's peak memory starts at its parent's. */
#ifndef SB_COMPARE_AB_RUNNER_H
#define SB_COMPARE_AB_RUNNER_H

#include "base/process.h"
#include "compare/ab/pairs.h"
#include "compare/ab/pinning.h"
#include "host/counters.h"

struct sb_run {
    double values[SB_MEASURE_COUNT];
    double system_s;
    double unhindered_s; /* see struct sb_figure; NaN if it is not known */
};

/* In memory that the runner shares with its supervisor. */
struct sb_batch {
    size_t wanted, done; /* pairs; it does fewer only if the time is up, or a command fails */
    struct sb_run runs[SB_MOST_PAIRS_AT_ONCE][2];
    uint64_t rss_floor_bytes;

    /* What is running, or what failed. */
    size_t side;
    bool in_before_each, in_warmup;
    _Atomic double started_s; /* 0 between batches */
    bool has_failed;
    struct sb_process_result failure;
};

struct sb_runner {
    struct sb_runner_side {
        const char *program;                             /* the file to run, or a name to look up */
        const char *const *command, *const *before_each; /* the second may be NULL */
        const char *cwd, *pwd_setting;
        int errors; /* a file, which keeps the stderr of its last run */
    } sides[2];
    int64_t warmup, seed;
    double deadline_s, exit_grace_s;
    struct sb_counters counters;
    struct sb_batch *batch;
    /* The runner reads a byte here before each batch, and writes one to its stdout after it. It
     * ends at a batch of no pairs, and after a failure. */
    int orders;

    struct sb_pinning pinning;
    int schedstat; /* its own */
    bool watches;  /* the next pair's waits for a CPU */
};

/* Returns the exit status, which is 0 unless the runner itself could not go on. */
int sb_runner_main(struct sb_runner *runner);

#endif
