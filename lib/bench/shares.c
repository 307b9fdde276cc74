#include "bench/shares.h"

#include <math.h>

#include "base/stats.h"
#include "core/clock.h"

#define TRIAL_S 0.005
/* Of the largest share, so that no accident leaves a core idle. */
#define LEAST_SHARE 0.0625

enum {
    /* A new share may fit other caches, and so change the speed. */
    ROUNDS = 4,
    LEAST_GRAINS = 8,
};

struct trial {
    const struct sb_shares *shares;
    double *pass_s;
};

struct sb_share sb_shares_get(const struct sb_shares *shares, size_t worker, size_t workers)
{
    size_t grains = shares->count / shares->grain;
    size_t begin = (size_t)(shares->bounds[worker] * (double)grains) * shares->grain;
    size_t end = (size_t)(shares->bounds[worker + 1] * (double)grains) * shares->grain;
    return (struct sb_share){begin, worker + 1 == workers ? shares->count : end};
}

static void run_share(const void *arguments, size_t worker, size_t workers)
{
    const struct sb_shares *shares = arguments;
    shares->run(shares->job, worker, sb_shares_get(shares, worker, workers));
}

/* All work for about as long, so that they meet each other's traffic as they will in a sample. By
 * processor time, another program's turn does not make a core seem slow. */
static void time_share(const void *arguments, size_t worker, size_t workers)
{
    const struct trial *trial = arguments;
    double start_s = sb_clock_thread_s(), spent_s = 0;
    size_t passes = 0;
    while (spent_s < TRIAL_S) {
        for (size_t end = passes + passes / 4 + 1; passes < end; passes++)
            run_share(trial->shares, worker, workers);
        spent_s = sb_clock_thread_s() - start_s;
    }
    trial->pass_s[worker] = spent_s / (double)passes;
}

void sb_shares_adjust(double *bounds, const double *pass_s, const unsigned *kinds, size_t workers)
{
    struct sb_arena arena = {0};
    double *speeds = sb_arena_alloc(&arena, workers, sizeof *speeds);
    double *alike = sb_arena_alloc(&arena, workers, sizeof *alike), most = 0;
    for (size_t i = 0; i < workers; i++) {
        size_t count = 0;
        for (size_t j = 0; j < workers; j++)
            if (kinds[j] == kinds[i])
                alike[count++] = (bounds[j + 1] - bounds[j]) / pass_s[j];
        speeds[i] = sb_stats_median(alike, count);
        most = fmax(most, speeds[i]);
    }
    for (size_t i = 0; i < workers; i++)
        bounds[i + 1] = bounds[i] + fmax(speeds[i], LEAST_SHARE * most);
    for (size_t i = 1; i <= workers; i++)
        bounds[i] /= bounds[workers];
    sb_arena_release(&arena);
}

static bool has_two_kinds(const struct simrt_engine_info *info)
{
    for (size_t i = 1; i < info->workers; i++)
        if (info->kinds[i] != info->kinds[0])
            return true;
    return false;
}

bool sb_shares_balance(struct sb_device *device, struct sb_shares shares, struct simrt_task *pass,
                       struct sb_error *error)
{
    const size_t workers = device->info->workers;
    if (!has_two_kinds(device->info) || shares.count / shares.grain < LEAST_GRAINS * workers)
        return true;
    struct sb_shares *own = sb_arena_alloc(&device->arena, 1, sizeof *own);
    const struct trial trial = {own, sb_arena_alloc(&device->arena, workers, sizeof *trial.pass_s)};
    *own = shares;
    own->bounds = sb_arena_alloc(&device->arena, workers + 1, sizeof *own->bounds);
    for (size_t i = 0; i <= workers; i++)
        own->bounds[i] = (double)i / (double)workers;
    for (int round = 0; round < ROUNDS; round++) {
        if (!sb_device_run(device, &(struct simrt_task){time_share, NULL, &trial}, error))
            return false;
        sb_shares_adjust(own->bounds, trial.pass_s, device->info->kinds, workers);
    }
    *pass = (struct simrt_task){.cpu = run_share, .arguments = own};
    return true;
}
