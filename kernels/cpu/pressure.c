#include "kernels/pressure.h"

#include "core/clock.h"
#include "kernels/cpu/access.h"

enum {
    STEP_WORDS = 256 * SB_ACCESS_GRAIN_WORDS, /* 1 MiB between two looks at the flag */
};

void sb_cpu_pressure(const void *job, size_t worker, size_t workers)
{
    const struct sb_pressure_job *own = job;
    const struct sb_access_job *reads = own->reads;
    struct sb_share share = sb_share_of(reads->count, SB_ACCESS_GRAIN_WORDS, worker, workers);
    struct sb_pressure_log log = {own->logs[worker].next, .start_s = sb_clock_now_s()};
    double busy_before_s = sb_clock_thread_s();
    bool right = true;
    do {
        struct sb_share step = {share.begin + log.next, share.end};
        if (step.end - step.begin > STEP_WORDS)
            step.end = step.begin + STEP_WORDS;
        right &= sb_cpu_words_match(reads->policy, reads->words, step, reads->key);
        log.words += step.end - step.begin;
        log.next = step.end == share.end ? 0 : step.end - share.begin;
    } while (!*own->stop && sb_clock_now_s() < log.start_s + own->limit_s);
    log.busy_s = sb_clock_thread_s() - busy_before_s;
    log.end_s = sb_clock_now_s();
    own->logs[worker] = log;
    reads->tallies[worker].compared += log.words;
    reads->tallies[worker].mismatched += !right;
}
