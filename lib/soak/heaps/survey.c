#include "soak/heaps/survey.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/clock.h"
#include "soak/heaps/reader.h"
#include "soak/probes/budget.h"
#include "soak/probes/proc_files.h"

/* A process counts once it has lived this long, or this share of the run, so that short-lived ones
 * do not shake the sums. */
#define SETTLED_S 10.0
#define FORK_SETTLED_S 60.0
#define SETTLED_SHARE 0.25
/* Libraries load late, so heaps are sought again, ever more seldom. */
#define SEARCH_SHARE 0.25
#define LONGEST_SEARCH_GAP_S 60.0
/* A runtime that is starting cannot be read yet. Until then, its column is empty and not zero. */
#define STARTING_S 3.0
/* Of one core, for the heaps that are walked. They keep their own accounts, so that a large one
 * does not hold up the figures that cost nothing. */
#define WALK_SHARE 0.001
/* A first search takes some milliseconds. Those are borrowed, and paid back by the probe's account.
 */
#define MOST_OWED_S 0.25
#define INSTALMENT_S 0.0004
/* A fork that has freed this share of what it inherited starts again from there. */
#define SHED_SHARE 0.1

enum {
    MOST_OPEN = 512,
    FAILURES_TO_WARN = 3,   /* in a row: a process that starts or ends fails for a moment */
    SEARCHES_PER_RETRY = 8, /* once that many have failed */
};

static const struct sb_heap_reader *const readers[] = {
    &sb_python_reader, &sb_glibc_reader, &sb_jemalloc_reader, &sb_torch_reader,
    &sb_node_reader,   &sb_go_reader,    &sb_jvm_reader,
};

enum {
    READER_COUNT = sizeof readers / sizeof readers[0],
};

static const char forbidden[] = "its memory may not be read, as when it is another user's, is "
                                "setuid, or was not started by simbench";
static const char too_many[] = "the job has too many processes";
static const char uncollected[] = "it grew without a full collection, so garbage cannot be told "
                                  "from a leak; run longer, or with more load";

struct heap {
    void *state; /* once it is found */
    enum sb_heap_status status;
    unsigned failures;
    double failing_since_s;
    bool has_amount, was_still;
    double amount, inherited;
    double read_at_cpu_s; /* of the process */
    struct sb_heap_gap *gap;
};

struct process {
    struct sb_target target;
    const struct sb_tree_member *member; /* in this sample */
    double seen_s, search_at_s;
    bool counts, is_fork;
    struct sb_heap_gap *gap;
    struct heap heaps[READER_COUNT];
};

struct sb_heap_survey {
    const struct sb_memory_access *access;
    struct sb_heap_gaps *gaps;
    struct process *processes; /* by pid */
    size_t count, open_count, turn;
    double started_s, owed_s;
    struct sb_account accounts[SB_SOAK_COLUMN_COUNT];
};

struct sb_heap_survey *sb_heap_survey_create(const struct sb_memory_access *access,
                                             struct sb_heap_gaps *gaps)
{
    struct sb_heap_survey *survey = sb_memory_resize(NULL, 1, sizeof *survey);
    *survey =
        (struct sb_heap_survey){.access = access, .gaps = gaps, .started_s = sb_clock_now_s()};
    return survey;
}

static struct process new_process(pid_t pid, double now_s)
{
    return (struct process){.target = {.pid = pid, .memory = -1}, .seen_s = now_s};
}

static void forget(struct sb_heap_survey *survey, struct process *process)
{
    if (process->target.memory >= 0) {
        close(process->target.memory);
        survey->open_count--;
    }
    for (size_t i = 0; i < READER_COUNT; i++)
        free(process->heaps[i].state);
}

static void follow_census(struct sb_heap_survey *survey, const struct sb_census *census,
                          double now_s)
{
    struct process *next = sb_memory_resize(NULL, census->tree.count + 1, sizeof *next);
    size_t count = 0, old = 0;
    for (size_t i = 0; i < census->tree.count; i++) {
        const struct sb_tree_member *member = &census->tree.members[i];
        if (sb_proc_holds_nothing(member))
            continue;
        while (old < survey->count && survey->processes[old].target.pid < member->pid)
            forget(survey, &survey->processes[old++]);
        struct process *process = &next[count++];
        bool is_known = old < survey->count && survey->processes[old].target.pid == member->pid;
        *process = is_known ? survey->processes[old++] : new_process(member->pid, now_s);
        if (sb_target_is_replaced(&process->target)) {
            forget(survey, process);
            *process = new_process(member->pid, now_s);
        }
        process->member = member;
        process->target.now_s = now_s;
        process->target.rss_bytes = member->rss_bytes;
    }
    while (old < survey->count)
        forget(survey, &survey->processes[old++]);
    free(survey->processes);
    survey->processes = next;
    survey->count = count;
}

static void take_memory(struct sb_heap_survey *survey, struct process *process, int memory)
{
    process->target.memory = memory;
    process->search_at_s = 0;
    survey->open_count++;
    sb_heap_gaps_move(survey->gaps, &process->gap, NULL, NULL, NULL);
}

static void take_answers(struct sb_heap_survey *survey)
{
    pid_t pid;
    for (int memory; sb_memory_access_receive(survey->access, &pid, &memory);) {
        struct process *process = survey->processes, *end = process + survey->count;
        while (process < end && process->target.pid != pid)
            process++;
        bool is_awaited = process < end && process->target.memory < 0;
        if (is_awaited && memory >= 0 && survey->open_count < MOST_OPEN)
            take_memory(survey, process, memory);
        else if (memory >= 0)
            close(memory);
        else if (is_awaited)
            sb_heap_gaps_move(survey->gaps, &process->gap, NULL, forbidden, process->member->name);
    }
}

static bool is_given_up(const struct process *process, const struct heap *heap)
{
    return heap->failures >= FAILURES_TO_WARN &&
           process->target.now_s - heap->failing_since_s > STARTING_S;
}

static void set_status(struct sb_heap_survey *survey, struct process *process, size_t kind,
                       enum sb_heap_status status)
{
    struct heap *heap = &process->heaps[kind];
    heap->status = status;
    heap->failing_since_s = heap->failures ? heap->failing_since_s : process->target.now_s;
    heap->failures = status == SB_HEAP_UNREADABLE ? heap->failures + 1 : 0;
    /* One that was found fails for a while as its runtime shuts down. */
    if (heap->failures &&
        (heap->state ? !is_given_up(process, heap) : heap->failures < FAILURES_TO_WARN))
        return;
    const char *why = heap->failures                  ? readers[kind]->why_unreadable
                      : status == SB_HEAP_UNCOLLECTED ? uncollected
                                                      : NULL;
    sb_heap_gaps_move(survey->gaps, &heap->gap, sb_soak_columns[readers[kind]->column].name, why,
                      process->member->name);
}

static void find_heap(struct sb_heap_survey *survey, struct process *process, size_t kind)
{
    const struct sb_heap_reader *reader = readers[kind];
    struct heap *heap = &process->heaps[kind];
    if (heap->state) {
        if (reader->moves)
            reader->find(&process->target, heap->state);
        return;
    }
    if (heap->failures > SEARCHES_PER_RETRY && heap->failures % SEARCHES_PER_RETRY &&
        is_given_up(process, heap)) {
        heap->failures++;
        return;
    }
    void *state = calloc(1, reader->state_size); /* most of a large one is never touched */
    enum sb_heap_status status = state ? reader->find(&process->target, state) : SB_HEAP_UNREADABLE;
    if (status == SB_HEAP_FOUND)
        heap->state = state;
    else
        free(state);
    /* Without its memory only a JVM can be read, and one warning covers the rest. */
    if (status == SB_HEAP_FOUND || process->target.memory >= 0)
        set_status(survey, process, kind, status);
}

static void search(struct sb_heap_survey *survey, struct process *process)
{
    struct sb_target *target = &process->target;
    struct sb_arena arena = {0};
    if (target->memory < 0 && survey->open_count < MOST_OPEN) {
        int memory = sb_memory_access_open(survey->access, target->pid);
        if (memory >= 0)
            take_memory(survey, process, memory);
    } else if (target->memory < 0) {
        sb_heap_gaps_move(survey->gaps, &process->gap, NULL, too_many, process->member->name);
    }
    process->search_at_s = target->now_s + fmin(SEARCH_SHARE * (target->now_s - process->seen_s),
                                                LONGEST_SEARCH_GAP_S);
    if (sb_target_list_mappings(target, &arena))
        for (size_t kind = 0; kind < READER_COUNT; kind++)
            find_heap(survey, process, kind);
    target->mappings = NULL;
    target->mapping_count = 0;
    sb_arena_release(&arena);
}

/* A heap that cannot be read keeps its last amount, so that the sum does not drop. */
static void read_heap(struct sb_heap_survey *survey, struct process *process, size_t kind)
{
    struct heap *heap = &process->heaps[kind];
    double amount, cpu_s = readers[kind]->is_walked ? sb_clock_cpu_of_s(process->target.pid) : NAN;
    process->target.is_still = cpu_s == heap->read_at_cpu_s;
    if (heap->status == SB_HEAP_KNOWN && heap->was_still && process->target.is_still)
        return;
    heap->was_still = process->target.is_still;
    heap->read_at_cpu_s = cpu_s;
    set_status(survey, process, kind, readers[kind]->read(&process->target, heap->state, &amount));
    if (heap->status != SB_HEAP_KNOWN)
        return;
    /* What a fork inherited is counted in its parent. */
    if (process->is_fork && (!heap->has_amount || amount < (1 - SHED_SHARE) * heap->inherited))
        heap->inherited = amount;
    heap->amount = amount - heap->inherited;
    heap->has_amount = true;
}

static void read_column(struct sb_heap_survey *survey, enum sb_soak_column column,
                        struct sb_soak_reading *reading)
{
    double total = 0;
    bool has_amount = false, is_early = true, is_awaited = false, is_uncollected = false;
    for (struct process *process = survey->processes; process < survey->processes + survey->count;
         process++) {
        is_early &= !process->counts;
        is_awaited |= process->counts && process->target.memory < 0 && !process->gap;
        for (size_t kind = 0; kind < READER_COUNT; kind++) {
            const struct heap *heap = &process->heaps[kind];
            if (readers[kind]->column != column)
                continue;
            if (heap->state)
                read_heap(survey, process, kind);
            if (heap->has_amount)
                sb_holders_add(reading->holders, column, process->target.pid, NULL, heap->amount);
            total += heap->amount;
            has_amount |= heap->has_amount;
            is_uncollected |= heap->status == SB_HEAP_UNCOLLECTED;
            is_awaited |= heap->status != SB_HEAP_ABSENT && !is_given_up(process, heap);
        }
    }
    if (!is_uncollected && !is_early && (has_amount || !is_awaited))
        reading->sample->values[column] = fmax(total, 0);
}

static bool is_walked(enum sb_soak_column column)
{
    for (size_t kind = 0; kind < READER_COUNT; kind++)
        if (readers[kind]->column == column && readers[kind]->is_walked)
            return true;
    return false;
}

/* A walk is paid for afterwards, since the first costs far more than the next. */
static void walk_column(struct sb_heap_survey *survey, enum sb_soak_column column,
                        struct sb_soak_reading *reading, double *spare_s)
{
    struct sb_account *account = &survey->accounts[column];
    if (!sb_account_can_pay(account, 0, 1, spare_s))
        return;
    double before_s = sb_clock_cpu_s();
    read_column(survey, column, reading);
    double cost_s = sb_clock_cpu_s() - before_s;
    sb_account_charge(account, 0, cost_s);
    reading->others_cpu_s -= cost_s;
}

/* Each walked column first gets a part of the time, and then what the others have left. */
static void read_columns(struct sb_heap_survey *survey, struct sb_soak_reading *reading)
{
    double spare_s = WALK_SHARE * fmax(reading->options->interval_s, 1);
    SB_SOAK_EACH_COLUMN (column)
        if (is_walked(column))
            sb_account_can_pay(&survey->accounts[column], 0, 0.5, &spare_s);
    SB_SOAK_EACH_COLUMN (column)
        if (is_walked(column))
            walk_column(survey, column, reading, &spare_s);
        else if (sb_soak_columns[column].probe == SB_PROBE_HEAPS)
            read_column(survey, column, reading);
}

static void search_processes(struct sb_heap_survey *survey, struct sb_soak_reading *reading,
                             double now_s)
{
    for (struct process *process = survey->processes; process < survey->processes + survey->count;
         process++) {
        if (process->counts)
            continue;
        process->is_fork = process->member->is_fork &&
                           sb_census_contains(reading->census, process->member->parent);
        process->counts =
            now_s - process->seen_s >= fmin(process->is_fork ? FORK_SETTLED_S : SETTLED_S,
                                            SETTLED_SHARE * (now_s - survey->started_s));
    }
    /* In turns, so that none starves in a large tree. */
    for (size_t left = survey->count; left-- && survey->owed_s < MOST_OWED_S;) {
        struct process *process = &survey->processes[survey->turn++ % survey->count];
        if (!process->counts || now_s < process->search_at_s)
            continue;
        double before_s = sb_clock_cpu_s();
        search(survey, process);
        double cost_s = sb_clock_cpu_s() - before_s;
        survey->owed_s += cost_s;
        reading->others_cpu_s -= cost_s;
    }
    double paid_s = fmin(survey->owed_s, INSTALMENT_S * fmax(reading->options->interval_s, 1));
    survey->owed_s -= paid_s;
    reading->others_cpu_s += paid_s;
}

void sb_heap_survey_read(struct sb_heap_survey *survey, struct sb_soak_reading *reading)
{
    double now_s = sb_clock_now_s();
    follow_census(survey, reading->census, now_s);
    take_answers(survey);
    search_processes(survey, reading, now_s);
    read_columns(survey, reading);
}
