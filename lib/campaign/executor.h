/* Takes one case to its record in the journal. Whatever becomes of the case is a status; an error
 * means that the archive could not be written. */
#ifndef SB_CAMPAIGN_EXECUTOR_H
#define SB_CAMPAIGN_EXECUTOR_H

#include "campaign/observer.h"

struct sb_executor {
    const struct sb_archive *archive;
    const struct sb_preflight *preflight; /* of the case's host */
    const struct sb_observer *observer;
    /* Set once a record was written without waiting for the disk. That is done only for those that
     * a resume would write again anyway. */
    bool unflushed;
};

bool sb_executor_run(struct sb_executor *executor, const struct sb_entry *entry,
                     enum sb_status *status, struct sb_error *error);

/* Records a case that its host did not deliver, unless the manifest skips it anyway. `status` is
 * NOT_RUN, FAIL_PREFLIGHT or FAIL_TRANSPORT. With `keep_files`, what its folder holds stays. */
bool sb_executor_forgo(struct sb_executor *executor, const struct sb_entry *entry,
                       enum sb_status *status, const char *reason, bool keep_files,
                       struct sb_error *error);

/* Adds the reason for NOT_RUN. */
void sb_executor_explain_stop(struct sb_text *reason);

#endif
