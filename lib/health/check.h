/* What a row of checks.c is, and what its judges share. */
#ifndef SB_HEALTH_CHECK_H
#define SB_HEALTH_CHECK_H

#include "health/health.h"

/* One check of one part. Its finding is unknown until the judge says otherwise. */
struct sb_exam {
    struct sb_health *health;
    const struct sb_health_check *check;
    const struct sb_part *part;
    struct sb_health_finding *finding;
};

/* When a counter of errors fails. It counts from the boot, or from the loading of its driver. */
enum sb_counter_rule {
    SB_FAILS_IF_ANY,
    SB_FAILS_IF_NEW,      /* during the work that is watched */
    SB_FAILS_IF_FREQUENT, /* during that work, or over the whole time since the boot */
};

struct sb_health_check {
    const char *name;
    unsigned kinds; /* of parts */
    void (*judge)(struct sb_exam *exam);
    const char *action;

    /* For the judges that several rows share: */
    const char *trouble; /* what a yes means, or what is counted */
    enum sb_gpu_reading reading;
    uint64_t throttle; /* reasons for the clocks */
    const char *file, *key;
    enum sb_counter_rule rule;
    double warns_above, most_a_minute;
    unsigned bits; /* of a counter that stops when it is full; else 0 */
};

/* Ends with a NULL name. */
extern const struct sb_health_check sb_health_checks[];

void sb_exam_find(struct sb_exam *exam, enum sb_health_status status, const char *format, ...)
    SB_PRINTF(3, 4);

/* Fills in the health's parts, from its survey, its log and sysfs. */
void sb_health_list_parts(struct sb_health *health);

/* In gpu_checks.c: */
void sb_judge_driver(struct sb_exam *exam);
void sb_judge_presence(struct sb_exam *exam);
void sb_judge_visible(struct sb_exam *exam);
void sb_judge_given(struct sb_exam *exam);
void sb_judge_flag(struct sb_exam *exam);
void sb_judge_throttle(struct sb_exam *exam);
void sb_judge_ecc_mode(struct sb_exam *exam);
void sb_judge_recovery(struct sb_exam *exam);
void sb_judge_memory_temperature(struct sb_exam *exam);
void sb_judge_xids(struct sb_exam *exam);

/* In link_checks.c: */
void sb_judge_pcie_width(struct sb_exam *exam);
void sb_judge_pcie_speed(struct sb_exam *exam);
void sb_judge_pcie_uplink(struct sb_exam *exam);
void sb_judge_nvlinks(struct sb_exam *exam);
void sb_judge_fabric(struct sb_exam *exam);
void sb_judge_port_state(struct sb_exam *exam);
void sb_judge_port_rate(struct sb_exam *exam);

/* In host_checks.c: */
void sb_judge_counter(struct sb_exam *exam);
void sb_judge_expected(struct sb_exam *exam);

#endif
