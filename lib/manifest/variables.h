/* The environment of a resolved case. For resolve.c. */
#ifndef SB_MANIFEST_VARIABLES_H
#define SB_MANIFEST_VARIABLES_H

#include "manifest/placeholder.h"
#include "manifest/resolve.h"

/* Adds the passed variables, simbench's own and the platform's, where the case has not its own. */
void sb_variables_add_platforms(struct sb_resolved *resolved, struct sb_scope *scope);

/* Then those of the case's `env`. */
void sb_variables_add_cases(struct sb_resolved *resolved, struct sb_scope *scope);

#endif
