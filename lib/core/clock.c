#include "core/clock.h"

#include <math.h>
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

double sb_clock_thread_s(void)
{
    return read_clock_s(CLOCK_THREAD_CPUTIME_ID);
}

double sb_clock_cpu_of_s(int pid)
{
    clockid_t clock;
    struct timespec used;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0
               ? (double)used.tv_sec + (double)used.tv_nsec / 1e9
               : NAN;
}

void sb_clock_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
    nanosleep(&span, NULL);
}

double sb_clock_unix_s(void)
{
    return read_clock_s(CLOCK_REALTIME);
}

double sb_clock_booted_s(void)
{
    return sb_clock_unix_s() - read_clock_s(CLOCK_BOOTTIME);
}

struct sb_timestamp sb_clock_format(double unix_s)
{
    struct sb_timestamp stamp;
    struct tm utc = {0};
    time_t whole = (time_t)unix_s;
    gmtime_r(&whole, &utc);
    size_t used = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(stamp.text + used, sizeof stamp.text - used, ".%03dZ",
             (int)((unix_s - (double)whole) * 1000));
    return stamp;
}

struct sb_timestamp sb_clock_timestamp(void)
{
    return sb_clock_format(sb_clock_unix_s());
}

double sb_clock_parse(const char *timestamp)
{
    struct tm parts = {0};
    return strptime(timestamp, "%Y-%m-%dT%H:%M:%S", &parts) ? (double)timegm(&parts) : NAN;
}
