/* The room that files take. */
#ifndef SB_SOAK_FILES_SIZE_H
#define SB_SOAK_FILES_SIZE_H

#include <sys/stat.h>

/* Even an empty file takes an inode and an entry in its folder. */
#define SB_LEAST_FILE_BYTES 4096.0

double sb_size_of_file(const struct stat *status);

enum sb_size_step {
    SB_SIZE_ENTER, /* go on, and into this if it is a folder */
    SB_SIZE_SKIP,
    SB_SIZE_STOP,
};

typedef enum sb_size_step sb_size_visitor(const char *path, const struct stat *status,
                                          void *context);

/* Visits `path` and what lies below it. It follows no link, passes over what vanishes or may not
 * be read, and keeps no list of names. */
void sb_size_walk(const char *path, sb_size_visitor *visit, void *context);

#endif
