/* Is the hardware sound? Each row of checks.c is made on each device of its kind. Nothing needs
 * privileges, changes the host or starts CUDA. */
#ifndef SB_HEALTH_HEALTH_H
#define SB_HEALTH_HEALTH_H

#include "health/kernel_log.h"
#include "health/survey.h"
#include "host/expect.h"

/* From the mildest up. */
enum sb_health_status {
    SB_HEALTH_UNKNOWN,
    SB_HEALTH_PASS,
    SB_HEALTH_WARN,
    SB_HEALTH_FAIL,
};
extern const char *const sb_health_status_names[];

enum sb_part_kind {
    SB_PART_HOST = 1 << 0,
    SB_PART_GPU = 1 << 1,      /* that NVML lists */
    SB_PART_UNLISTED = 1 << 2, /* a GPU that only the bus or the kernel's log shows */
    SB_PART_PORT = 1 << 3,
    SB_PART_MEMORY = 1 << 4, /* a controller of the host's memory */
    SB_PART_OTHER = 1 << 5,  /* any other PCI device, which is shown only when it is at fault */
};

/* A device, or the host itself. A text that is not known is "". */
struct sb_part {
    enum sb_part_kind kind;
    const char *name, *serial, *bus_id;
    const char *folder, *pci_folder; /* in sysfs */
    const struct sb_surveyed_gpu *gpu;
};

struct sb_health_finding {
    const char *check;
    const struct sb_part *part;
    enum sb_health_status status;
    const char *value;  /* what was found, in words */
    const char *action; /* what to do; NULL unless it warns or fails */
    double first_count; /* of a counter */
};

struct sb_health_request {
    const char *root; /* "" for this host: see core/cgroup.h */
    bool is_of_host;  /* or else only of the GPUs that a command with `env` would see */
    const struct sb_strings *env;
    bool inherits_gpus;  /* it is for a GPU case that has those which its job was given */
    bool wants_all_gpus; /* of the host, where no number is expected */
    const struct sb_expectation *expected;
    bool checks_expected; /* as a check of its own; a campaign has preflight for that */
    double timeout_s;     /* for NVML; 0 allows for waking each card */
};

/* Zero is empty. */
struct sb_health {
    struct sb_health_request request;
    struct sb_survey survey;
    struct sb_kernel_log log;
    struct sb_part *parts;
    size_t part_count;
    struct sb_health_finding *findings;
    size_t finding_count;
    double followed_since_s; /* or 0 */
    struct sb_arena arena;
};

/* Makes every check. An error is simbench's own trouble. Release it either way. */
bool sb_health_check(struct sb_health *health, const struct sb_health_request *request,
                     struct sb_error *error);

/* Then watches the GPUs while work runs on them. */
void sb_health_follow(struct sb_health *health);

/* Ends that, and makes every check again. Each keeps the worse of its two findings. */
void sb_health_check_again(struct sb_health *health);

void sb_health_release(struct sb_health *health);

size_t sb_health_count(const struct sb_health *health, enum sb_health_status status);

/* Whether the host has an NVIDIA GPU, usable or not, that the request does not hide on purpose. */
bool sb_health_has_gpu(const struct sb_health *health);

/* A `check` for the name of a check. */
bool sb_health_check_name(const char *name, struct sb_error *error);

#endif
