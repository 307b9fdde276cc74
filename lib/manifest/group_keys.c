#include "manifest/group_keys.h"

#include <math.h>
#include <string.h>

#include "manifest/platform.h"

struct nodes {
    const cJSON *size, *rounds;
};

const struct sb_key sb_group_key_table[] = {
    {"size", SB_KEY_ANY, offsetof(struct nodes, size), .value_name = "N|all", .required = true,
     .help = "How many hosts each group has."},
    {"rounds", SB_KEY_ANY, offsetof(struct nodes, rounds), .value_name = "N|all",
     .help = "How many different groups each host is in: by default 1. With all, every two hosts "
             "meet."},
    {0},
};

static int64_t read_count(const cJSON *node, int64_t least, struct sb_faults *faults)
{
    if (!node)
        return least;
    if (cJSON_IsString(node) && strcmp(node->valuestring, "all") == 0)
        return 0;
    double count = sb_json_is_number(node) ? node->valuedouble : NAN;
    if (count >= (double)least && count <= SB_MAX_CASES && count == floor(count))
        return (int64_t)count;
    sb_faults_add(faults, node, "must be \"all\", or a whole number from %d to 100,000",
                  (int)least);
    return least;
}

/* Left to itself, such a launcher uses only its own host, or any of the job's. */
static void check_launcher(const struct sb_case *definition, struct sb_faults *faults)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "srun"};
    const cJSON *program = sb_json_first(definition->command);
    if (!program || !cJSON_IsString(program) || sb_json_mentions(definition->node, "{hosts}") ||
        sb_json_mentions(definition->node, "{hostfile}"))
        return;
    const char *slash = strrchr(program->valuestring, '/');
    for (size_t i = 0; i < SB_COUNT(launchers); i++)
        if (strcmp(slash ? slash + 1 : program->valuestring, launchers[i]) == 0)
            sb_faults_add(
                faults, program,
                "nothing tells %s which hosts are its group; give it {hosts} or {hostfile}",
                launchers[i]);
}

static void check_workload(const struct sb_case *definition, struct sb_faults *faults)
{
    const struct sb_workload *workload = definition->workload;
    size_t size = definition->group.size ? (size_t)definition->group.size : SIZE_MAX;
    if (!workload->most_hosts)
        sb_faults_add(faults, definition->group_node,
                      "the workload '%s' runs on one host; 'together' starts it on all at once",
                      workload->name);
    else if (size > workload->most_hosts)
        sb_faults_add(faults, definition->group_node, "the workload '%s' takes at most %zu hosts",
                      workload->name, workload->most_hosts);
    if (definition->server_node || definition->warmup)
        sb_faults_add(faults, definition->group_node,
                      "a built-in workload runs on each host of its group, and warms up by itself; "
                      "leave 'server' and 'warmup' out");
}

void sb_group_keys_read(struct sb_case *definition, struct sb_arena *arena,
                        struct sb_faults *faults)
{
    struct nodes nodes = {0};
    if (!definition->group_node)
        return;
    sb_keys_read(sb_group_key_table, definition->group_node, &nodes, arena, faults);
    definition->group.size = read_count(nodes.size, 2, faults);
    definition->group.rounds = read_count(nodes.rounds, 1, faults);
    check_launcher(definition, faults);
    if (definition->workload)
        check_workload(definition, faults);
}
