#include "base/markdown.h"

#include <ctype.h>
#include <string.h>

/* Links, mentions, references and emoji are found in the text after its escapes are undone, so only
 * a code span keeps them out. */
static bool becomes_a_link(const char *text)
{
    const char *colon = strchr(text, ':');
    while (colon && !(colon[1] > ' ' && strchr(colon + 1, ':')))
        colon = strchr(colon + 1, ':');
    for (const char *at = text; (at = strpbrk(at, "#!")) != NULL; at++)
        if (isdigit((unsigned char)at[1]))
            return true;
    return colon || strchr(text, '@') || strstr(text, "://") || strcasestr(text, "www.");
}

static void add_code(struct sb_text *out, const char *text)
{
    size_t fence = 1;
    for (const char *at = text; (at = strchr(at, '`')) != NULL; at += strspn(at, "`"))
        fence = strspn(at, "`") >= fence ? strspn(at, "`") + 1 : fence;
    const char *padding = fence > 1 ? " " : "";
    for (size_t i = 0; i < fence; i++)
        sb_text_puts(out, "`");
    sb_text_puts(out, padding);
    sb_text_puts(out, text);
    sb_text_puts(out, padding);
    for (size_t i = 0; i < fence; i++)
        sb_text_puts(out, "`");
}

static void add_escaped(struct sb_text *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool in_word = at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        if (*at == '<' || *at == '>' || *at == '&') {
            sb_text_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (strchr("\\`*[]{}~$#", *at) || (*at == '_' && !in_word))
            sb_text_puts(out, "\\");
        sb_text_add(out, at, 1);
    }
}

/* Word by word, so that a sentence with one URL in it does not all become code. A bar stays out of
 * the code spans, since inside one it needs an escape in a table and none elsewhere. */
void sb_markdown_add(struct sb_text *out, const char *text)
{
    struct sb_text line = {0}, word = {0};
    sb_text_add_printable(&line, text, strlen(text));
    for (const char *at = sb_text_string(&line); *at;) {
        size_t length = strcspn(at, " |");
        sb_text_truncate(&word, 0);
        sb_text_add(&word, at, length);
        (becomes_a_link(word.data) ? add_code : add_escaped)(out, word.data);
        at += length;
        if (*at)
            sb_text_puts(out, *at++ == '|' ? "\\|" : " ");
    }
    sb_text_release(&word);
    sb_text_release(&line);
}

void sb_markdown_add_row(struct sb_text *out, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sb_text_puts(out, "| ");
        sb_markdown_add(out, cells[i]);
        sb_text_puts(out, " ");
    }
    sb_text_puts(out, "|\n");
}

void sb_markdown_add_header(struct sb_text *out, const char *const *headings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sb_text_puts(out, "| ");
        sb_markdown_add(out, headings[i] + (*headings[i] == '>'));
        sb_text_puts(out, " ");
    }
    sb_text_puts(out, "|\n");
    for (size_t i = 0; i < count; i++)
        sb_text_puts(out, *headings[i] == '>' ? "|--:" : "|---");
    sb_text_puts(out, "|\n");
}
