/* The manifest of one case that `simbench soak` runs. */
#ifndef SB_MANIFEST_SOAK_COMMAND_H
#define SB_MANIFEST_SOAK_COMMAND_H

#include "manifest/manifest.h"
#include "soak/options.h"

struct sb_soak_command {
    const struct sb_strings *words;
    const struct sb_soak_options *options;
    const struct sb_strings *given; /* the names of the options that the user set */
    const char *contract;           /* a file with one artifact, or NULL */
};

/* On false, the manifest's `faults` says what is wrong. Release the manifest either way. */
bool sb_soak_manifest_load(struct sb_manifest *manifest, const struct sb_soak_command *command);

#endif
