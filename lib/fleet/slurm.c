#include "fleet/slurm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool has_option(const struct sb_strings *options, const char *name, const char *letter)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->items[i];
        if ((strncmp(word, name, length) == 0 && (!word[length] || word[length] == '=')) ||
            (letter && sb_string_starts_with(word, letter)))
            return true;
    }
    return false;
}

static bool has_allocation(const struct sb_platform *platform)
{
    const char *own = getenv("SLURM_JOB_ID");
    return (own && *own) || has_option(&platform->slurm_options, "--jobid", NULL);
}

bool sb_slurm_is_elsewhere(const struct sb_platform *platform)
{
    return has_option(&platform->slurm_options, "--clusters", "-M") ||
           has_option(&platform->slurm_options, "--cluster", NULL);
}

/* The last of two options wins, so defaults come before the user's, and what must hold after them.
 */
void sb_slurm_add_srun(struct sb_strings *words, const struct sb_host *host, const char *tag,
                       double worst_case_s, struct sb_arena *arena)
{
    const struct sb_strings *options = &host->platform->slurm_options;
    sb_strings_add(words, "srun", arena);
    if (!has_option(options, "--job-name", "-J"))
        sb_strings_add(words, sb_arena_printf(arena, "--job-name=%s", tag), arena);
    if (!has_option(options, "--time", "-t"))
        sb_strings_add(words, sb_arena_printf(arena, "--time=%.0f", ceil(worst_case_s / 60)),
                       arena);
    /* For a step, --exclusive would mean one CPU in place of the node. */
    if (!has_allocation(host->platform) && !has_option(options, "--exclusive", NULL) &&
        !has_option(options, "--oversubscribe", "-s"))
        sb_strings_add(words, "--exclusive", arena);
    for (size_t i = 0; i < options->count; i++)
        sb_strings_add(words, options->items[i], arena);
    if (host->address)
        sb_strings_add(words, sb_arena_printf(arena, "--nodelist=%s", host->address), arena);
    sb_strings_add(words, "--nodes=1", arena);
    /* A job has one task a node anyway, and with --exclusive this would confine it to one CPU. */
    if (has_allocation(host->platform))
        sb_strings_add(words, "--ntasks=1", arena);
    sb_strings_add(words, "--chdir=/", arena);
}

struct sb_slurm_id sb_slurm_id_unknown(const struct sb_platform *platform)
{
    return (struct sb_slurm_id){.is_step = has_allocation(platform)};
}

void sb_slurm_id_from_srun(struct sb_slurm_id *id, const char *errors)
{
    static const char before[] = "srun: job ";
    const char *number = *id->text || id->is_step ? NULL : strstr(errors, before);
    if (!number)
        return;
    number += strlen(before);
    size_t length = strspn(number, DIGITS);
    if (sb_string_starts_with(number + length, " queued"))
        snprintf(id->text, sizeof id->text, "%.*s", (int)length, number);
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

struct sb_strings sb_slurm_farewell(const struct sb_slurm_id *id, const char *tag,
                                    struct sb_arena *arena)
{
    const char *const command[] = {"/bin/sh", "-c", farewell, "sh", id->text, tag};
    struct sb_strings words = {0};
    for (size_t i = 0; i < SB_COUNT(command); i++)
        sb_strings_add(&words, command[i], arena);
    return words;
}
