#include "host/mount.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "host/sysfs.h"

enum {
    STAT_SECTORS_READ = 2,
    STAT_SECTOR_BYTES = 512, /* whatever the drive's own */
};

const char *const sb_drive_kind_names[] = {"nvme",   "disk",   "virtual", "stacked",
                                           "hidden", "memory", "none",    NULL};

static const char *const memory_file_systems[] = {"tmpfs",     "ramfs",  "devtmpfs",
                                                  "hugetlbfs", "rootfs", NULL};
/* Parts of a disk's path in /sys: Xen's, Hyper-V's, iSCSI and Ceph follow the first two. */
static const char *const virtual_buses[] = {"/devices/virtual/", "/virtio",  "/vbd-", "/VMBUS",
                                            "/MSFT1000",         "/session", "/rbd",  NULL};
static const char *const virtual_models[] = {"QEMU", "VBOX", "Virtual", "VIRTUAL", NULL};
/* QEMU (two), VMware, VirtualBox, Microsoft, Google, Amazon. */
static const char *const virtual_vendors[] = {"0x1b36", "0x1af4", "0x15ad", "0x80ee",
                                              "0x1414", "0x1ae0", "0x1d0f", NULL};

static bool has_any(const char *text, const char *const *parts)
{
    while (text && *parts && !strstr(text, *parts))
        parts++;
    return text && *parts;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *resolve(const char *path, struct sb_arena *arena)
{
    char real[PATH_MAX];
    return realpath(path, real) ? sb_arena_strdup(arena, real) : NULL;
}

/* A blank or a backslash stands in mountinfo as \ooo. */
static const char *decode(const char *field, struct sb_arena *arena)
{
    struct sb_text plain = {0};
    while (*field) {
        char byte = *field++;
        if (byte == '\\' && strspn(field, "01234567") >= 3) {
            byte = (char)strtol(sb_arena_copy(arena, field, 3), NULL, 8);
            field += 3;
        }
        sb_text_add(&plain, &byte, 1);
    }
    return sb_text_finish(&plain, arena);
}

/* With native multipath, a namespace hangs on a subsystem, and its controllers below that. */
static enum sb_drive_kind classify_nvme(const char *disk, const char *model, struct sb_arena *arena)
{
    struct sb_strings links = sb_sysfs_glob(arena, "%s/device/transport", disk);
    if (!links.count)
        links = sb_sysfs_glob(arena, "%s/device/nvme*/transport", disk);
    for (size_t i = 0; i < links.count; i++) {
        const char *transport = sb_sysfs_read(arena, "%s", links.items[i]);
        const char *vendor =
            sb_sysfs_read(arena, "%s/device/vendor", sb_path_parent(links.items[i], arena));
        if (!transport || strcmp(transport, "pcie") != 0 || has_any(vendor, virtual_vendors))
            return SB_DRIVE_VIRTUAL;
    }
    return has_any(model, virtual_models) ? SB_DRIVE_VIRTUAL
           : links.count                  ? SB_DRIVE_NVME
                                          : SB_DRIVE_HIDDEN;
}

static enum sb_drive_kind classify(const struct sb_drive *drive, const char *disk,
                                   struct sb_arena *arena)
{
    if (sb_string_starts_with(drive->disk, "zram") || sb_string_starts_with(drive->disk, "ram"))
        return SB_DRIVE_MEMORY;
    if (drive->members.count)
        return SB_DRIVE_STACKED;
    if (sb_string_starts_with(drive->disk, "nvme"))
        return classify_nvme(disk, drive->model, arena);
    const char *below_sys = strstr(disk, "/sys/devices/");
    return has_any(below_sys, virtual_buses) || has_any(drive->model, virtual_models)
               ? SB_DRIVE_VIRTUAL
               : SB_DRIVE_DISK;
}

static void add_members(struct sb_drive *drive, struct sb_strings paths, struct sb_arena *arena)
{
    for (size_t i = 0; i < paths.count; i++)
        sb_strings_add(&drive->members, last_part(paths.items[i]), arena);
}

/* btrfs names only one of its devices as the source, and spreads reads over all. */
static void add_btrfs_members(const char *root, struct sb_drive *drive, struct sb_arena *arena)
{
    struct sb_strings own = sb_sysfs_glob(arena, "%s/sys/fs/btrfs/*/devices/%s", root, drive->name);
    if (!own.count)
        return;
    struct sb_strings all = sb_sysfs_glob(arena, "%s/*", sb_path_parent(own.items[0], arena));
    if (all.count > 1) {
        add_members(drive, all, arena);
        drive->counters = NULL;
    }
}

/* The line is "none [mq-deadline] kyber". */
static const char *read_scheduler(const char *disk, struct sb_arena *arena)
{
    const char *all = sb_sysfs_read(arena, "%s/queue/scheduler", disk);
    const char *chosen = all ? strchr(all, '[') : NULL;
    return chosen ? sb_arena_copy(arena, chosen + 1, strcspn(chosen + 1, "]")) : all;
}

static void describe_drive(const char *root, const char *folder, struct sb_drive *drive,
                           struct sb_arena *arena)
{
    const char *disk =
        sb_sysfs_read(arena, "%s/partition", folder) ? sb_path_parent(folder, arena) : folder;
    drive->name = last_part(folder);
    drive->disk = last_part(disk);
    drive->model = sb_sysfs_read(arena, "%s/device/model", disk);
    drive->scheduler = read_scheduler(disk, arena);
    drive->logical_block_bytes =
        sb_sysfs_number(sb_sysfs_read(arena, "%s/queue/logical_block_size", disk));
    drive->read_ahead_bytes =
        1024 * sb_sysfs_number(sb_sysfs_read(arena, "%s/queue/read_ahead_kb", disk));
    if (sb_sysfs_number(sb_sysfs_read(arena, "%s/queue/iostats", disk)) == 1)
        drive->counters = sb_arena_printf(arena, "%s/stat", folder);
    add_members(drive, sb_sysfs_glob(arena, "%s/slaves/*", disk), arena);
    add_btrfs_members(root, drive, arena);
    drive->kind = classify(drive, disk, arena);
}

/* `number` is MAJOR:MINOR. Major 0 is no device's, and btrfs has it too. */
static void find_drive(const char *root, const char *number, struct sb_mount *mount,
                       struct sb_arena *arena)
{
    struct sb_drive *drive = &mount->drive;
    *drive =
        (struct sb_drive){SB_DRIVE_HIDDEN, .logical_block_bytes = NAN, .read_ahead_bytes = NAN};
    const char *link = NULL;
    if (!sb_string_starts_with(number, "0:")) {
        link = sb_arena_printf(arena, "%s/sys/dev/block/%s", root, number);
    } else if (strcmp(mount->file_system, "btrfs") == 0) {
        const char *node = resolve(sb_arena_printf(arena, "%s%s", root, mount->source), arena);
        link = sb_arena_printf(arena, "%s/sys/class/block/%s", root,
                               last_part(node ? node : mount->source));
    } else if (strcmp(mount->file_system, "overlay") != 0) {
        drive->kind =
            has_any(mount->file_system, memory_file_systems) ? SB_DRIVE_MEMORY : SB_DRIVE_NONE;
    }
    const char *folder = link ? resolve(link, arena) : NULL;
    if (folder)
        describe_drive(root, folder, drive, arena);
}

/* "ID PARENT MAJOR:MINOR SUBTREE POINT OPTIONS [TAG]... - TYPE SOURCE OPTIONS"; SOURCE may be
 * empty. */
static bool read_line(const char *root, const char *line, struct sb_mount *mount,
                      struct sb_arena *arena)
{
    struct sb_strings head = sb_sysfs_split(line, " ", arena);
    struct sb_strings tail = sb_sysfs_split(strstr(line, " - "), " ", arena);
    if (tail.count < 3 || head.count < 6 + tail.count)
        return false;
    mount->point = decode(head.items[4], arena);
    mount->options = head.items[5];
    mount->file_system = tail.items[1];
    mount->source = tail.count > 3 ? decode(tail.items[2], arena) : "";
    mount->file_system_options = tail.items[tail.count - 1];
    find_drive(root, head.items[2], mount, arena);
    return true;
}

bool sb_mount_find(const char *root, int fd, struct sb_mount *mount, struct sb_arena *arena,
                   struct sb_error *error)
{
    /* By id, since a path's longest prefix may be a mount that a later one hides. */
    const char *id =
        sb_sysfs_field(sb_sysfs_read(arena, "%s/proc/self/fdinfo/%d", root, fd), "mnt_id", arena);
    struct sb_strings lines =
        sb_sysfs_split(sb_sysfs_read(arena, "%s/proc/self/mountinfo", root), "\n", arena);
    const char *start = id ? sb_arena_printf(arena, "%s ", id) : NULL;
    for (size_t i = 0; start && i < lines.count; i++)
        if (sb_string_starts_with(lines.items[i], start) &&
            read_line(root, lines.items[i], mount, arena))
            return true;
    return SB_FAIL(error, SB_ERROR_UNSUPPORTED, "/proc/self/mountinfo does not show its mount");
}

struct sb_read_counts sb_read_counts_take(const char *root, const struct sb_drive *drive)
{
    struct sb_arena arena = {0};
    const char *io = sb_sysfs_read(&arena, "%s/proc/self/io", root);
    struct sb_read_counts counts = {sb_sysfs_number(sb_sysfs_field(io, "read_bytes", &arena)), NAN};
    struct sb_strings fields = sb_sysfs_split(
        drive->counters ? sb_sysfs_read(&arena, "%s", drive->counters) : NULL, " ", &arena);
    if (fields.count > STAT_SECTORS_READ)
        counts.drive_bytes = STAT_SECTOR_BYTES * sb_sysfs_number(fields.items[STAT_SECTORS_READ]);
    sb_arena_release(&arena);
    return counts;
}

struct sb_read_counts sb_read_counts_since(const char *root, const struct sb_drive *drive,
                                           const struct sb_read_counts *before)
{
    struct sb_read_counts now = sb_read_counts_take(root, drive);
    return (struct sb_read_counts){now.process_bytes - before->process_bytes,
                                   now.drive_bytes - before->drive_bytes};
}

bool sb_read_counts_prove(const struct sb_read_counts *counted, const struct sb_drive *drive,
                          double bytes, struct sb_error *error)
{
    if (isnan(counted->process_bytes))
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "/proc/self/io has no read_bytes, so nothing shows that a device was read");
    if (!(counted->process_bytes >= bytes))
        return SB_FAIL(error, SB_ERROR_EVIDENCE,
                       "of %.0f bytes read, only %.0f came from a device, says /proc/self/io",
                       bytes, counted->process_bytes);
    if (drive->counters && !(counted->drive_bytes >= bytes))
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "of %.0f bytes read, %s counted only %.0f", bytes,
                       drive->name, counted->drive_bytes);
    return true;
}
