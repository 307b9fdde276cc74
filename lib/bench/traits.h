/* What a report must know about a workload. Each record of one names its traits, so that a reader
 * needs no table of workloads, and passes over a name that it does not know. */
#ifndef SB_BENCH_TRAITS_H
#define SB_BENCH_TRAITS_H

enum sb_trait {
    SB_TRAIT_SERIES,          /* its rows are a time series */
    SB_TRAIT_STREAMS,         /* they are one when it is soaked */
    SB_TRAIT_MEMORY_BOUND,    /* the memory's pins are its ceiling */
    SB_TRAIT_STEPPED,         /* a sweep, whose steps move from one process to the next */
    SB_TRAIT_VISIBILITY_GRID, /* its rows are cells, by binding and policy */
    SB_TRAIT_READS_DRIVE,     /* its first artifact with fields describes the drive */
    SB_TRAIT_COUNT,
};
extern const char *const sb_trait_names[SB_TRAIT_COUNT];

#endif
