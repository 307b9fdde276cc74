/* The bytes of live tensors in PyTorch's caching allocator for CUDA: torch.cuda.memory_allocated,
 * summed over the GPUs. The names are those of c10/cuda/CUDACachingAllocator.cpp. */
#include <string.h>

#include "soak/heaps/reader.h"

#define LIBRARY "libc10_cuda.so"
#define ALLOCATOR "_ZN3c104cuda20CUDACachingAllocator9allocatorE"

enum {
    ALLOCATOR_WORDS = 8192, /* a NativeCachingAllocator has 2,840 in PyTorch 2.11 */
    MOST_WORDS_BEFORE_STATS = 32,
    MOST_DEVICES = 128,
    BLOCK_BYTES = 512,
    SEGMENT_BYTES = 1 << 20,
};

/* The start of DeviceStats. */
enum {
    ALLOCATION,
    SEGMENT,
    ACTIVE,
    INACTIVE_SPLIT,
    ALLOCATED_BYTES,
    RESERVED_BYTES,
    STAT_COUNT,
};

struct stat_array {
    struct {
        uint64_t current, peak, allocated, freed;
    } all, small, large;
};

struct torch {
    uint64_t devices;  /* the vector device_allocator */
    uint64_t stats_at; /* in each of its DeviceCachingAllocators */
};

/* Of a GPU that has a tensor. */
static bool are_stats(const void *bytes)
{
    struct stat_array stats[STAT_COUNT];
    memcpy(stats, bytes, sizeof stats);
    for (const struct stat_array *stat = stats; stat < stats + STAT_COUNT; stat++)
        if (stat->all.current != stat->small.current + stat->large.current ||
            stat->all.allocated != stat->small.allocated + stat->large.allocated ||
            stat->all.current > stat->all.peak)
            return false;
    const struct stat_array *used = &stats[ALLOCATED_BYTES], *reserved = &stats[RESERVED_BYTES];
    return stats[ALLOCATION].all.current && reserved->all.current &&
           reserved->all.peak % SEGMENT_BYTES == 0 && used->all.peak <= reserved->all.peak &&
           used->all.current % BLOCK_BYTES == 0 &&
           used->all.current >= stats[ALLOCATION].all.current * BLOCK_BYTES;
}

/* `vector` is its start, end and capacity. Returns the count. */
static size_t list_devices(const struct sb_target *target, const uint64_t vector[3],
                           uint64_t devices[MOST_DEVICES])
{
    uint64_t size = vector[1] - vector[0];
    return vector[0] < vector[1] && vector[1] <= vector[2] &&
                   vector[2] - vector[0] <= MOST_DEVICES * sizeof *devices &&
                   sb_target_read(target, vector[0], devices, size)
               ? size / sizeof *devices
               : 0;
}

static bool find_stats(const struct sb_target *target, uint64_t device, struct torch *torch)
{
    uint64_t
        words[MOST_WORDS_BEFORE_STATS + STAT_COUNT * sizeof(struct stat_array) / sizeof(uint64_t)];
    if (sb_target_read(target, device, words, sizeof words))
        for (size_t i = 0; i < MOST_WORDS_BEFORE_STATS; i++)
            if (are_stats(&words[i])) {
                torch->stats_at = i * sizeof *words;
                return true;
            }
    return false;
}

/* By the name in its type_info. */
static bool is_native(const struct sb_target *target, uint64_t allocator)
{
    char name[128] = {0};
    uint64_t type = sb_target_word(target, sb_target_word(target, allocator) - sizeof type);
    sb_target_read_some(target, sb_target_word(target, type + sizeof type), name, sizeof name - 1);
    return strstr(name, "NativeCachingAllocator");
}

static enum sb_heap_status find_torch(const struct sb_target *target, void *state)
{
    struct torch *torch = state;
    struct sb_image image;
    uint64_t words[ALLOCATOR_WORDS], devices[MOST_DEVICES];
    if (!sb_image_open_owner(&image, target, ALLOCATOR, LIBRARY))
        return sb_target_find_file(target, LIBRARY) ? SB_HEAP_UNREADABLE : SB_HEAP_ABSENT;
    uint64_t allocator = sb_target_word(target, sb_image_symbol(&image, ALLOCATOR));
    size_t count = sb_target_read_some(target, allocator, words, sizeof words) / sizeof *words;
    if (count && !is_native(target, allocator))
        return SB_HEAP_UNREADABLE;
    for (size_t i = 0; i + 3 <= count; i++)
        for (size_t left = list_devices(target, &words[i], devices); left--;)
            if (find_stats(target, devices[left], torch)) {
                torch->devices = allocator + i * sizeof *words;
                return SB_HEAP_FOUND;
            }
    /* Only a process with a CUDA context maps this device. */
    return sb_target_find_file(target, "nvidia-uvm") ? SB_HEAP_UNREADABLE : SB_HEAP_ABSENT;
}

static enum sb_heap_status read_tensors(const struct sb_target *target, void *state, double *amount)
{
    const struct torch *torch = state;
    uint64_t vector[3], devices[MOST_DEVICES];
    uint64_t offset = torch->stats_at + ALLOCATED_BYTES * sizeof(struct stat_array);
    size_t count = sb_target_read(target, torch->devices, vector, sizeof vector)
                       ? list_devices(target, vector, devices)
                       : 0;
    *amount = 0;
    for (size_t i = 0; i < count; i++)
        *amount += (double)sb_target_word(target, devices[i] + offset);
    return count ? SB_HEAP_KNOWN : SB_HEAP_UNREADABLE;
}

const struct sb_heap_reader sb_torch_reader = {
    .column = SB_SOAK_TORCH_CUDA_BYTES,
    .why_unreadable = "it has no tensor in PyTorch's native allocator, as with cudaMallocAsync",
    .state_size = sizeof(struct torch),
    .find = find_torch,
    .read = read_tensors,
};
