/* Boils a verified archive down to its entry in the evidence list. */
#ifndef SB_SUPPORT_SUMMARY_H
#define SB_SUPPORT_SUMMARY_H

#include "base/sha256.h"
#include "evidence/evidence.h"

/* Adds the entry's members to the object `entry`. */
bool sb_support_summarise(const struct sb_evidence *evidence, cJSON *entry, struct sb_error *error);

/* Of all in a manifest that decides what a case does, how it is judged, and which hardware it
 * accepts. The order of keys, the catalog and the checkout's place make no difference. Lists keep
 * the digest, so what goes into it is part of their format. */
bool sb_support_definition_digest(const struct sb_platform *platform,
                                  const struct sb_variant *variant, struct sb_sha256 *digest,
                                  struct sb_error *error);

/* Whether the case itself ran and failed. A wrong or lost host says nothing about it. */
bool sb_support_is_failure(enum sb_status status);

/* Whether a scope, which may be NULL, says that only a part of the work was timed. */
bool sb_support_is_phase(const char *scope);

#endif
