#include "workloads/sharing/accessor.h"

#include <inttypes.h>

bool sb_accessor_aim(struct sb_accessor *accessor, struct sb_sides *sides,
                     const struct simrt_shared *shared, struct sb_error *error)
{
    struct sb_access_job *job = &accessor->job;
    if (!sb_sides_reach(sides, shared, job->policy, &accessor->device, &job->words, error))
        return false;
    job->count = shared->bytes / sizeof *job->words;
    job->tallies = accessor->device->tallies.data;
    return true;
}

static enum sb_kernel kernel_of(bool writes)
{
    return writes ? SB_KERNEL_ACCESS_WRITE : SB_KERNEL_ACCESS_READ;
}

/* One pass with the ordinary loads or stores of the accessor's side, on cleared tallies. */
static bool run_ordinary(const struct sb_accessor *accessor, bool writes, uint64_t key,
                         struct sb_error *error)
{
    struct sb_access_job job = accessor->job;
    const struct sb_policy_pair *ordinary = &accessor->device->backend->ordinary;
    job.policy = writes ? ordinary->store : ordinary->load;
    job.key = key;
    return sb_device_clear_tallies(accessor->device, error) &&
           sb_device_run_kernel(accessor->device, kernel_of(writes), &job, error);
}

bool sb_accessor_check_reads(struct sb_accessor *accessor, uint64_t words, struct sb_error *error)
{
    struct sb_kernel_tally total;
    if (!sb_device_total_tallies(accessor->device, &total, error))
        return false;
    if (total.mismatched)
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "a word is not what was written");
    return total.compared == words ||
           SB_FAIL(error, SB_ERROR_EVIDENCE, "%" PRIu64 " words were read, not %" PRIu64,
                   total.compared, words);
}

bool sb_accessor_check_memory(struct sb_accessor *accessor, struct sb_error *error)
{
    return run_ordinary(accessor, false, accessor->job.key, error) &&
           sb_accessor_check_reads(accessor, accessor->job.count, error);
}

/* With another key, every word differs from what a writer is to leave. */
static bool reset(void *context, struct sb_error *error)
{
    const struct sb_accessor *accessor = context;
    return run_ordinary(accessor, true, accessor->writes ? ~accessor->job.key : accessor->job.key,
                        error);
}

static bool verify(void *context, uint64_t passes, struct sb_error *error)
{
    struct sb_accessor *accessor = context;
    return accessor->writes
               ? sb_accessor_check_memory(accessor, error)
               : sb_accessor_check_reads(accessor, passes * accessor->job.count, error);
}

static bool corrupt(void *context, struct sb_error *error)
{
    const struct sb_accessor *accessor = context;
    const struct sb_access_job *job = &accessor->job;
    const uint64_t wrong = sb_access_word(job->key, job->count - 1) ^ 1;
    const struct simrt_buffer last = {.data = job->words + job->count - 1,
                                      .bytes = sizeof wrong,
                                      .engine = accessor->device->engine};
    return simrt_buffer_upload(&last, 0, &wrong, sizeof wrong, &accessor->device->fault) ||
           sb_device_fail(accessor->device, error);
}

struct sb_trial sb_accessor_trial(struct sb_accessor *accessor)
{
    return (struct sb_trial){
        .pass = sb_device_task(accessor->device, kernel_of(accessor->writes), &accessor->job),
        .context = accessor,
        .reset = reset,
        .verify = verify,
        .corrupt = corrupt,
    };
}
