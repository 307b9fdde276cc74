/* What a flow keeps for its timeline and its DOT file. trace.c gathers it, trace_write.c words
 * it, and trace_file.c keeps the files. */
#ifndef SIMRT_GRAPH_TRACE_H
#define SIMRT_GRAPH_TRACE_H

#include <stdio.h>

#include "runtime/graph/inference.h"

enum {
    SIMRT_MOST_TRACED = 1 << 20, /* tasks; the later ones are only counted */
};

struct simrt_traced_task {
    uint32_t kernel;
    uint32_t edges_end; /* and they begin where those of the task before it end */
    int priority;
    /* Filled in at the end. */
    uint32_t before;  /* one past the task before it on its longest path */
    uint64_t path_ns; /* of that path's tasks together */
    bool is_critical;
};

struct simrt_trace {
    struct simrt_engine *engine;
    struct simrt_shared spans;
    SIMRT_ARRAY(struct simrt_traced_task) tasks;
    SIMRT_ARRAY(uint32_t) edges; /* to earlier tasks */
    struct simrt_inference
        inference;     /* unlike the flow's, it forgets no batch or task that is done */
    uint64_t left_out; /* tasks */
    uint64_t tangles;  /* at each, some dependencies were lost */
    char **names;      /* of the kernels */
    unsigned name_count;
    uint64_t opened_ns;
    struct simrt_trace_file *timeline, *dot; /* or NULL */
    struct simrt_flow_peaks peaks;           /* once it is closed */
    struct simrt_flow_options options;       /* only for its sizes, and whether it has calls */
};

/* Leaves it NULL if no file is asked for. Close it either way. */
bool simrt_trace_open(struct simrt_trace **trace, struct simrt_engine *engine,
                      const struct simrt_flow_options *options, struct simrt_error *error);

/* Where the device is to write the spans of the tasks from `first` on, and for how many. Accepts
 * NULL. */
struct simrt_span *simrt_trace_spans(const struct simrt_trace *trace, simrt_task_id first,
                                     uint64_t *count);

void simrt_trace_add(struct simrt_trace *trace, const struct simrt_submission *task);

/* Writes the files. It keeps the spans for ever unless the device `is_idle`. Accepts NULL. */
void simrt_trace_close(struct simrt_trace *trace, struct simrt_flow_peaks peaks, bool is_idle);

struct simrt_trace_format {
    const char *start, *end; /* of a file */
    /* Adds flow `number`, from 1, to what the stream has. Times count from `origin_ns`. */
    void (*write)(const struct simrt_trace *trace, unsigned number, uint64_t origin_ns,
                  FILE *stream);
};

extern const struct simrt_trace_format simrt_trace_events, simrt_trace_dot;

/* Leaves it NULL if the path is NULL or empty. It lasts as long as the process. */
bool simrt_trace_file_open(struct simrt_trace_file **file, const char *path,
                           const struct simrt_trace_format *format, struct simrt_error *error);

/* Accepts NULL. */
void simrt_trace_file_add(struct simrt_trace_file *file, const struct simrt_trace *trace);

#endif
