/* The floors of platforms/, for the figures that they were set for. */
#ifndef SB_REPORT_FLOORS_H
#define SB_REPORT_FLOORS_H

#include "report/report.h"

/* Those of the models that were asked for so far. Zero is empty. */
struct sb_floors {
    cJSON *by_model;
};

/* Sets the group's floor, or NaN. Its texts go into the arena. */
void sb_floors_apply(struct sb_floors *floors, struct sb_peer_group *group, struct sb_arena *arena);
void sb_floors_release(struct sb_floors *floors);

#endif
