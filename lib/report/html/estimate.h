/* What a chart draws for one figure: a value, and the best interval that the evidence gives. */
#ifndef SB_REPORT_HTML_ESTIMATE_H
#define SB_REPORT_HTML_ESTIMATE_H

#include "report/report.h"

enum sb_interval {
    SB_INTERVAL_NONE,
    SB_INTERVAL_SAMPLES,     /* a built-in workload's own, from its one process */
    SB_INTERVAL_FEW,         /* the range of too few repetitions for the next */
    SB_INTERVAL_REPETITIONS, /* 95%, of their median */
    SB_INTERVAL_PEERS,       /* the range of several hosts or GPUs */
    SB_INTERVAL_COUNT,
};

struct sb_estimate {
    double value, low, high; /* the last two may be NaN */
    enum sb_interval interval;
    double ceiling; /* of a built-in workload's bandwidth, or NaN */
    bool is_ceiling_derived;
    const char *cache; /* that a built-in workload's working set fits in, or "" */
};

/* From the peers' `result` and `figure`. It may read the first one's rows. */
struct sb_estimate sb_estimate_make(const struct sb_peer *peers, size_t count,
                                    struct sb_arena *arena);

/* Adds a sentence on each kind of interval in `intervals`, which has a bit for each. */
void sb_estimate_explain(unsigned intervals, struct sb_text *caption);

/* The memory's ceiling for a built-in workload that is bound by it, or NaN. `gpu` may be NULL. */
double sb_memory_ceiling(const struct sb_case_evidence *result, const char *device,
                         const struct sb_machine_gpu *gpu);

#endif
