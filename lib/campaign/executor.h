/* Takes one case to its record in the journal. Whatever becomes of the case is a status; an error
 * is simbench's own trouble, such as a full disk, and leaves the case for a resume. The case's
 * folder must hold nothing but its attempts: see campaign/retire.h. */
#ifndef SB_CAMPAIGN_EXECUTOR_H
#define SB_CAMPAIGN_EXECUTOR_H

#include "campaign/flight.h"
#include "campaign/observer.h"
#include "campaign/programs.h"
#include "campaign/unmet.h"
#include "device/nvml/gpu.h"

struct sb_executor {
    const struct sb_archive *archive;
    const struct sb_preflight *preflight; /* of the case's host */
    const struct sb_observer *observer;
    /* Set once a record was written without waiting for the disk. That is done only for those that
     * a resume would write again anyway. */
    bool unflushed;
    bool driver_has_hung;       /* of the GPUs, so that later cases wait less for it */
    enum sb_answer checks_host; /* whether a case of the platform checks its whole host */
    struct sb_flight flight;
    struct sb_program_cache programs;
    struct sb_dictionary set_up, warmed_up; /* the ids of the cases for which this has been done */
    struct sb_unmet unmet;
};

bool sb_executor_run(struct sb_executor *executor, const struct sb_entry *entry,
                     enum sb_status *status, struct sb_error *error);

/* Records a case that its host did not deliver, unless the manifest skips it anyway. `status` is
 * NOT_RUN, FAIL_PREFLIGHT or FAIL_TRANSPORT. `try` is NULL, or what is known of one that the host
 * began; its files may be in the folder. */
bool sb_executor_forgo(struct sb_executor *executor, const struct sb_entry *entry,
                       enum sb_status *status, const char *reason, const cJSON *try,
                       struct sb_error *error);

/* Runs the teardown that the case is still owed, if any, when its last repetition has not. */
bool sb_executor_tidy(struct sb_executor *executor, const struct sb_entry *entry,
                      struct sb_error *error);

void sb_executor_release(struct sb_executor *executor);

/* Adds the reason for NOT_RUN. */
void sb_executor_explain_stop(struct sb_text *reason);

#endif
