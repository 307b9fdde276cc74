/* Numbers distinct byte strings 0, 1, 2... in order of arrival.
 *
 * `unique` and `by` look up every row, so this is a flat table: uthash would take several times
 * the memory for each key, and a cache miss for each link that it follows. */
#ifndef SB_CONTRACT_DICTIONARY_H
#define SB_CONTRACT_DICTIONARY_H

#include <string.h>

#include "base/line_read.h"
#include "base/text.h"

#define SB_NOT_FOUND SIZE_MAX

/* Zero is empty. */
struct sb_dictionary {
    struct sb_arena *arena; /* if set, the memory comes from it and needs no release */
    size_t count;

    uint64_t *table; /* the hash's upper half, then the number plus one */
    size_t table_size;
    size_t *starts; /* of each key in `bytes`, and then the end of the last */
    char *bytes;
    size_t byte_capacity;
};

/* The key's number, or SB_NOT_FOUND. */
size_t sb_dictionary_find(const struct sb_dictionary *dictionary, const void *key, size_t length);

/* The key's number, which is the former `count` if the key is new. It keeps a copy. */
size_t sb_dictionary_add(struct sb_dictionary *dictionary, const void *key, size_t length);

/* The same for a string. */
static inline size_t sb_dictionary_number(struct sb_dictionary *dictionary, const char *key)
{
    return sb_dictionary_add(dictionary, key, strlen(key));
}

/* Starts to fetch from memory what a look-up of the key will need. */
void sb_dictionary_prefetch(const struct sb_dictionary *dictionary, const void *key, size_t length);

/* Valid until the next addition. */
struct sb_span sb_dictionary_key(const struct sb_dictionary *dictionary, size_t number);

void sb_dictionary_release(struct sb_dictionary *dictionary);

/* Appends bytes and a NUL to a key of several parts. It is inline because each row has a key. */
static inline void sb_dictionary_add_part(struct sb_text *key, const void *part, size_t length)
{
    if (key->capacity - key->length <= length) {
        key->capacity = 2 * (key->length + length) + 64;
        key->data = sb_memory_resize(key->data, key->capacity, 1);
    }
    char *end = memcpy(key->data + key->length, part, length);
    end[length] = '\0';
    key->length += length + 1;
}

#endif
