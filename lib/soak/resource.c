#include "soak/resource.h"

#include <inttypes.h>
#include <math.h>

#define HOUR_S 3600.0
/* Of the run after its warm-up: the quarter that is not judged, and the longest gap. */
#define LATEST_START 0.4
#define LEAST_MAPPED_SHARE 0.25
/* A heap has been collected when it falls by that share, and must be that often to show a leak. */
#define LEAST_FALL 0.05
#define LEAST_COLLECTIONS 8

struct judged {
    enum sb_soak_column resource;
    const struct sb_soak_samples *samples;
    struct sb_growth growth;
    double limit, limit_in_s;
};

static struct sb_formatted hourly(const struct judged *judged, double per_s)
{
    return sb_soak_format(judged->resource, per_s * HOUR_S);
}

static void add_slope(const struct judged *judged, struct sb_slope slope, struct sb_text *text)
{
    sb_text_printf(text, "%s/h (%s to %s; %s is allowed)", hourly(judged, slope.estimate).text,
                   hourly(judged, slope.low).text, hourly(judged, slope.high).text,
                   hourly(judged, judged->growth.allowed).text);
}

/* The last sample may be the bottom of a cycle, or show a command that is ending. */
static double recent_peak(const struct sb_trace *trace)
{
    return sb_trace_greatest(trace, trace->count * 3 / 4, trace->count);
}

static double rate_since(const struct sb_trace *trace, double from_s)
{
    size_t first = sb_trace_find(trace, from_s);
    return first < trace->count ? (recent_peak(trace) - trace->points[first].value) /
                                      (trace->last_s - trace->points[first].at_s)
                                : NAN;
}

static void add_descriptor_class(const struct judged *judged, struct sb_text *text)
{
    const char *kind = NULL;
    double fastest = judged->growth.slope.estimate / 2;
    for (enum sb_soak_column class = SB_SOAK_FDS_FILE; class <= SB_SOAK_FDS_OTHER; class ++) {
        double rate = rate_since(&judged->samples->traces[class], judged->growth.from_s);
        kind = rate > fastest ? sb_soak_columns[class].label : kind;
        fastest = fmax(fastest, rate);
    }
    if (kind)
        sb_text_printf(text, ", mostly in %s", kind);
}

static void describe_growth(const struct judged *judged, struct sb_text *text)
{
    sb_text_puts(text, "grows by ");
    add_slope(judged, judged->growth.slope, text);
    if (judged->resource == SB_SOAK_FDS)
        add_descriptor_class(judged, text);
    if (isfinite(judged->limit_in_s))
        sb_text_printf(text, ", and would reach the limit of %s in %s",
                       sb_soak_format(judged->resource, judged->limit).text,
                       sb_format_duration(judged->limit_in_s).text);
}

static void describe(const struct judged *judged, struct sb_text *text)
{
    const struct sb_growth *growth = &judged->growth;
    sb_text_printf(text, "%s ", sb_soak_columns[judged->resource].name);
    switch (growth->finding) {
    case SB_GROWTH_BOUNDED:
        sb_text_puts(text, "is bounded at ");
        add_slope(judged, growth->slope, text);
        break;
    case SB_GROWTH_GROWING:
        describe_growth(judged, text);
        break;
    case SB_GROWTH_TOO_FEW:
        sb_text_printf(text, "has %" PRIu64 " of the %d samples that a verdict needs",
                       growth->sample_count, SB_GROWTH_MIN_SAMPLES);
        break;
    case SB_GROWTH_GAP:
        sb_text_puts(text, "was not sampled for a long stretch of the run");
        break;
    case SB_GROWTH_SETTLING:
        sb_text_puts(text, "is still settling, at ");
        add_slope(judged, growth->slope, text);
        break;
    case SB_GROWTH_LATE_RISE:
        sb_text_puts(text, "rose late in the run, too late to tell a step from a leak");
        break;
    case SB_GROWTH_RISING_PEAKS:
        sb_text_puts(text, "returns to the same level, but its peaks rise");
        break;
    case SB_GROWTH_FILLING:
        sb_text_puts(text, "rises, but only into memory that was already mapped, at ");
        add_slope(judged, growth->slope, text);
        break;
    case SB_GROWTH_UNCOLLECTED:
        sb_text_puts(text, "rises, but was collected too seldom to tell garbage from a leak, at ");
        add_slope(judged, growth->slope, text);
        break;
    case SB_GROWTH_WANDERING:
        sb_text_puts(text, "varies too much to tell, at ");
        add_slope(judged, growth->slope, text);
        break;
    }
    if (isfinite(growth->more_s))
        sb_text_printf(text, "; run about %s longer", sb_format_duration(growth->more_s).text);
}

static double find_limit(const struct sb_soak_trial *trial, enum sb_soak_column resource)
{
    double given = sb_soak_limit(trial->options, resource);
    return !isnan(given) ? given
                         : sb_json_get_number(sb_json_get(trial->observed, "limits"),
                                              sb_soak_columns[sb_soak_principal(resource)].name);
}

/* To a thousandth, with no negative zero. */
static void add_rate(cJSON *entry, const char *key, double per_s)
{
    sb_json_add_number(entry, key, round(per_s * HOUR_S * 1000) / 1000 + 0.0);
}

static void fill(cJSON *entry, const struct judged *judged)
{
    const struct sb_growth *growth = &judged->growth;
    const struct sb_trace *trace = &judged->samples->traces[judged->resource];
    struct sb_text reason = {0};
    describe(judged, &reason);
    sb_json_add_string(entry, "verdict",
                       growth->finding == SB_GROWTH_BOUNDED   ? "bounded"
                       : growth->finding == SB_GROWTH_GROWING ? "growing"
                                                              : "inconclusive");
    sb_json_add_string(entry, "reason", reason.data);
    add_rate(entry, "slope_per_hour", growth->slope.estimate);
    add_rate(entry, "slope_low_per_hour", growth->slope.low);
    add_rate(entry, "slope_high_per_hour", growth->slope.high);
    add_rate(entry, "allowed_per_hour", growth->allowed);
    add_rate(entry, "tail_slope_high_per_hour", growth->tail.high);
    add_rate(entry, "tail_allowed_per_hour", growth->allowed_in_tail);
    sb_json_add_number(entry, "from_s", round(growth->from_s * 1000) / 1000);
    sb_json_add_integer(entry, "samples", (int64_t)growth->sample_count);
    sb_json_add_number(entry, "last", trace->count ? trace->last : NAN);
    sb_json_add_number(entry, "peak", trace->count ? trace->peak : NAN);
    sb_json_add_number(entry, "limit", judged->limit);
    sb_json_add_number(entry, "limit_in_s", judged->limit_in_s);
    sb_json_add_number(entry, "run_longer_s", growth->more_s);
    sb_text_release(&reason);
}

/* The growth of a trace is judged from its own first sample, so a late start is a gap unseen. */
static void doubt_late_start(struct judged *judged, const struct sb_growth_rules *rules)
{
    const struct sb_trace *trace = &judged->samples->traces[judged->resource];
    double start_s = fmax(rules->warmup_s, judged->samples->first_s);
    if (judged->growth.finding != SB_GROWTH_BOUNDED)
        return;
    double first_s = trace->points[sb_trace_find(trace, start_s)].at_s;
    double lacking_s = (first_s - start_s) / LATEST_START - (rules->end_s - start_s);
    if (lacking_s > 0) {
        judged->growth.finding = SB_GROWTH_GAP;
        judged->growth.more_s = lacking_s;
    }
}

/* Touching what is mapped ends when that is full, as when a JVM first uses all of its heap. */
static bool only_fills(const struct judged *judged)
{
    const struct sb_trace *writable = &judged->samples->traces[SB_SOAK_WRITABLE_BYTES];
    double from_s = judged->growth.from_s, span_s = writable->last_s - from_s;
    size_t first = sb_trace_find(writable, from_s);
    size_t later = sb_trace_find(writable, from_s + span_s / 2);
    return first < later && later < writable->count &&
           sb_trace_greatest(writable, later, writable->count) -
                   sb_trace_greatest(writable, first, later) <
               LEAST_MAPPED_SHARE * judged->growth.slope.estimate * span_s / 2;
}

static size_t count_falls(const struct sb_trace *trace, double from_s)
{
    size_t falls = 0;
    for (size_t i = sb_trace_find(trace, from_s) + 1; i < trace->count; i++)
        falls += trace->points[i].value < (1 - LEAST_FALL) * trace->points[i - 1].value;
    return falls;
}

static void doubt_growth(struct judged *judged, const struct sb_growth_rules *rules)
{
    struct sb_growth *growth = &judged->growth;
    if (growth->finding != SB_GROWTH_GROWING)
        return;
    if (judged->resource == SB_SOAK_MEMORY_BYTES && only_fills(judged))
        growth->finding = SB_GROWTH_FILLING;
    else if (sb_soak_columns[judged->resource].is_collected &&
             count_falls(&judged->samples->traces[judged->resource], growth->from_s) <
                 LEAST_COLLECTIONS)
        growth->finding = SB_GROWTH_UNCOLLECTED;
    else
        return;
    growth->more_s = 3 * rules->end_s;
}

static double least_allowance(const struct sb_soak_samples *samples, enum sb_soak_column resource)
{
    const struct sb_soak_descriptor *part = &sb_soak_columns[resource];
    double whole = part->whole ? recent_peak(&samples->traces[part->whole]) / part->bytes_each : 0;
    return fmax(SB_GROWTH_ALLOWED_SHARE * whole, part->least_allowance);
}

struct sb_growth sb_soak_judge_resource(const struct sb_soak_trial *trial,
                                        const struct sb_soak_samples *samples,
                                        enum sb_soak_column resource, cJSON *entry)
{
    const struct sb_soak_options *options = trial->options;
    const struct sb_trace *trace = &samples->traces[resource];
    struct sb_growth_rules rules = {
        .warmup_s = options->warmup_s,
        .end_s = options->duration_s > 0 ? fmin(options->duration_s, trial->duration_s)
                                         : trial->duration_s,
        .allowed_per_s = sb_soak_allowed_per_hour(options, resource) / HOUR_S,
        .least_allowance = least_allowance(samples, resource),
    };
    struct judged judged = {resource, samples, sb_growth_judge(trace, &rules),
                            find_limit(trial, resource), NAN};
    struct sb_growth *growth = &judged.growth;
    doubt_late_start(&judged, &rules);
    doubt_growth(&judged, &rules);
    if (!trace->count && !samples->row_count && trial->observed)
        growth->more_s = options->warmup_s + options->interval_s * (SB_GROWTH_MIN_SAMPLES + 1);
    growth->more_s = ceil(growth->more_s);
    if (growth->slope.estimate > 0 && !isnan(judged.limit))
        judged.limit_in_s =
            floor(fmax(judged.limit - recent_peak(trace), 0) / growth->slope.estimate);
    fill(entry, &judged);
    return *growth;
}
