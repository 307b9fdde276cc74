/* A manifest's secrets. Loading replaces each by *** in the manifest's own strings, so all that
 * shows or stores a manifest is safe by default. Only what starts a process asks for the values. */
#ifndef SB_MANIFEST_SECRETS_H
#define SB_MANIFEST_SECRETS_H

#include "contract/dictionary.h"
#include "secret/masks.h"

/* The snapshot's list of where its secrets were. */
#define SB_SECRETS_KEY "x-simbench-secrets"

struct sb_secret {
    const cJSON *string;   /* that holds it, as *** */
    size_t at;             /* in that string */
    const cJSON *owner;    /* the case, or the platform's key, that holds the string */
    const char *place;     /* of the string: platforms.lab.cases[0].env.TOKEN */
    const char *variable;  /* that gives it where the manifest cannot */
    const char *value;     /* as a manifest would have it; NULL while it is not known */
    bool has_placeholders; /* the string is a case's */
};

/* Zero is empty. */
struct sb_secrets {
    struct sb_secret *items; /* those of one string side by side */
    size_t count;
    struct sb_strings passed; /* NAME=VALUE, from the controller's environment for `pass_env` */
    struct sb_masks masks;    /* the distinct values among the items, and the inherited ones */

    struct sb_dictionary strings; /* by the address of their text */
    size_t *firsts;               /* the first item of each of those */
    struct sb_arena arena;
};

struct sb_manifest;

/* Call before anything points into the manifest's strings. */
void sb_manifest_hide_secrets(struct sb_manifest *manifest);

/* Adds SB_SECRETS_KEY to a snapshot, unless there is none. */
void sb_secrets_describe(const struct sb_secrets *secrets, cJSON *snapshot);

void sb_secrets_set(struct sb_secrets *secrets, size_t index, const char *value);
void sb_secrets_pass(struct sb_secrets *secrets, const char *name, const char *value);

/* Those in a string of the manifest, which is known by its address. Sets `count`. */
const struct sb_secret *sb_secrets_in(const struct sb_secrets *secrets, const char *shown,
                                      size_t *count);

/* That string with the values that are known put back. */
const char *sb_secrets_reveal(const struct sb_secrets *secrets, const char *shown,
                              struct sb_arena *arena);

/* Takes the values of `original` where it has the same case in the same place. */
void sb_secrets_take_from(struct sb_secrets *secrets, const struct sb_secrets *original);

/* Takes those that are still not known from their variables, and learns the inherited ones. */
void sb_secrets_take_from_environment(struct sb_secrets *secrets);

void sb_secrets_release(struct sb_secrets *secrets);

#endif
