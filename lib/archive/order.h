/* A sealed archive's cases.csv is the order in which its cases ran. */
#ifndef SB_ARCHIVE_ORDER_H
#define SB_ARCHIVE_ORDER_H

#include "archive/archive.h"

/* Puts the loaded plan in that order, however this build would schedule it. The table must name
 * each planned case once. */
bool sb_archive_read_order(struct sb_archive *archive, struct sb_error *error);

#endif
