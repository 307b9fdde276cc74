/* The settings of a soak, as a case's `soak` key or the options of `simbench soak` give them. */
#ifndef SB_SOAK_OPTIONS_H
#define SB_SOAK_OPTIONS_H

#include "base/keys.h"
#include "soak/columns.h"

enum sb_heaps_choice {
    SB_HEAPS_ON,
    SB_HEAPS_OFF,
};

/* Zero is "not given". */
struct sb_soak_options {
    double duration_s, min_duration_s, max_duration_s;
    double interval_s, warmup_s;
    double startup_timeout_s, stall_timeout_s, stop_timeout_s;
    double exit_grace_s;
    const char *stop_signal;
    const char *progress, *progress_pattern, *summary;
    struct sb_strings traffic, ready;
    int64_t pid;
    const char *cgroup;
    struct sb_strings allow, limit, watch;
    int heaps; /* an enum sb_heaps_choice */
    bool trace_allocations;
};

extern const struct sb_key sb_soak_keys[];

/* Whether it watches what runs already, in place of a command. */
static inline bool sb_soak_is_attached(const struct sb_soak_options *options)
{
    return options->pid || options->cgroup;
}

/* Whether the user has said what counts as progress. */
static inline bool sb_soak_names_progress(const struct sb_soak_options *options)
{
    return options->progress || options->progress_pattern;
}

/* Whether the settings fit together. */
bool sb_soak_options_check(const struct sb_soak_options *options, struct sb_error *error);

/* The longest that the command is to run; zero if nothing says. */
double sb_soak_longest_s(const struct sb_soak_options *options);

int sb_soak_stop_signal(const struct sb_soak_options *options);

/* What `allow` and `limit` say of a resource, or NaN. "any" allows an infinite rate. */
double sb_soak_allowed_per_hour(const struct sb_soak_options *options,
                                enum sb_soak_column resource);
double sb_soak_limit(const struct sb_soak_options *options, enum sb_soak_column resource);

/* The name that the summary has in the case's work folder. */
const char *sb_soak_summary_name(const char *path);

#endif
