#include "soak/verdict/weighing.h"

#include <math.h>

#define LEAST_MAPPED_SHARE 0.25
/* Of a run: the time that one step may take. */
#define STEP_SHARE 0.02

/* Memory around steady heaps may wander by this many allowances, where a collector sizes one. */
#define COLLECTED_SLACK 25.0
#define OTHER_SLACK 3.0
/* Their gaps may take this many too. That slows down, to less than this share in the tail. */
#define GAP_ALLOWANCES 10.0
#define GAP_TAIL_SHARE 0.8

struct weighing {
    const struct sb_soak_options *options;
    const struct sb_soak_samples *samples;
    struct sb_assessment *assessment;
    double end_s;
};

/* Whether a column that contains the memory hardly rose with it, beyond the `forgiven` amount. */
static bool stays_level(const struct sb_trace *trace, const struct sb_growth *memory,
                        double forgiven)
{
    size_t first = sb_trace_find(trace, memory->from_s);
    return first < trace->count &&
           sb_trace_recent_peak(trace) - sb_trace_greatest(trace, 0, first + 1) - forgiven <
               LEAST_MAPPED_SHARE * memory->slope.estimate * (trace->last_s - memory->from_s);
}

/* The most that a column's peak rose in one step since that time. */
static double largest_step(const struct sb_trace *trace, double from_s)
{
    size_t first = sb_trace_find(trace, from_s),
           width = 1 + (size_t)(STEP_SHARE * (double)trace->count);
    double peak = -INFINITY, largest = 0;
    for (size_t i = 0; i + width < trace->count; i++) {
        peak = fmax(peak, trace->points[i].high);
        if (i >= first)
            largest = fmax(largest, trace->points[i + width].high - peak);
    }
    return largest;
}

/* Garbage piles up until a collection, which is due when there is about as much as is alive. */
static bool may_be_garbage(const struct weighing *weighing, enum sb_soak_column pages)
{
    const struct sb_growth *growths = weighing->assessment->growths;
    double rise = growths[pages].slope.estimate * (weighing->end_s - growths[pages].from_s) *
                  fmax(sb_soak_columns[pages].bytes_each, 1);
    SB_SOAK_EACH_COLUMN (heap) {
        const struct sb_trace *trace = &weighing->samples->traces[heap];
        if (sb_soak_columns[heap].is_collected && pages != SB_SOAK_GPU_BYTES &&
            (weighing->end_s < SB_HEAP_FILLING_S || trace->peak == 0) &&
            (sb_growth_is_sparse(growths[heap].finding) || rise < trace->last))
            return true;
    }
    return false;
}

/* A short run sees few collections, so the one step that is forgiven may be all of a leak. */
static bool has_stepped_up(const struct weighing *weighing, enum sb_soak_column heap)
{
    const struct sb_trace *trace = &weighing->samples->traces[heap];
    size_t middle = sb_trace_find(trace, weighing->end_s / 2);
    return sb_soak_columns[heap].is_collected && weighing->end_s < SB_HEAP_FILLING_S && middle &&
           trace->last >
               sb_trace_greatest(trace, sb_trace_find(trace, weighing->end_s / 4), middle) +
                   sb_soak_least_allowance(weighing->samples, heap);
}

static void weigh_heaps(const struct weighing *weighing, enum sb_soak_column pages)
{
    enum sb_soak_column whole = sb_soak_columns[pages].whole ? sb_soak_columns[pages].whole : pages;
    const struct sb_soak_samples *samples = weighing->samples;
    struct sb_assessment *assessment = weighing->assessment;
    struct sb_growth *memory = &assessment->growths[pages];
    bool were_read = false, has_any = false, has_collector = false, all_bounded = true,
         any_growing = false;
    SB_SOAK_EACH_COLUMN (heap) {
        const struct sb_soak_descriptor *descriptor = &sb_soak_columns[heap];
        if (descriptor->probe != SB_PROBE_HEAPS || descriptor->whole != whole)
            continue;
        were_read = were_read || (heap == SB_SOAK_MALLOC_BYTES && samples->traces[heap].count);
        if (!assessment->is_judged[heap])
            continue;
        has_any = true;
        has_collector = has_collector || descriptor->is_collected;
        all_bounded = all_bounded && sb_growth_is_bounded(assessment->growths[heap].finding) &&
                      !has_stepped_up(weighing, heap);
        any_growing = any_growing || assessment->growths[heap].finding == SB_GROWTH_GROWING;
    }
    enum sb_growth_finding finding = memory->finding;
    if (!assessment->is_judged[pages] || sb_growth_is_bounded(finding) || any_growing ||
        sb_growth_is_sparse(finding))
        return;
    /* Touching what is mapped comes to an end where a JVM first uses all of its heap, and where
     * forked workers copy the pages that they shared. */
    const struct sb_trace *traces = samples->traces, *mapped = &traces[SB_SOAK_WRITABLE_BYTES];
    bool fills = pages == SB_SOAK_MEMORY_BYTES && stays_level(mapped, memory, 0);
    bool has_end = has_collector || (traces[SB_SOAK_PROCESSES].last > 1 &&
                                     stays_level(&traces[SB_SOAK_RSS_BYTES], memory, 0));
    /* A runtime also maps more at a stroke, as for its compiler, which shows no lasting growth. */
    bool may_fill = (fills && (has_end || !were_read)) ||
                    (pages == SB_SOAK_MEMORY_BYTES && has_collector &&
                     stays_level(mapped, memory, largest_step(mapped, memory->from_s)));
    double slack =
        (has_collector && pages == whole ? COLLECTED_SLACK : OTHER_SLACK) * memory->allowed;
    bool wanders = finding != SB_GROWTH_GROWING && memory->slope.estimate <= slack &&
                   memory->tail.estimate <= slack * memory->allowed_in_tail / memory->allowed;
    bool closes_gap = has_any && all_bounded &&
                      memory->slope.estimate <= GAP_ALLOWANCES * memory->allowed &&
                      memory->tail.estimate < GAP_TAIL_SHARE * memory->slope.estimate;
    if (has_any && all_bounded && ((fills && has_end) || wanders) &&
        isnan(sb_soak_allowed_per_hour(weighing->options, pages))) {
        memory->finding = SB_GROWTH_SLACK;
        memory->more_s = NAN;
    } else if (finding == SB_GROWTH_GROWING && may_fill) {
        sb_growth_doubt(memory, SB_GROWTH_FILLING, weighing->end_s);
    } else if (finding == SB_GROWTH_GROWING && (closes_gap || may_be_garbage(weighing, pages))) {
        sb_growth_doubt(memory, SB_GROWTH_SETTLING, weighing->end_s);
    }
}

void sb_soak_weigh_heaps(const struct sb_soak_options *options,
                         const struct sb_soak_samples *samples, double end_s,
                         struct sb_assessment *assessment)
{
    struct weighing weighing = {options, samples, assessment, end_s};
    weigh_heaps(&weighing, SB_SOAK_MEMORY_BYTES);
    weigh_heaps(&weighing, SB_SOAK_MAPPINGS);
    weigh_heaps(&weighing, SB_SOAK_GPU_BYTES);
}
