#include "fleet/barriers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "archive/record.h"
#include "base/signals.h"
#include "core/clock.h"
#include "fleet/replies.h"

/* How far the search for the lowest stage of some hosts has got. Zero is its start. */
struct search {
    enum sb_joint_stage lowest;
    size_t passed; /* so many of the first hosts are beyond that */
};

struct sb_participant {
    const struct sb_slice *whole;
    const struct sb_slice *work; /* NULL if none is left */
    struct sb_connection *connection;
    struct progress *progress; /* NULL until it first posts */
    struct search *starts;     /* by turn; a roster's first host keeps them for all */
    size_t start_count;
};

/* What is known of a host at its latest joint case. */
struct progress {
    const struct sb_entry *entry;
    struct sb_rendezvous post, answer;
    double told_s, heard_s;        /* to start, and that it has; by our clock, or 0 */
    const struct sb_host *awaited; /* at SB_JOINT_KEPT */
};

static struct sb_participant *participant_of(const struct sb_barriers *barriers,
                                             const struct sb_host *host)
{
    return &barriers->participants[host - barriers->archive->manifest.hosts.items];
}

static int compare_turn(const void *turn, const void *entry)
{
    size_t wanted = *(const size_t *)turn, found = ((const struct sb_entry *)entry)->turn;
    return (wanted > found) - (wanted < found);
}

static const struct sb_entry *find_turn(const struct sb_slice *slice, size_t first, size_t turn)
{
    return slice && first < slice->count
               ? bsearch(&turn, slice->entries + first, slice->count - first,
                         sizeof *slice->entries, compare_turn)
               : NULL;
}

/* Whether it is still to give a record for that turn. */
static bool is_due(const struct sb_participant *host, size_t turn)
{
    return find_turn(host->work, host->connection ? host->connection->collector.taken : 0, turn);
}

/* NULL unless it is at that turn now. */
static struct progress *progress_at(const struct sb_participant *host, size_t turn)
{
    return host->progress && host->progress->entry->turn == turn && is_due(host, turn)
               ? host->progress
               : NULL;
}

/* Of the hosts that are due. None goes back a stage or becomes due again, so a search can go on
 * from where it stopped, and passes each host only once a stage. */
static enum sb_joint_stage find_lowest(const struct sb_barriers *barriers, struct search *search,
                                       const struct sb_host **hosts, size_t count, size_t turn)
{
    while (search->lowest < SB_JOINT_KEPT) {
        const struct sb_participant *host = participant_of(barriers, hosts[search->passed]);
        const struct progress *progress = progress_at(host, turn);
        if (progress ? progress->post.stage <= search->lowest : is_due(host, turn))
            break;
        if (++search->passed == count)
            *search = (struct search){search->lowest + 1, 0};
    }
    return search->lowest;
}

static bool is_waiting(const struct progress *progress)
{
    const struct sb_rendezvous *post = &progress->post, *answer = &progress->answer;
    if (*answer->reason && (post->stage < SB_JOINT_ENDED || answer->status == SB_FAIL_GROUP))
        return false;
    if (post->stage == SB_JOINT_STARTED) /* then only if it has no command, which took no time */
        return post->seconds == 0 && !answer->first_has_ended;
    return answer->stage < post->stage;
}

static void send_answer(const struct sb_participant *host)
{
    sb_reply_at_barrier(host->connection, &host->progress->answer, is_waiting(host->progress));
}

/* Returns whether that is news. The first reason stays, unless a partner turns out to be lost. */
static bool end_try(struct sb_rendezvous *answer, const struct sb_rendezvous *ending)
{
    if (!*ending->reason ||
        (*answer->reason && (answer->status == SB_FAIL_GROUP || ending->status != SB_FAIL_GROUP)))
        return false;
    answer->status = ending->status;
    memcpy(answer->reason, ending->reason, sizeof answer->reason);
    memcpy(answer->culprit, ending->culprit, sizeof answer->culprit);
    return true;
}

static struct sb_rendezvous make_ending(enum sb_status status, const char *culprit,
                                        const char *reason)
{
    struct sb_rendezvous ending = {.status = status};
    snprintf(ending.culprit, sizeof ending.culprit, "%s", culprit);
    sb_rendezvous_set_reason(&ending, reason);
    return ending;
}

/* What a partner's record means for those who are still at the case. */
static struct sb_rendezvous read_ending(const struct sb_barriers *barriers,
                                        const struct sb_host *host, bool is_first, size_t turn)
{
    struct sb_record record;
    const struct sb_entry *entry = find_turn(participant_of(barriers, host)->whole, 0, turn);
    bool is_read = sb_record_read(&record, barriers->archive, entry, &(struct sb_error){0});
    enum sb_status own = is_read ? record.status : SB_FAIL_TRANSPORT;
    enum sb_status status = sb_statuses[own].resumed                   ? SB_FAIL_GROUP
                            : is_first && sb_statuses[own].has_metrics ? SB_RECORDED
                                                                       : SB_SKIP_PRECONDITION;
    const char *culprit = sb_json_get_string(sb_json_get(record.root, "settled_by"), "host");
    const char *reason = is_read && record.reason ? record.reason : "";
    if (!culprit || status == SB_RECORDED)
        reason = sb_arena_printf(&record.arena, "%s, of its group, %s %s%s%s", host->name,
                                 status == SB_RECORDED ? "has run it already, as" : "ended as",
                                 sb_statuses[own].name, *reason ? ": " : "", reason);
    struct sb_rendezvous ending = make_ending(status, culprit ? culprit : host->name, reason);
    sb_record_release(&record);
    return ending;
}

/* How a group stands. */
struct standing {
    enum sb_joint_stage lowest;  /* of those who are due */
    struct sb_rendezvous ending; /* by the first record, if there is one */
    const struct progress *failed[2], *port_holder, *first;
    bool has_arrivals, keys_differ;
};

static struct standing survey(const struct sb_barriers *barriers, const struct sb_group *group,
                              size_t turn)
{
    struct standing standing = {
        .lowest = find_lowest(barriers, &(struct search){0}, group->hosts, group->count, turn)};
    const struct progress *last = NULL;
    size_t gone = group->count;
    for (size_t i = 0; i < group->count; i++) {
        const struct sb_participant *host = participant_of(barriers, group->hosts[i]);
        const struct progress *progress = progress_at(host, turn);
        if (!is_due(host, turn))
            gone = i < gone ? i : gone;
        if (!progress)
            continue;
        standing.keys_differ |= last && strcmp(last->answer.key, progress->answer.key) != 0;
        if (*progress->post.reason && !standing.failed[1])
            standing.failed[standing.failed[0] != NULL] = progress;
        standing.port_holder = i == group->port_rank ? progress : standing.port_holder;
        standing.first = i ? standing.first : progress;
        last = progress;
    }
    standing.has_arrivals = last;
    if (last && gone < group->count)
        standing.ending = read_ending(barriers, group->hosts[gone], gone == 0, turn);
    else if (standing.keys_differ)
        standing.ending =
            make_ending(SB_FAIL_GROUP, "", "the hosts of its group were in different tries");
    return standing;
}

/* A host hears of another's failure, and not of its own. */
static bool tell_failure(struct progress *progress, const struct standing *standing,
                         struct sb_arena *arena)
{
    const struct progress *failed = standing->failed[standing->failed[0] == progress];
    if (!failed || *progress->answer.reason)
        return false;
    const char *name = failed->entry->host->name;
    struct sb_rendezvous ending = make_ending(
        SB_SKIP_PRECONDITION, name,
        sb_arena_printf(arena, "%s, of its group, ended as %s", name, failed->post.reason));
    return end_try(&progress->answer, &ending);
}

/* Returns whether there is news for it. */
static bool advance(struct progress *progress, const struct standing *standing, const char *key,
                    struct sb_arena *arena)
{
    struct sb_rendezvous *answer = &progress->answer;
    enum sb_joint_stage stage = progress->post.stage;
    if (answer->stage >= SB_JOINT_ENDED)
        return false;
    bool is_news = end_try(answer, &standing->ending);
    is_news |= tell_failure(progress, standing, arena);
    bool passes = standing->lowest >= stage && stage != SB_JOINT_READY &&
                  stage != SB_JOINT_STARTED &&
                  (stage == SB_JOINT_ENDED ? answer->status != SB_FAIL_GROUP : !*answer->reason);
    if (standing->first && standing->first->post.stage >= SB_JOINT_ENDED &&
        !answer->first_has_ended)
        is_news = answer->first_has_ended = true;
    if (!passes || answer->stage >= stage)
        return is_news;
    answer->stage = stage;
    if (stage == SB_JOINT_GATHERED && standing->port_holder) {
        answer->port = standing->port_holder->post.port;
        memcpy(answer->key, key, sizeof answer->key);
    }
    return true;
}

static const struct sb_host *find_or_first(const struct sb_group *group, const char *name)
{
    for (size_t i = 1; i < group->count; i++)
        if (strcmp(group->hosts[i]->name, name) == 0)
            return group->hosts[i];
    return group->hosts[0];
}

/* As `advance`, at SB_JOINT_KEPT. A resume must run both hosts again, or neither. */
static bool let_finish(const struct sb_barriers *barriers, const struct sb_group *group,
                       struct progress *progress)
{
    const size_t turn = progress->entry->turn;
    if (!is_waiting(progress))
        return false;
    if (!progress->awaited)
        progress->awaited = find_or_first(group, progress->post.culprit);
    if (progress->awaited != progress->entry->host) {
        if (is_due(participant_of(barriers, progress->awaited), turn))
            return false;
        struct sb_rendezvous ending = read_ending(barriers, progress->awaited, false, turn);
        if (ending.status == SB_FAIL_GROUP)
            return end_try(&progress->answer, &ending);
    }
    progress->answer.stage = SB_JOINT_KEPT;
    return true;
}

/* So few bytes always come, once the kernel's pool is ready. */
static void make_key(struct sb_rendezvous *holder)
{
    unsigned long long words[2];
    while (getrandom(words, sizeof words, 0) < 0 && errno == EINTR)
        continue;
    snprintf(holder->key, sizeof holder->key, "%016llx%016llx", words[0], words[1]);
}

static void review_group(const struct sb_barriers *barriers, const struct sb_entry *entry)
{
    struct sb_arena arena = {0};
    struct sb_group group = sb_entry_group(entry, &arena);
    struct standing standing = survey(barriers, &group, entry->turn);
    struct sb_rendezvous fresh = {0};
    if (standing.lowest == SB_JOINT_GATHERED)
        make_key(&fresh);
    for (size_t i = 0; standing.has_arrivals && i < group.count; i++) {
        const struct sb_participant *host = participant_of(barriers, group.hosts[i]);
        struct progress *progress = progress_at(host, entry->turn);
        if (progress && (progress->post.stage == SB_JOINT_KEPT
                             ? let_finish(barriers, &group, progress)
                             : advance(progress, &standing, fresh.key, &arena)))
            send_answer(host);
    }
    sb_arena_release(&arena);
}

/* From the earliest that any can have started to the latest, so it errs by up to a round trip. */
static void tell_spread(const struct sb_barriers *barriers, const struct sb_entry *entry)
{
    const struct sb_roster *roster = entry->roster;
    double first_s = INFINITY, last_s = -INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < roster->count; i++) {
        const struct progress *progress = participant_of(barriers, roster->hosts[i])->progress;
        if (progress && progress->entry->turn == entry->turn && progress->heard_s > 0) {
            first_s = fmin(first_s, progress->told_s + progress->post.seconds);
            last_s = fmax(last_s, progress->heard_s);
            count++;
        }
    }
    for (size_t i = 0; i < roster->count; i++) {
        const struct sb_participant *host = participant_of(barriers, roster->hosts[i]);
        struct progress *progress = progress_at(host, entry->turn);
        if (progress && progress->heard_s > 0 && !progress->answer.starters) {
            progress->answer.starters = count;
            progress->answer.seconds = last_s - first_s;
            send_answer(host);
        }
    }
}

/* There is news only when the lowest stage rises. A host that is out is not waited for, and costs
 * the others nothing. */
static void review_start(struct sb_barriers *barriers, const struct sb_entry *entry)
{
    const struct sb_roster *roster = entry->roster;
    struct sb_participant *first = participant_of(barriers, roster->hosts[0]);
    while (first->start_count <= entry->turn)
        (void)SB_ARENA_PUSH(&barriers->arena, first->starts, first->start_count);
    struct search *search = &first->starts[entry->turn];
    enum sb_joint_stage before = search->lowest;
    enum sb_joint_stage lowest =
        find_lowest(barriers, search, roster->hosts, roster->count, entry->turn);
    if (lowest == before)
        return;
    if (lowest >= SB_JOINT_STARTED)
        tell_spread(barriers, entry);
    bool is_ours =
        lowest == SB_JOINT_READY || (lowest == SB_JOINT_GATHERED && !entry->variant->round);
    for (size_t i = 0; is_ours && i < roster->count; i++) {
        const struct sb_participant *host = participant_of(barriers, roster->hosts[i]);
        struct progress *progress = progress_at(host, entry->turn);
        if (!progress || progress->post.stage > lowest || *progress->answer.reason)
            continue;
        progress->answer.stage = lowest;
        progress->told_s = lowest == SB_JOINT_READY ? sb_clock_now_s() : 0;
        send_answer(host);
    }
}

/* Hosts that are being stopped must not take each other for lost. */
static void review(struct sb_barriers *barriers, const struct sb_entry *entry)
{
    if (!sb_entry_is_joint(entry) || sb_signals_stop_request())
        return;
    if (entry->variant->round)
        review_group(barriers, entry);
    if (entry->variant->definition->together)
        review_start(barriers, entry);
}

void sb_barriers_take_post(struct sb_barriers *barriers, struct sb_connection *connection,
                           const char *text)
{
    const struct sb_entry *entry = sb_collector_next(&connection->collector);
    struct sb_rendezvous post = sb_rendezvous_read(text);
    if (!entry || entry->ordinal != post.ordinal)
        return;
    struct sb_participant *host = participant_of(barriers, entry->host);
    struct progress *progress = host->progress =
        host->progress ? host->progress : sb_arena_alloc(&barriers->arena, 1, sizeof *progress);
    if (progress->entry != entry) {
        /* It may have gathered under the controller before a resume. */
        *progress = (struct progress){entry, .answer.ordinal = entry->ordinal};
        memcpy(progress->answer.key, post.key, sizeof post.key);
    }
    bool is_news = post.stage > progress->post.stage;
    if (is_news && post.stage == SB_JOINT_STARTED && progress->told_s > 0)
        progress->heard_s = sb_clock_now_s();
    if (is_news) {
        progress->post = post;
        review(barriers, entry);
    }
    send_answer(host);
}

void sb_barriers_note_record(struct sb_barriers *barriers, const struct sb_entry *entry)
{
    review(barriers, entry);
}

void sb_barriers_admit(struct sb_barriers *barriers, struct sb_connection *connection)
{
    participant_of(barriers, connection->collector.work->host)->connection = connection;
}

void sb_barriers_dismiss(struct sb_barriers *barriers, const struct sb_connection *connection)
{
    const struct sb_slice *work = connection->collector.work;
    struct sb_participant *host = participant_of(barriers, work->host);
    host->work = NULL;
    host->connection = NULL;
    for (size_t i = connection->collector.taken; i < work->count; i++)
        review(barriers, &work->entries[i]);
}

void sb_barriers_call_off(struct sb_barriers *barriers, const struct sb_connection *connection)
{
    const struct sb_participant *host = participant_of(barriers, connection->collector.work->host);
    struct sb_rendezvous ending = make_ending(
        SB_FAIL_GROUP, "", "the other hosts could not be started while this one was at work");
    if (end_try(&host->progress->answer, &ending))
        send_answer(host);
}

bool sb_barriers_check_jobs(const struct sb_plan *work, size_t jobs, struct sb_error *error)
{
    for (size_t i = 0; jobs && i < work->slice_count; i++) {
        const struct sb_entry *entry = sb_slice_first_joint(&work->slices[i]);
        if (entry && jobs < entry->roster->count)
            return SB_FAIL(
                error, SB_ERROR_INPUT,
                "--jobs %zu is too few: the case '%s' needs all %zu hosts of '%s' at once", jobs,
                entry->variant->case_id, entry->roster->count, entry->host->platform->name);
    }
    return true;
}

void sb_barriers_init(struct sb_barriers *barriers, const struct sb_archive *archive,
                      const struct sb_plan *work)
{
    *barriers = (struct sb_barriers){.archive = archive};
    barriers->participants = sb_arena_alloc(&barriers->arena, archive->manifest.hosts.count,
                                            sizeof *barriers->participants);
    for (size_t i = 0; i < archive->plan.slice_count; i++)
        participant_of(barriers, archive->plan.slices[i].host)->whole = &archive->plan.slices[i];
    for (size_t i = 0; i < work->slice_count; i++)
        participant_of(barriers, work->slices[i].host)->work = &work->slices[i];
}

void sb_barriers_release(struct sb_barriers *barriers)
{
    sb_arena_release(&barriers->arena);
}
