/* Gets the secrets and the passed variables that a plan needs, and hands a remote host its own. */
#ifndef SB_CAMPAIGN_SUPPLY_H
#define SB_CAMPAIGN_SUPPLY_H

#include "manifest/plan.h"

/* Takes the variables to pass from the environment, and refuses with an SB_ERROR_INPUT that names
 * any variable or secret that is missing. Without `with_probes`, the host's inventory is not to be
 * taken. */
bool sb_supply_slice(struct sb_secrets *secrets, const struct sb_slice *slice, bool with_probes,
                     struct sb_error *error);

/* Adds to a job those that its host needs, and on that host takes them out again. */
void sb_supply_add_to_job(const struct sb_secrets *secrets, const struct sb_slice *slice,
                          cJSON *job);
void sb_supply_take_from_job(struct sb_secrets *secrets, const cJSON *job);

#endif
