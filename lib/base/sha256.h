/* SHA-256, through libcrypto. */
#ifndef SB_BASE_SHA256_H
#define SB_BASE_SHA256_H

#include <stddef.h>

#include "core/error.h"

enum {
    SB_SHA256_HEX_LENGTH = 64,
};

struct sb_sha256 {
    char hex[SB_SHA256_HEX_LENGTH + 1];
};

/* Of a regular file. Follows no link in the last part of the path, and never waits on a FIFO. */
bool sb_sha256_file(const char *path, struct sb_sha256 *digest, struct sb_error *error);

bool sb_sha256_bytes(const void *data, size_t length, struct sb_sha256 *digest,
                     struct sb_error *error);

#endif
