/* Sends an archive to a folder on a server. */
#ifndef SB_PUBLISH_UPLOAD_H
#define SB_PUBLISH_UPLOAD_H

#include "archive/archive.h"
#include "publish/server.h"

struct sb_upload_result {
    size_t file_count;
    uint64_t bytes;
    bool confirmed; /* SHA256SUMS was read back; a server need not allow that */
};

/* The archive is verified. campaign.json goes first and claims the folder; SHA256SUMS goes last.
 * A folder that holds another archive, or the start of one, is an SB_ERROR_INPUT unless `replace`
 * is set. One that holds this archive gets it again, which finishes or mends it. */
bool sb_upload_archive(const struct sb_archive *archive, struct sb_server *server, bool replace,
                       struct sb_upload_result *result, struct sb_error *error);

#endif
