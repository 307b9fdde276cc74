/* What a host and the controller tell each other while hosts run a case jointly.
 *
 * A host posts the stage that it has reached, and the controller answers with how things stand.
 * Each message replaces the one before, so either may be sent again after a lost connection. */
#ifndef SB_CAMPAIGN_RENDEZVOUS_H
#define SB_CAMPAIGN_RENDEZVOUS_H

#include "archive/status.h"
#include "base/text.h"

enum sb_joint_stage {
    SB_JOINT_NONE,
    SB_JOINT_GATHERED, /* the host has come to the case */
    SB_JOINT_SERVING,  /* in a group: it is set up, and its server is ready */
    SB_JOINT_READY,    /* for `together`: only its command is left to start */
    SB_JOINT_STARTED,  /* that has begun, or it has none. It does not wait here. */
    SB_JOINT_ENDED,    /* in a group: its part is over, and it is still alive */
    SB_JOINT_KEPT,     /* it waits for the record of `culprit`, or else of the group's first */
};

enum {
    SB_RENDEZVOUS_BYTES = 8192, /* enough for either's text */
};

/* Zero says nothing. */
struct sb_rendezvous {
    size_t ordinal;            /* of the host's entry */
    enum sb_joint_stage stage; /* that the host has reached; in an answer, that it may leave */
    unsigned port;             /* one that is free there; in an answer, the group's */
    char key[33];              /* of the group, once it has gathered */
    /* In a post, since it was told to start; in an answer, between the first start and the last. */
    double seconds;
    char reason[600];  /* why the host has failed; in an answer, why the group's try is over */
    char culprit[256]; /* the host that is the cause of that */

    /* Only in an answer. */
    enum sb_status status; /* that goes with the reason */
    bool first_has_ended;
    size_t starters; /* with `seconds` */
};

void sb_rendezvous_write(const struct sb_rendezvous *message, struct sb_text *text);

/* What is not such a message says nothing. */
struct sb_rendezvous sb_rendezvous_read(const char *text);

/* Cuts it to fit. */
void sb_rendezvous_set_reason(struct sb_rendezvous *message, const char *reason);

#endif
