/* A host's stored inventory, and whether it is what the campaign expects. */
#ifndef SB_ARCHIVE_PREFLIGHT_H
#define SB_ARCHIVE_PREFLIGHT_H

#include "archive/archive.h"
#include "archive/status.h"

#define SB_INVENTORY_FILE "inventory.json"

enum sb_preflight_state {
    SB_PREFLIGHT_PENDING, /* the campaign has not reached the host */
    SB_PREFLIGHT_PASSED,
    SB_PREFLIGHT_FAILED,
};

/* Zero is empty. */
struct sb_preflight {
    enum sb_preflight_state state;
    cJSON *inventory;      /* NULL while pending, and in an import */
    struct sb_text reason; /* of a failure */
    /* FAIL_TRANSPORT or FAIL_PREFLIGHT if a remote host did not get through its part; else
     * RECORDED. */
    enum sb_status setback;
    struct sb_text setback_reason;
};

/* Judges the host's inventory in the archive. Release the result either way. */
bool sb_preflight_read(struct sb_preflight *preflight, const struct sb_archive *archive,
                       const struct sb_host *host, struct sb_error *error);
void sb_preflight_release(struct sb_preflight *preflight);

/* Keeps a host's setback in the archive, as its transport.json, or for RECORDED removes that. */
bool sb_preflight_set_setback(const struct sb_archive *archive, const struct sb_host *host,
                              enum sb_status setback, const char *reason, struct sb_error *error);

/* The same test of any inventory of that host. Adds each shortfall to `reason`. */
bool sb_preflight_passes(const struct sb_archive *archive, const struct sb_host *host,
                         const cJSON *inventory, struct sb_text *reason);

/* Makes that test of a new inventory, and adds the verdict to it for later builds. */
bool sb_preflight_judge(const struct sb_archive *archive, const struct sb_host *host,
                        cJSON *inventory);

#endif
