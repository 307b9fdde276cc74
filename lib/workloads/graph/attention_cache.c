#include "workloads/graph/attention_cache.h"

#include <math.h>

/* Scores then spread so widely that a few tokens have most of the weight, and each page's peak is
 * another. */
#define QUERY_RANGE 8.0F

/* From -1 to 1. */
static float draw(uint64_t seed, size_t index)
{
    return (float)(sb_random_at(seed, index) >> 40) * 0x1p-23F - 1;
}

static size_t place_of(const struct sb_sequence *sequence, size_t token)
{
    return sequence->pages[token / SB_PAGE_TOKENS] * SB_PAGE_FLOATS +
           token % SB_PAGE_TOKENS * SB_HEAD_SIZE;
}

static size_t count_pages(const struct sb_sequence *sequence)
{
    return (sequence->tokens + SB_PAGE_TOKENS - 1) / SB_PAGE_TOKENS;
}

static void fill(const struct sb_cache_of_pages *cache, const struct sb_sequence *sequence,
                 uint64_t seed)
{
    for (size_t token = 0; token < count_pages(sequence) * SB_PAGE_TOKENS; token++) {
        size_t first = place_of(sequence, token);
        for (size_t i = first; i < first + SB_HEAD_SIZE; i++) {
            cache->keys[i] = token < sequence->tokens ? draw(seed, 2 * i) : NAN;
            cache->values[i] = token < sequence->tokens ? draw(seed, 2 * i + 1) : NAN;
        }
    }
}

struct sb_cache_of_pages sb_cache_draw(size_t count, size_t context, uint64_t seed,
                                       struct sb_arena *arena)
{
    struct sb_cache_of_pages cache = {sb_arena_alloc(arena, count, sizeof *cache.sequences),
                                      .count = count};
    uint64_t lengths = sb_random_at(seed, 0), order = sb_random_at(seed, 1);
    for (size_t i = 0; i < count; i++) {
        cache.sequences[i].tokens = context - sb_random_at(lengths, i) % ((context + 1) / 2);
        cache.tokens += cache.sequences[i].tokens;
        cache.pages += count_pages(&cache.sequences[i]);
    }
    size_t *table = sb_arena_alloc(arena, cache.pages, sizeof *table);
    for (size_t i = 0; i < cache.pages; i++) {
        size_t other = sb_random_at(order, i) % (i + 1);
        table[i] = table[other];
        table[other] = i;
    }
    cache.keys = sb_arena_alloc(arena, cache.pages, SB_PAGE_FLOATS * sizeof(float));
    cache.values = sb_arena_alloc(arena, cache.pages, SB_PAGE_FLOATS * sizeof(float));
    for (size_t i = 0; i < count; table += count_pages(&cache.sequences[i++])) {
        cache.sequences[i].pages = table;
        fill(&cache, &cache.sequences[i], sb_random_at(seed, 2));
    }
    return cache;
}

void sb_cache_draw_queries(const struct sb_cache_of_pages *cache, uint64_t seed, float *queries)
{
    for (size_t i = 0; i < cache->count * SB_QUERY_FLOATS; i++)
        queries[i] = QUERY_RANGE * draw(seed, i);
}

/* No score exceeds 91, so a double holds its exponential as it is. */
static void attend(const struct sb_cache_of_pages *cache, const struct sb_sequence *sequence,
                   const float *queries, double *results)
{
    double masses[SB_HEADS] = {0}, sums[SB_HEADS][SB_HEAD_SIZE] = {0};
    for (size_t token = 0; token < sequence->tokens; token++) {
        const float *key = cache->keys + place_of(sequence, token);
        const float *value = cache->values + place_of(sequence, token);
        for (size_t head = 0; head < SB_HEADS; head++) {
            double score = 0;
            for (size_t i = 0; i < SB_HEAD_SIZE; i++)
                score += (double)queries[head * SB_HEAD_SIZE + i] * key[i];
            double weight = exp(score * SB_ATTENTION_SCALE);
            masses[head] += weight;
            for (size_t i = 0; i < SB_HEAD_SIZE; i++)
                sums[head][i] += weight * value[i];
        }
    }
    for (size_t i = 0; i < SB_QUERY_FLOATS; i++)
        results[i] = sums[i / SB_HEAD_SIZE][i % SB_HEAD_SIZE] / masses[i / SB_HEAD_SIZE];
}

void sb_cache_attend(const struct sb_cache_of_pages *cache, const float *queries, double *results)
{
    for (size_t i = 0; i < cache->count; i++)
        attend(cache, &cache->sequences[i], queries + i * SB_QUERY_FLOATS,
               results + i * SB_QUERY_FLOATS);
}
