/* How the heap of one kind of runtime is found in a process, and read. */
#ifndef SB_SOAK_HEAPS_READER_H
#define SB_SOAK_HEAPS_READER_H

#include "soak/columns.h"
#include "soak/heaps/image.h"

enum sb_heap_status {
    SB_HEAP_ABSENT,
    SB_HEAP_UNREADABLE,
    SB_HEAP_FOUND,       /* but it has no figure yet */
    SB_HEAP_UNCOLLECTED, /* it grows, and no collection has told garbage from a leak */
    SB_HEAP_KNOWN,
};

struct sb_heap_reader {
    enum sb_soak_column column;
    const char *why_unreadable; /* ends a warning */
    bool is_walked;             /* the cost of `read` grows with the heap */
    bool moves;                 /* `find` is called again now and then, once it has succeeded */
    size_t state_size;          /* for each process; it starts as zeroes */
    /* Has the target's mappings. Returns one of the first three. */
    enum sb_heap_status (*find)(const struct sb_target *target, void *state);
    enum sb_heap_status (*read)(const struct sb_target *target, void *state, double *amount);
};

extern const struct sb_heap_reader sb_glibc_reader, sb_jemalloc_reader, sb_python_reader,
    sb_torch_reader, sb_node_reader, sb_go_reader, sb_jvm_reader;

/* Whether Go's toolchain built the target's program, which it then opens. */
bool sb_go_open_program(struct sb_image *image, const struct sb_target *target);

#endif
