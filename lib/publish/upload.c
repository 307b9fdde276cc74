#include "publish/upload.h"

#include <string.h>

#include "archive/checksums.h"
#include "archive/signature.h"
#include "base/sha256.h"

enum {
    LONGEST_S3_KEY_BYTES = 1024,
};

enum holding {
    HOLDS_NOTHING,
    HOLDS_SAME,
    HOLDS_OTHER,
    HOLDS_UNKNOWN, /* the server does not let us read it */
};

struct uploader {
    const struct sb_archive *archive;
    struct sb_server *server;
    struct sb_upload_result *result;
    struct sb_checksums list;
    struct sb_sha256 seal;
    struct sb_arena arena;
};

static const char *local_path(struct uploader *uploader, const char *name)
{
    return sb_path_join(uploader->archive->path, name, &uploader->arena);
}

static bool read_list(struct uploader *uploader, struct sb_error *error)
{
    const char *path = local_path(uploader, SB_SEAL_FILE);
    struct sb_problems none = {0};
    bool ok = sb_sha256_file(path, &uploader->seal, error) &&
              sb_file_read(path, SIZE_MAX, &uploader->list.text, error);
    sb_checksums_parse(&uploader->list, &none);
    sb_problems_release(&none);
    return ok && (sb_checksums_find(&uploader->list, SB_CAMPAIGN_FILE) ||
                  SB_FAIL(error, SB_ERROR_EVIDENCE, "the archive changed after it was verified"));
}

static bool check_keys(const struct uploader *uploader, struct sb_error *error)
{
    const struct sb_url *url = &uploader->server->url;
    for (size_t i = 0; url->bucket && i < uploader->list.count; i++) {
        const char *name = uploader->list.files[i].path;
        size_t length = strlen(name);
        if (!sb_utf8_is_valid(name, length) || strlen(url->prefix) + length > LONGEST_S3_KEY_BYTES)
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "S3 cannot store '%s': a key is UTF-8, and at most %d bytes long",
                           sb_excerpt(name).text, LONGEST_S3_KEY_BYTES);
    }
    return true;
}

/* Whether the server does not let us make such a request as the latest. */
static bool is_barred(const struct sb_server *server)
{
    long status = server->reply.status;
    return status == 403 || status == 405 || status == 501;
}

/* Compares the server's file, which it leaves in `theirs`, with ours. */
static bool look(struct uploader *uploader, const char *name, struct sb_text *theirs,
                 enum holding *holding, struct sb_error *error)
{
    struct sb_server *server = uploader->server;
    if (!sb_server_read(server, name, theirs, error)) {
        *holding = sb_server_lacks_it(server) ? HOLDS_NOTHING : HOLDS_UNKNOWN;
        return *holding == HOLDS_NOTHING || is_barred(server);
    }
    struct sb_text ours = {0};
    bool ok = sb_file_read(local_path(uploader, name), SIZE_MAX, &ours, error);
    bool same = ours.length == theirs->length &&
                memcmp(sb_text_string(&ours), sb_text_string(theirs), ours.length) == 0;
    *holding = same ? HOLDS_SAME : HOLDS_OTHER;
    sb_text_release(&ours);
    return ok;
}

static bool remove_file(struct sb_server *server, const char *name, struct sb_error *error)
{
    return sb_server_send(server, name, &(struct sb_http_request){.method = "DELETE"}, error) ||
           sb_server_lacks_it(server);
}

/* The seal goes first, so that nobody takes the mixture for an archive. */
static bool remove_other(struct uploader *uploader, struct sb_checksums *theirs,
                         struct sb_error *error)
{
    struct sb_problems ignored = {0};
    sb_checksums_parse(theirs, &ignored);
    sb_problems_release(&ignored);
    bool ok = remove_file(uploader->server, SB_SEAL_FILE, error) &&
              remove_file(uploader->server, SB_SIGNATURE_FILE, error);
    for (size_t i = 0; ok && i < theirs->count; i++) {
        const char *name = theirs->files[i].path;
        if (sb_path_stays_inside(name) && !sb_checksums_find(&uploader->list, name))
            ok = remove_file(uploader->server, name, error);
    }
    return ok;
}

static bool refuse_occupied(const struct uploader *uploader, struct sb_error *error)
{
    return SB_FAIL(error, SB_ERROR_INPUT,
                   "%s already holds another archive, or the start of one; give this one a URL of "
                   "its own, or add --replace",
                   uploader->server->url.text);
}

static bool make_room(struct uploader *uploader, bool replace, enum holding *holding,
                      struct sb_error *error)
{
    struct sb_checksums theirs = {0};
    bool ok = look(uploader, SB_SEAL_FILE, &theirs.text, holding, error);
    /* Where no seal shows, there may be a hidden one, or the signature that goes before it. */
    bool unseen = ok && (*holding == HOLDS_NOTHING || *holding == HOLDS_UNKNOWN);
    if (ok && replace && *holding != HOLDS_SAME)
        ok = remove_other(uploader, &theirs, error) || (unseen && is_barred(uploader->server));
    else if (unseen)
        ok = look(uploader, SB_CAMPAIGN_FILE, &theirs.text, holding, error);
    sb_checksums_release(&theirs);
    return ok && (replace || *holding != HOLDS_OTHER || refuse_occupied(uploader, error));
}

/* Hashed again afterwards: a file that changed since it was verified must not get a seal. */
static bool put(struct uploader *uploader, const char *name, const char *hex, const char *header,
                struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_sha256 now;
    const char *path = sb_path_join(uploader->archive->path, name, &arena);
    struct sb_http_request request = {"PUT", header, fopen(path, "re"), .body_sha256 = hex,
                                      .needs_folder = true};
    bool ok = (request.body || SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read '%s'", path)) &&
              sb_server_send(uploader->server, name, &request, error) &&
              sb_sha256_file(path, &now, error) &&
              (strcmp(now.hex, hex) == 0 ||
               SB_FAIL(error, SB_ERROR_EVIDENCE, "'%s' changed after it was verified", path));
    if (request.body) {
        uploader->result->file_count++;
        uploader->result->bytes += (uint64_t)ftello(request.body);
        fclose(request.body);
    }
    sb_arena_release(&arena);
    return ok;
}

/* A claim that was stored, but whose answer was lost, is refused when it is repeated. */
static bool check_own_claim(struct uploader *uploader, struct sb_error *error)
{
    struct sb_text theirs = {0};
    enum holding holding;
    bool ok = look(uploader, SB_CAMPAIGN_FILE, &theirs, &holding, error);
    sb_text_release(&theirs);
    return ok && (holding == HOLDS_SAME || refuse_occupied(uploader, error));
}

/* Where we could not look, the server is asked to refuse the claim if the folder is taken. */
static bool put_listed(struct uploader *uploader, bool only_if_new, struct sb_error *error)
{
    const struct sb_checksums *list = &uploader->list;
    const struct sb_checksum *claim = sb_checksums_find(list, SB_CAMPAIGN_FILE);
    if (!put(uploader, claim->path, claim->hex, only_if_new ? "If-None-Match: *" : NULL, error) &&
        (uploader->server->reply.status != 412 || !check_own_claim(uploader, error)))
        return false;
    for (const struct sb_checksum *file = list->files; file < list->files + list->count; file++)
        if (file != claim && !put(uploader, file->path, file->hex, NULL, error))
            return false;
    return true;
}

static bool put_seal(struct uploader *uploader, struct sb_error *error)
{
    struct sb_sha256 signature;
    if (sb_archive_is_signed(uploader->archive) &&
        (!sb_sha256_file(local_path(uploader, SB_SIGNATURE_FILE), &signature, error) ||
         !put(uploader, SB_SIGNATURE_FILE, signature.hex, NULL, error)))
        return false;
    return put(uploader, SB_SEAL_FILE, uploader->seal.hex, NULL, error);
}

static bool confirm(struct uploader *uploader, struct sb_error *error)
{
    struct sb_text theirs = {0};
    enum holding holding;
    bool ok = look(uploader, SB_SEAL_FILE, &theirs, &holding, error);
    sb_text_release(&theirs);
    uploader->result->confirmed = holding == HOLDS_SAME;
    return ok && (holding == HOLDS_SAME || holding == HOLDS_UNKNOWN ||
                  SB_FAIL(error, SB_ERROR_SYSTEM,
                          "the server accepted every file, but %s/" SB_SEAL_FILE " is %s",
                          uploader->server->url.text,
                          holding == HOLDS_NOTHING ? "not there" : "not the one that was sent"));
}

bool sb_upload_archive(const struct sb_archive *archive, struct sb_server *server, bool replace,
                       struct sb_upload_result *result, struct sb_error *error)
{
    struct uploader uploader = {.archive = archive, .server = server, .result = result};
    enum holding holding;
    *result = (struct sb_upload_result){0};
    bool ok = read_list(&uploader, error) && check_keys(&uploader, error) &&
              make_room(&uploader, replace, &holding, error) &&
              put_listed(&uploader, holding == HOLDS_UNKNOWN && !replace, error) &&
              put_seal(&uploader, error) && confirm(&uploader, error);
    sb_checksums_release(&uploader.list);
    sb_arena_release(&uploader.arena);
    return ok;
}
