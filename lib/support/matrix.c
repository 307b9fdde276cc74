#include "support/matrix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/summary.h"

struct grader {
    struct sb_support *support;
    struct sb_support_result **sorted; /* by host, case and time */
};

/* What the results that count show of one case on one host. */
struct standing {
    const struct sb_host *host;
    enum sb_grade grade;
    const struct sb_support_result *decisive; /* or NULL */
    const struct sb_support_result *cleared;  /* a failure that a later run has answered */
    const struct sb_support_result *unrun;    /* the newest, if it is no pass and no failure */
};

static int compare_names(const struct sb_support_result *result, const char *host, const char *id)
{
    int order = strcmp(result->host->name, host);
    return order ? order : strcmp(result->listed->id, id);
}

static int compare_results(const void *left, const void *right)
{
    const struct sb_support_result *a = *(void *const *)left, *b = *(void *const *)right;
    int order = compare_names(a, b->host->name, b->listed->id);
    return order ? order : (a > b) - (a < b);
}

static void gather_results(struct grader *grader)
{
    struct sb_support *support = grader->support;
    for (size_t i = 0; i < support->list->count; i++) {
        const struct sb_listed_archive *archive = &support->list->archives[i];
        for (size_t j = 0; j < archive->host_count; j++)
            for (size_t k = 0; k < archive->hosts[j].case_count; k++)
                *SB_ARENA_PUSH(&support->arena, support->results, support->result_count) =
                    (struct sb_support_result){archive, &archive->hosts[j],
                                               &archive->hosts[j].cases[k], "not in the manifest"};
    }
    grader->sorted = sb_arena_alloc(&support->arena, support->result_count + 1, sizeof(void *));
    for (size_t i = 0; i < support->result_count; i++)
        grader->sorted[i] = &support->results[i];
    qsort((void *)grader->sorted, support->result_count, sizeof(void *), compare_results);
}

static size_t find_first(const struct grader *grader, const char *host, const char *id)
{
    size_t low = 0, high = grader->support->result_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_names(grader->sorted[middle], host, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What follows the commit in the name of simbench's build: "" or "-dirty". NULL for another. */
static const char *build_suffix(const struct sb_support_list *list,
                                const struct sb_support_result *result)
{
    const char *built = result->archive->simbench_commit;
    if (!list->pins_simbench)
        return "";
    return built && sb_string_starts_with(built, list->commit) ? built + strlen(list->commit)
                                                               : NULL;
}

static const char *why_historical(const struct sb_support_list *list,
                                  const struct sb_support_result *result, const char *digest)
{
    if (result->archive->archive_version != SB_ARCHIVE_VERSION)
        return "another version of the archive format";
    if (!list->commit)
        return "no commit to grade is named";
    if (!result->host->commit)
        return "its commit is unknown";
    if (strcmp(result->host->commit, list->commit) != 0)
        return "another commit";
    if (!build_suffix(list, result))
        return "simbench was not built from the commit";
    if (strcmp(result->listed->definition_sha256, digest) != 0)
        return "the case or its platform has changed since";
    return NULL;
}

static bool is_clean(const struct sb_support_list *list, const struct sb_support_result *result)
{
    const char *suffix = build_suffix(list, result);
    return result->host->clean && suffix && !*suffix;
}

/* Why a recorded case is only tested, or NULL. */
static const char *shortfall(const struct sb_support_list *list,
                             const struct sb_support_result *result)
{
    if (!is_clean(list, result))
        return "not from a clean checkout";
    if (!result->listed->metrics)
        return "no metrics";
    return sb_support_is_phase(result->listed->scope) ? "phase timings only" : NULL;
}

/* Fewer repetitions may be luck. Of the passes with enough, the first has started last. */
static bool is_cleared(const struct sb_support_result *failure,
                       const struct sb_support_result *passes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (passes[i].listed->repetitions >= failure->listed->repetitions)
            return strcmp(passes[i].archive->started_at, failure->archive->finished_at) > 0;
    return false;
}

/* From the newest back. Each of `passes` has more repetitions than those before it, and is clean,
 * since an edit that is not committed may be the cure. */
static void weigh(struct sb_support *support, struct sb_support_result *const *results,
                  size_t count, struct standing *standing)
{
    const struct sb_support_list *list = support->list;
    struct sb_support_result *passes = NULL;
    size_t passed = 0;
    while (count-- && standing->grade != SB_GRADE_FAILING) {
        const struct sb_support_result *result = results[count];
        enum sb_grade grade = SB_GRADE_FAILING;
        if (result->historical)
            continue;
        if (result->listed->status == SB_RECORDED) {
            grade = shortfall(list, result) ? SB_GRADE_TESTED : SB_GRADE_BENCHMARKED;
            if (is_clean(list, result) &&
                (!passed || result->listed->repetitions > passes[passed - 1].listed->repetitions))
                *SB_ARENA_PUSH(&support->arena, passes, passed) = *result;
            if (grade <= standing->grade)
                continue;
        } else if (!sb_support_is_failure(result->listed->status)) {
            if (!standing->decisive && !standing->unrun)
                standing->unrun = result;
            continue;
        } else if (is_cleared(result, passes, passed)) {
            standing->cleared = standing->cleared ? standing->cleared : result;
            continue;
        }
        standing->grade = grade;
        standing->decisive = result;
    }
}

static struct standing judge_host(const struct grader *grader, const struct sb_host *host,
                                  const char *id, const char *digest)
{
    const struct sb_support *support = grader->support;
    struct standing standing = {.host = host, .grade = SB_GRADE_CONFIGURED};
    size_t first = find_first(grader, host->name, id), end = first;
    for (; end < support->result_count && !compare_names(grader->sorted[end], host->name, id);
         end++)
        grader->sorted[end]->historical =
            why_historical(support->list, grader->sorted[end], digest);
    weigh(grader->support, grader->sorted + first, end - first, &standing);
    return standing;
}

static void add_remark(struct sb_text *text, const char *when,
                       const struct sb_support_result *result)
{
    if (!result)
        return;
    sb_text_separate(text, "; ");
    sb_text_printf(text, "%s%s in run %s", when, result->listed->status_name,
                   result->archive->run_id);
}

static void explain(const struct sb_support_list *list, const struct standing *standing,
                    struct sb_text *text)
{
    const struct sb_support_result *decisive = standing->decisive;
    add_remark(text, "", decisive);
    if (decisive && decisive->listed->repetitions > 1)
        sb_text_printf(text, ", of %" PRId64 " repetitions", decisive->listed->repetitions);
    if (decisive && (standing->grade == SB_GRADE_TESTED || !is_clean(list, decisive)))
        sb_text_printf(text, ", %s", shortfall(list, decisive));
    add_remark(text, decisive ? "later " : "", standing->unrun);
    add_remark(text, "cleared: ", standing->cleared);
}

/* Among hosts of one grade, the one with most to tell. In a group, only the first has a scope. */
static int rank(const struct standing *standing)
{
    return (int)standing->grade * 8 - (standing->cleared ? 4 : 0) - (standing->unrun ? 2 : 0) -
           (standing->decisive && standing->decisive->listed->scope ? 1 : 0);
}

/* The lowest of the case's rounds, of which `entry` has the first. One that the host sits out
 * counts only if it has run it all the same, among fewer hosts. */
static struct standing judge_rounds(const struct grader *grader, struct sb_entry entry,
                                    const char *digest)
{
    const struct sb_platform *platform = entry.host->platform;
    struct standing lowest = {.host = entry.host, .grade = SB_GRADE_COUNT};
    do {
        struct standing standing = judge_host(grader, entry.host, entry.variant->id, digest);
        if ((standing.decisive || sb_entry_takes_part(&entry)) && rank(&standing) < rank(&lowest))
            lowest = standing;
    } while (++entry.variant != platform->variants + platform->variant_count &&
             entry.variant->round > 1);
    return lowest;
}

static void grade_ready(const struct grader *grader, const struct sb_roster *roster,
                        const struct sb_variant *variant, const char *digest,
                        struct sb_support_cell *cell)
{
    struct sb_text text = {0};
    size_t tally[SB_GRADE_COUNT + 1] = {0}, count = roster->count;
    struct standing lowest = {.host = *roster->hosts, .grade = SB_GRADE_COUNT};
    for (size_t i = 0; i < count; i++) {
        struct sb_entry entry = {roster->hosts[i], variant, .roster = roster, .seat = i};
        struct standing standing = judge_rounds(grader, entry, digest);
        tally[standing.grade]++;
        if (rank(&standing) < rank(&lowest))
            lowest = standing;
    }
    explain(grader->support->list, &lowest, &text);
    cell->grade = lowest.grade;
    cell->grounds = sb_text_finish(&text, &grader->support->arena);
    if (lowest.decisive && lowest.grade == SB_GRADE_BENCHMARKED)
        cell->scope = lowest.decisive->listed->scope;
    if (count > 1 && (*cell->grounds || tally[lowest.grade] < count))
        cell->grounds = sb_arena_printf(
            &grader->support->arena, "on %zu of %zu hosts, as on %s: %s", tally[lowest.grade],
            count, lowest.host->name, *cell->grounds ? cell->grounds : "no evidence");
}

static bool grade_variant(const struct grader *grader, const struct sb_roster *roster,
                          const struct sb_variant *variant, struct sb_error *error)
{
    static const struct sb_places nowhere = {"/repo",    "/build",    "/work",
                                             "/scratch", "/simbench", .port = 0};
    struct sb_support *support = grader->support;
    const struct sb_host *host = *roster->hosts;
    struct sb_sha256 digest;
    if (!sb_support_definition_digest(host->platform, variant, &digest, error))
        return false;
    struct sb_support_cell *cell =
        SB_ARENA_PUSH(&support->arena, support->cells, support->cell_count);
    *cell = (struct sb_support_cell){.platform = host->platform, .id = variant->case_id};
    /* Also of a case that is not ready, whose results must be told from history all the same. */
    grade_ready(grader, roster, variant, digest.hex, cell);

    struct sb_arena arena = {0};
    struct sb_resolved resolved;
    struct sb_entry entry = {host, variant, 1, .repetition = 1, .roster = roster};
    if (!sb_entry_lacks_hosts(&entry))
        entry.roster = NULL; /* since that host may sit the round out */
    sb_entry_resolve(&entry, &nowhere, &resolved, &arena, NULL);
    if (resolved.state != SB_STATE_READY) {
        cell->grade =
            resolved.state == SB_STATE_UNSUPPORTED ? SB_GRADE_UNSUPPORTED : SB_GRADE_EXTERNAL_SETUP;
        cell->grounds = sb_arena_strdup(&support->arena, resolved.reason);
        cell->scope = NULL;
    }
    sb_arena_release(&arena);
    return true;
}

bool sb_support_grade(struct sb_support *support, const struct sb_manifest *manifest,
                      const struct sb_support_list *list, struct sb_error *error)
{
    const struct sb_host *hosts = manifest->hosts.items;
    struct grader grader = {.support = support};
    *support = (struct sb_support){.manifest = manifest, .list = list};
    gather_results(&grader);
    for (size_t first = 0, end = 0; first < manifest->hosts.count; first = end) {
        const struct sb_platform *platform = hosts[first].platform;
        while (end < manifest->hosts.count && hosts[end].platform == platform)
            end++;
        struct sb_roster roster = {sb_arena_alloc(&support->arena, end - first, sizeof(void *)),
                                   end - first};
        for (size_t i = 0; i < roster.count; i++)
            roster.hosts[i] = &hosts[first + i];
        for (size_t i = 0; i < platform->variant_count; i++)
            if (platform->variants[i].round <= 1 &&
                !grade_variant(&grader, &roster, &platform->variants[i], error))
                return false;
    }
    return true;
}

void sb_support_release(struct sb_support *support)
{
    sb_arena_release(&support->arena);
    *support = (struct sb_support){0};
}
