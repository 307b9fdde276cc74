#include "contract/findings.h"

#include <inttypes.h>

static void start_draft(const struct sb_findings *findings, struct sb_text *draft)
{
    if (findings->metric)
        sb_text_printf(draft, "metric '%s': ", sb_excerpt(findings->metric).text);
}

struct sb_text *sb_findings_begin(struct sb_findings *findings)
{
    if (++findings->count > SB_FINDINGS_KEPT)
        return NULL;
    start_draft(findings, &findings->draft);
    return &findings->draft;
}

void sb_findings_end(struct sb_findings *findings)
{
    struct sb_text line = {0};
    if (findings->hint)
        sb_text_printf(&findings->draft, "; %s", sb_excerpt(findings->hint).text);
    sb_text_add_printable(&line, sb_text_string(&findings->draft), findings->draft.length);
    findings->messages[findings->count - 1] = sb_text_finish(&line, &findings->judgement->arena);
    sb_text_release(&findings->draft);
}

void sb_findings_add(struct sb_findings *findings, const char *format, ...)
{
    struct sb_text *text = sb_findings_begin(findings);
    if (!text)
        return;
    va_list arguments;
    va_start(arguments, format);
    sb_text_vprintf(text, format, arguments);
    va_end(arguments);
    sb_findings_end(findings);
}

static void deliver(const struct sb_findings *findings, const char *message)
{
    struct sb_judgement *judgement = findings->judgement;
    *SB_ARENA_PUSH(&judgement->arena, judgement->violations, judgement->violation_count) =
        (struct sb_violation){sb_arena_strdup(&judgement->arena, findings->artifact), message,
                              findings->threshold, findings->run_time_only};
}

void sb_findings_deliver(const struct sb_findings *findings)
{
    for (size_t i = 0; i < findings->count && i < SB_FINDINGS_KEPT; i++)
        deliver(findings, findings->messages[i]);
    if (findings->count <= SB_FINDINGS_KEPT)
        return;
    struct sb_text rest = {0};
    start_draft(findings, &rest);
    sb_text_printf(&rest, "and %" PRIu64 " more", findings->count - SB_FINDINGS_KEPT);
    deliver(findings, sb_text_finish(&rest, &findings->judgement->arena));
}
