/* Finds the partner in B of each host, case and figure of A. */
#include "compare/comparison.h"

#include <math.h>

#include "compare/comparison_terms.h"
#include "compare/comparison_verdict.h"

struct matching {
    struct sb_comparison *comparison;
    struct sb_change_log log;
    struct sb_match *matches;
    size_t count;
    bool measured_twice, has_single_timings;
    struct sb_arena arena;
};

/* A case of A, and what B has of it. */
struct pair {
    const struct sb_case_evidence *a, *b; /* `b` may be NULL */
    struct sb_case_terms terms[2];        /* if both have figures */
    struct sb_match common;               /* what its rows share */
};

static size_t count_measured(const struct sb_case_evidence *result)
{
    return sb_case_count_status(result, SB_RECORDED) +
           sb_case_count_status(result, SB_FAIL_THRESHOLD);
}

static const char *tell_setback(const struct sb_case_evidence *result, const char *side,
                                struct sb_arena *arena)
{
    const struct sb_repetition *worst = result->worst;
    if (worst->status == SB_RECORDED)
        return "";
    return sb_arena_printf(arena, "%s in %zu of %s's %zu repetition%s: %s",
                           sb_statuses[worst->status].name,
                           sb_case_count_status(result, worst->status), side, result->trial_count,
                           result->trial_count == 1 ? "" : "s", sb_excerpt(worst->reason).text);
}

/* A bound that A never kept either takes nothing away from B: its figures are all there. */
static const char *tell_loss(const struct pair *pair, struct sb_arena *arena)
{
    bool both_out_of_bounds = !sb_case_count_status(pair->a, SB_RECORDED) &&
                              count_measured(pair->b) == pair->b->trial_count;
    return both_out_of_bounds ? "" : tell_setback(pair->b, "B", arena);
}

static struct sb_match *add_match(struct matching *matching, const struct pair *pair,
                                  const struct sb_figure *a, const struct sb_figure *b)
{
    struct sb_match *match = SB_ARENA_PUSH(&matching->arena, matching->matches, matching->count);
    const struct sb_figure *named = a ? a : b;
    *match = pair->common;
    match->row.a = a;
    match->row.b = b;
    match->pairing.figures[0] = a;
    match->pairing.figures[1] = b;
    match->row.only_explains = sb_pairing_only_explains(&match->pairing);
    match->row.metric = named ? named->metric : "";
    match->row.coordinate = named ? named->coordinate : "";
    match->row.unit = named ? named->unit : "";
    match->row.higher_is_better = named && named->higher_is_better;
    return match;
}

/* The stricter side decides, so that a change cannot bring its own excuse. */
static void set_threshold(struct sb_match *match, const struct pair *pair, struct sb_arena *arena)
{
    double percent[2];
    for (size_t i = 0; i < 2; i++) {
        percent[i] = sb_case_terms_tolerance(&pair->terms[i], match->row.metric);
        percent[i] = isnan(percent[i]) ? match->row.threshold_percent : percent[i];
    }
    double stricter = fmin(percent[0], percent[1]);
    match->row.threshold_percent = sb_pairing_threshold(&match->pairing, stricter);
    if (percent[0] != percent[1])
        match->remark =
            sb_arena_printf(arena, "%s%sA allows %g%% and B %g%%, so %g%% holds", match->remark,
                            *match->remark ? "; " : "", percent[0], percent[1], stricter);
}

static void set_bar(struct sb_match *match, const struct pair *pair, struct sb_arena *arena)
{
    const struct sb_figure *a = match->row.a, *b = match->row.b;
    const struct sb_machine *machines[] = {&pair->a->host->machine, &pair->b->host->machine};
    struct sb_text bar = {0};
    if (strcmp(a->unit, b->unit) != 0)
        sb_text_printf(&bar, "unit: %s -> %s", a->unit, b->unit);
    if (a->higher_is_better != b->higher_is_better) {
        sb_text_separate(&bar, "; ");
        sb_text_puts(&bar,
                     a->higher_is_better ? "better: higher -> lower" : "better: lower -> higher");
    }
    match->no_ratio = bar.length > 0;
    sb_text_separate(&bar, *match->bar ? "; " : "");
    sb_text_puts(&bar, match->bar);
    sb_devices_compare(machines, pair->terms, a, b, &bar);
    match->bar = sb_text_finish(&bar, arena);
}

/* A case's `measure` and another's timings are the same figures. */
static const struct sb_figure *find_measured(const struct sb_case_evidence *result,
                                             const struct sb_measure_info *measure)
{
    for (size_t i = 0; result && measure && i < result->timing_count + result->figure_count; i++) {
        const struct sb_figure *figure = i < result->timing_count
                                             ? &result->timings[i]
                                             : &result->figures[i - result->timing_count];
        if (figure->measure == measure)
            return figure;
    }
    return NULL;
}

/* A check that ran once is no benchmark. What B lost of such a case is a row of its own. */
static void match_timings(struct matching *matching, const struct pair *pair)
{
    for (size_t i = 0; i < pair->a->timing_count; i++) {
        const struct sb_figure *figure = &pair->a->timings[i];
        const struct sb_figure *partner = find_measured(pair->b, figure->measure);
        bool is_single = partner && (figure->count < 2 || partner->count < 2);
        matching->has_single_timings |= is_single;
        if (!partner || is_single)
            continue;
        struct sb_match *match = add_match(matching, pair, figure, partner);
        match->loss = "";
        set_threshold(match, pair, &matching->arena);
        set_bar(match, pair, &matching->arena);
    }
}

static void match_figures(struct matching *matching, const struct pair *pair)
{
    const struct sb_case_evidence *a = pair->a, *b = pair->b;
    struct sb_arena *arena = &matching->arena;
    struct sb_dictionary numbers = {0};
    size_t in_b = b ? b->figure_count : 0, unmatched = in_b;
    size_t measured_a = count_measured(a), measured_b = b ? count_measured(b) : 0;
    for (size_t i = 0; i < in_b; i++)
        sb_figure_number(&numbers, b->figures[i].metric, b->figures[i].coordinate);
    for (size_t i = 0; i < a->figure_count; i++) {
        const struct sb_figure *figure = &a->figures[i];
        size_t number = sb_figure_number(&numbers, figure->metric, figure->coordinate);
        const struct sb_figure *partner =
            number < in_b ? &b->figures[number] : find_measured(b, figure->measure);
        struct sb_match *match = add_match(matching, pair, figure, partner);
        if (!partner) {
            match->bar = "";
            match->loss = *match->loss ? match->loss : "B's case does not have this figure";
            continue;
        }
        unmatched -= number < in_b;
        if (!*match->loss && figure->count == measured_a && partner->count < measured_b)
            match->loss = sb_arena_printf(arena, "only %zu of B's %zu repetitions have this figure",
                                          partner->count, measured_b);
        set_threshold(match, pair, arena);
        set_bar(match, pair, arena);
    }
    if (b && unmatched)
        sb_change_log_add(&matching->log, b->id, "figures without a baseline", "0",
                          sb_arena_printf(arena, "%zu", unmatched));
    sb_dictionary_release(&numbers);
}

/* A baseline that failed or never ran must not leave its case unwatched in silence. */
static void match_without_baseline(struct matching *matching, struct pair *pair)
{
    enum sb_status_class class = sb_statuses[pair->a->worst->status].class;
    size_t in_b = pair->b ? pair->b->figure_count : 0;
    pair->common.loss = pair->common.bar = "";
    for (size_t i = 0; i < in_b && class != SB_CLASS_SKIPPED; i++)
        add_match(matching, pair, NULL, &pair->b->figures[i]);
    if (!in_b && class == SB_CLASS_STOPPED)
        add_match(matching, pair, NULL, NULL);
    if (pair->b && pair->a->worst->status != pair->b->worst->status)
        sb_change_log_add(&matching->log, pair->b->id, "status",
                          sb_statuses[pair->a->worst->status].name,
                          sb_statuses[pair->b->worst->status].name);
}

static bool match_case(struct matching *matching, struct pair *pair, struct sb_error *error)
{
    struct sb_match *common = &pair->common;
    common->pairing.cases[0] = pair->a;
    common->pairing.cases[1] = pair->b;
    common->remark = tell_setback(pair->a, "A", &matching->arena);
    if (!count_measured(pair->a)) {
        match_without_baseline(matching, pair);
        return true;
    }
    struct sb_arena scratch = {0};
    bool ok = true;
    if (pair->b) {
        common->loss = tell_loss(pair, &matching->arena);
        ok = sb_case_terms_read(&pair->terms[0], pair->a, &scratch, error) &&
             sb_case_terms_read(&pair->terms[1], pair->b, &scratch, error);
    }
    if (ok && pair->b && count_measured(pair->b)) {
        struct sb_text bar = {0};
        sb_text_puts(&bar, common->bar);
        sb_case_terms_compare(&matching->log, pair->b->id, pair->terms, &bar);
        common->bar = sb_text_finish(&bar, &matching->arena);
        matching->measured_twice |=
            common->pairing.design != SB_DESIGN_APART &&
            strcmp(pair->terms[0].invocation, pair->terms[1].invocation) == 0;
    }
    if (ok)
        match_figures(matching, pair);
    if (ok && !pair->a->figure_count)
        match_timings(matching, pair);
    if (!pair->a->figure_count && *common->loss)
        add_match(matching, pair, NULL, NULL)->bar = "";
    sb_arena_release(&scratch);
    return ok;
}

/* What the `*` of a choice stands for in the name, or "" without one. NULL if it does not fit. */
static const char *fit(const char *choice, const char *name, struct sb_arena *arena)
{
    const char *star = choice ? strchr(choice, '*') : NULL;
    if (!star)
        return !choice || strcmp(choice, name) == 0 ? "" : NULL;
    size_t length = strlen(name), before = (size_t)(star - choice), after = strlen(star + 1);
    if (length < before + after || strncmp(name, choice, before) != 0 ||
        strcmp(name + length - after, star + 1) != 0)
        return NULL;
    return sb_arena_copy(arena, name + before, length - before - after);
}

/* The id that the case's partner has in B, or NULL if the case is not chosen. In one campaign, a
 * case that fits both names belongs to the one that says more: '*' and '*-new'. */
static const char *partner_of(const struct sb_comparison *comparison, const char *id,
                              struct sb_arena *arena)
{
    const char *const *choices = comparison->options.cases;
    const char *part = fit(choices[0], id, arena);
    if (!part || !choices[0])
        return part ? id : NULL;
    if (comparison->a == comparison->b && strlen(choices[1]) > strlen(choices[0]) &&
        fit(choices[1], id, arena))
        return NULL;
    int before = (int)strcspn(choices[1], "*");
    return sb_arena_printf(arena, "%.*s%s%s", before, choices[1], part,
                           choices[1] + before + (choices[1][before] == '*'));
}

static struct sb_pairing pairing_of(const struct sb_comparison *comparison, bool is_one_host)
{
    if (!is_one_host || !comparison->ab)
        return (struct sb_pairing){.design = is_one_host ? SB_DESIGN_INTERLEAVED : SB_DESIGN_APART};
    return (struct sb_pairing){.design = SB_DESIGN_SEQUENCE,
                               .look = comparison->ab->end == SB_AB_SETTLED ? SB_LOOK_FULL
                                                                            : SB_LOOK_LAST};
}

/* `b` may be NULL; `name` is the one that it has, or should. */
static bool match_host(struct matching *matching, const struct sb_host_evidence *a,
                       const struct sb_host_evidence *b, const char *name, struct sb_error *error)
{
    const struct sb_comparison_options *options = &matching->comparison->options;
    struct sb_dictionary numbers = {0};
    struct sb_text bar = {0};
    size_t in_b = b ? b->case_count : 0;
    bool *taken = sb_arena_alloc(&matching->arena, in_b, sizeof *taken), ok = true;
    matching->log.platform = name;
    if (b)
        sb_machines_compare(&matching->log, &a->machine, &b->machine, &bar);
    for (size_t i = 0; i < in_b; i++)
        sb_dictionary_add(&numbers, b->cases[i].id, strlen(b->cases[i].id));
    struct sb_match common = {.row = {.platform = name,
                                      .baseline_platform = a->name,
                                      .threshold_percent = options->threshold_percent},
                              .loss =
                                  b ? "B does not have this case" : "B does not have this platform",
                              .bar = sb_text_finish(&bar, &matching->arena),
                              .pairing = pairing_of(matching->comparison, a == b)};
    for (size_t i = 0; ok && i < a->case_count; i++) {
        const char *id =
            partner_of(matching->comparison, a->cases[i].id, &matching->comparison->arena);
        if (!id)
            continue;
        size_t number = sb_dictionary_find(&numbers, id, strlen(id));
        struct pair pair = {.a = &a->cases[i], .common = common};
        pair.common.row.case_id = id;
        pair.common.row.baseline_case_id = pair.a->id;
        if (number < in_b) {
            pair.b = &b->cases[number];
            taken[number] = true;
        }
        ok = match_case(matching, &pair, error);
    }
    for (size_t i = 0; i < in_b; i++)
        if (!taken[i] && fit(options->cases[1], b->cases[i].id, &matching->arena) &&
            !(a == b && fit(options->cases[0], b->cases[i].id, &matching->arena)))
            sb_change_log_add(&matching->log, b->cases[i].id, "status", "absent",
                              sb_statuses[b->cases[i].worst->status].name);
    sb_dictionary_release(&numbers);
    return ok;
}

/* What follows the chosen name in the host's: ".HOST" if it names a platform of many hosts, else
 * "". NULL if it does not choose this host. */
static const char *rest_of_name(const struct sb_host_evidence *host, const char *choice)
{
    if (!choice)
        return host->name;
    return strcmp(choice, host->name) == 0 || strcmp(choice, host->host->platform->name) == 0
               ? host->name + strlen(choice)
               : NULL;
}

static bool match_hosts(struct matching *matching, struct sb_error *error)
{
    struct sb_comparison *comparison = matching->comparison;
    const struct sb_evidence *a = comparison->a, *b = comparison->b;
    const char *const *chosen = comparison->options.platforms;
    struct sb_dictionary numbers = {.arena = &matching->arena};
    bool *taken = sb_arena_alloc(&matching->arena, b->host_count, sizeof *taken);
    for (size_t i = 0; i < b->host_count; i++)
        sb_dictionary_add(&numbers, b->hosts[i].name, strlen(b->hosts[i].name));
    for (size_t i = 0; i < a->host_count; i++) {
        const char *rest = rest_of_name(&a->hosts[i], chosen[0]);
        if (!rest)
            continue;
        const char *name =
            sb_arena_printf(&comparison->arena, "%s%s", chosen[1] ? chosen[1] : "", rest);
        size_t number = sb_dictionary_find(&numbers, name, strlen(name));
        const struct sb_host_evidence *partner = number < b->host_count ? &b->hosts[number] : NULL;
        if (partner)
            taken[number] = true;
        if (!match_host(matching, &a->hosts[i], partner, name, error))
            return false;
    }
    matching->log.platform = NULL;
    for (size_t i = 0; i < b->host_count; i++)
        if (!taken[i] && rest_of_name(&b->hosts[i], chosen[1]))
            sb_change_log_add(&matching->log, NULL, "platform", "absent", b->hosts[i].name);
    return true;
}

static bool check_name(const char *kind, const char *name, struct sb_strings *known,
                       const struct sb_evidence *evidence, struct sb_error *error)
{
    if (!name || sb_strings_contain(known, name))
        return true;
    struct sb_text hint = {0};
    sb_strings_sort_unique(known);
    sb_text_add_hint(&hint, name, known);
    sb_error_set(error, SB_ERROR_INPUT, "%s has no %s '%s'; %s", evidence->name, kind,
                 sb_excerpt(name).text, sb_text_string(&hint));
    sb_text_release(&hint);
    return false;
}

static bool check_names(const struct sb_evidence *evidence, const char *platform,
                        const char *case_id, struct sb_arena *arena, struct sb_error *error)
{
    struct sb_strings platforms = {0}, cases = {0};
    for (size_t i = 0; i < evidence->host_count; i++) {
        const struct sb_host_evidence *host = &evidence->hosts[i];
        sb_strings_add(&platforms, host->name, arena);
        sb_strings_add(&platforms, host->host->platform->name, arena);
        for (size_t j = 0; j < host->case_count && case_id && rest_of_name(host, platform); j++)
            sb_strings_add(&cases,
                           fit(case_id, host->cases[j].id, arena) ? case_id : host->cases[j].id,
                           arena);
    }
    return check_name("platform", platform, &platforms, evidence, error) &&
           check_name("case", case_id, &cases, evidence, error);
}

static const char *tell_build(const struct sb_evidence *evidence, struct sb_arena *arena)
{
    const cJSON *program = sb_json_get(evidence->archive->campaign, "simbench");
    const char *commit = sb_json_get_text(program, "commit");
    return sb_arena_printf(arena, "%s%s%s", sb_json_get_text(program, "version"),
                           *commit ? " " : "", commit);
}

static void compare_campaigns(struct matching *matching)
{
    struct sb_comparison *comparison = matching->comparison;
    struct sb_arena *arena = &comparison->arena;
    const struct sb_evidence *a = comparison->a, *b = comparison->b;
    const char *before = tell_build(a, arena), *after = tell_build(b, arena);
    if (strcmp(before, after) != 0)
        sb_change_log_add(&matching->log, NULL, "simbench", before, after);
    if (a != b && !comparison->options.cases[0] && !comparison->options.platforms[0] &&
        sb_json_equal(a->archive->campaign, b->archive->campaign))
        sb_strings_add(&comparison->warnings,
                       "A and B are the same campaign, so this compares it with itself.", arena);
    if (a->archive->request.is_imported || b->archive->request.is_imported)
        sb_strings_add(&comparison->warnings,
                       "Results were imported, so nothing shows that the hosts were alike.", arena);
    const struct sb_evidence *sides[] = {a, b};
    for (size_t i = 0; i < (a == b ? 1 : 2); i++)
        if (sides[i]->tally->status != SB_CAMPAIGN_PASSED)
            sb_strings_add(&comparison->warnings,
                           sb_arena_printf(arena, "The status of %s is '%s'.",
                                           a == b ? "the campaign"
                                           : i    ? "campaign B"
                                                  : "campaign A",
                                           sb_campaign_status_name(sides[i]->tally->status)),
                           arena);
}

bool sb_comparison_make(struct sb_comparison *comparison, const struct sb_evidence *a,
                        const struct sb_evidence *b, const struct sb_comparison_options *options,
                        struct sb_error *error)
{
    *comparison = (struct sb_comparison){.a = a, .b = b, .options = *options};
    comparison->ab = a == b ? sb_ab_notes_read(a->archive->campaign, &comparison->arena) : NULL;
    struct matching matching = {.comparison = comparison, .log = {.comparison = comparison}};
    compare_campaigns(&matching);
    bool ok = check_names(a, options->platforms[0], options->cases[0], &matching.arena, error) &&
              check_names(b, options->platforms[1], options->cases[1], &matching.arena, error) &&
              match_hosts(&matching, error);
    if (ok)
        sb_comparison_judge(comparison, matching.matches, matching.count);
    if (matching.has_single_timings && !comparison->matched)
        sb_strings_add(&comparison->warnings,
                       "A command without figures is compared by time and memory, but only if it "
                       "was repeated: run it with --repetitions 10.",
                       &comparison->arena);
    if (matching.measured_twice)
        sb_strings_add(&comparison->warnings,
                       "Both cases resolve to the same command and environment, so this measures "
                       "one thing twice.",
                       &comparison->arena);
    sb_dictionary_release(&matching.log.seen);
    sb_arena_release(&matching.arena);
    return ok;
}

void sb_comparison_release(struct sb_comparison *comparison)
{
    sb_arena_release(&comparison->arena);
    *comparison = (struct sb_comparison){0};
}
