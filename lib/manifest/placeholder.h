/* Replaces {name} in a case's strings. Only an identifier in braces that does not follow `$` is a
 * placeholder, and {{name}} gives {name}. A value is never searched for placeholders itself. */
#ifndef SB_MANIFEST_PLACEHOLDER_H
#define SB_MANIFEST_PLACEHOLDER_H

#include "base/keys.h"
#include "manifest/secrets.h"

enum {
    SB_MAX_MATRIX_KEYS = 32,
    SB_FIXED_PLACEHOLDERS = 8,
    SB_MOST_PLACEHOLDERS = SB_FIXED_PLACEHOLDERS + SB_MAX_MATRIX_KEYS + 4, /* and a group's */
};

/* The placeholders that every case has. */
extern const char *const sb_fixed_placeholders[SB_FIXED_PLACEHOLDERS];

/* A secret that was put back into a string. */
struct sb_revealed {
    const struct sb_secret *secret;
    const char *value; /* expanded; NULL if it is not known */
};

/* Set `arena`, `faults` and perhaps `secrets`; leave the rest zero. */
struct sb_scope {
    struct sb_arena *arena;
    struct sb_faults *faults;
    const struct sb_secrets *secrets; /* to put back before expanding */
    struct sb_revealed *revealed;
    size_t revealed_count;
    size_t count;
    const char *names[SB_MOST_PLACEHOLDERS];
    const char *values[SB_MOST_PLACEHOLDERS];
    bool used[SB_MOST_PLACEHOLDERS];
};

void sb_scope_bind(struct sb_scope *scope, const char *name, const char *value);

bool sb_placeholder_is_identifier(const char *name);

/* Adds a string in the form that expands to itself. */
void sb_placeholder_escape(const char *string, struct sb_text *text);

/* The text of a string node, expanded. An unknown placeholder, or a node of another type, is a
 * fault; the result is then still a string. */
const char *sb_scope_expand(struct sb_scope *scope, const cJSON *node);

/* Expands the strings of an object with fixed keys and reads it into `values`. A string that held a
 * placeholder may stand for a number or a boolean. Returns the expanded object, an alias without
 * annotations, or NULL if `object` is NULL. */
const cJSON *sb_scope_read(struct sb_scope *scope, const struct sb_key *keys, const cJSON *object,
                           void *values);

#endif
