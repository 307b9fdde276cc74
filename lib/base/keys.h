/* Tables of named settings: a command's options, a workload's parameters, the keys of a JSON
 * object. One row drives parsing, the default, bounds, help and the reference page.
 *
 * A table ends with a row whose name is NULL. Each value is stored at `offset` in the caller's
 * struct. Names are spelled with underscores, and with hyphens on the command line. */
#ifndef SB_BASE_KEYS_H
#define SB_BASE_KEYS_H

#include "base/faults.h"

enum sb_key_type {
    SB_KEY_FLAG,     /* bool */
    SB_KEY_INTEGER,  /* int64_t */
    SB_KEY_NUMBER,   /* double */
    SB_KEY_SIZE,     /* uint64_t, in bytes */
    SB_KEY_DURATION, /* double, in seconds */
    SB_KEY_TEXT,     /* const char * */
    SB_KEY_CHOICE,   /* int, an index into `choices` */
    SB_KEY_TEXTS,    /* struct sb_strings: a list in JSON, a repeatable option */
    SB_KEY_COMMAND,  /* struct sb_strings: the words of a list, or those that run a shell command */
    SB_KEY_OBJECT,   /* const cJSON *, for the caller to read */
    SB_KEY_ARRAY,    /* the same */
    SB_KEY_ANY,      /* the same */
};

struct sb_key {
    const char *name;
    enum sb_key_type type;
    size_t offset;
    const char *help;       /* one sentence, without the default */
    const char *value_name; /* FILE in "--csv FILE"; by default it follows from the type */
    const char *fallback;   /* the default, as a user would type it; NULL leaves the field alone */
    bool required;
    /* Of a workload's parameter: it only chooses among the figures, or how long to look at them. */
    bool neutral;
    bool takes_none;            /* a duration may be "none", which is infinity */
    double min, max;            /* inclusive; in force unless both are zero */
    const char *const *choices; /* ends with NULL */
    /* A further test of a text, or of each text of a list. */
    bool (*check)(const char *text, struct sb_error *error);
};

/* Stores each row's fallback. */
void sb_keys_set_defaults(const struct sb_key *keys, void *values, struct sb_arena *arena);

const struct sb_key *sb_keys_find(const struct sb_key *keys, const char *name);

/* Adds "did you mean ...?" or the names that the table has. */
void sb_keys_add_hint(const struct sb_key *keys, const char *name, struct sb_text *text);

/* Parses and stores one value. `text` must outlive `values`. The error leaves out the key's name.
 */
bool sb_key_set(const struct sb_key *key, const char *text, void *values, struct sb_arena *arena,
                struct sb_error *error);

/* Whether any object with fixed keys may have this one: description, $schema and x-*. */
bool sb_key_is_annotation(const char *name);

/* Adds the fault of a member that the table lacks. */
void sb_keys_report_unknown(const struct sb_key *keys, const cJSON *member,
                            struct sb_faults *faults);

/* Stores the defaults, then the members of `object`, which may be NULL for none. Every unknown key,
 * wrong type, bad value and missing key is a fault. What is stored points into `object`. Returns
 * whether there was no fault. */
bool sb_keys_read(const struct sb_key *keys, const cJSON *object, void *values,
                  struct sb_arena *arena, struct sb_faults *faults);

/* Stores one JSON value, or reports why it cannot. */
void sb_key_read(const struct sb_key *key, const cJSON *node, void *values, struct sb_arena *arena,
                 struct sb_faults *faults);

/* A `check` for a path. */
bool sb_key_check_path(const char *text, struct sb_error *error);

/* Adds what a value looks like: "N", "SIZE", "read|write". Nothing for a flag. */
void sb_key_add_value_name(const struct sb_key *key, struct sb_text *text);

/* Adds the name as an option: "--time-limit". */
void sb_key_add_option_name(const struct sb_key *key, struct sb_text *text);

#endif
