/* The index of regions and the heap of a flow, against plain searches. */
#include <stdlib.h>

#include "runtime/graph/heap.h"
#include "runtime/graph/regions.h"
#include "tests/support/suite.h"

enum {
    VIEWS = 1500,
    LIVE = 4096,
};

static struct simrt_error error;

static size_t below(uint64_t *seed, size_t limit)
{
    return sb_test_random(seed) % limit;
}

/* No byte of it is touched. */
static uint32_t find(struct simrt_regions *regions, struct simrt_view view, struct simrt_use *use)
{
    const struct simrt_buffer all = {.data = &error, .bytes = (size_t)1 << 40};
    view.access = SIMRT_IN;
    view.buffer = &all;
    uint32_t number = simrt_view_read(&view, use, &error)
                          ? simrt_regions_find(regions, &use->footprint, &error)
                          : 0;
    if (!number)
        ck_abort_msg("%s", error.message);
    return number;
}

/* Tiles at a few pitches or at very many, some of which go round the edge; runs; and blocks. */
static struct simrt_view draw(uint64_t *seed, size_t pitches)
{
    size_t pitch = 200 + 57 * below(seed, pitches),
           columns = 1 + below(seed, below(seed, 9) ? 6 : 150);
    return (struct simrt_view){.rank = (unsigned)(below(seed, 4) ? 2 : below(seed, 4)),
                               .element_bytes = 1 + below(seed, 2),
                               .offset = below(seed, 40000),
                               .shape = {columns, 1 + below(seed, 7), 2},
                               .strides = {1, pitch, 9 * pitch + below(seed, 2)}};
}

/* Runs and tiles of all lengths up to 256 KiB, at places that are 1 GiB apart. */
static struct simrt_view draw_far(uint64_t *seed)
{
    size_t bytes = 1 + below(seed, (size_t)1 << below(seed, below(seed, 50) ? 17 : 19));
    return (struct simrt_view){.rank = 1 + (unsigned)below(seed, 2),
                               .element_bytes = 1,
                               .offset = (below(seed, 3) << 30) + below(seed, 8 << 20),
                               .shape = {bytes, 2},
                               .strides = {1, 1 << (16 + below(seed, 3))}};
}

START_TEST(the_neighbours_of_a_region_are_all_that_it_meets)
{
    static struct simrt_use uses[VIEWS + 2];
    struct simrt_regions regions = {0};
    uint64_t seed = (uint64_t)_i, work = 0, met = 0;
    for (int round = 0; round < 2; round++) {
        simrt_regions_clear(&regions);
        while (regions.all.count < VIEWS) {
            struct simrt_view view = _i < 4 ? draw(&seed, (size_t)1 << (2 * _i)) : draw_far(&seed);
            memset(view.shape + view.rank, 0, (SIMRT_MAX_RANK - view.rank) * sizeof *view.shape);
            find(&regions, view, &uses[regions.all.count + 1]);
        }
        for (uint32_t own = 1; own <= VIEWS; own++) {
            unsigned char listed[VIEWS + 1] = {0};
            for (uint32_t i = simrt_region_at(&regions, own)->neighbours; i;
                 i = simrt_list_at(&regions, i).next)
                listed[simrt_list_at(&regions, i).value]++;
            for (uint32_t other = 1; other < own; met += listed[other++])
                if (listed[other] !=
                    simrt_footprints_meet(uses[own].footprint, uses[other].footprint, &work))
                    ck_abort_msg("region %u lists %u %d times", own, other, listed[other]);
        }
    }
    ck_assert_uint_gt(met, VIEWS);
    simrt_regions_release(&regions);
}
END_TEST

/* Square tiles, and whole columns. */
START_TEST(the_work_for_a_tile_does_not_grow_with_its_matrix)
{
    const size_t across = _i ? 30000 : 1000, rows = _i ? 512 : 16, columns = _i ? 1 : 16,
                 count = 30000;
    struct simrt_regions regions = {0};
    struct simrt_use use;
    for (size_t i = 0; i < count; i++)
        find(&regions,
             (struct simrt_view){.rank = 2,
                                 .element_bytes = 4,
                                 .offset = (i / across * rows * across + i % across) * columns,
                                 .shape = {rows, columns},
                                 .strides = {across * columns, 1}},
             &use);
    ck_assert(regions.all.count == count && regions.lists.count == 0);
    ck_assert_uint_lt(regions.work, 100 * count);
    simrt_regions_release(&regions);
}
END_TEST

START_TEST(temporaries_never_overlap_and_are_refused_only_without_a_gap)
{
    static struct simrt_extent live[LIVE];
    struct simrt_heap heap = {.bytes = 20000 + 77 * (size_t)_i};
    size_t count = 0, refusals = 0;
    for (uint64_t seed = (uint64_t)_i, step = 0; step < 20000; step++) {
        size_t choice = below(&seed, 4), bytes = 1 + below(&seed, 3000), offset = 0;
        if (!heap.depth || (choice == 0 && heap.depth < 6)) {
            ck_assert(simrt_heap_begin(&heap, &error));
        } else if (choice == 1) {
            while (count && live[count - 1].depth == heap.depth)
                count--;
            ck_assert(simrt_heap_end(&heap, &error));
        } else {
            bool taken = simrt_heap_take(&heap, bytes, &offset, &error), fits = false;
            for (size_t at = offset; !fits && at + bytes <= heap.bytes && (!taken || at == offset);
                 at += 256) {
                fits = at % 256 == 0;
                for (size_t i = 0; i < count; i++)
                    fits &= at + bytes <= live[i].begin || live[i].end <= at;
            }
            if (fits != taken)
                ck_abort_msg("step %d: taken %d", (int)step, taken);
            if (taken)
                live[count++] = (struct simrt_extent){offset, offset + bytes, heap.depth};
            refusals += !taken;
        }
    }
    ck_assert(refusals > 100 && refusals < 5000);
    simrt_heap_release(&heap);
}
END_TEST

START_TEST(what_a_scope_keeps_between_its_inner_ones_stays_together)
{
    struct simrt_heap heap = {.bytes = 64 << 20};
    size_t offset = 0, earlier = 0;
    for (int round = 0; round < 1000; round++, earlier = offset) {
        ck_assert(simrt_heap_take(&heap, 200, &offset, &error) && simrt_heap_begin(&heap, &error) &&
                  simrt_heap_take(&heap, 1 << 20, &offset, &error) &&
                  simrt_heap_end(&heap, &error));
        ck_assert(offset != earlier && heap.taken.count <= 2);
    }
    ck_assert(simrt_heap_take(&heap, 63 << 20, &offset, &error));
    simrt_heap_release(&heap);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, the_neighbours_of_a_region_are_all_that_it_meets, 0, 6);
    tcase_add_loop_test(tests, the_work_for_a_tile_does_not_grow_with_its_matrix, 0, 2);
    tcase_add_loop_test(tests, temporaries_never_overlap_and_are_refused_only_without_a_gap, 0, 3);
    tcase_add_test(tests, what_a_scope_keeps_between_its_inner_ones_stays_together);
}
