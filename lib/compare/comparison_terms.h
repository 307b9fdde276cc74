/* The terms under which two figures were measured: the machine, the GPU and the case's definition.
 * Every difference becomes a change of the comparison. One that bars a verdict is also added to the
 * text `bar`, as "what: before -> after". */
#ifndef SB_COMPARE_COMPARISON_TERMS_H
#define SB_COMPARE_COMPARISON_TERMS_H

#include "compare/comparison.h"
#include "contract/dictionary.h"

/* Set `comparison` and `platform`, and leave the rest zero. Release `seen`. */
struct sb_change_log {
    struct sb_comparison *comparison;
    const char *platform; /* that is being compared, or NULL */
    struct sb_dictionary seen;
    const char **latest; /* for each change, the last platform that had it */
};

/* Keeps copies of the texts. */
void sb_change_log_add(struct sb_change_log *log, const char *case_id, const char *what,
                       const char *before, const char *after);

/* Lives in the arena that it was read with. */
struct sb_case_terms {
    struct sb_term *items; /* sorted by name */
    size_t count;
    const char *invocation;  /* the command, its folder and its environment */
    bool is_command;         /* a user's, which may have used any GPU that it could see */
    const char *gpus_wanted; /* its own CUDA_VISIBLE_DEVICES, or NULL */
};

bool sb_case_terms_read(struct sb_case_terms *terms, const struct sb_case_evidence *result,
                        struct sb_arena *arena, struct sb_error *error);

/* The metric's `tolerance`, or NaN. */
double sb_case_terms_tolerance(const struct sb_case_terms *terms, const char *metric);

void sb_case_terms_compare(struct sb_change_log *log, const char *case_id,
                           const struct sb_case_terms terms[2], struct sb_text *bar);

/* Only what is not a GPU's goes to `bar`. */
void sb_machines_compare(struct sb_change_log *log, const struct sb_machine *a,
                         const struct sb_machine *b, struct sb_text *bar);

/* Adds to `bar` how the GPUs differ that these two figures ran on, or may have. */
void sb_devices_compare(const struct sb_machine *const machines[2],
                        const struct sb_case_terms terms[2], const struct sb_figure *a,
                        const struct sb_figure *b, struct sb_text *bar);

#endif
