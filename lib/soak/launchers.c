#include "soak/launchers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process_tree.h"

#define CONTAINER_ADVICE(tool)                                                                     \
    "start the container with `" tool " run -d`, and then run `simbench soak --duration TIME "     \
    "--pid $(" tool " inspect -f '{{.State.Pid}}' NAME)`"
#define INSIDE_ADVICE(start) "put simbench inside, as in `" start " simbench soak -- COMMAND`"
#define CONTAINER_VERBS " run exec start attach up wait logs build "

static bool has_any(const struct sb_text *words, const char *list)
{
    for (size_t at = 0; at < words->length; at += strlen(words->data + at) + 1) {
        char spaced[16];
        if (snprintf(spaced, sizeof spaced, " %s ", words->data + at) < (int)sizeof spaced &&
            strstr(list, spaced))
            return true;
    }
    return false;
}

/* As a tunnel, or for rsync or scp. The options of a remote command are not ssh's own. */
static bool ssh_only_carries(const struct sb_text *words)
{
    bool is_value = true;
    for (size_t at = 0, operands = 0; at < words->length && operands < 2;
         at += strlen(words->data + at) + 1) {
        const char *word = words->data + at;
        bool is_option = !is_value && *word == '-';
        size_t flags = strcspn(word, "BbcDEeFIiJLlmOoPpQRSWw");
        if (is_option && (memchr(word, 'N', flags) || word[flags] == 'W'))
            return true;
        operands += !is_value && !is_option;
        is_value = is_option && word[flags] && !word[flags + 1];
    }
    return has_any(words, " --server sftp ");
}

/* Podman, Apptainer and a local mpirun are not here, since their work stays in the tree. */
static const struct sb_launcher launchers[] = {
    {"srun", NULL, NULL, INSIDE_ADVICE("srun")},
    {"sbatch", NULL, NULL, "put `simbench soak --` in front of the command in the batch script"},
    {"qsub", NULL, NULL, "put `simbench soak --` in front of the command in the batch script"},
    {"bsub", NULL, NULL, INSIDE_ADVICE("bsub")},
    {"jsrun", NULL, NULL, INSIDE_ADVICE("jsrun")},
    {"aprun", NULL, NULL, INSIDE_ADVICE("aprun")},
    {"flux", " run ", NULL, INSIDE_ADVICE("flux run")},
    {"ssh", NULL, ssh_only_carries, INSIDE_ADVICE("ssh HOST")},
    {"pdsh", NULL, NULL, INSIDE_ADVICE("pdsh -w HOSTS")},
    {"clush", NULL, NULL, INSIDE_ADVICE("clush -w HOSTS")},
    {"qrsh", NULL, NULL, INSIDE_ADVICE("qrsh")},
    {"tmux: client", NULL, NULL, INSIDE_ADVICE("tmux new")},
    {"docker", CONTAINER_VERBS, NULL, CONTAINER_ADVICE("docker")},
    {"docker-compose", CONTAINER_VERBS, NULL, CONTAINER_ADVICE("docker")},
    {"podman-remote", CONTAINER_VERBS, NULL, CONTAINER_ADVICE("podman")},
    {"nerdctl", CONTAINER_VERBS, NULL, CONTAINER_ADVICE("nerdctl")},
    {"kubectl", CONTAINER_VERBS, NULL, INSIDE_ADVICE("kubectl exec POD --")},
    {"oc", CONTAINER_VERBS, NULL, INSIDE_ADVICE("oc exec POD --")},
    {"lxc", " exec ", NULL, INSIDE_ADVICE("lxc exec NAME --")},
    {"incus", " exec ", NULL, INSIDE_ADVICE("incus exec NAME --")},
    {"ray", " submit exec ", NULL, INSIDE_ADVICE("ray job submit --")},
    {"systemd-run", NULL, NULL,
     "add --scope, or run `simbench soak --duration TIME --cgroup system.slice/UNIT`"},
};

static const struct sb_launcher *named(const char *name)
{
    for (size_t i = 0; i < SB_COUNT(launchers); i++)
        if (strcmp(name, launchers[i].name) == 0)
            return &launchers[i];
    return NULL;
}

bool sb_launcher_may_be(const char *name)
{
    return named(name);
}

const struct sb_launcher *sb_launcher_find(pid_t pid, const char *name)
{
    const struct sb_launcher *launcher = named(name);
    struct sb_text words = sb_process_read_words(pid, "cmdline");
    bool launches = launcher && words.length &&
                    (!launcher->launching || has_any(&words, launcher->launching)) &&
                    !(launcher->is_excepted && launcher->is_excepted(&words));
    sb_text_release(&words);
    return launches ? launcher : NULL;
}

bool sb_launched_has_tag(pid_t pid, const char *tag, bool *spans_hosts)
{
    static const char nodes[] = "SLURM_STEP_NUM_NODES=";
    struct sb_text settings = sb_process_read_words(pid, "environ");
    bool has_tag = false, has_several = false;
    for (size_t at = 0; at < settings.length; at += strlen(settings.data + at) + 1) {
        const char *setting = settings.data + at;
        has_tag = has_tag || strcmp(setting, tag) == 0;
        has_several = has_several || (sb_string_starts_with(setting, nodes) &&
                                      strtol(setting + strlen(nodes), NULL, 10) > 1);
    }
    *spans_hosts = *spans_hosts || (has_tag && has_several);
    sb_text_release(&settings);
    return has_tag;
}
