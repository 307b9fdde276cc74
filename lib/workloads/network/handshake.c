/* The listener sends a random challenge. The caller replies with its place, a challenge of its own
 * and an HMAC of all three, and the listener answers with another HMAC of them. */
#include "workloads/network/handshake.h"

#include <errno.h>
#include <math.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <string.h>
#include <sys/random.h>

#include "core/arena.h"
#include "core/clock.h"

enum {
    CHALLENGE_BYTES = 16,
    PROOF_BYTES = 32,
    SPARE_CALLERS = 64, /* that may be unproven at once; one more displaces the oldest */
};

#define ATTEMPT_S 3.0 /* for one address to answer, before the next is tried */
#define RETRY_S 0.05

struct reply {
    uint32_t place; /* in network order */
    unsigned char challenge[CHALLENGE_BYTES], proof[PROOF_BYTES];
};

struct exchange {
    unsigned char challenge[CHALLENGE_BYTES];
    struct reply reply;
    size_t received; /* of the reply */
};

enum role {
    CALLER,
    LISTENER
};

static bool prove(const struct exchange *exchange, enum role role, const char *key,
                  unsigned char proof[PROOF_BYTES])
{
    unsigned char text[1 + CHALLENGE_BYTES + offsetof(struct reply, proof)] = {(unsigned char)role};
    memcpy(text + 1, exchange->challenge, CHALLENGE_BYTES);
    memcpy(text + 1 + CHALLENGE_BYTES, &exchange->reply, offsetof(struct reply, proof));
    return HMAC(EVP_sha256(), key, (int)strlen(key), text, sizeof text, proof, NULL);
}

static bool is_proven(const struct exchange *exchange, enum role role, const char *key,
                      const unsigned char proof[PROOF_BYTES])
{
    unsigned char expected[PROOF_BYTES];
    return prove(exchange, role, key, expected) && CRYPTO_memcmp(expected, proof, PROOF_BYTES) == 0;
}

static bool make_challenge(unsigned char challenge[CHALLENGE_BYTES])
{
    return getrandom(challenge, CHALLENGE_BYTES, 0) == CHALLENGE_BYTES;
}

/* Reads what a caller has sent, and admits or drops it once that is a whole reply. */
static void hear(int *fd, struct exchange *exchange, const char *key, int *sockets, size_t count)
{
    struct reply *reply = &exchange->reply;
    ssize_t got =
        recv(*fd, (char *)reply + exchange->received, sizeof *reply - exchange->received, 0);
    if (got > 0)
        exchange->received += (size_t)got;
    if (got > 0 ? exchange->received < sizeof *reply : got < 0 && errno == EAGAIN)
        return;
    size_t place = ntohl(reply->place);
    unsigned char proof[PROOF_BYTES];
    if (got > 0 && is_proven(exchange, CALLER, key, reply->proof) && place < count &&
        sockets[place] < 0 && prove(exchange, LISTENER, key, proof) &&
        sb_socket_send(*fd, proof, sizeof proof, 0)) {
        sockets[place] = *fd;
        *fd = -1;
    }
    sb_socket_close(fd);
}

/* Fails only for this host's own trouble, such as a want of descriptors. */
static bool greet(int listener, int *fd, struct exchange *exchange)
{
    sb_socket_close(fd);
    *exchange = (struct exchange){0};
    if (!make_challenge(exchange->challenge))
        return false;
    if ((*fd = sb_socket_accept(listener)) < 0)
        return !sb_errno_is_trouble(errno);
    if (!sb_socket_send(*fd, exchange->challenge, CHALLENGE_BYTES, 0))
        sb_socket_close(fd);
    return true;
}

static bool are_filled(const int *sockets, size_t count)
{
    while (count && sockets[count - 1] >= 0)
        count--;
    return !count;
}

bool sb_handshake_admit(int listener, const char *key, int *sockets, size_t count,
                        double deadline_s)
{
    struct sb_arena arena = {0};
    size_t room = count + SPARE_CALLERS, oldest = 0;
    struct exchange *exchanges = sb_arena_alloc(&arena, room, sizeof *exchanges);
    struct pollfd *events = sb_arena_alloc(&arena, room + 1, sizeof *events);
    for (size_t i = 0; i <= room; i++)
        events[i] = (struct pollfd){i < room ? -1 : listener, POLLIN, 0};
    int cause = 0;
    while (!cause && !are_filled(sockets, count)) {
        if (!sb_socket_wait(events, room + 1, deadline_s)) {
            cause = errno;
            break;
        }
        for (size_t i = 0; i < room; i++)
            if (events[i].revents)
                hear(&events[i].fd, &exchanges[i], key, sockets, count);
        if (events[room].revents && ++oldest == room)
            oldest = 0;
        if (events[room].revents && !greet(listener, &events[oldest].fd, &exchanges[oldest]))
            cause = errno;
        else if (sb_clock_now_s() > deadline_s && !are_filled(sockets, count))
            cause = ETIMEDOUT; /* though strangers keep calling */
    }
    for (size_t i = 0; i < room; i++)
        sb_socket_close(&events[i].fd);
    sb_arena_release(&arena);
    errno = cause;
    return !cause;
}

/* Once it has replied it may have been admitted, so it then waits for as long as it can. */
static int call_once(const struct sb_addresses *addresses, size_t index, unsigned port,
                     const char *key, size_t place, double deadline_s)
{
    struct exchange exchange = {.reply.place = htonl((uint32_t)place)};
    unsigned char proof[PROOF_BYTES];
    double attempt_end_s = fmin(deadline_s, sb_clock_now_s() + ATTEMPT_S);
    int fd = sb_socket_connect(addresses, index, port, attempt_end_s);
    if (fd >= 0 && sb_socket_receive(fd, exchange.challenge, CHALLENGE_BYTES, attempt_end_s) &&
        make_challenge(exchange.reply.challenge) &&
        prove(&exchange, CALLER, key, exchange.reply.proof) &&
        sb_socket_send(fd, &exchange.reply, sizeof exchange.reply, deadline_s)) {
        bool answered = sb_socket_receive(fd, proof, sizeof proof, deadline_s);
        if (answered && is_proven(&exchange, LISTENER, key, proof))
            return fd;
        if (answered || errno == ECONNRESET)
            errno = EKEYREJECTED;
    }
    sb_socket_close(&fd);
    return -1;
}

int sb_handshake_call(const struct sb_addresses *addresses, unsigned port, const char *key,
                      size_t place, double deadline_s)
{
    int cause = ETIMEDOUT;
    do {
        for (size_t i = 0; i < addresses->count; i++) {
            int fd = call_once(addresses, i, port, key, place, deadline_s);
            if (fd >= 0)
                return fd;
            if (cause != EKEYREJECTED && errno != ETIMEDOUT)
                cause = errno; /* the most telling one */
        }
        sb_clock_sleep(RETRY_S);
    } while (sb_clock_now_s() < deadline_s);
    errno = cause;
    return -1;
}
