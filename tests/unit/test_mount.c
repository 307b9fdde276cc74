/* Mounts, drives and counters, in made-up /proc and /sys trees. */
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/suite.h"
#include "workloads/storage/file.h"

#define PCI "pci0000:00/0000:00:01.0/"
#define NVME PCI "nvme/nvme0/nvme0n1"
#define MULTIPATH "virtual/nvme-subsystem/nvme-subsys0/nvme0n1"
#define SATA PCI "ata1/host0/target0:0:0/0:0:0:0/block/sda"

static struct sb_arena arena;
static struct sb_error error;

static void release(void)
{
    sb_arena_release(&arena);
}

static void link_to(const char *target, const char *name)
{
    ck_assert(sb_folder_create(sb_path_parent(name, &arena), &error));
    ck_assert_int_eq(symlink(sb_path_absolute(target, &arena, &error), name), 0);
}

/* Device 8:1 is `path` below /sys/devices, and holds `files`: "NAME=TEXT,NAME=TEXT". */
static void add_drive(const char *path, const char *files)
{
    const char *folder = sb_arena_printf(&arena, "root/sys/devices/%s", path);
    ck_assert(sb_folder_create(folder, &error));
    for (char *rest = sb_arena_strdup(&arena, files), *text;
         (text = strsep(&rest, ",")) && *text;) {
        const char *name = strsep(&text, "=");
        sb_test_write(sb_arena_printf(&arena, "%s/%s", folder, name), text);
    }
    link_to(folder, "root/sys/dev/block/8:1");
    link_to(folder, sb_arena_printf(&arena, "root/sys/class/block%s", strrchr(path, '/')));
}

/* Descriptor 3 is on mount 4, whose line goes on with `rest`. */
static bool try_find(const char *rest, struct sb_mount *mount)
{
    sb_test_write("root/proc/self/fdinfo/3", "pos:\t0\nflags:\t0100000\nmnt_id:\t4\nino:\t2\n");
    sb_test_write("root/proc/self/mountinfo",
                  sb_arena_printf(&arena, "41 1 0:9 / /data rw - tmpfs tmpfs rw\n4 1 %s\n", rest));
    return sb_mount_find("root", 3, mount, &arena, &error);
}

static struct sb_mount find(const char *rest)
{
    struct sb_mount mount;
    ck_assert_msg(try_find(rest, &mount), "%s", error.message);
    return mount;
}

static void assert_kind(const struct sb_mount *mount, const char *kind)
{
    ck_assert_str_eq(sb_drive_kind_names[mount->drive.kind], kind);
    ck_assert_int_eq(sb_storage_check_mount(mount, false, &error),
                     strcmp(kind, "memory") != 0 && strcmp(kind, "none") != 0);
    bool is_nvme = strcmp(kind, "nvme") == 0;
    ck_assert_int_eq(sb_storage_check_mount(mount, true, &error), is_nvme);
    if (!is_nvme) {
        ck_assert_int_eq(error.kind, SB_ERROR_UNSUPPORTED);
        assert_contains(error.message, mount->file_system);
    }
}

static const char *const drives[][3] = {
    {"nvme", NVME, "device/transport=pcie,device/device/vendor=0x144d,device/model=PM9A3"},
    {"nvme", NVME "/nvme0n1p2", "partition=2,../device/transport=pcie"},
    {"nvme", MULTIPATH, "device/nvme0/transport=pcie,device/nvme1/transport=pcie"},
    {"virtual", MULTIPATH, "device/nvme0/transport=pcie,device/nvme1/transport=tcp"},
    {"virtual", NVME, "device/transport=rdma"},
    {"virtual", NVME, "device/transport=pcie,device/model=QEMU NVMe Ctrl"},
    {"virtual", NVME, "device/transport=pcie,device/device/vendor=0x1d0f"},
    {"hidden", NVME, ""},
    {"disk", SATA, "device/model=ST4000NM"},
    {"virtual", SATA, "device/model=Virtual disk"},
    {"virtual", PCI "virtio1/block/vda", ""},
    {"virtual", "vbd-768/block/xvda", ""},
    {"virtual", "platform/host2/session1/target2:0:0/2:0:0:0/block/sdb", ""},
    {"virtual", "virtual/block/loop0", ""},
    {"stacked", "virtual/block/dm-0", "slaves/nvme0n1="},
    {"stacked", "virtual/block/md0/md0p1", "partition=1,../slaves/nvme0n1=,../slaves/nvme1n1="},
    {"memory", "virtual/block/zram0", ""},
    {"memory", "virtual/block/ram0", ""},
};

START_TEST(a_drive_is_classified_and_only_local_nvme_meets_require_nvme)
{
    add_drive(drives[_i][1], drives[_i][2]);
    struct sb_mount mount = find("8:1 / /data rw - ext4 /dev/x rw");
    assert_kind(&mount, drives[_i][0]);
}
END_TEST

static const char *const mounts[][2] = {
    {"memory", "0:30 / /tmp rw - tmpfs /dev/sda rw"},
    {"memory", "0:30 / /tmp rw - ramfs  rw"},
    {"hidden", "0:31 / / rw - overlay overlay rw,lowerdir=/a,upperdir=/b"},
    {"hidden", "8:1 / / rw - xfs /dev/sda1 rw"},
    {"none", "0:32 / /home rw - nfs4 server:/home rw"},
    {"none", "0:33 / /mnt rw - fuse.sshfs server: rw"},
};

START_TEST(a_mount_without_a_drive_is_classified)
{
    struct sb_mount mount = find(mounts[_i][1]);
    assert_kind(&mount, mounts[_i][0]);
    ck_assert(!mount.drive.name && !mount.drive.counters && isnan(mount.drive.read_ahead_bytes));
}
END_TEST

START_TEST(a_partition_has_its_own_counters_and_its_disks_queue)
{
    add_drive(SATA "/sda1", "partition=1,../queue/iostats=1,../queue/read_ahead_kb=128,"
                            "../queue/logical_block_size=512,../queue/scheduler=none [bfq] kyber");
    struct sb_mount mount =
        find("8:1 /sub /my\\040-\\040disk\\134 rw,noatime shared:1 master:2 - xfs /dev/sda1 rw,x");
    ck_assert_str_eq(mount.point, "/my - disk\\");
    ck_assert_str_eq(mount.options, "rw,noatime");
    ck_assert_str_eq(mount.source, "/dev/sda1");
    ck_assert_str_eq(mount.file_system_options, "rw,x");
    ck_assert_str_eq(mount.drive.name, "sda1");
    ck_assert_str_eq(mount.drive.disk, "sda");
    ck_assert_str_eq(mount.drive.scheduler, "bfq");
    ck_assert_double_eq(mount.drive.read_ahead_bytes, 131072);
    ck_assert_double_eq(mount.drive.logical_block_bytes, 512);
    assert_contains(mount.drive.counters, "/sda/sda1/stat");
}
END_TEST

START_TEST(btrfs_is_found_by_its_source_and_is_stacked_on_two_drives)
{
    const char *line = "0:40 / / rw - btrfs /dev/disk/by-label/data rw";
    add_drive(NVME, "device/transport=pcie,queue/iostats=1");
    sb_test_write("root/dev/nvme0n1", "");
    link_to("root/dev/nvme0n1", "root/dev/disk/by-label/data");
    sb_test_write("root/sys/fs/btrfs/one/devices/nvme0n1", "");
    sb_test_write("root/sys/fs/btrfs/other/devices/sdb", "");
    struct sb_mount mount = find(line);
    assert_kind(&mount, "nvme");
    ck_assert_ptr_nonnull(mount.drive.counters);

    sb_test_write("root/sys/fs/btrfs/one/devices/nvme1n1", "");
    mount = find(line);
    assert_kind(&mount, "stacked");
    ck_assert(mount.drive.members.count == 2 && !mount.drive.counters);
}
END_TEST

START_TEST(a_line_that_is_cut_anywhere_is_refused_or_has_every_part)
{
    const char *line = "8:1 / /a\\040b rw shared:1 - ext4 /dev/sda1 rw";
    for (size_t length = 0; length <= strlen(line); length++) {
        struct sb_mount mount;
        bool found = try_find(sb_arena_copy(&arena, line, length), &mount);
        ck_assert_int_eq(found, length > (size_t)(strstr(line, "/dev") - line));
        ck_assert(found ? strcmp(mount.point, "/a b") == 0 : error.kind == SB_ERROR_UNSUPPORTED);
    }
}
END_TEST

/* From 2^40 bytes on both counters, 8 KiB are read. */
static const struct {
    const char *io, *stat, *cause;
} readings[] = {
    {"read_bytes: 1099511635968", " 5 0 2147483664 9", NULL},
    {"read_bytes: 1099511635968", NULL, NULL},
    {"rchar: 1099511635968\nread_bytes: 1099511635967", " 5 0 2147483664 9", "only 8191 came"},
    {"read_bytes: 1099511635968", " 5 0 2147483663 9", "sda counted only 7680"},
    {"read_bytes: 1099511635968", "", "sda counted only"},
    {"rchar: 1099511635968", " 5 0 2147483664 9", "no read_bytes"},
};

START_TEST(both_counters_must_account_for_every_byte)
{
    const struct sb_drive drive = {.name = "sda", .counters = readings[_i].stat ? "stat" : NULL};
    sb_test_write("root/proc/self/io", "rchar: 7\nread_bytes: 1099511627776\n");
    sb_test_write("stat", "       1        0 2147483648       3\n");
    struct sb_read_counts before = sb_read_counts_take("root", &drive);
    sb_test_write("root/proc/self/io", readings[_i].io);
    sb_test_write("stat", readings[_i].stat ? readings[_i].stat : "");
    struct sb_read_counts counted = sb_read_counts_since("root", &drive, &before);
    ck_assert_int_eq(sb_read_counts_prove(&counted, &drive, 8192, &error), !readings[_i].cause);
    if (readings[_i].cause)
        assert_contains(error.message, readings[_i].cause);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, a_drive_is_classified_and_only_local_nvme_meets_require_nvme, 0,
                        SB_COUNT(drives));
    tcase_add_loop_test(tests, a_mount_without_a_drive_is_classified, 0, SB_COUNT(mounts));
    tcase_add_test(tests, a_partition_has_its_own_counters_and_its_disks_queue);
    tcase_add_test(tests, btrfs_is_found_by_its_source_and_is_stacked_on_two_drives);
    tcase_add_test(tests, a_line_that_is_cut_anywhere_is_refused_or_has_every_part);
    tcase_add_loop_test(tests, both_counters_must_account_for_every_byte, 0, SB_COUNT(readings));
}
