/* The part of NVML's binary interface that simbench uses, since not every CUDA toolkit has nvml.h.
 * Nothing links against these: device/nvml/call.h looks each one up, and the tests' fake defines
 * them. */
#ifndef SB_DEVICE_NVML_NVML_H
#define SB_DEVICE_NVML_NVML_H

/* What every call returns. */
enum {
    SB_NVML_SUCCESS = 0,
    SB_NVML_INVALID_ARGUMENT = 2,
    SB_NVML_NOT_SUPPORTED = 3,
    SB_NVML_NO_PERMISSION = 4,
    SB_NVML_NOT_FOUND = 6,
    SB_NVML_INSUFFICIENT_SIZE = 7,
    SB_NVML_DRIVER_NOT_LOADED = 9,
    SB_NVML_TIMEOUT = 10,
    SB_NVML_FUNCTION_NOT_FOUND = 13,
    SB_NVML_CORRUPTED_INFOROM = 14,
    SB_NVML_GPU_IS_LOST = 15,
};

enum {
    SB_NVML_CLOCK_SM = 1,
    SB_NVML_CLOCK_MEMORY = 2,
    SB_NVML_TEMPERATURE_GPU = 0,
    SB_NVML_ECC_CORRECTED = 0,
    SB_NVML_ECC_UNCORRECTED = 1,
    SB_NVML_ECC_VOLATILE = 0,
    SB_NVML_EVENT_XID = 0x8,
    SB_NVML_THRESHOLD_MEMORY = 2,
    SB_NVML_PERFORMANCE_STATES = 16,
    SB_NVML_MOST_LINKS = 36,
    SB_NVML_FABRIC_NONE = 0,
    SB_NVML_FABRIC_COMPLETED = 3,
};

/* The ids of fields. Those of a link take its number as their scope. */
enum {
    SB_NVML_FIELD_MEMORY_TEMPERATURE = 82,
    SB_NVML_FIELD_LINK_REPLAYS = 161,
    SB_NVML_FIELD_LINK_RECOVERIES = 162,
    SB_NVML_FIELD_LINK_CRC = 163,
    SB_NVML_FIELD_LINK5_BAD_PACKETS = 208,
    SB_NVML_FIELD_LINK5_RECOVERIES = 215,
    SB_NVML_FIELD_RECOVERY_ACTION = 230,
};

/* The types of their values. */
enum {
    SB_NVML_TYPE_DOUBLE,
    SB_NVML_TYPE_UNSIGNED,
    SB_NVML_TYPE_UNSIGNED_LONG,
    SB_NVML_TYPE_UNSIGNED_LONG_LONG,
    SB_NVML_TYPE_LONG_LONG,
    SB_NVML_TYPE_INT,
};

/* Bits of the reasons for the present clocks. */
enum {
    SB_NVML_REASON_IDLE = 0x1,
    SB_NVML_REASON_APPLICATION_CLOCKS = 0x2,
    SB_NVML_REASON_SW_POWER_CAP = 0x4,
    SB_NVML_REASON_HW_SLOWDOWN = 0x8,
    SB_NVML_REASON_SYNC_BOOST = 0x10,
    SB_NVML_REASON_SW_THERMAL = 0x20,
    SB_NVML_REASON_HW_THERMAL = 0x40,
    SB_NVML_REASON_HW_POWER_BRAKE = 0x80,
    SB_NVML_REASON_DISPLAY_CLOCK = 0x100,
};

#define SB_NVML_NOT_AVAILABLE (~0ULL)
#define SB_NVML_VERSION(type, number) ((unsigned)sizeof(type) | (unsigned)(number) << 24)

struct sb_nvml_device;
struct sb_nvml_event_set;

struct sb_nvml_event {
    struct sb_nvml_device *device;
    unsigned long long type, data;
    unsigned gpu_instance, compute_instance;
};

struct sb_nvml_memory {
    unsigned long long total, free, used;
};

struct sb_nvml_utilization {
    unsigned gpu, memory;
};

struct sb_nvml_pci {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

struct sb_nvml_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

struct sb_nvml_field {
    unsigned id, scope;
    long long timestamp_us, latency_us;
    int type, status;
    union {
        double real;
        unsigned narrow;
        unsigned long long wide;
    } value;
};

struct sb_nvml_sram {
    unsigned version;
    unsigned long long counts[11];
    unsigned threshold_exceeded;
};

struct sb_nvml_fabric_probe {
    unsigned char cluster[16];
    int status;
    unsigned clique;
    unsigned char state;
};

struct sb_nvml_fabric {
    unsigned version;
    struct sb_nvml_fabric_probe probe;
    unsigned health;
};

typedef int sb_nvml_test(struct sb_nvml_device *device);
typedef int sb_nvml_get_text(struct sb_nvml_device *device, char *text, unsigned size);
typedef int sb_nvml_get_number(struct sb_nvml_device *device, unsigned *value);
typedef int sb_nvml_get_selected(struct sb_nvml_device *device, int selector, unsigned *value);
typedef int sb_nvml_get_mode(struct sb_nvml_device *device, unsigned *now, unsigned *pending);
typedef int sb_nvml_get_reasons(struct sb_nvml_device *device, unsigned long long *reasons);
typedef int sb_nvml_get_processes(struct sb_nvml_device *device, unsigned *count,
                                  struct sb_nvml_process *processes);

int nvmlInit_v2(void);
int nvmlShutdown(void);
const char *nvmlErrorString(int status);
int nvmlSystemGetDriverVersion(char *text, unsigned size);
int nvmlSystemGetCudaDriverVersion(int *version);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct sb_nvml_device **device);
int nvmlDeviceGetHandleByUUID(const char *uuid, struct sb_nvml_device **device);
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(struct sb_nvml_device *slice,
                                                 struct sb_nvml_device **device);
int nvmlDeviceGetMigDeviceHandleByIndex(struct sb_nvml_device *device, unsigned index,
                                        struct sb_nvml_device **slice);
int nvmlDeviceGetUtilizationRates(struct sb_nvml_device *device, struct sb_nvml_utilization *rates);
int nvmlDeviceGetPciInfo_v3(struct sb_nvml_device *device, struct sb_nvml_pci *pci);
int nvmlDeviceGetMemoryInfo(struct sb_nvml_device *device, struct sb_nvml_memory *memory);
int nvmlDeviceGetTotalEccErrors(struct sb_nvml_device *device, int kind, int counter,
                                unsigned long long *count);
int nvmlDeviceGetSramEccErrorStatus(struct sb_nvml_device *device, struct sb_nvml_sram *status);
int nvmlDeviceGetRemappedRows(struct sb_nvml_device *device, unsigned *corrected,
                              unsigned *uncorrected, unsigned *is_pending, unsigned *has_failed);
int nvmlDeviceGetFieldValues(struct sb_nvml_device *device, int count,
                             struct sb_nvml_field *fields);
int nvmlDeviceGetGpuFabricInfo(struct sb_nvml_device *device, struct sb_nvml_fabric_probe *probe);
int nvmlDeviceGetGpuFabricInfoV(struct sb_nvml_device *device, struct sb_nvml_fabric *fabric);
int nvmlEventSetCreate(struct sb_nvml_event_set **set);
int nvmlEventSetFree(struct sb_nvml_event_set *set);
int nvmlDeviceRegisterEvents(struct sb_nvml_device *device, unsigned long long types,
                             struct sb_nvml_event_set *set);
int nvmlEventSetWait_v2(struct sb_nvml_event_set *set, struct sb_nvml_event *event,
                        unsigned timeout_ms);

sb_nvml_test nvmlDeviceValidateInforom;
sb_nvml_get_text nvmlDeviceGetUUID, nvmlDeviceGetName, nvmlDeviceGetVbiosVersion,
    nvmlDeviceGetSerial;
sb_nvml_get_number nvmlDeviceGetPersistenceMode, nvmlDeviceGetMemoryBusWidth,
    nvmlDeviceGetPowerUsage, nvmlDeviceGetEnforcedPowerLimit,
    nvmlDeviceGetPowerManagementDefaultLimit, nvmlDeviceGetCurrPcieLinkGeneration,
    nvmlDeviceGetMaxPcieLinkGeneration, nvmlDeviceGetCurrPcieLinkWidth,
    nvmlDeviceGetMaxPcieLinkWidth, nvmlDeviceGetPcieReplayCounter, nvmlDeviceGetDefaultEccMode,
    nvmlDeviceGetRetiredPagesPendingStatus, nvmlDeviceGetPerformanceState;
sb_nvml_get_selected nvmlDeviceGetClockInfo, nvmlDeviceGetMaxClockInfo,
    nvmlDeviceGetApplicationsClock, nvmlDeviceGetTemperature, nvmlDeviceGetTemperatureThreshold,
    nvmlDeviceGetNvLinkState;
sb_nvml_get_mode nvmlDeviceGetMigMode, nvmlDeviceGetEccMode;
sb_nvml_get_reasons nvmlDeviceGetCurrentClocksEventReasons,
    nvmlDeviceGetCurrentClocksThrottleReasons;
sb_nvml_get_processes nvmlDeviceGetComputeRunningProcesses_v2,
    nvmlDeviceGetComputeRunningProcesses_v3;

#endif
