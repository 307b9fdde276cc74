/* A case's `server` as one of its steps: its port, the wait for it, and its part in the verdict. */
#ifndef SB_CAMPAIGN_SERVER_STEP_H
#define SB_CAMPAIGN_SERVER_STEP_H

#include "campaign/case_run.h"

/* {port}, or 0 without a server or a group. It is a new one, since a port that was just closed may
 * not be free again at once, unless one was kept. */
bool sb_server_step_choose_port(const struct sb_resolved *shown, unsigned *port,
                                struct sb_error *error);

/* Before a setup, which may write it down: keeps the port for as long as {scratch} lasts. */
bool sb_server_step_keep_port(const struct sb_resolved *real, struct sb_error *error);

/* Starts it and waits until it is ready, or fails the case. Does nothing once a step has failed. */
bool sb_server_step_start(struct sb_case_run *run, struct sb_error *error);

/* After a run, once the server was stopped. */
void sb_server_step_judge(struct sb_case_run *run);

#endif
