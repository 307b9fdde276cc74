/* What two hosts that have met say to each other. The first leads: for each measurement it sends
 * its settings and takes new connections from the second. Each then watches what it receives, and
 * keeps sending until it has the other's report. */
#ifndef SB_WORKLOADS_NETWORK_PAIR_H
#define SB_WORKLOADS_NETWORK_PAIR_H

#include <net/if.h>

#include "workloads/network/meeting.h"
#include "workloads/network/traffic.h"

/* As the first host sees it. */
enum sb_network_direction {
    SB_NETWORK_ROUND_TRIP,
    SB_NETWORK_SEND,
    SB_NETWORK_RECEIVE,
    SB_NETWORK_BOTH,
    SB_NETWORK_DIRECTIONS,
};

struct sb_network_settings {
    enum sb_network_direction direction;
    uint32_t streams; /* each way */
    uint64_t seed;
    struct sb_network_times times;
    char interface[IF_NAMESIZE]; /* empty for the way by which the hosts met */
};

struct sb_network_outcome {
    struct sb_network_count counts[2]; /* by the rank that received */
    struct sb_error wrong;             /* its kind is SB_ERROR_NONE if all data was right */
    size_t trips;
    double median_s, p99_s, p999_s, longest_s;
};

/* On the first host: one measurement. Wrong data is an outcome, and a broken link an error. */
bool sb_network_lead(const struct sb_meeting *meeting, const struct sb_network_settings *settings,
                     struct sb_network_outcome *outcome, struct sb_error *error);

/* On the first host, at its end, whether it has failed or not. */
void sb_network_dismiss(const struct sb_meeting *meeting);

/* On the second host: takes part until it is dismissed. Fails only for trouble of its own, or if
 * the first host vanishes. `timeout_s` holds until it has that host's settings. */
bool sb_network_follow(const struct sb_meeting *meeting, double timeout_s, struct sb_error *error);

#endif
