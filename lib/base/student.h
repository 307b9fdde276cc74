/* Student's t distribution, for any real number of degrees of freedom from 1 up. */
#ifndef SB_BASE_STUDENT_H
#define SB_BASE_STUDENT_H

/* The chance of a value above `t`, which is not negative. */
double sb_student_tail(double t, double freedom);

/* The t that has this chance above it, which is above 0 and below a half. */
double sb_student_quantile(double tail, double freedom);

#endif
