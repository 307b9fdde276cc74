#include "soak/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/clock.h"
#include "device/nvml/gpu.h"
#include "soak/launchers.h"
#include "soak/probes/budget.h"
#include "soak/verdict/rhythm.h"

/* Of one core, at a sample a second or fewer. Each of more frequent samples gets as much. */
#define CPU_SHARE 0.0038
/* What the costly probes keep of it when a large tree's cheap counters take it all. */
#define LEAST_SPARE 0.25
/* What the probes leave is kept for later samples, up to this many shares. So much is there at the
 * start, when every reading costs more. */
#define SAVED_SHARES 4.0
#define OWED_SHARES 20.0 /* the most that later samples make up for */
#define FLUSH_EVERY_S 5.0
#define FINISH_TIMEOUT_S 10.0
#define MOST_UNSOUND_SAMPLES 3
/* How far each sample moves within its interval. At fixed times, a program whose own period is
 * near the interval would show a slow beat that looks like a trend. */
#define SWEEP_STEP 0.137

/* Each gets a share of the time that those before it have left. */
static const struct {
    const struct sb_soak_probe *probe;
    double share;
} probes[SB_PROBE_COUNT] = {
    [SB_PROBE_ACTIVITY] = {&sb_activity_probe, 0.15},
    [SB_PROBE_CLIENTS] = {&sb_clients_probe, 0.2},
    [SB_PROBE_DESCRIPTOR_COUNT] = {&sb_descriptor_count_probe, 0.3},
    [SB_PROBE_GPUS] = {&sb_gpu_probe, 0.4},
    [SB_PROBE_HEAPS] = {&sb_heaps_probe, 0.3},
    [SB_PROBE_DESCRIPTOR_KINDS] = {&sb_descriptor_kinds_probe, 0.15},
    [SB_PROBE_FILES] = {&sb_files_probe, 0.4},
    [SB_PROBE_MAPPINGS] = {&sb_mappings_probe, 0.25},
    [SB_PROBE_MEMORY] = {&sb_memory_probe, 1},
};

struct sampling {
    const struct sb_sampler *sampler;
    struct sb_census census;
    struct sb_account accounts[SB_PROBE_COUNT];
    struct sb_holders holders;
    struct sb_death_watch deaths;
    struct sb_rhythm rhythm;
    struct sb_sample latest;
    double accounted_cpu_s, saved_s;
    off_t whole_bytes; /* of the file */
    double flushed_at_s;
    unsigned unsound_count; /* of the latest samples, in a row */
};

static double elapsed_s(const struct sb_sampler *sampler)
{
    return sb_clock_now_s() - sampler->desk->started_s;
}

bool sb_sampler_is_active(const struct sb_sampler *sampler)
{
    pid_t command = sampler->desk->command;
    double duration_s = sampler->options->duration_s;
    return command && (kill(command, 0) == 0 || errno == EPERM) &&
           !(duration_s > 0 && elapsed_s(sampler) >= duration_s);
}

static void run_probes(struct sampling *sampling, struct sb_sample *sample)
{
    double allowed_s = CPU_SHARE * fmax(sampling->sampler->options->interval_s, 1);
    double before_s = sb_clock_cpu_s();
    double balance_s =
        fmin(fmax(sampling->saved_s, -OWED_SHARES * allowed_s), SAVED_SHARES * allowed_s) +
        allowed_s - (before_s - sampling->accounted_cpu_s);
    double granted_s = fmax(balance_s, LEAST_SPARE * allowed_s), spare_s = granted_s;
    sampling->accounted_cpu_s = before_s;
    for (enum sb_soak_probe_name name = SB_PROBE_CENSUS + 1; name < SB_PROBE_COUNT; name++) {
        const struct sb_soak_probe *probe = probes[name].probe;
        struct sb_account *account = &sampling->accounts[name];
        struct sb_sample cells = sb_sample_empty();
        struct sb_soak_reading reading = {.options = sampling->sampler->options,
                                          .census = &sampling->census,
                                          .latest = &sampling->latest,
                                          .sample = &cells,
                                          .holders = &sampling->holders,
                                          .state = sampling->sampler->states[name]};
        double work = probe->work ? probe->work(&reading) : (double)sampling->census.tree.count;
        if (!sb_account_can_pay(account, work, probes[name].share, &spare_s))
            continue;
        before_s = sb_clock_cpu_s();
        probe->read(&reading);
        double own_s = sb_clock_cpu_s() - before_s;
        sb_account_charge(account, work, own_s + reading.others_cpu_s);
        /* What a probe does not pay for comes out of the next sample's share. */
        sampling->accounted_cpu_s += own_s + fmin(reading.others_cpu_s, 0);
        SB_SOAK_EACH_COLUMN (column)
            if (sb_soak_columns[column].probe == name)
                sample->values[column] = cells.values[column];
    }
    sampling->saved_s = balance_s - granted_s + spare_s;
}

static void note_tasks(struct sampling *sampling)
{
    const struct sb_process_tree *tree = &sampling->census.tree;
    for (size_t i = 0; i < tree->count; i++) {
        const struct sb_tree_member *member = &tree->members[i];
        char what[sizeof member->name + 32];
        snprintf(what, sizeof what, "%s %s", member->state == 'Z' ? "unreaped" : "child",
                 member->name);
        sb_holders_add(&sampling->holders, SB_SOAK_RSS_BYTES, member->pid, NULL, member->rss_bytes);
        sb_holders_add(&sampling->holders, SB_SOAK_THREADS, member->pid, NULL, member->threads);
        sb_holders_add(&sampling->holders, SB_SOAK_PROCESSES,
                       sb_census_contains(&sampling->census, member->parent) ? member->parent : 0,
                       what, 1);
    }
}

static void note_work(struct sampling *sampling, const struct sb_sample *sample)
{
    const struct sb_soak_options *options = sampling->sampler->options;
    const struct sb_census *census = &sampling->census;
    struct sb_sampler_desk *desk = sampling->sampler->desk;
    struct sb_rhythm *rhythm = &sampling->rhythm;
    sb_rhythm_add(rhythm, sample);
    desk->served_s = sb_beat_latest_s(&rhythm->beats[SB_SIGN_CLIENTS]);
    desk->busy_s = sb_beat_latest_s(&rhythm->beats[SB_SIGN_BUSY]);
    desk->is_stalled =
        sb_rhythm_judge(rhythm, options, sb_rhythm_patience_s(rhythm, options)).work ==
        SB_WORK_STALLED;
    desk->is_suspect =
        sb_rhythm_judge(rhythm, options, sb_rhythm_final_silence_s(rhythm) / 2).work !=
        SB_WORK_GOES_ON;
    desk->sample_count++;
    if (census->launcher && (!census->has_followed || census->spans_hosts)) {
        desk->unseen_count++;
        desk->launcher = census->launcher;
        desk->is_stalled = false;
    }
}

static void add_throttle(struct sb_text *row, uint64_t reasons)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    sb_gpu_throttle_names(reasons, &names, &arena);
    sb_text_puts(row, names.count ? "" : "none");
    for (size_t i = 0; i < names.count; i++)
        sb_text_printf(row, "%s%s", i ? "+" : "", names.items[i]);
    sb_arena_release(&arena);
}

/* A row is written whole or not at all, so that the file stays readable on a full disk. */
static void write_row(struct sampling *sampling, const struct sb_sample *sample)
{
    const struct sb_sampler *sampler = sampling->sampler;
    double at_s = sample->values[SB_SOAK_ELAPSED_S];
    struct sb_text row = {0};
    sb_text_printf(&row, "%.3f", at_s);
    for (int i = SB_SOAK_ELAPSED_S + 1; i < SB_SOAK_COLUMN_COUNT; i++) {
        sb_text_puts(&row, ",");
        if (isnan(sample->values[i]))
            continue;
        sampler->desk->latest[i] = sampling->latest.values[i] = sample->values[i];
        if (sb_soak_columns[i].unit == SB_SOAK_UNIT_THROTTLE)
            add_throttle(&row, (uint64_t)sample->values[i]);
        else
            sb_text_puts(&row, sb_format_number(sample->values[i]).text);
    }
    sb_text_puts(&row, "\n");
    if (sb_file_write_all(sampler->file, row.data, row.length)) {
        sampling->whole_bytes += (off_t)row.length;
    } else {
        sampler->desk->lost_errno = errno;
        if (ftruncate(sampler->file, sampling->whole_bytes) != 0)
            _exit(1);
    }
    sb_text_release(&row);
    if (at_s - sampling->flushed_at_s >= FLUSH_EVERY_S) {
        sampling->flushed_at_s = at_s;
        if (fdatasync(sampler->file) != 0 && sb_errno_is_trouble(errno))
            sampler->desk->lost_errno = errno;
    }
}

/* A process that cannot be read passes for one that has ended, so such a sample would be too low.
 */
static void take_sample(struct sampling *sampling)
{
    struct sb_sample sample = sb_sample_empty();
    struct sb_error trouble;
    unsigned mark = sb_trouble_mark();
    sample.values[SB_SOAK_ELAPSED_S] = elapsed_s(sampling->sampler);
    sample.values[SB_SOAK_OUTPUT_BYTES] = sampling->sampler->desk->output_bytes;
    sample.values[SB_SOAK_PROGRESS] = sampling->sampler->desk->progress;
    sb_census_update(&sampling->census, &sample);
    if (sb_trouble_mark() == mark)
        sb_death_watch_update(&sampling->deaths, &sampling->census,
                              sample.values[SB_SOAK_ELAPSED_S]);
    if (sampling->census.tree.count) {
        note_tasks(sampling);
        run_probes(sampling, &sample);
    }
    bool is_sound = sb_trouble_check(mark, &trouble);
    sampling->unsound_count = is_sound ? 0 : sampling->unsound_count + 1;
    if (sampling->unsound_count >= MOST_UNSOUND_SAMPLES)
        sampling->sampler->desk->lost_errno = sb_trouble_errno();
    if (is_sound && sampling->census.tree.count && sb_sampler_is_active(sampling->sampler)) {
        write_row(sampling, &sample);
        note_work(sampling, &sample);
    } else {
        sample = sb_sample_empty();
    }
    sb_holders_commit(&sampling->holders, &sample);
}

/* One sample in each interval, at a place that sweeps to and fro. Missed ones are not made up. */
static double next_due_s(double interval_s, double now_s, double *slot)
{
    double due_s;
    do {
        *slot = fmax(*slot + 1, floor(now_s / interval_s));
        double place = 1 - fabs(fmod((*slot + 1) * SWEEP_STEP, 2) - 1);
        due_s = (*slot + place) * interval_s;
    } while (due_s <= now_s);
    return due_s;
}

static void sample_until_closed(void *context, int channel)
{
    const struct sb_sampler *sampler = context;
    struct sampling sampling = {.sampler = sampler,
                                .latest = sb_sample_empty(),
                                .saved_s = INFINITY,
                                .whole_bytes = lseek(sampler->file, 0, SEEK_END)};
    if (sb_channel_wait(channel, INFINITY) != SB_CHANNEL_NUDGED)
        return;
    struct sb_soak_job job = sb_sampler_job(sampler);
    if (!sb_census_open(&sampling.census, &job)) {
        sampler->desk->lost_errno = errno;
        return;
    }
    sb_death_watch_start(&sampling.deaths, &sampler->desk->deaths, sampler->desk->command);
    for (double slot = -1;;) {
        double now_s = elapsed_s(sampler);
        double due_s = next_due_s(sampler->options->interval_s, now_s, &slot);
        if (sb_channel_wait(channel, due_s - now_s) == SB_CHANNEL_CLOSED ||
            !sb_sampler_is_active(sampler))
            break;
        take_sample(&sampling);
    }
    /* A lack of memory may be what ended the command. */
    sb_census_update(&sampling.census, &(struct sb_sample){0});
    sb_death_watch_update(&sampling.deaths, &sampling.census, elapsed_s(sampler));
    sb_death_watch_release(&sampling.deaths);
    sb_holders_rank(&sampling.holders, &sampler->desk->culprits);
    sb_holders_release(&sampling.holders);
    sb_census_release(&sampling.census);
}

static bool create_file(struct sb_sampler *sampler, const char *path, struct sb_error *error)
{
    struct sb_text header = {0};
    SB_SOAK_EACH_COLUMN (column)
        sb_text_printf(&header, "%s%s", column ? "," : "", sb_soak_columns[column].name);
    sb_text_puts(&header, "\n");
    sampler->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    bool ok =
        (sampler->file >= 0 && sb_file_write_all(sampler->file, header.data, header.length)) ||
        SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", path);
    sb_text_release(&header);
    return ok;
}

bool sb_sampler_start(struct sb_sampler *sampler, const char *path, struct sb_error *error)
{
    sampler->desk = sb_companion_share(sizeof *sampler->desk, error);
    if (!sampler->desk)
        return false;
    for (int i = 0; i < SB_SOAK_COLUMN_COUNT; i++)
        sampler->desk->latest[i] = NAN;
    return create_file(sampler, path, error) &&
           sb_companion_start(&sampler->companion, "sb-sampler", sample_until_closed, sampler,
                              error);
}

void sb_sampler_announce(const struct sb_sampler *sampler)
{
    sampler->desk->started_s = sb_clock_now_s();
    sampler->desk->keeper = getppid();
    sampler->desk->command = getpid();
    sb_channel_nudge(sampler->companion.channel);
}

struct sb_soak_job sb_sampler_job(const struct sb_sampler *sampler)
{
    struct sb_soak_job job = sampler->job;
    job.keeper = sampler->desk->keeper;
    return job;
}

bool sb_sampler_check(const struct sb_sampler *sampler, struct sb_error *error)
{
    errno = sampler->desk->lost_errno;
    return !errno ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot take or write the soak's samples");
}

void sb_sampler_finish(struct sb_sampler *sampler, double end_s, cJSON *observed)
{
    const struct sb_sampler_desk *desk = sampler->desk;
    cJSON *faults = sb_json_add_array(observed, "sampler_faults");
    cJSON *holders = sb_json_add_object(observed, "holders");
    if (sb_companion_finish(&sampler->companion, FINISH_TIMEOUT_S))
        sb_culprits_add(&desk->culprits, holders);
    else
        sb_json_add_string(faults, NULL, "the sampler was killed, failed or hung");
    sb_deaths_add(&desk->deaths, end_s, observed);
    if (2 * desk->unseen_count > desk->sample_count) {
        cJSON *launcher = sb_json_add_object(observed, "launcher");
        sb_json_add_string(launcher, "name", desk->launcher->name);
        sb_json_add_string(launcher, "advice", desk->launcher->advice);
    }
}

void sb_sampler_release(struct sb_sampler *sampler)
{
    sb_companion_finish(&sampler->companion, 0);
    if (sampler->file > 0)
        close(sampler->file);
    if (sampler->desk)
        munmap(sampler->desk, sizeof *sampler->desk);
    *sampler = (struct sb_sampler){0};
}
