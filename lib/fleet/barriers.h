/* The controller's side of the cases that hosts run jointly: it lets them pass each stage, and
 * tells them when a partner is out. See campaign/rendezvous.h.
 *
 * A host that waits here has no deadline. Those that it waits for have one, and a host that is
 * given up gets its records at once, so every wait ends. */
#ifndef SB_FLEET_BARRIERS_H
#define SB_FLEET_BARRIERS_H

#include "archive/archive.h"

struct sb_connection;

/* Zero is empty. */
struct sb_barriers {
    const struct sb_archive *archive;
    struct sb_participant *participants; /* one for each host of the manifest */
    struct sb_arena arena;
};

/* Refuses with an SB_ERROR_INPUT if so few `jobs` cannot hold the hosts of a joint case. */
bool sb_barriers_check_jobs(const struct sb_plan *work, size_t jobs, struct sb_error *error);

void sb_barriers_init(struct sb_barriers *barriers, const struct sb_archive *archive,
                      const struct sb_plan *work);

/* From its first step until it is over, and all of its cases have records. */
void sb_barriers_admit(struct sb_barriers *barriers, struct sb_connection *connection);
void sb_barriers_dismiss(struct sb_barriers *barriers, const struct sb_connection *connection);

void sb_barriers_take_post(struct sb_barriers *barriers, struct sb_connection *connection,
                           const char *text);

/* Once the entry's record is in the archive. */
void sb_barriers_note_record(struct sb_barriers *barriers, const struct sb_entry *entry);

/* For when every host that has been admitted waits, and no other can be. */
void sb_barriers_call_off(struct sb_barriers *barriers, const struct sb_connection *connection);

void sb_barriers_release(struct sb_barriers *barriers);

#endif
