/* An archive's statuses and figures in the text format of Prometheus, version 0.0.4. */
#ifndef SB_REPORT_PROMETHEUS_H
#define SB_REPORT_PROMETHEUS_H

#include "archive/tally.h"

/* The archive is verified. The families are fixed gauges without timestamps, and what a user named
 * is only ever the value of a label. The caller checks the stream. */
bool sb_prometheus_write(const struct sb_archive *archive, const struct sb_tally *tally,
                         FILE *stream, struct sb_error *error);

#endif
