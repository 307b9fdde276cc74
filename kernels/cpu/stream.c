#include "kernels/cpu/stream.h"

#include <stdatomic.h>
#include <string.h>

const struct sb_stream_isa *const sb_stream_isas[] = {
#if defined(__x86_64__)
    &sb_stream_avx512,
    &sb_stream_avx2,
#elif defined(__aarch64__)
    &sb_stream_neon,
#endif
    &sb_stream_portable,
    NULL,
};

const struct sb_stream_isa *sb_stream_isa_find(const char *name)
{
    for (const struct sb_stream_isa *const *isa = sb_stream_isas; *isa; isa++)
        if ((!name || strcmp((*isa)->name, name) == 0) && (*isa)->is_usable())
            return *isa;
    return NULL;
}

/* Every entry point divides the arrays alike, so a worker streams the pages that it first wrote. */
static struct sb_share share_of(const struct sb_stream_job *job, size_t worker, size_t workers)
{
    return sb_share_of(job->count, SB_STREAM_GRAIN, worker, workers);
}

void sb_cpu_stream_fill(const void *job, size_t worker, size_t workers)
{
    const struct sb_stream_job own = *(const struct sb_stream_job *)job;
    struct sb_share share = share_of(&own, worker, workers);
    for (size_t i = share.begin; i < share.end; i++)
        sb_stream_fill_element(&own, i);
}

void sb_cpu_stream_poison(const void *job, size_t worker, size_t workers)
{
    const struct sb_stream_job *own = job;
    struct sb_share share = share_of(own, worker, workers);
    for (size_t i = share.begin; i < share.end; i++)
        own->out[i] = SB_STREAM_POISON;
}

void sb_cpu_stream_run_share(const void *job, size_t worker, struct sb_share share)
{
    const struct sb_stream_job *own = job;
    own->tallies[worker].sum += own->isa->run(own, share);
}

void sb_cpu_stream_run(const void *job, size_t worker, size_t workers)
{
    sb_cpu_stream_run_share(job, worker, share_of(job, worker, workers));
}

/* Runs those chunks of a share that nobody has yet taken for that pass, the first being 1. */
static uint64_t run_untaken(const struct sb_stream_job *job, struct sb_share share,
                            _Atomic uint64_t *taken, uint64_t pass)
{
    const size_t length = ((size_t)2 << 20) / sizeof(double);
    uint64_t chunks = (share.end - share.begin + length - 1) / length, sum = 0;
    for (uint64_t next = atomic_load(taken); next < pass * chunks;) {
        if (!atomic_compare_exchange_weak(taken, &next, next + 1))
            continue;
        size_t begin = share.begin + next++ % chunks * length;
        size_t end = share.end - begin > length ? begin + length : share.end;
        sum += job->isa->run(job, (struct sb_share){begin, end});
    }
    return sum;
}

void sb_cpu_stream_run_balanced(const void *team, size_t worker, size_t workers)
{
    const struct sb_stream_team *own = team;
    uint64_t pass = ++own->claims[worker].passes;
    for (size_t i = 0; i < workers; i++) {
        size_t owner = (worker + i) % workers;
        own->job->tallies[worker].sum += run_untaken(own->job, share_of(own->job, owner, workers),
                                                     &own->claims[owner].taken, pass);
    }
}

void sb_cpu_stream_run_slice(const void *job, size_t worker, size_t workers)
{
    const struct sb_stream_job *own = job;
    const size_t length = ((size_t)8 << 20) / sizeof(double);
    struct sb_kernel_tally *tally = &own->tallies[worker];
    struct sb_share share = share_of(own, worker, workers);
    size_t slices = (share.end - share.begin) / length;
    if (slices > 1) {
        share.begin += tally->right++ % slices * length;
        share.end = share.begin + length;
    }
    tally->sum += own->isa->run(own, share);
}

void sb_cpu_stream_check(const void *job, size_t worker, size_t workers)
{
    const struct sb_stream_job own = *(const struct sb_stream_job *)job;
    struct sb_share share = share_of(&own, worker, workers);
    struct sb_kernel_tally tally = own.tallies[worker];
    for (size_t i = share.begin; i < share.end; i++)
        sb_stream_check_element(&own, i, &tally);
    own.tallies[worker] = tally;
}
