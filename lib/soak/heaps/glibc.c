/* What glibc's malloc has handed out: all that it took from the kernel, less its free chunks. This
 * is mallinfo2's figure, without its locks. The names are those of malloc/malloc.c. */
#include <string.h>

#include "soak/heaps/reader.h"

#define JUMP 1.1

enum {
    PAGE_BYTES = 4096,
    BIN_COUNT = 127,
    FIRST_HUGE_BIN = 119, /* its chunks have 40 KiB or more */
    FAST_BIN_COUNT = 10,
    DEFAULT_MMAP_MAX = 65536,
    MOST_CACHE_BINS = 128,
    MOST_ARENAS = 4096,
    MOST_ATTEMPTS = 8,
    SHORT_LIST = 64,
    WINDOW_BYTES = 32 << 10,
    MOST_WORK = 100000, /* in reads of one chunk, of a microsecond or two each */
    WINDOW_WORK = 8,
    STRETCH_CHUNKS = 128, /* on average */
    MOST_STRETCHES = 16384,
    LONGEST_REST = 32, /* in readings */
};

struct chunk {
    uint64_t previous_size, size, forward, back;
};

/* The end of malloc_state, which is alike in every version. */
struct arena {
    uint64_t top, last_remainder;
    struct {
        uint64_t forward, back;
    } bins[BIN_COUNT];
    uint32_t binmap[4];
    uint64_t next, next_free, attached_threads, system_mem;
};

/* What comes before it, by version. */
static const struct layout {
    uint64_t top_at;
    bool has_fast_bins; /* just before `top` */
} layouts[] = {{96, true}, {88, true}, {8, false}, {16, false}};

/* Each free chunk takes a read, and a long list hardly changes but at its ends. So its stretches
 * are remembered, and take turns. */
struct stretch {
    uint64_t bin, start, last, end; /* `end` follows `last` */
    uint64_t bytes;
};

struct glibc {
    const struct layout *layout;
    uint64_t main_arena, mmapped_mem;
    bool hides_links; /* since 2.32, a link in a fast bin is mixed with its own address */
    double latest_bytes;
    size_t readings;
    struct stretch stretches[MOST_STRETCHES];
};

struct walk {
    const struct sb_target *target;
    struct glibc *glibc;
    bool may_skip;
    size_t work;
    uint64_t latest, window_at, window_size;
    char window[WINDOW_BYTES];
};

/* An empty bin points to itself, as if it were the links of a chunk. */
static bool is_empty_bin(const uint64_t *words, uint64_t address)
{
    return words[0] == address - offsetof(struct chunk, forward) && words[1] == words[0];
}

struct search {
    const struct sb_target *target;
    struct glibc *glibc;
};

/* The last bin is never used, and the arenas form a ring. */
static bool is_last_bin(const uint64_t *words, uint64_t address, void *context)
{
    const struct search *search = context;
    if (!is_empty_bin(words, address) || is_empty_bin(words + 2, address + 2 * sizeof *words))
        return false;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        uint64_t top_at = layouts[i].top_at;
        uint64_t first = address - offsetof(struct arena, bins[BIN_COUNT - 1]) - top_at, at = first;
        for (int count = 0; at && count < MOST_ARENAS; count++) {
            at = sb_target_word(search->target, at + top_at + offsetof(struct arena, next));
            if (at == first) {
                search->glibc->layout = &layouts[i];
                search->glibc->main_arena = first;
                return true;
            }
        }
    }
    return false;
}

/* In malloc_par, n_mmaps_max is either half of a word. Two words on come mmapped_mem, its peak,
 * sbrk_base, and the number of the thread cache's bins. */
static bool is_mmap_limit(const uint64_t *words, uint64_t address, void *context)
{
    (void)address, (void)context;
    return (words[0] >> 32 == DEFAULT_MMAP_MAX || (uint32_t)words[0] == DEFAULT_MMAP_MAX) &&
           words[2] <= words[3] && (words[2] | words[3]) % PAGE_BYTES == 0 && words[5] > 0 &&
           words[5] < MOST_CACHE_BINS;
}

/* jemalloc has a reader of its own. */
static bool has_unknown_malloc(const struct sb_target *target)
{
    static const char *const libraries[] = {
        NULL, "libtcmalloc", "libmimalloc", "libtbbmalloc_proxy", "libasan", "libtsan"};
    struct sb_image image;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (sb_image_open(&image, target, sb_target_find_file(target, libraries[i])) &&
            sb_image_symbol(&image, "malloc") && !sb_image_symbol(&image, "mallctl"))
            return true;
    return false;
}

static enum sb_heap_status find_arenas(const struct sb_target *target, void *state)
{
    struct glibc *glibc = state;
    struct sb_image image;
    const struct sb_mapping *library = sb_target_find_file(target, "libc.so.6");
    library = library ? library : sb_target_find_file(target, "libc-2.");
    if (!library && sb_go_open_program(&image, target))
        return SB_HEAP_ABSENT;
    if (!sb_image_open(&image, target, library ? library : sb_target_find_file(target, NULL)) ||
        has_unknown_malloc(target))
        return SB_HEAP_UNREADABLE;
    /* The bins are empty of links until the first call. */
    if (!sb_image_scan(&image, SB_IMAGE_INITIALISED_DATA, is_last_bin,
                       &(struct search){target, glibc}))
        return library ? SB_HEAP_ABSENT : SB_HEAP_UNREADABLE;
    uint64_t limit = sb_image_scan(&image, SB_IMAGE_INITIALISED_DATA, is_mmap_limit, NULL);
    glibc->mmapped_mem = limit ? limit + 2 * sizeof(uint64_t) : 0;
    glibc->hides_links = !library || sb_image_symbol(&image, "__libc_single_threaded");
    return SB_HEAP_FOUND;
}

/* A long list often runs through memory in order, and then one read serves many chunks. */
static bool read_chunk(struct walk *walk, uint64_t address, size_t place, struct chunk *chunk)
{
    uint64_t step = address > walk->latest ? address - walk->latest : walk->latest - address;
    bool descends = address < walk->latest, is_long = place >= SHORT_LIST;
    walk->latest = address;
    walk->window_size = is_long ? walk->window_size : 0;
    if (!sb_may_be_pointer(address, 16) || walk->work > MOST_WORK)
        return false;
    if (is_long && address - walk->window_at >= walk->window_size &&
        step < WINDOW_BYTES / WINDOW_WORK / 2) {
        walk->window_at = descends ? address + sizeof *chunk - WINDOW_BYTES : address;
        walk->window_size =
            sb_target_read_some(walk->target, walk->window_at, walk->window, WINDOW_BYTES);
        walk->work += WINDOW_WORK;
    }
    if (address >= walk->window_at &&
        address + sizeof *chunk <= walk->window_at + walk->window_size) {
        memcpy(chunk, walk->window + (address - walk->window_at), sizeof *chunk);
        walk->work += place % SHORT_LIST == 0;
    } else if (walk->work++, !sb_target_read(walk->target, address, chunk, sizeof *chunk)) {
        return false;
    }
    chunk->size &= ~UINT64_C(7);
    return chunk->size >= sizeof *chunk && chunk->size % 16 == 0;
}

/* The stretch that may start at this chunk, or NULL. Its address decides, so that stretches stay
 * the same while the list around them changes. */
static struct stretch *stretch_at(const struct walk *walk, uint64_t address)
{
    uint64_t hash = (address ^ address >> 17) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return hash % STRETCH_CHUNKS ? NULL
                                 : &walk->glibc->stretches[hash / STRETCH_CHUNKS % MOST_STRETCHES];
}

static bool can_skip(struct walk *walk, const struct stretch *stretch)
{
    struct chunk end, next;
    size_t turn = (size_t)(stretch - walk->glibc->stretches) + walk->glibc->readings;
    bool has_time = walk->target->is_still && walk->work < MOST_WORK / 4;
    if (!walk->may_skip || has_time || turn % LONGEST_REST == 0)
        return false;
    walk->work += 2;
    return sb_target_read(walk->target, stretch->end, &end, sizeof end) &&
           end.back == stretch->last &&
           sb_target_read(walk->target, end.forward, &next, sizeof next) &&
           next.back == stretch->end;
}

/* These two add up a list, and return false if the process changed it under them. A long list is
 * taken as far as it held, since a busy process would change it again. */
static bool add_bin(struct walk *walk, uint64_t bin, uint64_t first, uint64_t *bytes)
{
    struct chunk chunk;
    struct stretch *open = NULL;
    uint64_t previous = bin, at = first, opened_at = 0, bytes_before = 0;
    size_t place = 0;
    bool has_skipped = false;
    for (; at != bin && read_chunk(walk, at, place, &chunk) && chunk.back == previous; place++) {
        struct stretch *stretch = stretch_at(walk, at);
        if (stretch) {
            if (open)
                *open = (struct stretch){bin, opened_at, previous, at, *bytes - bytes_before};
            if (stretch->bin == bin && stretch->start == at && can_skip(walk, stretch)) {
                *bytes += stretch->bytes;
                previous = stretch->last;
                at = stretch->end;
                open = NULL;
                has_skipped = true;
                continue;
            }
            open = stretch;
            opened_at = at;
            bytes_before = *bytes;
        }
        *bytes += chunk.size;
        previous = at;
        at = chunk.forward;
    }
    return at == bin || (place >= SHORT_LIST && !has_skipped);
}

static bool add_fast_bin(struct walk *walk, uint64_t size, uint64_t first, uint64_t *bytes)
{
    struct chunk chunk;
    uint64_t at = first, landmark = 0;
    size_t place = 0;
    for (; at && at != landmark && read_chunk(walk, at, place, &chunk) && chunk.size == size;
         place++) {
        *bytes += size;
        landmark = place & (place - 1) ? landmark : at; /* so that a loop ends */
        at = chunk.forward ^
             (walk->glibc->hides_links ? (at + offsetof(struct chunk, forward)) >> 12 : 0);
    }
    return !at || place >= SHORT_LIST;
}

static uint64_t bin_address(uint64_t top_at, size_t bin)
{
    return top_at + offsetof(struct arena, bins) + bin * 2 * sizeof(uint64_t) -
           offsetof(struct chunk, forward);
}

/* The top, the unsorted bin and the huge ones pass large chunks to each other, so they are all
 * walked from one reading of the arena. */
static bool add_huge_chunks(struct walk *walk, uint64_t top_at, struct arena *arena,
                            uint64_t *bytes)
{
    struct chunk top;
    *bytes = 0;
    if (!sb_target_read(walk->target, top_at, arena, sizeof *arena))
        return false;
    if (!arena->system_mem)
        return true;
    if (!read_chunk(walk, arena->top, 0, &top) || (arena->top + top.size) % PAGE_BYTES)
        return false;
    *bytes = top.size;
    for (size_t bin = BIN_COUNT - 1; bin >= FIRST_HUGE_BIN; bin--)
        if (!add_bin(walk, bin_address(top_at, bin), arena->bins[bin].forward, bytes))
            return false;
    return add_bin(walk, bin_address(top_at, 0), arena->bins[0].forward, bytes);
}

/* `size` is that of a fast bin's chunks, or zero for another bin. */
static uint64_t list_bytes(struct walk *walk, uint64_t link_at, uint64_t size)
{
    uint64_t bytes = 0;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        uint64_t first = sb_target_word(walk->target, link_at);
        bytes = 0;
        walk->may_skip = attempt < MOST_ATTEMPTS / 2;
        if (size ? add_fast_bin(walk, size, first, &bytes)
                 : add_bin(walk, link_at - offsetof(struct chunk, forward), first, &bytes))
            break;
    }
    return bytes;
}

static bool add_arena(struct walk *walk, uint64_t top_at, struct arena *arena, double *in_use)
{
    uint64_t free_bytes = 0, fast_bins[FAST_BIN_COUNT] = {0}, fast_at = top_at - sizeof fast_bins;
    bool is_whole = false;
    for (int attempt = 0; !is_whole; attempt++) {
        if (attempt == MOST_ATTEMPTS)
            return false;
        walk->may_skip = attempt < MOST_ATTEMPTS / 2;
        is_whole = add_huge_chunks(walk, top_at, arena, &free_bytes);
    }
    for (size_t bin = 1; arena->system_mem && bin < FIRST_HUGE_BIN; bin++)
        if (arena->bins[bin].forward != bin_address(top_at, bin))
            free_bytes +=
                list_bytes(walk, bin_address(top_at, bin) + offsetof(struct chunk, forward), 0);
    if (walk->glibc->layout->has_fast_bins)
        sb_target_read(walk->target, fast_at, fast_bins, sizeof fast_bins);
    for (size_t bin = 0; bin < FAST_BIN_COUNT; bin++)
        if (fast_bins[bin])
            free_bytes += list_bytes(walk, fast_at + bin * sizeof *fast_bins, 16 * (bin + 2));
    *in_use += (double)arena->system_mem - (double)free_bytes;
    return free_bytes <= arena->system_mem && walk->work <= MOST_WORK;
}

/* A chunk that malloc is just splitting or merging is in no bin, however large it is. So a jump
 * counts only once it is seen twice. */
static enum sb_heap_status confirm(struct glibc *glibc, double *amount, bool is_still)
{
    double before = glibc->latest_bytes;
    glibc->latest_bytes = *amount;
    if (!is_still && before > 0 && *amount > JUMP * before)
        *amount = before;
    return SB_HEAP_KNOWN;
}

static enum sb_heap_status read_in_use(const struct sb_target *target, void *state, double *amount)
{
    struct glibc *glibc = state;
    struct walk walk;
    struct arena arena = {.next = glibc->main_arena};
    memset(&walk, 0, offsetof(struct walk, window));
    walk.target = target;
    walk.glibc = glibc;
    glibc->readings++;
    *amount = (double)sb_target_word(target, glibc->mmapped_mem);
    for (int count = 0; count < MOST_ARENAS; count++) {
        if (!add_arena(&walk, arena.next + glibc->layout->top_at, &arena, amount))
            break;
        if (arena.next == glibc->main_arena)
            return confirm(glibc, amount, target->is_still);
    }
    return SB_HEAP_UNREADABLE;
}

const struct sb_heap_reader sb_glibc_reader = {
    .column = SB_SOAK_MALLOC_BYTES,
    .why_unreadable =
        "its malloc is not 64-bit glibc or jemalloc, or has too many free chunks to count",
    .is_walked = true,
    .state_size = sizeof(struct glibc),
    .find = find_arenas,
    .read = read_in_use,
};
