#include "runtime/graph/array.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_ROOM = 64,
};

bool simrt_array_grow(void *items, size_t count, size_t *room, size_t more, size_t item_bytes,
                      struct simrt_error *error)
{
    size_t wanted = *room ? 2 * *room : LEAST_ROOM;
    if (wanted < count + more)
        wanted = count + more;
    void *old = NULL, *grown = simrt_allocate(wanted * item_bytes, "a task graph", error);
    if (!grown)
        return false;
    memcpy(&old, items, sizeof old);
    if (count)
        memcpy(grown, old, count * item_bytes);
    free(old);
    memcpy(items, &grown, sizeof grown);
    *room = wanted;
    return true;
}
