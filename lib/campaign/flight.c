#include "campaign/flight.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "core/clock.h"
#include "host/sysfs.h"

enum {
    NOTE_BYTES = 4096,
    LONGEST_REASON = 500, /* escapes may make it six times as long */
};

cJSON *sb_boot_describe(void)
{
    struct sb_arena arena = {0};
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    cJSON *boot = sb_json_object();
    sb_json_add_string(boot, "host", name);
    sb_json_add_string(boot, "id", sb_sysfs_read(&arena, "/proc/sys/kernel/random/boot_id"));
    sb_json_add_string(boot, "at", sb_clock_format(sb_clock_booted_s()).text);
    sb_arena_release(&arena);
    return boot;
}

static const char *path_of(const struct sb_archive *archive, const struct sb_host *host,
                           struct sb_arena *arena)
{
    return sb_arena_printf(arena, "%s/%s/in-flight.json", archive->path, host->name);
}

static bool write_note(int fd, const cJSON *note)
{
    struct sb_text text = {0};
    sb_json_print_compact(note, &text);
    sb_text_printf(&text, "%*s", NOTE_BYTES, "");
    bool ok = lseek(fd, 0, SEEK_SET) == 0 && sb_file_write_all(fd, text.data, NOTE_BYTES);
    sb_text_release(&text);
    return ok;
}

bool sb_flight_begin(struct sb_flight *flight, const struct sb_archive *archive,
                     const struct sb_entry *entry, cJSON *outcome, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *path = path_of(archive, entry->host, &arena);
    bool is_first = !flight->fd;
    if (is_first) {
        flight->boot = sb_boot_describe();
        flight->fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    }
    cJSON *try = sb_json_add_object(outcome, "try");
    sb_json_add_string(try, "started_at", sb_clock_timestamp().text);
    sb_json_add_string(try, "controller_time", sb_archive_time(archive).text);
    sb_json_add_integer(try, "resumes", sb_archive_resumes(archive));
    sb_json_add(try, "boot", sb_json_copy(flight->boot));
    cJSON_Delete(flight->note);
    flight->note = sb_json_copy(try);
    sb_json_add_integer(flight->note, "ordinal", (int64_t)entry->ordinal);
    bool ok =
        ((flight->fd > 0 && write_note(flight->fd, flight->note) && fdatasync(flight->fd) == 0) ||
         SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", path)) &&
        (!is_first || sb_file_sync(sb_path_parent(path, &arena), error));
    sb_arena_release(&arena);
    return ok;
}

void sb_flight_end(const struct sb_flight *flight, enum sb_cause cause, const char *reason)
{
    struct sb_arena arena = {0};
    cJSON *note = sb_json_copy(flight->note);
    sb_cause_set(note, cause);
    sb_json_add_string(note, "ended_at", sb_clock_timestamp().text);
    if (reason)
        sb_json_add_string(note, "reason",
                           sb_arena_copy(&arena, reason, strnlen(reason, LONGEST_REASON)));
    write_note(flight->fd, note);
    cJSON_Delete(note);
    sb_arena_release(&arena);
}

void sb_flight_continue(const struct sb_flight *flight)
{
    write_note(flight->fd, flight->note);
}

void sb_flight_release(struct sb_flight *flight)
{
    if (flight->fd > 0)
        close(flight->fd);
    cJSON_Delete(flight->boot);
    cJSON_Delete(flight->note);
    *flight = (struct sb_flight){0};
}

/* One that is missing or torn was being written, so its command had not started. */
bool sb_flight_read(const struct sb_archive *archive, const struct sb_host *host, cJSON **note,
                    struct sb_error *error)
{
    struct sb_arena arena = {0};
    *note = sb_document_parse(path_of(archive, host, &arena), error);
    sb_arena_release(&arena);
    return *note || error->kind != SB_ERROR_SYSTEM;
}

bool sb_flight_remove(const struct sb_archive *archive, const struct sb_host *host,
                      struct sb_error *error)
{
    struct sb_arena arena = {0};
    bool ok = sb_folder_remove(path_of(archive, host, &arena), error);
    sb_arena_release(&arena);
    return ok;
}
