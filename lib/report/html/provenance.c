/* Which archives the page was made from, and how a reader checks that. No path of the machine that
 * made it appears, since the page is sent to others. */
#include "archive/signature.h"
#include "base/embedded.h"
#include "base/sha256.h"
#include "report/html/sections.h"

enum {
    MOST_ARCHIVES = 200,
    MOST_NOTES = 50,
};

static const char *describe_selection(struct sb_page *page, const struct sb_selection *selection)
{
    const struct sb_strings *lists[] = {&selection->platforms, &selection->suites,
                                        &selection->case_globs};
    static const char *const names[] = {"platforms", "suites", "cases"};
    struct sb_text text = {0};
    if (selection->hosts_only)
        sb_text_puts(&text, "inventory only");
    else
        sb_text_printf(&text, "profile %s", selection->profile);
    for (size_t i = 0; i < SB_COUNT(lists); i++)
        if (lists[i]->count)
            sb_text_printf(&text, "; only the %s %s", names[i], sb_page_names(page, lists[i]));
    if (selection->repetitions)
        sb_text_printf(&text, "; %s",
                       sb_page_count(page, (size_t)selection->repetitions, "repetition"));
    return sb_text_finish(&text, &page->arena);
}

static void put_notes(struct sb_page *page, const cJSON *campaign)
{
    size_t count = 0;
    SB_JSON_EACH (note, sb_json_get(campaign, "notes"))
        if (note->string && count++ < MOST_NOTES)
            sb_page_term(page, sb_arena_printf(&page->arena, "note: %s", note->string),
                         sb_json_scalar_text(note));
    if (count > MOST_NOTES)
        sb_page_term(page, "notes left out",
                     sb_arena_printf(&page->arena, "%zu", count - MOST_NOTES));
}

static bool put_archive(struct sb_page *page, const struct sb_evidence *evidence, const char *role,
                        struct sb_error *error)
{
    const struct sb_archive *archive = evidence->archive;
    const cJSON *build = sb_json_get(archive->campaign, "simbench");
    struct sb_strings resumes = {0};
    struct sb_sha256 seal;
    if (!sb_sha256_file(sb_path_join(archive->path, SB_SEAL_FILE, &page->arena), &seal, error))
        return false;
    SB_JSON_EACH (time, sb_json_get(archive->campaign, "resumed_at"))
        if (cJSON_IsString(time))
            sb_strings_add(&resumes, time->valuestring, &page->arena);
    sb_page_put(page, "<h3>%s <small>%s</small></h3><dl>\n", archive->request.run_id, role);
    sb_page_term(page, "status", sb_campaign_status_name(evidence->tally->status));
    sb_page_term(page, "started", evidence->started_at);
    sb_page_term(page, "resumed", sb_page_names(page, &resumes));
    sb_page_term(page, "finished", evidence->finished_at);
    sb_page_term(page, "selection", describe_selection(page, &archive->request.selection));
    sb_page_term(page, "expected commit", archive->request.expected_commit);
    put_notes(page, archive->campaign);
    sb_page_term(
        page, "simbench",
        sb_page_join(page, sb_json_get_text(build, "version"), sb_json_get_text(build, "commit")));
    sb_page_term(page, "signature",
                 sb_archive_is_signed(archive) ? "present; this page does not vouch for it"
                                               : "none");
    sb_page_put(page, "<div><dt>SHA-256 of the seal</dt><dd><code>%s</code></dd></div></dl>\n",
                seal.hex);
    return true;
}

bool sb_html_provenance(struct sb_page *page, struct sb_error *error)
{
    const struct sb_report *report = page->report;
    size_t count = report->archive_count;
    for (size_t i = count > MOST_ARCHIVES ? count - MOST_ARCHIVES : 0; i < count; i++)
        if (!put_archive(page, report->archives[i],
                         count > 1 ? sb_arena_printf(&page->arena, "run %zu", i + 1) : "", error))
            return false;
    sb_page_left_out(page, MOST_ARCHIVES, count, "archives", "The newest are listed.");
    if (report->baseline && !put_archive(page, report->baseline, "baseline", error))
        return false;
    sb_page_put(page,
                "<h3>How to verify</h3><p class=\"lead\">simbench %s verified each archive before "
                "it made this page. The page itself is not sealed, so ask for the archive. The "
                "first command must print the digest above, and the second checks every file and "
                "the verdicts.</p>\n"
                "<pre>sha256sum ARCHIVE/" SB_SEAL_FILE "\nsimbench verify ARCHIVE</pre>\n",
                sb_version);
    return true;
}
