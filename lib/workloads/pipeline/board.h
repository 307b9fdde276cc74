/* What the pipeline's three processes share on the host: a supervisor, which never touches a GPU
 * and so can fork, and its two children. */
#ifndef SB_WORKLOADS_PIPELINE_BOARD_H
#define SB_WORKLOADS_PIPELINE_BOARD_H

#include <sys/types.h>

#include "bench/devices.h"
#include "bench/samples.h"
#include "workloads/pipeline/flow.h"

/* With every default filled in. */
struct sb_pipeline_params {
    const char *device, *summary;
    double duration_s, interval_s, hang_timeout_s;
    int64_t envs, ring, ingress, epochs, threads, seed;
    bool probe;
};

enum sb_role {
    SB_COLLECTOR,
    SB_LEARNER,
    SB_ROLES,
};

extern const char *const sb_role_names[];

static inline enum sb_role sb_role_other(enum sb_role role)
{
    return role == SB_COLLECTOR ? SB_LEARNER : SB_COLLECTOR;
}

static inline enum sb_role sb_stage_role(enum sb_stage stage)
{
    return stage == SB_STAGE_SIMULATE ? SB_COLLECTOR : SB_LEARNER;
}

/* A probe times the stages, and the host's check. */
enum {
    SB_PHASE_CHECK = SB_STAGES,
    SB_PHASES,
};

/* How far a child has come. What it wrote before is the others' to read. */
enum sb_milestone {
    SB_BORN,
    SB_EXPORTED, /* its device is described, and its tickets are valid */
    SB_READY,
    SB_DETACHED, /* all is drained, and it has released what it imported */
    SB_CLOSED,
};

struct sb_seat {
    pid_t pid;
    _Atomic int milestone;
    atomic_bool failed; /* with `error`; it then waits to be killed */
    struct sb_error error;
    struct simrt_engine_info info; /* without `cpus`, and with a CPU's name too */
    unsigned first_cpu;
};

struct sb_board {
    struct sb_pipeline_params params;
    struct sb_flow flow;
    struct sb_seat seats[SB_ROLES];
    struct simrt_ticket ring, ingress, events[SB_STAGE_LEARN][SB_FLOW_MAX_SLOTS];
    /* A stage's count rises while it gets on, or has another to wait for. */
    _Atomic uint64_t beats[SB_STAGES];
    /* The supervisor writes these. */
    _Atomic double start_s; /* zero until both children are ready */
    atomic_bool stopping;
    /* The learner writes these. */
    _Atomic uint64_t dropped;
    double drained_s;
    struct sb_samples phase_s[SB_PHASES];
};

enum sb_shutdown {
    SB_SHUTDOWN_NORMAL,
    SB_SHUTDOWN_SIGNAL,
    /* These leave it undrained. */
    SB_SHUTDOWN_FAILED_CHECK,
    SB_SHUTDOWN_PROCESS_DIED,
    SB_SHUTDOWN_PROCESS_STALLED,
    SB_SHUTDOWN_ERROR,
};

struct sb_pipeline_ending {
    enum sb_shutdown shutdown;
    double elapsed_s;
    /* Unless it drained: */
    const char *process; /* that failed, if a child did */
    struct sb_error error;
};

static inline bool sb_ending_is_clean(const struct sb_pipeline_ending *ending)
{
    return ending->shutdown <= SB_SHUTDOWN_SIGNAL;
}

/* The whole life of a child. It exits if all went well, and else waits to be killed. */
_Noreturn void sb_pipeline_serve(struct sb_board *board, enum sb_role role);

/* Starts both children, gives the rows, and returns when neither is left. */
void sb_pipeline_supervise(struct sb_board *board, struct sb_results *results,
                           struct sb_pipeline_ending *ending);

#endif
