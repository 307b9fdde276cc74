#include "health/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/pci.h"

#define XID_START "NVRM: Xid ("
#define GPU_START "NVRM: GPU "
#define DRIVER_LOADED "NVRM: loading NVIDIA UNIX"

enum {
    RECORD_BYTES = 16 << 10, /* /dev/kmsg refuses a read that is too short for a record */
    MOST_BYTES = 256 << 20,
    MOST_GPUS = 256,
    FELL_OFF_XID = 79,
    LARGEST_XID = 9999,
};

static struct sb_logged_gpu *find(const struct sb_kernel_log *log, const char *bus_id)
{
    for (size_t i = 0; i < log->gpu_count; i++)
        if (sb_pci_is_same_slot(log->gpus[i].bus_id, bus_id))
            return &log->gpus[i];
    return NULL;
}

/* `bus_id` may go on past the address. */
static void add_xid(struct sb_kernel_log *log, const char *bus_id, struct sb_xid xid,
                    struct sb_arena *arena)
{
    struct sb_logged_gpu *gpu = find(log, bus_id);
    if (!gpu && log->gpu_count < MOST_GPUS && sb_pci_is_same_slot(bus_id, bus_id)) {
        size_t length = strspn(bus_id, "0123456789abcdefABCDEF:.");
        gpu = SB_ARENA_PUSH(arena, log->gpus, log->gpu_count);
        *gpu = (struct sb_logged_gpu){
            .bus_id = sb_arena_copy(arena, bus_id, length - (length && bus_id[length - 1] == ':'))};
    }
    if (gpu)
        sb_xids_add(&gpu->xids, xid);
}

/* NVRM: Xid (PCI:0000:3b:00): 79, pid=1234, name=python, GPU has fallen off the bus.
 * NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus. */
void sb_kernel_log_add_line(struct sb_kernel_log *log, const char *line, struct sb_arena *arena)
{
    const char *start = strstr(line, "NVRM: ");
    if (!start)
        return;
    if (sb_string_starts_with(start, DRIVER_LOADED))
        log->gpu_count = 0;
    if (sb_string_starts_with(start, GPU_START) && strstr(start, "has fallen off the bus"))
        add_xid(log, start + strlen(GPU_START), (struct sb_xid){FELL_OFF_XID, SB_XID_DEVICE},
                arena);
    if (!sb_string_starts_with(start, XID_START))
        return;
    const char *bus_id = start + strlen(XID_START), *end = strstr(bus_id, "): ");
    bus_id += sb_string_starts_with(bus_id, "PCI:") ? strlen("PCI:") : 0;
    unsigned long number = end ? strtoul(end + strlen("): "), NULL, 10) : 0;
    if (!number || number > LARGEST_XID)
        return;
    struct sb_xid xid = {(unsigned)number, sb_xid_blame((unsigned)number)};
    if (xid.blame == SB_XID_UNCLEAR && strstr(end, " Fatal "))
        xid.blame = SB_XID_DEVICE;
    add_xid(log, bus_id, xid, arena);
}

/* Returns the cause of a failure, or 0. EPIPE says that a record was overwritten meanwhile. */
static int read_records(int fd, struct sb_text *text)
{
    char bytes[RECORD_BYTES];
    lseek(fd, 0, SEEK_DATA);
    for (ssize_t got; text->length < MOST_BYTES && (got = read(fd, bytes, sizeof bytes));) {
        if (got > 0)
            sb_text_add(text, bytes, (size_t)got);
        else if (errno != EPIPE && errno != EINTR)
            return errno == EAGAIN ? 0 : errno;
    }
    return 0;
}

struct sb_kernel_log sb_kernel_log_read(const char *root, struct sb_arena *arena)
{
    struct sb_kernel_log log = {0};
    struct sb_text text = {0};
    int fd = open(sb_arena_printf(arena, "%s/dev/kmsg", root), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int cause = fd < 0 ? errno : read_records(fd, &text);
    if (fd >= 0)
        close(fd);
    if (cause)
        log.failure = sb_arena_printf(arena, "/dev/kmsg cannot be read: %s", strerror(cause));
    for (char *line = text.data, *end; line && line < text.data + text.length; line = end + 1) {
        end = strchrnul(line, '\n');
        *end = '\0';
        sb_kernel_log_add_line(&log, line, arena);
    }
    sb_text_release(&text);
    return log;
}

struct sb_xids sb_kernel_log_xids(const struct sb_kernel_log *log, const char *bus_id)
{
    const struct sb_logged_gpu *gpu = find(log, bus_id);
    return gpu ? gpu->xids : (struct sb_xids){0};
}
