#include "fleet/turns.h"

#include <stdlib.h>
#include <string.h>

#include "fleet/route.h"

struct sb_host_turn {
    bool ready;
    struct sb_host_turn *next; /* on the same machine */
    const struct sb_host *busy_with;
};

struct place {
    const char *machine;
    bool is_at_work;
    size_t host;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    int order = strcmp(a->machine, b->machine);
    order = order ? order : b->is_at_work - a->is_at_work;
    return order ? order : a->host < b->host ? -1 : 1;
}

void sb_turns_init(struct sb_turns *turns, const struct sb_plan *plan, const bool *at_work)
{
    struct sb_arena arena = {0};
    struct place *places = sb_arena_alloc(&arena, plan->slice_count, sizeof *places);
    size_t named = 0;
    *turns = (struct sb_turns){.count = plan->slice_count};
    turns->items = sb_arena_alloc(&turns->arena, turns->count, sizeof *turns->items);
    for (size_t i = 0; i < turns->count; i++) {
        const char *machine = sb_route_machine(plan->slices[i].host, &arena);
        turns->items[i].ready = true;
        if (machine)
            places[named++] = (struct place){machine, at_work[i], i};
    }
    qsort(places, named, sizeof *places, compare_places);
    for (size_t i = 1; i < named; i++) {
        const struct sb_slice *slice = &plan->slices[places[i].host];
        if (strcmp(places[i - 1].machine, places[i].machine) == 0 &&
            !(plan->slices[places[i - 1].host].host->platform == slice->host->platform &&
              sb_slice_first_joint(slice))) {
            turns->items[places[i - 1].host].next = &turns->items[places[i].host];
            turns->items[places[i].host].ready = false;
        }
    }
    sb_arena_release(&arena);
}

bool sb_turns_take(struct sb_turns *turns, size_t *host, const struct sb_host **busy_with)
{
    while (turns->first_ready < turns->count && !turns->items[turns->first_ready].ready)
        turns->first_ready++;
    if (turns->first_ready == turns->count)
        return false;
    *host = turns->first_ready;
    *busy_with = turns->items[*host].busy_with;
    turns->items[*host].ready = false;
    return true;
}

void sb_turns_finish(struct sb_turns *turns, size_t host, const struct sb_host *busy_with)
{
    const struct sb_host_turn *own = &turns->items[host];
    if (!own->next)
        return;
    size_t next = (size_t)(own->next - turns->items);
    own->next->ready = true;
    own->next->busy_with = busy_with ? busy_with : own->busy_with;
    turns->first_ready = next < turns->first_ready ? next : turns->first_ready;
}

void sb_turns_release(struct sb_turns *turns)
{
    sb_arena_release(&turns->arena);
    *turns = (struct sb_turns){0};
}
