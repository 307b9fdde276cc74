/* Reads Slurm's lists of generic resources, such as gpu:h200:8(IDX:0-7),nic:2(IDX:0,2). */
#ifndef SB_FLEET_SLURM_GRES_H
#define SB_FLEET_SLURM_GRES_H

#include "base/text.h"

/* How many of that name, of all types. */
long sb_slurm_gres_count(const char *list, const char *name);

/* The value for --gres that asks for all devices of a job's list: gpu:8,nic:2. NULL without a GPU.
 */
const char *sb_slurm_gres_request(const char *list, struct sb_arena *arena);

#endif
