/* All that NVML says of the GPUs' health. It is asked in a companion, with a thread for each GPU,
 * since a sick one can hold a call for ever. CUDA is never started. */
#ifndef SB_HEALTH_SURVEY_H
#define SB_HEALTH_SURVEY_H

#include "base/companion.h"
#include "device/nvml/gpu.h"
#include "device/nvml/xid.h"

enum {
    SB_SURVEY_MOST_GPUS = 64,
};

struct sb_surveyed_gpu {
    struct sb_gpu identity; /* its pointers are the companion's */
    bool is_wanted;
    bool is_being_read;
    double values[SB_GPU_READING_COUNT]; /* the latest that it gave */

    /* Over all looks at it: */
    bool throttle_known, was_loaded, hears_xids;
    bool has_dropped; /* its link, whose best is then what it fell to */
    uint64_t throttle;
    double best_width, best_generation, hottest_memory_c;
    struct sb_xids xids;
};

enum sb_survey_state {
    SB_SURVEY_STARTING,
    SB_SURVEY_NO_NVML, /* or no driver */
    SB_SURVEY_FAILED,
    SB_SURVEY_LISTED,
};

struct sb_survey_board {
    enum sb_survey_state state;
    char failure[512];
    char driver_version[96];
    size_t gpu_count, visible_count;
    struct sb_surveyed_gpu gpus[SB_SURVEY_MOST_GPUS];
};

/* Set the first three, and leave the rest zero. */
struct sb_survey {
    const char *visible_devices, *device_order; /* CUDA's variables; NULL wants every GPU */
    double timeout_s;                           /* of each reading */
    struct sb_companion companion;
    struct sb_survey_board *board;
    bool is_silent; /* NVML hung or crashed */
};

/* Takes the first reading. A stop signal ends the wait. */
bool sb_survey_start(struct sb_survey *survey, struct sb_error *error);

/* From now on, looks at the GPUs a few times a second. */
void sb_survey_follow(struct sb_survey *survey);

/* Ends that, and takes a last reading. */
void sb_survey_finish(struct sb_survey *survey);

void sb_survey_release(struct sb_survey *survey);

#endif
