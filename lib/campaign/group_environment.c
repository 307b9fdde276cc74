#include "campaign/group_environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/group_variables.h"
#include "campaign/ranks.h"

/* They describe simbench's own step, of one task on one node. srun and mpirun would repeat that. */
static const char *const step_variables[] = {
    "SLURM_STEP",   "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_CPU_BIND", "SLURM_CPUS_PER_TASK",
    "SLURM_GPUS=",  "SLURM_GRES",   "SLURM_TRES_",  "SLURM_PROCID",   "SLURM_LOCALID",
    "SLURM_NODEID", "SLURM_GTIDS",  "SLURM_SRUN_",  "SLURM_PMI",      "SLURM_DISTRIBUTION",
    "PMI_",         "PMIX_"};

/* A launcher then finds what it would in a batch job on just these nodes. */
static void add_slurms(const struct sb_group *group, const char *hosts, struct sb_strings *env,
                       struct sb_arena *arena)
{
    const char *cpus = getenv("SLURM_CPUS_ON_NODE");
    for (char **setting = environ; *setting; setting++)
        for (size_t i = 0; i < SB_COUNT(step_variables); i++)
            if (sb_string_starts_with(*setting, step_variables[i]))
                sb_strings_add(env, sb_arena_copy(arena, *setting, strcspn(*setting, "=")), arena);
    const char *const settings[] = {
        "SLURM_OVERLAP=1",
        sb_arena_printf(arena, "SLURM_NODELIST=%s", hosts),
        sb_arena_printf(arena, "SLURM_JOB_NODELIST=%s", hosts),
        sb_arena_printf(arena, "SLURM_NNODES=%zu", group->count),
        sb_arena_printf(arena, "SLURM_JOB_NUM_NODES=%zu", group->count),
        sb_arena_printf(arena, "SLURM_TASKS_PER_NODE=%s(x%zu)", cpus ? cpus : "1", group->count)};
    for (size_t i = 0; i < SB_COUNT(settings); i++)
        sb_strings_add(env, settings[i], arena);
}

void sb_group_environment_add(const struct sb_resolved *resolved, const char *key,
                              struct sb_strings *env, struct sb_arena *arena)
{
    const struct sb_entry *entry = resolved->entry;
    const struct sb_group *group = &resolved->group;
    bool is_built_in = entry->variant->definition->workload;
    if (!entry->variant->round || (is_built_in && group->count == 1))
        return;
    const char *hosts = sb_group_join(group, ",", arena);
    sb_strings_add(env, sb_arena_printf(arena, SB_GROUP_HOSTS_VARIABLE "=%s", hosts), arena);
    sb_strings_add(env, sb_arena_printf(arena, SB_GROUP_RANK_VARIABLE "=%zu", group->rank), arena);
    sb_strings_add(env, sb_arena_printf(arena, SB_GROUP_PORT_VARIABLE "=%u", resolved->places.port),
                   arena);
    if (is_built_in) {
        sb_strings_add(env, sb_arena_printf(arena, SB_GROUP_KEY_VARIABLE "=%s", key), arena);
        return;
    }
    sb_ranks_mark(key, env, arena);
    if (sb_platform_transport(entry->host->platform)->is_queued && entry->host->address)
        add_slurms(group, hosts, env, arena);
}
