#include "soak/files/segments.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

#include "soak/files/family.h"
#include "soak/files/size.h"

struct identity {
    dev_t device; /* 0 for System V, whose ids are no inodes */
    ino_t inode;
};

struct sb_segment {
    struct identity identity;
    enum sb_soak_column column;
    pid_t pid;
    struct sb_file_family what;
    double bytes;
    UT_hash_handle hh;
};

struct sb_system_v {
    long id;
    enum sb_soak_column column; /* 0 if it is another program's */
};

double sb_mapping_reserved_bytes(const struct sb_proc_mapping *mapping)
{
    static double host_bytes;
    if (host_bytes == 0)
        host_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double end = mapping->offset + mapping->bytes;
    return mapping->access[1] == 'w' && mapping->access[3] == 's' && end < host_bytes ? end : 0;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's lists. */
static struct sb_segment *find(const struct sb_segments *segments, struct identity identity)
{
    struct sb_segment *segment;
    unsigned hash = (unsigned)identity.inode;
    HASH_FIND_BYHASHVALUE(hh, segments->held, &identity, sizeof identity, hash, segment);
    return segment;
}

static void note(struct sb_segments *segments, struct identity identity, enum sb_soak_column column,
                 pid_t pid, const char *target, double bytes)
{
    struct sb_segment *segment = find(segments, identity);
    if (!segment) {
        unsigned hash = (unsigned)identity.inode;
        segment = sb_memory_resize(NULL, 1, sizeof *segment);
        *segment =
            (struct sb_segment){identity, column, pid, .what = sb_file_family_of_target(target)};
        HASH_ADD_BYHASHVALUE(hh, segments->held, identity, sizeof identity, hash, segment);
    }
    segment->bytes = fmax(segment->bytes, bytes);
}

static void add(struct sb_soak_reading *reading, enum sb_soak_column column, pid_t pid,
                const char *what, double bytes)
{
    reading->sample->values[column] += bytes;
    sb_holders_add(reading->holders, column, pid, what, bytes);
}

static void tally_held(struct sb_segments *segments, struct sb_soak_reading *reading)
{
    struct sb_segment *segment, *next;
    HASH_ITER (hh, segments->held, segment, next) {
        add(reading, segment->column, segment->pid, segment->what.text, segment->bytes);
        HASH_DEL(segments->held, segment);
        free(segment);
    }
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

void sb_segments_note_descriptor(struct sb_segments *segments, pid_t pid,
                                 const struct sb_proc_descriptor *descriptor)
{
    struct stat status;
    if (sb_target_is_deleted(descriptor->target) &&
        fstatat(descriptor->folder, descriptor->number, &status, 0) == 0 &&
        S_ISREG(status.st_mode) && !status.st_nlink)
        note(segments, (struct identity){status.st_dev, status.st_ino}, SB_SOAK_DELETED_BYTES, pid,
             descriptor->target, sb_size_of_file(&status));
}

void sb_segments_note_mapping(struct sb_segments *segments, const struct sb_census *census,
                              const struct sb_tree_member *member,
                              const struct sb_proc_mapping *mapping)
{
    const char *name = mapping->name;
    bool is_system_v = sb_string_starts_with(name, "/SYSV");
    bool is_anonymous = sb_string_starts_with(name, "/dev/zero ") ||
                        sb_string_starts_with(name, "/anon_hugepage ") ||
                        sb_string_starts_with(name, "[anon_shmem:");
    bool is_segment = is_system_v || is_anonymous;
    if (is_segment ? mapping->access[3] != 's' : !sb_target_is_deleted(name))
        return;
    struct identity identity = {is_system_v ? 0 : mapping->device, mapping->inode};
    double bytes = sb_mapping_reserved_bytes(mapping);
    if (bytes == 0 && strcmp(mapping->access, "rw-s") == 0 && !find(segments, identity)) {
        /* Too large ever to be full, so what is in use of it may be a leak. */
        struct sb_proc_page status;
        sb_proc_read_page(census, member, "status", &status);
        bytes = sb_proc_field_bytes(&status, "\nRssShmem:");
    } else if (bytes == 0 && mapping->access[0] == 'r' && !find(segments, identity)) {
        bytes = mapping->bytes;
    }
    note(segments, identity, is_segment ? SB_SOAK_SHM_BYTES : SB_SOAK_DELETED_BYTES, member->pid,
         name, bytes);
}

/* A segment starts with its id. */
static int compare_ids(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* Of a line of /proc/sysvipc/shm. */
enum field {
    ID = 1,
    SIZE = 3,
    CREATOR,
    CREATOR_UID = 9,
    CHANGED_AT = 13,
    FIELD_COUNT,
};

static enum sb_soak_column column_of(const struct sb_segments *segments, const long *fields,
                                     const struct sb_census *census,
                                     const struct sb_job_means *means)
{
    const struct sb_system_v *known =
        segments->system_v_count ? bsearch(&fields[ID], segments->system_v,
                                           segments->system_v_count, sizeof *known, compare_ids)
                                 : NULL;
    pid_t creator = (pid_t)fields[CREATOR];
    if (sb_census_contains(census, creator))
        return SB_SOAK_SHM_BYTES;
    if (known)
        return known->column;
    bool may_be_ours = creator && sb_job_runs_as(means, (uid_t)fields[CREATOR_UID]) &&
                       (double)fields[CHANGED_AT] + 1 >= segments->started_unix_s &&
                       kill(creator, 0) != 0 && errno == ESRCH;
    return may_be_ours ? SB_SOAK_UNCLAIMED_BYTES : 0;
}

static void tally_system_v(struct sb_segments *segments, struct sb_soak_reading *reading,
                           const struct sb_job_means *means)
{
    FILE *file = fopen("/proc/sysvipc/shm", "re");
    if (!file) {
        sb_trouble_note("cannot read /proc");
        return;
    }
    struct sb_system_v *list = NULL;
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof line, file);) {
        long fields[FIELD_COUNT];
        char *at = line;
        for (int i = 0; i < FIELD_COUNT; i++)
            fields[i] = strtol(at, &at, 10);
        if (at == line)
            continue;
        enum sb_soak_column column = column_of(segments, fields, reading->census, means);
        pid_t creator = (pid_t)fields[CREATOR];
        if (!(count & (count + 1)))
            list = sb_memory_resize(list, 2 * count + 1, sizeof *list);
        list[count++] = (struct sb_system_v){fields[ID], column};
        if (column && !find(segments, (struct identity){0, (ino_t)fields[ID]}))
            add(reading, column, sb_census_contains(reading->census, creator) ? creator : 0,
                "detached System V shared memory", fmax((double)fields[SIZE], SB_LEAST_FILE_BYTES));
    }
    fclose(file);
    if (count)
        qsort(list, count, sizeof *list, compare_ids);
    free(segments->system_v);
    segments->system_v = list;
    segments->system_v_count = count;
}

void sb_segments_tally(struct sb_segments *segments, struct sb_soak_reading *reading,
                       const struct sb_job_means *means)
{
    tally_system_v(segments, reading, means);
    tally_held(segments, reading);
}
