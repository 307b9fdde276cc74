/* Files that the build compiles into the program: the HTML report's stylesheet,
 * manifests/builtin.json, manifests/default.json, the readers, everything in platforms/, the source
 * of the OpenCL kernels, and what a soak puts into a job to trace its allocations. */
#ifndef SB_BASE_EMBEDDED_H
#define SB_BASE_EMBEDDED_H

#include <stddef.h>
#include <string.h>

struct sb_embedded_file {
    const char *path; /* from the root of the source tree */
    const char *text; /* ends in NUL; a library has others inside */
    size_t length;
};

/* Ends with a NULL path. */
extern const struct sb_embedded_file sb_embedded_files[];

/* NULL if this build lacks it. */
static inline const struct sb_embedded_file *sb_embedded_find(const char *path)
{
    for (const struct sb_embedded_file *file = sb_embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

/* The release, and the commit that it was built from: "" if unknown, and with "-dirty" after it if
 * tracked files differed. */
extern const char sb_version[];
extern const char sb_commit[];

#endif
