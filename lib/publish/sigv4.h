/* S3's signature, version 4. libcurl has it only from 7.75, and signs a streamed body wrongly until
 * 7.87, which is later than the libcurl of RHEL 9 and of Ubuntu 22.04. */
#ifndef SB_PUBLISH_SIGV4_H
#define SB_PUBLISH_SIGV4_H

#include <time.h>

#include "base/text.h"

struct sb_sigv4_key {
    const char *region, *id, *secret;
    const char *session_token; /* or NULL */
};

struct sb_sigv4_request {
    const char *method;
    const char *url;         /* without a query, and with its path as sb_url_add_path encodes it */
    const char *body_sha256; /* NULL without a body */
    time_t time;
};

/* Adds the header lines that the request must carry. It fails only if libcrypto does. */
bool sb_sigv4_sign(const struct sb_sigv4_key *key, const struct sb_sigv4_request *request,
                   struct sb_strings *headers, struct sb_arena *arena);

#endif
