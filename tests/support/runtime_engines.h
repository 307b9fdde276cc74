/* Conformance of engines, staged copies, events and tickets. */
#ifndef SB_TESTS_RUNTIME_ENGINES_H
#define SB_TESTS_RUNTIME_ENGINES_H

#include <pthread.h>
#include <sched.h>

#include "tests/support/runtime_partner.h"
#include "tests/support/runtime_rig.h"

START_TEST(an_engine_tells_what_it_can_do_and_refuses_what_it_cannot)
{
    struct simrt_engine *engine =
        try_engine((struct simrt_engine_options){.pending_slots = 4096, .staging_threads = 64});
    assert_done(engine);
    const struct simrt_engine_info *info = simrt_engine_describe(engine);
    ck_assert(info->backend == BACKEND && info->pending_slots == 4096 &&
              info->staging_threads == 64);
    simrt_engine_close(engine);

    unsigned count = 0;
    assert_done(simrt_device_count(BACKEND, &count, &error));
    assert_refused(try_engine((struct simrt_engine_options){.device = count}), SIMRT_UNSUPPORTED,
                   "there is no device");
    assert_refused(try_engine((struct simrt_engine_options){.pending_slots = 4097}), SIMRT_INVALID,
                   "pending_slots");
    assert_refused(try_engine((struct simrt_engine_options){.staging_threads = 65}), SIMRT_INVALID,
                   "staging_threads");
}
END_TEST

START_TEST(an_engine_that_has_started_a_task_is_busy_and_no_other_is)
{
    struct simrt_engine *engine = open_engine(0), *other = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_transfer transfer = make_transfer(engine, 1, 2), before = transfer;
    struct simrt_transfer others = make_transfer(other, 3, 4);
    struct simrt_buffer buffer;
    struct simrt_pending pending;
    double seconds = 0;

    assert_done(simrt_engine_start(engine, &gate.task, &error));
    assert_refused(simrt_engine_run(engine, &gate.task, &error), SIMRT_BUSY, "simrt_engine_wait");
    assert_refused(simrt_engine_start(engine, &gate.task, &error), SIMRT_BUSY, "in use");
    assert_refused(simrt_engine_enqueue(engine, &gate.task, &error), SIMRT_BUSY, "in use");
    assert_refused(simrt_engine_time(engine, &gate.task, 1, SIMRT_CLOCK_HOST, &seconds, &error),
                   SIMRT_BUSY, "in use");
    assert_refused(simrt_buffer_allocate(&buffer, engine, 1, &error), SIMRT_BUSY, "in use");
    assert_refused(try_fill(&transfer.buffer, 9), SIMRT_BUSY, "in use");
    assert_refused(simrt_buffer_upload_staged(&transfer.buffer, 0, "x", 1, &error), SIMRT_BUSY,
                   "in use");
    assert_refused(simrt_event_create(engine, false, &error), SIMRT_BUSY, "in use");
    assert_refused(simrt_publish(&transfer.buffer, &error), SIMRT_BUSY, "in use");
    assert_refused(simrt_upload_begin(&pending, &transfer, &error), SIMRT_BUSY, "in use");
    assert_done(simrt_download_begin(&pending, &others, &error) &&
                simrt_pending_wait(&pending, INFINITY, &others, &error));
    ck_assert(holds(host_of(&others), BYTES, 4));

    lift(&gate);
    assert_done(simrt_engine_wait(engine, &error));
    ck_assert(is_same(&transfer, &before) && buffer_holds(&transfer.buffer, 2));
    simrt_transfer_release(&transfer);
    simrt_transfer_release(&others);
    simrt_engine_close(other);
    close_gate(&gate);
}
END_TEST

static int enter_again(const void *engine, void *stream)
{
    (void)stream;
    simrt_engine_wait((struct simrt_engine *)engine, &error);
    return 0;
}

static void enter_again_on_cpu(const void *engine, size_t worker, size_t workers)
{
    (void)worker;
    (void)workers;
    enter_again(engine, NULL);
}

START_TEST(a_task_cannot_enter_its_own_engine)
{
    struct simrt_engine *engine = open_engine(0);
    struct simrt_task task = {enter_again_on_cpu, enter_again, engine};
    ck_assert(simrt_engine_run(engine, &task, &(struct simrt_error){0}));
    ck_assert_int_eq(error.status, SIMRT_BUSY);
    assert_contains(error.message, "another call has not returned");
    simrt_engine_close(engine);
}
END_TEST

struct rival {
    struct simrt_transfer transfer;
    uint64_t seed;
    struct simrt_error error;
};

static bool may_try_again(const struct rival *rival, double end_s)
{
    sched_yield();
    return rival->error.status == SIMRT_BUSY && sb_clock_now_s() < end_s;
}

/* Returns its argument if all went well. */
static void *send_round(void *argument)
{
    struct rival *rival = argument;
    struct simrt_pending pending;
    void *host = rival->transfer.host.host;
    double end_s = sb_clock_now_s() + PATIENCE_S;
    for (uint64_t turn = 0; turn < 60; turn++) {
        bool uploads = turn % 2 == 0;
        fill(host, BYTES, uploads ? ++rival->seed : 0);
        while (!(uploads ? simrt_upload_begin : simrt_download_begin)(&pending, &rival->transfer,
                                                                      &rival->error))
            if (!may_try_again(rival, end_s))
                return NULL;
        while (!simrt_pending_wait(&pending, INFINITY, &rival->transfer, &rival->error))
            if (!may_try_again(rival, end_s))
                return NULL;
        if (!holds(host, BYTES, rival->seed))
            return NULL;
    }
    return rival;
}

START_TEST(threads_that_share_an_engine_are_served_or_told_that_it_is_busy)
{
    struct simrt_engine *engine = open_engine(0);
    struct rival rivals[3];
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        rivals[i] = (struct rival){make_transfer(engine, 0, 0), .seed = 1000 * i};
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, send_round, &rivals[i]), 0);
    for (size_t i = 0; i < 3; i++) {
        void *result = NULL;
        ck_assert_msg(pthread_join(threads[i], &result) == 0 && result, "%s",
                      rivals[i].error.message);
    }
    for (size_t i = 0; i < 3; i++)
        simrt_transfer_release(&rivals[i].transfer);
    simrt_engine_close(engine);
}
END_TEST

START_TEST(a_fault_stays_until_it_is_acknowledged)
{
    struct simrt_engine *engine = open_engine(0), *other = open_engine(0);
    struct simrt_buffer buffer = make_buffer(engine, 1);
    ck_assert(!simrt_engine_fault(engine, &error) && !simrt_engine_acknowledge(engine, &error));

    simrt_engine_raise(engine, "the first cause");
    simrt_engine_raise(engine, "its consequence");
    for (int i = 0; i < 2; i++) {
        assert_refused(simrt_engine_wait(engine, &error), SIMRT_FAULT, "the first cause");
        assert_refused(try_fill(&buffer, 2), SIMRT_FAULT, "the first cause");
        assert_refused(!simrt_engine_fault(engine, &error), SIMRT_FAULT, "the first cause");
    }
    assert_done(simrt_engine_wait(other, &error));
    assert_refused(!simrt_engine_acknowledge(engine, &error), SIMRT_FAULT, "the first cause");
    ck_assert(!simrt_engine_fault(engine, &error) && buffer_holds(&buffer, 1));
    simrt_buffer_release(&buffer);
    simrt_engine_close(engine);
    simrt_engine_close(other);
}
END_TEST

START_TEST(staged_copies_move_exactly_their_range)
{
    enum {
        MOST = (33 << 20) + 5,
        MARGIN = 67,
        ALL = MOST + 2 * MARGIN
    };
    static const unsigned sizes[] = {0,       1,       4095, 128 << 10, (128 << 10) + 1,
                                     1000003, 4 << 20, MOST};
    static unsigned char expected[ALL], found[ALL], source[ALL];
    struct simrt_engine *engine =
        try_engine((struct simrt_engine_options){.staging_threads = _i ? 3 : 1});
    struct simrt_buffer buffer;
    assert_done(engine && simrt_buffer_allocate(&buffer, engine, ALL, &error));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t bytes = sizes[i], all = bytes + (size_t)2 * MARGIN;
        assert_done(simrt_buffer_upload(&buffer, 0, fill(expected, all, i), all, &error));
        memcpy(expected + MARGIN, fill(source + 3, bytes, 100 + i), bytes);
        assert_done(simrt_buffer_upload_staged(&buffer, MARGIN, source + 3, bytes, &error) &&
                    simrt_buffer_download(&buffer, 0, found, all, &error));
        ck_assert_msg(memcmp(found, expected, all) == 0, "upload of %zu", bytes);

        memcpy(fill(expected, all, 200 + i) + 5, source + 3, bytes);
        assert_done(simrt_buffer_download_staged(&buffer, MARGIN, fill(found, all, 200 + i) + 5,
                                                 bytes, &error));
        ck_assert_msg(memcmp(found, expected, all) == 0, "download of %zu", bytes);
    }
    assert_refused(simrt_buffer_upload_staged(&buffer, 1, source, ALL, &error), SIMRT_INVALID,
                   "outside");
    assert_refused(simrt_buffer_download_staged(&buffer, SIZE_MAX, found, 2, &error), SIMRT_INVALID,
                   "outside");
    simrt_buffer_release(&buffer);
    simrt_engine_close(engine);
}
END_TEST

static void *lift_soon(void *gate)
{
    sb_clock_sleep(0.05);
    lift(gate);
    return NULL;
}

START_TEST(copies_that_block_come_after_what_was_enqueued)
{
    static unsigned char found[BYTES];
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_buffer from = make_buffer(engine, 1), to = make_buffer(engine, 2);
    struct simrt_copy copy = {to.data, from.data, BYTES};
    struct simrt_task task = simrt_copy_task(&copy);
    pthread_t thread;
    hold(&gate);
    assert_done(simrt_engine_enqueue(engine, &task, &error));
    ck_assert_int_eq(pthread_create(&thread, NULL, lift_soon, &gate), 0);
    assert_done(
        (_i ? simrt_buffer_download_staged : simrt_buffer_download)(&to, 0, found, BYTES, &error));
    ck_assert(holds(found, BYTES, 1) && pthread_join(thread, NULL) == 0);
    assert_refused(simrt_buffer_copy(&to, 0, &to, 9, 10, &error), SIMRT_INVALID, "overlap");
    simrt_buffer_release(&from);
    simrt_buffer_release(&to);
    close_gate(&gate);
}
END_TEST

START_TEST(an_event_orders_two_engines_and_times_one)
{
    struct simrt_engine *first = open_engine(0), *second = open_engine(0);
    struct gate gate = make_gate(first);
    struct simrt_event *before = simrt_event_create(first, true, &error);
    struct simrt_event *after = simrt_event_create(first, true, &error);
    struct simrt_event *behind = simrt_event_create(second, false, &error);
    double seconds = 0;
    assert_done(before && after && behind);
    assert_refused(simrt_event_wait(after, 0, &error), SIMRT_INVALID, "never been recorded");
    assert_refused(simrt_engine_await(second, after, &error), SIMRT_INVALID, "never been recorded");

    assert_done(simrt_event_record(before, &error) && simrt_event_wait(before, INFINITY, &error));
    hold(&gate);
    assert_done(simrt_event_record(after, &error) && simrt_engine_await(second, after, &error) &&
                simrt_event_record(behind, &error));
    assert_refused(simrt_event_wait(behind, 0.05, &error), SIMRT_TIMEOUT, "not done after 0.05 s");
    assert_refused(simrt_event_wait(behind, NAN, &error), SIMRT_INVALID, "timeout_s");
    lift(&gate);
    assert_done(simrt_event_wait(behind, PATIENCE_S, &error) &&
                simrt_event_elapsed(before, after, &seconds, &error));
    ck_assert_double_ge(seconds, 0.049);
    assert_refused(simrt_event_elapsed(before, behind, &seconds, &error), SIMRT_INVALID, "timed");

    simrt_event_release(before);
    simrt_event_release(after);
    simrt_engine_close(second);
    assert_done(simrt_event_wait(behind, 0, &error));
    simrt_event_release(behind);
    close_gate(&gate);
}
END_TEST

static void import_and_answer(int channel)
{
    struct tickets tickets;
    struct simrt_buffer imported, own;
    struct simrt_engine *engine = open_engine(0);
    ck_assert(recv(channel, &tickets, sizeof tickets, MSG_WAITALL) == (ssize_t)sizeof tickets);
    assert_refused(simrt_buffer_import(&own, engine, &tickets.event, &error), SIMRT_INVALID,
                   "not the ticket of a buffer");
    assert_refused(simrt_event_import(engine, &(struct simrt_ticket){{0}}, &error), SIMRT_INVALID,
                   "not the ticket of an event");
    struct simrt_event *ready = simrt_event_import(engine, &tickets.event, &error);
    assert_done(ready && simrt_buffer_import(&imported, engine, &tickets.buffer, &error));
    assert_refused(simrt_event_record(ready, &error), SIMRT_INVALID, "only its exporter");
    assert_refused(simrt_event_wait(ready, 0, &error), SIMRT_TIMEOUT, "not done");

    assert_done(simrt_engine_await(engine, ready, &error));
    ck_assert(write(channel, "", 1) == 1);
    ck_assert(imported.bytes == BYTES && buffer_holds(&imported, 1));
    assert_done(try_fill(&imported, 3));
    simrt_event_release(ready);
    simrt_buffer_release(&imported);
    simrt_engine_close(engine);
}

START_TEST(another_process_shares_a_buffer_and_awaits_an_event)
{
    struct partner importer = start_partner(import_and_answer);
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_buffer exported, again, source = make_buffer(engine, 1);
    struct tickets tickets;
    struct simrt_event *ready = simrt_event_export(engine, &tickets.event, &error);
    assert_done(ready && simrt_buffer_export(&exported, engine, BYTES, &tickets.buffer, &error) &&
                try_fill(&exported, 2));
    assert_refused(simrt_buffer_import(&again, engine, &tickets.buffer, &error), SIMRT_INVALID,
                   "its own ticket");

    struct simrt_copy copy = {exported.data, source.data, BYTES};
    struct simrt_task task = simrt_copy_task(&copy);
    hold(&gate);
    assert_done(simrt_engine_enqueue(engine, &task, &error) && simrt_event_record(ready, &error));
    bool awaited = write(importer.channel, &tickets, sizeof tickets) == (ssize_t)sizeof tickets &&
                   read(importer.channel, &(char){0}, 1) == 1;
    lift(&gate);
    if (!partner_ends_well(importer) || !awaited)
        exit(EXIT_FAILURE); /* and Check shows the importer's message */
    ck_assert(buffer_holds(&exported, 3));
    simrt_event_release(ready);
    simrt_buffer_release(&exported);
    simrt_buffer_release(&source);
    close_gate(&gate);
}
END_TEST

static void register_engine_tests(TCase *tests)
{
    tcase_add_test(tests, an_engine_tells_what_it_can_do_and_refuses_what_it_cannot);
    tcase_add_test(tests, an_engine_that_has_started_a_task_is_busy_and_no_other_is);
    tcase_add_test(tests, a_task_cannot_enter_its_own_engine);
    tcase_add_test(tests, threads_that_share_an_engine_are_served_or_told_that_it_is_busy);
    tcase_add_test(tests, a_fault_stays_until_it_is_acknowledged);
    tcase_add_loop_test(tests, staged_copies_move_exactly_their_range, 0, 2);
    tcase_add_loop_test(tests, copies_that_block_come_after_what_was_enqueued, 0, 2);
    tcase_add_test(tests, an_event_orders_two_engines_and_times_one);
    if (BACKEND != SIMRT_OPENCL) /* NOLINT(misc-redundant-expression): a suite defines it */
        tcase_add_test(tests, another_process_shares_a_buffer_and_awaits_an_event);
}

#endif
