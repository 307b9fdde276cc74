/* The script that takes a host from a bare shell to a running agent, and the program that it may
 * have to fetch first.
 *
 * The script goes over stdin, so no login shell parses a user's text. A shell reads ahead, so
 * nothing more may be sent until the script asks for it. */
#ifndef SB_FLEET_BOOTSTRAP_H
#define SB_FLEET_BOOTSTRAP_H

#include <sys/types.h>

#include "manifest/platform.h"

struct sb_own_program_file {
    const char *name; /* as in a bundle */
    int fd;
    off_t size;
};

/* This program, and the libraries that it has loaded but for libc's. Zero is empty. */
struct sb_own_program {
    struct sb_own_program_file *files;
    size_t count;
    struct sb_arena arena;
};

/* Release the program either way. */
bool sb_own_program_open(struct sb_own_program *program, struct sb_error *error);
void sb_own_program_release(struct sb_own_program *program);

/* The host's scratch folder. A relative path starts at its home folder. */
const char *sb_bootstrap_folder(const struct sb_platform *platform, const char *tag,
                                struct sb_arena *arena);

void sb_bootstrap_add_script(const struct sb_platform *platform, const char *folder,
                             const struct sb_own_program *program, struct sb_text *script);

/* Whether a host whose simbench says that to --version can stand in for this one. */
bool sb_bootstrap_check_version(const char *said, struct sb_error *error);

#endif
