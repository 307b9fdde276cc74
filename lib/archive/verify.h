/* Whether an archive is sealed, whole, and says what its own evidence gives. It needs only the
 * archive, and changes nothing. */
#ifndef SB_ARCHIVE_VERIFY_H
#define SB_ARCHIVE_VERIFY_H

#include "archive/problems.h"
#include "archive/tally.h"

enum sb_integrity {
    SB_INTEGRITY_VERIFIED,
    SB_INTEGRITY_UNFINISHED,
    SB_INTEGRITY_ALTERED,
    SB_INTEGRITY_UNTRUSTED, /* see archive/signature.h */
};
extern const char *const sb_integrity_names[];

/* Zero is empty. */
struct sb_verification {
    enum sb_integrity integrity;
    struct sb_problems problems;
    /* Only if verified: */
    struct sb_tally tally;
    size_t not_judged; /* records of other rules, whose verdicts stand as they are */
};

/* Takes a located archive, and leaves it loaded if it is verified. An error means that there is no
 * answer: a document of an unknown version, or a file that cannot be read. */
bool sb_archive_verify(struct sb_archive *archive, struct sb_verification *verification,
                       struct sb_error *error);
void sb_verification_release(struct sb_verification *verification);

#endif
