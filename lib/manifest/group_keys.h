/* A case's `group`. */
#ifndef SB_MANIFEST_GROUP_KEYS_H
#define SB_MANIFEST_GROUP_KEYS_H

#include "base/keys.h"

/* 0 stands for "all". */
struct sb_group_keys {
    int64_t size, rounds;
};

extern const struct sb_key sb_group_key_table[];

struct sb_case;

/* Reads the case's `group`, and checks it against its other keys. */
void sb_group_keys_read(struct sb_case *definition, struct sb_arena *arena,
                        struct sb_faults *faults);

#endif
