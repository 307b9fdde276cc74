#include <math.h>
#include <string.h>

#include "kernels/cpu/attention.h"
#include "kernels/cpu/isa.h"

enum {
    LINE = SB_HEAD_SIZE,
    TILE = 4,          /* tokens or heads that are multiplied at once */
    AHEAD_TOKENS = 16, /* that are on their way from memory */

    /* In floats. */
    CACHE_LINE = 16,
    SMALL_PAGE = 1024,
};

_Static_assert(SB_HEAD_SIZE == SB_PAGE_TOKENS, "all lines are as far apart");

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

/* AHEAD_TOKENS fill two small pages. These are fetched side by side, since the hardware follows
 * each by itself: this asks for that much of both together. */
#define ASK(ahead, floats)                                                                         \
    (__builtin_prefetch((ahead) + (floats) / 2),                                                   \
     __builtin_prefetch((ahead) + SMALL_PAGE + (floats) / 2))

/* Where to go on asking once `done` floats of a page are multiplied. After the last tokens comes
 * the memory of the result, which is as large as those that are ahead. */
static inline const float *ahead_of(const float *page, size_t tokens, size_t done,
                                    const float *result)
{
    const size_t block = (size_t)AHEAD_TOKENS * LINE, next = (done / block + 1) * block;
    return (next < tokens * LINE ? page + next : result) + done % block / 2;
}

#if defined(__x86_64__)
#define NAMED(name) avx512_##name
#define TARGET __attribute__((target("avx512f")))
#define LANES 16
#define SUMS 16
#define FMA _mm512_fmadd_ps
#define SPREAD_FOUR(at) _mm512_broadcast_f32x4(_mm_loadu_ps(at))
#define ADD_PAIRS(a, b) (_mm512_shuffle_ps(a, b, 0x88) + _mm512_shuffle_ps(a, b, 0xdd))
#include "kernels/cpu/attention_loops.h"

#define NAMED(name) avx2_##name
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define SUMS 8
#define FMA _mm256_fmadd_ps
#define SPREAD_FOUR(at) _mm256_broadcast_ps((const __m128 *)(at))
#define ADD_PAIRS _mm256_hadd_ps
#include "kernels/cpu/attention_loops.h"
#elif defined(__aarch64__)
#define NAMED(name) neon_##name
#define TARGET
#define LANES 4
#define SUMS 16
#define FMA(x, y, sum) vfmaq_f32(sum, x, y)
#define SPREAD_FOUR vld1q_f32
#define ADD_PAIRS vpaddq_f32
#include "kernels/cpu/attention_loops.h"
#endif

#define NAMED(name) portable_##name
#define TARGET
#define LANES 4
#define SUMS 8
#define FMA(x, y, sum) ((x) * (y) + (sum))
#define SPREAD_FOUR(at) (*(const four *)(at))
#define ADD_PAIRS(a, b)                                                                            \
    ((four){(a)[0], (a)[2], (b)[0], (b)[2]} + (four){(a)[1], (a)[3], (b)[1], (b)[3]})
#include "kernels/cpu/attention_loops.h"

const struct sb_attention_isa sb_attention_isas[] = {
#if defined(__x86_64__)
    {"avx512", sb_isa_has_avx512, avx512_scores, avx512_softmax, avx512_values, avx512_blend},
    {"avx2", sb_isa_has_avx2_fma, avx2_scores, avx2_softmax, avx2_values, avx2_blend},
#elif defined(__aarch64__)
    {"neon", sb_isa_always, neon_scores, neon_softmax, neon_values, neon_blend},
#endif
    {"portable", sb_isa_always, portable_scores, portable_softmax, portable_values, portable_blend},
    {0},
};
