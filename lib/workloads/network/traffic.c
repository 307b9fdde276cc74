#include "workloads/network/traffic.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>

#include "core/arena.h"
#include "core/clock.h"
#include "workloads/network/socket.h"

enum {
    MESSAGE_BYTES = 64,
    BUFFER_BYTES = SB_PAYLOAD_PIECE_BYTES,
};

#define WATCH_STEP_S 0.02

enum stage {
    WARMING,
    MEASURING,
    MEASURED,
    STOPPED
};

struct sb_network_stream {
    struct sb_network_traffic *traffic;
    enum sb_network_role role;
    size_t number;
    int socket; /* it blocks, until the stop shuts it down */
    pthread_t thread;
    uint64_t sent;
    _Atomic uint64_t received; /* grows only after the check */
    atomic_int broken;         /* an errno */
    atomic_bool is_wrong;
    struct sb_error wrong;
    /* The watch's own. */
    uint64_t seen;
    double seen_at_s;
    _Alignas(4096) unsigned char buffer[BUFFER_BYTES];
};

static bool put(struct sb_network_stream *stream, const unsigned char *bytes, size_t size)
{
    memmove(stream->buffer, bytes, size);
    stream->buffer[0] ^= stream->traffic->damages && !stream->sent;
    stream->sent += size;
    return sb_socket_send(stream->socket, stream->buffer, size, INFINITY);
}

static void check(struct sb_network_stream *stream, size_t size)
{
    if (!stream->is_wrong &&
        !sb_payload_check(&stream->traffic->payload, stream->number, stream->received,
                          stream->buffer, size, &stream->wrong))
        stream->is_wrong = true;
    stream->received += size;
}

static bool send_piece(struct sb_network_stream *stream)
{
    const struct sb_payload *payload = &stream->traffic->payload;
    const struct sb_payload_window window = sb_payload_at(payload, stream->number, stream->sent);
    if (!stream->sent)
        return put(stream, payload->table + window.offset, MESSAGE_BYTES);
    ssize_t sent =
        sendfile(stream->socket, payload->file, &(off_t){(off_t)window.offset}, window.size);
    stream->sent += sent > 0 ? (size_t)sent : 0;
    return sent >= 0 || errno == EINTR;
}

static bool receive_some(struct sb_network_stream *stream)
{
    ssize_t got = recv(stream->socket, stream->buffer, sizeof stream->buffer, 0);
    if (got > 0)
        check(stream, (size_t)got);
    if (got == 0)
        errno = ECONNRESET;
    return got > 0 || errno == EINTR;
}

/* A trip counts if any of it lies within the duration, so that a long one is not left out. */
static bool ask(struct sb_network_stream *stream)
{
    struct sb_network_traffic *traffic = stream->traffic;
    size_t offset = sb_payload_at(&traffic->payload, stream->number, stream->sent).offset;
    bool is_late = traffic->stage > MEASURING && traffic->trip_count;
    double start_s = sb_clock_now_s();
    if (!put(stream, traffic->payload.table + offset, MESSAGE_BYTES) ||
        !sb_socket_receive(stream->socket, stream->buffer, MESSAGE_BYTES, INFINITY))
        return false;
    if (!is_late && traffic->stage != WARMING && traffic->trip_count < SB_NETWORK_MOST_TRIPS)
        traffic->trips_s[traffic->trip_count++] = sb_clock_now_s() - start_s;
    check(stream, MESSAGE_BYTES);
    return true;
}

/* The asker's check covers both ways. */
static bool echo(struct sb_network_stream *stream)
{
    if (!sb_socket_receive(stream->socket, stream->buffer, MESSAGE_BYTES, INFINITY))
        return false;
    stream->received += MESSAGE_BYTES;
    return put(stream, stream->buffer, MESSAGE_BYTES);
}

static bool (*const steps[])(struct sb_network_stream *stream) = {
    [SB_NETWORK_SENDER] = send_piece,
    [SB_NETWORK_RECEIVER] = receive_some,
    [SB_NETWORK_ASKER] = ask,
    [SB_NETWORK_ECHO] = echo,
};

static void *run_stream(void *context)
{
    struct sb_network_stream *stream = context;
    sigset_t broken_pipe; /* sendfile has no MSG_NOSIGNAL */
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    while (stream->traffic->stage != STOPPED && !stream->broken)
        if (!steps[stream->role](stream))
            stream->broken = errno;
    return NULL;
}

bool sb_network_traffic_add(struct sb_network_traffic *traffic, int *socket,
                            enum sb_network_role role, struct sb_error *error)
{
    if (role == SB_NETWORK_ASKER)
        traffic->trips_s = sb_memory_resize(NULL, SB_NETWORK_MOST_TRIPS, sizeof(double));
    struct sb_network_stream *stream =
        aligned_alloc(_Alignof(struct sb_network_stream), sizeof *stream);
    if (stream && fcntl(*socket, F_SETFL, 0) == 0 &&
        setsockopt(*socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger)) == 0) {
        memset(stream, 0, sizeof *stream);
        stream->traffic = traffic;
        stream->role = role;
        stream->number = traffic->count;
        stream->socket = *socket;
        if ((errno = pthread_create(&stream->thread, NULL, run_stream, stream)) == 0) {
            traffic->streams[traffic->count++] = stream;
            *socket = -1;
            return true;
        }
    }
    sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot start a thread for a stream");
    free(stream);
    return false;
}

/* What the streams had received at one moment. */
struct look {
    double at_s;
    uint64_t bytes;
    double quiet_since_s; /* of the one that has been silent longest; infinity if none receives */
};

static bool take_look(struct sb_network_traffic *traffic, double timeout_s, struct look *look)
{
    *look = (struct look){sb_clock_now_s(), 0, INFINITY};
    for (size_t i = 0; i < traffic->count; i++) {
        struct sb_network_stream *stream = traffic->streams[i];
        uint64_t received = stream->received;
        if ((errno = stream->broken))
            return false;
        if (received != stream->seen || stream->seen_at_s == 0)
            stream->seen_at_s = look->at_s;
        if (stream->role != SB_NETWORK_SENDER)
            look->quiet_since_s = fmin(look->quiet_since_s, stream->seen_at_s);
        look->bytes += stream->seen = received;
    }
    errno = ETIMEDOUT;
    return look->at_s - look->quiet_since_s < timeout_s;
}

/* Looks on until `end_s`, and until each stream has received something after `heard_s`. */
static bool watch_until(struct sb_network_traffic *traffic, double end_s, double heard_s,
                        double timeout_s, struct look *look)
{
    while (look->at_s < end_s || look->quiet_since_s <= heard_s) {
        sb_clock_sleep(look->at_s < end_s ? fmin(WATCH_STEP_S, end_s - look->at_s) : WATCH_STEP_S);
        if (!take_look(traffic, timeout_s, look))
            return false;
    }
    return true;
}

bool sb_network_traffic_watch(struct sb_network_traffic *traffic,
                              const struct sb_network_times *times, struct sb_network_count *count)
{
    const double timeout_s = times->timeout_s;
    struct look look;
    if (!take_look(traffic, timeout_s, &look) ||
        !watch_until(traffic, look.at_s + times->warm_up_s, 0, timeout_s, &look))
        return false;
    const struct look first = look;
    traffic->stage = MEASURING;
    if (!watch_until(traffic, first.at_s + times->duration_s, first.at_s, timeout_s, &look))
        return false;
    traffic->stage = MEASURED;
    *count = (struct sb_network_count){look.bytes - first.bytes, look.at_s - first.at_s};
    return watch_until(traffic, 0, look.at_s, timeout_s, &look);
}

bool sb_network_traffic_is_intact(const struct sb_network_traffic *traffic, struct sb_error *error)
{
    for (size_t i = 0; i < traffic->count; i++)
        if (traffic->streams[i]->is_wrong) {
            *error = traffic->streams[i]->wrong;
            return false;
        }
    return true;
}

void sb_network_traffic_stop(struct sb_network_traffic *traffic)
{
    traffic->stage = STOPPED;
    for (size_t i = 0; i < traffic->count; i++)
        shutdown(traffic->streams[i]->socket, SHUT_RDWR);
    while (traffic->count) {
        struct sb_network_stream *stream = traffic->streams[--traffic->count];
        pthread_join(stream->thread, NULL);
        sb_socket_close(&stream->socket);
        free(stream);
    }
}

void sb_network_traffic_release(struct sb_network_traffic *traffic)
{
    sb_network_traffic_stop(traffic);
    sb_payload_release(&traffic->payload);
    free(traffic->trips_s);
    traffic->trips_s = NULL;
}
