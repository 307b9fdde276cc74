#include "fleet/slurm/gres.h"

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

struct sb_slurm_devices sb_slurm_gres_for_job(const char *list, struct sb_arena *arena)
{
    struct sb_text gres = {0};
    for (struct item item; take(&list, &item);) {
        if (!item.count || !sb_string_starts_with(item.name, "gpu:"))
            continue;
        sb_text_separate(&gres, ",");
        sb_text_add(&gres, item.name, strcspn(item.name, "(,"));
    }
    return (struct sb_slurm_devices){.gres = gres.length ? sb_text_finish(&gres, arena) : NULL};
}

/* A step may name types only if its job did. Slurm 22.05 refuses --gres=gpu:N where the job's GPUs
 * differ in type or in their number on a node, but takes --gpus=N. */
struct sb_slurm_devices sb_slurm_gres_for_step(const char *list, struct sb_arena *arena)
{
    struct sb_strings names = {0};
    struct sb_text gres = {0};
    long gpus = sb_slurm_gres_count(list, "gpu");
    const char *rest = list;
    sb_strings_add(&names, "gpu", arena);
    for (struct item item; gpus && take(&rest, &item);) {
        const char *name = sb_arena_copy(arena, item.name, item.name_length);
        if (!item.count || !item.is_device || sb_strings_contain(&names, name))
            continue;
        sb_strings_add(&names, name, arena);
        sb_text_separate(&gres, ",");
        sb_text_printf(&gres, "%s:%ld", name, sb_slurm_gres_count(list, name));
    }
    return (struct sb_slurm_devices){gres.length ? sb_text_finish(&gres, arena) : NULL, gpus};
}
