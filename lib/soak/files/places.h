/* Which paths are temporary, and which among those are the job's output. */
#ifndef SB_SOAK_FILES_PLACES_H
#define SB_SOAK_FILES_PLACES_H

#include "soak/columns.h"

#include "base/text.h"

/* Zero is empty. */
struct sb_temp_places {
    struct sb_strings roots;   /* /dev/shm and the temporary folders, without links */
    unsigned counts_dirtying;  /* a bit for each root: see files/means.h */
    struct sb_strings outputs; /* each is directly in a root */
    struct sb_arena arena;
};

struct sb_temp_place {
    enum sb_soak_column column; /* 0 for a root, an output, or a path outside the roots */
    size_t top_length;          /* of the path up to its first name below the innermost root */
    int depth;                  /* 1 directly in that root */
    bool counts_dirtying;
};

/* `view` is put in front: "", or "/proc/PID/root" for another mount namespace. Returns the root if
 * it is new, and else NULL. */
const char *sb_temp_places_add_root(struct sb_temp_places *places, const char *view,
                                    const char *folder);

/* Leaves out all of the root's entry that holds `path`: whoever runs in /tmp/trial/bin keeps the
 * results beside it. */
void sb_temp_places_add_output(struct sb_temp_places *places, const char *path);

struct sb_temp_place sb_temp_places_find(const struct sb_temp_places *places, const char *path);

/* Whether a file's name says that it is a log or a table of results. */
bool sb_path_is_log(const char *path);

void sb_temp_places_release(struct sb_temp_places *places);

#endif
