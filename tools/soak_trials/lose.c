/* Preloaded into a C server, to give it a leak on the path of one request: each time the server
 * receives one of the words below, it loses a block of its heap or a socket. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 1016, /* 1 KiB with malloc's header */
};

static void *volatile last_block;

static int has(const void *data, ssize_t size, const char *word)
{
    return size > 0 && memmem(data, (size_t)size, word, strlen(word));
}

static ssize_t received(const void *data, ssize_t size)
{
    if (has(data, size, "lose-a-block")) {
        void *block = malloc(BLOCK_BYTES);
        if (block)
            last_block = memset(block, 1, BLOCK_BYTES);
    }
    if (has(data, size, "lose-a-socket"))
        (void)socket(AF_UNIX, SOCK_STREAM, 0);
    return size;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    static _Thread_local ssize_t (*next)(int, void *, size_t);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "read");
    return received(buf, next(fd, buf, nbytes));
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
    static _Thread_local ssize_t (*next)(int, void *, size_t, int);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "recv");
    return received(buf, next(fd, buf, n, flags));
}
