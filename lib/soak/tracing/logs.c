#include "soak/tracing/logs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum {
    MOST_LOG_BYTES = 256 << 20,
    PARTS = 8, /* of a process's life; the first is its start-up */
};

struct line {
    unsigned long id;
    double at; /* in parts */
    double bytes;
    char *stack; /* or NULL, if it has the two above */
    size_t number;
};

struct reading {
    double start_s, end_s;
    struct sb_sites *sites;
    struct sb_arena *arena;
};

bool sb_log_name_read(const char *name, pid_t *pid, double *born_s)
{
    char *rest;
    *pid = (pid_t)strtol(name, &rest, 10);
    if (*pid <= 0 || *rest != '-')
        return false;
    *born_s = (double)strtoll(rest + 1, NULL, 10) / 1000;
    return true;
}

/* What one site held over a life. */
struct history {
    double floors[PARTS], last;
    /* After the start-up: */
    double deepest_fall, rose_at, longest_pause;
    int rises, late_rises; /* to a new peak; in the second half */
};

static struct history follow(const struct line *lines, size_t count)
{
    struct history history = {0};
    double peak = 0;
    int part = 0;
    for (const struct line *line = lines; line < lines + count; line++) {
        if (line->stack)
            continue;
        while (part + 1 < PARTS && part + 1 <= line->at)
            history.floors[++part] = history.last;
        history.floors[part] = fmin(history.floors[part], history.last = line->bytes);
        if (part && line->bytes > peak) {
            if (history.rises++)
                history.longest_pause = fmax(history.longest_pause, line->at - history.rose_at);
            history.late_rises += part >= PARTS / 2;
            history.rose_at = line->at;
        }
        peak = part ? fmax(peak, line->bytes) : line->bytes;
        history.deepest_fall = fmax(history.deepest_fall, peak - line->bytes);
    }
    while (++part < PARTS)
        history.floors[part] = history.last;
    return history;
}

/* Over the last three quarters, or zero unless it keeps growing. The bounds let in an array that
 * doubles: it rises three times after the start-up, and each pause is twice the one before. */
static double growth_of(const struct history *history)
{
    const double *floors = history->floors;
    double first = floors[PARTS / 4], middle = floors[PARTS / 2];
    /* One that falls has blocks in passing, or is being freed as the job ends. */
    double last = history->deepest_fall > 0 ? floors[PARTS - 1] : history->last;
    if (history->last < middle)
        last = floors[PARTS - 2];
    bool is_steady = true;
    for (int part = PARTS / 4; part < PARTS - 2; part++)
        is_steady = is_steady && floors[part + 1] > floors[part];
    bool is_clear = last - first > 3 * history->deepest_fall ||
                    (is_steady && last > 1.5 * first && last >= floors[PARTS - 2]);
    bool is_repeated = (history->rises >= 3 && middle > first) || history->late_rises >= 4;
    bool goes_on = last - middle >= (last - first) / 3 &&
                   PARTS - history->rose_at <= fmax(1, 3 * history->longest_pause);
    return is_clear && is_repeated && goes_on ? last - first : 0;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id)
                          : (a->number > b->number) - (a->number < b->number);
}

static void add_sites(const struct reading *reading, struct sb_site site, double life_s,
                      struct line *lines, size_t count)
{
    struct sb_sites *sites = reading->sites;
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t first = 0, end = 0; first < count; first = end) {
        char *stack = NULL;
        for (; end < count && lines[end].id == lines[first].id; end++)
            stack = stack ? stack : lines[end].stack;
        struct history history = follow(lines + first, end - first);
        site.growth_per_s = growth_of(&history) / (0.75 * life_s);
        if (!stack || !(site.growth_per_s > 0))
            continue;
        site.stack = (struct sb_strings){0};
        for (char *rest, *frame = strtok_r(stack, "\t", &rest); frame;
             frame = strtok_r(NULL, "\t", &rest))
            sb_strings_add(&site.stack, sb_arena_strdup(reading->arena, frame), reading->arena);
        *SB_ARENA_PUSH(reading->arena, sites->of, sites->count) = site;
    }
}

static char *after(char *line, const char *word)
{
    return sb_string_starts_with(line, word) ? line + strlen(word) : NULL;
}

static bool read_log(const struct sb_folder_entry *entry, void *context, struct sb_error *error)
{
    const struct reading *reading = context;
    struct sb_site site = {.command = ""};
    struct sb_text text = {0};
    struct sb_arena scratch = {0};
    struct line *lines = NULL;
    size_t count = 0;
    double born_s, at = 0;
    if (!S_ISREG(entry->status->st_mode) || !sb_log_name_read(entry->relative, &site.pid, &born_s))
        return true;
    double life_s = reading->end_s - born_s;
    sb_file_read(entry->path, MOST_LOG_BYTES, &text, error);
    for (char *line = text.data, *end, *rest; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if ((rest = after(line, "command "))) {
            site.command = sb_arena_strdup(reading->arena, rest);
        } else if ((rest = after(line, "untraced "))) {
            struct sb_excerpt program = sb_excerpt_bytes(site.command, strcspn(site.command, " "));
            sb_strings_add(&reading->sites->warnings,
                           sb_arena_printf(reading->arena,
                                           "what allocates the memory of '%s' is not known: %s",
                                           basename(program.text), sb_excerpt(rest).text),
                           reading->arena);
        } else if ((rest = after(line, "time "))) {
            at = PARTS * (strtod(rest, NULL) / 1000 - born_s) / life_s;
        } else if ((rest = after(line, "stack ")) ||
                   (at < PARTS && (rest = after(line, "holds ")))) {
            struct line item = {.id = strtoul(rest, &rest, 10), .at = at, .number = count};
            item.stack = *line == 's' ? rest : NULL;
            item.bytes = *line == 's' ? 0 : (double)strtoull(rest, NULL, 10);
            *SB_ARENA_PUSH(&scratch, lines, count) = item;
        }
    }
    if (count && life_s >= SB_LEAST_LIFE_SHARE * (reading->end_s - reading->start_s))
        add_sites(reading, site, life_s, lines, count);
    sb_arena_release(&scratch);
    sb_text_release(&text);
    return true;
}

void sb_logs_read(const char *folder, double start_s, double end_s, struct sb_sites *sites,
                  struct sb_arena *arena)
{
    sb_folder_walk(folder, read_log, &(struct reading){start_s, end_s, sites, arena},
                   &(struct sb_error){0});
    sb_strings_sort_unique(&sites->warnings);
}
