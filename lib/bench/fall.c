#include "bench/fall.h"

#include <math.h>

double sb_fall_add(struct sb_fall *fall, double rate)
{
    double least = rate, most = rate;
    fall->recent[fall->count++ % SB_FALL_ROWS] = rate;
    for (size_t i = 0; i < SB_FALL_ROWS; i++) {
        least = fmin(least, fall->recent[i]);
        most = fmax(most, fall->recent[i]);
    }
    fall->held = fmax(fall->held, least);
    return most < fall->held ? 100 * (1 - most / fall->held) : 0;
}
