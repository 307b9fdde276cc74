/* What a selection matches. For plan.c and host_list.c. */
#ifndef SB_MANIFEST_SELECT_H
#define SB_MANIFEST_SELECT_H

#include "manifest/plan.h"

bool sb_selection_has_host(const struct sb_selection *selection, const struct sb_host *host);
bool sb_selection_has_variant(const struct sb_selection *selection,
                              const struct sb_variant *variant);

/* Whether each name and glob selects something, so that none is dropped in silence. */
bool sb_selection_check(const struct sb_selection *selection, const struct sb_manifest *manifest,
                        struct sb_error *error);

#endif
