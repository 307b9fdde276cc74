#include "kernels/cpu/access.h"

#include <stdatomic.h>

typedef uint64_t pair __attribute__((vector_size(16), may_alias));

#if defined(__x86_64__)
#include <cpuid.h>

#define STREAM_LOAD(at, low, high)                                                                 \
    __asm__ volatile("movntdqa (%2), %0; movntdqa 16(%2), %1"                                      \
                     : "=x"(low), "=x"(high)                                                       \
                     : "r"(at)                                                                     \
                     : "memory")
#define STREAM_STORE(at, low, high)                                                                \
    __asm__ volatile("movntdq %0, (%2); movntdq %1, 16(%2)" ::"x"(low), "x"(high), "r"(at)         \
                     : "memory")
#define FLUSH(at) __asm__ volatile("clflushopt (%0)" ::"r"(at) : "memory")
#define FENCE() __asm__ volatile("mfence" ::: "memory")

const char *sb_cpu_policy_lack(enum sb_policy policy)
{
    unsigned a, features = 0, c, d;
    __get_cpuid_count(7, 0, &a, &features, &c, &d);
    if (policy == SB_FLUSHED && !(features & bit_CLFLUSHOPT))
        return "this CPU has no clflushopt";
    if (policy == SB_NON_TEMPORAL && !__builtin_cpu_supports("sse4.1"))
        return "this CPU has no movntdqa";
    return NULL;
}
#elif defined(__aarch64__)
#define STREAM_LOAD(at, low, high)                                                                 \
    __asm__ volatile("ldnp %q0, %q1, [%2]" : "=w"(low), "=w"(high) : "r"(at) : "memory")
#define STREAM_STORE(at, low, high)                                                                \
    __asm__ volatile("stnp %q0, %q1, [%2]" ::"w"(low), "w"(high), "r"(at) : "memory")
#define FLUSH(at) __asm__ volatile("dc civac, %0" ::"r"(at) : "memory")
#define FENCE() __asm__ volatile("dsb sy" ::: "memory")

const char *sb_cpu_policy_lack(enum sb_policy policy)
{
    uint64_t cache_type;
    __asm__("mrs %0, ctr_el0" : "=r"(cache_type));
    bool has_short_lines = (cache_type >> 16 & 15) < 4;
    return policy == SB_FLUSHED && has_short_lines ? "this CPU has lines of under 64 bytes" : NULL;
}
#else
#define STREAM_LOAD(at, low, high) __builtin_trap()
#define STREAM_STORE(at, low, high) __builtin_trap()
#define FLUSH(at) __builtin_trap()
#define FENCE() atomic_thread_fence(memory_order_seq_cst)

const char *sb_cpu_policy_lack(enum sb_policy policy)
{
    return policy == SB_PLAIN ? NULL : "simbench has this policy only for x86-64 and arm64";
}
#endif

#define INLINE static inline __attribute__((always_inline))

enum {
    LINE_WORDS = 8,
    PLACES = 4,
    PREFETCH_WORDS = 128,
    FLUSH_WORDS = 8 * SB_ACCESS_GRAIN_WORDS, /* between two fences; they fit in L1 */
};

void sb_cpu_fence(void)
{
    FENCE();
}

/* Half a line. `low` is what its first pair is to hold. Returns the sum of what it loaded. */
INLINE pair visit(bool writes, bool streams, volatile pair *at, pair low)
{
    pair high = low + sb_access_word(0, 2);
    if (writes && streams) {
        STREAM_STORE(at, low, high);
    } else if (writes) {
        at[0] = low;
        at[1] = high;
    } else if (streams) {
        STREAM_LOAD(at, low, high);
    } else {
        low = at[0];
        high = at[1];
    }
    return low + high;
}

/* At four places side by side, for the reason that kernels/stream.h gives. Comparing word by word
 * would cost a fifth of a core's rate, so it compares the sum. */
INLINE bool walk(bool writes, bool streams, const uint64_t *words, struct sb_share share,
                 uint64_t key)
{
    const size_t count = share.end - share.begin, length = count / PLACES;
    const uint64_t first = sb_access_word(key, share.begin), place_step = sb_access_word(0, length);
    pair values = {first, sb_access_word(first, 1)}, sum = {0};
    for (size_t i = 0; i < length; i += LINE_WORDS, values += sb_access_word(0, LINE_WORDS)) {
        size_t ahead = i + PREFETCH_WORDS < length ? PREFETCH_WORDS : 0;
        pair low = values;
#pragma GCC unroll 4
        for (size_t place = 0; place < PLACES; place++, low += place_step) {
            const uint64_t *line = words + share.begin + place * length + i;
            if (!streams)
                __builtin_prefetch(line + ahead);
            pair front = visit(writes, streams, (pair *)line, low);
            sum += front + visit(writes, streams, (pair *)line + 2, low + sb_access_word(0, 4));
        }
    }
    return sum[0] + sum[1] == (first + sb_access_word(key, share.end - 1)) * (count / 2);
}

static struct sb_share next_flush(size_t begin, size_t end)
{
    return (struct sb_share){begin, end - begin > FLUSH_WORDS ? begin + FLUSH_WORDS : end};
}

INLINE void flush(const uint64_t *words, struct sb_share part)
{
    for (size_t i = part.begin; i < part.end; i += LINE_WORDS)
        FLUSH(words + i);
}

/* A function for each policy, so that its instructions can be found in the compiled code. */
#define POLICY static __attribute__((noinline))

POLICY bool read_plain(const uint64_t *words, struct sb_share share, uint64_t key)
{
    return walk(false, false, words, share, key);
}

POLICY bool read_non_temporal(const uint64_t *words, struct sb_share share, uint64_t key)
{
    FENCE();
    return walk(false, true, words, share, key);
}

POLICY bool read_flushed(const uint64_t *words, struct sb_share share, uint64_t key)
{
    bool right = true;
    for (size_t i = share.begin; i < share.end; i += FLUSH_WORDS) {
        flush(words, next_flush(i, share.end));
        FENCE();
        right &= walk(false, false, words, next_flush(i, share.end), key);
    }
    return right;
}

POLICY void write_plain(uint64_t *words, struct sb_share share, uint64_t key)
{
    walk(true, false, words, share, key);
}

POLICY void write_non_temporal(uint64_t *words, struct sb_share share, uint64_t key)
{
    walk(true, true, words, share, key);
    FENCE();
}

POLICY void write_flushed(uint64_t *words, struct sb_share share, uint64_t key)
{
    for (size_t i = share.begin; i < share.end; i += FLUSH_WORDS) {
        walk(true, false, words, next_flush(i, share.end), key);
        flush(words, next_flush(i, share.end));
    }
    FENCE();
}

bool sb_cpu_words_match(enum sb_policy policy, const uint64_t *words, struct sb_share share,
                        uint64_t key)
{
    return policy == SB_PLAIN     ? read_plain(words, share, key)
           : policy == SB_FLUSHED ? read_flushed(words, share, key)
                                  : read_non_temporal(words, share, key);
}

void sb_cpu_words_write(enum sb_policy policy, uint64_t *words, struct sb_share share, uint64_t key)
{
    if (policy == SB_PLAIN)
        write_plain(words, share, key);
    else if (policy == SB_FLUSHED)
        write_flushed(words, share, key);
    else
        write_non_temporal(words, share, key);
}

void sb_cpu_access_read_share(const void *job, size_t worker, struct sb_share share)
{
    const struct sb_access_job *own = job;
    own->tallies[worker].mismatched +=
        !sb_cpu_words_match(own->policy, own->words, share, own->key);
    own->tallies[worker].compared += share.end - share.begin;
}

void sb_cpu_access_write_share(const void *job, size_t worker, struct sb_share share)
{
    const struct sb_access_job *own = job;
    (void)worker;
    sb_cpu_words_write(own->policy, own->words, share, own->key);
}

static struct sb_share share_of(const struct sb_access_job *job, size_t worker, size_t workers)
{
    return sb_share_of(job->count, SB_ACCESS_GRAIN_WORDS, worker, workers);
}

void sb_cpu_access_read(const void *job, size_t worker, size_t workers)
{
    sb_cpu_access_read_share(job, worker, share_of(job, worker, workers));
}

void sb_cpu_access_write(const void *job, size_t worker, size_t workers)
{
    sb_cpu_access_write_share(job, worker, share_of(job, worker, workers));
}
