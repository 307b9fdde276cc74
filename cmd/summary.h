/* The table that ends a campaign: each case's statuses, reasons, and the median and spread of its
 * headline figures; then the archive's path. */
#ifndef SB_CMD_SUMMARY_H
#define SB_CMD_SUMMARY_H

#include "archive/tally.h"
#include "cmd/command.h"

/* Prints to stdout. The archive is loaded, and every case has a record. */
bool sb_summary_print(const struct sb_archive *archive, const struct sb_tally *tally,
                      enum sb_display display, struct sb_error *error);

/* Adds "Campaign passed (2 recorded, 1 skipped)", with the causes if it did not pass. */
void sb_summary_add_verdict(const struct sb_archive *archive, const struct sb_tally *tally,
                            struct sb_text *text);

#endif
