#include "host/host_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/clock.h"
#include "host/sysfs.h"

#define PROBE_INTERVAL_S 1.0
/* A command that lost its CPU at least this often was sharing it. */
#define SHARED_TURN_S 0.02
/* Where its wait is only inferred, it is taken for at most this many times its CPU time. */
#define MOST_RIVALS 10

enum {
    PROBE_ROUNDS = 30000,
    PROBE_PAGES = 32,
    LEAST_DISK_BYTES = 256 << 10,
};

/* Independent chains keep a core's units full, so a thread that shares the core slows them. */
static void compute(void)
{
    uint64_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
    for (uint64_t i = 0; i < PROBE_ROUNDS; i++) {
        a += (a << 3) ^ i;
        b ^= (b >> 5) ^ i;
        c += (c >> 2) ^ i;
        d ^= (d << 7) ^ i;
        e += (e >> 1) ^ i;
        f += (f << 2) ^ i;
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
    }
}

/* Fresh pages take the kernel, the caches and the memory. */
static void touch_pages(void)
{
    size_t page = (size_t)getpagesize();
    char *pages =
        mmap(NULL, PROBE_PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return;
    for (size_t i = 0; i < PROBE_PAGES; i++)
        ((volatile char *)pages)[i * page] = 1;
    munmap(pages, PROBE_PAGES * page);
}

/* Returns the logarithm of its CPU time. */
static double probe(void)
{
    double started_s = sb_clock_cpu_s();
    compute();
    touch_pages();
    return log(sb_clock_cpu_s() - started_s);
}

/* One CPU of a virtual machine may be far slower than the next, so it matters which is asked. */
static double probe_on(int cpu)
{
    cpu_set_t allowed;
    bool has_moved = sched_getaffinity(0, sizeof allowed, &allowed) == 0 && cpu >= 0 &&
                     CPU_ISSET((size_t)cpu, &allowed) && sb_run_only_on(cpu);
    double result = probe();
    if (has_moved)
        sched_setaffinity(0, sizeof allowed, &allowed);
    return result;
}

static double number_after(const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : NULL;
    return at ? strtod(at + strlen(label), NULL) : NAN;
}

/* A line of /proc/stat, after its name. */
static double read_busy_s(char *at, double *steal_s)
{
    enum {
        IDLE = 3,
        IOWAIT = 4,
        STEAL = 7,
    };
    double busy = 0, ticks = (double)sysconf(_SC_CLK_TCK);
    for (int field = 0; field < STEAL; field++) {
        double count = (double)strtoull(at, &at, 10);
        busy += field == IDLE || field == IOWAIT ? 0 : count;
    }
    *steal_s = (double)strtoull(at, NULL, 10) / ticks;
    return busy / ticks;
}

static void read_totals(struct sb_host_totals *totals)
{
    struct sb_arena arena = {0};
    const char *stat = sb_sysfs_read(&arena, "/proc/stat");
    const char *memory = sb_sysfs_read(&arena, "/proc/vmstat");
    *totals = (struct sb_host_totals){
        .busy_s = NAN,
        .steal_s = NAN,
        .pressure_s = number_after(sb_sysfs_read(&arena, "/proc/pressure/cpu"), "total=") / 1e6,
        .disk_bytes =
            1024 * (number_after(memory, "\npgpgin ") + number_after(memory, "\npgpgout "))};
    char *at = stat ? strchr(stat, ' ') : NULL;
    if (at)
        totals->busy_s = read_busy_s(at, &totals->steal_s);
    for (double unused; at && (at = strstr(at, "\ncpu")) != NULL;) {
        unsigned long cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        if (cpu < SB_COUNT(totals->cpus_busy_s))
            totals->cpus_busy_s[cpu] = read_busy_s(at, &unused);
    }
    sb_arena_release(&arena);
}

void sb_host_watch_start(struct sb_host_watch *watch)
{
    *watch = (struct sb_host_watch){.next_probe_s = sb_clock_now_s() + PROBE_INTERVAL_S};
    read_totals(&watch->before);
}

void sb_host_watch_follow(struct sb_host_watch *watch)
{
    if (sb_clock_now_s() < watch->next_probe_s)
        return;
    watch->probe_logs += probe();
    watch->probe_count++;
    watch->next_probe_s = sb_clock_now_s() + PROBE_INTERVAL_S;
}

/* Where its first thread ended; or if others did the work, the CPU that was busiest. */
static int find_working_cpu(const struct sb_process_result *result,
                            const struct sb_host_totals *before, const struct sb_host_totals *now)
{
    int found = result->delays.last_cpu - 1;
    double cpu_s = result->user_s + result->system_s, most_s = 0;
    for (int cpu = 0; result->delays.first_ran_s < cpu_s / 2 && cpu < CPU_SETSIZE; cpu++) {
        double busy_s = now->cpus_busy_s[cpu] - before->cpus_busy_s[cpu];
        found = busy_s > most_s ? cpu : found;
        most_s = fmax(most_s, busy_s);
    }
    return found;
}

/* The kernel tells the wait of a command's first thread. If others did the work, it is inferred.
 * Only the time that other programs ran counts, so a command cannot excuse itself by its own
 * threads. */
static double estimate_cpu_wait(const struct sb_process_result *result,
                                const struct sb_host_totals *used)
{
    const struct sb_process_delays *delays = &result->delays;
    double cpu_s = result->user_s + result->system_s;
    double wait_s = delays->first_waited_s * cpu_s / delays->first_ran_s;
    if (!(delays->first_ran_s > cpu_s / 2)) {
        bool has_shared = (double)delays->preemptions * SHARED_TURN_S >= cpu_s;
        wait_s = fmax(used->pressure_s, has_shared ? result->duration_s - cpu_s : 0);
        wait_s = fmax(delays->first_waited_s, fmin(wait_s, MOST_RIVALS * cpu_s));
    }
    double others_s = used->busy_s - cpu_s + 2 / (double)sysconf(_SC_CLK_TCK);
    return fmax(fmin(fmin(wait_s, others_s), result->duration_s), 0);
}

struct sb_host_state sb_host_watch_finish(struct sb_host_watch *watch,
                                          const struct sb_process_result *result)
{
    const struct sb_host_totals *before = &watch->before;
    struct sb_host_totals now;
    read_totals(&now);
    double last = probe_on(find_working_cpu(result, before, &now));
    double meanwhile = watch->probe_count > 0 ? watch->probe_logs / watch->probe_count : last;
    struct sb_host_totals used = {now.busy_s - before->busy_s, now.steal_s - before->steal_s,
                                  now.pressure_s - before->pressure_s,
                                  .disk_bytes = now.disk_bytes - before->disk_bytes};
    double running_s = fmin(result->user_s + result->system_s, result->duration_s);
    double own_bytes = (double)result->delays.disk_bytes;
    struct sb_host_state state = {.probe_s = exp((last + meanwhile) / 2),
                                  .cpu_wait_s = estimate_cpu_wait(result, &used),
                                  .steal_s =
                                      used.steal_s * running_s / fmax(used.busy_s, running_s)};
    /* If it shared the disks, any of its idle time may have been spent on that. */
    if (own_bytes > 0 && used.disk_bytes - own_bytes > fmax(own_bytes, LEAST_DISK_BYTES))
        state.disk_wait_s = fmax(result->duration_s - running_s - state.cpu_wait_s, 0);
    return state;
}

static const struct {
    const char *key;
    size_t offset;
    double steps; /* in a second */
} fields[] = {{"probe_s", offsetof(struct sb_host_state, probe_s), 1e9},
              {"cpu_wait_s", offsetof(struct sb_host_state, cpu_wait_s), 1e6},
              {"steal_s", offsetof(struct sb_host_state, steal_s), 1e6},
              {"disk_wait_s", offsetof(struct sb_host_state, disk_wait_s), 1e6}};

void sb_host_state_write(cJSON *record, const struct sb_host_state *state)
{
    cJSON *object = sb_json_add_object(record, "host_state");
    for (size_t i = 0; i < SB_COUNT(fields); i++) {
        const double *value = (const void *)((const char *)state + fields[i].offset);
        sb_json_add_number(object, fields[i].key,
                           round(*value * fields[i].steps) / fields[i].steps);
    }
}

struct sb_host_state sb_host_state_read(const cJSON *record)
{
    struct sb_host_state state;
    for (size_t i = 0; i < SB_COUNT(fields); i++)
        *(double *)(void *)((char *)&state + fields[i].offset) =
            sb_json_get_number(sb_json_get(record, "host_state"), fields[i].key);
    return state;
}
