#include "fleet/result_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "archive/attempts.h"
#include "archive/case_files.h"
#include "archive/preflight.h"
#include "archive/record.h"
#include "base/sha256.h"
#include "base/units.h"

enum {
    CHUNK_BYTES = 16 << 10,
    ENTRY_BYTES = 16 << 10, /* the room that file systems set aside for each inode */
    CHECK_EVERY_BYTES = 1 << 20,
    LARGEST_DOCUMENT = 64 << 20, /* since it is read into memory */
};

char *sb_result_transfer_folder(const char *root, const struct sb_host *host,
                                const struct sb_entry *entry, struct sb_arena *arena)
{
    return entry ? sb_case_folder(root, entry, arena) : sb_inventory_folder(root, host, arena);
}

/* Hashes of the files that no record lists. */
static bool add_fingerprint(const char *folder, uint64_t ordinal, struct sb_text *text,
                            struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_sha256 digest;
    struct stat status;
    cJSON *files = sb_json_array();
    const char *name = ordinal ? SB_RECORD_FILE : SB_INVENTORY_FILE;
    const char *document = sb_path_join(folder, name, &arena);
    const char *unlisted = ordinal ? sb_path_join(folder, SB_ATTEMPTS_FOLDER, &arena) : folder;
    bool ok = lstat(document, &status) == 0 && status.st_size <= LARGEST_DOCUMENT
                  ? sb_sha256_file(document, &digest, error) &&
                        (!sb_path_exists(unlisted) || sb_case_files_list(unlisted, files, error))
                  : SB_FAIL(error, SB_ERROR_EVIDENCE,
                            "%s is missing, or larger than the limit of 64 MiB", name);
    if (ok) {
        struct sb_text list = {0};
        sb_text_puts(text, digest.hex);
        sb_json_print_compact(files, &list);
        /* A frame has room for a short list only. */
        bool is_long = list.length > CHUNK_BYTES;
        ok = !is_long || sb_sha256_bytes(list.data, list.length, &digest, error);
        sb_text_puts(text, is_long ? digest.hex : list.data);
        sb_text_release(&list);
    }
    cJSON_Delete(files);
    sb_arena_release(&arena);
    return ok;
}

struct sending {
    sb_frame_sender *send;
    void *context;
};

static bool send_contents(const struct sending *sending, const char *path, struct sb_error *error)
{
    char chunk[CHUNK_BYTES];
    ssize_t got = -1;
    bool ok = true;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    while (fd >= 0 && ok && (got = read(fd, chunk, sizeof chunk)) > 0)
        ok = sending->send(sending->context,
                           &(struct sb_frame){SB_FRAME_DATA, 0, chunk, (size_t)got}, error);
    if (got < 0)
        ok = SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool send_entry(const struct sb_folder_entry *entry, void *context, struct sb_error *error)
{
    const struct sending *sending = context;
    mode_t mode = entry->status->st_mode;
    struct sb_frame frame = {S_ISDIR(mode) ? SB_FRAME_FOLDER : SB_FRAME_FILE, (mode & S_IXUSR) != 0,
                             entry->relative, strlen(entry->relative)};
    if (!S_ISDIR(mode) && !S_ISREG(mode))
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' is not a regular file", entry->path);
    return sending->send(sending->context, &frame, error) &&
           (S_ISDIR(mode) || send_contents(sending, entry->path, error));
}

bool sb_result_transfer_send(const char *folder, uint64_t ordinal, sb_frame_sender *send,
                             void *context, struct sb_error *error)
{
    struct sb_text print = {0};
    bool ok =
        add_fingerprint(folder, ordinal, &print, error) &&
        send(context, &(struct sb_frame){SB_FRAME_OPEN, ordinal, "", 0}, error) &&
        sb_folder_walk(folder, send_entry, &(struct sending){send, context}, error) &&
        send(context, &(struct sb_frame){SB_FRAME_CLOSE, ordinal, print.data, print.length}, error);
    sb_text_release(&print);
    return ok;
}

bool sb_result_transfer_open(struct sb_result_transfer *transfer, const char *folder,
                             uint64_t ordinal, struct sb_error *error)
{
    *transfer = (struct sb_result_transfer){.ordinal = ordinal};
    transfer->folder = sb_arena_strdup(&transfer->arena, folder);
    return sb_folder_remove(folder, error) && sb_folder_create(folder, error);
}

static bool close_file(struct sb_result_transfer *transfer, struct sb_error *error)
{
    bool ok = !transfer->file || close(transfer->file) == 0 ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write in '%s'", transfer->folder);
    transfer->file = 0;
    return ok;
}

static bool stays_inside(const struct sb_frame *frame)
{
    if (strlen(frame->bytes) != frame->size)
        return false;
    for (const char *part = frame->bytes;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") >= length)
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

/* No link is ever made in the folder, so a path of plain names cannot lead out of it. */
static bool create_entry(struct sb_result_transfer *transfer, const struct sb_frame *frame,
                         struct sb_error *error)
{
    struct sb_text path = {0};
    struct sb_excerpt name = sb_excerpt_bytes(frame->bytes, frame->size);
    if (!stays_inside(frame))
        return SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' is not a path inside its folder", name.text);
    sb_text_printf(&path, "%s/%s", transfer->folder, frame->bytes);
    int made =
        frame->kind == SB_FRAME_FOLDER
            ? mkdir(path.data, 0777)
            : open(path.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, frame->number ? 0777 : 0666);
    bool ok = made >= 0 || SB_FAIL_ERRNO(error, SB_ERROR_EVIDENCE, "cannot create '%s'", name.text);
    transfer->file = ok ? made : 0;
    sb_text_release(&path);
    return ok;
}

/* One host must not fill the disk that the others need. */
static bool take_room(struct sb_result_transfer *transfer, uint64_t bytes, struct sb_error *error)
{
    struct statvfs disk;
    transfer->bytes += bytes;
    if (transfer->bytes - transfer->checked_bytes < CHECK_EVERY_BYTES)
        return true;
    transfer->checked_bytes = transfer->bytes;
    return statvfs(transfer->folder, &disk) != 0 || !disk.f_blocks ||
           transfer->bytes <= disk.f_bavail * disk.f_frsize ||
           SB_FAIL(error, SB_ERROR_SYSTEM,
                   "after %s it would take more than half of the free space here",
                   sb_format_size(transfer->bytes).text);
}

static bool check_fingerprint(const struct sb_result_transfer *transfer,
                              const struct sb_frame *frame, struct sb_error *error)
{
    struct sb_text print = {0};
    bool ok = add_fingerprint(transfer->folder, transfer->ordinal, &print, error) &&
              (strcmp(sb_text_string(&print), frame->bytes) == 0 ||
               SB_FAIL(error, SB_ERROR_EVIDENCE, "its checksums do not match"));
    sb_text_release(&print);
    return ok;
}

bool sb_result_transfer_take(struct sb_result_transfer *transfer, const struct sb_frame *frame,
                             struct sb_error *error)
{
    if (frame->kind == SB_FRAME_DATA && transfer->file)
        return take_room(transfer, frame->size, error) &&
               (sb_file_write_all(transfer->file, frame->bytes, frame->size) ||
                SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write in '%s'", transfer->folder));
    if (!close_file(transfer, error))
        return false;
    if (frame->kind == SB_FRAME_FOLDER || frame->kind == SB_FRAME_FILE)
        return take_room(transfer, ENTRY_BYTES, error) && create_entry(transfer, frame, error);
    return frame->kind == SB_FRAME_CLOSE ? check_fingerprint(transfer, frame, error)
                                         : SB_FAIL(error, SB_ERROR_EVIDENCE, "it is not whole");
}

void sb_result_transfer_release(struct sb_result_transfer *transfer)
{
    struct sb_error unused;
    close_file(transfer, &unused);
    if (transfer->folder)
        sb_folder_remove(transfer->folder, &unused);
    sb_arena_release(&transfer->arena);
    *transfer = (struct sb_result_transfer){0};
}
