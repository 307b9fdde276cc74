/* SHA256SUMS, in the format of sha256sum. It covers every file but itself and its signature. */
#ifndef SB_ARCHIVE_CHECKSUMS_H
#define SB_ARCHIVE_CHECKSUMS_H

#include "archive/problems.h"

struct sb_checksum {
    const char *path; /* as it is listed, so it may lead anywhere */
    const char *hex;  /* in lower case */
    bool found;
};

/* Zero is empty. */
struct sb_checksums {
    struct sb_text text;       /* the caller reads SHA256SUMS into this, and parsing changes it */
    struct sb_checksum *files; /* by path */
    size_t count;
    struct sb_arena arena;
};

/* A malformed line is a problem, and is left out. */
void sb_checksums_parse(struct sb_checksums *list, struct sb_problems *problems);
struct sb_checksum *sb_checksums_find(const struct sb_checksums *list, const char *path);
void sb_checksums_release(struct sb_checksums *list);

bool sb_checksums_write(const char *root, struct sb_error *error);

/* Both ways: each listed file is there and unchanged, and nothing else is. It opens only regular
 * files that it finds below `root`, whatever the list names. */
bool sb_checksums_check(const char *root, struct sb_problems *problems, struct sb_error *error);

#endif
