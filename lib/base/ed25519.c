#include "base/ed25519.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/file.h"

enum {
    LARGEST_KEY_FILE_BYTES = 64 << 10,
};

struct key_kind {
    const char *name, *remedy;
    EVP_PKEY *(*parse)(BIO *source, EVP_PKEY **unused, pem_password_cb *ask, void *context);
    int (*extract)(const EVP_PKEY *key, unsigned char *bytes, size_t *length);
};

static int decline_passphrase(char *buffer, int size, int writing, void *asked)
{
    (void)buffer, (void)size, (void)writing;
    *(bool *)asked = true;
    return -1;
}

static bool read_key(const struct key_kind *kind, const char *path, unsigned char *bytes,
                     struct sb_error *error)
{
    struct sb_text pem = {0};
    size_t length = SB_ED25519_KEY_BYTES;
    bool encrypted = false;
    /* A secret of a CI system is easily passed in place of a file's name. */
    if (strstr(path, "-----BEGIN"))
        return SB_FAIL(error, SB_ERROR_INPUT, "give the name of the key's file, not its contents");
    bool ok = sb_file_read(path, LARGEST_KEY_FILE_BYTES, &pem, error);
    BIO *source = ok ? BIO_new_mem_buf(sb_text_string(&pem), (int)pem.length) : NULL;
    EVP_PKEY *key = source ? kind->parse(source, NULL, decline_passphrase, &encrypted) : NULL;
    if (ok && encrypted)
        ok = SB_FAIL(error, SB_ERROR_INPUT,
                     "'%s' needs a passphrase, and simbench never asks for one; give it "
                     "<(openssl pkey -in KEY.pem) instead",
                     path);
    else if (ok && (!key || EVP_PKEY_id(key) != EVP_PKEY_ED25519 ||
                    kind->extract(key, bytes, &length) != 1))
        ok = SB_FAIL(error, SB_ERROR_INPUT, "'%s' is not an Ed25519 %s key in PEM form; %s", path,
                     kind->name, kind->remedy);
    EVP_PKEY_free(key);
    BIO_free(source);
    if (pem.data)
        OPENSSL_cleanse(pem.data, pem.length);
    sb_text_release(&pem);
    return ok;
}

bool sb_private_key_read(struct sb_private_key *key, const char *path, struct sb_error *error)
{
    static const struct key_kind kind = {"private",
                                         "make one with: openssl genpkey -algorithm ed25519",
                                         PEM_read_bio_PrivateKey, EVP_PKEY_get_raw_private_key};
    return read_key(&kind, path, key->bytes, error);
}

bool sb_public_key_read(struct sb_public_key *key, const char *path, struct sb_error *error)
{
    static const struct key_kind kind = {"public", "get it with: openssl pkey -in KEY.pem -pubout",
                                         PEM_read_bio_PUBKEY, EVP_PKEY_get_raw_public_key};
    return read_key(&kind, path, key->bytes, error);
}

static const unsigned char *bytes_of(const struct sb_text *text)
{
    return (const unsigned char *)sb_text_string(text);
}

bool sb_ed25519_sign(const struct sb_private_key *key, const struct sb_text *message,
                     unsigned char signature[SB_ED25519_SIGNATURE_BYTES], struct sb_error *error)
{
    size_t length = SB_ED25519_SIGNATURE_BYTES;
    EVP_PKEY *signer =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, key->bytes, sizeof key->bytes);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = signer && context && EVP_DigestSignInit(context, NULL, NULL, NULL, signer) == 1 &&
              EVP_DigestSign(context, signature, &length, bytes_of(message), message->length) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(signer);
    return ok || SB_FAIL(error, SB_ERROR_SYSTEM, "libcrypto cannot sign with Ed25519");
}

bool sb_ed25519_matches(const struct sb_public_key *key, const struct sb_text *message,
                        const struct sb_text *signature)
{
    EVP_PKEY *signer =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->bytes, sizeof key->bytes);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool matches = signer && context &&
                   EVP_DigestVerifyInit(context, NULL, NULL, NULL, signer) == 1 &&
                   EVP_DigestVerify(context, bytes_of(signature), signature->length,
                                    bytes_of(message), message->length) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(signer);
    return matches;
}
