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
 *   FAKE_NVML_NVLINKS=N        how many links each has; none by default
 *   FAKE_NVML_STORY=FOLDER     what befalls the GPUs, as a number in each file. A file NAME is of
 *                              GPU 0, and I.NAME of GPU I. Each name is in a call of story() below:
 *                              xid is one event, and pid and bytes are a process and its memory.
 *
 * GPU I keeps its identity in either order. With S for the serial, both as two hexadecimal digits,
 * its UUID is GPU-IISSabcd-0000-1111-2222-333344445555, its slice's MIG-IISSabcd-ffff-1111-..., and
 * its PCI address 00000000:II:00.0. It is at 40 + I degrees, and its serial number is 16500II. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "device/nvml/nvml.h"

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

static unsigned long long story_or(const struct sb_nvml_device *gpu, const char *name,
                                   unsigned long long fallback)
{
    char text[PATH_MAX];
    const char *folder = text_setting("FAKE_NVML_STORY", "/nonexistent");
    if (gpu->number)
        snprintf(text, sizeof text, "%s/%u.%s", folder, gpu->number, name);
    else
        snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    bool told = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return told ? strtoull(text, NULL, 0) : fallback;
}

static unsigned story(const struct sb_nvml_device *gpu, const char *name)
{
    return (unsigned)story_or(gpu, name, 0);
}

/* What keeps a GPU from giving a reading. */
static int obstacle(const struct sb_nvml_device *gpu)
{
    while (story(gpu, "hang"))
        pause();
    if (lists("FAKE_NVML_UNSUPPORTED", "readings"))
        return SB_NVML_NOT_SUPPORTED;
    return story(gpu, "lost") ? SB_NVML_GPU_IS_LOST : SB_NVML_SUCCESS;
}

static bool lists_gpu(const char *name, unsigned number)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%u", number);
    return lists(name, digits);
}

/* Defines a function through a resolver, the only way that dlsym can be made to give NULL for it.
 * A refused call writes nothing. */
#define FAKE(name, parameters, answer)                                                             \
    static int fake_##name parameters                                                              \
    {                                                                                              \
        return lists("FAKE_NVML_UNSUPPORTED", #name) ? SB_NVML_NOT_SUPPORTED : (answer);           \
    }                                                                                              \
    __attribute__((used)) static __typeof__(&(name)) resolve_##name(void)                          \
    {                                                                                              \
        return lists("FAKE_NVML_MISSING", #name) ? NULL : fake_##name;                             \
    }                                                                                              \
    __typeof__(name)(name) __attribute__((ifunc("resolve_" #name)))

#define READING(name, parameters, answer)                                                          \
    FAKE(name, parameters, obstacle(gpu) ? obstacle(gpu) : (answer))

/* Stores a value, and is the status of success. */
#define GIVE(place, value) (*(place) = (value), SB_NVML_SUCCESS)

#define GPU struct sb_nvml_device *gpu __attribute__((unused))

static bool is_withheld(const struct sb_nvml_device *gpu)
{
    return setting("FAKE_NVML_MIG_ONLY", 0) && gpu != &slices[gpu->number];
}

static unsigned amount(unsigned long long value)
{
    return setting("FAKE_NVML_ZEROES", 0) ? 0 : (unsigned)value;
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
                       used = total / 160 + story_or(gpu, "bytes", 0);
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
    unsigned room = *count, pid = story(gpu, "pid");
    if (pid && room) {
        *processes =
            (struct sb_nvml_process){.pid = pid, .memory_bytes = story_or(gpu, "bytes", 0)};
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
    static bool given[MAX_GPUS];
    for (unsigned i = 0; i < gpu_count(); i++) {
        unsigned xid = story(&cards[i], "xid");
        if (given[i] || !xid)
            continue;
        given[i] = true;
        return GIVE(event, ((struct sb_nvml_event){&cards[i], SB_NVML_EVENT_XID, .data = xid}));
    }
    return SB_NVML_TIMEOUT;
}

static int give_serial(const struct sb_nvml_device *gpu, char *text, unsigned size)
{
    snprintf(text, size, "16500%02u", gpu->number);
    return SB_NVML_SUCCESS;
}

/* By the numbers of NVIDIA's header. Each link has the errors that the story gives. */
static int give_fields(const struct sb_nvml_device *gpu, int count, struct sb_nvml_field *fields)
{
    static const char *const older[256] = {
        [161] = "link_replays", [162] = "link_recoveries", [163] = "link_crc"};
    static const char *const blackwell[256] = {[215] = "link_recoveries", [208] = "link_crc"};
    for (struct sb_nvml_field *field = fields; field != fields + count; field++) {
        const char *counter = (story(gpu, "blackwell") ? blackwell : older)[field->id % 256];
        bool is_narrow = field->id == 82 || field->id == 230;
        field->status = counter || is_narrow ? SB_NVML_SUCCESS : SB_NVML_NOT_SUPPORTED;
        field->type = is_narrow ? SB_NVML_TYPE_UNSIGNED : SB_NVML_TYPE_UNSIGNED_LONG_LONG;
        field->value.wide = counter ? story(gpu, counter) : SB_NVML_NOT_AVAILABLE;
        if (is_narrow)
            field->value.narrow =
                field->id == 82 ? amount(story_or(gpu, "memory_c", 47)) : story(gpu, "recovery");
    }
    return SB_NVML_SUCCESS;
}

static struct sb_nvml_fabric_probe fabric_of(const struct sb_nvml_device *gpu)
{
    return (struct sb_nvml_fabric_probe){.status = (int)story(gpu, "fabric_status"),
                                         .state = (unsigned char)story(gpu, "fabric_state")};
}

/* `blink` is a reason that is given only once. */
static unsigned long long reasons_of(const struct sb_nvml_device *gpu)
{
    static bool has_blinked[MAX_GPUS];
    unsigned blink = has_blinked[gpu->number] ? 0 : story(gpu, "blink");
    has_blinked[gpu->number] = true;
    return blink | story_or(gpu, "reasons", setting("FAKE_NVML_THROTTLE", SB_NVML_REASON_IDLE));
}

const char *nvmlErrorString(int status)
{
    return status == 18 ? "Driver/library version mismatch" : "Fake error";
}

FAKE(nvmlInit_v2, (void), start());
FAKE(nvmlShutdown, (void), SB_NVML_SUCCESS);
FAKE(nvmlSystemGetDriverVersion, (char *text, unsigned size),
     give_text(text, size, text_setting("FAKE_NVML_DRIVER", "580.65.06"), size));
FAKE(nvmlSystemGetCudaDriverVersion, (int *version), GIVE(version, 12080));
FAKE(nvmlDeviceGetCount_v2, (unsigned *count), GIVE(count, gpu_count()));
FAKE(nvmlDeviceGetHandleByIndex_v2, (unsigned index, struct sb_nvml_device **gpu),
     by_index(index, gpu));
FAKE(nvmlDeviceGetHandleByUUID, (const char *uuid, struct sb_nvml_device **gpu),
     by_uuid(uuid, gpu));
FAKE(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, (GPU, struct sb_nvml_device **card),
     GIVE(card, &cards[gpu->number]));
FAKE(nvmlDeviceGetUUID, (GPU, char *text, unsigned size), give_uuid(gpu, text, size));
FAKE(nvmlDeviceGetName, (GPU, char *text, unsigned size), give_name(gpu, text, size));
FAKE(nvmlDeviceGetVbiosVersion, (GPU, char *text, unsigned size),
     give_text(text, size, "96.00.74.00.01", size));
FAKE(nvmlDeviceGetPciInfo_v3, (GPU, struct sb_nvml_pci *pci), give_pci(gpu, pci));
FAKE(nvmlDeviceGetMigDeviceHandleByIndex, (GPU, unsigned index, struct sb_nvml_device **slice),
     index ? SB_NVML_NOT_FOUND : GIVE(slice, &slices[gpu->number]));
READING(nvmlDeviceGetUtilizationRates, (GPU, struct sb_nvml_utilization *rates),
        GIVE(rates, ((struct sb_nvml_utilization){story(gpu, "busy"), 0})));
READING(nvmlDeviceGetMemoryInfo, (GPU, struct sb_nvml_memory *memory),
        is_withheld(gpu) ? SB_NVML_NO_PERMISSION : give_memory(gpu, memory));
READING(nvmlDeviceGetTotalEccErrors, (GPU, int kind, int counter, unsigned long long *count),
        GIVE(count, counter != SB_NVML_ECC_VOLATILE ? 0
                    : kind == SB_NVML_ECC_CORRECTED ? 3 + story(gpu, "corrected")
                                                    : story(gpu, "uncorrected")));

FAKE(nvmlDeviceGetSerial, (GPU, char *text, unsigned size), give_serial(gpu, text, size));
READING(nvmlDeviceValidateInforom, (GPU), (int)story(gpu, "inforom"));
READING(nvmlDeviceGetSramEccErrorStatus, (GPU, struct sb_nvml_sram *status),
        status->version == 0x1000068 ? GIVE(&status->threshold_exceeded, story(gpu, "sram"))
                                     : SB_NVML_INVALID_ARGUMENT);
READING(nvmlDeviceGetRemappedRows,
        (GPU, unsigned *corrected, unsigned *uncorrected, unsigned *is_pending,
         unsigned *has_failed),
        (*corrected = 2, *uncorrected = 1, *is_pending = story(gpu, "remap_pending"),
         GIVE(has_failed, story(gpu, "remap_failed"))));
READING(nvmlDeviceGetFieldValues, (GPU, int count, struct sb_nvml_field *fields),
        give_fields(gpu, count, fields));
READING(nvmlDeviceGetNvLinkState, (GPU, int link, unsigned *is_up),
        (unsigned)link < setting("FAKE_NVML_NVLINKS", 0)
            ? GIVE(is_up, (unsigned)link >= story(gpu, "links_down"))
            : SB_NVML_NOT_SUPPORTED);
READING(nvmlDeviceGetGpuFabricInfo, (GPU, struct sb_nvml_fabric_probe *probe),
        GIVE(probe, fabric_of(gpu)));
READING(nvmlDeviceGetGpuFabricInfoV, (GPU, struct sb_nvml_fabric *fabric),
        fabric->version == 0x2000024
            ? (fabric->health = story(gpu, "fabric_health"), GIVE(&fabric->probe, fabric_of(gpu)))
            : SB_NVML_INVALID_ARGUMENT);

#define SET struct sb_nvml_event_set *set __attribute__((unused))
FAKE(nvmlEventSetCreate, (struct sb_nvml_event_set * *set),
     GIVE(set, (struct sb_nvml_event_set *)cards));
FAKE(nvmlEventSetFree, (SET), SB_NVML_SUCCESS);
FAKE(nvmlDeviceRegisterEvents, (GPU, unsigned long long types, SET),
     types == SB_NVML_EVENT_XID ? SB_NVML_SUCCESS : SB_NVML_INVALID_ARGUMENT);
FAKE(nvmlEventSetWait_v2, (SET, struct sb_nvml_event *event, unsigned timeout_ms),
     timeout_ms ? SB_NVML_INVALID_ARGUMENT : give_event(event));

#define NUMBER(name, number) READING(name, (GPU, unsigned *value), GIVE(value, number))
NUMBER(nvmlDeviceGetPersistenceMode, 1);
NUMBER(nvmlDeviceGetMemoryBusWidth, amount(5120));
NUMBER(nvmlDeviceGetPowerUsage, amount(71500));
NUMBER(nvmlDeviceGetEnforcedPowerLimit, amount(650000));
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, amount(700000));
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, amount(story_or(gpu, "generation", 5)));
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, amount(5));
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, amount(story_or(gpu, "width", 16)));
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, amount(story_or(gpu, "max_width", 16)));
NUMBER(nvmlDeviceGetPcieReplayCounter, story(gpu, "replays"));
NUMBER(nvmlDeviceGetDefaultEccMode, !story(gpu, "sold_without_ecc"));
NUMBER(nvmlDeviceGetRetiredPagesPendingStatus, story(gpu, "retirement_pending"));
NUMBER(nvmlDeviceGetPerformanceState, story(gpu, "performance_state"));

#define SELECTED(name, number)                                                                     \
    READING(name, (GPU, int which, unsigned *value), GIVE(value, amount(number)))
SELECTED(nvmlDeviceGetClockInfo, which == SB_NVML_CLOCK_SM ? 345 : 2617);
SELECTED(nvmlDeviceGetApplicationsClock, which == SB_NVML_CLOCK_SM ? 1755 : 2618);
SELECTED(nvmlDeviceGetMaxClockInfo, which == SB_NVML_CLOCK_SM ? 1980 : 2619);
SELECTED(nvmlDeviceGetTemperatureThreshold,
         which == SB_NVML_THRESHOLD_MEMORY ? story(gpu, "memory_max_c") : 0);
SELECTED(nvmlDeviceGetTemperature, which == SB_NVML_TEMPERATURE_GPU ? 40 + gpu->number : 0);

#define MODE(name, on)                                                                             \
    READING(name, (GPU, unsigned *now, unsigned *pending), GIVE(now, *pending = (on)))
MODE(nvmlDeviceGetMigMode, lists_gpu("FAKE_NVML_MIG", gpu->number));
MODE(nvmlDeviceGetEccMode, !story(gpu, "ecc_off"));

#define REASONS(name)                                                                              \
    READING(name, (GPU, unsigned long long *reasons), GIVE(reasons, reasons_of(gpu)))
REASONS(nvmlDeviceGetCurrentClocksEventReasons);
REASONS(nvmlDeviceGetCurrentClocksThrottleReasons);

#define PROCESSES(name)                                                                            \
    READING(name, (GPU, unsigned *count, struct sb_nvml_process *processes),                       \
            is_withheld(gpu) ? SB_NVML_NO_PERMISSION : give_processes(gpu, count, processes))
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v2);
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v3);
