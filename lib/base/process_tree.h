/* The descendants of a process, as /proc shows them. */
#ifndef SB_BASE_PROCESS_TREE_H
#define SB_BASE_PROCESS_TREE_H

#include <sys/types.h>

#include "base/text.h"
#include "core/arena.h"

struct sb_tree_member {
    pid_t pid, parent;
    char state; /* R, S, Z and so on */
    char name[32];
    int exit_status; /* of a zombie, as wait gives it */
    bool is_fork;    /* it has started no program of its own, so it may share its parent's pages */
    double threads, rss_bytes;
    double own_cpu_s, reaped_cpu_s; /* the latter of the children that it has waited for */
};

/* `proc` is a descriptor of /proc. False if the process is gone. */
bool sb_tree_member_read(int proc, pid_t pid, struct sb_tree_member *member);

/* The file "cmdline" or "environ": texts that each end in NUL. Empty if the process is ending. */
struct sb_text sb_process_read_words(pid_t pid, const char *name);

struct sb_process_tree {
    struct sb_tree_member *members; /* a parent before its children, without the root */
    size_t count;
};

struct sb_process_tree sb_process_tree_list(pid_t root, struct sb_arena *arena);

/* Sends a signal to every descendant of the caller, and returns how many are not zombies. */
unsigned sb_process_tree_signal(int number);

#endif
