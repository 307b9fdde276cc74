#include "secret/find.h"

#include <ctype.h>
#include <string.h>

#include "secret/names.h"

#define BLANKS " \t\r\n"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

/* Programs whose flag does not say what it takes. */
static const struct sb_secret_tool {
    const char *program, *flag;
    enum {
        ANY_WAY,
        ATTACHED,    /* as in -pSECRET */
        AFTER_COLON, /* as in USER:SECRET */
        NO_PORT,     /* since the word may be a host's name */
    } way;
} tools[] = {
    {"mysql", "-p", ATTACHED},
    {"mysqladmin", "-p", ATTACHED},
    {"mysqldump", "-p", ATTACHED},
    {"mysqlslap", "-p", ATTACHED},
    {"mariadb", "-p", ATTACHED},
    {"mariadb-dump", "-p", ATTACHED},
    {"sshpass", "-p", ANY_WAY},
    {"mongosh", "-p", ANY_WAY},
    {"ipmitool", "-P", ANY_WAY},
    {"sqlcmd", "-P", ANY_WAY},
    {"redis-cli", "-a", ANY_WAY},
    {"redis-benchmark", "-a", ANY_WAY},
    {"valkey-cli", "-a", ANY_WAY},
    {"valkey-benchmark", "-a", ANY_WAY},
    {"memtier_benchmark", "-a", ANY_WAY},
    {"login", "-p", NO_PORT},
    {"curl", "-u", AFTER_COLON},
};

static bool is(struct sb_span span, const char *text)
{
    return span.length == strlen(text) && strncasecmp(span.text, text, span.length) == 0;
}

static struct sb_span whole(const char *text)
{
    return (struct sb_span){text, strlen(text)};
}

static struct sb_span from(struct sb_span span, size_t start)
{
    return (struct sb_span){span.text + start, span.length - start};
}

struct sb_span sb_secret_in_url(struct sb_span text, bool *is_open)
{
    size_t at = 0, colon = 0, sign = 0, digits = 0;
    for (; at < text.length && at < SB_LONGEST_URL_START; at++) {
        unsigned char byte = (unsigned char)text.text[at];
        /* People leave a password's slashes as they are, so only a host or a port ends at one. */
        bool in_password =
            colon && !sign && digits < at - colon && !strchr("${%", text.text[colon]);
        if (byte <= ' ' || strchr("\"'<>`\\", byte) || (!colon && byte == '[') ||
            (strchr("/?#,", byte) && !in_password))
            break;
        digits += colon && isdigit(byte);
        colon = !colon && byte == ':' ? at + 1 : colon;
        sign = byte == '@' ? at : sign;
    }
    *is_open = at == text.length;
    struct sb_span user = {text.text, colon && colon <= sign ? colon - 1 : sign};
    struct sb_span password = {text.text + colon, colon && colon <= sign ? sign - colon : 0};
    /* An image's tag and digest look the same: docker://ubuntu:24.04@sha256:... */
    if (at - sign > 8 && memcmp(text.text + sign, "@sha256:", 8) == 0)
        return (struct sb_span){0};
    if (password.length && !is(password, "x-oauth-basic"))
        return password;
    return sb_secret_looks_random(user) ? user : (struct sb_span){0};
}

/* A shell's variable or command, a placeholder or a format only says where the secret will be. */
static bool is_reference(struct sb_span value, bool is_expanded)
{
    const char *text = value.text;
    size_t name = strspn(text + 1, NAME_LETTERS);
    if (*text == '{')
        return name && text[name + 1] == '}';
    if (*text == '$')
        return is_expanded || text[1] == '{' || text[1] == '(' ||
               strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") + 1 >= value.length;
    return is(value, "%s") || (is_expanded && *text == '`');
}

struct search {
    const char *text;
    bool has_blanks;
    struct sb_secret_context *context;
    struct sb_secret_spans found;
    struct sb_arena *arena;
};

/* Returns where the search goes on, or NULL if that is no secret. */
static const char *take(struct search *search, struct sb_span value)
{
    if (!value.length || is_reference(value, search->has_blanks && value.text > search->text &&
                                                 value.text[-1] != '\''))
        return NULL;
    *SB_ARENA_PUSH(search->arena, search->found.items, search->found.count) = value;
    return value.text + value.length;
}

static const char *take_named(struct search *search, struct sb_span name, struct sb_span value)
{
    static const char *const schemes[] = {"Bearer ", "Basic ", "Token "};
    for (size_t i = 0; i < SB_COUNT(schemes); i++) {
        size_t length = strlen(schemes[i]);
        if (value.length >= length && strncasecmp(value.text, schemes[i], length) == 0)
            value = from(value, length);
    }
    struct sb_span judged = is(value, SB_HIDDEN) ? whole("unknown-1") : value;
    return sb_secret_is_named(name, judged) ? take(search, value) : NULL;
}

/* `at` follows the opening quote. */
static struct sb_span read_quoted(const char *at, char quote)
{
    size_t length = 0;
    for (;; length++) {
        if (quote == '"' && at[length] == '\\' && at[length + 1])
            length++;
        else if (sb_string_starts_with(at + length, SB_QUOTE_ESCAPED))
            length += strlen(SB_QUOTE_ESCAPED) - 1;
        else if (sb_string_starts_with(at + length, SB_QUOTE_QUOTED))
            length += strlen(SB_QUOTE_QUOTED) - 1;
        else if (!at[length] || at[length] == quote)
            return (struct sb_span){at, length};
    }
}

/* As a shell, a query or a list of settings would end it. */
static struct sb_span read_value(const char *at)
{
    if (*at == '\\' && at[1] == '"') {
        size_t length = strcspn(at + 2, "\"");
        return (struct sb_span){at + 2, length - (length && at[length + 1] == '\\')};
    }
    if (*at == '"' || *at == '\'')
        return read_quoted(at + 1, *at);
    size_t length = 0;
    for (;; length++) {
        length += strcspn(at + length, BLANKS ";&|'\"<>),\\");
        if (at[length] == '\\' && at[length + 1] && !strchr("\"\n", at[length + 1]))
            length++;
        else if (at[length] != ',' || at[length + 1 + strspn(at + length + 1, NAME_LETTERS)] == '=')
            return (struct sb_span){at, length};
    }
}

static const char *take_tools_own(struct search *search, struct sb_span value)
{
    const struct sb_secret_tool *tool = search->context->tool;
    const char *colon = memchr(value.text, ':', value.length);
    if (tool->way == AFTER_COLON)
        return take(search, from(value, colon ? (size_t)(colon + 1 - value.text) : value.length));
    search->context->tool = NULL;
    bool is_port = value.length < 6 && strspn(value.text, "0123456789") >= value.length;
    return tool->way == NO_PORT && is_port ? NULL : take(search, value);
}

/* curl's may also be spelled out, or end a group such as -sSu. */
static bool is_tools_flag(const struct sb_secret_tool *tool, struct sb_span flag)
{
    if (!tool || tool->way == ATTACHED || flag.length < 2 || *flag.text != '-')
        return false;
    if (tool->way != AFTER_COLON)
        return flag.length == 2 && flag.text[1] == tool->flag[1];
    return is(flag, "--user") || is(flag, "--proxy-user") ||
           (flag.text[1] != '-' && flag.text[flag.length - 1] == tool->flag[1]);
}

/* The value is the word after the flag. */
static const char *take_flagged(struct search *search, struct sb_span flag, struct sb_span value)
{
    bool is_random = sb_secret_looks_random(value) && !memchr(value.text, '=', value.length);
    if (*flag.text != '-' || (*value.text == '-' && (!is_random || value.text[1] == '-')))
        return NULL;
    if (is_tools_flag(search->context->tool, flag))
        return take_tools_own(search, value);
    return sb_secret_is_switch(flag) && !is_random ? NULL : take_named(search, flag, value);
}

/* The word after a flag in a script, also on a continued line or in a quoted list; or NULL. */
static const char *find_next_word(const char *after, bool is_quoted)
{
    const char *start = after + is_quoted, *at = start + (is_quoted && *start == ',');
    while (*at == ' ' || *at == '\t' || (*at == '\\' && at[1] == '\n'))
        at += *at == '\\' ? 2 : 1;
    return at > start ? at : NULL;
}

static bool starts_line(const struct search *search, const char *at)
{
    while (at > search->text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at > search->text && at[-1] == '\n';
}

static struct sb_span up_to_next_command(struct sb_span value)
{
    static const char *const joints[] = {"; ", " &", " |", " >"};
    for (size_t i = 0; i < SB_COUNT(joints); i++) {
        const char *at = memmem(value.text, value.length, joints[i], strlen(joints[i]));
        value.length = at ? (size_t)(at - value.text) : value.length;
    }
    return value;
}

/* "Name: value" and "name = value" are also plain English. So the value must be quoted as in JSON
 * or Python, or be a header's, or the two must fill a line as in YAML. */
static const char *take_assigned(struct search *search, struct sb_span name, const char *after)
{
    const char *sign = after + strspn(after, "\\\"'] ");
    if (*sign != ':' && *sign != '=')
        return NULL;
    const char *start = sign + 1 + strspn(sign + 1, " ");
    struct sb_span value = read_value(start);
    if (value.text > start)
        return strchr(" ,;)\n", *value.text) || (sign == after && !value.text[value.length])
                   ? NULL
                   : take_named(search, name, value);
    if (sign == after && (is(name, "authorization") || is(name, "cookie") || is(name, "apikey") ||
                          (*name.text != '-' && memchr(name.text, '-', name.length)))) {
        value.length = strcspn(start, "\\\"'\n");
        if (name.text > search->text && name.text[-1] == ' ' && !is(name, "cookie"))
            value = up_to_next_command(value);
        return is(value, "Bearer") ? NULL : take_named(search, name, value);
    }
    value.length = strcspn(start, BLANKS);
    return strchr("\r\n", start[value.length]) && starts_line(search, name.text)
               ? take_named(search, name, value)
               : NULL;
}

/* Quotes around all of NAME=VALUE keep the value whole, unless they hold a command or a list. */
static struct sb_span read_setting(struct sb_span name, char before)
{
    const char *start = name.text + name.length + 1;
    struct sb_span value = read_value(start);
    if ((before != '\'' && before != '"') || value.text > start)
        return value;
    struct sb_span quoted = read_quoted(start, before);
    const char *rest = value.text + value.length;
    bool holds_more = *rest == '\\' || (*rest == ' ' && (*name.text != '-' || rest[1] == '-')) ||
                      rest + strcspn(rest, "=") < start + quoted.length;
    return holds_more || !start[quoted.length] ? value : quoted;
}

/* Whether the word before says that this one is NAME=VALUE, and no script. */
static bool sets_variable(const struct sb_secret_context *context)
{
    struct sb_span word = whole(context->name ? context->name : "");
    return is(word, "env") || is(word, "-e") || is(word, "--env");
}

static const char *take_after_name(struct search *search, struct sb_span name)
{
    const struct sb_secret_tool *tool = search->context->tool;
    const char *after = name.text + name.length;
    char before = (char)(name.text > search->text ? name.text[-1] : ' ');
    bool is_whole_word =
        name.text == search->text &&
        (!search->has_blanks ||
         (search->context->is_argument && (*name.text == '-' || sets_variable(search->context))));
    if (tool && sb_string_starts_with(name.text, tool->flag) && !strchr(BLANKS, name.text[2]))
        return take_tools_own(search,
                              is_whole_word ? whole(name.text + 2) : read_value(name.text + 2));
    if (*after == '=') {
        struct sb_span value = is_whole_word ? whole(after + 1) : read_setting(name, before);
        return is_tools_flag(tool, name) ? take_tools_own(search, value)
                                         : take_named(search, name, value);
    }
    /* A default, as in ${TOKEN:-value}. */
    if (before == '{' && *after == ':' && (after[1] == '-' || after[1] == '='))
        return take_named(search, name, (struct sb_span){after + 2, strcspn(after + 2, "}")});
    /* What follows is no longer for sshpass. */
    if (is(name, "ssh") && tool && strcmp(tool->program, "sshpass") == 0)
        search->context->tool = NULL;
    for (size_t i = 0; strchr(BLANKS, *after) && i < SB_COUNT(tools); i++)
        if (is(name, tools[i].program))
            search->context->tool = &tools[i];
    const char *word =
        *name.text == '-' ? find_next_word(after, *after == before && strchr("'\"", before)) : NULL;
    return word ? take_flagged(search, name, read_value(word)) : take_assigned(search, name, after);
}

struct sb_secret_spans sb_secrets_find(const char *text, struct sb_secret_context *context,
                                       struct sb_arena *arena)
{
    struct search search = {text, strpbrk(text, BLANKS), context, {0}, arena};
    struct sb_span all = whole(text), name = whole(context->name ? context->name : "");
    bool is_flag = name.length == strspn(name.text, NAME_LETTERS);
    const char *at = !context->is_argument ? take_named(&search, name, all)
                     : is_flag             ? take_flagged(&search, name, all)
                                           : NULL;
    for (at = at ? at : text; *at;) {
        bool is_open;
        size_t length = strspn(at, NAME_LETTERS);
        const char *next = NULL;
        if (length)
            next = take_after_name(&search, (struct sb_span){at, length});
        else if (sb_string_starts_with(at, "://"))
            next = take(&search, sb_secret_in_url(from(all, (size_t)(at + 3 - text)), &is_open));
        else if (sb_string_starts_with(at, "\\\n"))
            length = 2;
        else if (strchr(";|\n", *at) || sb_string_starts_with(at, "&&"))
            context->tool = NULL;
        at = next ? next : at + (length ? length : 1);
    }
    return search.found;
}

static void find_below(cJSON *node, struct sb_secret_context *own, sb_secret_visitor *visit,
                       void *context)
{
    struct sb_secret_context words = {.is_argument = true};
    struct sb_arena arena = {0};
    if (cJSON_IsString(node))
        visit(node, sb_secrets_find(node->valuestring, own, &arena), context);
    for (cJSON *child = node->child; child; child = child->next) {
        find_below(child,
                   child->string ? &(struct sb_secret_context){.name = child->string} : &words,
                   visit, context);
        words.name = cJSON_GetStringValue(child);
    }
    sb_arena_release(&arena);
}

void sb_secrets_find_in_json(cJSON *node, sb_secret_visitor *visit, void *context)
{
    if (node)
        find_below(node, &(struct sb_secret_context){0}, visit, context);
}
