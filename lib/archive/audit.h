/* Checks one case's record against the plan, its files and its contract. */
#ifndef SB_ARCHIVE_AUDIT_H
#define SB_ARCHIVE_AUDIT_H

#include "archive/preflight.h"
#include "archive/record.h"

/* A record that does not hold up is an SB_ERROR_EVIDENCE. One of other rules (base/rules.h) keeps
 * its verdict and adds to `not_judged`; if that is NULL, it does not hold up. */
bool sb_audit_case(const struct sb_archive *archive, const struct sb_entry *entry,
                   const struct sb_record *record, const struct sb_preflight *preflight,
                   size_t *not_judged, struct sb_error *error);

/* Only whether its files are still those that the record lists. */
bool sb_audit_files(const struct sb_record *record, struct sb_error *error);

#endif
