/* Stands in front of the program's allocator, whichever it is, and passes every call on. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "soak/tracing/injected/injected.h"

extern char __asan_init SB_WEAK, __tsan_init SB_WEAK, JLI_Launch SB_WEAK, _cgo_topofstack SB_WEAK;
extern char node_module_register SB_WEAK;

static void free_first(void *ptr);

static struct {
    void *(*malloc)(size_t), *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void (*free)(void *);
} next = {.free = free_first};

#define FIND(name) (*(void **)&next.name = dlsym(RTLD_NEXT, #name))

/* Other libraries allocate before our constructor runs. So may dlsym, which copes with a NULL. */
static bool is_ready(void)
{
    static volatile bool has_begun;
    if (!has_begun) {
        has_begun = true;
        FIND(free), FIND(calloc), FIND(realloc), FIND(memalign), FIND(aligned_alloc);
        FIND(posix_memalign), FIND(malloc);
    }
    return next.malloc;
}

static void free_first(void *ptr)
{
    if (is_ready())
        next.free(ptr);
}

__attribute__((noinline)) static void *malloc_sampled(size_t size)
{
    return is_ready() ? sb_note_allocation(next.malloc(size), size) : NULL;
}

void *malloc(size_t size)
{
    return sb_is_passed_over(size) ? next.malloc(size) : malloc_sampled(size);
}

void free(void *ptr)
{
    sb_note_release(ptr);
    next.free(ptr);
}

void *calloc(size_t nmemb, size_t size)
{
    return is_ready() ? sb_note_allocation(next.calloc(nmemb, size), nmemb * size) : NULL;
}

void *realloc(void *ptr, size_t size)
{
    sb_note_release(ptr);
    return is_ready() ? sb_note_allocation(next.realloc(ptr, size), size) : NULL;
}

void *memalign(size_t alignment, size_t size)
{
    return is_ready() ? sb_note_allocation(next.memalign(alignment, size), size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_ready() ? sb_note_allocation(next.aligned_alloc(alignment, size), size) : NULL;
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    int failure = is_ready() ? next.posix_memalign(memptr, alignment, size) : ENOMEM;
    if (!failure)
        sb_note_allocation(*memptr, size);
    return failure;
}

/* A malloc in the program's own file comes before ours. */
static bool is_bypassed(void)
{
    void *(*volatile allocate)(size_t) = malloc;
    void (*volatile release)(void *) = free;
    sb_bytes_to_sample = 2;
    release(allocate(1));
    return sb_bytes_to_sample == 2;
}

static bool restricts_node(const char *words)
{
    return strstr(words, "--permission") || strstr(words, "--experimental-permission");
}

/* Node.js would die of a script that it may not read, so ours is blanked out of its options. */
static bool spare_restricted_node(char **argv)
{
    char *options = &node_module_register ? getenv("NODE_OPTIONS") : NULL;
    bool is_restricted = options && restricts_node(options);
    for (; options && *argv; argv++)
        is_restricted |= restricts_node(*argv);
    char *ours = is_restricted ? strstr(options, "/simbench-trace-") : NULL;
    if (!ours)
        return false;
    char *end = strchrnul(ours, ' ');
    while (ours > options && strncmp(ours, "--require ", strlen("--require ")) != 0)
        ours--;
    memset(ours, ' ', (size_t)(end - ours));
    return true;
}

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
    (void)argc;
    int saved = errno;
    is_ready();
    const char *why_not = &__asan_init || &__tsan_init  ? "it is built with a sanitizer"
                          : &JLI_Launch                 ? "a JVM has a heap of its own"
                          : &_cgo_topofstack            ? "Go has a heap of its own"
                          : spare_restricted_node(argv) ? "it runs under Node.js's permission model"
                          : is_bypassed()               ? "it has a malloc of its own"
                                                        : NULL;
    sb_samples_start(why_not);
    if (!why_not)
        sb_python_hook();
    errno = saved;
}
