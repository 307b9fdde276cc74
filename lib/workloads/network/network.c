/* The `network` workload: TCP's bandwidth and latency between two hosts. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>

#include "base/group_variables.h"
#include "bench/harness.h"
#include "core/topology.h"
#include "host/ports.h"
#include "workloads/network/pair.h"
#include "workloads/network/socket.h"

enum {
    HOSTS = 2,
    DEFAULT_STREAMS = 8,
};

/* Round trips come first, while no queue holds data. */
static const char *const direction_names[] = {"round_trip", "send", "receive", "both", "all", NULL};
static const char *const path_names[] = {"network", "loopback", NULL};

struct params {
    int direction;
    int64_t streams; /* 0 to follow the CPUs */
    int64_t seed;
    const char *interface;
    struct sb_network_times times;
    double wait_s;
};

static bool is_chosen(const struct params *params, int direction)
{
    return params->direction == direction || params->direction == SB_NETWORK_DIRECTIONS;
}

static double gbit_per_s(const struct sb_network_count *count)
{
    return 8e-9 * (double)count->bytes / count->seconds;
}

static void add_figures(enum sb_network_direction direction,
                        const struct sb_network_outcome *outcome, cJSON *row)
{
    const struct sb_network_count *sent = &outcome->counts[1], *received = &outcome->counts[0];
    if (direction == SB_NETWORK_ROUND_TRIP) {
        sb_json_add_figure(row, "latency_us", 1e6 * outcome->median_s);
        sb_json_add_figure(row, "latency_p99_us", 1e6 * outcome->p99_s);
        sb_json_add_figure(row, "latency_p999_us", 1e6 * outcome->p999_s);
        sb_json_add_figure(row, "latency_max_us", 1e6 * outcome->longest_s);
        sb_json_add_integer(row, "round_trips", (int64_t)outcome->trips);
        return;
    }
    sb_json_add_figure(row, "gbit_per_s", gbit_per_s(sent) + gbit_per_s(received));
    if (sent->bytes)
        sb_json_add_figure(row, "send_gbit_per_s", gbit_per_s(sent));
    if (received->bytes)
        sb_json_add_figure(row, "receive_gbit_per_s", gbit_per_s(received));
    sb_json_add_integer(row, "received_bytes", (int64_t)(sent->bytes + received->bytes));
}

static bool measure(const struct sb_meeting *meeting, const struct sb_network_settings *settings,
                    struct sb_results *results, struct sb_error *error)
{
    const char *direction = direction_names[settings->direction];
    const char *path = path_names[sb_socket_addresses(meeting->sockets[1]).on_one_host];
    struct sb_network_outcome outcome;
    if (!sb_network_lead(meeting, settings, &outcome, error))
        return SB_FAIL_WITHIN(error, "direction %s", direction);
    cJSON *row = sb_results_add_row(results);
    sb_json_add_string(row, "device", "cpu");
    sb_json_add_string(row, "path", path);
    sb_json_add_string(row, "direction", direction);
    sb_json_add_string(row, "first_host", meeting->hosts.items[0]);
    sb_json_add_string(row, "second_host", meeting->hosts.items[1]);
    sb_json_add_string(row, "interface", *settings->interface ? settings->interface : NULL);
    sb_json_add_integer(row, "streams", settings->streams);
    sb_json_add_string(row, "result_scope", "transfer");
    if (!outcome.wrong.kind)
        add_figures(settings->direction, &outcome, row);
    sb_results_set_check(results, row, outcome.wrong.kind ? &outcome.wrong : NULL);
    return true;
}

static bool choose_streams(const struct params *params, uint32_t *streams, struct sb_error *error)
{
    struct sb_topology topology = {0};
    *streams = (uint32_t)params->streams;
    bool ok = *streams || sb_topology_load(&topology, error);
    if (ok && !*streams)
        *streams = (uint32_t)fmin(DEFAULT_STREAMS, (double)sb_topology_default_threads(&topology));
    sb_topology_release(&topology);
    return ok;
}

static bool lead(const struct params *params, struct sb_meeting *meeting,
                 struct sb_results *results, struct sb_error *error)
{
    if (!sb_meeting_open(meeting, params->wait_s, error))
        return false;
    struct sb_network_settings settings = {.seed = (uint64_t)params->seed, .times = params->times};
    if (params->interface)
        snprintf(settings.interface, sizeof settings.interface, "%s", params->interface);
    uint32_t streams = 0;
    bool ok = choose_streams(params, &streams, error);
    for (int direction = 0; ok && direction < SB_NETWORK_DIRECTIONS; direction++) {
        settings.direction = (enum sb_network_direction)direction;
        settings.streams = direction == SB_NETWORK_ROUND_TRIP ? 1 : streams;
        ok = !is_chosen(params, direction) || measure(meeting, &settings, results, error);
    }
    sb_network_dismiss(meeting);
    return ok;
}

static bool follow(const struct params *params, struct sb_meeting *meeting, struct sb_error *error)
{
    return sb_meeting_open(meeting, params->wait_s, error) &&
           sb_network_follow(meeting, params->wait_s, error);
}

struct partner {
    const struct params *params;
    struct sb_meeting meeting;
};

/* The first host reports whatever goes wrong here. */
static void *run_partner(void *context)
{
    struct partner *partner = context;
    struct sb_error error;
    (void)follow(partner->params, &partner->meeting, &error);
    sb_meeting_release(&partner->meeting);
    return NULL;
}

/* A thread stands in for the second host. */
static bool run_alone(const struct params *params, struct sb_results *results,
                      struct sb_error *error)
{
    if (params->interface)
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'interface' needs a second host; alone, only loopback can be measured");
    uint64_t secret[2];
    char key[2 * sizeof secret + 1];
    const char *hosts[] = {"127.0.0.1", "127.0.0.1", NULL};
    struct sb_meeting meeting = {.hosts = {hosts, HOSTS}, .key = key};
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot make a key");
    snprintf(key, sizeof key, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    if (!sb_port_find_free(&meeting.port, error))
        return false;
    struct partner partner = {params, meeting};
    partner.meeting.rank = 1;
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, run_partner, &partner);
    if (cause)
        return SB_FAIL(error, SB_ERROR_SYSTEM, "cannot start a thread: %s", strerror(cause));
    bool ok = lead(params, &meeting, results, error);
    sb_meeting_release(&meeting);
    pthread_join(thread, NULL);
    return ok;
}

static bool run(const void *params, struct sb_results *results, struct sb_error *error)
{
    struct sb_meeting meeting;
    bool ok = sb_meeting_read(&meeting, error);
    if (ok && meeting.hosts.count > HOSTS)
        ok = SB_FAIL(error, SB_ERROR_INPUT, "network runs on two hosts, but %s names %zu",
                     SB_GROUP_HOSTS_VARIABLE, meeting.hosts.count);
    else if (ok && meeting.hosts.count < HOSTS)
        ok = run_alone(params, results, error);
    else if (ok)
        ok =
            meeting.rank ? follow(params, &meeting, error) : lead(params, &meeting, results, error);
    sb_meeting_release(&meeting);
    return ok;
}

#define FIGURE(name) name, SB_COLUMN_NUMBER, .nullable = true

static const struct sb_column columns[] = {
    {"device", SB_COLUMN_TEXT, .help = "Always cpu."},
    {"path", SB_COLUMN_TEXT, .help = "loopback if both ends were on one host.", .heading = "path",
     .allowed = path_names, .coordinate = true},
    {"direction", SB_COLUMN_TEXT,
     .help = "round_trip; send, from the first host to the second; receive; or both at once.",
     .heading = "direction", .coordinate = true},
    {"first_host", SB_COLUMN_TEXT, .help = "The host that writes the rows."},
    {"second_host", SB_COLUMN_TEXT, .help = "Its partner.", .heading = "partner"},
    {"interface", SB_COLUMN_TEXT, .help = "The one that was asked for.", .heading = "interface",
     .nullable = true},
    {"streams", SB_COLUMN_INTEGER, .help = "TCP connections each way.", .heading = "streams"},
    {FIGURE("gbit_per_s"), .help = "What arrived, in 10^9 bits a second; for both, the sum.",
     .heading = "Gbit/s", .metric = "bandwidth", .unit = "Gbit/s", .better = "higher"},
    {FIGURE("send_gbit_per_s"), .help = "The part of it that the second host received."},
    {FIGURE("receive_gbit_per_s"), .help = "The part that the first host received."},
    {"received_bytes", SB_COLUMN_SIZE, .help = "What arrived while it was timed, and was compared.",
     .nullable = true},
    {FIGURE("latency_us"), .help = "The median time for 64 bytes to go there and back.",
     .heading = "median us", .metric = "latency", .unit = "us", .better = "lower"},
    {FIGURE("latency_p99_us"), .help = "The time within which 99% came back.", .heading = "p99",
     .metric = "latency_p99", .unit = "us", .better = "lower"},
    {FIGURE("latency_p999_us"), .help = "The same for 99.9%.", .heading = "p99.9"},
    {FIGURE("latency_max_us"), .help = "The longest.", .heading = "max"},
    {"round_trips", SB_COLUMN_INTEGER, .help = "How many were timed.", .nullable = true},
    {"result_scope", SB_COLUMN_TEXT, .help = "Always transfer."},
    SB_CHECK_COLUMN,
    {0},
};

/* Each row must have the figures of its own kind. */
static void require_figures(const void *values, cJSON *artifacts)
{
    static const char *const trip_figures[] = {"latency_us", "latency_p99_us", NULL};
    static const char *const flow_figures[] = {"gbit_per_s", NULL};
    for (int direction = 0; direction < SB_NETWORK_DIRECTIONS; direction++) {
        if (!is_chosen(values, direction))
            continue;
        cJSON *rules = sb_promise_some(artifacts, "direction",
                                       (const char *[]){direction_names[direction], NULL});
        for (const char *const *name = direction == SB_NETWORK_ROUND_TRIP ? trip_figures
                                                                          : flow_figures;
             *name; name++)
            sb_json_add_string(sb_json_add_object(rules, *name), "type", "number");
    }
}

static void state_promise(const void *values, struct sb_promise *promise)
{
    const struct params *params = values;
    promise->device = "cpu";
    promise->direction = "over TCP, from one host's memory to the other's";
    promise->result_scope = "transfer";
    promise->timing_boundary = "the receiver's clock, over what it has read and compared after "
                               "the warm-up; for a round trip, the first host's";
    promise->add_artifacts = require_figures;
    for (int direction = 0; direction < SB_NETWORK_DIRECTIONS; direction++)
        if (is_chosen(params, direction)) {
            sb_promise_text(promise, "direction", direction_names[direction]);
            promise->rows_per_device++;
            promise->duration_s += params->times.warm_up_s + params->times.duration_s;
        }
    if (params->interface)
        sb_promise_text(promise, "interface", params->interface);
    if (params->direction == SB_NETWORK_ROUND_TRIP)
        sb_promise_absent(promise, columns, "gbit_per_s", "received_bytes");
    else if (!is_chosen(params, SB_NETWORK_ROUND_TRIP))
        sb_promise_absent(promise, columns, "latency_us", "round_trips");
}

static bool check_interface(const char *text, struct sb_error *error)
{
    return (*text && strlen(text) < IF_NAMESIZE) ||
           SB_FAIL(error, SB_ERROR_INPUT, "an interface's name has 1 to %d characters, got '%s'",
                   IF_NAMESIZE - 1, sb_excerpt(text).text);
}

static const struct sb_key keys[] = {
    {"direction", SB_KEY_CHOICE, offsetof(struct params, direction), .neutral = true,
     .help = "What to measure; send is from the group's first host to its second.",
     .fallback = "all", .choices = direction_names},
    {"streams", SB_KEY_INTEGER, offsetof(struct params, streams),
     .help = "TCP connections each way. Without it, 8, or the first host's cores if it has fewer.",
     .min = 1, .max = SB_NETWORK_MOST_STREAMS},
    {"interface", SB_KEY_TEXT, offsetof(struct params, interface),
     .help = "Carry the data over this interface of both hosts, such as ib0.", .value_name = "NAME",
     .check = check_interface},
    {"duration", SB_KEY_DURATION, offsetof(struct params, times.duration_s), .neutral = true,
     .help = "How long to time each direction.", .fallback = "2s", .min = 0.001, .max = 3600},
    {"warm_up", SB_KEY_DURATION, offsetof(struct params, times.warm_up_s), .neutral = true,
     .help = "How long each direction runs before it is timed.", .fallback = "500ms", .min = 0,
     .max = 60},
    {"timeout", SB_KEY_DURATION, offsetof(struct params, times.timeout_s), .neutral = true,
     .help = "Fail when a stream has been silent for this long.", .fallback = "10s", .min = 0.1,
     .max = 3600},
    {"wait", SB_KEY_DURATION, offsetof(struct params, wait_s), .neutral = true,
     .help = "How long to wait for the other host to start.", .fallback = "30s", .min = 0.1,
     .max = 3600},
    SB_SEED_KEY(struct params),
    {0},
};

const struct sb_workload sb_network_workload = {
    .name = "network",
    .summary = "TCP bandwidth and latency between two hosts, or alone over loopback",
    .example = "simbench bench network\n"
               "simbench bench network --direction send --streams 4 --duration 10s",
    .params = keys,
    .params_size = sizeof(struct params),
    .columns = columns,
    .promise = state_promise,
    .run = run,
    .most_hosts = HOSTS,
};
