#include "publish/open.h"

#include <string.h>

#include "archive/signature.h"
#include "base/signals.h"

static bool open_path(struct sb_opened *opened, const char *path,
                      const struct sb_open_settings *settings, struct sb_error *error)
{
    bool ok = sb_archive_locate(&opened->archive, path, error);
    if (ok && settings->keeps_records)
        sb_archive_keep_records(&opened->archive);
    ok = ok && sb_archive_verify(&opened->archive, &opened->verification, error);
    opened->name = opened->archive.path;
    return ok;
}

/* The user knows the URL, and the folder will be gone. */
static void name_url_in_error(const char *folder, const char *url, struct sb_error *error)
{
    struct sb_error cause = *error;
    const char *at = folder ? strstr(cause.message, folder) : NULL;
    if (at)
        sb_error_set(error, cause.kind, "%.*s%s%s", (int)(at - cause.message), cause.message, url,
                     at + strlen(folder));
}

static bool open_url(struct sb_opened *opened, const char *url,
                     const struct sb_open_settings *settings, struct sb_error *error)
{
    struct sb_server server;
    sb_signals_catch();
    bool ok =
        sb_server_open(&server, url, SB_ARCHIVE_TOKEN_VARIABLE, &settings->network, error) &&
        sb_download_archive(&opened->download, &server, settings->max_download_bytes, error) &&
        open_path(opened, opened->download.folder, settings, error);
    if (ok)
        opened->name = sb_arena_strdup(&opened->archive.arena, server.url.text);
    else
        name_url_in_error(opened->archive.path, server.url.text, error);
    sb_server_release(&server);
    if (ok && opened->verification.integrity == SB_INTEGRITY_UNFINISHED) {
        sb_problems_release(&opened->verification.problems);
        sb_problems_add(&opened->verification.problems,
                        "there is no " SB_SEAL_FILE ": the upload is still going, or was cut short "
                        "and can be finished by publishing again");
    }
    return ok && sb_signals_may_go_on(error);
}

bool sb_open_archive(struct sb_opened *opened, const char *path_or_url,
                     const struct sb_open_settings *settings, struct sb_error *error)
{
    struct sb_public_key key;
    *opened = (struct sb_opened){0};
    if (settings->key && !sb_public_key_read(&key, settings->key, error))
        return SB_FAIL_WITHIN(error, "--key");
    bool ok = sb_url_has_scheme(path_or_url) ? open_url(opened, path_or_url, settings, error)
                                             : open_path(opened, path_or_url, settings, error);
    return ok && (!settings->key ||
                  sb_archive_check_signature(&opened->archive, &key, &opened->verification, error));
}

bool sb_open_verified(struct sb_opened *opened, const char *path_or_url,
                      const struct sb_open_settings *settings, struct sb_error *error)
{
    const struct sb_verification *verification = &opened->verification;
    return sb_open_archive(opened, path_or_url, settings, error) &&
           (verification->integrity == SB_INTEGRITY_VERIFIED ||
            SB_FAIL(error, SB_ERROR_EVIDENCE, "%s is %s: %s", opened->name,
                    sb_integrity_names[verification->integrity],
                    verification->problems.messages.items[0]));
}

bool sb_open_evidence(struct sb_opened *opened, struct sb_evidence *evidence,
                      const char *path_or_url, const struct sb_open_settings *settings,
                      struct sb_error *error)
{
    *evidence = (struct sb_evidence){0};
    return sb_open_verified(opened, path_or_url, settings, error) &&
           sb_evidence_read(evidence, opened->name, &opened->archive, &opened->verification.tally,
                            error);
}

void sb_opened_release(struct sb_opened *opened)
{
    sb_verification_release(&opened->verification);
    sb_archive_release(&opened->archive);
    sb_download_release(&opened->download);
}
