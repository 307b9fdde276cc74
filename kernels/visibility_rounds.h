/* The rounds of visibility.h, written once for a CPU thread and for all threads of a GPU block.
 * Define these first. Those that answer yes or no give all threads of a lane the same answer.
 *
 *   LANE                   the qualifiers of a function
 *   now_ns()
 *   has_passed(ns)         whether that time has come
 *   are_raised(job, value) whether each flag of the other side has reached the value
 *   raise_flag(job, value) after all that the lane did before
 *   words_match(job, key), write_words(job, key), for the lane's part */
#include "kernels/visibility.h"

#define FINISHED UINT32_MAX

/* The last look comes after the time is up, so that a lane which was set aside misses nothing. */
LANE bool await_flags(const struct sb_visibility_job *job, uint32_t value)
{
    uint64_t limit_ns = now_ns() + job->patience_ns;
    for (bool is_last = false; !are_raised(job, value); is_last = has_passed(limit_ns))
        if (is_last)
            return false;
    return true;
}

/* The same holds for the last read. */
LANE bool await_words(const struct sb_visibility_job *job, uint64_t key,
                      struct sb_visibility_lane *report)
{
    uint64_t start_ns = now_ns();
    if (words_match(job, key))
        return true;
    for (bool is_last = false; !is_last;) {
        is_last = has_passed(start_ns + job->budget_ns);
        if (!words_match(job, key))
            continue;
        uint64_t taken_ns = now_ns() - start_ns;
        report->late_rounds++;
        if (taken_ns > report->longest_ns)
            report->longest_ns = taken_ns;
        return true;
    }
    return false;
}

LANE enum sb_lane_end read_rounds(const struct sb_visibility_job *job,
                                  struct sb_visibility_lane *report)
{
    for (uint32_t round = 1; round <= job->rounds; report->rounds = round++) {
        if (!words_match(job, sb_visibility_key(job->seed, round - 1)))
            return SB_LANE_UNPRIMED;
        raise_flag(job, round);
        if (!await_flags(job, round))
            return SB_LANE_ALONE;
        if (!await_words(job, sb_visibility_key(job->seed, round), report))
            return SB_LANE_STALE;
    }
    return SB_LANE_DONE;
}

/* It outstays the reader, because the end of a kernel would flush its stores. */
LANE enum sb_lane_end write_rounds(const struct sb_visibility_job *job)
{
    for (uint32_t round = 1; round <= job->rounds; round++) {
        if (!await_flags(job, round))
            return SB_LANE_ALONE;
        write_words(job, sb_visibility_key(job->seed, round));
        raise_flag(job, round);
    }
    return await_flags(job, FINISHED) ? SB_LANE_DONE : SB_LANE_ALONE;
}

/* One thread of the lane passes `lane`, and the others NULL. */
LANE void run_lane(const struct sb_visibility_job *job, SB_GLOBAL struct sb_visibility_lane *lane)
{
    struct sb_visibility_lane report = {0, 0, 0, 0, 0, 0, {0}};
    enum sb_lane_end end = job->writes ? write_rounds(job) : read_rounds(job, &report);
    /* A writer that gave up must not look like one that wrote. */
    if (!job->writes)
        raise_flag(job, FINISHED);
    if (!lane)
        return;
    lane->end = end;
    lane->rounds = report.rounds;
    lane->late_rounds = report.late_rounds;
    lane->longest_ns = report.longest_ns;
}
