#include "health/survey.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/signals.h"
#include "core/clock.h"
#include "device/nvml/nvml.h"
#include "device/nvml/visible.h"

#define LOOK_EVERY_S 0.25
#define SECOND_LOOK_S 0.05
#define EXIT_WAIT_S 0.2

enum {
    LOADED_PERCENT = 50,
    SLOWEST_WORKING_STATE = 2, /* CUDA runs in P0 or P2; the others save power on the link too */
    MOST_EVENTS_A_LOOK = 1000,
    LOOKS_AT_A_DROP = 20,
};

static bool is_loaded(const struct sb_gpu *gpu)
{
    return !(sb_gpu_read(gpu, SB_GPU_PERFORMANCE_STATE) > SLOWEST_WORKING_STATE) &&
           (sb_gpu_is_idle(gpu) == SB_NO || sb_gpu_busy_percent(gpu) >= LOADED_PERCENT);
}

/* A link that was at its best has dropped if it stays lower for a second, under load throughout. */
static void look_for_drop(struct sb_surveyed_gpu *gpu)
{
    double width = NAN, generation = NAN;
    for (int i = 0; i < LOOKS_AT_A_DROP; i++) {
        width = fmax(width, sb_gpu_read(&gpu->identity, SB_GPU_PCIE_WIDTH));
        generation = fmax(generation, sb_gpu_read(&gpu->identity, SB_GPU_PCIE_GENERATION));
        if (!(width < gpu->best_width || generation < gpu->best_generation) ||
            !is_loaded(&gpu->identity))
            return;
        sb_clock_sleep(SECOND_LOOK_S);
    }
    gpu->best_width = width;
    gpu->best_generation = generation;
    gpu->was_loaded = gpu->has_dropped = true;
}

/* Returns whether there is nothing to doubt. */
static bool look_at_link(struct sb_surveyed_gpu *gpu)
{
    if (gpu->has_dropped)
        return true;
    if (gpu->best_width >= gpu->values[SB_GPU_PCIE_WIDTH_MAX] &&
        gpu->best_generation >= gpu->values[SB_GPU_PCIE_GENERATION_MAX]) {
        look_for_drop(gpu);
        return true;
    }
    gpu->best_width = fmax(gpu->best_width, sb_gpu_read(&gpu->identity, SB_GPU_PCIE_WIDTH));
    gpu->best_generation =
        fmax(gpu->best_generation, sb_gpu_read(&gpu->identity, SB_GPU_PCIE_GENERATION));
    return !(gpu->best_width < gpu->values[SB_GPU_PCIE_WIDTH_MAX] ||
             gpu->best_generation < gpu->values[SB_GPU_PCIE_GENERATION_MAX]);
}

/* While a GPU changes its state, it may report a hardware slowdown, and its link lags behind. So
 * either counts only if a second look finds the same. */
static void look(struct sb_surveyed_gpu *gpu)
{
    const struct sb_gpu *card = &gpu->identity;
    uint64_t reasons, again = 0;
    gpu->throttle_known |= sb_gpu_throttle(card, &reasons);
    bool doubts_link = !look_at_link(gpu) && !gpu->was_loaded && is_loaded(card);
    if (doubts_link || reasons & ~gpu->throttle & SB_NVML_REASON_HW_SLOWDOWN) {
        sb_clock_sleep(SECOND_LOOK_S);
        sb_gpu_throttle(card, &again);
        gpu->was_loaded |= doubts_link && is_loaded(card) && !look_at_link(gpu);
    }
    gpu->throttle |= reasons & (again | ~(uint64_t)SB_NVML_REASON_HW_SLOWDOWN);
    gpu->hottest_memory_c =
        fmax(gpu->hottest_memory_c, sb_gpu_read(card, SB_GPU_MEMORY_TEMPERATURE_C));
}

static void *read_gpu(void *context)
{
    struct sb_surveyed_gpu *gpu = context;
    for (enum sb_gpu_reading i = 0; i < SB_GPU_READING_COUNT; i++) {
        double value = sb_gpu_read(&gpu->identity, i);
        gpu->values[i] = isnan(value) ? gpu->values[i] : value;
    }
    look(gpu);
    gpu->is_being_read = false;
    return NULL;
}

static void read_all(struct sb_survey_board *board)
{
    pthread_t threads[SB_SURVEY_MOST_GPUS];
    size_t started = 0;
    for (struct sb_surveyed_gpu *gpu = board->gpus; gpu != board->gpus + board->gpu_count; gpu++) {
        gpu->is_being_read = gpu->is_wanted;
        if (gpu->is_wanted && pthread_create(&threads[started], NULL, read_gpu, gpu) == 0)
            started++;
        else if (gpu->is_wanted)
            read_gpu(gpu);
    }
    while (started)
        pthread_join(threads[--started], NULL);
}

static void take_xids(struct sb_survey_board *board, const struct sb_gpus *gpus)
{
    const struct sb_gpu *gpu;
    unsigned number;
    for (int i = 0; i < MOST_EVENTS_A_LOOK && (gpu = sb_gpus_take_xid(gpus, &number)); i++)
        sb_xids_add(&board->gpus[gpu - gpus->items].xids,
                    (struct sb_xid){number, sb_xid_blame(number)});
}

static void list_gpus(const struct sb_survey *survey, const struct sb_gpus *gpus)
{
    struct sb_survey_board *board = survey->board;
    enum sb_answer *visible = sb_memory_resize(NULL, gpus->count + 1, sizeof *visible);
    board->visible_count =
        sb_gpus_visible(gpus, survey->visible_devices, survey->device_order, visible);
    snprintf(board->driver_version, sizeof board->driver_version, "%s", gpus->driver_version);
    for (size_t i = 0; i < gpus->count && i < SB_SURVEY_MOST_GPUS; i++) {
        struct sb_surveyed_gpu *gpu = &board->gpus[board->gpu_count++];
        gpu->identity = gpus->items[i];
        gpu->is_wanted = gpu->identity.handle ? visible[i] != SB_NO
                                              : sb_gpus_may_name(gpus, survey->visible_devices, i);
        gpu->best_width = gpu->best_generation = gpu->hottest_memory_c = NAN;
        for (enum sb_gpu_reading j = 0; j < SB_GPU_READING_COUNT; j++)
            gpu->values[j] = NAN;
    }
    free(visible);
    board->state = SB_SURVEY_LISTED;
}

static void follow(struct sb_survey_board *board, const struct sb_gpus *gpus, int channel)
{
    struct sb_surveyed_gpu *end = board->gpus + board->gpu_count;
    for (struct sb_surveyed_gpu *gpu = board->gpus; gpu != end; gpu++)
        gpu->hears_xids = gpu->is_wanted && sb_gpu_listen_for_xids(&gpu->identity);
    sb_channel_nudge(channel);
    while (sb_channel_wait(channel, LOOK_EVERY_S) == SB_CHANNEL_QUIET) {
        for (struct sb_surveyed_gpu *gpu = board->gpus; gpu != end; gpu++) {
            gpu->is_being_read = gpu->is_wanted;
            if (gpu->is_wanted)
                look(gpu);
            gpu->is_being_read = false;
        }
        take_xids(board, gpus);
    }
    read_all(board);
    take_xids(board, gpus);
    sb_channel_nudge(channel);
}

static void serve(void *context, int channel)
{
    const struct sb_survey *survey = context;
    struct sb_survey_board *board = survey->board;
    struct sb_gpus gpus;
    struct sb_error error;
    if (sb_gpus_open(&gpus, &error)) {
        list_gpus(survey, &gpus);
    } else {
        snprintf(board->failure, sizeof board->failure, "%.500s", error.message);
        board->state = error.kind == SB_ERROR_UNSUPPORTED ? SB_SURVEY_NO_NVML : SB_SURVEY_FAILED;
    }
    read_all(board);
    sb_channel_nudge(channel);
    if (sb_channel_wait(channel, INFINITY) == SB_CHANNEL_NUDGED)
        follow(board, &gpus, channel);
    sb_gpus_release(&gpus);
}

static void await(struct sb_survey *survey)
{
    double deadline_s = sb_clock_now_s() + survey->timeout_s;
    enum sb_channel_event event = SB_CHANNEL_QUIET;
    while (!event && !sb_signals_stop_request() && sb_clock_now_s() < deadline_s)
        event = sb_channel_wait(survey->companion.channel,
                                fmax(0, fmin(deadline_s - sb_clock_now_s(), 1)));
    survey->is_silent = event != SB_CHANNEL_NUDGED && !sb_signals_stop_request();
    if (event != SB_CHANNEL_NUDGED)
        sb_companion_finish(&survey->companion, event == SB_CHANNEL_CLOSED ? EXIT_WAIT_S : 0);
}

bool sb_survey_start(struct sb_survey *survey, struct sb_error *error)
{
    survey->board = sb_companion_share(sizeof *survey->board, error);
    if (!survey->board ||
        !sb_companion_start(&survey->companion, "sb-gpu-health", serve, survey, error))
        return false;
    await(survey);
    return true;
}

static void go_on(struct sb_survey *survey)
{
    if (!survey->companion.pid)
        return;
    sb_channel_nudge(survey->companion.channel);
    await(survey);
}

void sb_survey_follow(struct sb_survey *survey)
{
    if (!survey->board->gpu_count)
        sb_companion_finish(&survey->companion, EXIT_WAIT_S);
    go_on(survey);
}

void sb_survey_finish(struct sb_survey *survey)
{
    go_on(survey);
    sb_companion_finish(&survey->companion, EXIT_WAIT_S);
}

void sb_survey_release(struct sb_survey *survey)
{
    sb_companion_finish(&survey->companion, EXIT_WAIT_S);
    if (survey->board)
        munmap(survey->board, sizeof *survey->board);
    survey->board = NULL;
}
