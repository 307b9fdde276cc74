/* The forms of `simbench reference` other than Markdown. Each prints to stdout. */
#ifndef SB_CMD_REFERENCE_H
#define SB_CMD_REFERENCE_H

#include "cmd/command.h"
#include "workloads/list.h"

/* Everything that has a --help of its own: each command, and then each workload, as a command
 * named "bench WORKLOAD". */
struct sb_topics {
    struct sb_command *items;
    size_t count;
    size_t command_count;
};

struct sb_command sb_bench_topic(const struct sb_workload *workload, struct sb_arena *arena);

/* Declares `key` and loops over all the options of a command. */
#define SB_OPTION_EACH(key, command)                                                               \
    for (size_t table_ = 0; table_ < SB_MAX_OPTION_TABLES && (command)->options[table_]; table_++) \
        for (const struct sb_key *(key) = (command)->options[table_]; (key)->name; (key)++)

struct sb_exit_info {
    const char *status, *meaning;
};
/* Ends with a NULL status. */
extern const struct sb_exit_info sb_exit_statuses[];

void sb_print_man_page(const struct sb_topics *topics);
void sb_print_bash_completion(const struct sb_topics *topics, struct sb_arena *arena);
void sb_print_zsh_completion(const struct sb_topics *topics, struct sb_arena *arena);

#endif
