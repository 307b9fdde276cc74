/* The parts of an inventory. Each call gives the member of results-schema/inventory.schema.json
 * that it is named after, in which null means unknown. The caller deletes it. */
#ifndef SB_HOST_SECTIONS_H
#define SB_HOST_SECTIONS_H

#include "host/probe.h"

cJSON *sb_section_cpu(struct sb_prober *prober);
cJSON *sb_section_topology(void);
/* The same from another process. If that fails, so does the prober. */
cJSON *sb_probe_topology(struct sb_prober *prober);
cJSON *sb_section_cgroup(const char *root);
cJSON *sb_section_memory(struct sb_prober *prober);
cJSON *sb_section_kernel(struct sb_prober *prober);
cJSON *sb_section_block_devices(struct sb_prober *prober);
cJSON *sb_section_virtualisation(struct sb_prober *prober);
cJSON *sb_section_compilers(struct sb_prober *prober);

/* `own_output` is as in host/inventory.h. */
cJSON *sb_section_repo(struct sb_prober *prober, const char *repo_root, const char *own_output);

/* Asks NVML in a child process, since it can hang on a faulty GPU and maps much memory. `env`,
 * which may be NULL, is added to that child's environment and so decides which GPUs are `visible`.
 * The devices have no `platform` yet. */
cJSON *sb_section_gpus(struct sb_prober *prober, const struct sb_strings *env);
cJSON *sb_section_opencl(struct sb_prober *prober, const char *vendor);

/* The CPU's feature flags, and the kernel's modules, loaded or built in. Empty if unknown. */
struct sb_strings sb_probe_cpu_flags(struct sb_prober *prober);
struct sb_strings sb_probe_modules(struct sb_prober *prober);

/* A module's name as those lists have it: the kernel takes a hyphen for an underscore. */
const char *sb_module_name(const char *name, struct sb_arena *arena);

#endif
