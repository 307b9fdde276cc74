/* What a finished soak shows: a chart and a verdict for each resource. */
#ifndef SB_CMD_SOAK_SUMMARY_H
#define SB_CMD_SOAK_SUMMARY_H

#include "archive/record.h"

/* Prints nothing, and returns false, for a case without a soak's verdict. */
bool sb_soak_summary_print(const struct sb_record *record);

#endif
