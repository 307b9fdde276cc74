/* Whether a figure has changed between two samples of independent repetitions, and by what ratio.
 * docs/compare-method.md gives the method and its measured rates. */
#ifndef SB_COMPARE_RATIO_H
#define SB_COMPARE_RATIO_H

#include <stdbool.h>
#include <stddef.h>

enum {
    SB_RATIO_MOST_NEEDED = 10000,
};

struct sb_values {
    const double *items;
    size_t count; /* at least 1 */
};

/* The geometric mean; the arithmetic one unless all values are above zero. They are finite. */
double sb_values_centre(struct sb_values sample);

struct sb_ratio_question {
    struct sb_values a, b;
    bool in_pairs;    /* the counts are equal, and values of one index were taken side by side */
    double threshold; /* the change that matters, as a share of A: 0.02 */
    size_t family;    /* how many such questions are asked together; at least 1 */
    /* What the last printed digit of each is worth: 0 for exact values, NaN to judge by them. */
    double printed_steps[2];
};

enum sb_shift {
    SB_SHIFT_TOO_FEW, /* to tell anything; also if a value is not finite */
    SB_SHIFT_UNCLEAR,
    SB_SHIFT_NONE, /* the 95% interval lies within the threshold */
    SB_SHIFT_UP,   /* the corrected interval lies beyond it, and B is the greater number */
    SB_SHIFT_DOWN,
};

/* What the shift rests on. */
enum sb_basis {
    SB_BASIS_ALL,
    SB_BASIS_LATER,     /* all but the first repetition */
    SB_BASIS_TRIMMED,   /* all but the greatest and the least */
    SB_BASIS_APART,     /* the value of one side that is nearest to the other's */
    SB_BASIS_SOME_RUNS, /* of a sequence: B's stalls, and not its usual run */
};

/* A figure that the samples do not give is NaN. */
struct sb_ratio {
    enum sb_shift shift;
    double centre_a, centre_b; /* both geometric means, or both arithmetic */
    double ratio, low, high;   /* B over A, and its 95% interval */
    double corrected_low, corrected_high;
    bool paired;        /* the pairs moved together, so their differences were judged */
    bool rounded;       /* it is unclear only since rounding could explain the change */
    bool is_exact;      /* the values were taken for a count that never varies */
    bool is_gross;      /* it is unclear, but no value of B comes near one of A */
    bool is_no_worse;   /* of a sequence: it may be unclear, but only on the better side */
    bool is_unhindered; /* of a sequence: it is of times without the waits for a CPU */
    enum sb_basis basis;
    double step;   /* the values' last digit, if that and not their spread set the width; else 0 */
    size_t needed; /* if too few or unclear: about how many repetitions a side would settle it,
                      or 0 if SB_RATIO_MOST_NEEDED would not */
};

/* Too few, and nothing known. */
struct sb_ratio sb_ratio_unknown(void);

struct sb_ratio sb_ratio_judge(const struct sb_ratio_question *question);

#endif
