/* The CPUs of a host are rarely equally fast at one moment, least of all in a virtual machine. So
 * commands that use one CPU at a time are kept on the same one. A pair runs freely now and then, to
 * see that they still would, and to let the kernel choose the CPU. */
#ifndef SB_COMPARE_AB_PINNING_H
#define SB_COMPARE_AB_PINNING_H

#include <sched.h>

#include "base/process.h"

/* Zero is free. */
struct sb_pinning {
    cpu_set_t allowed;
    unsigned pairs_left; /* on this CPU */
    bool is_unfit;       /* the current pair */
    bool is_parallel;    /* a command has ever been */
};

/* Whether the command's first thread did the work. */
bool sb_ran_alone(const struct sb_process_result *result);

void sb_pinning_note_run(struct sb_pinning *pinning, const struct sb_process_result *result);

/* Sets the CPUs of this process, and so of the next pair. */
void sb_pinning_end_pair(struct sb_pinning *pinning);

#endif
