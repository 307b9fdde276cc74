/* The environment variables that say how to reach a server. An empty one counts as unset. */
#ifndef SB_PUBLISH_VARIABLE_H
#define SB_PUBLISH_VARIABLE_H

#include "core/error.h"

const char *sb_variable_get(const char *name);

/* It goes into a header, which a line break would end, so only printable ASCII is taken. */
bool sb_variable_get_credential(const char *name, const char **value, struct sb_error *error);

#endif
