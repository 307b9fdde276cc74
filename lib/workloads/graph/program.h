/* What the workloads that are written as task graphs share: their options, and the three ways to
 * run and time one. Each pass is timed on the host's clock, with all that it takes. */
#ifndef SB_WORKLOADS_GRAPH_PROGRAM_H
#define SB_WORKLOADS_GRAPH_PROGRAM_H

#include "bench/harness.h"

/* A workload's baselines follow these, and "all" comes last. */
enum sb_graph_method {
    SB_STREAMING,
    SB_WHOLE,
    SB_REPLAY,
    SB_GRAPH_METHODS,
};

#define SB_GRAPH_METHOD_NAMES "streaming", "whole", "replay"

/* The first member of a workload's parameters. */
struct sb_graph_params {
    const char *device;
    int method;
    int64_t threads, task_window, dep_pool, seed;
    uint64_t heap_bytes;
    double stall_timeout_s;
    struct sb_sampling sampling;
};

/* Whether the method, one of `names`, is chosen and exists on that device. Baselines need a GPU. */
bool sb_graph_has_method(const struct sb_graph_params *params, const char *const *names,
                         int method);

bool sb_graph_check(const struct sb_graph_params *params, const char *const *names,
                    struct sb_error *error);

/* Returns how many methods there are. */
size_t sb_graph_promise(const struct sb_graph_params *params, const char *const *names,
                        struct sb_promise *promise);

/* The first member of a workload's own struct, which is the context of all of its calls. */
struct sb_program {
    struct sb_device *device;
    const struct sb_graph_params *params;
    struct simrt_kernels kernels;
    size_t heap_bytes; /* unless the parameters name a size */
    /* Submits one pass. */
    bool (*submit)(void *context, struct simrt_flow *flow, struct simrt_error *fault);
    /* As in a trial. `reset` must give other inputs than the passes before it had. */
    bool (*reset)(void *context, struct sb_error *error);
    bool (*verify)(void *context, uint64_t passes, struct sb_error *error);
    bool (*corrupt)(void *context, struct sb_error *error);
    /* Loads inputs that `reset` never gives, if it always gives the same. May be NULL. */
    bool (*vary)(void *context, struct sb_error *error);

    /* Of the last measurement. */
    struct simrt_flow_totals totals; /* of a whole graph; zero for the other methods */
    double build_s;                  /* NaN unless a graph was built beforehand */
    struct sb_timing timing;

    /* Private. */
    struct sb_sampling sampling;
    struct simrt_flow *flow;
    struct simrt_graph *graph;
    bool (*baseline)(void *context, struct sb_error *error);
};

/* After a stall or a fault the device is abandoned, and no buffer may be released. */
bool sb_program_measure(struct sb_program *program, enum sb_graph_method method,
                        struct sb_error *error);

/* The same for another way to do a pass, which may leave its work in the engine. */
bool sb_program_measure_baseline(struct sb_program *program,
                                 bool (*pass)(void *context, struct sb_error *error),
                                 struct sb_error *error);

/* Fills SB_PROGRAM_COLUMNS of a row that has its coordinates. */
void sb_program_report(const struct sb_program *program, struct sb_results *results, cJSON *row);

/* clang-format off */
#define SB_GRAPH_KEYS(method_names, method_help)                                                   \
    SB_DEVICE_KEY(struct sb_graph_params),                                                         \
    {"method", SB_KEY_CHOICE, offsetof(struct sb_graph_params, method), .help = (method_help),     \
     .fallback = "all", .choices = (method_names)},                                                \
    {"threads", SB_KEY_INTEGER, offsetof(struct sb_graph_params, threads),                         \
     .help = "CPU workers. Without it, one for each core.", .min = 1, .max = 1 << 20},             \
    {"task_window", SB_KEY_INTEGER, offsetof(struct sb_graph_params, task_window),                 \
     .help = "The most tasks that are not yet done. Without it, 16,384 when streaming, and "       \
             "1,048,576 in a whole graph.", .min = 1, .max = 1 << 26},                             \
    {"dep_pool", SB_KEY_INTEGER, offsetof(struct sb_graph_params, dep_pool),                       \
     .help = "The most dependencies among them. Without it, 8 for each.", .min = 1,                \
     .max = 1 << 30},                                                                              \
    {"stall_timeout_s", SB_KEY_NUMBER, offsetof(struct sb_graph_params, stall_timeout_s),          \
     .help = "Fail if no task ends for so many seconds.", .fallback = "10", .min = 0.05,           \
     .max = 1e9},                                                                                  \
    SB_STOPPING_KEYS(struct sb_graph_params, "1s"),                                                \
    SB_SEED_KEY(struct sb_graph_params)

#define SB_HEAP_KEY(default_help)                                                                  \
    {"heap_bytes", SB_KEY_SIZE, offsetof(struct sb_graph_params, heap_bytes),                      \
     .help = "The room for temporaries. Without it, " default_help ".", .min = 1, .max = 0x1p62}

#define SB_METHOD_COLUMN                                                                           \
    {"method", SB_COLUMN_TEXT, .help = "How a pass was run.", .heading = "method",                 \
     .coordinate = true}

#define SB_PROGRAM_COLUMNS                                                                         \
    {"threads", SB_COLUMN_INTEGER, .help = "CPU workers.", .nullable = true},                      \
    {"dependencies", SB_COLUMN_INTEGER, .help = "Those that were inferred for a replay.",          \
     .nullable = true},                                                                            \
    {"build_ms", SB_COLUMN_NUMBER, .help = "What it took, once, to build a graph beforehand.",     \
     .heading = "build ms", .nullable = true},                                                     \
    SB_HARNESS_COLUMNS
/* clang-format on */

#endif
