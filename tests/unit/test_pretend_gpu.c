/* The host's half of the workloads on a GPU. This file takes the place of the CUDA back end and of
 * the kernels, which a build without CUDA never calls. Its GPU is the calling thread, and like a
 * real one it faults on memory that it was not given. */
#include "runtime/backend.h"
#include "tests/support/suite.h"

#ifdef SB_HAVE_CUDA
#define DEVICE "cuda"
#include "kernels/visibility.h"
#include "tests/support/sharing_conformance.h"

enum {
    RANGES = 16,
};

static struct range {
    uintptr_t start, end;
} ranges[RANGES];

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
    *find_range(NULL, 0) = (struct range){(uintptr_t)data, (uintptr_t)data + bytes};
    return data;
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

static bool count_devices(unsigned *count, struct simrt_error *error)
{
    return simrt_cpu_operations.count(count, error);
}

static bool open_engine(struct simrt_engine *engine, const struct simrt_engine_options *options,
                        struct simrt_error *error)
{
    (void)error;
    engine->info = (struct simrt_engine_info){options->backend, .max_repeats = 256, .name = "Toy",
                                              .multiprocessors = 1, .shares_managed = true};
    return true;
}

static void close_engine(struct simrt_engine *engine)
{
    (void)engine;
    for (size_t i = 0; i < RANGES; i++)
        ck_assert_msg(!ranges[i].end, "memory outlives its engine");
}

static bool start_task(struct simrt_engine *engine, const struct simrt_task *task,
                       struct simrt_error *error)
{
    (void)engine;
    return !task->cuda(task->arguments, NULL) ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "no kernel image");
}

static bool wait_for_task(struct simrt_engine *engine, struct simrt_error *error)
{
    (void)engine;
    (void)error;
    return true;
}

static bool time_task(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                      double *seconds, struct simrt_error *error)
{
    return simrt_engine_time(engine, task, repeats, SIMRT_CLOCK_HOST, seconds, error);
}

static void *allocate(struct simrt_engine *engine, size_t bytes, struct simrt_error *error)
{
    void *data = simrt_cpu_operations.allocate(engine, bytes, error);
    return data ? map(data, bytes) : NULL;
}

static void release(const struct simrt_buffer *buffer)
{
    *find_range(buffer->data, buffer->bytes) = (struct range){0};
    simrt_cpu_operations.release(buffer);
}

static bool copy(struct simrt_engine *engine, void *target, const void *source, size_t bytes,
                 struct simrt_error *error)
{
    return simrt_cpu_operations.copy(engine, target, source, bytes, error);
}

static bool share(struct simrt_shared *shared, struct simrt_error *error)
{
    shared->device = shared->mapping ? map(shared->host, shared->bytes)
                                     : allocate(shared->engine, shared->bytes, error);
    if (shared->binding != SIMRT_DEVICE)
        shared->host = shared->device;
    return shared->device != NULL;
}

static void end_sharing(const struct simrt_shared *shared)
{
    if (shared->mapping)
        *find_range(shared->device, shared->bytes) = (struct range){0};
    else
        release(&(struct simrt_buffer){shared->device, shared->bytes, shared->engine});
}

const struct simrt_operations simrt_cuda_operations = {
    1,         count_devices, open_engine, close_engine, start_task,     wait_for_task,
    time_task, allocate,      release,     copy,         .share = share, .unshare = end_sharing,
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

void sb_test_register(TCase *tests)
{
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
