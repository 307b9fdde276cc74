#include "workloads/burn/cublas.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* What is used of cublas_api.h, as it has been since cuBLAS 11. */
enum {
    STATUS_ALLOC_FAILED = 3,
    STATUS_ARCH_MISMATCH = 8,
    STATUS_NOT_SUPPORTED = 15,
    OP_N = 0,
    OP_T = 1,
    REAL_32F = 0,
    REAL_64F = 1,
    REAL_16F = 2,
    REAL_16BF = 14,
    COMPUTE_32F = 68,
    COMPUTE_64F = 70,
    COMPUTE_32F_FAST_TF32 = 77,
    GEMM_DEFAULT = -1,
};
typedef int create_call(void **handle);
typedef int destroy_call(void *handle);
typedef int set_stream_call(void *handle, void *stream);
typedef int gemm_call(void *handle, int a_operation, int b_operation, int m, int n, int k,
                      const void *alpha, const void *a, int a_type, int a_stride, const void *b,
                      int b_type, int b_stride, const void *beta, void *c, int c_type, int c_stride,
                      int compute_type, int algorithm);

static const struct {
    int input, result, compute;
} types[SB_GEMM_PRECISIONS] = {
    [SB_GEMM_BF16] = {REAL_16BF, REAL_32F, COMPUTE_32F},
    [SB_GEMM_FP16] = {REAL_16F, REAL_32F, COMPUTE_32F},
    [SB_GEMM_TF32] = {REAL_32F, REAL_32F, COMPUTE_32F_FAST_TF32},
    [SB_GEMM_FP32] = {REAL_32F, REAL_32F, COMPUTE_32F},
    [SB_GEMM_FP64] = {REAL_64F, REAL_64F, COMPUTE_64F},
};

/* Settings under which cuBLAS would compute one precision on the units of another. */
static const struct {
    enum sb_gemm_precision precision;
    const char *name, *value;
} overrides[] = {
    {SB_GEMM_TF32, "NVIDIA_TF32_OVERRIDE", "0"},
    {SB_GEMM_FP32, "NVIDIA_TF32_OVERRIDE", "1"},
    {SB_GEMM_FP32, "CUBLAS_EMULATE_SINGLE_PRECISION", "1"},
    {SB_GEMM_FP64, "CUBLAS_EMULATE_DOUBLE_PRECISION", "1"},
};

struct sb_cublas {
    struct sb_device *device;
    create_call *create;
    destroy_call *destroy;
    set_stream_call *set_stream;
    gemm_call *gemm;
    void *handle;
    int status; /* of the latest call */
};

struct batch {
    struct sb_cublas *cublas;
    const struct sb_gemm_job *job;
    size_t count, job_step;
    int (*check)(const void *job, void *stream);
};

/* It stays loaded: its handlers run at exit. */
static void *load(struct sb_error *error)
{
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/"};
    const char *path = getenv("SIMBENCH_CUBLAS");
    void *library = NULL;
    if (path && *path) {
        if (!(library = dlopen(path, RTLD_LAZY)))
            sb_error_set(error, SB_ERROR_UNSUPPORTED, "cannot load cuBLAS: %s", dlerror());
        return library;
    }
    for (size_t i = 0; i < SB_COUNT(folders) && !library; i++) {
        for (int version = 13; version >= 11 && !library; version--) {
            char name[64];
            snprintf(name, sizeof name, "%slibcublas.so.%d", folders[i], version);
            library = dlopen(name, RTLD_LAZY);
        }
    }
    if (!library)
        sb_error_set(error, SB_ERROR_UNSUPPORTED,
                     "cuBLAS is not installed: put libcublas.so.13, .12 or .11 on "
                     "LD_LIBRARY_PATH, or name the file in SIMBENCH_CUBLAS");
    return library;
}

static bool check_status(const struct sb_cublas *cublas, const char *action, struct sb_error *error)
{
    const char *limit = cublas->status == STATUS_ALLOC_FAILED    ? "too little GPU memory is free"
                        : cublas->status == STATUS_ARCH_MISMATCH ? "this GPU lacks the feature"
                        : cublas->status == STATUS_NOT_SUPPORTED ? "it is not supported here"
                                                                 : NULL;
    return cublas->status == 0 || SB_FAIL(error, limit ? SB_ERROR_UNSUPPORTED : SB_ERROR_SYSTEM,
                                          "cuBLAS cannot %s: %s (status %d)", action,
                                          limit ? limit : "the call failed", cublas->status);
}

/* As tasks, these run with their GPU as the thread's current one. */
static int start(const void *arguments, void *stream)
{
    struct sb_cublas *cublas = ((const struct batch *)arguments)->cublas;
    cublas->status = cublas->create(&cublas->handle);
    if (cublas->status)
        cublas->handle = NULL;
    else
        cublas->status = cublas->set_stream(cublas->handle, stream);
    return 0;
}

static int stop(const void *arguments, void *stream)
{
    struct sb_cublas *cublas = ((const struct batch *)arguments)->cublas;
    (void)stream;
    cublas->destroy(cublas->handle);
    return 0;
}

static int enqueue(const void *arguments, void *stream)
{
    static const float narrow[] = {1, 0};
    static const double wide[] = {1, 0};
    const struct batch *batch = arguments;
    const struct sb_gemm_job *job = batch->job;
    struct sb_cublas *cublas = batch->cublas;
    const void *one = &narrow[0], *zero = &narrow[1];
    if (job->precision == SB_GEMM_FP64) {
        one = &wide[0];
        zero = &wide[1];
    }
    int input = types[job->precision].input, code = 0;
    for (size_t i = 0; i < batch->count && !cublas->status && !code; i++, job += batch->job_step) {
        int m = (int)job->m, k = (int)job->k;
        cublas->status = cublas->gemm(
            cublas->handle, OP_T, OP_N, m, (int)job->n, k, one, job->matrices[SB_GEMM_A], input, k,
            job->matrices[SB_GEMM_B], input, k, zero, job->matrices[job->target],
            types[job->precision].result, m, types[job->precision].compute, GEMM_DEFAULT);
        if (batch->check && !cublas->status)
            code = batch->check(job, stream);
    }
    return code;
}

struct sb_cublas *sb_cublas_open(struct sb_device *device, struct sb_error *error)
{
    const struct sb_backend *backend = sb_backend_of(device->choice.backend);
    if (!(backend->capabilities & SB_HAS_CUBLAS)) {
        sb_error_set(error, SB_ERROR_UNSUPPORTED, "it needs cuBLAS, which %s cannot use",
                     backend->title);
        return NULL;
    }
    void *library = load(error);
    if (!library)
        return NULL;
    struct sb_cublas *cublas = sb_arena_alloc(&device->arena, 1, sizeof *cublas);
    cublas->device = device;
    cublas->create = __extension__(create_call *) dlsym(library, "cublasCreate_v2");
    cublas->destroy = __extension__(destroy_call *) dlsym(library, "cublasDestroy_v2");
    cublas->set_stream = __extension__(set_stream_call *) dlsym(library, "cublasSetStream_v2");
    cublas->gemm = __extension__(gemm_call *) dlsym(library, "cublasGemmEx");
    if (!cublas->create || !cublas->destroy || !cublas->set_stream || !cublas->gemm) {
        sb_error_set(error, SB_ERROR_UNSUPPORTED, "the library lacks the functions of cuBLAS");
        return NULL;
    }
    struct simrt_task task = {.cuda = start, .arguments = &(struct batch){.cublas = cublas}};
    if (sb_device_run(device, &task, error) && check_status(cublas, "start", error))
        return cublas;
    sb_cublas_close(cublas);
    return NULL;
}

void sb_cublas_close(struct sb_cublas *cublas)
{
    struct simrt_task task = {.cuda = stop, .arguments = &(struct batch){.cublas = cublas}};
    if (cublas && cublas->handle)
        sb_device_run(cublas->device, &task, &(struct sb_error){0});
}

static bool multiply(const struct batch *batch, struct sb_error *error)
{
    for (size_t i = 0; i < SB_COUNT(overrides); i++) {
        const char *value = getenv(overrides[i].name);
        if (overrides[i].precision == batch->job->precision && value &&
            strcmp(value, overrides[i].value) == 0)
            return SB_FAIL(error, SB_ERROR_UNSUPPORTED,
                           "under %s=%s, cuBLAS would use another precision", overrides[i].name,
                           value);
    }
    struct simrt_task task = {.cuda = enqueue, .arguments = batch};
    return sb_device_run(batch->cublas->device, &task, error) &&
           check_status(batch->cublas, "multiply", error);
}

bool sb_cublas_multiply(struct sb_cublas *cublas, const struct sb_gemm_job *job, size_t count,
                        bool compare, struct sb_error *error)
{
    struct batch batch = {cublas, job, count, 0, NULL};
    if (compare)
        batch.check = sb_device_task(cublas->device, SB_KERNEL_GEMM_COMPARE, job).cuda;
    return multiply(&batch, error);
}

bool sb_cublas_multiply_each(struct sb_cublas *cublas, const struct sb_gemm_job *jobs, size_t count,
                             struct sb_error *error)
{
    return multiply(&(struct batch){cublas, jobs, count, 1, NULL}, error);
}
