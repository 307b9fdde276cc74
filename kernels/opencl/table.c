/* Turns each job into the launch of its OpenCL kernel. */
#include "kernels/table.h"

#include "kernels/chase.h"
#include "kernels/opencl/launch.h"
#include "kernels/pattern.h"
#include "kernels/stream.h"
#include "kernels/transfer.h"
#include "kernels/visibility.h"

#define COUNT(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define POINTERS(...) .pointer_count = COUNT(const void *, __VA_ARGS__), .pointers = {__VA_ARGS__}
#define VALUES(...) .value_count = COUNT(uint64_t, __VA_ARGS__), .values = {__VA_ARGS__}
#define LAUNCH(queue, ...) sb_opencl_launch(&(struct sb_opencl_launch){__VA_ARGS__}, queue)

enum {
    MOST_WALKERS = 1 << 17,
};

/* For untimed work, in which each item steps through the range. */
static size_t walkers(size_t count)
{
    return count < MOST_WALKERS ? count : MOST_WALKERS;
}

static size_t items_of(size_t count, size_t each)
{
    return (count + each - 1) / each;
}

static int launch_stream(const struct sb_stream_job *job, const char *kernel, size_t items,
                         struct sb_stream_shape shape, void *queue)
{
    return LAUNCH(queue, "stream.cl", kernel, "cl_khr_fp64", items, shape.block_threads,
                  shape.reserved_kib ? (size_t)shape.reserved_kib << 10 : sizeof(uint64_t),
                  POINTERS(job->x, job->y, job->out, job->tallies),
                  VALUES(job->kernel, job->count, job->seed, sb_stream_scalar(job->seed)));
}

static int walk_stream(const struct sb_stream_job *job, const char *kernel, void *queue)
{
    return launch_stream(job, kernel, walkers(job->count), (struct sb_stream_shape){0}, queue);
}

static int stream_fill(const void *job, void *queue)
{
    return walk_stream(job, "fill", queue);
}

static int stream_poison(const void *job, void *queue)
{
    return walk_stream(job, "poison", queue);
}

static int stream_check(const void *job, void *queue)
{
    return walk_stream(job, "check", queue);
}

static int stream_run(const void *job, void *queue)
{
    static const char *const names[SB_STREAM_KERNELS] = {
        "stream_read", "stream_write", "stream_copy", "stream_scale",
        "stream_add",  "stream_triad", "stream_dot"};
    const struct sb_stream_job *own = job;
    size_t each = sb_stream_writes(own->kernel) ? 2 : 2 * SB_OPENCL_LOADS;
    return launch_stream(own, names[own->kernel], items_of(own->count, each), own->shape, queue);
}

static int launch_chase(const struct sb_chase_job *job, const char *kernel, bool is_alone,
                        void *queue)
{
    return LAUNCH(queue, "chase.cl", kernel, NULL, is_alone ? 1 : walkers(job->count), is_alone,
                  POINTERS(job->nodes, job->tallies),
                  VALUES(job->stride_bytes, job->count, job->seed, job->steps,
                         (uint64_t)(sb_chase_node(job, 0) - job->nodes)));
}

static int chase_link(const void *job, void *queue)
{
    return launch_chase(job, "link_nodes", false, queue);
}

static int chase_run(const void *job, void *queue)
{
    return launch_chase(job, "chase", true, queue);
}

static int chase_check(const void *job, void *queue)
{
    return launch_chase(job, "check", false, queue);
}

static int launch_pattern(const struct sb_pattern_job *job, const char *kernel, void *queue)
{
    return LAUNCH(queue, "pattern.cl", kernel, NULL,
                  items_of(job->end - job->begin, SB_OPENCL_LOADS),
                  POINTERS(job->words, job->tallies),
                  VALUES(job->pattern, job->round, job->seed, job->inverted, job->begin, job->end));
}

static int pattern_write(const void *job, void *queue)
{
    return launch_pattern(job, "write_pattern", queue);
}

static int pattern_check(const void *job, void *queue)
{
    return launch_pattern(job, "check_pattern", queue);
}

/* The policy says whether it reads or writes. */
static int access_words(const void *job, void *queue)
{
    static const char *const names[] = {"load_plain",    "load_volatile", "load_relaxed",
                                        "load_acquire",  "store_plain",   "store_volatile",
                                        "store_relaxed", "store_release"};
    const struct sb_access_job *own = job;
    return LAUNCH(queue, "access.cl", names[own->policy - SB_CL_LOAD], NULL,
                  items_of(own->count, sb_policy_loads(own->policy) ? SB_OPENCL_LOADS : 1),
                  POINTERS(own->words, own->tallies), VALUES(own->count, own->key));
}

static int visibility(const void *job, void *queue)
{
    const struct sb_visibility_job *own = job;
    const struct sb_visibility_lane *lanes = own->own < own->others ? own->own : own->others;
    return LAUNCH(queue, "visibility.cl", "take_part", NULL, 1, POINTERS(own->words, lanes),
                  VALUES((uint64_t)(own->own - lanes), (uint64_t)(own->others - lanes), own->policy,
                         own->count, own->seed, own->rounds, own->budget_ns, own->patience_ns));
}

static int copy(const void *job, void *queue)
{
    const struct sb_copy_job *own = job;
    size_t grains = own->bytes / SB_COPY_GRAIN_BYTES;
    return LAUNCH(queue, "transfer.cl", "copy_grains", NULL, grains,
                  POINTERS(own->target, own->source, own->back_target, own->back_source),
                  VALUES(grains));
}

static int churn(const void *job, void *queue)
{
    const struct sb_churn_job *own = job;
    return LAUNCH(queue, "transfer.cl", "churn", NULL, walkers(own->count), POINTERS(own->words),
                  VALUES(own->count, own->input.first, own->input.step, own->rounds));
}

const struct sb_kernel_table sb_opencl_kernels = {
    .tasks =
        {
            [SB_KERNEL_ACCESS_READ] = {.cuda = access_words},
            [SB_KERNEL_ACCESS_WRITE] = {.cuda = access_words},
            [SB_KERNEL_CHASE_LINK] = {.cuda = chase_link},
            [SB_KERNEL_CHASE_RUN] = {.cuda = chase_run},
            [SB_KERNEL_CHASE_CHECK] = {.cuda = chase_check},
            [SB_KERNEL_CHURN] = {.cuda = churn},
            [SB_KERNEL_PATTERN_WRITE] = {.cuda = pattern_write},
            [SB_KERNEL_PATTERN_CHECK] = {.cuda = pattern_check},
            [SB_KERNEL_STREAM_FILL] = {.cuda = stream_fill},
            [SB_KERNEL_STREAM_POISON] = {.cuda = stream_poison},
            [SB_KERNEL_STREAM_RUN] = {.cuda = stream_run},
            [SB_KERNEL_STREAM_CHECK] = {.cuda = stream_check},
            [SB_KERNEL_VISIBILITY] = {.cuda = visibility},
            [SB_KERNEL_COPY] = {.cuda = copy},
        },
};
