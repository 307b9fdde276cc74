#include "cmd/campaign_options.h"

#include <string.h>

#include "manifest/host_list.h"
#include "manifest/names.h"

#define AT SB_CAMPAIGN_OPTION

static bool check_note(const char *text, struct sb_error *error)
{
    size_t length = strcspn(text, "=");
    return (length && text[length] && sb_utf8_is_valid(text, length)) ||
           SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not KEY=VALUE", sb_excerpt(text).text);
}

static bool check_commit(const char *text, struct sb_error *error)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF");
    return (length >= 4 && length <= 64 && !text[length]) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "'%s' is not a commit's hash: give 4 to 64 hexadecimal digits, as from git "
                   "rev-parse HEAD",
                   sb_excerpt(text).text);
}

const struct sb_key sb_manifest_options[] = {
    {.name = "manifest",
     .type = SB_KEY_TEXT,
     AT(manifest),
     .value_name = "FILE",
     .check = sb_key_check_path,
     .help = "The manifest to use in place of the built-in one."},
    {0},
};

const struct sb_key sb_selection_options[] = {
    {.name = "platform",
     .type = SB_KEY_TEXTS,
     AT(request.selection.platforms),
     .value_name = "NAME",
     .help = "Only this platform. Repeatable."},
    {.name = "hosts",
     .type = SB_KEY_TEXTS,
     AT(host_lists),
     .value_name = "LIST",
     .help =
         "Only these hosts, as in a,b or gpu[01-04,07], or the lines of report --format hosts."},
    {.name = "suite",
     .type = SB_KEY_TEXTS,
     AT(request.selection.suites),
     .value_name = "NAME",
     .help = "Only the cases of this suite. Repeatable."},
    {.name = "profile",
     .type = SB_KEY_TEXT,
     AT(request.selection.profile),
     .value_name = "NAME",
     .fallback = "smoke",
     .help = "Only the cases of this profile; all selects every case."},
    {.name = "case",
     .type = SB_KEY_TEXTS,
     AT(request.selection.case_globs),
     .value_name = "GLOB",
     .help = "Only the cases whose id matches. Repeatable."},
    {0},
};

const struct sb_key sb_repetition_options[] = {
    {.name = "repetitions",
     .type = SB_KEY_INTEGER,
     AT(request.selection.repetitions),
     .min = 1,
     .max = SB_MAX_REPETITIONS,
     .help = "Run every case this often, whatever the manifest says."},
    {0},
};

const struct sb_key sb_execute_options[] = {
    {.name = "execute",
     .type = SB_KEY_FLAG,
     AT(execute),
     .help = "Do it. Without this, only the plan is printed."},
    {0},
};

const struct sb_key sb_archive_options[] = {
    {.name = "output",
     .type = SB_KEY_TEXT,
     AT(output),
     .value_name = "DIR",
     .fallback = SB_DEFAULT_OUTPUT,
     .check = sb_key_check_path,
     .help = "The archive is DIR/ID."},
    {.name = "run_id",
     .type = SB_KEY_TEXT,
     AT(request.run_id),
     .value_name = "ID",
     .check = sb_name_check,
     .help = "The archive's name, in place of the time and a random suffix."},
    {.name = "note",
     .type = SB_KEY_TEXTS,
     AT(request.notes),
     .value_name = "KEY=VALUE",
     .check = check_note,
     .help = "Keep this in campaign.json. Repeatable."},
    {0},
};

const struct sb_key sb_source_options[] = {
    {.name = "expected_commit",
     .type = SB_KEY_TEXT,
     AT(request.expected_commit),
     .value_name = "SHA",
     .check = check_commit,
     .help = "Fail preflight unless repo_root is at this commit."},
    {.name = "require_clean",
     .type = SB_KEY_FLAG,
     AT(request.require_clean),
     .help = "Fail preflight if repo_root has changed or untracked files."},
    {0},
};

static bool report_faults(const struct sb_manifest *manifest)
{
    for (size_t i = 0; i < manifest->faults.messages.count; i++)
        fprintf(stderr, "%s\n", manifest->faults.messages.items[i]);
    if (sb_faults_are_full(&manifest->faults))
        fprintf(stderr, "simbench: stopped looking after %d faults\n", SB_FAULTS_KEPT);
    return !manifest->faults.count;
}

bool sb_command_load_manifest(struct sb_manifest *manifest, const char *path)
{
    sb_manifest_load(manifest, path);
    return report_faults(manifest);
}

static bool check_notes(const struct sb_strings *notes, struct sb_error *error)
{
    for (size_t i = 0; i < notes->count; i++) {
        size_t length = strcspn(notes->items[i], "=");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strncmp(notes->items[earlier], notes->items[i], length + 1) == 0)
                return SB_FAIL(error, SB_ERROR_INPUT, "--note: the key '%s' is given twice",
                               sb_excerpt_bytes(notes->items[i], length).text);
    }
    return true;
}

int sb_command_make_plan(struct sb_campaign_options *options, const struct sb_manifest *manifest,
                         struct sb_plan *plan, struct sb_arena *arena)
{
    struct sb_selection *selection = &options->request.selection;
    struct sb_error error;
    *plan = (struct sb_plan){0};
    if (!report_faults(manifest))
        return manifest->had_trouble ? SB_EXIT_SYSTEM : SB_EXIT_USAGE;
    return check_notes(&options->request.notes, &error) &&
                   (!options->host_lists.count ||
                    sb_host_lists_narrow(&options->host_lists, manifest, selection, arena,
                                         &error)) &&
                   sb_plan_build(plan, manifest, selection, &error)
               ? SB_EXIT_OK
               : sb_command_fail(&error);
}

const char *sb_command_future_archive(const struct sb_campaign_options *options,
                                      struct sb_arena *arena, struct sb_error *error)
{
    const char *id = options->request.run_id ? options->request.run_id : "RUN-ID";
    return sb_path_absolute(
        sb_path_join(options->output ? options->output : SB_DEFAULT_OUTPUT, id, arena), arena,
        error);
}
