#include "soak/heaps/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    NO_WAIT = MSG_DONTWAIT | MSG_NOSIGNAL,
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool sb_memory_access_start(struct sb_memory_access *access, struct sb_error *error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot open a pipe");
    *access = (struct sb_memory_access){pair[0], pair[1]};
    return true;
}

void sb_memory_access_release(struct sb_memory_access *access)
{
    if (access->supervisor) {
        close(access->sampler);
        close(access->supervisor);
    }
    *access = (struct sb_memory_access){0};
}

static int open_memory(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int sb_memory_access_open(const struct sb_memory_access *access, pid_t pid)
{
    int memory = open_memory(pid);
    if (memory < 0 && (errno == EACCES || errno == EPERM))
        send(access->sampler, &pid, sizeof pid, NO_WAIT);
    return memory;
}

bool sb_memory_access_receive(const struct sb_memory_access *access, pid_t *pid, int *memory)
{
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){pid, sizeof *pid},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(access->sampler, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != sizeof *pid)
        return false;
    *memory = -1;
    if (message.msg_controllen >= CMSG_LEN(sizeof *memory))
        memcpy(memory, CMSG_DATA(&control.header), sizeof *memory);
    return true;
}

void sb_memory_access_serve(const struct sb_memory_access *access)
{
    pid_t pid;
    while (access->supervisor &&
           recv(access->supervisor, &pid, sizeof pid, MSG_DONTWAIT) == sizeof pid) {
        int memory = open_memory(pid);
        union control control = {.room = {0}};
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof memory), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &memory, sizeof memory);
        struct msghdr message = {.msg_iov = &(struct iovec){&pid, sizeof pid},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = memory >= 0 ? sizeof control : 0};
        sendmsg(access->supervisor, &message, NO_WAIT);
        if (memory >= 0)
            close(memory);
    }
}
