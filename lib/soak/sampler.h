/* Writes samples.csv while a command runs.
 *
 * It is a companion: /proc can block on a hung process, and neither that nor a slow reader of the
 * command's output may hold up the other. */
#ifndef SB_SOAK_SAMPLER_H
#define SB_SOAK_SAMPLER_H

#include "base/companion.h"
#include "soak/deaths.h"
#include "soak/probes/probe.h"

/* What the sampler, the supervisor and the new command share. */
struct sb_sampler_desk {
    _Atomic pid_t keeper, command; /* zero until the command is born */
    _Atomic double started_s;
    _Atomic double latest[SB_SOAK_COLUMN_COUNT]; /* of each column, or NaN */
    _Atomic int lost_errno;                      /* why a sample was lost */
    _Atomic double output_bytes, progress;       /* as the supervisor counts them */
    /* By the job's rhythm: when it last served a client, and was last busy; whether it has been
     * stalled for long enough to give up, and whether it would not pass if it ended now. */
    _Atomic double served_s, busy_s;
    _Atomic bool is_stalled, is_suspect;

    struct sb_deaths deaths;
    /* In how many of the samples a launcher had work out of sight, and the last such launcher. */
    uint64_t sample_count, unseen_count;
    const struct sb_launcher *launcher;
    struct sb_culprits culprits; /* once the sampler has ended */
};

/* Zero is stopped. */
struct sb_sampler {
    const struct sb_soak_options *options;
    struct sb_soak_job job; /* without its keeper */
    void *states[SB_PROBE_COUNT];
    int file;
    struct sb_sampler_desk *desk;
    struct sb_companion companion;
};

/* Set the options, the job and the states first. Creates the file. Sampling runs from
 * sb_sampler_announce until the command ends or the soak's duration is over, so that shutting down
 * is not taken for growth or for its absence. */
bool sb_sampler_start(struct sb_sampler *sampler, const char *path, struct sb_error *error);

/* Called by the process that is about to become the command, a child of its keeper. */
void sb_sampler_announce(const struct sb_sampler *sampler);

/* Whether the command has started, and has neither ended nor reached the soak's duration. */
bool sb_sampler_is_active(const struct sb_sampler *sampler);

struct sb_soak_job sb_sampler_job(const struct sb_sampler *sampler);

/* Fails once a sample was lost to the host's trouble, such as a full disk. */
bool sb_sampler_check(const struct sb_sampler *sampler, struct sb_error *error);

/* Adds `holders`, `deaths` and `launcher` to `observed`, and as `sampler_faults` what became of
 * samples that are missing for another reason. The job began to end at `end_s`. */
void sb_sampler_finish(struct sb_sampler *sampler, double end_s, cJSON *observed);

void sb_sampler_release(struct sb_sampler *sampler);

#endif
