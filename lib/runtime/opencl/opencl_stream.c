/* OpenCL's queues and events. */
#include <math.h>
#include <stdlib.h>

#include "core/clock.h"
#include "runtime/engine.h"
#include "runtime/opencl/opencl.h"

#define PAUSE_SHARE 0.02
#define LONGEST_PAUSE_S 0.01

/* An OpenCL event belongs to one command, so each record replaces it. */
struct latest {
    pthread_mutex_t mutex;
    cl_event marker;
    cl_mem pad; /* if it is timed */
};

cl_mem simrt_cl_create_pad(unsigned ordinal, struct simrt_error *error)
{
    cl_int code = CL_SUCCESS;
    cl_mem pad = simrt_cl.CreateBuffer(simrt_cl_device(ordinal)->context, CL_MEM_READ_WRITE,
                                       sizeof(cl_uint), NULL, &code);
    return simrt_cl_check(code, "create a buffer to time with", error) ? pad : NULL;
}

cl_int simrt_cl_stamp(cl_command_queue queue, cl_mem pad, cl_event *stamp)
{
    const cl_uint word = 0;
    return simrt_cl.EnqueueFillBuffer(queue, pad, &word, sizeof word, 0, sizeof word, 0, NULL,
                                      stamp);
}

/* The caller releases it. NULL before the first record. */
static cl_event hold_marker(const struct simrt_event *event)
{
    struct latest *latest = event->state;
    pthread_mutex_lock(&latest->mutex);
    cl_event marker = latest->marker;
    if (marker)
        simrt_cl.RetainEvent(marker);
    pthread_mutex_unlock(&latest->mutex);
    return marker;
}

static void set_marker(const struct simrt_event *event, cl_event marker)
{
    struct latest *latest = event->state;
    pthread_mutex_lock(&latest->mutex);
    if (latest->marker)
        simrt_cl.ReleaseEvent(latest->marker);
    latest->marker = marker;
    pthread_mutex_unlock(&latest->mutex);
}

static bool open_stream(struct simrt_stream *stream, struct simrt_error *error)
{
    const cl_queue_properties timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    const struct simrt_cl_device *device = simrt_cl_device(stream->engine->info.device);
    cl_int code = CL_SUCCESS;
    stream->state =
        simrt_cl.CreateCommandQueueWithProperties(device->context, device->id, timed, &code);
    return simrt_cl_check(code, "create a queue", error);
}

static void close_stream(const struct simrt_stream *stream)
{
    simrt_cl.ReleaseCommandQueue(stream->state);
}

/* A queue need not begin a command before it is flushed. */
static bool send(const struct simrt_stream *stream, cl_int code, const char *action,
                 struct simrt_error *error)
{
    return simrt_cl_check(code ? code : simrt_cl.Flush(stream->state), action, error);
}

static bool add_copy(const struct simrt_stream *stream, const struct simrt_copy *copy,
                     struct simrt_error *error)
{
    return send(stream, simrt_cl_launch_copy(copy, stream->state), "copy to or from the device",
                error);
}

static bool add_record(const struct simrt_stream *stream, const struct simrt_event *event,
                       struct simrt_error *error)
{
    cl_event marker = NULL;
    cl_mem pad = ((const struct latest *)event->state)->pad;
    cl_int code = pad ? simrt_cl_stamp(stream->state, pad, &marker)
                      : simrt_cl.EnqueueMarkerWithWaitList(stream->state, 0, NULL, &marker);
    if (code == CL_SUCCESS)
        set_marker(event, marker);
    return send(stream, code, "record an event", error);
}

static bool add_await(const struct simrt_stream *stream, const struct simrt_event *event,
                      struct simrt_error *error)
{
    if (event->device != stream->engine->info.device)
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "two OpenCL devices share no events");
    cl_event marker = hold_marker(event);
    if (!marker)
        return true;
    cl_int code = simrt_cl.EnqueueBarrierWithWaitList(stream->state, 1, &marker, NULL);
    simrt_cl.ReleaseEvent(marker);
    return send(stream, code, "await an event", error);
}

static bool finish(const struct simrt_stream *stream, struct simrt_error *error)
{
    return simrt_cl_check(simrt_cl.Finish(stream->state), "finish the device's work", error) ||
           simrt_fault_keep(stream->engine, error);
}

const struct simrt_stream_operations simrt_cl_streams = {open_stream, close_stream, add_copy,
                                                         add_record,  add_await,    finish};

static bool create(struct simrt_event *event, struct simrt_handle *handle,
                   struct simrt_error *error)
{
    (void)handle;
    struct latest *latest = event->state = simrt_allocate(sizeof *latest, "an event", error);
    if (!latest || (event->timed && !(latest->pad = simrt_cl_create_pad(event->device, error)))) {
        free(latest);
        event->state = NULL;
        return false;
    }
    pthread_mutex_init(&latest->mutex, NULL);
    return true;
}

static void release(const struct simrt_event *event)
{
    struct latest *latest = event->state;
    set_marker(event, NULL);
    if (latest->pad)
        simrt_cl.ReleaseMemObject(latest->pad);
    free(latest);
}

/* Above CL_COMPLETE if the time ran out, and below it after a failure. */
static cl_int await_status(cl_event marker, double timeout_s)
{
    if (isinf(timeout_s))
        return simrt_cl.WaitForEvents(1, &marker);
    for (double start_s = sb_clock_now_s();;) {
        cl_int status = CL_QUEUED;
        cl_int code = simrt_cl.GetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                            sizeof status, &status, NULL);
        double waited_s = sb_clock_now_s() - start_s;
        if (code != CL_SUCCESS || status <= CL_COMPLETE || waited_s >= timeout_s)
            return code ? code : status;
        sb_clock_sleep(fmin(waited_s * PAUSE_SHARE, LONGEST_PAUSE_S));
    }
}

static bool wait_for_event(const struct simrt_event *event, double timeout_s,
                           struct simrt_error *error)
{
    cl_event marker = hold_marker(event);
    if (!marker)
        return true;
    cl_int status = await_status(marker, timeout_s);
    simrt_cl.ReleaseEvent(marker);
    if (status > CL_COMPLETE)
        return SIMRT_FAIL(error, SIMRT_TIMEOUT, "the work is not done after %g s", timeout_s);
    return status == CL_COMPLETE ||
           SIMRT_FAIL(error, SIMRT_FAULT, "cannot finish the device's work: OpenCL's error %d",
                      status);
}

bool simrt_cl_elapsed(cl_event from, cl_event to, cl_profiling_info moment, double *seconds,
                      struct simrt_error *error)
{
    cl_ulong ends_ns[2] = {0};
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; i < 2 && code == CL_SUCCESS; i++)
        code = simrt_cl.GetEventProfilingInfo(i ? to : from, i ? moment : CL_PROFILING_COMMAND_END,
                                              sizeof *ends_ns, &ends_ns[i], NULL);
    *seconds = (double)(int64_t)(ends_ns[1] - ends_ns[0]) * 1e-9;
    return simrt_cl_check(code, "read the events", error);
}

static bool elapsed(const struct simrt_event *from, const struct simrt_event *to, double *seconds,
                    struct simrt_error *error)
{
    cl_event first = hold_marker(from), second = hold_marker(to);
    bool ok = simrt_cl_elapsed(first, second, CL_PROFILING_COMMAND_END, seconds, error);
    simrt_cl.ReleaseEvent(first);
    simrt_cl.ReleaseEvent(second);
    return ok;
}

const struct simrt_event_operations simrt_cl_events = {
    .create = create, .release = release, .wait = wait_for_event, .elapsed = elapsed};
