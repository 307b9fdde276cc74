/* The back ends of this build. Private to the runtime and to simbench. */
#ifndef SIMRT_BACKENDS_H
#define SIMRT_BACKENDS_H

#include "runtime/backend.h"

/* The address of something that only a build with CUDA has, or else NULL. */
#ifdef SB_HAVE_CUDA
#define SIMRT_IF_CUDA(address) (address)
#else
#define SIMRT_IF_CUDA(address) NULL
#endif

enum {
    SIMRT_MOST_BACKENDS = 4,
};

/* Adds one, before any engine is open, and gives its number. */
enum simrt_backend simrt_backend_add(const struct simrt_operations *operations);

/* NULL if it is unknown, or this build lacks it. */
const struct simrt_operations *simrt_backend_find(enum simrt_backend backend,
                                                  struct simrt_error *error);

#endif
