/* Two versions of the user's git repository, in temporary folders. The user's own work tree, index
 * and refs are only read. */
#ifndef SB_COMPARE_AB_CHECKOUT_H
#define SB_COMPARE_AB_CHECKOUT_H

#include "base/text.h"

/* Zero is empty. */
struct sb_checkouts {
    const char *top; /* of the user's work tree */
    struct sb_checkout {
        const char *root;
        const char *cwd;     /* where the user's current folder lies in it */
        const char *version; /* for people: "main (1a2b3c4d5e6f)", or "the working tree" */
    } sides[2];
    const char *folder;
    struct sb_arena arena;
};

/* `range` is OLD, OLD..NEW or OLD...NEW, as `git diff` takes them. Without NEW, the second is a
 * copy of the working tree without its ignored files. Release them either way. */
bool sb_checkouts_make(struct sb_checkouts *checkouts, const char *range, struct sb_error *error);

/* Whether the current folder is in a repository that `git bisect` is at work on. */
bool sb_git_is_bisecting(void);

/* Runs a command in one, with its output on stderr. Its failure is an SB_ERROR_EVIDENCE. */
bool sb_checkout_build(const struct sb_checkout *checkout, const struct sb_strings *command,
                       struct sb_error *error);

/* Removes the folders. */
void sb_checkouts_release(struct sb_checkouts *checkouts);

#endif
