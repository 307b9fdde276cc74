/* How simbench exits, and so how a built-in workload's exit is read. */
#ifndef SB_BASE_EXIT_STATUS_H
#define SB_BASE_EXIT_STATUS_H

enum sb_exit {
    SB_EXIT_OK = 0,
    SB_EXIT_VERDICT = 1,
    SB_EXIT_USAGE = 2,
    SB_EXIT_SYSTEM = 3,
    SB_EXIT_UNSUPPORTED = 77,
    SB_EXIT_TIMEOUT = 124, /* of the `timeout` command */
    SB_EXIT_SIGNAL = 128,  /* plus the signal's number, as from a shell or a JVM */
};

#endif
