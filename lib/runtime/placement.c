/* A mark is a shared lock on one byte of a folder that every process can read. The byte's number
 * holds the CPU, the process, whether the engine reserves CPUs, and the descriptor. So nothing is
 * written, nobody needs a permission, and the marks of a process end with it. */
#include "runtime/placement.h"

#include <errno.h>
#include <fcntl.h>
#include <hwloc.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/clock.h"
#include "runtime/engine.h"

#define MARKED_FOLDER "/sys/devices/system/cpu"
#define TURN_PAUSE_S 0.001

#define PROCESS_BYTES ((off_t)1 << 24)
#define RESERVING_AT (PROCESS_BYTES / 2)
#define CPU_BYTES (PROCESS_BYTES << 22) /* Linux has at most 2^22 process ids */

enum {
    TURN_TRIES = 500,
    /* In engines of other processes: what one of this process counts for. */
    OWN_WEIGHT = 1 << 16,
};

static off_t first_own_byte(unsigned cpu)
{
    return cpu * CPU_BYTES + getpid() * PROCESS_BYTES;
}

/* The kernel names any one of those in a range. */
static unsigned count_marks(int descriptor, off_t begin, off_t end)
{
    struct flock mark = {.l_type = F_WRLCK, .l_start = begin, .l_len = end - begin};
    if (begin >= end || fcntl(descriptor, F_OFD_GETLK, &mark) != 0 || mark.l_type == F_UNLCK)
        return 0;
    return 1 + count_marks(descriptor, begin, mark.l_start) +
           (mark.l_len ? count_marks(descriptor, mark.l_start + mark.l_len, end) : 0);
}

/* Other processes do not share a made-up machine. */
static unsigned use_of(int descriptor, const struct sb_topology *topology, unsigned cpu)
{
    off_t own = first_own_byte(cpu);
    unsigned use = OWN_WEIGHT * count_marks(descriptor, own, own + PROCESS_BYTES);
    if (hwloc_topology_is_thissystem(topology->hwloc))
        use += count_marks(descriptor, cpu * CPU_BYTES, (cpu + 1) * CPU_BYTES);
    return use;
}

/* Processes that start together must see each other's marks. One that was stopped in its turn
 * holds up nobody for long. */
static void await_turn(int descriptor)
{
    for (int tries = 0;
         tries < TURN_TRIES && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         tries++)
        sb_clock_sleep(TURN_PAUSE_S);
}

/* Of equally used CPUs, the topology's earlier one goes first. */
static bool is_among_least(const unsigned *uses, size_t total, size_t index, size_t count)
{
    size_t ahead = 0;
    for (size_t i = 0; i < total; i++)
        ahead += uses[i] < uses[index] || (uses[i] == uses[index] && i < index);
    return ahead < count;
}

/* The reserved CPUs are those of this process's engines that reserve none, and then the first. They
 * count as used most. `scratch` is as long as `uses`. */
static void count_uses(int descriptor, const struct sb_topology *topology,
                       const struct simrt_engine_options *options, unsigned *uses,
                       unsigned *scratch)
{
    const size_t total = topology->cpu_count;
    const bool looks = !options->fixed_cpus;
    for (size_t i = 0; looks && options->reserved_cpus && i < total; i++) {
        const off_t own = first_own_byte(topology->cpus[i]);
        scratch[i] = !count_marks(descriptor, own, own + RESERVING_AT);
    }
    for (size_t i = 0; i < total; i++)
        if (is_among_least(scratch, total, i, options->reserved_cpus))
            uses[i] = UINT_MAX;
        else if (looks)
            uses[i] = use_of(descriptor, topology, topology->cpus[i]);
}

bool simrt_placement_take(struct simrt_placement *placement, const struct sb_topology *topology,
                          const struct simrt_engine_options *options, size_t count,
                          struct simrt_error *error)
{
    const size_t total = topology->cpu_count;
    const unsigned *cpus = topology->cpus;
    placement->cpus = simrt_allocate(2 * (count + total) * sizeof *cpus, "a list of CPUs", error);
    if (!placement->cpus)
        return false;
    placement->kinds = placement->cpus + count;
    unsigned *uses = placement->kinds + count;
    const int descriptor = placement->descriptor = open(MARKED_FOLDER, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno != ENOENT && errno != EACCES && errno != EPERM)
        return SIMRT_FAIL(error, errno == ENOMEM ? SIMRT_NO_MEMORY : SIMRT_FAULT,
                          "cannot open %s: %s", MARKED_FOLDER, strerror(errno));

    if (!options->fixed_cpus && count < total)
        await_turn(descriptor);
    if (count < total)
        count_uses(descriptor, topology, options, uses, uses + total);
    const off_t mark_at = (options->reserved_cpus ? RESERVING_AT : 0) + descriptor;
    for (size_t i = 0, taken = 0; taken < count; i++) {
        if (!is_among_least(uses, total, i, count))
            continue;
        placement->cpus[taken] = cpus[i];
        placement->kinds[taken++] = topology->kinds[i];
        fcntl(descriptor, F_OFD_SETLK,
              &(struct flock){
                  .l_type = F_RDLCK, .l_start = first_own_byte(cpus[i]) + mark_at, .l_len = 1});
    }
    flock(descriptor, LOCK_UN);
    return true;
}

void simrt_placement_release(struct simrt_placement *placement)
{
    if (placement->cpus && placement->descriptor >= 0) {
        /* A forked child's copy of the descriptor would keep them. */
        fcntl(placement->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(placement->descriptor);
    }
    free(placement->cpus);
    *placement = (struct simrt_placement){0};
}
