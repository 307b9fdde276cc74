/* A case with every placeholder filled in: what one process is started with, and judged by. */
#ifndef SB_MANIFEST_RESOLVE_H
#define SB_MANIFEST_RESOLVE_H

#include "manifest/group.h"
#include "soak/options.h"

/* One case of a plan. */
struct sb_entry {
    const struct sb_host *host;
    const struct sb_variant *variant;
    size_t ordinal;                 /* on its host, from 1 */
    int64_t repetition;             /* from 1 */
    const struct sb_roster *roster; /* NULL outside a plan */
    size_t seat;                    /* its host's place in that */
    size_t turn; /* rises with the ordinal, and is the same for this run on each of those hosts */
};

/* The placeholders that depend on where things lie. */
struct sb_places {
    const char *repo, *build, *work, *scratch, *simbench;
    unsigned port; /* 0 leaves {port} as it is written, which is how a record has it */
};

/* Points into the arena, the manifest and the entry. */
struct sb_resolved {
    const struct sb_entry *entry;
    struct sb_places places; /* those given, but for folders that its repetitions share */
    struct sb_group group;
    const char *hostfile; /* NULL without a `group` */
    enum sb_case_state state;
    const char *reason;                     /* NULL if ready */
    struct sb_strings launcher;             /* goes in front of the command and of each step */
    struct sb_strings command;              /* empty unless ready, and on a host that only serves */
    struct sb_strings steps[SB_STEP_COUNT]; /* their commands, or empty */
    unsigned ready_port;                    /* that its server is awaited on, or 0 */
    struct sb_strings env;                  /* NAME=VALUE */
    struct sb_strings pass_env;             /* the names that `env` does not replace */
    const char *cwd;
    double timeout_s, exit_grace_s;
    struct sb_requirements requirements;
    bool uses_gpu;
    const void *workload_params; /* NULL without a workload, or after a fault in them */
    const cJSON *params, *soak, *artifacts, *metrics;
    const char *reader_path;             /* NULL for its own choice */
    struct sb_soak_options soak_options; /* in force if there is a `soak` */
    struct sb_revealed *revealed;        /* by sb_entry_reveal */
    size_t revealed_count;
};

/* `faults` may be NULL for a manifest that has loaded, since that resolves every case. */
void sb_entry_resolve(const struct sb_entry *entry, const struct sb_places *places,
                      struct sb_resolved *resolved, struct sb_arena *arena,
                      struct sb_faults *faults);

/* The same with the secrets that are known put back, and the passed variables in `env`. Nothing of
 * the result may be shown or stored. */
void sb_entry_reveal(const struct sb_entry *entry, const struct sb_places *places,
                     const struct sb_secrets *secrets, struct sb_resolved *resolved,
                     struct sb_arena *arena, struct sb_faults *faults);

/* The same for what the host runs outside its cases. Only `launcher`, `env` and `revealed` mean
 * anything. */
void sb_host_reveal(const struct sb_host *host, const struct sb_places *places,
                    const struct sb_secrets *secrets, struct sb_resolved *resolved,
                    struct sb_arena *arena, struct sb_faults *faults);

/* Adds the values that this put back or passed. */
void sb_resolved_add_masks(const struct sb_resolved *resolved, struct sb_masks *masks);

/* Adds those of the keys `launcher`, `setup`, `before_each`, `warmup`, `teardown`, `needs`,
 * `together` and `group` that it has. */
void sb_resolved_add_steps(const struct sb_resolved *resolved, cJSON *object);

/* The resolved case with its whole contract, as case.json starts. The caller deletes it. */
cJSON *sb_resolved_describe(const struct sb_resolved *resolved);

#endif
