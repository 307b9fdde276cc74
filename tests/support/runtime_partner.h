/* A second process, for the tests of what the runtime shares between two. */
#ifndef SB_TESTS_RUNTIME_PARTNER_H
#define SB_TESTS_RUNTIME_PARTNER_H

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/runtime_rig.h"

struct tickets {
    struct simrt_ticket buffer, event;
};

struct partner {
    pid_t pid;
    int channel; /* a socket, whose other end the partner has */
};

/* CUDA does not survive a fork, so this comes before any engine. */
static inline struct partner start_partner(void (*act)(int channel))
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t pid = check_fork();
    close(ends[pid ? 1 : 0]);
    if (pid)
        return (struct partner){pid, ends[0]};
    act(ends[1]);
    exit(EXIT_SUCCESS);
}

/* Hangs up first. */
static inline bool partner_ends_well(struct partner partner)
{
    int status = 0;
    close(partner.channel);
    return waitpid(partner.pid, &status, 0) == partner.pid && status == 0;
}

#endif
