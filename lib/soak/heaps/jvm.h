/* A JVM holds far more memory than it uses, so a leak shows first in its heap's old generation.
 * HotSpot publishes that figure in the file that jstat reads. */
#ifndef SB_SOAK_HEAPS_JVM_H
#define SB_SOAK_HEAPS_JVM_H

#include "soak/census.h"

/* The sum over the processes named java: 0 without any, and NaN if one publishes nothing. */
double sb_jvm_tree_heap_bytes(const struct sb_census *census);

/* From the contents of one such file, or NaN. */
double sb_jvm_heap_bytes(const char *bytes, size_t length);

#endif
