#include "host/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/sysfs.h"

#define LEAST_COUNTED_SHARE 0.999

const struct sb_counter_sources sb_hardware_counters = {
    PERF_TYPE_HARDWARE,
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES},
    "/sys/class/powercap"};

static int open_attributes(struct perf_event_attr *attributes)
{
    attributes->size = sizeof *attributes;
    attributes->disabled = attributes->exclude_kernel = attributes->exclude_hv = 1;
    long fd = syscall(SYS_perf_event_open, attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd > 0 ? (int)fd : 0;
}

/* It stays off in simbench's own processes, and comes on in each that becomes a program. */
static int open_event(uint32_t type, uint64_t event)
{
    return open_attributes(&(struct perf_event_attr){.type = type,
                                                     .config = event,
                                                     .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                                    PERF_FORMAT_TOTAL_TIME_RUNNING,
                                                     .inherit = 1,
                                                     .enable_on_exec = 1});
}

/* Where a child has inherited every event, the kernel may swap the two sets as it switches between
 * them. The child's exec would then use up our own `enable_on_exec`, and later programs would go
 * uncounted. One event that is not inherited keeps the sets apart. */
static int open_anchor(void)
{
    return open_attributes(
        &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
}

static double read_energy(int fd)
{
    char text[32] = "";
    return pread(fd, text, sizeof text - 1, 0) > 0 ? strtod(text, NULL) : NAN;
}

/* The other zones are parts of a package, or count it a second time. */
static void open_packages(struct sb_counters *counters, const char *powercap)
{
    struct sb_arena arena = {0};
    struct sb_strings zones = sb_sysfs_glob(&arena, "%s/intel-rapl:*", powercap);
    for (size_t i = 0; i < zones.count && counters->package_count < SB_MOST_PACKAGES; i++) {
        const char *zone = zones.items[i], *name = sb_sysfs_read(&arena, "%s/name", zone);
        int fd = name && sb_string_starts_with(name, "package")
                     ? open(sb_path_join(zone, "energy_uj", &arena), O_RDONLY | O_CLOEXEC)
                     : -1;
        if (fd >= 0)
            counters->packages[counters->package_count++] = (struct sb_package){
                fd, read_energy(fd),
                sb_sysfs_number(sb_sysfs_read(&arena, "%s/max_energy_range_uj", zone))};
    }
    sb_arena_release(&arena);
}

unsigned sb_counters_open(struct sb_counters *counters, const struct sb_counter_sources *sources,
                          unsigned wanted)
{
    unsigned opened = 0;
    *counters = (struct sb_counters){0};
    for (unsigned i = 0; i < SB_COUNTED_EVENTS; i++) {
        unsigned bit = SB_MEASURE_BIT(SB_INSTRUCTIONS + i);
        counters->events[i].fd = wanted & bit ? open_event(sources->type, sources->events[i]) : 0;
        opened |= counters->events[i].fd ? bit : 0;
    }
    counters->anchor_fd = opened ? open_anchor() : 0;
    if (wanted & SB_MEASURE_BIT(SB_ENERGY))
        open_packages(counters, sources->powercap);
    return opened | (counters->package_count ? SB_MEASURE_BIT(SB_ENERGY) : 0);
}

void sb_counters_follow(struct sb_counters *counters)
{
    for (size_t i = 0; i < counters->package_count; i++) {
        struct sb_package *package = &counters->packages[i];
        double now_uj = read_energy(package->fd), used_uj = now_uj - package->last_uj;
        counters->energy_uj += used_uj < 0 ? used_uj + package->range_uj : used_uj;
        package->last_uj = now_uj;
    }
}

static double take_event(struct sb_counted_event *event)
{
    struct sb_event_reading now, before = event->last;
    if (!event->fd || read(event->fd, &now, sizeof now) != sizeof now)
        return NAN;
    event->last = now;
    bool is_whole = (double)(now.running_ns - before.running_ns) >=
                    LEAST_COUNTED_SHARE * (double)(now.enabled_ns - before.enabled_ns);
    return is_whole && now.count > before.count ? (double)(now.count - before.count) : NAN;
}

void sb_counters_take(struct sb_counters *counters, double values[SB_MEASURE_COUNT])
{
    for (size_t i = 0; i < SB_COUNTED_EVENTS; i++)
        values[SB_INSTRUCTIONS + i] = take_event(&counters->events[i]);
    sb_counters_follow(counters);
    values[SB_ENERGY] = counters->energy_uj > 0 ? counters->energy_uj / 1e6 : NAN;
    counters->energy_uj = 0;
}

void sb_counters_release(struct sb_counters *counters)
{
    for (size_t i = 0; i < SB_COUNTED_EVENTS; i++)
        if (counters->events[i].fd)
            close(counters->events[i].fd);
    if (counters->anchor_fd)
        close(counters->anchor_fd);
    for (size_t i = 0; i < counters->package_count; i++)
        close(counters->packages[i].fd);
    *counters = (struct sb_counters){0};
}
