/* The routes that a GPU's engine does not have. */
#ifndef SB_TESTS_RUNTIME_ROUTES_H
#define SB_TESTS_RUNTIME_ROUTES_H

#include "tests/support/runtime_rig.h"

/* The refused publication must still serve a consumer on the producer's device. */
static void assert_publication_refused(struct simrt_engine *producer, struct simrt_engine *consumer,
                                       const char *cause)
{
    struct simrt_buffer value = make_buffer(producer, 1);
    struct simrt_transfer far = {make_buffer(consumer, 2), .bytes = BYTES};
    struct simrt_transfer near = {make_buffer(producer, 3), .bytes = BYTES};
    struct simrt_publication *publication = simrt_publish(&value, &error);
    struct simrt_pending pending;
    assert_refused(simrt_consume_begin(&pending, &publication, &far, &error), SIMRT_UNSUPPORTED,
                   cause);
    assert_done(simrt_consume_begin(&pending, &publication, &near, &error) &&
                simrt_pending_wait(&pending, INFINITY, &near, &error));
    ck_assert(buffer_holds(&near.buffer, 1) && buffer_holds(&far.buffer, 2));
    simrt_transfer_release(&near);
    simrt_transfer_release(&far);
}

START_TEST(nothing_passes_between_two_back_ends_but_uploads_and_downloads)
{
    struct simrt_engine *gpu = open_engine(0);
    struct simrt_engine *cpu = simrt_engine_open(&(struct simrt_engine_options){0}, &error);
    assert_done(cpu);
    assert_publication_refused(gpu, cpu, "another back end");
    assert_publication_refused(cpu, gpu, "another back end");

    struct simrt_buffer on_gpu = make_buffer(gpu, 1), on_cpu = make_buffer(cpu, 2), imported;
    struct simrt_ticket ticket;
    struct simrt_event *event = simrt_event_export(cpu, &ticket, &error);
    assert_done(event && simrt_event_record(event, &error));
    assert_refused(simrt_buffer_copy(&on_gpu, 0, &on_cpu, 0, BYTES, &error), SIMRT_UNSUPPORTED,
                   "no route");
    assert_refused(simrt_engine_await(gpu, event, &error), SIMRT_UNSUPPORTED, "another back end");
    assert_refused(simrt_event_import(gpu, &ticket, &error), SIMRT_UNSUPPORTED, "another back end");
    assert_refused(simrt_buffer_import(&imported, gpu, &ticket, &error), SIMRT_INVALID, "ticket");
    simrt_event_release(event);
    simrt_buffer_release(&on_gpu);
    simrt_buffer_release(&on_cpu);
    simrt_engine_close(cpu);
    simrt_engine_close(gpu);
}
END_TEST

START_TEST(a_pending_copy_takes_pageable_memory_only_once_it_is_registered)
{
    struct simrt_engine *engine = open_engine(0);
    struct simrt_transfer transfer = {make_buffer(engine, 1), .bytes = BYTES};
    struct simrt_pending pending;
    assert_done(simrt_shared_allocate(&transfer.host, engine, SIMRT_PAGEABLE, BYTES, &error));
    assert_refused(simrt_download_begin(&pending, &transfer, &error), SIMRT_UNSUPPORTED, "staged");
    assert_done(simrt_shared_register(&transfer.host, &error) &&
                simrt_download_begin(&pending, &transfer, &error) &&
                simrt_pending_wait(&pending, INFINITY, &transfer, &error));
    ck_assert(holds(host_of(&transfer), BYTES, 1));
    simrt_transfer_release(&transfer);
    simrt_engine_close(engine);
}
END_TEST

START_TEST(a_publication_is_refused_on_a_second_gpu_if_there_is_one)
{
    struct simrt_engine *first = open_engine(0);
    struct simrt_engine *second = try_engine((struct simrt_engine_options){.device = 1});
    if (second)
        assert_publication_refused(first, second, "on device 0, and the consumer on device 1");
    else
        assert_contains(error.message, "there is no device 1");
    simrt_engine_close(second);
    simrt_engine_close(first);
}
END_TEST

static void register_route_tests(TCase *tests)
{
    tcase_add_test(tests, nothing_passes_between_two_back_ends_but_uploads_and_downloads);
    if (BACKEND != SIMRT_OPENCL) /* NOLINT(misc-redundant-expression): a suite defines it */
        tcase_add_test(tests, a_pending_copy_takes_pageable_memory_only_once_it_is_registered);
    tcase_add_test(tests, a_publication_is_refused_on_a_second_gpu_if_there_is_one);
}

#endif
