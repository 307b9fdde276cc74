/* The rounds of each case that runs on groups of hosts, gathered and judged as one. */
#ifndef SB_REPORT_GROUP_CASES_H
#define SB_REPORT_GROUP_CASES_H

#include "report/report.h"

/* Fills the report's `group_cases`. With `latest`, its hosts lose the rounds that are outdated. */
void sb_report_judge_group_cases(struct sb_report *report);

/* Of a result that has partners. */
static inline bool sb_case_is_on_all_hosts(const struct sb_case_evidence *result)
{
    return !result->definition->group.size;
}

/* Whether what went wrong in the trial may be another host's fault, and so is left to the blame. */
bool sb_trouble_is_shared(const struct sb_case_evidence *result, const struct sb_repetition *trial);

/* The first trial of the group's members in which the case itself failed, or NULL. */
const struct sb_repetition *sb_group_failure(const struct sb_case_evidence *const *results);

#endif
