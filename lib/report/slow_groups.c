#include "report/slow_groups.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"

#define DEVIATIONS 6.0
#define WORST_SCORE 700.0 /* for a figure of zero, which has no logarithm */

enum {
    FEW_GROUPS = 24, /* their spread may well be that of their faults */
    MOST_TIERS = 3,
    STEADY_GROUPS = 5, /* in so many, a tail is not long by chance */
    SWEEP_SHARE = 8,   /* of so many coordinates of a metric, one must be slow */
};

/* How a figure is judged. All are factors by which it is worse than usual. */
struct weight {
    double least;            /* below this it is never slow; nor within the user's threshold */
    double most_few, most;   /* beyond this it always is, among few groups and among many */
    double tier;             /* up to this, many groups together are a tier */
    bool needs_all_partners; /* it varies too much for one group, or a few, to mean anything */
};
static const struct weight rate = {1, 1.6, 3, 1.8, false}, cost = {1, 1.6, 3, 3, false},
                           delay = {4, 6, INFINITY, INFINITY, false},
                           detail = {4, INFINITY, INFINITY, INFINITY, true};

struct sample {
    struct sb_group_result *group;
    const struct sb_figure *figure;
    double score; /* the logarithm, with higher as better */
};

struct series {
    struct sample *samples;
    size_t count, metric;
};

/* What one metric says of one group. */
struct vote {
    size_t judged, slow;
    const struct sb_figure *worst;
    double usual, lag;
};

/* The deviation of the scores, from the narrowest range that holds a quarter of them, so that three
 * quarters may be slow or of another tier. The narrowest of many is too narrow by chance. */
static double noise_of(const struct series *series, struct sb_arena *scratch)
{
    size_t count = series->count, gaps = count / 4 > 3 ? count / 4 : count > 3 ? 3 : count - 1;
    double *scores = sb_arena_alloc(scratch, count, sizeof *scores), width = INFINITY;
    for (size_t i = 0; i < count; i++)
        scores[i] = series->samples[i].score;
    sb_stats_median(scores, count);
    for (size_t i = gaps; i < count; i++)
        width = fmin(width, scores[i] - scores[i - gaps]);
    double share = (double)gaps / (double)(count + 1);
    return width / (sqrt(2 * M_PI) * share) * (1 + 2 / sqrt((double)gaps));
}

/* The middle of the groups that are near what an eighth of the hosts reach at best. */
static double find_usual(const struct sb_blame *blame, const struct series *series, double reach,
                         struct sb_arena *scratch)
{
    double *bests = sb_arena_alloc(scratch, blame->host_count, sizeof *bests);
    double *near = sb_arena_alloc(scratch, series->count, sizeof *near);
    size_t hosts = 0, count = 0;
    for (size_t i = 0; i < blame->host_count; i++)
        bests[i] = -INFINITY;
    for (const struct sample *sample = series->samples; sample != series->samples + series->count;
         sample++)
        for (size_t i = 0; i < blame->size; i++) {
            double *best = &bests[sample->group->members[i]];
            hosts += isinf(*best) != 0;
            *best = fmax(*best, sample->score);
        }
    sb_stats_median(bests, blame->host_count);
    for (size_t i = 0; i < series->count; i++)
        if (fabs(series->samples[i].score - bests[blame->host_count - 1 - hosts / 8]) <= reach)
            near[count++] = series->samples[i].score;
    return sb_stats_select_median(near, count);
}

/* The blame if this were the only figure, and slow below `limit`. */
static struct sb_blame try_limit(const struct sb_blame *blame, const struct series *series,
                                 double limit, struct sb_arena *scratch)
{
    struct sb_blame trial = {blame->host_count, blame->size, .group_count = series->count};
    trial.groups = sb_arena_alloc(scratch, series->count, sizeof *trial.groups);
    for (size_t i = 0; i < series->count; i++)
        trial.groups[i] = (struct sb_group_result){
            series->samples[i].group->members,
            .outcome = series->samples[i].score < limit ? SB_GROUP_SLOW : SB_GROUP_GOOD};
    sb_blame_find(&trial, scratch);
    return trial;
}

/* The middle of the groups below `limit` that no sick host explains, if they are many and spread
 * over many hosts. Otherwise NaN. */
static double find_tier(const struct sb_blame *blame, const struct series *series, double limit,
                        struct sb_arena *scratch)
{
    struct sb_blame trial = try_limit(blame, series, limit, scratch);
    double *scores = sb_arena_alloc(scratch, series->count, sizeof *scores);
    bool *is_taken = sb_arena_alloc(scratch, blame->host_count, sizeof *is_taken);
    size_t count = 0, disjoint = 0;
    for (size_t i = 0; i < series->count; i++) {
        const struct sb_group_result *group = &trial.groups[i];
        bool is_apart = true;
        if (!sb_group_is_bad(group) || group->cause > SB_FINDING_OFTEN)
            continue;
        scores[count++] = series->samples[i].score;
        for (size_t j = 0; j < blame->size; j++)
            is_apart &= !is_taken[group->members[j]];
        for (size_t j = 0; is_apart && j < blame->size; j++)
            is_taken[group->members[j]] = true;
        disjoint += is_apart;
    }
    bool is_tier = count >= 4 && 4 * count >= blame->host_count && disjoint >= 2 &&
                   8 * disjoint >= blame->host_count;
    return is_tier ? sb_stats_select_median(scores, count) : NAN;
}

/* Its one member that is slow with every partner, or SB_NOT_FOUND. */
static size_t culprit_of(const struct sb_blame *trial, const struct sb_group_result *group)
{
    size_t culprit = 0, count = 0;
    for (size_t i = 0; i < trial->size; i++)
        if (trial->hosts[group->members[i]].finding == SB_FINDING_ALWAYS) {
            culprit = group->members[i];
            count++;
        }
    return count == 1 ? culprit : SB_NOT_FOUND;
}

/* For each sample. A host near the limit would be slow with some partners only, and look like a few
 * bad links. So one that is beyond it once, and halfway there always, is slow in all its groups. */
static bool *find_slow(const struct sb_blame *blame, const struct series *series,
                       const struct weight *weight, double level, double reach,
                       struct sb_arena *scratch)
{
    bool is_noisy = weight->needs_all_partners;
    struct sb_blame trial = try_limit(blame, series, level - reach / (is_noisy ? 1 : 2), scratch);
    bool *is_slow = sb_arena_alloc(scratch, series->count, sizeof *is_slow);
    bool *lags = sb_arena_alloc(scratch, blame->host_count, sizeof *lags);
    for (size_t i = 0; i < series->count; i++) {
        if (series->samples[i].score >= level - reach)
            continue;
        size_t culprit = culprit_of(&trial, &trial.groups[i]);
        is_slow[i] = !is_noisy;
        if (culprit != SB_NOT_FOUND)
            lags[culprit] = !is_noisy || trial.hosts[culprit].charged >= STEADY_GROUPS;
    }
    for (size_t i = 0; i < series->count; i++)
        for (size_t j = 0; j < blame->size; j++)
            is_slow[i] |= lags[trial.groups[i].members[j]];
    return is_slow;
}

static struct sb_group_norm summarise(const struct series *series, struct sb_arena *scratch)
{
    double *values = sb_arena_alloc(scratch, series->count, sizeof *values);
    for (size_t i = 0; i < series->count; i++)
        values[i] = series->samples[i].figure->median;
    struct sb_summary summary = sb_stats_summarize(values, series->count);
    return (struct sb_group_norm){series->samples->figure,
                                  series->count,
                                  summary.median,
                                  summary.min,
                                  summary.max,
                                  .tier = NAN};
}

/* `votes` has one for each of the blame's groups. */
static struct sb_group_norm grade_series(const struct sb_blame *blame, const struct series *series,
                                         const struct weight *weight, double threshold,
                                         struct vote *votes, struct sb_arena *scratch)
{
    struct sb_group_norm norm = summarise(series, scratch);
    double sign = norm.figure->higher_is_better ? 1 : -1;
    if (series->count < (weight->needs_all_partners ? FEW_GROUPS : 2) || norm.lowest < 0)
        return norm;
    double most = log(series->count < FEW_GROUPS ? weight->most_few : weight->most);
    double reach = fmax(fmax(threshold, log(weight->least)),
                        fmin(DEVIATIONS * noise_of(series, scratch), most));
    double usual = find_usual(blame, series, reach, scratch), level = usual;
    if (fabs(usual) >= WORST_SCORE / 2)
        return norm;
    for (int i = 0; i < MOST_TIERS; i++) {
        double tier = find_tier(blame, series, level - reach / 2, scratch);
        if (!(usual - tier <= log(weight->tier)))
            break;
        level = tier;
    }
    norm.judged = true;
    norm.usual = exp(sign * usual);
    norm.tier = usual - level > threshold && !weight->needs_all_partners ? exp(sign * level) : NAN;

    const bool *is_slow = find_slow(blame, series, weight, level, reach, scratch);
    for (size_t i = 0; i < series->count; i++) {
        const struct sample *sample = &series->samples[i];
        struct vote *vote = &votes[sample->group - blame->groups];
        if (!sample->group->figure) {
            sample->group->figure = sample->figure;
            sample->group->usual = norm.usual;
        }
        vote->judged++;
        if (!is_slow[i])
            continue;
        vote->slow++;
        if (usual - sample->score > vote->lag)
            *vote = (struct vote){vote->judged, vote->slow, sample->figure, norm.usual,
                                  usual - sample->score};
    }
    return norm;
}

static bool is_time(const char *unit)
{
    static const char *const units[] = {"s", "ms", "us", "µs", "ns"};
    for (size_t i = 0; i < SB_COUNT(units); i++)
        if (strcmp(unit, units[i]) == 0)
            return true;
    return false;
}

/* Beside the first metric and the rates, the first time is taken for a typical latency. What
 * follows it are tails and counts of events. */
static const struct weight *weigh(const struct sb_figure *figure, bool is_first, bool *has_time)
{
    bool is_first_time = !figure->higher_is_better && is_time(figure->unit) && !*has_time;
    *has_time |= is_first_time;
    return figure->higher_is_better ? &rate : is_first ? &cost : is_first_time ? &delay : &detail;
}

struct gathering {
    struct sb_dictionary figures, metrics;
    struct series *series;
    size_t count;
};

static void gather(struct gathering *all, struct sb_group_result *group,
                   const struct sb_figure *figure, struct sb_arena *scratch)
{
    size_t number = sb_figure_number(&all->figures, figure->metric, figure->coordinate);
    if (number == all->count)
        SB_ARENA_PUSH(scratch, all->series, all->count)->metric =
            sb_dictionary_number(&all->metrics, figure->metric);
    struct series *series = &all->series[number];
    double logarithm = figure->median > 0 ? log(figure->median) : -WORST_SCORE;
    *SB_ARENA_PUSH(scratch, series->samples, series->count) =
        (struct sample){group, figure, figure->higher_is_better ? logarithm : -logarithm};
}

static void count_votes(struct sb_blame *blame, struct vote *votes)
{
    for (size_t i = 0; i < blame->group_count; i++) {
        struct sb_group_result *group = &blame->groups[i];
        if (group->outcome == SB_GROUP_GOOD && votes[i].slow &&
            SWEEP_SHARE * votes[i].slow >= votes[i].judged) {
            group->outcome = SB_GROUP_SLOW;
            group->figure = votes[i].worst;
            group->usual = votes[i].usual;
        }
        votes[i] = (struct vote){0};
    }
}

struct sb_group_norms sb_groups_grade(struct sb_blame *blame, double threshold_percent,
                                      struct sb_arena *arena)
{
    struct sb_arena scratch = {0};
    struct gathering all = {.figures.arena = &scratch, .metrics.arena = &scratch};
    struct vote *votes = sb_arena_alloc(&scratch, blame->group_count, sizeof *votes);
    bool has_time = false;
    for (struct sb_group_result *group = blame->groups; group != blame->groups + blame->group_count;
         group++)
        for (size_t i = 0; group->outcome >= SB_GROUP_GOOD && i < group->figure_count; i++)
            gather(&all, group, &group->figures[i], &scratch);
    struct sb_group_norms norms = {sb_arena_alloc(arena, all.count, sizeof *norms.items), 0};
    for (size_t metric = 0; metric < all.metrics.count; metric++) {
        const struct weight *weight = NULL;
        for (const struct series *series = all.series; series != all.series + all.count; series++) {
            struct sb_arena brief = {0};
            if (series->metric != metric)
                continue;
            weight = weight ? weight : weigh(series->samples->figure, !metric, &has_time);
            norms.items[norms.count++] = grade_series(
                blame, series, weight, -log1p(-threshold_percent / 100), votes, &brief);
            sb_arena_release(&brief);
        }
        count_votes(blame, votes);
    }
    sb_arena_release(&scratch);
    return norms;
}
