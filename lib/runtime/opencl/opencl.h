/* What the files of the OpenCL back end share, and what its kernels are launched with. */
#ifndef SIMRT_OPENCL_OPENCL_H
#define SIMRT_OPENCL_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <pthread.h>

#include "runtime/backend.h"

/* clang-format off */
#define SIMRT_CL_CALLS(X)                                                                          \
    X(BuildProgram) X(CreateBuffer) X(CreateCommandQueueWithProperties) X(CreateContext)           \
    X(CreateKernel) X(CreateProgramWithSource) X(CreateUserEvent) X(EnqueueBarrierWithWaitList)    \
    X(EnqueueMapBuffer) X(EnqueueMarkerWithWaitList) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer)  \
    X(EnqueueSVMMap) X(EnqueueSVMMemcpy) X(EnqueueSVMUnmap) X(EnqueueUnmapMemObject)               \
    X(EnqueueFillBuffer) X(EnqueueWriteBuffer) X(Finish) X(Flush) X(GetCommandQueueInfo)           \
    X(GetDeviceIDs) X(GetDeviceInfo) X(GetEventInfo) X(GetEventProfilingInfo)                      \
    X(GetExtensionFunctionAddressForPlatform) X(GetPlatformIDs) X(GetPlatformInfo)                 \
    X(GetProgramBuildInfo) X(ReleaseCommandQueue) X(ReleaseEvent) X(ReleaseMemObject)              \
    X(ReleaseProgram) X(RetainEvent) X(SVMAlloc) X(SVMFree) X(SetKernelArg)                        \
    X(SetKernelArgSVMPointer) X(SetUserEventStatus) X(WaitForEvents)
/* clang-format on */

#define SIMRT_CL_MEMBER(name) __typeof__(cl##name) *(name);

/* The ICD loader's, once simrt_cl_load has succeeded. */
extern struct simrt_cl_calls {
    SIMRT_CL_CALLS(SIMRT_CL_MEMBER)
} simrt_cl;

/* Of the extension cl_intel_unified_shared_memory. */
struct simrt_cl_usm {
    void *(*host)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*device)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*shared)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    cl_int (*release)(cl_context, void *);
    cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint,
                   const cl_event *, cl_event *);
    cl_int (*set_argument)(cl_kernel, cl_uint, const void *);
};

/* All engines of a device share its context, which lasts as long as the process. */
struct simrt_cl_device {
    cl_platform_id platform;
    cl_device_id id;
    pthread_mutex_t mutex; /* for opening it, and for its blocks */

    /* Once it is open: */
    cl_context context;
    cl_command_queue own_queue;       /* for maps */
    unsigned bindings, live_bindings; /* as in struct simrt_engine_info */
    enum simrt_binding pinned_kind;   /* the one that serves as SIMRT_PINNED */
    unsigned version;                 /* the major one */
    unsigned nvidia_architecture;     /* 90 for sm_90; 0 for another's device */
    size_t local_bytes;
    bool has_system_atomics, is_cpu;
    struct simrt_cl_usm usm;
    /* Of the extension cl_nv_create_buffer. */
    cl_mem (*create_nv_buffer)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
    struct simrt_cl_block *blocks;
};

/* opencl_devices.c */

bool simrt_cl_load(struct simrt_error *error);
bool simrt_cl_count(unsigned *count, struct simrt_error *error);

/* By its ordinal, which simrt_cl_count allows; and by a queue of its own. */
struct simrt_cl_device *simrt_cl_device(unsigned ordinal);
struct simrt_cl_device *simrt_cl_device_of(cl_command_queue queue);

/* Gives the device its context, if it has none yet, and describes it. */
bool simrt_cl_open(struct simrt_cl_device *device, struct simrt_engine_info *info,
                   struct simrt_error *error);

bool simrt_cl_has_extension(const struct simrt_cl_device *device, const char *name);

bool simrt_cl_check(cl_int code, const char *action, struct simrt_error *error);

/* opencl_memory.c */

extern const struct simrt_memory_operations simrt_cl_memory;

/* Whether simrt_cl_set_pointer passes it as a buffer, and not as a pointer. */
bool simrt_cl_is_buffer(struct simrt_cl_device *device, const void *address);

/* Both take any address that the device's tasks can use; a copy also any of the host's. */
cl_int simrt_cl_set_pointer(struct simrt_cl_device *device, cl_kernel kernel, cl_uint index,
                            const void *address);
int simrt_cl_launch_copy(const void *copy, void *queue);

/* opencl_stream.c */

extern const struct simrt_stream_operations simrt_cl_streams;
extern const struct simrt_event_operations simrt_cl_events;

/* A stamp fills a pad of one word, and its event tells when. A marker's would not: Intel's GPUs
 * may give it the time at which the host sent it. */
cl_mem simrt_cl_create_pad(unsigned ordinal, struct simrt_error *error);
cl_int simrt_cl_stamp(cl_command_queue queue, cl_mem pad, cl_event *stamp);

/* From the end of one command that is done to that `moment` of another. */
bool simrt_cl_elapsed(cl_event from, cl_event to, cl_profiling_info moment, double *seconds,
                      struct simrt_error *error);

/* opencl_engine.c */

/* For a task that has more to say than a code: it returns what this does. */
int simrt_cl_refuse(enum simrt_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
