/* Counters of errors, wherever they are kept, and the hardware that a manifest expects. */
#include <math.h>
#include <string.h>

#include "core/clock.h"
#include "health/check.h"
#include "host/infiniband.h"
#include "host/memory.h"
#include "host/platform.h"
#include "host/sysfs.h"

/* A burst while the links train at boot is no rate. */
#define SHORTEST_UPTIME_MINUTES 10.0

/* The files of AER have a line for each kind of error, and then "TOTAL_ERR_COR 3". */
static double read_count(const struct sb_exam *exam)
{
    const struct sb_health_check *check = exam->check;
    if (!check->file)
        return exam->part->gpu->values[check->reading];
    const char *folder = check->key ? exam->part->pci_folder : exam->part->folder;
    const char *text = sb_sysfs_ask(folder, check->file, &exam->health->arena);
    const char *total = text && check->key ? strstr(text, check->key) : text;
    if (!total || !check->key)
        return sb_sysfs_number(total);
    total += strlen(check->key);
    return sb_sysfs_number(total + strspn(total, " "));
}

static double uptime_minutes(struct sb_health *health)
{
    const char *text = sb_sysfs_read(&health->arena, "%s/proc/uptime", health->request.root);
    struct sb_strings words = sb_sysfs_split(text, " ", &health->arena);
    double minutes = words.count ? sb_sysfs_number(words.items[0]) / 60 : NAN;
    return minutes < SHORTEST_UPTIME_MINUTES ? SHORTEST_UPTIME_MINUTES : minutes;
}

static bool has_failed(const struct sb_exam *exam, double count, double added)
{
    const struct sb_health_check *check = exam->check;
    if (check->rule != SB_FAILS_IF_FREQUENT)
        return (check->rule == SB_FAILS_IF_ANY ? count : added) > 0;
    double minutes = fmax((sb_clock_now_s() - exam->health->followed_since_s) / 60, 1);
    return count > 0 && (added / minutes > check->most_a_minute ||
                         count / uptime_minutes(exam->health) > check->most_a_minute);
}

void sb_judge_counter(struct sb_exam *exam)
{
    struct sb_health_finding *finding = exam->finding;
    double count = read_count(exam);
    if (isnan(count)) {
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "%ss are not reported", exam->check->trouble);
        return;
    }
    if (isnan(finding->first_count))
        finding->first_count = count;
    if (exam->check->bits && count == (1U << exam->check->bits) - 1) {
        sb_exam_find(exam, SB_HEALTH_FAIL,
                     "%.0f %ss have filled their counter, which hides new ones", count,
                     exam->check->trouble);
        finding->action = "reset it with perfquery -R, and replace the cable if they come back";
        return;
    }
    double added = count - finding->first_count;
    sb_exam_find(exam,
                 has_failed(exam, count, added)     ? SB_HEALTH_FAIL
                 : count > exam->check->warns_above ? SB_HEALTH_WARN
                                                    : SB_HEALTH_PASS,
                 "%.0f %s%s%s", count, exam->check->trouble, count == 1 ? "" : "s",
                 added > 0 ? sb_arena_printf(&exam->health->arena, ", %.0f during the case", added)
                           : "");
}

static void describe_gpus(const struct sb_survey *survey, cJSON *gpus)
{
    const struct sb_survey_board *board = survey->board;
    bool is_counted = board->state == SB_SURVEY_LISTED || board->state == SB_SURVEY_NO_NVML;
    sb_json_add_number(gpus, "count", is_counted ? (double)board->gpu_count : NAN);
    sb_json_add_string(gpus, "reason", *board->failure ? board->failure : NULL);
    cJSON *devices = sb_json_add_array(gpus, "devices");
    for (const struct sb_surveyed_gpu *gpu = board->gpus; gpu != board->gpus + board->gpu_count;
         gpu++) {
        cJSON *device = sb_json_add_object(devices, NULL);
        sb_json_add_string(device, "name", gpu->identity.name);
        sb_json_add_string(device, "serial", gpu->identity.serial);
        sb_json_add_string(device, "pci_bus_id", gpu->identity.pci_bus_id);
        sb_json_add_bool(device, "answers", gpu->identity.handle != NULL);
        sb_json_add_bool(device, "mig", gpu->identity.mig == SB_YES);
        sb_json_add_number(device, "nvlinks_up", gpu->values[SB_GPU_NVLINKS_UP]);
    }
}

/* By the test that preflight makes, on as much of an inventory as that reads. */
void sb_judge_expected(struct sb_exam *exam)
{
    struct sb_health *health = exam->health;
    const char *root = health->request.root;
    if (!health->request.checks_expected)
        return;
    struct sb_text reason = {0};
    cJSON *inventory = sb_json_object();
    sb_json_add_string(sb_json_add_object(inventory, "cpu"), "name",
                       sb_host_identity(root, &health->arena).cpu_name);
    sb_json_add_number(sb_json_add_object(inventory, "memory"), "total_bytes",
                       sb_host_memory_read(root).total_bytes);
    describe_gpus(&health->survey, sb_json_add_object(inventory, "gpus"));
    sb_json_add(inventory, "ib_ports", sb_ib_describe(root));
    if (sb_hardware_is_as_expected(health->request.expected, inventory, &reason))
        sb_exam_find(exam, SB_HEALTH_PASS, "as the manifest expects");
    else
        sb_exam_find(exam, SB_HEALTH_FAIL, "%s", reason.data);
    cJSON_Delete(inventory);
    sb_text_release(&reason);
}
