#include "compare/ab/timed_record.h"

#include <math.h>
#include <unistd.h>

#include "archive/case_files.h"
#include "archive/verdict.h"
#include "base/units.h"
#include "campaign/log.h"

void sb_timed_side_start(struct sb_timed_side *side, const struct sb_archive *archive,
                         size_t number, struct sb_pairs *pairs)
{
    const struct sb_entry *entry = &archive->plan.slices->entries[number];
    struct sb_arena *arena = &pairs->arena;
    struct sb_places places = sb_case_places(archive->path, entry, arena);
    *side = (struct sb_timed_side){.number = number,
                                   .masks = sb_archive_masks(archive, entry),
                                   .folder = sb_case_folder(archive->path, entry, arena),
                                   .outcome = sb_json_object()};
    sb_entry_resolve(entry, &places, &side->shown, arena, NULL);
    sb_entry_reveal(entry, &places, &archive->manifest.secrets, &side->real, arena, NULL);
    side->described = sb_resolved_describe(&side->shown);
    sb_json_add_string(side->outcome, "started_at", sb_clock_timestamp().text);
}

void sb_timed_side_add(struct sb_timed_side *side, const struct sb_run *run, struct sb_pairs *pairs)
{
    struct sb_case_evidence *result = &pairs->sides[side->number];
    struct sb_process_result *total = &side->total;
    for (enum sb_measure i = 0; i < SB_MEASURE_COUNT; i++) {
        if (!isfinite(run->values[i]))
            continue;
        size_t number = sb_dictionary_number(&pairs->numbers[side->number], sb_measures[i].name);
        if (number == result->figure_count)
            *SB_ARENA_PUSH(&pairs->arena, result->figures, result->figure_count) =
                sb_figure_of_measure(i);
        sb_figure_add_value(&result->figures[number], run->values[i], (int64_t)pairs->count,
                            &pairs->arena);
    }
    if (isfinite(run->unhindered_s))
        sb_figure_add_value(sb_figure_unhindered(&result->figures[SB_WALL_TIME], &pairs->arena),
                            run->unhindered_s, (int64_t)pairs->count, &pairs->arena);
    total->duration_s += run->values[SB_WALL_TIME];
    total->user_s += fmax(run->values[SB_CPU_TIME] - run->system_s, 0);
    total->system_s += run->system_s;
    total->max_rss_bytes = (uint64_t)fmax((double)total->max_rss_bytes, run->values[SB_MAX_RSS]);
}

static void add_values(cJSON *list, const struct sb_figure *figure, size_t count)
{
    for (size_t run = 1, at = 0; run <= count; run++) {
        bool is_known = at < figure->count && figure->repetitions[at] == (int64_t)run;
        sb_json_add_number(list, NULL, is_known ? figure->values[at++] : NAN);
    }
}

static void add_runs(cJSON *outcome, const struct sb_case_evidence *result, size_t count)
{
    cJSON *runs = sb_json_add_object(outcome, "runs");
    for (size_t i = 0; i < result->figure_count; i++) {
        const struct sb_figure *figure = &result->figures[i];
        add_values(sb_json_add_array(runs, figure->metric), figure, count);
        if (figure->unhindered)
            add_values(sb_json_add_array(runs, SB_UNHINDERED_KEY), figure->unhindered, count);
    }
}

/* Its stdout was not kept, and its stderr is that of its last run. */
static bool write_logs(struct sb_timed_side *side, int errors, struct sb_excerpt *last_line,
                       struct sb_arena *arena, struct sb_error *error)
{
    static const char *const names[] = {"stdout", "stderr"};
    cJSON *logs = sb_json_add_object(side->outcome, "logs");
    bool ok = true;
    for (int stream = SB_STDOUT; ok && stream <= SB_STDERR; stream++) {
        struct sb_mask_filter filter = {.masks = &side->masks};
        struct sb_log log;
        char chunk[1 << 16];
        ok = sb_log_open(&log, sb_arena_printf(arena, "%s/%s.log", side->folder, names[stream]),
                         error);
        for (ssize_t got = stream, at = 0; ok && got; at += got) {
            got = pread(errors, chunk, sizeof chunk, at);
            got = got > 0 ? got : 0;
            ok = sb_log_write_masked(&log, &filter, chunk, (size_t)got, error);
        }
        ok = ok && sb_log_finish(&log, error);
        cJSON *counts = sb_json_add_object(logs, names[stream]);
        sb_json_add_integer(counts, "bytes", (int64_t)log.bytes);
        sb_json_add_integer(counts, "cut_bytes", (int64_t)log.cut_bytes);
        *last_line = sb_log_last_line(&log);
        sb_log_release(&log);
        sb_mask_filter_release(&filter);
    }
    sb_json_add_array(side->outcome, "removed");
    return ok && sb_case_files_list(side->folder, sb_json_add_array(side->outcome, "files"), error);
}

static void explain_failure(const struct sb_timed_side *side, const struct sb_batch *batch,
                            size_t pair, const char *last_line, struct sb_text *reason)
{
    struct sb_process shown = {.argv = side->shown.command.items,
                               .cwd = side->shown.cwd,
                               .timeout_s = side->shown.timeout_s,
                               .exit_grace_s = side->shown.exit_grace_s};
    if (batch->in_warmup)
        sb_text_puts(reason, "in a warm-up run, ");
    else
        sb_text_printf(reason, "in run %zu, ", pair);
    sb_text_puts(reason, batch->in_before_each ? "'before_each' " : "the command ");
    sb_process_describe(&shown, &batch->failure, reason);
    if (*last_line)
        sb_text_printf(reason, "; stderr ends with: %s", last_line);
}

static void explain_no_run(const struct sb_pairs *pairs, struct sb_text *reason)
{
    if (pairs->end == SB_AB_OUT_OF_TIME)
        sb_text_printf(reason, "the warm-up took all of the time, %s",
                       sb_format_duration(pairs->elapsed_s).text);
    else
        sb_text_puts(reason, pairs->end == SB_AB_INTERRUPTED ? "it was stopped before its first run"
                                                             : "the other command failed first");
}

static bool judge(struct sb_timed_side *side, struct sb_pairs *pairs,
                  const struct sb_runner *runner, enum sb_status *status, struct sb_text *reason,
                  struct sb_error *error)
{
    const struct sb_batch *batch = runner->batch;
    bool has_failed = batch->has_failed && batch->side == side->number;
    struct sb_excerpt last_line;
    side->total.rss_floor_bytes = batch->rss_floor_bytes;
    sb_json_add_string(side->outcome, "finished_at", sb_clock_timestamp().text);
    sb_verdict_add_process(side->outcome, has_failed ? &batch->failure : &side->total);
    add_runs(side->outcome, &pairs->sides[side->number], pairs->count);
    if (!write_logs(side, runner->sides[side->number].errors, &last_line, &pairs->arena, error))
        return false;
    *status = sb_verdict_of_process(side->described, side->outcome);
    if (has_failed)
        explain_failure(side, batch, pairs->count + 1, last_line.text, reason);
    else
        sb_verdict_judge(side->described, side->outcome, side->folder, true, side->outcome);
    return true;
}

bool sb_timed_side_write(struct sb_timed_side *side, struct sb_pairs *pairs,
                         const struct sb_runner *runner, double probe_s, struct sb_error *error)
{
    struct sb_text reason = {0};
    enum sb_status status = SB_NOT_RUN;
    bool ok = sb_folder_create(side->folder, error);
    if (pairs->count || (runner->batch->has_failed && runner->batch->side == side->number)) {
        sb_host_state_write(side->outcome, &(struct sb_host_state){probe_s, NAN, NAN, NAN});
        ok = ok && judge(side, pairs, runner, &status, &reason, error);
    } else {
        explain_no_run(pairs, &reason);
    }
    ok = ok && sb_record_write(side->folder, side->described, status,
                               reason.data
                                   ? sb_masks_hide_values(&side->masks, reason.data, &pairs->arena)
                                   : NULL,
                               side->outcome, SB_BUFFERED, error);
    sb_text_release(&reason);
    return ok;
}

void sb_timed_side_release(struct sb_timed_side *side)
{
    sb_masks_release(&side->masks);
    cJSON_Delete(side->described);
    cJSON_Delete(side->outcome);
}
