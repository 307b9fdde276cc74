/* Keeps a case's server running beside its command, in a companion outside the measured tree. */
#ifndef SB_CAMPAIGN_SERVER_H
#define SB_CAMPAIGN_SERVER_H

#include "base/companion.h"
#include "base/process.h"
#include "campaign/flight.h"
#include "campaign/log.h"
#include "secret/masks.h"

struct sb_case_server_end {
    struct sb_process_result result; /* SB_PROCESS_CANCELLED if it served until it was stopped */
    struct sb_log tail;              /* of both of its streams */
};

/* Set the first five. With the rest zero, it is stopped. */
struct sb_case_server {
    struct sb_process process; /* without callbacks */
    const struct sb_masks *masks;
    const char *log_path; /* which it replaces */
    uint64_t tag;         /* see campaign/strays.h */
    struct sb_flight *flight;

    struct sb_companion companion;
    struct sb_case_server_desk *desk;
};

bool sb_case_server_start(struct sb_case_server *server, struct sb_error *error);

/* By itself. Both are false for one that is stopped. */
bool sb_case_server_has_ended(const struct sb_case_server *server);
bool sb_case_server_has_failed(const struct sb_case_server *server);

/* Ends its tree. An error is simbench's own trouble. */
bool sb_case_server_stop(struct sb_case_server *server, struct sb_case_server_end *end,
                         struct sb_error *error);

#endif
