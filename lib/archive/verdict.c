#include "archive/verdict.h"

#include <math.h>
#include <string.h>

#include "archive/record.h"
#include "base/exit_status.h"
#include "contract/contract.h"
#include "health/findings.h"

/* A figure of more steps than this has all the digits that a comparison could use. */
#define FINE_STEPS 10000

static const char *const end_names[] = {
    [SB_PROCESS_EXITED] = "exited",           [SB_PROCESS_SIGNALLED] = "signalled",
    [SB_PROCESS_NOT_STARTED] = "not_started", [SB_PROCESS_NO_CWD] = "not_started",
    [SB_PROCESS_TIMED_OUT] = "timed_out",     [SB_PROCESS_STOPPED] = "stopped",
    [SB_PROCESS_CANCELLED] = "cancelled",     [SB_PROCESS_LOST] = "lost",
};

static double to_microseconds(double seconds)
{
    return round(seconds * 1e6) / 1e6;
}

void sb_verdict_add_process(cJSON *outcome, const struct sb_process_result *result)
{
    double code = result->code;
    sb_json_add_number(outcome, "exit_code", result->end == SB_PROCESS_EXITED ? code : NAN);
    sb_json_add_number(outcome, "duration_s", to_microseconds(result->duration_s));
    cJSON *process = sb_json_add_object(outcome, "process");
    sb_json_add_string(process, "end", end_names[result->end]);
    sb_json_add_number(process, "signal", result->end == SB_PROCESS_SIGNALLED ? code : NAN);
    sb_json_add_integer(process, "leftovers", result->leftovers);
    sb_json_add_integer(process, "survivors", result->survivors);
    if (result->end == SB_PROCESS_LOST)
        return;
    cJSON *resources = sb_json_add_object(outcome, "resources");
    sb_json_add_number(resources, "user_s", to_microseconds(result->user_s));
    sb_json_add_number(resources, "system_s", to_microseconds(result->system_s));
    sb_json_add_integer(resources, "max_rss_bytes", (int64_t)result->max_rss_bytes);
    sb_json_add_integer(resources, "rss_floor_bytes", (int64_t)result->rss_floor_bytes);
}

static bool ended(const cJSON *process, enum sb_process_end end)
{
    const char *name = sb_json_get_string(process, "end");
    return name && strcmp(name, end_names[end]) == 0;
}

bool sb_verdict_ended_cleanly(const cJSON *outcome)
{
    const cJSON *process = sb_json_get(outcome, "process");
    double code = sb_json_get_number(outcome, "exit_code");
    double sent = sb_json_get_number(sb_json_get(outcome, "monitor"), "stop_signal");
    return ended(process, SB_PROCESS_SIGNALLED)
               ? sb_json_get_number(process, "signal") == sent
               : ended(process, SB_PROCESS_EXITED) && (code == 0 || code == SB_EXIT_SIGNAL + sent);
}

enum sb_status sb_verdict_of_process(const cJSON *described, const cJSON *outcome)
{
    const cJSON *process = sb_json_get(outcome, "process");
    double code = sb_json_get_number(outcome, "exit_code");
    if (ended(process, SB_PROCESS_STOPPED))
        return SB_INTERRUPTED;
    if (ended(process, SB_PROCESS_TIMED_OUT))
        return SB_FAIL_TIMEOUT;
    if (sb_json_get_number(process, "leftovers") != 0 || sb_json_get_bool(outcome, "never_ready"))
        return SB_FAIL_COMMAND;
    if (code == SB_EXIT_UNSUPPORTED && sb_json_get(described, "workload"))
        return sb_json_get_bool(outcome, "untested") ? SB_FAIL_UNTESTED : SB_SKIP_PRECONDITION;
    return sb_verdict_ended_cleanly(outcome) ? SB_RECORDED : SB_FAIL_COMMAND;
}

enum sb_status sb_verdict_of_health(const cJSON *outcome, enum sb_status status)
{
    const cJSON *health = sb_json_get(outcome, "health");
    bool is_open = sb_statuses[status].has_metrics || status == SB_SKIP_PRECONDITION;
    /* A GPU without a driver is untested, unless something else is wrong with it too. */
    SB_JSON_EACH (finding, sb_json_get(health, "checks"))
        is_open |= status == SB_FAIL_UNTESTED && sb_health_is(finding, SB_HEALTH_FAIL) &&
                   strcmp(sb_json_get_text(finding, "check"), "gpu_driver") != 0;
    return is_open && sb_health_is(health, SB_HEALTH_FAIL) ? SB_FAIL_HEALTH : status;
}

static void add_violation(cJSON *list, const struct sb_violation *violation)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "artifact", violation->artifact);
    sb_json_add_string(item, "message", violation->message);
    sb_json_add_bool(item, "threshold", violation->threshold);
    sb_json_add_bool(item, "run_time_only", violation->run_time_only);
}

static void add_measurement(cJSON *list, const struct sb_measurement *measurement)
{
    cJSON *item = sb_json_add_object(list, NULL);
    sb_json_add_string(item, "metric", measurement->metric);
    sb_json_add_string(item, "coordinate", measurement->coordinate);
    sb_json_add_number(item, "value", measurement->value);
    sb_json_add_string(item, "unit", measurement->unit);
    sb_json_add_string(item, "better", measurement->better);
    if (fabs(measurement->value) < FINE_STEPS * (measurement->step > 0 ? measurement->step : 1))
        sb_json_add_number(item, "step", measurement->step);
}

static bool is_cut(const cJSON *outcome, const char *stream)
{
    return !sb_json_get(outcome, "imported") &&
           sb_json_get_number(sb_json_get(sb_json_get(outcome, "logs"), stream), "cut_bytes") != 0;
}

void sb_verdict_judge(const cJSON *described, const cJSON *outcome, const char *folder,
                      bool at_run_time, cJSON *findings)
{
    struct sb_scene scene = {
        folder, {is_cut(outcome, "stdout"), is_cut(outcome, "stderr")}, .at_run_time = at_run_time};
    struct sb_faults faults = {0};
    sb_measures_read(outcome, scene.measured);
    struct sb_judgement judgement = {0};
    struct sb_contract *contract = sb_contract_read(described, &faults);
    cJSON *violations = sb_json_add_array(findings, "violations");
    if (contract)
        sb_contract_judge(contract, &scene, &judgement);
    else
        add_violation(violations, &(struct sb_violation){.message = faults.messages.items[0]});
    for (size_t i = 0; i < judgement.violation_count; i++)
        add_violation(violations, &judgement.violations[i]);

    cJSON *measurements = sb_json_add_array(findings, "measurements");
    bool trusted = sb_statuses[sb_verdict_of_violations(violations)].has_metrics;
    for (size_t i = 0; trusted && i < judgement.measurement_count; i++)
        add_measurement(measurements, &judgement.measurements[i]);
    sb_judgement_release(&judgement);
    sb_contract_free(contract);
    sb_faults_release(&faults);
}

enum sb_status sb_verdict_of_violations(const cJSON *violations)
{
    SB_JSON_EACH (violation, violations)
        if (!sb_json_get_bool(violation, "threshold"))
            return SB_FAIL_CONTRACT;
    return sb_json_first(violations) ? SB_FAIL_THRESHOLD : SB_RECORDED;
}

enum sb_status sb_verdict_explain(const cJSON *violations, const char *file, struct sb_text *reason)
{
    enum sb_status status = sb_verdict_of_violations(violations);
    SB_JSON_EACH (violation, violations) {
        if (sb_json_get_bool(violation, "threshold") != (status == SB_FAIL_THRESHOLD))
            continue;
        const char *artifact = file ? file : sb_json_get_string(violation, "artifact");
        sb_text_printf(reason, "%s%s%s%s", artifact ? artifact : "", artifact ? ": " : "",
                       sb_json_get_string(violation, "message"),
                       violations->child->next ? " (" SB_RECORD_FILE " lists more)" : "");
        break;
    }
    return status;
}
