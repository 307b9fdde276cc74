/* Which dependencies a flow infers, and which tasks and options it refuses. */
#define BACKEND SIMRT_CPU
#include "tests/support/graph_rig.h"

enum {
    ROOM = 600,
};

static uint64_t count_dependencies(const struct rig *rig)
{
    return simrt_flow_count(rig->flow).dependencies;
}

static bool share_a_byte(const struct simrt_view *views)
{
    unsigned char marks[ROOM] = {0};
    for (size_t view = 0; view < 2; view++) {
        const struct simrt_tensor tensor = tensor_of(&views[view], marks);
        size_t size = views[view].element_bytes;
        for (size_t i = 0; i < count_bytes(&tensor, size); i++)
            *byte_at(&tensor, size, i) |= (unsigned char)(1 << view);
    }
    return memchr(marks, 3, ROOM) != NULL;
}

START_TEST(two_tasks_are_ordered_exactly_if_one_writes_a_byte_of_the_other)
{
    struct rig *rig = open_rig(WHOLE);
    size_t counts[2] = {0};
    for (uint64_t seed = 1; counts[0] + counts[1] < 20000;) {
        struct simrt_view views[2];
        reopen(rig, WHOLE);
        for (size_t i = 0; i < 2; i++) {
            views[i] = draw_view(&seed, &rig->buffer, ROOM);
            /* Some repeat their elements. */
            if (views[i].rank > 1 && below(&seed, 8) == 0)
                views[i].strides[0] = views[i].strides[1] = 1;
            ck_assert(try_task(rig->flow, MIX, (struct recipe){0}, &views[i], NULL, 1));
        }
        bool conflict =
            share_a_byte(views) && (views[0].access != SIMRT_IN || views[1].access != SIMRT_IN);
        bool repeats = (views[0].rank > 1 && views[0].strides[0] == views[0].strides[1]) ||
                       (views[1].rank > 1 && views[1].strides[0] == views[1].strides[1]);
        if (count_dependencies(rig) != conflict && (conflict || !repeats))
            ck_abort_msg("pair %zu: conflict %d", counts[0] + counts[1], conflict);
        counts[conflict]++;
    }
    ck_assert(counts[0] > 2000 && counts[1] > 2000);
    close_rig(rig);
}
END_TEST

static struct simrt_view tile(const struct rig *rig, enum simrt_access access, size_t row,
                              size_t column, size_t rows, size_t columns)
{
    return (struct simrt_view){access,
                               2,
                               &rig->buffer,
                               .element_bytes = 4,
                               .offset = 128 * row + column,
                               .shape = {rows, columns},
                               .strides = {128, 1}};
}

START_TEST(disjoint_tiles_of_a_matrix_are_independent)
{
    struct rig *rig = open_rig(WHOLE);
    for (size_t row = 0; row < 128; row += 8)
        for (size_t column = 0; column < 128; column += 8)
            assert_done(try_mix(rig, tile(rig, SIMRT_OUT, row, column, 8, 8)));
    ck_assert_uint_eq(count_dependencies(rig), 0);
    /* A column crosses 16 tiles; a second reader does not wait for the first; a writer does. */
    assert_done(try_mix(rig, tile(rig, SIMRT_IN, 0, 9, 128, 1)));
    ck_assert_uint_eq(count_dependencies(rig), 16);
    assert_done(try_mix(rig, tile(rig, SIMRT_IN, 0, 9, 128, 1)));
    ck_assert_uint_eq(count_dependencies(rig), 32);
    assert_done(try_mix(rig, tile(rig, SIMRT_OUT, 8, 8, 8, 8)));
    ck_assert_uint_eq(count_dependencies(rig), 35);
    assert_done(try_mix(rig, tile(rig, SIMRT_OUT, 8, 8, 8, 8)));
    ck_assert_uint_eq(count_dependencies(rig), 36);
    ck_assert_uint_eq(simrt_flow_count(rig->flow).barriers, 0);
    close_rig(rig);
}
END_TEST

/* They would take more steps to tell apart than a submission may cost. */
START_TEST(views_that_are_too_hard_to_tell_apart_are_ordered)
{
    struct rig *rig = open_rig(WHOLE);
    struct simrt_view even = bytes_at(SIMRT_OUT, &rig->buffer, 0, 30000), odd = even;
    even.strides[0] = odd.strides[0] = 2;
    odd.offset = 1;
    assert_done(try_mix(rig, even) && try_mix(rig, odd));
    ck_assert_uint_eq(count_dependencies(rig), 0);
    reopen(rig, WHOLE);
    even.shape[0] = odd.shape[0] = 10000;
    even.strides[0] = 6;
    odd.strides[0] = 4;
    assert_done(try_mix(rig, even) && try_mix(rig, odd));
    ck_assert_uint_eq(count_dependencies(rig), 1);
    close_rig(rig);
}
END_TEST

static const struct simrt_buffer released;
static const char host[8];

/* One without memory gets the rig's buffer. */
static const struct {
    struct simrt_view view;
    const char *cause;
} bad_views[] = {
    {{.element_bytes = 1}, "access"},
    {{SIMRT_IN, .rank = 0}, "element_bytes"},
    {{SIMRT_IN, 5, .element_bytes = 1}, "rank must be 0..4"},
    {{SIMRT_IN, .element_bytes = 1, .shape = {9}}, "past its rank of 0"},
    {{SIMRT_IN, 1, .element_bytes = 1, .shape = {9}}, "got 9 and 0"},
    {{SIMRT_IN, 1, .element_bytes = 1, .strides = {1}}, "got 0 and 1"},
    {{SIMRT_IN, 1, .element_bytes = 1, .shape = {1}, .strides = {1ULL << 32}}, "4294967296"},
    {{SIMRT_IN, .element_bytes = 1, .offset = BYTES}, "outside"},
    {{SIMRT_IN, 1, .element_bytes = 2, .shape = {2}, .strides = {BYTES / 2}}, "outside"},
    {{SIMRT_IN, .element_bytes = 8, .offset = 1ULL << 61}, "larger than any memory"},
    {{SIMRT_IN, 1, .element_bytes = 1 << 30, .shape = {1U << 31}, .strides = {1U << 31}}, "larger"},
    {{SIMRT_IN, 0, &released, .element_bytes = 1}, "outside a buffer of 0"},
    {{SIMRT_IN, 0, &released, host, .element_bytes = 1}, "either"},
    {{SIMRT_IN, .host = host, .element_bytes = SIMRT_MAX_HOST_BYTES + 1}, "at most 65536"},
    {{SIMRT_OUT, 1, .host = host, .element_bytes = 1, .shape = {2}, .strides = {2}}, "no gaps"},
};

START_TEST(a_bad_view_is_refused_with_its_cause)
{
    struct rig *rig = open_rig(STREAMING);
    struct simrt_view view = bad_views[_i].view;
    if (!view.buffer && !view.host)
        view.buffer = &rig->buffer;
    assert_refused(simrt_flow_submit(rig->flow, MIX, &view, 1, &error), SIMRT_INVALID,
                   bad_views[_i].cause);
    assert_contains(error.message, "view 0: ");
    ck_assert_uint_eq(simrt_flow_count(rig->flow).tasks, 0);
    close_rig(rig);
}
END_TEST

START_TEST(bad_kernels_and_options_are_refused)
{
    static simrt_kernel *const missing[] = {mix_task, NULL};
    const struct {
        struct simrt_flow_options options;
        const char *cause;
    } bad[] = {
        {{.mode = 2}, "mode"},
        {{.task_window = (1 << 26) + 1}, "task_window"},
        {{.dep_pool = SIZE_MAX}, "dep_pool"},
        {{.heap_bytes = SIZE_MAX}, "heap_bytes"},
        {{.stall_timeout_s = NAN}, "stall_timeout_s"},
        {{.stall_timeout_s = INFINITY}, "stall_timeout_s"},
    };
    struct rig *rig = open_rig(WHOLE);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_refused(try_flow(rig->engine, bad[i].options), SIMRT_INVALID, bad[i].cause);
    struct simrt_flow_options options = {0};
    assert_refused(simrt_flow_open(rig->engine, &options, &error), SIMRT_INVALID, "kernels");
    options.kernels.count = 2;
    assert_refused(simrt_flow_open(rig->engine, &options, &error), SIMRT_UNSUPPORTED, "no code");
    options.kernels.cpu = missing;
    assert_refused(simrt_flow_open(rig->engine, &options, &error), SIMRT_INVALID, "kernel 1");
    assert_refused(simrt_flow_submit(rig->flow, KERNELS, NULL, 0, &error), SIMRT_INVALID,
                   "no kernel 4");
    assert_refused(simrt_flow_submit(rig->flow, MIX, NULL, 9, &error), SIMRT_INVALID,
                   "at most 8 views");
    close_rig(rig);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, two_tasks_are_ordered_exactly_if_one_writes_a_byte_of_the_other);
    tcase_add_test(tests, disjoint_tiles_of_a_matrix_are_independent);
    tcase_add_test(tests, views_that_are_too_hard_to_tell_apart_are_ordered);
    tcase_add_loop_test(tests, a_bad_view_is_refused_with_its_cause, 0,
                        sizeof bad_views / sizeof *bad_views);
    tcase_add_test(tests, bad_kernels_and_options_are_refused);
}
