#include "host/ports.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_TRIES = 100,
};

static bool find_free_of_tcp(unsigned *port, struct sb_error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = (fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 &&
               getsockname(fd, (struct sockaddr *)&address, &length) == 0) ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot find a free port");
    if (fd >= 0)
        close(fd);
    *port = ntohs(address.sin_port);
    return ok;
}

/* A line is "NUMBER: ADDRESS:PORT PEER:PORT STATE ...", in hexadecimal. */
static bool table_has(const char *path, unsigned port, unsigned state)
{
    FILE *table = fopen(path, "re");
    char line[512];
    bool found = false;
    if (!table) {
        sb_trouble_note(path);
        return false;
    }
    while (!found && fgets(line, sizeof line, table)) {
        char *at = strchr(line, ':');
        if (!at || !(at = strchr(at + 1, ':')) || strtoul(at + 1, &at, 16) != port ||
            !(at = strchr(at, ':')) || !(at = strchr(at, ' ')))
            continue;
        found = strtoul(at, NULL, 16) == state;
    }
    fclose(table);
    return found;
}

bool sb_port_serves_tcp(unsigned port)
{
    return table_has("/proc/net/tcp", port, TCP_LISTEN) ||
           table_has("/proc/net/tcp6", port, TCP_LISTEN);
}

bool sb_port_serves_udp(unsigned port)
{
    return table_has("/proc/net/udp", port, TCP_CLOSE) ||
           table_has("/proc/net/udp6", port, TCP_CLOSE);
}

bool sb_port_find_free(unsigned *port, struct sb_error *error)
{
    bool ok = find_free_of_tcp(port, error);
    for (int i = 0; ok && i < MOST_TRIES && sb_port_serves_udp(*port); i++)
        ok = find_free_of_tcp(port, error);
    return ok;
}
