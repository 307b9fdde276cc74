#include "report/overview.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "contract/dictionary.h"
#include "report/nodes.h"

enum {
    MOST_LINES = 10,
    MOST_DIGITS = 9,
    LONGEST_LIST = 60,
};

/* Where the number at the end of a name starts. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return length - stem > MOST_DIGITS ? length : stem;
}

static bool share_stem(const char *a, const char *b)
{
    size_t stem = stem_length(a);
    return a[stem] && stem == stem_length(b) && b[stem] && strncmp(a, b, stem) == 0;
}

static bool follows(const char *name, const char *before)
{
    char next[MOST_DIGITS + 16];
    size_t stem = stem_length(before);
    snprintf(next, sizeof next, "%0*lu", (int)strlen(before + stem),
             strtoul(before + stem, NULL, 10) + 1);
    return share_stem(before, name) && strcmp(name + stem, next) == 0;
}

static int by_stem_and_number(const void *a, const void *b)
{
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    size_t left_stem = stem_length(left), right_stem = stem_length(right);
    int order = strncmp(left, right, left_stem < right_stem ? left_stem : right_stem);
    if (order || left_stem != right_stem)
        return order ? order : left_stem < right_stem ? -1 : 1;
    return strlen(left) != strlen(right) ? (strlen(left) < strlen(right) ? -1 : 1)
                                         : strcmp(left, right);
}

void sb_text_add_host_ranges(struct sb_text *text, struct sb_strings *names)
{
    const char **items = names->items;
    if (names->count)
        qsort((void *)items, names->count, sizeof *items, by_stem_and_number);
    for (size_t first = 0, end; first < names->count; first = end) {
        for (end = first + 1; end < names->count && share_stem(items[first], items[end]);)
            end++;
        size_t stem = end - first > 1 ? stem_length(items[first]) : strlen(items[first]);
        sb_text_printf(text, "%s%.*s", first ? "," : "", (int)stem, items[first]);
        for (size_t i = first; end - first > 1 && i < end; i++) {
            bool goes_on = i > first && follows(items[i], items[i - 1]);
            if (!goes_on || i + 1 == end || !follows(items[i + 1], items[i]))
                sb_text_printf(text, "%s%s%s",
                               i == first ? "["
                               : goes_on  ? "-"
                                          : ",",
                               items[i] + stem, i + 1 == end ? "]" : "");
        }
    }
}

struct group {
    const struct sb_node *first;
    struct sb_strings names;
};

static int largest_first(const void *a, const void *b)
{
    const struct group *left = a, *right = b;
    if (left->names.count != right->names.count)
        return left->names.count > right->names.count ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

static struct sb_overview_line line_of(struct group *group, struct sb_arena *arena)
{
    const struct sb_node *first = group->first;
    struct sb_overview_line line = {first->name, first->verdict, sb_node_explain(first, 1, arena)};
    struct sb_text ranges = {0};
    size_t count = group->names.count;
    if (count == 1)
        return line;
    sb_text_add_host_ranges(&ranges, &group->names);
    line.hosts = ranges.length <= LONGEST_LIST
                     ? sb_arena_printf(arena, "%s (%zu hosts)", ranges.data, count)
                     : sb_arena_printf(arena, "%s and %zu more", first->name, count - 1);
    line.reason = sb_arena_printf(arena, "as on %s, %s", first->name, line.reason);
    sb_text_release(&ranges);
    return line;
}

static const char *summarise(const struct sb_report *report, size_t unshown, struct sb_arena *arena)
{
    struct sb_text text = {0};
    size_t failed = 0, unpassed = report->unpassed_count;
    for (size_t i = 0; i < unpassed; i++)
        failed += report->nodes[i].verdict == SB_NODE_FAILED;
    sb_text_printf(&text, "%zu of %zu host%s did not pass", unpassed, report->node_count,
                   report->node_count == 1 ? "" : "s");
    if (unpassed > MOST_LINES)
        sb_text_printf(&text, " (%zu failed, %zu untested), and --format hosts lists them", failed,
                       unpassed - failed);
    if (unshown)
        sb_text_printf(&text, ". All but %zu have one of these troubles", unshown);
    sb_text_puts(&text, ":");
    return sb_text_finish(&text, arena);
}

struct sb_overview sb_report_overview(const struct sb_report *report, struct sb_arena *arena)
{
    size_t count = report->unpassed_count, unshown = count;
    struct sb_overview overview = {.is_grouped = count > MOST_LINES};
    struct sb_dictionary kinds = {.arena = arena};
    struct group *groups = sb_arena_alloc(arena, count, sizeof *groups);
    if (!count)
        return overview;
    for (const struct sb_node *node = report->nodes; node != report->nodes + count; node++) {
        const char *kind = sb_arena_printf(arena, "%d %s", node->verdict,
                                           overview.is_grouped ? node->reasons->kind : node->name);
        struct group *group = &groups[sb_dictionary_number(&kinds, kind)];
        group->first = group->first ? group->first : node;
        sb_strings_add(&group->names, node->name, arena);
    }
    qsort(groups, kinds.count, sizeof *groups, largest_first);
    for (size_t i = 0; i < kinds.count && i < MOST_LINES; i++) {
        unshown -= groups[i].names.count;
        struct sb_overview_line line = line_of(&groups[i], arena);
        *SB_ARENA_PUSH(arena, overview.lines, overview.line_count) = line;
    }
    overview.summary = summarise(report, unshown, arena);
    return overview;
}
