/* Replaces the values of known secrets, and any URL's password, wherever they appear. */
#ifndef SB_SECRET_MASKS_H
#define SB_SECRET_MASKS_H

#include "secret/find.h"

/* Zero has no values. */
struct sb_masks {
    const struct sb_masks *more; /* whose values count too, or NULL */
    struct sb_strings values;    /* sorted */
    struct sb_arena arena;
};

/* Also adds the forms that it takes in a URL, JSON, XML, CSV and a shell. One of fewer than four
 * bytes is left out, and one that could be a word or a number is found only whole, so that figures
 * stay as they are. */
void sb_masks_add(struct sb_masks *masks, struct sb_span value);

/* Whether the value is unlike what a program would print by chance. */
bool sb_secret_is_distinct(struct sb_span value);

/* Adds the distinct secrets among this process's variables. */
void sb_masks_add_environment(struct sb_masks *masks);

bool sb_masks_have_values(const struct sb_masks *masks);
void sb_masks_release(struct sb_masks *masks);

/* `found` and the known values in `text`, in order and apart. */
struct sb_secret_spans sb_masks_find(const struct sb_masks *masks, const char *text,
                                     struct sb_secret_spans found, struct sb_arena *arena);

/* `text` without those spans. */
char *sb_spans_hide(const char *text, struct sb_secret_spans spans, struct sb_arena *arena);

char *sb_masks_hide_values(const struct sb_masks *masks, const char *text, struct sb_arena *arena);

/* These two also hide what secret/find.h finds. `masks` may be NULL. */
char *sb_masks_hide(const struct sb_masks *masks, const char *text, struct sb_arena *arena);
void sb_masks_hide_in_json(const struct sb_masks *masks, cJSON *node);

/* For a stream, which may be cut anywhere. Set the first two, and leave the rest zero. */
struct sb_mask_filter {
    const struct sb_masks *masks;
    bool is_binary; /* a star for each byte, so that nothing moves; and URLs stay */

    size_t count; /* of the secrets that it has hidden */
    struct sb_text held;
    char before;
};

/* Adds to `out` all that cannot be the start of a secret; with no bytes, the rest. */
void sb_mask_filter_feed(struct sb_mask_filter *filter, const char *bytes, size_t length,
                         struct sb_text *out);
void sb_mask_filter_release(struct sb_mask_filter *filter);

#endif
