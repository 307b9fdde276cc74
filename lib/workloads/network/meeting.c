#include "workloads/network/meeting.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/group_variables.h"
#include "base/units.h"
#include "core/clock.h"
#include "host/sysfs.h"
#include "workloads/network/handshake.h"

#define LOOKUP_RETRY_S 0.5

static bool read_text(const char *name, const char **text, struct sb_error *error)
{
    *text = getenv(name);
    return (*text && **text) || SB_FAIL(error, SB_ERROR_INPUT, "%s is set, but %s is not",
                                        SB_GROUP_HOSTS_VARIABLE, name);
}

static bool read_integer(const char *name, int64_t min, int64_t max, int64_t *value,
                         struct sb_error *error)
{
    const char *text = NULL;
    if (!read_text(name, &text, error))
        return false;
    return (sb_parse_integer(text, value, error) && *value >= min && *value <= max) ||
           SB_FAIL(error, SB_ERROR_INPUT, "%s must be %" PRId64 "..%" PRId64 ", got '%s'", name,
                   min, max, sb_excerpt(text).text);
}

bool sb_meeting_read(struct sb_meeting *meeting, struct sb_error *error)
{
    *meeting = (struct sb_meeting){0};
    const char *hosts = getenv(SB_GROUP_HOSTS_VARIABLE);
    if (!hosts || !*hosts)
        return true;
    meeting->hosts = sb_sysfs_split(hosts, ",", &meeting->arena);
    if (!meeting->hosts.count)
        return SB_FAIL(error, SB_ERROR_INPUT, "%s names no host", SB_GROUP_HOSTS_VARIABLE);
    int64_t rank = 0, port = 0;
    if (!read_integer(SB_GROUP_RANK_VARIABLE, 0, (int64_t)meeting->hosts.count - 1, &rank, error) ||
        !read_integer(SB_GROUP_PORT_VARIABLE, 1, UINT16_MAX, &port, error))
        return false;
    meeting->rank = (size_t)rank;
    meeting->port = (unsigned)port;
    return read_text(SB_GROUP_KEY_VARIABLE, &meeting->key, error);
}

/* Leaves the first host's addresses. Its name alone proves nothing: Debian maps it to 127.0.1.1. */
static bool all_are_loopback(const struct sb_strings *hosts, struct sb_addresses *addresses)
{
    struct sb_error unknown;
    for (size_t rank = hosts->count; rank--;)
        if (!sb_addresses_resolve(hosts->items[rank], addresses, &unknown) ||
            !sb_address_is_loopback(&addresses->items[0]))
            return false;
    return true;
}

static bool name_missing(struct sb_meeting *meeting, double timeout_s, struct sb_error *error)
{
    struct sb_text missing = {0};
    for (size_t rank = 1; rank < meeting->hosts.count; rank++)
        if (meeting->sockets[rank] < 0) {
            sb_text_separate(&missing, ", ");
            sb_text_printf(&missing, "%s (rank %zu)", sb_excerpt(meeting->hosts.items[rank]).text,
                           rank);
        }
    return SB_FAIL(error, SB_ERROR_SYSTEM, "no call came to port %u within %s from %s",
                   meeting->port, sb_format_duration(timeout_s).text,
                   sb_text_finish(&missing, &meeting->arena));
}

static bool await_others(struct sb_meeting *meeting, double timeout_s, struct sb_error *error)
{
    double deadline_s = sb_clock_now_s() + timeout_s;
    struct sb_addresses addresses;
    if (!all_are_loopback(&meeting->hosts, &addresses))
        addresses = (struct sb_addresses){
            {{.v6 = {.sin6_family = AF_INET6}}, {.v4 = {.sin_family = AF_INET}}}, .count = 2};
    int listener = sb_socket_listen(&addresses, meeting->port, error);
    if (listener < 0)
        return false;
    bool ok = sb_handshake_admit(listener, meeting->key, meeting->sockets + 1,
                                 meeting->hosts.count - 1, deadline_s);
    sb_socket_close(&listener);
    if (!ok && errno == ETIMEDOUT)
        return name_missing(meeting, timeout_s, error);
    return ok ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot take calls on port %u", meeting->port);
}

static bool call_first(struct sb_meeting *meeting, double timeout_s, struct sb_error *error)
{
    double deadline_s = sb_clock_now_s() + timeout_s;
    struct sb_addresses addresses;
    while (!sb_addresses_resolve(meeting->hosts.items[0], &addresses, error)) {
        if (sb_clock_now_s() + LOOKUP_RETRY_S > deadline_s)
            return false;
        sb_clock_sleep(LOOKUP_RETRY_S);
    }
    meeting->sockets[0] =
        sb_handshake_call(&addresses, meeting->port, meeting->key, meeting->rank - 1, deadline_s);
    return meeting->sockets[0] >= 0 ||
           SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "%s (rank 0) did not answer on port %u within %s",
                         sb_excerpt(meeting->hosts.items[0]).text, meeting->port,
                         sb_format_duration(timeout_s).text);
}

bool sb_meeting_open(struct sb_meeting *meeting, double timeout_s, struct sb_error *error)
{
    meeting->sockets = sb_arena_alloc(&meeting->arena, meeting->hosts.count, sizeof(int));
    for (size_t rank = 0; rank < meeting->hosts.count; rank++)
        meeting->sockets[rank] = -1;
    return meeting->hosts.count < 2 ||
           (meeting->rank ? call_first : await_others)(meeting, timeout_s, error);
}

bool sb_meeting_fail(const struct sb_meeting *meeting, size_t rank, double timeout_s,
                     struct sb_error *error)
{
    const struct sb_excerpt host = sb_excerpt(meeting->hosts.items[rank]);
    if (errno == ETIMEDOUT)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "%s (rank %zu) has not responded for %s", host.text,
                       rank, sb_format_duration(timeout_s).text);
    if (errno == ECONNRESET || errno == EPIPE)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "%s (rank %zu) closed the connection", host.text,
                       rank);
    return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "the connection to %s (rank %zu) failed",
                         host.text, rank);
}

bool sb_meeting_send(const struct sb_meeting *meeting, size_t rank, const void *bytes, size_t size,
                     double timeout_s, struct sb_error *error)
{
    return sb_socket_send(meeting->sockets[rank], bytes, size, sb_clock_now_s() + timeout_s) ||
           sb_meeting_fail(meeting, rank, timeout_s, error);
}

bool sb_meeting_receive(const struct sb_meeting *meeting, size_t rank, void *bytes, size_t size,
                        double timeout_s, struct sb_error *error)
{
    return sb_socket_receive(meeting->sockets[rank], bytes, size, sb_clock_now_s() + timeout_s) ||
           sb_meeting_fail(meeting, rank, timeout_s, error);
}

void sb_meeting_release(struct sb_meeting *meeting)
{
    for (size_t rank = 0; meeting->sockets && rank < meeting->hosts.count; rank++)
        sb_socket_close(&meeting->sockets[rank]);
    sb_arena_release(&meeting->arena);
    *meeting = (struct sb_meeting){0};
}
