/* The blocks that CPython's allocator for small objects has handed out, counted as
 * sys.getallocatedblocks counts them. The names are those of Objects/obmalloc.c. */
#include "soak/heaps/reader.h"

/* Of all blocks: if the arenas whose turn it was lost more, so have the others. Seen in turns, that
 * would be a long fall, which hides a leak. */
#define FREED_SHARE 0.01

enum {
    SMALLEST_POOL = 4096,
    LARGEST_BLOCK = 512,
    FEWEST_POOLS = 63,
    MOST_POOLS = 128,
    MOST_ARENAS = 1 << 16,
    ARENAS_AT_ONCE = 64,
    MOST_CANDIDATES = 4,
    MOST_REMEMBERED = 4096,
    LONGEST_REST = 8, /* in readings */
};

struct arena_object {
    uint64_t address, pool_address;
    uint32_t nfreepools, ntotalpools;
    uint64_t freepools, nextarena, prevarena;
};

struct pool_header {
    uint32_t count, padding;
    uint64_t freeblock, nextpool, prevpool;
    uint32_t arenaindex, szidx, nextoffset, maxnextoffset;
};

/* The variable `arenas` has no symbol. Others may point to the first arena too, for a while. */
struct candidates {
    uint64_t addresses[MOST_CANDIDATES];
    size_t count;
};

struct python {
    struct candidates candidates;
    uint32_t readings;
    bool may_skip;
    double freed; /* blocks that resting arenas had lost, in this reading */
    struct memory {
        uint32_t blocks, nfreepools;
        bool is_resting; /* it did not change in its last reading */
    } arenas[MOST_REMEMBERED];
};

/* An arena that was given back keeps this count, and its address is zero. */
static bool was_ever_used(const struct arena_object *arena)
{
    return arena->ntotalpools >= FEWEST_POOLS && arena->ntotalpools <= MOST_POOLS &&
           arena->nfreepools <= arena->ntotalpools;
}

/* Zero unless a list of arenas starts there. The first arena holds objects that never die. */
static uint64_t pool_size_at(const struct sb_target *target, uint64_t arenas)
{
    struct arena_object arena;
    if (!sb_target_read(target, arenas, &arena, sizeof arena) || !was_ever_used(&arena))
        return 0;
    for (uint64_t size = SMALLEST_POOL; size <= 16 * (uint64_t)SMALLEST_POOL; size *= 4) {
        struct pool_header pool;
        uint64_t first = (arena.address + size - 1) / size * size;
        if (arena.pool_address - first <= size * arena.ntotalpools &&
            sb_target_read(target, first, &pool, sizeof pool) && pool.arenaindex == 0 &&
            pool.maxnextoffset < size && pool.maxnextoffset >= size - LARGEST_BLOCK)
            return size;
    }
    return 0;
}

struct search {
    const struct sb_image *image;
    struct candidates *found;
};

static bool note_candidate(const uint64_t *words, uint64_t address, void *context)
{
    const struct search *search = context;
    const struct sb_image *image = search->image;
    if (sb_may_be_pointer(*words, 16) && (*words < image->start || *words >= image->end) &&
        pool_size_at(image->target, *words))
        search->found->addresses[search->found->count++] = address;
    return search->found->count == MOST_CANDIDATES;
}

static uint64_t find_arenas(const struct sb_target *target, const struct candidates *found,
                            uint64_t *pool_size)
{
    for (size_t i = 0; i < found->count; i++) {
        uint64_t arenas = sb_target_word(target, found->addresses[i]);
        if ((*pool_size = pool_size_at(target, arenas)) != 0)
            return arenas;
    }
    return 0;
}

static enum sb_heap_status find_python(const struct sb_target *target, void *state)
{
    /* The search takes milliseconds, and most Pythons of a job are the same. */
    static struct candidates latest;
    static uint64_t latest_start;
    struct candidates *found = &((struct python *)state)->candidates;
    struct sb_image image;
    if (!sb_image_open_owner(&image, target, "PyObject_Malloc", "libpython"))
        return SB_HEAP_ABSENT;
    *found = latest;
    for (size_t i = 0; i < found->count; i++)
        found->addresses[i] += image.start - latest_start;
    if (find_arenas(target, found, &(uint64_t){0}))
        return SB_HEAP_FOUND;
    found->count = 0;
    sb_image_scan(&image, SB_IMAGE_ALL_DATA, note_candidate, &(struct search){&image, found});
    latest = *found;
    latest_start = image.start;
    return found->count ? SB_HEAP_FOUND : SB_HEAP_UNREADABLE;
}

static uint32_t count_blocks(const struct sb_target *target, const struct arena_object *arena,
                             uint32_t index, uint64_t pool_size)
{
    struct pool_header pool;
    uint32_t blocks = 0;
    uint64_t at = (arena->address + pool_size - 1) / pool_size * pool_size;
    for (uint32_t i = 0; i < arena->ntotalpools && at < arena->pool_address; i++, at += pool_size) {
        if (!sb_target_read(target, at, &pool, sizeof pool) || pool.arenaindex != index ||
            pool.count > pool_size / 8)
            break;
        blocks += pool.count;
    }
    return blocks;
}

/* Each pool takes a read, and most arenas hold what was loaded at the start and never change. Those
 * take turns. */
static uint32_t recall_blocks(const struct sb_target *target, struct python *python,
                              const struct arena_object *arena, uint32_t index, uint64_t pool_size)
{
    struct memory *memory = index < MOST_REMEMBERED ? &python->arenas[index] : &(struct memory){0};
    if (memory->is_resting && memory->nfreepools == arena->nfreepools && python->may_skip &&
        (index + python->readings) % LONGEST_REST)
        return memory->blocks;
    uint32_t blocks = count_blocks(target, arena, index, pool_size);
    if (memory->is_resting && memory->nfreepools == arena->nfreepools)
        python->freed += (double)memory->blocks - blocks;
    *memory =
        (struct memory){blocks, arena->nfreepools, !memory->blocks || blocks == memory->blocks};
    return blocks;
}

/* The list's length has no symbol either, but arenas are first used in its order. */
static enum sb_heap_status add_arenas(const struct sb_target *target, struct python *python,
                                      double *amount)
{
    struct arena_object batch[ARENAS_AT_ONCE];
    uint64_t pool_size, arenas = find_arenas(target, &python->candidates, &pool_size);
    size_t got = 0;
    *amount = 0;
    for (uint32_t index = 0; arenas && index < MOST_ARENAS; index++) {
        size_t place = index % ARENAS_AT_ONCE;
        if (!place)
            got = sb_target_read_some(target, arenas + index * sizeof *batch, batch, sizeof batch);
        if (place >= got / sizeof *batch || !was_ever_used(&batch[place]))
            /* The list moves when it grows. */
            return find_arenas(target, &python->candidates, &pool_size) == arenas
                       ? SB_HEAP_KNOWN
                       : SB_HEAP_UNREADABLE;
        if (batch[place].address)
            *amount += recall_blocks(target, python, &batch[place], index, pool_size);
    }
    return SB_HEAP_UNREADABLE;
}

static enum sb_heap_status read_blocks(const struct sb_target *target, void *state, double *amount)
{
    struct python *python = state;
    python->readings++;
    python->freed = 0;
    python->may_skip = !target->is_still;
    enum sb_heap_status status = add_arenas(target, python, amount);
    if (!python->may_skip || python->freed <= FREED_SHARE * *amount)
        return status;
    python->may_skip = false;
    return add_arenas(target, python, amount);
}

const struct sb_heap_reader sb_python_reader = {
    .column = SB_SOAK_PYTHON_BLOCKS,
    .why_unreadable = "it does not use pymalloc, as with PYTHONMALLOC or a free-threaded build",
    .is_walked = true,
    .state_size = sizeof(struct python),
    .find = find_python,
    .read = read_blocks,
};
