#include "publish/sigv4.h"

#include <openssl/hmac.h>
#include <string.h>

#include "base/sha256.h"
#include "publish/url.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

/* Each text is signed with the signature of the one before, and the first with `secret`. */
static const char *sign_in_turn(const char *secret, const char *const *texts, size_t count,
                                struct sb_arena *arena)
{
    unsigned char digests[2][SB_SHA256_HEX_LENGTH / 2];
    const unsigned char *key = (const unsigned char *)secret;
    size_t length = strlen(secret);
    for (size_t i = 0; i < count; i++, length = sizeof *digests)
        if (!(key = HMAC(EVP_sha256(), key, (int)length, (const unsigned char *)texts[i],
                         strlen(texts[i]), digests[i % 2], NULL)))
            return NULL;
    struct sb_text hex = {0};
    for (size_t i = 0; i < length; i++)
        sb_text_printf(&hex, "%02x", key[i]);
    return sb_text_finish(&hex, arena);
}

bool sb_sigv4_sign(const struct sb_sigv4_key *key, const struct sb_sigv4_request *request,
                   struct sb_strings *headers, struct sb_arena *arena)
{
    char moment[32];
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&request->time, &(struct tm){0}));
    const char *day = sb_arena_copy(arena, moment, strcspn(moment, "T"));
    const char *scope = sb_arena_printf(arena, "%s/%s/s3/aws4_request", day, key->region);
    const char *body_sha256 = request->body_sha256 ? request->body_sha256 : SHA256_OF_NOTHING;
    /* In the order of their names. */
    const char *const fields[][2] = {{"host", sb_url_host(request->url, arena)},
                                     {"x-amz-content-sha256", body_sha256},
                                     {"x-amz-date", moment},
                                     {"x-amz-security-token", key->session_token}};

    struct sb_text canonical = {0}, name_list = {0};
    sb_text_printf(&canonical, "%s\n%s\n\n", request->method, sb_url_path(request->url));
    for (size_t i = 0; i < SB_COUNT(fields) && fields[i][1]; i++) {
        sb_strings_add(headers, sb_arena_printf(arena, "%s: %s", fields[i][0], fields[i][1]),
                       arena);
        sb_text_printf(&canonical, "%s:%s\n", fields[i][0], fields[i][1]);
        sb_text_printf(&name_list, "%s%s", i ? ";" : "", fields[i][0]);
    }
    const char *names = sb_text_finish(&name_list, arena);
    sb_text_printf(&canonical, "\n%s\n%s", names, body_sha256);
    struct sb_sha256 digest;
    bool hashed = sb_sha256_bytes(canonical.data, canonical.length, &digest, &(struct sb_error){0});
    sb_text_release(&canonical);
    if (!hashed)
        return false;

    const char *const texts[] = {
        day, key->region, "s3", "aws4_request",
        sb_arena_printf(arena, ALGORITHM "\n%s\n%s\n%s", moment, scope, digest.hex)};
    const char *signature =
        sign_in_turn(sb_arena_printf(arena, "AWS4%s", key->secret), texts, SB_COUNT(texts), arena);
    if (signature)
        sb_strings_add(headers,
                       sb_arena_printf(arena,
                                       "Authorization: " ALGORITHM
                                       " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                                       key->id, scope, names, signature),
                       arena);
    return signature != NULL;
}
