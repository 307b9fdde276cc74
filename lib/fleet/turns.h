/* Whose turn it is: hosts start in the plan's order, but never while another on their machine runs,
 * unless they have a case to run jointly. */
#ifndef SB_FLEET_TURNS_H
#define SB_FLEET_TURNS_H

#include "manifest/plan.h"

/* Zero is empty. Hosts are indices into the plan's slices. */
struct sb_turns {
    struct sb_host_turn *items;
    size_t count, first_ready;
    struct sb_arena arena;
};

/* `at_work` says of each host whether it may be running already; it then leads on its machine. */
void sb_turns_init(struct sb_turns *turns, const struct sb_plan *plan, const bool *at_work);

/* False if no host may start now. `busy_with` is a host that was abandoned on the same machine and
 * may still be running, or NULL. */
bool sb_turns_take(struct sb_turns *turns, size_t *host, const struct sb_host **busy_with);

/* `busy_with` is what the next host on that machine is to be told. */
void sb_turns_finish(struct sb_turns *turns, size_t host, const struct sb_host *busy_with);

void sb_turns_release(struct sb_turns *turns);

#endif
