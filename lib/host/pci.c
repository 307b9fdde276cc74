#include "host/pci.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "host/sysfs.h"

#define VENDOR_NVIDIA "0x10de"
#define CLASS_DISPLAY "0x03"
#define CLASS_OTHER_BRIDGE "0x0680"

const char *sb_pci_driver(const char *folder, struct sb_arena *arena)
{
    char target[PATH_MAX] = "";
    if (readlink(sb_path_join(folder, "driver", arena), target, sizeof target - 1) <= 0)
        return "";
    return sb_arena_strdup(arena, basename(target));
}

static struct sb_strings list_nvidia(const char *root, const char *class, struct sb_arena *arena)
{
    struct sb_strings all = sb_sysfs_glob(arena, "%s/sys/bus/pci/devices/*", root), found = {0};
    for (size_t i = 0; i < all.count; i++) {
        const char *vendor = sb_sysfs_read(arena, "%s/vendor", all.items[i]);
        if (!vendor || strcmp(vendor, VENDOR_NVIDIA) != 0)
            continue;
        const char *own = sb_sysfs_read(arena, "%s/class", all.items[i]);
        const char *driver = sb_pci_driver(all.items[i], arena);
        if (own && sb_string_starts_with(own, class) && !strstr(driver, "vfio") &&
            strcmp(driver, "pci-stub") != 0 &&
            !sb_path_exists(sb_path_join(all.items[i], "physfn", arena)))
            sb_strings_add(&found, all.items[i], arena);
    }
    return found;
}

struct sb_strings sb_pci_gpus(const char *root, struct sb_arena *arena)
{
    return list_nvidia(root, CLASS_DISPLAY, arena);
}

bool sb_pci_has_nvswitch(const char *root, struct sb_arena *arena)
{
    return list_nvidia(root, CLASS_OTHER_BRIDGE, arena).count;
}

bool sb_pci_is_same_slot(const char *a, const char *b)
{
    for (int part = 0; part < 3; part++) {
        char *a_end, *b_end;
        if (strtoul(a, &a_end, 16) != strtoul(b, &b_end, 16) || a_end == a || b_end == b ||
            (part < 2 && (*a_end != ':' || *b_end != ':')))
            return false;
        a = a_end + 1;
        b = b_end + 1;
    }
    return true;
}

bool sb_has_nvidia_node(const char *root)
{
    static const char *const nodes[] = {"nvidiactl", "nvgpu", "nvhost-gpu"};
    struct sb_arena arena = {0};
    bool found = false;
    for (size_t i = 0; !found && i < SB_COUNT(nodes); i++)
        found = access(sb_arena_printf(&arena, "%s/dev/%s", root, nodes[i]), F_OK) == 0;
    sb_arena_release(&arena);
    return found;
}
