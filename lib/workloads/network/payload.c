#include "workloads/network/payload.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/common.h"

/* The table and a receiver's buffer fit in a core's own cache. */
enum {
    STEP_BYTES = 64,
    PLACES = 2048,
    TABLE_BYTES = SB_PAYLOAD_PIECE_BYTES + PLACES * STEP_BYTES,
};

bool sb_payload_make(struct sb_payload *payload, uint64_t seed, struct sb_error *error)
{
    int file = memfd_create("simbench-network", MFD_CLOEXEC);
    uint64_t *words = file < 0 || ftruncate(file, TABLE_BYTES) != 0
                          ? MAP_FAILED
                          : mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (words == MAP_FAILED) {
        sb_error_set_errno(error, SB_ERROR_SYSTEM, "cannot make room for the data to send");
        if (file >= 0)
            close(file);
        return false;
    }
    for (size_t i = 0; i < TABLE_BYTES / sizeof *words; i++)
        words[i] = sb_random_at(seed, i);
    *payload = (struct sb_payload){seed, (unsigned char *)words, file};
    return true;
}

struct sb_payload_window sb_payload_at(const struct sb_payload *payload, uint64_t stream,
                                       uint64_t position)
{
    uint64_t piece = position / SB_PAYLOAD_PIECE_BYTES, within = position % SB_PAYLOAD_PIECE_BYTES;
    uint64_t place = sb_random_at(sb_random_at(~payload->seed, stream), piece) % PLACES;
    return (struct sb_payload_window){place * STEP_BYTES + within, SB_PAYLOAD_PIECE_BYTES - within};
}

bool sb_payload_check(const struct sb_payload *payload, uint64_t stream, uint64_t position,
                      const unsigned char *bytes, size_t size, struct sb_error *error)
{
    for (size_t done = 0; done < size;) {
        const struct sb_payload_window window = sb_payload_at(payload, stream, position + done);
        const unsigned char *expected = payload->table + window.offset;
        size_t part = window.size < size - done ? window.size : size - done;
        if (memcmp(bytes + done, expected, part) != 0) {
            for (; bytes[done] == *expected; expected++)
                done++;
            return SB_FAIL(error, SB_ERROR_EVIDENCE,
                           "byte %" PRIu64 " of stream %" PRIu64 " is 0x%02x, not 0x%02x",
                           position + done, stream, bytes[done], *expected);
        }
        done += part;
    }
    return true;
}

void sb_payload_release(struct sb_payload *payload)
{
    if (payload->table) {
        munmap(payload->table, TABLE_BYTES);
        close(payload->file);
    }
    *payload = (struct sb_payload){0};
}
