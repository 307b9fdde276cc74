/* Conformance of pending copies and publications: who owns a buffer, and when. */
#ifndef SB_TESTS_RUNTIME_PENDING_H
#define SB_TESTS_RUNTIME_PENDING_H

#include "tests/support/runtime_rig.h"

static bool begin(bool uploads, struct simrt_pending *pending, struct simrt_transfer *transfer)
{
    return (uploads ? simrt_upload_begin : simrt_download_begin)(pending, transfer, &error);
}

START_TEST(a_pending_copy_owns_its_buffers_until_it_is_waited_for)
{
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_transfer transfer = make_transfer(engine, 1, 2), before = transfer;
    struct simrt_pending pending;
    hold(&gate);
    assert_done(begin(_i, &pending, &transfer));
    ck_assert(is_empty(&transfer));
    assert_refused(simrt_pending_wait(&pending, 0, &transfer, &error), SIMRT_TIMEOUT, "not done");
    assert_refused(simrt_pending_wait(&pending, 0.01, &transfer, &error), SIMRT_TIMEOUT, "0.01 s");
    assert_refused(simrt_pending_wait(&pending, -1, &transfer, &error), SIMRT_INVALID, "timeout_s");
    ck_assert(is_empty(&transfer) && holds(host_of(&before), BYTES, 1));
    assert_census(engine, 1, 0, 0);

    struct simrt_pending stale = pending;
    lift(&gate);
    assert_done(simrt_pending_wait(&pending, INFINITY, &transfer, &error));
    ck_assert(!pending.engine && is_same(&transfer, &before));
    ck_assert(holds(host_of(&transfer), BYTES, _i ? 1 : 2));
    ck_assert(buffer_holds(&transfer.buffer, _i ? 1 : 2));
    assert_refused(simrt_pending_wait(&pending, 0, &before, &error), SIMRT_INVALID, "no copy");
    assert_refused(simrt_pending_wait(&stale, 0, &before, &error), SIMRT_INVALID, "no copy");
    assert_census(engine, 0, 0, 0);
    simrt_transfer_release(&transfer);
    close_gate(&gate);
}
END_TEST

START_TEST(a_wait_is_for_its_own_copy_and_flushes_nothing)
{
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_transfer transfer = make_transfer(engine, 1, 2);
    struct simrt_pending pending;
    assert_done(begin(false, &pending, &transfer));
    hold(&gate);
    assert_done(simrt_pending_wait(&pending, INFINITY, &transfer, &error));
    ck_assert(holds(host_of(&transfer), BYTES, 2));
    lift(&gate);
    simrt_transfer_release(&transfer);
    close_gate(&gate);
}
END_TEST

static void assert_handed_back(struct simrt_transfer transfer, enum simrt_status status,
                               const char *cause)
{
    const struct simrt_transfer before = transfer;
    struct simrt_pending pending;
    for (int uploads = 0; uploads < 2; uploads++) {
        assert_refused(begin(uploads, &pending, &transfer), status, cause);
        ck_assert(!pending.engine && is_same(&transfer, &before));
    }
}

START_TEST(a_refusal_hands_the_buffers_back_unchanged)
{
    struct simrt_engine *engine = open_engine(0), *other = open_engine(0);
    struct simrt_transfer good = make_transfer(engine, 1, 2), foreign = make_transfer(other, 3, 4);
    const struct simrt_transfer outside[] = {
        {good.buffer, .bytes = BYTES + 1, .host = good.host},
        {good.buffer, .offset = 1, .bytes = BYTES, .host = good.host},
        {good.buffer, .bytes = 2, .host = good.host, .host_offset = SIZE_MAX},
        {good.buffer, .bytes = 1},
        {.bytes = 1, .host = good.host},
    };
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++)
        assert_handed_back(outside[i], SIMRT_INVALID, "outside");
    assert_handed_back((struct simrt_transfer){good.buffer, .bytes = 1, .host = foreign.host},
                       SIMRT_INVALID, "one engine");
    simrt_engine_raise(engine, "a cause");
    assert_handed_back(good, SIMRT_FAULT, "a cause");
    ck_assert(simrt_engine_acknowledge(engine, &error));

    assert_census(engine, 0, 0, 0);
    ck_assert(holds(host_of(&good), BYTES, 1) && buffer_holds(&good.buffer, 2));
    simrt_transfer_release(&good);
    simrt_transfer_release(&foreign);
    simrt_engine_close(engine);
    simrt_engine_close(other);
}
END_TEST

START_TEST(dropping_never_blocks_and_a_full_queue_refuses_new_work)
{
    struct simrt_engine *engine = open_engine(3);
    struct gate gate = make_gate(engine);
    struct simrt_event *done = simrt_event_create(engine, false, &error);
    struct simrt_transfer transfers[4];
    struct simrt_pending pending, stale[3];
    for (size_t i = 0; i < 4; i++)
        transfers[i] = make_transfer(engine, 1, 2);
    hold(&gate);
    for (size_t i = 0; i < 3; i++) {
        assert_done(begin(i % 2, &pending, &transfers[i]));
        stale[i] = pending;
        simrt_pending_drop(&pending);
        simrt_pending_drop(&pending);
    }
    assert_handed_back(transfers[3], SIMRT_FULL, "0 held, 3 dropped and 0 retained");
    assert_done(done && simrt_event_record(done, &error));

    lift(&gate);
    assert_done(simrt_event_wait(done, INFINITY, &error) && begin(true, &pending, &transfers[3]));
    for (size_t i = 0; i < 3; i++)
        simrt_pending_drop(&stale[i]);
    assert_census(engine, 1, 2, 0);
    assert_done(simrt_engine_wait(engine, &error));
    assert_census(engine, 1, 0, 0);
    simrt_event_release(done);
    close_gate(&gate);
}
END_TEST

START_TEST(buffers_are_retained_while_their_copy_is_not_proven_done)
{
    struct simrt_engine *engine = open_engine(1);
    struct gate gate = make_gate(engine);
    struct simrt_transfer transfer = make_transfer(engine, 1, 2), before = transfer;
    struct simrt_pending pending;
    hold(&gate);
    assert_done(begin(true, &pending, &transfer));
    simrt_engine_raise(engine, "a cause");
    assert_refused(simrt_pending_wait(&pending, INFINITY, &transfer, &error), SIMRT_FAULT, "cause");
    ck_assert(!pending.engine && is_empty(&transfer));
    lift(&gate);
    assert_refused(simrt_engine_wait(engine, &error), SIMRT_FAULT, "a cause");
    ck_assert(simrt_engine_acknowledge(engine, &error));

    assert_census(engine, 0, 0, 1);
    ck_assert(holds(host_of(&before), BYTES, 1));
    transfer = make_transfer(engine, 3, 4);
    assert_handed_back(transfer, SIMRT_FULL, "1 retained");
    assert_done(simrt_engine_wait(engine, &error) && begin(true, &pending, &transfer));
    close_gate(&gate);
}
END_TEST

START_TEST(a_consumer_waits_for_the_producer_and_the_host_for_neither)
{
    struct simrt_engine *producer = open_engine(0), *consumer = open_engine(0);
    struct gate gate = make_gate(producer);
    struct simrt_buffer source = make_buffer(producer, 1), value = make_buffer(producer, 2);
    struct simrt_transfer transfer = {make_buffer(consumer, 3), .bytes = BYTES};
    struct simrt_copy copy = {value.data, source.data, BYTES};
    struct simrt_task produce = simrt_copy_task(&copy);
    struct simrt_pending pending;
    hold(&gate);
    assert_done(simrt_engine_enqueue(producer, &produce, &error));
    struct simrt_publication *publication = simrt_publish(&value, &error);
    assert_done(publication && simrt_consume_begin(&pending, &publication, &transfer, &error));
    ck_assert(!value.data && !publication && is_empty(&transfer));
    assert_refused(simrt_pending_wait(&pending, 0.05, &transfer, &error), SIMRT_TIMEOUT, "done");

    lift(&gate);
    assert_done(simrt_pending_wait(&pending, INFINITY, &transfer, &error));
    simrt_buffer_release(&source);
    close_gate(&gate);
    ck_assert(buffer_holds(&transfer.buffer, 1) && buffer_holds(&transfer.published, 1));
    ck_assert(transfer.published.data == copy.target && transfer.published.engine == consumer);
    assert_handed_back(transfer, SIMRT_INVALID, "still has a published buffer");
    simrt_transfer_release(&transfer);
    simrt_engine_close(consumer);
}
END_TEST

START_TEST(a_publication_outlives_its_producer_and_a_refusal)
{
    struct simrt_engine *producer = open_engine(0), *consumer = open_engine(0);
    struct simrt_buffer value = make_buffer(producer, 1), unwanted = make_buffer(producer, 2);
    struct simrt_publication *publication = simrt_publish(&value, &error), *none = NULL;
    struct simrt_publication *unconsumed = simrt_publish(&unwanted, &error);
    assert_done(publication && unconsumed);
    assert_refused(simrt_publish(&value, &error), SIMRT_INVALID, "no buffer");
    simrt_engine_close(producer);
    simrt_publication_release(unconsumed);

    struct simrt_transfer transfer = {.bytes = BYTES + 1};
    struct simrt_pending pending;
    assert_done(simrt_buffer_allocate(&transfer.buffer, consumer, BYTES + 1, &error));
    assert_refused(simrt_consume_begin(&pending, &none, &transfer, &error), SIMRT_INVALID,
                   "no publication");
    assert_refused(simrt_consume_begin(&pending, &publication, &transfer, &error), SIMRT_INVALID,
                   "outside");
    transfer.bytes = BYTES;
    assert_done(simrt_consume_begin(&pending, &publication, &transfer, &error) &&
                simrt_pending_wait(&pending, INFINITY, &transfer, &error));
    ck_assert(buffer_holds(&transfer.buffer, 1));
    simrt_transfer_release(&transfer);
    simrt_engine_close(consumer);
}
END_TEST

START_TEST(what_outlives_its_engine_ends_without_waiting_for_the_device)
{
    struct simrt_engine *producer = open_engine(0), *consumer = open_engine(0);
    struct gate bystander = make_gate(open_engine(0));
    struct simrt_transfer transfer = {make_buffer(consumer, 2), .bytes = BYTES};
    struct simrt_buffer value = make_buffer(producer, 1);
    struct simrt_event *event = simrt_event_create(producer, false, &error);
    struct simrt_publication *publication = simrt_publish(&value, &error);
    struct simrt_pending pending;
    assert_done(event && publication && simrt_event_record(event, &error));
    simrt_engine_close(producer);

    hold(&bystander);
    assert_done(simrt_consume_begin(&pending, &publication, &transfer, &error) &&
                simrt_pending_wait(&pending, INFINITY, &transfer, &error) &&
                simrt_event_wait(event, 0, &error));
    simrt_event_release(event);
    lift(&bystander);
    close_gate(&bystander);
    ck_assert(buffer_holds(&transfer.buffer, 1));
    simrt_transfer_release(&transfer);
    simrt_engine_close(consumer);
}
END_TEST

/* A transfer, and what both of its sides should hold once its copy is done. */
struct model {
    struct simrt_transfer transfer;
    struct simrt_pending pending;
    unsigned char host[BYTES], device[BYTES];
};

static void begin_at_random(struct model *model, uint64_t *seed, size_t held, size_t slots)
{
    struct simrt_transfer *transfer = &model->transfer;
    bool uploads = sb_test_random(seed) % 2;
    size_t bytes = transfer->bytes = sb_test_random(seed) % (BYTES + 1);
    unsigned char *device =
        model->device + (transfer->offset = sb_test_random(seed) % (BYTES - bytes + 1));
    unsigned char *host =
        model->host + (transfer->host_offset = sb_test_random(seed) % (BYTES - bytes + 1));
    struct simrt_census census = simrt_engine_census(transfer->buffer.engine);
    if (begin(uploads, &model->pending, transfer)) {
        ck_assert_uint_lt(held, slots);
        memcpy(uploads ? device : host, uploads ? host : device, bytes);
    } else {
        ck_assert(error.status == SIMRT_FULL && held + census.dropped == slots);
    }
}

static void assert_like_model(struct model *model)
{
    static unsigned char found[BYTES];
    assert_done(simrt_pending_wait(&model->pending, INFINITY, &model->transfer, &error));
    ck_assert(memcmp(host_of(&model->transfer), model->host, BYTES) == 0);
    assert_done(simrt_buffer_download(&model->transfer.buffer, 0, found, BYTES, &error));
    ck_assert(memcmp(found, model->device, BYTES) == 0);
}

START_TEST(any_order_of_begins_waits_and_drops_matches_a_model)
{
    enum {
        MODELS = 7,
        SLOTS = 4
    };
    static struct model models[MODELS];
    struct simrt_engine *engine = open_engine(SLOTS);
    uint64_t seed = 4;
    size_t held = 0;
    for (int step = 0; step < 1500; step++) {
        struct model *model = &models[sb_test_random(&seed) % MODELS];
        if (model->pending.engine) {
            if (sb_test_random(&seed) % 4)
                assert_like_model(model);
            simrt_pending_drop(&model->pending);
            held--;
        } else if (is_empty(&model->transfer)) {
            model->transfer = make_transfer(engine, seed, ~seed);
            fill(model->host, BYTES, seed);
            fill(model->device, BYTES, ~seed);
        } else {
            begin_at_random(model, &seed, held, SLOTS);
            held += model->pending.engine != NULL;
        }
        ck_assert_uint_eq(simrt_engine_census(engine).held, held);
    }
    for (size_t i = 0; i < MODELS; i++)
        simrt_transfer_release(&models[i].transfer);
    simrt_engine_close(engine);
}
END_TEST

static void register_pending_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_pending_copy_owns_its_buffers_until_it_is_waited_for, 0, 2);
    tcase_add_test(tests, a_wait_is_for_its_own_copy_and_flushes_nothing);
    tcase_add_test(tests, a_refusal_hands_the_buffers_back_unchanged);
    tcase_add_test(tests, dropping_never_blocks_and_a_full_queue_refuses_new_work);
    tcase_add_test(tests, buffers_are_retained_while_their_copy_is_not_proven_done);
    tcase_add_test(tests, a_consumer_waits_for_the_producer_and_the_host_for_neither);
    tcase_add_test(tests, a_publication_outlives_its_producer_and_a_refusal);
    tcase_add_test(tests, what_outlives_its_engine_ends_without_waiting_for_the_device);
    tcase_add_test(tests, any_order_of_begins_waits_and_drops_matches_a_model);
}

#endif
