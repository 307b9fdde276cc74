/* The sampled blocks that are alive, their sums by stack, and the log of those sums. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "soak/tracing/injected/injected.h"

enum {
    MOST_BLOCKS = 1 << 15,
    MOST_SITES = 1 << 14,
    MOST_PROBES = 64,
    UNIT_BYTES = 256,
    MS = 1000000, /* in nanoseconds */
    /* The mean gap between samples doubles with the blocks that are held, and with the time that
     * sampling has taken beyond its share. */
    LEAST_GAP_BYTES = 4096,
    BLOCKS_A_DOUBLING = 2048,
    DEBT_A_DOUBLING_NS = 100 * MS,
    MOST_DOUBLINGS = 16,
    TIME_SHARE = 128, /* one part in so many of the processor time and the wall time together */
    LEAST_PERIOD_NS = 100 * MS,
    REPORTS_A_LIFE = 64,
};

SB_THREAD_LOCAL size_t sb_bytes_to_sample;
_Atomic uint64_t sb_sampled_hashes[(1 << 16) / 64];

static SB_THREAD_LOCAL uint64_t random_state;
static SB_THREAD_LOCAL bool is_inside;
static SB_THREAD_LOCAL size_t held_back; /* of sb_bytes_to_sample, to see every allocation */
static _Atomic int64_t first_report_ns;  /* zero once it is past */
static _Atomic size_t mean_gap = LEAST_GAP_BYTES;
static _Atomic pid_t lock_holder;
static char folder[256]; /* empty while nothing is to be sampled */

/* Number zero ends a chain. */
static struct block {
    const void *_Atomic address;
    uint32_t units;
    uint16_t site;
    _Atomic uint16_t next;
} blocks[MOST_BLOCKS];
static _Atomic uint16_t chains[1 << 16]; /* by hash */
static uint16_t block_count, blocks_used, first_spare;

static struct site {
    uint32_t id, units, logged_units;
    bool is_named; /* the log has its stack */
} sites[MOST_SITES];

static struct {
    pid_t pid;
    int64_t born_ns, due_ns, sampled_ns, debt_ns;
    bool has_log;
} self;

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* A fork takes the lock from a thread that did not come along: a handler before it could deadlock
 * with the program's own. Calls go through `syscall`, at which no thread can be cancelled. */
static pid_t lock(void)
{
    pid_t pid = getpid();
    while (atomic_exchange(&lock_holder, pid) == pid)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000}, NULL);
    return pid;
}

static void unlock(void)
{
    atomic_store_explicit(&lock_holder, 0, memory_order_release);
}

static void put(long log, const char *text, size_t length)
{
    syscall(SYS_write, log, text, length);
}

/* Only whole words, since a part of a secret would not be masked. */
static void put_command(long log)
{
    char line[160] = "command ";
    size_t start = strlen(line);
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    long got = syscall(SYS_read, file, line + start, sizeof line - start);
    size_t length = start + (size_t)(got > 0 ? got : 0);
    syscall(SYS_close, file);
    while (length > start && (line[length - 1] || !line[length - 2]))
        length--;
    for (size_t i = start; i < length; i++)
        line[i] = (char)(line[i] && line[i] != '\n' ? line[i] : ' ');
    put(log, line, length - (length > start));
    put(log, "\n", 1);
}

/* Negative if it fails. Under a limit on the size of files, a write could kill the process. */
static long open_log(void)
{
    char path[sizeof folder + 48];
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < 1 << 30)
        return -1;
    snprintf(path, sizeof path, "%s/%d-%lld.log", folder, self.pid, (long long)self.born_ns / MS);
    long log = syscall(SYS_openat, AT_FDCWD, path,
                       O_WRONLY | O_APPEND | O_CLOEXEC | (self.has_log ? 0 : O_CREAT), 0600);
    if (log >= 0 && !self.has_log) {
        self.has_log = true;
        syscall(SYS_fchmod, log, 0666); /* it may change its user */
        put_command(log);
        /* Pages that were first written one by one would look like a leak. */
        for (size_t i = 0; i < sizeof chains / sizeof *chains; i += 1024)
            chains[i] = chains[i];
        for (size_t i = 0; i < MOST_SITES; i++)
            *(volatile bool *)&sites[i].is_named = false, sites[i].logged_units = 0;
    }
    return log;
}

static void report(int64_t at_ns)
{
    static char text[4096];
    int64_t period_ns = (at_ns - self.born_ns) / REPORTS_A_LIFE;
    self.due_ns = at_ns + (period_ns > LEAST_PERIOD_NS ? period_ns : LEAST_PERIOD_NS);
    long log = open_log();
    if (log < 0)
        return;
    size_t length = (size_t)sprintf(text, "time %lld\n", (long long)at_ns / MS);
    for (struct site *site = sites; site < sites + MOST_SITES; site++) {
        if (site->units == site->logged_units)
            continue;
        site->logged_units = site->units;
        length += (size_t)sprintf(text + length, "holds %u %llu\n", site->id,
                                  (unsigned long long)site->units * UNIT_BYTES);
        if (length > sizeof text - 64)
            put(log, text, length), length = 0;
    }
    put(log, text, length);
    syscall(SYS_close, log);
}

/* No stack is kept: a site that grows is sampled again after a report, and is named then. */
static void name_site(struct site *site, const struct sb_stack *stack)
{
    static char line[sizeof stack->text + 32];
    long log = open_log();
    if (log < 0)
        return;
    site->is_named = true;
    put(log, line, (size_t)sprintf(line, "stack %u%s\n", site->id, stack->text));
    syscall(SYS_close, log);
}

/* NULL if there is no room. */
static struct site *site_of(const struct sb_stack *stack)
{
    struct site *spare = NULL;
    uint32_t id = 2166136261; /* FNV-1a */
    for (size_t i = 0; i < stack->length; i++)
        id = (id ^ (uint8_t)stack->text[i]) * 16777619;
    for (uint32_t i = 0; i < MOST_PROBES; i++) {
        struct site *site = &sites[(id + i) % MOST_SITES];
        if (site->id == id)
            return site;
        spare = spare || site->units || site->logged_units ? spare : site;
    }
    if (spare)
        *spare = (struct site){.id = id};
    return spare;
}

static _Atomic uint16_t *chain_of(const void *address)
{
    return &chains[sb_hash_of(address)];
}

static void publish_chain(const void *address)
{
    uint16_t hash = sb_hash_of(address);
    uint64_t bit = UINT64_C(1) << hash % 64, word = sb_sampled_hashes[hash / 64];
    sb_sampled_hashes[hash / 64] = chains[hash] ? word | bit : word & ~bit;
}

static void remove_block(const void *address)
{
    _Atomic uint16_t *link = chain_of(address);
    while (*link && blocks[*link].address != address)
        link = &blocks[*link].next;
    uint16_t number = *link;
    if (!number)
        return;
    *link = blocks[number].next;
    publish_chain(address);
    sites[blocks[number].site].units -= blocks[number].units;
    blocks[number].next = first_spare;
    first_spare = number;
    block_count--;
}

static void add_block(const void *address, size_t bytes, const struct sb_stack *stack)
{
    remove_block(address); /* Python's realloc and the one below it may both sample it */
    struct site *site = site_of(stack);
    if (!site || (!first_spare && blocks_used == MOST_BLOCKS - 1))
        return;
    uint16_t number = first_spare ? first_spare : ++blocks_used;
    struct block *block = &blocks[number];
    first_spare = block->next;
    block->address = address;
    block->site = (uint16_t)(site - sites);
    site->units += block->units = (uint32_t)(bytes / UNIT_BYTES);
    block->next = *chain_of(address);
    *chain_of(address) = number;
    publish_chain(address);
    block_count++;
    if (self.has_log && site->logged_units && !site->is_named)
        name_site(site, stack);
}

void sb_samples_drop(const void *block)
{
    /* Most that come here only share a chain with one sample. */
    uint16_t first = *chain_of(block);
    if (is_inside ||
        (blocks[first].address != block && !blocks[first].next && *chain_of(block) == first))
        return;
    int saved = errno;
    is_inside = true;
    lock();
    remove_block(block);
    unlock();
    is_inside = false;
    errno = saved;
}

/* From half the mean to one and a half times it. */
static size_t draw_gap(void)
{
    size_t mean = mean_gap;
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return mean / 2 + (size_t)(random_state >> 32) % mean;
}

/* A large block stands for itself, and a small one for the gap after each sample that is in it. */
static size_t weigh(size_t size)
{
    size_t bytes = 0;
    if (!random_state) {
        random_state = (uint64_t)clock_ns(CLOCK_MONOTONIC);
        sb_bytes_to_sample = draw_gap() / 2;
    }
    if (size >= 2 * mean_gap)
        return size;
    while (sb_bytes_to_sample + bytes <= size)
        bytes += draw_gap();
    sb_bytes_to_sample += bytes - size;
    return bytes;
}

/* The sample began and ended at those processor times of this thread. */
static void set_gap(int64_t at_ns, int64_t from_cpu_ns, int64_t to_cpu_ns)
{
    static SB_THREAD_LOCAL int64_t last_cpu_ns;
    int64_t worked_ns = from_cpu_ns > last_cpu_ns ? from_cpu_ns - last_cpu_ns : 0;
    last_cpu_ns = to_cpu_ns;
    self.debt_ns += TIME_SHARE * (to_cpu_ns - from_cpu_ns) - worked_ns - (at_ns - self.sampled_ns);
    self.debt_ns = self.debt_ns > 0 ? self.debt_ns : 0;
    self.sampled_ns = at_ns;
    int64_t for_time = self.debt_ns / DEBT_A_DOUBLING_NS,
            for_room = block_count / BLOCKS_A_DOUBLING;
    int64_t doublings = for_time > for_room ? for_time : for_room;
    mean_gap = (size_t)LEAST_GAP_BYTES << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
}

/* A fork goes on from its parent's samples, in a log of its own. */
static void be_born(pid_t pid, int64_t at_ns)
{
    self.pid = pid;
    self.born_ns = at_ns;
    self.due_ns = at_ns + LEAST_PERIOD_NS;
    self.has_log = false;
}

static void hold_back(void)
{
    held_back += sb_bytes_to_sample;
    sb_bytes_to_sample = 0;
}

/* The first report takes the tables' memory. If it waited for a sample, that could come so late in
 * the run as to look like a leak. A brief process makes none. */
static void await_first_report(void)
{
    first_report_ns = clock_ns(CLOCK_MONOTONIC) + LEAST_PERIOD_NS;
    hold_back();
}

static void note_fork(void)
{
    sb_stack_note_fork();
    await_first_report();
}

void sb_samples_take(void *block, size_t size)
{
    if (!*folder || !block || is_inside)
        return;
    sb_bytes_to_sample += held_back;
    held_back = 0;
    size_t bytes = weigh(size);
    bool is_due = first_report_ns && clock_ns(CLOCK_MONOTONIC_COARSE) >= first_report_ns;
    if (is_due)
        first_report_ns = 0;
    else if (first_report_ns)
        hold_back();
    if (!bytes && !is_due)
        return;
    int saved = errno;
    if (!sb_stack_can_be_taken()) {
        if (is_due)
            sb_samples_start("it was forked while another thread was being sampled");
        errno = saved;
        return;
    }
    struct sb_stack stack;
    is_inside = true;
    int64_t from_ns = clock_ns(CLOCK_MONOTONIC), from_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sb_stack_take(&stack);
    /* Not under the lock, since the kernel often preempts a thread that asks for this. */
    int64_t to_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_t pid = lock();
    if (pid != self.pid)
        be_born(pid, from_ns);
    add_block(block, bytes, &stack);
    set_gap(from_ns, from_cpu_ns, to_cpu_ns);
    if (is_due || from_ns >= self.due_ns)
        report(from_ns);
    unlock();
    is_inside = false;
    errno = saved;
}

void sb_samples_start(const char *why_not)
{
    Dl_info own;
    const char *slash = dladdr(folder, &own) ? strrchr(own.dli_fname, '/') : NULL;
    if (!slash)
        return;
    is_inside = true;
    be_born(lock(), clock_ns(CLOCK_MONOTONIC));
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - own.dli_fname), own.dli_fname);
    long log = why_not ? open_log() : -1;
    if (log >= 0) {
        char line[128];
        put(log, line, (size_t)sprintf(line, "untraced %s\n", why_not));
        syscall(SYS_close, log);
    }
    if (why_not)
        *folder = '\0';
    else
        pthread_atfork(NULL, NULL, note_fork);
    await_first_report();
    unlock();
    is_inside = false;
}
