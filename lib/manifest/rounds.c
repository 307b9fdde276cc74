#include "manifest/rounds.h"

#include "kernels/common.h"

enum {
    SEED = 1,
    /* Of more cases, few meet the same neighbour twice by chance, and searching would be slow. */
    MOST_SEARCHED = 32,
    SWAPS_PER_CASE = 16,
};

struct rounds {
    struct sb_turn *turns; /* of the current round */
    size_t count;
    struct sb_turn last; /* of the round before */
    uint64_t draws;
    /* How often the second has come right after the first, by their numbers; or NULL. */
    int64_t (*follows)[MOST_SEARCHED];
};

static size_t draw(struct rounds *rounds, size_t below)
{
    return (size_t)(sb_random_at(SEED, rounds->draws++) % below);
}

static void swap(struct rounds *rounds, size_t a, size_t b)
{
    struct sb_turn turn = rounds->turns[a];
    rounds->turns[a] = rounds->turns[b];
    rounds->turns[b] = turn;
}

static int64_t offset_of(const struct rounds *rounds, size_t place)
{
    return 2 * (int64_t)place + 1 - (int64_t)rounds->count;
}

static int64_t *count_of(const struct rounds *rounds, const struct sb_turn *before,
                         const struct sb_turn *after)
{
    return rounds->follows && before->repetitions > 1 && after->repetitions > 1
               ? &rounds->follows[before->number][after->number]
               : NULL;
}

/* A neighbour that was met once more weighs as much as being a whole round late. */
static int64_t unfairness(const struct rounds *rounds)
{
    const struct sb_turn *turns = rounds->turns;
    int64_t sum = 0, weight = 4 * (int64_t)(rounds->count * rounds->count);
    if (turns[0].variant == rounds->last.variant)
        return INT64_MAX;
    for (size_t i = 0; i < rounds->count; i++) {
        const int64_t *met = count_of(rounds, i ? &turns[i - 1] : &rounds->last, &turns[i]);
        int64_t lateness = turns[i].lateness + offset_of(rounds, i);
        sum += lateness * lateness + (met ? *met * weight : 0);
    }
    return sum;
}

static void search(struct rounds *rounds)
{
    int64_t least = unfairness(rounds);
    for (size_t i = 0; i < SWAPS_PER_CASE * rounds->count; i++) {
        size_t a = draw(rounds, rounds->count), b = draw(rounds, rounds->count);
        swap(rounds, a, b);
        int64_t now = unfairness(rounds);
        if (now <= least)
            least = now;
        else
            swap(rounds, a, b);
    }
}

/* A round and its mirror image cancel a drift of the host. */
static void arrange(struct rounds *rounds, int64_t repetition)
{
    size_t count = rounds->count;
    if (count <= 2 || repetition % 2 == 0)
        for (size_t i = 0; i < count / 2; i++)
            swap(rounds, i, count - 1 - i);
    else
        for (size_t i = count - 1; i > 0; i--)
            swap(rounds, i, draw(rounds, i + 1));
    if (count > 2 && rounds->turns[0].variant == rounds->last.variant)
        swap(rounds, 0, 1);
    if (count > 2 && rounds->follows)
        search(rounds);
}

/* Leaves those that have a further repetition. */
static void add_round(struct sb_slice *slice, struct rounds *rounds, int64_t repetition)
{
    size_t kept = 0;
    for (size_t i = 0; i < rounds->count; i++) {
        struct sb_turn turn = rounds->turns[i];
        int64_t *met = count_of(rounds, &rounds->last, &turn);
        if (met)
            ++*met;
        turn.lateness += offset_of(rounds, i);
        slice->entries[slice->count] = (struct sb_entry){
            slice->host, turn.variant, slice->count + 1, .repetition = repetition};
        slice->count++;
        rounds->last = turn;
        if (turn.repetitions > repetition)
            rounds->turns[kept++] = turn;
    }
    rounds->count = kept;
}

void sb_rounds_schedule(struct sb_slice *slice, struct sb_turn *turns, size_t count)
{
    struct rounds rounds = {.turns = turns, .count = count};
    struct sb_arena arena = {0};
    size_t repeating = 0;
    for (size_t i = 0; i < count; i++)
        if (turns[i].repetitions > 1)
            turns[i].number = repeating++;
    if (repeating > 2 && repeating <= MOST_SEARCHED)
        rounds.follows = sb_arena_alloc(&arena, repeating, sizeof *rounds.follows);
    for (int64_t repetition = 1; rounds.count; repetition++) {
        if (repetition > 1)
            arrange(&rounds, repetition);
        add_round(slice, &rounds, repetition);
    }
    sb_arena_release(&arena);
}
