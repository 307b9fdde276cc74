/* All that watches one command during a soak. It records, and soak/verdict/judge.h decides. */
#ifndef SB_SOAK_MONITOR_H
#define SB_SOAK_MONITOR_H

#include "base/process.h"
#include "soak/files/files.h"
#include "soak/heaps/heaps.h"
#include "soak/probes/gpu_watch.h"
#include "soak/progress.h"
#include "soak/sampler.h"
#include "soak/tracing/tracing.h"
#include "soak/traffic.h"
#include "soak/watchdog.h"

/* Zero is stopped. It must not move once started. */
struct sb_monitor {
    const struct sb_soak_options *options;
    struct sb_gpu_watch gpus;
    struct sb_heaps heaps;
    struct sb_job_files files;
    struct sb_sampler sampler;
    struct sb_tracing tracing;
    struct sb_traffic traffic;
    struct sb_progress_count progress;
    struct sb_watchdog watchdog;
    double gave_up_s;
    bool has_stacks;
    struct sb_error trouble; /* in saving those, if it has a message */
    const char *folder, *summary;
    struct stat summary_before;
    struct sb_arena arena;
};

/* Adds the soak's signal and time limits to `process`, whose hooks must call the three below.
 * `folder` is the case's. */
bool sb_monitor_start(struct sb_monitor *monitor, const struct sb_soak_options *options,
                      const char *folder, struct sb_process *process, struct sb_error *error);

void sb_monitor_on_birth(const struct sb_monitor *monitor);
void sb_monitor_on_output(struct sb_monitor *monitor, enum sb_stream stream, const char *bytes,
                          size_t length);
bool sb_monitor_on_tick(struct sb_monitor *monitor);

/* The last known value of each column. */
struct sb_sample sb_monitor_latest(const struct sb_monitor *monitor);

/* Once the command's tree is gone: fetches its summary, and fills `observed`, an empty object, with
 * what the samples do not show. */
bool sb_monitor_finish(struct sb_monitor *monitor, const struct sb_process_result *result,
                       cJSON *observed, struct sb_error *error);

void sb_monitor_release(struct sb_monitor *monitor);

#endif
