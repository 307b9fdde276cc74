/* A folder on a server: its address, the credentials that the environment holds for it, and
 * requests that are repeated while their failure may pass. */
#ifndef SB_PUBLISH_SERVER_H
#define SB_PUBLISH_SERVER_H

#include "publish/http.h"
#include "publish/url.h"

#define SB_ARCHIVE_TOKEN_VARIABLE "SIMBENCH_HTTP_TOKEN"

enum {
    /* Some two million files. A list is held in memory. */
    SB_LARGEST_LIST_BYTES = 256 << 20,
};

struct sb_network {
    const char *ca_file; /* or NULL */
    int64_t retries;     /* of each request */
    double stall_timeout_s;
    void (*on_retry)(const struct sb_error *cause, double wait_s);
};

/* See bucket.h. */
struct sb_bucket {
    const char *endpoint; /* NULL at AWS */
    bool in_host;         /* or else in the path */
    bool may_go_to_host, may_change_region;
};

/* Zero is closed. */
struct sb_server {
    struct sb_url url;
    struct sb_http_reply reply; /* to the latest request */

    const struct sb_network *network;
    const char *address, *token_variable;
    struct sb_bucket bucket;
    struct sb_http http;
    struct sb_arena arena;
};

/* Checks all that can be checked without a connection. Over HTTP, the environment variable
 * `token_variable` may hold a bearer token. Release the server either way. */
bool sb_server_open(struct sb_server *server, const char *url, const char *token_variable,
                    const struct sb_network *network, struct sb_error *error);

/* `name` is a path below the folder, not yet encoded. */
bool sb_server_send(struct sb_server *server, const char *name,
                    const struct sb_http_request *request, struct sb_error *error);

/* Reads a small file, or a list of files, in place of what `text` holds. */
bool sb_server_read(struct sb_server *server, const char *name, struct sb_text *text,
                    struct sb_error *error);

/* Whether the latest request failed because there is no such file. */
bool sb_server_lacks_it(const struct sb_server *server);

void sb_server_release(struct sb_server *server);

#endif
