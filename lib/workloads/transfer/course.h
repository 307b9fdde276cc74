/* What `transfer` measures. A course is a route with a method, and a setup is the memory and the
 * tasks of a course at one size.
 *
 * Below, an SB_ERROR_UNSUPPORTED is meant to become the reason of a row. */
#ifndef SB_WORKLOADS_TRANSFER_COURSE_H
#define SB_WORKLOADS_TRANSFER_COURSE_H

#include "workloads/transfer/end.h"

enum sb_transfer_route {
    SB_HOST_TO_DEVICE,
    SB_DEVICE_TO_HOST,
    SB_HOST_BOTH_WAYS,
    SB_WITHIN_DEVICE,
    SB_TO_PEER,
    SB_FROM_PEER,
    SB_PEER_BOTH_WAYS,
    SB_TRANSFER_ROUTES,
};

enum sb_transfer_method {
    SB_BY_COPY_ENGINE,
    SB_BY_KERNEL,
    SB_BY_PAGEABLE,
    SB_BY_STAGED,
    SB_BY_PENDING,
    SB_BY_OVERLAPPED,
    SB_BY_PUBLICATION,
    SB_TRANSFER_METHODS,
};

/* Each has "all" next, and then NULL. */
extern const char *const sb_transfer_route_names[], *const sb_transfer_method_names[];

struct sb_course {
    enum sb_transfer_route route;
    enum sb_transfer_method method;
};

bool sb_course_exists(struct sb_course course);
bool sb_course_has_peer(struct sb_course course);

/* Whether two legs work at once, and whether both of them copy. */
bool sb_course_is_concurrent(struct sb_course course);
bool sb_course_goes_both_ways(struct sb_course course);

/* Whether it is a call that returns when the copy is done, so that only the host can time it. */
bool sb_course_is_call(struct sb_course course);

/* Two engines on one device, and one on its peer. The `lack` of an absent one says why. */
struct sb_transfer_engines {
    struct sb_device own[2], peer;
    struct sb_error second_lack, peer_lack;
};

/* What one engine does in a pass. Without a source, it is arithmetic or a second consumer. */
struct sb_leg {
    struct sb_device *device;
    struct sb_end source, target;
    struct sb_progression words; /* that it must leave in the target */
    struct simrt_task task;      /* unless the course is a call; its arguments follow */
    struct simrt_copy copy;
    struct sb_copy_job kernel;
    struct sb_churn_job churn;
};

/* It points into itself, so it cannot be moved. */
struct sb_transfer_setup {
    struct sb_course course;
    struct sb_leg legs[2];
    size_t leg_count;
};

/* Allocates, and fills the sources. Release it even if this fails. */
bool sb_transfer_setup_open(struct sb_transfer_setup *setup, struct sb_transfer_engines *engines,
                            struct sb_course course, size_t bytes, uint64_t seed,
                            struct sb_error *error);
void sb_transfer_setup_release(struct sb_transfer_setup *setup);

/* For a kernel that goes both ways: from now on the first leg's task does the work of both. */
void sb_transfer_setup_join(struct sb_transfer_setup *setup);

/* The first of its ends that is the host's memory, or NULL. */
const struct simrt_shared *sb_transfer_setup_host(const struct sb_transfer_setup *setup);

/* The NUMA node that holds every page of all such ends, or -1 if none is known to. */
int sb_transfer_setup_locate(const struct sb_transfer_setup *setup);

#endif
