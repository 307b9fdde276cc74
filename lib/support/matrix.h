/* The support matrix: each case of a manifest on each platform, graded from an evidence list.
 * docs/matrix.md has the rules. */
#ifndef SB_SUPPORT_MATRIX_H
#define SB_SUPPORT_MATRIX_H

#include "support/list.h"

/* Rising from SB_GRADE_FAILING on, since a platform of many hosts gets the lowest of theirs. */
enum sb_grade {
    SB_GRADE_UNSUPPORTED,
    SB_GRADE_EXTERNAL_SETUP,
    SB_GRADE_FAILING,
    SB_GRADE_CONFIGURED,
    SB_GRADE_TESTED,
    SB_GRADE_BENCHMARKED,
    SB_GRADE_COUNT,
};

/* What one archive showed of one case on one host. */
struct sb_support_result {
    const struct sb_listed_archive *archive;
    const struct sb_listed_host *host;
    const struct sb_listed_case *listed;
    const char *historical; /* why it counts for nothing, or NULL */
};

struct sb_support_cell {
    const struct sb_platform *platform;
    const char *id;
    enum sb_grade grade;
    const char *scope;   /* of a benchmarked case; NULL if it states none */
    const char *grounds; /* "" where there is nothing to say */
};

/* Zero is empty. It points into the manifest and the list. */
struct sb_support {
    const struct sb_manifest *manifest;
    const struct sb_support_list *list;
    struct sb_support_cell *cells; /* in the manifest's order */
    size_t cell_count;
    struct sb_support_result *results; /* in the list's order */
    size_t result_count;
    struct sb_arena arena;
};

/* The list is settled. Release the matrix either way. */
bool sb_support_grade(struct sb_support *support, const struct sb_manifest *manifest,
                      const struct sb_support_list *list, struct sb_error *error);
void sb_support_release(struct sb_support *support);

/* Adds the page in Markdown. It depends on nothing but the manifest and the list. */
void sb_support_add_page(const struct sb_support *support, struct sb_text *out);

#endif
