/* Devices on the PCI bus, as sysfs shows them with or without their drivers. `root` is "" for this
 * host: see core/cgroup.h. */
#ifndef SB_HOST_PCI_H
#define SB_HOST_PCI_H

#include "base/text.h"

/* The folders of NVIDIA's GPUs, in the order of their addresses, except those that are set aside
 * for a virtual machine. */
struct sb_strings sb_pci_gpus(const char *root, struct sb_arena *arena);

bool sb_pci_has_nvswitch(const char *root, struct sb_arena *arena);

/* The name of the driver that has taken the device in that folder, or "". */
const char *sb_pci_driver(const char *folder, struct sb_arena *arena);

/* Whether two texts start with the address of one slot. NVML writes 00000000:3B:00.0, sysfs
 * 0000:3b:00.0, and the kernel's log 0000:3b:00. */
bool sb_pci_is_same_slot(const char *a, const char *b);

/* Whether /dev has a node of an NVIDIA driver: a discrete card's or a Jetson's. */
bool sb_has_nvidia_node(const char *root);

#endif
