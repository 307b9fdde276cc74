/* The ports of the host's RDMA adapters, as sysfs shows them. */
#ifndef SB_HOST_INFINIBAND_H
#define SB_HOST_INFINIBAND_H

#include "base/json.h"

/* A text that cannot be read is "", and such a number NaN. */
struct sb_ib_port {
    const char *name;           /* "mlx5_0 port 1" */
    const char *state;          /* "ACTIVE" */
    const char *physical_state; /* "LinkUp" */
    const char *rate;           /* "400 Gb/sec (4X NDR)" */
    double rate_gbit_per_s;
    bool is_ethernet;
};

/* The folders of the ports. `root` is "" for this host: see core/cgroup.h. */
struct sb_strings sb_ib_ports(const char *root, struct sb_arena *arena);

struct sb_ib_port sb_ib_port_read(const char *folder, struct sb_arena *arena);

/* The inventory's `ib_ports`. */
cJSON *sb_ib_describe(const char *root);

/* Of the fabric's ports: the InfiniBand ones, or on a host that has none, the Ethernet ones. */
struct sb_ib_count {
    bool is_ethernet;
    int64_t active, fast; /* active, and at that rate or more */
};

struct sb_ib_count sb_ib_count(const cJSON *ports, double rate_gbit_per_s);

#endif
