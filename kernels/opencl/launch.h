/* Launches a kernel of the .cl files here, which are compiled in. Each is built when first used. */
#ifndef SB_KERNELS_OPENCL_LAUNCH_H
#define SB_KERNELS_OPENCL_LAUNCH_H

#include <stddef.h>
#include <stdint.h>

enum {
    SB_OPENCL_LOADS = 8, /* that a work item has in flight, where it takes several elements */
    SB_OPENCL_GROUP_ITEMS = 256,
};

/* A kernel's parameters are its pointers, its values, and then any local memory. */
struct sb_opencl_launch {
    const char *file, *kernel;
    const char *extension; /* that it needs, or NULL */
    size_t items;          /* at least so many, in whole groups */
    size_t group_items;    /* 0 for the usual number */
    size_t local_bytes;
    unsigned pointer_count, value_count;
    const void *pointers[4];
    uint64_t values[8];
};

/* On a cl_command_queue of the runtime. Returns a code for it. */
int sb_opencl_launch(const struct sb_opencl_launch *launch, void *queue);

#endif
