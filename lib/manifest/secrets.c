#include "manifest/secrets.h"

#include <stdlib.h>

#include "manifest/placeholder.h"

void sb_secrets_describe(const struct sb_secrets *secrets, cJSON *snapshot)
{
    cJSON_DeleteItemFromObjectCaseSensitive(snapshot, SB_SECRETS_KEY);
    cJSON *list = secrets->count ? sb_json_add_array(snapshot, SB_SECRETS_KEY) : NULL;
    for (size_t i = 0; i < secrets->count; i++) {
        cJSON *item = sb_json_add_object(list, NULL);
        sb_json_add_string(item, "place", secrets->items[i].place);
        sb_json_add_integer(item, "at", (int64_t)secrets->items[i].at);
        sb_json_add_string(item, "variable", secrets->items[i].variable);
    }
}

static void mask_if_distinct(struct sb_secrets *secrets, const char *value)
{
    struct sb_span span = {value, strlen(value)};
    if (sb_secret_is_distinct(span))
        sb_masks_add(&secrets->masks, span);
}

void sb_secrets_set(struct sb_secrets *secrets, size_t index, const char *value)
{
    secrets->items[index].value = sb_arena_strdup(&secrets->arena, value);
    mask_if_distinct(secrets, value);
}

void sb_secrets_pass(struct sb_secrets *secrets, const char *name, const char *value)
{
    if (!sb_settings_get(&secrets->passed, name))
        sb_strings_add(&secrets->passed, sb_arena_printf(&secrets->arena, "%s=%s", name, value),
                       &secrets->arena);
}

const struct sb_secret *sb_secrets_in(const struct sb_secrets *secrets, const char *shown,
                                      size_t *count)
{
    size_t number = sb_dictionary_find(&secrets->strings, (const void *)&shown, sizeof shown);
    *count = 0;
    if (number == SB_NOT_FOUND)
        return NULL;
    size_t first = secrets->firsts[number];
    *count = (number + 1 < secrets->strings.count ? secrets->firsts[number + 1] : secrets->count) -
             first;
    return &secrets->items[first];
}

const char *sb_secrets_reveal(const struct sb_secrets *secrets, const char *shown,
                              struct sb_arena *arena)
{
    size_t count, copied = 0;
    const struct sb_secret *secret = sb_secrets_in(secrets, shown, &count);
    struct sb_text text = {0};
    if (!count)
        return shown;
    for (; count; count--, secret++) {
        sb_text_add(&text, shown + copied, secret->at - copied);
        sb_text_puts(&text, secret->value ? secret->value : SB_HIDDEN);
        copied = secret->at + strlen(SB_HIDDEN);
    }
    sb_text_puts(&text, shown + copied);
    return sb_text_finish(&text, arena);
}

void sb_secrets_take_from(struct sb_secrets *secrets, const struct sb_secrets *original)
{
    struct sb_arena arena = {0};
    struct sb_dictionary places = {.arena = &arena};
    const struct sb_secret **by_number = sb_arena_alloc(&arena, original->count, sizeof(void *));
    for (size_t i = 0; i < original->count; i++) {
        const struct sb_secret *known = &original->items[i];
        by_number[sb_dictionary_number(
            &places, sb_arena_printf(&arena, "%s %zu", known->place, known->at))] = known;
    }
    for (size_t i = 0; i < secrets->count; i++) {
        const struct sb_secret *wanted = &secrets->items[i];
        const char *key = sb_arena_printf(&arena, "%s %zu", wanted->place, wanted->at);
        size_t number = sb_dictionary_find(&places, key, strlen(key));
        const struct sb_secret *known = number == SB_NOT_FOUND ? NULL : by_number[number];
        if (!wanted->value && known && known->value && sb_json_equal(known->owner, wanted->owner))
            sb_secrets_set(secrets, i, known->value);
    }
    sb_arena_release(&arena);
}

/* Where the secret is a part of a variable, such as a URL, the whole variable gives it too. */
static const char *find_in_own_variable(const struct sb_secret *secret, struct sb_arena *arena)
{
    const char *shown = secret->string->valuestring;
    const char *whole = secret->string->string ? getenv(secret->string->string) : NULL;
    const char *after = shown + secret->at + strlen(SB_HIDDEN);
    size_t around = secret->at + strlen(after), length = whole ? strlen(whole) : 0;
    return around && length > around && strncmp(whole, shown, secret->at) == 0 &&
                   strcmp(whole + length - strlen(after), after) == 0
               ? sb_arena_copy(arena, whole + secret->at, length - around)
               : NULL;
}

void sb_secrets_take_from_environment(struct sb_secrets *secrets)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct sb_secret *secret = &secrets->items[i];
        if (secret->value)
            continue;
        const char *value = getenv(secret->variable);
        value = value ? value : find_in_own_variable(secret, &secrets->arena);
        if (!value || !*value || strcmp(value, SB_HIDDEN) == 0)
            continue;
        struct sb_text text = {0};
        if (secret->has_placeholders)
            sb_placeholder_escape(value, &text);
        else
            sb_text_puts(&text, value);
        sb_secrets_set(secrets, i, text.data);
        sb_text_release(&text);
    }
    sb_masks_add_environment(&secrets->masks);
}

void sb_secrets_release(struct sb_secrets *secrets)
{
    sb_dictionary_release(&secrets->strings);
    sb_masks_release(&secrets->masks);
    sb_arena_release(&secrets->arena);
    *secrets = (struct sb_secrets){0};
}
