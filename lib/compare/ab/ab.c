#include "compare/ab/ab.h"

#include "archive/seal.h"
#include "campaign/campaign.h"
#include "compare/ab/pairs.h"
#include "compare/ab/words.h"
#include "host/counters.h"
#include "manifest/made.h"

static unsigned find_measures(void)
{
    struct sb_counters counters;
    unsigned measures = sb_counters_open(&counters, &sb_hardware_counters, ~0U);
    sb_counters_release(&counters);
    return measures | (SB_MEASURE_BIT(SB_INSTRUCTIONS) - 1);
}

static void add_case(cJSON *definition, const struct sb_ab_settings *settings, size_t side,
                     unsigned measures, struct sb_faults *faults)
{
    sb_json_add_string(definition, "id", sb_ab_cases[side]);
    sb_manifest_add_literals(sb_json_add_array(definition, "command"),
                             &settings->sides[side].command, faults);
    sb_manifest_add_literal(definition, "cwd", settings->sides[side].cwd, faults);
    sb_json_add_number(definition, "timeout", settings->max_time_s);
    sb_json_add_integer(definition, "warmup", settings->warmup);
    if (settings->before_each.count)
        sb_manifest_add_literals(sb_json_add_array(definition, "before_each"),
                                 &settings->before_each, faults);
    if (settings->reader) {
        sb_json_add_string(definition, "reader", settings->reader);
        return;
    }
    sb_manifest_keep_locale(definition, faults);
    cJSON *names = sb_json_add_array(definition, "measure");
    for (unsigned i = 0; i < SB_MEASURE_COUNT; i++)
        if (measures & SB_MEASURE_BIT(i))
            sb_json_add_string(names, NULL, sb_measures[i].name);
}

bool sb_ab_manifest(struct sb_manifest *manifest, const struct sb_ab_settings *settings)
{
    unsigned measures = find_measures();
    cJSON *root = sb_json_object();
    *manifest = (struct sb_manifest){0};
    sb_json_add_integer(root, "schema_version", SB_MANIFEST_VERSION);
    cJSON *local = sb_json_add_object(sb_json_add_object(root, "platforms"), "local");
    cJSON *cases = sb_json_add_array(local, "cases");
    for (size_t side = 0; side < 2; side++)
        add_case(sb_json_add_object(cases, NULL), settings, side, measures, &manifest->faults);
    return sb_manifest_load_made(manifest, root);
}

/* From the manifest, where a secret is hidden. */
static const char *label_of(const struct sb_archive *archive, const struct sb_ab_settings *settings,
                            size_t side, struct sb_arena *arena)
{
    const struct sb_entry *entry = &archive->plan.slices->entries[side];
    struct sb_places places = sb_case_places(archive->path, entry, arena);
    struct sb_resolved resolved;
    struct sb_text label = {0};
    sb_entry_resolve(entry, &places, &resolved, arena, NULL);
    sb_words_show(&resolved.command, &label);
    if (settings->sides[side].version)
        sb_text_printf(&label, ", at %s", settings->sides[side].version);
    return sb_text_finish(&label, arena);
}

static bool save_notes(struct sb_archive *archive, struct sb_pairs *pairs, struct sb_error *error)
{
    char *order = sb_arena_alloc(&pairs->arena, pairs->count + 1, 1);
    for (size_t i = 0; i < pairs->count; i++)
        order[i] = "AB"[sb_pairs_first(pairs->settings->seed, i)];
    sb_archive_set(archive, "ab",
                   sb_ab_notes_write(
                       &(struct sb_ab_notes){{label_of(archive, pairs->settings, 0, &pairs->arena),
                                              label_of(archive, pairs->settings, 1, &pairs->arena)},
                                             pairs->settings->seed,
                                             order,
                                             pairs->elapsed_s,
                                             pairs->end}));
    return sb_archive_save(archive, error);
}

/* The plan becomes that of the repetitions that were run, in their order. */
static bool replan(struct sb_archive *archive, size_t repetitions, int64_t seed,
                   struct sb_error *error)
{
    struct sb_entry sides[] = {archive->plan.slices->entries[0], archive->plan.slices->entries[1]};
    cJSON *selection = cJSON_GetObjectItemCaseSensitive(archive->campaign, "selection");
    cJSON_DeleteItemFromObjectCaseSensitive(selection, "repetitions");
    sb_json_add_integer(selection, "repetitions", (int64_t)repetitions);
    archive->request.selection.repetitions = (int64_t)repetitions;
    sb_plan_release(&archive->plan);
    if (!sb_plan_build(&archive->plan, &archive->manifest, &archive->request.selection, error))
        return false;
    for (size_t i = 0; i < 2 * repetitions; i++)
        archive->plan.slices->entries[i] = sb_pairs_entry(sides, seed, i);
    return true;
}

bool sb_ab_run(struct sb_archive *archive, const struct sb_ab_settings *settings,
               struct sb_tally *tally, struct sb_error *error)
{
    struct sb_pairs pairs = {.settings = settings};
    bool ok = save_notes(archive, &pairs, error) &&
              sb_campaign_open_host(archive, archive->plan.slices, error);
    sb_pairs_start(&pairs);
    ok = ok && (settings->reader ? sb_pairs_record : sb_pairs_time)(&pairs, archive, error) &&
         save_notes(archive, &pairs, error) &&
         (!settings->reader || replan(archive, pairs.count, settings->seed, error)) &&
         sb_folder_flush(archive->path, error) && sb_archive_seal(archive, tally, error);
    sb_pairs_release(&pairs);
    return ok;
}
