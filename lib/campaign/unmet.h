/* The cases that others need, and of which a repetition has ended without being recorded. */
#ifndef SB_CAMPAIGN_UNMET_H
#define SB_CAMPAIGN_UNMET_H

#include "archive/archive.h"
#include "archive/status.h"

/* Those of the host that the archive's journal shows, as an object of statuses by id; or NULL after
 * an error. The caller deletes it. */
cJSON *sb_unmet_earlier(const struct sb_archive *archive, const struct sb_host *host,
                        struct sb_error *error);

/* Zero is empty. */
struct sb_unmet {
    struct sb_dictionary ids;
    enum sb_status *statuses; /* by the number of the id */
    struct sb_arena arena;
};

/* Takes in such an object, which may be NULL. */
void sb_unmet_add_earlier(struct sb_unmet *unmet, const cJSON *earlier);

/* Takes in how a repetition has ended. */
void sb_unmet_add(struct sb_unmet *unmet, const struct sb_entry *entry, enum sb_status status);

/* RECORDED, unless the case needs one of them. Then it gives its status, and adds the reason. */
enum sb_status sb_unmet_holds_back(const struct sb_unmet *unmet, const struct sb_entry *entry,
                                   struct sb_text *reason);

void sb_unmet_release(struct sb_unmet *unmet);

#endif
