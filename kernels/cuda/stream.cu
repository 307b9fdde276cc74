#include "kernels/stream.h"

#include "kernels/cuda/launch.cuh"

namespace
{

__global__ void fill(sb_stream_job job)
{
    for (size_t i = sb_first_index(); i < job.count; i += sb_index_stride())
        sb_stream_fill_element(&job, i);
}

__global__ void poison(sb_stream_job job)
{
    for (size_t i = sb_first_index(); i < job.count; i += sb_index_stride())
        job.out[i] = SB_STREAM_POISON;
}

__global__ void check(sb_stream_job job)
{
    sb_kernel_tally found = {};
    for (size_t i = sb_first_index(); i < job.count; i += sb_index_stride())
        sb_stream_check_element(&job, i, &found);
    sb_add_findings(job.tallies, found);
}

template <sb_stream_kernel KERNEL> __device__ double compute(double scalar, double x, double y)
{
    return KERNEL == SB_STREAM_WRITE   ? scalar
           : KERNEL == SB_STREAM_COPY  ? x
           : KERNEL == SB_STREAM_SCALE ? scalar * x
           : KERNEL == SB_STREAM_ADD   ? x + y
                                       : x + scalar * y;
}

__device__ double2 load_pair(const double *array, size_t pair)
{
    return reinterpret_cast<const double2 *>(array)[pair];
}

/* For a kernel that also stores. On Hopper, memory is 1 to 2% faster when L2 evicts what was read
 * last, and so what was written first. That is no reuse of cached input: the gain is the same when
 * each pass has arrays of its own. Other architectures need that check before they get the hint. */
__device__ double2 load_pair_beside_stores(const double *array, size_t pair)
{
#if __CUDA_ARCH__ == 900
    uint64_t policy;
    double2 value;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("ld.global.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;"
                 : "=d"(value.x), "=d"(value.y)
                 : "l"(array + 2 * pair), "l"(policy));
    return value;
#else
    return load_pair(array, pair);
#endif
}

/* Each thread makes one 16-byte access to each array. */
template <sb_stream_kernel KERNEL>
__global__ void map(double *__restrict__ out, const double *__restrict__ x,
                    const double *__restrict__ y, double scalar, size_t count)
{
    const bool reads_x = sb_stream_reads_x(KERNEL), reads_y = sb_stream_reads_y(KERNEL);
    size_t pair = sb_first_index(), i = 2 * pair;
    if (i + 1 < count) {
        double2 a = reads_x ? load_pair_beside_stores(x, pair) : double2{};
        double2 b = reads_y ? load_pair_beside_stores(y, pair) : double2{};
        reinterpret_cast<double2 *>(out)[pair] = {compute<KERNEL>(scalar, a.x, b.x),
                                                  compute<KERNEL>(scalar, a.y, b.y)};
    } else if (i < count) {
        out[i] = compute<KERNEL>(scalar, reads_x ? x[i] : 0, reads_y ? y[i] : 0);
    }
}

template <sb_stream_kernel KERNEL> __device__ uint64_t term(double x, double y)
{
    return KERNEL == SB_STREAM_READ ? sb_stream_bits(x) : __double2ull_rn(x * y);
}

/* Each thread has LOADS 16-byte loads from each array in flight. */
template <sb_stream_kernel KERNEL, unsigned LOADS>
__global__ void __launch_bounds__(1024, 1)
    reduce(sb_kernel_tally *tallies, const double *__restrict__ x, const double *__restrict__ y,
           size_t count)
{
    const bool reads_y = sb_stream_reads_y(KERNEL);
    size_t tile = 2 * LOADS * blockDim.x, begin = blockIdx.x * tile;
    uint64_t sum = 0;
    if (begin + tile <= count) {
        double2 a[LOADS], b[LOADS];
#pragma unroll
        for (unsigned k = 0; k < LOADS; k++) {
            a[k] = load_pair(x + begin, k * blockDim.x + threadIdx.x);
            b[k] = reads_y ? load_pair(y + begin, k * blockDim.x + threadIdx.x) : double2{};
        }
#pragma unroll
        for (unsigned k = 0; k < LOADS; k++)
            sum += term<KERNEL>(a[k].x, b[k].x) + term<KERNEL>(a[k].y, b[k].y);
    } else {
        for (size_t i = begin + threadIdx.x; i < count; i += blockDim.x)
            sum += term<KERNEL>(x[i], reads_y ? y[i] : 0);
    }
    sb_warp_add(&sb_block_tally(tallies)->sum, sum);
}

/* Each thread takes `pairs` pairs of elements. */
template <typename... Parameters, typename... Arguments>
int launch(void (*kernel)(Parameters...), unsigned pairs, const sb_stream_job &job,
           cudaStream_t stream, Arguments... arguments)
{
    size_t tile = 2 * pairs * job.shape.block_threads;
    size_t blocks = tile ? (job.count + tile - 1) / tile : 0;
    if (blocks < 1 || blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    kernel<<<static_cast<unsigned>(blocks), job.shape.block_threads, job.shape.reserved_kib * 1024,
             stream>>>(arguments..., job.count);
    return cudaGetLastError();
}

template <sb_stream_kernel KERNEL> int launch_map(const sb_stream_job &job, cudaStream_t stream)
{
    double scalar = static_cast<double>(sb_stream_scalar(job.seed));
    return launch(map<KERNEL>, 1, job, stream, job.out, job.x, job.y, scalar);
}

template <sb_stream_kernel KERNEL, unsigned LOADS>
int launch_reduce(const sb_stream_job &job, cudaStream_t stream)
{
    return launch(reduce<KERNEL, LOADS>, LOADS, job, stream, job.tallies, job.x, job.y);
}

/* In the order of enum sb_stream_kernel. */
int (*const launchers[SB_STREAM_KERNELS])(const sb_stream_job &, cudaStream_t) = {
    launch_reduce<SB_STREAM_READ, 8>, launch_map<SB_STREAM_WRITE>, launch_map<SB_STREAM_COPY>,
    launch_map<SB_STREAM_SCALE>,      launch_map<SB_STREAM_ADD>,   launch_map<SB_STREAM_TRIAD>,
    launch_reduce<SB_STREAM_DOT, 4>,
};

} // namespace

int sb_cuda_stream_fill(const void *job, void *stream)
{
    return sb_launch_walk(fill, job, stream);
}

int sb_cuda_stream_poison(const void *job, void *stream)
{
    return sb_launch_walk(poison, job, stream);
}

int sb_cuda_stream_check(const void *job, void *stream)
{
    return sb_launch_walk(check, job, stream);
}

int sb_cuda_stream_run(const void *job, void *stream)
{
    const sb_stream_job &own = *static_cast<const sb_stream_job *>(job);
    return launchers[own.kernel](own, static_cast<cudaStream_t>(stream));
}
