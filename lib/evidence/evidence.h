/* What a verified archive says, gathered by host, case and figure. Whatever judges or shows results
 * starts from here. It takes a workload, a plan and a verdict as the archive has them, never as
 * this build would make them. Texts come from users: escape them for the format at hand. */
#ifndef SB_EVIDENCE_EVIDENCE_H
#define SB_EVIDENCE_EVIDENCE_H

#include "archive/attempts.h"
#include "archive/tally.h"
#include "evidence/figure.h"
#include "evidence/workload.h"
#include "host/host_state.h"
#include "manifest/group.h"

/* A health check that failed around a case. */
struct sb_hardware_fault {
    const char *check, *device;
    const char *text; /* with the device, and what to do */
    bool only_leaves_untested;
};

/* One repetition of a case. sb_evidence_record with its entry gives the rest, and its folder. */
struct sb_repetition {
    const struct sb_entry *entry;
    enum sb_status status;
    const char *reason; /* "" for none */
    bool is_settled;    /* its status follows from what became of another host */
    double duration_s;  /* NaN if it did not run */
    double cpu_s;       /* the same */
    struct sb_host_state host_state;
    double rules; /* that judged it */
    struct sb_strings warnings;
    struct sb_hardware_fault *faults;
    size_t fault_count;
    struct sb_attempts attempts;
};

struct sb_case_evidence {
    const struct sb_host_evidence *host;
    const char *id;
    const char *case_id;   /* the same without the round */
    struct sb_group group; /* the hosts that ran it with each other; the first has the figures */
    const struct sb_case *definition;
    const struct sb_stored_workload *workload; /* NULL for a command */
    /* Those that may rightly move a figure and are not at a default, as "key=value" joined by ";".
     */
    const char *params;
    bool has_changed_params;
    struct sb_repetition *trials; /* by repetition, at least one */
    size_t trial_count;
    /* The first that failed; else the first that was stopped, or skipped; else the first. */
    const struct sb_repetition *worst;
    const struct sb_repetition *lost; /* the first with a finding against its host, or NULL */
    /* By the controller's clock: when its last trial ran, or else when the campaign ended. */
    const char *ran_at;
    struct sb_figure *figures; /* in the order of their first appearance */
    size_t figure_count;
    /* A command's time and memory, which stand in where it has no figure. Of each recorded trial,
     * unless the case is a soak or has a `measure`. */
    struct sb_figure *timings;
    size_t timing_count;
    double rss_floor_bytes; /* a max_rss up to this may be simbench's own */
};

struct sb_host_evidence {
    const struct sb_evidence *evidence;
    const struct sb_host *host;
    const char *name;
    struct sb_machine machine;
    /* FAIL_PREFLIGHT, FAIL_TRANSPORT, NOT_RUN for a host that was never reached, or RECORDED. */
    enum sb_status status;
    const char *reason;      /* "" for none */
    bool has_wrong_hardware; /* a preflight can also fail for the software, which is no fault */
    struct sb_case_evidence *cases; /* in the plan's order */
    size_t case_count;
};

/* Zero is empty. It points into the archive and to itself, so it must not move. */
struct sb_evidence {
    const char *name; /* for the user: a path or URL */
    const struct sb_archive *archive;
    const struct sb_tally *tally;
    const char *started_at, *finished_at; /* UTC, in a form that sorts */
    struct sb_host_evidence *hosts;
    size_t host_count;
    struct sb_arena arena;
};

/* The archive is verified. Release the evidence either way. */
bool sb_evidence_read(struct sb_evidence *evidence, const char *name,
                      const struct sb_archive *archive, const struct sb_tally *tally,
                      struct sb_error *error);
void sb_evidence_release(struct sb_evidence *evidence);

/* Writes `params` again for archives that are read together: where their builds differ in a
 * default, it is no longer left out. */
void sb_evidence_describe_params(struct sb_evidence *archives, size_t count);

/* A record without the secrets that an earlier build left in it. Release it either way. */
bool sb_evidence_record(struct sb_record *record, const struct sb_archive *archive,
                        const struct sb_entry *entry, struct sb_error *error);

/* What the case is compared by: its figures, or without any, its timings. Sets `count`. */
const struct sb_figure *sb_case_compared_figures(const struct sb_case_evidence *result,
                                                 size_t *count);

static inline bool sb_case_has_partners(const struct sb_case_evidence *result)
{
    return result->group.count > 1;
}

/* How many of its repetitions have that status. */
size_t sb_case_count_status(const struct sb_case_evidence *result, enum sb_status status);

/* How much it has to show: 0 if no repetition was measured, and else 1 and its figures. */
size_t sb_case_yield(const struct sb_case_evidence *result);

#endif
