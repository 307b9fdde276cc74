#include "manifest/host_list.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "manifest/host_range.h"
#include "manifest/select.h"

/* All that a host answers to. */
static void add_names(const struct sb_host *host, struct sb_strings *names, struct sb_arena *arena)
{
    const char *user_end = host->address ? strrchr(host->address, '@') : NULL;
    char own[HOST_NAME_MAX + 1] = "";
    sb_strings_add(names, host->name, arena);
    if (host->address)
        sb_strings_add(names, host->address, arena);
    if (user_end)
        sb_strings_add(names, user_end + 1, arena);
    if (sb_platform_is_local(host->platform) && gethostname(own, sizeof own - 1) == 0)
        sb_strings_add(names, sb_arena_strdup(arena, own), arena);
}

static int compare_name(const void *name, const void *item)
{
    return strcmp(name, *(const char *const *)item);
}

static bool has(const struct sb_strings *sorted, const char *name)
{
    return sorted->count && bsearch(name, (const void *)sorted->items, sorted->count,
                                    sizeof *sorted->items, compare_name);
}

struct narrowing {
    struct sb_strings known, wanted; /* sorted */
    struct sb_arena *arena;
};

/* A tab may also stand between names, and a reason is several words that start with no host. */
static bool is_reason(const struct narrowing *narrowing, const char *text)
{
    struct sb_strings first = {0};
    size_t length = strcspn(text, " ");
    return text[length + strspn(text + length, " \r")] &&
           !(sb_host_list_expand(sb_arena_copy(narrowing->arena, text, length), SB_MAX_CASES,
                                 &first, narrowing->arena, &(struct sb_error){0}) &&
             (!first.count || has(&narrowing->known, first.items[0])));
}

static bool read_list(struct narrowing *narrowing, const char *list, struct sb_error *error)
{
    size_t before = narrowing->wanted.count;
    char *rest = sb_arena_strdup(narrowing->arena, list);
    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        char *tab = strchr(line + strspn(line, " \t"), '\t');
        if (tab && is_reason(narrowing, tab + 1))
            *tab = '\0';
        if (!sb_host_list_expand(line, SB_MAX_CASES, &narrowing->wanted, narrowing->arena, error))
            return false;
    }
    return narrowing->wanted.count > before ||
           SB_FAIL(error, SB_ERROR_INPUT, "the list is empty, so there is no host to run on");
}

static bool has_work(const struct sb_selection *selection, const struct sb_host *host)
{
    bool found = selection->hosts_only;
    for (size_t i = 0; !found && i < host->platform->variant_count; i++)
        found = sb_selection_has_variant(selection, &host->platform->variants[i]);
    return found && sb_selection_has_host(selection, host);
}

static bool refuse(const struct narrowing *narrowing, const struct sb_hosts *hosts,
                   const char *name, struct sb_error *error)
{
    if (has(&narrowing->known, name))
        return SB_FAIL(error, SB_ERROR_INPUT,
                       "'%s' has no case that --platform, --profile, --suite and --case select",
                       name);
    struct sb_text hint = {0};
    sb_text_add_hint(&hint, name, &narrowing->known);
    for (const struct sb_host *host = hosts->items; host != hosts->items + hosts->count; host++)
        if (!host->address && sb_platform_transport(host->platform)->is_queued) {
            sb_text_printf(&hint, ". Slurm picks the node for '%s', unless you give it a 'host'",
                           host->name);
            break;
        }
    return SB_FAIL(error, SB_ERROR_INPUT, "the manifest has no host '%s'; %s",
                   sb_excerpt(name).text, sb_text_finish(&hint, narrowing->arena));
}

bool sb_host_lists_narrow(const struct sb_strings *lists, const struct sb_manifest *manifest,
                          struct sb_selection *selection, struct sb_arena *arena,
                          struct sb_error *error)
{
    const struct sb_hosts *hosts = &manifest->hosts;
    struct narrowing narrowing = {.arena = arena};
    struct sb_strings chosen = {0}, served = {0};
    if (!sb_selection_check(selection, manifest, error))
        return false;
    for (size_t i = 0; i < hosts->count; i++)
        add_names(&hosts->items[i], &narrowing.known, arena);
    sb_strings_sort_unique(&narrowing.known);
    for (size_t i = 0; i < lists->count; i++)
        if (!read_list(&narrowing, lists->items[i], error))
            return SB_FAIL_WITHIN(error, "--hosts");
    struct sb_dictionary places = {.arena = arena};
    for (size_t i = 0; i < narrowing.wanted.count; i++)
        sb_dictionary_number(&places, narrowing.wanted.items[i]);

    struct sb_strings *by_place = sb_arena_alloc(arena, places.count, sizeof *by_place);
    for (const struct sb_host *host = hosts->items; host != hosts->items + hosts->count; host++) {
        struct sb_strings names = {0};
        size_t place = SB_NOT_FOUND;
        add_names(host, &names, arena);
        for (size_t i = 0; i < names.count && place == SB_NOT_FOUND; i++)
            place = sb_dictionary_find(&places, names.items[i], strlen(names.items[i]));
        if (place != SB_NOT_FOUND && has_work(selection, host)) {
            sb_strings_add(&by_place[place], sb_arena_strdup(arena, host->name), arena);
            add_names(host, &served, arena);
        }
    }
    sb_strings_sort_unique(&served);
    for (size_t i = 0; i < narrowing.wanted.count; i++)
        if (!has(&served, narrowing.wanted.items[i]))
            return refuse(&narrowing, hosts, narrowing.wanted.items[i], error) ||
                   SB_FAIL_WITHIN(error, "--hosts");
    for (size_t place = 0; place < places.count; place++)
        for (size_t i = 0; i < by_place[place].count; i++)
            sb_strings_add(&chosen, by_place[place].items[i], arena);
    selection->platforms = chosen;
    return true;
}
