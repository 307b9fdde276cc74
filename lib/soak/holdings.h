/* The costly readings of a process tree: its own memory and its descriptors.
 *
 * Each fills its cells of a sample, or leaves them alone if any living member cannot be read. */
#ifndef SB_SOAK_HOLDINGS_H
#define SB_SOAK_HOLDINGS_H

#include "soak/census.h"

void sb_holdings_read_memory(const struct sb_census *census, struct sb_sample *sample);

/* A number that the cost of that call is roughly proportional to. */
double sb_holdings_memory_work(const struct sb_census *census);

void sb_holdings_count_descriptors(const struct sb_census *census, struct sb_sample *sample);
void sb_holdings_class_descriptors(const struct sb_census *census, struct sb_sample *sample);

#endif
