/* What a campaign was asked to do, and its form in campaign.json. */
#ifndef SB_ARCHIVE_REQUEST_H
#define SB_ARCHIVE_REQUEST_H

#include "manifest/plan.h"

struct sb_request {
    const char *run_id;
    struct sb_selection selection;
    const char *expected_commit; /* or NULL */
    bool require_clean;
    bool is_imported;        /* nothing ran, and nothing is known of the host */
    struct sb_strings notes; /* KEY=VALUE, each key once */
};

/* The campaign.json of a campaign that starts now. */
cJSON *sb_request_write(const struct sb_request *request);

/* Reads all but the notes back; the request points into `campaign`. Keys that it does not know are
 * left alone, since a later release may add some. */
bool sb_request_read(struct sb_request *request, const cJSON *campaign, struct sb_arena *arena,
                     struct sb_error *error);

/* Whether that campaign was run by this version and commit of simbench. */
bool sb_request_is_from_this_build(const cJSON *campaign);

/* Whether it leaves out platforms, suites or cases of its profile. */
bool sb_selection_is_filtered(const struct sb_selection *selection);

/* Adds the options that make this selection. */
void sb_selection_describe(const struct sb_selection *selection, struct sb_text *text);

#endif
