/* One end of a copy: memory of the host or of a device, and plain loops that write and check it. */
#ifndef SB_WORKLOADS_TRANSFER_END_H
#define SB_WORKLOADS_TRANSFER_END_H

#include "bench/devices.h"
#include "kernels/transfer.h"

/* Zero is no memory. A few more words follow `bytes`, to show a copy that runs past its end. */
struct sb_end {
    size_t bytes; /* whole words */
    struct simrt_buffer buffer;
    struct simrt_shared host; /* instead of the buffer */
    void *address;            /* for the engine's tasks; of pageable memory, for the CPU */
};

/* SIMRT_DEVICE gives a buffer of the engine, even on the CPU. Release it even if this fails. */
bool sb_end_allocate(struct sb_end *end, struct sb_device *device, enum simrt_binding binding,
                     size_t bytes, struct sb_error *error);
void sb_end_release(struct sb_end *end);

/* Each does nothing to an end without memory. */
bool sb_end_fill(const struct sb_end *end, struct sb_progression words, struct sb_error *error);

/* Makes every word differ from those, and so does the second with the last one. */
bool sb_end_poison(const struct sb_end *end, struct sb_progression words, struct sb_error *error);
bool sb_end_corrupt(const struct sb_end *end, struct sb_progression words, struct sb_error *error);

/* SB_ERROR_EVIDENCE unless it holds those words, and after them still the poison. */
bool sb_end_check(const struct sb_end *end, struct sb_progression words, struct sb_error *error);

#endif
