#include "soak/verdict/resource.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "soak/tracing/symbols.h"

#define HOUR_S 3600.0
/* Of a growth. An allocator takes more than it hands out, and samples miss some. */
#define LEAST_TRACED_SHARE 0.1

struct judged {
    enum sb_soak_column resource;
    const struct sb_soak_samples *samples;
    struct sb_growth growth;
    double limit, limit_in_s;
    const cJSON *culprit; /* the largest, or NULL */
    bool eludes_tracing;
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

static double rate_since(const struct sb_trace *trace, double from_s)
{
    size_t first = sb_trace_find(trace, from_s);
    return first < trace->count ? (sb_trace_recent_peak(trace) - trace->points[first].value) /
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

/* The first with a line of source, or else the first. */
static const char *telling_frame(const cJSON *stack)
{
    SB_JSON_EACH (frame, stack)
        if (cJSON_IsString(frame) && sb_frame_has_line(frame->valuestring))
            return frame->valuestring;
    return cJSON_GetStringValue(sb_json_first(stack));
}

void sb_soak_describe_culprit(const cJSON *culprit, struct sb_text *text)
{
    const char *command = sb_json_get_string(culprit, "command");
    const char *what = sb_json_get_string(culprit, "what");
    const char *call = telling_frame(sb_json_get(culprit, "stack"));
    double pid = sb_json_get_number(culprit, "pid");
    sb_text_printf(text, "%.0f%% of it is in ", 100 * sb_json_get_number(culprit, "share"));
    if (what)
        sb_text_printf(text, "%s%s", what, pid > 0 ? ", of " : "");
    if (call)
        sb_text_printf(text, "what %s allocates, in ", call);
    if (pid > 0)
        sb_text_printf(text, "process %.0f", pid);
    if (pid > 0 && command)
        sb_text_printf(text, " (%.*s)", (int)strcspn(command, "\n"), command);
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
    if (judged->culprit) {
        sb_text_puts(text, "; ");
        sb_soak_describe_culprit(judged->culprit, text);
    }
    if (judged->eludes_tracing)
        sb_text_puts(text, "; no traced call stack explains it");
}

static void describe(const struct judged *judged, struct sb_text *text)
{
    const struct sb_growth *growth = &judged->growth;
    sb_text_printf(text, "%s ", sb_soak_columns[judged->resource].name);
    if (sb_growth_is_sparse(growth->finding) && sb_soak_columns[judged->resource].is_collected &&
        judged->samples->row_count >= SB_GROWTH_MIN_SAMPLES)
        sb_text_puts(text, "awaits a full collection, and ");
    switch (growth->finding) {
    case SB_GROWTH_BOUNDED:
        sb_text_puts(text, "is bounded at ");
        add_slope(judged, growth->slope, text);
        break;
    case SB_GROWTH_RETURNS:
        sb_text_puts(text, "is bounded: it ends as low as it was early in the run");
        break;
    case SB_GROWTH_SLACK:
        sb_text_puts(text, "is bounded: it varies, but what lives in its heaps does not grow");
        break;
    case SB_GROWTH_FOREIGN:
        sb_text_puts(text, "grows by ");
        add_slope(judged, growth->slope, text);
        sb_text_puts(text, ", but the files may be another program's; give the job a TMPDIR of its "
                           "own to tell");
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
    case SB_GROWTH_SLIGHT:
        sb_text_puts(text, "has grown too little to tell a filling pool from a leak, at ");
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

/* Call stacks say more than processes do, if they hold enough of the memory that grows. */
static cJSON *find_culprits(const cJSON *observed, struct judged *judged)
{
    enum sb_soak_column resource = judged->resource;
    const struct sb_soak_descriptor *descriptor = &sb_soak_columns[resource];
    const cJSON *sites = sb_json_get(observed, "allocation_sites");
    const cJSON *holders = sb_json_get(sb_json_get(observed, "holders"), descriptor->name);
    bool is_allocated =
        sb_soak_principal(resource) == SB_SOAK_MEMORY_BYTES ||
        (descriptor->probe == SB_PROBE_HEAPS && descriptor->whole == SB_SOAK_MEMORY_BYTES);
    const cJSON *first = sb_json_first(sites);
    double traced =
        sb_json_get_number(first, "bytes_per_hour") / sb_json_get_number(first, "share");
    double grown = judged->growth.slope.estimate * HOUR_S * fmax(descriptor->bytes_each, 1);
    bool is_explained = traced >= LEAST_TRACED_SHARE * grown;
    judged->eludes_tracing = is_allocated && sites && !is_explained;
    holders = is_allocated && is_explained ? sites : holders;
    return cJSON_IsArray(holders) ? sb_json_copy(holders) : sb_json_array();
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
                       sb_growth_is_bounded(growth->finding)  ? "bounded"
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

void sb_soak_describe_resource(const struct sb_soak_trial *trial,
                               const struct sb_soak_samples *samples, enum sb_soak_column resource,
                               const struct sb_growth *growth, cJSON *entry)
{
    struct judged judged = {resource, samples, *growth, find_limit(trial, resource),
                            .limit_in_s = NAN};
    cJSON *culprits = trial->observed && growth->finding == SB_GROWTH_GROWING
                          ? find_culprits(trial->observed, &judged)
                          : NULL;
    judged.culprit = sb_json_first(culprits);
    if (growth->slope.estimate > 0 && !isnan(judged.limit))
        judged.limit_in_s =
            floor(fmax(judged.limit - sb_trace_recent_peak(&samples->traces[resource]), 0) /
                  growth->slope.estimate);
    fill(entry, &judged);
    if (culprits)
        sb_json_add(entry, "culprits", culprits);
}
