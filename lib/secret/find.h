/* Finds secrets in a setting, a command or a script by what stands around them. */
#ifndef SB_SECRET_FIND_H
#define SB_SECRET_FIND_H

#include "base/json.h"
#include "base/line_read.h"

/* What stands for a secret. */
#define SB_HIDDEN "***"

/* The two ways to write a single quote between a shell's single quotes. */
#define SB_QUOTE_ESCAPED "'\\''"
#define SB_QUOTE_QUOTED "'\"'\"'"

/* The parts of one string that are secrets, in order and apart. Zero is empty. */
struct sb_secret_spans {
    struct sb_span *items;
    size_t count;
};

/* What a string stands behind. Zero is nothing. For a command, pass the same one with each word. */
struct sb_secret_context {
    const char *name; /* the variable or key whose value it is, or the word before it */
    bool is_argument;
    const struct sb_secret_tool *tool; /* a program whose own flag for a password is to come */
};

struct sb_secret_spans sb_secrets_find(const char *text, struct sb_secret_context *context,
                                       struct sb_arena *arena);

/* Calls `visit` for each string at or below `node`, with the secrets in it. A list is taken for a
 * command, and an object for variables. The visitor may replace the string. */
typedef void sb_secret_visitor(cJSON *string, struct sb_secret_spans found, void *context);
void sb_secrets_find_in_json(cJSON *node, sb_secret_visitor *visit, void *context);

enum {
    SB_LONGEST_URL_START = 2048,
};

/* `text` follows "://". Gives the password, or a token that stands for the user; or an empty span.
 * `is_open` says that the answer may change with bytes that follow. */
struct sb_span sb_secret_in_url(struct sb_span text, bool *is_open);

#endif
