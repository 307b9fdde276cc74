/* What the processes of a case with a `group` are told about it. The record has none of it. */
#ifndef SB_CAMPAIGN_GROUP_ENVIRONMENT_H
#define SB_CAMPAIGN_GROUP_ENVIRONMENT_H

#include "manifest/resolve.h"

/* Adds settings as struct sb_process takes them. `key` is "" for a host that is alone. */
void sb_group_environment_add(const struct sb_resolved *resolved, const char *key,
                              struct sb_strings *env, struct sb_arena *arena);

#endif
