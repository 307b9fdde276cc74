#include "workloads/sharing/competitors.h"

#include <math.h>

#include "core/clock.h"

/* The GPU idles between batches, and a window ends with a whole one. */
#define BATCH_SHARE 0.25
#define OVERRUN_LIMIT_S 10.0

double sb_efforts_overlap(const struct sb_effort *efforts, size_t count)
{
    double start_s = INFINITY, end_s = -INFINITY, busy_s = 0;
    for (size_t i = 0; i < count; i++) {
        start_s = fmin(start_s, efforts[i].start_s);
        end_s = fmax(end_s, efforts[i].end_s);
        busy_s += efforts[i].busy_s;
    }
    double share = busy_s / (end_s - start_s) - (double)(count - 1);
    return share > 0 && isfinite(share) ? fmin(share, 1) : 0;
}

static double to_gb(uint64_t words)
{
    return (double)words * sizeof(uint64_t) / 1e9;
}

static bool drive_gpu(struct sb_competitor *competitor, double window_s, struct sb_effort *effort,
                      struct sb_error *error)
{
    struct sb_device *gpu = competitor->reader.device;
    const struct simrt_task pass = sb_accessor_trial(&competitor->reader).pass;
    /* A GPU loads a kernel at its first launch, which it cannot do while timing holds the stream.
     */
    if (!competitor->repeats) {
        if (!sb_device_run(gpu, &pass, error))
            return false;
        competitor->words_read += competitor->reader.job.count;
        competitor->repeats = 1;
    }
    uint64_t words = 0;
    *effort = (struct sb_effort){.start_s = sb_clock_now_s()};
    do {
        double seconds = 0;
        if (!simrt_engine_time(gpu->engine, &pass, competitor->repeats, SIMRT_CLOCK_DEVICE,
                               &seconds, &gpu->fault))
            return sb_device_fail(gpu, error);
        words += competitor->repeats * competitor->reader.job.count;
        effort->busy_s += seconds;
        effort->end_s = sb_clock_now_s();
        double wanted = ceil((double)competitor->repeats * window_s * BATCH_SHARE / seconds);
        competitor->repeats = (size_t)fmax(1, fmin(wanted, (double)gpu->info->max_repeats));
    } while (effort->end_s < effort->start_s + window_s);
    effort->gb_per_s = to_gb(words) / effort->busy_s;
    competitor->words_read += words;
    return true;
}

static struct sb_effort sum_logs(struct sb_competitor *competitor)
{
    const size_t workers = competitor->reader.device->info->workers;
    struct sb_effort effort = {INFINITY, -INFINITY, 0, 0};
    uint64_t words = 0;
    for (const struct sb_pressure_log *log = competitor->logs; log < competitor->logs + workers;
         log++) {
        effort.start_s = fmin(effort.start_s, log->start_s);
        effort.end_s = fmax(effort.end_s, log->end_s);
        /* Where processor time comes in ticks, it can exceed the time that passed. */
        effort.busy_s += fmin(log->busy_s, log->end_s - log->start_s) / (double)workers;
        words += log->words;
    }
    effort.gb_per_s = to_gb(words) / (effort.end_s - effort.start_s);
    competitor->words_read += words;
    return effort;
}

static bool start_cpu(struct sb_competitor *competitor, struct sb_pressure_job *job,
                      struct sb_error *error)
{
    struct sb_device *cpu = competitor->reader.device;
    if (!competitor->logs)
        competitor->logs =
            sb_arena_alloc(&cpu->arena, cpu->info->workers, sizeof *competitor->logs);
    job->reads = &competitor->reader.job;
    job->logs = competitor->logs;
    const struct simrt_task task = {.cpu = sb_cpu_pressure, .arguments = job};
    return simrt_engine_start(cpu->engine, &task, &cpu->fault) || sb_device_fail(cpu, error);
}

bool sb_competitors_run(struct sb_competitor *competitors, size_t count, double window_s,
                        struct sb_effort *efforts, struct sb_error *error)
{
    _Atomic bool stop = false;
    struct sb_pressure_job jobs[2];
    size_t on_cpu = count - !sb_policy_is_cpu(competitors[count - 1].reader.job.policy),
           started = 0;
    bool ok = true;
    while (ok && started < on_cpu) {
        jobs[started] =
            (struct sb_pressure_job){.stop = &stop, .limit_s = window_s + OVERRUN_LIMIT_S};
        ok = start_cpu(&competitors[started], &jobs[started], error);
        started += ok;
    }
    if (ok && on_cpu < count)
        ok = drive_gpu(&competitors[on_cpu], window_s, &efforts[on_cpu], error);
    else if (ok)
        sb_clock_sleep(window_s);
    stop = true;
    for (size_t i = 0; i < started; i++) {
        struct sb_device *cpu = competitors[i].reader.device;
        ok = (simrt_engine_wait(cpu->engine, &cpu->fault) || sb_device_fail(cpu, error)) && ok;
        simrt_engine_rest(cpu->engine);
        efforts[i] = sum_logs(&competitors[i]);
    }
    return ok;
}
