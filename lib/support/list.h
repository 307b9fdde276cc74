/* The evidence list: what verified archives showed of each case, without their output or figures.
 * It is small enough to check in, and results-schema/evidence.schema.json describes it. */
#ifndef SB_SUPPORT_LIST_H
#define SB_SUPPORT_LIST_H

#include "evidence/evidence.h"

enum {
    SB_SUPPORT_LIST_VERSION = 1,
    SB_SUPPORT_LIST_MAX_BYTES = 64 << 20,
};

/* All the repetitions of one case. */
struct sb_listed_case {
    const char *id, *definition_sha256;
    const char *status_name;
    enum sb_status status; /* the worst */
    int64_t repetitions;
    bool metrics;
    const char *scope; /* NULL if the case states none */
};

struct sb_listed_host {
    const char *name;
    const char *commit, *hardware; /* NULL if unknown */
    bool clean;
    const cJSON *cases_node;
    struct sb_listed_case *cases;
    size_t case_count;
};

struct sb_listed_archive {
    const cJSON *node;
    size_t arrival; /* how many were read or added before it */
    const char *run_id, *seal_sha256;
    int64_t archive_version;
    const char *started_at, *finished_at; /* in a form that sorts */
    const char *simbench_commit;          /* as sb_commit has it; NULL if unknown */
    const cJSON *hosts_node;
    struct sb_listed_host *hosts;
    size_t host_count;
};

/* Zero is empty. */
struct sb_support_list {
    const char *commit; /* in lower case; NULL if none is named */
    bool pins_simbench; /* simbench itself must have been built from that commit */
    struct sb_listed_archive *archives;
    size_t count;
    const cJSON *root; /* of the file, or NULL */
    cJSON *added;
    struct sb_faults faults;
    struct sb_arena arena;
};

/* Into an empty list. Release it either way. */
bool sb_support_list_read(struct sb_support_list *list, const char *path, struct sb_error *error);

bool sb_support_list_add(struct sb_support_list *list, const struct sb_evidence *evidence,
                         struct sb_error *error);

/* Call after the last addition. Sorts the archives by their start, and of those with the same seal
 * keeps the one that was added last. */
void sb_support_list_settle(struct sb_support_list *list);

/* Names the commit, which may be abbreviated. It becomes whole if the evidence has it, and it is an
 * error if it fits two. */
bool sb_support_list_pin(struct sb_support_list *list, const char *commit, struct sb_error *error);

/* The commit must be whole. */
bool sb_support_list_write(const struct sb_support_list *list, const char *path,
                           struct sb_error *error);
void sb_support_list_release(struct sb_support_list *list);

#endif
