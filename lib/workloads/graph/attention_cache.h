/* The inputs of `paged-attention` on the host, and what must come of them. */
#ifndef SB_WORKLOADS_GRAPH_ATTENTION_CACHE_H
#define SB_WORKLOADS_GRAPH_ATTENTION_CACHE_H

#include "core/arena.h"
#include "kernels/attention.h"

/* One over the root of a head's size. */
#define SB_ATTENTION_SCALE 0.08838834764831845F

enum {
    SB_PAGE_FLOATS = SB_PAGE_TOKENS * SB_HEAD_SIZE,
    SB_QUERY_FLOATS = SB_HEADS * SB_HEAD_SIZE, /* of a sequence, and as many in its result */
};

struct sb_sequence {
    size_t tokens;
    const size_t *pages; /* where each lies in the pool */
};

struct sb_cache_of_pages {
    struct sb_sequence *sequences;
    size_t count, pages, tokens; /* of all together */
    float *keys, *values;        /* the pools; past a sequence's end they are NaN */
};

/* Sequences have from over half of `context` tokens to all of them, in pages that are shuffled. */
struct sb_cache_of_pages sb_cache_draw(size_t count, size_t context, uint64_t seed,
                                       struct sb_arena *arena);

void sb_cache_draw_queries(const struct sb_cache_of_pages *cache, uint64_t seed, float *queries);

/* By the definition, in double precision and without regard to pages. */
void sb_cache_attend(const struct sb_cache_of_pages *cache, const float *queries, double *results);

#endif
