/* How a campaign tells its caller what it is doing. */
#ifndef SB_CAMPAIGN_OBSERVER_H
#define SB_CAMPAIGN_OBSERVER_H

#include "archive/preflight.h"
#include "archive/status.h"
#include "base/process.h"
#include "soak/columns.h"

struct sb_observer {
    void *context;
    void (*on_host)(void *context, const struct sb_host *host,
                    const struct sb_preflight *preflight);
    void (*on_start)(void *context, const struct sb_entry *entry);
    /* A few times a second while a command runs. `latest` is NULL unless it is a soak. */
    void (*on_tick)(void *context, const struct sb_sample *latest);
    void (*on_output)(void *context, enum sb_stream stream, const char *bytes, size_t length);
    void (*on_end)(void *context, const struct sb_entry *entry, enum sb_status status);
};

#endif
