/* Where a file lies: its mount, the block device below it, and the kernel's counts of reads.
 *
 * `root` is "" for this host: see core/cgroup.h. What is unknown is NULL or NaN. */
#ifndef SB_HOST_MOUNT_H
#define SB_HOST_MOUNT_H

#include "base/text.h"

enum sb_drive_kind {
    SB_DRIVE_NVME,    /* on this host's PCIe, and not known to be emulated */
    SB_DRIVE_DISK,    /* any other that is not known to be virtual */
    SB_DRIVE_VIRTUAL, /* a hypervisor's, a loop device, or one across a network */
    SB_DRIVE_STACKED, /* made of others: device mapper, RAID, btrfs on several */
    SB_DRIVE_HIDDEN,  /* below an overlay, or absent from this /sys */
    SB_DRIVE_MEMORY,  /* tmpfs, or a RAM disk */
    SB_DRIVE_NONE,    /* the file system has no block device: NFS, FUSE */
};

/* By kind; ends with NULL. */
extern const char *const sb_drive_kind_names[];

struct sb_drive {
    enum sb_drive_kind kind;
    const char *name; /* of the partition, if it is one */
    const char *disk; /* of the whole */
    const char *model, *scheduler;
    struct sb_strings members; /* of a stacked one */
    double logical_block_bytes, read_ahead_bytes;
    const char *counters; /* the path of a `stat` that counts all of the mount's reads */
};

struct sb_mount {
    const char *point, *file_system, *source, *options, *file_system_options;
    struct sb_drive drive;
};

/* The mount of an open file or folder. Not finding it is an SB_ERROR_UNSUPPORTED. */
bool sb_mount_find(const char *root, int fd, struct sb_mount *mount, struct sb_arena *arena,
                   struct sb_error *error);

/* Bytes since some fixed start. */
struct sb_read_counts {
    double process_bytes; /* that this process has asked block devices for */
    double drive_bytes;   /* that the drive has delivered to anyone */
};

struct sb_read_counts sb_read_counts_take(const char *root, const struct sb_drive *drive);
struct sb_read_counts sb_read_counts_since(const char *root, const struct sb_drive *drive,
                                           const struct sb_read_counts *before);

/* Whether a drive delivered at least `bytes`. If not, that is an SB_ERROR_EVIDENCE. */
bool sb_read_counts_prove(const struct sb_read_counts *counted, const struct sb_drive *drive,
                          double bytes, struct sb_error *error);

#endif
