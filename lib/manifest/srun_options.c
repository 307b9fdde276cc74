#include "manifest/srun_options.h"

#include <string.h>

/* srun's letters that do not take the next word. */
#define PLAIN_LETTERS "EHOQVXZhlsuv"
#define OPTIONAL_VALUE_LETTERS "IKk"

#define ONE_NODE "each host is one node with its own srun; list the nodes in 'hosts'"
#define ONE_TASK "each node runs one task, which starts the cases"
#define OWN_STREAMS "simbench talks to the node through srun's stdin and stdout"
#define MUST_RUN "srun has to run simbench's shell on the node"

struct row {
    const char *name;
    const char *shortest; /* abbreviation that is no other option's */
    char letter;
    enum sb_srun_topic topic;
    const char *why;
};

static const struct row rows[] = {
    {"async", "as", 0, SB_SRUN_REFUSED, MUST_RUN},
    {"chdir", "ch", 'D', SB_SRUN_CHDIR, NULL},
    {"clusters", "cluster", 'M', SB_SRUN_CLUSTERS, NULL},
    {"cpus-per-task", "cpus-per-t", 'c', SB_SRUN_CPUS_PER_TASK, NULL},
    {"exclusive", "exclus", 0, SB_SRUN_EXCLUSIVE, NULL},
    {"gpus", "gpus", 'G', SB_SRUN_GPUS_OF_JOB, NULL},
    {"gpus-per-node", "gpus-per-n", 0, SB_SRUN_GPUS, NULL},
    {"gpus-per-socket", "gpus-per-s", 0, SB_SRUN_GPUS, NULL},
    {"gpus-per-task", "gpus-per-t", 0, SB_SRUN_GPUS_PER_TASK, NULL},
    {"gres", "gres", 0, SB_SRUN_GRES, NULL},
    {"input", "inp", 'i', SB_SRUN_REFUSED, OWN_STREAMS},
    {"job-name", "job-", 'J', SB_SRUN_JOB_NAME, NULL},
    {"jobid", "jobi", 0, SB_SRUN_JOB_ID, NULL},
    {"label", "la", 'l', SB_SRUN_REFUSED, OWN_STREAMS},
    {"multi-prog", "mu", 0, SB_SRUN_REFUSED, MUST_RUN},
    {"nodefile", "nodef", 'F', SB_SRUN_REFUSED, ONE_NODE},
    {"nodelist", "nodel", 'w', SB_SRUN_NODE_LIST, ONE_NODE},
    {"nodes", "nodes", 'N', SB_SRUN_NODES, ONE_NODE},
    {"ntasks", "ntasks", 'n', SB_SRUN_TASKS, ONE_TASK},
    {"ntasks-per-gpu", "ntasks-per-g", 0, SB_SRUN_REFUSED, ONE_TASK},
    {"ntasks-per-node", "ntasks-per-n", 0, SB_SRUN_TASKS, ONE_TASK},
    {"ntasks-per-tres", "ntasks-per-t", 0, SB_SRUN_REFUSED, ONE_TASK},
    {"output", "ou", 'o', SB_SRUN_REFUSED, OWN_STREAMS},
    {"oversubscribe", "overs", 's', SB_SRUN_OVERSUBSCRIBE, NULL},
    {"partition", "par", 'p', SB_SRUN_PARTITION, "'hosts' names another partition"},
    {"pty", "pt", 0, SB_SRUN_REFUSED, OWN_STREAMS},
    {"quiet", "quie", 'Q', SB_SRUN_QUIET, NULL},
    {"tasks-per-node", "tasks", 0, SB_SRUN_TASKS, ONE_TASK},
    {"test-only", "te", 0, SB_SRUN_REFUSED, MUST_RUN},
    {"time", "time", 't', SB_SRUN_TIME, NULL},
    {"time-min", "time-", 0, SB_SRUN_TIME_MIN, NULL},
    {"tres-per-task", "tres-p", 0, SB_SRUN_TRES_PER_TASK, NULL},

    {"accel-bind", "acce", 0, SB_SRUN_STEP_ONLY, NULL},
    {"bcast", "bc", 0, SB_SRUN_STEP_ONLY, NULL},
    {"bcast-exclude", "bcast-", 0, SB_SRUN_STEP_ONLY, NULL},
    {"compress", "comp", 0, SB_SRUN_STEP_ONLY, NULL},
    {"cpu-bind", "cpu-b", 0, SB_SRUN_STEP_ONLY, NULL},
    {"cpu_bind", "cpu_", 0, SB_SRUN_STEP_ONLY, NULL},
    {"disable-status", "disa", 'X', SB_SRUN_STEP_ONLY, NULL},
    {"epilog", "ep", 0, SB_SRUN_STEP_ONLY, NULL},
    {"error", "er", 'e', SB_SRUN_STEP_ONLY, NULL},
    {"exact", "exa", 0, SB_SRUN_STEP_ONLY, NULL},
    {"export", "exp", 0, SB_SRUN_STEP_ONLY, NULL},
    {"kill-on-bad-exit", "ki", 'K', SB_SRUN_STEP_ONLY, NULL},
    {"mpi", "mp", 0, SB_SRUN_STEP_ONLY, NULL},
    {"msg-timeout", "ms", 0, SB_SRUN_STEP_ONLY, NULL},
    {"open-mode", "op", 0, SB_SRUN_STEP_ONLY, NULL},
    {"overlap", "overl", 0, SB_SRUN_STEP_ONLY, NULL},
    {"preserve-env", "prese", 'E', SB_SRUN_STEP_ONLY, NULL},
    {"prolog", "prol", 0, SB_SRUN_STEP_ONLY, NULL},
    {"propagate", "prop", 0, SB_SRUN_STEP_ONLY, NULL},
    {"quit-on-interrupt", "quit", 0, SB_SRUN_STEP_ONLY, NULL},
    {"send-libs", "sen", 0, SB_SRUN_STEP_ONLY, NULL},
    {"slurmd-debug", "sl", 0, SB_SRUN_STEP_ONLY, NULL},
    {"task-epilog", "task-e", 0, SB_SRUN_STEP_ONLY, NULL},
    {"task-prolog", "task-p", 0, SB_SRUN_STEP_ONLY, NULL},
    {"threads", "threads", 'T', SB_SRUN_STEP_ONLY, NULL},
    {"unbuffered", "un", 'u', SB_SRUN_STEP_ONLY, NULL},
    {"wait", "wait", 'W', SB_SRUN_STEP_ONLY, NULL},
    {"whole", "wh", 0, SB_SRUN_STEP_ONLY, NULL},
};

static const struct row other = {.topic = SB_SRUN_OTHER};
static const struct row second_job = {.topic = SB_SRUN_REFUSED, .why = ONE_NODE};

static const struct row *find_name(const char *name)
{
    size_t length = strcspn(name, "=");
    for (const struct row *row = rows; row != rows + SB_COUNT(rows); row++)
        if (length >= strlen(row->shortest) && strncmp(row->name, name, length) == 0)
            return row;
    return &other;
}

static const struct row *find_letter(char letter)
{
    for (const struct row *row = rows; row != rows + SB_COUNT(rows); row++)
        if (row->letter == letter)
            return row;
    return &other;
}

struct reader {
    struct sb_srun_options options;
    struct sb_arena *arena;
};

/* `next` is the word after it if that is its value, and else NULL. Returns how many words it took.
 */
static size_t add(struct reader *reader, const struct row *row, const char *word, const char *value,
                  const char *next)
{
    *SB_ARENA_PUSH(reader->arena, reader->options.items, reader->options.count) =
        (struct sb_srun_option){row->topic, {word, next}, next ? next : value, row->why};
    return next ? 2 : 1;
}

/* Plugins add options of their own, so only the next word tells whether one has a value. */
static size_t read_long(struct reader *reader, const char *word, const char *next)
{
    const char *equals = strchr(word, '=');
    bool is_value = !equals && next && *next != '-' && strcmp(next, ":") != 0;
    return add(reader, find_name(word + 2), word, equals ? equals + 1 : "", is_value ? next : NULL);
}

static size_t read_letters(struct reader *reader, const char *word, const char *next)
{
    const char *at = word + 1;
    for (; at[1] && strchr(PLAIN_LETTERS, *at); at++)
        add(reader, find_letter(*at), sb_arena_printf(reader->arena, "-%c", *at), "", NULL);
    bool is_value = !at[1] && !strchr(PLAIN_LETTERS OPTIONAL_VALUE_LETTERS, *at);
    return add(reader, find_letter(*at),
               at == word + 1 ? word : sb_arena_printf(reader->arena, "-%s", at), at + 1,
               is_value ? next : NULL);
}

struct sb_srun_options sb_srun_options_read(const struct sb_strings *words, struct sb_arena *arena)
{
    struct reader reader = {.arena = arena};
    for (size_t i = 0; i < words->count;) {
        const char *word = words->items[i];
        const char *next = i + 1 < words->count ? words->items[i + 1] : NULL;
        if (*word != '-' || !word[1])
            i += add(&reader, strcmp(word, ":") == 0 ? &second_job : &other, word, "", NULL);
        else
            i += (word[1] == '-' ? read_long : read_letters)(&reader, word, next);
    }
    return reader.options;
}

const char *sb_srun_options_get(const struct sb_srun_options *options, enum sb_srun_topic topic)
{
    for (size_t i = options->count; i-- > 0;)
        if (options->items[i].topic == topic)
            return options->items[i].value;
    return NULL;
}

/* Such as gpu:2, gres/gpu=1 or nic,gres:gpu; but not gpumem:1. Accepts NULL. */
static bool names_gpus(const char *list)
{
    for (const char *at = list; at && (at = strstr(at, "gpu")); at++)
        if ((at == list || strchr(",/:", at[-1])) && strchr(",:=", at[strlen("gpu")]))
            return true;
    return false;
}

bool sb_srun_options_choose_gpus(const struct sb_srun_options *options)
{
    const char *gres = sb_srun_options_get(options, SB_SRUN_GRES);
    return sb_srun_options_get(options, SB_SRUN_GPUS) ||
           sb_srun_options_get(options, SB_SRUN_GPUS_OF_JOB) ||
           sb_srun_options_get(options, SB_SRUN_GPUS_PER_TASK) ||
           names_gpus(sb_srun_options_get(options, SB_SRUN_TRES_PER_TASK)) || names_gpus(gres) ||
           (gres && strcasecmp(gres, "none") == 0);
}

/* With a slash, it is a file of nodes. */
static bool is_one_node(const char *list)
{
    return !strpbrk(list, ",[/ ");
}

static bool conflicts(const struct sb_srun_option *option, const struct sb_platform *platform)
{
    const char *value = option->value;
    switch (option->topic) {
    case SB_SRUN_NODES:
    case SB_SRUN_TASKS:
        return strcmp(value, "1") != 0 && strcmp(value, "1-1") != 0;
    case SB_SRUN_PARTITION:
        return platform->partition && strcmp(value, platform->partition) != 0;
    case SB_SRUN_NODE_LIST:
        return platform->host ? strcmp(value, platform->host) != 0 : platform->addresses.count > 0;
    default:
        return option->topic == SB_SRUN_REFUSED;
    }
}

void sb_srun_options_check(const struct sb_platform *platform, struct sb_faults *faults)
{
    struct sb_arena arena = {0};
    struct sb_srun_options options = sb_srun_options_read(&platform->slurm_options, &arena);
    for (size_t i = 0; i < options.count; i++) {
        const struct sb_srun_option *option = &options.items[i];
        const char *second = option->words[1];
        if (conflicts(option, platform))
            sb_faults_add(faults, sb_json_get(platform->node, "slurm_options"),
                          "leave out '%s%s%s': %s", sb_excerpt(option->words[0]).text,
                          second ? " " : "", sb_excerpt(second ? second : "").text, option->why);
    }
    if (platform->host && !is_one_node(platform->host))
        sb_faults_add(faults, sb_json_get(platform->node, "host"),
                      "'%s' is not one node: " ONE_NODE, sb_excerpt(platform->host).text);
    sb_arena_release(&arena);
}
