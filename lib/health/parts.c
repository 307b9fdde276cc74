/* Which devices there are to check, and what to call each. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "device/nvml/visible.h"
#include "health/check.h"
#include "host/infiniband.h"
#include "host/pci.h"
#include "host/sysfs.h"

static struct sb_part *add_part(struct sb_health *health, enum sb_part_kind kind, const char *name)
{
    struct sb_part *part = SB_ARENA_PUSH(&health->arena, health->parts, health->part_count);
    *part = (struct sb_part){kind, name, "", "", "", "", NULL};
    return part;
}

static void put_on_bus(struct sb_part *part, const char *pci_folder)
{
    part->pci_folder = pci_folder;
    part->bus_id = *part->bus_id ? part->bus_id : basename(pci_folder);
}

static const char *find_slot(const struct sb_strings *folders, const char *bus_id)
{
    for (size_t i = 0; i < folders->count; i++)
        if (sb_pci_is_same_slot(basename(folders->items[i]), bus_id))
            return folders->items[i];
    return "";
}

static struct sb_strings list_unlisted(struct sb_health *health, const struct sb_strings *cards)
{
    const struct sb_survey_board *board = health->survey.board;
    struct sb_strings unlisted = {0};
    for (size_t i = 0; i < cards->count; i++) {
        bool is_listed = false;
        for (size_t j = 0; j < board->gpu_count; j++)
            is_listed |=
                sb_pci_is_same_slot(basename(cards->items[i]), board->gpus[j].identity.pci_bus_id);
        if (!is_listed)
            sb_strings_add(&unlisted, cards->items[i], &health->arena);
    }
    return unlisted;
}

/* A GPU that does not answer gives no address. NVML lists by address, so if the bus has as many
 * cards as NVML, the card in the same place is that GPU. */
static void add_gpus(struct sb_health *health)
{
    const struct sb_survey_board *board = health->survey.board;
    const char *devices = health->survey.visible_devices;
    struct sb_strings cards = sb_pci_gpus(health->request.root, &health->arena);
    bool lists_all = cards.count == board->gpu_count;
    for (size_t i = 0; i < board->gpu_count; i++) {
        const struct sb_gpu *identity = &board->gpus[i].identity;
        if (!board->gpus[i].is_wanted)
            continue;
        struct sb_part *part =
            add_part(health, SB_PART_GPU, sb_arena_printf(&health->arena, "GPU %zu", i));
        part->gpu = &board->gpus[i];
        part->serial = identity->serial;
        part->bus_id = identity->pci_bus_id;
        put_on_bus(part,
                   !*part->bus_id && lists_all ? cards.items[i] : find_slot(&cards, part->bus_id));
    }
    if (lists_all || (devices && sb_gpus_count_named(devices) <= board->visible_count))
        return;
    struct sb_strings unlisted = list_unlisted(health, &cards);
    for (size_t i = 0; i < unlisted.count; i++)
        put_on_bus(add_part(health, SB_PART_UNLISTED, "GPU"), unlisted.items[i]);
}

static void add_logged_gpus(struct sb_health *health)
{
    for (size_t i = 0; i < health->log.gpu_count; i++) {
        bool is_known = false;
        for (size_t j = 0; j < health->part_count; j++)
            is_known |= sb_pci_is_same_slot(health->parts[j].bus_id, health->log.gpus[i].bus_id);
        if (!is_known)
            add_part(health, SB_PART_UNLISTED, "GPU")->bus_id = health->log.gpus[i].bus_id;
    }
}

static void add_ports(struct sb_health *health)
{
    struct sb_arena *arena = &health->arena;
    struct sb_strings ports = sb_ib_ports(health->request.root, arena);
    for (size_t i = 0; i < ports.count; i++) {
        const char *folder = ports.items[i];
        const char *guid = sb_sysfs_ask(folder, "../../node_guid", arena);
        struct sb_part *part = add_part(health, SB_PART_PORT, sb_ib_port_read(folder, arena).name);
        char device[PATH_MAX];
        part->folder = folder;
        part->serial = guid ? guid : "";
        if (realpath(sb_path_join(folder, "../../device", arena), device))
            put_on_bus(part, sb_arena_strdup(arena, device));
    }
}

/* A host without EDAC gets one part all the same, whose findings are unknown. */
static void add_memory(struct sb_health *health)
{
    struct sb_arena *arena = &health->arena;
    struct sb_strings folders =
        sb_sysfs_glob(arena, "%s/sys/devices/system/edac/mc/mc*", health->request.root);
    if (!folders.count)
        add_part(health, SB_PART_MEMORY, "host memory");
    for (size_t i = 0; i < folders.count; i++)
        add_part(health, SB_PART_MEMORY,
                 sb_arena_printf(arena, "memory controller %s", basename(folders.items[i])))
            ->folder = folders.items[i];
}

static void add_others(struct sb_health *health)
{
    struct sb_strings folders =
        sb_sysfs_glob(&health->arena, "%s/sys/bus/pci/devices/*", health->request.root);
    for (size_t i = 0, known = health->part_count; i < folders.count; i++) {
        bool is_known = false;
        for (size_t j = 0; j < known; j++)
            is_known |=
                strcmp(basename(health->parts[j].pci_folder), basename(folders.items[i])) == 0;
        if (!is_known)
            put_on_bus(add_part(health, SB_PART_OTHER, "PCI device"), folders.items[i]);
    }
}

void sb_health_list_parts(struct sb_health *health)
{
    add_part(health, SB_PART_HOST, "host");
    add_gpus(health);
    if (!health->request.is_of_host)
        return;
    add_logged_gpus(health);
    add_ports(health);
    add_memory(health);
    add_others(health);
}
