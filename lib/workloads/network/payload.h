/* The bytes that the streams carry. Each piece of a stream is a window onto one table of random
 * bytes, at a place that follows from the stream and the piece's number. So a stream has no period,
 * and yet the sender copies nothing and the receiver only compares. */
#ifndef SB_WORKLOADS_NETWORK_PAYLOAD_H
#define SB_WORKLOADS_NETWORK_PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

enum {
    SB_PAYLOAD_PIECE_BYTES = 256 << 10,
};

/* Zero is empty. */
struct sb_payload {
    uint64_t seed;
    unsigned char *table;
    int file; /* holds the table, for sendfile */
};

bool sb_payload_make(struct sb_payload *payload, uint64_t seed, struct sb_error *error);

/* Where in the table a stream has its bytes from `position` to the end of that piece. */
struct sb_payload_window {
    size_t offset, size;
};
struct sb_payload_window sb_payload_at(const struct sb_payload *payload, uint64_t stream,
                                       uint64_t position);

/* Whether a stream has these bytes at that position. If not, an SB_ERROR_EVIDENCE. */
bool sb_payload_check(const struct sb_payload *payload, uint64_t stream, uint64_t position,
                      const unsigned char *bytes, size_t size, struct sb_error *error);

void sb_payload_release(struct sb_payload *payload);

#endif
