/* Markdown as GitHub and GitLab read it. */
#ifndef SB_BASE_MARKDOWN_H
#define SB_BASE_MARKDOWN_H

#include "base/text.h"

/* Adds a user's text so that it shows as itself on one line, also in a table's cell. It makes no
 * markup, link, mention, reference or emoji. */
void sb_markdown_add(struct sb_text *out, const char *text);

/* Adds a row of `count` such cells. */
void sb_markdown_add_row(struct sb_text *out, const char *const *cells, size_t count);

/* Adds the first two lines of a table. A heading that starts with '>' loses it, and its column is
 * aligned to the right. */
void sb_markdown_add_header(struct sb_text *out, const char *const *headings, size_t count);

#endif
