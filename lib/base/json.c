#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

static void *allocate(size_t size)
{
    return sb_memory_resize(NULL, 1, size);
}

/* With this allocator no cJSON constructor returns NULL. */
__attribute__((constructor)) static void install_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = allocate, .free_fn = free});
}

void sb_json_print(const cJSON *node, struct sb_text *text)
{
    /* cJSON lays out with tabs, also after a colon. Those inside strings are escaped. */
    char *printed = cJSON_Print(node);
    const char *at = printed;
    for (const char *tab; (tab = strchr(at, '\t')) != NULL; at = tab + 1) {
        sb_text_add_json(text, at, (size_t)(tab - at));
        sb_text_puts(text, tab[-1] == ':' ? " " : "  ");
    }
    sb_text_add_json(text, at, strlen(at));
    cJSON_free(printed);
    sb_text_puts(text, "\n");
}

void sb_json_print_compact(const cJSON *node, struct sb_text *text)
{
    char *printed = cJSON_PrintUnformatted(node);
    sb_text_add_json(text, printed, strlen(printed));
    cJSON_free(printed);
}

bool sb_json_write_file(const char *path, const cJSON *root, enum sb_durability durability,
                        struct sb_error *error)
{
    struct sb_text text = {0};
    sb_json_print(root, &text);
    bool ok = sb_file_write(path, text.data, text.length, durability, error);
    sb_text_release(&text);
    return ok;
}

const cJSON *sb_json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *sb_json_get_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(sb_json_get(object, key));
}

const char *sb_json_get_text(const cJSON *object, const char *key)
{
    const char *text = sb_json_get_string(object, key);
    return text ? text : "";
}

double sb_json_get_number(const cJSON *object, const char *key)
{
    const cJSON *member = sb_json_get(object, key);
    return member && sb_json_is_number(member) ? member->valuedouble : NAN;
}

bool sb_json_get_bool(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(sb_json_get(object, key));
}

bool sb_json_is_number(const cJSON *node)
{
    return cJSON_IsRaw(node);
}

const char *sb_json_scalar_text(const cJSON *node)
{
    if (cJSON_IsBool(node))
        return cJSON_IsTrue(node) ? "true" : "false";
    return node ? node->valuestring : NULL;
}

const char *sb_json_type_name(const cJSON *node)
{
    return cJSON_IsObject(node)      ? "an object"
           : cJSON_IsArray(node)     ? "a list"
           : cJSON_IsString(node)    ? "a string"
           : sb_json_is_number(node) ? "a number"
           : cJSON_IsBool(node)      ? "a boolean"
           : cJSON_IsNull(node)      ? "null"
                                     : "nothing";
}

bool sb_json_equal(const cJSON *a, const cJSON *b)
{
    if (!a || !b)
        return a == b;
    if ((a->type & 0xff) != (b->type & 0xff))
        return false;
    if (a->valuestring && strcmp(a->valuestring, b->valuestring) != 0) {
        /* 1.0 is 1, but two integers past 2^53 may share a double. */
        return sb_json_is_number(a) && a->valuedouble == b->valuedouble &&
               fabs(a->valuedouble) < 0x1p53;
    }
    const cJSON *left = a->child, *right = b->child;
    for (; left && right; left = left->next, right = right->next)
        if ((cJSON_IsObject(a) && strcmp(left->string, right->string) != 0) ||
            !sb_json_equal(left, right))
            return false;
    return left == right;
}

cJSON *sb_json_object(void)
{
    return cJSON_CreateObject();
}

cJSON *sb_json_array(void)
{
    return cJSON_CreateArray();
}

cJSON *sb_json_copy(const cJSON *node)
{
    return node ? cJSON_Duplicate(node, true) : cJSON_CreateNull();
}

static const char *as_utf8(const char *string, struct sb_text *storage)
{
    size_t length = strlen(string);
    if (sb_utf8_is_valid(string, length))
        return string;
    sb_text_add_utf8(storage, string, length);
    return storage->data;
}

cJSON *sb_json_add(cJSON *parent, const char *key, cJSON *item)
{
    struct sb_text storage = {0};
    if (!item)
        item = cJSON_CreateNull();
    if (key)
        cJSON_AddItemToObject(parent, as_utf8(key, &storage), item);
    else
        cJSON_AddItemToArray(parent, item);
    sb_text_release(&storage);
    return item;
}

cJSON *sb_json_add_object(cJSON *parent, const char *key)
{
    return sb_json_add(parent, key, sb_json_object());
}

cJSON *sb_json_add_array(cJSON *parent, const char *key)
{
    return sb_json_add(parent, key, sb_json_array());
}

cJSON *sb_json_add_string(cJSON *parent, const char *key, const char *value)
{
    struct sb_text storage = {0};
    cJSON *item = value ? cJSON_CreateString(as_utf8(value, &storage)) : NULL;
    sb_text_release(&storage);
    return sb_json_add(parent, key, item);
}

cJSON *sb_json_add_strings(cJSON *parent, const char *key, const struct sb_strings *values)
{
    cJSON *array = sb_json_add_array(parent, key);
    for (size_t i = 0; i < values->count; i++)
        sb_json_add_string(array, NULL, values->items[i]);
    return array;
}

void sb_json_replace_text(cJSON *string, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = memcpy(allocate(size), text, size);
    free(string->valuestring);
    string->valuestring = copy;
}

cJSON *sb_json_set(cJSON *object, const char *key, cJSON *item)
{
    if (!sb_json_get(object, key))
        return sb_json_add(object, key, item);
    cJSON_ReplaceItemInObjectCaseSensitive(object, key, item);
    return item;
}

cJSON *sb_json_add_settings(cJSON *parent, const char *key, const struct sb_strings *settings)
{
    struct sb_arena arena = {0};
    cJSON *object = sb_json_add_object(parent, key);
    for (size_t i = 0; i < settings->count; i++) {
        const char *setting = settings->items[i];
        size_t length = strcspn(setting, "=");
        sb_json_add_string(object, sb_arena_copy(&arena, setting, length), setting + length + 1);
    }
    sb_arena_release(&arena);
    return object;
}

static cJSON *number_node(const char *text, double value)
{
    cJSON *node = cJSON_CreateRaw(text);
    node->valuedouble = value;
    return node;
}

cJSON *sb_json_add_number(cJSON *parent, const char *key, double value)
{
    return sb_json_add(parent, key,
                       isfinite(value) ? number_node(sb_format_number(value).text, value) : NULL);
}

cJSON *sb_json_add_integer(cJSON *parent, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return sb_json_add(parent, key, number_node(text, (double)value));
}

cJSON *sb_json_add_bool(cJSON *parent, const char *key, bool value)
{
    return sb_json_add(parent, key, cJSON_CreateBool(value));
}

void sb_json_add_figure(cJSON *parent, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    sb_json_add_number(parent, key, strtod(text, NULL));
}

bool sb_json_mentions(const cJSON *node, const char *part)
{
    bool found = node && cJSON_IsString(node) && strstr(node->valuestring, part);
    SB_JSON_EACH (member, node)
        found = found || sb_json_mentions(member, part);
    return found;
}
