/* Reading what /proc has on one process of a census. */
#ifndef SB_SOAK_PROBES_PROC_FILES_H
#define SB_SOAK_PROBES_PROC_FILES_H

#include <stdio.h>

#include "soak/census.h"

/* A path below /proc. */
struct sb_proc_place {
    char path[48];
};

/* A process whose first thread has ended shows what it holds only under another thread. */
struct sb_proc_place sb_proc_place_of(const struct sb_census *census,
                                      const struct sb_tree_member *member, const char *name);

/* Or NULL. */
DIR *sb_proc_open_folder(const struct sb_census *census, const struct sb_tree_member *member,
                         const char *name);

/* Or NULL. */
FILE *sb_proc_open_file(const struct sb_census *census, const struct sb_tree_member *member,
                        const char *name);

struct sb_proc_descriptor {
    int folder; /* with `number`, the link to it for calls such as fstatat */
    const char *number, *target;
};

/* Returns how many a process has open, or NaN. With a NULL `visit` it only counts. */
double sb_proc_each_descriptor(const struct sb_census *census, const struct sb_tree_member *member,
                               void (*visit)(const struct sb_proc_descriptor *, void *context),
                               void *context);

struct sb_proc_mapping {
    const char *range, *access; /* "7f00-7f40" and "rw-s" */
    const char *name;           /* empty if it is private and anonymous */
    double offset, bytes;
    dev_t device;
    ino_t inode;
};

/* Returns how many a process has, or NaN. */
double sb_proc_each_mapping(const struct sb_census *census, const struct sb_tree_member *member,
                            void (*visit)(const struct sb_proc_mapping *, void *context),
                            void *context);

/* The start of a file; empty if it cannot be read. */
struct sb_proc_page {
    char text[4096];
};

void sb_proc_read_page(const struct sb_census *census, const struct sb_tree_member *member,
                       const char *name, struct sb_proc_page *page);

/* The number after a label such as "\nVmData:", or NaN. */
double sb_proc_field(const struct sb_proc_page *page, const char *label);

static inline double sb_proc_field_bytes(const struct sb_proc_page *page, const char *label)
{
    return 1024 * sb_proc_field(page, label);
}

static inline bool sb_proc_holds_nothing(const struct sb_tree_member *member)
{
    return member->state == 'Z' && member->threads <= 1;
}

/* Tells a process that has just ended, or is ending, from one that may not be read. */
bool sb_proc_is_gone(const struct sb_census *census, const struct sb_tree_member *member);

/* The pid that the kernel gave out last, or 0 if that is not known. */
pid_t sb_proc_newest_pid(const struct sb_census *census);

/* The first words of its command line that fit. Leaves `command` alone if there are none. */
void sb_proc_read_command(pid_t pid, char *command, size_t size);

#endif
