/* A team of pinned threads that run one task at a time and sleep between tasks. */
#ifndef SIMRT_CPU_WORKERS_H
#define SIMRT_CPU_WORKERS_H

#include "core/topology.h"
#include "runtime/backend.h"

struct simrt_workers;

/* One thread on each of the topology's first `count` CPUs. The topology must outlive them. */
struct simrt_workers *simrt_workers_start(const struct sb_topology *topology, size_t count,
                                          struct simrt_error *error);

/* All start together, and each calls the task `repeats` times. Returns the seconds from the first
 * one's start to the last one's end. */
double simrt_workers_run(struct simrt_workers *workers, const struct simrt_task *task,
                         size_t repeats);

/* Sends them to sleep until the next run. */
void simrt_workers_rest(struct simrt_workers *workers);

/* Accepts NULL. */
void simrt_workers_stop(struct simrt_workers *workers);

#endif
