/* SHA256SUMS.sig: the 64 bytes of an Ed25519 signature of SHA256SUMS. */
#ifndef SB_ARCHIVE_SIGNATURE_H
#define SB_ARCHIVE_SIGNATURE_H

#include "archive/verify.h"
#include "base/ed25519.h"

bool sb_archive_is_signed(const struct sb_archive *archive);

/* Signs a sealed archive, in place of any earlier signature. */
bool sb_archive_sign(struct sb_archive *archive, const struct sb_private_key *key,
                     struct sb_error *error);

/* After sb_archive_verify: a verified archive that this key has not signed becomes untrusted. */
bool sb_archive_check_signature(struct sb_archive *archive, const struct sb_public_key *key,
                                struct sb_verification *verification, struct sb_error *error);

#endif
