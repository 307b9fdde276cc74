#include "kernels/transfer.h"

#include "kernels/cpu/share.h"

struct sb_progression sb_churn_reference(const struct sb_churn_job *job)
{
    struct sb_progression words = job->input;
    uint64_t factor = SB_CHURN_FACTOR, increment = SB_CHURN_INCREMENT;
    for (uint64_t rounds = job->rounds; rounds; rounds /= 2) {
        if (rounds % 2)
            words = (struct sb_progression){words.first * factor + increment, words.step * factor};
        increment += increment * factor;
        factor *= factor;
    }
    return words;
}

void sb_cpu_churn(const void *job, size_t worker, size_t workers)
{
    const struct sb_churn_job own = *(const struct sb_churn_job *)job;
    struct sb_share share = sb_share_of(own.count, 1, worker, workers);
    for (size_t i = share.begin; i < share.end; i++)
        own.words[i] = sb_churn_word(&own, i);
}
