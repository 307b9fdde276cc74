/* Tasks that have been submitted but not sent, and the dependencies among them. */
#ifndef SIMRT_GRAPH_DRAFT_H
#define SIMRT_GRAPH_DRAFT_H

#include "runtime/graph/regions.h"

enum {
    SIMRT_COPY_ALIGNMENT = 16,
};

/* A task or a barrier. Its record and its edges end where the next one's begin. */
struct simrt_node {
    uint32_t first_word, first_edge;
    uint32_t successors;
    uint32_t mark; /* one past the node that is collecting it as a dependency */
};

typedef SIMRT_ARRAY(struct simrt_owners *) simrt_kept_buffers;

/* Starts as zeroes. */
struct simrt_draft {
    SIMRT_ARRAY(struct simrt_node) nodes;
    SIMRT_ARRAY(uint32_t) edges; /* to earlier nodes, from 0 */
    /* Records. A tensor that is a copy has its offset in `copies` for an address. */
    SIMRT_ARRAY(uint64_t) words;
    SIMRT_ARRAY(char) copies;
    simrt_kept_buffers kept;
    struct simrt_regions regions;
    size_t tasks, dependencies;
    uint32_t barrier; /* one past the last */
};

/* A task whose views have been checked. */
struct simrt_submission {
    unsigned kernel;
    const struct simrt_view *views;
    struct simrt_use uses[SIMRT_MAX_VIEWS];
    size_t count;
    size_t copy_offsets[SIMRT_MAX_VIEWS]; /* of its host views, once it is added */
};

/* SIMRT_FULL, without a message, if the draft would have more than `most_dependencies`. A failure
 * adds nothing. */
bool simrt_draft_add(struct simrt_draft *draft, struct simrt_submission *task,
                     size_t most_dependencies, struct simrt_error *error);

/* Whether so many views meet that inference costs more than the tasks are allowed. */
bool simrt_draft_is_tangled(const struct simrt_draft *draft);

/* Puts all later tasks behind all earlier ones, and so can forget their views. */
bool simrt_draft_add_barrier(struct simrt_draft *draft, struct simrt_error *error);

/* Lets go of its kept too. */
void simrt_draft_clear(struct simrt_draft *draft);
void simrt_draft_release(struct simrt_draft *draft);

void simrt_kept_buffers_clear(simrt_kept_buffers *kept);

#endif
