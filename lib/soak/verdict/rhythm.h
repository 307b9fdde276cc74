/* Whether a job is at work, from the rhythm that its samples have shown. docs/soak-method.md
 * explains the rules. */
#ifndef SB_SOAK_VERDICT_RHYTHM_H
#define SB_SOAK_VERDICT_RHYTHM_H

#include "soak/options.h"

enum sb_sign {
    SB_SIGN_OUTPUT,
    SB_SIGN_CLIENTS,
    SB_SIGN_BUSY,   /* with a processor, a GPU or much data */
    SB_SIGN_WAKING, /* as a loop with little to do is */
    SB_SIGN_PROGRESS,
    SB_SIGN_COUNT,
};

/* The samples that showed one sign of work. */
struct sb_beat {
    uint64_t count;
    double first_s, last_s, longest_pause_s;
    double looked_s; /* when it was last sampled */
    /* Those after an unusual pause, until they are enough to show that the job has gone on. */
    unsigned strays;
    double stray_s, stray_pause_s;
};

/* Zero is before the first sample. */
struct sb_rhythm {
    struct sb_beat beats[SB_SIGN_COUNT];
    double values[SB_SOAK_COLUMN_COUNT], values_at_s[SB_SOAK_COLUMN_COUNT]; /* the last of each */
    double spare_cpu_s;                              /* used beyond what an idle job may */
    double cpu_s, busy_from_cpu_s, busy_until_cpu_s; /* in all; and at each end of the busy beat */
};

enum sb_work {
    SB_WORK_GOES_ON,
    SB_WORK_STALLED,  /* a steady sign has ceased, and no other is left */
    SB_WORK_IN_DOUBT, /* one has ceased, but the job is not idle */
    SB_WORK_IDLE,     /* none was ever steady, and none is there now */
};

struct sb_work_finding {
    enum sb_work work;
    enum sb_sign sign; /* that has ceased; or waking, if that alone goes on */
    double silence_s, longest_pause_s;
    bool is_server;
};

/* Zero if there was none. */
static inline double sb_beat_latest_s(const struct sb_beat *beat)
{
    return beat->strays ? beat->stray_s : beat->last_s;
}

void sb_rhythm_add(struct sb_rhythm *rhythm, const struct sb_sample *sample);

/* A silence is unusual only if it is `least_silence_s` long or more. */
struct sb_work_finding sb_rhythm_judge(const struct sb_rhythm *rhythm,
                                       const struct sb_soak_options *options,
                                       double least_silence_s);

/* That least silence for a run that ends now, and for giving up on one that could go on. */
double sb_rhythm_final_silence_s(const struct sb_rhythm *rhythm);
double sb_rhythm_patience_s(const struct sb_rhythm *rhythm, const struct sb_soak_options *options);

#endif
