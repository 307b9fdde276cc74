#include "device/gauges.h"

#include <math.h>

#define POWER_LAG_S 1.0

void sb_gauges_open(struct sb_gauges *gauges, struct sb_throttle *throttle)
{
    *gauges = (struct sb_gauges){throttle, .first_ecc_corrected =
                                               sb_gpu_read(throttle->gpu, SB_GPU_ECC_CORRECTED)};
}

void sb_gauges_start_row(struct sb_gauges *gauges, double now_s)
{
    *gauges = (struct sb_gauges){gauges->throttle, gauges->first_ecc_corrected, now_s,
                                 .temperature_c = NAN};
    sb_throttle_start(gauges->throttle);
}

void sb_gauges_poll(struct sb_gauges *gauges, double now_s)
{
    const struct sb_gpu *gpu = gauges->throttle->gpu;
    sb_throttle_poll(gauges->throttle);
    gauges->temperature_c = fmax(gauges->temperature_c, sb_gpu_read(gpu, SB_GPU_TEMPERATURE_C));
    if (now_s - gauges->start_s < POWER_LAG_S)
        return;
    double power_w = sb_gpu_read(gpu, SB_GPU_POWER_W);
    gauges->power_sum_w += power_w;
    gauges->clock_sum_mhz += sb_gpu_read(gpu, SB_GPU_SM_CLOCK_MHZ);
    gauges->summed++;
}

void sb_gauges_report(const struct sb_gauges *gauges, cJSON *row)
{
    const struct sb_gpu *gpu = gauges->throttle->gpu;
    double polls = gauges->summed ? (double)gauges->summed : NAN;
    double corrected = sb_gpu_read(gpu, SB_GPU_ECC_CORRECTED) - gauges->first_ecc_corrected;
    sb_json_add_figure(row, "power_w", gauges->power_sum_w / polls);
    sb_json_add_figure(row, "power_limit_w", sb_gpu_read(gpu, SB_GPU_POWER_LIMIT_W));
    sb_json_add_figure(row, "sm_clock_mhz", gauges->clock_sum_mhz / polls);
    sb_json_add_figure(row, "temperature_c", gauges->temperature_c);
    if (corrected >= 0)
        sb_json_add_integer(row, "ecc_corrected", (int64_t)corrected);
    sb_throttle_report(gauges->throttle, row);
}
