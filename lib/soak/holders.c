#include "soak/holders.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "soak/probes/proc_files.h"

/* Sums for least squares. */
struct line {
    double count, t, v, tt, tv;
};

struct key {
    pid_t pid;
    char what[sizeof((struct sb_culprit *)0)->what];
};

struct sb_holder {
    struct key key;
    char command[sizeof((struct sb_culprit *)0)->command];
    double amount; /* in this sample */
    bool is_present;
    int absences;             /* in a row */
    struct line older, newer; /* since the turn before the last, and since the last */
    UT_hash_handle hh;
};

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's lists. */
void sb_holders_add(struct sb_holders *holders, enum sb_soak_column resource, pid_t pid,
                    const char *what, double amount)
{
    struct sb_holder **table = &holders->tables[resource], *holder;
    struct key key = {.pid = pid};
    snprintf(key.what, sizeof key.what, "%s", what ? what : "");
    unsigned length = (unsigned)(offsetof(struct key, what) + strlen(key.what));
    holders->was_added_to[resource] = true;
    HASH_FIND(hh, *table, &key, length, holder);
    if (!holder && HASH_COUNT(*table) >= SB_HOLDERS_MOST_KEPT)
        return;
    if (!holder) {
        holder = sb_memory_resize(NULL, 1, sizeof *holder);
        *holder = (struct sb_holder){.key = key};
        HASH_ADD(hh, *table, key, length, holder);
    }
    holder->amount += amount;
    holder->is_present = true;
}

static void extend(struct line *line, double t, double v)
{
    *line = (struct line){line->count + 1, line->t + t, line->v + v, line->tt + t * t,
                          line->tv + t * v};
}

static void commit(struct sb_holder *holder, double at_s)
{
    extend(&holder->older, at_s, holder->amount);
    extend(&holder->newer, at_s, holder->amount);
    /* Now and then, since a program may start another or rename itself. */
    unsigned count = (unsigned)holder->older.count;
    if (holder->key.pid && count > 1 && !(count & (count - 1)))
        sb_proc_read_command(holder->key.pid, holder->command, sizeof holder->command);
}

void sb_holders_commit(struct sb_holders *holders, const struct sb_sample *sample)
{
    double at_s = sample->values[SB_SOAK_ELAPSED_S];
    bool turns = at_s >= holders->turn_at_s;
    holders->turn_at_s = turns ? 2 * at_s : holders->turn_at_s;
    SB_SOAK_EACH_COLUMN (resource) {
        struct sb_holder *holder, *next;
        double total = sample->values[resource];
        bool is_sampled = holders->was_added_to[resource] ? !isnan(total) : total == 0;
        holders->was_added_to[resource] = false;
        HASH_ITER (hh, holders->tables[resource], holder, next) {
            if (is_sampled)
                holder->absences = holder->is_present ? 0 : holder->absences + 1;
            if (holder->absences > SB_HOLDERS_MOST_ABSENCES) {
                HASH_DEL(holders->tables[resource], holder);
                free(holder);
                continue;
            }
            if (turns) {
                holder->older = holder->newer;
                holder->newer = (struct line){0};
            }
            if (is_sampled && holder->is_present)
                commit(holder, at_s);
            holder->amount = 0;
            holder->is_present = false;
        }
    }
}

void sb_holders_release(struct sb_holders *holders)
{
    SB_SOAK_EACH_COLUMN (resource) {
        struct sb_holder *holder, *next;
        HASH_ITER (hh, holders->tables[resource], holder, next) {
            HASH_DEL(holders->tables[resource], holder);
            free(holder);
        }
    }
    *holders = (struct sb_holders){0};
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

/* A young holder's rise is spread over the time of the oldest, `most` samples. */
static double growth_per_s(const struct line *line, double most)
{
    double spread = line->tt - line->t * line->t / line->count;
    double slope = (line->tv - line->t * line->v / line->count) / spread * line->count / most;
    /* Rounding gives a level line some slope. */
    return line->count > 2 && slope * line->t > 1e-6 * line->v ? slope : 0;
}

static void rank(const struct sb_holder *table, struct sb_culprit *list, double *total_per_s)
{
    double most = 0;
    for (const struct sb_holder *holder = table; holder; holder = holder->hh.next)
        most = fmax(most, holder->older.count);
    for (const struct sb_holder *holder = table; holder; holder = holder->hh.next) {
        struct sb_culprit culprit = {holder->key.pid,
                                     .growth_per_s = growth_per_s(&holder->older, most)};
        memcpy(culprit.command, holder->command, sizeof culprit.command);
        memcpy(culprit.what, holder->key.what, sizeof culprit.what);
        *total_per_s += culprit.growth_per_s;
        for (size_t i = 0; i < SB_HOLDERS_MOST_NAMED; i++) {
            struct sb_culprit lesser = list[i];
            if (culprit.growth_per_s > lesser.growth_per_s) {
                list[i] = culprit;
                culprit = lesser;
            }
        }
    }
}

void sb_holders_rank(const struct sb_holders *holders, struct sb_culprits *culprits)
{
    memset(culprits, 0, sizeof *culprits);
    SB_SOAK_EACH_COLUMN (resource)
        rank(holders->tables[resource], culprits->of[resource], &culprits->total_per_s[resource]);
}

void sb_culprits_add(const struct sb_culprits *culprits, cJSON *object)
{
    SB_SOAK_EACH_COLUMN (resource) {
        cJSON *list = NULL;
        for (size_t i = 0; i < SB_HOLDERS_MOST_NAMED; i++) {
            const struct sb_culprit *culprit = &culprits->of[resource][i];
            double share = round(100 * culprit->growth_per_s / culprits->total_per_s[resource]);
            if (!(share > 0))
                break;
            list = list ? list : sb_json_add_array(object, sb_soak_columns[resource].name);
            cJSON *entry = sb_json_add_object(list, NULL);
            sb_json_add_number(entry, "pid", culprit->pid ? (double)culprit->pid : NAN);
            sb_json_add_string(entry, "command", *culprit->command ? culprit->command : NULL);
            sb_json_add_number(entry, "share", share / 100);
            if (*culprit->what)
                sb_json_add_string(entry, "what", culprit->what);
        }
    }
}
