#include "fleet/slurm/queue.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "core/clock.h"
#include "fleet/route.h"

#define FRESH_S 5.0
#define LONGEST_GAP_S 60.0

struct sb_slurm_platform {
    const struct sb_platform *platform;
    struct sb_srun_options options;
    const char *allocation;
    bool is_elsewhere;
    double limit_s;   /* the longest time that Slurm has not refused */
    double granted_s; /* when the allocation was, if it is our own */
    bool has_warned;
};

/* As a reason of squeue's, or in an error of srun's. */
static const struct sb_slurm_time_refusal {
    const char *words, *whose;
    enum sb_slurm_row_kind limits;
} time_refusals[] = {
    {"PartitionTimeLimit", "the partition's", SB_SLURM_PARTITION_LIMIT},
    {"Requested time limit is invalid", "the partition's", SB_SLURM_PARTITION_LIMIT},
    {"QOSMaxWallDurationPerJobLimit", "the QOS's", SB_SLURM_QOS_LIMIT},
    {"AssocMaxWallDurationPerJobLimit", "the account's", SB_SLURM_ACCOUNT_LIMIT},
};

/* Each list ends with NULL. InvalidAccount is left out, as Slurm also shows it in passing. */
static const char *const lasting_reasons[] = {"Partition*",
                                              "*Max*PerJob*",
                                              "*Max*PerNode",
                                              "MaxMemPerLimit",
                                              "QOSMin*",
                                              "QOSNotAllowed",
                                              "AccountNotAllowed",
                                              "BadConstraints",
                                              "DependencyNeverSatisfied",
                                              "ReservationDeleted",
                                              "ReservationInvalid",
                                              NULL};
static const char *const usual_reasons[] = {"None", "Priority", "Resources", NULL};
static const char *const closed_states[] = {"drain*", "down*", "fail*", "inval*", "future*", NULL};

static bool matches(const char *const *patterns, const char *text)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

static struct sb_slurm_advice give_up(const char *reason)
{
    return (struct sb_slurm_advice){SB_SLURM_GIVE_UP, reason};
}

static const struct sb_slurm_row *find_one(const struct sb_slurm_ticket *ticket,
                                           enum sb_slurm_row_kind kind, const char *key)
{
    return key ? sb_slurm_status_find(&ticket->cluster->status, kind, key).items : NULL;
}

/* @ and ^ mark a reboot. */
const char *sb_slurm_find_closure(const struct sb_slurm_ticket *ticket, const char *node)
{
    const struct sb_slurm_row *row = find_one(ticket, SB_SLURM_NODE, node);
    if (!row || !matches(closed_states, row->node.state) || strpbrk(row->node.state, "@^"))
        return NULL;
    return sb_arena_printf(ticket->arena, "Slurm starts no job on %s, which is %.*s: %s", row->key,
                           (int)strspn(row->node.state, "abcdefghijklmnopqrstuvwxyz"),
                           row->node.state, sb_excerpt(row->node.reason).text);
}

static const char *find_reservation(const struct sb_slurm_ticket *ticket,
                                    const struct sb_slurm_row *job, double left_s)
{
    const char *node = ticket->host->address;
    if (!node || !sb_string_starts_with(job->queued.reason, "ReqNodeNotAvail") ||
        strcmp(job->queued.reservation, "(null)") != 0)
        return NULL;
    double now_s = sb_clock_unix_s();
    bool may_shorten = sb_srun_options_get(&ticket->shared->options, SB_SRUN_TIME_MIN);
    struct sb_slurm_rows rows =
        sb_slurm_status_find(&ticket->cluster->status, SB_SLURM_RESERVATION, node);
    for (size_t i = 0; i < rows.count; i++) {
        double starts_s = rows.items[i].reservation.start_s - now_s;
        double ends_s = rows.items[i].reservation.end_s - now_s;
        if (!(starts_s < (may_shorten ? 0 : job->queued.limit_s) && ends_s > left_s))
            continue;
        const char *advice =
            starts_s > 0
                ? sb_arena_printf(ticket->arena, "it starts in %s, so set a shorter --time",
                                  sb_format_duration(starts_s).text)
                : "if it is yours, name it with --reservation";
        return sb_arena_printf(ticket->arena,
                               "the reservation '%s' holds %s beyond the queue_timeout; %s in "
                               "slurm_options",
                               sb_excerpt(rows.items[i].reservation.name).text, node, advice);
    }
    return NULL;
}

static bool is_listed(const char *name, const char *list)
{
    size_t length = strlen(name);
    for (const char *at = list; at; at = strchr(at, ','), at += at != NULL)
        if (strncmp(at, name, length) == 0 && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* The highest limit of that kind up to `most_s`, or 0. `names` may narrow whose they are. */
static double highest_limit_s(const struct sb_slurm_ticket *ticket, enum sb_slurm_row_kind kind,
                              const char *names, double most_s)
{
    struct sb_slurm_rows rows = sb_slurm_status_find(&ticket->cluster->status, kind, NULL);
    double highest_s = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (rows.items[i].limit_s <= most_s && (!names || is_listed(rows.items[i].key, names)))
            highest_s = fmax(highest_s, rows.items[i].limit_s);
    return highest_s;
}

/* Which limit applies depends on rules and plugins that only Slurm knows, so it gets to judge each,
 * from the highest down. */
static struct sb_slurm_advice lower_time(struct sb_slurm_ticket *ticket)
{
    const struct sb_slurm_time_refusal *refusal = ticket->too_long;
    double refused_s = ticket->request.time_s;
    ticket->too_long = NULL;
    if (ticket->shared->limit_s < refused_s)
        return (struct sb_slurm_advice){SB_SLURM_SUBMIT, NULL};
    const char *names = refusal->limits == SB_SLURM_PARTITION_LIMIT ? ticket->partitions : NULL;
    double limit_s = highest_limit_s(ticket, refusal->limits, names, refused_s - 60);
    const char *news = sb_arena_printf(ticket->arena, "a job of %s is over %s time limit",
                                       sb_format_duration(refused_s).text, refusal->whose);
    if (limit_s < 60)
        return give_up(sb_arena_printf(ticket->arena, "%s; set --time in slurm_options", news));
    ticket->shared->limit_s = limit_s;
    return (struct sb_slurm_advice){
        SB_SLURM_SUBMIT,
        sb_arena_printf(ticket->arena,
                        "%s, so the jobs of '%s' ask for %s; if that is too little, run --resume "
                        "goes on from there, as long as each case fits into one job",
                        news, ticket->host->platform->name, sb_format_duration(limit_s).text)};
}

/* Left alone, a step repeats its job's request for one task, and gets none of the GPUs that a job
 * holds only by --exclusive. On any node, the most GPUs make Slurm pick one that has no more. */
static const char *prepare_step(struct sb_slurm_ticket *ticket)
{
    struct sb_slurm_platform *shared = ticket->shared;
    struct sb_slurm_rows rows =
        sb_slurm_status_find(&ticket->cluster->status, SB_SLURM_ALLOCATION, shared->allocation);
    const char *node = ticket->host->address, *gres = "", *news = NULL;
    for (size_t i = 0; i < rows.count; i++) {
        const char *held = rows.items[i].allocation.gres;
        if (node ? strcmp(rows.items[i].allocation.node, node) == 0
                 : sb_slurm_gres_count(held, "gpu") > sb_slurm_gres_count(gres, "gpu"))
            gres = held;
    }
    ticket->request.devices = sb_slurm_gres_for_step(gres, ticket->arena);
    double left_s = rows.count ? rows.items->allocation.end_s - sb_clock_unix_s() : NAN;
    if (shared->has_warned)
        return NULL;
    if (!rows.count)
        news = sb_arena_printf(ticket->arena,
                               "scontrol does not show which GPUs job %s holds, so a step gets "
                               "those of one of its tasks unless slurm_options ask for more",
                               sb_excerpt(shared->allocation).text);
    else if (left_s < ticket->request.time_s && !ticket->request.job)
        news =
            sb_arena_printf(ticket->arena,
                            "job %s ends in %s, and the worst case is %s; if that is too little, "
                            "run --resume goes on from there",
                            shared->allocation, sb_format_duration(fmax(left_s, 0)).text,
                            sb_format_duration(ticket->request.time_s).text);
    shared->has_warned = news;
    return news;
}

static bool is_outside_allocation(const struct sb_slurm_ticket *ticket)
{
    struct sb_slurm_rows rows = sb_slurm_status_find(&ticket->cluster->status, SB_SLURM_ALLOCATION,
                                                     ticket->shared->allocation);
    for (size_t i = 0; ticket->host->address && i < rows.count; i++)
        if (strcmp(rows.items[i].allocation.node, ticket->host->address) == 0)
            return false;
    return rows.count && find_one(ticket, SB_SLURM_NODE, ticket->host->address);
}

/* An exclusive job holds all GPUs of its node, but may use only those that it asked for. */
static const char *ask_for_gpus(struct sb_slurm_ticket *ticket)
{
    const struct sb_slurm_row *row = find_one(ticket, SB_SLURM_NODE, ticket->host->address);
    struct sb_slurm_platform *shared = ticket->shared;
    if (!ticket->host->address || shared->platform->backend == SB_PLATFORM_CPU)
        return NULL;
    if (row)
        ticket->request.devices = sb_slurm_gres_for_job(row->node.gres, ticket->arena);
    if (shared->has_warned ||
        sb_slurm_status_find(&ticket->cluster->status, SB_SLURM_NODE, NULL).count)
        return NULL;
    shared->has_warned = true;
    return "sinfo does not show which GPUs the nodes have, so a job gets only those that "
           "slurm_options ask for";
}

struct sb_slurm_advice sb_slurm_prepare(struct sb_slurm_ticket *ticket)
{
    struct sb_slurm_advice advice = {SB_SLURM_SUBMIT, NULL};
    if (ticket->shared->is_elsewhere)
        return advice;
    if (!sb_slurm_status_is_from(&ticket->cluster->status, ticket->status_from_s))
        return (struct sb_slurm_advice){SB_SLURM_WAIT, NULL};
    if (ticket->shared->allocation && is_outside_allocation(ticket))
        return give_up(sb_arena_printf(
            ticket->arena, "job %s, in which simbench runs, does not hold the node %s",
            sb_excerpt(ticket->shared->allocation).text, ticket->host->address));
    if (ticket->shared->allocation)
        return (struct sb_slurm_advice){SB_SLURM_SUBMIT, prepare_step(ticket)};
    if (ticket->too_long)
        advice = lower_time(ticket);
    const char *closure = sb_slurm_find_closure(ticket, ticket->host->address);
    if (closure)
        return give_up(closure);
    ticket->request.time_s = fmin(ticket->request.time_s, ticket->shared->limit_s);
    const char *news = ask_for_gpus(ticket);
    advice.text = advice.text ? advice.text : news;
    return advice;
}

void sb_slurm_use_job(struct sb_slurm_ticket *ticket, const char *job, double since_s)
{
    struct sb_slurm_cluster *cluster = ticket->cluster;
    struct sb_slurm_platform *shared = ticket->shared;
    if (!shared->allocation) {
        shared->allocation = sb_arena_strdup(&cluster->arena, job);
        shared->has_warned = false;
        if (!shared->is_elsewhere)
            sb_strings_add(&cluster->status.allocations, shared->allocation, &cluster->arena);
        shared->granted_s = nextafter(since_s, INFINITY);
    }
    ticket->request.job = shared->allocation;
    ticket->status_from_s = fmax(ticket->status_from_s, shared->granted_s);
}

void sb_slurm_hear_refusal(struct sb_slurm_ticket *ticket, const char *errors, double now_s)
{
    const struct sb_slurm_platform *shared = ticket->shared;
    if (shared->is_elsewhere || shared->allocation ||
        sb_srun_options_get(&shared->options, SB_SRUN_TIME))
        return;
    for (size_t i = 0; i < SB_COUNT(time_refusals); i++)
        if (strstr(errors, time_refusals[i].words))
            ticket->too_long = &time_refusals[i];
    if (ticket->too_long && ticket->too_long->limits != SB_SLURM_PARTITION_LIMIT) {
        ticket->cluster->status.wants_accounting = true;
        ticket->status_from_s = nextafter(now_s, INFINITY);
    }
}

static bool outlasts_partitions(const struct sb_slurm_ticket *ticket,
                                const struct sb_slurm_row *job)
{
    double limit_s =
        highest_limit_s(ticket, SB_SLURM_PARTITION_LIMIT, job->queued.partitions, INFINITY);
    return limit_s > 0 && limit_s < job->queued.limit_s;
}

/* Until the scheduler has looked at a job that is too long, its reason is less exact. */
static const char *reason_of(const struct sb_slurm_ticket *ticket, const struct sb_slurm_row *job)
{
    bool is_vague = strcmp(job->queued.reason, "PartitionConfig") == 0;
    return is_vague && outlasts_partitions(ticket, job) ? "PartitionTimeLimit" : job->queued.reason;
}

/* A job that may run in several ways shows the reason of only one of them. */
static bool is_hopeless(const struct sb_slurm_ticket *ticket, const struct sb_slurm_row *job)
{
    if (!strchr(job->queued.partitions, ',') && !strchr(job->queued.qos, ','))
        return matches(lasting_reasons, job->queued.reason);
    return strcmp(job->queued.reason, "PartitionTimeLimit") == 0 &&
           outlasts_partitions(ticket, job);
}

static struct sb_slurm_advice wait_for(struct sb_slurm_ticket *ticket, const char *reason)
{
    if (matches(usual_reasons, reason) || (ticket->noted && strcmp(ticket->noted, reason) == 0))
        return (struct sb_slurm_advice){SB_SLURM_WAIT, NULL};
    ticket->noted = sb_arena_strdup(ticket->arena, reason);
    return (struct sb_slurm_advice){
        SB_SLURM_WAIT,
        sb_arena_printf(ticket->arena, "queued; Slurm's reason is: %s", sb_excerpt(reason).text)};
}

/* Of another cluster, only srun's own first word is known. */
static const char *reason_of_srun(const char *errors)
{
    static const char *const warnings[] = {
        "Required node not available (down, drained or reserved)",
        "Requested partition configuration not available now", "Partition in DOWN state"};
    for (size_t i = 0; i < SB_COUNT(warnings); i++)
        if (strstr(errors, warnings[i]))
            return warnings[i];
    return "None";
}

struct sb_slurm_advice sb_slurm_watch(struct sb_slurm_ticket *ticket, const struct sb_slurm_id *id,
                                      const char *errors, double called_s, double now_s)
{
    struct sb_slurm_status *status = &ticket->cluster->status;
    if (ticket->shared->is_elsewhere)
        return wait_for(ticket, reason_of_srun(errors));
    if (!*id->text || !sb_slurm_status_is_from(status, fmax(ticket->status_from_s, called_s + 1)))
        return wait_for(ticket, "None");
    const struct sb_slurm_row *job = find_one(ticket, SB_SLURM_QUEUED, id->text);
    double waited_s = now_s - called_s;
    if (job && is_hopeless(ticket, job)) {
        ticket->partitions = sb_arena_strdup(ticket->arena, job->queued.partitions);
        ticket->noted = sb_arena_strdup(ticket->arena, reason_of(ticket, job));
        sb_slurm_hear_refusal(ticket, ticket->noted, now_s);
        return give_up("Slurm will not start this job, however long it waits");
    }
    ticket->status_from_s = now_s + fmin(waited_s, LONGEST_GAP_S);
    if (!job)
        return wait_for(ticket, "None");
    const char *obstacle = sb_slurm_find_closure(ticket, ticket->host->address);
    if (!obstacle)
        obstacle =
            find_reservation(ticket, job, ticket->host->platform->queue_timeout_s - waited_s);
    return obstacle ? give_up(obstacle) : wait_for(ticket, job->queued.reason);
}

void sb_slurm_ticket_init(struct sb_slurm_ticket *ticket, struct sb_slurm_cluster *cluster,
                          const struct sb_slice *work, double now_s, struct sb_arena *arena)
{
    struct sb_slurm_platform *shared = cluster->platforms;
    while (shared->platform != work->host->platform)
        shared++;
    *ticket = (struct sb_slurm_ticket){.cluster = cluster,
                                       .shared = shared,
                                       .host = work->host,
                                       .request = sb_route_slurm_request(work),
                                       .status_from_s = now_s - FRESH_S,
                                       .arena = arena};
}

void sb_slurm_cluster_init(struct sb_slurm_cluster *cluster, const struct sb_plan *work)
{
    struct sb_arena *arena = &cluster->arena;
    struct sb_strings *allocations = &cluster->status.allocations;
    for (size_t i = 0; i < work->slice_count; i++) {
        const struct sb_platform *platform = work->slices[i].host->platform;
        if (!sb_platform_transport(platform)->is_queued ||
            (i && platform == work->slices[i - 1].host->platform))
            continue;
        struct sb_slurm_platform *shared =
            SB_ARENA_PUSH(arena, cluster->platforms, cluster->platform_count);
        *shared = (struct sb_slurm_platform){
            .platform = platform,
            .options = sb_srun_options_read(&platform->slurm_options, arena),
            .allocation = sb_slurm_allocation(platform, arena),
            .is_elsewhere = sb_slurm_is_elsewhere(platform),
            .limit_s = INFINITY};
        if (shared->allocation && !shared->is_elsewhere &&
            !sb_strings_contain(allocations, shared->allocation))
            sb_strings_add(allocations, shared->allocation, arena);
    }
}

void sb_slurm_cluster_release(struct sb_slurm_cluster *cluster)
{
    sb_slurm_status_release(&cluster->status);
    sb_arena_release(&cluster->arena);
    *cluster = (struct sb_slurm_cluster){0};
}
