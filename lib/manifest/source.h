/* Reads a manifest's file and those that it includes. For manifest.c. */
#ifndef SB_MANIFEST_SOURCE_H
#define SB_MANIFEST_SOURCE_H

#include "manifest/manifest.h"

/* Sets the manifest's name, root and catalog. Returns false if a file could not be read at all,
 * since further checks would then only report what it would have supplied. With a `text`, `path`
 * only names it. */
bool sb_manifest_read_sources(struct sb_manifest *manifest, const char *path,
                              const struct sb_text *text);

#endif
