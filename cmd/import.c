#include "campaign/import.h"

#include "cmd/campaign_options.h"
#include "cmd/summary.h"
#include "manifest/readers.h"

static const struct sb_key reader_options[] = {
    {.name = "reader",
     .type = SB_KEY_TEXT,
     .value_name = "NAME",
     .required = true,
     .check = sb_reader_check_name,
     .help = "The reader for the files; 'simbench readers' lists them."},
    {0},
};

static int import(const struct sb_campaign_options *options, const struct sb_manifest *manifest,
                  const struct sb_strings *files)
{
    struct sb_archive archive;
    struct sb_tally tally;
    struct sb_error error;
    bool ok = sb_archive_create(&archive, options->output, manifest, &options->request, &error) &&
              sb_archive_load(&archive, &error) && sb_import_run(&archive, files, &tally, &error) &&
              sb_summary_print(&archive, &tally, SB_DISPLAY_CAMPAIGN, &error);
    sb_archive_release(&archive);
    return !ok                                  ? sb_command_fail(&error)
           : tally.status == SB_CAMPAIGN_PASSED ? SB_EXIT_OK
                                                : SB_EXIT_VERDICT;
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_campaign_options options = {
        .request = {.selection.profile = "smoke", .is_imported = true}};
    const char *reader = NULL;
    void *const values[] = {(void *)&reader, &options};
    struct sb_arguments arguments;
    struct sb_manifest manifest;
    struct sb_plan plan;
    struct sb_error error;
    int status;
    if (!sb_command_parse_each(&sb_import_command, argc, argv, values, &arguments, arena, &status))
        return status;
    if (!sb_import_check_files(&arguments.operands, &error))
        return sb_command_fail(&error);
    sb_import_manifest(&manifest, reader, arguments.operands.count);
    status = sb_command_make_plan(&options, &manifest, &plan, arena);
    sb_plan_release(&plan);
    if (status == SB_EXIT_OK)
        status = import(&options, &manifest, &arguments.operands);
    sb_manifest_release(&manifest);
    return status;
}

const struct sb_command sb_import_command = {
    .name = "import",
    .operands = "FILE...",
    .summary = "Make an archive of result files that exist already",
    .details = "Each file is a repetition of one case, which is named after the reader. The "
               "archive is marked as imported, and says nothing about the host. It exits with 0 "
               "only if the reader accepts every file.",
    .example = "simbench import --reader go-test --run-id before old-*.txt",
    .options = {reader_options, sb_archive_options},
    .run = run,
};
