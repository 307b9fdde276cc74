/* The arithmetic of `paged-attention` on one page, for each instruction set. All lines lie
 * SB_HEAD_SIZE floats apart. Nothing past the page's `tokens` is read or written. */
#ifndef SB_KERNELS_CPU_ATTENTION_H
#define SB_KERNELS_CPU_ATTENTION_H

#include "kernels/attention.h"

struct sb_attention_isa {
    const char *name;
    bool (*is_usable)(void);
    void (*scores)(const float *queries, const float *keys, size_t tokens, float scale,
                   float *scores);
    /* Of one head, whose scores become weights. */
    struct sb_softmax (*softmax)(float *scores, size_t tokens);
    void (*values)(const float *weights, const float *values, size_t tokens, float *sums);
    /* Of one head: sums * kept + terms * weight. */
    void (*blend)(float *sums, float kept, const float *terms, float weight);
};

/* Those of this build, widest first; ends with a NULL name. The last is usable everywhere. */
extern const struct sb_attention_isa sb_attention_isas[];

#endif
