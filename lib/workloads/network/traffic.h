/* One host's half of one measurement: a thread for each of its connections, and the watch on what
 * they receive. */
#ifndef SB_WORKLOADS_NETWORK_TRAFFIC_H
#define SB_WORKLOADS_NETWORK_TRAFFIC_H

#include <stdatomic.h>

#include "workloads/network/payload.h"

enum {
    SB_NETWORK_MOST_STREAMS = 64, /* each way */
    SB_NETWORK_MOST_TRIPS = 1 << 22,
};

enum sb_network_role {
    SB_NETWORK_SENDER,
    SB_NETWORK_RECEIVER,
    SB_NETWORK_ASKER, /* sends a message, and times its return */
    SB_NETWORK_ECHO,
};

struct sb_network_times {
    double warm_up_s, duration_s, timeout_s;
};

/* What a host received after the warm-up, all of it checked, and in how long. */
struct sb_network_count {
    uint64_t bytes;
    double seconds;
};

/* Set `payload` and `damages`, and leave the rest zero. */
struct sb_network_traffic {
    struct sb_payload payload;
    bool damages; /* the first byte that each stream sends */
    struct sb_network_stream *streams[2 * SB_NETWORK_MOST_STREAMS];
    size_t count;
    atomic_int stage;
    double *trips_s; /* the first SB_NETWORK_MOST_TRIPS; read them after the stop */
    size_t trip_count;
};

/* Starts the next stream. It takes over the socket, and leaves -1. */
bool sb_network_traffic_add(struct sb_network_traffic *traffic, int *socket,
                            enum sb_network_role role, struct sb_error *error);

/* Waits for the warm-up and the duration, and then until each stream that receives has shown that
 * it is still alive. Fails with errno set if one breaks, and to ETIMEDOUT if one falls silent. */
bool sb_network_traffic_watch(struct sb_network_traffic *traffic,
                              const struct sb_network_times *times, struct sb_network_count *count);

/* Whether all that has been received so far was right. If not, an SB_ERROR_EVIDENCE. */
bool sb_network_traffic_is_intact(const struct sb_network_traffic *traffic, struct sb_error *error);

/* Ends the streams, and discards what they have not yet sent. */
void sb_network_traffic_stop(struct sb_network_traffic *traffic);

/* Stops it too, and releases the payload. */
void sb_network_traffic_release(struct sb_network_traffic *traffic);

#endif
