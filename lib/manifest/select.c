#include "manifest/select.h"

#include <fnmatch.h>
#include <string.h>

bool sb_selection_has_host(const struct sb_selection *selection, const struct sb_host *host)
{
    return !selection->platforms.count || sb_strings_contain(&selection->platforms, host->name) ||
           sb_strings_contain(&selection->platforms, host->platform->name);
}

bool sb_selection_has_variant(const struct sb_selection *selection,
                              const struct sb_variant *variant)
{
    bool matched = !selection->case_globs.count;
    for (size_t i = 0; !matched && i < selection->case_globs.count; i++)
        matched = fnmatch(selection->case_globs.items[i], variant->id, 0) == 0 ||
                  fnmatch(selection->case_globs.items[i], variant->case_id, 0) == 0;
    return matched && sb_case_is_in_profile(variant->definition, selection->profile) &&
           (!selection->suites.count ||
            sb_strings_contain(&selection->suites, variant->definition->suite));
}

/* The cases of the selected hosts. */
struct offer {
    const struct sb_selection *selection;
    struct sb_variant *variants;
    size_t count;
    struct sb_arena arena;
};

static bool refuse(const char *what, const char *word, struct sb_strings *known,
                   struct sb_error *error)
{
    struct sb_text list = {0};
    sb_strings_sort_unique(known);
    sb_text_add_list(&list, known);
    sb_error_set(error, SB_ERROR_INPUT, "no %s matches '%s'; there are: %s", what,
                 sb_excerpt(word).text, list.data);
    sb_text_release(&list);
    return false;
}

static bool check_platforms(struct offer *offer, const struct sb_manifest *manifest,
                            struct sb_error *error)
{
    struct sb_strings known = {0};
    const struct sb_platform *offered = NULL;
    for (size_t i = 0; i < manifest->hosts.count; i++) {
        const struct sb_host *host = &manifest->hosts.items[i];
        sb_strings_add(&known, host->name, &offer->arena);
        sb_strings_add(&known, host->platform->name, &offer->arena);
        if (host->platform == offered || !sb_selection_has_host(offer->selection, host))
            continue;
        offered = host->platform;
        for (size_t j = 0; j < offered->variant_count; j++)
            *SB_ARENA_PUSH(&offer->arena, offer->variants, offer->count) = offered->variants[j];
    }
    const struct sb_strings *wanted = &offer->selection->platforms;
    for (size_t i = 0; i < wanted->count; i++)
        if (!sb_strings_contain(&known, wanted->items[i]))
            return refuse("platform", wanted->items[i], &known, error);
    return known.count || SB_FAIL(error, SB_ERROR_INPUT,
                                  "%s has no platform; add one under 'platforms'", manifest->name);
}

static bool check_profile(struct offer *offer, struct sb_error *error)
{
    static const char *const usual[] = {"smoke", "full", "soak", "accept", "all"};
    struct sb_strings known = {0};
    for (size_t i = 0; i < SB_COUNT(usual); i++)
        sb_strings_add(&known, usual[i], &offer->arena);
    for (size_t i = 0; i < offer->count; i++) {
        const struct sb_strings *named = &offer->variants[i].definition->profiles;
        for (size_t j = 0; j < named->count && offer->variants[i].combination == 0; j++)
            sb_strings_add(&known, named->items[j], &offer->arena);
    }
    return sb_strings_contain(&known, offer->selection->profile) ||
           refuse("profile", offer->selection->profile, &known, error);
}

static const struct sb_variant *first_match(const struct offer *offer,
                                            const struct sb_selection *selection)
{
    for (size_t i = 0; i < offer->count; i++)
        if (sb_selection_has_variant(selection, &offer->variants[i]))
            return &offer->variants[i];
    return NULL;
}

/* Says which profile has what `narrowed` lacks, if one does. */
static bool check_other_profiles(const struct offer *offer, struct sb_selection narrowed,
                                 const char *subject, struct sb_error *error)
{
    narrowed.profile = "all";
    const struct sb_variant *elsewhere = first_match(offer, &narrowed);
    if (!elsewhere)
        return true;
    return SB_FAIL(error, SB_ERROR_INPUT,
                   "%s selects no case of the profile '%s'; '%s' is in the profile '%s', so pass "
                   "that, or all, to --profile",
                   subject, offer->selection->profile, elsewhere->id,
                   elsewhere->definition->profiles.items[0]);
}

static bool check_word(struct offer *offer, bool is_suite, const char *word, struct sb_error *error)
{
    struct sb_selection narrowed = *offer->selection, alone = {.profile = "all"};
    struct sb_strings one = {&word, 1}, known = {0};
    *(is_suite ? &narrowed.suites : &narrowed.case_globs) = one;
    *(is_suite ? &alone.suites : &alone.case_globs) = one;
    if (first_match(offer, &narrowed))
        return true;
    const char *subject = sb_arena_printf(&offer->arena, "%s '%s'", is_suite ? "--suite" : "--case",
                                          sb_excerpt(word).text);
    if (!check_other_profiles(offer, narrowed, subject, error))
        return false;
    const struct sb_variant *excluded = first_match(offer, &alone);
    if (excluded)
        return SB_FAIL(
            error, SB_ERROR_INPUT,
            "%s selects no case together with %s; by itself it has '%s' of the suite '%s'", subject,
            is_suite ? "--case" : "--suite", excluded->id, excluded->definition->suite);
    for (size_t i = 0; i < offer->count; i++)
        sb_strings_add(&known,
                       is_suite ? offer->variants[i].definition->suite : offer->variants[i].case_id,
                       &offer->arena);
    return refuse(is_suite ? "suite" : "case", word, &known, error);
}

static bool check_words(struct offer *offer, struct sb_error *error)
{
    const struct sb_selection *selection = offer->selection;
    struct sb_selection without_globs = *selection;
    without_globs.case_globs = (struct sb_strings){0};
    bool ok = true;
    /* Suites alone first, so that a glob which matches nothing is not blamed on one. */
    offer->selection = &without_globs;
    for (size_t i = 0; ok && i < selection->suites.count; i++)
        ok = check_word(offer, true, selection->suites.items[i], error);
    offer->selection = selection;
    for (size_t i = 0; ok && i < selection->case_globs.count; i++)
        ok = check_word(offer, false, selection->case_globs.items[i], error);
    for (size_t i = 0; ok && i < selection->suites.count; i++)
        ok = check_word(offer, true, selection->suites.items[i], error);
    return ok;
}

/* A platform that was asked for by name must not drop out of the plan, and its preflight with it.
 */
static bool check_named_platforms(struct offer *offer, const struct sb_manifest *manifest,
                                  struct sb_error *error)
{
    const struct sb_platform *checked = NULL;
    for (size_t i = 0; offer->selection->platforms.count && i < manifest->hosts.count; i++) {
        const struct sb_host *host = &manifest->hosts.items[i];
        if (host->platform == checked || !sb_selection_has_host(offer->selection, host))
            continue;
        checked = host->platform;
        const struct offer own = {.selection = offer->selection,
                                  .variants = checked->variants,
                                  .count = checked->variant_count};
        if (first_match(&own, own.selection))
            continue;
        const char *subject = sb_arena_printf(&offer->arena, "--platform '%s'", checked->name);
        return check_other_profiles(&own, *own.selection, subject, error) &&
               SB_FAIL(error, SB_ERROR_INPUT, "%s has none of the selected cases; leave it out",
                       subject);
    }
    return true;
}

bool sb_selection_check(const struct sb_selection *selection, const struct sb_manifest *manifest,
                        struct sb_error *error)
{
    struct offer offer = {.selection = selection};
    bool ok = check_platforms(&offer, manifest, error) && check_profile(&offer, error) &&
              check_words(&offer, error);
    if (ok && !selection->hosts_only && !first_match(&offer, selection))
        ok = check_other_profiles(&offer, *selection, "this", error) &&
             SB_FAIL(error, SB_ERROR_INPUT,
                     "the selected platforms have no case; add some to 'cases'");
    ok = ok && (selection->hosts_only || check_named_platforms(&offer, manifest, error));
    sb_arena_release(&offer.arena);
    return ok;
}
