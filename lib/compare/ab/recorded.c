/* Pairs whose figures a reader finds in each run's output: see pairs.h. */
#include "campaign/executor.h"
#include "compare/ab/pairs.h"

static void on_tick(void *pairs, const struct sb_sample *latest)
{
    (void)latest;
    sb_pairs_show(pairs);
}

static bool take_figures(struct sb_pairs *pairs, const struct sb_archive *archive,
                         const struct sb_entry *entry, struct sb_error *error)
{
    size_t side = entry->variant == archive->plan.slices->entries[1].variant;
    struct sb_case_evidence *result = &pairs->sides[side];
    struct sb_record record;
    bool ok = sb_record_read(&record, archive, entry, error);
    if (ok)
        sb_figures_add_record(&result->figures, &result->figure_count, &pairs->numbers[side],
                              record.root, entry->repetition, &pairs->arena);
    sb_record_release(&record);
    return ok;
}

/* Both sides run even if one fails, so that every repetition has its two records. */
static bool run_pair(struct sb_pairs *pairs, struct sb_executor *executor, bool *is_sound,
                     struct sb_error *error)
{
    const struct sb_archive *archive = executor->archive;
    for (size_t run = 2 * pairs->count; run < 2 * pairs->count + 2; run++) {
        struct sb_entry entry =
            sb_pairs_entry(archive->plan.slices->entries, pairs->settings->seed, run);
        enum sb_status status;
        if (!sb_executor_run(executor, &entry, &status, error) ||
            (status == SB_RECORDED && !take_figures(pairs, archive, &entry, error)))
            return false;
        *is_sound = *is_sound && sb_statuses[status].class != SB_CLASS_FAILED;
    }
    pairs->count++;
    sb_pairs_show(pairs);
    return true;
}

bool sb_pairs_record(struct sb_pairs *pairs, const struct sb_archive *archive,
                     struct sb_error *error)
{
    struct sb_preflight preflight;
    struct sb_observer observer = sb_observer_quiet(pairs);
    struct sb_executor executor = {
        .archive = archive, .preflight = &preflight, .observer = &observer};
    observer.on_tick = on_tick;
    bool is_sound = true,
         ok = sb_preflight_read(&preflight, archive, archive->plan.slices->host, error) &&
              run_pair(pairs, &executor, &is_sound, error);
    double warmed_s = sb_clock_now_s();
    while (ok && is_sound && sb_pairs_wanted(pairs)) {
        if (sb_pairs_fit(pairs->deadline_s, warmed_s, pairs->count - 1))
            ok = run_pair(pairs, &executor, &is_sound, error);
        else
            pairs->end = SB_AB_OUT_OF_TIME;
    }
    sb_executor_release(&executor);
    sb_preflight_release(&preflight);
    return ok && sb_flight_remove(archive, archive->plan.slices->host, error);
}
