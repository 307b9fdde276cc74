/* The thread that drives one device of a time series, and what it shares with the thread that
 * reports. Private to series.c. */
#ifndef SB_BENCH_LANE_H
#define SB_BENCH_LANE_H

#include <pthread.h>

#include "bench/pace.h"
#include "bench/series.h"

/* What the lanes of a run share. */
struct sb_series_shared {
    const struct sb_series *series;
    unsigned kinds;
    struct sb_pace pace;
    atomic_bool stopping;
    pthread_mutex_t mutex;
    pthread_cond_t changed; /* any of what the mutex guards */
    double start_s;         /* guarded; 0 until every lane is ready */
};

/* What a lane tells. */
struct sb_news {
    bool ready; /* it is set up */
    bool has_span;
    struct sb_series_row span; /* a complete one, or the one that failed its check */
    bool ended;
    struct sb_error error; /* why, unless its kind is SB_ERROR_NONE */
};

struct sb_driver {
    struct sb_series_shared *shared;
    struct sb_lane lane;
    struct sb_news news; /* guarded; the reader clears `has_span` */
};

/* The thread's function, for a struct sb_driver whose device is open. */
void *sb_lane_drive(void *driver);

#endif
