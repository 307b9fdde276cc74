/* A service with a bounded cache: service SEED LEAK_BYTES_PER_S. The others here do the same. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SLOTS = 4000,
    TICKS_PER_S = 10,
    REQUESTS_PER_TICK = 40,
};

static char *cache[SLOTS];
static void **leaked;

static void *filled(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block)
        abort();
    return memset(block, 1, bytes);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    size_t leak_bytes = strtoul(argv[2], NULL, 10) / TICKS_PER_S;
    for (unsigned long tick = 0;; tick++) {
        for (int i = 0; i < REQUESTS_PER_TICK; i++) {
            int slot = rand_r(&seed) % SLOTS;
            free(cache[slot]);
            cache[slot] = filled(1000 + (size_t)rand_r(&seed) % 20000);
        }
        if (leak_bytes >= sizeof leaked) {
            void **block = filled(leak_bytes);
            *block = (void *)leaked;
            leaked = block;
        }
        if (tick % TICKS_PER_S == 0 && (puts("served") < 0 || fflush(stdout) != 0))
            return 1;
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_S}, NULL);
    }
}
