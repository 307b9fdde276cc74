/* The manifest of one case that `simbench soak` runs. */
#ifndef SB_CMD_SOAK_MANIFEST_H
#define SB_CMD_SOAK_MANIFEST_H

#include "cmd/command.h"
#include "manifest/manifest.h"
#include "soak/options.h"

/* `contract` is a file with one artifact, or NULL. On false, the manifest's `faults` says what is
 * wrong. Release the manifest either way. */
bool sb_soak_manifest_load(struct sb_manifest *manifest, const struct sb_arguments *arguments,
                           const struct sb_soak_options *options, const char *contract);

#endif
