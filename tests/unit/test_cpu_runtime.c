/* The runtime's conformance suite on the CPU. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BACKEND SIMRT_CPU
#include "tests/support/runtime_engines.h"
#include "tests/support/runtime_injection.h"
#include "tests/support/runtime_pending.h"

static bool strikes_with_errno(void)
{
    bool struck = strikes();
    if (struck)
        errno = ENOMEM;
    return struck;
}

static long pages_of(size_t bytes)
{
    long page_bytes = sysconf(_SC_PAGESIZE);
    return ((long)bytes + page_bytes - 1) / page_bytes;
}

WRAP(void *, calloc, size_t count, size_t bytes)
{
    return strikes_with_errno() ? NULL : track(__real_calloc(count, bytes));
}

WRAP(void *, mmap64, void *at, size_t bytes, int access, int flags, int descriptor, off_t offset)
{
    void *mapping = strikes_with_errno()
                        ? MAP_FAILED
                        : __real_mmap64(at, bytes, access, flags, descriptor, offset);
    other_live += mapping == MAP_FAILED ? 0 : pages_of(bytes);
    return mapping;
}

WRAP(int, munmap, void *at, size_t bytes)
{
    other_live -= pages_of(bytes);
    return __real_munmap(at, bytes);
}

static int track_descriptor(int descriptor)
{
    other_live += descriptor >= 0;
    return descriptor;
}

WRAP(int, memfd_create, const char *name, unsigned flags)
{
    return strikes_with_errno() ? -1 : track_descriptor(__real_memfd_create(name, flags));
}

WRAP(int, open64, const char *path, int flags)
{
    if (flags & O_CREAT)
        abort(); /* its mode would be lost */
    return strikes_with_errno() ? -1 : track_descriptor(__real_open64(path, flags));
}

WRAP(int, close, int descriptor)
{
    other_live--;
    return __real_close(descriptor);
}

WRAP(int, ftruncate64, int descriptor, off_t bytes)
{
    return strikes_with_errno() ? -1 : __real_ftruncate64(descriptor, bytes);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    int cause = strikes() ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
    other_live += !cause;
    return cause;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    other_live--;
    return __real_pthread_join(thread, result);
}

static void fail_task(const void *engine, size_t worker, size_t workers)
{
    (void)worker;
    (void)workers;
    simrt_engine_raise((struct simrt_engine *)engine, "the task failed");
}

START_TEST(a_failed_task_stops_its_engine_and_fails_its_consumer)
{
    struct simrt_engine *producer = open_engine(0), *consumer = open_engine(0);
    struct gate gate = make_gate(producer);
    struct simrt_buffer source = make_buffer(producer, 1), value = make_buffer(producer, 2);
    struct simrt_transfer transfer = {make_buffer(consumer, 3), .bytes = BYTES}, before = transfer;
    struct simrt_copy copy = {value.data, source.data, BYTES};
    struct simrt_task failing = {.cpu = fail_task, .arguments = producer};
    struct simrt_task skipped = simrt_copy_task(&copy);
    struct simrt_pending pending;
    hold(&gate);
    assert_done(simrt_engine_enqueue(producer, &failing, &error) &&
                simrt_engine_enqueue(producer, &skipped, &error));
    struct simrt_publication *publication = simrt_publish(&value, &error);
    assert_done(publication && simrt_consume_begin(&pending, &publication, &transfer, &error));
    lift(&gate);

    assert_refused(simrt_pending_wait(&pending, INFINITY, &transfer, &error), SIMRT_FAULT,
                   "the task failed");
    assert_refused(simrt_engine_wait(producer, &error), SIMRT_FAULT, "the task failed");
    ck_assert(simrt_engine_acknowledge(producer, &error) &&
              simrt_engine_acknowledge(consumer, &error));
    ck_assert(holds(copy.target, BYTES, 2) && holds(before.buffer.data, BYTES, 3));
    simrt_buffer_release(&source);
    simrt_engine_close(consumer);
    close_gate(&gate);
}
END_TEST

START_TEST(a_failed_consumer_keeps_what_the_producer_has_still_to_write)
{
    struct simrt_engine *producer = open_engine(0), *consumer = open_engine(0);
    struct gate gate = make_gate(producer);
    struct simrt_buffer value = make_buffer(producer, 1);
    struct simrt_transfer transfer = {make_buffer(consumer, 2), .bytes = BYTES};
    struct simrt_pending pending;
    hold(&gate);
    struct simrt_publication *publication = simrt_publish(&value, &error);
    assert_done(publication && simrt_consume_begin(&pending, &publication, &transfer, &error));
    simrt_pending_drop(&pending);
    simrt_engine_raise(consumer, "a cause");
    assert_done(simrt_engine_acknowledge(consumer, &error) && simrt_engine_wait(consumer, &error));
    assert_census(consumer, 0, 1, 0);
    lift(&gate);
    close_gate(&gate);
    assert_done(simrt_engine_wait(consumer, &error));
    assert_census(consumer, 0, 0, 0);
    simrt_engine_close(consumer);
}
END_TEST

START_TEST(the_publication_of_a_failed_producer_is_released_whole)
{
    struct simrt_engine *producer = open_engine(0);
    struct gate gate = make_gate(producer);
    struct simrt_buffer value = make_buffer(producer, 1);
    struct simrt_task failing = {.cpu = fail_task, .arguments = producer};
    void *memory = value.data;
    hold(&gate);
    assert_done(simrt_engine_enqueue(producer, &failing, &error));
    struct simrt_publication *publication = simrt_publish(&value, &error);
    assert_done(publication);
    lift(&gate);
    simrt_publication_release(publication);
    ck_assert(msync(memory, 1, MS_ASYNC) != 0 && errno == ENOMEM);
    ck_assert(simrt_engine_acknowledge(producer, &error));
    close_gate(&gate);
}
END_TEST

/* NULL if no wait succeeded. */
static void *wait_often(void *event)
{
    struct simrt_error cause;
    bool any = false;
    for (int i = 0; i < 2000; i++)
        any |= simrt_event_wait(event, 0, &cause);
    simrt_event_release(event);
    return any ? &error : NULL;
}

/* Only a GPU has signals, so the test lends the engine some, and raises the alarm as a kernel
 * would.
 */
START_TEST(an_alarm_outlasts_its_acknowledgement_and_its_engine)
{
    struct simrt_engine *engine = open_engine(0);
    struct simrt_signals *signals = engine->signals = calloc(1, sizeof *signals);
    struct simrt_event *events[3];
    for (size_t i = 0; i < 3; i++)
        assert_done((events[i] = simrt_event_create(engine, false, &error)) &&
                    simrt_event_record(events[i], &error) &&
                    simrt_event_wait(events[i], INFINITY, &error));
    assert_done(simrt_engine_wait(engine, &error));
    __atomic_store_n(&signals->alarm, SIMRT_ALARM_FAILURE, __ATOMIC_RELAXED);
    pthread_t waiter;
    void *succeeded = NULL;
    ck_assert_int_eq(pthread_create(&waiter, NULL, wait_often, events[0]), 0);
    if (_i)
        assert_done(simrt_engine_acknowledge(engine, &error) &&
                    simrt_event_record(events[2], &error));
    simrt_engine_close(engine);
    free(signals);

    ck_assert(pthread_join(waiter, &succeeded) == 0 && !succeeded);
    assert_refused(simrt_event_wait(events[1], 0, &error), SIMRT_FAULT, "task 0 failed");
    ck_assert_int_eq(simrt_event_wait(events[2], 0, &error), _i);
    simrt_event_release(events[1]);
    simrt_event_release(events[2]);
}
END_TEST

START_TEST(the_ticket_of_a_process_that_has_ended_is_refused)
{
    struct simrt_ticket ticket;
    struct simrt_buffer buffer;
    int ends[2], status = 0;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t exporter = check_fork();
    struct simrt_engine *engine = open_engine(0);
    if (!exporter)
        _exit(!simrt_buffer_export(&buffer, engine, BYTES, &ticket, &error) ||
              write(ends[1], &ticket, sizeof ticket) != (ssize_t)sizeof ticket);
    ck_assert(waitpid(exporter, &status, 0) == exporter && status == 0);
    ck_assert(read(ends[0], &ticket, sizeof ticket) == (ssize_t)sizeof ticket);
    assert_refused(simrt_buffer_import(&buffer, engine, &ticket, &error), SIMRT_INVALID,
                   "no longer has");
    simrt_engine_close(engine);
}
END_TEST

static void count_up(const void *count, size_t worker, size_t workers)
{
    (void)worker;
    (void)workers;
    ++*(size_t *)count;
}

START_TEST(more_steps_than_the_ring_holds_all_run)
{
    size_t count = 0;
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_task task = {.cpu = count_up, .arguments = &count};
    pthread_t thread;
    hold(&gate);
    ck_assert_int_eq(pthread_create(&thread, NULL, lift_soon, &gate), 0);
    bool ok = true;
    for (int i = 0; ok && i < 1100; i++)
        ok = simrt_engine_enqueue(engine, &task, &error);
    assert_done(ok && simrt_engine_run(engine, &task, &error));
    ck_assert(pthread_join(thread, NULL) == 0 && count == 1101);
    close_gate(&gate);
}
END_TEST

START_TEST(every_slot_can_be_filled_while_the_stream_stands_still)
{
    static struct simrt_transfer transfers[600];
    const size_t slots = SB_COUNT(transfers);
    struct simrt_engine *engine = open_engine(slots);
    struct gate gate = make_gate(engine);
    struct simrt_pending pending;
    for (size_t i = 0; i < slots; i++)
        transfers[i] = make_transfer(engine, 1, 2);
    hold(&gate);
    for (size_t i = 0; i < slots; i++) {
        assert_done(simrt_upload_begin(&pending, &transfers[i], &error));
        simrt_pending_drop(&pending);
    }
    lift(&gate);
    assert_done(simrt_engine_wait(engine, &error));
    close_gate(&gate);
}
END_TEST

START_TEST(an_event_does_not_give_an_old_fault_as_the_cause_of_a_new_one)
{
    static const char *const causes[] = {"failed: the task failed", "first fault was: the task"};
    struct simrt_engine *engine = open_engine(0);
    struct gate gate = make_gate(engine);
    struct simrt_event *event = simrt_event_create(engine, false, &error);
    const struct simrt_task failing = {.cpu = fail_task, .arguments = engine};
    for (size_t i = 0; i < SB_COUNT(causes); i++) {
        gate.state->open = 0;
        hold(&gate);
        assert_done(event && simrt_engine_enqueue(engine, &failing, &error) &&
                    simrt_event_record(event, &error));
        lift(&gate);
        assert_refused(simrt_event_wait(event, INFINITY, &error), SIMRT_FAULT, causes[i]);
        assert_done(simrt_engine_acknowledge(engine, &error));
    }
    simrt_event_release(event);
    close_gate(&gate);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_engine_tests(tests);
    register_pending_tests(tests);
    register_injection_tests(tests);
    tcase_add_test(tests, a_failed_task_stops_its_engine_and_fails_its_consumer);
    tcase_add_test(tests, a_failed_consumer_keeps_what_the_producer_has_still_to_write);
    tcase_add_test(tests, the_publication_of_a_failed_producer_is_released_whole);
    tcase_add_loop_test(tests, an_alarm_outlasts_its_acknowledgement_and_its_engine, 0, 2);
    tcase_add_test(tests, the_ticket_of_a_process_that_has_ended_is_refused);
    tcase_add_test(tests, more_steps_than_the_ring_holds_all_run);
    tcase_add_test(tests, every_slot_can_be_filled_while_the_stream_stands_still);
    tcase_add_test(tests, an_event_does_not_give_an_old_fault_as_the_cause_of_a_new_one);
}
