#include "publish/webdav.h"

#include <string.h>

#include "publish/url.h"

enum {
    FOLDER_EXISTS = 405, /* also the answer of a server that does not allow MKCOL */
    PARENT_IS_MISSING = 409,
};

/* RFC 4918 asks for 409. nginx answers 500, and other servers 403 or 404. */
static bool may_lack_folder(long status)
{
    return status == PARENT_IS_MISSING || status == 500 || status == 403 || status == 404;
}

/* The folder is `url` up to and with the slash at `end`, which nginx insists on. */
static bool make_folder(struct sb_http *http, const char *url, const char *end,
                        struct sb_http_reply *reply, struct sb_error *error)
{
    struct sb_text folder = {0};
    sb_text_add(&folder, url, (size_t)(end + 1 - url));
    bool ok =
        sb_http_send(http, folder.data, &(struct sb_http_request){.method = "MKCOL"}, reply, error);
    sb_text_release(&folder);
    return ok;
}

/* Upward until a folder can be made or exists, and then down again. Another upload may be making
 * the same folders. */
static bool make_path(struct sb_http *http, const char *url, struct sb_http_reply *reply,
                      struct sb_error *error)
{
    const char *root = sb_url_path(url), *last = strrchr(root, '/'), *end = last;
    bool made = false;
    while (end != root && !(made = make_folder(http, url, end, reply, error)) &&
           reply->status == PARENT_IS_MISSING)
        end = memrchr(root, '/', (size_t)(end - root));
    if (end == last || end == root)
        return made;
    while (made || reply->status == FOLDER_EXISTS) {
        if (end == last)
            return true;
        end = strchr(end + 1, '/');
        made = make_folder(http, url, end, reply, error);
    }
    return false;
}

bool sb_webdav_make_folders(struct sb_http *http, const char *url, struct sb_http_reply *reply,
                            struct sb_error *error)
{
    struct sb_http_reply answer = {0};
    struct sb_error refusal = {0}, cause = *error;
    if (!may_lack_folder(reply->status))
        return false;
    if (make_path(http, url, &answer, &refusal))
        return true;
    if (refusal.kind == SB_ERROR_NONE || reply->status == 403)
        return false;
    reply->transient |= answer.transient;
    return SB_FAIL(error, cause.kind, "%s, and its folder, if missing, cannot be made (MKCOL: %s)",
                   cause.message, refusal.message);
}
