/* The catalogs of a manifest and of all that it includes, as one. */
#ifndef SB_MANIFEST_CATALOG_H
#define SB_MANIFEST_CATALOG_H

#include "base/faults.h"

struct sb_catalog_entry {
    const cJSON *node; /* its key is the id */
    bool builtin;
    bool used;
};

/* Zero is empty. */
struct sb_catalog {
    struct sb_catalog_entry *entries;
    size_t count;
};

void sb_catalog_add(struct sb_catalog *catalog, const cJSON *object, bool builtin,
                    struct sb_arena *arena);

/* Sorts by id, after which nothing may be added. A user's entry replaces a built-in one; two of the
 * user's own with one id are a fault. */
void sb_catalog_close(struct sb_catalog *catalog, struct sb_faults *faults);

/* The definition that an item of a platform's `cases` stands for: a catalog id, a whole case, or a
 * `use` with its changes. NULL after a fault. */
const cJSON *sb_catalog_apply(struct sb_catalog *catalog, const cJSON *item, bool is_stored,
                              struct sb_arena *arena, struct sb_faults *faults);

#endif
