/* The patterns on the CPU. Vectors of 16 bytes, which every 64-bit CPU has, keep up with memory. */
#include "kernels/pattern.h"

#include "kernels/cpu/share.h"

typedef uint64_t pair __attribute__((vector_size(16), may_alias));

/* A cached store would read its line first, and might never reach memory. */
#ifdef __x86_64__
#include <emmintrin.h>
#define STORE(at, value) _mm_stream_si128((__m128i *)(at), (__m128i)(value))
#define FENCE() _mm_sfence()
#else
#define STORE(at, value) (*(at) = (value))
#define FENCE() ((void)0)
#endif

enum {
    BLOCK_PAIRS = SB_PATTERN_BLOCK_WORDS / 2,
    LINE_PAIRS = 4,
    PREFETCH_BLOCKS = 4,
};

/* Returns the worker's blocks. Both entry points divide them alike. */
static struct sb_share prepare(const struct sb_pattern_job *job, size_t worker, size_t workers,
                               pair keys[BLOCK_PAIRS])
{
    for (unsigned i = 0; i < BLOCK_PAIRS; i++)
        keys[i] = (pair){sb_pattern_key(job, 2 * i), sb_pattern_key(job, 2 * i + 1)};
    size_t first = job->begin / SB_PATTERN_BLOCK_WORDS, end = job->end / SB_PATTERN_BLOCK_WORDS;
    struct sb_share share = sb_share_of(end - first, 1, worker, workers);
    return (struct sb_share){first + share.begin, first + share.end};
}

void sb_cpu_pattern_write(const void *job, size_t worker, size_t workers)
{
    const struct sb_pattern_job own = *(const struct sb_pattern_job *)job;
    pair keys[BLOCK_PAIRS];
    struct sb_share share = prepare(&own, worker, workers, keys);
    for (size_t block = share.begin; block < share.end; block++) {
        pair *pairs = (pair *)own.words + block * BLOCK_PAIRS;
        uint64_t base = sb_pattern_base(&own, block);
#pragma GCC unroll 32
        for (size_t i = 0; i < BLOCK_PAIRS; i++)
            STORE(pairs + i, keys[i] ^ base);
    }
    FENCE();
}

static void note_pair(struct sb_kernel_tally *tally, size_t index, pair expected, pair actual)
{
    sb_kernel_tally_compare(tally, 2 * index, expected[0], actual[0]);
    sb_kernel_tally_compare(tally, 2 * index + 1, expected[1], actual[1]);
}

void sb_cpu_pattern_check(const void *job, size_t worker, size_t workers)
{
    const struct sb_pattern_job own = *(const struct sb_pattern_job *)job;
    struct sb_kernel_tally *tally = &own.tallies[worker];
    pair keys[BLOCK_PAIRS];
    struct sb_share share = prepare(&own, worker, workers, keys);
    /* Volatile, so that each word is read once: a second read might not show the same error. */
    const volatile pair *pairs = (const volatile pair *)own.words;
    for (size_t block = share.begin; block < share.end; block++) {
        uint64_t base = sb_pattern_base(&own, block);
        size_t ahead = block + PREFETCH_BLOCKS < share.end ? block + PREFETCH_BLOCKS : block;
        for (size_t line = 0; line < BLOCK_PAIRS; line += LINE_PAIRS) {
            size_t first = block * BLOCK_PAIRS + line;
            pair actual[LINE_PAIRS], wrong = {0};
            __builtin_prefetch((const pair *)own.words + ahead * BLOCK_PAIRS + line);
#pragma GCC unroll 4
            for (size_t i = 0; i < LINE_PAIRS; i++) {
                actual[i] = pairs[first + i];
                wrong |= actual[i] ^ keys[line + i] ^ base;
            }
            if (__builtin_expect(!(wrong[0] | wrong[1]), 1))
                continue;
#pragma GCC unroll 4
            for (size_t i = 0; i < LINE_PAIRS; i++)
                note_pair(tally, first + i, keys[line + i] ^ base, actual[i]);
        }
    }
    tally->compared += (share.end - share.begin) * SB_PATTERN_BLOCK_WORDS;
}
