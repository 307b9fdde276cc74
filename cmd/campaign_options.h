/* The options that `validate`, `plan`, `inventory`, `run` and `soak` share, and the steps that they
 * lead to. Every function that returns an exit status has printed what went wrong. */
#ifndef SB_CMD_CAMPAIGN_OPTIONS_H
#define SB_CMD_CAMPAIGN_OPTIONS_H

#include "archive/request.h"
#include "base/ed25519.h"
#include "cmd/command.h"

#define SB_DEFAULT_OUTPUT "simbench-results"

struct sb_campaign_options {
    const char *manifest;
    struct sb_request request;
    struct sb_strings host_lists;
    bool execute, json;
    const char *output;
    const char *resume;
    const char *sign;
    struct sb_private_key key; /* read from `sign` */
    int64_t jobs;
};

#define SB_CAMPAIGN_OPTION(field) .offset = offsetof(struct sb_campaign_options, field)

extern const struct sb_key sb_manifest_options[], sb_selection_options[], sb_repetition_options[],
    sb_execute_options[], sb_archive_options[], sb_source_options[];

/* Loads a manifest, or prints its faults. Release it either way. */
bool sb_command_load_manifest(struct sb_manifest *manifest, const char *path);

/* Narrows the options' selection to their `host_lists` and builds its plan, or prints the faults of
 * the manifest. Release the plan either way. */
int sb_command_make_plan(struct sb_campaign_options *options, const struct sb_manifest *manifest,
                         struct sb_plan *plan, struct sb_arena *arena);

/* Where the archive would lie, for showing a plan; NULL after an error. */
const char *sb_command_future_archive(const struct sb_campaign_options *options,
                                      struct sb_arena *arena, struct sb_error *error);

#endif
