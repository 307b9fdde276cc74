/* What only a streaming flow on the CPU promises: each task starts when its inputs are ready. */
#define BACKEND SIMRT_CPU
#include <sys/mman.h>

#include "tests/support/graph_rig.h"

enum {
    NOTE,  /* adds its host value to the order */
    BLOCK, /* until the flag in its host value is set */
    COUNT, /* adds its second view to its first, and one */
};

static struct {
    _Atomic int order[16], count;
    _Atomic bool released[2], is_blocking;
} seen;

static bool note(const struct simrt_tensor *tensors, unsigned count)
{
    seen.order[seen.count++] = *(const int *)tensors[0].data;
    return count;
}

static bool await_flag(_Atomic bool *flag)
{
    for (double end_s = sb_clock_now_s() + 30; !*flag && sb_clock_now_s() < end_s;)
        sb_clock_sleep(1e-4);
    return *flag;
}

static bool block(const struct simrt_tensor *tensors, unsigned count)
{
    seen.is_blocking = true;
    return count && await_flag(&seen.released[*(const int *)tensors[0].data]);
}

static bool count_up(const struct simrt_tensor *tensors, unsigned count)
{
    *(uint32_t *)tensors[0].data += *(const uint32_t *)tensors[1].data + 1;
    return count == 2;
}

static struct simrt_flow *open_flow(struct simrt_engine *engine, struct simrt_flow_options options)
{
    static simrt_kernel *const kernels[] = {note, block, count_up};
    options.kernels = (struct simrt_kernels){3, kernels, NULL};
    struct simrt_flow *flow = simrt_flow_open(engine, &options, &error);
    assert_done(flow);
    return flow;
}

static struct rig *open_own_rig(size_t workers, struct simrt_flow_options options)
{
    struct rig *rig = calloc(1, sizeof *rig);
    assert_done(rig->engine = simrt_engine_open(
                    &(struct simrt_engine_options){SIMRT_CPU, .workers = workers}, &error));
    rig->buffer = make_buffer(rig->engine, 1);
    rig->flow = open_flow(rig->engine, options);
    memset((void *)&seen, 0, sizeof seen);
    return rig;
}

static simrt_task_id add(struct rig *rig, unsigned kernel, int value, size_t byte, int priority)
{
    const struct simrt_view views[] = {{SIMRT_IN, .host = &value, .element_bytes = sizeof value},
                                       bytes_at(SIMRT_IN_OUT, &rig->buffer, byte, 1)};
    simrt_task_id id;
    assert_done(simrt_flow_submit_with(rig->flow, kernel, views, 2,
                                       &(struct simrt_submit_options){.priority = priority}, &id,
                                       &error));
    return id;
}

static void await_count(int count)
{
    for (double end_s = sb_clock_now_s() + 30; seen.count < count && sb_clock_now_s() < end_s;)
        sb_clock_sleep(1e-4);
    ck_assert_int_eq(seen.count, count);
}

/* Neither a send, nor a pause in which the workers fall asleep, nor a wait puts up a barrier. */
START_TEST(a_chain_runs_past_a_task_that_blocks_without_a_further_call)
{
    struct rig *rig = open_own_rig(0, STREAMING);
    const struct simrt_view chain = bytes_at(SIMRT_IN, &rig->buffer, 1, 1);
    seen.released[0] = simrt_engine_describe(rig->engine)->workers == 1;
    add(rig, BLOCK, 0, 0, 0);
    for (int i = 0; i < 9; i++) {
        simrt_task_id id = add(rig, NOTE, i, 1, 0);
        assert_done(i != 2 || simrt_flow_send(rig->flow, &error));
        assert_done(i != 4 || simrt_flow_wait_task(rig->flow, id, &error));
        assert_done(i != 6 || simrt_flow_wait_view(rig->flow, &chain, &error));
        ck_assert((i != 4 && i != 6) || seen.count == i + 1);
        await_count(i + 1);
        sb_clock_sleep(0.004);
    }
    seen.released[0] = true;
    assert_done(simrt_flow_wait(rig->flow, &error));
    ck_assert_uint_eq(simrt_flow_count(rig->flow).barriers, 0);
    close_rig(rig);
}
END_TEST

START_TEST(one_worker_takes_the_ready_tasks_by_priority)
{
    static const int priorities[] = {0, -1, 3, 0, 7, 3, -5}, expected[] = {4, 2, 5, 0, 3, 1, 6};
    struct rig *rig = open_own_rig(1, (struct simrt_flow_options){.mode = (unsigned)_i});
    add(rig, BLOCK, 0, 99, 9);
    ck_assert(_i == SIMRT_WHOLE || await_flag(&seen.is_blocking));
    for (int i = 0; i < 7; i++)
        add(rig, NOTE, i, (size_t)i, priorities[i]);
    seen.released[0] = true;
    assert_done(simrt_flow_wait(rig->flow, &error));
    for (int i = 0; i < 7; i++)
        ck_assert_int_eq(seen.order[i], expected[i]);
    close_rig(rig);
}
END_TEST

START_TEST(a_flow_stays_behind_what_another_has_sent)
{
    struct rig *rig = open_own_rig(0, STREAMING);
    struct simrt_flow *first = rig->flow, *second = open_flow(rig->engine, STREAMING);
    for (int i = 0; i < 2; i++) {
        rig->flow = first;
        add(rig, BLOCK, i, 0, 0);
        add(rig, NOTE, 1, 0, 0);
        assert_done(simrt_flow_send(first, &error));
        rig->flow = second;
        add(rig, NOTE, 2, 0, 0);
        sb_clock_sleep(0.01);
        seen.released[i] = true;
        assert_done(simrt_flow_wait(second, &error));
    }
    ck_assert(seen.order[0] == 1 && seen.order[1] == 2 && seen.order[2] == 1 && seen.order[3] == 2);
    simrt_flow_close(first);
    close_rig(rig);
}
END_TEST

START_TEST(another_flow_that_is_idle_or_closes_puts_up_no_barrier)
{
    struct rig *rig = open_own_rig(0, STREAMING);
    struct simrt_flow *own = rig->flow, *other = NULL;
    seen.released[0] = simrt_engine_describe(rig->engine)->workers == 1;
    add(rig, BLOCK, 0, 0, 0);
    for (int i = 0; i < 4; i++) {
        simrt_flow_close(other);
        rig->flow = other = open_flow(rig->engine, STREAMING);
        add(rig, NOTE, i, 1, 0);
        await_count(i + 1);
    }
    rig->flow = own;
    assert_done(simrt_flow_send(own, &error));
    add(rig, NOTE, 4, 2, 0);
    await_count(5);
    seen.released[0] = true;
    rig->flow = other;
    add(rig, NOTE, 5, 1, 0);
    await_count(6);
    simrt_flow_close(own);
    close_rig(rig);
}
END_TEST

static bool is_mapped(void *page)
{
    return msync(page, 1, MS_ASYNC) == 0;
}

START_TEST(a_released_buffer_goes_soon_after_its_task)
{
    struct rig *rig = open_own_rig(0, STREAMING);
    const struct simrt_buffer lasting = rig->buffer;
    assert_done(simrt_buffer_allocate(&rig->buffer, rig->engine, 8 << 20, &error));
    void *frame = rig->buffer.data;
    add(rig, BLOCK, 0, 0, 0);
    add(rig, NOTE, 0, 0, 0);
    simrt_buffer_release(&rig->buffer);
    ck_assert(is_mapped(frame));
    seen.released[0] = true;
    assert_done(simrt_engine_wait(rig->engine, &error));
    rig->buffer = lasting;
    add(rig, NOTE, 1, 0, 0);
    ck_assert(!is_mapped(frame));
    close_rig(rig);
}
END_TEST

START_TEST(a_short_burst_sets_the_high_water_marks)
{
    struct rig *rig = open_own_rig(0, STREAMING);
    add(rig, BLOCK, 0, 0, 0);
    for (int i = 0; i < 10; i++)
        add(rig, NOTE, i, 0, 0);
    seen.released[0] = true;
    assert_done(simrt_engine_wait(rig->engine, &error));
    for (int i = 0; i < 4; i++) {
        add(rig, NOTE, i, 0, 0);
        assert_done(simrt_engine_wait(rig->engine, &error));
    }
    const struct simrt_flow_peaks peaks = simrt_flow_high_water(rig->flow);
    ck_assert(peaks.task_window == 11 && peaks.dep_pool == 10);
    close_rig(rig);
}
END_TEST

/* So many that the flow forgets old tasks and laps its window, in two flows and between copies. */
START_TEST(long_streams_give_the_serial_result)
{
    static const size_t windows[] = {1, 3, 100, 0};
    enum {
        CELLS = 600,
    };
    static uint32_t mirror[2 * CELLS], found[2 * CELLS];
    const struct simrt_flow_options options = {SIMRT_STREAMING, .task_window = windows[_i],
                                               .dep_pool = windows[_i]};
    struct rig *rig = open_own_rig(0, options);
    struct simrt_flow *flows[] = {rig->flow, open_flow(rig->engine, options)};
    uint64_t seed = (uint64_t)_i + 1;
    memset(mirror, 0, sizeof mirror);
    assert_done(simrt_buffer_upload(&rig->buffer, 0, mirror, sizeof mirror, &error));
    bool ok = true;
    for (size_t task = 0; ok && task < (_i < 2 ? 2000U : 120000U); task++) {
        size_t flow = below(&seed, 8) == 0, cells = below(&seed, 2) ? 5 : CELLS;
        size_t to = flow * CELLS + below(&seed, cells), from = flow * CELLS + below(&seed, cells);
        const struct simrt_view views[] = {
            {SIMRT_IN_OUT, 0, &rig->buffer, .element_bytes = 4, .offset = to},
            {SIMRT_IN, 0, &rig->buffer, .element_bytes = 4, .offset = from}};
        const struct simrt_submit_options with = {.priority =
                                                      task > 90000 ? (int)below(&seed, 3) - 1 : 0};
        mirror[to] += mirror[from] + 1;
        ok = simrt_flow_submit_with(flows[flow], COUNT, views, 2, &with, NULL, &error);
        if (below(&seed, 20000) == 0) {
            mirror[to] = 7;
            ok = ok && simrt_buffer_upload(&rig->buffer, 4 * to, &mirror[to], 4, &error);
        }
    }
    assert_done(ok && simrt_buffer_download(&rig->buffer, 0, found, sizeof found, &error));
    ck_assert(memcmp(found, mirror, sizeof found) == 0);
    simrt_flow_close(flows[1]);
    close_rig(rig);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_chain_runs_past_a_task_that_blocks_without_a_further_call);
    tcase_add_loop_test(tests, one_worker_takes_the_ready_tasks_by_priority, 0, 2);
    tcase_add_test(tests, a_flow_stays_behind_what_another_has_sent);
    tcase_add_test(tests, another_flow_that_is_idle_or_closes_puts_up_no_barrier);
    tcase_add_test(tests, a_released_buffer_goes_soon_after_its_task);
    tcase_add_test(tests, a_short_burst_sets_the_high_water_marks);
    tcase_add_loop_test(tests, long_streams_give_the_serial_result, 0, 4);
}
