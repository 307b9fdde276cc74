/* The earlier, unfinished tries of a case. Each is a folder attempts/N in the case's own, with all
 * that the try left and an attempt.json that says how it ended. */
#ifndef SB_ARCHIVE_ATTEMPTS_H
#define SB_ARCHIVE_ATTEMPTS_H

#include "base/json.h"

#define SB_ATTEMPTS_FOLDER "attempts"
#define SB_ATTEMPT_FILE "attempt.json"

enum sb_cause {
    SB_CAUSE_STOPPED,
    SB_CAUSE_TERMINATED,
    SB_CAUSE_KILLED,
    SB_CAUSE_FAULT,
    SB_CAUSE_DISCONNECTED,
    SB_CAUSE_PARTNER_LOST,
    SB_CAUSE_VANISHED,
    SB_CAUSE_RESTARTED,
    SB_CAUSE_COUNT,
};

struct sb_cause_info {
    const char *name;
    const char *words;   /* for a report */
    const char *finding; /* set if it counts against the host: what a report shows as a status */
};
extern const struct sb_cause_info sb_causes[SB_CAUSE_COUNT];

/* The `cause` of an attempt.json or of a record's `try`. False if it has none that is known. */
bool sb_cause_read(const cJSON *object, enum sb_cause *cause);
void sb_cause_set(cJSON *object, enum sb_cause cause);

struct sb_attempt {
    enum sb_cause cause;
    const char *reason, *started_at; /* "" if not known */
};

struct sb_attempts {
    struct sb_attempt *items; /* number N is at N - 1 */
    size_t count;
};

/* The folder of that number, from 1. It is an attempt once it has its SB_ATTEMPT_FILE. */
char *sb_attempt_folder(const char *case_folder, size_t number, struct sb_arena *arena);
size_t sb_attempts_count(const char *case_folder);

/* The caller deletes it. */
cJSON *sb_attempt_document(const char *case_folder, size_t number, struct sb_error *error);

bool sb_attempts_read(struct sb_attempts *attempts, const char *case_folder, struct sb_arena *arena,
                      struct sb_error *error);

/* The first that counts against the host, or NULL. */
const struct sb_attempt *sb_attempts_finding(const struct sb_attempts *attempts);

/* "try 1: the host restarted", and the reason. */
char *sb_attempt_describe(const struct sb_attempts *attempts, const struct sb_attempt *attempt,
                          struct sb_arena *arena);

#endif
