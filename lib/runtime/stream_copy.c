/* A copy that writes past the caches. The C library's does so only when one call is far larger than
 * a staging slot. */
#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "runtime/engine.h"

enum {
    LINE_BYTES = 64,
    /* The hardware's own prefetch stops at the end of each small page. */
    AHEAD_BYTES = 2048,
};

void simrt_stream_copy(const struct simrt_copy *copy)
{
    char *target = copy->target;
    const char *source = copy->source;
    size_t done = 0;
#if defined(__x86_64__)
    if (copy->bytes >= LINE_BYTES) {
        done = -(uintptr_t)target % LINE_BYTES;
        memcpy(target, source, done);
    }
    for (; copy->bytes - done >= LINE_BYTES; done += LINE_BYTES) {
        if (copy->bytes - done > AHEAD_BYTES)
            _mm_prefetch(source + done + AHEAD_BYTES, _MM_HINT_T1);
        for (size_t i = done; i < done + LINE_BYTES; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(target + i),
                             _mm_loadu_si128((const __m128i *)(source + i)));
    }
    _mm_sfence();
#endif
    memcpy(target + done, source + done, copy->bytes - done);
}
