#include "soak/verdict/rhythm.h"

#include <math.h>

/* Shares of a core. Timers keep a server without load under the second. */
#define BUSY_CPU 0.01
#define BUSY_SERVER_CPU 0.03
#define CPU_BLIP_S 0.03 /* as of a collector that runs now and then */
#define BUSY_GPU_PERCENT 5.0
#define BUSY_IO_BYTES_PER_S 65536.0
#define WAKEUPS_PER_S 0.75
/* A job has ceased to be busy only if it now uses less than this share of what it did. */
#define CPU_LEFT 0.2

#define UNUSUAL_PAUSES 5.0 /* times the longest before */
#define LEAST_SILENCE_S 2.0
#define LONGEST_PATIENCE_S 1800.0

enum {
    STEADY_BEATS = 5,
    LEAST_CLIENT_BEATS = 3, /* a look or two by hand is no load */
    STARTING_BEATS = 2,     /* the pauses after these are those of starting up */
};

/* A sign was steady, and not just a part of starting up, if it lasted this share of the run or this
 * long. Half of that will do where the job shows nothing at all now. */
static const struct {
    double share, span_s;
} steady[SB_SIGN_COUNT] = {
    [SB_SIGN_OUTPUT] = {0.1, 60},   [SB_SIGN_CLIENTS] = {0.1, 60},  [SB_SIGN_BUSY] = {0.25, 300},
    [SB_SIGN_WAKING] = {0.25, 300}, [SB_SIGN_PROGRESS] = {0.1, 60},
};

static double run_s(const struct sb_rhythm *rhythm)
{
    return rhythm->values_at_s[SB_SOAK_ELAPSED_S];
}

static void strike(struct sb_beat *beat, double at_s, bool may_stray)
{
    double pause_s = at_s - (beat->strays ? beat->stray_s : beat->last_s);
    bool is_unusual = beat->count >= STEADY_BEATS &&
                      pause_s > fmax(UNUSUAL_PAUSES * beat->longest_pause_s, LEAST_SILENCE_S);
    if (may_stray && (is_unusual || beat->strays)) {
        beat->stray_s = at_s;
        pause_s = beat->stray_pause_s = fmax(beat->stray_pause_s, pause_s);
        if (++beat->strays < STEADY_BEATS)
            return;
        beat->strays = 0;
    }
    /* Until the third, the last pause is all that is known. */
    beat->longest_pause_s =
        beat->count > STARTING_BEATS ? fmax(beat->longest_pause_s, pause_s) : pause_s;
    beat->first_s = beat->count++ ? beat->first_s : at_s;
    beat->last_s = at_s;
}

/* Of a total, per second since it was last sampled. It may fall when a process ends. */
static double rate_of(const struct sb_rhythm *rhythm, const struct sb_sample *sample,
                      enum sb_soak_column column)
{
    return (sample->values[column] - rhythm->values[column]) /
           fmax(sample->values[SB_SOAK_ELAPSED_S] - rhythm->values_at_s[column], 1e-3);
}

static bool is_server(const struct sb_rhythm *rhythm)
{
    return rhythm->values[SB_SOAK_TCP_LISTENERS] > 0;
}

static bool is_busy(struct sb_rhythm *rhythm, const struct sb_sample *sample)
{
    const double *values = sample->values;
    double used_s = fmax(values[SB_SOAK_CPU_S] - rhythm->values[SB_SOAK_CPU_S], 0);
    double idle_s = (is_server(rhythm) ? BUSY_SERVER_CPU : BUSY_CPU) *
                    (values[SB_SOAK_ELAPSED_S] - run_s(rhythm));
    rhythm->cpu_s += used_s;
    rhythm->spare_cpu_s = fmax(rhythm->spare_cpu_s + used_s - idle_s, 0);
    bool has_computed = rhythm->spare_cpu_s > CPU_BLIP_S;
    rhythm->spare_cpu_s = has_computed ? 0 : rhythm->spare_cpu_s;
    /* Other jobs may keep the GPUs busy. */
    bool has_gpu =
        rhythm->values[SB_SOAK_FDS_GPU] > 0 && !(rhythm->values[SB_SOAK_GPU_STRANGERS] > 0);
    return has_computed || (has_gpu && values[SB_SOAK_GPU_BUSY_PERCENT] >= BUSY_GPU_PERCENT) ||
           rate_of(rhythm, sample, SB_SOAK_IO_BYTES) > BUSY_IO_BYTES_PER_S;
}

/* Clients are looked for seldom where sockets abound. Those found are taken to have come evenly,
 * and one that is found again to have gone on meanwhile. */
static void spread_clients(struct sb_rhythm *rhythm, double clients, double at_s)
{
    struct sb_beat *beat = &rhythm->beats[SB_SIGN_CLIENTS];
    double span_s = at_s - beat->looked_s;
    if (clients > 0 && rhythm->values[SB_SOAK_CLIENTS] > 0)
        clients = INFINITY;
    int count = clients > 1 ? (int)fmin(clients, span_s / fmax(at_s - run_s(rhythm), 1e-3)) : 0;
    for (int i = 1; i < count; i++)
        strike(beat, beat->looked_s + span_s * i / count, true);
}

void sb_rhythm_add(struct sb_rhythm *rhythm, const struct sb_sample *sample)
{
    const double *values = sample->values;
    double at_s = values[SB_SOAK_ELAPSED_S];
    const struct {
        enum sb_soak_column column;
        bool shows;
    } signs[SB_SIGN_COUNT] = {
        [SB_SIGN_OUTPUT] = {SB_SOAK_OUTPUT_BYTES,
                            rate_of(rhythm, sample, SB_SOAK_OUTPUT_BYTES) > 0},
        [SB_SIGN_CLIENTS] = {SB_SOAK_CLIENTS, values[SB_SOAK_CLIENTS] > 0},
        [SB_SIGN_BUSY] = {SB_SOAK_CPU_S, is_busy(rhythm, sample)},
        [SB_SIGN_WAKING] = {SB_SOAK_WAKEUPS,
                            rate_of(rhythm, sample, SB_SOAK_WAKEUPS) > WAKEUPS_PER_S},
        [SB_SIGN_PROGRESS] = {SB_SOAK_PROGRESS,
                              fabs(rate_of(rhythm, sample, SB_SOAK_PROGRESS)) > 0},
    };
    spread_clients(rhythm, values[SB_SOAK_CLIENTS], at_s);
    for (enum sb_sign sign = 0; sign < SB_SIGN_COUNT; sign++) {
        if (!isnan(values[signs[sign].column]))
            rhythm->beats[sign].looked_s = at_s;
        if (signs[sign].shows)
            strike(&rhythm->beats[sign], at_s, sign != SB_SIGN_PROGRESS);
    }
    const struct sb_beat *busy = &rhythm->beats[SB_SIGN_BUSY];
    rhythm->busy_from_cpu_s = busy->first_s == at_s ? rhythm->cpu_s : rhythm->busy_from_cpu_s;
    rhythm->busy_until_cpu_s = busy->last_s == at_s ? rhythm->cpu_s : rhythm->busy_until_cpu_s;
    SB_SOAK_EACH_COLUMN (column) {
        if (isnan(values[column]))
            continue;
        rhythm->values[column] = values[column];
        rhythm->values_at_s[column] = at_s;
    }
}

static double silence_s(const struct sb_beat *beat)
{
    return beat->looked_s - beat->last_s;
}

static bool is_overdue(const struct sb_beat *beat, double least_s)
{
    double pauses = silence_s(beat) > beat->looked_s / 3 ? 2 : UNUSUAL_PAUSES;
    return silence_s(beat) >= fmax(pauses * beat->longest_pause_s, least_s);
}

static bool was_steady(const struct sb_rhythm *rhythm, enum sb_sign sign, double strictness)
{
    const struct sb_beat *beat = &rhythm->beats[sign];
    return beat->count >= STEADY_BEATS &&
           beat->last_s - beat->first_s >=
               strictness * fmin(steady[sign].share * run_s(rhythm), steady[sign].span_s);
}

/* A job may hover around what counts as busy. */
static bool has_kept_computing(const struct sb_rhythm *rhythm)
{
    const struct sb_beat *busy = &rhythm->beats[SB_SIGN_BUSY];
    return was_steady(rhythm, SB_SIGN_BUSY, 1) &&
           (rhythm->cpu_s - rhythm->busy_until_cpu_s) * (busy->last_s - busy->first_s) >
               CPU_LEFT * (rhythm->busy_until_cpu_s - rhythm->busy_from_cpu_s) * silence_s(busy);
}

static bool goes_on(const struct sb_rhythm *rhythm, enum sb_sign sign, double least_s)
{
    const struct sb_beat *beat = &rhythm->beats[sign];
    if (sign == SB_SIGN_BUSY && has_kept_computing(rhythm))
        return true;
    if (sign == SB_SIGN_CLIENTS && beat->count < LEAST_CLIENT_BEATS)
        return false;
    return beat->count && !is_overdue(beat, least_s) &&
           (beat->count > 1 || beat->last_s > beat->looked_s / 2);
}

static struct sb_work_finding find(const struct sb_rhythm *rhythm, enum sb_work work,
                                   enum sb_sign sign)
{
    const struct sb_beat *beat = &rhythm->beats[sign];
    bool listens = is_server(rhythm) || rhythm->values[SB_SOAK_UNIX_LISTENERS] > 0;
    return (struct sb_work_finding){work, sign, silence_s(beat),
                                    beat->count > 1 ? beat->longest_pause_s : NAN, listens};
}

/* A thread may answer heartbeats or a dashboard while the steps that went with them hang. */
static bool only_answers(const struct sb_rhythm *rhythm, double least_s)
{
    const struct sb_beat *steps = &rhythm->beats[SB_SIGN_PROGRESS];
    return was_steady(rhythm, SB_SIGN_PROGRESS, 1) &&
           rhythm->beats[SB_SIGN_CLIENTS].first_s < (steps->first_s + steps->last_s) / 2 &&
           is_overdue(&rhythm->beats[SB_SIGN_OUTPUT], least_s);
}

static struct sb_work_finding judge_progress(const struct sb_rhythm *rhythm, double least_s)
{
    const struct sb_beat *beat = &rhythm->beats[SB_SIGN_PROGRESS];
    enum sb_work work = !beat->count                ? SB_WORK_IDLE
                        : is_overdue(beat, least_s) ? SB_WORK_STALLED
                                                    : SB_WORK_GOES_ON;
    return find(rhythm, work, SB_SIGN_PROGRESS);
}

struct sb_work_finding sb_rhythm_judge(const struct sb_rhythm *rhythm,
                                       const struct sb_soak_options *options,
                                       double least_silence_s)
{
    if (sb_soak_names_progress(options))
        return judge_progress(rhythm, least_silence_s);
    bool on[SB_SIGN_COUNT], strays = false;
    for (enum sb_sign sign = 0; sign < SB_SIGN_PROGRESS; sign++) {
        on[sign] = goes_on(rhythm, sign, least_silence_s);
        strays = strays || (sign != SB_SIGN_WAKING && rhythm->beats[sign].strays);
    }
    struct sb_work_finding finding = find(rhythm, SB_WORK_GOES_ON, SB_SIGN_OUTPUT);
    if (on[SB_SIGN_CLIENTS] && !options->traffic.count && only_answers(rhythm, least_silence_s))
        return find(rhythm, SB_WORK_IN_DOUBT, SB_SIGN_OUTPUT);
    if (on[SB_SIGN_CLIENTS] || (on[SB_SIGN_OUTPUT] && on[SB_SIGN_BUSY]))
        return finding;
    bool is_active = on[SB_SIGN_OUTPUT] || on[SB_SIGN_BUSY];
    /* The kernel counts nothing on a Unix socket, and a brief connection to one goes unseen. */
    bool may_serve = rhythm->values[SB_SOAK_UNIX_CONNECTIONS] > 0 ||
                     (rhythm->values[SB_SOAK_UNIX_LISTENERS] > 0 && options->traffic.count);
    bool awaits_clients = finding.is_server && !may_serve;
    /* A job that was busy without repeating a line was only starting up, as far as its log says. */
    const struct sb_beat *busy = &rhythm->beats[SB_SIGN_BUSY];
    bool has_stepped = was_steady(rhythm, SB_SIGN_PROGRESS, 1) &&
                       rhythm->beats[SB_SIGN_PROGRESS].first_s < (busy->first_s + busy->last_s) / 2;
    if (is_server(rhythm) && awaits_clients && !was_steady(rhythm, SB_SIGN_CLIENTS, 0.5) &&
        !on[SB_SIGN_BUSY] && !(has_stepped && was_steady(rhythm, SB_SIGN_BUSY, 0.5)))
        return find(rhythm, SB_WORK_IDLE, SB_SIGN_CLIENTS);
    for (enum sb_sign sign = 0; sign < SB_SIGN_PROGRESS; sign++) {
        if (on[sign] || !is_overdue(&rhythm->beats[sign], least_silence_s) ||
            (sign == SB_SIGN_WAKING && (is_active || awaits_clients)) ||
            (sign == SB_SIGN_BUSY && is_active && !has_stepped) ||
            !was_steady(rhythm, sign, is_active || on[SB_SIGN_WAKING] ? 1 : 0.5))
            continue;
        return find(rhythm, is_active || strays ? SB_WORK_IN_DOUBT : SB_WORK_STALLED, sign);
    }
    if (on[SB_SIGN_BUSY] || (on[SB_SIGN_OUTPUT] && !is_server(rhythm)))
        return finding;
    return on[SB_SIGN_WAKING] && !awaits_clients ? find(rhythm, SB_WORK_GOES_ON, SB_SIGN_WAKING)
                                                 : find(rhythm, SB_WORK_IDLE, SB_SIGN_CLIENTS);
}

double sb_rhythm_final_silence_s(const struct sb_rhythm *rhythm)
{
    return fmax(fmin(run_s(rhythm) / 10, 120), LEAST_SILENCE_S);
}

/* To end a job that only rests is worse than to wait for one that hangs. */
double sb_rhythm_patience_s(const struct sb_rhythm *rhythm, const struct sb_soak_options *options)
{
    double longest_s = 0, active_s = 0;
    for (enum sb_sign sign = 0; sign < SB_SIGN_COUNT; sign++) {
        if (sign == SB_SIGN_WAKING || (sb_soak_names_progress(options) && sign != SB_SIGN_PROGRESS))
            continue;
        longest_s = fmax(longest_s, rhythm->beats[sign].longest_pause_s);
        active_s = fmax(active_s, rhythm->beats[sign].last_s);
    }
    double wanted_s = options->duration_s > 0 ? options->duration_s / 2 : 3 * active_s;
    if (sb_soak_names_progress(options) && goes_on(rhythm, SB_SIGN_BUSY, LEAST_SILENCE_S)) {
        /* It may have made its folder, and be hours from the first checkpoint. */
        if (rhythm->beats[SB_SIGN_PROGRESS].count < STEADY_BEATS)
            return INFINITY;
        wanted_s = LONGEST_PATIENCE_S;
    }
    return fmax(fmax(fmin(wanted_s, LONGEST_PATIENCE_S), 60), 2 * UNUSUAL_PAUSES * longest_s);
}
