/* Shares processor time among probes, so that costly ones run as often as the time allows. */
#ifndef SB_SOAK_PROBES_BUDGET_H
#define SB_SOAK_PROBES_BUDGET_H

#include <stdbool.h>

/* Zero is a probe that has not run, and is taken to be free. */
struct sb_account {
    double credit_s;
    double cost_per_work_s;
};

/* Pays at most `share` of `*spare_s` into the account, and returns whether that covers a run on
 * `work`, any measure that the cost follows. Time is saved up first, never borrowed. */
bool sb_account_can_pay(struct sb_account *account, double work, double share, double *spare_s);

void sb_account_charge(struct sb_account *account, double work, double cost_s);

#endif
