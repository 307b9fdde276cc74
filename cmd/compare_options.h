/* The options that say how to compare and what to print, for every command that does. */
#ifndef SB_CMD_COMPARE_OPTIONS_H
#define SB_CMD_COMPARE_OPTIONS_H

#include "cmd/command.h"
#include "compare/comparison.h"

/* Fills a zeroed struct sb_comparison_options. */
extern const struct sb_key sb_compare_options[];

/* Before parsing: an option has one value for the parser, so this takes the second names of --cases
 * and --platforms out of argv. */
void sb_compare_options_take_pairs(struct sb_comparison_options *options, int *argc, char **argv);

/* After parsing. Without a baseline archive, the options must name two different things. */
bool sb_compare_options_check(const struct sb_comparison_options *options, bool has_baseline,
                              struct sb_error *error);

/* Filled by sb_compare_output_options. */
struct sb_comparison_output {
    int format;
    bool json, all;
};
extern const struct sb_key sb_compare_output_options[];

bool sb_compare_output_check(const struct sb_comparison_output *output,
                             const struct sb_arguments *arguments, struct sb_error *error);
void sb_compare_print(const struct sb_comparison *comparison,
                      const struct sb_comparison_output *output);

#endif
