/* Buffers that stay for as long as tasks may use them. */
#ifndef SIMRT_GRAPH_KEPT_H
#define SIMRT_GRAPH_KEPT_H

#include "runtime/graph/array.h"

typedef SIMRT_ARRAY(struct simrt_owners *) simrt_kept_buffers;

/* There must be room for one more. Holding one twice does no harm, so it looks only a little back.
 */
static inline void simrt_kept_buffers_add(simrt_kept_buffers *kept, struct simrt_owners *owners)
{
    const size_t recent = 16;
    for (size_t back = 1; back <= kept->count && back <= recent; back++)
        if (kept->items[kept->count - back] == owners)
            return;
    if (!owners)
        return;
    simrt_owners_add(owners);
    SIMRT_PUSH(*kept) = owners;
}

static inline void simrt_kept_buffers_clear(simrt_kept_buffers *kept)
{
    while (kept->count)
        simrt_owners_remove(kept->items[--kept->count]);
}

#endif
