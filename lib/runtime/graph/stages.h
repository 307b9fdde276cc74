/* A draft for a GPU whose tasks may be calls. The scheduler cannot make a call, so such a draft is
 * cut into stages: a plan for the scheduler, and then calls, one behind another on the stream. Each
 * task is in the earliest stage that its dependencies allow. */
#ifndef SIMRT_GRAPH_STAGES_H
#define SIMRT_GRAPH_STAGES_H

#include "runtime/graph/layout.h"

/* Starts as zeroes, and is used again and again. */
struct simrt_stages {
    /* By stage. A plan may have no strands. */
    SIMRT_ARRAY(struct simrt_plan) plans;
    SIMRT_ARRAY(size_t) calls_end;
    /* The calls' records, whose copies stay on the host. */
    SIMRT_ARRAY(uint64_t) calls;
    SIMRT_ARRAY(char) copies;

    /* While it is laid out. A stage has two levels: an even one for its plan, and then an odd one.
     */
    SIMRT_ARRAY(uint32_t) levels, places; /* by node: its level, and its place in that */
    SIMRT_ARRAY(uint32_t) order;          /* the nodes by level */
    SIMRT_ARRAY(uint32_t) level_ends;     /* in that order */
    struct simrt_draft part;
};

/* The kernels from `first_call` on are calls. It gives the bytes of all plans together. */
bool simrt_stages_measure(struct simrt_stages *stages, struct simrt_layout *layout,
                          const struct simrt_draft *draft, unsigned first_call, size_t *bytes,
                          struct simrt_error *error);

/* Once after that. Writes them to `image`, as they must be at `home`. Each starts as `blank`. */
void simrt_stages_write(struct simrt_stages *stages, struct simrt_layout *layout,
                        const struct simrt_draft *draft, char *image, char *home,
                        const struct simrt_plan *blank);

/* The most that stages add to the bytes of one plan with so many tasks. */
size_t simrt_stages_bound(size_t tasks);

/* Accepts NULL. */
void simrt_stages_release(struct simrt_stages *stages);

#endif
