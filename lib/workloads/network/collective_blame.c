#include "workloads/network/collective_blame.h"

#include <inttypes.h>

#include "base/text.h"

enum owner {
    UNKNOWN,
    OWN_IF_WORST, /* or else it may follow from the worse one */
    OWN,
};

static const struct {
    enum sb_error_kind kind;
    enum owner owner;
    const char *text; /* unless the report has it */
} troubles[SB_RANK_TROUBLES] = {
    [SB_RANK_WRONG] = {SB_ERROR_EVIDENCE, OWN, NULL},
    [SB_RANK_HELD_UP] = {SB_ERROR_SYSTEM, UNKNOWN,
                         "it waits in NCCL although no rank is missing, so suspect the links "
                         "between them, which NCCL_DEBUG=INFO shows"},
    [SB_RANK_CUT_OFF] = {SB_ERROR_SYSTEM, UNKNOWN, NULL},
    [SB_RANK_UNSUPPORTED] = {SB_ERROR_UNSUPPORTED, OWN, NULL},
    [SB_RANK_BEHIND] = {SB_ERROR_SYSTEM, OWN_IF_WORST,
                        "it did not enter the operation that the others wait in"},
    [SB_RANK_STUCK] = {SB_ERROR_SYSTEM, OWN, "it hangs in work that needs no other rank"},
    [SB_RANK_FAILED] = {SB_ERROR_SYSTEM, OWN_IF_WORST, NULL},
    [SB_RANK_SILENT] = {SB_ERROR_SYSTEM, OWN, "its heartbeat has stopped"},
    [SB_RANK_DEAD] = {SB_ERROR_SYSTEM, OWN, NULL},
    [SB_RANK_LOST] = {SB_ERROR_SYSTEM, OWN, NULL},
};

enum sb_rank_trouble sb_rank_roster_worst(const struct sb_rank_roster *roster)
{
    enum sb_rank_trouble worst = SB_RANK_SOUND;
    for (uint32_t i = 0; i < roster->ranks; i++)
        if (roster->reports[i].trouble > worst)
            worst = roster->reports[i].trouble;
    return worst;
}

void sb_rank_roster_mark_silent(struct sb_rank_roster *roster, double silent_s)
{
    for (uint32_t i = 0; i < roster->ranks; i++)
        if (roster->reports[i].trouble < SB_RANK_SILENT && roster->reports[i].silent_s > silent_s)
            roster->reports[i].trouble = SB_RANK_SILENT;
}

void sb_rank_roster_mark_unfinished(struct sb_rank_roster *roster)
{
    uint64_t fewest = UINT64_MAX, most = 0;
    for (uint32_t i = 0; i < roster->ranks; i++) {
        uint64_t calls = roster->reports[i].calls;
        fewest = calls < fewest ? calls : fewest;
        most = calls > most ? calls : most;
    }
    for (uint32_t i = 0; i < roster->ranks; i++) {
        struct sb_rank_report *report = &roster->reports[i];
        bool is_last = report->phase == SB_RANK_CALLING && report->calls == fewest && fewest < most;
        if (report->phase != SB_RANK_DONE && !report->trouble)
            report->trouble = report->phase == SB_RANK_ALONE ? SB_RANK_STUCK
                              : is_last                      ? SB_RANK_BEHIND
                                                             : SB_RANK_HELD_UP;
    }
}

static const char *name_rank(const struct sb_rank_roster *roster,
                             const struct sb_collective_host *host, uint32_t rank,
                             struct sb_arena *arena)
{
    struct sb_device_choice gpu = {roster->backend, .ordinal = roster->reports[rank].ordinal};
    if (!roster->is_numbered)
        return host->name;
    return sb_arena_printf(arena, "rank %" PRIu32 " (%s, %s)", rank, host->name,
                           sb_device_label(&gpu).text);
}

/* Of so many hosts: the first rank with that trouble and what it is, and then the others. */
static void describe(const struct sb_rank_roster *roster, const struct sb_collective_host *hosts,
                     uint32_t count, enum sb_rank_trouble trouble, struct sb_error *error)
{
    struct sb_arena arena = {0};
    struct sb_strings others = {0};
    struct sb_text text = {0};
    for (const struct sb_collective_host *host = hosts; host < hosts + count; host++) {
        for (uint32_t rank = host->first_rank; rank < host->first_rank + host->ranks; rank++) {
            const struct sb_rank_report *report = &roster->reports[rank];
            if (report->trouble != trouble)
                continue;
            const char *name = name_rank(roster, host, rank, &arena);
            if (text.length)
                sb_strings_add(&others, name, &arena);
            else
                sb_text_printf(&text, "%s: %s", name,
                               troubles[trouble].text ? troubles[trouble].text : report->text);
        }
    }
    if (others.count) {
        sb_text_puts(&text, "; likewise ");
        sb_text_add_list(&text, &others);
    }
    if (text.length)
        sb_error_set(error, troubles[trouble].kind, "%s", text.data);
    sb_text_release(&text);
    sb_arena_release(&arena);
}

bool sb_rank_roster_judge(struct sb_rank_roster *roster, struct sb_error *error)
{
    enum sb_rank_trouble worst = sb_rank_roster_worst(roster);
    if (worst == SB_RANK_SOUND)
        return true;
    for (uint32_t i = 0; i < roster->host_count; i++) {
        struct sb_collective_host *host = &roster->hosts[i];
        for (enum sb_rank_trouble each = worst; each && !host->trouble.kind; each--)
            if (troubles[each].owner >= (each == worst ? OWN_IF_WORST : OWN))
                describe(roster, host, 1, each, &host->trouble);
    }
    describe(roster, roster->hosts, roster->host_count, worst, error);
    return false;
}
