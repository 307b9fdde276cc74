/* A trace in the Trace Event format and in DOT: see trace.h. No number is written with a fraction
 * by printf, which would follow the program's locale. */
#include <inttypes.h>

#include "runtime/graph/trace.h"

#define MICROSECONDS "%" PRIu64 ".%03u"
#define FROM_NS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

enum {
    CRITICAL_TRACK = 1,
    CALL_TRACK,
    FIRST_WORKER_TRACK,
};

/* As both formats have it between quotes. */
static void write_name(const struct simrt_trace *trace, size_t id, FILE *stream)
{
    for (const char *at = trace->names[trace->tasks.items[id].kernel]; *at; at++) {
        if (*at == '"' || *at == '\\')
            putc('\\', stream);
        putc((unsigned char)*at < ' ' ? ' ' : *at, stream);
    }
}

static uint32_t first_edge(const struct simrt_trace *trace, size_t id)
{
    return id ? trace->tasks.items[id - 1].edges_end : 0;
}

struct timeline {
    const struct simrt_trace *trace;
    const struct simrt_span *spans;
    unsigned number;
    uint64_t origin_ns; /* by the device's clock */
    FILE *stream;
};

static void begin_event(const struct timeline *timeline, char phase, uint64_t track, uint64_t at_ns)
{
    fprintf(timeline->stream,
            ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%" PRIu64 ",\"ts\":" MICROSECONDS, phase,
            timeline->number, track, FROM_NS(at_ns - timeline->origin_ns));
}

static uint64_t track_of(const struct simrt_span *span)
{
    return span->worker == SIMRT_CALL_WORKER ? CALL_TRACK : FIRST_WORKER_TRACK + span->worker;
}

static void write_slice(const struct timeline *timeline, size_t id, uint64_t track)
{
    const struct simrt_trace *trace = timeline->trace;
    const struct simrt_traced_task *task = &trace->tasks.items[id];
    const struct simrt_span *span = &timeline->spans[id];
    FILE *stream = timeline->stream;
    begin_event(timeline, 'X', track, span->start_ns);
    fprintf(stream, ",\"dur\":" MICROSECONDS ",\"cat\":\"%s\",\"name\":\"",
            FROM_NS(span->end_ns - span->start_ns),
            track == CRITICAL_TRACK ? "critical path" : "task");
    write_name(trace, id, stream);
    fprintf(stream, "\",\"args\":{\"task\":%zu,\"priority\":%d,\"critical\":%s,\"after\":[", id,
            task->priority, task->is_critical ? "true" : "false");
    for (uint32_t edge = first_edge(trace, id); edge < task->edges_end; edge++)
        fprintf(stream, "%s%" PRIu32, edge > first_edge(trace, id) ? "," : "",
                trace->edges.items[edge]);
    fputs("]}}", stream);
}

/* An arrow belongs to the slices that its two ends lie in. */
static void write_arrows(const struct timeline *timeline, size_t id)
{
    const struct simrt_trace *trace = timeline->trace;
    for (uint32_t edge = first_edge(trace, id); edge < trace->tasks.items[id].edges_end; edge++) {
        const struct simrt_span *ends[] = {&timeline->spans[trace->edges.items[edge]],
                                           &timeline->spans[id]};
        for (size_t i = 0; i < 2 && ends[0]->end_ns; i++) {
            begin_event(timeline, "sf"[i], track_of(ends[i]),
                        ends[i] -> start_ns + (ends[i]->end_ns - ends[i]->start_ns) / 2);
            fprintf(timeline->stream,
                    ",\"cat\":\"dependency\",\"name\":\"after\",\"bp\":\"e\",\"id\":%" PRIu64 "}",
                    (uint64_t)timeline->number << 32 | edge);
        }
    }
}

static void name_track(const struct timeline *timeline, uint64_t track, const char *name)
{
    begin_event(timeline, 'M', track, timeline->origin_ns);
    fprintf(timeline->stream, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s", name);
    if (track >= FIRST_WORKER_TRACK)
        fprintf(timeline->stream, " %" PRIu64, track - FIRST_WORKER_TRACK);
    fputs("\"}}", timeline->stream);
}

static void write_summary(const struct timeline *timeline, uint64_t at_ns)
{
    const struct simrt_trace *trace = timeline->trace;
    const struct simrt_flow_peaks peaks = trace->peaks;
    uint64_t work_ns = 0, critical_ns = 0;
    for (size_t id = 0; id < trace->tasks.count; id++) {
        uint64_t own_ns = timeline->spans[id].end_ns - timeline->spans[id].start_ns;
        work_ns += own_ns;
        critical_ns += trace->tasks.items[id].is_critical ? own_ns : 0;
    }
    begin_event(timeline, 'i', CRITICAL_TRACK, at_ns);
    fprintf(timeline->stream,
            ",\"s\":\"p\",\"name\":\"summary\",\"args\":{\"tasks\":%zu,\"tasks_left_out\":%" PRIu64
            ",\"tangles\":%" PRIu64 ",\"work_ns\":%" PRIu64 ",\"critical_path_ns\":%" PRIu64
            ",\"high_water\":{\"task_window\":%zu,\"dep_pool\":%zu,\"heap_bytes\":%zu}"
            ",\"sizes\":{\"task_window\":%zu,\"dep_pool\":%zu,\"heap_bytes\":%zu}}}",
            trace->tasks.count, trace->left_out, trace->tangles, work_ns, critical_ns,
            peaks.task_window, peaks.dep_pool, peaks.heap_bytes, trace->options.task_window,
            trace->options.dep_pool, trace->options.heap_bytes);
}

static void write_events(const struct simrt_trace *trace, unsigned number, uint64_t origin_ns,
                         FILE *stream)
{
    const struct simrt_span *spans = trace->spans.host;
    const bool is_cpu = trace->engine->info.backend == SIMRT_CPU;
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    uint64_t end_track = FIRST_WORKER_TRACK + trace->engine->info.workers;
    for (size_t id = 0; id < trace->tasks.count; id++) {
        if (!spans[id].end_ns)
            continue;
        first_ns = spans[id].start_ns < first_ns ? spans[id].start_ns : first_ns;
        last_ns = spans[id].end_ns > last_ns ? spans[id].end_ns : last_ns;
        end_track = track_of(&spans[id]) < end_track ? end_track : track_of(&spans[id]) + 1;
    }
    /* A GPU has a clock of its own. Its first task is shown where the flow was opened. */
    const struct timeline timeline = {
        trace, spans, number, is_cpu ? origin_ns : first_ns - (trace->opened_ns - origin_ns),
        stream};
    fprintf(stream,
            "%s\n{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{\"name\":\"flow %u "
            "on %s\"}}",
            number > 1 ? "," : "", number, number, is_cpu ? "the CPU" : "a GPU");
    name_track(&timeline, CRITICAL_TRACK, "critical path");
    if (trace->options.calls)
        name_track(&timeline, CALL_TRACK, "calls");
    for (uint64_t track = FIRST_WORKER_TRACK; track < end_track; track++)
        name_track(&timeline, track, is_cpu ? "worker" : "block");
    for (size_t id = 0; id < trace->tasks.count; id++) {
        if (!spans[id].end_ns)
            continue;
        write_slice(&timeline, id, track_of(&spans[id]));
        if (trace->tasks.items[id].is_critical)
            write_slice(&timeline, id, CRITICAL_TRACK);
        write_arrows(&timeline, id);
    }
    write_summary(&timeline, last_ns ? last_ns : timeline.origin_ns);
}

static void write_dot(const struct simrt_trace *trace, unsigned number, uint64_t origin_ns,
                      FILE *stream)
{
    (void)origin_ns;
    fprintf(stream, "\nsubgraph cluster_%u {\nlabel=\"flow %u\";\n", number, number);
    for (size_t id = 0; id < trace->tasks.count; id++) {
        const struct simrt_traced_task *task = &trace->tasks.items[id];
        fprintf(stream, "f%u_%zu [label=\"%zu: ", number, id, id);
        write_name(trace, id, stream);
        fputs(task->is_critical ? "\", color=red];\n" : "\"];\n", stream);
        for (uint32_t edge = first_edge(trace, id); edge < task->edges_end; edge++)
            fprintf(stream, "f%u_%" PRIu32 " -> f%u_%zu%s;\n", number, trace->edges.items[edge],
                    number, id,
                    task->is_critical && task->before == trace->edges.items[edge] + 1
                        ? " [color=red]"
                        : "");
    }
    fputs("}", stream);
}

const struct simrt_trace_format simrt_trace_events = {
    "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", "\n]}\n", write_events};
const struct simrt_trace_format simrt_trace_dot = {"digraph tasks {", "\n}\n", write_dot};
