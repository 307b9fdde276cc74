/* Artifact contracts and metrics: what a case's output must look like, and the figures in it.
 *
 * `run` and `verify` both read the contract from the resolved case and call sb_contract_judge, so
 * they cannot disagree. Judging reads files and changes none. */
#ifndef SB_CONTRACT_CONTRACT_H
#define SB_CONTRACT_CONTRACT_H

#include "base/keys.h"
#include "base/measure.h"

struct sb_contract;

/* Reads the keys `artifacts`, `metrics`, `measure` and `thresholds` of a case, any of which may be
 * missing, and ignores its other keys. Reports every fault, and then returns NULL. The contract
 * points into `definition`. Paths may still hold placeholders if the contract is only read to check
 * it. */
struct sb_contract *sb_contract_read(const cJSON *definition, struct sb_faults *faults);

/* Accepts NULL. */
void sb_contract_free(struct sb_contract *contract);

/* Whether a path that is not `external` stays inside the work folder. */
bool sb_contract_check_path(const char *path, struct sb_error *error);

struct sb_scene {
    const char *case_folder;           /* holds stdout.log, stderr.log and work/ */
    bool log_cut[2];                   /* of stdout, and of stderr */
    bool at_run_time;                  /* also judge external files and sparseness */
    double measured[SB_MEASURE_COUNT]; /* of the command; NaN where it was not */
};

struct sb_violation {
    const char *artifact; /* as the contract names it */
    const char *message;  /* one printable line: the place, what was found, what is expected */
    bool threshold;       /* a metric out of bounds, rather than a broken contract */
    bool run_time_only;   /* about an external file or sparseness */
};

struct sb_measurement {
    const char *metric;
    const char *coordinate; /* "key=value;..." or "" */
    double value;           /* finite: the median of the coordinate's values */
    double step;            /* what the last printed digit is worth; 0 for an exact count */
    const char *unit;
    const char *better; /* "higher" or "lower" */
};

/* Zero is empty. It owns its strings. The same files and contract always give the same judgement,
 * in the same order, wherever the folder lies. */
struct sb_judgement {
    /* Only the first few of each artifact and metric are kept, and then one that counts the rest.
     * Those that are not `run_time_only` are the same whatever `at_run_time` is. */
    struct sb_violation *violations;
    size_t violation_count;
    /* By metric in the contract's order, then by coordinate in order of first appearance. Those of
     * `measure` come last. */
    struct sb_measurement *measurements;
    size_t measurement_count;
    struct sb_arena arena;
};

/* A file that is missing, unreadable or malformed is a violation. After trouble (core/error.h) the
 * judgement is void. */
void sb_contract_judge(const struct sb_contract *contract, const struct sb_scene *scene,
                       struct sb_judgement *judgement);
void sb_judgement_release(struct sb_judgement *judgement);

/* For the reference page. */
extern const struct sb_key sb_artifact_keys[], sb_lines_keys[], sb_rule_keys[], sb_metric_keys[];

#endif
