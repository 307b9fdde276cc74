/* A case's `needs`: the cases of its platform that must be recorded before it runs. */
#ifndef SB_MANIFEST_NEEDS_H
#define SB_MANIFEST_NEEDS_H

#include "manifest/platform.h"

/* Once the platform has all its variants: fills in their needs, and its `dependents_first`. An
 * unknown id is a fault, and so is a cycle. */
void sb_needs_link(struct sb_platform *platform, struct sb_arena *arena, struct sb_faults *faults);

/* `stages` has a number for each variant: 1 if it is selected, and else 0. This selects what those
 * need, and gives each a higher number than any selected case that needs it. */
void sb_needs_raise(const struct sb_platform *platform, size_t *stages);

#endif
