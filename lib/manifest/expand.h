/* Turns the definitions of cases into variants, and checks each as it would be run. */
#ifndef SB_MANIFEST_EXPAND_H
#define SB_MANIFEST_EXPAND_H

#include "manifest/catalog.h"
#include "manifest/platform.h"
#include "manifest/secrets.h"

/* Set the members above the gap, leave the rest zero. */
struct sb_expansion {
    struct sb_catalog *catalog;
    struct sb_arena *arena;
    struct sb_faults *faults;
    const struct sb_secrets *secrets;
    bool is_stored; /* see sb_manifest_load_stored */

    double case_count; /* resolved cases so far, against SB_MAX_CASES */
    void *sound_contracts;
};

/* Fills in the platform's variants. `first` is the first of its `host_count` hosts. */
void sb_expand_platform(struct sb_expansion *expansion, struct sb_platform *platform,
                        const struct sb_host *first, size_t host_count);

/* Call last: an entry that no platform used is checked as if one did. */
void sb_expand_check_catalog(struct sb_expansion *expansion);

void sb_expansion_release(struct sb_expansion *expansion);

#endif
