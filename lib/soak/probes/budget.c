#include "soak/probes/budget.h"

#include <math.h>

#define MOST_RISE 1.25

bool sb_account_can_pay(struct sb_account *account, double work, double share, double *spare_s)
{
    double lacking_s = fmax(account->cost_per_work_s * work - account->credit_s, 0);
    double paid_s = fmin(lacking_s, share * *spare_s);
    account->credit_s += paid_s;
    *spare_s -= paid_s;
    return paid_s == lacking_s;
}

void sb_account_charge(struct sb_account *account, double work, double cost_s)
{
    account->credit_s -= cost_s;
    /* One reading that was held up must not be paid for twice, afterwards and in advance. */
    double before_s = account->cost_per_work_s > 0 ? account->cost_per_work_s : INFINITY;
    account->cost_per_work_s = fmin(cost_s / fmax(work, 1), MOST_RISE * before_s);
}
