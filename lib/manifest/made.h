/* A manifest that simbench makes from a command line, and that the user never sees. */
#ifndef SB_MANIFEST_MADE_H
#define SB_MANIFEST_MADE_H

#include "manifest/manifest.h"

/* Adds a user's text so that no part of it is a placeholder. */
void sb_manifest_add_literal(cJSON *parent, const char *key, const char *value,
                             struct sb_faults *faults);
void sb_manifest_add_literals(cJSON *list, const struct sb_strings *values,
                              struct sb_faults *faults);

/* Gives a case the user's locale, in place of LC_ALL=C. */
void sb_manifest_keep_locale(cJSON *definition, struct sb_faults *faults);

/* Loads `root`, unless the manifest has faults already, and deletes it. */
bool sb_manifest_load_made(struct sb_manifest *manifest, cJSON *root);

#endif
