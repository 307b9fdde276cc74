#include "fleet/slurm/srun.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"

/* What may reach srun of the variables that Slurm reads: how to find the cluster, where to run and
 * on whose account, and what only describes the job. Each of the others, in any version, could
 * narrow the task or change its streams, and an enclosing job or step sets dozens of them. */
static const char *const kept_variables[] = {
    "SLURM_CONF=",   "SLURM_CONF_SERVER=",  "SLURM_JWT=",
    "SLURM_SACK_",   "SLURM_CLUSTER",       "SLURM_WORKING_CLUSTER=",
    "SLURM_SPANK_",  "SLURM_ACCOUNT=",      "SLURM_PARTITION=",
    "SLURM_QOS=",    "SLURM_RESERVATION=",  "SLURM_CONSTRAINT=",
    "SLURM_WCKEY=",  "SLURM_MPI_TYPE=",     "SLURM_NETWORK=",
    "SLURM_UMASK=",  "SLURM_JOB_ID=",       "SLURM_ARRAY_",
    "SLURM_SUBMIT_", "SALLOC_ACCOUNT=",     "SALLOC_PARTITION=",
    "SALLOC_QOS=",   "SALLOC_RESERVATION=", "SALLOC_CONSTRAINT="};

/* The masks are about the controller's GPUs. Slurm replaces them only where it hands out some. */
static const char *const dropped_variables[] = {"SLURM_",
                                                "SLURMD_",
                                                "SRUN_",
                                                "SALLOC_",
                                                "SQUEUE_",
                                                "SINFO_",
                                                "SCANCEL_",
                                                "SCONTROL_",
                                                "CUDA_VISIBLE_DEVICES=",
                                                "ROCR_VISIBLE_DEVICES=",
                                                "HIP_VISIBLE_DEVICES=",
                                                "ZE_AFFINITY_MASK=",
                                                "GPU_DEVICE_ORDINAL="};

static bool starts_with_one(const char *text, const char *const *starts, size_t count)
{
    while (count && !sb_string_starts_with(text, starts[count - 1]))
        count--;
    return count;
}

const char *const *sb_slurm_environment(struct sb_arena *arena)
{
    struct sb_strings names = {0};
    for (char **setting = environ; *setting; setting++)
        if (starts_with_one(*setting, dropped_variables, SB_COUNT(dropped_variables)) &&
            !starts_with_one(*setting, kept_variables, SB_COUNT(kept_variables)))
            sb_strings_add(&names, sb_arena_copy(arena, *setting, strcspn(*setting, "=")), arena);
    return names.items;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *sb_slurm_allocation(const struct sb_platform *platform, struct sb_arena *arena)
{
    struct sb_srun_options options = sb_srun_options_read(&platform->slurm_options, arena);
    const char *named = sb_srun_options_get(&options, SB_SRUN_JOB_ID);
    return named ? named : variable("SLURM_JOB_ID");
}

bool sb_slurm_overlaps(const struct sb_platform *platform, struct sb_arena *arena)
{
    const char *own = variable("SLURM_JOB_ID"), *used = sb_slurm_allocation(platform, arena);
    return own && used && strcmp(own, used) == 0 &&
           (variable("SLURM_STEP_ID") || variable("SLURM_STEPID"));
}

/* squeue and the others follow a variable that names one cluster. */
bool sb_slurm_is_elsewhere(const struct sb_platform *platform)
{
    struct sb_arena arena = {0};
    struct sb_srun_options options = sb_srun_options_read(&platform->slurm_options, &arena);
    const char *clusters = variable("SLURM_CLUSTERS");
    bool named = sb_srun_options_get(&options, SB_SRUN_CLUSTERS);
    sb_arena_release(&arena);
    return named || (clusters && (strchr(clusters, ',') || strcasecmp(clusters, "all") == 0));
}

#define HAS(topic) sb_srun_options_get(options, SB_SRUN_##topic)

/* The user's own request for GPUs stands, and one for other resources is added to ours. */
static struct sb_slurm_devices choose_devices(const struct sb_srun_options *options,
                                              struct sb_slurm_devices ours, struct sb_arena *arena)
{
    const char *theirs = HAS(GRES);
    if (sb_srun_options_choose_gpus(options))
        return (struct sb_slurm_devices){0};
    if (ours.gres && theirs)
        ours.gres = sb_arena_printf(arena, "%s,%s", ours.gres, theirs);
    return ours;
}

/* With --exclusive, a number of tasks confines a job's task to one CPU. Without one,
 * --cpus-per-task starts as many as fit. */
static bool needs_task_count(const struct sb_srun_options *options, bool is_step)
{
    return is_step || HAS(CPUS_PER_TASK) || HAS(TRES_PER_TASK) ||
           (HAS(TASKS) && HAS(GPUS_PER_TASK));
}

/* Whether our own words say it already. A manifest that says otherwise was refused. */
static bool is_replaced(enum sb_srun_topic topic, const struct sb_host *host, bool is_step,
                        bool sets_gres)
{
    switch (topic) {
    case SB_SRUN_NODE_LIST:
        return host->address;
    case SB_SRUN_EXCLUSIVE: /* a step has the whole node without it, and one CPU with it */
        return is_step;
    case SB_SRUN_GRES:
        return sets_gres;
    default: /* --quiet would keep the job's id from us */
        return topic == SB_SRUN_NODES || topic == SB_SRUN_TASKS || topic == SB_SRUN_QUIET ||
               topic == SB_SRUN_CHDIR || topic == SB_SRUN_REFUSED;
    }
}

static void add_given(struct sb_strings *words, const char *const *list, size_t count,
                      struct sb_arena *arena)
{
    for (size_t i = 0; i < count; i++)
        if (list[i])
            sb_strings_add(words, list[i], arena);
}

/* Ours come first, where no option that lacks its value can swallow one of them. */
void sb_slurm_add_srun(struct sb_strings *words, const struct sb_host *host, const char *tag,
                       const struct sb_slurm_request *request, struct sb_arena *arena)
{
    const struct sb_platform *platform = host->platform;
    const struct sb_srun_options given = sb_srun_options_read(&platform->slurm_options, arena);
    const struct sb_srun_options *options = &given;
    bool is_step = request->job || sb_slurm_allocation(platform, arena);
    struct sb_slurm_devices devices = choose_devices(options, request->devices, arena);
    const char *const own[] = {
        "srun",
        request->job ? sb_arena_printf(arena, "--jobid=%s", request->job) : NULL,
        HAS(JOB_NAME) ? NULL : sb_arena_printf(arena, "--job-name=%s", tag),
        is_step || HAS(TIME) ? NULL : sb_arena_printf(arena, "--time=%.0f", request->time_s / 60),
        is_step || HAS(EXCLUSIVE) || HAS(OVERSUBSCRIBE) ? NULL : "--exclusive",
        sb_slurm_overlaps(platform, arena) ? "--overlap" : NULL,
        is_step || !platform->partition
            ? NULL
            : sb_arena_printf(arena, "--partition=%s", platform->partition),
        host->address ? sb_arena_printf(arena, "--nodelist=%s", host->address) : NULL,
        "--nodes=1",
        needs_task_count(options, is_step) ? "--ntasks=1" : NULL,
        devices.gres ? sb_arena_printf(arena, "--gres=%s", devices.gres) : NULL,
        devices.gpus ? sb_arena_printf(arena, "--gpus=%ld", devices.gpus) : NULL,
        "--chdir=/"};
    add_given(words, own, SB_COUNT(own), arena);
    for (size_t i = 0; i < given.count; i++)
        if (!is_replaced(given.items[i].topic, host, is_step, devices.gres))
            add_given(words, given.items[i].words, SB_COUNT(given.items[i].words), arena);
}

/* salloc reads other variables than srun does. */
static const char *option_from(const char *option, const char *name, struct sb_arena *arena)
{
    return variable(name) ? sb_arena_printf(arena, "--%s=%s", option, variable(name)) : NULL;
}

/* With --no-kill, a node that fails does not take the job from the others. */
void sb_slurm_add_salloc(struct sb_strings *words, const struct sb_host *first,
                         const struct sb_strings *nodes, const char *tag,
                         const struct sb_slurm_request *request, struct sb_arena *arena)
{
    const struct sb_platform *platform = first->platform;
    const struct sb_srun_options given = sb_srun_options_read(&platform->slurm_options, arena);
    const struct sb_srun_options *options = &given;
    struct sb_slurm_devices devices = choose_devices(options, request->devices, arena);
    struct sb_text list = {0};
    for (size_t i = 0; i < nodes->count; i++)
        sb_text_printf(&list, "%s%s", i ? "," : "--nodelist=", nodes->items[i]);
    const char *const own[] = {
        "salloc",
        "--no-kill",
        HAS(JOB_NAME) ? NULL : sb_arena_printf(arena, "--job-name=%s", tag),
        HAS(TIME) ? NULL : sb_arena_printf(arena, "--time=%.0f", request->time_s / 60),
        HAS(EXCLUSIVE) || HAS(OVERSUBSCRIBE) ? NULL : "--exclusive",
        option_from("account", "SLURM_ACCOUNT", arena),
        option_from("constraint", "SLURM_CONSTRAINT", arena),
        option_from("partition", "SLURM_PARTITION", arena),
        option_from("qos", "SLURM_QOS", arena),
        option_from("reservation", "SLURM_RESERVATION", arena),
        platform->partition ? sb_arena_printf(arena, "--partition=%s", platform->partition) : NULL,
        sb_text_finish(&list, arena),
        sb_arena_printf(arena, "--nodes=%zu", nodes->count),
        needs_task_count(options, false) || HAS(GPUS_PER_TASK) ? "--ntasks-per-node=1" : NULL,
        devices.gres ? sb_arena_printf(arena, "--gres=%s", devices.gres) : NULL,
        HAS(GPUS_OF_JOB) ? sb_arena_printf(arena, "--gpus-per-node=%s", HAS(GPUS_OF_JOB)) : NULL,
        "--chdir=/"};
    add_given(words, own, SB_COUNT(own), arena);
    for (size_t i = 0; i < given.count; i++) {
        enum sb_srun_topic topic = given.items[i].topic;
        if (topic != SB_SRUN_STEP_ONLY && topic != SB_SRUN_GPUS_OF_JOB &&
            !is_replaced(topic, first, false, devices.gres))
            add_given(words, given.items[i].words, SB_COUNT(given.items[i].words), arena);
    }
}

#undef HAS

struct sb_slurm_id sb_slurm_id_unknown(const struct sb_platform *platform)
{
    struct sb_arena arena = {0};
    struct sb_slurm_id id = {.is_step = sb_slurm_allocation(platform, &arena)};
    sb_arena_release(&arena);
    return id;
}

/* A site's plugins may have their say first. */
void sb_slurm_id_from_srun(struct sb_slurm_id *id, const char *errors)
{
    static const char before[] = ": job "; /* after srun or salloc */
    while (!*id->text && !id->is_step && (errors = strstr(errors, before)) != NULL) {
        errors += strlen(before);
        size_t length = strspn(errors, DIGITS);
        if (sb_string_starts_with(errors + length, " queued"))
            snprintf(id->text, sizeof id->text, "%.*s", (int)length, errors);
    }
}

void sb_slurm_id_from_node(struct sb_slurm_id *id, const char *job_and_step)
{
    size_t job = strspn(job_and_step, DIGITS);
    size_t step = job && job_and_step[job] == '.' ? strspn(job_and_step + job + 1, DIGITS) : 0;
    if (step && !*id->text)
        snprintf(id->text, sizeof id->text, "%.*s", (int)(id->is_step ? job + 1 + step : job),
                 job_and_step);
}

bool sb_slurm_blames_node(const char *words)
{
    return strstr(words, "NODE_FAIL") || strcasestr(words, "node failure");
}

/* A job that is completing does not yet show why. */
static const char farewell[] =
    "id=$1 tag=$2\n"
    "case $id in\n"
    "'') [ -n \"${SLURM_JOB_ID-}\" ] || exec scancel --user=\"$(id -u)\" --name=\"$tag\"; exit ;;\n"
    "*.*) exec scancel --quiet --signal=KILL \"$id\" ;;\n"
    "esac\n"
    "settled() {\n"
    "    for _ in 1 2 3 4 5 6 7 8; do\n"
    "        state=$(squeue --noheader --states=all --jobs=\"$id\" --format='%T (%r)')\n"
    "        case $state in COMPLETING*) sleep 1 ;; *) return ;; esac\n"
    "    done\n"
    "}\n"
    "settled\n"
    "printf '%s' \"${state:+Slurm has job $id as ${state% (None)}}\"\n"
    "scancel --quiet \"$id\"\n"
    "settled\n";

struct sb_strings sb_slurm_shell_command(const char *script, const char *argument,
                                         struct sb_arena *arena)
{
    const char *const command[] = {"/bin/sh", "-c", script, "sh", argument};
    struct sb_strings words = {0};
    for (size_t i = 0; i < SB_COUNT(command); i++)
        sb_strings_add(&words, command[i], arena);
    return words;
}

struct sb_strings sb_slurm_farewell(const struct sb_slurm_id *id, const char *tag,
                                    struct sb_arena *arena)
{
    struct sb_strings words = sb_slurm_shell_command(farewell, id->text, arena);
    sb_strings_add(&words, tag, arena);
    return words;
}
