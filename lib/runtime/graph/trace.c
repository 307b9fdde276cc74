#include "runtime/graph/trace.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/clock.h"

#define EVENTS_START "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define EVENTS_END "\n]}\n"
#define DOT_START "digraph tasks {"
#define DOT_END "\n}\n"

/* All flows of the process that name one path share it, each as a part of its own. The file is
 * whole after each. */
struct simrt_trace_file {
    struct simrt_trace_file *next;
    char *path;
    long end_at; /* where the words that end it begin */
    unsigned flows;
    uint64_t origin_ns;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct simrt_trace_file *files;

static bool begin_file(struct simrt_trace_file *file, const char *path, const char *start,
                       const char *end)
{
    FILE *stream = fopen(path, "we");
    bool ok = stream && fprintf(stream, "%s%s", start, end) > 0;
    file->end_at = (long)strlen(start);
    file->origin_ns = (uint64_t)(sb_clock_now_s() * 1e9);
    return stream && fclose(stream) == 0 && ok && (file->path = realpath(path, NULL));
}

/* Takes the mutex locked. */
static struct simrt_trace_file *find_file(const char *path)
{
    char *full = realpath(path, NULL);
    struct simrt_trace_file *file = full ? files : NULL;
    while (file && strcmp(file->path, full) != 0)
        file = file->next;
    free(full);
    return file;
}

static bool open_file(struct simrt_trace_file **file, const char *path, const char *start,
                      const char *end, struct simrt_error *error)
{
    if (!path || !*path)
        return true;
    pthread_mutex_lock(&mutex);
    if (!(*file = find_file(path)) && (*file = calloc(1, sizeof **file))) {
        if (begin_file(*file, path, start, end)) {
            (*file)->next = files;
            files = *file;
        } else {
            free(*file);
            *file = NULL;
        }
    }
    int cause = errno;
    pthread_mutex_unlock(&mutex);
    return *file ||
           SIMRT_FAIL(error, SIMRT_INVALID, "cannot write '%s': %s", path, strerror(cause));
}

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
    if (!open_file(&timeline,
                   options->trace_path ? options->trace_path : secure_getenv("SIMRT_TRACE"),
                   EVENTS_START, EVENTS_END, error) ||
        !open_file(&dot, options->dot_path ? options->dot_path : secure_getenv("SIMRT_DOT"),
                   DOT_START, DOT_END, error))
        return false;
    if (!timeline && !dot)
        return true;
    if (timeline == dot)
        return SIMRT_FAIL(error, SIMRT_INVALID, "the timeline and the DOT file need two paths");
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
    if (simrt_inference_is_tangled(inference))
        simrt_inference_clear(inference);
    if (trace->left_out || trace->tasks.count == SIMRT_MOST_TRACED ||
        !simrt_inference_search(inference, task, &unused) ||
        trace->edges.count + inference->found.count > UINT32_MAX ||
        !SIMRT_RESERVE(trace->tasks, 1, &unused) ||
        !SIMRT_RESERVE(trace->edges, inference->found.count, &unused)) {
        trace->left_out++;
        return;
    }
    for (size_t i = 0; i < inference->found.count; i++)
        SIMRT_PUSH(trace->edges) = (uint32_t)(inference->first + inference->found.items[i] - 1);
    simrt_inference_add(inference, task);
    SIMRT_PUSH(trace->tasks) = (struct simrt_traced_task){
        task->kernel, (uint32_t)trace->edges.count, .priority = task->options.priority};
}

/* The chain of dependencies whose tasks took longest together. No number of workers beats it. */
static void mark_critical_path(struct simrt_trace *trace)
{
    const struct simrt_span *spans = trace->spans.host;
    struct simrt_traced_task *tasks = trace->tasks.items;
    uint32_t last = 0;
    for (uint32_t i = 0, edge = 0; i < trace->tasks.count; i++) {
        for (; edge < tasks[i].edges_end; edge++) {
            uint32_t earlier = trace->edges.items[edge];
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

static void write_part(const struct simrt_trace *trace, struct simrt_trace_file *file,
                       struct simrt_flow_peaks peaks)
{
    FILE *stream = file ? fopen(file->path, "r+e") : NULL;
    if (!stream)
        return;
    fseek(stream, file->end_at, SEEK_SET);
    if (file == trace->dot)
        simrt_trace_write_dot(trace, ++file->flows, stream);
    else
        simrt_trace_write_events(trace, peaks, ++file->flows, file->origin_ns, stream);
    file->end_at = ftell(stream);
    fputs(file == trace->dot ? DOT_END : EVENTS_END, stream);
    fclose(stream);
}

void simrt_trace_close(struct simrt_trace *trace, struct simrt_flow_peaks peaks, bool is_idle)
{
    if (!trace)
        return;
    if (trace->tasks.count) {
        mark_critical_path(trace);
        pthread_mutex_lock(&mutex);
        write_part(trace, trace->timeline, peaks);
        write_part(trace, trace->dot, peaks);
        pthread_mutex_unlock(&mutex);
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
