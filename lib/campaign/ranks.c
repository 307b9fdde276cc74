#include "campaign/ranks.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/process_tree.h"
#include "campaign/strays.h"
#include "core/clock.h"

#define PATIENCE_S 10.0

/* srun and MPICH hand on every variable. Open MPI gives its ranks those with the first prefix, and
 * puts them on its daemon's command line; since version 5, those with the second go there. */
void sb_ranks_mark(const char *mark, struct sb_strings *env, struct sb_arena *arena)
{
    if (!*mark)
        return;
    sb_strings_add(env, sb_arena_printf(arena, "OMPI_MCA_simbench_group=%s", mark), arena);
    sb_strings_add(env, sb_arena_printf(arena, "PRTE_MCA_simbench_group=%s", mark), arena);
}

static bool shows(pid_t pid, const char *file, const char *mark)
{
    struct sb_text words = sb_process_read_words(pid, file);
    bool found = words.length && memmem(words.data, words.length, mark, strlen(mark));
    sb_text_release(&words);
    return found;
}

/* Hosts may share a machine, where another's server or step has the mark too. */
static bool kill_any(DIR *proc, const char *mark)
{
    bool found = false;
    rewinddir(proc);
    for (struct dirent *entry; (entry = sb_folder_next(proc)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && !sb_strays_is_tagged(pid) &&
            (shows(pid, "environ", mark) || shows(pid, "cmdline", mark)))
            found |= kill(pid, SIGKILL) == 0;
    }
    return found;
}

void sb_ranks_end(const char *mark)
{
    double deadline_s = sb_clock_now_s() + PATIENCE_S;
    DIR *proc = *mark ? opendir("/proc") : NULL;
    if (!proc)
        return;
    while (kill_any(proc, mark) && sb_clock_now_s() < deadline_s)
        sb_clock_sleep(0.01);
    closedir(proc);
}
