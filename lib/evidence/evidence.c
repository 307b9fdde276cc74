#include "evidence/evidence.h"

#include <math.h>
#include <string.h>

#include "archive/preflight.h"
#include "base/rules.h"
#include "evidence/sheet.h"
#include "health/findings.h"

#define USUAL_RSS_FLOOR_BYTES 0x1p22 /* for a record that does not say */

const struct sb_figure *sb_case_compared_figures(const struct sb_case_evidence *result,
                                                 size_t *count)
{
    *count = result->figure_count ? result->figure_count : result->timing_count;
    return result->figure_count ? result->figures : result->timings;
}

size_t sb_case_count_status(const struct sb_case_evidence *result, enum sb_status status)
{
    size_t count = 0;
    for (size_t i = 0; i < result->trial_count; i++)
        count += result->trials[i].status == status;
    return count;
}

size_t sb_case_yield(const struct sb_case_evidence *result)
{
    return result->figure_count +
           (sb_case_count_status(result, SB_RECORDED) || result->figure_count);
}

/* What is needed only while one host is read. */
struct reading {
    struct sb_evidence *evidence;
    struct sb_host_evidence *host;
    struct sb_dictionary *figures; /* one for each case */
    cJSON **first_release;
    struct sb_arena scratch;
};

static void add_timings(struct sb_case_evidence *result, const double *values, int64_t repetition,
                        struct sb_arena *arena)
{
    const struct sb_case *definition = result->definition;
    if (definition->workload_name || definition->soak || result->group.rank ||
        sb_json_get(definition->node, "measure") ||
        !isfinite(values[SB_WALL_TIME] + values[SB_CPU_TIME] + values[SB_MAX_RSS]))
        return;
    for (enum sb_measure i = 0; i <= SB_MAX_RSS; i++) {
        if (i == result->timing_count)
            *SB_ARENA_PUSH(arena, result->timings, result->timing_count) = sb_figure_of_measure(i);
        sb_figure_add_value(&result->timings[i], values[i], repetition, arena);
    }
}

static const struct sb_machine_gpu *find_gpu(const struct sb_machine *machine, const char *uuid)
{
    for (size_t i = 0; *uuid && i < machine->gpu_count; i++)
        if (strcmp(machine->gpus[i].uuid, uuid) == 0)
            return &machine->gpus[i];
    return NULL;
}

/* CUDA's numbers are not the inventory's, but each row of a built-in workload has the UUID. */
static void identify_devices(struct reading *reading, struct sb_case_evidence *result,
                             const char *folder)
{
    struct sb_dictionary seen = {0};
    struct sb_sheet sheet;
    sb_sheet_open(&sheet, folder, "work/" SB_WORKLOAD_CSV);
    while (sb_sheet_next(&sheet)) {
        const char *device = sb_sheet_text(&sheet, "device"),
                   *name = sb_sheet_text(&sheet, "device_name");
        size_t known = seen.count;
        if (!*name || sb_dictionary_number(&seen, device) < known)
            continue;
        name = sb_arena_strdup(&reading->evidence->arena, name);
        for (size_t i = 0; i < result->figure_count; i++) {
            struct sb_figure *figure = &result->figures[i];
            if (!figure->device || strcmp(figure->device, device) != 0)
                continue;
            figure->device_name = name;
            figure->gpu = find_gpu(&reading->host->machine, sb_sheet_text(&sheet, "device_uuid"));
        }
    }
    sb_sheet_release(&sheet);
    sb_dictionary_release(&seen);
}

/* A remote record of 4cfc16d has only its host's clock, which may be far from the controller's. */
static const char *time_of(const struct sb_evidence *evidence, const struct sb_entry *entry,
                           const cJSON *record)
{
    const char *time = sb_json_get_string(sb_json_get(record, "try"), "controller_time");
    bool was_resumed = sb_json_first(sb_json_get(evidence->archive->campaign, "resumed_at"));
    if (!time && (was_resumed || sb_platform_is_local(entry->host->platform)))
        time = sb_json_get_string(record, "finished_at");
    return !time || strcmp(time, evidence->finished_at) > 0 ? evidence->finished_at
           : strcmp(time, evidence->started_at) < 0         ? evidence->started_at
                                                            : time;
}

static void add_faults(struct sb_repetition *trial, const cJSON *health, struct sb_arena *arena)
{
    SB_JSON_EACH (finding, sb_json_get(health, "checks")) {
        struct sb_text text = {0};
        if (!sb_health_is(finding, SB_HEALTH_FAIL))
            continue;
        sb_health_add_finding(finding, &text);
        *SB_ARENA_PUSH(arena, trial->faults, trial->fault_count) = (struct sb_hardware_fault){
            sb_arena_strdup(arena, sb_json_get_text(finding, "check")),
            sb_arena_strdup(arena, sb_json_get_text(finding, "device")),
            sb_text_finish(&text, arena), sb_health_leaves_untested(finding)};
    }
}

static bool add_trial(struct reading *reading, struct sb_case_evidence *result,
                      const struct sb_entry *entry, const struct sb_record *record,
                      struct sb_error *error)
{
    struct sb_arena *arena = &reading->evidence->arena;
    struct sb_repetition *trial = SB_ARENA_PUSH(arena, result->trials, result->trial_count);
    double measured[SB_MEASURE_COUNT];
    sb_measures_read(record->root, measured);
    *trial = (struct sb_repetition){.entry = entry,
                                    .status = record->status,
                                    .reason = sb_arena_strdup(arena, record->reason),
                                    .is_settled = sb_json_get(record->root, "settled_by"),
                                    .duration_s = measured[SB_WALL_TIME],
                                    .cpu_s = measured[SB_CPU_TIME],
                                    .host_state = sb_host_state_read(record->root),
                                    .rules = sb_rules_of(record->root)};
    SB_JSON_EACH (warning, sb_json_get(record->root, "warnings"))
        if (cJSON_IsString(warning))
            sb_strings_add(&trial->warnings, sb_arena_strdup(arena, warning->valuestring), arena);
    add_faults(trial, sb_json_get(record->root, "health"), arena);
    if (sb_json_get_string(record->root, "finished_at"))
        result->ran_at = sb_arena_strdup(arena, time_of(reading->evidence, entry, record->root));
    if (result->trial_count == 1)
        result->workload = sb_stored_workload_read(entry, record, reading->first_release, arena);
    size_t known = result->figure_count;
    if (sb_statuses[record->status].has_metrics) {
        sb_figures_add_record(&result->figures, &result->figure_count,
                              &reading->figures[result - reading->host->cases], record->root,
                              entry->repetition, arena);
        double floor =
            sb_json_get_number(sb_json_get(record->root, "resources"), "rss_floor_bytes");
        result->rss_floor_bytes =
            fmax(result->rss_floor_bytes, isnan(floor) ? USUAL_RSS_FLOOR_BYTES : floor);
        add_timings(result, measured, entry->repetition, arena);
    }
    if (result->workload && result->figure_count > known && result->figures[known].device)
        identify_devices(reading, result, record->folder);
    return sb_attempts_read(&trial->attempts, record->folder, arena, error);
}

static int gravity(enum sb_status status)
{
    static const int of_class[] = {
        [SB_CLASS_SKIPPED] = 1, [SB_CLASS_STOPPED] = 2, [SB_CLASS_FAILED] = 3};
    return of_class[sb_statuses[status].class];
}

static void finish_case(struct sb_case_evidence *result)
{
    result->worst = result->trials;
    for (size_t i = 1; i < result->trial_count; i++)
        if (gravity(result->trials[i].status) > gravity(result->worst->status))
            result->worst = &result->trials[i];
    for (size_t i = result->trial_count; i--;)
        if (sb_attempts_finding(&result->trials[i].attempts))
            result->lost = &result->trials[i];
    sb_figures_find_medians(result->figures, result->figure_count);
    sb_figures_find_medians(result->timings, result->timing_count);
}

static bool read_cases(struct reading *reading, const struct sb_slice *slice,
                       struct sb_error *error)
{
    struct sb_host_evidence *host = reading->host;
    struct sb_dictionary ids = {.arena = &reading->scratch};
    size_t count = 0;
    for (size_t i = 0; i < slice->count; i++)
        count += slice->entries[i].repetition == 1;
    host->cases = sb_arena_alloc(&reading->evidence->arena, count, sizeof *host->cases);
    reading->figures = sb_arena_alloc(&reading->scratch, count, sizeof *reading->figures);
    for (size_t i = 0; i < slice->count; i++) {
        const struct sb_entry *entry = &slice->entries[i];
        const struct sb_variant *variant = entry->variant;
        size_t number = sb_dictionary_number(&ids, variant->id);
        if (number == host->case_count) {
            host->cases[host->case_count++] =
                (struct sb_case_evidence){.host = host,
                                          .id = variant->id,
                                          .case_id = variant->case_id,
                                          .group = sb_entry_group(entry, &reading->evidence->arena),
                                          .definition = variant->definition,
                                          .ran_at = reading->evidence->finished_at};
            reading->figures[number].arena = &reading->scratch;
        }
        struct sb_record record;
        bool ok = sb_evidence_record(&record, reading->evidence->archive, entry, error) &&
                  add_trial(reading, &host->cases[number], entry, &record, error);
        sb_record_release(&record);
        if (!ok)
            return false;
    }
    for (size_t i = 0; i < host->case_count; i++)
        finish_case(&host->cases[i]);
    return true;
}

static bool read_host(struct sb_evidence *evidence, const struct sb_slice *slice,
                      struct sb_host_evidence *host, cJSON **first_release, struct sb_error *error)
{
    struct reading reading = {.evidence = evidence, .host = host, .first_release = first_release};
    const struct sb_masks *masks = &evidence->archive->manifest.secrets.masks;
    struct sb_preflight preflight;
    struct sb_text shortfall = {0};
    bool ok = sb_preflight_read(&preflight, evidence->archive, slice->host, error);
    *host = (struct sb_host_evidence){
        .evidence = evidence,
        .host = slice->host,
        .name = slice->host->name,
        .machine = sb_machine_read(preflight.inventory, &evidence->arena),
        .status = preflight.setback != SB_RECORDED          ? preflight.setback
                  : preflight.state == SB_PREFLIGHT_FAILED  ? SB_FAIL_PREFLIGHT
                  : preflight.state == SB_PREFLIGHT_PENDING ? SB_NOT_RUN
                                                            : SB_RECORDED,
        .reason = sb_masks_hide(masks,
                                sb_text_string(preflight.setback != SB_RECORDED
                                                   ? &preflight.setback_reason
                                                   : &preflight.reason),
                                &evidence->arena),
        .has_wrong_hardware = preflight.state == SB_PREFLIGHT_FAILED &&
                              !sb_hardware_is_as_expected(&slice->host->platform->expected,
                                                          preflight.inventory, &shortfall),
    };
    sb_text_release(&shortfall);
    sb_preflight_release(&preflight);
    ok = ok && read_cases(&reading, slice, error);
    sb_arena_release(&reading.scratch);
    return ok;
}

bool sb_evidence_read(struct sb_evidence *evidence, const char *name,
                      const struct sb_archive *archive, const struct sb_tally *tally,
                      struct sb_error *error)
{
    *evidence = (struct sb_evidence){
        .name = name,
        .archive = archive,
        .tally = tally,
        .started_at = sb_json_get_text(archive->campaign, "started_at"),
        .finished_at = sb_json_get_text(archive->campaign, "finished_at"),
        .host_count = archive->plan.slice_count,
    };
    evidence->hosts =
        sb_arena_alloc(&evidence->arena, evidence->host_count, sizeof *evidence->hosts);
    cJSON *first_release = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < evidence->host_count; i++)
        ok = read_host(evidence, &archive->plan.slices[i], &evidence->hosts[i], &first_release,
                       error);
    cJSON_Delete(first_release);
    if (ok)
        sb_evidence_describe_params(evidence, 1);
    return ok;
}

void sb_evidence_release(struct sb_evidence *evidence)
{
    sb_arena_release(&evidence->arena);
    *evidence = (struct sb_evidence){0};
}
