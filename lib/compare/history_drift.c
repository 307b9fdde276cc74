/* Doubts the changes of a history that the host could have made: see history.h. */
#include <math.h>

#include "compare/drift.h"
#include "compare/history.h"

enum {
    MOST_RUNS = 10, /* on each side of a change */
};

/* Some runs on one level, each as if it were a repetition. */
struct stretch {
    struct sb_repetition trials[MOST_RUNS];
    double values[MOST_RUNS];
    struct sb_figure figure;
};

/* Takes the runs under the change's terms from `from` on, in that direction, up to `last`. */
static struct sb_drift_side gather(struct stretch *stretch, const struct sb_history_change *change,
                                   const struct sb_history_point *from,
                                   const struct sb_history_point *last)
{
    struct sb_figure *figure = &stretch->figure;
    *figure = change->figure->terms[change->first->terms].figure;
    figure->values = stretch->values;
    for (const struct sb_history_point *point = from;
         figure->count<MOST_RUNS; point += last> from ? 1 : -1) {
        if (point->terms == change->first->terms) {
            stretch->trials[figure->count] = point->of->typical;
            stretch->values[figure->count++] = point->judged.value;
        }
        if (point == last)
            break;
    }
    if (figure->count)
        sb_figures_find_medians(figure, 1);
    return (struct sb_drift_side){stretch->trials, figure->count, figure};
}

/* Whether the host could have made all of the way from the runs before the change to these. */
static bool explains(const struct sb_history_change *change, const struct sb_history_point *oldest,
                     const struct sb_history_point *from, const struct sb_history_point *last)
{
    struct stretch before, after;
    struct sb_drift_side sides[] = {gather(&before, change, change->before, oldest),
                                    gather(&after, change, from, last)};
    if (!sides[0].trial_count || !sides[1].trial_count)
        return true;
    struct sb_drift drift = sb_drift_between(sides, true);
    double reach = change->found.is_worse ? drift.slower : drift.faster;
    double sign = change->found.after > change->found.before ? 1 : -1;
    return reach > 0 && sign * log(after.figure.median / before.figure.median) - reach <=
                            log1p(change->first->judged.threshold);
}

void sb_history_allow_for_drift(struct sb_history_change *changes, size_t count)
{
    bool worsens_later = false, improves_later = false, was_doubted_later = false;
    for (size_t i = count; i--;) {
        struct sb_history_change *change = &changes[i];
        struct sb_change *found = &change->found;
        const struct sb_history_point *oldest = change->figure->points;
        const struct sb_history_point *newest = oldest + change->figure->point_count - 1;
        if (!found->is_confirmed)
            continue;
        /* A slow spell of the host must not hide a loss that has outlasted it. */
        bool may_outlast = found->stands && !worsens_later;
        change->follows_host = explains(change, i ? changes[i - 1].last : oldest, change->last,
                                        i + 1 < count ? changes[i + 1].before : newest) &&
                               (!may_outlast || explains(change, i ? changes[i - 1].last : oldest,
                                                         newest, change->last));
        if (change->follows_host)
            found->is_confirmed = found->stands = false;
        else if (found->is_worse && was_doubted_later && !improves_later)
            found->stands = true; /* nor does a fast spell repair one */
        was_doubted_later |= change->follows_host;
        worsens_later |= found->is_confirmed && found->is_worse;
        improves_later |= found->is_confirmed && !found->is_worse;
    }
}
