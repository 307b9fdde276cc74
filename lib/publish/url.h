/* The address of a folder on a server: http://HOST/PATH, https://HOST/PATH or s3://BUCKET/PREFIX.
 */
#ifndef SB_PUBLISH_URL_H
#define SB_PUBLISH_URL_H

#include "base/text.h"

struct sb_url {
    const char *text;   /* without a final slash; it holds no credentials, so it may be shown */
    const char *bucket; /* NULL unless it is s3:// */
    const char *prefix; /* with a bucket: empty, or from its first slash on; taken literally */
};

/* Whether the text starts with a scheme, known or not, and so is no path. */
bool sb_url_has_scheme(const char *text);

/* Refuses credentials and queries. No error shows any of the text, which may hold a secret. */
bool sb_url_parse(struct sb_url *url, const char *text, struct sb_arena *arena,
                  struct sb_error *error);

/* Adds a path with all but its slashes and unreserved characters percent-encoded. That is the form
 * which S3 signs. */
void sb_url_add_path(struct sb_text *text, const char *path);

/* Whether the bucket's name can go in front of the host of `endpoint`, which is NULL for AWS. */
bool sb_url_can_host_bucket(const char *endpoint, const char *bucket);

/* The HTTP address of an s3:// folder, with the bucket in its host name or else in its path. */
const char *sb_url_of_bucket(const struct sb_url *url, const char *endpoint, const char *region,
                             bool in_host, struct sb_arena *arena);

/* The parts of an HTTP address: from its path's first slash on, and as a Host header has it. */
const char *sb_url_path(const char *address);
const char *sb_url_host(const char *address, struct sb_arena *arena);

/* Whether a path stays below the folder that it starts from: no part is empty, "." or "..". */
bool sb_path_stays_inside(const char *path);

#endif
