/* A team of threads that run one task at a time and sleep between tasks. */
#ifndef SIMRT_WORKERS_H
#define SIMRT_WORKERS_H

#include "runtime/backend.h"

struct simrt_workers;

/* One thread on each of `count` CPUs of the topology, or without `cpus` as many that may run on
 * any. Both must outlive them. */
struct simrt_workers *simrt_workers_start(const struct sb_topology *topology, const unsigned *cpus,
                                          size_t count, struct simrt_error *error);

/* All start together, and each calls the task `repeats` times. */
void simrt_workers_begin(struct simrt_workers *workers, const struct simrt_task *task,
                         size_t repeats);

/* Waits for them. Returns the seconds from the first one's start to the last one's end. */
double simrt_workers_finish(struct simrt_workers *workers);

/* Sends them to sleep until the next run. */
void simrt_workers_rest(struct simrt_workers *workers);

/* Accepts NULL. */
void simrt_workers_stop(struct simrt_workers *workers);

#endif
