#include "workloads/network/collective_rank.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/companion.h"
#include "bench/harness.h"
#include "bench/inject.h"
#include "core/clock.h"
#include "device/find.h"

#define BEAT_PERIOD_S 0.02

struct rank {
    struct sb_rank_seat *seat;
    const struct sb_collective_step *step;
    uint32_t number;
    struct sb_device device;
    struct simrt_buffer input, output, barrier;
    int status; /* of the latest call of NCCL */
};

/* Operations that are enqueued back to back. */
struct batch {
    struct rank *rank;
    enum sb_collective operation;
    const struct sb_collective_job *job;
    size_t iterations;
};

static const struct {
    bool sums, splits_input, gathers_output;
} shapes[SB_COLLECTIVES] = {
    [SB_ALL_REDUCE] = {.sums = true},
    [SB_ALL_GATHER] = {.gathers_output = true},
    [SB_REDUCE_SCATTER] = {.sums = true, .splits_input = true},
    [SB_ALL_TO_ALL] = {.splits_input = true, .gathers_output = true},
};

static void enter(struct rank *rank, enum sb_rank_phase phase)
{
    rank->seat->marks++;
    rank->seat->phase = phase;
}

static void note_trouble(struct sb_rank_report *report, int status, const struct sb_error *error)
{
    report->trouble = status == SB_NCCL_REMOTE_ERROR        ? SB_RANK_CUT_OFF
                      : error->kind == SB_ERROR_EVIDENCE    ? SB_RANK_WRONG
                      : error->kind == SB_ERROR_UNSUPPORTED ? SB_RANK_UNSUPPORTED
                                                            : SB_RANK_FAILED;
    snprintf(report->text, sizeof report->text, "%.*s", (int)sizeof report->text - 1,
             error->message);
}

/* It also finds the failures after which the main thread would wait for ever. */
static void *beat(void *shared)
{
    struct sb_rank_seat *seat = shared;
    struct sb_error error;
    for (;;) {
        seat->beat_s = sb_clock_now_s();
        int status = seat->has_broken ? 0 : sb_nccl_poll();
        if (status && !sb_nccl_fail(status, &error)) {
            note_trouble(&seat->broken, status, &error);
            seat->has_broken = true;
        }
        sb_clock_sleep(BEAT_PERIOD_S);
    }
    return NULL;
}

static bool check_status(const struct rank *rank, struct sb_error *error)
{
    return !rank->status || sb_nccl_fail(rank->status, error);
}

static bool count_gpus(struct rank *rank, struct sb_error *error)
{
    return sb_devices_find(rank->seat->device, "", &rank->device.choice, &rank->seat->done.gpus,
                           error);
}

/* NCCL refuses two ranks on one GPU, unless each seems to be on a host of its own. */
static void pose_as_host(struct rank *rank)
{
    const char *given = getenv("NCCL_HOSTID");
    setenv("NCCL_HOSTID",
           sb_arena_printf(&rank->device.arena, "%s-%" PRIu32, given ? given : "simbench",
                           rank->number),
           1);
    setenv("NCCL_IB_DISABLE", "1", 0);
    if (rank->step->hosts == 1)
        setenv("NCCL_SOCKET_IFNAME", "lo", 0);
}

static bool open_gpu(struct rank *rank, struct sb_error *error)
{
    struct sb_rank_report *report = &rank->seat->done;
    struct sb_device *device = &rank->device;
    size_t bytes = rank->step->buffer_bytes;
    rank->number = rank->step->first_rank + rank->seat->index;
    if (rank->step->ranks_per_gpu > 1)
        pose_as_host(rank);
    device->choice = sb_device_choose(rank->seat->device);
    device->choice.ordinal += rank->seat->index / rank->step->ranks_per_gpu;
    if (!sb_device_open(device, 0, error) || !sb_nccl_load(&report->nccl_version, error) ||
        !sb_device_check_room(device, 2 * (double)bytes, error))
        return false;
    if (!simrt_buffer_allocate(&rank->input, device->engine, bytes, &device->fault) ||
        !simrt_buffer_allocate(&rank->output, device->engine, bytes, &device->fault) ||
        !simrt_buffer_allocate(&rank->barrier, device->engine, sizeof(float), &device->fault))
        return sb_device_fail(device, error);
    snprintf(report->text, sizeof report->text, "%s", device->name ? device->name : "");
    if (rank->number == 0)
        rank->status = sb_nccl_make_id(&report->id);
    return check_status(rank, error);
}

/* As tasks, these two run with their GPU as the thread's current one. */
static int call_join(const void *arguments, void *stream)
{
    struct rank *rank = ((const struct batch *)arguments)->rank;
    (void)stream;
    enter(rank, SB_RANK_CALLING);
    rank->status = sb_nccl_join(&rank->step->id, rank->number, rank->step->ranks);
    return 0;
}

static int call_operations(const void *arguments, void *stream)
{
    const struct batch *batch = arguments;
    struct rank *rank = batch->rank;
    for (size_t i = 0; i < batch->iterations && !rank->status; i++, rank->seat->calls++) {
        enter(rank, SB_RANK_CALLING);
        rank->status = sb_nccl_enqueue(batch->operation, batch->job, i % batch->job->slots, stream);
    }
    enter(rank, SB_RANK_WAITING);
    return 0;
}

/* After a call has failed, what was enqueued before it may never end. */
static bool run_batch(int (*call)(const void *, void *), const struct batch *batch,
                      struct sb_error *error)
{
    struct sb_device *device = &batch->rank->device;
    const struct simrt_task task = {.cuda = call, .arguments = batch};
    if (!simrt_engine_enqueue(device->engine, &task, &device->fault))
        return sb_device_fail(device, error);
    return check_status(batch->rank, error) &&
           (simrt_engine_wait(device->engine, &device->fault) || sb_device_fail(device, error));
}

static bool join_ranks(struct rank *rank, struct sb_error *error)
{
    return run_batch(call_join, &(struct batch){.rank = rank}, error);
}

static bool await_all(struct rank *rank, struct sb_error *error)
{
    const struct sb_collective_job one = {
        .slots = 1, .block_values = 1, .input = rank->barrier.data, .output = rank->barrier.data};
    return run_batch(call_operations, &(struct batch){rank, SB_ALL_REDUCE, &one, 1}, error);
}

/* Iterations take turns through as many slots as fit, so a small size does not stay in a cache. */
static struct sb_collective_job plan_job(const struct rank *rank)
{
    const struct sb_collective_step *step = rank->step;
    size_t block = step->block_values, whole = block * step->ranks;
    size_t input = shapes[step->operation].splits_input ? whole : block;
    size_t output = shapes[step->operation].gathers_output ? whole : block;
    size_t fitting = step->buffer_bytes / sizeof(float) / (input > output ? input : output);
    return (struct sb_collective_job){
        .sums = shapes[step->operation].sums,
        .rank = rank->number,
        .ranks = step->ranks,
        .seed = step->seed,
        .slots = fitting < step->iterations ? fitting : step->iterations,
        .block_values = block,
        .input_values = input,
        .output_values = output,
        .input = rank->input.data,
        .output = rank->output.data,
        .tallies = rank->device.tallies.data,
    };
}

/* Damages the last value of the host's last rank: of its input if the variable says so, and else
 * of its output. */
static bool corrupt(struct rank *rank, const struct simrt_buffer *buffer, size_t values,
                    struct sb_error *error)
{
    const char *place = getenv(SB_CORRUPT_VARIABLE);
    struct sb_injection exponent = {.in_last_byte = true, .bit = 6};
    return !place || rank->seat->index + 1 < rank->step->host_ranks ||
           (strcmp(place, "input") == 0) != (buffer == &rank->input) ||
           sb_injection_flip(&exponent, &rank->device, buffer, values * sizeof(float), error);
}

static double as_number(uint64_t word)
{
    uint32_t bits = (uint32_t)word;
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static bool check_outputs(struct rank *rank, const struct sb_collective_job *job,
                          struct sb_error *error)
{
    struct sb_kernel_tally found;
    size_t values = job->slots * job->output_values;
    if (!sb_device_clear_tallies(&rank->device, error) ||
        !sb_device_run_kernel(&rank->device, SB_KERNEL_COLLECTIVE_CHECK, job, error) ||
        !sb_device_total_tallies(&rank->device, &found, error))
        return false;
    if (found.compared != values)
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "only %" PRIu64 " of %zu values were compared",
                       found.compared, values);
    if (!found.mismatched)
        return true;
    size_t place = found.first.offset_bytes / sizeof found.first.actual;
    char origin[32] = "a sum", actual[32] = "was never written";
    if (!job->sums)
        snprintf(origin, sizeof origin, "from rank %" PRIu32, sb_collective_sender(job, place));
    if (found.first.actual != SB_COLLECTIVE_POISON)
        snprintf(actual, sizeof actual, "is %.9g", as_number(found.first.actual));
    return SB_FAIL(error, SB_ERROR_EVIDENCE,
                   "%" PRIu64 " of %zu values are wrong: number %zu, %s, should be %.9g but %s",
                   found.mismatched, values, place, origin, as_number(found.first.expected),
                   actual);
}

static bool take_sample(struct rank *rank, struct sb_error *error)
{
    const struct sb_collective_job job = plan_job(rank);
    const struct batch batch = {rank, rank->step->operation, &job, rank->step->iterations};
    if (!sb_device_run_kernel(&rank->device, SB_KERNEL_COLLECTIVE_FILL, &job, error) ||
        !corrupt(rank, &rank->input, job.slots * job.input_values, error) ||
        !await_all(rank, error))
        return false;
    double start_s = sb_clock_now_s();
    if (!run_batch(call_operations, &batch, error))
        return false;
    rank->seat->done.iteration_s = (sb_clock_now_s() - start_s) / (double)batch.iterations;
    enter(rank, SB_RANK_ALONE);
    return corrupt(rank, &rank->output, job.slots * job.output_values, error) &&
           check_outputs(rank, &job, error);
}

static bool (*const actions[])(struct rank *rank, struct sb_error *error) = {
    [SB_COUNT_GPUS] = count_gpus,
    [SB_OPEN_GPU] = open_gpu,
    [SB_JOIN_RANKS] = join_ranks,
    [SB_TAKE_SAMPLE] = take_sample,
};

void sb_rank_serve(void *seat, int channel)
{
    struct rank rank = {.seat = seat};
    struct sb_error error;
    pthread_t heart;
    rank.step = &rank.seat->step;
    if (rank.seat->log >= 0) {
        dup2(rank.seat->log, STDOUT_FILENO);
        dup2(rank.seat->log, STDERR_FILENO);
        setvbuf(stdout, NULL, _IONBF, 0);
    }
    bool beats = (errno = pthread_create(&heart, NULL, beat, seat)) == 0 ||
                 SB_FAIL_ERRNO(&error, SB_ERROR_SYSTEM, "cannot start a thread");
    for (enum sb_channel_event event;
         (event = sb_channel_wait(channel, INFINITY)) != SB_CHANNEL_CLOSED;) {
        if (event == SB_CHANNEL_QUIET)
            continue;
        rank.seat->done.trouble = SB_RANK_SOUND;
        if (!beats || !actions[rank.step->action](&rank, &error))
            note_trouble(&rank.seat->done, rank.status, &error);
        enter(&rank, SB_RANK_DONE);
        sb_channel_nudge(channel);
    }
}
