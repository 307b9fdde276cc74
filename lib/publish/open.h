/* How every command that reads an archive gets it: by path or URL, and verified. */
#ifndef SB_PUBLISH_OPEN_H
#define SB_PUBLISH_OPEN_H

#include "archive/verify.h"
#include "evidence/evidence.h"
#include "publish/download.h"

struct sb_open_settings {
    const char *key;
    uint64_t max_download_bytes;
    struct sb_network network;
    bool keeps_records; /* faster, for a command that has few archives open at once */
};

/* Zero is closed. */
struct sb_opened {
    const char *name; /* for the user: the absolute path, or the URL */
    struct sb_archive archive;
    struct sb_verification verification;
    struct sb_download download;
};

/* Verifies the archive, and checks its signature if there is a key. Success means that there is an
 * answer, in `verification`. After a URL, signals are only noted (base/signals.h), so that the
 * download can be removed. Release it either way. */
bool sb_open_archive(struct sb_opened *opened, const char *path_or_url,
                     const struct sb_open_settings *settings, struct sb_error *error);

/* The same, and an SB_ERROR_EVIDENCE unless the archive is verified. */
bool sb_open_verified(struct sb_opened *opened, const char *path_or_url,
                      const struct sb_open_settings *settings, struct sb_error *error);

/* The same, and reads the evidence, which points into `opened`. Release both either way. */
bool sb_open_evidence(struct sb_opened *opened, struct sb_evidence *evidence,
                      const char *path_or_url, const struct sb_open_settings *settings,
                      struct sb_error *error);

void sb_opened_release(struct sb_opened *opened);

#endif
