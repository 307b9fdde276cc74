#include "workloads/memory/stream_variant.h"

#include "kernels/cpu/stream.h"

struct contest {
    struct sb_device *device;
    const struct sb_sampling *sampling;
    struct sb_stream_job *job;
    struct sb_stream_job entrants[SB_MAX_VARIANTS];
    size_t count;
};

/* Returns a copy of the job, to be varied. */
static struct sb_stream_job *enter(struct contest *contest)
{
    contest->entrants[contest->count] = *contest->job;
    return &contest->entrants[contest->count++];
}

/* Puts the fastest entrant in the job's place, and empties the contest. */
static bool decide(struct contest *contest, struct simrt_task task, struct sb_error *error)
{
    struct simrt_task tasks[SB_MAX_VARIANTS];
    size_t fastest = 0;
    for (size_t i = 0; i < contest->count; i++) {
        tasks[i] = task;
        tasks[i].arguments = &contest->entrants[i];
    }
    if (!sb_harness_choose(contest->device, contest->sampling, tasks, contest->count, &fastest,
                           error))
        return false;
    *contest->job = contest->entrants[fastest];
    contest->count = 0;
    return true;
}

static bool choose_shape(struct contest *contest, struct sb_error *error)
{
    _Static_assert(SB_COUNT(sb_stream_shapes) <= SB_MAX_VARIANTS, "every shape has a place");
    struct sb_device *device = contest->device;
    bool takes_all = device->backend->capabilities & SB_TAKES_EVERY_SHAPE;
    for (size_t i = 0; i < SB_COUNT(sb_stream_shapes); i++) {
        struct sb_stream_job *entrant = enter(contest);
        entrant->shape = sb_stream_shapes[i];
        /* Elsewhere the largest group depends on the kernel, and only a trial tells. */
        if (takes_all || sb_device_run_kernel(device, SB_KERNEL_STREAM_RUN, entrant, error))
            continue;
        if (error->kind != SB_ERROR_UNSUPPORTED || --contest->count == 0)
            return false;
    }
    return decide(contest, sb_device_task(contest->device, SB_KERNEL_STREAM_RUN, NULL), error);
}

/* Over whole passes: a slice would leave its cached stores for the next entrant to write back. */
static bool choose_stores(struct contest *contest, int wish, struct sb_error *error)
{
    bool has_choice = sb_stream_writes(contest->job->kernel) && contest->job->isa->has_non_temporal;
    if (!has_choice || wish != SB_STORES_NON_TEMPORAL)
        enter(contest)->non_temporal = false;
    if (has_choice && wish != SB_STORES_CACHED)
        enter(contest)->non_temporal = true;
    return decide(contest, (struct simrt_task){.cpu = sb_cpu_stream_run}, error);
}

static void enter_accesses(struct contest *contest, const struct sb_stream_isa *isa, int wish)
{
    for (enum sb_stream_access access = 0; access < SB_STREAM_ACCESSES; access++) {
        bool differs = access != SB_STREAM_PREFETCHED || sb_stream_reads_x(contest->job->kernel);
        if (wish == SB_ACCESS_AUTO ? !differs : wish != (int)access)
            continue;
        struct sb_stream_job *entrant = enter(contest);
        entrant->isa = isa;
        entrant->access = access;
    }
}

/* Over slices: loops differ by a few percent, and on a shared host only many close turns show it.
 */
static bool choose_loop(struct contest *contest, const struct sb_stream_wishes *wishes,
                        struct sb_error *error)
{
    for (const struct sb_stream_isa *const *isa = sb_stream_isas; *isa; isa++)
        if (*isa == contest->job->isa ||
            (!wishes->keeps_isa && *isa != &sb_stream_portable && (*isa)->is_usable() &&
             contest->count + SB_STREAM_ACCESSES <= SB_MAX_VARIANTS))
            enter_accesses(contest, *isa, wishes->access);
    return decide(contest, (struct simrt_task){.cpu = sb_cpu_stream_run_slice}, error);
}

bool sb_stream_choose(struct sb_stream_job *job, const struct sb_stream_wishes *wishes,
                      struct sb_device *device, const struct sb_sampling *sampling,
                      struct sb_error *error)
{
    struct contest contest = {.device = device, .sampling = sampling, .job = job};
    if (!job->isa)
        return choose_shape(&contest, error);
    job->access = wishes->access == SB_ACCESS_AUTO ? SB_STREAM_SEQUENTIAL
                                                   : (enum sb_stream_access)wishes->access;
    return choose_stores(&contest, wishes->stores, error) && choose_loop(&contest, wishes, error);
}
