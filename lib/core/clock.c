#include "core/clock.h"

#include <stdio.h>
#include <time.h>

static double read_clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double sb_clock_now_s(void)
{
    return read_clock_s(CLOCK_MONOTONIC);
}

double sb_clock_cpu_s(void)
{
    return read_clock_s(CLOCK_PROCESS_CPUTIME_ID);
}

void sb_clock_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
    nanosleep(&span, NULL);
}

struct sb_timestamp sb_clock_timestamp(void)
{
    struct sb_timestamp stamp;
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &utc);
    size_t used = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(stamp.text + used, sizeof stamp.text - used, ".%03dZ", (int)(now.tv_nsec / 1000000));
    return stamp;
}
