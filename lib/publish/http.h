/* One HTTP request at a time, through libcurl. The library is loaded by the first sb_http_open, so
 * no other command needs it or waits for it. */
#ifndef SB_PUBLISH_HTTP_H
#define SB_PUBLISH_HTTP_H

#include <stdint.h>
#include <stdio.h>

#include "base/text.h"
#include "publish/sigv4.h"

/* What is not used is NULL. Without a token or a region, a netrc file gives the credentials. */
struct sb_http_settings {
    double stall_timeout_s; /* a transfer ends when less than 1 KiB moves in this time */
    const char *ca_file, *netrc_file;
    const char *token; /* a bearer token */
    struct sb_sigv4_key s3;
};

struct sb_http_request {
    const char *method;
    const char *header; /* one more, or NULL */
    /* A PUT sends this regular file from its start. S3 needs its hash. */
    FILE *body;
    const char *body_sha256;
    bool needs_folder; /* sb_server_send makes it, where the server does not */
    /* A GET replaces the contents of one of these with at most `limit_bytes`. */
    FILE *file;
    struct sb_text *text;
    uint64_t limit_bytes;
};

struct sb_http_reply {
    long status;          /* 0 if there was no whole answer */
    bool transient;       /* the same request may succeed later */
    bool too_large;       /* for `limit_bytes` */
    double retry_after_s; /* what the server asked for, or 0 */
    /* S3's name for the error, and the region that it says the bucket is in; or empty. */
    char s3_code[48], s3_region[48];
};

/* Zero is closed. It keeps its connection between requests. */
struct sb_http {
    struct sb_http_settings settings;
    void *handle;
};

/* Opens no connection yet. */
bool sb_http_open(struct sb_http *http, const struct sb_http_settings *settings,
                  struct sb_error *error);

/* Succeeds on status 200, and unless it is a GET on any 2xx. It ends early on a request to stop
 * (base/signals.h). Only a GET that is not for S3 follows redirects, never from https to http. */
bool sb_http_send(struct sb_http *http, const char *url, const struct sb_http_request *request,
                  struct sb_http_reply *reply, struct sb_error *error);

void sb_http_release(struct sb_http *http);

#endif
