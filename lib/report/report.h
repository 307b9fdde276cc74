/* The answers that a report gives, for every format to show: the verdict, what failed, and which
 * numbers and machines are unlike the rest. */
#ifndef SB_REPORT_REPORT_H
#define SB_REPORT_REPORT_H

#include "base/keys.h"
#include "compare/comparison.h"
#include "report/slow_groups.h"

/* What a host's result of a case is to be held against. */
struct sb_past {
    size_t definition;                     /* the same number for the same text in any manifest */
    const struct sb_case_evidence *fuller; /* one that it replaced, with more to show; or NULL */
};

/* A host with the results that count. Without `latest`, each archive's hosts stand on their own. */
struct sb_report_host {
    const char *label; /* unique in the report */
    size_t identity;   /* the same for one host in several archives */
    const char *model; /* its CPUs and GPUs, as its peers have them */
    const char *cpu_model;
    const struct sb_host_evidence *newest;
    const struct sb_case_evidence **cases;
    struct sb_past *pasts; /* one for each case */
    size_t case_count;
};

/* A failure, a stop, or the skip of a required case. A host's own stands for the cases it cost. */
struct sb_failure {
    const char *host;
    const char *subject; /* the case's id, "(host)" or "(campaign)" */
    enum sb_status status;
    const char *reason;
    const struct sb_case_evidence *result; /* or NULL; its `worst` is the trial that is meant */
    const char *finding; /* set for a try that its host lost, to be shown in place of the status */
    size_t more_rounds;  /* of the same case, that ended in the same way on this host */
};

/* The status's name, or the finding. */
const char *sb_failure_name(const struct sb_failure *failure);

/* The finding against its host in a case that is `lost`. */
struct sb_failure sb_failure_of_host(const char *host, const struct sb_case_evidence *result,
                                     struct sb_arena *arena);

/* An unfinished try of a case, before the one that counts. */
struct sb_earlier_try {
    const char *host, *subject, *account;
    const char *folder; /* in its archive */
};

/* One host's or one GPU's figure among its peers. */
struct sb_peer {
    const struct sb_report_host *host;
    const char *label; /* the host's, and the device if there is one */
    const struct sb_case_evidence *result;
    const struct sb_figure *figure;
    bool outlier;
    size_t slow_repetitions; /* far on the worse side, though its median is normal */
};

/* The same figure on devices of one model. There may be just one. */
struct sb_peer_group {
    const char *model, *case_id, *metric, *unit;
    const char *coordinate; /* without the device */
    bool higher_is_better;
    bool judged;              /* the peers are not all one device */
    double median, low, high; /* outside these two, a peer is an outlier */
    struct sb_peer *peers;
    size_t peer_count, outlier_count;
    /* From platforms/. Without a floor, `floor` is NaN and the rest is zero. */
    double floor;
    const char *floor_basis; /* "measured" or "datasheet" */
    const char *floor_source;
    size_t below_floor_count;
};

enum sb_anomaly_kind {
    SB_ANOMALY_OUTLIER, /* and perhaps below its floor too */
    SB_ANOMALY_BELOW_FLOOR,
    /* From here on, its group and its peer have only names, and are not among the report's. */
    SB_ANOMALY_GAP,
    /* These are of a case on groups of hosts, and their reason is a whole sentence. */
    SB_ANOMALY_BLAMED,
    SB_ANOMALY_BAD_LINK,
    SB_ANOMALY_UNCLEAR,
};

extern const char *const sb_anomaly_kind_names[];

struct sb_anomaly {
    const struct sb_peer_group *group;
    const struct sb_peer *peer;
    const char *reason; /* "1012 GB/s is 0.33x the median of 16, 3044 GB/s" */
    enum sb_anomaly_kind kind;
};

/* All rounds of a case that runs on groups of hosts. With `latest`, those of all archives. */
struct sb_group_case {
    const char *id;
    struct sb_blame blame;
    struct sb_group_host {
        const struct sb_report_host *host;
        const char *name;                    /* as --hosts takes it */
        const struct sb_case_evidence *last; /* of its rounds */
        bool has_moved_on; /* it has since run the case in a group of all that has another size */
    } * hosts;             /* as `blame` numbers them */
    const struct sb_case_evidence ***results; /* by group, and then by member */
    struct sb_group_norms norms;
};

/* A fact in which a host or GPU differs from most of its model. */
struct sb_inventory_difference {
    const struct sb_report_host *host;
    const char *label, *model, *fact, *value;
    const char *usual; /* the most common value */
    size_t usual_count, total;
    bool grave; /* it counts against the verdict, as an anomaly does */
};

/* From the worst on. */
enum sb_node_verdict {
    SB_NODE_FAILED,
    SB_NODE_UNTESTED,
    SB_NODE_PASSED,
};
extern const char *const sb_node_verdict_names[];

struct sb_node_reason {
    enum sb_node_verdict verdict;
    const char *kind; /* the same for hosts that have the same trouble */
    const char *text;
};

/* A machine, under the name that Slurm or ssh knows. Several of the report's hosts may be one. */
struct sb_node {
    const char *name;
    enum sb_node_verdict verdict;
    struct sb_node_reason *reasons; /* the gravest first */
    size_t reason_count;
};

enum sb_report_verdict {
    SB_REPORT_PASSED,
    SB_REPORT_UNDECIDED, /* nothing failed, but the comparison leaves a regression open */
    SB_REPORT_ANOMALOUS, /* every case passed, but there are anomalies */
    SB_REPORT_INTERRUPTED,
    SB_REPORT_FAILED,
};
/* "passed" and so on. */
extern const char *const sb_report_verdict_names[];

struct sb_report_options {
    bool latest;
    double outlier_threshold_percent;
};
extern const struct sb_key sb_report_keys[];

/* Zero is empty. It points into the evidence. */
struct sb_report {
    const struct sb_evidence **archives; /* oldest first */
    size_t archive_count;
    struct sb_report_options options;

    enum sb_report_verdict verdict;
    const char *headline;  /* "Failed: 2 cases failed, 1 outlier (14 recorded, 1 skipped)" */
    struct sb_tally tally; /* of the results that count */
    /* What a reader must know to read the verdict rightly, such as that the campaign was filtered.
     */
    struct sb_strings caveats;

    struct sb_node *nodes; /* those that failed, those that are untested, and then the rest */
    size_t node_count, unpassed_count;
    struct sb_report_host *hosts;
    size_t host_count;
    size_t **host_numbers; /* by archive and its host: the place among `hosts` */
    struct sb_failure *failures;
    size_t failure_count;
    struct sb_failure *replaced; /* failures that `latest` set aside for a newer result */
    size_t replaced_count;
    struct sb_earlier_try *tries;
    size_t try_count;
    size_t redefined_count; /* results of any status that a run of a changed case replaced */
    struct sb_peer_group *groups;
    size_t group_count;
    struct sb_group_case *group_cases;
    size_t group_case_count;
    struct sb_anomaly *anomalies; /* the gaps, the furthest off first, then those of group cases */
    size_t anomaly_count, gap_count;
    struct sb_inventory_difference *differences;
    size_t difference_count, grave_difference_count;

    struct sb_comparison *comparison;   /* or NULL */
    const struct sb_evidence *baseline; /* NULL unless the comparison has one */
    struct sb_arena arena;
};

void sb_report_build(struct sb_report *report, const struct sb_evidence *archives, size_t count,
                     const struct sb_report_options *options);

/* Judges the newest archive against `baseline`, or within itself if that is NULL. A comparison
 * that fails makes the verdict `failed`. */
bool sb_report_compare(struct sb_report *report, const struct sb_evidence *baseline,
                       const struct sb_comparison_options *options, struct sb_error *error);
void sb_report_release(struct sb_report *report);

/* Adds an anomaly of a kind that has no peers. `figure` need only have its names. */
void sb_report_add_finding(struct sb_report *report, enum sb_anomaly_kind kind,
                           const struct sb_report_host *host, const struct sb_case_evidence *result,
                           struct sb_figure figure, const char *reason);

/* Whether it keeps a campaign from passing. */
bool sb_trial_is_bad(const struct sb_repetition *trial);

#endif
