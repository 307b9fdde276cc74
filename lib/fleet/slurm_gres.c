#include "fleet/slurm_gres.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEVICES = 1 << 20,
};

struct item {
    const char *name;
    size_t name_length;
    long count;
    bool is_device; /* and not an amount, such as bandwidth(CNT:4000) */
};

static bool take(const char **list, struct item *item)
{
    const char *text = *list, *end = text + strcspn(text, "(,");
    const char *colon = memrchr(text, ':', (size_t)(end - text));
    char *after = NULL;
    long count = colon ? strtol(colon + 1, &after, 10) : 0;
    *item = (struct item){text, strcspn(text, ":(,"),
                          after == end && count > 0 && count < MOST_DEVICES ? count : 0,
                          sb_string_starts_with(end, "(IDX:")};
    if (*end == '(')
        end += strcspn(end, ")");
    end += strcspn(end, ",");
    *list = end + (*end == ',');
    return *text;
}

long sb_slurm_gres_count(const char *list, const char *name)
{
    long count = 0;
    for (struct item item; take(&list, &item);)
        if (item.name_length == strlen(name) && strncmp(item.name, name, item.name_length) == 0)
            count += item.count;
    return count;
}

/* Without types, which a step may name only if its job did. */
const char *sb_slurm_gres_request(const char *list, struct sb_arena *arena)
{
    struct sb_strings names = {0};
    struct sb_text request = {0};
    const char *rest = list;
    if (!sb_slurm_gres_count(list, "gpu"))
        return NULL;
    sb_strings_add(&names, "gpu", arena);
    for (struct item item; take(&rest, &item);) {
        const char *name = sb_arena_copy(arena, item.name, item.name_length);
        if (item.is_device && item.count && !sb_strings_contain(&names, name))
            sb_strings_add(&names, name, arena);
    }
    for (size_t i = 0; i < names.count; i++) {
        sb_text_separate(&request, ",");
        sb_text_printf(&request, "%s:%ld", names.items[i],
                       sb_slurm_gres_count(list, names.items[i]));
    }
    return sb_text_finish(&request, arena);
}
