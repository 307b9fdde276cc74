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

static void probe(struct sb_host_watch *watch)
{
    double started_s = sb_clock_cpu_s();
    compute();
    touch_pages();
    watch->probe_logs += log(sb_clock_cpu_s() - started_s);
    watch->probe_count++;
    watch->next_probe_s = sb_clock_now_s() + PROBE_INTERVAL_S;
}

static double number_after(const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : NULL;
    return at ? strtod(at + strlen(label), NULL) : NAN;
}

static struct sb_host_totals read_totals(void)
{
    enum {
        IDLE = 3,
        IOWAIT = 4,
        STEAL = 7,
    };
    struct sb_arena arena = {0};
    const char *stat = sb_sysfs_read(&arena, "/proc/stat");
    const char *memory = sb_sysfs_read(&arena, "/proc/vmstat");
    struct sb_host_totals totals = {
        .busy_s = stat ? 0 : NAN,
        .steal_s = NAN,
        .pressure_s = number_after(sb_sysfs_read(&arena, "/proc/pressure/cpu"), "total=") / 1e6,
        .disk_bytes =
            1024 * (number_after(memory, "\npgpgin ") + number_after(memory, "\npgpgout "))};
    char *at = stat ? strchr(stat, ' ') : NULL;
    for (int field = 0; at && field <= STEAL; field++) {
        double seconds = strtod(at, &at) / (double)sysconf(_SC_CLK_TCK);
        if (field == STEAL)
            totals.steal_s = seconds;
        else if (field != IDLE && field != IOWAIT)
            totals.busy_s += seconds;
    }
    sb_arena_release(&arena);
    return totals;
}

void sb_host_watch_start(struct sb_host_watch *watch)
{
    *watch = (struct sb_host_watch){.before = read_totals()};
    probe(watch);
}

void sb_host_watch_follow(struct sb_host_watch *watch)
{
    if (sb_clock_now_s() >= watch->next_probe_s)
        probe(watch);
}

double sb_host_watch_probe_s(const struct sb_host_watch *watch)
{
    return exp(watch->probe_logs / watch->probe_count);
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
    probe(watch);
    struct sb_host_totals before = watch->before, now = read_totals();
    struct sb_host_totals used = {now.busy_s - before.busy_s, now.steal_s - before.steal_s,
                                  now.pressure_s - before.pressure_s,
                                  now.disk_bytes - before.disk_bytes};
    double running_s = fmin(result->user_s + result->system_s, result->duration_s);
    double own_bytes = (double)result->delays.disk_bytes;
    struct sb_host_state state = {.probe_s = sb_host_watch_probe_s(watch),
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
