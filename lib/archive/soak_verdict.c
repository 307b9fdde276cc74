#include "archive/soak_verdict.h"

#include <string.h>

#include "archive/verdict.h"

static void charge_overrun(struct sb_soak_trial *trial, bool was_told)
{
    const struct sb_soak_options *options = trial->options;
    if (was_told)
        sb_soak_charge(trial, SB_SOAK_OVERRAN, "the command was still running %s after %s",
                       sb_format_duration(trial->duration_s - options->duration_s).text,
                       options->stop_signal);
    else
        sb_soak_charge(trial, SB_SOAK_OVERRAN,
                       "the command outlasted its time limit, and was ended after %s; "
                       "one that never ends by itself needs a duration",
                       sb_format_duration(trial->duration_s).text);
}

static void charge_end(struct sb_soak_trial *trial, const cJSON *outcome, enum sb_status status,
                       const char *reason)
{
    const char *gave_up = sb_json_get_string(trial->observed, "gave_up");
    const char *summary_fault = sb_json_get_string(trial->observed, "summary_fault");
    bool was_told = sb_json_get_number(trial->observed, "stop_signal") > 0;
    trial->ended_by_itself =
        !was_told && !gave_up && status != SB_INTERRUPTED && status != SB_FAIL_TIMEOUT;
    if (status == SB_INTERRUPTED)
        sb_soak_charge(trial, SB_SOAK_INTERRUPTED, "%s", reason);
    else if (gave_up)
        return;
    else if (status == SB_FAIL_TIMEOUT)
        charge_overrun(trial, was_told);
    else if (status == SB_FAIL_COMMAND && !sb_verdict_ended_cleanly(outcome))
        sb_soak_charge(trial, SB_SOAK_COMMAND_FAILED, "%s", reason);
    else if (status == SB_FAIL_COMMAND)
        sb_soak_charge(trial, SB_SOAK_RESIDUAL_PROCESSES, "%s%s", reason,
                       was_told ? "; only the command gets the stop signal, so a script must "
                                  "pass it on, or use exec"
                                : "");
    else if (summary_fault || status == SB_FAIL_CONTRACT)
        sb_soak_charge(trial, SB_SOAK_SUMMARY_CONTRACT, "%s",
                       summary_fault ? summary_fault : reason);
}

cJSON *sb_soak_verdict(const struct sb_soak_options *options, const cJSON *outcome,
                       const char *folder, enum sb_status status, const char *reason)
{
    struct sb_soak_trial trial = {.options = options,
                                  .duration_s = sb_json_get_number(outcome, "duration_s"),
                                  .observed = sb_json_get(outcome, "monitor")};
    struct sb_soak_samples samples;
    struct sb_arena arena = {0};
    struct sb_error error;
    charge_end(&trial, outcome, status, *reason ? reason : sb_statuses[status].name);
    if (!sb_soak_samples_read(&samples, sb_path_join(folder, SB_SAMPLES_FILE, &arena), &error))
        sb_soak_charge(&trial, SB_SOAK_TOO_FEW_SAMPLES, "%s", error.message);
    cJSON *verdict = sb_soak_judge(&trial, &samples);
    sb_soak_samples_release(&samples);
    sb_arena_release(&arena);
    return verdict;
}

enum sb_status sb_soak_verdict_status(const cJSON *verdict, enum sb_status status)
{
    return status == SB_INTERRUPTED || sb_soak_has_passed(verdict) ? status : SB_FAIL_SOAK;
}
