#include "soak/stacks.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "core/clock.h"
#include "soak/probes/proc_files.h"

#define TOOL_TIMEOUT_S 5.0

enum {
    MOST_PROCESSES = 64,
    MOST_THREADS = 64, /* of each */
    MOST_BYTES = 8 << 20,
};

static const struct {
    const char *words[6]; /* the pid follows */
    const char *needs;    /* a part of the path of a file that the process maps */
    bool stops_it;
} tools[] = {
    {{"py-spy", "dump", "--nonblocking", "--pid"}, "python", false},
    {{"eu-stack", "-n", "64", "-p"}, "/", true},
};

struct saving {
    struct sb_census census;
    struct sb_text text;
    double deadline_s;
    struct sb_arena arena;
};

static bool on_output(void *context, enum sb_stream stream, const char *bytes, size_t length,
                      struct sb_error *error)
{
    struct sb_text *text = context;
    (void)stream, (void)error;
    if (text->length < MOST_BYTES)
        sb_text_add(text, bytes, length);
    return true;
}

/* Without its last line break, and empty if it cannot be read. */
static const char *read_proc(struct saving *saving, const char *folder, const char *name)
{
    struct sb_text text = {0};
    sb_file_read(sb_path_join(folder, name, &saving->arena), MOST_BYTES, &text,
                 &(struct sb_error){0});
    sb_text_truncate(&text, text.length - (text.length && text.data[text.length - 1] == '\n'));
    return sb_text_finish(&text, &saving->arena);
}

static void add_threads(struct saving *saving, const char *process)
{
    const char *tasks = sb_path_join(process, "task", &saving->arena);
    struct sb_strings threads = {0};
    sb_folder_list(tasks, &threads, &saving->arena, &(struct sb_error){0});
    for (size_t i = 0; i < threads.count && i < MOST_THREADS; i++) {
        const char *thread = sb_path_join(tasks, threads.items[i], &saving->arena);
        const char *place = read_proc(saving, thread, "wchan");
        const char *stack = read_proc(saving, thread, "stack");
        bool waits = *place && strcmp(place, "0") != 0;
        sb_text_printf(&saving->text, "thread %s (%s) %s%s\n%s%s", threads.items[i],
                       read_proc(saving, thread, "comm"), waits ? "waits in " : "shows no wait",
                       waits ? place : "", stack, *stack ? "\n" : "");
    }
}

static bool add_stacks(struct saving *saving, pid_t pid, const char *process,
                       struct sb_error *error)
{
    const struct sb_attachment *target = &saving->census.job.target;
    const char *maps = read_proc(saving, process, "maps");
    for (size_t i = 0; i < SB_COUNT(tools); i++) {
        struct sb_strings words = {0};
        struct sb_process_result result;
        double left_s = saving->deadline_s - sb_clock_now_s();
        if (!strstr(maps, tools[i].needs) || (tools[i].stops_it && (target->pid || target->cgroup)))
            continue;
        bool is_there = sb_program_find(tools[i].words[0], NULL, NULL, &saving->arena);
        sb_text_printf(&saving->text, "-- %s%s\n", tools[i].words[0],
                       !is_there    ? " would show more, but is not on PATH"
                       : left_s > 0 ? ""
                                    : " was left out for lack of time");
        if (!is_there || !(left_s > 0))
            continue;
        for (const char *const *word = tools[i].words; *word; word++)
            sb_strings_add(&words, *word, &saving->arena);
        sb_strings_add(&words, sb_arena_printf(&saving->arena, "%d", pid), &saving->arena);
        struct sb_process tool = {.argv = words.items,
                                  .timeout_s = fmin(left_s, TOOL_TIMEOUT_S),
                                  .on_output = on_output,
                                  .context = &saving->text};
        /* Symbols are not fetched from the network. */
        sb_strings_add(&tool.env, "DEBUGINFOD_URLS", &saving->arena);
        if (!sb_process_run(&tool, &result, error))
            return false;
    }
    return true;
}

bool sb_stacks_save(const struct sb_soak_job *job, const char *path, double most_s,
                    struct sb_error *error)
{
    struct saving saving = {.deadline_s = sb_clock_now_s() + most_s};
    const struct sb_process_tree *tree = &saving.census.tree;
    bool ok = sb_census_open(&saving.census, job) ||
              SB_FAIL_ERRNO(error, SB_ERROR_SYSTEM, "cannot read /proc");
    /* The second finds the work of a launcher. */
    for (int i = 0; ok && i < 2; i++)
        sb_census_update(&saving.census, &(struct sb_sample){0});
    for (size_t i = 0; ok && i < tree->count && i < MOST_PROCESSES; i++) {
        const struct sb_tree_member *member = &tree->members[i];
        const char *process = sb_arena_printf(&saving.arena, "/proc/%d", member->pid);
        char command[256] = "";
        sb_proc_read_command(member->pid, command, sizeof command);
        sb_text_printf(&saving.text, "%s== process %d, in state %c: %s\n", i ? "\n" : "",
                       member->pid, member->state, *command ? command : member->name);
        ok = add_stacks(&saving, member->pid, process, error);
        sb_text_puts(&saving.text, "-- the kernel\n");
        add_threads(&saving, process);
    }
    ok = ok &&
         sb_file_write(path, sb_text_string(&saving.text), saving.text.length, SB_BUFFERED, error);
    sb_census_release(&saving.census);
    sb_text_release(&saving.text);
    sb_arena_release(&saving.arena);
    return ok;
}
