#include "campaign/executor.h"

#include <signal.h>
#include <string.h>

#include "archive/case_files.h"
#include "archive/record.h"
#include "archive/soak_verdict.h"
#include "archive/verdict.h"
#include "base/signals.h"
#include "campaign/log.h"
#include "core/clock.h"
#include "soak/monitor.h"

#define GPU_IDLE_WAIT_S 10.0
#define OWN_SIGNAL_WAIT_S 2.0

static const char *const stream_names[] = {"stdout", "stderr"};

struct attempt {
    const struct sb_executor *executor;
    struct sb_resolved resolved;
    const char *folder;
    cJSON *described, *outcome;
    enum sb_status status;
    struct sb_text reason;
    struct sb_log logs[2];
    struct sb_monitor monitor; /* of a soak */
    struct sb_arena arena;
};

static bool is_declared_skip(struct attempt *attempt)
{
    const struct sb_resolved *resolved = &attempt->resolved;
    if (resolved->state == SB_STATE_READY)
        return false;
    attempt->status =
        resolved->state == SB_STATE_UNSUPPORTED ? SB_SKIP_UNSUPPORTED : SB_SKIP_EXTERNAL_SETUP;
    sb_text_puts(&attempt->reason, resolved->reason);
    return true;
}

void sb_executor_explain_stop(struct sb_text *reason)
{
    sb_text_printf(reason, "the campaign was stopped by signal %d; run --resume finishes it",
                   sb_signals_stop_request());
}

/* Gives the status and the reason if the case is not to start. */
static bool is_held_back(struct attempt *attempt)
{
    const struct sb_resolved *resolved = &attempt->resolved;
    const struct sb_preflight *preflight = attempt->executor->preflight;
    struct sb_text *reason = &attempt->reason;
    if (is_declared_skip(attempt))
        return true;
    if (preflight->state == SB_PREFLIGHT_FAILED) {
        attempt->status = SB_FAIL_PREFLIGHT;
        sb_text_puts(reason, sb_text_string(&preflight->reason));
    } else {
        if (!sb_signals_stop_request() &&
            !sb_requirements_are_met(&resolved->requirements, resolved->cwd, &resolved->env,
                                     reason))
            attempt->status = SB_SKIP_PRECONDITION;
        /* Asked again, because a test that the signal cut short says nothing about the host. */
        if (sb_signals_stop_request()) {
            attempt->status = SB_NOT_RUN;
            sb_text_truncate(reason, 0);
            sb_executor_explain_stop(reason);
        }
    }
    return attempt->status != SB_RECORDED;
}

static void warn(struct attempt *attempt, const char *text)
{
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(attempt->outcome, "warnings");
    sb_json_add_string(warnings ? warnings : sb_json_add_array(attempt->outcome, "warnings"), NULL,
                       text);
}

/* The case runs either way: whoever reads its figures is told that it had company. */
static void wait_for_gpus(struct attempt *attempt)
{
    struct sb_text busy = {0};
    if (!sb_gpus_wait_idle(&attempt->resolved.env, GPU_IDLE_WAIT_S, &busy))
        warn(attempt, sb_text_string(&busy));
    sb_text_release(&busy);
}

static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct attempt *attempt = context;
    const struct sb_observer *observer = attempt->executor->observer;
    observer->on_output(observer->context, stream, bytes, length);
    if (attempt->resolved.soak)
        sb_monitor_on_output(&attempt->monitor);
    return sb_log_write(&attempt->logs[stream], bytes, length, error);
}

static bool on_tick(void *context)
{
    struct attempt *attempt = context;
    const struct sb_observer *observer = attempt->executor->observer;
    if (!attempt->resolved.soak) {
        observer->on_tick(observer->context, NULL);
        return true;
    }
    /* First, since showing may block while output waits unread. */
    bool is_alive = sb_monitor_on_tick(&attempt->monitor);
    struct sb_sample latest = sb_monitor_latest(&attempt->monitor);
    observer->on_tick(observer->context, &latest);
    return is_alive;
}

static void on_birth(void *context)
{
    sb_monitor_on_birth(&((struct attempt *)context)->monitor);
}

/* After a rebuild, our path names another program than the one that the archive credits. */
static const char *program_for(const struct sb_resolved *resolved)
{
    static const char self[] = "/proc/self/exe";
    const char *path = resolved->command.items[0];
    struct stat ours, named;
    if (strcmp(path, resolved->places.simbench) != 0 || stat(self, &ours) != 0)
        return NULL;
    bool same =
        stat(path, &named) == 0 && named.st_dev == ours.st_dev && named.st_ino == ours.st_ino;
    return same ? NULL : self;
}

static struct sb_process describe_process(struct attempt *attempt)
{
    const struct sb_resolved *resolved = &attempt->resolved;
    struct sb_process process = {
        .argv = resolved->command.items,
        .program = program_for(resolved),
        .cwd = resolved->cwd,
        .timeout_s = resolved->timeout_s,
        .exit_grace_s = resolved->exit_grace_s,
        .on_output = on_output,
        .on_tick = on_tick,
        .on_birth = resolved->soak ? on_birth : NULL,
        .context = attempt,
    };
    sb_strings_add(&process.env, sb_arena_printf(&attempt->arena, "PWD=%s", resolved->cwd),
                   &attempt->arena);
    for (size_t i = 0; i < resolved->env.count; i++)
        sb_strings_add(&process.env, resolved->env.items[i], &attempt->arena);
    return process;
}

static void explain_end(struct attempt *attempt, const struct sb_process *process,
                        const struct sb_process_result *result)
{
    struct sb_text *reason = &attempt->reason;
    struct sb_excerpt last = sb_log_last_line(&attempt->logs[SB_STDERR]);
    if (attempt->status == SB_SKIP_PRECONDITION && *last.text) {
        const char *prefix = "simbench: ";
        sb_text_puts(reason,
                     last.text + (sb_string_starts_with(last.text, prefix) ? strlen(prefix) : 0));
        return;
    }
    sb_text_puts(reason, "the command ");
    sb_process_describe(process, result, reason);
    if (attempt->status == SB_INTERRUPTED)
        sb_text_puts(reason, "; run --resume runs it again");
    else if (attempt->status == SB_FAIL_TIMEOUT)
        sb_text_puts(reason, "; raise 'timeout' if it needs longer");
    else if (*last.text)
        sb_text_printf(reason, "; stderr ends with: %s", last.text);
}

static bool any_contains(const struct sb_strings *strings, const char *part)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strstr(strings->items[i], part))
            return true;
    return false;
}

/* Making and removing a folder is dear beside a short case, so it is made only if named. */
static bool knows_scratch(const struct sb_resolved *resolved)
{
    const char *scratch = resolved->places.scratch;
    return any_contains(&resolved->command, scratch) || any_contains(&resolved->env, scratch) ||
           strstr(resolved->cwd, scratch);
}

static bool open_folders(struct attempt *attempt, struct sb_error *error)
{
    bool ok = sb_folder_create(attempt->resolved.places.work, error) &&
              (!knows_scratch(&attempt->resolved) ||
               sb_folder_create(attempt->resolved.places.scratch, error));
    for (int i = SB_STDOUT; ok && i <= SB_STDERR; i++)
        ok = sb_log_open(
            &attempt->logs[i],
            sb_arena_printf(&attempt->arena, "%s/%s.log", attempt->folder, stream_names[i]), error);
    return ok;
}

static bool close_folders(struct attempt *attempt, struct sb_error *error)
{
    /* The command may have removed its own folder, or made it read-only. */
    struct stat status;
    bool ok = sb_folder_create(attempt->folder, error);
    if (lstat(attempt->folder, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(attempt->folder, (status.st_mode & ALLPERMS) | S_IRWXU);
    cJSON *logs = sb_json_add_object(attempt->outcome, "logs");
    for (int i = SB_STDOUT; ok && i <= SB_STDERR; i++) {
        ok = sb_log_finish(&attempt->logs[i], error);
        cJSON *log = sb_json_add_object(logs, stream_names[i]);
        sb_json_add_integer(log, "bytes", (int64_t)attempt->logs[i].bytes);
        sb_json_add_integer(log, "cut_bytes", (int64_t)attempt->logs[i].cut_bytes);
    }
    cJSON *files = sb_json_add_array(attempt->outcome, "files");
    cJSON *removed = sb_json_add_array(attempt->outcome, "removed");
    return ok && sb_case_files_collect(attempt->folder, files, removed, error);
}

static void judge(struct attempt *attempt)
{
    sb_verdict_judge(attempt->described, attempt->outcome, attempt->folder, true, attempt->outcome);
    const cJSON *violations = sb_json_get(attempt->outcome, "violations");
    attempt->status = sb_verdict_of_violations(violations);
    SB_JSON_EACH (violation, violations) {
        if (sb_json_get_bool(violation, "threshold") != (attempt->status == SB_FAIL_THRESHOLD))
            continue;
        const char *artifact = sb_json_get_string(violation, "artifact");
        sb_text_printf(&attempt->reason, "%s%s%s%s", artifact ? artifact : "", artifact ? ": " : "",
                       sb_json_get_string(violation, "message"),
                       violations->child->next ? " (" SB_RECORD_FILE " lists more)" : "");
        break;
    }
    const cJSON *removed = sb_json_first(sb_json_get(attempt->outcome, "removed"));
    if (removed && attempt->status == SB_FAIL_CONTRACT)
        sb_text_printf(&attempt->reason, "; %s was removed, being %s",
                       sb_excerpt(sb_json_get_string(removed, "path")).text,
                       sb_json_get_string(removed, "why"));
}

static bool judge_soak(struct attempt *attempt, struct sb_error *error)
{
    cJSON *outcome = attempt->outcome;
    cJSON *verdict = sb_soak_verdict(&attempt->resolved.soak_options, outcome, attempt->folder,
                                     attempt->status, sb_text_string(&attempt->reason));
    attempt->status = sb_soak_verdict_status(verdict, attempt->status);
    if (attempt->status == SB_FAIL_SOAK) {
        sb_text_truncate(&attempt->reason, 0);
        sb_text_printf(&attempt->reason, "%s: %s", sb_json_get_text(verdict, "classification"),
                       sb_json_get_text(verdict, "reason"));
        cJSON_DeleteItemFromObjectCaseSensitive(outcome, "measurements");
    }
    bool ok = sb_case_files_add(attempt->folder, SB_SOAK_FILE, verdict,
                                cJSON_GetObjectItemCaseSensitive(outcome, "files"), error);
    cJSON_Delete(verdict);
    return ok;
}

static bool supervise(struct attempt *attempt, struct sb_process *process,
                      struct sb_process_result *result, struct sb_error *error)
{
    struct sb_monitor *monitor = &attempt->monitor;
    if (!attempt->resolved.soak)
        return sb_process_run(process, result, error);
    bool ok =
        sb_monitor_start(monitor, &attempt->resolved.soak_options, attempt->folder, process,
                         error) &&
        sb_process_run(process, result, error) &&
        sb_monitor_finish(monitor, result, sb_json_add_object(attempt->outcome, "monitor"), error);
    sb_monitor_release(monitor);
    return ok;
}

/* A shutdown or a batch system signals every process, so the command may end of it first, even with
 * status 0 and the figures of half a run. Slurm sends SIGCONT ahead of that. */
static bool was_stopped(const struct sb_process_result *result, bool continued)
{
    bool terminated =
        result->end == SB_PROCESS_SIGNALLED && result->code == SIGTERM && !result->stop_signal_sent;
    double deadline_s = sb_clock_now_s() + (continued || terminated ? OWN_SIGNAL_WAIT_S : 0);
    while (!sb_signals_stop_request() && sb_clock_now_s() < deadline_s)
        sb_clock_sleep(0.02);
    return sb_signals_stop_request();
}

static bool execute(struct attempt *attempt, struct sb_error *error)
{
    struct sb_process process = describe_process(attempt);
    struct sb_process_result result;
    if (attempt->resolved.uses_gpu)
        wait_for_gpus(attempt);
    sb_json_add_string(attempt->outcome, "started_at", sb_clock_timestamp().text);
    int continuations = sb_signals_continuations();
    if (!open_folders(attempt, error) || !supervise(attempt, &process, &result, error))
        return false;
    sb_json_add_string(attempt->outcome, "finished_at", sb_clock_timestamp().text);
    bool continued = sb_signals_continuations() != continuations;
    if (result.end != SB_PROCESS_TIMED_OUT && was_stopped(&result, continued))
        result.end = SB_PROCESS_STOPPED;
    else if (continued)
        warn(attempt,
             "simbench was suspended meanwhile, which holds up a command that prints much");
    sb_verdict_add_process(attempt->outcome, &result);
    /* A command that failed may have filled the disk there, and no artifact will be judged. */
    attempt->status = sb_verdict_of_process(attempt->described, attempt->outcome);
    if (attempt->status != SB_RECORDED &&
        !sb_folder_remove(attempt->resolved.places.scratch, error))
        return false;
    if (!close_folders(attempt, error))
        return false;
    if (attempt->status == SB_RECORDED)
        judge(attempt);
    else
        explain_end(attempt, &process, &result);
    /* Only now, since an external artifact may lie there. */
    return sb_folder_remove(attempt->resolved.places.scratch, error) &&
           (!attempt->resolved.soak || attempt->status == SB_SKIP_PRECONDITION ||
            judge_soak(attempt, error));
}

static bool journal(struct sb_executor *executor, struct attempt *attempt, struct sb_error *error)
{
    bool durable = attempt->status == SB_INTERRUPTED || !sb_statuses[attempt->status].resumed;
    executor->unflushed = executor->unflushed || !durable;
    return sb_record_write(attempt->folder, attempt->described, attempt->status,
                           attempt->reason.data, attempt->outcome,
                           durable ? SB_DURABLE : SB_BUFFERED, error) &&
           (!durable || sb_file_sync(sb_path_parent(attempt->folder, &attempt->arena), error));
}

static void begin(struct attempt *attempt, const struct sb_executor *executor,
                  const struct sb_entry *entry, bool runs_here)
{
    *attempt = (struct attempt){.executor = executor, .outcome = sb_json_object()};
    struct sb_places places = sb_case_places(executor->archive->path, entry, &attempt->arena);
    if (runs_here)
        places.simbench = sb_own_program();
    attempt->folder = sb_case_folder(executor->archive->path, entry, &attempt->arena);
    sb_entry_resolve(entry, &places, &attempt->resolved, &attempt->arena, NULL);
    attempt->described = sb_resolved_describe(&attempt->resolved);
}

static void release(struct attempt *attempt)
{
    sb_log_release(&attempt->logs[SB_STDOUT]);
    sb_log_release(&attempt->logs[SB_STDERR]);
    sb_text_release(&attempt->reason);
    cJSON_Delete(attempt->described);
    cJSON_Delete(attempt->outcome);
    sb_arena_release(&attempt->arena);
}

bool sb_executor_run(struct sb_executor *executor, const struct sb_entry *entry,
                     enum sb_status *status, struct sb_error *error)
{
    struct attempt attempt;
    begin(&attempt, executor, entry, true);
    const char *scratch = attempt.resolved.places.scratch;
    /* A run that was killed in this case has left both. */
    bool ok = sb_folder_remove(scratch, error) && sb_folder_remove(attempt.folder, error) &&
              sb_folder_create(attempt.folder, error) &&
              (is_held_back(&attempt) || execute(&attempt, error)) &&
              journal(executor, &attempt, error);
    if (!ok)
        sb_folder_remove(scratch, &(struct sb_error){0});
    *status = attempt.status;
    release(&attempt);
    return ok;
}

bool sb_executor_forgo(struct sb_executor *executor, const struct sb_entry *entry,
                       enum sb_status *status, const char *reason, bool keep_files,
                       struct sb_error *error)
{
    struct attempt attempt;
    begin(&attempt, executor, entry, false);
    if (!is_declared_skip(&attempt)) {
        attempt.status = *status;
        sb_text_puts(&attempt.reason, reason);
    }
    bool ok =
        keep_files
            ? sb_case_files_list(attempt.folder, sb_json_add_array(attempt.outcome, "files"), error)
            : sb_folder_remove(attempt.folder, error) && sb_folder_create(attempt.folder, error);
    ok = ok && journal(executor, &attempt, error);
    *status = attempt.status;
    release(&attempt);
    return ok;
}
