/* Asks the host questions, and keeps the raw answers as evidence. */
#ifndef SB_HOST_PROBE_H
#define SB_HOST_PROBE_H

#include "base/json.h"
#include "base/process.h"

/* Zero asks this host and keeps nothing. */
struct sb_prober {
    const char *root;       /* in front of the paths in /proc and /sys; NULL for none */
    const char *raw_folder; /* receives NAME.stdout and NAME.stderr, unless they are empty */
    cJSON *records;         /* an object that gains a member for each command, or NULL */
    double timeout_s;       /* of each command; 0 for a minute */
    struct sb_text files;   /* what sb_probe_file has read */
    struct sb_arena arena;  /* holds every answer */
    struct sb_error error;  /* a failure to start a command, or to write to `raw_folder` */
};

struct sb_probe {
    const char *name; /* fit for a file's name */
    const char *const *argv;
    int (*function)(void); /* see base/process.h */
    const char *cwd;
    struct sb_strings env;
    int also_succeeded; /* an exit status besides 0 that is an answer */
};

struct sb_probe_answer {
    const char *status; /* ok, missing, failed, timeout or interrupted */
    const char *reason; /* NULL if it is ok */
    /* The start of each stream, by enum sb_stream. A probe that is not ok has an empty stdout. */
    const char *output[2];
};

struct sb_probe_answer sb_probe_run(struct sb_prober *prober, const struct sb_probe *probe);

/* For a probe's `function`: prints what `describe` gives. What a driver prints goes to stderr. */
int sb_probe_report(cJSON *(*describe)(void));

/* Like sb_sysfs_read, below the prober's root. */
const char *sb_probe_file(struct sb_prober *prober, const char *format, ...) SB_PRINTF(2, 3);

/* The paths that match, as sb_probe_file takes them. */
struct sb_strings sb_probe_glob(struct sb_prober *prober, const char *pattern);

/* Writes files.txt, and tells whether each command was tried and all reached `raw_folder`. */
bool sb_prober_finish(struct sb_prober *prober, struct sb_error *error);

void sb_prober_release(struct sb_prober *prober);

#endif
