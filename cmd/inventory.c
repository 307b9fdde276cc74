#include "cmd/launch.h"

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_campaign_options options = {.request.selection.hosts_only = true};
    struct sb_arguments arguments;
    int status;
    if (!sb_command_parse(&sb_inventory_command, argc, argv, &options, &arguments, arena, &status))
        return status;
    return sb_launch_new(&options, arena);
}

const struct sb_command sb_inventory_command = {
    .name = "inventory",
    .summary = "Capture hardware and software state into an archive",
    .details = "Records each selected platform's hardware, software and source commit in a sealed "
               "archive, and runs no case. It changes nothing on the host. It exits with 1 if a "
               "platform fails preflight.",
    .example = "simbench inventory --execute\n"
               "simbench inventory --manifest lab.json --require-clean --execute",
    .options = {sb_manifest_options, sb_selection_options, sb_execute_options, sb_archive_options,
                sb_source_options},
    .run = run,
};
