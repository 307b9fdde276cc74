#include "archive/request.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "archive/document.h"
#include "archive/status.h"
#include "base/embedded.h"
#include "core/clock.h"

cJSON *sb_request_write(const struct sb_request *request)
{
    const struct sb_selection *selection = &request->selection;
    cJSON *root = sb_json_object();
    sb_json_add_integer(root, "schema_version", SB_ARCHIVE_VERSION);
    sb_json_add_string(root, "run_id", request->run_id);
    sb_json_add_string(root, "kind",
                       request->is_imported    ? "imported"
                       : selection->hosts_only ? "inventory"
                                               : "run");
    sb_json_add_string(root, "status", sb_campaign_status_name(SB_CAMPAIGN_RUNNING));

    cJSON *selected = sb_json_add_object(root, "selection");
    sb_json_add_string(selected, "profile", selection->profile);
    sb_json_add_strings(selected, "platforms", &selection->platforms);
    sb_json_add_strings(selected, "suites", &selection->suites);
    sb_json_add_strings(selected, "cases", &selection->case_globs);
    sb_json_add_number(selected, "repetitions",
                       selection->repetitions ? (double)selection->repetitions : NAN);
    sb_json_add_string(root, "expected_commit", request->expected_commit);
    sb_json_add_bool(root, "require_clean", request->require_clean);
    sb_json_add_settings(root, "notes", &request->notes);

    cJSON *program = sb_json_add_object(root, "simbench");
    sb_json_add_string(program, "version", sb_version);
    sb_json_add_string(program, "commit", *sb_commit ? sb_commit : NULL);
    sb_json_add_string(root, "started_at", sb_clock_timestamp().text);
    sb_json_add_array(root, "resumed_at");
    sb_json_add(root, "finished_at", NULL);
    return root;
}

static bool read_strings(const cJSON *list, struct sb_strings *strings, struct sb_arena *arena)
{
    SB_JSON_EACH (item, list) {
        if (!cJSON_IsString(item))
            return false;
        sb_strings_add(strings, item->valuestring, arena);
    }
    return cJSON_IsArray(list);
}

bool sb_request_read(struct sb_request *request, const cJSON *campaign, struct sb_arena *arena,
                     struct sb_error *error)
{
    const cJSON *selected = sb_json_get(campaign, "selection");
    const char *kind = sb_json_get_string(campaign, "kind");
    double repetitions = sb_json_get_number(selected, "repetitions");
    *request = (struct sb_request){
        .run_id = sb_json_get_string(campaign, "run_id"),
        .selection.profile = sb_json_get_string(selected, "profile"),
        .selection.repetitions =
            repetitions >= 1 && repetitions <= SB_MAX_REPETITIONS ? (int64_t)repetitions : 0,
        .selection.hosts_only = kind && strcmp(kind, "inventory") == 0,
        .is_imported = kind && strcmp(kind, "imported") == 0,
        .expected_commit = sb_json_get_string(campaign, "expected_commit"),
        .require_clean = sb_json_get_bool(campaign, "require_clean"),
    };
    struct sb_selection *selection = &request->selection;
    bool sound = kind && request->run_id && selection->profile &&
                 sb_json_get_string(campaign, "status") &&
                 cJSON_IsArray(sb_json_get(campaign, "resumed_at")) &&
                 read_strings(sb_json_get(selected, "platforms"), &selection->platforms, arena) &&
                 read_strings(sb_json_get(selected, "suites"), &selection->suites, arena) &&
                 read_strings(sb_json_get(selected, "cases"), &selection->case_globs, arena);
    return sound || SB_FAIL(error, SB_ERROR_EVIDENCE,
                            "campaign.json lacks its run_id, kind, status, times or selection");
}

bool sb_request_is_from_this_build(const cJSON *campaign)
{
    const cJSON *program = sb_json_get(campaign, "simbench");
    const char *version = sb_json_get_string(program, "version");
    return version && strcmp(version, sb_version) == 0 &&
           strcmp(sb_json_get_text(program, "commit"), sb_commit) == 0;
}

bool sb_selection_is_filtered(const struct sb_selection *selection)
{
    return selection->platforms.count || selection->suites.count || selection->case_globs.count;
}

static void add_filter(struct sb_text *text, const char *option, const struct sb_strings *values)
{
    for (size_t i = 0; i < values->count; i++) {
        sb_text_printf(text, " %s ", option);
        sb_text_add_shell_word(text, values->items[i]);
    }
}

void sb_selection_describe(const struct sb_selection *selection, struct sb_text *text)
{
    sb_text_puts(text, "--profile ");
    sb_text_add_shell_word(text, selection->profile);
    add_filter(text, "--platform", &selection->platforms);
    add_filter(text, "--suite", &selection->suites);
    add_filter(text, "--case", &selection->case_globs);
    if (selection->repetitions)
        sb_text_printf(text, " --repetitions %" PRId64, selection->repetitions);
}
