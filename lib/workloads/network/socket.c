#include "workloads/network/socket.h"

#include <errno.h>
#include <ifaddrs.h>
#include <math.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "core/clock.h"

bool sb_addresses_resolve(const char *host, struct sb_addresses *addresses, struct sb_error *error)
{
    struct addrinfo *found = NULL;
    int cause = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (cause)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "cannot find the address of '%s': %s",
                       sb_excerpt(host).text, gai_strerror(cause));
    *addresses = (struct sb_addresses){0};
    for (const struct addrinfo *at = found; at && addresses->count < SB_COUNT(addresses->items);
         at = at->ai_next)
        memcpy(&addresses->items[addresses->count++], at->ai_addr, at->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool sb_addresses_of_interface(const char *interface, struct sb_addresses *addresses,
                               struct sb_error *error)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot list the network interfaces");
    *addresses = (struct sb_addresses){.interface = interface};
    const char *lack = "does not exist";
    for (const struct ifaddrs *at = all; at && !addresses->count; at = at->ifa_next) {
        if (strcmp(at->ifa_name, interface) != 0)
            continue;
        int family = at->ifa_addr && at->ifa_flags & IFF_UP ? at->ifa_addr->sa_family : AF_UNSPEC;
        lack = at->ifa_flags & IFF_UP ? "has no address" : "is down";
        /* IPv4 is listed first. The scope of an IPv6 address would mean nothing to another host. */
        if (family == AF_INET || family == AF_INET6)
            memcpy(&addresses->items[addresses->count++], at->ifa_addr,
                   family == AF_INET ? sizeof(struct sockaddr_in)
                                     : offsetof(struct sockaddr_in6, sin6_scope_id));
    }
    freeifaddrs(all);
    return addresses->count || SB_FAIL(error, SB_ERROR_SYSTEM, "the interface '%s' %s",
                                       sb_excerpt(interface).text, lack);
}

bool sb_address_is_loopback(const union sb_address *address)
{
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

struct sb_socket_addresses sb_socket_addresses(int fd)
{
    struct sb_socket_addresses ends = {0};
    (void)getsockname(fd, &ends.near.any, &(socklen_t){sizeof ends.near});
    (void)getpeername(fd, &ends.far.any, &(socklen_t){sizeof ends.far});
    ends.on_one_host = sb_address_is_loopback(&ends.far) ||
                       (ends.far.any.sa_family == AF_INET
                            ? ends.near.v4.sin_addr.s_addr == ends.far.v4.sin_addr.s_addr
                            : IN6_ARE_ADDR_EQUAL(&ends.near.v6.sin6_addr, &ends.far.v6.sin6_addr));
    return ends;
}

static union sb_address with_port(union sb_address address, unsigned port)
{
    *(address.any.sa_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) =
        htons((uint16_t)port);
    return address;
}

static void set_option(int fd, int level, int name, int value)
{
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

/* A socket that a listener accepts inherits its options. */
static int open_socket(const union sb_address *address, const char *interface)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (address->any.sa_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    /* Before Linux 5.7 this takes privileges, and without them the routes decide. */
    if (interface)
        (void)setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, interface, (socklen_t)strlen(interface));
    return fd;
}

int sb_socket_listen(const struct sb_addresses *addresses, unsigned port, struct sb_error *error)
{
    for (size_t i = 0; i < addresses->count; i++) {
        const union sb_address address = with_port(addresses->items[i], port);
        int fd = open_socket(&address, addresses->interface);
        if (fd >= 0 && bind(fd, &address.any, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
            return fd;
        sb_socket_close(&fd);
        if (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL)
            break;
    }
    sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot listen on port %u", port);
    return -1;
}

int sb_socket_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

bool sb_socket_wait(struct pollfd *events, size_t count, double deadline_s)
{
    for (;;) {
        double left_s = fmax(0, deadline_s - sb_clock_now_s());
        int ready = poll(events, count, (int)ceil(1e3 * fmin(left_s, 60)));
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready > 0;
        if (sb_clock_now_s() >= deadline_s) {
            errno = ETIMEDOUT;
            return false;
        }
    }
}

static bool wait_for(int fd, short event, double deadline_s)
{
    return sb_socket_wait(&(struct pollfd){fd, event, 0}, 1, deadline_s);
}

int sb_socket_connect(const struct sb_addresses *addresses, size_t index, unsigned port,
                      double deadline_s)
{
    const union sb_address target = with_port(addresses->items[index], port);
    int fd = open_socket(&target, addresses->interface), cause = 0;
    if (fd >= 0 && (connect(fd, &target.any, sizeof target) == 0 || errno == EINPROGRESS) &&
        wait_for(fd, POLLOUT, deadline_s) &&
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) == 0) {
        if (!cause)
            return fd;
        errno = cause;
    }
    sb_socket_close(&fd);
    return -1;
}

bool sb_socket_send(int fd, const void *bytes, size_t size, double deadline_s)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN || !wait_for(fd, POLLOUT, deadline_s))
            return false;
    }
    return true;
}

bool sb_socket_receive(int fd, void *bytes, size_t size, double deadline_s)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(fd, (char *)bytes + done, size - done, 0);
        if (got == 0)
            errno = ECONNRESET;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EAGAIN || !wait_for(fd, POLLIN, deadline_s))
            return false;
    }
    return true;
}

void sb_socket_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}
