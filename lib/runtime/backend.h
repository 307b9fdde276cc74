/* What a back end gives to engine.c, which has checked the arguments. Private to the runtime. */
#ifndef SIMRT_BACKEND_H
#define SIMRT_BACKEND_H

#include "runtime/simrt.h"

#ifdef __cplusplus
extern "C" {
#endif

struct simrt_engine {
    const struct simrt_operations *operations;
    struct simrt_engine_info info;
    void *state; /* the back end's */
};

struct simrt_operations {
    size_t state_bytes;
    bool (*count)(unsigned *count, struct simrt_error *error);
    /* Fills `info` and the zeroed `state`. `close` follows even if it fails. */
    bool (*open)(struct simrt_engine *engine, const struct simrt_engine_options *options,
                 struct simrt_error *error);
    void (*close)(struct simrt_engine *engine);
    bool (*start)(struct simrt_engine *engine, const struct simrt_task *task,
                  struct simrt_error *error);
    bool (*wait)(struct simrt_engine *engine, struct simrt_error *error);
    /* By SIMRT_CLOCK_DEVICE. */
    bool (*time)(struct simrt_engine *engine, const struct simrt_task *task, size_t repeats,
                 double *seconds, struct simrt_error *error);
    void *(*allocate)(struct simrt_engine *engine, size_t bytes, struct simrt_error *error);
    void (*release)(const struct simrt_buffer *buffer);
    bool (*copy)(struct simrt_engine *engine, void *target, const void *source, size_t bytes,
                 struct simrt_error *error);
    /* These may be NULL. */
    bool (*free_bytes)(struct simrt_engine *engine, size_t *bytes, struct simrt_error *error);
    void (*rest)(struct simrt_engine *engine);
    /* Sets `host` and `device` for the binding; or if `host` is set, registers it and sets
     * `device`.
     */
    bool (*share)(struct simrt_shared *shared, struct simrt_error *error);
    void (*unshare)(const struct simrt_shared *shared);
};

extern const struct simrt_operations simrt_cpu_operations, simrt_cuda_operations;

void simrt_error_set(struct simrt_error *error, enum simrt_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define SIMRT_FAIL(...) (simrt_error_set(__VA_ARGS__), false)

#ifdef __cplusplus
}
#endif

#endif
