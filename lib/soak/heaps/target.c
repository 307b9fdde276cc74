#include "soak/heaps/target.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static char *next_field(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* A line reads "START-END MODE OFFSET DEVICE INODE PATH". */
static void add_mapping(struct sb_target *target, char *line, const char *program,
                        struct sb_arena *arena)
{
    char *at;
    line[strcspn(line, "\n")] = '\0';
    uint64_t start = strtoull(line, &at, 16), end = *at ? strtoull(at + 1, NULL, 16) : 0;
    char *mode = next_field(line), *offset = next_field(mode);
    const char *path = next_field(next_field(next_field(offset)));
    bool is_file = *path == '/';
    if (is_file ? strtoull(offset, NULL, 16) == 0 : sb_string_starts_with(mode, "rw-p"))
        *SB_ARENA_PUSH(arena, target->mappings, target->mapping_count) =
            (struct sb_mapping){start, end, is_file ? sb_arena_strdup(arena, path) : "",
                                is_file && strcmp(path, program) == 0};
}

bool sb_target_list_mappings(struct sb_target *target, struct sb_arena *arena)
{
    char path[32], program[PATH_MAX], line[PATH_MAX + 128];
    snprintf(path, sizeof path, "/proc/%d/exe", target->pid);
    ssize_t length = readlink(path, program, sizeof program - 1);
    program[length > 0 ? length : 0] = '\0';
    snprintf(path, sizeof path, "/proc/%d/maps", target->pid);
    FILE *maps = fopen(path, "re");
    target->mappings = NULL;
    target->mapping_count = 0;
    if (!maps)
        return false;
    while (fgets(line, sizeof line, maps))
        add_mapping(target, line, program, arena);
    fclose(maps);
    return target->mapping_count;
}

const struct sb_mapping *sb_target_find_file(const struct sb_target *target, const char *prefix)
{
    for (size_t i = 0; i < target->mapping_count; i++) {
        const struct sb_mapping *mapping = &target->mappings[i];
        const char *slash = strrchr(mapping->path, '/');
        if (prefix ? slash && sb_string_starts_with(slash + 1, prefix) : mapping->is_program)
            return mapping;
    }
    return NULL;
}

size_t sb_target_read_some(const struct sb_target *target, uint64_t address, void *bytes,
                           size_t size)
{
    ssize_t got =
        sb_may_be_pointer(address, 1) ? pread(target->memory, bytes, size, (off_t)address) : 0;
    return got > 0 ? (size_t)got : 0;
}

uint64_t sb_target_word(const struct sb_target *target, uint64_t address)
{
    uint64_t word;
    return sb_target_read(target, address, &word, sizeof word) ? word : 0;
}

/* An address that is not mapped gives an error, and an address space that is gone nothing. */
bool sb_target_is_replaced(const struct sb_target *target)
{
    char byte;
    return target->memory >= 0 && pread(target->memory, &byte, 1, 0) == 0;
}
