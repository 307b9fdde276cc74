/* The fastest correct way to share memory, from the rows of `visibility` and `access` on one
 * device. Nothing here looks at the host. */
#ifndef SB_WORKLOADS_SHARING_POLICY_CHOICE_H
#define SB_WORKLOADS_SHARING_POLICY_CHOICE_H

#include "base/json.h"
#include "workloads/sharing/visibility_cell.h"

#define SB_LEFT_OUT_SEPARATOR " | "

struct sb_policy_findings {
    const struct sb_backend *backend;
    bool uses_host_memory, lacks_atomics;
    const cJSON *cells, *rates; /* the rows of the two workloads */
};

struct sb_policy_choice {
    enum simrt_binding binding;
    enum sb_policy write, read;
    double write_gb_per_s, read_gb_per_s;
    double gb_per_s; /* of both in turn; 0 if there is no choice */
};

/* Adds each binding that had no part in the choice to `left_out`, with the reason. */
struct sb_policy_choice sb_policy_choose(const struct sb_policy_findings *found,
                                         enum sb_direction direction, bool needs_guarantee,
                                         struct sb_text *left_out);

/* Of a platform's `policies`, the one for that direction on the back end; or NULL. */
const cJSON *sb_policy_default(const cJSON *policies, const struct sb_backend *backend,
                               enum sb_direction direction);

/* The rate of that default here, as for a choice. 0 unless it was guaranteed to be correct. */
double sb_policy_try_default(const struct sb_policy_findings *found, enum sb_direction direction,
                             const cJSON *stated);

#endif
