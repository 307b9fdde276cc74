#include "report/differences.h"

#include <string.h>

#include "contract/dictionary.h"

struct member {
    const struct sb_report_host *host;
    const char *label;
    const struct sb_facts *facts;
};

/* Hosts, or GPUs, that should be alike. */
struct family {
    const char *name;
    struct member *members;
    size_t count;
};

struct families {
    const char *only_fact; /* NULL for all */
    struct sb_dictionary names;
    struct family *items;
    size_t count;
};

static void join(struct families *families, const char *name, struct member member,
                 struct sb_arena *scratch)
{
    families->names.arena = scratch;
    size_t number = sb_dictionary_number(&families->names, name);
    if (number == families->count)
        SB_ARENA_PUSH(scratch, families->items, families->count)->name = name;
    struct family *family = &families->items[number];
    *SB_ARENA_PUSH(scratch, family->members, family->count) = member;
}

static const struct sb_fact *most_common(const struct family *family, size_t fact)
{
    struct sb_arena scratch = {0};
    struct sb_dictionary values = {.arena = &scratch};
    size_t *counts = sb_arena_alloc(&scratch, family->count, sizeof *counts), most = 0;
    const struct sb_fact *usual = &family->members[0].facts->items[fact];
    for (size_t i = 0; i < family->count; i++) {
        const struct sb_fact *own = &family->members[i].facts->items[fact];
        if (++counts[sb_dictionary_number(&values, sb_fact_text(own))] > most) {
            most++;
            usual = own;
        }
    }
    sb_arena_release(&scratch);
    return usual;
}

static void list_fact(struct sb_report *report, const struct family *family, size_t fact)
{
    const struct sb_fact *usual = most_common(family, fact);
    size_t first = report->difference_count;
    for (size_t i = 0; i < family->count; i++) {
        const struct sb_fact *own = &family->members[i].facts->items[fact];
        if (sb_fact_differs(own, usual))
            *SB_ARENA_PUSH(&report->arena, report->differences, report->difference_count) =
                (struct sb_inventory_difference){.host = family->members[i].host,
                                                 .label = family->members[i].label,
                                                 .model = family->name,
                                                 .fact = own->name,
                                                 .value = sb_fact_text(own),
                                                 .usual = sb_fact_text(usual),
                                                 .total = family->count,
                                                 .grave =
                                                     own->is_grave && own->value && usual->value};
    }
    for (size_t i = first; i < report->difference_count; i++) {
        struct sb_inventory_difference *difference = &report->differences[i];
        difference->usual_count = family->count - (report->difference_count - first);
        difference->grave = difference->grave && 2 * difference->usual_count > family->count;
        report->grave_difference_count += difference->grave;
    }
}

static void list(struct sb_report *report, const struct families *families)
{
    for (size_t i = 0; i < families->count; i++) {
        const struct sb_facts *facts = families->items[i].members[0].facts;
        for (size_t j = 0; j < facts->count; j++)
            if (!families->only_fact || strcmp(facts->items[j].name, families->only_fact) == 0)
                list_fact(report, &families->items[i], j);
    }
}

/* The wrong part in one of a platform's hosts would be alone with its model, so the models
 * themselves are compared within the platform. */
enum {
    HOSTS_OF_A_MODEL,
    HOSTS_OF_A_PLATFORM,
    GPUS_OF_A_MODEL,
    GPUS_OF_A_PLATFORM,
    WAY_COUNT,
};

static void add_host(struct sb_report *report, const struct sb_report_host *host,
                     struct families *ways, struct sb_arena *scratch)
{
    const struct sb_machine *machine = &host->newest->machine;
    const struct sb_platform *platform = host->newest->host->platform;
    struct member member = {host, host->label, &machine->facts};
    join(&ways[HOSTS_OF_A_MODEL], host->model, member, scratch);
    if (platform->addresses.count)
        join(&ways[HOSTS_OF_A_PLATFORM], platform->name, member, scratch);
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct sb_machine_gpu *gpu = &machine->gpus[i];
        member = (struct member){
            host, sb_arena_printf(&report->arena, "%s GPU %s", host->label, gpu->pci_bus_id),
            &gpu->facts};
        join(&ways[GPUS_OF_A_MODEL], gpu->name, member, scratch);
        if (platform->addresses.count)
            join(&ways[GPUS_OF_A_PLATFORM], platform->name, member, scratch);
    }
}

void sb_report_find_differences(struct sb_report *report)
{
    struct sb_arena scratch = {0};
    struct families ways[WAY_COUNT] = {
        [HOSTS_OF_A_PLATFORM].only_fact = "CPU", [GPUS_OF_A_PLATFORM].only_fact = "GPU"};
    /* Each host as it was last seen. */
    size_t *last = sb_arena_alloc(&scratch, report->host_count, sizeof *last);
    for (size_t i = 0; i < report->host_count; i++)
        if (report->hosts[i].newest->machine.known)
            last[report->hosts[i].identity] = i + 1;
    for (size_t i = 0; i < report->host_count; i++)
        if (last[report->hosts[i].identity] == i + 1)
            add_host(report, &report->hosts[i], ways, &scratch);
    for (size_t i = 0; i < WAY_COUNT; i++)
        list(report, &ways[i]);
    sb_arena_release(&scratch);
}
