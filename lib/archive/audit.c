#include "archive/audit.h"

#include <math.h>
#include <string.h>

#include "archive/attempts.h"
#include "archive/case_files.h"
#include "archive/soak_verdict.h"
#include "archive/verdict.h"
#include "base/rules.h"

static bool check_keys(const cJSON *planned, const cJSON *recorded, const char *const *keys,
                       struct sb_error *error)
{
    for (; *keys; keys++)
        if (!sb_json_equal(sb_json_get(planned, *keys), sb_json_get(recorded, *keys)))
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "'%s' in " SB_RECORD_FILE " is not what the manifest's snapshot gives",
                           *keys);
    return true;
}

static bool check_plan(const struct sb_archive *archive, const struct sb_resolved *resolved,
                       const struct sb_record *record, bool is_ours, struct sb_error *error)
{
    static const char *const identity[] = {"platform", "ordinal",  "id",     "repetition", "suite",
                                           "required", "workload", "reader", "group",      NULL};
    static const char *const own[] = {"env",   "pass_env",     "requires", "thresholds",
                                      "cwd",   "exit_grace_s", "soak",     "measure",
                                      "setup", "before_each",  "warmup",   "teardown",
                                      "needs", "check_health", "launcher", "server",
                                      "ready", "together",     NULL};
    /* Another build may lack the workload or the reader, or give it other defaults and another
     * contract. */
    static const char *const brought[] = {
        "state", "params", "workload_traits", "command", "timeout_s", "performance_metadata", NULL};
    static const char *const contract[] = {"artifacts", "metrics", NULL};
    cJSON *planned = sb_resolved_describe(resolved);
    const cJSON *params = sb_json_get(planned, "effective_params");
    const struct sb_case *definition = resolved->entry->variant->definition;
    bool is_same_build = sb_request_is_from_this_build(archive->campaign);
    bool comparable = !definition->workload_name ||
                      (is_same_build && params &&
                       sb_json_equal(params, sb_json_get(record->root, "effective_params")));
    bool has_same_contract = comparable && (!definition->reader.name || is_same_build);
    bool ok =
        check_keys(planned, record->root, identity, error) &&
        (!is_ours || (check_keys(planned, record->root, own, error) &&
                      (!comparable || check_keys(planned, record->root, brought, error)) &&
                      (!has_same_contract || check_keys(planned, record->root, contract, error))));
    cJSON_Delete(planned);
    return ok;
}

/* An earlier build may have recorded what this one takes for a secret. */
static bool check_plan_either_way(const struct sb_archive *archive, struct sb_resolved *resolved,
                                  const struct sb_record *record, bool is_ours,
                                  struct sb_arena *arena, struct sb_error *error)
{
    struct sb_places places = resolved->places;
    if (check_plan(archive, resolved, record, is_ours, error))
        return true;
    sb_entry_reveal(resolved->entry, &places, &archive->manifest.secrets, resolved, arena, NULL);
    return check_plan(archive, resolved, record, is_ours, error);
}

bool sb_audit_files(const struct sb_record *record, struct sb_error *error)
{
    cJSON *files = sb_json_array();
    bool ok = sb_case_files_list(record->folder, files, error);
    const cJSON *found = files->child, *listed = sb_json_first(sb_json_get(record->root, "files"));
    for (; found && listed && sb_json_equal(found, listed); found = found->next)
        listed = listed->next;
    if (ok && (found || listed)) {
        const char *now = sb_json_get_string(found, "path");
        const char *then = sb_json_get_string(listed, "path");
        const char *name = now && (!then || strcmp(now, then) < 0) ? now : then;
        ok = SB_FAIL(error, SB_ERROR_EVIDENCE,
                     "'%s' was altered, added or removed after the case ended", name ? name : "?");
    }
    cJSON_Delete(files);
    return ok;
}

/* What the evidence about a case gives. */
struct finding {
    enum sb_status status;
    const char *basis, *detail;
    cJSON *judged; /* violations and measurements */
};

static void judge_contract(const struct sb_record *record, struct finding *finding)
{
    sb_verdict_judge(record->root, record->root, record->folder, false, finding->judged);
    cJSON *violations = cJSON_GetObjectItemCaseSensitive(finding->judged, "violations");
    SB_JSON_EACH (violation, sb_json_get(record->root, "violations"))
        if (sb_json_get_bool(violation, "run_time_only"))
            sb_json_add(violations, NULL, sb_json_copy(violation));
    finding->status = sb_verdict_of_violations(violations);
    finding->basis = "its contract";
    finding->detail = sb_json_get_string(violations->child, "message");
}

static bool judge_soak(const struct sb_record *record, const struct sb_soak_options *options,
                       cJSON *stored, struct finding *finding, struct sb_error *error)
{
    cJSON *verdict = sb_soak_verdict(options, record->root, record->folder, finding->status, "");
    cJSON_DeleteItemFromObjectCaseSensitive(verdict, "rules");
    cJSON_DeleteItemFromObjectCaseSensitive(stored, "rules");
    bool ok =
        (stored && sb_soak_verdicts_agree(stored, verdict)) ||
        SB_FAIL(error, SB_ERROR_EVIDENCE, SB_SOAK_FILE " is not what its samples and its end give");
    finding->status = sb_soak_verdict_status(verdict, finding->status);
    finding->basis = "its soak";
    cJSON_Delete(verdict);
    return ok;
}

/* A figure need not record its step. */
static bool figures_agree(cJSON *judged, const cJSON *recorded)
{
    const cJSON *other = sb_json_first(recorded);
    for (cJSON *figure = judged ? judged->child : NULL; figure && other;
         figure = figure->next, other = other->next)
        if (!sb_json_get(other, "step"))
            cJSON_DeleteItemFromObjectCaseSensitive(figure, "step");
    return sb_json_equal(judged, recorded);
}

/* Only statuses and figures are compared: a later release may word a violation better. */
static bool check_outcome(const struct sb_record *record, const struct sb_resolved *resolved,
                          cJSON *soak, struct sb_error *error)
{
    const cJSON *step = sb_json_get(record->root, "failed_step");
    bool has_run = sb_json_get(record->root, "process");
    struct finding finding = {has_run ? sb_verdict_of_process(record->root, record->root)
                                      : SB_RECORDED,
                              "how its command ended", NULL, sb_json_object()};
    if (finding.status == SB_RECORDED)
        judge_contract(record, &finding);
    bool ok = !resolved->soak || finding.status == SB_SKIP_PRECONDITION ||
              finding.status == SB_FAIL_UNTESTED ||
              judge_soak(record, &resolved->soak_options, soak, &finding, error);
    enum sb_status with_health = sb_verdict_of_health(record->root, finding.status);
    if (with_health != finding.status)
        finding = (struct finding){with_health, "its health", NULL, finding.judged};
    if (step && finding.status == SB_RECORDED)
        finding = (struct finding){sb_verdict_of_process(NULL, step), "how its step ended", NULL,
                                   finding.judged};
    if (ok && finding.status != record->status)
        ok = SB_FAIL(error, SB_ERROR_EVIDENCE, "is recorded as %s, but %s gives %s%s%s",
                     sb_statuses[record->status].name, finding.basis,
                     sb_statuses[finding.status].name, finding.detail ? ": " : "",
                     finding.detail ? finding.detail : "");
    if (ok && sb_statuses[finding.status].has_metrics &&
        !figures_agree(cJSON_GetObjectItemCaseSensitive(finding.judged, "measurements"),
                       sb_json_get(record->root, "measurements")))
        ok = SB_FAIL(error, SB_ERROR_EVIDENCE, "its figures are not those that its files give");
    cJSON_Delete(finding.judged);
    return ok;
}

/* A step that the case has, and before the command unless it is the teardown. A server may fail at
 * any time. */
static bool check_failed_step(const struct sb_record *record, bool has_run, struct sb_error *error)
{
    const cJSON *step = sb_json_get(record->root, "failed_step");
    enum sb_status status = sb_verdict_of_process(NULL, step);
    for (int i = 0; i < SB_STEP_COUNT; i++)
        if (strcmp(sb_json_get_text(step, "step"), sb_step_names[i]) == 0 &&
            sb_json_get(record->root, sb_step_names[i]) &&
            (i == SB_STEP_SERVER || has_run == (i == SB_STEP_TEARDOWN)) && status != SB_RECORDED &&
            status == record->status)
            return true;
    return SB_FAIL(error, SB_ERROR_EVIDENCE,
                   "is recorded as %s, which its 'failed_step' does not support",
                   sb_statuses[record->status].name);
}

/* What a case that started no process can be. */
static bool fits_idle(const struct sb_record *record, const struct sb_preflight *preflight)
{
    const char *state = sb_json_get_text(record->root, "state");
    if (strcmp(state, sb_case_state_names[SB_STATE_UNSUPPORTED]) == 0)
        return record->status == SB_SKIP_UNSUPPORTED;
    if (strcmp(state, sb_case_state_names[SB_STATE_EXTERNAL_SETUP]) == 0)
        return record->status == SB_SKIP_EXTERNAL_SETUP;
    enum sb_status unmet = sb_verdict_of_health(
        record->root,
        sb_json_get_bool(record->root, "untested") ? SB_FAIL_UNTESTED : SB_SKIP_PRECONDITION);
    if (record->status == unmet)
        return preflight->state == SB_PREFLIGHT_PASSED &&
               (unmet == SB_FAIL_HEALTH || sb_json_first(sb_json_get(record->root, "requires")) ||
                sb_json_get(record->root, "needs")) &&
               !sb_json_first(sb_json_get(record->root, "files")) &&
               !sb_json_get(record->root, "measurements");
    if (record->status == SB_FAIL_PREFLIGHT)
        return preflight->state == SB_PREFLIGHT_FAILED || preflight->setback == SB_FAIL_PREFLIGHT;
    return record->status == SB_NOT_RUN ||
           (record->status == SB_FAIL_TRANSPORT && preflight->setback == SB_FAIL_TRANSPORT);
}

/* A pass by another host's word is only for one whose part the group's first has seen done. */
static bool check_settled(const struct sb_record *record, const struct sb_resolved *resolved,
                          struct sb_error *error)
{
    const struct sb_entry *entry = resolved->entry;
    enum sb_status status = SB_NOT_RUN;
    sb_status_parse(sb_json_get_string(sb_json_get(record->root, "settled_by"), "status"), &status);
    bool fits = status == SB_FAIL_GROUP ? sb_entry_is_joint(entry) || entry->variant->need_count
                : status == SB_RECORDED
                    ? resolved->group.rank > 0
                    : sb_entry_is_joint(entry) &&
                          (status == SB_INTERRUPTED || status == SB_SKIP_PRECONDITION);
    return (fits && sb_verdict_of_health(record->root, status) == record->status &&
            !sb_json_get(record->root, "measurements")) ||
           SB_FAIL(error, SB_ERROR_EVIDENCE,
                   "is recorded as %s, which its 'settled_by' does not support",
                   sb_statuses[record->status].name);
}

/* A host of a group that has no command may have served, or only kept still. */
static bool has_stood_by(const struct sb_record *record, const struct sb_resolved *resolved)
{
    return resolved->group.rank && !resolved->command.count &&
           sb_json_get(record->root, "finished_at") && !sb_json_get(record->root, "measurements");
}

static bool check_status(const struct sb_archive *archive, const struct sb_record *record,
                         const struct sb_resolved *resolved, cJSON *soak,
                         const struct sb_preflight *preflight, struct sb_error *error)
{
    const char *recorded = sb_statuses[record->status].name;
    bool is_imported = sb_json_get(record->root, "imported");
    if (is_imported != archive->request.is_imported ||
        (is_imported && sb_json_get(record->root, "process")))
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "it and campaign.json disagree on whether it was imported");
    if (is_imported)
        return check_outcome(record, resolved, soak, error);
    bool has_run = sb_json_get(record->root, "process"),
         has_failed_step = sb_json_get(record->root, "failed_step");
    if (sb_json_get(record->root, "settled_by"))
        return check_settled(record, resolved, error);
    bool stood_by = has_stood_by(record, resolved);
    if (!has_run && !has_failed_step &&
        !(stood_by && record->status == sb_verdict_of_health(record->root, SB_RECORDED)))
        return fits_idle(record, preflight) ||
               SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "is recorded as %s, which nothing in the archive supports", recorded);
    if (preflight->state != SB_PREFLIGHT_PASSED ||
        strcmp(sb_json_get_text(record->root, "state"), sb_case_state_names[SB_STATE_READY]) != 0)
        return SB_FAIL(
            error, SB_ERROR_EVIDENCE,
            "ran, though it was not ready or its host's inventory does not pass preflight");
    return (!has_failed_step || check_failed_step(record, has_run || stood_by, error)) &&
           (!has_run || check_outcome(record, resolved, soak, error));
}

/* What readers rely on, whatever rules gave it. */
static bool check_shape(const struct sb_record *record, struct sb_error *error)
{
    SB_JSON_EACH (measurement, sb_json_get(record->root, "measurements"))
        if (!isfinite(sb_json_get_number(measurement, "value")))
            return SB_FAIL(error, SB_ERROR_EVIDENCE, "one of its figures is not a number");
    return true;
}

/* Leaves `*soak` NULL if the case has no such verdict. */
static bool read_rules(const struct sb_record *record, cJSON **soak, bool *is_ours,
                       struct sb_arena *arena, struct sb_error *error)
{
    const char *path = sb_path_join(record->folder, SB_SOAK_FILE, arena);
    if (sb_json_get(record->root, "monitor") && sb_path_exists(path) &&
        !(*soak = sb_document_read(path, SB_SOAK_VERSION, error)))
        return false;
    double rules = sb_rules_of(record->root), soak_rules = *soak ? sb_rules_of(*soak) : rules;
    *is_ours = rules == SB_RULES && soak_rules == SB_RULES;
    return !isnan(rules + soak_rules) ||
           SB_FAIL(error, SB_ERROR_EVIDENCE, "its 'rules' is not a number");
}

bool sb_audit_case(const struct sb_archive *archive, const struct sb_entry *entry,
                   const struct sb_record *record, const struct sb_preflight *preflight,
                   size_t *not_judged, struct sb_error *error)
{
    struct sb_places places = sb_record_places(record);
    struct sb_arena arena = {0};
    struct sb_resolved resolved;
    struct sb_attempts attempts;
    cJSON *soak = NULL;
    bool is_ours = false;
    unsigned mark = sb_trouble_mark();
    sb_entry_resolve(entry, &places, &resolved, &arena, NULL);
    bool ok = sb_audit_files(record, error) && read_rules(record, &soak, &is_ours, &arena, error) &&
              check_plan_either_way(archive, &resolved, record, is_ours, &arena, error) &&
              sb_attempts_read(&attempts, record->folder, &arena, error) &&
              (is_ours ? check_status(archive, record, &resolved, soak, preflight, error)
                       : check_shape(record, error));
    if (ok && !is_ours && not_judged)
        ++*not_judged;
    else if (ok && !is_ours)
        ok = SB_FAIL(error, SB_ERROR_EVIDENCE, "was judged by other rules than this build's");
    cJSON_Delete(soak);
    sb_arena_release(&arena);
    return (sb_trouble_check(mark, error) && ok) ||
           SB_FAIL_WITHIN(error, "%s", record->folder + strlen(archive->path) + 1);
}
