/* Where host memory lands on a made-up host of two sockets, each with two nodes of two CPUs. This
 * file takes the place of the calls that would bind a thread there. */
#include <errno.h>
#include <hwloc.h>
#include <linux/mempolicy.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/topology_numa.h"
#include "runtime/cpu/cpu.h"
#include "tests/support/suite.h"

#define FOUR_NODES "pack:2 l3:2 numa:1 core:2 pu:1"

/* As masks. */
static struct thread {
    unsigned long cpus, nodes;
    int mode;
} thread, when_locked;
static bool forbids_policies;

int __wrap_hwloc_get_cpubind(hwloc_topology_t hwloc, hwloc_cpuset_t set, int flags);
int __wrap_hwloc_set_cpubind(hwloc_topology_t hwloc, hwloc_const_cpuset_t set, int flags);
int __wrap_hwloc_set_membind(hwloc_topology_t hwloc, hwloc_const_bitmap_t set,
                             hwloc_membind_policy_t policy, int flags);
long __wrap_syscall(long number, ...);
size_t __wrap_simrt_page_bytes(enum simrt_binding binding);

int __wrap_hwloc_get_cpubind(hwloc_topology_t hwloc, hwloc_cpuset_t set, int flags)
{
    (void)hwloc, (void)flags;
    return hwloc_bitmap_from_ulong(set, thread.cpus);
}

static _Thread_local bool is_the_tests;

int __wrap_hwloc_set_cpubind(hwloc_topology_t hwloc, hwloc_const_cpuset_t set, int flags)
{
    (void)hwloc, (void)flags;
    if (is_the_tests)
        thread.cpus = hwloc_bitmap_to_ulong(set);
    return 0;
}

int __wrap_hwloc_set_membind(hwloc_topology_t hwloc, hwloc_const_bitmap_t set,
                             hwloc_membind_policy_t policy, int flags)
{
    (void)hwloc;
    ck_assert(policy == HWLOC_MEMBIND_BIND && !(flags & HWLOC_MEMBIND_STRICT));
    thread.mode = MPOL_PREFERRED;
    thread.nodes = hwloc_bitmap_to_ulong(set);
    return 0;
}

long __wrap_syscall(long number, ...)
{
    va_list arguments;
    va_start(arguments, number);
    if (number == SYS_get_mempolicy) {
        *va_arg(arguments, int *) = thread.mode;
        *va_arg(arguments, unsigned long *) = thread.nodes;
    } else {
        ck_assert_int_eq(number, SYS_set_mempolicy);
        thread.mode = (int)va_arg(arguments, long);
        thread.nodes = *va_arg(arguments, unsigned long *);
    }
    va_end(arguments);
    errno = EPERM;
    return forbids_policies ? -1 : 0;
}

/* As where a small page has 64 KiB. */
size_t __wrap_simrt_page_bytes(enum simrt_binding binding)
{
    (void)binding;
    return (size_t)512 << 20;
}

static bool lock_pages(struct simrt_shared *shared, struct simrt_error *error)
{
    (void)shared, (void)error;
    when_locked = thread;
    return true;
}

static void unlock_pages(const struct simrt_shared *shared)
{
    (void)shared;
}

static struct simrt_engine *open_engine(const char *host, size_t workers, struct simrt_error *fault)
{
    is_the_tests = true;
    setenv("HWLOC_SYNTHETIC", host, 1);
    return simrt_engine_open(&(struct simrt_engine_options){.workers = workers}, fault);
}

static void assert_thread(const struct thread *actual, struct thread expected)
{
    ck_assert_uint_eq(actual->cpus, expected.cpus);
    ck_assert_uint_eq(actual->nodes, expected.nodes);
    ck_assert_int_eq(actual->mode, expected.mode);
}

/* The GPU hangs on node 3, with the CPUs 0xc0, unless the host has one node. */
static const struct job {
    struct thread start;
    unsigned long allowed_nodes;
    struct thread locking, bound;
    bool is_contained, has_one_node;
} jobs[] = {
    {{0xff, 0, MPOL_DEFAULT}, 0xf, {0xff, 8, MPOL_PREFERRED}, .bound = {0xc0, 8, MPOL_PREFERRED}},
    {{0xff, 3, MPOL_INTERLEAVE},
     0xf,
     {0xff, 8, MPOL_PREFERRED},
     .bound = {0xc0, 8, MPOL_PREFERRED}},
    /* Its CPUs are all on the other socket. */
    {{0x03, 0, MPOL_DEFAULT}, 0xf, {0x03, 8, MPOL_PREFERRED}, .bound = {0x03, 8, MPOL_PREFERRED}},
    /* It has only the neighbour on the GPU's socket, or nothing there. */
    {{0x13, 0, MPOL_DEFAULT}, 0x5, {0x13, 4, MPOL_PREFERRED}, .bound = {0x10, 4, MPOL_PREFERRED}},
    {{0x03, 0, MPOL_DEFAULT}, 0x1, {0x03, 0, MPOL_DEFAULT}, .bound = {0x03, 0, MPOL_DEFAULT}},
    {{0xff, 9, MPOL_BIND}, 0xf, {0xc0, 9, MPOL_BIND}, .bound = {0xc0, 9, MPOL_BIND}},
    {{0x7f, 0, MPOL_DEFAULT},
     0xf,
     {0x40, 0, MPOL_DEFAULT},
     {0x40, 0, MPOL_DEFAULT},
     .is_contained = true},
    {{0xff, 0, MPOL_DEFAULT},
     0x1,
     {0xff, 0, MPOL_DEFAULT},
     {0xff, 0, MPOL_DEFAULT},
     .has_one_node = true},
};

START_TEST(locked_pages_lie_as_near_the_gpu_as_the_job_is_allowed)
{
    const struct job *job = &jobs[_i];
    struct simrt_error fault;
    thread = job->start;
    forbids_policies = job->is_contained;
    struct simrt_engine *engine =
        open_engine(job->has_one_node ? "pack:2 core:4 pu:1" : FOUR_NODES, 1, &fault);
    ck_assert_msg(engine, "%s", fault.message);
    struct simrt_memory_operations memory = {.share = lock_pages, .unshare = unlock_pages};
    struct simrt_operations operations = simrt_cpu_operations;
    operations.memory = &memory;
    engine->operations = &operations;
    engine->info.numa_node = job->has_one_node ? 0 : 3;
    hwloc_nodeset_t allowed = hwloc_bitmap_alloc();
    hwloc_bitmap_from_ulong(allowed, job->allowed_nodes);
    ck_assert(
        !hwloc_topology_allow(engine->topology.hwloc, NULL, allowed, HWLOC_ALLOW_FLAG_CUSTOM));
    hwloc_bitmap_free(allowed);

    for (enum simrt_binding binding = SIMRT_PINNED; binding < SIMRT_BINDINGS; binding++) {
        struct simrt_shared shared;
        ck_assert(simrt_shared_allocate(&shared, engine, binding, 100, &fault));
        assert_thread(&when_locked, binding < SIMRT_MANAGED ? job->locking : job->start);
        assert_thread(&thread, job->start);
        simrt_shared_release(&shared);
    }
    bool has_any = job->allowed_nodes != 1 || job->has_one_node;
    ck_assert(simrt_engine_bind_thread(engine, &fault) == has_any);
    assert_thread(&thread, job->bound);
    simrt_engine_close(engine);
}
END_TEST

START_TEST(a_devices_node_comes_from_sysfs)
{
    static const struct {
        const char *text;
        int node;
    } rows[] = {{"3\n", 3}, {"0\n", 0}, {"-1\n", -1}, {"", -1}, {"x\n", -1}, {"4294967296\n", -1}};
    ck_assert_int_eq(sb_topology_node_of_device(".", "0009:01:00.0"), -1);
    for (size_t i = 0; i < SB_COUNT(rows); i++) {
        sb_test_write("sys/bus/pci/devices/0009:01:00.0/numa_node", rows[i].text);
        ck_assert_int_eq(sb_topology_node_of_device(".", "0009:01:00.0"), rows[i].node);
    }
}
END_TEST

static bool asks_for_huge_pages(const void *start)
{
    char line[512], first[32];
    snprintf(first, sizeof first, "%zx-", (size_t)(uintptr_t)start);
    FILE *smaps = fopen("/proc/self/smaps", "re");
    ck_assert_ptr_nonnull(smaps);
    for (bool within = false;
         fgets(line, sizeof line, smaps) && !(within && strstr(line, "VmFlags:"));)
        within |= strncmp(line, first, strlen(first)) == 0;
    fclose(smaps);
    return strstr(line, " hg") != NULL;
}

START_TEST(a_page_of_512_mib_is_not_shared_among_nodes)
{
    struct simrt_error fault;
    struct simrt_buffer buffer;
    thread.cpus = 0xff;
    struct simrt_engine *engine = open_engine(_i ? FOUR_NODES : "core:8 pu:1", 2, &fault);
    if (!engine) {
        assert_contains(fault.message, "quota");
        return;
    }
    ck_assert(simrt_buffer_allocate(&buffer, engine, (size_t)513 << 20, &fault));
    ck_assert_uint_eq((uintptr_t)buffer.data % ((size_t)512 << 20), 0);
    bool has_any = access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0;
    ck_assert(asks_for_huge_pages(buffer.data) == (has_any && !_i));
    simrt_buffer_release(&buffer);
    simrt_engine_close(engine);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_loop_test(tests, locked_pages_lie_as_near_the_gpu_as_the_job_is_allowed, 0,
                        SB_COUNT(jobs));
    tcase_add_test(tests, a_devices_node_comes_from_sysfs);
    tcase_add_loop_test(tests, a_page_of_512_mib_is_not_shared_among_nodes, 0, 2);
}
