/* Pairs that simbench times itself: the supervisor of the runner. See pairs.h. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/signals.h"
#include "compare/ab/timed_record.h"

enum {
    MOST_ERROR_BYTES = 32 << 20,
};

struct timing {
    struct sb_pairs *pairs;
    struct sb_runner runner;
    struct sb_timed_side sides[2];
    struct sb_host_watch watch;
    int orders[2];
    bool is_late; /* a run has passed its time limit */
};

static struct sb_runner *the_runner; /* since a process's function takes no argument */

static int become_runner(void)
{
    return sb_runner_main(the_runner);
}

static void take_batch(struct timing *timing)
{
    struct sb_pairs *pairs = timing->pairs;
    struct sb_batch *batch = timing->runner.batch;
    for (size_t pair = 0; pair < batch->done; pair++) {
        pairs->count++;
        for (size_t side = 0; side < 2; side++)
            sb_timed_side_add(&timing->sides[side], &batch->runs[pair][side], pairs);
    }
    for (size_t side = 0; side < 2; side++)
        pairs->sides[side].rss_floor_bytes = (double)batch->rss_floor_bytes;
    batch->done = 0;
}

static bool give_order(struct timing *timing, struct sb_error *error)
{
    timing->runner.batch->wanted = timing->pairs->end ? 0 : sb_pairs_wanted(timing->pairs);
    return write(timing->orders[1], "", 1) == 1 ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write to a pipe");
}

static bool on_batch(void *context, enum sb_stream stream, const char *bytes, size_t length,
                     struct sb_error *error)
{
    struct timing *timing = context;
    (void)stream, (void)bytes, (void)length;
    if (timing->runner.batch->done < timing->runner.batch->wanted)
        timing->pairs->end = SB_AB_OUT_OF_TIME;
    take_batch(timing);
    sb_host_watch_follow(&timing->watch);
    return give_order(timing, error);
}

static bool on_tick(void *context)
{
    struct timing *timing = context;
    double started_s = timing->runner.batch->started_s;
    for (size_t side = 0; side < 2; side++) {
        struct stat status;
        int errors = timing->runner.sides[side].errors;
        if (fstat(errors, &status) == 0 && status.st_size > MOST_ERROR_BYTES &&
            ftruncate(errors, 0) != 0)
            sb_trouble_note("cannot drop a command's stderr");
    }
    sb_pairs_show(timing->pairs);
    timing->is_late |=
        started_s > 0 && sb_clock_now_s() > started_s + timing->pairs->settings->max_time_s;
    return !timing->is_late;
}

static bool open_side(struct timing *timing, size_t number, const struct sb_archive *archive,
                      struct sb_error *error)
{
    struct sb_timed_side *side = &timing->sides[number];
    struct sb_arena *arena = &timing->pairs->arena;
    const struct sb_resolved *real = &side->real;
    sb_timed_side_start(side, archive, number, timing->pairs);
    const char *program = sb_program_find(real->command.items[0], NULL, real->cwd, arena);
    int errors = memfd_create("stderr", MFD_CLOEXEC);
    timing->runner.sides[number] = (struct sb_runner_side){
        program ? program : real->command.items[0],
        real->command.items,
        timing->pairs->settings->before_each.count ? timing->pairs->settings->before_each.items
                                                   : NULL,
        real->cwd,
        sb_arena_printf(arena, "PWD=%s", real->cwd),
        errors};
    return (errors >= 0 && fcntl(errors, F_SETFL, O_APPEND) == 0) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot make a file for a command's stderr");
}

/* Leaves in the batch what failed, if anything did. */
static bool conclude(struct timing *timing, struct sb_process_result *result,
                     struct sb_error *error)
{
    struct sb_batch *batch = timing->runner.batch;
    take_batch(timing);
    timing->pairs->elapsed_s = sb_clock_now_s() - timing->pairs->started_s;
    if (sb_signals_stop_request()) {
        batch->has_failed = false;
        timing->pairs->end = SB_AB_INTERRUPTED;
    } else if (timing->is_late || result->end > SB_PROCESS_EXITED) {
        batch->has_failed = true;
        batch->failure = *result;
        batch->failure.end = timing->is_late ? SB_PROCESS_TIMED_OUT : result->end;
        timing->pairs->end = SB_AB_UNFINISHED;
    } else if (result->code != 0) {
        return SB_FAIL(error, SB_ERROR_SYSTEM,
                       "the process that starts the commands could not go on");
    }
    errno = batch->failure.code;
    return !batch->has_failed || batch->failure.end != SB_PROCESS_NOT_STARTED ||
           !sb_errno_is_trouble(errno) ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot start a command");
}

static bool run(struct timing *timing, struct sb_error *error)
{
    struct sb_runner *runner = &timing->runner;
    const struct sb_resolved *real = &timing->sides[0].real;
    struct sb_process process = {.argv = (const char *const[]){"ab", NULL},
                                 .function = become_runner,
                                 .env = real->env,
                                 .timeout_s = INFINITY,
                                 .on_output = on_batch,
                                 .on_tick = on_tick,
                                 .context = timing};
    struct sb_process_result result;
    runner->orders = timing->orders[0];
    runner->exit_grace_s = real->exit_grace_s;
    the_runner = runner;
    sb_host_watch_start(&timing->watch);
    sb_counters_open(&runner->counters, &sb_hardware_counters,
                     sb_measures_wanted(timing->sides[0].described));
    bool ok = give_order(timing, error) && sb_process_run(&process, &result, error) &&
              conclude(timing, &result, error);
    sb_counters_release(&runner->counters);
    the_runner = NULL;
    return ok;
}

bool sb_pairs_time(struct sb_pairs *pairs, const struct sb_archive *archive, struct sb_error *error)
{
    void *shared = mmap(NULL, sizeof(struct sb_batch), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot share memory with a process");
    struct timing timing = {.pairs = pairs,
                            .runner = {.warmup = pairs->settings->warmup,
                                       .seed = pairs->settings->seed,
                                       .deadline_s = pairs->deadline_s,
                                       .batch = shared}};
    unsigned mark = sb_trouble_mark();
    bool ok = (pipe2(timing.orders, O_CLOEXEC) == 0 ||
               SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot open a pipe")) &&
              open_side(&timing, 0, archive, error) && open_side(&timing, 1, archive, error) &&
              run(&timing, error) && sb_trouble_check(mark, error);
    double probe_s = sb_host_watch_finish(&timing.watch, &(struct sb_process_result){0}).probe_s;
    for (size_t side = 0; side < 2; side++) {
        ok = ok && sb_timed_side_write(&timing.sides[side], pairs, &timing.runner, probe_s, error);
        sb_timed_side_release(&timing.sides[side]);
        int files[] = {timing.orders[side], timing.runner.sides[side].errors};
        for (size_t i = 0; i < SB_COUNT(files); i++)
            if (files[i] > 0)
                close(files[i]);
    }
    munmap(shared, sizeof(struct sb_batch));
    return ok;
}
