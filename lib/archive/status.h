/* The statuses of a case and of a campaign. */
#ifndef SB_ARCHIVE_STATUS_H
#define SB_ARCHIVE_STATUS_H

#include <stdbool.h>

enum sb_status {
    SB_RECORDED,
    SB_FAIL_COMMAND,
    SB_FAIL_TIMEOUT,
    SB_FAIL_CONTRACT,
    SB_FAIL_THRESHOLD,
    SB_FAIL_SOAK,
    SB_FAIL_HEALTH,
    SB_FAIL_UNTESTED,
    SB_FAIL_PREFLIGHT,
    SB_FAIL_TRANSPORT,
    SB_FAIL_GROUP,
    SB_SKIP_UNSUPPORTED,
    SB_SKIP_EXTERNAL_SETUP,
    SB_SKIP_PRECONDITION,
    SB_INTERRUPTED,
    SB_NOT_RUN,
    SB_STATUS_COUNT,
};

enum sb_status_class {
    SB_CLASS_RECORDED,
    SB_CLASS_FAILED,
    SB_CLASS_SKIPPED,
    SB_CLASS_STOPPED,
};

struct sb_status_info {
    const char *name;
    enum sb_status_class class;
    bool has_metrics; /* its figures go into metrics.csv */
    bool resumed;     /* --resume runs it again */
    const char *help;
};
extern const struct sb_status_info sb_statuses[SB_STATUS_COUNT];

/* False for an unknown name, or NULL. */
bool sb_status_parse(const char *name, enum sb_status *status);

enum sb_campaign_status {
    SB_CAMPAIGN_RUNNING,
    SB_CAMPAIGN_PASSED,
    SB_CAMPAIGN_FAILED,
    SB_CAMPAIGN_INTERRUPTED,
};
const char *sb_campaign_status_name(enum sb_campaign_status status);

#endif
