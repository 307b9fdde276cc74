#include "kernels/opencl/launch.h"

#include <stdio.h>

#include "base/embedded.h"
#include "base/text.h"
#include "runtime/opencl/opencl.h"

#define INCLUDE "#include "

/* Built once for each device, and kept for good. */
struct built {
    const struct simrt_cl_device *device;
    const char *file, *name;
    /* A bit for each pointer that is passed as a buffer. NVIDIA's driver refuses a kernel whose
     * argument has changed between the two kinds. */
    unsigned buffers;
    cl_program program;
    cl_kernel kernel;
};

/* A kernel holds its arguments until it is enqueued, so launches take turns. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct sb_arena arena;
static struct built *kernels;
static size_t kernel_count;

/* With our own files in place of their includes, and without the C library's. */
static void add_source(const char *path, struct sb_text *text)
{
    for (const char *line = sb_embedded_find(path)->text, *end; *line; line = end + !!*end) {
        end = strchrnul(line, '\n');
        if (!sb_string_starts_with(line, INCLUDE)) {
            sb_text_printf(text, "%.*s\n", (int)(end - line), line);
        } else if (line[strlen(INCLUDE)] == '"') {
            const char *name = line + strlen(INCLUDE) + 1;
            add_source(sb_arena_copy(&arena, name, strcspn(name, "\"")), text);
        }
    }
}

static int refuse_build(const struct simrt_cl_device *device, cl_program program, const char *file)
{
    size_t bytes = 0;
    simrt_cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = sb_arena_alloc(&arena, bytes + 1, 1);
    simrt_cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    simrt_cl.ReleaseProgram(program);
    for (char *end = log; (end = strchr(end, '\n')) != NULL;)
        *end = ' ';
    const char *cause = strstr(log, "error");
    return simrt_cl_refuse(SIMRT_UNSUPPORTED, "the OpenCL driver cannot build %s: %s", file,
                           cause ? cause : log);
}

static int build(struct built *built)
{
    const struct simrt_cl_device *device = built->device;
    struct sb_text source = {0};
    char options[128];
    cl_int code = CL_SUCCESS;
    add_source(sb_arena_printf(&arena, "kernels/opencl/%s", built->file), &source);
    built->program = simrt_cl.CreateProgramWithSource(device->context, 1,
                                                      (const char *[]){source.data}, NULL, &code);
    sb_text_release(&source);
    snprintf(options, sizeof options,
             "-cl-std=CL%s -w -DSB_SYSTEM_ATOMICS=%d -DSB_IS_CPU=%d -DSB_OPENCL_LOADS=%d "
             "-DSB_NVIDIA_ARCHITECTURE=%u",
             device->version > 2    ? "3.0"
             : device->version == 2 ? "2.0"
                                    : "1.2",
             device->has_system_atomics, device->is_cpu, SB_OPENCL_LOADS,
             device->nvidia_architecture);
    if (code != CL_SUCCESS ||
        simrt_cl.BuildProgram(built->program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
        return code;
    return refuse_build(device, built->program, built->file);
}

static int find_kernel(struct simrt_cl_device *device, const struct sb_opencl_launch *launch,
                       cl_kernel *kernel)
{
    struct built built = {device, launch->file, .name = launch->kernel};
    for (unsigned i = 0; i < launch->pointer_count; i++)
        built.buffers |= (unsigned)simrt_cl_is_buffer(device, launch->pointers[i]) << i;
    for (const struct built *known = kernels; known != kernels + kernel_count; known++) {
        if (known->device != device || strcmp(known->file, built.file) != 0)
            continue;
        built.program = known->program;
        *kernel = known->kernel;
        if (strcmp(known->name, built.name) == 0 && known->buffers == built.buffers)
            return CL_SUCCESS;
    }
    if (launch->extension && !simrt_cl_has_extension(device, launch->extension))
        return simrt_cl_refuse(SIMRT_UNSUPPORTED, "it needs %s, which this OpenCL device lacks",
                               launch->extension);
    cl_int code = built.program ? CL_SUCCESS : build(&built);
    if (code == CL_SUCCESS)
        *kernel = built.kernel = simrt_cl.CreateKernel(built.program, built.name, &code);
    if (code == CL_SUCCESS)
        *SB_ARENA_PUSH(&arena, kernels, kernel_count) = built;
    return code;
}

int sb_opencl_launch(const struct sb_opencl_launch *launch, void *queue)
{
    struct simrt_cl_device *device = simrt_cl_device_of(queue);
    size_t group = launch->group_items ? launch->group_items : SB_OPENCL_GROUP_ITEMS;
    size_t items = (launch->items + group - 1) / group * group;
    cl_kernel kernel = NULL;
    if (launch->local_bytes > device->local_bytes / 4 * 3) /* the kernel has some of its own */
        return simrt_cl_refuse(SIMRT_UNSUPPORTED, "this OpenCL device has too little local memory");
    pthread_mutex_lock(&mutex);
    int code = find_kernel(device, launch, &kernel);
    for (cl_uint i = 0; !code && i < launch->pointer_count; i++)
        code = simrt_cl_set_pointer(device, kernel, i, launch->pointers[i]);
    for (cl_uint i = 0; !code && i < launch->value_count; i++)
        code = simrt_cl.SetKernelArg(kernel, launch->pointer_count + i, sizeof *launch->values,
                                     &launch->values[i]);
    if (!code && launch->local_bytes)
        code = simrt_cl.SetKernelArg(kernel, launch->pointer_count + launch->value_count,
                                     launch->local_bytes, NULL);
    if (!code)
        code = simrt_cl.EnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    pthread_mutex_unlock(&mutex);
    if (code == CL_INVALID_WORK_GROUP_SIZE)
        return simrt_cl_refuse(SIMRT_UNSUPPORTED,
                               "this OpenCL device cannot run %s in work groups of %zu",
                               launch->kernel, group);
    return code;
}
