/* How a campaign tells its caller what it is doing. */
#ifndef SB_CAMPAIGN_OBSERVER_H
#define SB_CAMPAIGN_OBSERVER_H

#include "archive/preflight.h"
#include "archive/status.h"
#include "base/process.h"
#include "campaign/rendezvous.h"
#include "soak/columns.h"

/* What one host of a fleet is doing. */
struct sb_activity {
    const struct sb_host *host;
    const char *doing;      /* a case's id, or "connecting" and the like */
    double since_s;         /* by sb_clock_now_s */
    size_t finished, total; /* of its cases */
};

struct sb_observer {
    void *context;
    void (*on_host)(void *context, const struct sb_host *host,
                    const struct sb_preflight *preflight);
    void (*on_start)(void *context, const struct sb_entry *entry);
    /* A few times a second while a command runs. `latest` is NULL unless it is a soak. */
    void (*on_tick)(void *context, const struct sb_sample *latest);
    void (*on_output)(void *context, enum sb_stream stream, const char *bytes, size_t length);
    void (*on_end)(void *context, const struct sb_entry *entry, enum sb_status status);
    /* For a fleet, these two come in place of on_start, on_tick and on_output. */
    void (*on_board)(void *context, const struct sb_activity *activities, size_t count);
    void (*on_note)(void *context, const struct sb_host *host, const char *text);
    /* Only on a remote host. `listen` waits up to that long for a newer answer, and is false once
     * the controller has been silent for too long. */
    void (*post)(void *context, const struct sb_rendezvous *message);
    bool (*listen)(void *context, double wait_s, struct sb_rendezvous *answer);
};

/* One that does nothing, in which to replace what is wanted. */
struct sb_observer sb_observer_quiet(void *context);

#endif
