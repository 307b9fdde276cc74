#include "soak/heaps/jvm.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define MAGIC "\xca\xfe\xc0\xc0"
#define OLD_GENERATION "sun.gc.generation.1.space.0.used"

/* Offsets in the file and in each entry. Numbers are in the host's byte order. */
enum {
    FIRST_ENTRY_AT = 24,
    HEADER_BYTES = 32,
    LENGTH_AT = 0,
    NAME_AT = 4,
    VALUE_AT = 16,
    ENTRY_BYTES = 20,
    LARGEST_FILE = 4 << 20,
};

static size_t offset_at(const char *bytes)
{
    uint32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

double sb_jvm_heap_bytes(const char *bytes, size_t length)
{
    if (length < HEADER_BYTES || memcmp(bytes, MAGIC, strlen(MAGIC)) != 0)
        return NAN;
    for (size_t at = offset_at(bytes + FIRST_ENTRY_AT); at + ENTRY_BYTES <= length;) {
        size_t size = offset_at(bytes + at + LENGTH_AT);
        size_t name = at + offset_at(bytes + at + NAME_AT);
        size_t value = at + offset_at(bytes + at + VALUE_AT);
        int64_t used;
        if (size < ENTRY_BYTES)
            break;
        if (name + sizeof OLD_GENERATION <= length && value + sizeof used <= length &&
            memcmp(bytes + name, OLD_GENERATION, sizeof OLD_GENERATION) == 0) {
            memcpy(&used, bytes + value, sizeof used);
            return used >= 0 ? (double)used : NAN;
        }
        at += size;
    }
    return NAN;
}

static double read_heap(pid_t pid)
{
    static char user[256];
    char path[sizeof user + 64];
    struct sb_text contents = {0};
    struct stat status;
    const struct passwd *entry = *user ? NULL : getpwuid(geteuid());
    if (entry)
        snprintf(user, sizeof user, "%s", entry->pw_name);
    snprintf(path, sizeof path, "/tmp/hsperfdata_%s/%d", user, pid);
    double bytes = lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                           sb_file_read(path, LARGEST_FILE, &contents, &(struct sb_error){0})
                       ? sb_jvm_heap_bytes(contents.data, contents.length)
                       : NAN;
    sb_text_release(&contents);
    return bytes;
}

double sb_jvm_tree_heap_bytes(const struct sb_census *census)
{
    double total = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        if (member->state != 'Z' && strcmp(member->name, "java") == 0)
            total += read_heap(member->pid);
    }
    return total;
}
