#include "contract/text/pattern.h"

#include <stdlib.h>

/* The length of the item at each offset of the pattern, or 0 where none starts. */
static int note_item(pcre2_callout_enumerate_block *item, void *lengths)
{
    ((size_t *)lengths)[item->pattern_position] = item->next_item_length;
    return 0;
}

static bool captures(struct sb_span open)
{
    return open.length == 1 || sb_span_starts_with(open, "(?P<") ||
           sb_span_starts_with(open, "(?'") ||
           (sb_span_starts_with(open, "(?<") && open.text[3] != '=' && open.text[3] != '!');
}

/* Not "(*SKIP)" or "(?1)", which are whole. */
static bool opens_group(struct sb_span item)
{
    return *item.text == '(' && !memchr(item.text, ')', item.length);
}

/* PCRE2 has a callout before each item, so it tells where they start. Returns how many groups
 * capture, or UINT32_MAX if the parentheses do not pair up. */
static uint32_t list_items(struct sb_pattern *pattern, const pcre2_code *code,
                           struct sb_arena *arena)
{
    size_t length = strlen(pattern->text), depth = 0, group_depth = 0;
    size_t *lengths = sb_arena_alloc(arena, length + 1, sizeof *lengths);
    uint32_t count = 0, group = 0;
    pcre2_callout_enumerate(code, note_item, lengths);
    for (size_t at = 0; at < length; at++) {
        struct sb_pattern_item item = {{pattern->text + at, lengths[at]}, group, 0, depth};
        if (!item.text.length)
            continue;
        if (*item.text.text == ')') {
            if (!depth)
                return UINT32_MAX;
            item.depth = --depth;
            group = group && depth == group_depth ? 0 : group;
        } else if (opens_group(item.text)) {
            item.opens = captures(item.text) ? ++count : 0;
            group_depth = group ? group_depth : depth;
            item.group = group = group ? group : item.opens;
            depth++;
        }
        *SB_ARENA_PUSH(arena, pattern->items, pattern->item_count) = item;
    }
    return depth ? UINT32_MAX : count;
}

static void list_groups(struct sb_pattern *pattern, const pcre2_code *code, uint32_t count,
                        struct sb_arena *arena)
{
    struct facts {
        const char *name;
        bool is_inner;
    } *facts = sb_arena_alloc(arena, count + 1, sizeof *facts);
    uint32_t name_count = 0, entry_bytes = 0;
    PCRE2_SPTR entry = NULL;
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &name_count);
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, &entry);
    for (; name_count--; entry += entry_bytes)
        facts[entry[0] << 8 | entry[1]].name = sb_arena_strdup(arena, (const char *)entry + 2);
    for (size_t i = 0; i < pattern->item_count; i++)
        facts[pattern->items[i].opens].is_inner =
            pattern->items[i].opens != pattern->items[i].group;
    for (uint32_t number = 1; number <= count; number++)
        if (facts[number].name || !facts[number].is_inner)
            *SB_ARENA_PUSH(arena, pattern->groups, pattern->group_count) =
                (struct sb_pattern_group){facts[number].name, number};
}

struct sb_pattern *sb_pattern_read(const char *text, struct sb_arena *arena, struct sb_error *error)
{
    pcre2_code *code = sb_regex_compile(text, PCRE2_AUTO_CALLOUT, error);
    if (!code)
        return NULL;
    struct sb_pattern *pattern = sb_arena_alloc(arena, 1, sizeof *pattern);
    uint32_t count = 0;
    pattern->text = text;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &count);
    if (list_items(pattern, code, arena) != count || strstr(text, "\\Q"))
        pattern->item_count = 0;
    list_groups(pattern, code, count, arena);
    pcre2_code_free(code);
    return pattern;
}
