/* All that an archive derives from its journal: the two tables, the counts and the verdict. */
#ifndef SB_ARCHIVE_TALLY_H
#define SB_ARCHIVE_TALLY_H

#include "archive/record.h"

struct sb_tally {
    enum sb_campaign_status status;
    size_t counts[SB_STATUS_COUNT];
    size_t required_skips;
    size_t failed_preflights, pending_preflights, failed_transports;
    size_t attempts, host_findings; /* earlier tries, and the cases with one against the host */
};

/* Reads every record, and writes cases.csv and metrics.csv to those streams. */
bool sb_tally_take(struct sb_tally *tally, const struct sb_archive *archive, FILE *cases,
                   FILE *metrics, struct sb_error *error);

size_t sb_tally_count(const struct sb_tally *tally, enum sb_status_class class);

/* The status that the counts give. An inventory passes without a recorded case. */
enum sb_campaign_status sb_tally_decide(const struct sb_tally *tally, bool hosts_only);

/* The counts by status, as campaign.json has them. The caller deletes it. */
cJSON *sb_tally_counts(const struct sb_tally *tally);

/* Adds why the campaign did not pass, or nothing. */
void sb_tally_explain(const struct sb_tally *tally, struct sb_text *text);

#endif
