/* A host's side of a case that it runs with others: where it waits for them, and what their fate
 * means for its own record. Each call does nothing for any other case. Where one ends the try, it
 * gives the status and the reason. */
#ifndef SB_CAMPAIGN_JOINT_H
#define SB_CAMPAIGN_JOINT_H

#include "campaign/case_run.h"

/* Waits until all have come to the case, and sets `port` to the group's. Returns whether to go on.
 */
bool sb_joint_gather(struct sb_case_run *run, unsigned *port);

/* Waits until the group's servers are ready. */
void sb_joint_await_servers(struct sb_case_run *run);

/* Waits for the moment at which all start the command. */
void sb_joint_await_start(struct sb_case_run *run);
void sb_joint_note_start(struct sb_case_run *run);

/* False if a process is to be ended, because the group's try is over. */
bool sb_joint_goes_on(struct sb_case_run *run);

/* In place of a command: waits until the group's first has ended its own, or the server fails. */
void sb_joint_stand_by(struct sb_case_run *run);

/* Once the try is judged. A failure stands only if the others turn out to be alive. Unless all went
 * well, this ends the launcher's ranks on this host. */
void sb_joint_end(struct sb_case_run *run);

/* Before the record. A resume runs again whatever has no final one, so no host's pass may be final
 * before the record of the group's first is, nor a skip before that of the host which caused it. */
void sb_joint_await_record(struct sb_case_run *run);

/* Gives a status that follows from what became of another host, or NULL for none in particular. */
void sb_joint_settle(struct sb_case_run *run, enum sb_status status, const char *culprit,
                     const char *reason);

#endif
