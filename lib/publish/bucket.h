/* Where an S3 bucket is: as the environment has it, and then as its server corrects that. */
#ifndef SB_PUBLISH_BUCKET_H
#define SB_PUBLISH_BUCKET_H

#include "publish/server.h"

/* Sets the server's address, and the key and the CA file of `settings`. */
bool sb_bucket_open(struct sb_server *server, struct sb_http_settings *settings,
                    struct sb_error *error);

/* Whether the latest refusal named the bucket's region, or asked for the bucket in the host name.
 * The server then has the new address. Each is obeyed once. */
bool sb_bucket_follow(struct sb_server *server);

#endif
