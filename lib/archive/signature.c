#include "archive/signature.h"

#include <fcntl.h>
#include <unistd.h>

bool sb_archive_is_signed(const struct sb_archive *archive)
{
    struct sb_arena arena = {0};
    bool found = sb_path_exists(sb_path_join(archive->path, SB_SIGNATURE_FILE, &arena));
    sb_arena_release(&arena);
    return found;
}

static bool read_whole(struct sb_archive *archive, const char *name, size_t limit_bytes,
                       struct sb_text *text, struct sb_error *error)
{
    return sb_file_read(sb_path_join(archive->path, name, &archive->arena), limit_bytes, text,
                        error);
}

/* In place: a temporary file that a kill left behind would break the seal, while a signature that
 * was cut short is only not valid. */
static bool write_signature(const char *path, const unsigned char *signature,
                            struct sb_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok =
        (fd >= 0 && sb_file_write_all(fd, signature, SB_ED25519_SIGNATURE_BYTES) && !fsync(fd)) ||
        SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool sb_archive_sign(struct sb_archive *archive, const struct sb_private_key *key,
                     struct sb_error *error)
{
    const char *path = sb_path_join(archive->path, SB_SIGNATURE_FILE, &archive->arena);
    unsigned char signature[SB_ED25519_SIGNATURE_BYTES];
    struct sb_text seal = {0};
    bool ok = read_whole(archive, SB_SEAL_FILE, SIZE_MAX, &seal, error) &&
              sb_ed25519_sign(key, &seal, signature, error) && sb_folder_remove(path, error) &&
              write_signature(path, signature, error) && sb_file_sync(archive->path, error);
    sb_text_release(&seal);
    if (!ok)
        error->kind = SB_ERROR_SYSTEM;
    return ok || SB_FAIL_WITHIN(error, "the archive is sealed, but not signed");
}

bool sb_archive_check_signature(struct sb_archive *archive, const struct sb_public_key *key,
                                struct sb_verification *verification, struct sb_error *error)
{
    if (verification->integrity != SB_INTEGRITY_VERIFIED)
        return true;
    struct sb_text seal = {0}, signature = {0};
    struct stat status;
    bool found =
        lstat(sb_path_join(archive->path, SB_SIGNATURE_FILE, &archive->arena), &status) == 0;
    bool fits = found && S_ISREG(status.st_mode) && status.st_size == SB_ED25519_SIGNATURE_BYTES;
    bool ok = !fits || (read_whole(archive, SB_SEAL_FILE, SIZE_MAX, &seal, error) &&
                        read_whole(archive, SB_SIGNATURE_FILE, SB_ED25519_SIGNATURE_BYTES,
                                   &signature, error));
    if (!ok || !fits || !sb_ed25519_matches(key, &seal, &signature)) {
        verification->integrity = SB_INTEGRITY_UNTRUSTED;
        sb_problems_add(&verification->problems, SB_SIGNATURE_FILE ": %s",
                        !found  ? "is missing: the archive is not signed"
                        : !fits ? "is not the 64 bytes of an Ed25519 signature"
                                : "was made with another key, or for another " SB_SEAL_FILE);
    }
    sb_text_release(&seal);
    sb_text_release(&signature);
    return ok;
}
