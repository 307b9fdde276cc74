#include "secret/find.h"

#include <ctype.h>
#include <string.h>

#include "secret/names.h"

#define BLANKS " \t\r\n"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

/* Programs whose flag does not say what it takes. */
static const struct sb_secret_tool {
    const char *program, *flag;
    bool only_attached; /* as in -pSECRET */
    bool after_colon;   /* as in USER:SECRET */
} tools[] = {
    {"mysql", "-p", true, false},
    {"mysqldump", "-p", true, false},
    {"mysqlslap", "-p", true, false},
    {"mariadb", "-p", true, false},
    {"sshpass", "-p", false, false},
    {"mongosh", "-p", false, false},
    {"redis-cli", "-a", false, false},
    {"redis-benchmark", "-a", false, false},
    {"valkey-cli", "-a", false, false},
    {"valkey-benchmark", "-a", false, false},
    {"memtier_benchmark", "-a", false, false},
    {"login", "-p", false, false},
    {"curl", "-u", false, true},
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
        colon = !colon && !sign && byte == ':' ? at + 1 : colon;
        sign = byte == '@' ? at : sign;
    }
    *is_open = at == text.length;
    struct sb_span found = {text.text + colon, sign > colon ? sign - colon : 0};
    return colon || sb_secret_looks_random(found) ? found : (struct sb_span){0};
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
    for (size_t i = 0; i < SB_COUNT(schemes); i++)
        if (value.length > strlen(schemes[i]) &&
            strncasecmp(value.text, schemes[i], strlen(schemes[i])) == 0)
            value = from(value, strlen(schemes[i]));
    struct sb_span judged = is(value, SB_HIDDEN) ? whole("unknown-1") : value;
    return sb_secret_is_named(name, judged) ? take(search, value) : NULL;
}

/* As a shell, a query or a list of settings would end it. */
static struct sb_span read_value(const char *at)
{
    at += *at == '\\' && at[1] == '"';
    if (*at == '"' || *at == '\'') {
        size_t length = strcspn(at + 1, *at == '"' ? "\"" : "'");
        return (struct sb_span){at + 1, length - (length && at[length] == '\\')};
    }
    size_t length = strcspn(at, BLANKS ";&|'\"<>),");
    while (at[length] == ',' && at[length + 1 + strspn(at + length + 1, NAME_LETTERS)] != '=')
        length += 1 + strcspn(at + length + 1, BLANKS ";&|'\"<>),");
    return (struct sb_span){at, length};
}

static const char *take_tools_own(struct search *search, struct sb_span value)
{
    const char *colon = memchr(value.text, ':', value.length);
    if (search->context->tool->after_colon)
        value = from(value, colon ? (size_t)(colon + 1 - value.text) : value.length);
    search->context->tool = NULL;
    return take(search, value);
}

/* The value is the word after the flag. */
static const char *take_flagged(struct search *search, struct sb_span flag, struct sb_span value)
{
    const struct sb_secret_tool *tool = search->context->tool;
    if (*flag.text != '-' || *value.text == '-')
        return NULL;
    if (tool && !tool->only_attached &&
        ((flag.length == 2 && flag.text[1] == tool->flag[1]) ||
         (tool->after_colon && is(flag, "--user"))))
        return take_tools_own(search, value);
    return sb_secret_is_switch(flag) ? NULL : take_named(search, flag, value);
}

/* "Name: value" is also plain English, so it must be a header or be quoted as in JSON. */
static const char *take_after_colon(struct search *search, struct sb_span name, const char *after)
{
    const char *colon = after + strspn(after, "\\\"'");
    if (*colon != ':')
        return NULL;
    const char *value = colon + 1 + strspn(colon + 1, " ");
    if (colon != after)
        return strchr("\\\"'", *value) ? take_named(search, name, read_value(value)) : NULL;
    bool is_header = is(name, "authorization") || is(name, "cookie") ||
                     (*name.text != '-' && memchr(name.text, '-', name.length));
    return is_header ? take_named(search, name, (struct sb_span){value, strcspn(value, "\\\"'\n")})
                     : NULL;
}

static const char *take_after_name(struct search *search, struct sb_span name)
{
    const struct sb_secret_tool *tool = search->context->tool;
    const char *after = name.text + name.length;
    bool is_whole_word =
        name.text == search->text &&
        (!search->has_blanks || (search->context->is_argument && *name.text == '-'));
    if (tool && sb_string_starts_with(name.text, tool->flag) && !strchr(BLANKS, name.text[2]))
        return take_tools_own(search,
                              is_whole_word ? whole(name.text + 2) : read_value(name.text + 2));
    if (*after == '=')
        return take_named(search, name, is_whole_word ? whole(after + 1) : read_value(after + 1));
    for (size_t i = 0; strchr(BLANKS, *after) && i < SB_COUNT(tools); i++)
        if (is(name, tools[i].program))
            search->context->tool = &tools[i];
    if (*after == ' ' && *name.text == '-')
        return take_flagged(search, name, read_value(after + strspn(after, " ")));
    return take_after_colon(search, name, after);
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
        else if (strchr(";|\n", *at))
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
