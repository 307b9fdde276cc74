/* Sleeping until a word changes. */
#ifndef SIMRT_FUTEX_H
#define SIMRT_FUTEX_H

#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Returns at once unless it still is `seen`, and may return early. */
static inline void simrt_bell_wait(_Atomic uint32_t *bell, uint32_t seen, double timeout_s)
{
    double seconds = fmin(timeout_s, 3600);
    struct timespec span = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    syscall(SYS_futex, bell, FUTEX_WAIT, seen, &span, NULL, 0);
}

/* Changes it, and wakes all who wait, in any process. */
static inline void simrt_bell_ring(_Atomic uint32_t *bell)
{
    atomic_fetch_add(bell, 1);
    syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

#endif
