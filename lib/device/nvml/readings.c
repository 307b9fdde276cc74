/* Each number that NVML gives about a GPU is a row of one table. */
#include <math.h>

#include "device/nvml/call.h"

struct reading {
    const char *name;
    double (*read)(const struct sb_gpu *gpu, const struct reading *reading);
    const char *symbol;
    int selector;
    int other; /* a second selector, where the function that reads says so */
};

static double read_count(const struct sb_gpu *gpu, const struct reading *reading)
{
    unsigned value;
    return ASK_AS(gpu, sb_nvml_get_number, reading->symbol, &value) && value != ~0U ? (double)value
                                                                                    : NAN;
}

/* Some boards answer 0 for a clock, a width or a power that they do not have. */
static double nonzero(double value)
{
    return value > 0 ? value : NAN;
}

static double read_size(const struct sb_gpu *gpu, const struct reading *reading)
{
    return nonzero(read_count(gpu, reading));
}

static double read_watts(const struct sb_gpu *gpu, const struct reading *reading)
{
    return read_size(gpu, reading) / 1000;
}

static double read_selected(const struct sb_gpu *gpu, const struct reading *reading)
{
    unsigned value;
    bool known = ASK_AS(gpu, sb_nvml_get_selected, reading->symbol, reading->selector, &value);
    return known && value != ~0U ? nonzero(value) : NAN;
}

static double read_memory(const struct sb_gpu *gpu, const struct reading *reading)
{
    struct sb_nvml_memory memory;
    if (!ASK(gpu, nvmlDeviceGetMemoryInfo, &memory) || !memory.total)
        return NAN;
    return widen(reading->selector == SB_GPU_MEMORY_USED_BYTES ? memory.used : memory.total);
}

static double read_ecc(const struct sb_gpu *gpu, const struct reading *reading)
{
    unsigned long long count;
    if (!ASK(gpu, nvmlDeviceGetTotalEccErrors, reading->selector, SB_NVML_ECC_VOLATILE, &count))
        return NAN;
    return widen(count);
}

/* The `other` is the one status besides success that is an answer. */
static double read_status(const struct sb_gpu *gpu, const struct reading *reading)
{
    int status = CALL_AS(gpu->nvml, sb_nvml_test, reading->symbol, gpu->handle);
    return status == SB_NVML_SUCCESS ? 0 : status == reading->other ? 1 : NAN;
}

static double read_lost(const struct sb_gpu *gpu, const struct reading *reading)
{
    struct sb_nvml_memory memory;
    unsigned value;
    (void)reading;
    bool is_lost =
        CALL(gpu->nvml, nvmlDeviceGetMemoryInfo, gpu->handle, &memory) == SB_NVML_GPU_IS_LOST ||
        CALL(gpu->nvml, nvmlDeviceGetTemperature, gpu->handle, SB_NVML_TEMPERATURE_GPU, &value) ==
            SB_NVML_GPU_IS_LOST;
    return is_lost ? 1 : NAN;
}

static double read_sram(const struct sb_gpu *gpu, const struct reading *reading)
{
    struct sb_nvml_sram status = {.version = SB_NVML_VERSION(struct sb_nvml_sram, 1)};
    (void)reading;
    return ASK(gpu, nvmlDeviceGetSramEccErrorStatus, &status) ? (double)status.threshold_exceeded
                                                              : NAN;
}

/* The selector is a place among the call's results. */
static double read_remapped(const struct sb_gpu *gpu, const struct reading *reading)
{
    unsigned rows[4];
    return ASK(gpu, nvmlDeviceGetRemappedRows, &rows[0], &rows[1], &rows[2], &rows[3])
               ? (double)rows[reading->selector]
               : NAN;
}

static double value_of(const struct sb_nvml_field *field)
{
    switch (field->status == SB_NVML_SUCCESS ? field->type : -1) {
    case SB_NVML_TYPE_DOUBLE:
        return field->value.real;
    case SB_NVML_TYPE_UNSIGNED:
        return field->value.narrow == ~0U ? NAN : (double)field->value.narrow;
    case SB_NVML_TYPE_UNSIGNED_LONG:
    case SB_NVML_TYPE_UNSIGNED_LONG_LONG:
    case SB_NVML_TYPE_LONG_LONG:
        return widen(field->value.wide);
    case SB_NVML_TYPE_INT:
        return (int)field->value.narrow;
    default:
        return NAN;
    }
}

/* Over the first so many scopes, of those that have the field. */
static double sum_field(const struct sb_gpu *gpu, int id, int scopes)
{
    struct sb_nvml_field fields[SB_NVML_MOST_LINKS];
    for (int i = 0; i < scopes; i++)
        fields[i] = (struct sb_nvml_field){(unsigned)id, (unsigned)i, .status = -1};
    double sum = NAN;
    if (!id || !scopes || !ASK(gpu, nvmlDeviceGetFieldValues, scopes, fields))
        return NAN;
    for (int i = 0; i < scopes; i++)
        if (!isnan(value_of(&fields[i])))
            sum = fmax(sum, 0) + value_of(&fields[i]);
    return sum;
}

static double read_field(const struct sb_gpu *gpu, const struct reading *reading)
{
    return sum_field(gpu, reading->selector, 1);
}

static double read_field_size(const struct sb_gpu *gpu, const struct reading *reading)
{
    return nonzero(read_field(gpu, reading));
}

struct links {
    int count, up;
    int end; /* one past the last that has a state */
};

static struct links count_links(const struct sb_gpu *gpu)
{
    struct links links = {0};
    unsigned is_up;
    for (int link = 0; link < SB_NVML_MOST_LINKS; link++)
        if (ASK(gpu, nvmlDeviceGetNvLinkState, link, &is_up))
            links = (struct links){links.count + 1, links.up + (is_up == 1), link + 1};
    return links;
}

static double read_links(const struct sb_gpu *gpu, const struct reading *reading)
{
    struct links links = count_links(gpu);
    if (!links.count)
        return NAN;
    return reading->selector == SB_GPU_NVLINKS_UP ? links.up : links.count;
}

/* The `other` is the field that takes the selector's place from Blackwell on. */
static double read_link_field(const struct sb_gpu *gpu, const struct reading *reading)
{
    int end = count_links(gpu).end;
    double sum = sum_field(gpu, reading->selector, end);
    return isnan(sum) ? sum_field(gpu, reading->other, end) : sum;
}

static double read_fabric(const struct sb_gpu *gpu, const struct reading *reading)
{
    struct sb_nvml_fabric fabric = {.version = SB_NVML_VERSION(struct sb_nvml_fabric, 2)};
    (void)reading;
    /* Drivers before 550 have only the call without a version and a mask. */
    if ((!ASK(gpu, nvmlDeviceGetGpuFabricInfoV, &fabric) &&
         !ASK(gpu, nvmlDeviceGetGpuFabricInfo, &fabric.probe)) ||
        fabric.probe.state == SB_NVML_FABRIC_NONE)
        return NAN;
    if (fabric.probe.state != SB_NVML_FABRIC_COMPLETED)
        return SB_FABRIC_WAITING;
    if (fabric.probe.status != SB_NVML_SUCCESS)
        return fabric.probe.status == SB_NVML_NOT_SUPPORTED ? NAN : (double)SB_FABRIC_REFUSED;
    /* Each answer has two bits, in which 1 is yes. */
    bool is_degraded = (fabric.health & 3) == 1, has_bad_route = (fabric.health >> 4 & 3) == 1;
    return is_degraded || has_bad_route ? SB_FABRIC_DEGRADED : SB_FABRIC_JOINED;
}

static double read_performance_state(const struct sb_gpu *gpu, const struct reading *reading)
{
    double state = read_count(gpu, reading);
    return state < SB_NVML_PERFORMANCE_STATES ? state : NAN;
}

static const struct reading readings[SB_GPU_READING_COUNT] = {
    [SB_GPU_MEMORY_TOTAL_BYTES] = {"memory_total_bytes", read_memory, NULL,
                                   SB_GPU_MEMORY_TOTAL_BYTES},
    [SB_GPU_MEMORY_USED_BYTES] = {"memory_used_bytes", read_memory, NULL, SB_GPU_MEMORY_USED_BYTES},
    [SB_GPU_MEMORY_BUS_BITS] = {"memory_bus_bits", read_size, "nvmlDeviceGetMemoryBusWidth", 0},
    [SB_GPU_SM_CLOCK_MHZ] = {"sm_clock_mhz", read_selected, "nvmlDeviceGetClockInfo",
                             SB_NVML_CLOCK_SM},
    [SB_GPU_SM_CLOCK_MAX_MHZ] = {"sm_clock_max_mhz", read_selected, "nvmlDeviceGetMaxClockInfo",
                                 SB_NVML_CLOCK_SM},
    [SB_GPU_SM_CLOCK_APPLICATION_MHZ] = {"sm_clock_application_mhz", read_selected,
                                         "nvmlDeviceGetApplicationsClock", SB_NVML_CLOCK_SM},
    [SB_GPU_MEMORY_CLOCK_MHZ] = {"memory_clock_mhz", read_selected, "nvmlDeviceGetClockInfo",
                                 SB_NVML_CLOCK_MEMORY},
    [SB_GPU_MEMORY_CLOCK_MAX_MHZ] = {"memory_clock_max_mhz", read_selected,
                                     "nvmlDeviceGetMaxClockInfo", SB_NVML_CLOCK_MEMORY},
    [SB_GPU_MEMORY_CLOCK_APPLICATION_MHZ] = {"memory_clock_application_mhz", read_selected,
                                             "nvmlDeviceGetApplicationsClock",
                                             SB_NVML_CLOCK_MEMORY},
    [SB_GPU_POWER_W] = {"power_w", read_watts, "nvmlDeviceGetPowerUsage", 0},
    [SB_GPU_POWER_LIMIT_W] = {"power_limit_w", read_watts, "nvmlDeviceGetEnforcedPowerLimit", 0},
    [SB_GPU_POWER_LIMIT_DEFAULT_W] = {"power_limit_default_w", read_watts,
                                      "nvmlDeviceGetPowerManagementDefaultLimit", 0},
    [SB_GPU_TEMPERATURE_C] = {"temperature_c", read_selected, "nvmlDeviceGetTemperature",
                              SB_NVML_TEMPERATURE_GPU},
    [SB_GPU_ECC_CORRECTED] = {"ecc_corrected", read_ecc, NULL, SB_NVML_ECC_CORRECTED},
    [SB_GPU_ECC_UNCORRECTED] = {"ecc_uncorrected", read_ecc, NULL, SB_NVML_ECC_UNCORRECTED},
    [SB_GPU_PCIE_GENERATION] = {"pcie_generation", read_size, "nvmlDeviceGetCurrPcieLinkGeneration",
                                0},
    [SB_GPU_PCIE_GENERATION_MAX] = {"pcie_generation_max", read_size,
                                    "nvmlDeviceGetMaxPcieLinkGeneration", 0},
    [SB_GPU_PCIE_WIDTH] = {"pcie_width", read_size, "nvmlDeviceGetCurrPcieLinkWidth", 0},
    [SB_GPU_PCIE_WIDTH_MAX] = {"pcie_width_max", read_size, "nvmlDeviceGetMaxPcieLinkWidth", 0},
    [SB_GPU_PCIE_REPLAYS] = {"pcie_replays", read_count, "nvmlDeviceGetPcieReplayCounter", 0},
    [SB_GPU_NVLINKS_UP] = {"nvlinks_up", read_links, NULL, SB_GPU_NVLINKS_UP},
    [SB_GPU_LOST] = {.read = read_lost},
    [SB_GPU_ECC_BY_DEFAULT] = {.read = read_count, "nvmlDeviceGetDefaultEccMode"},
    [SB_GPU_SRAM_OVER_THRESHOLD] = {.read = read_sram},
    [SB_GPU_REMAP_PENDING] = {.read = read_remapped, .selector = 2},
    [SB_GPU_REMAP_FAILED] = {.read = read_remapped, .selector = 3},
    [SB_GPU_RETIREMENT_PENDING] = {.read = read_count, "nvmlDeviceGetRetiredPagesPendingStatus"},
    [SB_GPU_RECOVERY_ACTION] = {.read = read_field, .selector = SB_NVML_FIELD_RECOVERY_ACTION},
    [SB_GPU_MEMORY_TEMPERATURE_C] = {.read = read_field_size,
                                     .selector = SB_NVML_FIELD_MEMORY_TEMPERATURE},
    [SB_GPU_MEMORY_TEMPERATURE_MAX_C] = {.read = read_selected,
                                         "nvmlDeviceGetTemperatureThreshold",
                                         SB_NVML_THRESHOLD_MEMORY},
    [SB_GPU_NVLINKS] = {.read = read_links, .selector = SB_GPU_NVLINKS},
    [SB_GPU_NVLINK_REPLAYS] = {.read = read_link_field, .selector = SB_NVML_FIELD_LINK_REPLAYS},
    [SB_GPU_NVLINK_RECOVERIES] = {.read = read_link_field,
                                  .selector = SB_NVML_FIELD_LINK_RECOVERIES,
                                  SB_NVML_FIELD_LINK5_RECOVERIES},
    [SB_GPU_NVLINK_BAD_PACKETS] = {.read = read_link_field,
                                   .selector = SB_NVML_FIELD_LINK_CRC,
                                   SB_NVML_FIELD_LINK5_BAD_PACKETS},
    [SB_GPU_FABRIC] = {.read = read_fabric},
    [SB_GPU_PERFORMANCE_STATE] = {.read = read_performance_state, "nvmlDeviceGetPerformanceState"},
    [SB_GPU_INFOROM_CORRUPT] = {.read = read_status,
                                "nvmlDeviceValidateInforom",
                                .other = SB_NVML_CORRUPTED_INFOROM},
};

double sb_gpu_read(const struct sb_gpu *gpu, enum sb_gpu_reading reading)
{
    return gpu && gpu->handle ? readings[reading].read(gpu, &readings[reading]) : NAN;
}

const char *sb_gpu_reading_name(enum sb_gpu_reading reading)
{
    return readings[reading].name;
}
