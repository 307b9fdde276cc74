#include "report/html/html.h"

#include <string.h>

#include "base/embedded.h"
#include "report/html/sections.h"

static const struct section {
    const char *id, *heading;
    void (*put)(struct sb_page *page);
} sections[] = {
    {"hosts", "Hosts that did not pass", sb_html_nodes},
    {"failures", "Failures", sb_html_failures},
    {"anomalies", "Anomalies", sb_html_anomalies},
    {"attempts", "Earlier attempts", sb_html_attempts},
    {"measurements", "Measurements", sb_html_measurements},
    {"visibility", "Visibility", sb_html_visibility},
    {"soaks", "Soaks and burn-in", sb_html_soaks},
    {"fleet", "Fleet", sb_html_fleet},
    {"groups", "Between hosts", sb_html_heat_maps},
    {"comparison", "Comparison", sb_html_comparison},
    {"trend", "Trend", sb_html_trend},
    {"cases", "Cases", sb_html_cases},
    {"inventory", "Inventory", sb_html_inventory},
};

static void put_head(struct sb_page *page)
{
    const struct sb_report *report = page->report;
    sb_page_put(page,
                "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<title>%s: %s · simbench</title>\n<style>\n",
                report->archives[report->archive_count - 1]->archive->request.run_id,
                sb_report_verdict_names[report->verdict]);
    const struct sb_embedded_file *style = sb_embedded_find("lib/report/html/style.css");
    if (style)
        sb_text_add(&page->html, style->text, style->length);
    sb_page_put(page, "</style></head>\n<body>\n");
}

/* Returns whether it had anything to show. */
static bool put_section(struct sb_page *page, const struct section *section)
{
    size_t before = page->html.length;
    sb_page_put(page, "<section id=\"%s\"><h2>%s</h2>\n", section->id, section->heading);
    size_t empty = page->html.length;
    section->put(page);
    sb_arena_release(&page->arena);
    if (page->html.length == empty) {
        sb_text_truncate(&page->html, before);
        return false;
    }
    sb_page_put(page, "</section>\n");
    return true;
}

bool sb_html_write(const struct sb_report *report, FILE *stream, struct sb_error *error)
{
    struct sb_page top = {.report = report}, rest = {.report = report};
    put_head(&top);
    sb_html_verdict(&top);
    sb_page_put(&top, "<nav>");
    for (const struct section *section = sections; section != sections + SB_COUNT(sections);
         section++)
        if (put_section(&rest, section))
            sb_page_put(&top, "<a href=\"#%s\">%s</a> ", section->id, section->heading);
    sb_page_put(&top, "<a href=\"#provenance\">Provenance</a></nav>\n<main>\n");
    sb_page_put(&rest, "<section id=\"provenance\"><h2>Provenance</h2>\n");
    bool ok = sb_html_provenance(&rest, error);
    sb_page_put(&rest, "</section></main></body></html>\n");
    if (ok) {
        fputs(sb_text_string(&top.html), stream);
        fputs(sb_text_string(&rest.html), stream);
    }
    sb_text_release(&top.html);
    sb_text_release(&rest.html);
    sb_arena_release(&top.arena);
    sb_arena_release(&rest.arena);
    return ok;
}
