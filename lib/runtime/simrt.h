/* The runtime library: engines that run tasks, and the buffers that tasks work on.
 *
 * An engine is a set of pinned CPU workers or one CUDA stream. Its caller holds it and uses it from
 * one thread at a time. Every call but simrt_engine_start returns only when its work is done.
 * Nothing aborts, prints or falls back to another device or kind of memory: a call that fails
 * returns false or NULL and fills `error`. */
#ifndef SIMRT_H
#define SIMRT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum simrt_status {
    SIMRT_OK,
    SIMRT_INVALID,     /* the arguments are wrong */
    SIMRT_UNSUPPORTED, /* this host or build cannot do it */
    SIMRT_NO_MEMORY,
    SIMRT_FAULT, /* the device or the system failed */
};

struct simrt_error {
    enum simrt_status status;
    char message[512];
};

enum simrt_backend {
    SIMRT_CPU,
    SIMRT_CUDA,
};

/* At least 1: having none is SIMRT_UNSUPPORTED. All of a host's CPUs are one device. */
bool simrt_device_count(enum simrt_backend backend, unsigned *count, struct simrt_error *error);

struct simrt_engine;

struct simrt_engine_options {
    enum simrt_backend backend;
    unsigned device; /* CUDA's ordinal */
    /* CPU only. 0 is one for each core that the affinity mask and the cgroup's quota allow; more
     * than they allow is SIMRT_UNSUPPORTED. */
    size_t workers;
    /* CPU only. The CPUs of an engine with this many workers are left to it. */
    size_t reserved_cpus;
};

struct simrt_engine *simrt_engine_open(const struct simrt_engine_options *options,
                                       struct simrt_error *error);

/* Accepts NULL. Release its buffers first. */
void simrt_engine_close(struct simrt_engine *engine);

enum {
    SIMRT_CACHE_LEVELS = 5,
};

struct simrt_cache {
    unsigned level; /* from 1 */
    uint64_t bytes;
};

struct simrt_engine_info {
    enum simrt_backend backend;
    bool uses_host_memory;                         /* the CPU, or an integrated GPU */
    struct simrt_cache caches[SIMRT_CACHE_LEVELS]; /* as one worker sees them, innermost first */
    size_t cache_count;
    unsigned line_bytes;
    uint64_t last_level_bytes; /* summed over all workers; 0 if unknown */
    size_t max_repeats;        /* for simrt_engine_time */

    /* CPU only. */
    size_t workers;
    const unsigned *cpus; /* the one that each worker is pinned to */
    double cpu_quota;     /* in CPUs: infinite if there is none, NaN if unknown */
    size_t cores;         /* that the process may use, whichever engine has them */

    /* CUDA only. */
    char name[256];
    unsigned char uuid[16];
    unsigned multiprocessors;
    bool reaches_pageable, reaches_hugetlb; /* without their being registered */
    bool shares_managed;                    /* the CPU may use it while a kernel runs */
};

/* Valid until the engine is closed. */
const struct simrt_engine_info *simrt_engine_describe(const struct simrt_engine *engine);

/* The same work for each back end. An engine whose function is NULL refuses the task. */
struct simrt_task {
    /* Called on every worker at once. */
    void (*cpu)(const void *arguments, size_t worker, size_t workers);
    /* Enqueues work on a cudaStream_t without waiting for it, and returns a cudaError_t. */
    int (*cuda)(const void *arguments, void *stream);
    const void *arguments;
};

bool simrt_engine_run(struct simrt_engine *engine, const struct simrt_task *task,
                      struct simrt_error *error);

/* The two halves of simrt_engine_run, so that engines can work at once. Between them, the task's
 * arguments must stay as they are, and the engine takes no other call. Start a GPU last: under a
 * profiler its launch blocks. */
bool simrt_engine_start(struct simrt_engine *engine, const struct simrt_task *task,
                        struct simrt_error *error);
bool simrt_engine_wait(struct simrt_engine *engine, struct simrt_error *error);

/* Says that no task follows soon. CPU workers, which stay awake for 10 ms after one, sleep at once.
 */
void simrt_engine_rest(struct simrt_engine *engine);

enum simrt_clock {
    /* The work alone. CPU: from the first worker's start to the last one's end, with no barrier
     * between repeats. CUDA: between two events, with all repeats enqueued before the first starts.
     * That is SIMRT_UNSUPPORTED where launches block, and may be for a task that has not run
     * before, since CUDA loads a kernel at its first launch. */
    SIMRT_CLOCK_DEVICE,
    /* What the caller sees: each repeat is started and waited for. */
    SIMRT_CLOCK_HOST,
};

/* Runs the task exactly `repeats` times, 1 to `max_repeats`, and gives the time for all. */
bool simrt_engine_time(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                       enum simrt_clock clock, double *seconds, struct simrt_error *error);

/* Memory that an engine's tasks can use, aligned to 256 bytes and with undefined contents. On the
 * CPU it asks for huge pages, and each page lands on the NUMA node of whoever writes it first. */
struct simrt_buffer {
    void *data;
    size_t bytes;
    struct simrt_engine *engine;
};

bool simrt_buffer_allocate(struct simrt_buffer *buffer, struct simrt_engine *engine, size_t bytes,
                           struct simrt_error *error);

/* How much of a GPU's memory is free now. SIMRT_UNSUPPORTED on the CPU. */
bool simrt_engine_free_bytes(struct simrt_engine *engine, size_t *bytes, struct simrt_error *error);

/* Safe on zeroes. */
void simrt_buffer_release(struct simrt_buffer *buffer);

/* Copy between the caller's memory and a range of the buffer. */
bool simrt_buffer_upload(const struct simrt_buffer *buffer, size_t offset, const void *source,
                         size_t bytes, struct simrt_error *error);
bool simrt_buffer_download(const struct simrt_buffer *buffer, size_t offset, void *target,
                           size_t bytes, struct simrt_error *error);

/* The ways to get memory that the CPU and a GPU might share. */
enum simrt_binding {
    SIMRT_PAGEABLE, /* in small pages */
    SIMRT_THP,      /* in transparent huge pages */
    SIMRT_HUGETLB,  /* from the kernel's pool, in its default size of page */
    /* These need a CUDA engine. */
    SIMRT_PINNED,         /* and mapped into the GPU */
    SIMRT_WRITE_COMBINED, /* the same, past the CPU's caches */
    SIMRT_REGISTERED,     /* pageable, and then registered */
    SIMRT_MANAGED,
    SIMRT_DEVICE,
    SIMRT_BINDINGS,
};

/* Memory of one binding, aligned to 256 bytes and with undefined contents. */
struct simrt_shared {
    enum simrt_binding binding;
    size_t bytes;
    struct simrt_engine *engine;

    /* Private. */
    void *host, *device, *mapping;
    size_t mapping_bytes, paged_bytes;
    bool registered;
};

/* A binding that this host or engine lacks is SIMRT_UNSUPPORTED, and the message says why. */
bool simrt_shared_allocate(struct simrt_shared *shared, struct simrt_engine *engine,
                           enum simrt_binding binding, size_t bytes, struct simrt_error *error);

/* Where the CPU's tasks, or the engine's GPU, find it. SIMRT_UNSUPPORTED if they cannot. */
void *simrt_shared_address(const struct simrt_shared *shared, enum simrt_backend user,
                           struct simrt_error *error);

/* Huge pages are granted only when they are first written. This takes those that are still
 * untouched, and is SIMRT_UNSUPPORTED unless all are huge. Other bindings pass as they are. */
bool simrt_shared_confirm(const struct simrt_shared *shared, struct simrt_error *error);

/* Locks the pages of one of the first three bindings and maps them into the GPU, and undoes that.
 */
bool simrt_shared_register(struct simrt_shared *shared, struct simrt_error *error);
void simrt_shared_unregister(struct simrt_shared *shared);

/* Safe on zeroes. */
void simrt_shared_release(struct simrt_shared *shared);

#ifdef __cplusplus
}
#endif

#endif
