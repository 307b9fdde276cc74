/* Finds a contract's file among a case's evidence. */
#ifndef SB_CONTRACT_OPEN_H
#define SB_CONTRACT_OPEN_H

#include "contract/model.h"

/* Opens a regular file for reading. Unless it is external, no link is followed below the case's
 * folder. A cut log is refused. The error names no path: it is the same wherever the case lies. */
FILE *sb_scene_open(const struct sb_scene *scene, const struct sb_location *location,
                    struct sb_error *error);

#endif
