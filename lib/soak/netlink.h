/* What a soak asks the kernel over netlink: the host's sockets, and its forks and exits. */
#ifndef SB_SOAK_NETLINK_H
#define SB_SOAK_NETLINK_H

#include <linux/cn_proc.h>
#include <linux/netlink.h>
#include <stdbool.h>
#include <stdint.h>

/* Visits the sockets of a family, AF_INET or AF_INET6 for TCP or AF_UNIX, whose states are among
 * those bits. `extras` are the bits of the attributes wanted. Returns whether the list was whole.
 */
bool sb_netlink_each_socket(uint8_t family, uint32_t states, uint8_t extras,
                            void (*visit)(const struct nlmsghdr *reply, void *context),
                            void *context);

/* The kernel's numbers, which older headers hide in a struct. */
enum sb_netlink_event {
    SB_NETLINK_FORKS = 1,
    SB_NETLINK_FAILED_EXITS = INT32_MIN, /* those with a status other than 0 */
};

/* Returns a descriptor, or -1 where the kernel does not tell, as in a container. */
int sb_netlink_events_open(enum sb_netlink_event kind);
/* Does not wait. After a false, errno is ENOBUFS if events were lost. */
bool sb_netlink_events_next(int fd, struct proc_event *event);
void sb_netlink_events_close(int fd);

#endif
