#include "soak/probes/gpu_board.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/companion.h"
#include "core/clock.h"
#include "device/nvml/visible.h"

enum {
    MOST_EVENTS_A_READING = 1000, /* a storm of them must not hold a reading for ever */
};

struct watched {
    const struct sb_gpu *gpu;
    struct sb_gpu parts[SB_GPU_MOST_SLICES]; /* that hold memory: its MIG slices, or else itself */
    size_t part_count;
    double corrected_before, uncorrected_before;
    bool has_answered;
};

struct reader {
    struct sb_gpu_board *board;
    struct sb_gpus gpus;
    struct watched watched[SB_BOARD_MAX_GPUS];
};

void sb_gpu_health_add_faults(const struct sb_gpu_health *health, struct sb_text *text)
{
    const char *separator = sb_xids_describe(&health->xids, SB_XID_DEVICE, text) ? ", " : "";
    if (health->ecc_uncorrected > 0) {
        sb_text_printf(text, "%s%.0f uncorrected ECC error%s", separator, health->ecc_uncorrected,
                       health->ecc_uncorrected > 1 ? "s" : "");
        separator = ", ";
    }
    if (health->lost)
        sb_text_printf(text, "%sit stopped answering", separator);
}

static double read_parts(const struct watched *watched, enum sb_gpu_reading reading)
{
    double sum = 0;
    for (size_t i = 0; i < watched->part_count; i++)
        sum += sb_gpu_read(&watched->parts[i], reading);
    return sum;
}

static void admit(struct reader *reader, const struct sb_gpu *gpu)
{
    size_t index = reader->board->gpu_count++;
    struct sb_gpu_health *health = &reader->board->gpus[index];
    struct watched *watched = &reader->watched[index];
    *watched = (struct watched){gpu, .corrected_before = sb_gpu_read(gpu, SB_GPU_ECC_CORRECTED),
                                .uncorrected_before = sb_gpu_read(gpu, SB_GPU_ECC_UNCORRECTED)};
    watched->part_count = sb_gpu_slices(gpu, watched->parts);
    if (!watched->part_count)
        watched->parts[watched->part_count++] = *gpu;
    *health = (struct sb_gpu_health){
        .memory_total_bytes = read_parts(watched, SB_GPU_MEMORY_TOTAL_BYTES),
        .max_power_w = NAN,
        .max_temperature_c = NAN,
        .ecc_corrected = NAN,
        .ecc_uncorrected = NAN,
        .xid_count = sb_gpu_listen_for_xids(gpu) ? 0 : NAN,
    };
    snprintf(health->uuid, sizeof health->uuid, "%s", gpu->uuid);
}

static void open_gpus(struct reader *reader)
{
    struct sb_gpu_board *board = reader->board;
    struct sb_error error;
    if (!sb_gpus_open(&reader->gpus, &error)) {
        if (error.kind != SB_ERROR_UNSUPPORTED)
            snprintf(board->failure, sizeof board->failure, "%.500s", error.message);
        return;
    }
    enum sb_answer *visible = sb_memory_resize(NULL, reader->gpus.count + 1, sizeof *visible);
    sb_gpus_visible(&reader->gpus, getenv("CUDA_VISIBLE_DEVICES"), getenv("CUDA_DEVICE_ORDER"),
                    visible);
    for (size_t i = 0; i < reader->gpus.count && board->gpu_count < SB_BOARD_MAX_GPUS; i++)
        if (visible[i] != SB_NO)
            admit(reader, &reader->gpus.items[i]);
    free(visible);
}

static void note_xid(struct sb_gpu_health *health, unsigned xid)
{
    sb_xids_add(&health->xids, (struct sb_xid){xid, sb_xid_blame(xid)});
    health->xid_count++;
}

static void take_xids(struct reader *reader)
{
    const struct sb_gpu *gpu;
    unsigned xid;
    for (int taken = 0;
         taken < MOST_EVENTS_A_READING && (gpu = sb_gpus_take_xid(&reader->gpus, &xid)); taken++)
        for (size_t i = 0; i < reader->board->gpu_count; i++)
            if (reader->watched[i].gpu == gpu)
                note_xid(&reader->board->gpus[i], xid);
}

/* The cells of one GPU alone. */
static struct sb_sample read_gpu(struct watched *watched, struct sb_gpu_health *health)
{
    const struct sb_gpu *gpu = watched->gpu;
    struct sb_sample sample = sb_sample_empty();
    double *values = sample.values;
    uint64_t throttle;
    values[SB_SOAK_GPU_DEVICE_BYTES] = read_parts(watched, SB_GPU_MEMORY_USED_BYTES);
    values[SB_SOAK_GPU_BUSY_PERCENT] = sb_gpu_busy_percent(gpu);
    values[SB_SOAK_GPU_POWER_W] = sb_gpu_read(gpu, SB_GPU_POWER_W);
    values[SB_SOAK_GPU_TEMPERATURE_C] = sb_gpu_read(gpu, SB_GPU_TEMPERATURE_C);
    values[SB_SOAK_GPU_SM_CLOCK_MHZ] = sb_gpu_read(gpu, SB_GPU_SM_CLOCK_MHZ);
    values[SB_SOAK_GPU_MEMORY_CLOCK_MHZ] = sb_gpu_read(gpu, SB_GPU_MEMORY_CLOCK_MHZ);
    values[SB_SOAK_GPU_ECC_CORRECTED] =
        sb_gpu_read(gpu, SB_GPU_ECC_CORRECTED) - watched->corrected_before;
    values[SB_SOAK_GPU_ECC_UNCORRECTED] =
        sb_gpu_read(gpu, SB_GPU_ECC_UNCORRECTED) - watched->uncorrected_before;
    values[SB_SOAK_GPU_THROTTLE] = sb_gpu_throttle(gpu, &throttle) ? (double)throttle : NAN;

    bool answers = false;
    for (int i = 0; i < SB_SOAK_COLUMN_COUNT; i++)
        answers = answers || !isnan(values[i]);
    health->lost = health->lost || (watched->has_answered && !answers);
    watched->has_answered = watched->has_answered || answers;
    health->max_power_w = fmax(health->max_power_w, values[SB_SOAK_GPU_POWER_W]);
    health->max_temperature_c = fmax(health->max_temperature_c, values[SB_SOAK_GPU_TEMPERATURE_C]);
    health->ecc_corrected = fmax(health->ecc_corrected, values[SB_SOAK_GPU_ECC_CORRECTED]);
    health->ecc_uncorrected = fmax(health->ecc_uncorrected, values[SB_SOAK_GPU_ECC_UNCORRECTED]);
    health->throttle |= throttle;

    struct sb_text faults = {0};
    sb_gpu_health_add_faults(health, &faults);
    values[SB_SOAK_GPU_FAULTS] = faults.length ? 1 : answers ? 0 : NAN;
    values[SB_SOAK_GPU_XIDS] = health->xid_count;
    sb_text_release(&faults);
    return sample;
}

/* Over several GPUs: the hottest, the busiest, the slowest, every reason, and otherwise the sum. */
static double combine(enum sb_soak_column column, double a, double b)
{
    if (isnan(a) || isnan(b))
        return column == SB_SOAK_GPU_FAULTS && fmax(a, b) > 0 ? fmax(a, b) : NAN;
    switch (column) {
    case SB_SOAK_GPU_TEMPERATURE_C:
    case SB_SOAK_GPU_BUSY_PERCENT:
        return fmax(a, b);
    case SB_SOAK_GPU_SM_CLOCK_MHZ:
    case SB_SOAK_GPU_MEMORY_CLOCK_MHZ:
        return fmin(a, b);
    case SB_SOAK_GPU_THROTTLE:
        return (double)((uint64_t)a | (uint64_t)b);
    default:
        return round((a + b) * 1000) / 1000;
    }
}

static void list_processes(struct sb_gpu_board *board, const struct sb_gpu *gpu)
{
    struct sb_arena arena = {0};
    struct sb_gpu_process *processes;
    size_t count;
    board->processes_known = board->processes_known &&
                             sb_gpu_processes(gpu, &processes, &count, &arena) &&
                             count <= SB_BOARD_MAX_PROCESSES - board->process_count;
    for (size_t i = 0; board->processes_known && i < count; i++)
        board->processes[board->process_count++] = processes[i];
    sb_arena_release(&arena);
}

static void take_reading(struct reader *reader)
{
    struct sb_gpu_board *board = reader->board;
    take_xids(reader);
    board->processes_known = true;
    board->process_count = 0;
    for (size_t i = 0; i < board->gpu_count; i++) {
        struct sb_sample own = read_gpu(&reader->watched[i], &board->gpus[i]);
        for (int column = 0; column < SB_SOAK_COLUMN_COUNT; column++) {
            double *cell = &board->sample.values[column];
            *cell = i ? combine((enum sb_soak_column)column, *cell, own.values[column])
                      : own.values[column];
        }
        for (size_t part = 0; part < reader->watched[i].part_count; part++)
            list_processes(board, &reader->watched[i].parts[part]);
    }
}

void sb_gpu_board_serve(struct sb_gpu_board *board, int channel)
{
    struct reader reader = {.board = board};
    open_gpus(&reader);
    for (bool closed = !board->gpu_count; !closed;) {
        double before_s = sb_clock_cpu_s();
        take_reading(&reader);
        board->reading_cpu_s = sb_clock_cpu_s() - before_s;
        sb_channel_nudge(channel);
        closed = sb_channel_wait(channel, INFINITY) == SB_CHANNEL_CLOSED;
    }
    take_reading(&reader);
    sb_gpus_release(&reader.gpus);
}
