/* Arrays that grow, and keep their room when they are emptied. Release `items` with free. */
#ifndef SIMRT_GRAPH_ARRAY_H
#define SIMRT_GRAPH_ARRAY_H

#include "runtime/engine.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a type */
#define SIMRT_ARRAY(Item)                                                                          \
    struct {                                                                                       \
        Item *items;                                                                               \
        size_t count, room;                                                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Makes room for so many more. A failure changes nothing. */
#define SIMRT_RESERVE(array, more, error)                                                          \
    ((array).room - (array).count >= (more) ||                                                     \
     simrt_array_grow(&(array).items, (array).count, &(array).room, more,                          \
                      sizeof(__typeof__(*(array).items)), error))

/* Of one that has room. */
#define SIMRT_PUSH(array) ((array).items[(array).count++])

__attribute__((cold)) bool simrt_array_grow(void *items, size_t count, size_t *room, size_t more, size_t item_bytes,
                      struct simrt_error *error);

#endif
