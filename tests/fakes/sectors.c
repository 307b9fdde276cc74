/* Preloaded, it gives the host's drives other sectors:
 *
 *   FAKE_SECTOR_BYTES=N  a direct pwrite of anything but whole sectors is refused */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    const char *sector = getenv("FAKE_SECTOR_BYTES");
    if (sector && fcntl(fd, F_GETFL) & O_DIRECT &&
        (n | (size_t)offset) % strtoul(sector, NULL, 10)) {
        errno = EINVAL;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
