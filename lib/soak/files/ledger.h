/* The temporary files and folders that appeared during a soak and are still there, and whose they
 * are. docs/soak-columns.md has the rules. */
#ifndef SB_SOAK_FILES_LEDGER_H
#define SB_SOAK_FILES_LEDGER_H

#include "soak/files/folder_events.h"
#include "soak/files/means.h"
#include "soak/files/places.h"
#include "soak/probes/probe.h"

enum sb_file_owner {
    SB_OWNER_UNKNOWN,
    SB_OWNER_JOB,
    SB_OWNER_OTHER,
};

/* Who made a file, and if it is the job, which of its processes. */
struct sb_file_maker {
    enum sb_file_owner owner;
    pid_t pid;
    pid_t ancestor;  /* the nearest that a census had seen, which may be itself */
    bool was_missed; /* by a census */
};

/* Zero is empty. */
struct sb_ledger {
    struct sb_temp_places places;
    struct sb_folder_events events;
    struct sb_job_means means;
    struct sb_job_means means_before; /* from before any event that is still to come */
    bool is_in_doubt;                 /* some file that lasted is of an unknown maker */
    struct sb_ledger_entry *entries;  /* by path, the oldest first */
    struct sb_ledger_family *families;
    struct sb_file_maker moving; /* of the file that last lost its name to a rename */
    double window_s;             /* files made within this time of each other belong together */
};

/* Watches a root, and the folders that the job's user has in it. */
bool sb_ledger_watch_root(struct sb_ledger *ledger, const char *root);

void sb_ledger_note_event(struct sb_ledger *ledger, const struct sb_folder_event *event,
                          struct sb_file_maker maker);

/* Whether a file was created and is not yet closed, and nothing says whose it is. */
bool sb_ledger_is_open_and_unknown(const struct sb_ledger *ledger, const char *path);

/* Says who was seen to have such a file open. */
void sb_ledger_note_look(struct sb_ledger *ledger, const char *path, struct sb_file_maker maker);

/* A process of the tree has any path open for writing, or mapped up to `reserved_bytes`. */
void sb_ledger_note_use(struct sb_ledger *ledger, const char *path, pid_t pid,
                        double reserved_bytes);

/* Takes a path for the job's output, unless it lies in what was made under a varying name. */
void sb_ledger_note_output(struct sb_ledger *ledger, const char *path);

/* Measures what may have changed. Bring `means` up to date after this and before the tally. */
void sb_ledger_measure(struct sb_ledger *ledger);

/* Adds to shm_bytes, temp_bytes and unclaimed_bytes. */
void sb_ledger_tally(struct sb_ledger *ledger, struct sb_soak_reading *reading);

/* Only before the first event: after that it lives as long as the sampler. */
void sb_ledger_release(struct sb_ledger *ledger);

#endif
