#include "health/health.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "device/nvml/visible.h"
#include "health/check.h"
#include "host/pci.h"

#define ANSWER_WITHIN_S 1.5
#define WAKE_A_CARD_S 3.0 /* without persistence mode, NVML starts each card in turn */

const char *const sb_health_status_names[] = {"unknown", "pass", "warn", "fail"};

void sb_exam_find(struct sb_exam *exam, enum sb_health_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exam->finding->status = status;
    exam->finding->value = sb_printable_vprintf(&exam->health->arena, format, arguments);
    va_end(arguments);
}

/* A finding without a value is of a check that does not apply. */
static struct sb_health_finding examine(struct sb_health *health,
                                        const struct sb_health_check *check,
                                        const struct sb_part *part, double first_count)
{
    struct sb_health_finding finding = {check->name, part, .action = check->action,
                                        .first_count = first_count};
    check->judge(&(struct sb_exam){health, check, part, &finding});
    if (finding.status == SB_HEALTH_FAIL &&
        sb_strings_contain(&health->request.expected->tolerated, check->name))
        finding.status = SB_HEALTH_WARN;
    if (finding.status < SB_HEALTH_WARN)
        finding.action = NULL;
    if (finding.status < SB_HEALTH_WARN && part->kind == SB_PART_OTHER)
        finding.value = NULL;
    return finding;
}

/* A link that was narrow while its GPU was idle may since have shown its full width. */
static bool replaces(const struct sb_health_check *check, const struct sb_health_finding *later,
                     const struct sb_health_finding *earlier)
{
    bool is_of_link = check->judge == sb_judge_pcie_width || check->judge == sb_judge_pcie_speed;
    return later->status >= earlier->status || (is_of_link && later->part->gpu);
}

static void examine_all(struct sb_health *health)
{
    size_t at = 0;
    for (const struct sb_health_check *check = sb_health_checks; check->name; check++) {
        for (size_t i = 0; i < health->part_count; i++) {
            if (!(check->kinds & health->parts[i].kind))
                continue;
            if (at == health->finding_count)
                SB_ARENA_PUSH(&health->arena, health->findings, health->finding_count)
                    ->first_count = NAN;
            struct sb_health_finding *earlier = &health->findings[at++];
            struct sb_health_finding later =
                examine(health, check, &health->parts[i], earlier->first_count);
            if (replaces(check, &later, earlier))
                *earlier = later;
        }
    }
}

static const char *variable(const struct sb_health_request *request, const char *name)
{
    return request->is_of_host ? NULL : sb_case_variable(request->env, name);
}

static double usual_timeout_s(struct sb_health *health)
{
    const char *root = health->request.root;
    size_t cards = sb_pci_gpus(root, &health->arena).count;
    return ANSWER_WITHIN_S + WAKE_A_CARD_S * (double)(cards ? cards : sb_has_nvidia_node(root));
}

bool sb_health_check(struct sb_health *health, const struct sb_health_request *request,
                     struct sb_error *error)
{
    *health =
        (struct sb_health){.request = *request,
                           .survey = {variable(request, "CUDA_VISIBLE_DEVICES"),
                                      variable(request, "CUDA_DEVICE_ORDER"), request->timeout_s}};
    if (request->timeout_s == 0)
        health->survey.timeout_s = usual_timeout_s(health);
    if (!sb_survey_start(&health->survey, error))
        return false;
    health->log = sb_kernel_log_read(request->root, &health->arena);
    sb_health_list_parts(health);
    examine_all(health);
    return true;
}

void sb_health_follow(struct sb_health *health)
{
    health->followed_since_s = sb_clock_now_s();
    sb_survey_follow(&health->survey);
}

void sb_health_check_again(struct sb_health *health)
{
    sb_survey_finish(&health->survey);
    health->log = sb_kernel_log_read(health->request.root, &health->arena);
    examine_all(health);
}

void sb_health_release(struct sb_health *health)
{
    sb_survey_release(&health->survey);
    sb_arena_release(&health->arena);
    *health = (struct sb_health){0};
}

size_t sb_health_count(const struct sb_health *health, enum sb_health_status status)
{
    size_t count = 0;
    for (size_t i = 0; i < health->finding_count; i++)
        count += health->findings[i].value && health->findings[i].status == status;
    return count;
}

bool sb_health_has_gpu(const struct sb_health *health)
{
    const char *devices = sb_case_variable(health->request.env, "CUDA_VISIBLE_DEVICES");
    struct sb_arena arena = {0};
    bool has_one = health->survey.board->gpu_count ||
                   sb_pci_gpus(health->request.root, &arena).count ||
                   (health->survey.board->state != SB_SURVEY_LISTED &&
                    sb_has_nvidia_node(health->request.root));
    sb_arena_release(&arena);
    return has_one && (!devices || sb_gpus_count_named(devices));
}

bool sb_health_check_name(const char *name, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings names = {0};
    struct sb_text hint = {0};
    for (const struct sb_health_check *check = sb_health_checks; check->name; check++)
        sb_strings_add(&names, check->name, &arena);
    sb_text_add_hint(&hint, name, &names);
    bool is_known = sb_strings_contain(&names, name) ||
                    SB_FAIL(error, SB_ERROR_INPUT, "unknown health check '%s'; %s",
                            sb_excerpt(name).text, sb_text_string(&hint));
    sb_text_release(&hint);
    sb_arena_release(&arena);
    return is_known;
}
