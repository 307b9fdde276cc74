/* A fake NVML. Load it with SIMBENCH_NVML=.../libnvidia-ml.so, or link it into a folder of
 * LD_LIBRARY_PATH as libnvidia-ml.so.1. Each call reads these variables anew:
 *
 *   FAKE_NVML_GPUS=N           how many GPUs, 0 to 16; 1 by default
 *   FAKE_NVML_REVERSE=1        lists them last to first
 *   FAKE_NVML_NAMES=A,B        their names, the last one repeating; "NVIDIA H100 80GB HBM3"
 *   FAKE_NVML_DRIVER=VERSION   "580.65.06"
 *   FAKE_NVML_SERIAL=N         0 to 255, a part of each UUID: other cards of the same model
 *   FAKE_NVML_MISSING=F,G      functions that dlsym does not find
 *   FAKE_NVML_UNSUPPORTED=F,G  functions that answer "not supported"; "readings" is all that give
 *                              a number, a mode or a list about a GPU
 *   FAKE_NVML_ZEROES=1         clocks, power, widths and memory succeed with 0
 *   FAKE_NVML_INIT=STATUS      what nvmlInit returns: 9 is no driver, 18 a version mismatch
 *   FAKE_NVML_HANG=1           nvmlInit never returns
 *   FAKE_NVML_LOST=I,J         GPUs that are counted but give no handle
 *   FAKE_NVML_MIG=I,J          GPUs in MIG mode, each with one slice
 *   FAKE_NVML_MIG_ONLY=1       only slices answer for memory and processes, as to a plain user
 *   FAKE_NVML_THROTTLE=BITS    the reasons for the clocks, in C's notation; idle by default
 *   FAKE_NVML_BUSY=I,J         GPUs that have processes: pid 4242 and up, 1 MiB each
 *   FAKE_NVML_PROCESSES=N      how many each of those has; 1 by default
 *   FAKE_NVML_BUSY_UNTIL=T     they end at that Unix time, in seconds; never by default
 *   FAKE_NVML_BUSY_FILE=PATH   they are there only while that file exists
 *   FAKE_NVML_STORY=FOLDER     what befalls GPU 0 while a test runs, as a number in each of these
 *                              files: xid (one event), corrected, uncorrected, lost, busy
 * (percent), and pid and bytes, a process and its memory
 *
 * GPU I keeps its identity in either order. With S for the serial, both as two hexadecimal digits,
 * its UUID is GPU-IISSabcd-0000-1111-2222-333344445555, its slice's MIG-IISSabcd-ffff-1111-..., and
 * its PCI address 00000000:II:00.0. It is at 40 + I degrees. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "host/nvml.h"

enum {
    MAX_GPUS = 16,
};

struct sb_nvml_device {
    unsigned number;
};

static struct sb_nvml_device cards[MAX_GPUS], slices[MAX_GPUS];

static const char *text_setting(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value ? value : fallback;
}

static unsigned setting(const char *name, unsigned fallback)
{
    const char *value = getenv(name);
    return value ? (unsigned)strtoul(value, NULL, 0) : fallback;
}

static bool lists(const char *name, const char *word)
{
    for (const char *item = text_setting(name, ""); *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (length == strlen(word) && strncmp(item, word, length) == 0)
            return true;
        item += length;
    }
    return false;
}

static unsigned long long story(const struct sb_nvml_device *gpu, const char *name)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "%s/%s", text_setting("FAKE_NVML_STORY", "/nonexistent"), name);
    FILE *file = gpu->number ? NULL : fopen(text, "re");
    bool told = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return told ? strtoull(text, NULL, 10) : 0;
}

static bool lists_gpu(const char *name, unsigned number)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%u", number);
    return lists(name, digits);
}

/* Defines a function through a resolver, the only way that dlsym can be made to give NULL for it.
 * A refused call writes nothing. */
#define FAKE(name, is_reading, parameters, answer)                                                 \
    static int fake_##name parameters                                                              \
    {                                                                                              \
        if (lists("FAKE_NVML_UNSUPPORTED", #name) ||                                               \
            ((is_reading) && lists("FAKE_NVML_UNSUPPORTED", "readings")))                          \
            return SB_NVML_NOT_SUPPORTED;                                                          \
        return (is_reading) && story(cards, "lost") ? SB_NVML_GPU_IS_LOST : (answer);              \
    }                                                                                              \
    __attribute__((used)) static __typeof__(&(name)) resolve_##name(void)                          \
    {                                                                                              \
        return lists("FAKE_NVML_MISSING", #name) ? NULL : fake_##name;                             \
    }                                                                                              \
    __typeof__(name)(name) __attribute__((ifunc("resolve_" #name)))

/* Stores a value, and is the status of success. */
#define GIVE(place, value) (*(place) = (value), SB_NVML_SUCCESS)

#define GPU struct sb_nvml_device *gpu __attribute__((unused))

static bool is_withheld(const struct sb_nvml_device *gpu)
{
    return setting("FAKE_NVML_MIG_ONLY", 0) && gpu != &slices[gpu->number];
}

static unsigned amount(unsigned value)
{
    return setting("FAKE_NVML_ZEROES", 0) ? 0 : value;
}

static int give_text(char *text, unsigned size, const char *value, size_t length)
{
    return snprintf(text, size, "%.*s", (int)length, value) < (int)size ? SB_NVML_SUCCESS
                                                                        : SB_NVML_INSUFFICIENT_SIZE;
}

static unsigned gpu_count(void)
{
    unsigned count = setting("FAKE_NVML_GPUS", 1);
    return count < MAX_GPUS ? count : MAX_GPUS;
}

static int start(void)
{
    while (setting("FAKE_NVML_HANG", 0))
        pause();
    for (unsigned i = 0; i < MAX_GPUS; i++)
        cards[i].number = slices[i].number = i;
    return (int)setting("FAKE_NVML_INIT", SB_NVML_SUCCESS);
}

static int by_index(unsigned index, struct sb_nvml_device **gpu)
{
    if (index >= gpu_count())
        return SB_NVML_INVALID_ARGUMENT;
    unsigned number = setting("FAKE_NVML_REVERSE", 0) ? gpu_count() - 1 - index : index;
    return lists_gpu("FAKE_NVML_LOST", number) ? SB_NVML_GPU_IS_LOST : GIVE(gpu, &cards[number]);
}

static int give_uuid(const struct sb_nvml_device *gpu, char *text, unsigned size)
{
    bool is_slice = gpu == &slices[gpu->number];
    char uuid[64];
    snprintf(uuid, sizeof uuid, "%s-%02x%02xabcd-%s-1111-2222-333344445555",
             is_slice ? "MIG" : "GPU", gpu->number, setting("FAKE_NVML_SERIAL", 0),
             is_slice ? "ffff" : "0000");
    return give_text(text, size, uuid, sizeof uuid);
}

static int by_uuid(const char *wanted, struct sb_nvml_device **gpu)
{
    char uuid[64];
    for (unsigned i = 0; i < 2 * gpu_count(); i++) {
        struct sb_nvml_device *device = i % 2 ? &slices[i / 2] : &cards[i / 2];
        give_uuid(device, uuid, sizeof uuid);
        if (strcmp(uuid, wanted) == 0 && (i % 2 == 0 || lists_gpu("FAKE_NVML_MIG", i / 2)))
            return GIVE(gpu, device);
    }
    return SB_NVML_NOT_FOUND;
}

static int give_name(const struct sb_nvml_device *gpu, char *text, unsigned size)
{
    const char *name = text_setting("FAKE_NVML_NAMES", "NVIDIA H100 80GB HBM3");
    for (unsigned i = 0; i < gpu->number && strchr(name, ','); i++)
        name = strchr(name, ',') + 1;
    return give_text(text, size, name, strcspn(name, ","));
}

static int give_pci(const struct sb_nvml_device *gpu, struct sb_nvml_pci *pci)
{
    *pci = (struct sb_nvml_pci){.bus = gpu->number};
    snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", gpu->number);
    return SB_NVML_SUCCESS;
}

static int give_memory(const struct sb_nvml_device *gpu, struct sb_nvml_memory *memory)
{
    unsigned long long total = (unsigned long long)amount(80) << 30,
                       used = total / 160 + story(gpu, "bytes");
    return GIVE(memory, ((struct sb_nvml_memory){total, total - used, used}));
}

static bool is_busy(const struct sb_nvml_device *gpu)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return lists_gpu("FAKE_NVML_BUSY", gpu->number) &&
           access(text_setting("FAKE_NVML_BUSY_FILE", "/"), F_OK) == 0 &&
           (double)now.tv_sec + (double)now.tv_nsec / 1e9 <
               strtod(text_setting("FAKE_NVML_BUSY_UNTIL", "inf"), NULL);
}

static int give_processes(const struct sb_nvml_device *gpu, unsigned *count,
                          struct sb_nvml_process *processes)
{
    unsigned room = *count, pid = (unsigned)story(gpu, "pid");
    if (pid && room) {
        *processes = (struct sb_nvml_process){.pid = pid, .memory_bytes = story(gpu, "bytes")};
        return GIVE(count, 1);
    }
    *count = pid ? 1 : is_busy(gpu) ? setting("FAKE_NVML_PROCESSES", 1) : 0;
    if (*count > room)
        return SB_NVML_INSUFFICIENT_SIZE;
    /* As under Windows' driver model, the memory of a process may be withheld. */
    bool withheld = lists("FAKE_NVML_UNSUPPORTED", "nvmlDeviceGetMemoryInfo");
    for (unsigned i = 0; i < *count; i++)
        processes[i] = (struct sb_nvml_process){
            .pid = 4242 + i, .memory_bytes = withheld ? SB_NVML_NOT_AVAILABLE : 1 << 20};
    return SB_NVML_SUCCESS;
}

static int give_event(struct sb_nvml_event *event)
{
    static bool given;
    unsigned long long xid = story(cards, "xid");
    if (given || !xid)
        return SB_NVML_TIMEOUT;
    given = true;
    return GIVE(event,
                ((struct sb_nvml_event){.device = cards, .type = SB_NVML_EVENT_XID, .data = xid}));
}

const char *nvmlErrorString(int status)
{
    return status == 18 ? "Driver/library version mismatch" : "Fake error";
}

FAKE(nvmlInit_v2, false, (void), start());
FAKE(nvmlShutdown, false, (void), SB_NVML_SUCCESS);
FAKE(nvmlSystemGetDriverVersion, false, (char *text, unsigned size),
     give_text(text, size, text_setting("FAKE_NVML_DRIVER", "580.65.06"), size));
FAKE(nvmlSystemGetCudaDriverVersion, false, (int *version), GIVE(version, 12080));
FAKE(nvmlDeviceGetCount_v2, false, (unsigned *count), GIVE(count, gpu_count()));
FAKE(nvmlDeviceGetHandleByIndex_v2, false, (unsigned index, struct sb_nvml_device **gpu),
     by_index(index, gpu));
FAKE(nvmlDeviceGetHandleByUUID, false, (const char *uuid, struct sb_nvml_device **gpu),
     by_uuid(uuid, gpu));
FAKE(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, false, (GPU, struct sb_nvml_device **card),
     GIVE(card, &cards[gpu->number]));
FAKE(nvmlDeviceGetUUID, false, (GPU, char *text, unsigned size), give_uuid(gpu, text, size));
FAKE(nvmlDeviceGetName, false, (GPU, char *text, unsigned size), give_name(gpu, text, size));
FAKE(nvmlDeviceGetVbiosVersion, false, (GPU, char *text, unsigned size),
     give_text(text, size, "96.00.74.00.01", size));
FAKE(nvmlDeviceGetPciInfo_v3, false, (GPU, struct sb_nvml_pci *pci), give_pci(gpu, pci));
FAKE(nvmlDeviceGetMigDeviceHandleByIndex, false,
     (GPU, unsigned index, struct sb_nvml_device **slice),
     index ? SB_NVML_NOT_FOUND : GIVE(slice, &slices[gpu->number]));
FAKE(nvmlDeviceGetUtilizationRates, true, (GPU, struct sb_nvml_utilization *rates),
     GIVE(rates, ((struct sb_nvml_utilization){(unsigned)story(gpu, "busy"), 0})));
FAKE(nvmlDeviceGetMemoryInfo, true, (GPU, struct sb_nvml_memory *memory),
     is_withheld(gpu) ? SB_NVML_NO_PERMISSION : give_memory(gpu, memory));
FAKE(nvmlDeviceGetTotalEccErrors, true, (GPU, int kind, int counter, unsigned long long *count),
     GIVE(count, counter != SB_NVML_ECC_VOLATILE ? 0
                 : kind == SB_NVML_ECC_CORRECTED ? 3 + story(gpu, "corrected")
                                                 : story(gpu, "uncorrected")));

#define SET struct sb_nvml_event_set *set __attribute__((unused))
FAKE(nvmlEventSetCreate, false, (struct sb_nvml_event_set * *set),
     GIVE(set, (struct sb_nvml_event_set *)cards));
FAKE(nvmlEventSetFree, false, (SET), SB_NVML_SUCCESS);
FAKE(nvmlDeviceRegisterEvents, false, (GPU, unsigned long long types, SET),
     types == SB_NVML_EVENT_XID ? SB_NVML_SUCCESS : SB_NVML_INVALID_ARGUMENT);
FAKE(nvmlEventSetWait_v2, false, (SET, struct sb_nvml_event *event, unsigned timeout_ms),
     timeout_ms ? SB_NVML_INVALID_ARGUMENT : give_event(event));

#define NUMBER(name, number) FAKE(name, true, (GPU, unsigned *value), GIVE(value, number))
NUMBER(nvmlDeviceGetPersistenceMode, 1);
NUMBER(nvmlDeviceGetMemoryBusWidth, amount(5120));
NUMBER(nvmlDeviceGetPowerUsage, amount(71500));
NUMBER(nvmlDeviceGetEnforcedPowerLimit, amount(650000));
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, amount(700000));
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, amount(4));
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, amount(5));
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, amount(8));
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, amount(16));
NUMBER(nvmlDeviceGetPcieReplayCounter, 0);

#define SELECTED(name, number)                                                                     \
    FAKE(name, true, (GPU, int which, unsigned *value), GIVE(value, amount(number)))
SELECTED(nvmlDeviceGetClockInfo, which == SB_NVML_CLOCK_SM ? 345 : 2617);
SELECTED(nvmlDeviceGetApplicationsClock, which == SB_NVML_CLOCK_SM ? 1755 : 2618);
SELECTED(nvmlDeviceGetMaxClockInfo, which == SB_NVML_CLOCK_SM ? 1980 : 2619);
SELECTED(nvmlDeviceGetTemperature, which == SB_NVML_TEMPERATURE_GPU ? 40 + gpu->number : 0);

#define MODE(name, on)                                                                             \
    FAKE(name, true, (GPU, unsigned *now, unsigned *pending), GIVE(now, *pending = (on)))
MODE(nvmlDeviceGetMigMode, lists_gpu("FAKE_NVML_MIG", gpu->number));
MODE(nvmlDeviceGetEccMode, 1);

#define REASONS(name)                                                                              \
    FAKE(name, true, (GPU, unsigned long long *reasons),                                           \
         GIVE(reasons, setting("FAKE_NVML_THROTTLE", SB_NVML_REASON_IDLE)))
REASONS(nvmlDeviceGetCurrentClocksEventReasons);
REASONS(nvmlDeviceGetCurrentClocksThrottleReasons);

#define PROCESSES(name)                                                                            \
    FAKE(name, true, (GPU, unsigned *count, struct sb_nvml_process *processes),                    \
         is_withheld(gpu) ? SB_NVML_NO_PERMISSION : give_processes(gpu, count, processes))
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v2);
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v3);
