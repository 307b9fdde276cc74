/* The contracts for common tools' output, from manifests/readers/.
 *
 * A reader's file has `artifacts` and `metrics` as a case does. An entry that names no file reads
 * the one that the case gives, or else each of the reader's `streams`, by default stdout. */
#ifndef SB_MANIFEST_READERS_H
#define SB_MANIFEST_READERS_H

#include "base/keys.h"

struct sb_reader_choice {
    const char *name;      /* NULL for no reader */
    const cJSON *artifact; /* or NULL */
};

/* The keys of a case's `reader`, where that is an object. */
extern const struct sb_key sb_reader_keys[];

struct sb_strings sb_reader_names(struct sb_arena *arena);

/* A `check` for a key. */
bool sb_reader_check_name(const char *name, struct sb_error *error);

/* Reads a case's `reader`, which may be NULL. The name need not be known to this build. */
struct sb_reader_choice sb_reader_choose(const cJSON *node, struct sb_arena *arena,
                                         struct sb_faults *faults);

/* {"description", "artifacts", "metrics"} for that file, which may be NULL. The caller deletes it.
 * NULL if this build has no such reader. */
cJSON *sb_reader_describe(const char *name, const char *path);

#endif
