#include "soak/verdict/assessment.h"

#include <math.h>

#include "soak/verdict/weighing.h"

#define HOUR_S 3600.0
/* Allocators and compilers take this much now and then, however small the program. */
#define SLIGHT_BYTES 0x1p20
/* Less than that, and than this share of the memory, may be a pool that fills, however steadily. */
#define SLIGHT_SHARE 0.04
/* Of the run after its warm-up: the quarter that is not judged, and the longest gap. */
#define LATEST_START 0.4

/* A runtime with a collector also compiles as it goes, and its own use of malloc creeps up. */
#define RUNTIME_ALLOWANCES 3.0
/* A column that misses this many is not just rare: its probe could no longer tell. */
#define MISSED_SAMPLES 5.0
/* Of a long run: a heap whose figure is missing for this long at the end is not known. */
#define LONGEST_LACK 0.15
#define LEAST_COMPARED 4
/* Resident sets count shared pages many times: a rise must be this many of their allowances. */
#define RSS_ALLOWANCES 3.0

struct assessing {
    const struct sb_soak_trial *trial;
    const struct sb_soak_samples *samples;
    struct sb_assessment *assessment;
    cJSON *warnings;
    double end_s;
};

static void warn(const struct assessing *assessing, const char *format, ...) SB_PRINTF(2, 3);

static void warn(const struct assessing *assessing, const char *format, ...)
{
    struct sb_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(&text, format, arguments);
    va_end(arguments);
    sb_json_add_string(assessing->warnings, NULL, text.data);
    sb_text_release(&text);
}

static enum sb_soak_column choose_memory(const struct assessing *assessing)
{
    const struct sb_soak_samples *samples = assessing->samples;
    if (!samples->has_column[SB_SOAK_MEMORY_BYTES])
        return SB_SOAK_RSS_BYTES;
    if (samples->traces[SB_SOAK_MEMORY_BYTES].count || !samples->traces[SB_SOAK_RSS_BYTES].count)
        return SB_SOAK_MEMORY_BYTES;
    warn(assessing, "memory_bytes could not be sampled, so rss_bytes was judged");
    return SB_SOAK_RSS_BYTES;
}

static enum sb_soak_column choose_gpu_memory(const struct sb_soak_samples *samples)
{
    return !(samples->traces[SB_SOAK_GPU_BYTES].peak > 0) &&
                   (samples->traces[SB_SOAK_GPU_DEVICE_BYTES].count ||
                    !samples->has_column[SB_SOAK_GPU_BYTES])
               ? SB_SOAK_GPU_DEVICE_BYTES
               : SB_SOAK_GPU_BYTES;
}

/* Where nothing shows whether it has a GPU open, the memory in use there may be its own. */
static bool may_use_gpu(const struct sb_trace *traces)
{
    return traces[SB_SOAK_GPU_BYTES].peak > 0 ||
           (traces[SB_SOAK_FDS_GPU].count
                ? traces[SB_SOAK_FDS_GPU].peak > 0
                : traces[SB_SOAK_GPU_DEVICE_BYTES].count && !traces[SB_SOAK_GPU_BYTES].count);
}

/* Whether a heap's last cells are empty while those of the other runtimes go on. Before its first
 * collection, the cells ahead of those are 0. */
static bool awaits_collection(const struct assessing *assessing, enum sb_soak_column heap)
{
    const struct sb_trace *traces = assessing->samples->traces;
    double lack_s = assessing->end_s < SB_HEAP_FILLING_S ? 0 : LONGEST_LACK * assessing->end_s;
    SB_SOAK_EACH_COLUMN (other)
        if (sb_soak_columns[heap].is_collected && sb_soak_columns[other].is_collected &&
            traces[heap].count && traces[heap].last_s + lack_s < traces[other].last_s)
            return true;
    return false;
}

/* Samples that show no resource in use are no pass, so then whatever they have is judged. */
static void choose(const struct assessing *assessing)
{
    const struct sb_soak_samples *samples = assessing->samples;
    enum sb_soak_column memory = choose_memory(assessing), gpu = choose_gpu_memory(samples);
    bool *is_judged = assessing->assessment->is_judged, has_any = false;
    for (int is_last_resort = 0; !has_any && is_last_resort <= 1; is_last_resort++) {
        SB_SOAK_EACH_COLUMN (resource) {
            enum sb_soak_column principal = sb_soak_principal(resource);
            is_judged[resource] =
                samples->has_column[resource] && sb_soak_is_resource(resource) &&
                (principal == SB_SOAK_MEMORY_BYTES ? resource == memory
                 : principal == SB_SOAK_GPU_BYTES
                     ? resource == gpu && (is_last_resort || may_use_gpu(samples->traces))
                     : is_last_resort || sb_soak_columns[resource].use == SB_SOAK_JUDGED ||
                           samples->traces[resource].peak > 0 ||
                           awaits_collection(assessing, resource));
            has_any = has_any || is_judged[resource];
        }
    }
    if (is_judged[SB_SOAK_GPU_DEVICE_BYTES])
        warn(assessing, "the GPU memory of the command's processes is not known, as in many "
                        "containers, so that of the whole GPUs was judged");
}

static void apply_allowances(const struct assessing *assessing)
{
    const struct sb_soak_options *options = assessing->trial->options;
    bool *is_judged = assessing->assessment->is_judged;
    SB_SOAK_EACH_COLUMN (resource) {
        const struct sb_soak_descriptor *descriptor = &sb_soak_columns[resource];
        enum sb_soak_column principal = sb_soak_principal(resource);
        double allowed = sb_soak_allowed_per_hour(options, resource);
        if (principal != resource && is_judged[principal] && !isnan(allowed) &&
            isnan(sb_soak_allowed_per_hour(options, principal)))
            warn(assessing, "the allowance for %s had no effect, since %s was judged",
                 descriptor->name, sb_soak_columns[principal].name);
        if (!is_judged[resource] || !isinf(allowed))
            continue;
        is_judged[resource] = false;
        if (!descriptor->whole || !isinf(sb_soak_allowed_per_hour(options, descriptor->whole)))
            warn(assessing, "%s was not judged: any growth is allowed", descriptor->name);
    }
}

static bool has_collected_heap(const struct sb_soak_samples *samples)
{
    SB_SOAK_EACH_COLUMN (heap)
        if (sb_soak_columns[heap].is_collected && samples->traces[heap].peak > 0)
            return true;
    return false;
}

double sb_soak_least_allowance(const struct sb_soak_samples *samples, enum sb_soak_column resource)
{
    const struct sb_soak_descriptor *part = &sb_soak_columns[resource];
    double whole =
        part->whole ? sb_trace_recent_peak(&samples->traces[part->whole]) / part->bytes_each : 0;
    if (resource == SB_SOAK_MALLOC_BYTES && has_collected_heap(samples))
        whole *= RUNTIME_ALLOWANCES;
    return fmax(SB_GROWTH_ALLOWED_SHARE * whole, part->least_allowance);
}

/* The growth of a trace is judged from its own first sample, so a late start is a gap unseen. */
static void doubt_late_start(const struct assessing *assessing, const struct sb_trace *trace,
                             struct sb_growth *growth)
{
    double start_s = fmax(assessing->trial->options->warmup_s, assessing->samples->first_s);
    double first_s = trace->points[sb_trace_find(trace, start_s)].at_s;
    double lacking_s = (first_s - start_s) / LATEST_START - (assessing->end_s - start_s);
    if (lacking_s > 0) {
        growth->finding = SB_GROWTH_GAP;
        growth->more_s = lacking_s;
    }
}

/* Whether the resident sets, which every sample has, kept their distance from the memory in the
 * last three quarters of the run. */
static bool rss_follows(const struct sb_trace *memory, const struct sb_trace *rss)
{
    size_t first = sb_trace_find(memory, rss->last_s / 4);
    double least = INFINITY, most = -INFINITY;
    if (!rss->count || memory->count - first < LEAST_COMPARED ||
        memory->last_s < 0.75 * rss->last_s)
        return false;
    for (size_t i = first; i < memory->count; i++) {
        size_t at = sb_trace_find(rss, memory->points[i].at_s);
        double distance =
            rss->points[at < rss->count ? at : at - 1].value - memory->points[i].value;
        least = fmin(least, distance);
        most = fmax(most, distance);
    }
    double rise = memory->last - memory->points[first].value;
    return most - least <= SB_GROWTH_ALLOWED_SHARE * rss->last &&
           (rise <= SB_GROWTH_ALLOWED_SHARE * memory->last ||
            rise > RSS_ALLOWANCES * SB_GROWTH_ALLOWED_SHARE * rss->last);
}

static bool is_slight(const struct assessing *assessing, enum sb_soak_column resource,
                      const struct sb_growth *growth)
{
    const struct sb_soak_descriptor *descriptor = &sb_soak_columns[resource];
    bool is_heap = descriptor->probe == SB_PROBE_HEAPS && descriptor->whole == SB_SOAK_MEMORY_BYTES;
    const struct sb_trace *memory =
        &assessing->samples->traces[is_heap ? descriptor->whole : resource];
    return (is_heap || sb_soak_principal(resource) == SB_SOAK_MEMORY_BYTES) &&
           isnan(sb_soak_allowed_per_hour(assessing->trial->options, resource)) &&
           growth->slope.estimate * assessing->end_s * fmax(descriptor->bytes_each, 1) <
               fmin(SLIGHT_BYTES, SLIGHT_SHARE * sb_trace_recent_peak(memory));
}

static struct sb_growth judge_alone(const struct assessing *assessing, enum sb_soak_column resource)
{
    const struct sb_soak_options *options = assessing->trial->options;
    const struct sb_soak_descriptor *descriptor = &sb_soak_columns[resource];
    const struct sb_trace *trace = &assessing->samples->traces[resource];
    struct sb_growth_rules rules = {
        .warmup_s = options->warmup_s,
        .end_s = assessing->end_s,
        .allowed_per_s = sb_soak_allowed_per_hour(options, resource) / HOUR_S,
        .least_allowance = sb_soak_least_allowance(assessing->samples, resource),
        .slight = sb_soak_principal(resource) == SB_SOAK_MEMORY_BYTES ? SLIGHT_BYTES : 0,
    };
    struct sb_growth growth = sb_growth_judge(trace, &rules);
    const struct sb_trace *rss = &assessing->samples->traces[SB_SOAK_RSS_BYTES];
    if (resource == SB_SOAK_MEMORY_BYTES && sb_growth_is_sparse(growth.finding) &&
        rss_follows(trace, rss)) {
        trace = rss;
        growth = sb_growth_judge(trace, &rules);
    }
    if (sb_growth_is_bounded(growth.finding) && awaits_collection(assessing, resource))
        sb_growth_doubt(&growth, SB_GROWTH_GAP, assessing->end_s);
    else if (sb_growth_is_bounded(growth.finding))
        doubt_late_start(assessing, trace, &growth);
    else if (growth.finding == SB_GROWTH_GROWING && descriptor->may_be_foreign)
        sb_growth_doubt(&growth, SB_GROWTH_FOREIGN, assessing->end_s);
    else if (growth.finding == SB_GROWTH_GROWING && is_slight(assessing, resource, &growth))
        sb_growth_doubt(&growth, SB_GROWTH_SLIGHT, assessing->end_s);
    if (!trace->count && !assessing->samples->row_count && assessing->trial->observed)
        growth.more_s = options->warmup_s + options->interval_s * (SB_GROWTH_MIN_SAMPLES + 1);
    growth.more_s = ceil(growth.more_s);
    return growth;
}

/* A costly probe of a large tree runs seldom, which must not keep every short soak from passing. */
static void leave_out_sparse(const struct assessing *assessing)
{
    struct sb_assessment *assessment = assessing->assessment;
    SB_SOAK_EACH_COLUMN (part) {
        enum sb_growth_finding finding = assessment->growths[part].finding;
        enum sb_soak_column whole = sb_soak_columns[part].whole;
        if (!assessment->is_judged[part] || !whole || !assessing->samples->traces[whole].count ||
            !sb_growth_is_sparse(finding))
            continue;
        const struct sb_trace *trace = &assessing->samples->traces[part];
        size_t middle = sb_trace_find(trace, trace->last_s / 2);
        double allowance = fmax(sb_soak_least_allowance(assessing->samples, part),
                                SB_GROWTH_ALLOWED_SHARE * trace->peak);
        bool has_ceased = assessing->end_s - trace->last_s >
                          fmax(MISSED_SAMPLES * trace->last_s / (double)trace->sample_count,
                               sb_soak_columns[part].is_collected ? 0 : assessing->end_s / 4);
        double rise = middle ? trace->last - trace->points[middle - 1].value : 0;
        /* What a collection freed may have hidden a leak until then. */
        if (has_ceased || awaits_collection(assessing, part) ||
            (sb_soak_columns[part].is_collected ? fabs(rise) : rise) > allowance)
            continue;
        assessment->is_judged[part] = false;
        if (assessing->samples->row_count >= SB_GROWTH_MIN_SAMPLES)
            warn(assessing, "%s showed no rise, but was sampled too seldom to be judged",
                 sb_soak_columns[part].name);
    }
}

void sb_soak_assess(const struct sb_soak_trial *trial, const struct sb_soak_samples *samples,
                    struct sb_assessment *assessment, cJSON *warnings)
{
    double duration_s = trial->options->duration_s;
    struct assessing assessing = {trial, samples, assessment, warnings,
                                  fmin(duration_s > 0 ? duration_s : INFINITY, trial->duration_s)};
    *assessment = (struct sb_assessment){0};
    choose(&assessing);
    apply_allowances(&assessing);
    SB_SOAK_EACH_COLUMN (resource)
        if (assessment->is_judged[resource])
            assessment->growths[resource] = judge_alone(&assessing, resource);
    leave_out_sparse(&assessing);
    sb_soak_weigh_heaps(trial->options, samples, assessing.end_s, assessment);
}
