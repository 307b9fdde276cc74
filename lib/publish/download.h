/* Fetches a published archive into a temporary folder, for sb_archive_verify to judge. */
#ifndef SB_PUBLISH_DOWNLOAD_H
#define SB_PUBLISH_DOWNLOAD_H

#include <limits.h>

#include "publish/server.h"

/* Zero is empty. */
struct sb_download {
    char folder[PATH_MAX]; /* below $TMPDIR, and only for this user */
};

/* Fetches SHA256SUMS, its signature and the files that it lists, `limit_bytes` in all. A file that
 * the server lacks, or whose name would leave the folder, is left out, so that verification names
 * it. Without SHA256SUMS it fetches only campaign.json. Release the download either way. */
bool sb_download_archive(struct sb_download *download, struct sb_server *server,
                         uint64_t limit_bytes, struct sb_error *error);

/* Removes the folder. */
void sb_download_release(struct sb_download *download);

#endif
