/* The library that is preloaded into a traced job. It samples allocations, and writes how much each
 * call stack holds to a log: see soak/tracing/logs.h.
 *
 * It runs inside malloc, so it allocates nothing, keeps no descriptor and has no thread. */
#ifndef SB_SOAK_TRACING_INJECTED_INJECTED_H
#define SB_SOAK_TRACING_INJECTED_INJECTED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SB_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define SB_WEAK __attribute__((weak, visibility("default"))) /* NULL unless the program has it */

#pragma GCC visibility push(hidden)

/* Frames, innermost first, each after a tab. */
struct sb_stack {
    char text[3072];
    size_t length;
};

void sb_stack_take(struct sb_stack *stack);

/* A child calls the first at its fork. The second is false if taking a stack might hang it. */
void sb_stack_note_fork(void);
bool sb_stack_can_be_taken(void);
/* A frame that does not fit is left out. So is one that is there already, or a recursion would
 * split a leak into more stacks than there are samples. */
void sb_stack_add(struct sb_stack *stack, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void sb_python_hook(void);
/* Zero unless this thread is running Python code. Else, where the interpreter's loop starts. */
uintptr_t sb_python_loop(void);
void sb_python_add_frames(struct sb_stack *stack);

/* Unless `why_not` is NULL, the log says only that, and nothing is sampled. */
void sb_samples_start(const char *why_not);
void sb_samples_take(void *block, size_t size);
void sb_samples_drop(const void *block);

extern SB_THREAD_LOCAL size_t sb_bytes_to_sample; /* until this thread's next one */
/* A bit for each hash that a sampled block has. Every `free` looks here, so it fits the L1 cache.
 */
extern _Atomic uint64_t sb_sampled_hashes[(1 << 16) / 64];

static inline uint16_t sb_hash_of(const void *block)
{
    return (uint16_t)((uintptr_t)block >> 4 ^ (uintptr_t)block >> 20);
}

/* Counts an allocation that needs no sample. */
static inline bool sb_is_passed_over(size_t size)
{
    if (__builtin_expect(size >= sb_bytes_to_sample, 0))
        return false;
    sb_bytes_to_sample -= size;
    return true;
}

static inline void *sb_note_allocation(void *block, size_t size)
{
    if (!sb_is_passed_over(size))
        sb_samples_take(block, size);
    return block;
}

/* Call while the block is still the caller's. */
static inline void sb_note_release(const void *block)
{
    uint16_t hash = sb_hash_of(block);
    if (__builtin_expect((sb_sampled_hashes[hash / 64] >> hash % 64 & 1) != 0, 0))
        sb_samples_drop(block);
}

#pragma GCC visibility pop

#endif
