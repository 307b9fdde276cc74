/* Requests to stop: SIGINT, SIGTERM and SIGHUP. */
#ifndef SB_BASE_SIGNALS_H
#define SB_BASE_SIGNALS_H

#include "core/error.h"

/* From now on those signals are only noted, and SIGPIPE and SIGXFSZ become failed writes. SIGHUP
 * stays ignored under nohup. A further SIGINT, 5 s after the first request, ends the process. */
void sb_signals_catch(void);

/* The first such signal that arrived, or 0. */
int sb_signals_stop_request(void);

/* How often the process was continued, as after Ctrl-Z. */
int sb_signals_continuations(void);

/* Fails if a signal has asked to stop. */
bool sb_signals_may_go_on(struct sb_error *error);

#endif
