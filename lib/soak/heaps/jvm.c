#include "soak/heaps/jvm.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "soak/heaps/survivors.h"

#define MAGIC "\xca\xfe\xc0\xc0"

/* Offsets in the file and in each entry. Numbers are in the host's byte order. */
enum {
    FIRST_ENTRY_AT = 24,
    HEADER_BYTES = 32,
    LENGTH_AT = 0,
    NAME_AT = 4,
    VALUE_AT = 16,
    ENTRY_BYTES = 20,
    COUNTERS_BYTES = 32 << 10, /* the collector's come early */
    PAGE_BYTES = 4096,
};

#define INTO(field) offsetof(struct sb_jvm_counters, field)

/* Every collector has the first, which is the whole heap where there are no generations. */
static const struct {
    const char *name;
    size_t offset;
} wanted[] = {
    {"sun.gc.generation.1.space.0.used", INTO(survived_bytes)},
    {"sun.gc.generation.0.space.1.used", INTO(survived_bytes)},
    {"sun.gc.generation.0.space.2.used", INTO(survived_bytes)},
    {"sun.gc.generation.0.space.0.used", INTO(new_bytes)},
    {"sun.gc.collector.0.lastExitTime", INTO(young_ticks)},
    {"sun.gc.collector.1.lastExitTime", INTO(full_ticks)},
    {"sun.gc.collector.2.lastExitTime", INTO(full_ticks)},
};

struct jvm {
    uint64_t address; /* of the counters */
    char path[256];   /* of their file, where the memory may not be read */
    struct sb_survivors survivors;
    struct sb_newcomers newcomers;
};

static size_t offset_at(const char *bytes)
{
    uint32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

bool sb_jvm_parse(const char *bytes, size_t length, struct sb_jvm_counters *counters)
{
    bool has_old = false;
    *counters = (struct sb_jvm_counters){0};
    if (length < HEADER_BYTES || memcmp(bytes, MAGIC, strlen(MAGIC)) != 0)
        return false;
    for (size_t at = offset_at(bytes + FIRST_ENTRY_AT); at + ENTRY_BYTES <= length;) {
        size_t size = offset_at(bytes + at + LENGTH_AT);
        size_t name = at + offset_at(bytes + at + NAME_AT);
        size_t value = at + offset_at(bytes + at + VALUE_AT);
        int64_t number;
        if (size < ENTRY_BYTES)
            break;
        for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
            size_t name_size = strlen(wanted[i].name) + 1;
            if (name + name_size > length || value + sizeof number > length ||
                memcmp(bytes + name, wanted[i].name, name_size) != 0)
                continue;
            memcpy(&number, bytes + value, sizeof number);
            if (number < 0)
                return false;
            *(double *)((char *)counters + wanted[i].offset) += (double)number;
            has_old |= i == 0;
        }
        at += size;
    }
    return has_old;
}

static bool read_counters(const struct sb_target *target, const struct jvm *jvm,
                          struct sb_jvm_counters *counters)
{
    char bytes[COUNTERS_BYTES];
    size_t length = sb_target_read_some(target, jvm->address, bytes, sizeof bytes);
    int file = length ? -1 : open(jvm->path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (file >= 0) {
        ssize_t got = pread(file, bytes, sizeof bytes, 0);
        length = got > 0 ? (size_t)got : 0;
        close(file);
    }
    return sb_jvm_parse(bytes, length, counters);
}

static bool points_to_counters(const uint64_t *words, uint64_t address, void *context)
{
    char magic[sizeof MAGIC - 1];
    (void)address;
    return sb_may_be_pointer(*words, PAGE_BYTES) &&
           sb_target_read(context, *words, magic, sizeof magic) &&
           memcmp(magic, MAGIC, sizeof magic) == 0;
}

static enum sb_heap_status find_jvm(const struct sb_target *target, void *state)
{
    struct jvm *jvm = state;
    struct sb_image image;
    const struct sb_mapping *library = sb_target_find_file(target, "libjvm.so");
    if (!library)
        return SB_HEAP_ABSENT;
    /* With -XX:+PerfDisableSharedMem there is no file, and a monitor maps those of others too. */
    if (sb_image_open(&image, target, library))
        jvm->address = sb_target_word(
            target, sb_image_scan(&image, SB_IMAGE_ALL_DATA, points_to_counters, (void *)target));
    else
        for (size_t i = 0; i < target->mapping_count; i++)
            if (strstr(target->mappings[i].path, "/hsperfdata_"))
                snprintf(jvm->path, sizeof jvm->path, "/proc/%d/root%s", target->pid,
                         target->mappings[i].path);
    return read_counters(target, jvm, &(struct sb_jvm_counters){0}) ? SB_HEAP_FOUND
                                                                    : SB_HEAP_UNREADABLE;
}

static enum sb_heap_status read_jvm(const struct sb_target *target, void *state, double *amount)
{
    struct jvm *jvm = state;
    struct sb_jvm_counters counters;
    if (!read_counters(target, jvm, &counters))
        return SB_HEAP_UNREADABLE;
    double ticks = counters.young_ticks + counters.full_ticks;
    *amount = 0;
    enum sb_heap_status status =
        ticks == 0 ? SB_HEAP_KNOWN
                   : sb_survivors_update(&jvm->survivors, target, counters.full_ticks,
                                         counters.survived_bytes, amount);
    return sb_newcomers_pile_up(&jvm->newcomers, target, ticks,
                                counters.new_bytes + counters.survived_bytes)
               ? SB_HEAP_UNCOLLECTED
               : status;
}

const struct sb_heap_reader sb_jvm_reader = {
    .column = SB_SOAK_JVM_HEAP_BYTES,
    .why_unreadable = "the JVM publishes no counters, as with -XX:-UsePerfData or OpenJ9",
    .state_size = sizeof(struct jvm),
    .find = find_jvm,
    .read = read_jvm,
};
