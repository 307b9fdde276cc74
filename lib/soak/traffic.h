/* Runs the commands that await a server and load it, in a companion outside the measured tree. */
#ifndef SB_SOAK_TRAFFIC_H
#define SB_SOAK_TRAFFIC_H

#include "base/process.h"
#include "soak/sampler.h"

#define SB_TRAFFIC_FILE "traffic.log"

/* Zero is stopped. */
struct sb_traffic {
    const struct sb_sampler *sampler;
    struct sb_process process; /* with the command's launcher, folder and environment */
    const char *log_path;
    struct sb_traffic_desk {
        _Atomic double ready_s;    /* NaN until then */
        _Atomic unsigned failures; /* of the traffic, once the server was up */
        char last_failure[256];    /* how either command last ended badly */
        struct sb_error trouble;   /* of simbench's own, if it has a message */
    } * desk;
    struct sb_companion companion;
};

/* Does nothing unless the options have either command. */
bool sb_traffic_start(struct sb_traffic *traffic, const struct sb_sampler *sampler,
                      const struct sb_process *command, const char *log_path,
                      struct sb_error *error);

/* Whether `ready` has exited with 0; false without one. */
bool sb_traffic_is_ready(const struct sb_traffic *traffic);

/* Ends it, and adds `traffic` to `observed`. */
bool sb_traffic_finish(struct sb_traffic *traffic, cJSON *observed, struct sb_error *error);

void sb_traffic_release(struct sb_traffic *traffic);

#endif
