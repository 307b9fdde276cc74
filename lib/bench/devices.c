#include "bench/devices.h"

#include <math.h>

#include "device/find.h"

static bool run_each(struct sb_device_choice choice, size_t threads, sb_device_work *work,
                     const void *params, struct sb_results *results, struct sb_error *error)
{
    struct sb_device first = {.choice = choice, .count = 1};
    if (first.choice.all && !simrt_device_count(first.choice.backend, &first.count, &first.fault))
        return sb_device_fail(&first, error);
    for (unsigned i = 0; i < first.count; i++) {
        struct sb_device device = first;
        device.choice.ordinal += i;
        bool ok = sb_device_open(&device, threads, error) && work(&device, params, results, error);
        if (results)
            results->abandoned |= device.abandoned;
        sb_device_release(&device);
        if (!ok)
            return SB_FAIL_WITHIN(error, "%s", sb_device_label(&device.choice).text);
    }
    return true;
}

bool sb_devices_run_each(const char *text, size_t threads, sb_device_work *work, const void *params,
                         struct sb_results *results, struct sb_error *error)
{
    struct sb_device_choice choice = sb_device_choose(text);
    bool ok = run_each(choice, threads, work, params, results, error);
    bool may_lack_some = ok ? choice.all : error->kind == SB_ERROR_UNSUPPORTED;
    if (may_lack_some &&
        !sb_devices_check_none_is_sick(choice.backend, ok || (results && results->rows), error))
        return false;
    return ok;
}

void sb_device_add_share(const struct sb_device *device, double percent, cJSON *row)
{
    sb_json_add_figure(row, "ceiling_percent", percent);
    if (device->is_ceiling_derived && isfinite(percent))
        sb_json_add_string(row, "ceiling_basis", "derived");
}

cJSON *sb_device_add_row(const struct sb_device *device, struct sb_results *results)
{
    return sb_device_describe(device, sb_results_add_row(results));
}

cJSON *sb_device_describe(const struct sb_device *device, cJSON *row)
{
    sb_json_add_string(row, "device", sb_device_label(&device->choice).text);
    sb_json_add_string(row, "device_name", device->name);
    if (sb_backend_of(device->choice.backend)->capabilities & SB_HAS_NVML) {
        struct sb_text uuid = {0};
        sb_text_puts(&uuid, "GPU");
        for (size_t i = 0; i < sizeof device->info->uuid; i++) {
            bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
            sb_text_printf(&uuid, "%s%02x", starts_group ? "-" : "", device->info->uuid[i]);
        }
        sb_json_add_string(row, "device_uuid", uuid.data);
        sb_text_release(&uuid);
    }
    return row;
}
