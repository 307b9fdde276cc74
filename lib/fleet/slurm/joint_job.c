#include "fleet/slurm/joint_job.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/units.h"
#include "fleet/route.h"

#define LEAST_QUEUE_S 5.0
#define PARTING_S 30.0
#define HOLD "echo \"$SLURM_JOB_ID\"; exec cat"

enum phase {
    UNWANTED,
    PREPARING,
    QUEUED,
    HELD,
    REFUSED,
};

struct sb_joint_job {
    const struct sb_slice *slices;
    size_t count, hosts_left;
    struct sb_host any_node; /* stands for all in the ticket */
    struct sb_slurm_ticket ticket;
    enum phase phase;
    struct sb_strings nodes;
    const char **closures; /* by slice: why that node was left out */
    const char *refusal;
    struct sb_link link;
    struct sb_slurm_id id;
    struct sb_text said;
    unsigned answers;        /* of Slurm's status, that were looked at */
    double called_s, ends_s; /* that is when salloc must have ended, once it was told to; else 0 */
};

/* How many hosts from `first` on share a job. */
static size_t count_hosts(const struct sb_plan *plan, const struct sb_slice *first)
{
    const struct sb_slice *end = first;
    bool is_needed = false;
    for (; end != plan->slices + plan->slice_count && end->host->platform == first->host->platform;
         end++)
        is_needed = is_needed || sb_route_needs_joint_job(end);
    return is_needed ? (size_t)(end - first) : 0;
}

static double longest_time_s(const struct sb_slice *slices, size_t count)
{
    double time_s = 0;
    for (size_t i = 0; i < count; i++)
        time_s = fmax(time_s, sb_route_slurm_request(&slices[i]).time_s);
    return time_s;
}

static struct sb_strings make_command(const struct sb_host *first, const struct sb_strings *nodes,
                                      const char *tag, const struct sb_slurm_request *request,
                                      struct sb_arena *arena)
{
    struct sb_strings words = {0};
    sb_slurm_add_salloc(&words, first, nodes, tag, request, arena);
    return sb_strings_join(&words, (const char *[]){"/bin/sh", "-c", HOLD, NULL}, arena);
}

struct sb_strings sb_joint_job_plan(const struct sb_plan *plan, const struct sb_slice *first,
                                    const char *tag, struct sb_arena *arena)
{
    struct sb_strings nodes = {0};
    for (size_t i = 0, count = count_hosts(plan, first); i < count; i++)
        sb_strings_add(&nodes, first[i].host->address, arena);
    struct sb_slurm_request request = {.time_s = longest_time_s(first, nodes.count)};
    return nodes.count ? make_command(first->host, &nodes, tag, &request, arena) : nodes;
}

static void note(struct sb_joint_jobs *jobs, const struct sb_joint_job *job, const char *text)
{
    if (text)
        jobs->observer->on_note(
            jobs->observer->context, &job->any_node,
            sb_masks_hide(&jobs->archive->manifest.secrets.masks, text, &jobs->arena));
}

/* The end of its input gives a job back, and the signal takes one out of the queue. An salloc
 * that gets the signal as its command ends may spin instead of ending. */
static void let_go(struct sb_joint_job *job, double now_s)
{
    if (!job->link.pid || job->ends_s > 0)
        return;
    sb_link_hang_up(&job->link);
    sb_link_flush(&job->link);
    if (job->phase != HELD)
        kill(job->link.pid, SIGTERM);
    job->ends_s = now_s + PARTING_S;
}

static void refuse(struct sb_joint_jobs *jobs, struct sb_joint_job *job, const char *why)
{
    job->refusal = sb_arena_printf(&jobs->arena, "the %zu nodes of '%s' got no job together: %s",
                                   job->nodes.count, job->any_node.name, why);
    if (job->ticket.noted)
        job->refusal = sb_arena_printf(&jobs->arena, "%s; Slurm's reason is: %s", job->refusal,
                                       sb_excerpt(job->ticket.noted).text);
    job->phase = REFUSED;
}

/* Leaves out the nodes that Slurm has closed, and returns whether any is new among them. A node
 * with fewer GPUs must not keep the job from starting; the others' steps still get all of theirs.
 */
static bool choose_nodes(struct sb_joint_jobs *jobs, struct sb_joint_job *job)
{
    struct sb_slurm_ticket *ticket = &job->ticket;
    size_t before = job->nodes.count;
    long fewest = -1;
    job->nodes.count = 0;
    for (size_t i = 0; i < job->count; i++) {
        const char *node = job->slices[i].host->address;
        if (job->closures[i] || (job->closures[i] = sb_slurm_find_closure(ticket, node)))
            continue;
        struct sb_slurm_rows rows =
            sb_slurm_status_find(&ticket->cluster->status, SB_SLURM_NODE, node);
        long gpus = rows.count ? sb_slurm_gres_count(rows.items->node.gres, "gpu") : -1;
        fewest = fewest < 0 || (gpus >= 0 && gpus < fewest) ? gpus : fewest;
        sb_strings_add(&job->nodes, node, &jobs->arena);
    }
    if (job->phase == PREPARING && job->any_node.platform->backend != SB_PLATFORM_CPU)
        ticket->request.devices.gres =
            fewest > 0 ? sb_arena_printf(&jobs->arena, "gpu:%ld", fewest) : NULL;
    return job->nodes.count != before;
}

static void submit(struct sb_joint_jobs *jobs, struct sb_joint_job *job, double now_s)
{
    struct sb_arena *arena = &jobs->arena;
    struct sb_error error;
    struct sb_slurm_advice advice = sb_slurm_prepare(&job->ticket);
    if (advice.what == SB_SLURM_WAIT)
        return;
    choose_nodes(jobs, job);
    if (advice.what == SB_SLURM_GIVE_UP || !job->nodes.count) {
        refuse(jobs, job, advice.text ? advice.text : "none is open");
        return;
    }
    note(jobs, job, advice.text);
    struct sb_strings words = make_command(job->slices->host, &job->nodes,
                                           sb_route_tag(jobs->archive, &job->any_node, arena),
                                           &job->ticket.request, arena);
    for (size_t i = 0; i < words.count; i++)
        words.items[i] = sb_secrets_reveal(&jobs->archive->manifest.secrets, words.items[i], arena);
    sb_link_release(&job->link);
    sb_text_truncate(&job->said, 0);
    job->id = (struct sb_slurm_id){0};
    job->ticket.noted = NULL;
    job->called_s = now_s;
    job->ends_s = 0;
    job->phase = QUEUED;
    if (!sb_link_start(&job->link,
                       &(struct sb_link_child){words.items, .env = sb_slurm_environment(arena)},
                       &error))
        refuse(jobs, job, error.message);
}

static void watch(struct sb_joint_jobs *jobs, struct sb_joint_job *job, double now_s)
{
    double patience_s = job->any_node.platform->queue_timeout_s;
    const char *errors = sb_text_string(&job->link.error_tail);
    unsigned answers = job->ticket.cluster->status.answers;
    struct sb_slurm_advice advice = {SB_SLURM_GIVE_UP, NULL};
    sb_slurm_id_from_srun(&job->id, errors);
    if (!job->link.pid) {
        sb_slurm_hear_refusal(&job->ticket, errors, now_s);
        struct sb_text words = {0};
        sb_text_puts(&words, "salloc failed");
        sb_link_add_last_words(&job->link, &words);
        advice.text = sb_text_finish(&words, &jobs->arena);
    } else if (now_s - job->called_s > fmax(patience_s, LEAST_QUEUE_S)) {
        advice.text =
            sb_arena_printf(&jobs->arena, "they were not all free within the queue_timeout of %s",
                            sb_format_duration(patience_s).text);
    } else {
        advice = sb_slurm_watch(&job->ticket, &job->id, errors, job->called_s, now_s);
    }
    if (job->ticket.too_long || (answers != job->answers && choose_nodes(jobs, job)))
        job->phase = PREPARING;
    else if (advice.what == SB_SLURM_GIVE_UP)
        refuse(jobs, job, advice.text);
    else
        note(jobs, job, advice.text);
    job->answers = answers;
}

static void step(struct sb_joint_jobs *jobs, struct sb_joint_job *job, double now_s)
{
    char chunk[64];
    if (job->link.pid) {
        sb_link_has_ended(&job->link);
        sb_text_add(&job->said, chunk, sb_link_read(&job->link, chunk, sizeof chunk));
        sb_link_flush(&job->link);
    }
    if (job->phase == QUEUED && strchr(sb_text_string(&job->said), '\n')) {
        sb_text_truncate(&job->said, strcspn(job->said.data, "\n"));
        job->phase = HELD;
    }
    if (job->phase == QUEUED && job->hosts_left)
        watch(jobs, job, now_s);
    if (!job->hosts_left || job->phase == PREPARING || job->phase == REFUSED)
        let_go(job, now_s);
    if (job->link.pid && job->ends_s > 0 && now_s > job->ends_s)
        sb_link_release(&job->link);
    if (job->phase == PREPARING && job->hosts_left && !job->link.pid)
        submit(jobs, job, now_s);
}

bool sb_joint_jobs_step(struct sb_joint_jobs *jobs, double now_s)
{
    bool is_any_running = false;
    for (size_t i = 0; i < jobs->count; i++) {
        step(jobs, &jobs->items[i], now_s);
        is_any_running |= jobs->items[i].link.pid != 0;
    }
    return is_any_running;
}

static struct sb_joint_job *find(const struct sb_joint_jobs *jobs, const struct sb_host *host)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->items[i].any_node.platform == host->platform)
            return &jobs->items[i];
    return NULL;
}

struct sb_slurm_advice sb_joint_jobs_admit(struct sb_joint_jobs *jobs,
                                           struct sb_slurm_ticket *ticket, double now_s)
{
    struct sb_joint_job *job = find(jobs, ticket->host);
    if (!job)
        return (struct sb_slurm_advice){SB_SLURM_SUBMIT, NULL};
    if (job->phase == UNWANTED) {
        job->phase = PREPARING;
        job->ticket.status_from_s = ticket->status_from_s;
    }
    size_t own = 0;
    while (job->slices[own].host != ticket->host)
        own++;
    if (job->closures[own] || job->phase == REFUSED)
        return (struct sb_slurm_advice){SB_SLURM_GIVE_UP,
                                        job->closures[own] ? job->closures[own] : job->refusal};
    if (job->phase != HELD)
        return (struct sb_slurm_advice){SB_SLURM_WAIT, NULL};
    sb_slurm_use_job(ticket, job->said.data, now_s);
    return (struct sb_slurm_advice){SB_SLURM_SUBMIT, NULL};
}

void sb_joint_jobs_dismiss(struct sb_joint_jobs *jobs, const struct sb_host *host)
{
    struct sb_joint_job *job = find(jobs, host);
    if (job)
        job->hosts_left--;
}

void sb_joint_jobs_init(struct sb_joint_jobs *jobs, struct sb_slurm_cluster *cluster,
                        const struct sb_plan *work)
{
    struct sb_arena *arena = &jobs->arena;
    for (size_t i = 0; i < work->slice_count; i++) {
        const struct sb_slice *first = &work->slices[i];
        const struct sb_platform *platform = first->host->platform;
        size_t count = i && first[-1].host->platform == platform ? 0 : count_hosts(work, first);
        if (count)
            *SB_ARENA_PUSH(arena, jobs->items, jobs->count) = (struct sb_joint_job){
                first,
                count,
                count,
                {platform->name, NULL, platform},
                .closures = sb_arena_alloc(arena, count, sizeof(const char *))};
    }
    for (struct sb_joint_job *job = jobs->items; jobs->count && job != jobs->items + jobs->count;
         job++) {
        sb_slurm_ticket_init(&job->ticket, cluster, job->slices, 0, arena);
        job->ticket.host = &job->any_node;
        job->ticket.request.time_s = longest_time_s(job->slices, job->count);
    }
}

/* After an error: salloc gives its job back, if it is given a moment. */
void sb_joint_jobs_release(struct sb_joint_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        let_go(&jobs->items[i], 0);
        jobs->items[i].link.pid = 0;
        sb_link_release(&jobs->items[i].link);
        sb_text_release(&jobs->items[i].said);
    }
    sb_arena_release(&jobs->arena);
}
