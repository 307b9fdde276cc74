#include <stdio.h>

#include "cmd/command.h"
#include "fleet/agent.h"
#include "fleet/job.h"

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse(&sb_agent_command, argc, argv, NULL, &arguments, arena, &status))
        return status;
    if (arguments.operands.count != 1) {
        sb_error_set(&error, SB_ERROR_INPUT, "agent takes one folder, and is for `run` to start");
        return sb_command_fail(&error);
    }
    return sb_agent_serve(arguments.operands.items[0]) ? SB_AGENT_EXIT_REMOVE : SB_EXIT_VERDICT;
}

const struct sb_command sb_agent_command = {
    .name = "agent",
    .operands = "FOLDER",
    .summary = "Serve a run that another host controls",
    .details = "What run starts on a remote host. It takes its job from stdin, journals in FOLDER, "
               "and sends the results to stdout. Its messages and exit statuses are private to one "
               "version of simbench.",
    .example = "simbench agent --help",
    .run = run,
};
