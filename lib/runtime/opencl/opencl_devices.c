/* Loads OpenCL, lists its devices, and finds out what each can do. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/opencl/opencl.h"

enum {
    MOST_PLATFORMS = 16,
    MOST_DEVICES = 64,
    MAX_REPEATS = 256,
    USUAL_LINE_BYTES = 64,
};

/* Of OpenCL 3.0 and of Intel's and NVIDIA's extensions, which older headers lack. */
enum {
    ATOMIC_MEMORY_CAPABILITIES = 0x1063,
    SYSTEM_ATOMICS = 1 << 1 | 1 << 6, /* acquire and release, among all devices */
    USM_HOST_CAPABILITIES = 0x4190,
    USM_DEVICE_CAPABILITIES = 0x4191,
    USM_SHARED_CAPABILITIES = 0x4192,
    USM_ACCESS = 1 << 0,
    USM_CONCURRENT_ATOMICS = 1 << 3,
    PCI_DEVICE_ID = 0x4251,
    NVIDIA_MAJOR = 0x4000,
    NVIDIA_MINOR = 0x4001,
};

struct simrt_cl_calls simrt_cl;

static struct simrt_cl_device devices[MOST_DEVICES];
static unsigned device_count;
static struct simrt_error lack;

bool simrt_cl_check(cl_int code, const char *action, struct simrt_error *error)
{
    bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                        code == CL_INVALID_BUFFER_SIZE;
    return code == CL_SUCCESS || SIMRT_FAIL(error, lacks_memory ? SIMRT_NO_MEMORY : SIMRT_FAULT,
                                            "cannot %s: %sOpenCL's error %d", action,
                                            lacks_memory ? "too little memory, " : "", code);
}

static void load(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    if (!library) {
        simrt_error_set(&lack, SIMRT_UNSUPPORTED, "this host has no OpenCL: %s", dlerror());
        return;
    }
#define LOOK_UP(name)                                                                              \
    if (!(simrt_cl.name = __extension__(__typeof__(cl##name) *) dlsym(library, "cl" #name)))       \
        simrt_error_set(&lack, SIMRT_UNSUPPORTED,                                                  \
                        "the OpenCL loader is too old: it lacks cl" #name);
    SIMRT_CL_CALLS(LOOK_UP)
}

bool simrt_cl_load(struct simrt_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (lack.status)
        *error = lack;
    return !lack.status;
}

static const char *wanted_vendor(void)
{
    const char *vendor = getenv("SIMRT_OPENCL_VENDOR");
    return vendor ? vendor : "";
}

static void add_devices(cl_platform_id platform, cl_device_type type)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    char vendor[256] = "";
    simrt_cl.GetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof vendor - 1, vendor, NULL);
    if (!strcasestr(vendor, wanted_vendor()) ||
        simrt_cl.GetDeviceIDs(platform, type, MOST_DEVICES, ids, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && device_count < MOST_DEVICES; i++)
        devices[device_count++] =
            (struct simrt_cl_device){platform, ids[i], .mutex = PTHREAD_MUTEX_INITIALIZER,
                                     .is_cpu = type == CL_DEVICE_TYPE_CPU};
}

/* A container gets NVIDIA's driver, but not the file that names it to the loader. The loader passes
 * calls on to any driver's objects, so the driver need only be asked for its platform. */
static cl_platform_id find_nvidias_platform(void)
{
    cl_platform_id platform = NULL;
    void *driver = getenv("OCL_ICD_VENDORS") ? NULL : dlopen("libnvidia-opencl.so.1", RTLD_NOW);
    void *(*find)(const char *) = driver ? __extension__(void *(*)(const char *))
                                               dlsym(driver, "clGetExtensionFunctionAddress")
                                         : NULL;
    __typeof__(clGetPlatformIDs) *get =
        find ? __extension__(__typeof__(get)) find("clIcdGetPlatformIDsKHR") : NULL;
    return get && get(1, &platform, NULL) == CL_SUCCESS ? platform : NULL;
}

/* GPUs come first, so that device 0 is one if there is any. */
static void list(void)
{
    cl_platform_id platforms[MOST_PLATFORMS + 1], unlisted = find_nvidias_platform();
    cl_uint count = 0;
    if (simrt_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    count = count < MOST_PLATFORMS ? count : MOST_PLATFORMS;
    for (cl_uint i = 0; i < count; i++)
        unlisted = platforms[i] == unlisted ? NULL : unlisted;
    if (unlisted)
        platforms[count++] = unlisted;
    for (cl_uint i = 0; i < count; i++)
        add_devices(platforms[i], CL_DEVICE_TYPE_GPU);
    for (cl_uint i = 0; i < count; i++)
        add_devices(platforms[i], CL_DEVICE_TYPE_CPU);
}

bool simrt_cl_count(unsigned *count, struct simrt_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!simrt_cl_load(error))
        return false;
    pthread_once(&once, list);
    *count = device_count;
    return device_count ||
           SIMRT_FAIL(error, SIMRT_UNSUPPORTED, "no OpenCL driver%s%s has a device here",
                      *wanted_vendor() ? " of " : "", wanted_vendor());
}

struct simrt_cl_device *simrt_cl_device(unsigned ordinal)
{
    return &devices[ordinal];
}

struct simrt_cl_device *simrt_cl_device_of(cl_command_queue queue)
{
    cl_device_id id = NULL;
    simrt_cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL);
    struct simrt_cl_device *device = devices;
    while (device->id != id && device != devices + device_count - 1)
        device++;
    return device;
}

/* Of 32 or 64 bits, on a little-endian host. 0 if the device does not tell. */
static uint64_t ask(const struct simrt_cl_device *device, cl_device_info name)
{
    uint64_t value = 0;
    cl_int code = simrt_cl.GetDeviceInfo(device->id, name, sizeof value, &value, NULL);
    return code == CL_SUCCESS ? value : 0;
}

bool simrt_cl_has_extension(const struct simrt_cl_device *device, const char *name)
{
    char list[16 << 10] = "";
    simrt_cl.GetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, sizeof list - 1, list, NULL);
    for (const char *at = list; (at = strstr(at, name)); at++)
        if (strchr(" ", at[strlen(name)]))
            return true;
    return false;
}

static void offer(struct simrt_cl_device *device, enum simrt_binding binding, bool has,
                  bool is_live)
{
    if (has)
        device->bindings |= 1U << binding;
    if (has && is_live)
        device->live_bindings |= 1U << binding;
}

#define FIND(function, name)                                                                       \
    ((function) = __extension__(__typeof__(function))                                              \
                      simrt_cl.GetExtensionFunctionAddressForPlatform(device->platform, name))

static void find_usm(struct simrt_cl_device *device)
{
    static const cl_device_info queries[] = {USM_HOST_CAPABILITIES, USM_SHARED_CAPABILITIES,
                                             USM_DEVICE_CAPABILITIES};
    struct simrt_cl_usm *usm = &device->usm;
    if (!simrt_cl_has_extension(device, "cl_intel_unified_shared_memory") ||
        !FIND(usm->host, "clHostMemAllocINTEL") || !FIND(usm->device, "clDeviceMemAllocINTEL") ||
        !FIND(usm->shared, "clSharedMemAllocINTEL") ||
        !FIND(usm->release, "clMemBlockingFreeINTEL") || !FIND(usm->copy, "clEnqueueMemcpyINTEL") ||
        !FIND(usm->set_argument, "clSetKernelArgMemPointerINTEL"))
        return;
    for (unsigned i = 0; i < sizeof queries / sizeof *queries; i++) {
        uint64_t can = ask(device, queries[i]);
        offer(device, SIMRT_USM_HOST + i, can & USM_ACCESS, can & USM_CONCURRENT_ATOMICS);
    }
}

/* OpenCL has no one name for the host's locked pages. The last resort is a mapped buffer. */
static void choose_pinned(struct simrt_cl_device *device)
{
    const unsigned fit = 1U << SIMRT_USM_HOST | 1U << SIMRT_SVM_FINE | 1U << SIMRT_NV_HOST;
    unsigned live = device->live_bindings & fit, best = live ? live : device->bindings & fit;
    device->pinned_kind = best ? (enum simrt_binding)__builtin_ctz(best) : SIMRT_PINNED;
    offer(device, SIMRT_PINNED, true, live);
}

static void find_bindings(struct simrt_cl_device *device)
{
    char version[256] = "";
    simrt_cl.GetDeviceInfo(device->id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    device->version = (unsigned)strtoul(version + strlen("OpenCL "), NULL, 10);
    uint64_t svm = ask(device, CL_DEVICE_SVM_CAPABILITIES);
    device->has_system_atomics = device->version == 2 || (ask(device, ATOMIC_MEMORY_CAPABILITIES) &
                                                          SYSTEM_ATOMICS) == SYSTEM_ATOMICS;
    for (enum simrt_binding binding = SIMRT_PAGEABLE; binding <= SIMRT_HUGETLB; binding++)
        offer(device, binding, svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, svm & CL_DEVICE_SVM_ATOMICS);
    offer(device, SIMRT_SVM_COARSE, svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, false);
    offer(device, SIMRT_SVM_FINE, svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
          svm & CL_DEVICE_SVM_ATOMICS);
    offer(device, SIMRT_HOST_POINTER, true, false);
    offer(device, SIMRT_NV_HOST,
          simrt_cl_has_extension(device, "cl_nv_create_buffer") &&
              FIND(device->create_nv_buffer, "clCreateBufferNV"),
          false);
    find_usm(device);
    choose_pinned(device);
}

static bool create_context(struct simrt_cl_device *device, struct simrt_error *error)
{
    cl_int code = CL_SUCCESS;
    find_bindings(device);
    device->local_bytes = ask(device, CL_DEVICE_LOCAL_MEM_SIZE);
    if (simrt_cl_has_extension(device, "cl_nv_device_attribute_query"))
        device->nvidia_architecture =
            (unsigned)(10 * ask(device, NVIDIA_MAJOR) + ask(device, NVIDIA_MINOR));
    if (!(device->bindings & (1U << SIMRT_SVM_COARSE | 1U << SIMRT_USM_DEVICE)))
        return SIMRT_FAIL(error, SIMRT_UNSUPPORTED,
                          "this OpenCL device has neither shared virtual memory nor Intel's "
                          "unified shared memory");
    if (!device->context)
        device->context = simrt_cl.CreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        device->own_queue =
            simrt_cl.CreateCommandQueueWithProperties(device->context, device->id, NULL, &code);
    return simrt_cl_check(code, "open the OpenCL device", error);
}

static void describe(const struct simrt_cl_device *device, struct simrt_engine_info *info)
{
    simrt_cl.GetDeviceInfo(device->id, CL_DEVICE_NAME, sizeof info->name - 1, info->name, NULL);
    info->is_cpu = device->is_cpu;
    info->uses_host_memory = info->is_cpu || ask(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
    if (!info->is_cpu && simrt_cl_has_extension(device, "cl_intel_device_attribute_query")) {
        info->last_level_bytes = ask(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
        snprintf(info->pci_id, sizeof info->pci_id, "%04x:%04x",
                 (uint16_t)ask(device, CL_DEVICE_VENDOR_ID), (uint16_t)ask(device, PCI_DEVICE_ID));
    }
    uint64_t line_bytes = ask(device, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE);
    info->line_bytes = line_bytes >= sizeof(void *) ? (unsigned)line_bytes : USUAL_LINE_BYTES;
    info->max_repeats = MAX_REPEATS;
    info->multiprocessors = (unsigned)ask(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    info->most_buffer_bytes = ask(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info->reaches_pageable = info->reaches_hugetlb = device->bindings & 1U << SIMRT_PAGEABLE;
    info->pending_binding = SIMRT_PINNED;
    info->pinned_is_for_copies = device->pinned_kind == SIMRT_PINNED;
    info->has_system_atomics = device->has_system_atomics;
    info->live_bindings = device->has_system_atomics ? device->live_bindings : 0;
}

bool simrt_cl_open(struct simrt_cl_device *device, struct simrt_engine_info *info,
                   struct simrt_error *error)
{
    pthread_mutex_lock(&device->mutex);
    bool ok = device->own_queue || create_context(device, error);
    pthread_mutex_unlock(&device->mutex);
    if (ok)
        describe(device, info);
    return ok;
}
