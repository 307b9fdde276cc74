#include "archive/status.h"

#include <string.h>

const struct sb_status_info sb_statuses[SB_STATUS_COUNT] = {
    [SB_RECORDED] = {"RECORDED", SB_CLASS_RECORDED, true, false,
                     "The command exited 0 and its contract held. This does not say that any "
                     "published number was reproduced."},
    [SB_FAIL_COMMAND] = {"FAIL_COMMAND", SB_CLASS_FAILED, false, false,
                         "It could not start, exited with another status, died of a signal, or "
                         "left processes running."},
    [SB_FAIL_TIMEOUT] = {"FAIL_TIMEOUT", SB_CLASS_FAILED, false, false,
                         "It passed its time limit, and its whole process tree was ended."},
    [SB_FAIL_CONTRACT] = {"FAIL_CONTRACT", SB_CLASS_FAILED, false, false,
                          "An artifact or a metric broke its contract."},
    [SB_FAIL_THRESHOLD] = {"FAIL_THRESHOLD", SB_CLASS_FAILED, true, false,
                           "The contract held, but a metric is out of bounds."},
    [SB_FAIL_SOAK] = {"FAIL_SOAK", SB_CLASS_FAILED, false, false,
                      "A soak failed or was inconclusive; its soak.json says why."},
    [SB_FAIL_HEALTH] = {"FAIL_HEALTH", SB_CLASS_FAILED, true, false,
                        "A health check of its hardware failed before, during or after it."},
    [SB_FAIL_UNTESTED] = {"FAIL_UNTESTED", SB_CLASS_FAILED, false, false,
                          "The hardware is there, but a built-in workload could not test it."},
    [SB_FAIL_PREFLIGHT] = {"FAIL_PREFLIGHT", SB_CLASS_FAILED, false, true,
                           "The commit, cleanliness or hardware is not as expected, so no case of "
                           "the platform ran."},
    [SB_FAIL_TRANSPORT] = {"FAIL_TRANSPORT", SB_CLASS_FAILED, false, true,
                           "The host could not be reached, or its results did not arrive whole."},
    [SB_FAIL_GROUP] = {"FAIL_GROUP", SB_CLASS_FAILED, false, true,
                       "Another host that it needs was lost. This host is not to blame."},
    [SB_SKIP_UNSUPPORTED] = {"SKIP_UNSUPPORTED", SB_CLASS_SKIPPED, false, false,
                             "The manifest declares it unsupported, it is a GPU workload on "
                             "another backend, or there are too few hosts for its group."},
    [SB_SKIP_EXTERNAL_SETUP] = {"SKIP_EXTERNAL_SETUP", SB_CLASS_SKIPPED, false, false,
                                "The manifest declares that it needs setting up first."},
    [SB_SKIP_PRECONDITION] =
        {"SKIP_PRECONDITION", SB_CLASS_SKIPPED, false, false,
         "The host lacks what it requires, a case that it needs was not "
         "recorded, a built-in workload does not apply to it, or another host of "
         "its group could not do its part."},
    [SB_INTERRUPTED] = {"INTERRUPTED", SB_CLASS_STOPPED, false, true,
                        "The campaign was stopped during this case."},
    [SB_NOT_RUN] = {"NOT_RUN", SB_CLASS_STOPPED, false, true,
                    "The campaign was stopped before this case."},
};

bool sb_status_parse(const char *name, enum sb_status *status)
{
    for (int i = 0; name && i < SB_STATUS_COUNT; i++) {
        if (strcmp(name, sb_statuses[i].name) == 0) {
            *status = (enum sb_status)i;
            return true;
        }
    }
    return false;
}

const char *sb_campaign_status_name(enum sb_campaign_status status)
{
    static const char *const names[] = {"running", "passed", "failed", "interrupted"};
    return names[status];
}
