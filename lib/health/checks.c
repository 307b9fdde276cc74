/* Every check, the gravest first. docs/health.md explains each. */
#include "device/nvml/nvml.h"
#include "health/check.h"

#define ANY_GPU (SB_PART_GPU | SB_PART_UNLISTED)
#define ON_PCI (ANY_GPU | SB_PART_PORT | SB_PART_OTHER)

#define RESET "reset the GPU with nvidia-smi -r, and replace it if this comes back"
#define REPLACE "replace the GPU"
#define RESEAT "reseat the card and its riser, and replace them if this comes back"
#define COOL "check the fans, the heat sink and the air or coolant at the inlet"
#define RESEAT_NVLINK "reset the GPUs; if this comes back, reseat or replace the GPU or its bridge"
#define RECABLE "clean or replace the cable and its transceivers, and check the switch's port"
#define REPLACE_DIMM "find the module with edac-util or in the BMC's log, and replace it"

/* PCIe and InfiniBand allow one wrong bit in 10^12. */
enum {
    PCIE_ERRORS_A_MINUTE = 64,     /* at 16 lanes of 64 GT/s */
    IB_ERRORS_A_MINUTE = 24,       /* at 400 Gb/s */
    NVLINK_ERRORS_A_MINUTE = 6000, /* DCGM's limit */
    MEMORY_ERRORS_A_MINUTE = 10,
};

/* clang-format off */
const struct sb_health_check sb_health_checks[] = {
    {"gpu_driver", SB_PART_HOST | SB_PART_UNLISTED, sb_judge_driver,
     .action = "load NVIDIA's driver with the libraries of its own version, or reboot"},
    {"gpu_present", ANY_GPU, sb_judge_presence,
     .action = "cut the host's power and start it again; if this comes back, reseat or replace "
               "the GPU"},
    {"gpus_visible", SB_PART_HOST, sb_judge_visible,
     .action = "look for a GPU that has gone, or correct the variable"},
    {"gpus_given", SB_PART_HOST, sb_judge_given,
     .action = "give it all of them, which under Slurm the allocation and the node's Gres must "
               "hold; or put gpus_given under tolerate in expected_hardware"},
    {"expected_hardware", SB_PART_HOST, sb_judge_expected,
     .action = "fit or repair what is missing, or correct the manifest"},

    {"ecc_sram", SB_PART_GPU, sb_judge_flag, REPLACE,
     "its SRAM has had more errors than NVIDIA allows", .reading = SB_GPU_SRAM_OVER_THRESHOLD},
    {"row_remap_failed", SB_PART_GPU, sb_judge_flag, REPLACE,
     "a faulty row of its memory could not be remapped", .reading = SB_GPU_REMAP_FAILED},
    {"ecc_uncorrected", SB_PART_GPU, sb_judge_counter, RESET, "uncorrected ECC error",
     .reading = SB_GPU_ECC_UNCORRECTED},
    {"row_remap_pending", SB_PART_GPU, sb_judge_flag, RESET,
     "a faulty row of its memory waits to be remapped", .reading = SB_GPU_REMAP_PENDING},
    {"page_retirement", SB_PART_GPU, sb_judge_flag, RESET,
     "a faulty page of its memory waits to be retired", .reading = SB_GPU_RETIREMENT_PENDING},
    {"recovery_action", SB_PART_GPU, sb_judge_recovery, .action = RESET},
    {"xids", ANY_GPU, sb_judge_xids,
     .action = "reboot, or reset the GPU and run dmesg --clear; replace it if this comes back"},
    {"inforom", SB_PART_GPU, sb_judge_flag, "have the vendor flash the GPU again, or replace it",
     "its InfoROM is corrupt", .reading = SB_GPU_INFOROM_CORRUPT},
    {"ecc_mode", SB_PART_GPU, sb_judge_ecc_mode,
     .action = "turn it on with nvidia-smi -e 1, and reboot"},

    {"power_brake", SB_PART_GPU, sb_judge_throttle, "check the power supplies and their cables",
     "the host has pulled its power brake", .throttle = SB_NVML_REASON_HW_POWER_BRAKE},
    {"thermal_slowdown", SB_PART_GPU, sb_judge_throttle, COOL,
     "it is so hot that its hardware has cut the clocks", .throttle = SB_NVML_REASON_HW_THERMAL},
    {"hw_slowdown", SB_PART_GPU, sb_judge_throttle, "check its cooling and its power supply",
     "a hardware slowdown has cut its clocks", .throttle = SB_NVML_REASON_HW_SLOWDOWN},
    {"memory_temperature", SB_PART_GPU, sb_judge_memory_temperature, .action = COOL},

    {"nvlinks", SB_PART_GPU, sb_judge_nvlinks, .action = RESEAT_NVLINK},
    {"nvlink_fabric", SB_PART_GPU, sb_judge_fabric,
     .action = "restart nvidia-fabricmanager, and read /var/log/fabricmanager.log"},
    {"nvlink_recoveries", SB_PART_GPU, sb_judge_counter, RESEAT_NVLINK, "NVLink recovery event",
     .reading = SB_GPU_NVLINK_RECOVERIES, .rule = SB_FAILS_IF_NEW},
    {"nvlink_replays", SB_PART_GPU, sb_judge_counter, RESEAT_NVLINK, "NVLink replay",
     .reading = SB_GPU_NVLINK_REPLAYS, .rule = SB_FAILS_IF_NEW},
    {"nvlink_crc", SB_PART_GPU, sb_judge_counter, RESEAT_NVLINK, "NVLink CRC error",
     .reading = SB_GPU_NVLINK_BAD_PACKETS, .rule = SB_FAILS_IF_FREQUENT,
     .most_a_minute = NVLINK_ERRORS_A_MINUTE},

    {"pcie_width", SB_PART_GPU | SB_PART_PORT, sb_judge_pcie_width,
     .action = "reseat the card and its riser; if the host is built so, tolerate pcie_width"},
    {"pcie_speed", SB_PART_GPU | SB_PART_PORT, sb_judge_pcie_speed,
     .action = "reseat the card and check the BIOS; if the host is built so, tolerate pcie_speed"},
    {"pcie_uplink", SB_PART_GPU | SB_PART_PORT, sb_judge_pcie_uplink,
     .action = "reseat the switch's board and cables; if the host is built so, tolerate pcie_uplink"},
    {"pcie_replays", SB_PART_GPU, sb_judge_counter, RESEAT, "PCIe replay",
     .reading = SB_GPU_PCIE_REPLAYS, .rule = SB_FAILS_IF_FREQUENT,
     .warns_above = PCIE_ERRORS_A_MINUTE, .most_a_minute = PCIE_ERRORS_A_MINUTE},
    {"aer_fatal", ON_PCI, sb_judge_counter, RESEAT, "fatal PCIe error",
     .file = "aer_dev_fatal", .key = "TOTAL_ERR_FATAL"},
    {"aer_nonfatal", ON_PCI, sb_judge_counter, RESEAT, "uncorrected PCIe error",
     .file = "aer_dev_nonfatal", .key = "TOTAL_ERR_NONFATAL", .rule = SB_FAILS_IF_NEW},
    {"aer_corrected", ON_PCI, sb_judge_counter, RESEAT, "corrected PCIe error",
     .file = "aer_dev_correctable", .key = "TOTAL_ERR_COR", .rule = SB_FAILS_IF_FREQUENT,
     .warns_above = PCIE_ERRORS_A_MINUTE, .most_a_minute = PCIE_ERRORS_A_MINUTE},

    {"ib_state", SB_PART_PORT, sb_judge_port_state, .action = RECABLE},
    {"ib_rate", SB_PART_PORT, sb_judge_port_rate, .action = RECABLE},
    {"ib_link_downed", SB_PART_PORT, sb_judge_counter, RECABLE, "link failure",
     .file = "counters/link_downed", .bits = 8, .rule = SB_FAILS_IF_NEW},
    {"ib_link_recoveries", SB_PART_PORT, sb_judge_counter, RECABLE, "link recovery event",
     .file = "counters/link_error_recovery", .bits = 8, .rule = SB_FAILS_IF_NEW},
    {"ib_link_integrity", SB_PART_PORT, sb_judge_counter, RECABLE, "link integrity error",
     .file = "counters/local_link_integrity_errors", .bits = 4, .rule = SB_FAILS_IF_NEW},
    {"ib_overruns", SB_PART_PORT, sb_judge_counter, RECABLE, "buffer overrun",
     .file = "counters/excessive_buffer_overrun_errors", .bits = 4, .rule = SB_FAILS_IF_NEW},
    {"ib_symbol_errors", SB_PART_PORT, sb_judge_counter, RECABLE, "symbol error",
     .file = "counters/symbol_error", .bits = 16, .rule = SB_FAILS_IF_FREQUENT,
     .most_a_minute = IB_ERRORS_A_MINUTE},
    {"ib_receive_errors", SB_PART_PORT, sb_judge_counter, RECABLE, "receive error",
     .file = "counters/port_rcv_errors", .bits = 16, .rule = SB_FAILS_IF_FREQUENT,
     .most_a_minute = IB_ERRORS_A_MINUTE},

    {"memory_uncorrected", SB_PART_MEMORY, sb_judge_counter, REPLACE_DIMM,
     "uncorrected memory error", .file = "ue_count"},
    {"memory_corrected", SB_PART_MEMORY, sb_judge_counter, REPLACE_DIMM, "corrected memory error",
     .file = "ce_count", .rule = SB_FAILS_IF_FREQUENT, .most_a_minute = MEMORY_ERRORS_A_MINUTE},
    {0},
};
/* clang-format on */
