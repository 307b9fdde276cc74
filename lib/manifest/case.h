/* A case as the manifest defines it: `use` is applied, placeholders and the matrix are not. */
#ifndef SB_MANIFEST_CASE_H
#define SB_MANIFEST_CASE_H

#include "manifest/group_keys.h"
#include "manifest/matrix.h"
#include "manifest/readers.h"
#include "manifest/server_keys.h"
#include "workloads/list.h"

enum {
    SB_MAX_REPETITIONS = 10000,
};

enum sb_case_state {
    SB_STATE_READY,
    SB_STATE_UNSUPPORTED,
    SB_STATE_EXTERNAL_SETUP,
};
extern const char *const sb_case_state_names[];

/* What the health checks around a case cover. */
enum sb_health_scope {
    SB_SCOPE_AUTO,
    SB_SCOPE_GPUS,
    SB_SCOPE_HOST,
    SB_SCOPE_NONE,
};

/* What a case runs around its command, and does not measure. */
enum sb_step {
    SB_STEP_SETUP,
    SB_STEP_BEFORE_EACH,
    SB_STEP_SERVER,
    SB_STEP_READY,
    SB_STEP_WARMUP,
    SB_STEP_TEARDOWN,
    SB_STEP_COUNT,
};
extern const char *const sb_step_names[SB_STEP_COUNT]; /* their keys */

/* Nodes belong to the manifest, and are NULL where the key is missing. */
struct sb_case {
    const cJSON *node; /* the whole definition */
    const cJSON *id;
    const char *suite;
    struct sb_strings profiles;
    bool in_every_profile;
    bool required;
    int state;  /* enum sb_case_state */
    int health; /* enum sb_health_scope */
    const char *reason;
    const cJSON *command, *cwd, *env, *requirements, *soak;
    struct sb_strings pass_env;
    const char *workload_name;
    const struct sb_workload *workload;
    const cJSON *params;
    const cJSON *matrix_node;
    struct sb_matrix matrix;
    int64_t repetitions, warmup;
    struct sb_strings setup, before_each, teardown, needs;
    const cJSON *server_node;
    struct sb_server_keys server;
    bool together;
    const cJSON *group_node;
    struct sb_group_keys group;
    double timeout_s; /* 0 for the default */
    double exit_grace_s;
    const cJSON *reader_node;
    struct sb_reader_choice reader;
    const cJSON *artifacts, *metrics, *thresholds, *performance_metadata;
    struct sb_strings measure;
    const char *result_scope, *paper_claim;
};

extern const struct sb_key sb_case_keys[], sb_requirement_keys[], sb_metadata_keys[];

/* Checks all that does not depend on a placeholder. Returns whether the case is sound enough to be
 * resolved, which finds the remaining faults. */
bool sb_case_read(struct sb_case *definition, const cJSON *node, struct sb_arena *arena,
                  struct sb_faults *faults);

/* Whether this build has the workload and the reader that the case names. */
bool sb_case_check_built_ins(const struct sb_case *definition, struct sb_faults *faults);

/* A `check` for an item of `pass_env`. */
bool sb_check_variable_name(const char *name, struct sb_error *error);

/* Whether its repetitions have one {work} and one {scratch}: see campaign/workspace.h. */
bool sb_case_shares_folders(const struct sb_case *definition);

bool sb_case_is_in_profile(const struct sb_case *definition, const char *profile);

#endif
