/* What every subcommand shares: its description, option parsing, help and exit statuses. */
#ifndef SB_CMD_COMMAND_H
#define SB_CMD_COMMAND_H

#include "base/exit_status.h"
#include "base/keys.h"

enum {
    SB_MAX_OPTION_TABLES = 8,
};

enum sb_display {
    SB_DISPLAY_CAMPAIGN,
    SB_DISPLAY_SOAK, /* one command, with its own output */
};

struct sb_command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;  /* one line */
    const char *details;  /* a paragraph, wrapped on output */
    const char *example;  /* one command a line */
    /* Unused ones are NULL. */
    const struct sb_key *options[SB_MAX_OPTION_TABLES];
    /* argv[0] is the command's name. Returns the exit status. The arena outlives the call. */
    int (*run)(int argc, char **argv, struct sb_arena *arena);
};

/* One table of options and the struct that it fills. */
struct sb_option_group {
    const struct sb_key *keys;
    void *values;
};

struct sb_arguments {
    struct sb_strings operands;
    struct sb_strings given; /* the names of the options that appeared */
    bool help;               /* --help or -h */
};

/* Stores the defaults of `count` groups and then the options of argv[1...]. */
bool sb_options_parse(const struct sb_option_group *groups, size_t count, int argc, char **argv,
                      struct sb_arguments *arguments, struct sb_arena *arena,
                      struct sb_error *error);

/* Prints a table's rows to stdout, as --help shows them. */
void sb_options_print(const struct sb_key *keys);
void sb_command_print_help(const struct sb_command *command);

/* Parses a command's own options into `values`. Returns false when the command has nothing more to
 * do, after help or a usage error, with the exit status in `status`. */
bool sb_command_parse(const struct sb_command *command, int argc, char **argv, void *values,
                      struct sb_arguments *arguments, struct sb_arena *arena, int *status);

/* The same with a struct for each of the command's tables. */
bool sb_command_parse_each(const struct sb_command *command, int argc, char **argv,
                           void *const *values, struct sb_arguments *arguments,
                           struct sb_arena *arena, int *status);

/* Prints a document to stdout, and deletes it. */
void sb_command_print_json(cJSON *document);

/* Prints the error to stderr and returns the exit status for its kind. */
int sb_command_fail(const struct sb_error *error);

/* Ends with NULL. */
extern const struct sb_command *const sb_commands[];
extern const struct sb_command sb_ab_command, sb_agent_command, sb_bench_command,
    sb_compare_command, sb_import_command, sb_readers_command, sb_init_command,
    sb_inventory_command, sb_matrix_command, sb_plan_command, sb_publish_command,
    sb_reference_command, sb_report_command, sb_run_command, sb_soak_command, sb_validate_command,
    sb_verify_command, sb_history_command, sb_health_command;

#endif
