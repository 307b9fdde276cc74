/* Buffers over the caller's own memory. */
#ifndef SB_TESTS_RUNTIME_WRAPPING_H
#define SB_TESTS_RUNTIME_WRAPPING_H

#include "tests/support/graph_rig.h"

/* The rig's buffer stands for the caller's memory, since it is of the right kind on any device. */
static struct simrt_buffer wrap_part(const struct rig *rig, size_t offset)
{
    struct simrt_buffer part;
    assert_done(simrt_buffer_wrap(&part, rig->engine, (char *)rig->buffer.data + offset,
                                  BYTES - offset, &error));
    return part;
}

START_TEST(a_flow_orders_tasks_on_wrapped_buffers_that_overlap)
{
    struct rig *rig = open_rig(_i ? WHOLE : STREAMING);
    for (size_t offset = 0; offset < 300; offset += 3) {
        struct simrt_buffer part = wrap_part(rig, offset);
        const struct simrt_view view = bytes_at(SIMRT_IN_OUT, &part, 1, 50);
        assert_done(try_task(rig->flow, MIX, (struct recipe){.salt = offset}, &view,
                             (void *[]){rig->mirror + offset}, 1));
        simrt_buffer_release(&part);
    }
    assert_done(simrt_flow_wait(rig->flow, &error));
    ck_assert(!_i || simrt_flow_count(rig->flow).dependencies >= 99);
    assert_mirrored(rig);
    close_rig(rig);
}
END_TEST

START_TEST(a_wrapped_buffer_has_its_bounds_and_is_never_freed)
{
    struct rig *rig = open_rig(STREAMING);
    struct simrt_buffer part = wrap_part(rig, 0);
    assert_refused(simrt_buffer_upload(&part, BYTES, "", 1, &error), SIMRT_INVALID, "outside");
    assert_done(try_fill(&part, 7));
    struct simrt_publication *publication = simrt_publish(&part, &error);
    assert_done(publication);
    simrt_publication_release(publication);
    ck_assert(buffer_holds(&rig->buffer, 7));
    assert_refused(simrt_buffer_wrap(&part, rig->engine, NULL, 1, &error), SIMRT_INVALID,
                   "no memory");
    assert_refused(simrt_buffer_wrap(&part, rig->engine, rig->buffer.data, 0, &error),
                   SIMRT_INVALID, "0 bytes");
    ck_assert_ptr_null(part.data);
    close_rig(rig);
}
END_TEST

static void register_wrapping_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_flow_orders_tasks_on_wrapped_buffers_that_overlap, 0, 2);
    tcase_add_test(tests, a_wrapped_buffer_has_its_bounds_and_is_never_freed);
}

#endif
