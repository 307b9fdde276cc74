/* The manifests that `simbench init` prints. */
#ifndef SB_MANIFEST_STARTER_H
#define SB_MANIFEST_STARTER_H

#include "base/json.h"

/* One short case that passes on any host. */
extern const char sb_starter_text[];

/* Expects this host's hardware, and has the built-in cases that suit it. The caller deletes it. */
cJSON *sb_starter_for_machine(struct sb_error *error);

#endif
