#include "device/nvml/visible.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Whether CUDA's ordinals are known to follow the PCI addresses. */
static bool is_in_bus_order(const struct sb_gpus *gpus, const char *order)
{
    bool by_bus = order && strcmp(order, "PCI_BUS_ID") == 0;
    const char *model = NULL;
    for (size_t i = 0; i < gpus->count; i++) {
        const struct sb_gpu *gpu = &gpus->items[i];
        if (!gpu->handle)
            continue;
        model = model ? model : gpu->name;
        if (!*gpu->pci_bus_id || (!by_bus && (!*model || strcmp(gpu->name, model) != 0)))
            return false;
    }
    return true;
}

/* Where the order is unknown this is still some GPU, and a different one for each ordinal. */
static const struct sb_gpu *by_ordinal(const struct sb_gpus *gpus, unsigned long ordinal)
{
    for (size_t i = 0; i < gpus->count; i++) {
        size_t before = 0;
        for (size_t j = 0; j < gpus->count; j++) {
            int order = strcmp(gpus->items[j].pci_bus_id, gpus->items[i].pci_bus_id);
            before += gpus->items[j].handle && (order < 0 || (order == 0 && j < i));
        }
        if (gpus->items[i].handle && before == ordinal)
            return &gpus->items[i];
    }
    return NULL;
}

/* The start of a card's UUID will do, if no other card shares it. */
static const struct sb_gpu *by_uuid(const struct sb_gpus *gpus, const char *uuid)
{
    if (sb_string_starts_with(uuid, "MIG-"))
        return sb_gpus_find(gpus, uuid);
    const struct sb_gpu *found = NULL;
    for (size_t i = 0; sb_string_starts_with(uuid, "GPU-") && i < gpus->count; i++) {
        if (strncasecmp(gpus->items[i].uuid, uuid, strlen(uuid)) != 0)
            continue;
        if (found)
            return NULL;
        found = &gpus->items[i];
    }
    return found;
}

static void hide_all(const struct sb_gpus *gpus, enum sb_answer *visible)
{
    for (size_t i = 0; i < gpus->count; i++)
        visible[i] = SB_NO;
}

/* As CUDA has it, the list ends at the first entry that names no GPU, and is void if it names one
 * twice. Returns whether an ordinal chose any. */
static bool mark_listed(const struct sb_gpus *gpus, char *list, enum sb_answer *visible)
{
    bool has_ordinal = false;
    for (const char *entry; (entry = strsep(&list, ","));) {
        entry += strspn(entry, " ");
        bool is_ordinal = *entry >= '0' && *entry <= '9';
        const struct sb_gpu *gpu =
            is_ordinal ? by_ordinal(gpus, strtoul(entry, NULL, 10)) : by_uuid(gpus, entry);
        if (!gpu)
            break;
        if (visible[gpu - gpus->items] == SB_YES && !sb_string_starts_with(entry, "MIG-")) {
            hide_all(gpus, visible);
            return false;
        }
        visible[gpu - gpus->items] = SB_YES;
        has_ordinal = has_ordinal || is_ordinal;
    }
    return has_ordinal;
}

size_t sb_gpus_visible(const struct sb_gpus *gpus, const char *devices, const char *order,
                       enum sb_answer *visible)
{
    for (size_t i = 0; i < gpus->count; i++)
        visible[i] = !devices && gpus->items[i].handle ? SB_YES : SB_NO;
    struct sb_arena arena = {0};
    bool has_ordinal = devices && mark_listed(gpus, sb_arena_strdup(&arena, devices), visible);
    sb_arena_release(&arena);

    size_t count = 0, answering = 0;
    for (size_t i = 0; i < gpus->count; i++) {
        count += visible[i] == SB_YES;
        answering += gpus->items[i].handle != NULL;
    }
    if (has_ordinal && count < answering && !is_in_bus_order(gpus, order))
        for (size_t i = 0; i < gpus->count; i++)
            visible[i] = gpus->items[i].handle ? SB_UNKNOWN : SB_NO;
    return count;
}

/* Up to the first that has not the form of a GPU's, such as -1. */
static struct sb_strings list_entries(const char *devices, struct sb_arena *arena)
{
    struct sb_strings entries = {0};
    char *list = sb_arena_strdup(arena, devices);
    for (const char *entry; (entry = strsep(&list, ","));) {
        entry += strspn(entry, " ");
        if (!isdigit((unsigned char)*entry) && !sb_string_starts_with(entry, "GPU-") &&
            !sb_string_starts_with(entry, "MIG-"))
            break;
        sb_strings_add(&entries, entry, arena);
    }
    return entries;
}

size_t sb_gpus_count_named(const char *devices)
{
    struct sb_arena arena = {0};
    struct sb_strings entries = list_entries(devices, &arena);
    /* Several slices may lie on one card. */
    size_t count = entries.count && *entries.items[0] == 'M' ? 1 : entries.count;
    sb_arena_release(&arena);
    return count;
}

bool sb_gpus_may_name(const struct sb_gpus *gpus, const char *devices, size_t index)
{
    struct sb_arena arena = {0};
    struct sb_strings entries = list_entries(devices ? devices : "", &arena);
    bool may = !devices;
    for (size_t i = 0; i < entries.count; i++)
        may |= isdigit((unsigned char)*entries.items[i])
                   ? strtoul(entries.items[i], NULL, 10) >= index
                   : !by_uuid(gpus, entries.items[i]);
    sb_arena_release(&arena);
    return may;
}
