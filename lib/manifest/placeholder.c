#include "manifest/placeholder.h"

#include <string.h>

#include "manifest/alias.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

const char *const sb_fixed_placeholders[SB_FIXED_PLACEHOLDERS] = {
    "repo", "build", "work", "scratch", "simbench", "platform", "case", "repetition"};

void sb_scope_bind(struct sb_scope *scope, const char *name, const char *value)
{
    scope->names[scope->count] = name;
    scope->values[scope->count++] = value;
}

static size_t identifier_length(const char *text)
{
    return *text && strchr(LETTERS, *text) ? strspn(text, LETTERS "0123456789") : 0;
}

bool sb_placeholder_is_identifier(const char *name)
{
    return *name && !name[identifier_length(name)];
}

void sb_placeholder_escape(const char *string, struct sb_text *text)
{
    for (size_t length; *string; string += length) {
        size_t name_length = *string == '{' ? identifier_length(string + 1) : 0;
        bool is_name = name_length && string[1 + name_length] == '}';
        length = is_name ? name_length + 2 : 1 + strcspn(string + 1, "{");
        sb_text_printf(text, is_name ? "{%.*s}" : "%.*s", (int)length, string);
    }
}

static void report_unknown(const struct sb_scope *scope, const cJSON *node, const char *name)
{
    struct sb_strings known = {.items = (const char **)scope->names, .count = scope->count};
    struct sb_text hint = {0};
    if (scope->secrets && !strstr(node->valuestring, name))
        name = SB_HIDDEN;
    if (known.count)
        sb_text_add_hint(&hint, name, &known);
    sb_faults_add(scope->faults, node,
                  "unknown placeholder '{%s}' (for the text itself write {{%s}}); %s",
                  sb_excerpt(name).text, sb_excerpt(name).text,
                  known.count ? hint.data : "only the keys of 'matrix' may appear here");
    sb_text_release(&hint);
}

static const char *look_up(struct sb_scope *scope, const cJSON *node, const char *name,
                           size_t length)
{
    for (size_t i = 0; i < scope->count; i++) {
        if (strncmp(scope->names[i], name, length) == 0 && !scope->names[i][length]) {
            scope->used[i] = true;
            return scope->values[i];
        }
    }
    report_unknown(scope, node, sb_arena_copy(scope->arena, name, length));
    return "";
}

static const char *expand(struct sb_scope *scope, const cJSON *node, const char *start)
{
    const char *copied = start;
    struct sb_text text = {0};
    for (const char *at = start; (at = strchr(at, '{')) != NULL; at++) {
        bool escaped = at[1] == '{';
        const char *name = at + 1 + escaped;
        size_t length = identifier_length(name);
        if (!length || name[length] != '}' ||
            (escaped ? name[length + 1] != '}' : at > start && at[-1] == '$'))
            continue;
        sb_text_add(&text, copied, (size_t)(at - copied));
        if (escaped)
            sb_text_add(&text, name - 1, length + 2);
        else
            sb_text_puts(&text, look_up(scope, node, name, length));
        at = name + length + escaped;
        copied = at + 1;
    }
    if (copied == start)
        return start;
    sb_text_puts(&text, copied);
    return sb_text_finish(&text, scope->arena);
}

const char *sb_scope_expand(struct sb_scope *scope, const cJSON *node)
{
    if (!cJSON_IsString(node)) {
        sb_faults_add(scope->faults, node, "must be a string, got %s%s", sb_json_type_name(node),
                      sb_json_scalar_text(node) ? "; put it in quotes" : "");
        return "";
    }
    if (!scope->secrets)
        return expand(scope, node, node->valuestring);
    size_t count;
    for (const struct sb_secret *secret = sb_secrets_in(scope->secrets, node->valuestring, &count);
         count; count--, secret++) {
        struct sb_revealed revealed = {secret,
                                       secret->value ? expand(scope, node, secret->value) : NULL};
        *SB_ARENA_PUSH(scope->arena, scope->revealed, scope->revealed_count) = revealed;
    }
    return expand(scope, node, sb_secrets_reveal(scope->secrets, node->valuestring, scope->arena));
}

static void expand_in_place(struct sb_scope *scope, cJSON *alias)
{
    if (cJSON_IsString(alias)) {
        alias->valuestring = (char *)sb_scope_expand(scope, alias);
    } else if (cJSON_IsArray(alias)) {
        const cJSON *first = alias->child;
        alias->child = NULL;
        for (const cJSON *item = first; item; item = item->next)
            expand_in_place(scope, sb_alias_append(alias, item, scope->arena));
    }
}

/* The JSON type that an expanded string stands for under this key. */
static int type_for(const struct sb_key *key, const char *text)
{
    if (key->type == SB_KEY_FLAG)
        return strcmp(text, "true") == 0    ? cJSON_True
               : strcmp(text, "false") == 0 ? cJSON_False
                                            : cJSON_String;
    return key->type == SB_KEY_INTEGER || key->type == SB_KEY_NUMBER ? cJSON_Raw : cJSON_String;
}

const cJSON *sb_scope_read(struct sb_scope *scope, const struct sb_key *keys, const cJSON *object,
                           void *values)
{
    cJSON *expanded = object ? sb_alias_empty(object, scope->arena) : NULL;
    cJSON *typed = object ? sb_alias_empty(object, scope->arena) : NULL;
    SB_JSON_EACH (member, object) {
        const struct sb_key *key = sb_keys_find(keys, member->string);
        if (!key) {
            sb_alias_append(typed, member, scope->arena);
            continue;
        }
        size_t before = scope->faults->count;
        cJSON *value = sb_alias_append(expanded, member, scope->arena);
        expand_in_place(scope, value);
        if (scope->faults->count != before)
            continue;
        cJSON *setting = sb_alias_append(typed, value, scope->arena);
        if (value->valuestring != member->valuestring)
            setting->type = type_for(key, value->valuestring);
    }
    sb_keys_read(keys, typed, values, scope->arena, scope->faults);
    return expanded;
}
