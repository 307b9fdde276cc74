/* What survived the latest full collection in each of V8's heaps: Node.js has one for each thread.
 *
 * V8's structures change with each version, but a heap always keeps the last lines of --trace-gc,
 * even without that option, to print if it runs out of memory. They are read here:
 *
 *     [71:0x4525e5f0]  327 ms: Mark-Compact 19.1 (32.4) -> 14.6 (31.4) MB, 44.37 / 0.00 ms
 *     (average mu = 0.905, current mu = 0.905) ...
 *
 * The names are those of src/heap/heap.h. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "soak/heaps/survivors.h"

#define MIB 1048576.0
#define ROUNDING_BYTES (0.06 * MIB)

enum {
    PAGE_BYTES = 256 << 10,
    LARGEST_PAGE_HEADER = 64 << 10,
    HEADER_WORDS = 16,
    HEAP_BYTES = 8192,
    RING_BYTES = 512,
    NEAR_WORDS = 12,
    MOST_HEAPS = 64,
    MOST_TRIED = 256,
};

struct heap {
    uint64_t address, ring;
    uint64_t external_at; /* of low_since_mark_compact, or zero */
    size_t size_place;    /* of old_generation_size_at_last_gc, in words before the ring, or zero */
    bool is_present, counts;
    double full_at_ms, full_bytes, utilisation, cycle, live_bytes;
    struct sb_survivors survivors;
};

struct node {
    struct heap heaps[MOST_HEAPS];
    size_t count;
};

struct collection {
    double at_ms, bytes;
    double utilisation; /* it changes with a full collection */
};

struct trace {
    uint64_t near[NEAR_WORDS];
    char ring[RING_BYTES];
};

static double number_after(const char *line, const char *label)
{
    const char *at = strstr(line, label);
    return at ? strtod(at + strlen(label), NULL) : NAN;
}

/* The ring is read twice over, so that a line that wraps around is whole. */
static bool parse_ring(const char *ring, struct collection *latest, struct collection *full)
{
    char text[2 * RING_BYTES + 1] = {0}, *rest;
    memcpy(text, ring, RING_BYTES);
    memcpy(text + RING_BYTES, ring, RING_BYTES);
    *latest = *full = (struct collection){-1, 0, 0};
    for (char *line = strtok_r(text, "[", &rest); line; line = strtok_r(NULL, "[", &rest)) {
        line[strcspn(line, "\n")] = '\0';
        const char *kind = strstr(line, " ms: ");
        struct collection found = {number_after(line, "] "), number_after(line, ") -> ") * MIB,
                                   number_after(line, "average mu = ") +
                                       1e4 * number_after(line, "current mu = ")};
        if (!kind || !strstr(line, ") MB,") || !(found.bytes >= 0))
            continue;
        if (found.at_ms > latest->at_ms ||
            (found.at_ms == latest->at_ms && !isnan(found.utilisation)))
            *latest = found;
        if (found.at_ms >= full->at_ms && sb_string_starts_with(kind, " ms: Mark-"))
            *full = found;
    }
    return latest->at_ms >= 0;
}

static bool is_text(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((bytes[i] < ' ' || bytes[i] > '~') && bytes[i] != '\n')
            return false;
    return true;
}

static uint64_t find_ring(const struct sb_target *target, uint64_t heap)
{
    char bytes[HEAP_BYTES];
    struct collection latest, full;
    size_t length = sb_target_read_some(target, heap, bytes, sizeof bytes);
    for (size_t at = 0; at + RING_BYTES <= length; at += sizeof heap)
        if (is_text(bytes + at, 64))
            return parse_ring(bytes + at, &latest, &full) ? heap + at : 0;
    return 0;
}

/* In a page's header, or in what that points to, the heap comes just before area_start. */
static uint64_t heap_of_page(const struct sb_target *target, uint64_t page)
{
    uint64_t words[HEADER_WORDS], at = page;
    for (int depth = 0; depth < 2 && sb_target_read(target, at, words, sizeof words); depth++) {
        for (size_t i = 1; i < HEADER_WORDS; i++)
            if (words[i] > page && words[i] < page + LARGEST_PAGE_HEADER &&
                sb_may_be_pointer(words[i - 1], 8) && words[i - 1] - page > PAGE_BYTES)
                return words[i - 1];
        at = words[1];
    }
    return 0;
}

/* A worker thread counts once it has lasted from one search to the next. */
static void note_heap(const struct sb_target *target, struct node *node, uint64_t address,
                      bool is_first_search)
{
    for (struct heap *heap = node->heaps; heap < node->heaps + node->count; heap++)
        if (heap->address == address) {
            heap->is_present = heap->counts = true;
            return;
        }
    uint64_t ring = node->count < MOST_HEAPS ? find_ring(target, address) : 0;
    if (ring)
        node->heaps[node->count++] = (struct heap){.address = address,
                                                   .ring = ring,
                                                   .is_present = true,
                                                   .counts = is_first_search,
                                                   .full_at_ms = -1,
                                                   .utilisation = NAN};
}

static enum sb_heap_status find_heaps(const struct sb_target *target, void *state)
{
    struct node *node = state;
    struct sb_image image;
    uint64_t tried[MOST_TRIED];
    size_t tried_count = 0, kept = 0;
    bool is_first_search = !node->count;
    if (!sb_image_open_owner(&image, target, "node_module_register", "libnode.so"))
        return SB_HEAP_ABSENT;
    for (size_t i = 0; i < node->count; i++)
        node->heaps[i].is_present = false;
    for (size_t i = 0; i < target->mapping_count && tried_count < MOST_TRIED; i++) {
        const struct sb_mapping *mapping = &target->mappings[i];
        uint64_t heap = *mapping->path || mapping->start % PAGE_BYTES
                            ? 0
                            : heap_of_page(target, mapping->start);
        size_t place = 0;
        while (place < tried_count && tried[place] != heap)
            place++;
        if (heap && place == tried_count)
            note_heap(target, node, tried[tried_count++] = heap, is_first_search);
    }
    for (size_t i = 0; i < node->count; i++)
        if (node->heaps[i].is_present)
            node->heaps[kept++] = node->heaps[i];
    node->count = kept;
    return tried_count ? SB_HEAP_FOUND : SB_HEAP_UNREADABLE;
}

/* Buffers and the like that outlived the latest full collection. A limit comes just before that
 * figure, at a fixed distance from it. */
static double external_bytes(const struct sb_target *target, struct heap *heap)
{
    uint64_t words[HEADER_WORDS];
    if (!heap->external_at && sb_target_read(target, heap->address, words, sizeof words))
        for (size_t i = 1; i < HEADER_WORDS && !heap->external_at; i++)
            if (words[i] && words[i] < UINT64_C(1) << 40 &&
                (words[i - 1] - words[i] == 64 << 20 || words[i - 1] - words[i] == 128 << 10))
                heap->external_at = heap->address + i * sizeof *words;
    return (double)sb_target_word(target, heap->external_at);
}

/* In a busy heap, young collections soon push a full one out of the ring. Most versions also keep
 * its figure near the ring, and one line is enough to learn where. Zero if it is not known. */
static double bytes_after_full(struct heap *heap, const struct trace *trace,
                               const struct collection *latest, const struct collection *full)
{
    bool is_shown = full->at_ms >= 0;
    for (size_t place = NEAR_WORDS; is_shown && place > 0; place--)
        if (fabs((double)trace->near[NEAR_WORDS - place] - full->bytes) < ROUNDING_BYTES)
            heap->size_place = place;
    double kept = heap->size_place ? (double)trace->near[NEAR_WORDS - heap->size_place] : 0;
    return kept > 0 && kept < latest->bytes + ROUNDING_BYTES ? kept : full->bytes;
}

static enum sb_heap_status read_heap(const struct sb_target *target, struct heap *heap)
{
    struct trace trace;
    struct collection latest, full;
    if (!sb_target_read(target, heap->ring - sizeof trace.near, &trace, sizeof trace) ||
        !parse_ring(trace.ring, &latest, &full))
        return SB_HEAP_UNREADABLE;
    double full_bytes = bytes_after_full(heap, &trace, &latest, &full);
    double external = external_bytes(target, heap);
    if (full.at_ms > heap->full_at_ms || (full_bytes > 0 && full_bytes != heap->full_bytes) ||
        fabs(latest.utilisation - heap->utilisation) > 0)
        heap->cycle++;
    heap->full_at_ms = fmax(heap->full_at_ms, full.at_ms);
    heap->full_bytes = full_bytes;
    heap->utilisation = isnan(latest.utilisation) ? heap->utilisation : latest.utilisation;
    enum sb_heap_status status = sb_survivors_update(&heap->survivors, target, heap->cycle,
                                                     latest.bytes + external, &heap->live_bytes);
    if (full_bytes > 0)
        heap->live_bytes = heap->survivors.least_bytes =
            heap->size_place ? full_bytes + external
                             : fmin(heap->live_bytes, full_bytes + external);
    return status;
}

/* A heap that cannot be read just now keeps its figure. */
static enum sb_heap_status read_heaps(const struct sb_target *target, void *state, double *amount)
{
    struct node *node = state;
    bool is_uncollected = false;
    *amount = 0;
    for (struct heap *heap = node->heaps; heap < node->heaps + node->count; heap++) {
        is_uncollected |= read_heap(target, heap) == SB_HEAP_UNCOLLECTED && heap->counts;
        *amount += heap->counts ? round(heap->live_bytes) : 0;
    }
    return is_uncollected ? SB_HEAP_UNCOLLECTED : SB_HEAP_KNOWN;
}

const struct sb_heap_reader sb_node_reader = {
    .column = SB_SOAK_NODE_HEAP_BYTES,
    .why_unreadable = "simbench does not know the heap of its version of V8",
    .moves = true,
    .state_size = sizeof(struct node),
    .find = find_heaps,
    .read = read_heaps,
};
