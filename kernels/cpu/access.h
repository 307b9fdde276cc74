/* The CPU's policies, over whole grains of a buffer. */
#ifndef SB_KERNELS_CPU_ACCESS_H
#define SB_KERNELS_CPU_ACCESS_H

#include "kernels/access.h"
#include "kernels/cpu/share.h"

/* Why this CPU cannot use the policy, or NULL if it can. */
const char *sb_cpu_policy_lack(enum sb_policy policy);

/* Whether the words have the sum that the key says. Each is loaded once. Any one wrong word changes
 * the sum, and so does any number that are left from another key, but for a negligible chance. */
bool sb_cpu_words_match(enum sb_policy policy, const uint64_t *words, struct sb_share share,
                        uint64_t key);

/* Any policy but the plain one ends with the fence that it needs. */
void sb_cpu_words_write(enum sb_policy policy, uint64_t *words, struct sb_share share,
                        uint64_t key);

/* Orders all kinds of access, also to write-combined memory, as every device sees them. */
void sb_cpu_fence(void);

/* One worker's part of sb_cpu_access_read and sb_cpu_access_write, for any share of whole grains.
 */
void sb_cpu_access_read_share(const void *job, size_t worker, struct sb_share share);
void sb_cpu_access_write_share(const void *job, size_t worker, struct sb_share share);

#endif
