/* The note of the try that a host is running, PLATFORM/in-flight.json. It is on the disk before the
 * command starts, so it outlasts a crash of the host. It is written in place, so it can say why the
 * try ended even when the disk is full. */
#ifndef SB_CAMPAIGN_FLIGHT_H
#define SB_CAMPAIGN_FLIGHT_H

#include "archive/archive.h"
#include "archive/attempts.h"

/* Zero is closed. */
struct sb_flight {
    int fd;
    cJSON *boot;
    cJSON *note; /* a record's `try`, and its ordinal */
};

/* Which start of which machine this is: {host, id, at}. The caller deletes it. */
cJSON *sb_boot_describe(void);

/* Notes a new try, and adds it to the case's outcome as `try`. */
bool sb_flight_begin(struct sb_flight *flight, const struct sb_archive *archive,
                     const struct sb_entry *entry, cJSON *outcome, struct sb_error *error);

/* Notes why the try ended, in case that no record follows. `reason` may be NULL. */
void sb_flight_end(const struct sb_flight *flight, enum sb_cause cause, const char *reason);

/* Takes that back, since another process of the try follows. */
void sb_flight_continue(const struct sb_flight *flight);

void sb_flight_release(struct sb_flight *flight);

/* What an earlier run left, or NULL. The caller deletes it. */
bool sb_flight_read(const struct sb_archive *archive, const struct sb_host *host, cJSON **note,
                    struct sb_error *error);

/* Once each try has a record or is an attempt. */
bool sb_flight_remove(const struct sb_archive *archive, const struct sb_host *host,
                      struct sb_error *error);

#endif
