/* The host's half of the workloads on a GPU. This file takes the place of the CUDA back end and of
 * the kernels, which a build without CUDA never calls. Its GPU is the calling thread, and like a
 * real one it faults on memory that it was not given. */
#include <pthread.h>

#include "core/clock.h"
#include "runtime/cpu/cpu.h"
#include "tests/support/suite.h"

#ifdef SB_HAVE_CUDA
#define DEVICE "cuda"
#include "kernels/transfer.h"
#include "kernels/visibility.h"
#include "tests/support/sharing_conformance.h"
#include "tests/support/transfer_conformance.h"

enum {
    RANGES = 256,
};

static struct range {
    uintptr_t start, end;
} ranges[RANGES];
static pthread_mutex_t ranges_mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t engines;

static struct range *find_range(const void *data, size_t bytes)
{
    for (struct range *range = ranges; range < ranges + RANGES; range++)
        if (range->start <= (uintptr_t)data && (uintptr_t)data + bytes <= range->end)
            return range;
    ck_abort_msg("the GPU cannot reach %zu bytes at %p", bytes, data);
    return NULL;
}

static void *map(void *data, size_t bytes)
{
    pthread_mutex_lock(&ranges_mutex);
    *find_range(NULL, 0) = (struct range){(uintptr_t)data, (uintptr_t)data + bytes};
    pthread_mutex_unlock(&ranges_mutex);
    return data;
}

static void unmap(void *data, size_t bytes)
{
    *find_range(data, bytes) = (struct range){0};
}

static int run_access(const struct sb_access_job *job, bool writes)
{
    struct sb_access_job plain = *job;
    ck_assert(!sb_policy_is_cpu(job->policy) && sb_policy_stores(job->policy) == writes);
    find_range(job->words, job->count * sizeof *job->words);
    if (!writes)
        find_range(job->tallies, SB_CUDA_TALLIES * sizeof *job->tallies);
    plain.policy = SB_PLAIN;
    (writes ? sb_cpu_access_write : sb_cpu_access_read)(&plain, 0, 1);
    return 0;
}

int sb_cuda_access_read(const void *job, void *stream)
{
    (void)stream;
    return run_access(job, false);
}

int sb_cuda_access_write(const void *job, void *stream)
{
    (void)stream;
    return run_access(job, true);
}

static bool lacks_code; /* for this GPU's architecture */

int sb_cuda_visibility(const void *job, void *stream)
{
    struct sb_visibility_job plain = *(const struct sb_visibility_job *)job;
    (void)stream;
    ck_assert(!sb_policy_is_cpu(plain.policy) && sb_policy_stores(plain.policy) == plain.writes);
    find_range(plain.words, plain.count * sizeof *plain.words);
    find_range(plain.own, sizeof *plain.own);
    find_range(plain.others, sizeof *plain.others);
    plain.policy = SB_PLAIN;
    /* Even so it takes part, to spare the test the other side's patience. */
    sb_cpu_visibility(&plain, 0, 1);
    return lacks_code;
}

static unsigned gpus = 1;
static int numa_node = -1;
static bool lacks_link;
static ptrdiff_t copy_excess_bytes; /* how wrong the copy kernel is */
static uint64_t churn_excess_rounds;

int sb_cuda_copy(const void *job, void *stream)
{
    const struct sb_copy_job *own = job;
    (void)stream;
    ck_assert(own->blocks && own->bytes % SB_COPY_GRAIN_BYTES == 0);
    find_range(own->source, own->bytes);
    find_range(own->target, own->bytes);
    memcpy(own->target, own->source, own->bytes + (size_t)copy_excess_bytes);
    return lacks_code;
}

int sb_cuda_churn(const void *job, void *stream)
{
    struct sb_churn_job own = *(const struct sb_churn_job *)job;
    (void)stream;
    find_range(own.words, own.count * sizeof *own.words);
    own.rounds += churn_excess_rounds;
    sb_cpu_churn(&own, 0, 1);
    return 0;
}

static bool count_devices(unsigned *count, struct simrt_error *error)
{
    (void)error;
    *count = gpus;
    return true;
}

static bool link_to(struct simrt_engine *engine, unsigned other_device, struct simrt_error *error)
{
    ck_assert(other_device < gpus && other_device != engine->info.device);
    return !lacks_link || SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "no direct link");
}

static bool open_engine(struct simrt_engine *engine, const struct simrt_engine_options *options,
                        struct simrt_error *error)
{
    (void)options;
    (void)error;
    strcpy(engine->info.name, "Toy");
    engine->info.max_repeats = 256;
    engine->info.multiprocessors = 1;
    engine->info.shares_managed = true;
    engine->info.numa_node = numa_node;
    engine->info.pending_binding = SIMRT_PINNED;
    engines++;
    return true;
}

static void close_engine(struct simrt_engine *engine)
{
    (void)engine;
    if (--engines)
        return;
    for (size_t i = 0; i < RANGES; i++)
        ck_assert_msg(!ranges[i].end, "memory outlives its engine");
}

static bool finish(struct simrt_engine *engine, struct simrt_error *error)
{
    return simrt_cpu_streams.finish(&engine->stream, error);
}

static bool run_task(struct simrt_engine *engine, const struct simrt_task *task,
                     struct simrt_error *error)
{
    return finish(engine, error) && (!task->cuda(task->arguments, NULL) ||
                                     SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "no kernel image"));
}

static bool time_task(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                      double *seconds, struct simrt_error *error)
{
    double start_s = sb_clock_now_s();
    bool ok = true;
    for (size_t i = 0; ok && i < repeats; i++)
        ok = run_task(engine, task, error);
    *seconds = sb_clock_now_s() - start_s;
    return ok;
}

static bool allocate(struct simrt_buffer *buffer, struct simrt_error *error)
{
    return simrt_cpu_memory.allocate(buffer, error) && map(buffer->data, buffer->bytes);
}

static void release(unsigned device, const struct simrt_buffer *buffer)
{
    unmap(buffer->data, buffer->bytes);
    simrt_cpu_memory.release(device, buffer);
}

static bool copy_now(struct simrt_engine *engine, const struct simrt_copy *copy,
                     struct simrt_error *error)
{
    return simrt_cpu_operations.copy(engine, copy, error);
}

static int launch_copy(const void *copy, void *stream)
{
    (void)stream;
    simrt_copy_task(copy).cpu(copy, 0, 1);
    return 0;
}

static bool share(struct simrt_shared *shared, struct simrt_error *error)
{
    struct simrt_buffer buffer = {.bytes = shared->bytes};
    if (!shared->mapping && !allocate(&buffer, error))
        return false;
    shared->device = shared->mapping ? map(shared->host, shared->bytes) : buffer.data;
    if (shared->binding != SIMRT_DEVICE)
        shared->host = shared->device;
    return true;
}

static void end_sharing(const struct simrt_shared *shared)
{
    if (shared->mapping)
        unmap(shared->device, shared->bytes);
    else
        release(0, &(struct simrt_buffer){shared->device, .bytes = shared->bytes});
}

static const struct simrt_memory_operations memory = {
    .allocate = allocate, .release = release, .share = share, .unshare = end_sharing};

const struct simrt_operations simrt_cuda_operations = {
    .backend = SIMRT_CUDA,
    .state_bytes = 1,
    .streams = &simrt_cpu_streams,
    .events = &simrt_cpu_events,
    .memory = &memory,
    .count = count_devices,
    .open = open_engine,
    .close = close_engine,
    .enqueue = run_task,
    .start = run_task,
    .wait = finish,
    .time = time_task,
    .copy = copy_now,
    .connect = link_to,
    .launch_copy = launch_copy,
};

START_TEST(visibility_does_not_pass_on_the_cpu_alone_where_no_kernel_runs)
{
    struct bench bench;
    lacks_code = true;
    bench_prepare(&bench, VISIBILITY " binding=pinned device=cuda");
    ck_assert(!bench.workload->run(bench.params, &bench.results, &bench.error));
    ck_assert_int_eq(bench.error.kind, SB_ERROR_UNSUPPORTED);
    assert_contains(bench.error.message, "no kernel image");
    bench_release(&bench);
}
END_TEST

START_TEST(each_gpu_copies_with_the_next_or_the_named_one)
{
    struct bench bench;
    gpus = 3;
    bench_prepare(&bench, _i ? TRANSFER " device=cuda:all method=kernel max_size=16 peer=cuda:1"
                             : TRANSFER " device=cuda:all method=kernel max_size=16");
    bench.ran = bench.workload->run(bench.params, &bench.results, &bench.error);
    bench_assert_recorded(&bench, _i ? 15 : 18);
    SB_JSON_EACH (row, bench.results.rows) {
        const char *next = holds(row, "device", "cuda:0")   ? "cuda:1"
                           : holds(row, "device", "cuda:1") ? "cuda:2"
                                                            : "cuda:0";
        if (!strstr(sb_json_get_text(row, "route"), "peer"))
            ck_assert(holds(row, "peer", ""));
        else if (_i && holds(row, "device", "cuda:1"))
            ck_assert(holds(row, "reason", "the peer is the device itself"));
        else
            ck_assert(holds(row, "peer", _i ? "cuda:1" : next));
    }
    bench_release(&bench);
}
END_TEST

START_TEST(a_peer_that_is_absent_or_has_no_link_leaves_rows_with_the_reason)
{
    struct bench bench;
    gpus = 1 + (unsigned)_i;
    lacks_link = true;
    run_line(&bench, TRANSFER " method=copy_engine max_size=16");
    bench_assert_recorded(&bench, 4);
    ck_assert_uint_eq(count_rows(&bench, "reason",
                                 _i ? "no direct link" : "it needs two GPUs, and CUDA sees one"),
                      3);
    bench_release(&bench);
}
END_TEST

/* The host of run_line has one node, number 0. */
START_TEST(a_row_says_whether_its_pages_lie_on_the_gpus_node)
{
    struct bench bench;
    numa_node = _i - 1;
    run_line(&bench, TRANSFER " route=host_both_ways max_size=16");
    bench_assert_recorded(&bench, 2);
    const char *const verdicts[] = {"unknown", "local", "remote"};
    ck_assert_uint_eq(count_rows(&bench, "numa", verdicts[_i]), 2);
    ck_assert_double_eq(sb_json_get_number(bench.results.rows->child, "host_node"), 0);
    bench_release(&bench);
}
END_TEST

START_TEST(a_kernel_that_is_slightly_wrong_fails_its_rows_and_no_others)
{
    const char *const causes[] = {"the copy: at offset 48", "the copy: past the end",
                                  "the arithmetic: at offset 0"};
    struct bench bench;
    copy_excess_bytes = _i == 0 ? -16 : _i == 1 ? 16 : 0;
    churn_excess_rounds = _i == 2;
    run_line(&bench, TRANSFER " route=device_to_host min_size=64 max_size=64");
    ck_assert_uint_eq(count_rows(&bench, "check", "passed"), 5);
    assert_contains(bench.results.failure.message, causes[_i]);
    bench_release(&bench);
}
END_TEST

START_TEST(a_launch_that_fails_ends_the_run_and_names_its_row)
{
    struct bench bench;
    lacks_code = true;
    bench_run(&bench, DEVICE, "transfer route=host_both_ways min_overlap=0 max_size=16");
    ck_assert(!bench.ran && cJSON_GetArraySize(bench.results.rows) == 1);
    assert_contains(bench.error.message, "host_both_ways by kernel, 16 B: no kernel image");
    bench_release(&bench);
}
END_TEST

void sb_test_register(TCase *tests)
{
    register_transfer(tests);
    tcase_add_loop_test(tests, each_gpu_copies_with_the_next_or_the_named_one, 0, 2);
    tcase_add_loop_test(tests, a_peer_that_is_absent_or_has_no_link_leaves_rows_with_the_reason, 0,
                        2);
    tcase_add_loop_test(tests, a_row_says_whether_its_pages_lie_on_the_gpus_node, 0, 3);
    tcase_add_loop_test(tests, a_kernel_that_is_slightly_wrong_fails_its_rows_and_no_others, 0, 3);
    tcase_add_test(tests, a_launch_that_fails_ends_the_run_and_names_its_row);
    register_sharing(tests);
    tcase_add_test(tests, visibility_does_not_pass_on_the_cpu_alone_where_no_kernel_runs);
}
#else
START_TEST(a_build_without_cuda_says_so)
{
    struct simrt_error fault;
    ck_assert(!simrt_engine_open(&(struct simrt_engine_options){.backend = SIMRT_CUDA}, &fault));
    ck_assert_int_eq(fault.status, SIMRT_UNSUPPORTED);
    assert_contains(fault.message, "no CUDA code");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_build_without_cuda_says_so);
}
#endif
