/* The --inject parameter: one bit to flip, to show that a check can fail. */
#ifndef SB_BENCH_INJECT_H
#define SB_BENCH_INJECT_H

#include "device/device.h"

struct sb_injection {
    bool pending; /* it is asked for, and not yet done */
    int place;    /* an index into the workload's names */
    bool in_last_byte;
    uint64_t offset_bytes;
    unsigned bit;
    uint64_t row; /* from 1 */
};

/* PLACE:OFFSET:BIT or PLACE:OFFSET:BIT:ROW. `places` ends with NULL. A NULL text is none. */
bool sb_injection_parse(const char *text, const char *const *places, struct sb_injection *injection,
                        struct sb_error *error);

static inline bool sb_injection_is_due(const struct sb_injection *injection, int place,
                                       uint64_t row)
{
    return injection->pending && injection->place == place && injection->row == row;
}

/* Flips the bit in the first `bytes` of the buffer. An offset past them is an SB_ERROR_INPUT. */
bool sb_injection_flip(struct sb_injection *injection, struct sb_device *device,
                       const struct simrt_buffer *buffer, size_t bytes, struct sb_error *error);

#endif
