#include "workloads/network/pair.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "bench/harness.h"
#include "core/clock.h"
#include "workloads/network/handshake.h"

/* Raise it when the messages or the payload change. It also tells another byte order. */
#define PROTOCOL 0x53424e01U
#define SLACK_S 1.0

struct message {
    uint32_t protocol;
    enum {
        START,
        READY,
        REPORT,
        DISMISSAL
    } kind;
    struct sb_network_settings settings; /* of START */
    union sb_address address;            /* of START: the first host's, on the interface */
    struct sb_network_count count;       /* of REPORT */
    bool is_wrong;                       /* the data was; any other failure ends the run */
    char failure[400];
};

/* One host's part in one measurement. */
struct side {
    const struct sb_meeting *meeting;
    struct sb_network_settings settings;
    int sockets[2 * SB_NETWORK_MOST_STREAMS];
    size_t socket_count;
    struct sb_network_traffic traffic;
};

static struct sb_excerpt name_of(const struct sb_meeting *meeting, size_t rank)
{
    return sb_excerpt(meeting->hosts.items[rank]);
}

static bool tell(const struct sb_meeting *meeting, struct message *message, struct sb_error *error)
{
    message->protocol = PROTOCOL;
    return sb_meeting_send(meeting, !meeting->rank, message, sizeof *message, SLACK_S, error);
}

static bool hear(const struct sb_meeting *meeting, double timeout_s, struct message *message,
                 struct sb_error *error)
{
    size_t other = !meeting->rank, head = sizeof message->protocol;
    if (!sb_meeting_receive(meeting, other, message, head, timeout_s, error))
        return false;
    if (message->protocol != PROTOCOL)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "%s runs a simbench that does not fit this one",
                       name_of(meeting, other).text);
    if (!sb_meeting_receive(meeting, other, (char *)message + head, sizeof *message - head,
                            timeout_s, error))
        return false;
    message->failure[sizeof message->failure - 1] = '\0';
    message->settings.interface[IF_NAMESIZE - 1] = '\0';
    return true;
}

/* The longest that the other host may take over a measurement. */
static double patience_s(const struct sb_network_times *times)
{
    return times->warm_up_s + times->duration_s + times->timeout_s + SLACK_S;
}

static void note_failure(struct message *message, const struct sb_error *error)
{
    message->is_wrong = error->kind == SB_ERROR_EVIDENCE;
    snprintf(message->failure, sizeof message->failure, "%.*s", (int)sizeof message->failure - 1,
             error->message);
}

static bool prepare(struct side *side, struct sb_error *error)
{
    const struct sb_network_settings *settings = &side->settings;
    if (settings->streams < 1 || settings->streams > SB_NETWORK_MOST_STREAMS)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "cannot run %u streams", settings->streams);
    side->socket_count =
        (size_t)settings->streams * (settings->direction == SB_NETWORK_BOTH ? 2 : 1);
    for (size_t i = 0; i < side->socket_count; i++)
        side->sockets[i] = -1;
    side->traffic.damages = getenv(SB_CORRUPT_VARIABLE) != NULL;
    return sb_payload_make(&side->traffic.payload, settings->seed, error);
}

static enum sb_network_role role_of(const struct side *side, size_t stream)
{
    enum sb_network_direction direction = side->settings.direction;
    bool leads = side->meeting->rank == 0;
    if (direction == SB_NETWORK_ROUND_TRIP)
        return leads ? SB_NETWORK_ASKER : SB_NETWORK_ECHO;
    bool first_sends = direction == SB_NETWORK_BOTH ? stream % 2 : direction == SB_NETWORK_SEND;
    return first_sends == leads ? SB_NETWORK_SENDER : SB_NETWORK_RECEIVER;
}

static bool start_streams(struct side *side, struct sb_error *error)
{
    for (size_t i = 0; i < side->socket_count; i++)
        if (!sb_network_traffic_add(&side->traffic, &side->sockets[i], role_of(side, i), error))
            return false;
    return true;
}

/* Fills the report, unless the link fails. */
static bool watch(struct side *side, struct message *report, struct sb_error *error)
{
    const struct sb_network_times *times = &side->settings.times;
    size_t other = !side->meeting->rank;
    struct sb_error wrong;
    if (!sb_network_traffic_watch(&side->traffic, times, &report->count))
        return errno == ETIMEDOUT ? SB_FAIL(error, SB_ERROR_SYSTEM, "no data came from %s for %s",
                                            name_of(side->meeting, other).text,
                                            sb_format_duration(times->timeout_s).text)
                                  : sb_meeting_fail(side->meeting, other, times->timeout_s, error);
    if (!sb_network_traffic_is_intact(&side->traffic, &wrong))
        note_failure(report, &wrong);
    return true;
}

static void release(struct side *side)
{
    sb_network_traffic_release(&side->traffic);
    for (size_t i = 0; i < side->socket_count; i++)
        sb_socket_close(&side->sockets[i]);
}

static bool hear_second(const struct side *side, struct message *message, struct sb_error *error)
{
    return hear(side->meeting, patience_s(&side->settings.times), message, error) &&
           (!*message->failure || message->is_wrong ||
            SB_FAIL(error, SB_ERROR_SYSTEM, "on %s: %s", name_of(side->meeting, 1).text,
                    sb_excerpt(message->failure).text));
}

static bool take_calls(struct side *side, struct sb_error *error)
{
    const struct sb_meeting *meeting = side->meeting;
    const struct sb_network_settings *settings = &side->settings;
    struct sb_addresses here = {{sb_socket_addresses(meeting->sockets[1]).near}, .count = 1};
    if (*settings->interface && !sb_addresses_of_interface(settings->interface, &here, error))
        return SB_FAIL_WITHIN(error, "on %s", name_of(meeting, 0).text);
    int listener = sb_socket_listen(&here, meeting->port, error);
    struct message message = {.kind = START, .settings = *settings, .address = here.items[0]};
    bool ok = listener >= 0 && tell(meeting, &message, error) && hear_second(side, &message, error);
    if (ok && !sb_handshake_admit(listener, meeting->key, side->sockets, side->socket_count,
                                  sb_clock_now_s() + settings->times.timeout_s))
        ok = SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "the streams from %s did not connect%s%s",
                           name_of(meeting, 1).text, *settings->interface ? " over " : "",
                           settings->interface);
    sb_socket_close(&listener);
    return ok;
}

static double percentile(const double *sorted, size_t count, double share)
{
    return sorted[(size_t)ceil(share * (double)count) - 1];
}

static void summarize_trips(const struct sb_network_traffic *traffic,
                            struct sb_network_outcome *outcome)
{
    outcome->trips = traffic->trip_count;
    outcome->median_s = sb_stats_median(traffic->trips_s, outcome->trips);
    outcome->p99_s = percentile(traffic->trips_s, outcome->trips, 0.99);
    outcome->p999_s = percentile(traffic->trips_s, outcome->trips, 0.999);
    outcome->longest_s = traffic->trips_s[outcome->trips - 1];
}

bool sb_network_lead(const struct sb_meeting *meeting, const struct sb_network_settings *settings,
                     struct sb_network_outcome *outcome, struct sb_error *error)
{
    struct side side = {meeting, .settings = *settings};
    struct message reports[2] = {{.kind = REPORT}};
    bool ok = prepare(&side, error) && take_calls(&side, error) && start_streams(&side, error) &&
              watch(&side, &reports[0], error) && tell(meeting, &reports[0], error) &&
              hear_second(&side, &reports[1], error);
    sb_network_traffic_stop(&side.traffic);
    *outcome = (struct sb_network_outcome){.counts = {reports[0].count, reports[1].count}};
    for (size_t rank = 0; rank < SB_COUNT(reports); rank++)
        if (reports[rank].is_wrong)
            sb_error_set(&outcome->wrong, SB_ERROR_EVIDENCE, "%s received wrong data: %s",
                         name_of(meeting, rank).text, sb_excerpt(reports[rank].failure).text);
    if (side.traffic.trip_count)
        summarize_trips(&side.traffic, outcome);
    release(&side);
    return ok;
}

void sb_network_dismiss(const struct sb_meeting *meeting)
{
    struct sb_error unheard;
    (void)tell(meeting, &(struct message){.kind = DISMISSAL}, &unheard);
}

static bool make_calls(struct side *side, const struct sb_addresses *first, struct sb_error *error)
{
    const struct sb_meeting *meeting = side->meeting;
    double deadline_s = sb_clock_now_s() + side->settings.times.timeout_s;
    for (size_t i = 0; i < side->socket_count; i++)
        if ((side->sockets[i] =
                 sb_handshake_call(first, meeting->port, meeting->key, i, deadline_s)) < 0)
            return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot connect a stream to %s",
                                 name_of(meeting, 0).text);
    return true;
}

/* Fails for this host's own trouble. That of the link goes into the report. */
static bool take_part(struct side *side, const union sb_address *address, struct message *report,
                      struct sb_error *error)
{
    const struct sb_meeting *meeting = side->meeting;
    const char *interface = side->settings.interface;
    struct sb_addresses first = {.count = 1};
    if (!prepare(side, error) ||
        (*interface && !sb_addresses_of_interface(interface, &first, error)))
        return false;
    first.items[0] = *interface ? *address : sb_socket_addresses(meeting->sockets[0]).far;
    bool connected =
        tell(meeting, &(struct message){.kind = READY}, error) && make_calls(side, &first, error);
    if (connected && !start_streams(side, error))
        return false;
    if (!connected || !watch(side, report, error))
        note_failure(report, error);
    return true;
}

/* Leaves the first host's next message in place of the one that started it. */
static bool follow_once(const struct sb_meeting *meeting, struct message *message,
                        struct sb_error *error)
{
    struct side side = {meeting, .settings = message->settings};
    struct message report = {.kind = REPORT};
    struct sb_error unheard;
    bool ok = take_part(&side, &message->address, &report, error);
    if (!ok)
        note_failure(&report, error);
    (void)tell(meeting, &report, &unheard); /* a dismissal may be waiting all the same */
    ok = ok && hear(meeting, patience_s(&side.settings.times), message, error);
    release(&side);
    return ok && (message->kind != REPORT ||
                  hear(meeting, patience_s(&side.settings.times), message, error));
}

bool sb_network_follow(const struct sb_meeting *meeting, double timeout_s, struct sb_error *error)
{
    struct message message;
    bool ok = hear(meeting, timeout_s, &message, error);
    while (ok && message.kind != DISMISSAL)
        ok = follow_once(meeting, &message, error);
    return ok;
}
