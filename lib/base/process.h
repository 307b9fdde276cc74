/* The one way that simbench starts a process.
 *
 * Each command runs under a keeper: a subreaper in its own session that ends the command's whole
 * tree at the time limit, on request, or when the caller dies, even of SIGKILL. */
#ifndef SB_BASE_PROCESS_H
#define SB_BASE_PROCESS_H

#include <stdint.h>

#include "base/text.h"

enum sb_stream {
    SB_STDOUT,
    SB_STDERR,
};

struct sb_process {
    const char *const *argv; /* ends with NULL; argv[0] is looked up in the command's own PATH */
    const char *program;     /* if set, the file to run under the name argv[0] */
    size_t launcher_words;   /* the first of `argv`, which start the command that the rest are */
    /* If set, runs in the new process in place of argv[0], and returns its exit status: for a
     * library call that may hang. It must not write through stdio, whose buffers it inherits. */
    int (*function)(void);
    struct sb_strings env; /* NAME=VALUE, or NAME to remove it, applied in order to ours */
    const char *cwd;       /* NULL for the caller's */
    double timeout_s;
    double exit_grace_s; /* how long children may outlive the command */
    double term_grace_s; /* between SIGTERM and SIGKILL when its tree is ended; 0 for 2 s */
    /* Unless zero, the command gets this signal once it has run for `stop_after_s`. If it dies of
     * that, the processes that it leaves get it too, and have until the timeout to end. */
    int stop_signal;
    double stop_after_s;
    bool outlasts_stop; /* a stop signal to the caller does not end it; on_tick may */
    /* Receives output as it comes; NULL discards it. Failing ends the tree and the call. */
    bool (*on_output)(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error);
    /* Called a few times a second, unless NULL. Returning false cancels the command. */
    bool (*on_tick)(void *context);
    /* Called in the new process before it becomes the command, unless NULL. */
    void (*on_birth)(void *context);
    /* Called in the keeper once the tree is gone, even if the caller has died; unless NULL. */
    void (*on_death)(void *context);
    /* Called between waits, unless NULL. It may shorten the next one. It fails as on_output does.
     */
    bool (*on_wake)(void *context, double *wait_s, struct sb_error *error);
    void *context;
};

enum sb_process_end {
    SB_PROCESS_EXITED,      /* `code` is its exit status */
    SB_PROCESS_SIGNALLED,   /* `code` is the signal */
    SB_PROCESS_NOT_STARTED, /* `code` is exec's errno */
    SB_PROCESS_NO_CWD,      /* `code` is chdir's errno */
    SB_PROCESS_TIMED_OUT,
    SB_PROCESS_STOPPED,   /* the caller received a stop signal: see base/signals.h */
    SB_PROCESS_CANCELLED, /* by on_tick */
    SB_PROCESS_LOST,      /* something killed the keeper, so the outcome is unknown */
};

/* What may have held a command up. */
struct sb_process_delays {
    double first_ran_s, first_waited_s; /* its first thread, on a CPU and for one; else zero */
    int last_cpu;                       /* of that thread, plus one; else zero */
    uint64_t preemptions, disk_bytes;   /* of the whole tree */
};

struct sb_process_result {
    enum sb_process_end end;
    int code;
    bool stop_signal_sent;
    double duration_s;        /* until the command itself ended */
    double user_s, system_s;  /* of the whole tree */
    uint64_t max_rss_bytes;   /* of its largest process */
    uint64_t rss_floor_bytes; /* about what that reads at least, since it began as simbench */
    struct sb_process_delays delays;
    unsigned leftovers;     /* processes that outlived the grace and were ended */
    char leftover_name[32]; /* one of them */
    struct {
        bool needed_kill;        /* SIGTERM did not end all of it in time */
        int signal, exit_status; /* of the command itself */
    } ending;                    /* if its tree was ended */
    unsigned survivors;          /* processes that even SIGKILL did not end in time */
};

/* Runs a command with /dev/null as its input, and returns when its tree is gone. Whatever became of
 * the command is a result; an error means that simbench itself could not go on, as when the host
 * has no process, memory or descriptor to start it with. */
bool sb_process_run(const struct sb_process *process, struct sb_process_result *result,
                    struct sb_error *error);

/* Reads a thread's times from its open schedstat in /proc, into the first two members. */
void sb_process_read_wait(int schedstat, struct sb_process_delays *delays);

/* The same for a child that has ended. The kernel tells this only until it is collected. */
void sb_process_read_last_wait(int pid, struct sb_process_delays *delays);

/* Moves this thread to that CPU, and keeps it there. */
bool sb_run_only_on(int cpu);

/* For a subreaper whose command has ended, but which still has children. */
void sb_process_note_leftovers(struct sb_process_result *result);

/* Whether it exited 0 and left nothing behind. */
bool sb_process_succeeded(const struct sb_process_result *result);

/* Adds how it ended, in a user's words: "exited with status 3". */
void sb_process_describe(const struct sb_process *process, const struct sb_process_result *result,
                         struct sb_text *text);

/* The executable file that `name` stands for, or NULL. `search_path` is a value of PATH (NULL for
 * the caller's), and relative names and entries start at `cwd` (NULL for the caller's). */
const char *sb_program_find(const char *name, const char *search_path, const char *cwd,
                            struct sb_arena *arena);

#endif
