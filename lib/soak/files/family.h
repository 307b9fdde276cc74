/* One name for all the files that a program names in one way: "/tmp/upload-*.png". */
#ifndef SB_SOAK_FILES_FAMILY_H
#define SB_SOAK_FILES_FAMILY_H

#include <stdbool.h>

#define SB_DELETED_SUFFIX " (deleted)"

struct sb_file_family {
    char text[160];
};

/* Puts "*" for the part of the last name that looks counted or random, and of a folder's name
 * that looks random. A long path loses its start. */
struct sb_file_family sb_file_family_of_path(const char *path);

/* The same for what /proc says that a descriptor or mapping refers to: "eventfd", "memfd:ring". */
struct sb_file_family sb_file_family_of_target(const char *target);

/* Whether a name without slashes has such a part. */
bool sb_name_varies(const char *name);

/* Whether /proc shows it as a file that has no name any more. */
bool sb_target_is_deleted(const char *target);

#endif
