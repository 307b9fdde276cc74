/* The bindings: the kernel's three kinds of page, and through a back end those of CUDA. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/topology_numa.h"
#include "runtime/engine.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* The number after `key` on the first line that starts with it, from the first line that starts
 * with `section` on; or 0. */
static size_t read_number(const char *path, const char *section, const char *key)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0, number = 0;
    for (bool within = false; file && getline(&line, &capacity, file) > 0;) {
        within |= strncmp(line, section, strlen(section)) == 0;
        if (within && strncmp(line, key, strlen(key)) == 0) {
            number = strtoull(line + strlen(key), NULL, 10);
            break;
        }
    }
    free(line);
    if (file)
        fclose(file);
    return number;
}

/* It is read once, to keep it out of the time of an allocation. */
size_t simrt_page_bytes(enum simrt_binding binding)
{
    static _Atomic size_t transparent, pooled;
    if (binding == SIMRT_THP && !transparent)
        transparent = read_number("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "", "");
    if (binding == SIMRT_HUGETLB && !pooled)
        pooled = read_number("/proc/meminfo", "", "Hugepagesize:") * 1024;
    return binding == SIMRT_THP       ? transparent
           : binding == SIMRT_HUGETLB ? pooled
                                      : (size_t)sysconf(_SC_PAGESIZE);
}

/* The margins at both ends lack the advice. That keeps the range apart from its neighbours, so that
 * smaps counts its huge pages alone. */
static bool advise_huge(struct simrt_shared *shared, size_t page_bytes, struct simrt_error *error)
{
    uintptr_t start = (uintptr_t)shared->mapping;
    shared->host = (char *)shared->mapping + (simrt_round_up(start + 1, page_bytes) - start);
    return madvise(shared->host, shared->paged_bytes, MADV_HUGEPAGE) == 0 ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "the kernel refuses transparent huge pages: %s",
                      strerror(errno));
}

static bool map_pages(struct simrt_shared *shared, struct simrt_error *error)
{
    bool transparent = shared->binding == SIMRT_THP, pooled = shared->binding == SIMRT_HUGETLB;
    size_t page_bytes = simrt_page_bytes(shared->binding);
    if (!page_bytes)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "this kernel has no %s pages",
                          pooled ? "HugeTLB" : "transparent huge");
    shared->paged_bytes = simrt_round_up(shared->bytes, page_bytes);
    shared->mapping_bytes = shared->paged_bytes + (transparent ? 2 * page_bytes : 0);
    void *mapping = mmap(NULL, shared->mapping_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | (pooled ? MAP_HUGETLB : 0), -1, 0);
    if (mapping == MAP_FAILED && pooled)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "the kernel gives no HugeTLB pages: %s",
                          errno == ENOMEM ? "too few are free; see vm.nr_hugepages"
                                          : strerror(errno));
    if (mapping == MAP_FAILED)
        return SIMRT_FAIL(error, SIMRT_NO_MEMORY, "cannot allocate %zu bytes of memory: %s",
                          shared->bytes, strerror(errno));
    shared->mapping = shared->host = mapping;
    if (transparent)
        return advise_huge(shared, page_bytes, error);
    /* Only a kernel without transparent huge pages refuses this. */
    if (!pooled)
        madvise(mapping, shared->mapping_bytes, MADV_NOHUGEPAGE);
    return true;
}

static bool check_gpu(const struct simrt_engine *engine, struct simrt_error *error)
{
    return engine->operations->memory->share ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "it needs a GPU, and the device is the CPU");
}

struct request {
    struct simrt_shared *shared;
    struct simrt_error *error;
};

static bool share_here(void *context)
{
    const struct request *request = context;
    return request->shared->engine->operations->memory->share(request->shared, request->error);
}

/* Locking brings the host's pages in, on the calling thread, and they never move again. */
static bool share(struct simrt_shared *shared, struct simrt_error *error)
{
    const struct simrt_engine *engine = shared->engine;
    bool locks = shared->binding < SIMRT_MANAGED || shared->binding == SIMRT_USM_HOST;
    return sb_topology_call_near(&engine->topology, locks ? engine->info.numa_node : -1, share_here,
                                 &(struct request){shared, error});
}

static bool register_pages(struct simrt_shared *shared, struct simrt_error *error)
{
    shared->registered = share(shared, error);
    if (!shared->registered)
        shared->device = NULL;
    return shared->registered;
}

bool simrt_shared_take(struct simrt_shared *shared, struct simrt_engine *engine,
                       enum simrt_binding binding, size_t bytes, struct simrt_error *error)
{
    if ((unsigned)binding >= SIMRT_ALL_BINDINGS)
        return SIMRT_FAIL(error, SIMRT_INVALID, "unknown binding %d", (int)binding);
    if (!simrt_check_size(bytes, error) || (binding >= SIMRT_PINNED && !check_gpu(engine, error)))
        return false;
    if (binding >= SIMRT_BINDINGS && engine->info.backend != SIMRT_OPENCL)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "only an OpenCL device has such memory");

    struct simrt_shared own = {.binding = binding, .bytes = bytes, .engine = engine};
    if (binding >= SIMRT_PINNED && binding != SIMRT_REGISTERED) {
        if (!share(&own, error))
            return false;
    } else if (!map_pages(&own, error) ||
               (binding == SIMRT_REGISTERED && !register_pages(&own, error))) {
        if (own.mapping)
            munmap(own.mapping, own.mapping_bytes);
        return false;
    }
    *shared = own;
    return true;
}

bool simrt_shared_allocate(struct simrt_shared *shared, struct simrt_engine *engine,
                           enum simrt_binding binding, size_t bytes, struct simrt_error *error)
{
    *shared = (struct simrt_shared){0};
    return simrt_enter(engine, error) &&
           simrt_leave(engine, simrt_shared_take(shared, engine, binding, bytes, error));
}

void *simrt_shared_address(const struct simrt_shared *shared, enum simrt_backend user,
                           struct simrt_error *error)
{
    const struct simrt_engine_info *info = &shared->engine->info;
    if (user == SIMRT_CPU) {
        if (!shared->host)
            simrt_error_set(error, SIMRT_UNSUPPORTED, "the CPU cannot address the GPU's memory");
        return shared->host;
    }
    if (!check_gpu(shared->engine, error))
        return NULL;
    if (shared->device)
        return shared->device;
    if (shared->binding == SIMRT_HUGETLB ? info->reaches_hugetlb : info->reaches_pageable)
        return shared->host;
    simrt_error_set(error, SIMRT_UNSUPPORTED,
                    "this GPU cannot address such pages unless they are registered");
    return NULL;
}

/* Past a cgroup's limit on HugeTLB, a store would end in SIGBUS where the advice fails. */
static bool populate(const struct simrt_shared *shared, struct simrt_error *error)
{
    if (madvise(shared->host, shared->paged_bytes, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno != EINVAL)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "the kernel withholds huge pages, as at a cgroup's limit: %s",
                          strerror(errno));
    /* Linux before 5.14. */
    volatile char *bytes = shared->host;
    for (size_t i = 0; i < shared->paged_bytes; i += simrt_page_bytes(shared->binding))
        bytes[i] = bytes[i];
    return true;
}

bool simrt_shared_hand_over(const struct simrt_shared *shared, enum simrt_backend user,
                            struct simrt_error *error)
{
    const struct simrt_memory_operations *memory = shared->engine->operations->memory;
    return !memory->hand_over || memory->hand_over(shared, user == SIMRT_CPU, error);
}

bool simrt_shared_confirm(const struct simrt_shared *shared, struct simrt_error *error)
{
    if (shared->binding != SIMRT_THP && shared->binding != SIMRT_HUGETLB)
        return true;
    if (!populate(shared, error))
        return false;
    char range[32];
    snprintf(range, sizeof range, "%08zx-", (size_t)(uintptr_t)shared->host);
    const char *key = shared->binding == SIMRT_THP ? "AnonHugePages:" : "Private_Hugetlb:";
    size_t granted_kib = read_number("/proc/self/smaps", range, key);
    return granted_kib == shared->paged_bytes / 1024 ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                      "/proc/self/smaps shows huge pages for %zu of %zu KiB", granted_kib,
                      shared->paged_bytes / 1024);
}

bool simrt_shared_register(struct simrt_shared *shared, struct simrt_error *error)
{
    if (!shared->mapping || shared->registered)
        return SIMRT_FAIL(error, SIMRT_INVALID, "only pages that CUDA lacks can be registered");
    return check_gpu(shared->engine, error) && simrt_enter(shared->engine, error) &&
           simrt_leave(shared->engine, register_pages(shared, error));
}

void simrt_shared_unregister(struct simrt_shared *shared)
{
    if (!shared->registered)
        return;
    shared->engine->operations->memory->unshare(shared);
    shared->registered = false;
    shared->device = NULL;
}

void simrt_shared_release(struct simrt_shared *shared)
{
    simrt_shared_unregister(shared);
    if (shared->mapping)
        munmap(shared->mapping, shared->mapping_bytes);
    else if (shared->engine)
        shared->engine->operations->memory->unshare(shared);
    *shared = (struct simrt_shared){0};
}
