#include "manifest/group.h"

#include <string.h>

#include "manifest/resolve.h"
#include "manifest/splits.h"

static struct sb_splits splits_of(const struct sb_case *definition, size_t host_count)
{
    size_t size = definition->group.size ? (size_t)definition->group.size : host_count;
    return (struct sb_splits){host_count, size, (size_t)definition->group.rounds};
}

static size_t count_selected(const struct sb_entry *entry)
{
    return entry->roster ? entry->roster->count : 1;
}

bool sb_entry_lacks_hosts(const struct sb_entry *entry)
{
    return entry->roster && (size_t)entry->variant->definition->group.size > entry->roster->count;
}

static bool has_partners(const struct sb_entry *entry)
{
    return entry->variant->round && count_selected(entry) > 1 && !sb_entry_lacks_hosts(entry);
}

bool sb_entry_is_joint(const struct sb_entry *entry)
{
    const struct sb_case *definition = entry->variant->definition;
    return definition->state == SB_STATE_READY &&
           (entry->variant->round ? has_partners(entry)
                                  : definition->together && count_selected(entry) > 1);
}

/* It is empty if the host sits the round out. */
struct sb_group sb_entry_group(const struct sb_entry *entry, struct sb_arena *arena)
{
    const struct sb_case *definition = entry->variant->definition;
    struct sb_splits splits = {.size = 1};
    if (has_partners(entry))
        splits = splits_of(definition, entry->roster->count);
    struct sb_group group = {sb_arena_alloc(arena, splits.size, sizeof(struct sb_host *)),
                             .count = 1};
    group.hosts[0] = entry->host;
    if (!splits.hosts)
        return group;
    size_t *members = sb_arena_alloc(arena, splits.size, sizeof *members);
    group.count = sb_splits_find(&splits, entry->variant->round - 1, entry->seat, members);
    group.port_rank = definition->server.command ? 1 : 0;
    for (size_t i = 0; i < group.count; i++) {
        group.hosts[i] = entry->roster->hosts[members[i]];
        group.rank = members[i] == entry->seat ? i : group.rank;
    }
    return group;
}

bool sb_entry_takes_part(const struct sb_entry *entry)
{
    if (!has_partners(entry))
        return entry->variant->round <= 1;
    struct sb_arena arena = {0};
    size_t count = sb_entry_group(entry, &arena).count;
    sb_arena_release(&arena);
    return count;
}

size_t sb_case_most_rounds(const struct sb_case *definition, size_t host_count)
{
    struct sb_splits splits = splits_of(definition, host_count);
    return splits.size && splits.size < host_count ? sb_splits_most(&splits) : 1;
}

const char *sb_host_network_name(const struct sb_host *host)
{
    const char *user_end = host->address ? strrchr(host->address, '@') : NULL;
    return user_end ? user_end + 1 : host->address ? host->address : "localhost";
}

const char *sb_group_join(const struct sb_group *group, const char *separator,
                          struct sb_arena *arena)
{
    struct sb_text text = {0};
    for (size_t i = 0; i < group->count; i++) {
        sb_text_separate(&text, separator);
        sb_text_puts(&text, sb_host_network_name(group->hosts[i]));
    }
    return sb_text_finish(&text, arena);
}
