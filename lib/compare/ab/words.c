#include "compare/ab/words.h"

#include <string.h>

#include "base/process.h"

#define BLANKS " \t\r\n"

/* Looks at all of the last pipeline but its end, whose status the line itself has dealt with.
 * pipefail would also fail `sort | head`, where SIGPIPE (141) rightly ends the first. */
static const char pipe_check[] =
    "\nset -- $? \"${PIPESTATUS[@]}\"; for each in \"${@:2:$#-2}\"; do "
    "case $each in 0 | 141) ;; *) exit $each; esac; done; exit $1";

/* Adds the word at `*line`, and moves past it. */
static bool read_word(const char **line, struct sb_text *word, struct sb_error *error)
{
    const char *at = *line;
    char quote = 0;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == quote || (!quote && strchr("'\"", *at))) {
            quote = (char)(quote ? 0 : *at);
        } else if (*at == '\\' && at[1] && quote != '\'' && (!quote || strchr("\\\"$`\n", at[1]))) {
            at++;
            sb_text_add(word, at, *at != '\n');
        } else if (!quote && (strchr("|&;<>`", *at) || sb_string_starts_with(at, "$("))) {
            return SB_FAIL(error, SB_ERROR_INPUT,
                           "its '%c' needs a shell; add --shell, or quote it to pass it on", *at);
        } else {
            sb_text_add(word, at, 1);
        }
    }
    *line = at;
    return !quote || SB_FAIL(error, SB_ERROR_INPUT, "its quote (%c) is not closed", quote);
}

static const char *skip_blanks(const char *line)
{
    while (*line && (strchr(BLANKS, *line) || sb_string_starts_with(line, "\\\n")))
        line++;
    return line;
}

bool sb_words_split(const char *line, struct sb_strings *words, struct sb_arena *arena,
                    struct sb_error *error)
{
    for (line = skip_blanks(line); *line;) {
        struct sb_text word = {0};
        bool ok = read_word(&line, &word, error);
        sb_strings_add(words, sb_text_finish(&word, arena), arena);
        bool ends_line = line[strspn(line, " \t\r")] == '\n';
        line = skip_blanks(line);
        if (!ok)
            return false;
        if (ends_line && *line)
            return SB_FAIL(error, SB_ERROR_INPUT, "its several lines need a shell; add --shell");
    }
    return words->count || SB_FAIL(error, SB_ERROR_INPUT, "it is empty");
}

void sb_words_for_shell(const char *line, bool has_pipes, struct sb_strings *words,
                        struct sb_arena *arena)
{
    bool checks = has_pipes && sb_program_find("bash", NULL, NULL, arena);
    sb_strings_add(words, checks ? "bash" : "sh", arena);
    sb_strings_add(words, "-c", arena);
    sb_strings_add(words, sb_arena_printf(arena, "%s%s", line, checks ? pipe_check : ""), arena);
}

void sb_words_show(const struct sb_strings *words, struct sb_text *text)
{
    const char *line =
        words->count == 3 && strcmp(words->items[1], "-c") == 0 ? words->items[2] : "";
    const char *check = strstr(line, pipe_check);
    if (check || (*line && strcmp(words->items[0], "sh") == 0)) {
        sb_text_add(text, line, check ? (size_t)(check - line) : strlen(line));
        return;
    }
    for (size_t i = 0; i < words->count; i++) {
        sb_text_puts(text, i ? " " : "");
        sb_text_add_shell_word(text, words->items[i]);
    }
}
