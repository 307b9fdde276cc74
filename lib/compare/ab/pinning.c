#include "compare/ab/pinning.h"

#define LONE_THREAD_SHARE 0.95
/* CPU time over wall time, of several processes that take turns on a host that leaves them alone.
 */
#define LEAST_SERIAL 0.85
#define MOST_SERIAL 1.02
#define LEAST_PARALLEL 1.1
#define UNSHARED_TURN_S 0.02

enum {
    PINNED_PAIRS = 15,
};

bool sb_ran_alone(const struct sb_process_result *result)
{
    return result->delays.first_ran_s > LONE_THREAD_SHARE * (result->user_s + result->system_s);
}

void sb_pinning_note_run(struct sb_pinning *pinning, const struct sb_process_result *result)
{
    double cpu_s = result->user_s + result->system_s, busy = cpu_s / result->duration_s;
    /* On a shared CPU, a parallel command would look like a serial one. */
    bool is_unshared =
        pinning->pairs_left || (double)result->delays.preemptions <= 1 + cpu_s / UNSHARED_TURN_S;
    pinning->is_parallel |= busy > LEAST_PARALLEL;
    pinning->is_unfit |=
        !sb_ran_alone(result) && !(is_unshared && busy > LEAST_SERIAL && busy < MOST_SERIAL);
}

void sb_pinning_end_pair(struct sb_pinning *pinning)
{
    bool fits = !pinning->is_unfit && !pinning->is_parallel;
    int cpu = sched_getcpu();
    pinning->is_unfit = false;
    if (pinning->pairs_left) {
        pinning->pairs_left = fits ? pinning->pairs_left - 1 : 0;
        if (!pinning->pairs_left)
            sched_setaffinity(0, sizeof pinning->allowed, &pinning->allowed);
    } else if (fits && sched_getaffinity(0, sizeof pinning->allowed, &pinning->allowed) == 0 &&
               sb_run_only_on(cpu)) {
        pinning->pairs_left = PINNED_PAIRS;
    }
}
