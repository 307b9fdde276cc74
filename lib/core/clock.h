/* Time. */
#ifndef SB_CORE_CLOCK_H
#define SB_CORE_CLOCK_H

/* Seconds on a clock that never steps; only differences mean anything. */
double sb_clock_now_s(void);

/* The processor time that this process has used. */
double sb_clock_cpu_s(void);
/* That of the calling thread alone. */
double sb_clock_thread_s(void);
/* That of another process, finer than the ticks of its stat file. NaN if it is not known. */
double sb_clock_cpu_of_s(int pid);

/* Sleeps for that long, or until a signal is handled. */
void sb_clock_sleep(double seconds);

/* The time of day in UTC, as 2026-01-31T09:30:00.250Z. */
struct sb_timestamp {
    char text[40];
};
struct sb_timestamp sb_clock_timestamp(void);

/* The same in seconds since 1970, and between the two forms. Other text gives NaN. */
double sb_clock_unix_s(void);
struct sb_timestamp sb_clock_format(double unix_s);
double sb_clock_parse(const char *timestamp);

/* When this host started, in seconds since 1970. */
double sb_clock_booted_s(void);

#endif
