#include "soak/probes/gpu_watch.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/signals.h"
#include "soak/probes/gpu_board.h"
#include "soak/probes/probe.h"

/* Without persistence mode, NVML takes seconds for each GPU to start and to stop. */
#define PATIENCE_S 60.0

static void serve(void *context, int channel)
{
    const struct sb_gpu_watch *watch = context;
    for (size_t i = 0; i < watch->env->count; i++)
        if (sb_string_starts_with(watch->env->items[i], "CUDA_"))
            putenv((char *)watch->env->items[i]);
    sb_gpu_board_serve(watch->board, channel);
}

bool sb_gpu_watch_start(struct sb_gpu_watch *watch, const struct sb_strings *env,
                        struct sb_error *error)
{
    *watch =
        (struct sb_gpu_watch){.env = env, .board = sb_companion_share(sizeof *watch->board, error)};
    if (!watch->board ||
        !sb_companion_start(&watch->companion, "sb-gpu-watch", serve, watch, error))
        return false;
    enum sb_channel_event event = SB_CHANNEL_QUIET;
    for (int second = 0; second < PATIENCE_S && !event && !sb_signals_stop_request(); second++)
        event = sb_channel_wait(watch->companion.channel, 1);
    watch->watching = event == SB_CHANNEL_NUDGED;
    if (!watch->watching && !sb_companion_finish(&watch->companion, 1))
        snprintf(watch->board->failure, sizeof watch->board->failure, "NVML did not answer");
    return true;
}

/* In a container the driver may list processes under numbers that are not ours. */
static void sort_processes(const struct sb_gpu_board *board, struct sb_soak_reading *reading)
{
    bool has_gpu_open = reading->latest->values[SB_SOAK_FDS_GPU] != 0;
    double bytes = 0, listed = 0;
    for (size_t i = 0; i < board->process_count; i++) {
        const struct sb_gpu_process *process = &board->processes[i];
        if (!sb_census_contains(reading->census, (pid_t)process->pid))
            continue;
        bytes += process->memory_bytes;
        listed++;
        sb_holders_add(reading->holders, SB_SOAK_GPU_BYTES, (pid_t)process->pid, NULL,
                       process->memory_bytes);
    }
    if (!board->processes_known || !(listed > 0 || !has_gpu_open))
        return;
    reading->sample->values[SB_SOAK_GPU_BYTES] = bytes;
    reading->sample->values[SB_SOAK_GPU_STRANGERS] = (double)board->process_count - listed;
}

/* The cells stay empty unless NVML answers in time. */
static void read_gpus(struct sb_soak_reading *reading)
{
    struct sb_gpu_watch *watch = reading->state;
    const struct sb_gpu_board *board = watch->board;
    double timeout_s = fmin(reading->options->interval_s / 2, 1);
    if (!watch->watching)
        return;
    if (!watch->asked)
        sb_channel_nudge(watch->companion.channel);
    watch->asked = sb_channel_wait(watch->companion.channel, timeout_s) != SB_CHANNEL_NUDGED;
    if (watch->asked)
        return;
    *reading->sample = board->sample;
    sort_processes(board, reading);
    reading->others_cpu_s = board->reading_cpu_s;
}

static double constant_work(const struct sb_soak_reading *reading)
{
    (void)reading;
    return 1;
}

const struct sb_soak_probe sb_gpu_probe = {read_gpus, constant_work};

static void add_gpu(cJSON *list, const struct sb_gpu_health *health, struct sb_arena *arena)
{
    struct sb_strings throttle = {0};
    cJSON *gpu = sb_json_add_object(list, NULL);
    sb_json_add_string(gpu, "uuid", health->uuid);
    sb_json_add_number(gpu, "max_power_w", health->max_power_w);
    sb_json_add_number(gpu, "max_temperature_c", health->max_temperature_c);
    sb_gpu_throttle_names(health->throttle, &throttle, arena);
    sb_json_add_strings(gpu, "throttle", &throttle);
    sb_json_add_number(gpu, "ecc_corrected", health->ecc_corrected);
    sb_json_add_number(gpu, "ecc_uncorrected", health->ecc_uncorrected);
    cJSON *xids = sb_json_add(gpu, "xids", isnan(health->xid_count) ? NULL : sb_json_array());
    for (size_t i = 0; i < health->xids.count; i++)
        sb_json_add_integer(xids, NULL, health->xids.items[i].number);
}

static void add_line(cJSON *observed, const char *key, const char *line)
{
    sb_json_add_string(cJSON_GetObjectItemCaseSensitive(observed, key), NULL, line);
}

static void add_xids(cJSON *observed, const char *key, const struct sb_gpu_health *health,
                     enum sb_xid_blame blame, const char *remark)
{
    struct sb_text line = {0};
    sb_text_printf(&line, "%s: ", health->uuid);
    if (sb_xids_describe(&health->xids, blame, &line)) {
        sb_text_puts(&line, remark);
        add_line(observed, key, line.data);
    }
    sb_text_release(&line);
}

static void add_findings(cJSON *observed, const struct sb_gpu_health *health,
                         struct sb_arena *arena)
{
    struct sb_text faults = {0};
    sb_gpu_health_add_faults(health, &faults);
    if (faults.length)
        add_line(observed, "gpu_faults",
                 sb_arena_printf(arena, "%s: %s", health->uuid, faults.data));
    sb_text_release(&faults);
    add_xids(observed, "gpu_program_faults", health, SB_XID_PROGRAM,
             ", which is a program's fault and not the GPU's; run it under compute-sanitizer");
    add_xids(observed, "gpu_program_faults", health, SB_XID_UNCLEAR,
             ", which a program or the GPU may cause; 'simbench bench burn' tests the GPU alone");
    if (health->ecc_corrected > 0)
        add_line(observed, "warnings",
                 sb_arena_printf(arena, "%s: ECC corrected %.0f error%s", health->uuid,
                                 health->ecc_corrected, health->ecc_corrected > 1 ? "s" : ""));
    if (isnan(health->xid_count))
        add_line(observed, "warnings",
                 sb_arena_printf(arena, "%s: NVML gives no Xid events here", health->uuid));
}

void sb_gpu_watch_finish(struct sb_gpu_watch *watch, bool was_ended, cJSON *observed)
{
    const struct sb_gpu_board *board = watch->board;
    struct sb_arena arena = {0};
    cJSON *gpus = sb_json_add_array(observed, "gpus");
    sb_json_add_array(observed, "gpu_faults");
    sb_json_add_array(observed, "gpu_program_faults");
    if (watch->watching && !sb_companion_finish(&watch->companion, PATIENCE_S) && !was_ended)
        add_line(observed, "gpu_faults",
                 "NVML stopped answering, or the process that asks it was killed");
    if (*board->failure)
        add_line(observed, "warnings",
                 sb_arena_printf(&arena, "no GPU was watched: %s", board->failure));
    double memory_bytes = watch->watching ? 0 : NAN;
    for (size_t i = 0; watch->watching && i < board->gpu_count; i++) {
        add_gpu(gpus, &board->gpus[i], &arena);
        add_findings(observed, &board->gpus[i], &arena);
        memory_bytes += board->gpus[i].memory_total_bytes;
    }
    sb_json_add_number(cJSON_GetObjectItemCaseSensitive(observed, "limits"),
                       sb_soak_columns[SB_SOAK_GPU_BYTES].name, memory_bytes);
    sb_arena_release(&arena);
}

void sb_gpu_watch_release(struct sb_gpu_watch *watch)
{
    sb_companion_finish(&watch->companion, 0);
    if (watch->board)
        munmap(watch->board, sizeof *watch->board);
    *watch = (struct sb_gpu_watch){0};
}
