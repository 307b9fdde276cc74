#include "publish/download.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "archive/checksums.h"
#include "base/file.h"
#include "base/units.h"
#include "manifest/names.h"

struct fetcher {
    struct sb_server *server;
    const char *folder;
    uint64_t limit_bytes, used_bytes;
};

static bool make_folder(struct sb_download *download, struct sb_error *error)
{
    const char *parent = getenv("TMPDIR");
    char pattern[PATH_MAX];
    parent = parent && *parent ? parent : "/tmp";
    snprintf(pattern, sizeof pattern, "%s/simbench-XXXXXX", parent);
    if (!mkdtemp(pattern))
        return SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM,
                             "cannot create a folder in '%s' (TMPDIR) for the download", parent);
    snprintf(download->folder, sizeof download->folder, "%s", pattern);
    return true;
}

static bool receive(struct fetcher *fetcher, const char *name, FILE *file, struct sb_error *error)
{
    uint64_t left_bytes = fetcher->limit_bytes - fetcher->used_bytes;
    bool capped = strcmp(name, SB_SEAL_FILE) == 0 && left_bytes > SB_LARGEST_LIST_BYTES;
    struct sb_http_request request = {"GET", .file = file,
                                      .limit_bytes = capped ? SB_LARGEST_LIST_BYTES : left_bytes};
    if (sb_server_send(fetcher->server, name, &request, error)) {
        fetcher->used_bytes += (uint64_t)ftello(file);
        return true;
    }
    if (fetcher->server->reply.too_large && !capped)
        sb_error_set(error, SB_ERROR_SYSTEM, "%s is larger than the %s that --max-download allows",
                     fetcher->server->url.text, sb_format_size(fetcher->limit_bytes).text);
    return false;
}

/* The folder holds only folders and regular files of our own making, so a name that stays inside
 * cannot be led out of it. One that repeats another, or treats a file as a folder, is left out. */
static bool fetch(struct fetcher *fetcher, const char *name, struct sb_error *error)
{
    struct sb_arena arena = {0};
    const char *path = sb_path_join(fetcher->folder, name, &arena);
    FILE *file = sb_folder_create(sb_path_parent(path, &arena), error) ? fopen(path, "wxe") : NULL;
    bool ok;
    if (file) {
        bool received = receive(fetcher, name, file, error);
        ok = received || sb_server_lacks_it(fetcher->server);
        if (fclose(file) != 0 && received)
            ok = SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", path);
        if (!received)
            unlink(path);
    } else {
        ok = errno == EEXIST || errno == ENOTDIR || errno == ENAMETOOLONG ||
             SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot write '%s'", path);
    }
    sb_arena_release(&arena);
    return ok;
}

static bool fetch_listed(struct fetcher *fetcher, struct sb_error *error)
{
    struct sb_checksums list = {0};
    struct sb_problems left_to_verify = {0};
    const char *seal_path = sb_path_join(fetcher->folder, SB_SEAL_FILE, &list.arena);
    bool ok = sb_file_read(seal_path, SIZE_MAX, &list.text, error);
    sb_checksums_parse(&list, &left_to_verify);
    for (size_t i = 0; ok && i < list.count; i++)
        ok = !sb_path_stays_inside(list.files[i].path) || fetch(fetcher, list.files[i].path, error);
    sb_problems_release(&left_to_verify);
    sb_checksums_release(&list);
    /* 403 is how S3 says "no such file" to those who may not list the bucket. */
    return ok && (fetch(fetcher, SB_SIGNATURE_FILE, error) || fetcher->server->reply.status == 403);
}

static bool fetch_archive(struct fetcher *fetcher, struct sb_error *error)
{
    if (!fetch(fetcher, SB_SEAL_FILE, error))
        return false;
    if (!sb_server_lacks_it(fetcher->server))
        return fetch_listed(fetcher, error);
    if (!fetch(fetcher, SB_CAMPAIGN_FILE, error))
        return false;
    return !sb_server_lacks_it(fetcher->server) ||
           SB_FAIL(error, SB_ERROR_INPUT,
                   "there is no archive at %s: the server has neither " SB_SEAL_FILE
                   " nor " SB_CAMPAIGN_FILE " there",
                   fetcher->server->url.text);
}

bool sb_download_archive(struct sb_download *download, struct sb_server *server,
                         uint64_t limit_bytes, struct sb_error *error)
{
    struct fetcher fetcher = {server, download->folder, .limit_bytes = limit_bytes};
    *download->folder = '\0';
    return make_folder(download, error) && fetch_archive(&fetcher, error);
}

void sb_download_release(struct sb_download *download)
{
    struct sb_error unused;
    if (*download->folder)
        sb_folder_remove(download->folder, &unused);
    *download->folder = '\0';
}
