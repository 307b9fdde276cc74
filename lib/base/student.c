#include "base/student.h"

#include <math.h>

/* The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method. It
 * converges quickly for x below (a + 1) / (a + b + 2). */
static double beta_fraction(double a, double b, double x)
{
    double value = 1, upper = 1, lower = 0;
    for (int i = 1; i < 1000; i++) {
        double m = floor(i / 2.0);
        double term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + i - 1) * (a + i));
        upper = 1 + term / upper;
        lower = 1 / (1 + term * lower);
        value *= upper * lower;
        if (!(fabs(upper * lower - 1) > 1e-15))
            break;
    }
    return 1 / value;
}

/* Of t times the density at t. Logarithms keep a far tail from becoming zero. */
static double log_weight(double t, double freedom)
{
    double half = freedom / 2;
    return lgamma(half + 0.5) - lgamma(half) - log(M_PI * freedom) / 2 + log(t) -
           (half + 0.5) * log1p(t * t / freedom);
}

/* The tail in units of that weight. */
static double relative_tail(double t, double freedom, double weight)
{
    double half = freedom / 2, sum = freedom + t * t;
    if (freedom / sum < (half + 1) / (half + 2.5))
        return beta_fraction(half, 0.5, freedom / sum) / freedom;
    return 0.5 * exp(-weight) - beta_fraction(0.5, half, t * t / sum);
}

double sb_student_tail(double t, double freedom)
{
    if (t == 0 || isinf(t * t))
        return t == 0 ? 0.5 : 0;
    double weight = log_weight(t, freedom);
    return exp(weight) * relative_tail(t, freedom, weight);
}

/* The tail's logarithm is concave in that of t, so Newton's method converges from any start. */
double sb_student_quantile(double tail, double freedom)
{
    double t = sqrt(-2 * log(tail));
    for (int i = 0; i < 100; i++) {
        double weight = log_weight(t, freedom), relative = relative_tail(t, freedom, weight);
        double step = (weight + log(relative / tail)) * relative;
        t *= exp(step);
        if (!(fabs(step) > 1e-7))
            break;
    }
    return t;
}
