#include "base/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arena.h"

static void *resize(void *memory, size_t size, const char *file, int line)
{
    (void)file, (void)line;
    return sb_memory_resize(memory, 1, size);
}

static void *allocate(size_t size, const char *file, int line)
{
    return resize(NULL, size, file, line);
}

/* libcrypto may crash after an allocation that fails, so none of its own does. */
__attribute__((constructor)) static void install_allocator(void)
{
    CRYPTO_set_mem_functions(allocate, resize, NULL);
}

static void spell(const unsigned char *bytes, struct sb_sha256 *digest)
{
    for (size_t i = 0; i < SB_SHA256_HEX_LENGTH; i++)
        digest->hex[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 ? 0 : 4)) & 0xf];
    digest->hex[SB_SHA256_HEX_LENGTH] = '\0';
}

bool sb_sha256_bytes(const void *data, size_t length, struct sb_sha256 *digest,
                     struct sb_error *error)
{
    unsigned char bytes[SB_SHA256_HEX_LENGTH / 2];
    if (!EVP_Digest(data, length, bytes, NULL, EVP_sha256(), NULL))
        return SB_FAIL(error, SB_ERROR_SYSTEM, "libcrypto cannot compute SHA-256");
    spell(bytes, digest);
    return true;
}

static bool hash_contents(int fd, const char *path, struct sb_sha256 *digest,
                          struct sb_error *error)
{
    unsigned char chunk[65536], bytes[SB_SHA256_HEX_LENGTH / 2];
    ssize_t got = 0;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL);
    while (ok && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0)
        ok = EVP_DigestUpdate(context, chunk, (size_t)got);
    if (got < 0)
        ok = SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", path);
    else if (!ok || !EVP_DigestFinal_ex(context, bytes, NULL))
        ok = SB_FAIL(error, SB_ERROR_SYSTEM, "libcrypto cannot compute SHA-256");
    EVP_MD_CTX_free(context);
    if (ok)
        spell(bytes, digest);
    return ok;
}

bool sb_sha256_file(const char *path, struct sb_sha256 *digest, struct sb_error *error)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", path);
    bool ok = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                  ? hash_contents(fd, path, digest, error)
                  : SB_FAIL(error, SB_ERROR_SYSTEM, "'%s' is not a regular file", path);
    close(fd);
    return ok;
}
