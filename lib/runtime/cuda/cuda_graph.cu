/* Runs of a plan on a GPU. The scheduler is in simrt.cuh. */
#include "runtime/cuda/cuda.cuh"

namespace simrt
{
namespace
{

void CUDART_CB part_with(void *launch)
{
    __atomic_fetch_sub(&static_cast<simrt_launch *>(launch)->guests, 1, __ATOMIC_RELEASE);
}

/* CUDA passes the reference on to each copy and instance of its graph. */
bool lend_to(cudaGraph_t graph, simrt_launch *launch, simrt_error *error)
{
    static const char action[] = "lend a graph to CUDA's";
    cudaUserObject_t guest = nullptr;
    if (!check(cudaUserObjectCreate(&guest, launch, part_with, 1, cudaUserObjectNoDestructorSync),
               action, error))
        return false;
    __atomic_fetch_add(&launch->guests, 1, __ATOMIC_RELAXED);
    bool ok = check(cudaGraphRetainUserObject(graph, guest), action, error);
    cudaUserObjectRelease(guest);
    return ok;
}

bool start(const simrt_launch *launch, cudaStream_t stream, simrt_error *error)
{
    simrt_plan plan = launch->plan;
    plan.signals = launch->engine->signals;
    plan.kernel_count = launch->kernels.count;
    plan.multiprocessors = launch->engine->info.multiprocessors;
    size_t state_bytes = (size_t{SIMRT_STATE_STRANDS} + plan.strand_count) * sizeof *plan.state;
    if (!check(cudaMemsetAsync(plan.state, 0, state_bytes, stream), "reset the scheduler", error))
        return false;
    /* An error that the caller has left behind would pass for this launch's, and have it repeated.
     */
    cudaGetLastError();
    cudaError_t code = static_cast<cudaError_t>(launch->kernels.cuda(&plan, stream));
    if (code == cudaErrorInvalidDeviceFunction)
        return SIMRT_FAIL(error, SIMRT_INVALID,
                          "the kernels' count is %u, but simrt::schedule lists another number",
                          plan.kernel_count);
    return check(code, "launch the scheduler", error);
}

/* Under capture, the wait and the record become nodes, so that they order each launch of it. */
bool run(simrt_launch *launch, void *const *foreign, simrt_error *error)
{
    cudaStream_t stream =
        foreign ? static_cast<cudaStream_t>(*foreign) : stream_of(&launch->engine->stream);
    cudaEvent_t done = event_of(launch->done);
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    if (!use(launch->engine, error) ||
        (foreign && !check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph),
                           "use the caller's stream", error)))
        return false;
    bool captured = status == cudaStreamCaptureStatusActive;
    if ((captured && !lend_to(graph, launch, error)) ||
        !check(cudaStreamWaitEvent(stream, done, captured ? cudaEventWaitExternal : 0),
               "await the last replay", error))
        return false;
    /* Even a failed start may have added a step that touches the plan. */
    simrt_error unused;
    bool started = start(launch, stream, error);
    bool recorded =
        check(cudaEventRecordWithFlags(done, stream, captured ? cudaEventRecordExternal : 0),
              "record an event", started ? error : &unused);
    if (recorded || captured)
        return started && recorded;
    /* Unlike a refusal, this may have run, so it must not simply be tried again. */
    launch->lost = true;
    return simrt_fault_keep(launch->engine, error);
}

uint64_t pulse(const simrt_engine *engine)
{
    return __atomic_load_n(&engine->signals->pulse, __ATOMIC_RELAXED);
}

void relax(int *saved)
{
    cudaStreamCaptureMode mode =
        *saved ? static_cast<cudaStreamCaptureMode>(*saved - 1) : cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    *saved = *saved ? 0 : mode + 1;
}

} // namespace

const simrt_graph_operations cuda_graphs = {run, pulse, relax, nullptr};

} // namespace simrt
