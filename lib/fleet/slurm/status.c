#include "fleet/slurm/status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fleet/slurm/srun.h"
#include "manifest/host_range.h"

#define LEAST_GAP_S 2.0
#define PATIENCE_S 60.0

enum {
    MOST_FIELDS = 7,
    MOST_OUTPUT = 64 << 20,
};

/* slurmdbd comes last, since it may hang while jobs run well. */
static const char script[] =
    "export SLURM_TIME_FORMAT=%s\n"
    "accounting=$1; shift\n"
    "for job; do scontrol --details show job \"$job\" || scontrol --details show job \"$job\"; "
    "done\n"
    "squeue --all --noheader --user=\"$(id -u)\" --states=PENDING "
    "--format='queued|%A|%P|%q|%v|%l|%r'\n"
    "sinfo --all --noheader --Node --format='node|%N|%T|%G|%E'\n"
    "sinfo --all --noheader --format='partition|%R|%l'\n"
    "scontrol --oneliner show reservation\n"
    "[ \"$accounting\" ] || exit 0\n"
    "sacctmgr -nP show qos format=Name,MaxWall | sed 's/^/qos|/'\n"
    "sacctmgr -nP show assoc user=\"$(id -un)\" format=Account,MaxWall | sed 's/^/account|/'\n";

/* [DAYS-]HOURS:MINUTES:SECONDS or MINUTES:SECONDS. Any word, such as UNLIMITED, is no limit. */
static double read_limit_s(const char *text)
{
    double days = 0, seconds = 0;
    for (char *end;; text = end + 1) {
        double number = (double)strtoul(text, &end, 10);
        if (end == text)
            return INFINITY;
        if (*end == '-')
            days = number;
        else
            seconds = seconds * 60 + number;
        if (!*end)
            return days * 86400 + seconds;
    }
}

struct reader {
    struct sb_slurm_status *status;
    const char *job; /* whose lines these are */
    double job_end_s;
};

static void add(struct reader *reader, struct sb_slurm_row row)
{
    struct sb_slurm_rows *rows = &reader->status->rows;
    *SB_ARENA_PUSH(&reader->status->arena, rows->items, rows->count) = row;
}

/* A line in one of the script's formats. Its last field is free text. */
static void read_fields(struct reader *reader, char *line)
{
    static const struct {
        const char *name;
        enum sb_slurm_row_kind kind;
        size_t count;
    } formats[] = {{"node", SB_SLURM_NODE, 4},
                   {"queued", SB_SLURM_QUEUED, 6},
                   {"partition", SB_SLURM_PARTITION_LIMIT, 2},
                   {"qos", SB_SLURM_QOS_LIMIT, 2},
                   {"account", SB_SLURM_ACCOUNT_LIMIT, 2}};
    const char *name = strsep(&line, "|"), *at[MOST_FIELDS] = {0};
    size_t which = 0, count = 0;
    while (which < SB_COUNT(formats) && strcmp(formats[which].name, name) != 0)
        which++;
    if (which == SB_COUNT(formats))
        return;
    while (line && count + 1 < formats[which].count)
        at[count++] = strsep(&line, "|");
    if (!line)
        return;
    struct sb_slurm_row row = {.kind = formats[which].kind, .key = at[0]};
    if (row.kind == SB_SLURM_NODE)
        row.node = (__typeof__(row.node)){at[1], at[2], line};
    else if (row.kind == SB_SLURM_QUEUED)
        row.queued = (__typeof__(row.queued)){at[1], at[2], at[3], line, read_limit_s(at[4])};
    else
        row.limit_s = read_limit_s(line);
    add(reader, row);
}

/* Of scontrol's words NAME=VALUE; "" if there is none. `name` has the space before it. */
static const char *value_of(const struct reader *reader, const char *line, const char *name)
{
    const char *found = strstr(line, name), *value = found ? found + strlen(name) : "";
    return sb_arena_copy(&reader->status->arena, value, strcspn(value, " "));
}

static double time_of(const struct reader *reader, const char *line, const char *name)
{
    char *end;
    const char *text = value_of(reader, line, name);
    double time_s = strtod(text, &end);
    return *text && !*end ? time_s : NAN;
}

static struct sb_strings nodes_of(const struct reader *reader, const char *line)
{
    struct sb_strings nodes = {0};
    sb_host_list_expand(value_of(reader, line, " Nodes="), SB_MAX_CASES, &nodes,
                        &reader->status->arena, &(struct sb_error){0});
    return nodes;
}

/* A magnetic one takes in jobs that did not ask for it. */
static void read_reservation(struct reader *reader, const char *line)
{
    if (strstr(value_of(reader, line, " Flags="), "MAGNETIC"))
        return;
    struct sb_strings nodes = nodes_of(reader, line);
    struct sb_slurm_row row = {.kind = SB_SLURM_RESERVATION,
                               .reservation = {value_of(reader, line, "ReservationName="),
                                               time_of(reader, line, " StartTime="),
                                               time_of(reader, line, " EndTime=")}};
    for (size_t i = 0; i < nodes.count; i++) {
        row.key = nodes.items[i];
        add(reader, row);
    }
}

static void read_job(struct reader *reader, const char *line)
{
    const char *start = line + strspn(line, " ");
    if (sb_string_starts_with(start, "StartTime="))
        reader->job_end_s = time_of(reader, line, " EndTime=");
    if (!sb_string_starts_with(start, "Nodes=") || !strstr(line, " CPU_IDs="))
        return;
    struct sb_strings nodes = nodes_of(reader, line);
    const char *gres = value_of(reader, line, " GRES=");
    for (size_t i = 0; i < nodes.count; i++)
        add(reader, (struct sb_slurm_row){.kind = SB_SLURM_ALLOCATION,
                                          .key = reader->job,
                                          .allocation = {nodes.items[i], gres, reader->job_end_s}});
}

static int compare(const struct sb_slurm_row *row, enum sb_slurm_row_kind kind, const char *key)
{
    return row->kind != kind ? (int)row->kind - (int)kind : key ? strcmp(row->key, key) : 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct sb_slurm_row *other = right;
    return compare(left, other->kind, other->key);
}

void sb_slurm_status_read(struct sb_slurm_status *status, const char *output)
{
    struct reader reader = {.status = status, .job_end_s = NAN};
    sb_arena_release(&status->arena);
    status->rows = (struct sb_slurm_rows){0};
    char *rest = sb_arena_strdup(&status->arena, output);
    /* A line without its end may have been cut. */
    for (char *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n")) {
        if (sb_string_starts_with(line, "ReservationName="))
            read_reservation(&reader, line);
        else if (sb_string_starts_with(line, "JobId="))
            reader.job = value_of(&reader, line, "JobId=");
        else if (*line == ' ' && reader.job)
            read_job(&reader, line);
        else
            read_fields(&reader, line);
    }
    if (status->rows.count)
        qsort(status->rows.items, status->rows.count, sizeof *status->rows.items, compare_rows);
}

struct sb_slurm_rows sb_slurm_status_find(const struct sb_slurm_status *status,
                                          enum sb_slurm_row_kind kind, const char *key)
{
    struct sb_slurm_row *items = status->rows.items;
    size_t first = 0, end = status->rows.count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (compare(&items[middle], kind, key) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < status->rows.count && compare(&items[end], kind, key) == 0)
        end++;
    return (struct sb_slurm_rows){end > first ? items + first : NULL, end - first};
}

bool sb_slurm_status_is_from(struct sb_slurm_status *status, double time_s)
{
    if (status->answers && status->taken_s >= time_s)
        return true;
    if (!status->link.pid || status->started_s < time_s) {
        status->wanted_s = status->is_wanted ? fmin(status->wanted_s, time_s) : time_s;
        status->is_wanted = true;
    }
    return false;
}

static void finish(struct sb_slurm_status *status)
{
    sb_slurm_status_read(status, sb_text_string(&status->output));
    sb_text_release(&status->output);
    sb_link_release(&status->link);
    status->taken_s = status->started_s;
    status->answers++;
}

static void start(struct sb_slurm_status *status, double now_s)
{
    struct sb_arena arena = {0};
    struct sb_strings words =
        sb_slurm_shell_command(script, status->wants_accounting ? "yes" : "", &arena);
    for (size_t i = 0; i < status->allocations.count; i++)
        sb_strings_add(&words, status->allocations.items[i], &arena);
    struct sb_link_child child = {.argv = words.items, .env = sb_slurm_environment(&arena)};
    status->is_wanted = false;
    status->started_s = now_s;
    if (sb_link_start(&status->link, &child, &(struct sb_error){0}))
        sb_link_hang_up(&status->link);
    else
        finish(status);
    sb_arena_release(&arena);
}

void sb_slurm_status_step(struct sb_slurm_status *status, double now_s)
{
    if (!status->link.pid) {
        if (status->is_wanted && now_s >= status->wanted_s &&
            (!status->answers || now_s >= status->started_s + LEAST_GAP_S))
            start(status, now_s);
        return;
    }
    char chunk[32768];
    bool ended = sb_link_has_ended(&status->link);
    sb_link_flush(&status->link);
    for (size_t got; status->output.length < MOST_OUTPUT &&
                     (got = sb_link_read(&status->link, chunk, sizeof chunk)) > 0;)
        sb_text_add(&status->output, chunk, got);
    if (ended || now_s > status->started_s + PATIENCE_S)
        finish(status);
}

void sb_slurm_status_release(struct sb_slurm_status *status)
{
    sb_link_release(&status->link);
    sb_text_release(&status->output);
    sb_arena_release(&status->arena);
    *status = (struct sb_slurm_status){0};
}
