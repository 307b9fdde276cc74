#include "cmd/campaign_options.h"
#include "cmd/show_plan.h"

static const struct sb_key plan_options[] = {
    {.name = "json",
     .type = SB_KEY_FLAG,
     SB_CAMPAIGN_OPTION(json),
     .help = "Print one JSON document."},
    {0},
};

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_campaign_options options = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse(&sb_plan_command, argc, argv, &options, &arguments, arena, &status))
        return status;
    const char *archive = sb_command_future_archive(&options, arena, &error);
    if (!archive)
        return sb_command_fail(&error);

    struct sb_manifest manifest;
    struct sb_plan plan;
    sb_manifest_load(&manifest, options.manifest);
    status = sb_command_make_plan(&options, &manifest, &plan, arena);
    if (status == SB_EXIT_OK)
        (options.json ? sb_show_plan_json : sb_show_plan)(&plan, archive);
    sb_plan_release(&plan);
    sb_manifest_release(&manifest);
    return status;
}

const struct sb_command sb_plan_command = {
    .name = "plan",
    .summary = "Show the cases that would run",
    .details = "Shows each selected case in running order, with its state, time limit and command. "
               "RUN-ID in a path stands for the archive's name. It creates no file and starts no "
               "process.",
    .example = "simbench plan --profile full\n"
               "simbench plan --manifest lab.json --case 'fio-*' --json",
    .options = {sb_manifest_options, sb_selection_options, sb_repetition_options, plan_options},
    .run = run,
};
