/* From a command's end and its files to its status and reason: see case_run.h. */
#include <errno.h>
#include <string.h>

#include "archive/case_files.h"
#include "archive/record.h"
#include "archive/soak_verdict.h"
#include "archive/verdict.h"
#include "base/exit_status.h"
#include "campaign/case_health.h"

void sb_case_run_explain(enum sb_status status, const struct sb_process *process,
                         const struct sb_process_result *result, const struct sb_log *errors,
                         struct sb_text *reason)
{
    struct sb_excerpt last = sb_log_last_line(errors);
    sb_process_describe(process, result, reason);
    if (status == SB_INTERRUPTED)
        sb_text_puts(reason, "; run --resume runs it again");
    else if (status == SB_FAIL_TIMEOUT)
        sb_text_puts(reason, "; raise 'timeout' if it needs longer");
    else if (*last.text)
        sb_text_printf(reason, "; stderr ends with: %s", last.text);
}

/* Whether a built-in workload could not run here. */
static bool was_unable(const struct sb_case_run *run)
{
    return run->status == SB_SKIP_PRECONDITION || run->status == SB_FAIL_UNTESTED;
}

static void explain_end(struct sb_case_run *run, const struct sb_process *process,
                        const struct sb_process_result *result)
{
    struct sb_text *reason = &run->reason;
    struct sb_excerpt last = sb_log_last_line(&run->logs[SB_STDERR]);
    if (was_unable(run) && *last.text) {
        const char *prefix = "simbench: ";
        sb_text_puts(reason,
                     last.text + (sb_string_starts_with(last.text, prefix) ? strlen(prefix) : 0));
        return;
    }
    sb_text_puts(reason, "the command ");
    sb_case_run_explain(run->status, process, result, &run->logs[SB_STDERR], reason);
}

static void judge(struct sb_case_run *run)
{
    sb_verdict_judge(run->described, run->outcome, run->folder, true, run->outcome);
    run->status = sb_verdict_explain(sb_json_get(run->outcome, "violations"), NULL, &run->reason);
    const cJSON *removed = sb_json_first(sb_json_get(run->outcome, "removed"));
    if (removed && run->status == SB_FAIL_CONTRACT)
        sb_text_printf(&run->reason, "; %s was removed, being %s",
                       sb_excerpt(sb_json_get_string(removed, "path")).text,
                       sb_json_get_string(removed, "why"));
    if (run->hidden && run->status == SB_FAIL_CONTRACT)
        sb_text_puts(&run->reason, "; a secret in its output is stored and judged as " SB_HIDDEN);
}

static bool judge_soak(struct sb_case_run *run, struct sb_error *error)
{
    cJSON *outcome = run->outcome;
    cJSON *verdict = sb_soak_verdict(&run->shown.soak_options, outcome, run->folder, run->status,
                                     sb_text_string(&run->reason));
    run->status = sb_soak_verdict_status(verdict, run->status);
    if (run->status == SB_FAIL_SOAK) {
        sb_text_truncate(&run->reason, 0);
        sb_text_printf(&run->reason, "%s: %s", sb_json_get_text(verdict, "classification"),
                       sb_json_get_text(verdict, "reason"));
        cJSON_DeleteItemFromObjectCaseSensitive(outcome, "measurements");
    }
    bool ok = sb_case_files_add(run->folder, SB_SOAK_FILE, verdict,
                                cJSON_GetObjectItemCaseSensitive(outcome, "files"), error);
    cJSON_Delete(verdict);
    return ok;
}

/* A built-in workload is simbench too. It has the same exit status for a device's fault, which is a
 * verdict, so only its last words tell. */
static bool check_workload(const struct sb_case_run *run, const struct sb_process_result *result,
                           struct sb_error *error)
{
    const char *const signs[] = {
        strerror(EMFILE),        strerror(ENFILE),        "simbench: out of memory",
        "cannot start a thread", "cannot start worker",   "cannot start a process",
        "/" SB_WORKLOAD_CSV "'", "'" SB_WORKLOAD_CSV "'", "error while loading shared libraries"};
    struct sb_excerpt last = sb_log_last_line(&run->logs[SB_STDERR]);
    bool may_be_ours = run->shown.workload_params && result->end == SB_PROCESS_EXITED &&
                       result->code != SB_EXIT_OK && result->code != SB_EXIT_VERDICT;
    for (size_t i = 0; may_be_ours && i < SB_COUNT(signs); i++)
        if (strstr(last.text, signs[i]))
            return SB_FAIL(error, SB_ERROR_SYSTEM, "the workload could not go on: %s", last.text);
    return true;
}

bool sb_case_run_judge(struct sb_case_run *run, const struct sb_process *process,
                       const struct sb_process_result *result, struct sb_error *error)
{
    struct sb_process shown = *process;
    shown.argv = run->shown.command.items;
    shown.cwd = run->shown.cwd;
    if (!check_workload(run, result, error) ||
        (run->status == SB_SKIP_PRECONDITION && !sb_case_health_note_untested(run, error)))
        return false;
    if (run->status == SB_RECORDED)
        judge(run);
    else
        explain_end(run, &shown, result);
    return !run->shown.soak || was_unable(run) || judge_soak(run, error);
}
