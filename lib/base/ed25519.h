/* Ed25519 signatures, through libcrypto. Keys are PEM files as `openssl genpkey` writes them. */
#ifndef SB_BASE_ED25519_H
#define SB_BASE_ED25519_H

#include "base/text.h"

enum {
    SB_ED25519_KEY_BYTES = 32,
    SB_ED25519_SIGNATURE_BYTES = 64,
};

struct sb_private_key {
    unsigned char bytes[SB_ED25519_KEY_BYTES];
};

struct sb_public_key {
    unsigned char bytes[SB_ED25519_KEY_BYTES];
};

/* Each reads the file once, so it may be a pipe. A key with a passphrase is refused: nothing ever
 * prompts. No error shows any of the file. */
bool sb_private_key_read(struct sb_private_key *key, const char *path, struct sb_error *error);
bool sb_public_key_read(struct sb_public_key *key, const char *path, struct sb_error *error);

bool sb_ed25519_sign(const struct sb_private_key *key, const struct sb_text *message,
                     unsigned char signature[SB_ED25519_SIGNATURE_BYTES], struct sb_error *error);

/* Whether `signature`, of any length, is that key's for the message. */
bool sb_ed25519_matches(const struct sb_public_key *key, const struct sb_text *message,
                        const struct sb_text *signature);

#endif
