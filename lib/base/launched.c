#include "base/launched.h"

#include <string.h>

#include "base/file.h"
#include "base/process_tree.h"
#include "base/span.h"

enum {
    MOST_LINE_BYTES = 8 << 20,
};

static struct sb_span command_line(pid_t pid, struct sb_arena *arena)
{
    struct sb_text text = {0};
    sb_file_read(sb_arena_printf(arena, "/proc/%d/cmdline", (int)pid), MOST_LINE_BYTES, &text,
                 &(struct sb_error){0});
    size_t length = text.length;
    return (struct sb_span){sb_text_finish(&text, arena), length};
}

/* A script's line has its interpreter and its folder in front. */
static bool ends_with(struct sb_span line, const char *const *words, struct sb_arena *arena)
{
    struct sb_text text = {0};
    for (; *words; words++)
        sb_text_add(&text, *words, strlen(*words) + 1);
    size_t length = text.length;
    const char *end = sb_text_finish(&text, arena);
    return line.length >= length && memcmp(line.text + line.length - length, end, length) == 0;
}

pid_t sb_launched_find(const struct sb_process *process, pid_t started)
{
    if (!process->launcher_words)
        return started;
    struct sb_arena arena = {0};
    const char *const *words = process->argv + process->launcher_words;
    struct sb_process_tree tree = sb_process_tree_list(started, &arena);
    pid_t found = started;
    /* A parent comes before its children, so one pass goes down the chain. A command may have
     * changed its line, but is known all the same as the only child of a launcher that has not. */
    for (size_t i = 0; i < tree.count; i++) {
        const struct sb_tree_member *child = &tree.members[i];
        if (child->parent != found || child->is_fork)
            continue;
        size_t children = 0;
        for (size_t j = 0; j < tree.count; j++)
            children += tree.members[j].parent == found;
        struct sb_span own = command_line(found, &arena), below = command_line(child->pid, &arena);
        if (ends_with(own, words, &arena) &&
            (ends_with(below, words, &arena)
                 ? below.length < own.length
                 : children == 1 && ends_with(own, process->argv, &arena)))
            found = child->pid;
    }
    sb_arena_release(&arena);
    return found;
}
