#include "report/html/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

enum {
    MOST_TEXT_BYTES = 2000,
    MOST_UNPASSED = 3,
    MOST_NAMES = 8,
    MOST_CULPRITS = 48,
};

static void add_text(struct sb_text *html, const char *text)
{
    struct sb_text printable = {0};
    size_t length = strnlen(text, MOST_TEXT_BYTES);
    for (int i = 0; i < 3 && ((unsigned char)text[length] & 0xc0) == 0x80; i++)
        length--;
    sb_text_add_line(&printable, text, length);
    for (const char *at = sb_text_string(&printable); *at; at++) {
        if (strchr("<>&\"'", *at))
            sb_text_printf(html, "&#%d;", *at);
        else
            sb_text_add(html, at, 1);
    }
    if (text[length])
        sb_text_puts(html, "… (cut)");
    sb_text_release(&printable);
}

void sb_page_put(struct sb_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        size_t plain = strcspn(at, "%");
        sb_text_add(&page->html, at, plain);
        at += plain;
        if (!*at++)
            break;
        int decimals = *at == '.' ? at[1] - '0' : 0;
        at += strspn(at, ".0123456789z");
        if (*at == 's')
            add_text(&page->html, va_arg(arguments, const char *));
        else if (*at == 'u')
            sb_text_printf(&page->html, "%zu", va_arg(arguments, size_t));
        else if (*at == 'f')
            sb_text_printf(&page->html, "%.*f", decimals, va_arg(arguments, double));
        else if (*at == '%')
            sb_text_puts(&page->html, "%");
        else
            abort();
    }
    va_end(arguments);
}

void sb_page_badge(struct sb_page *page, const char *tone, const char *text)
{
    sb_page_put(page, "<span class=\"badge %s\">%s</span>", tone, text);
}

void sb_page_status(struct sb_page *page, enum sb_status status)
{
    static const char *const tones[] = {[SB_CLASS_RECORDED] = "good",
                                        [SB_CLASS_FAILED] = "bad",
                                        [SB_CLASS_SKIPPED] = "mute",
                                        [SB_CLASS_STOPPED] = "warn"};
    sb_page_badge(page, tones[sb_statuses[status].class], sb_statuses[status].name);
}

void sb_page_term(struct sb_page *page, const char *term, const char *value)
{
    if (value && *value)
        sb_page_put(page, "<div><dt>%s</dt><dd>%s</dd></div>\n", term, value);
}

void sb_page_figure_begin(struct sb_page *page, const char *title, const char *subtitle, bool wide)
{
    sb_page_put(page, "<figure class=\"%s\"><h4>%s <small>%s</small></h4>\n",
                wide ? "wide" : "half", title, subtitle);
}

void sb_page_figure_end(struct sb_page *page, struct sb_text *caption)
{
    sb_page_put(page, "<figcaption><b>Figure %zu.</b> %s</figcaption></figure>\n",
                ++page->figure_count, sb_text_string(caption));
    sb_text_release(caption);
}

void sb_page_key(struct sb_page *page, const char *style, const char *meaning)
{
    sb_page_put(page,
                "<span><svg aria-hidden=\"true\"><path class=\"%s\" d=\"M1 6H23\"/></svg>%s</span>",
                style, meaning);
}

static const char *list(struct sb_page *page, const struct sb_strings *names, size_t most)
{
    struct sb_text text = {0};
    for (size_t i = 0; i < names->count && i < most; i++)
        sb_text_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > most)
        sb_text_printf(&text, " and %zu more", names->count - most);
    return sb_text_finish(&text, &page->arena);
}

void sb_page_unpassed(struct sb_page *page, const struct sb_case *definition)
{
    struct sb_strings names = {0};
    for (size_t i = 0; i < page->report->failure_count; i++) {
        const struct sb_failure *failure = &page->report->failures[i];
        if (failure->result &&
            strcmp(failure->result->definition->id->valuestring, definition->id->valuestring) == 0)
            sb_strings_add(&names,
                           sb_arena_printf(&page->arena, "%s on %s (%s)", failure->subject,
                                           failure->host, sb_statuses[failure->status].name),
                           &page->arena);
    }
    if (names.count)
        sb_page_put(page, "<p class=\"unpassed bad\">Did not pass: %s</p>\n",
                    list(page, &names, MOST_UNPASSED));
}

void sb_page_left_out(struct sb_page *page, size_t shown, size_t total, const char *what,
                      const char *where)
{
    if (total > shown)
        sb_page_put(page, "<p class=\"left-out\">Left out: %zu of %zu %s. %s</p>\n", total - shown,
                    total, what, where);
}

const char *sb_page_amount(struct sb_page *page, double value, const char *unit)
{
    if (!isfinite(value))
        return "unknown";
    return sb_arena_printf(&page->arena, "%s%s%s", sb_format_figure(value + 0.0).text,
                           *unit ? " " : "", unit);
}

const char *sb_page_count(struct sb_page *page, size_t count, const char *noun)
{
    return sb_arena_printf(&page->arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static bool needs_its_key(const char *value)
{
    static const char *const vague[] = {"", "yes", "no", "true", "false", "on", "off", "none"};
    for (size_t i = 0; i < SB_COUNT(vague); i++)
        if (strcasecmp(value, vague[i]) == 0)
            return true;
    return strchr("0123456789+-.", *value);
}

const char *sb_page_coordinate(struct sb_page *page, const char *coordinate)
{
    struct sb_text text = {0};
    for (const char *at = coordinate; *at; at += strcspn(at, ";"), at += *at == ';') {
        char *key = sb_arena_copy(&page->arena, at, strcspn(at, "=;"));
        const char *value = sb_coordinate_get(at, key, &page->arena);
        char *suffix = strstr(key, "_bytes");
        uint64_t bytes;
        value = value ? value : "";
        bool is_size = suffix && strcmp(suffix, "_bytes") == 0 &&
                       sb_parse_size(value, &bytes, &(struct sb_error){0});
        sb_text_separate(&text, ", ");
        if (is_size)
            *suffix = '\0';
        if (is_size ? strchr(coordinate, ';') != NULL : needs_its_key(value))
            sb_text_printf(&text, "%s ", key);
        sb_text_puts(&text, is_size ? sb_format_size(bytes).text : value);
    }
    return sb_text_finish(&text, &page->arena);
}

const char *sb_page_names(struct sb_page *page, const struct sb_strings *names)
{
    return list(page, names, MOST_NAMES);
}

const char *sb_page_culprits(struct sb_page *page, const struct sb_strings *names)
{
    return list(page, names, MOST_CULPRITS);
}

const char *sb_page_subject(struct sb_page *page, const char *case_id, const char *metric)
{
    return strcmp(case_id, metric) == 0 ? case_id : sb_page_join(page, case_id, metric);
}

const char *sb_page_join(struct sb_page *page, const char *first, const char *second)
{
    return sb_arena_printf(&page->arena, "%s%s%s", first, *first && *second ? " · " : "", second);
}

const char *sb_page_folder(struct sb_page *page, const struct sb_case_evidence *result,
                           const struct sb_repetition *trial)
{
    return sb_case_folder(result ? result->host->evidence->archive->path : ".", trial->entry,
                          &page->arena);
}
