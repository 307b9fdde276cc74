/* What Go's latest collection found alive: gcController.heapMarked, which runtime/metrics calls
 * /gc/heap/live. Most programs are stripped, so the controller is known by how its fields agree.
 * The names are those of runtime/mgcpacer.go. */
#include <string.h>

#include "soak/heaps/survivors.h"

#define BUILD_NOTE "\4\0\0\0Go\0"
#define BUILD_INFO "\xff Go buildinf:"

enum {
    DEFAULT_HEAP_MINIMUM = 4 << 20,
    HEAP_MINIMUM = 2, /* words after gcPercent */
};

/* The same since Go 1.19, at a place that differs. */
struct pacer {
    uint64_t gc_percent_heap_goal, sweep_dist_min_trigger, triggered, last_heap_goal, heap_live,
        heap_scan, last_heap_scan, last_stack_scan, max_stack_scan, globals_scan, heap_marked;
};

struct go {
    uint64_t pacer_at;
    struct sb_newcomers newcomers;
};

static bool page_has(const struct sb_target *target, uint64_t address, const char *mark,
                     size_t size)
{
    char page[4096];
    return memmem(page, sb_target_read_some(target, address, page, sizeof page), mark, size);
}

bool sb_go_open_program(struct sb_image *image, const struct sb_target *target)
{
    if (!sb_image_open(image, target, sb_target_find_file(target, NULL)))
        return false;
    for (size_t i = 0; i < image->data_count; i++)
        if (page_has(target, image->data[i].start, BUILD_INFO, strlen(BUILD_INFO)))
            return true;
    return page_has(target, image->start, BUILD_NOTE, sizeof BUILD_NOTE);
}

/* With GOGC=off, `percent` is -1. */
static bool is_pacer(const void *bytes, int32_t percent, uint64_t minimum)
{
    struct pacer pacer;
    memcpy(&pacer, bytes, sizeof pacer);
    uint64_t roots = pacer.heap_marked + pacer.last_stack_scan + pacer.globals_scan;
    uint64_t goal = percent < 0 ? UINT64_MAX : pacer.heap_marked + roots * (uint64_t)percent / 100;
    return pacer.gc_percent_heap_goal == (goal > minimum ? goal : minimum) &&
           pacer.globals_scan > 0 && pacer.globals_scan < UINT32_MAX;
}

/* It starts with gcPercent, memoryLimit, and a heapMinimum that follows from the first. */
static bool is_controller(const uint64_t *words, uint64_t address, void *context)
{
    enum {
        PACER_WORDS = sizeof(struct pacer) / sizeof *words
    };
    int32_t percent;
    memcpy(&percent, words, sizeof percent);
    uint64_t minimum = DEFAULT_HEAP_MINIMUM * (uint64_t)(int64_t)percent / 100;
    if (!percent || words[HEAP_MINIMUM] != minimum)
        return false;
    for (size_t i = HEAP_MINIMUM + 1; i + PACER_WORDS <= SB_IMAGE_MATCH_WORDS; i++)
        if (is_pacer(&words[i], percent, minimum)) {
            ((struct go *)context)->pacer_at = address + i * sizeof *words;
            return true;
        }
    return false;
}

static enum sb_heap_status find_go(const struct sb_target *target, void *state)
{
    struct sb_image image;
    if (!sb_go_open_program(&image, target))
        return SB_HEAP_ABSENT;
    return sb_image_scan(&image, SB_IMAGE_ALL_DATA, is_controller, state) ? SB_HEAP_FOUND
                                                                          : SB_HEAP_UNREADABLE;
}

static enum sb_heap_status read_marked(const struct sb_target *target, void *state, double *amount)
{
    struct go *go = state;
    struct pacer pacer;
    if (!sb_target_read(target, go->pacer_at, &pacer, sizeof pacer))
        return SB_HEAP_FOUND;
    *amount = (double)pacer.heap_marked;
    return sb_newcomers_pile_up(&go->newcomers, target, *amount, (double)pacer.heap_live - *amount)
               ? SB_HEAP_UNCOLLECTED
               : SB_HEAP_KNOWN;
}

const struct sb_heap_reader sb_go_reader = {
    .column = SB_SOAK_GO_HEAP_BYTES,
    .why_unreadable = "its collector is not one of Go 1.19 or later that simbench knows",
    .state_size = sizeof(struct go),
    .find = find_go,
    .read = read_marked,
};
