/* Makes the folders that a WebDAV server needs before it stores a file. */
#ifndef SB_PUBLISH_WEBDAV_H
#define SB_PUBLISH_WEBDAV_H

#include "publish/http.h"

/* `reply` and `error` are those of a PUT to `url` that failed. True if a folder was missing and has
 * been made, with any above it, so that the PUT may now succeed. Otherwise both are kept, but for a
 * word on why no folder could be made, and on whether that may pass. */
bool sb_webdav_make_folders(struct sb_http *http, const char *url, struct sb_http_reply *reply,
                            struct sb_error *error);

#endif
