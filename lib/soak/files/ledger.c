#include "soak/files/ledger.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

#include "core/clock.h"
#include "soak/files/family.h"
#include "soak/files/size.h"

enum {
    MOST_ENTRIES = 16384, /* older ones become sums in their families */
    MOST_FAMILIES = 1024, /* later ones share a family for each column */
    SHARED_DEPTH = 2,     /* down to here, several programs may use a folder with a fixed name */
    MOST_LISTED = 1000,   /* names, in the search for the old folders of a root */
    /* Of what may be another program's: the names read in one folder, and in one reading. */
    MOST_DOUBTED_IN_FOLDER = 16,
    MOST_DOUBTED = 128,
    MOST_OLD_FOLDERS = 48, /* that are watched in one root */
    /* Another program's files speak for their family for this many windows, once there are two. */
    FOREIGN_WINDOWS = 12,
    LEAST_FOREIGN = 2,
    /* A family that grows by just what the tree wrote, in this many readings, is the job's. */
    LEAST_MATCHES = 3,
    LEAST_MATCHED_BYTES = 32768,
    DOUBT_WINDOWS = 60, /* for which a file of an unknown maker keeps the lookout alert */
};

struct sum {
    double count, bytes;
};

struct sb_ledger_family {
    struct sb_file_family name;
    enum sb_soak_column column;
    pid_t pid;
    bool counts_dirtying;
    double new_bytes; /* of data in files that are not known to be foreign, in this reading */
    bool is_matched;
    bool has_deletions; /* since the last reading */
    int matches;
    size_t entry_count;
    struct sum folded[2]; /* what has left `entries`: unclaimed, and the job's */
    double foreign_count, foreign_at_s;
    double bytes[2], vouched_at_s; /* in this tally */
    bool needs_no_means;           /* the job fills them without writing, as with fallocate */
    UT_hash_handle hh;
};

struct sb_ledger_entry {
    struct sb_ledger_family *family;
    struct sb_file_maker maker;
    bool is_open, is_open_elsewhere;
    bool vouches;    /* the job was caught making it, so it made others of that time too */
    bool is_claimed; /* in the last tally */
    bool is_newly_measured, is_beyond_means;
    uid_t user;
    unsigned breaks_at_birth;
    double born_s, changed_s, due_s;
    double bytes, reserved_bytes;
    double data_bytes, means_at_birth; /* what filling it takes, and the tree's total before that */
    UT_hash_handle hh;
    char path[];
};

static bool is_folded(const struct sb_ledger_family *family)
{
    return family->folded[false].count + family->folded[true].count > 0;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's lists. */
static struct sb_ledger_entry *find(const struct sb_ledger *ledger, const char *path, size_t length)
{
    struct sb_ledger_entry *entry;
    HASH_FIND(hh, ledger->entries, path, (unsigned)length, entry);
    return entry;
}

static struct sb_ledger_family *find_family(const struct sb_ledger *ledger, const char *name)
{
    struct sb_ledger_family *family;
    HASH_FIND(hh, ledger->families, name, (unsigned)strlen(name), family);
    return family;
}

static struct sb_ledger_family *family_for(struct sb_ledger *ledger, const char *path,
                                           struct sb_temp_place place)
{
    enum sb_soak_column column = place.column;
    struct sb_file_family name = sb_file_family_of_path(path);
    if (HASH_COUNT(ledger->families) >= MOST_FAMILIES && !find_family(ledger, name.text))
        snprintf(name.text, sizeof name.text, "various %s", sb_soak_columns[column].label);
    struct sb_ledger_family *family = find_family(ledger, name.text);
    if (!family) {
        family = sb_memory_resize(NULL, 1, sizeof *family);
        *family = (struct sb_ledger_family){name, column, .counts_dirtying = place.counts_dirtying,
                                            .foreign_at_s = -INFINITY};
        HASH_ADD(hh, ledger->families, name.text, (unsigned)strlen(name.text), family);
    }
    return family;
}

static void drop(struct sb_ledger *ledger, struct sb_ledger_entry *entry)
{
    entry->family->entry_count--;
    HASH_DEL(ledger->entries, entry);
    free(entry);
}

static void drop_family(struct sb_ledger *ledger, struct sb_ledger_family *family)
{
    HASH_DEL(ledger->families, family);
    free(family);
}

static struct sb_ledger_entry *add(struct sb_ledger *ledger, const char *path,
                                   struct sb_temp_place place)
{
    size_t length = strlen(path);
    struct sb_ledger_entry *entry = sb_memory_resize(NULL, 1, sizeof *entry + length + 1);
    *entry = (struct sb_ledger_entry){family_for(ledger, path, place), .born_s = sb_clock_now_s()};
    entry->means_at_birth =
        sb_job_means_total(&ledger->means_before, entry->family->counts_dirtying);
    entry->breaks_at_birth = ledger->means_before.break_count;
    entry->family->entry_count++;
    memcpy(entry->path, path, length + 1);
    HASH_ADD_KEYPTR(hh, ledger->entries, entry->path, (unsigned)length, entry);
    return entry;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

/* One that was not measured yet is taken to be like the others. */
static void fold(struct sb_ledger *ledger, struct sb_ledger_entry *entry)
{
    bool is_claimed = entry->is_claimed || entry->maker.owner == SB_OWNER_JOB;
    struct sum *sum = &entry->family->folded[is_claimed];
    if (is_claimed || (entry->maker.owner == SB_OWNER_UNKNOWN && entry->bytes > 0)) {
        sum->bytes += entry->bytes > 0 ? entry->bytes
                      : sum->count > 0 ? sum->bytes / sum->count
                                       : SB_LEAST_FILE_BYTES;
        sum->count++;
    }
    drop(ledger, entry);
}

/* A name that is not in the ledger may be one that was folded. One that also appeared may be there.
 */
static void note_gone(struct sb_ledger *ledger, const struct sb_folder_event *event,
                      struct sb_ledger_entry *entry)
{
    bool is_new = event->was_created || event->was_moved_in;
    struct sb_ledger_family *family =
        entry ? entry->family : find_family(ledger, sb_file_family_of_path(event->path).text);
    if (!family)
        return;
    struct sum *sum = &family->folded[family->folded[true].count > 0];
    family->has_deletions = family->has_deletions || event->was_deleted;
    if (entry && is_new)
        entry->due_s = 0;
    else if (entry)
        drop(ledger, entry);
    else if (!is_new && sum->count > 0)
        *sum = (struct sum){sum->count - 1, sum->bytes - round(sum->bytes / sum->count)};
}

static struct sb_ledger_entry *enter(struct sb_ledger *ledger, const char *path,
                                     struct sb_temp_place place)
{
    struct sb_ledger_entry *entry = find(ledger, path, strlen(path));
    if (!entry && HASH_COUNT(ledger->entries) >= MOST_ENTRIES)
        fold(ledger, ledger->entries);
    entry = entry ? entry : add(ledger, path, place);
    entry->due_s = 0;
    return entry;
}

struct listing {
    struct sb_ledger *ledger;
    size_t count, most_watched;
    int depth;
    struct sb_file_maker maker;
};

static enum sb_size_step watch_old_folder(const char *path, const struct stat *status,
                                          void *context)
{
    struct listing *listing = context;
    struct sb_ledger *ledger = listing->ledger;
    struct sb_temp_place place = sb_temp_places_find(&ledger->places, path);
    if (!listing->count++)
        return SB_SIZE_ENTER;
    if (listing->count > MOST_LISTED || ledger->events.count >= listing->most_watched)
        return SB_SIZE_STOP;
    bool is_watched = place.column && S_ISDIR(status->st_mode) &&
                      (status->st_uid == geteuid() || status->st_mode & S_IWOTH) &&
                      sb_folder_events_watch(&ledger->events, path);
    return is_watched && place.depth < listing->depth ? SB_SIZE_ENTER : SB_SIZE_SKIP;
}

bool sb_ledger_watch_root(struct sb_ledger *ledger, const char *root)
{
    bool ok = sb_folder_events_watch(&ledger->events, root);
    size_t most = ledger->events.count + MOST_OLD_FOLDERS;
    for (int depth = 1; depth <= SHARED_DEPTH; depth++)
        sb_size_walk(root, watch_old_folder, &(struct listing){ledger, 0, most, .depth = depth});
    return ok;
}

/* A new folder with a fixed name is watched like a root, and what it already holds is entered. Any
 * other counts as a whole, for whoever made it. */
static enum sb_size_step enter_new(const char *path, const struct stat *status, void *context)
{
    struct listing *listing = context;
    struct sb_ledger *ledger = listing->ledger;
    struct sb_temp_place place = sb_temp_places_find(&ledger->places, path);
    if (listing->count++ >=
        (listing->maker.owner == SB_OWNER_JOB ? MOST_LISTED : MOST_DOUBTED_IN_FOLDER))
        return SB_SIZE_STOP;
    if (!place.column)
        return SB_SIZE_SKIP;
    if (S_ISDIR(status->st_mode) && place.depth <= SHARED_DEPTH &&
        !sb_name_varies(strrchr(path, '/') + 1) && sb_folder_events_watch(&ledger->events, path))
        return SB_SIZE_ENTER;
    enter(ledger, path, place)->maker = listing->maker;
    return SB_SIZE_SKIP;
}

static void note_new(struct sb_ledger *ledger, const struct sb_folder_event *event,
                     struct sb_file_maker maker)
{
    struct sb_temp_place place = sb_temp_places_find(&ledger->places, event->path);
    if (place.column && event->is_folder)
        sb_size_walk(event->path, enter_new, &(struct listing){ledger, .maker = maker});
    else if (place.column)
        enter(ledger, event->path, place);
    struct sb_ledger_entry *entry = find(ledger, event->path, strlen(event->path));
    if (entry) {
        entry->maker = maker.owner ? maker : entry->maker;
        entry->vouches = maker.owner == SB_OWNER_JOB;
        entry->is_open = event->was_created && !event->is_folder;
    }
}

void sb_ledger_note_event(struct sb_ledger *ledger, const struct sb_folder_event *event,
                          struct sb_file_maker maker)
{
    bool is_new = event->was_created || event->was_moved_in;
    bool is_gone = event->was_deleted || event->was_moved_out;
    if (event->was_moved_in && !maker.owner)
        maker = ledger->moving;
    if (is_new && (!is_gone || event->is_folder))
        note_new(ledger, event, maker);
    struct sb_ledger_entry *entry = find(ledger, event->path, strlen(event->path));
    if (entry && event->was_closed) {
        if (entry->is_open_elsewhere && !entry->maker.owner)
            entry->maker.owner = SB_OWNER_OTHER;
        entry->is_open = false;
        entry->due_s = 0;
    }
    if (event->was_moved_in || event->was_moved_out)
        ledger->moving = event->was_moved_out && entry ? entry->maker : (struct sb_file_maker){0};
    if (is_gone)
        note_gone(ledger, event, entry);
}

bool sb_ledger_is_open_and_unknown(const struct sb_ledger *ledger, const char *path)
{
    const struct sb_ledger_entry *entry = find(ledger, path, strlen(path));
    return entry && entry->is_open && !entry->maker.owner;
}

/* A name may be a link or a socket that nobody ever opened, so only its closing shows the other. */
void sb_ledger_note_look(struct sb_ledger *ledger, const char *path, struct sb_file_maker maker)
{
    struct sb_ledger_entry *entry = find(ledger, path, strlen(path));
    if (entry && maker.owner == SB_OWNER_JOB) {
        entry->maker = maker;
        entry->vouches = true;
    } else if (entry) {
        entry->is_open_elsewhere = maker.owner == SB_OWNER_OTHER && entry->is_open;
    }
}

void sb_ledger_note_use(struct sb_ledger *ledger, const char *path, pid_t pid,
                        double reserved_bytes)
{
    struct sb_temp_place place = sb_temp_places_find(&ledger->places, path);
    struct sb_ledger_entry *entry = NULL;
    size_t length = place.top_length, whole = strlen(path);
    if (!place.column)
        return;
    while (!(entry = find(ledger, path, length)) && length < whole)
        length += 1 + strcspn(path + length + 1, "/");
    if (!entry) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
        if (!sb_folder_events_watches(&ledger->events, folder))
            sb_folder_events_watch(&ledger->events, folder);
        entry = enter(ledger, path, place);
    }
    entry->maker = (struct sb_file_maker){SB_OWNER_JOB, pid, .ancestor = pid};
    entry->due_s = 0;
    if (length == whole)
        entry->reserved_bytes = fmax(entry->reserved_bytes, reserved_bytes);
}

void sb_ledger_note_output(struct sb_ledger *ledger, const char *path)
{
    struct sb_temp_place place = sb_temp_places_find(&ledger->places, path);
    const struct sb_ledger_entry *top = place.column ? find(ledger, path, place.top_length) : NULL;
    if (!place.column || (top && sb_name_varies(strrchr(top->path, '/') + 1)))
        return;
    sb_temp_places_add_output(&ledger->places, path);
    struct sb_ledger_entry *entry, *next;
    HASH_ITER (hh, ledger->entries, entry, next)
        if (!sb_temp_places_find(&ledger->places, entry->path).column)
            drop(ledger, entry);
}

static bool is_doubted(const struct sb_ledger_entry *entry)
{
    return entry->maker.owner != SB_OWNER_JOB && !entry->is_claimed;
}

struct measuring {
    struct sb_ledger_entry *entry;
    size_t count;
};

static enum sb_size_step measure_file(const char *path, const struct stat *status, void *context)
{
    struct measuring *measuring = context;
    struct sb_ledger_entry *entry = measuring->entry;
    if (is_doubted(entry) && measuring->count >= MOST_DOUBTED_IN_FOLDER)
        return SB_SIZE_STOP;
    if (!measuring->count++)
        entry->user = status->st_uid;
    bool is_log = entry->family->column == SB_SOAK_TEMP_BYTES && sb_path_is_log(path);
    entry->bytes += is_log ? SB_LEAST_FILE_BYTES : sb_size_of_file(status);
    if (S_ISREG(status->st_mode))
        entry->data_bytes += fmin((double)status->st_size, 512 * (double)status->st_blocks);
    return SB_SIZE_ENTER;
}

/* The longer that something has kept its size, the later it is measured again. */
void sb_ledger_measure(struct sb_ledger *ledger)
{
    double now_s = sb_clock_now_s();
    size_t doubted = 0;
    struct sb_ledger_entry *entry, *next;
    HASH_ITER (hh, ledger->entries, entry, next) {
        if (entry->maker.owner == SB_OWNER_OTHER || entry->due_s > now_s ||
            (is_doubted(entry) && doubted >= MOST_DOUBTED))
            continue;
        struct measuring measuring = {.entry = entry};
        double before = entry->bytes, data_before = entry->data_bytes;
        entry->bytes = entry->data_bytes = 0;
        sb_size_walk(entry->path, measure_file, &measuring);
        doubted += is_doubted(entry) ? measuring.count : 0;
        if (sb_job_runs_as(&ledger->means, entry->user))
            entry->family->new_bytes += fmax(entry->data_bytes - data_before, 0);
        entry->is_newly_measured = entry->bytes != before;
        entry->changed_s = entry->is_newly_measured ? now_s : entry->changed_s;
        entry->due_s = now_s + 3 * (now_s - entry->changed_s);
        if (entry->bytes == 0)
            drop(ledger, entry);
    }
}

/* Only on a disk do the counters take back what was deleted. Elsewhere a job that removes its files
 * would match a neighbour that keeps the same ones. */
static void match(const struct sb_ledger *ledger, struct sb_ledger_family *family)
{
    if (family->new_bytes >= LEAST_MATCHED_BYTES) {
        bool matches =
            (family->counts_dirtying || !family->has_deletions) &&
            sb_job_means_match(&ledger->means, family->counts_dirtying, family->new_bytes);
        family->matches = matches                           ? family->matches + 1
                          : family->matches > LEAST_MATCHES ? LEAST_MATCHES
                                                            : 0;
    }
    family->is_matched =
        family->new_bytes >= LEAST_MATCHED_BYTES && family->matches >= LEAST_MATCHES;
    family->new_bytes = 0;
    family->has_deletions = false;
}

static bool is_among_foreign(const struct sb_ledger *ledger, const struct sb_ledger_entry *entry)
{
    const struct sb_ledger_family *family = entry->family;
    double since_s = entry->born_s - FOREIGN_WINDOWS * ledger->window_s;
    return family->foreign_count >= LEAST_FOREIGN && family->foreign_at_s > since_s &&
           family->vouched_at_s < since_s;
}

/* Returns false if it is another program's. Only a file that has outlasted a window speaks for
 * others, so a job that removes its files is not blamed for a neighbour's of the same family. */
static bool settle(const struct sb_ledger *ledger, struct sb_ledger_entry *entry, bool has_lasted)
{
    struct sb_ledger_family *family = entry->family;
    if (family->is_matched && entry->is_newly_measured && !entry->maker.owner)
        entry->maker.owner = SB_OWNER_JOB;
    enum sb_file_owner owner = entry->maker.owner;
    if (owner == SB_OWNER_OTHER && has_lasted) {
        family->foreign_count++;
        family->foreign_at_s = entry->born_s;
        return false;
    }
    if (entry->is_newly_measured && entry->breaks_at_birth == ledger->means.break_count)
        entry->is_beyond_means =
            entry->data_bytes > fmax(sb_job_means_total(&ledger->means, family->counts_dirtying) -
                                         entry->means_at_birth,
                                     0);
    entry->is_newly_measured = false;
    if (entry->vouches && has_lasted) {
        family->vouched_at_s = entry->born_s;
        family->needs_no_means = entry->is_beyond_means;
    }
    entry->is_claimed = owner == SB_OWNER_JOB;
    if (owner != SB_OWNER_UNKNOWN)
        return true;
    if (entry->bytes > 0 && !sb_job_runs_as(&ledger->means, entry->user))
        return false;
    entry->is_claimed = entry->born_s < family->vouched_at_s + ledger->window_s &&
                        (family->needs_no_means || !entry->is_beyond_means);
    return entry->is_claimed || !has_lasted ||
           !(entry->is_beyond_means || is_among_foreign(ledger, entry));
}

static void tally_family(const struct sb_ledger_family *family, struct sb_soak_reading *reading)
{
    for (int is_claimed = 0; is_claimed < 2; is_claimed++) {
        enum sb_soak_column column = is_claimed ? family->column : SB_SOAK_UNCLAIMED_BYTES;
        double bytes = family->bytes[is_claimed] + round(family->folded[is_claimed].bytes);
        reading->sample->values[column] += bytes;
        if (bytes > 0)
            sb_holders_add(reading->holders, column, is_claimed ? family->pid : 0,
                           family->name.text, bytes);
    }
}

/* A maker that one census lacks may be younger than it. Only the next shows that it is gone. */
static pid_t living_maker(const struct sb_census *census, struct sb_file_maker *maker)
{
    if (sb_census_contains(census, maker->pid))
        return maker->pid;
    bool is_gone = maker->was_missed;
    maker->was_missed = true;
    return is_gone && sb_census_contains(census, maker->ancestor) ? maker->ancestor : 0;
}

void sb_ledger_tally(struct sb_ledger *ledger, struct sb_soak_reading *reading)
{
    double now_s = sb_clock_now_s();
    struct sb_ledger_family *family, *next_family;
    struct sb_ledger_entry *entry, *next;
    ledger->is_in_doubt = false;
    HASH_ITER (hh, ledger->families, family, next_family) {
        family->bytes[false] = family->bytes[true] = 0;
        family->vouched_at_s = -INFINITY;
        match(ledger, family);
        family->pid = sb_census_contains(reading->census, family->pid) ? family->pid : 0;
    }
    HASH_ITER (hh, ledger->entries, entry, next) {
        bool has_lasted = now_s - entry->born_s >= ledger->window_s;
        family = entry->family;
        if (!settle(ledger, entry, has_lasted)) {
            drop(ledger, entry);
            continue;
        }
        if (entry->maker.owner == SB_OWNER_UNKNOWN && !entry->is_beyond_means &&
            now_s - entry->born_s < DOUBT_WINDOWS * ledger->window_s)
            ledger->is_in_doubt = true;
        if (entry->is_claimed || has_lasted)
            family->bytes[entry->is_claimed] += fmax(entry->bytes, entry->reserved_bytes);
        if (!family->pid && entry->maker.pid)
            family->pid = living_maker(reading->census, &entry->maker);
    }
    HASH_ITER (hh, ledger->families, family, next_family) {
        tally_family(family, reading);
        if (!family->entry_count && !is_folded(family) &&
            now_s > family->foreign_at_s + FOREIGN_WINDOWS * ledger->window_s)
            drop_family(ledger, family);
    }
}

void sb_ledger_release(struct sb_ledger *ledger)
{
    sb_folder_events_release(&ledger->events);
    sb_temp_places_release(&ledger->places);
    *ledger = (struct sb_ledger){0};
}
