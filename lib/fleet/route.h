/* How a host is reached, and how long that may take. Nothing here starts a process. */
#ifndef SB_FLEET_ROUTE_H
#define SB_FLEET_ROUTE_H

#include "archive/archive.h"
#include "fleet/slurm/srun.h"

/* Beyond its time limit and exit grace, a case may wait for its GPUs and take time to die. */
double sb_route_case_limit_s(const struct sb_entry *entry);

/* The same for the probes of a host's inventory. */
double sb_route_inventory_limit_s(const struct sb_platform *platform);

/* The longest that a remote host may take, apart from a queue and from transfers. */
double sb_route_worst_case_s(const struct sb_slice *slice);

/* The same for hosts that are one machine, as far as their names tell; NULL for any node of a
 * cluster, where Slurm keeps jobs apart. */
const char *sb_route_machine(const struct sb_host *host, struct sb_arena *arena);

/* Whether the host is to be a step of one job with the others: see slurm/joint_job.h. */
bool sb_route_needs_joint_job(const struct sb_slice *slice);

/* What to ask of Slurm before anything is known of the cluster. */
struct sb_slurm_request sb_route_slurm_request(const struct sb_slice *slice);

/* The ssh or srun command that starts a shell on the host. `tag` names its Slurm job, and a NULL
 * request is the one above. */
struct sb_strings sb_route_command(const struct sb_slice *slice, const char *tag,
                                   const struct sb_slurm_request *request, struct sb_arena *arena);

/* What that command adds to the environment, or takes from it. Ends with NULL, or is NULL. */
const char *const *sb_route_environment(const struct sb_host *host, struct sb_arena *arena);

/* Whether that command, which wrote this to stderr and got no shell, met a host that was only busy.
 */
bool sb_route_was_turned_away(const struct sb_platform *platform, const char *errors);

/* The name of the host's scratch folder and Slurm job, which a resume finds again. */
const char *sb_route_tag(const struct sb_archive *archive, const struct sb_host *host,
                         struct sb_arena *arena);

#endif
