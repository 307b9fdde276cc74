#include "workloads/transfer/end.h"

#include <inttypes.h>

#define WORD_BYTES sizeof(uint64_t)

enum {
    GUARD_WORDS = 32,
    CHUNK_WORDS = 1 << 19, /* of a buffer, on their way through the host's memory */
};

bool sb_end_allocate(struct sb_end *end, struct sb_device *device, enum simrt_binding binding,
                     size_t bytes, struct sb_error *error)
{
    size_t whole_bytes = bytes + GUARD_WORDS * WORD_BYTES;
    *end = (struct sb_end){0};
    if (binding == SIMRT_DEVICE) {
        if (simrt_buffer_allocate(&end->buffer, device->engine, whole_bytes, &device->fault))
            end->address = end->buffer.data;
    } else if (simrt_shared_allocate(&end->host, device->engine, binding, whole_bytes,
                                     &device->fault)) {
        end->address =
            binding == SIMRT_PAGEABLE
                ? sb_host_address(&end->host, &device->fault)
                : simrt_shared_address(&end->host, device->info->backend, &device->fault);
    }
    end->bytes = end->address ? bytes : 0;
    return end->address || sb_device_fail(device, error);
}

void sb_end_release(struct sb_end *end)
{
    simrt_buffer_release(&end->buffer);
    simrt_shared_release(&end->host);
    *end = (struct sb_end){0};
}

static bool compare(const uint64_t *chunk, size_t first, size_t count, struct sb_progression words,
                    struct sb_error *error)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t expected = sb_progression_at(words, first + i);
        if (chunk[i] != expected)
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "at offset %zu: expected 0x%016" PRIx64 ", actual 0x%016" PRIx64,
                           (first + i) * WORD_BYTES, expected, chunk[i]);
    }
    return true;
}

/* Writes or checks `count` words from number `first` on. */
static bool write_or_check(const struct sb_end *end, bool writes, size_t first, size_t count,
                           struct sb_progression words, struct sb_error *error)
{
    if (!end->bytes)
        return true;
    struct sb_arena arena = {0};
    struct simrt_error fault;
    uint64_t *host = end->host.engine ? sb_host_address(&end->host, &fault) : NULL;
    size_t most = host || count < CHUNK_WORDS ? count : CHUNK_WORDS, last = first + count;
    uint64_t *chunk = host ? host + first : sb_arena_alloc(&arena, most, WORD_BYTES);
    bool moved = true, right = true;
    for (size_t at = first; moved && right && at < last; at += most) {
        size_t length = last - at < most ? last - at : most;
        for (size_t i = 0; writes && i < length; i++)
            chunk[i] = sb_progression_at(words, at + i);
        size_t offset = at * WORD_BYTES, bytes = length * WORD_BYTES;
        moved =
            host || (writes ? simrt_buffer_upload(&end->buffer, offset, chunk, bytes, &fault)
                            : simrt_buffer_download(&end->buffer, offset, chunk, bytes, &fault));
        right = writes || !moved || compare(chunk, at, length, words, error);
    }
    sb_arena_release(&arena);
    return moved ? right : SB_FAIL(error, SB_ERROR_SYSTEM, "%s", fault.message);
}

/* The inverse of each word. */
static struct sb_progression poison_of(struct sb_progression words)
{
    return (struct sb_progression){~words.first, -words.step};
}

bool sb_end_fill(const struct sb_end *end, struct sb_progression words, struct sb_error *error)
{
    return write_or_check(end, true, 0, end->bytes / WORD_BYTES + GUARD_WORDS, words, error);
}

bool sb_end_poison(const struct sb_end *end, struct sb_progression words, struct sb_error *error)
{
    return sb_end_fill(end, poison_of(words), error);
}

bool sb_end_corrupt(const struct sb_end *end, struct sb_progression words, struct sb_error *error)
{
    return write_or_check(end, true, end->bytes / WORD_BYTES - 1, 1, poison_of(words), error);
}

bool sb_end_check(const struct sb_end *end, struct sb_progression words, struct sb_error *error)
{
    size_t count = end->bytes / WORD_BYTES;
    return write_or_check(end, false, 0, count, words, error) &&
           (write_or_check(end, false, count, GUARD_WORDS, poison_of(words), error) ||
            SB_FAIL_WITHIN(error, "past the end"));
}
