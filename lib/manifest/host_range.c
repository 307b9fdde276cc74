#include "manifest/host_range.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 9,
    MAX_PATTERN_LENGTH = 4096,
};

struct expansion {
    const char *pattern;
    struct sb_text prefix;
    size_t limit;
    struct sb_strings *hosts;
    struct sb_arena *arena;
};

static bool refuse(const struct expansion *expansion, struct sb_error *error)
{
    return SB_FAIL(
        error, SB_ERROR_INPUT,
        "'%s' is not a host range: write rising numbers in brackets, as in gpu[01-04,09]",
        sb_excerpt(expansion->pattern).text);
}

/* Returns how many digits it took. */
static int take_number(const char **at, long *number)
{
    size_t digits = strspn(*at, "0123456789");
    if (digits > MAX_DIGITS)
        return 0;
    *number = strtol(*at, NULL, 10);
    *at += digits;
    return (int)digits;
}

static bool expand(struct expansion *expansion, const char *rest, struct sb_error *error)
{
    size_t plain = strcspn(rest, "[]");
    sb_text_add(&expansion->prefix, rest, plain);
    if (!rest[plain]) {
        if (expansion->hosts->count >= expansion->limit)
            return SB_FAIL(error, SB_ERROR_INPUT, "more hosts than the limit of 100,000");
        sb_strings_add(expansion->hosts,
                       sb_arena_strdup(expansion->arena, sb_text_string(&expansion->prefix)),
                       expansion->arena);
        return true;
    }
    const char *at = rest + plain, *close = strchr(at, ']');
    size_t prefix_length = expansion->prefix.length;
    if (*at != '[' || !close)
        return refuse(expansion, error);
    while (at++ != close) {
        long first = 0, last = 0;
        int width = take_number(&at, &first);
        last = first;
        if (*at == '-' && (at++, !take_number(&at, &last)))
            return refuse(expansion, error);
        if (!width || last < first || (*at != ',' && at != close))
            return refuse(expansion, error);
        for (long number = first; number <= last; number++) {
            sb_text_truncate(&expansion->prefix, prefix_length);
            sb_text_printf(&expansion->prefix, "%0*ld", width, number);
            if (!expand(expansion, close + 1, error))
                return false;
        }
    }
    return true;
}

bool sb_host_range_expand(const char *pattern, size_t limit, struct sb_strings *hosts,
                          struct sb_arena *arena, struct sb_error *error)
{
    if (strlen(pattern) > MAX_PATTERN_LENGTH)
        return SB_FAIL(error, SB_ERROR_INPUT, "longer than the limit of %d characters",
                       MAX_PATTERN_LENGTH);
    struct expansion expansion = {
        .pattern = pattern, .limit = limit, .hosts = hosts, .arena = arena};
    bool ok = expand(&expansion, pattern, error);
    sb_text_release(&expansion.prefix);
    return ok;
}

bool sb_host_list_expand(const char *list, size_t limit, struct sb_strings *hosts,
                         struct sb_arena *arena, struct sb_error *error)
{
    static const char gaps[] = ", \t\r\n\v\f";
    while (*(list += strspn(list, gaps))) {
        size_t length = 0;
        for (bool inside = false; list[length] && (inside || !strchr(gaps, list[length])); length++)
            inside = list[length] == '[' || (inside && list[length] != ']');
        if (!sb_host_range_expand(sb_arena_copy(arena, list, length), limit, hosts, arena, error))
            return false;
        list += length;
    }
    return true;
}
