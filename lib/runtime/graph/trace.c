#include "runtime/graph/trace.h"

#include <stdlib.h>

#include "core/clock.h"

static bool copy_names(struct simrt_trace *trace, const struct simrt_flow_options *options,
                       struct simrt_error *error)
{
    const char *const *given = options->kernel_names;
    if (!(trace->names =
              simrt_allocate(options->kernels.count * sizeof *trace->names, "a timeline", error)))
        return false;
    for (unsigned i = 0; i < options->kernels.count; i = ++trace->name_count)
        if (given && given[i] ? !(trace->names[i] = strdup(given[i]))
                              : asprintf(&trace->names[i], "kernel %u", i) < 0)
            return SIMRT_FAIL(error, SIMRT_NO_MEMORY, "cannot allocate a kernel's name");
    return true;
}

bool simrt_trace_open(struct simrt_trace **trace, struct simrt_engine *engine,
                      const struct simrt_flow_options *options, struct simrt_error *error)
{
    struct simrt_trace_file *timeline = NULL, *dot = NULL;
    if (!simrt_trace_file_open(
            &timeline, options->trace_path ? options->trace_path : secure_getenv("SIMRT_TRACE"),
            &simrt_trace_events, error) ||
        !simrt_trace_file_open(&dot,
                               options->dot_path ? options->dot_path : secure_getenv("SIMRT_DOT"),
                               &simrt_trace_dot, error))
        return false;
    if (!timeline && !dot)
        return true;
    struct simrt_trace *own = *trace = simrt_allocate(sizeof *own, "a timeline", error);
    if (!own)
        return false;
    *own = (struct simrt_trace){engine, .opened_ns = (uint64_t)(sb_clock_now_s() * 1e9),
                                .options = *options};
    if (!copy_names(own, options, error) ||
        !simrt_shared_take(&own->spans, engine, engine->info.pending_binding,
                           SIMRT_MOST_TRACED * sizeof(struct simrt_span), error))
        return false;
    /* Fresh pages are zero, and are taken only as they are written; locked ones need be neither. */
    if (own->spans.device)
        memset(own->spans.host, 0, own->spans.bytes);
    own->timeline = timeline;
    own->dot = dot;
    return true;
}

struct simrt_span *simrt_trace_spans(const struct simrt_trace *trace, simrt_task_id first,
                                     uint64_t *count)
{
    *count = trace && first < SIMRT_MOST_TRACED ? SIMRT_MOST_TRACED - first : 0;
    return *count ? (struct simrt_span *)(trace->spans.device ? trace->spans.device
                                                              : trace->spans.host) +
                        first
                  : NULL;
}

void simrt_trace_add(struct simrt_trace *trace, const struct simrt_submission *task)
{
    struct simrt_inference *inference = &trace->inference;
    struct simrt_error unused;
    const bool is_tangled = !trace->left_out && simrt_inference_is_tangled(inference);
    trace->tangles += is_tangled;
    if (trace->left_out || trace->tasks.count == SIMRT_MOST_TRACED ||
        (is_tangled && !simrt_inference_untangle(inference)) ||
        !simrt_inference_search(inference, task, &unused) ||
        trace->edges.count + inference->found.count > UINT32_MAX ||
        !SIMRT_RESERVE(trace->tasks, 1, &unused) ||
        !SIMRT_RESERVE(trace->edges, inference->found.count, &unused)) {
        trace->left_out++;
        return;
    }
    for (size_t i = 0; i < inference->found.count; i++)
        SIMRT_PUSH(trace->edges) = inference->found.items[i] - 1;
    simrt_inference_add(inference, task);
    SIMRT_PUSH(trace->tasks) = (struct simrt_traced_task){
        task->kernel, (uint32_t)trace->edges.count, .priority = task->options.priority};
}

/* The chain of dependencies whose tasks took longest together. No number of workers beats it. */
static void mark_critical_path(struct simrt_trace *trace)
{
    struct simrt_span *spans = trace->spans.host;
    struct simrt_traced_task *tasks = trace->tasks.items;
    uint32_t last = 0;
    for (uint32_t i = 0, edge = 0; i < trace->tasks.count; i++) {
        for (; edge < tasks[i].edges_end; edge++) {
            uint32_t earlier = trace->edges.items[edge];
            /* It is of an earlier replay than the last, which failed. */
            if (!spans[earlier].end_ns || spans[earlier].end_ns > spans[i].start_ns)
                spans[i] = (struct simrt_span){0};
            if (!tasks[i].before || tasks[earlier].path_ns > tasks[i].path_ns) {
                tasks[i].before = earlier + 1;
                tasks[i].path_ns = tasks[earlier].path_ns;
            }
        }
        tasks[i].path_ns += spans[i].end_ns - spans[i].start_ns;
        last = spans[i].end_ns && (!last || tasks[i].path_ns >= tasks[last - 1].path_ns) ? i + 1
                                                                                         : last;
    }
    for (; last; last = tasks[last - 1].before)
        tasks[last - 1].is_critical = true;
}

void simrt_trace_close(struct simrt_trace *trace, struct simrt_flow_peaks peaks, bool is_idle)
{
    if (!trace)
        return;
    if (trace->tasks.count) {
        mark_critical_path(trace);
        trace->peaks = peaks;
        simrt_trace_file_add(trace->timeline, trace);
        simrt_trace_file_add(trace->dot, trace);
    }
    if (is_idle)
        simrt_shared_release(&trace->spans);
    for (unsigned i = 0; i < trace->name_count; i++)
        free(trace->names[i]);
    free((void *)trace->names);
    simrt_inference_release(&trace->inference);
    free(trace->tasks.items);
    free(trace->edges.items);
    free(trace);
}
