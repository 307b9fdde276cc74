#include "cmd/command.h"
#include "manifest/starter.h"

static const struct sb_key init_options[] = {
    {.name = "machine",
     .type = SB_KEY_FLAG,
     .help = "Print one that tests this machine: it expects this hardware, and has every built-in "
             "case that suits it."},
    {0},
};

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct sb_arguments arguments;
    struct sb_error error;
    bool machine = false;
    int status;
    if (!sb_command_parse(&sb_init_command, argc, argv, &machine, &arguments, arena, &status))
        return status;
    if (!machine) {
        fputs(sb_starter_text, stdout);
        return SB_EXIT_OK;
    }
    cJSON *manifest = sb_starter_for_machine(&error);
    if (!manifest)
        return sb_command_fail(&error);
    sb_command_print_json(manifest);
    return SB_EXIT_OK;
}

const struct sb_command sb_init_command = {
    .name = "init",
    .summary = "Print a starter manifest",
    .details = "Prints a short manifest that times one command, and runs in seconds. Put your own "
               "command in its place.",
    .example = "simbench init > lab.json\n"
               "simbench run --manifest lab.json --execute",
    .options = {init_options},
    .run = run,
};
