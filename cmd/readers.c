#include "manifest/readers.h"
#include "cmd/command.h"

struct options {
    const char *artifact;
};

static const struct sb_key options[] = {
    {.name = "artifact",
     .type = SB_KEY_TEXT,
     .offset = offsetof(struct options, artifact),
     .value_name = "PATH",
     .help = "Print the reader for this file, in place of stdout."},
    {0},
};

static void list_readers(struct sb_arena *arena)
{
    struct sb_strings names = sb_reader_names(arena);
    for (size_t i = 0; i < names.count; i++) {
        cJSON *reader = sb_reader_describe(names.items[i], NULL);
        printf("%-18s%s\n", names.items[i], sb_json_get_text(reader, "description"));
        cJSON_Delete(reader);
    }
}

static int run(int argc, char **argv, struct sb_arena *arena)
{
    struct options chosen = {0};
    struct sb_arguments arguments;
    struct sb_error error;
    int status;
    if (!sb_command_parse(&sb_readers_command, argc, argv, &chosen, &arguments, arena, &status))
        return status;
    const struct sb_strings *names = &arguments.operands;
    if (!names->count && !chosen.artifact) {
        list_readers(arena);
        return SB_EXIT_OK;
    }
    if (!(names->count == 1 || SB_FAIL(&error, SB_ERROR_INPUT, "name one reader")) ||
        !sb_reader_check_name(names->items[0], &error))
        return sb_command_fail(&error);
    sb_command_print_json(sb_reader_describe(names->items[0], chosen.artifact));
    return SB_EXIT_OK;
}

const struct sb_command sb_readers_command = {
    .name = "readers",
    .operands = "[NAME]",
    .summary = "List the built-in readers of tools' output, or print one",
    .details = "With a name, prints that reader's contract. To change it, copy its keys into a "
               "case in place of 'reader'.",
    .example = "simbench readers\n"
               "simbench readers go-test",
    .options = {options},
    .run = run,
};
