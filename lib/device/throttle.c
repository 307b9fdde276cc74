#include "device/throttle.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "device/backend.h"

void sb_throttle_open(struct sb_throttle *throttle, const struct simrt_engine_info *info,
                      const char *root)
{
    struct sb_error unused;
    *throttle = (struct sb_throttle){.info = info, .root = root};
    if (sb_backend_of(info->backend)->capabilities & SB_HAS_NVML &&
        sb_gpus_open(&throttle->gpus, &unused))
        throttle->gpu = sb_gpus_find_bytes(&throttle->gpus, info->uuid);
}

void sb_throttle_release(struct sb_throttle *throttle)
{
    sb_gpus_release(&throttle->gpus);
    *throttle = (struct sb_throttle){0};
}

static double read_counter(const char *root, unsigned cpu, const char *scope)
{
    struct sb_text path = {0}, text = {0};
    struct sb_error unused;
    double count = NAN;
    sb_text_printf(&path, "%s/sys/devices/system/cpu/cpu%u/thermal_throttle/%s_throttle_count",
                   root, cpu, scope);
    if (sb_file_read(path.data, 64, &text, &unused)) {
        sb_text_truncate(&text, strcspn(sb_text_string(&text), "\n"));
        if (!sb_parse_number(sb_text_string(&text), &count, &unused))
            count = NAN;
    }
    sb_text_release(&path);
    sb_text_release(&text);
    return count;
}

/* Linux counts these on Intel CPUs only. */
static double count_thermal_events(const struct sb_throttle *throttle)
{
    double total = 0;
    for (size_t i = 0; i < throttle->info->workers && !isnan(total); i++)
        total += read_counter(throttle->root, throttle->info->cpus[i], "core") +
                 read_counter(throttle->root, throttle->info->cpus[i], "package");
    return total;
}

void sb_throttle_start(struct sb_throttle *throttle)
{
    throttle->gpu_reasons = 0;
    throttle->answered = throttle->unanswered = 0;
    throttle->cpu_events = count_thermal_events(throttle);
}

void sb_throttle_poll(struct sb_throttle *throttle)
{
    uint64_t reasons = 0;
    if (sb_gpu_throttle(throttle->gpu, &reasons)) {
        throttle->gpu_reasons |= reasons;
        throttle->answered++;
    } else {
        throttle->unanswered++;
    }
}

/* Returns whether the list is complete. */
static bool list_reasons(const struct sb_throttle *throttle, struct sb_strings *reasons,
                         struct sb_arena *arena)
{
    const struct simrt_engine_info *info = throttle->info;
    if (sb_backend_of(info->backend)->is_gpu) {
        sb_gpu_throttle_names(throttle->gpu_reasons, reasons, arena);
        return throttle->answered && !throttle->unanswered;
    }
    double events = count_thermal_events(throttle) - throttle->cpu_events;
    if (events > 0)
        sb_strings_add(reasons, "thermal", arena);
    if ((double)info->workers > info->cpu_quota)
        sb_strings_add(reasons, "cgroup_quota", arena);
    return !isnan(events) && !isnan(info->cpu_quota);
}

void sb_throttle_report(const struct sb_throttle *throttle, cJSON *row)
{
    struct sb_arena arena = {0};
    struct sb_strings reasons = {0};
    struct sb_text names = {0};
    bool complete = list_reasons(throttle, &reasons, &arena);
    for (size_t i = 0; i < reasons.count; i++) {
        sb_text_separate(&names, " ");
        sb_text_puts(&names, reasons.items[i]);
    }
    sb_json_add_string(row, "throttled", reasons.count ? "yes" : complete ? "no" : "unknown");
    sb_json_add_string(row, "throttle_reasons", names.data);
    sb_text_release(&names);
    sb_arena_release(&arena);
}
