#include "soak/heaps/survivors.h"

#include <math.h>

#include "soak/verdict/growth.h"

/* Of the time watched. */
#define SPAN_SHARE 0.2

enum sb_heap_status sb_survivors_update(struct sb_survivors *survivors,
                                        const struct sb_target *target, double cycle, double bytes,
                                        double *live_bytes)
{
    struct sb_survivors_span *spans = survivors->spans, now = {target->now_s, bytes};
    if (!survivors->since_s)
        *survivors = (struct sb_survivors){now.from_s, cycle, now.from_s, bytes, {now, now, now}};
    double watched_s = now.from_s - survivors->since_s;
    if (cycle != survivors->cycle) {
        survivors->cycle = cycle;
        survivors->cycle_at_s = now.from_s;
        survivors->least_bytes = bytes;
        spans[2] = now; /* what it rose by until now is known to be alive */
    }
    if (now.from_s - spans[2].from_s > SPAN_SHARE * watched_s) {
        spans[0] = spans[1];
        spans[1] = spans[2];
        spans[2] = now;
    }
    survivors->least_bytes = fmin(survivors->least_bytes, bytes);
    spans[2].least_bytes = fmin(spans[2].least_bytes, bytes);

    double recent_bytes = fmin(spans[1].least_bytes, spans[2].least_bytes);
    /* At that pace, over all the time watched. */
    double rise_bytes = (recent_bytes - spans[0].least_bytes) * watched_s /
                        fmax(spans[1].from_s - spans[0].from_s, 1e-3);
    *live_bytes = cycle != 0 ? survivors->least_bytes : recent_bytes;
    return survivors->cycle_at_s < spans[1].from_s &&
                   rise_bytes > SB_GROWTH_ALLOWED_SHARE * target->rss_bytes
               ? SB_HEAP_UNCOLLECTED
               : SB_HEAP_KNOWN;
}

bool sb_newcomers_pile_up(struct sb_newcomers *newcomers, const struct sb_target *target,
                          double cycle, double bytes)
{
    struct sb_survivors_span now = {target->now_s, bytes};
    double since_s = newcomers->since_s ? newcomers->since_s : now.from_s;
    double half_s = (since_s + now.from_s) / 2;
    if (!newcomers->since_s || cycle != newcomers->cycle || bytes < newcomers->bytes / 2)
        *newcomers = (struct sb_newcomers){since_s, cycle, now.from_s, bytes, now, now};
    newcomers->bytes = bytes;
    if (newcomers->newer.from_s < half_s) {
        newcomers->older = newcomers->newer;
        newcomers->newer = now;
    }
    return newcomers->cycle_at_s < half_s &&
           bytes - newcomers->older.least_bytes > SB_GROWTH_ALLOWED_SHARE * target->rss_bytes;
}
