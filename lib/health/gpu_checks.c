/* Whether a GPU is there, and what it says of itself. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "device/nvml/nvml.h"
#include "device/nvml/visible.h"
#include "health/check.h"
#include "host/pci.h"
#include "host/sysfs.h"

#define NOT_REPORTED "the GPU does not report this"
#define USUAL_MEMORY_LIMIT_C 95.0 /* of HBM2e and HBM3, for a card that states none */
#define WARNING_MARGIN_C 5.0

static void judge_card_driver(struct sb_exam *exam)
{
    const char *driver = sb_pci_driver(exam->part->pci_folder, &exam->health->arena);
    const struct sb_survey_board *board = exam->health->survey.board;
    bool lacks_nvml = exam->health->request.is_of_host && board->state == SB_SURVEY_NO_NVML;
    bool is_nvidias = strcmp(driver, "nvidia") == 0;
    if (!*exam->part->pci_folder || (is_nvidias && !lacks_nvml))
        return;
    if (is_nvidias)
        sb_exam_find(exam, SB_HEALTH_FAIL, "it cannot be checked: %s", board->failure);
    else if (!*driver)
        sb_exam_find(exam, SB_HEALTH_FAIL, "no driver has taken it");
    else /* Beside GPUs that work, it is one for the display. */
        sb_exam_find(exam, board->gpu_count ? SB_HEALTH_WARN : SB_HEALTH_FAIL,
                     "its driver is %s, not NVIDIA's", driver);
}

static bool is_one_stuck(const struct sb_survey_board *board)
{
    for (size_t i = 0; i < board->gpu_count; i++)
        if (board->gpus[i].is_being_read)
            return true;
    return false;
}

void sb_judge_driver(struct sb_exam *exam)
{
    const struct sb_survey *survey = &exam->health->survey;
    const struct sb_survey_board *board = survey->board;
    if (exam->part->kind != SB_PART_HOST) {
        judge_card_driver(exam);
    } else if (survey->is_silent && !is_one_stuck(board)) {
        sb_exam_find(exam, SB_HEALTH_FAIL, "the GPU driver did not answer within %s",
                     sb_format_duration(survey->timeout_s).text);
        exam->finding->action = "reboot; if the driver is only slow, turn on persistence mode";
    } else if (board->state == SB_SURVEY_LISTED) {
        sb_exam_find(exam, SB_HEALTH_PASS, "version %s, with %zu GPU%s", board->driver_version,
                     board->gpu_count, board->gpu_count == 1 ? "" : "s");
    } else {
        sb_exam_find(exam, board->state == SB_SURVEY_FAILED ? SB_HEALTH_FAIL : SB_HEALTH_UNKNOWN,
                     "%s", board->failure);
    }
}

/* Every read of a device that is gone gives all ones. Reading would wake one that sleeps. */
static bool is_off_the_bus(const char *folder, struct sb_arena *arena)
{
    const char *power = sb_sysfs_ask(folder, "power/runtime_status", arena);
    const char *config =
        power && strcmp(power, "suspended") == 0 ? NULL : sb_sysfs_ask(folder, "config", arena);
    return config && sb_string_starts_with(config, "\xff\xff");
}

/* NVML leaves out a GPU that a container or a job's cgroup withholds, and also one that the driver
 * could not start. Only the second has a node in /dev that we may open. */
static bool is_ours(const struct sb_exam *exam)
{
    struct sb_arena *arena = &exam->health->arena;
    const char *root = exam->health->request.root;
    const char *facts = sb_sysfs_ask(
        sb_arena_printf(arena, "%s/proc/driver/nvidia/gpus/%s", root, exam->part->bus_id),
        "information", arena);
    const char *minor = sb_sysfs_field(facts, "Device Minor", arena);
    const char *excluded = sb_sysfs_field(facts, "GPU Excluded", arena);
    return minor && !(excluded && strcmp(excluded, "Yes") == 0) &&
           access(sb_arena_printf(arena, "%s/dev/nvidia%s", root, minor), R_OK | W_OK) == 0;
}

void sb_judge_presence(struct sb_exam *exam)
{
    const struct sb_survey *survey = &exam->health->survey;
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    const char *folder = exam->part->pci_folder;
    bool may_ask = survey->board->state == SB_SURVEY_LISTED && !survey->is_silent;
    if (gpu && (gpu->identity.lost || gpu->values[SB_GPU_LOST] > 0))
        sb_exam_find(exam, SB_HEALTH_FAIL, "it does not answer, and may have fallen off the bus");
    else if (gpu && survey->is_silent && gpu->is_being_read)
        sb_exam_find(exam, SB_HEALTH_FAIL, "it did not answer within %s",
                     sb_format_duration(survey->timeout_s).text);
    else if (gpu && gpu->identity.handle)
        sb_exam_find(exam, SB_HEALTH_PASS, "%s", gpu->identity.name);
    else if (is_off_the_bus(folder, &exam->health->arena))
        sb_exam_find(exam, SB_HEALTH_FAIL, "it has fallen off the bus");
    else if (!gpu && may_ask && is_ours(exam))
        sb_exam_find(exam, SB_HEALTH_FAIL, "it is on the bus, but its driver does not list it");
    else
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "NVML does not show it to this process");
}

void sb_judge_visible(struct sb_exam *exam)
{
    const struct sb_survey *survey = &exam->health->survey;
    if (!survey->visible_devices || !survey->board->gpu_count)
        return;
    size_t named = sb_gpus_count_named(survey->visible_devices);
    sb_exam_find(exam, named > survey->board->visible_count ? SB_HEALTH_FAIL : SB_HEALTH_PASS,
                 "CUDA_VISIBLE_DEVICES names %zu GPU%s, and CUDA will find %zu", named,
                 named == 1 ? "" : "s", survey->board->visible_count);
}

/* A cgroup hides the rest from NVML too, so they are also counted on the bus. */
static size_t count_host_gpus(struct sb_health *health)
{
    struct sb_strings cards = sb_pci_gpus(health->request.root, &health->arena);
    size_t listed = health->survey.board->gpu_count, count = 0;
    for (size_t i = 0; i < cards.count; i++)
        count += strcmp(sb_pci_driver(cards.items[i], &health->arena), "nvidia") == 0;
    return count > listed ? count : listed;
}

void sb_judge_given(struct sb_exam *exam)
{
    const struct sb_health_request *request = &exam->health->request;
    const struct sb_survey_board *board = exam->health->survey.board;
    const char *devices = getenv("CUDA_VISIBLE_DEVICES");
    if (!request->inherits_gpus)
        return;
    size_t wanted = request->expected->gpu_count >= 0 ? (size_t)request->expected->gpu_count
                    : request->wants_all_gpus         ? count_host_gpus(exam->health)
                                                      : 0;
    size_t given = devices ? sb_gpus_count_named(devices) : wanted, sliced = 0;
    for (size_t i = 0; i < board->gpu_count; i++)
        sliced += board->gpus[i].identity.mig == SB_YES;
    if (sliced && wanted > 1) {
        sb_exam_find(exam, SB_HEALTH_FAIL,
                     "MIG is on for %zu of the %zu GPUs, so CUDA shows a slice in their place",
                     sliced, wanted);
        exam->finding->action = "turn it off with nvidia-smi -mig 0, or tolerate gpus_given";
    } else if (devices && wanted) {
        sb_exam_find(exam, given < wanted ? SB_HEALTH_FAIL : SB_HEALTH_PASS,
                     "CUDA_VISIBLE_DEVICES gives the job %zu of the %zu GPUs", given, wanted);
    }
}

void sb_judge_flag(struct sb_exam *exam)
{
    double value = exam->part->gpu->values[exam->check->reading];
    if (isnan(value))
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, NOT_REPORTED);
    else if (value > 0)
        sb_exam_find(exam, SB_HEALTH_FAIL, "%s", exam->check->trouble);
    else
        sb_exam_find(exam, SB_HEALTH_PASS, "no fault");
}

void sb_judge_throttle(struct sb_exam *exam)
{
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    uint64_t reason = exam->check->throttle;
    if (!gpu->throttle_known)
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, NOT_REPORTED);
    else if (gpu->throttle & reason)
        sb_exam_find(exam, SB_HEALTH_FAIL, "%s", exam->check->trouble);
    else if (reason == SB_NVML_REASON_HW_THERMAL && gpu->throttle & SB_NVML_REASON_SW_THERMAL)
        sb_exam_find(exam, SB_HEALTH_WARN, "the driver has lowered its clocks to keep it cool");
    else
        sb_exam_find(exam, SB_HEALTH_PASS, "not active");
}

void sb_judge_ecc_mode(struct sb_exam *exam)
{
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    if (gpu->identity.ecc == SB_UNKNOWN)
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, NOT_REPORTED);
    else if (gpu->identity.ecc == SB_YES)
        sb_exam_find(exam, SB_HEALTH_PASS, "ECC is on");
    else if (gpu->values[SB_GPU_ECC_BY_DEFAULT] == 0)
        sb_exam_find(exam, SB_HEALTH_PASS, "ECC is off, as this model is sold");
    else
        sb_exam_find(exam, SB_HEALTH_FAIL, "ECC is off, so errors in its memory go unseen");
}

void sb_judge_recovery(struct sb_exam *exam)
{
    /* By NVML's numbers. */
    static const char *const needs[] = {"no reset",
                                        "a reset",
                                        "a reboot of the host",
                                        "an end to the traffic between GPUs",
                                        "a reset once its jobs have ended",
                                        "the recovery of its IMEX domain",
                                        "a reset of its PCIe bus",
                                        "a reboot of the whole system"};
    double action = exam->part->gpu->values[SB_GPU_RECOVERY_ACTION];
    if (!(action >= 0)) {
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, NOT_REPORTED);
        return;
    }
    size_t known = SB_COUNT(needs);
    const char *need = action < (double)known ? needs[(size_t)action] : "recovery";
    sb_exam_find(exam, action > 0 ? SB_HEALTH_FAIL : SB_HEALTH_PASS,
                 "its driver says that it needs %s", need);
    if (strstr(need, "reboot"))
        exam->finding->action = "reboot, and replace the GPU if this comes back";
}

void sb_judge_memory_temperature(struct sb_exam *exam)
{
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    double stated_c = gpu->values[SB_GPU_MEMORY_TEMPERATURE_MAX_C];
    double limit_c = isnan(stated_c) ? USUAL_MEMORY_LIMIT_C : stated_c;
    double margin_c = limit_c - gpu->hottest_memory_c;
    if (isnan(margin_c))
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, NOT_REPORTED);
    else
        sb_exam_find(exam,
                     margin_c <= 0                  ? SB_HEALTH_FAIL
                     : margin_c <= WARNING_MARGIN_C ? SB_HEALTH_WARN
                                                    : SB_HEALTH_PASS,
                     "its memory reached %.0f C, and its limit is %.0f C", gpu->hottest_memory_c,
                     limit_c);
}

/* An earlier program's fault says nothing of the GPU or of this work, and so does not warn. */
void sb_judge_xids(struct sb_exam *exam)
{
    const struct sb_kernel_log *log = &exam->health->log;
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    struct sb_xids all = sb_kernel_log_xids(log, exam->part->bus_id);
    struct sb_text text = {0};
    for (size_t i = 0; gpu && i < gpu->xids.count; i++)
        sb_xids_add(&all, gpu->xids.items[i]);
    if (sb_xids_describe(&all, SB_XID_DEVICE, &text)) {
        sb_exam_find(exam, SB_HEALTH_FAIL, "%s", text.data);
    } else if (gpu && sb_xids_describe(&gpu->xids, SB_XID_PROGRAM, &text)) {
        sb_exam_find(exam, SB_HEALTH_WARN, "%s, which is a program's fault and not the GPU's",
                     text.data);
        exam->finding->action = "run the program under compute-sanitizer";
    } else if (sb_xids_describe(&all, SB_XID_UNCLEAR, &text)) {
        sb_exam_find(exam, SB_HEALTH_WARN, "%s", text.data);
        exam->finding->action = "run the case gpu-burn, and replace the GPU if this comes back";
    } else if (sb_xids_describe(&all, SB_XID_PROGRAM, &text)) {
        sb_exam_find(exam, SB_HEALTH_PASS, "only %s, which is a program's fault", text.data);
    } else if (log->failure && !(gpu && gpu->hears_xids)) {
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "%s", log->failure);
    } else {
        sb_exam_find(exam, *exam->part->bus_id ? SB_HEALTH_PASS : SB_HEALTH_UNKNOWN, "%s",
                     *exam->part->bus_id ? "none that is a fault" : "its address is not known");
    }
    sb_text_release(&text);
}
